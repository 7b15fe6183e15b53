"""Boards that need not keep in step: for pushes, generated levels, late resets and saved states."""

import zlib
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode
from numpy.typing import ArrayLike

from sokoban_agents.arrays import Bools, Ints, Records
from sokoban_agents.envs.backend import Step
from sokoban_agents.envs.checks import checked_actions
from sokoban_agents.envs.mirror import BEGIN, OF_ANOTHER_GAME, WAIT, Mirror
from sokoban_agents.envs.pushes import Pushes
from sokoban_agents.errors import SokobanError
from sokoban_agents.game.randomness import DICE, seed_boards
from sokoban_agents.levels import Level

if TYPE_CHECKING:
    from sokoban_agents.envs.fresh import Fresh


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


class Paced:
    """Steps `mirror`, and begins each board's next episode when `mode` says to."""

    def __init__(
        self, mirror: Mirror, mode: AutoresetMode, pushes: bool, fresh: "Fresh | None"
    ) -> None:
        self._mirror, self._mode, self._fresh = mirror, mode, fresh
        self.pushes = Pushes(mirror) if pushes else None
        self.advance = self.pushes.advance if self.pushes else mirror._advance
        boards, moves = mirror._mask_shape
        self._choices = boards, self.pushes.actions if self.pushes else moves
        self._checksum: int | None = None
        self._waiting = np.full(boards, WAIT, np.int64)
        self.ended = np.zeros(boards, np.bool_)
        """The boards that still show the end of an episode."""
        self.moves: Records | None = None
        """For pushes, what each board did in the last `step`."""

    def load(self, levels: list[Level]) -> None:
        self._mirror.load(levels)
        self._checksum = None

    def reset(self, seed: int | None, pins: Ints | None, boards: Bools | None) -> Step:
        """Seed, pin and begin `boards`, or all of them. The others stay as they are."""
        records = self._mirror.game.boards
        boards = np.ones(len(records), np.bool_) if boards is None else boards
        if seed is not None:
            dice = np.zeros(len(records), DICE)
            seed_boards(dice, np.uint64(seed))
            records["generator"][boards] = dice["generator"][boards]
        if pins is not None:
            self._mirror.pin(np.where(boards, pins, records["pin"]))
        return self._begin(boards)

    def _begin(self, boards: Bools) -> Step:
        if self._fresh:
            self._fresh.deal(self._mirror.game, np.flatnonzero(boards))
        self._mirror._has_begun = True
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
            if self._fresh:
                self._fresh.deal(self._mirror.game, np.flatnonzero(self.ended))
            chosen = np.where(self.ended, BEGIN, chosen)
        step = self.advance(chosen)
        self.moves = self.pushes.spelt() if self.pushes else None
        self.ended = step.endings != 0
        if self._mode is AutoresetMode.SAME_STEP and len(step.summaries):
            observations, masks, levels, *_ = self._begin(self.ended.copy())
            return step._replace(observations=observations, masks=masks, levels=levels)
        return step

    def state(self) -> State:
        game = self._mirror.game
        arrays = (game.boards, game.cells, game.distances, self.ended)
        levels = tuple(self._fresh.levels) if self._fresh else ()
        return State._make((self._game(), *map(np.ndarray.tobytes, arrays), levels))

    def look(self) -> Step:
        """The boards as they stand."""
        return self.advance(self._waiting)

    def restore(self, state: State) -> None:
        """Go back to `state`, if it is sound."""
        if not isinstance(state, State):
            raise SokobanError(f"set_state takes what get_state gave, not {state!r:.60}.")
        game, fresh = self._mirror.game, self._fresh
        try:
            boards = np.frombuffer(state.boards, game.boards.dtype).reshape(len(game.boards))
            cells = np.frombuffer(state.cells, np.uint8).reshape(game.cells.shape)
            distances = np.frombuffer(state.distances, np.int32).reshape(game.cells.shape)
            ended = np.frombuffer(state.ended, np.uint8).astype(np.bool_).reshape(len(boards))
            fits = state.game == self._game() and len(state.levels) == bool(fresh) * len(boards)
        except (TypeError, ValueError):
            fits = False
        if not fits or (fresh and not fresh.can_hold(state.levels)):
            raise SokobanError(OF_ANOTHER_GAME)
        self._mirror._take(boards, cells, distances)
        if fresh:
            fresh.restore(game, state.levels)
        self.ended = ended

    def _game(self) -> int:
        if self._checksum is None:
            game = self._mirror.game
            canvas = zlib.crc32(repr(game.rules[["height", "width"]].item()).encode())
            self._checksum = canvas if self._fresh else zlib.crc32(game.level_cells.data, canvas)
        return self._checksum
