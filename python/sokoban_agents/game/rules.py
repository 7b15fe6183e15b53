"""Moving and pushing, and the positions that can then never be solved.

Boards are flat arrays of `levels` flags, `width` squares to a row, with wall all round.
"""

import numpy as np

from sokoban_agents.arrays import Bytes, Ints
from sokoban_agents.jit import kernel, lean_kernel
from sokoban_agents.levels import BOX, GOAL, PLAYER, WALL

BLOCKED, WALKED, PUSHED = range(3)


@lean_kernel
def step_of(action: int, width: int) -> int:
    """How far up, down, left or right is in the flat array."""
    return (1 + (width - 1) * (action < 2)) * (2 * (action & 1) - 1)


@lean_kernel
def outcome_of(cells: Bytes, player: int, step: int) -> int:
    """What a move would do, without making it."""
    ahead = cells[player + step]
    if ahead & BOX:
        return BLOCKED if cells[player + 2 * step] & (WALL | BOX) else PUSHED
    free: bool = ahead & WALL == 0
    return WALKED * free  # or else BLOCKED, which is 0


@lean_kernel
def try_move(cells: Bytes, player: int, step: int) -> int:
    """Make a move if it is possible, and say what it did."""
    outcome = outcome_of(cells, player, step)
    moved = PLAYER * (outcome != BLOCKED)  # no branch, since no processor can predict this one
    cells[player] ^= moved
    cells[player + step] ^= moved
    if outcome == PUSHED:
        cells[player + step] ^= BOX
        cells[player + 2 * step] ^= BOX
    return outcome


# Deadlocks: a box on a dead square, or frozen off its goal.

DEAD = 16
"""Marks floor from which a lone box can reach no goal."""

_FROZEN = 32  # set only while a group is being examined


@kernel
def mark_dead_squares(cells: Bytes, width: int) -> None:
    """Set DEAD on all floor that a box cannot be pulled to from some goal."""
    mark_dead_squares_with(cells, width, np.empty(len(cells), np.int32))


@lean_kernel
def mark_dead_squares_with(cells: Bytes, width: int, queue: Ints) -> None:
    """The same, for kernels that cannot allocate. `queue` is scratch space for every square."""
    count = 0
    for square in range(len(cells)):
        if cells[square] & GOAL:
            queue[count] = square
            count += 1
        elif not cells[square] & WALL:
            cells[square] |= DEAD
    done = 0
    while done < count:
        square = queue[done]
        done += 1
        for step in (-width, width, -1, 1):
            if cells[square + step] & DEAD and not cells[square + 2 * step] & WALL:
                cells[square + step] ^= DEAD
                queue[count] = square + step
                count += 1


@lean_kernel
def _stuck_along(cells: Bytes, square: int, step: int, obstacle: int) -> bool:
    before, after = cells[square - step], cells[square + step]
    return bool((before | after) & (WALL | obstacle) or before & after & DEAD)


@lean_kernel
def _stuck(cells: Bytes, width: int, square: int, obstacle: int) -> bool:
    return _stuck_along(cells, square, 1, obstacle) and _stuck_along(cells, square, width, obstacle)


@lean_kernel
def box_is_deadlocked(cells: Bytes, width: int, box: int, group: Ints) -> bool:
    """Whether the box at `box` is on a dead square, or frozen in a group that is off its goals.

    Dead squares must be marked. `group` is scratch space with room for every box.
    """
    if cells[box] & DEAD:
        return True
    if not _stuck(cells, width, box, BOX):
        return False

    # Suppose that every box joined to this one is frozen...
    group[0] = box
    cells[box] |= _FROZEN
    count, done = 1, 0
    while done < count:
        for step in (-width, width, -1, 1):
            neighbour = group[done] + step
            if cells[neighbour] & (BOX | _FROZEN) == BOX:
                cells[neighbour] |= _FROZEN
                group[count] = neighbour
                count += 1
        done += 1

    # ...then release each that could move. The rest hold one another for ever.
    released = True
    while released:
        released = False
        for member in range(count):
            square = group[member]
            if cells[square] & _FROZEN and not _stuck(cells, width, square, _FROZEN):
                cells[square] ^= _FROZEN
                released = True

    deadlocked = False
    for member in range(count):
        square = group[member]
        if cells[square] & _FROZEN:
            cells[square] ^= _FROZEN
            deadlocked |= not cells[square] & GOAL
    return deadlocked


@lean_kernel
def push_deadlocks(cells: Bytes, width: int, box: int, step: int, group: Ints) -> bool:
    """Whether moving the box at `box` by `step`, onto free floor, would deadlock it."""
    cells[box] ^= BOX
    cells[box + step] ^= BOX
    deadlocked = box_is_deadlocked(cells, width, box + step, group)
    cells[box + step] ^= BOX
    cells[box] ^= BOX
    return deadlocked


@lean_kernel
def is_deadlocked(cells: Bytes, width: int, group: Ints) -> bool:
    """Whether any box is deadlocked."""
    for square in range(len(cells)):
        if cells[square] & BOX and box_is_deadlocked(cells, width, square, group):
            return True
    return False
