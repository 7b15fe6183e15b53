"""Hotspots: boxes that stand between another box and some of its goals."""

import numpy as np

from sokoban_agents.arrays import Bools, Bytes, Ints
from sokoban_agents.game.deadlocks import DEAD
from sokoban_agents.jit import kernel
from sokoban_agents.levels import GOAL, WALL
from sokoban_agents.solver.fess.moves import FROM, TO

_MOST_SQUARES, _MOST_FLOOR = 2500, 600


def hindrances(room: Bytes, width: int) -> Bools | None:
    """Whether a wall on the row's square would cost a lone box on the column's some goal.

    None for a room so large that the table would take long to make.
    """
    is_small = len(room) <= _MOST_SQUARES and np.count_nonzero(room != WALL) <= _MOST_FLOOR
    return _hindrances(room, width) if is_small else None


@kernel
def _hindrances(room: Bytes, width: int) -> Bools:
    hinders = np.zeros((len(room), len(room)), np.bool_)
    unhindered = _goals_in_reach(room, width, 0)
    for wall in range(len(room)):
        if not room[wall] & (WALL | GOAL | DEAD):
            goals = _goals_in_reach(room, width, wall)
            for square in range(len(room)):
                is_fewer = goals[square] != unhindered[square]
                hinders[wall, square] = is_fewer and square != wall and not room[square] & GOAL
    return hinders


@kernel
def _goals_in_reach(room: Bytes, width: int, wall: int) -> Ints:
    """For each square, a bit for each goal. Beyond 63 of them, they share bits."""
    goals, is_waiting = np.zeros(len(room), np.int64), np.zeros(len(room), np.bool_)
    queue, count, done = np.zeros(len(room), np.int64), 0, 0
    for square in range(len(room)):
        if room[square] & GOAL:
            goals[square], is_waiting[square], queue[count] = 1 << count % 63, True, square
            count += 1
    while done < count:
        square = queue[done % len(room)]
        is_waiting[square] = False
        done += 1
        for step in (-width, width, -1, 1):
            origin = square + step
            if room[origin] & WALL or room[origin + step] & WALL or wall in (origin, origin + step):
                continue
            if goals[square] & ~goals[origin]:
                goals[origin] |= goals[square]
                if not is_waiting[origin]:
                    is_waiting[origin], queue[count % len(room)] = True, origin
                    count += 1
    return goals


@kernel
def hotspots(hinders: Bools, boxes: Ints, moves: Ints) -> Ints:
    """How many boxes hinder another after each move."""
    victims = np.zeros(len(boxes), np.int64)
    for index, box in enumerate(boxes):
        for other in boxes:
            victims[index] += hinders[box, other]
    result = np.zeros(len(moves), np.int64)
    for row in range(len(moves)):
        left, arrived, is_one = moves[row, FROM], moves[row, TO], False
        for index, box in enumerate(boxes):
            if box != left:
                result[row] += victims[index] - hinders[box, left] + hinders[box, arrived] > 0
                is_one |= hinders[arrived, box]
        result[row] += is_one
    return result
