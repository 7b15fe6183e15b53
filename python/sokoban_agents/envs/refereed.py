"""Boards that go at their own pace on a player, which can only step all of its boards together."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from sokoban_agents.arrays import Ints
from sokoban_agents.envs.backend import Backend, Step
from sokoban_agents.envs.game import open_backend
from sokoban_agents.envs.mirror import WAIT, Mirror
from sokoban_agents.envs.observations import grid_of
from sokoban_agents.game.deadlocks import DEAD, is_deadlocked
from sokoban_agents.game.episodes import OUT_OF_STEPS, RUNNING
from sokoban_agents.game.settings import GameSettings
from sokoban_agents.levels import BOX, GOAL, PLAYER, Level


class Refereed(Mirror):
    """A mirror that deals the levels and keeps the episodes, while a player makes every move.

    Each position goes to the player as a level with a limit of one step. So the next position,
    the reward and a solved or deadlocked ending are all the player's, and no board has to move.
    It is played through `_advance` alone, as `Paced` does.
    """

    def __init__(
        self,
        env: str,
        levels: Sequence[Level],
        settings: GameSettings,
        boards: int,
        *,
        batch: bool,
        pace: float,
    ) -> None:
        super().__init__(levels, settings, boards)
        self._open = partial(open_backend, env, boards=boards, batch=batch, pace=pace)
        self._player = self._player_for(levels)

    def load(self, levels: Sequence[Level]) -> None:
        canvas = self._canvas
        super().load(levels)
        if self._canvas != canvas:  # under the window view, it is as large as the levels are
            self._player.close()
            self._player = self._player_for(levels)

    @property
    def _canvas(self) -> tuple[int, int]:
        height, width = self.game.rules[["height", "width"]].item()
        return height, width

    def _player_for(self, levels: Sequence[Level]) -> Backend:
        one_move = {"view": "board", "size": self._canvas, "max_steps": 1, "symmetry": False}
        return self._open(levels[:1], self._settings.model_copy(update=one_move))

    def close(self) -> None:
        self._player.close()

    def _advance(self, moves: Ints) -> Step:
        moving = np.flatnonzero(moves >= 0)
        if not len(moving):
            return super()._advance(moves)
        canvases = self.game.cells.reshape(-1, *self._canvas)
        self._player.load([Level.from_grid(canvases[board], "position") for board in moving])
        self._player.pin(np.maximum(np.cumsum(moves >= 0) - 1, 0))
        self._player.reset(None)
        told = self._player.step(np.maximum(moves, 0))
        self._keep(told, moving)

        step, boards = super()._advance(np.where(moves >= 0, WAIT, moves)), self.game.boards
        has_time = boards["steps"] < self._settings.max_steps
        endings = np.where((told.endings == OUT_OF_STEPS) & has_time, RUNNING, told.endings)
        step.rewards[moving], step.endings[moving] = told.rewards[moving], endings[moving]
        ended = np.flatnonzero(step.endings)
        summaries = told.summaries[ended]
        for name in ("level", "steps", "pushes", "blocked", "terms"):
            summaries[name] = boards[name][ended]
        return step._replace(summaries=summaries, final_observations=step.observations[ended])

    def _keep(self, told: Step, moving: Ints) -> None:
        """Make the player's moves the mirror's."""
        game = self.game
        boards, cells = game.boards.copy(), game.cells.copy()
        moved = grid_of(told.final_observations[moving].swapaxes(0, 1)).reshape(len(moving), -1)
        cells[moving] = cells[moving] & DEAD | moved
        boards["player"] = (cells & PLAYER).argmax(axis=1)
        boards["unplaced"] = (cells & (BOX | GOAL) == BOX).sum(axis=1)
        for name in ("steps", "pushes", "blocked", "terms"):
            boards[name][moving] += told.summaries[name][moving]
        self._take(boards, cells, game.distances)
        width = self._canvas[1]
        for board in moving[told.summaries["pushes"][moving] > 0]:
            stuck = is_deadlocked(game.cells[board], width, game.group)
            game.boards["deadlocked"][board] |= stuck
