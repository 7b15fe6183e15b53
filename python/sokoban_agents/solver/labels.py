"""What the solver knows about a position, as marks on its floor squares for a network to learn.

They take the bits that a position's own marks (see `game/squares.py`) leave free.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from sokoban_agents.arrays import Bytes, Floats, Ints
from sokoban_agents.game.squares import REACH, Marks, can_push, mark_reach, room_of
from sokoban_agents.jit import kernel, lean_kernel
from sokoban_agents.levels import BOX, GOAL

# The fewest pushes left in every position of a room, found by pulling boxes off its goals.
#
# A room is a graph here: its floor squares are numbered from 1, row by row, and `links[square,
# direction]` is the neighbour up, down, left or right, or 0 for wall.


UNSOLVED = 254
"""In a table: no solution is known from here."""

_TAKEN = 255  # a box stands on the square, or it is the wall


class Table(NamedTuple):
    """A hash table with one row for each arrangement of boxes that can be solved."""

    codes: Ints
    """A random number for each square. An arrangement's key is the XOR of its boxes' codes."""
    slots: Ints
    keys: Ints
    boxes: Ints
    pushes_left: Bytes
    """By row and the player's square."""
    found: Ints
    """A row and a player's square for each position, nearest to solved first."""


@lean_kernel
def _slot_of(slots: Ints, keys: Ints, key: int) -> int:
    slot = key & (len(slots) - 1)
    while slots[slot] >= 0 and keys[slots[slot]] != key:
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@lean_kernel
def row_of(table: Table, key: int) -> int:
    """The row of the arrangement with this key, or -1."""
    return int(table.slots[_slot_of(table.slots, table.keys, key)])


@lean_kernel
def _spread(links: Ints, row: Bytes, player: int, pushes: int, stack: Ints) -> None:
    """Walking is free, so all floor that the player can reach gets the same count."""
    row[player] = pushes
    stack[0] = player
    height = 1
    while height:
        height -= 1
        square = stack[height]
        for direction in range(4):
            neighbour = links[square, direction]
            if row[neighbour] == UNSOLVED:
                row[neighbour] = pushes
                stack[height] = neighbour
                height += 1


@lean_kernel
def _clear(row: Bytes, boxes: Ints) -> None:
    for square in range(len(row)):
        row[square] = UNSOLVED
    row[0] = _TAKEN
    for box in boxes:
        row[box] = _TAKEN


@kernel
def fill_table(links: Ints, endings: Ints, table: Table) -> tuple[int, bool]:
    """Search breadth first from `endings`, the solved arrangements, until `table` is full.

    Returns the number of positions found, and whether those are all that can be solved.
    """
    codes, slots, keys, boxes, pushes_left, found = table
    stack = np.empty(len(links), np.int32)
    slots[:] = -1
    count = 0
    for row in range(len(endings)):
        keys[row] = 0
        for index in range(endings.shape[1]):
            boxes[row, index] = endings[row, index]
            keys[row] ^= codes[endings[row, index]]
        slots[_slot_of(slots, keys, keys[row])] = row
        _clear(pushes_left[row], boxes[row])
        for player in range(len(links)):
            if pushes_left[row, player] == UNSOLVED and count < len(found):
                _spread(links, pushes_left[row], player, 0, stack)
                found[count, 0], found[count, 1] = row, player
                count += 1
    return _pull(links, table, len(endings), count, stack)


@lean_kernel
def _pull(links: Ints, table: Table, rows: int, count: int, stack: Ints) -> tuple[int, bool]:
    codes, slots, keys, boxes, pushes_left, found = table
    done = 0
    while done < count:
        row = found[done, 0]
        pushes = pushes_left[row, found[done, 1]]
        done += 1
        for index in range(boxes.shape[1]):
            box = boxes[row, index]
            for direction in range(4):
                target = links[box, direction]
                player = links[target, direction]
                if pushes_left[row, target] != pushes or pushes_left[row, player] == _TAKEN:
                    continue
                if count == len(found) or rows == len(keys) or pushes + 1 == UNSOLVED:
                    return count, False
                key = keys[row] ^ codes[box] ^ codes[target]
                slot = _slot_of(slots, keys, key)
                if slots[slot] < 0:
                    slots[slot], keys[rows] = rows, key
                    for other in range(boxes.shape[1]):
                        boxes[rows, other] = target if other == index else boxes[row, other]
                    _clear(pushes_left[rows], boxes[rows])
                    rows += 1
                earlier = slots[slot]
                if pushes_left[earlier, player] == UNSOLVED:
                    _spread(links, pushes_left[earlier], player, pushes + 1, stack)
                    found[count, 0], found[count, 1] = earlier, player
                    count += 1
    return count, True


def empty_table(squares: int, boxes: int, rows: int) -> Table:
    """Space for `rows` arrangements of `boxes` boxes in a room of `squares` squares."""
    return Table(
        codes=np.random.default_rng(0).integers(0, 2**63, squares + 1),
        slots=np.empty(2 << (rows - 1).bit_length(), np.int32),
        keys=np.empty(rows, np.int64),
        boxes=np.empty((rows, boxes), np.int32),
        pushes_left=np.empty((rows, squares + 1), np.uint8),
        found=np.empty((2 * rows, 2), np.int32),
    )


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
