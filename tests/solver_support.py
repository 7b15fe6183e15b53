"""Small rooms, and plain searches of them that share no code with the solver."""

from collections import deque
from functools import cache

import numpy as np

from sokoban_agents.levels import BOX, GOAL, PLAYER, WALL, Level
from sokoban_agents.solver.fess.board import Board


def board_of(grid, pulls=False):
    return Board(grid, np.flatnonzero(grid & (BOX if pulls else GOAL)), pulls)


def squares_of(grid):
    return np.array([np.argmax(grid & PLAYER), *np.flatnonzero(grid & BOX)], np.int32)


def level_at(grid, player, boxes):
    cells = grid & (WALL | GOAL)
    cells.flat[list(boxes)] |= BOX
    cells.flat[player] |= PLAYER
    return Level.from_grid(cells, "position")


@cache
def _floor(cells):
    return frozenset(square for square, cell in enumerate(cells) if not cell & WALL)


def region(grid, boxes, player):
    unseen, width = set(_floor(grid.tobytes()) - boxes - {player}), grid.shape[1]
    for square in (queue := [player]):
        for beside in (square - width, square + width, square - 1, square + 1):
            if beside in unseen:
                unseen.remove(beside)
                queue.append(beside)
    return set(queue)


def successors(grid, position, pulls=False):
    """Each position one push away, as the first square in reach and the boxes."""
    player, boxes = position
    reach, width = region(grid, boxes, player), grid.shape[1]
    for box in boxes:
        for step in (-width, width, -1, 1):
            if box + step in reach:
                to, stands = (box + step, box + 2 * step) if pulls else (box - step, box)
                needed = stands if pulls else to
                if needed in _floor(grid.tobytes()) and needed not in boxes:
                    moved = boxes ^ {box, to}
                    yield min(region(grid, moved, stands)), moved


def depths_from(grid, starts, pulls=False):
    """The fewest pushes to each position that can be reached."""
    depths, queue = dict.fromkeys(starts, 0), deque(starts)
    while queue:
        position = queue.popleft()
        for after in successors(grid, position, pulls):
            if after not in depths:
                depths[after] = depths[position] + 1
                queue.append(after)
    return depths


def position_of(grid):
    boxes = frozenset(np.flatnonzero(grid & BOX).tolist())
    return min(region(grid, boxes, int(np.argmax(grid & PLAYER)))), boxes
