"""A level as one direction of search sees it, with one position at a time laid out on it."""

import numpy as np

from sokoban_agents.arrays import Bytes, Ints
from sokoban_agents.game.deadlocks import DEAD
from sokoban_agents.levels import GOAL, WALL
from sokoban_agents.solver.fess import cuts as _cuts
from sokoban_agents.solver.fess import moves as _moves
from sokoban_agents.solver.fess import trails as _trails
from sokoban_agents.solver.fess.corrals import boxes_to_move
from sokoban_agents.solver.fess.regions import TAKEN, lay_out
from sokoban_agents.solver.fess.routes import routes_in

_BYTES_A_SQUARE = 250
_MOST_MOVES = 10_000  # of a position, beyond which a box goes far only to a target


class Board:
    """`room` marks the `targets` as goals, and as dead the squares that lead to none."""

    def __init__(self, grid: Bytes, targets: Ints, pulls: bool) -> None:
        self.width, self.targets, self.pulls = grid.shape[1], targets.astype(np.int32), pulls
        walls = grid.ravel() & np.uint8(WALL)
        routes = routes_in(walls, self.width, pulls, int(targets[0]), self.targets)
        self.room: Bytes = walls | np.uint8(DEAD) * ~(routes.sides.any(axis=1) | (walls != 0))
        self.room[targets] = GOAL
        self.distances = routes.distances
        self.is_target = (self.room & GOAL != 0).astype(np.int64)

        self.cells, self.seen = np.zeros((2, grid.size), np.uint8)
        self.labels, self.queue, self._sums, self._fence = np.zeros((4, grid.size), np.int32)
        self.cuts = np.zeros((grid.size, _cuts.COLUMNS), np.int32)
        self.trail = np.empty((4 * grid.size, _trails.COLUMNS), np.int32)
        self._nearest = min(len(self.trail), _MOST_MOVES // len(targets))
        self._moves = np.empty((1 + 2 * self._nearest * len(targets), _moves.COLUMNS), np.int32)
        self._regions = 0

    @property
    def memory(self) -> int:
        return self._moves.nbytes + _BYTES_A_SQUARE * len(self.room)

    def lay_out(self, squares: Ints) -> None:
        """Make this the present position. Its squares are put in their one order."""
        self._regions = lay_out(self.room, self.width, squares, self.cells, self.labels, self.queue)

    def fence(self, squares: Ints) -> Ints | None:
        """The only boxes that need be moved now, if there is a PI-corral."""
        if self.pulls or self._regions == 1:
            return None
        fills_goals = len(squares) > len(self.targets)
        scratch = self.seen, self.queue, self._fence
        count = boxes_to_move(self.cells, self.width, self.labels, fills_goals, *scratch)
        return self._fence[:count] if count else None

    def moves(self, player: int, boxes: Ints) -> Ints:
        """The table of these boxes' moves, which the next call overwrites."""
        position = self.cells, self.width, self.pulls, player, boxes, self._regions, self._nearest
        scratch = self.labels, self.cuts, self.queue, self._sums, self.seen, self.trail
        return self._moves[: _moves.list_moves(*position, *scratch, self._moves)]


def players_in(room: Bytes, width: int, boxes: Ints) -> list[int]:
    """The first square of each region that these boxes leave."""
    is_free = room & TAKEN == 0
    is_free[boxes] = False
    squares = np.insert(boxes, 0, is_free.argmax()).astype(np.int32)
    labels, queue = np.empty((2, len(room)), np.int32)
    lay_out(room, width, squares, room.copy(), labels, queue)
    firsts: list[int] = np.unique(labels, return_index=True)[1][1:].tolist()
    return firsts
