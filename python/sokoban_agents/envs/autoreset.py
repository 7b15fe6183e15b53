"""Boards that go at their own pace: for pushes, generated levels, late resets and saved states.

A backend steps all of its boards together, and begins a new episode as soon as one ends. Here a
mirror holds the episodes, so that each board can wait or begin again by itself.
"""

import zlib
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode
from numpy.typing import ArrayLike

from sokoban_agents.arrays import Bools, Bytes, Ints, Records
from sokoban_agents.envs.backend import Backend, Step, checked_actions
from sokoban_agents.envs.game import Game
from sokoban_agents.envs.mirror import BEGIN, OF_ANOTHER_GAME, WAIT, Mirror
from sokoban_agents.envs.observations import grid_of
from sokoban_agents.envs.pushes import Pushes
from sokoban_agents.errors import SokobanError
from sokoban_agents.game.episodes import OUT_OF_STEPS, RUNNING, Batch, survey_levels
from sokoban_agents.game.randomness import RNG_STATE, seed_boards
from sokoban_agents.game.rules import DEAD, is_deadlocked
from sokoban_agents.game.settings import GameSettings
from sokoban_agents.levels import BOX, GOAL, PLAYER, WALL, Level


class State(NamedTuple):
    """What `get_state` gives. It never changes, and can be hashed and pickled."""

    game: int
    """A checksum of the levels and the size of the boards."""
    boards: bytes
    cells: bytes
    distances: bytes
    ended: bytes
    levels: tuple[Level, ...]
    """Each board's, if they are generated."""


class Autoreset:
    """Steps `mirror`, and begins each board's next episode when `mode` says to."""

    def __init__(
        self, mirror: Mirror, mode: AutoresetMode, pushes: bool, generated: "GeneratedLevels | None"
    ) -> None:
        self.mirror, self._mode, self._generated = mirror, mode, generated
        self.pushes = Pushes(mirror) if pushes else None
        self.advance = self.pushes.advance if self.pushes else mirror.advance
        boards, moves = len(mirror.batch.boards), 4 + mirror.settings.stay
        self._choices = boards, self.pushes.actions if self.pushes else moves
        self._checksum: int | None = None
        self._waiting = np.full(boards, WAIT, np.int64)
        self.ended = np.zeros(boards, np.bool_)
        """The boards that still show the end of an episode."""
        self.moves: Records | None = None
        """For pushes, what each board did in the last `step`."""

    def load(self, levels: list[Level]) -> None:
        self.mirror.load(levels)
        self._checksum = None

    def reset(self, seed: int | None, pins: Ints | None, boards: Bools | None) -> Step:
        """Seed, pin and begin `boards`, or all of them. The others stay as they are."""
        records = self.mirror.batch.boards
        boards = np.ones(len(records), np.bool_) if boards is None else boards
        if seed is not None:
            rng = np.zeros(len(records), RNG_STATE)
            seed_boards(rng, np.uint64(seed))
            records["generator"][boards] = rng["generator"][boards]
        if pins is not None:
            self.mirror.pin(np.where(boards, pins, records["pin"]))
        return self._begin(boards)

    def _begin(self, boards: Bools) -> Step:
        if self._generated:
            self._generated.generate(self.mirror.batch, np.flatnonzero(boards))
        self.mirror.has_begun = True
        self.ended &= ~boards
        return self.advance(np.where(boards, BEGIN, self._waiting))

    def step(self, actions: ArrayLike) -> Step:
        chosen = checked_actions(actions, *self._choices)
        if self.ended.any():
            if self._mode is AutoresetMode.DISABLED:
                raise ResetNeeded(
                    f"Board {self.ended.argmax()} has ended. Reset it first, with "
                    'options={"reset_mask": terminated | truncated}.'
                )
            if self._generated:
                self._generated.generate(self.mirror.batch, np.flatnonzero(self.ended))
            chosen = np.where(self.ended, BEGIN, chosen)
        step = self.advance(chosen)
        self.moves = self.pushes.spelled() if self.pushes else None
        self.ended = step.endings != 0
        if self._mode is AutoresetMode.SAME_STEP and len(step.summaries):
            observations, masks, levels, *_ = self._begin(self.ended.copy())
            return step._replace(observations=observations, masks=masks, levels=levels)
        return step

    def state(self) -> State:
        batch = self.mirror.batch
        arrays = (batch.boards, batch.cells, batch.distances, self.ended)
        levels = tuple(self._generated.levels) if self._generated else ()
        return State._make((self._checksum_of_levels(), *map(np.ndarray.tobytes, arrays), levels))

    def observe(self) -> Step:
        """The boards as they stand."""
        return self.advance(self._waiting)

    def restore(self, state: State) -> None:
        """Go back to `state`, if it is sound."""
        if not isinstance(state, State):
            raise SokobanError(f"set_state takes what get_state gave, not {state!r:.60}.")
        batch, generated = self.mirror.batch, self._generated
        try:
            boards = np.frombuffer(state.boards, batch.boards.dtype).reshape(len(batch.boards))
            cells = np.frombuffer(state.cells, np.uint8).reshape(batch.cells.shape)
            distances = np.frombuffer(state.distances, np.int32).reshape(batch.cells.shape)
            ended = np.frombuffer(state.ended, np.uint8).astype(np.bool_).reshape(len(boards))
            levels = len(boards) if generated else 0
            fits = state.game == self._checksum_of_levels() and len(state.levels) == levels
        except (TypeError, ValueError):
            fits = False
        if not fits or (generated and not generated.can_hold(state.levels)):
            raise SokobanError(OF_ANOTHER_GAME)
        self.mirror.set_boards(boards, cells, distances)
        if generated:
            generated.restore(batch, state.levels)
        self.ended = ended

    def _checksum_of_levels(self) -> int:
        if self._checksum is None:
            batch = self.mirror.batch
            self._checksum = zlib.crc32(repr(batch.rules[["height", "width"]].item()).encode())
            if not self._generated:
                self._checksum = zlib.crc32(batch.level_cells.data, self._checksum)
        return self._checksum


class GeneratedLevels:
    """Board i always plays `levels[i]`, which is new for each episode.

    `settings` are the generator's.
    """

    def __init__(self, game: Game, settings: Mapping[str, Any]) -> None:
        self._endless = game.endless(settings)
        self._endless.grid_from(0)  # so that a hopeless request is refused at once
        grid = np.full(self._endless.largest, WALL, np.uint8)
        grid[1, 1:4] = PLAYER, BOX, GOAL
        self.largest = Level.from_grid(grid, "the largest that may be generated")
        """A level that takes as much room as any can. The mirror is made with one a board."""
        self.levels: list[Level] = []

    def generate(self, batch: Batch, boards: Ints) -> None:
        """Give each of `boards` a new level, drawn with its own generator."""
        generators = batch.boards["generator"]
        drawn = [self._endless.grid_from(generators[board]) for board in boards]
        for board, (grid, generator) in zip(boards.tolist(), drawn, strict=True):
            generators[board] = generator
            self._put(batch, board, grid, Level.from_grid(grid, "generated"))

    def grid_for(self, seed: int) -> Bytes:
        """The grid that one board gets after a reset with `seed`."""
        rng = np.zeros(1, RNG_STATE)
        seed_boards(rng, np.uint64(seed % 2**64))
        return self._endless.grid_from(rng["generator"][0])[0]

    def can_hold(self, levels: Sequence[Any]) -> bool:
        rows, columns = self._endless.largest
        return all(
            isinstance(one, Level) and len(one.grid) <= rows and one.grid.shape[1] <= columns
            for one, present in zip(levels, self.levels, strict=True)
            if one is not present
        )

    def restore(self, batch: Batch, levels: Sequence[Level]) -> None:
        """Go back to earlier `levels`, which it `can_hold`."""
        for board, level in enumerate(levels):
            if level is not self.levels[board] and level != self.levels[board]:
                self._put(batch, board, level.grid, level)

    def _put(self, batch: Batch, board: int, grid: Bytes, level: Level) -> None:
        """`grid` is that of `level`, and is no larger than `largest`."""
        slot = batch.levels[board : board + 1]
        record = slot[0]
        record["height"], record["width"] = grid.shape
        record["boxes"] = record["unplaced"] = 0
        squares = slice(record["start"], record["start"] + grid.size)
        batch.level_cells[squares], batch.level_distances[squares] = grid.ravel(), 0
        survey_levels(batch._replace(levels=slot))
        batch.boards["pin"][board] = board
        self.levels[board] = level


class PlayerMirror(Mirror):
    """A mirror that draws the levels and keeps the episodes, while a player makes every move.

    Each position goes to the player as a level with a limit of one step. So the next position,
    the reward and a solved or deadlocked ending are all the player's, and no board has to move.
    It is played through `advance` alone, as `Autoreset` does.
    """

    def __init__(
        self,
        game: Game,
        levels: Sequence[Level],
        settings: GameSettings,
        boards: int,
        *,
        batch: bool,
        pace: float,
    ) -> None:
        super().__init__(levels, settings, boards)
        self._open = partial(game.backend, boards=boards, batch=batch, pace=pace)
        self._player = self._player_for(levels)

    def load(self, levels: Sequence[Level]) -> None:
        canvas = self._canvas
        super().load(levels)
        if self._canvas != canvas:  # under the window view, it is as large as the levels are
            self._player.close()
            self._player = self._player_for(levels)

    @property
    def _canvas(self) -> tuple[int, int]:
        height, width = self.batch.rules[["height", "width"]].item()
        return height, width

    def _player_for(self, levels: Sequence[Level]) -> Backend:
        one_move = {"view": "board", "size": self._canvas, "max_steps": 1, "symmetry": False}
        return self._open(levels[:1], self.settings.model_copy(update=one_move))

    def close(self) -> None:
        self._player.close()

    def advance(self, moves: Ints) -> Step:
        moving = np.flatnonzero(moves >= 0)
        if not len(moving):
            return super().advance(moves)
        canvases = (self.batch.cells & ~np.uint8(DEAD)).reshape(-1, *self._canvas)
        self._player.load([Level.from_grid(canvases[board], "position") for board in moving])
        self._player.pin(np.maximum(np.cumsum(moves >= 0) - 1, 0))
        self._player.reset(None)
        played = self._player.step(np.maximum(moves, 0))
        self._copy_moves(played, moving)

        step, boards = super().advance(np.where(moves >= 0, WAIT, moves)), self.batch.boards
        has_time = boards["steps"] < self.settings.max_steps
        endings = np.where((played.endings == OUT_OF_STEPS) & has_time, RUNNING, played.endings)
        step.rewards[moving], step.endings[moving] = played.rewards[moving], endings[moving]
        ended = np.flatnonzero(step.endings)
        summaries = played.summaries[ended]
        for name in ("level", "steps", "pushes", "blocked", "terms"):
            summaries[name] = boards[name][ended]
        return step._replace(summaries=summaries, final_observations=step.observations[ended])

    def _copy_moves(self, played: Step, moving: Ints) -> None:
        """Make the player's moves the mirror's."""
        batch = self.batch
        boards, cells = batch.boards.copy(), batch.cells.copy()
        moved = grid_of(played.final_observations[moving].swapaxes(0, 1)).reshape(len(moving), -1)
        cells[moving] = cells[moving] & DEAD | moved
        boards["player"] = (cells & PLAYER).argmax(axis=1)
        boards["unplaced"] = (cells & (BOX | GOAL) == BOX).sum(axis=1)
        for name in ("steps", "pushes", "blocked", "terms"):
            boards[name][moving] += played.summaries[name][moving]
        self.set_boards(boards, cells, batch.distances)
        width = self._canvas[1]
        for board in moving[played.summaries["pushes"][moving] > 0]:
            stuck = is_deadlocked(batch.cells[board], width, batch.group)
            batch.boards["deadlocked"][board] |= stuck
