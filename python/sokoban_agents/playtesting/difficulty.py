"""How hard people will find a level. docs/results/difficulty.md has the method and its check.

It is measured with a careless player, who walks perfectly but chooses at random among the pushes
that are not plainly fatal.
"""

import math

import numpy as np

from sokoban_agents.arrays import Bools, Bytes, Floats, Ints
from sokoban_agents.game.rules import box_is_deadlocked, mark_dead_squares
from sokoban_agents.game.traces import play_moves
from sokoban_agents.jit import kernel, lean_kernel
from sokoban_agents.levels import BOX, GOAL, PLAYER, WALL, Level
from sokoban_agents.solver.key_table import ABSENT, KeyTable, new_key_table, number_of

WEIGHTS = (-1.93, 0.37, 0.63)
"""For a constant and each of the `features`. benchmarks/difficulty.py fits them."""

LENGTH_WEIGHTS = (-2.39, 0.38)
"""The same for length alone, which is all that is known of a custom game's level."""

_POSITIONS = 10_000  # those nearest to the solution; any other counts as lost
_MOST_EFFORT = 10**8  # which leaves a very large level fewer positions
_GIVING_UP = 0.01  # the chance of it at each move of the solution
_SWEEPS, _TOLERANCE = 200, 1e-3


def difficulty(level: Level, solution: str, is_classic: bool) -> float:
    """From 0 to 100: about the percentage of people's plays that will fail."""
    if not solution:
        return 0.0
    if is_classic:
        log_odds = np.dot(WEIGHTS, [1, *features(level, solution)])
    else:
        log_odds = np.dot(LENGTH_WEIGHTS, [1, math.log1p(len(solution))])
    return round(100 / (1 + math.exp(-log_odds)), 2)


def features(level: Level, solution: str) -> tuple[float, float]:
    """How unlikely the careless player is to win, and the share of its positions that are lost."""
    width = level.grid.shape[1]
    cells = level.grid.ravel() & np.uint8(WALL | GOAL)
    mark_dead_squares(cells, width)
    path = [_squares_of(level.grid)]
    path += [_squares_of(grid) for letter, grid in play_moves(level, solution) if letter.isupper()]
    affordable = _MOST_EFFORT // (len(cells) + level.boxes**2)
    table = new_key_table(len(path) + min(_POSITIONS, affordable), 1 + level.boxes, np.int32)
    # From the end backwards, so that one sweep carries the chance along the whole solution.
    start, first_push, leads_to = _explore(cells, width, np.array(path[::-1]), table)
    is_solved = (cells[table.keys[: table.used[0], 1:]] & GOAL != 0).all(axis=1)
    chances = _chances(first_push, leads_to, is_solved, start)
    surprise = -math.log(max(chances[start], 1e-300)) + _GIVING_UP * len(solution)
    return math.log1p(surprise), float(np.mean(chances == 0))


def _squares_of(grid: Bytes) -> Ints:
    """A position: the player's square, and then the boxes'."""
    return np.append(np.flatnonzero(grid & PLAYER), np.flatnonzero(grid & BOX)).astype(np.int32)


@kernel
def _explore(cells: Bytes, width: int, path: Ints, table: KeyTable) -> tuple[int, Ints, Ints]:
    """Number the positions outwards from `path`, until `table` is full.

    Returns the number of the path's last position, and a graph: the pushes of position i lead to
    `leads_to[first_push[i] : first_push[i + 1]]`.
    """
    can_reach = np.zeros((len(table.keys), len(cells)), np.bool_)  # by position and square
    queue, key = np.empty(len(cells), np.int32), np.empty(path.shape[1], np.int32)
    start = 0
    for position in path:
        _toggle_boxes(cells, position)
        start = _number(cells, width, position, table, can_reach, queue)
        _toggle_boxes(cells, position)

    first_push = np.zeros(len(table.keys) + 1, np.int32)
    leads_to = np.empty(4 * table.keys.size, np.int32)
    number = pushes = 0
    while number < table.used[0]:
        position = table.keys[number]
        _toggle_boxes(cells, position)
        for box in position[1:]:
            for step in (-width, width, -1, 1):
                if not can_reach[number, box - step] or cells[box + step] & (WALL | BOX):
                    continue
                _toggle_push(cells, box, step)
                if not box_is_deadlocked(cells, width, box + step, queue):
                    _write_position_after(position, box, step, key)
                    leads_to[pushes] = _number(cells, width, key, table, can_reach, queue)
                    pushes += 1
                _toggle_push(cells, box, step)
        _toggle_boxes(cells, position)
        number += 1
        first_push[number] = pushes
    return start, first_push, leads_to


@lean_kernel
def _number(
    cells: Bytes, width: int, position: Ints, table: KeyTable, can_reach: Bools, queue: Ints
) -> int:
    """The number of `position`, whose boxes are in `cells`. It is added if there is room.

    Positions are the same if the player can walk from one to the other. So in the table, the
    player's square gives way to a count: the first, second or later area met among these boxes.
    """
    player, position[0], new = position[0], 0, table.used[0]
    number = number_of(table, position, True)
    while number != ABSENT and number != new and not can_reach[number, player]:
        position[0] += 1
        number = number_of(table, position, True)
    if number == new:
        can_reach[new, player], queue[0], waiting = True, player, 1
        while waiting:
            waiting -= 1
            square = queue[waiting]
            for near in (square - width, square + width, square - 1, square + 1):
                if not (can_reach[new, near] or cells[near] & (WALL | BOX)):
                    can_reach[new, near], queue[waiting] = True, near
                    waiting += 1
    return number


@lean_kernel
def _write_position_after(position: Ints, box: int, step: int, after: Ints) -> None:
    after[0] = box
    for index in range(1, len(position)):  # an insertion sort, since only one box has moved
        square, place = position[index] + step * (position[index] == box), index
        while place > 1 and after[place - 1] > square:
            after[place] = after[place - 1]
            place -= 1
        after[place] = square


@lean_kernel
def _toggle_boxes(cells: Bytes, position: Ints) -> None:
    for box in range(1, len(position)):
        cells[position[box]] ^= BOX


@lean_kernel
def _toggle_push(cells: Bytes, box: int, step: int) -> None:
    cells[box] ^= BOX
    cells[box + step] ^= BOX


@kernel
def _chances(first_push: Ints, leads_to: Ints, is_solved: Bools, start: int) -> Floats:
    """Iterate chance(s) = mean(chance(s') for each push from s), with 1 if solved."""
    chances = is_solved.astype(np.float64)
    for _ in range(_SWEEPS):
        before = chances[start]
        for number in range(len(chances)):
            pushes = range(first_push[number], first_push[number + 1])
            if len(pushes) and not is_solved[number]:
                total = 0.0
                for push in pushes:
                    total += 0.0 if leads_to[push] == ABSENT else chances[leads_to[push]]
                chances[number] = total / len(pushes)
        if chances[start] <= before * (1 + _TOLERANCE):
            break
    return chances
