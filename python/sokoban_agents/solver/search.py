"""A* from push to push, for the fewest moves or the fewest pushes.

    f = g + h,   g = cost so far,   h = the pushes that give each box a goal of its own

A push costs 1, and each square walked to reach it costs `walk_cost`: 1 to count moves and 0 to
count pushes. No push lowers h by more than 1, so a position's cost is final when it is expanded.
With one box, or too many goals to match, h sends each box to its nearest goal instead.
The search stops whenever its caller must look at the clock or find more memory, and can go on.
"""

from typing import NamedTuple

import numpy as np

from sokoban_agents.arrays import Bytes, Ints
from sokoban_agents.game.rules import is_deadlocked, mark_dead_squares_with, push_deadlocks
from sokoban_agents.jit import lean_kernel
from sokoban_agents.levels import BOX, PLAYER, WALL
from sokoban_agents.solver.distances import (
    IMPOSSIBLE,
    MAX_GOALS,
    UNREACHED,
    WORK_ROWS,
    cost_after_push,
    forget_walks,
    match_boxes,
    measure_costs,
    measure_pushes,
    measure_walks,
)

# The positions that a search has met: a hash table to find them, and a heap of the open ones.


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


SOLVED, EXHAUSTED, SPENT, PAUSED, FULL = range(5)
"""Why `advance` returned. EXHAUSTED proves that no solution costs `max_cost` or less.
After PAUSED or FULL the search can go on."""

NO_LIMIT = 2**31 - 1


class Room(NamedTuple):
    """The board without its boxes and player, and scratch space for one position."""

    cells: Bytes
    width: int
    walk_cost: int
    to_goal: Ints
    walks: Ints
    reached: Ints
    group: Ints
    costs: Ints  # a column for each goal, or none when boxes are not matched
    matches: Ints


def new_room(squares: int, width: int, walk_cost: int, matched_goals: int = 0) -> Room:
    to_goal, walks, reached, group = np.full((4, squares), UNREACHED, np.int32)
    goals = matched_goals if matched_goals <= MAX_GOALS else 0
    costs = np.empty((squares, goals), np.int32)
    matches = np.empty((WORK_ROWS, goals), np.int32)
    cells = np.empty(squares, np.uint8)
    return Room(cells, width, walk_cost, to_goal, walks, reached, group, costs, matches)


@lean_kernel
def begin(room: Room, positions: Positions) -> None:
    """Start a search from the level that is in `room.cells`."""
    cells, facts, counts = room.cells, positions.facts, positions.counts
    for index in range(len(counts)):  # filling a slice takes a second to compile
        counts[index] = 0
    for column in range(facts.shape[1]):
        facts[0, column] = 0
    mark_dead_squares_with(cells, room.width, room.reached)
    if is_deadlocked(cells, room.width, room.group):
        return
    measure_costs(cells, room.width, room.costs, room.to_goal, room.reached)
    measure_pushes(cells, room.width, room.to_goal, room.reached)
    boxes = 0
    for square in range(len(cells)):
        if cells[square] & PLAYER:
            facts[0, PLAYER_AT] = square
        if cells[square] & BOX:
            positions.boxes[0, boxes] = square
            facts[0, HASH] ^= square_hash(square)
            boxes += 1
        cells[square] &= ~(PLAYER | BOX)
    counts[STORED] = counts[QUEUED] = 1
    positions.heap[0, 0] = positions.heap[0, 1] = 0
    rebuild_table(positions)


@lean_kernel
def advance(
    room: Room, positions: Positions, max_cost: int, max_expansions: int, effort: int
) -> int:
    """Search on, until something is settled or about `effort` squares have been looked at."""
    boxes, facts, _, heap, counts = positions
    while counts[QUEUED] and heap[0, 0] >> 32 <= max_cost:
        if max(counts[STORED], counts[QUEUED]) + 4 * boxes.shape[1] >= len(facts):
            return FULL
        if effort <= 0:
            return PAUSED
        position = dequeue(heap, counts)
        if facts[position, CLOSED]:
            continue
        facts[position, CLOSED] = True
        estimate = 0
        for index in range(boxes.shape[1]):
            estimate += room.to_goal[boxes[position, index]]
        if estimate == 0:
            counts[FOUND] = position
            return SOLVED
        if counts[EXPANSIONS] >= max_expansions:
            return SPENT
        effort -= (
            _expand(room, positions, position, estimate)
            + boxes.shape[1] ** 2
            + room.costs.shape[1] ** 3
        )
    return EXHAUSTED


@lean_kernel
def _expand(room: Room, positions: Positions, position: int, estimate: int) -> int:
    """Offer every push that is not a deadlock. Returns the number of squares in reach."""
    cells, width, walks, boxes = room.cells, room.width, room.walks, positions.boxes
    for index in range(boxes.shape[1]):
        cells[boxes[position, index]] ^= BOX
    count = measure_walks(cells, width, positions.facts[position, PLAYER_AT], walks, room.reached)
    if not _is_bettered(room, positions, position):
        positions.counts[EXPANSIONS] += 1
        match_boxes(room.costs, room.matches, boxes[position])
        for index in range(boxes.shape[1]):
            box = boxes[position, index]
            for step in (-width, width, -1, 1):
                if walks[box - step] == UNREACHED or cells[box + step] & (WALL | BOX):
                    continue
                if not push_deadlocks(cells, width, box, step, room.group):
                    left = estimate - room.to_goal[box] + room.to_goal[box + step]
                    _offer(room, positions, position, index, step, left)
    forget_walks(walks, room.reached, count)
    for index in range(boxes.shape[1]):
        cells[boxes[position, index]] ^= BOX
    return count


@lean_kernel
def _is_bettered(room: Room, positions: Positions, position: int) -> bool:
    """Whether the player can walk here more cheaply from a position with the same boxes."""
    boxes, facts, table, _, _ = positions
    slot = first_slot(table, facts[position, HASH])
    while table[slot] != EMPTY:
        other = table[slot]
        slot = next_slot(table, slot)
        if other == position or not same_boxes(boxes, facts, position, other):
            continue
        walk = room.walks[facts[other, PLAYER_AT]]
        # With moves counted, a tie is no better: this way may have had more pushes.
        rival = facts[other, COST] + room.walk_cost * (walk + 1)
        if walk != UNREACHED and facts[other, CLOSED] and rival <= facts[position, COST]:
            return True
    return False


@lean_kernel
def _offer(room: Room, positions: Positions, parent: int, index: int, step: int, left: int) -> None:
    """Keep the position after pushing box `index`, unless a way to it as good is known."""
    boxes, facts, table, heap, counts = positions
    new, box = counts[STORED], boxes[parent, index]
    cost = facts[parent, COST] + room.walk_cost * room.walks[box - step] + 1
    pushes = facts[parent, PUSHES] + 1

    for other in range(boxes.shape[1]):
        boxes[new, other] = boxes[parent, other]
    while index + 1 < boxes.shape[1] and boxes[new, index + 1] < box + step:
        boxes[new, index] = boxes[new, index + 1]
        index += 1
    while index and boxes[new, index - 1] > box + step:
        boxes[new, index] = boxes[new, index - 1]
        index -= 1
    boxes[new, index] = box + step
    facts[new, HASH] = facts[parent, HASH] ^ square_hash(box) ^ square_hash(box + step)

    slot = first_slot(table, facts[new, HASH])
    while table[slot] != EMPTY:
        if facts[table[slot], PLAYER_AT] == box and same_boxes(boxes, facts, table[slot], new):
            break
        slot = next_slot(table, slot)
    child = table[slot]
    if child == EMPTY:
        child = table[slot] = new
        counts[STORED] += 1
        facts[new, PLAYER_AT], facts[new, CLOSED] = box, False
    elif cost > facts[child, COST] or (
        cost == facts[child, COST] and pushes <= facts[child, PUSHES]
    ):
        return
    if room.costs.shape[1]:
        left = cost_after_push(room.costs, room.matches, box, box + step)
        if left >= IMPOSSIBLE:
            facts[child, COST] = -1  # so that no later way to it is looked at
            return
    facts[child, PARENT], facts[child, COST], facts[child, PUSHES] = parent, cost, pushes
    enqueue(heap, counts, (cost + left) << 32 | _rank(room.walk_cost, cost, left, pushes), child)


@lean_kernel
def _rank(walk_cost: int, cost: int, left: int, pushes: int) -> int:
    """The order among positions of equal f."""
    if not walk_cost:
        return left  # going deep ends soonest
    # Cheap ones first and solved ones last, so that every shortest solution is seen before the
    # one with the most pushes is taken.
    return cost if left else NO_LIMIT - pushes
