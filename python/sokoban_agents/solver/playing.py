"""A game that a person plays: moves, undo, hints and deadlocks."""

from collections.abc import Sequence

import numpy as np

from sokoban_agents.errors import SokobanError
from sokoban_agents.game.deadlocks import is_deadlocked, mark_dead_squares
from sokoban_agents.game.rules import BLOCKED, PUSHED, step_of, try_move
from sokoban_agents.levels import BOX, PLAYER, Level
from sokoban_agents.solver.fess.portfolio import solve_any
from sokoban_agents.solver.solve import Solution, solve

_HINT_SECONDS, _ANY_HINT_SECONDS = 1.0, 5.0


class Play:
    def __init__(self, levels: Sequence[Level], index: int = 0) -> None:
        self.levels = levels
        self.open(index)

    def open(self, index: int) -> None:
        """Start a level afresh. The list wraps round."""
        self.index = index % len(self.levels)
        self.level = self.levels[self.index]
        self.grid = self.level.grid.copy()
        self._history: list[tuple[int, bool]] = []  # each move's step, and whether it pushed
        self._plan = ""

    @property
    def moves(self) -> int:
        return len(self._history)

    @property
    def pushes(self) -> int:
        return sum(pushed for _, pushed in self._history)

    @property
    def is_solved(self) -> bool:
        return not (self.grid == BOX).any()

    @property
    def is_deadlocked(self) -> bool:
        cells, width = self.grid.flatten(), self.grid.shape[1]
        mark_dead_squares(cells, width)
        return is_deadlocked(cells, width, np.empty(len(cells), np.int32))

    def move(self, action: int) -> None:
        if action not in range(4):
            raise SokobanError(f"Moves are numbered 0 to 3, not {action!r}.")
        if self.is_solved:
            return
        step = step_of(action, self.grid.shape[1])
        outcome = try_move(self.grid.ravel(), self._player, step)
        if outcome != BLOCKED:
            self._history.append((step, outcome == PUSHED))
            self._plan = self._plan[1:] if self._plan[:1].lower() == "udlr"[action] else ""

    def undo(self) -> None:
        if self._history:
            (step, pushed), cells, player = self._history.pop(), self.grid.ravel(), self._player
            cells[[player, player - step]] ^= PLAYER
            if pushed:
                cells[[player + step, player]] ^= BOX
            self._plan = ""

    def hint(self) -> Solution:
        """A solution from here. It stays the same while it is followed, so hints never circle."""
        if self._plan:
            pushes = sum(map(str.isupper, self._plan))
            return Solution("solved", self._plan, len(self._plan), pushes, 0)
        here = Level.from_grid(self.grid, self.level.name)
        found = solve(here, "moves", _HINT_SECONDS)
        if found.status == "gave-up":
            found = solve_any(here, _ANY_HINT_SECONDS)
        self._plan = found.solution or ""
        return found

    @property
    def _player(self) -> int:
        return int(np.flatnonzero(self.grid & PLAYER)[0])
