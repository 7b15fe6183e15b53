"""A level as one direction of search sees it, with one position at a time laid out on it."""

from typing import NamedTuple

import numpy as np

from sokoban_agents.arrays import Bools, Bytes, Ints
from sokoban_agents.game.rules import DEAD
from sokoban_agents.jit import lean_kernel
from sokoban_agents.levels import BOX, GOAL, WALL
from sokoban_agents.solver.fess.moves import (
    ANYWHERE,
    CUT_COLUMNS,
    ENTERED,
    IN_REACH,
    MOVE_COLUMNS,
    SIDES,
    SQUARE,
    TAKEN,
    TRAIL_COLUMNS,
    TRAIL_LENGTH,
    find_cuts,
    follow,
    lay_out,
    list_moves,
    sides_in_reach,
)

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
        self.cuts = np.zeros((grid.size, CUT_COLUMNS), np.int32)
        self.trail = np.empty((4 * grid.size, TRAIL_COLUMNS), np.int32)
        self._nearest = min(len(self.trail), _MOST_MOVES // len(targets))
        self._moves = np.empty((1 + 2 * self._nearest * len(targets), MOVE_COLUMNS), np.int32)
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
        return self._moves[: list_moves(*position, *scratch, self._moves)]


def players_in(room: Bytes, width: int, boxes: Ints) -> list[int]:
    """The first square of each region that these boxes leave."""
    is_free = room & TAKEN == 0
    is_free[boxes] = False
    squares = np.insert(boxes, 0, is_free.argmax()).astype(np.int32)
    labels, queue = np.empty((2, len(room)), np.int32)
    lay_out(room, width, squares, room.copy(), labels, queue)
    firsts: list[int] = np.unique(labels, return_index=True)[1][1:].tolist()
    return firsts


# PI-corrals, which narrow down the boxes worth moving.
#
# A corral is floor that the player cannot reach, and its fence is the boxes round it. Suppose that
# some box of the fence has to move, and that until one does, every push of the fence that could
# ever be made leads inwards and can be made now. A solution makes one of those pushes, and it loses
# nothing by making it first. So only the fence need be moved.


_SPOILT = 1 << 30
_MOST_CORRALS = 24


@lean_kernel
def boxes_to_move(
    cells: Bytes,
    width: int,
    labels: Ints,
    fills_goals: bool,
    inside: Bytes,
    members: Ints,
    chosen: Ints,
) -> int:
    """List in `chosen` the fence with the fewest pushes, and count it; 0 if there is none.

    With `fills_goals`, no goal is spare. `inside` is all 0, and is left so.
    """
    fewest, count, label = _SPOILT, 0, IN_REACH + 1
    for square in range(len(cells)):
        if labels[square] == label and label <= _MOST_CORRALS:  # labels rise in this order
            label += 1
            size, pushes = _close(cells, width, labels, fills_goals, inside, members, square)
            is_better = pushes < fewest
            fewest, count = min(fewest, pushes), 0 if is_better else count
            for index in range(size):
                inside[members[index]] = False
                if is_better and cells[members[index]] & BOX:
                    chosen[count] = members[index]
                    count += 1
    return count


@lean_kernel
def _close(
    cells: Bytes,
    width: int,
    labels: Ints,
    fills_goals: bool,
    inside: Bytes,
    members: Ints,
    start: int,
) -> tuple[int, int]:
    """Take in the corral at `start`, its fence, and whatever else hinders a push of that fence.

    Returns the number of `members` and of their pushes, or _SPOILT if it is no PI-corral.
    """
    size = _take_in(cells, width, inside, members, 0, start)
    done, pushes, must_open = 0, 0, False
    while done < size:
        square = members[done]
        done += 1
        if not cells[square] & BOX:
            must_open |= fills_goals and cells[square] & GOAL != 0
            continue
        must_open |= not cells[square] & GOAL
        for step in (-width, width, -1, 1):
            behind, ahead = square - step, square + step
            if cells[behind] & WALL or inside[behind] or cells[ahead] & (WALL | DEAD):
                continue
            if inside[ahead] and cells[ahead] & BOX:
                continue
            if labels[behind] != IN_REACH:
                size = _take_in(cells, width, inside, members, size, behind)
            elif labels[ahead] == IN_REACH:
                return size, _SPOILT
            else:
                size = _take_in(cells, width, inside, members, size, ahead)
                pushes += not cells[ahead] & BOX
    return size, pushes if must_open else _SPOILT


@lean_kernel
def _take_in(cells: Bytes, width: int, inside: Bytes, members: Ints, size: int, start: int) -> int:
    """Add a box, or a whole corral and its fence. Returns the new number of `members`."""
    done = size
    if not inside[start]:
        inside[start], members[size] = True, start
        size += 1
    while done < size:
        square = members[done]
        done += 1
        for neighbour in (square - width, square + width, square - 1, square + 1):
            if not (cells[square] & BOX or inside[neighbour] or cells[neighbour] & WALL):
                inside[neighbour], members[size] = True, neighbour
                size += 1
    return size


# Which targets a lone box can reach, with frozen boxes as walls, and whether each can have one.


UNMATCHED = -1
_FAR = 1 << 30


class Routes(NamedTuple):
    cuts: Ints
    sides: Bytes
    """By square and target: a bit for each side from which the player can take a box there."""
    distances: Ints
    """By square: the fewest pushes to any target, or 0 if there is no way."""


def routes_in(walls: Bytes, width: int, pulls: bool, player: int, targets: Ints) -> Routes:
    """Only the player's region counts. `walls` has no other flag."""
    cuts = np.zeros((len(walls), CUT_COLUMNS), np.int32)
    sides = np.zeros((len(walls), len(targets)), np.uint8)
    routes = Routes(cuts, sides, np.full(len(walls), _FAR, np.int64))
    order, seen = np.empty(len(walls), np.int32), np.zeros(len(walls), np.uint8)
    trail = np.empty((4 * len(walls), TRAIL_COLUMNS), np.int32)
    _fill_routes(walls, width, pulls, player, targets, *routes, order, seen, trail)
    routes.distances[routes.distances == _FAR] = 0
    return routes


def walls_of(cells: Bytes, frozen: Ints) -> Bytes:
    walls: Bytes = cells & np.uint8(WALL)
    walls[frozen] = WALL
    return walls


@lean_kernel
def _fill_routes(
    walls: Bytes,
    width: int,
    pulls: bool,
    player: int,
    targets: Ints,
    cuts: Ints,
    sides: Bytes,
    distances: Ints,
    order: Ints,
    seen: Bytes,
    trail: Ints,
) -> None:
    find_cuts(walls, width, player, cuts, order)
    for number, target in enumerate(targets):
        if cuts[target, ENTERED]:
            count = follow(walls, width, not pulls, cuts, target, ANYWHERE, seen, trail)
            for row in range(count):
                square = trail[row, SQUARE]
                sides[square, number] |= trail[row, SIDES]
                distances[square] = min(distances[square], trail[row, TRAIL_LENGTH])


@lean_kernel
def match(cuts: Ints, sides: Bytes, width: int, squares: Ints, is_open: Bools, work: Ints) -> bool:
    """Whether each box that is not frozen can have an open target of its own.

    `work` has five rows, each longer than the targets, and is left with their owners in its first.
    """
    owners, held, facing, via, queue = work[0], work[1], work[2], work[3], work[4]
    for target in range(len(is_open)):
        owners[target] = UNMATCHED
    for newcomer in range(1, len(squares)):
        if not cuts[squares[newcomer], ENTERED]:
            continue
        facing[newcomer] = sides_in_reach(cuts, width, squares[newcomer], squares[0])
        for target in range(len(is_open)):
            via[target] = UNMATCHED
        # Breadth first through the boxes that could make way, until a target is free.
        queue[0], held[newcomer], count, done, free = newcomer, UNMATCHED, 1, 0, UNMATCHED
        while done < count and free == UNMATCHED:
            box = queue[done]
            done += 1
            for target in range(len(is_open)):
                if (
                    via[target] == UNMATCHED
                    and is_open[target]
                    and sides[squares[box], target] & facing[box]
                ):
                    via[target] = box
                    if owners[target] == UNMATCHED:
                        free = target
                        break
                    queue[count] = owners[target]
                    count += 1
        if free == UNMATCHED:
            return False
        while free != UNMATCHED:
            box = via[free]
            owners[free], held[box], free = box, free, held[box]
    return True
