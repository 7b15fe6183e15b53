"""The fewest pushes left in every position of a room, found by pulling boxes off its goals.

A room is a graph here: its floor squares are numbered from 1, row by row, and
`links[square, direction]` is the neighbour up, down, left or right, or 0 for wall.
"""

from typing import NamedTuple

import numpy as np

from sokoban_agents.arrays import Bytes, Ints
from sokoban_agents.jit import kernel, lean_kernel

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
