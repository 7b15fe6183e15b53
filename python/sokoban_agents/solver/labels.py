"""What the solver knows about a position, as marks on its floor squares for a network to learn.

They take the bits that a position's own marks (see `game/_squares.py`) leave free.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from sokoban_agents.arrays import Bytes, Floats, Ints
from sokoban_agents.game.squares import REACH, Marks, can_push, mark_reach, room_of
from sokoban_agents.jit import kernel, lean_kernel
from sokoban_agents.levels import BOX, GOAL
from sokoban_agents.solver.push_table import UNSOLVED, Table, empty_table, fill_table, row_of

UNSURE = 1
"""The search was cut short, so a push that is not marked FATAL may be."""

# Each of these is the first of four bits, one for each direction of a push from the square.
BEST = 1 << 4
"""The push begins a solution with the fewest pushes."""
FATAL = 1 << 8
"""After the push there is no solution."""
PLANNED = 1 << 12
"""One solution with the fewest pushes makes this push, now or later."""

MAX_ARRANGEMENTS = 2**16
_MAX_TABLE_BYTES = 2**26
_DETOUR_CHANCE = 0.2
_EASY_PUSHES = 5


class Labels(NamedTuple):
    """Labelled positions of one room."""

    links: Ints
    marks: Marks
    """By position and square."""
    pushes_left: Bytes


class Teacher:
    """Labels positions of one level's room.

    In a room with more than MAX_ARRANGEMENTS solvable arrangements of boxes, it knows only
    those nearest to solved.
    """

    def __init__(self, grid: Bytes) -> None:
        self.links, self.start = room_of(grid)
        squares, boxes = len(self.links) - 1, int(np.count_nonzero(self.start & BOX))
        goals = np.flatnonzero(self.start & GOAL)
        rows = min(MAX_ARRANGEMENTS, _MAX_TABLE_BYTES // (squares + 4 * boxes))
        rows = min(rows, math.comb(squares, boxes) + 1)
        self._table = empty_table(squares, boxes, rows)
        self._count, self._complete = 0, False
        if boxes and 0 < math.comb(len(goals), boxes) < rows:
            endings = np.array(list(itertools.combinations(goals, boxes)), np.int32)
            self._count, self._complete = fill_table(self.links, endings, self._table)

    def sample(self, count: int, random: np.random.Generator) -> Labels:
        """Up to `count` positions along solutions, from the start and from other positions."""
        chosen = _sample(self._table, self._count, self.start, self.links, count, random)
        return self._labels(chosen, random)

    def label(self, positions: Marks, random: np.random.Generator) -> Labels:
        """Those of `positions` that are known to have a solution."""
        found = [_find(self._table, marks) for marks in positions if self._count]
        return self._labels(np.array([one for one in found if one[0] >= 0], np.int32), random)

    def _labels(self, chosen: Ints, random: np.random.Generator) -> Labels:
        chosen = chosen.reshape(-1, 2)
        marks = np.empty((len(chosen), len(self.links)), np.uint16)
        marks[:] = self.start & GOAL
        _mark(self._table, self.links, chosen, self._complete, random.random(len(chosen)), marks)
        return Labels(self.links, marks, self._table.pushes_left[chosen[:, 0], chosen[:, 1]])


@lean_kernel
def _find(table: Table, marks: Marks) -> tuple[int, int]:
    """A position's row and a square of its player; the row is -1 if no solution is known."""
    key = player = 0
    for square in range(len(marks)):
        if marks[square] & BOX:
            key ^= table.codes[square]
        elif marks[square] & REACH:
            player = square
    row = row_of(table, key)
    return (row if row >= 0 and table.pushes_left[row, player] < UNSOLVED else -1), player


@lean_kernel
def _after(table: Table, links: Ints, row: int, box: int, direction: int) -> int:
    """The row that a push leads to, or -1 if no solution is known from there."""
    later = row_of(table, table.keys[row] ^ table.codes[box] ^ table.codes[links[box, direction]])
    return later if later >= 0 and table.pushes_left[later, box] < UNSOLVED else -1


@lean_kernel
def _choose_push(
    table: Table, links: Ints, row: int, player: int, detour: bool, luck: float
) -> tuple[int, int, int]:
    """The next row, box and direction of a best push, or with `detour` of any that isn't fatal."""
    here = table.pushes_left[row]
    pushes = table.boxes.shape[1] * 4
    for tried in range(pushes):
        push = (int(luck * pushes) + tried) % pushes
        box, direction = table.boxes[row, push // 4], push % 4
        behind, target = links[box, direction ^ 1], links[box, direction]
        if here[behind] == here[player] and here[target] <= UNSOLVED:
            later = _after(table, links, row, box, direction)
            if later >= 0 and (detour or table.pushes_left[later, box] < here[player]):
                return later, box, direction
    raise AssertionError("every position in a table has a best push")


@kernel
def _sample(
    table: Table, known: int, start: Marks, links: Ints, count: int, random: np.random.Generator
) -> Ints:
    chosen = np.empty((count, 2), np.int32)
    taken = np.zeros(len(table.keys), np.bool_)
    done = 0
    for walk in range(count if known else 0):
        row, player = _find(table, start)
        if walk % 3 or row < 0:
            far = int(known * (1 - random.random() ** 2 / 2)) - 1
            row, player = table.found[max(far, 0), 0], table.found[max(far, 0), 1]
        while table.pushes_left[row, player]:
            # Neighbours on a walk are alike, and walks end alike, so later walks keep only some.
            chance = min(1.0, table.pushes_left[row, player] / _EASY_PUSHES) / 2 if walk else 1.0
            if random.random() < chance and not taken[row]:
                chosen[done, 0], chosen[done, 1] = row, player
                taken[row] = True
                done += 1
                if done == count:
                    return chosen
            detour = walk > 0 and random.random() < _DETOUR_CHANCE
            row, player, _ = _choose_push(table, links, row, player, detour, random.random())
    return chosen[:done]


@kernel
def _mark(
    table: Table, links: Ints, chosen: Ints, complete: bool, luck: Floats, positions: Marks
) -> None:
    for index, marks in enumerate(positions):
        row, player = int(chosen[index, 0]), int(chosen[index, 1])
        for box in table.boxes[row]:
            marks[box] |= BOX
        mark_reach(links, marks, player)
        for box in table.boxes[row]:
            marks[box] |= 0 if complete else UNSURE
            for direction in range(4):
                if not can_push(links, marks, box, direction):
                    continue
                later = _after(table, links, row, box, direction)
                if later < 0:
                    marks[box] |= FATAL << direction if complete else 0
                elif table.pushes_left[later, box] < table.pushes_left[row, player]:
                    marks[box] |= BEST << direction
        while table.pushes_left[row, player]:
            row, player, direction = _choose_push(table, links, row, player, False, luck[index])
            marks[player] |= PLANNED << direction
