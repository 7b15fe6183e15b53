"""Playing, searching and replaying on a player: a program that runs the C# game.

ML-Agents is an optional extra, so it is imported only when a player is started.
"""

import os
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, TypeVar

from sokoban_agents.envs.player import records
from sokoban_agents.envs.player.backends import BatchBackend, StockBackend
from sokoban_agents.envs.player.records import Description, Playback, SearchResult
from sokoban_agents.errors import PlayerError, SokobanError
from sokoban_agents.game.settings import GameSettings
from sokoban_agents.levels import Level
from sokoban_agents.unity.players import EDITOR

if TYPE_CHECKING:
    from sokoban_agents.envs.player.relay import AnyLink

__all__ = [
    "MAX_STATES",
    "Description",
    "Playback",
    "Player",
    "PlayerPool",
    "SearchResult",
    "connect",
    "open_player",
    "require_mlagents",
]

MAX_STATES = 50_000_000
"""The largest budget of a search, which then takes about 2 GB."""

_SLOWEST_STATES_A_SECOND = 20_000

Answer = TypeVar("Answer")

_grpc_owner: int | None = None  # the process that has used gRPC, which may be our parent


class Player:
    """A running player that answers questions about its game. `connect` can also play on it."""

    def __init__(self, link: "AnyLink") -> None:
        self.link = link
        self.description: Description = link.description
        self.backend: BatchBackend | None = None
        """The batch that `connect` last began on it."""
        self._one_at_a_time = threading.Lock()

    @property
    def is_open(self) -> bool:
        """False once it has been closed, or found to have died."""
        return self.link.is_open

    def search(
        self,
        boards: Sequence[str],
        after: Sequence[Sequence[int]] | None = None,
        max_states: int = 2_000_000,
    ) -> list[SearchResult]:
        """The fewest moves that solve each board, from its start or `after` some actions."""
        if not 1 <= max_states <= MAX_STATES:
            raise SokobanError(f"A search takes 1 to {MAX_STATES:,} states, not {max_states:,}.")
        questions = records.questions(boards, [()] * len(boards) if after is None else after)
        seconds = max_states / _SLOWEST_STATES_A_SECOND
        return self._ask(records.search(max_states), questions, records.read_searches, seconds)

    def replay(
        self,
        boards: Sequence[str],
        actions: Sequence[Sequence[int]],
        settings: GameSettings | None = None,
    ) -> list[Playback]:
        """Play each board's actions, until they solve it. `settings` gives the rewards."""
        opening = records.replay(settings or GameSettings())
        return self._ask(opening, records.questions(boards, actions), records.read_replays, 0)

    def close(self) -> None:
        self.link.close()

    def __enter__(self) -> "Player":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _ask(
        self,
        opening: bytes,
        questions: list[records.Question],
        read: Callable[[bytes], list[Answer]],
        seconds: float,
    ) -> list[Answer]:
        """A player may answer only the first questions of a record. The rest are asked again."""
        answers: list[Answer] = []
        while len(answers) < len(questions):
            record = opening + records.some_of(questions, len(answers))
            with self._one_at_a_time:
                answers += read(self.link.query(record, seconds))
        return answers


class PlayerPool:
    """Players of one game that are kept for the next question, one for each thread that asks.

    They end when the pool does, and a copy of it starts its own.
    """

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


def open_player(env: str, timeout: float = 60.0) -> Player:
    """Start the player at the path `env`, or wait for Play if `env` is `editor`.

    A player that is silent for `timeout` seconds is given up. The editor never is, since it can
    be paused.
    """
    return Player(_open_link(env, timeout))


def connect(
    env: str | Player,
    levels: Sequence[Level],
    settings: GameSettings,
    boards: int,
    *,
    batch: bool = True,
    pace: float = 0.0,
    timeout: float = 60.0,
) -> BatchBackend | StockBackend:
    """Play boards on a new player, as `open_player` starts it, or on one that is open.

    With `batch`, all boards travel in one record; without it, each is an ML-Agents agent. `pace`
    is the seconds for which the editor shows a move. An open player plays one batch at a time,
    and stays open when that is closed.
    """
    view = settings.view_for(levels)
    records.check_boards(boards, view, batch)
    setup = [records.setup(settings, view, boards, pace), *records.load(levels)]
    if isinstance(env, Player):
        if not batch:
            raise SokobanError("An open player plays only batches. Give its path instead.")
        if env.backend and env.backend.is_open:
            raise SokobanError("This player already plays a batch. Close that environment first.")
        backend = BatchBackend(env.link, settings, view, boards, len(levels), owns_link=False)
        env.link.ask(*setup)
        env.backend = backend
        return backend

    # ML-Agents fixes its agents at the first reset, so their game must travel with that.
    link = _open_link(env, timeout, agents=() if batch else setup[:2])
    try:
        if batch:
            link.ask(*setup)
            return BatchBackend(link, settings, view, boards, len(levels))
        for more_levels in setup[2:]:
            link.reset_agents(more_levels)
        return StockBackend(link, settings, view, boards, len(levels))
    except BaseException:
        link.close()
        raise


def require_mlagents(purpose: str) -> None:
    """Refuse `purpose` unless the `unity` extra is installed."""
    if find_spec("mlagents_envs") is None:
        raise SokobanError(
            f"{purpose} needs ML-Agents, which runs only on Python 3.10.1 to 3.10.12. There, "
            "install sokoban-agents[unity]. Our own agents also train with --env python."
        )


def _open_link(env: str, timeout: float, agents: Sequence[bytes] = ()) -> "AnyLink":
    require_mlagents("Playing on a player")
    from sokoban_agents.envs.player.link import Link
    from sokoban_agents.envs.player.relay import RelayedLink

    global _grpc_owner
    if _grpc_owner not in (None, os.getpid()):
        return RelayedLink(env, timeout, agents)
    _grpc_owner = os.getpid()
    return Link(env, timeout, agents)
