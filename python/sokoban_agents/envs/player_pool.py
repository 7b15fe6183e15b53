"""Running players that are kept for the next question, one for each thread that asks."""

import os
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sokoban_agents.envs.player import Player, open_player
from sokoban_agents.errors import PlayerError
from sokoban_agents.unity.players import EDITOR


class PlayerPool:
    """Players of one game. They end when the pool does, and a copy of it starts its own."""

    def __init__(self, env: str) -> None:
        self.env = env
        self._start_empty()
        self._idle.append(open_player(env))
        self.description = self._idle[0].description

    @contextmanager
    def borrow(self) -> Iterator[Player]:
        if self._process != os.getpid():  # those belong to the process that this was forked from
            self._start_empty()
        player = self._take()
        if self.env == EDITOR:  # there is only one, so threads share it
            self._idle[:] = [player]
        try:
            yield player
        finally:
            if self.env != EDITOR:
                with self._lock:
                    self._idle.append(player)

    def close(self) -> None:
        """End the idle players. A later question starts another."""
        _close_all(self._idle)

    def __getstate__(self) -> dict[str, Any]:
        return {"env": self.env, "description": self.description}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._start_empty()

    def _start_empty(self) -> None:
        self._idle: list[Player] = []
        self._process = os.getpid()
        self._lock = threading.Lock()
        weakref.finalize(self, _close_all, self._idle)

    def _take(self) -> Player:
        with self._lock:
            self._idle[:] = [player for player in self._idle if player.is_open]
            if self._idle:
                return self._idle[0] if self.env == EDITOR else self._idle.pop()
        player = open_player(self.env)
        if player.description != self.description:
            player.close()
            raise PlayerError(
                f"The rules in {self.env} have changed during this work. Start again."
            )
        return player


def _close_all(players: list[Player]) -> None:
    while players:
        players.pop().close()
