"""Which targets a lone box can reach, with frozen boxes as walls, and whether each can have one."""

from typing import NamedTuple

import numpy as np

from sokoban_agents.arrays import Bools, Bytes, Ints
from sokoban_agents.jit import lean_kernel
from sokoban_agents.levels import WALL
from sokoban_agents.solver.fess import cuts as _cuts
from sokoban_agents.solver.fess import trails as _trails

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
    cuts = np.zeros((len(walls), _cuts.COLUMNS), np.int32)
    sides = np.zeros((len(walls), len(targets)), np.uint8)
    routes = Routes(cuts, sides, np.full(len(walls), _FAR))
    order, seen = np.empty(len(walls), np.int32), np.zeros(len(walls), np.uint8)
    trail = np.empty((4 * len(walls), _trails.COLUMNS), np.int32)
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
    _cuts.find_cuts(walls, width, player, cuts, order)
    for number, target in enumerate(targets):
        if cuts[target, _cuts.ENTERED]:
            count = _trails.follow(
                walls, width, not pulls, cuts, target, _trails.ANYWHERE, seen, trail
            )
            for row in range(count):
                square = trail[row, _trails.SQUARE]
                sides[square, number] |= trail[row, _trails.SIDES]
                distances[square] = min(distances[square], trail[row, _trails.LENGTH])


@lean_kernel
def match(cuts: Ints, sides: Bytes, width: int, squares: Ints, is_open: Bools, work: Ints) -> bool:
    """Whether each box that is not frozen can have an open target of its own.

    `work` has five rows, each longer than the targets, and is left with their owners in its first.
    """
    owners, held, facing, via, queue = work[0], work[1], work[2], work[3], work[4]
    for target in range(len(is_open)):
        owners[target] = UNMATCHED
    for newcomer in range(1, len(squares)):
        if not cuts[squares[newcomer], _cuts.ENTERED]:
            continue
        facing[newcomer] = _cuts.sides_in_reach(cuts, width, squares[newcomer], squares[0])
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
