"""A position as a list of floor squares, which is how pushes are judged.

The squares are numbered from 1, row by row, and 0 is the wall. `links[square, direction]` is a
neighbour. A square's mark says whether the player can reach it, not whether the player is on it,
because the same pushes can be made from all of that floor.
"""

import numpy as np
from numpy.typing import NDArray

from sokoban_agents.arrays import Bytes, Ints
from sokoban_agents.jit import kernel, lean_kernel
from sokoban_agents.levels import BOX, GOAL, PLAYER, WALL
from sokoban_agents.levels.grids import check_enclosed

Marks = NDArray[np.uint16]

REACH = PLAYER
"""Floor that the player can walk to. GOAL and BOX keep their meaning too."""


def room_of(grid: Bytes) -> tuple[Ints, Marks]:
    """The links between the floor squares of a level's grid, and its position on them."""
    check_enclosed(grid)
    floor = np.flatnonzero(grid.ravel() & WALL == 0)
    numbers = np.zeros(grid.size, np.int32)
    numbers[floor] = np.arange(1, len(floor) + 1)
    links = np.zeros((len(floor) + 1, 4), np.int32)
    links[1:] = numbers[floor[:, None] + [-grid.shape[1], grid.shape[1], -1, 1]]
    marks = np.zeros(len(links), np.uint16)
    marks[1:] = grid.ravel()[floor]
    mark_reach(links, marks, int(np.argmax(marks & PLAYER)))
    return links, marks


@kernel
def mark_reach(links: Ints, marks: Marks, player: int) -> None:
    """Set REACH on the floor that can be walked to from `player`, and nowhere else."""
    for square in range(len(marks)):
        marks[square] &= GOAL | BOX
    marks[player] |= REACH
    stack = np.empty(len(marks), np.int32)
    stack[0], height = player, 1
    while height:
        height -= 1
        for neighbour in links[stack[height]]:
            if neighbour and not marks[neighbour] & (BOX | REACH):
                marks[neighbour] |= REACH
                stack[height] = neighbour
                height += 1


@lean_kernel
def can_push(links: Ints, marks: Marks, square: int, direction: int) -> bool:
    """Whether the player can walk behind a box on `square` and push it in `direction`."""
    target, behind = links[square, direction], links[square, direction ^ 1]
    return bool(marks[square] & BOX and marks[behind] & REACH and target and ~marks[target] & BOX)
