"""The positions that a search has met: a hash table to find them, and a heap of the open ones."""

from typing import NamedTuple

import numpy as np

from sokoban_agents.arrays import Ints
from sokoban_agents.jit import lean_kernel

PARENT, COST, PUSHES, PLAYER_AT, HASH, CLOSED = range(6)
"""The columns of `Positions.facts`."""

STORED, QUEUED, EXPANSIONS, FOUND = range(4)
"""The entries of `Positions.counts`. FOUND is the position that ended the search."""

EMPTY = -1


class Positions(NamedTuple):
    """Row `i` of `boxes` (squares in rising order) and of `facts` describes position `i`.

    The hash covers only the boxes, so positions that differ in the player alone lie in one
    unbroken run of `table`.
    """

    boxes: Ints
    facts: Ints
    table: Ints
    heap: Ints  # rows of (priority, position)
    counts: Ints


def bytes_per_position(boxes: int) -> int:
    return 4 * (boxes + 6 + 2) + 8 * 2


def new_positions(capacity: int, boxes: int) -> Positions:
    return Positions(
        np.empty((capacity, boxes), np.int32),
        np.empty((capacity, 6), np.int32),
        np.empty(2 * capacity, np.int32),
        np.empty((capacity, 2), np.int64),
        np.zeros(4, np.int64),
    )


def grow(positions: Positions, capacity: int) -> None:
    """Make room for `capacity` positions, in place, so that no array exists twice."""
    for rows in (positions.boxes, positions.facts, positions.heap):
        rows.resize((capacity, rows.shape[1]), refcheck=False)
    positions.table.resize(2 * capacity, refcheck=False)
    rebuild_table(positions)


@lean_kernel
def rebuild_table(positions: Positions) -> None:
    table = positions.table
    for slot in range(len(table)):
        table[slot] = EMPTY
    for position in range(positions.counts[STORED]):
        slot = first_slot(table, positions.facts[position, HASH])
        while table[slot] != EMPTY:
            slot = next_slot(table, slot)
        table[slot] = position


@lean_kernel
def square_hash(square: int) -> int:
    """31 well-mixed bits. A set of boxes hashes to the exclusive or of its squares' bits."""
    mixed = (square + 1) * 0x2545F4914F6CDD1D
    return ((mixed ^ mixed >> 29) * 0x5851F42D4C957F2D >> 32) & 0x7FFFFFFF


@lean_kernel
def first_slot(table: Ints, hashed: int) -> int:
    return hashed * len(table) >> 31


@lean_kernel
def next_slot(table: Ints, slot: int) -> int:
    return slot + 1 if slot + 1 < len(table) else 0


@lean_kernel
def same_boxes(boxes: Ints, facts: Ints, one: int, other: int) -> bool:
    if facts[one, HASH] != facts[other, HASH]:
        return False
    index = 0
    while index < boxes.shape[1] and boxes[one, index] == boxes[other, index]:
        index += 1
    return bool(index == boxes.shape[1])


@lean_kernel
def enqueue(heap: Ints, counts: Ints, priority: int, position: int) -> None:
    hole = counts[QUEUED]
    counts[QUEUED] += 1
    while hole and heap[(hole - 1) >> 1, 0] > priority:
        above = (hole - 1) >> 1
        heap[hole, 0], heap[hole, 1] = heap[above, 0], heap[above, 1]
        hole = above
    heap[hole, 0], heap[hole, 1] = priority, position


@lean_kernel
def dequeue(heap: Ints, counts: Ints) -> int:
    """Remove and return the position with the lowest priority."""
    first: int = heap[0, 1]
    counts[QUEUED] -= 1
    last, hole = counts[QUEUED], 0
    while 2 * hole + 1 < last:
        below = 2 * hole + 1
        below += heap[below + 1, 0] < heap[below, 0]
        if heap[below, 0] >= heap[last, 0]:
            break
        heap[hole, 0], heap[hole, 1] = heap[below, 0], heap[below, 1]
        hole = below
    heap[hole, 0], heap[hole, 1] = heap[last, 0], heap[last, 1]
    return first
