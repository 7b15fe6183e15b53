"""PI-corrals, which narrow down the boxes worth moving.

A corral is floor that the player cannot reach, and its fence is the boxes round it. Suppose that
some box of the fence has to move, and that until one does, every push of the fence that could ever
be made leads inwards and can be made now. A solution makes one of those pushes, and it loses
nothing by making it first. So only the fence need be moved.
"""

from sokoban_agents.arrays import Bytes, Ints
from sokoban_agents.game.deadlocks import DEAD
from sokoban_agents.jit import lean_kernel
from sokoban_agents.levels import BOX, GOAL, WALL
from sokoban_agents.solver.fess.regions import IN_REACH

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
