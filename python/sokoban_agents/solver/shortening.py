"""Shortening a solution, by searching the positions near its path for shortcuts.

This is vicinity search, as in the optimizer of YASS, with a beam to choose the positions. The
solution's arrangements of boxes are its *stages*. A position belongs to the stage from which the
fewest of its boxes *stray*. One pass takes the stages in order, and at each expands the best few
positions for each number of strays, by

    f = moves so far + the sum over the boxes of (weight * pushes to a goal + noise on the square)

One pass gains little. But each draws a new weight and new noise, and so looks at other positions,
and each starts from the last one's path.
"""

import math
import time
from itertools import cycle
from typing import NamedTuple

import numpy as np

from sokoban_agents.arrays import Bytes, Ints
from sokoban_agents.game.rules import mark_dead_squares, push_deadlocks
from sokoban_agents.jit import lean_kernel
from sokoban_agents.levels import BOX, GOAL, PLAYER, WALL, Level
from sokoban_agents.parallel import is_abandoned
from sokoban_agents.solver.distances import UNREACHED, forget_walks, measure_pushes, measure_walks
from sokoban_agents.solver.key_table import KeyTable, new_key_table, number_of
from sokoban_agents.solver.search import QUEUED, Room, dequeue, enqueue, new_room
from sokoban_agents.solver.solve import Solution, replayed, spell

_BEAMS = ((32, 48), (32, 32, 16), (32, 48), (32, 96, 48, 24))
"""For the passes in turn: the positions that a stage expands with no stray, with one, and so on."""
_WEIGHTS = (2, 3, 5, 8)
_MOST_NOISE = 12

_LEAST_GAIN = 0.01
_PUSHES_A_FAILURE = 4
_WORK_A_SECOND = 1_000_000
"""Pushes times squares of floor, summed over passes. So much may go by without a gain."""
_SQUARES_BETWEEN_CLOCKS = 20_000
_OFFERS_AN_EXPANSION = 200
_WINDOW = 1024
"""The most stages that one push can skip."""

_PARENT, _BOX, _TO, _MOVES, _F, _STRAYS, _KEY, _NEXT = range(8)
"""The columns of an *offer*, a push from an expanded position. `_KEY` hashes its boxes."""
_KEPT, _FREE, _SPARE, _END, _FEWEST = range(5)
"""The counts: positions kept, the first free offer, free offers, the best ending and its moves."""
_NONE = -1


class _Path(NamedTuple):
    """The old solution."""

    pushes: Ints
    """For each stage but the last: the square that a box leaves, and the one that it comes to."""
    holds: Bytes
    """By square and stage: whether it has a box."""


class _Search(NamedTuple):
    """One pass."""

    costs: Ints
    """By square: what a box there adds to f."""
    codes: Ints
    """By square: a random number, for the hash."""
    beam: Ints
    boxes: Ints
    """A row for each position that is kept."""
    steps: Ints
    """For each of those, the first three columns of its offer."""
    offers: Ints
    firsts: Ints
    """Each stage's first offer. They are chained by `_NEXT`, as the free ones are."""
    counts: Ints
    # The rest is for the stage at hand.
    heap: Ints
    queued: Ints
    quotas: Ints
    """What is left of the beam."""
    seen: KeyTable
    seen_moves: Ints
    key: Ints
    nearby: Ints


def shortened(
    level: Level, first: Solution, deadline: float, max_memory: int, seconds: float = math.inf
) -> Solution:
    """A solution with no more moves than `first`, if that is one. Only the limits make it vary.

    Unlike the deadline, `seconds` reads no clock: it allows as much work as usually fits in them.
    """
    if not first.solution:
        return first
    grid, letters = level.grid, first.solution
    room = new_room(grid.size, grid.shape[1], walk_cost=1)
    room.cells[:] = grid.ravel() & (WALL | GOAL)
    measure_pushes(room.cells, room.width, room.to_goal, room.reached)
    mark_dead_squares(room.cells, room.width)
    random, beams = np.random.default_rng(0), cycle(_BEAMS)
    failures, to_beat = 0, len(letters)
    while failures < _patience(grid, letters) and _memory(grid, letters) <= max_memory:
        if (seconds := seconds - _work(grid, letters) / _WORK_A_SECOND) < 0:
            break
        found = _search_once(grid, room, letters, next(beams), random, deadline)
        if found is None:
            break
        letters, failures = found, failures + 1  # one that is no shorter has another vicinity
        if len(letters) <= (1 - _LEAST_GAIN) * to_beat:
            failures, to_beat = 0, len(letters)
    return replayed(level, letters, first.expansions)


def _patience(grid: Bytes, letters: str) -> int:
    """How many passes may go by without a gain: few for a short solution, or a costly one."""
    pushes = sum(map(str.isupper, letters))
    return 1 + min(pushes // _PUSHES_A_FAILURE, _WORK_A_SECOND // _work(grid, letters))


def _work(grid: Bytes, letters: str) -> int:
    return sum(map(str.isupper, letters)) * int(np.count_nonzero(grid & WALL == 0))


def _memory(grid: Bytes, letters: str) -> int:
    """The bytes that the widest pass may take."""
    stages, boxes = 1 + sum(map(str.isupper, letters)), int(np.count_nonzero(grid & BOX))
    beam = max(map(sum, _BEAMS))
    return stages * (grid.size + 4 * beam * (boxes + 3)) + 88 * _OFFERS_AN_EXPANSION * beam


def _search_once(
    grid: Bytes,
    room: Room,
    letters: str,
    beam: tuple[int, ...],
    random: np.random.Generator,
    deadline: float,
) -> str | None:
    """The best solution of one pass, or None if time runs out."""
    path = _path_of(grid, letters)
    stages = len(path.pushes) + 1
    noise = random.integers(1 + random.integers(_MOST_NOISE), size=grid.size, dtype=np.int64)
    costs = int(random.choice(_WEIGHTS)) * room.to_goal + noise
    search = _new_search(grid, stages, beam, costs, random)
    search.counts[_FEWEST] = len(letters) + 1

    stride = max(1, _SQUARES_BETWEEN_CLOCKS // grid.size)
    for first in range(0, stages, stride):
        if time.monotonic() > deadline or is_abandoned():
            return None
        _search_stages(room, path, search, first, min(first + stride, stages))

    pushes, position = [], int(search.counts[_END])
    while position > 0:
        position, box, to = search.steps[position].tolist()
        pushes.append((box, (-room.width, room.width, -1, 1).index(to - box)))
    return spell(grid, reversed(pushes)) if pushes else letters


def _path_of(grid: Bytes, letters: str) -> _Path:
    steps = dict(zip("udlr", (-grid.shape[1], grid.shape[1], -1, 1), strict=True))
    holds = np.zeros((grid.size, 1 + sum(map(str.isupper, letters))), np.uint8)
    holds[np.flatnonzero(grid & BOX)] = 1
    pushes, player = [], int(np.argmax(grid & PLAYER))
    for letter in letters:
        step = steps[letter.lower()]
        player += step
        if letter.isupper():
            pushes.append((player, player + step))
            holds[player, len(pushes) :], holds[player + step, len(pushes) :] = 0, 1
    return _Path(np.array(pushes, np.int64), holds)


def _new_search(
    grid: Bytes, stages: int, beam: tuple[int, ...], costs: Ints, random: np.random.Generator
) -> _Search:
    """With the starting position as its only offer."""
    start, expansions = np.flatnonzero(grid & BOX), sum(beam)
    offers = _OFFERS_AN_EXPANSION * expansions
    search = _Search(
        costs=costs,
        codes=random.integers(2**62, size=grid.size, dtype=np.int64),
        beam=np.array(beam, np.int64),
        boxes=np.empty((stages * expansions, len(start)), np.int32),
        steps=np.empty((stages * expansions, 3), np.int32),
        offers=np.empty((offers, 8), np.int64),
        firsts=np.full(stages, _NONE, np.int64),
        counts=np.array([0, 1, offers - 1, _NONE, 0], np.int64),
        heap=np.empty((offers, 2), np.int64),
        queued=np.zeros(4, np.int64),
        quotas=np.array(beam, np.int64),
        seen=new_key_table(expansions, 1, np.int64),
        seen_moves=np.empty(expansions, np.int64),
        key=np.empty(1, np.int64),
        nearby=np.empty(_WINDOW, np.int32),
    )
    search.offers[:, _NEXT] = np.arange(1, offers + 1)
    search.offers[0] = 0
    search.offers[0, [_PARENT, _BOX, _NEXT]] = _NONE, np.argmax(grid & PLAYER), _NONE
    search.boxes[0], search.firsts[0] = start, 0
    return search


@lean_kernel
def _search_stages(room: Room, path: _Path, search: _Search, first: int, last: int) -> None:
    offers, counts = search.offers, search.counts
    for stage in range(first, last):
        search.seen.used[0] = 0
        for slot in range(len(search.seen.slots)):
            search.seen.slots[slot] = 0
        for strays in range(len(search.beam)):
            search.quotas[strays] = search.beam[strays]

        while search.firsts[stage] != _NONE or search.queued[QUEUED]:
            while search.firsts[stage] != _NONE:
                offer = search.firsts[stage]
                search.firsts[stage] = offers[offer, _NEXT]
                enqueue(search.heap, search.queued, offers[offer, _F], offer)
            offer = dequeue(search.heap, search.queued)
            if search.quotas[offers[offer, _STRAYS]] and _is_news(search, offer):
                search.quotas[offers[offer, _STRAYS]] -= 1
                _expand(room, path, search, stage, _keep(room, search, offer), offer)
            offers[offer, _NEXT], counts[_FREE] = counts[_FREE], offer
            counts[_SPARE] += 1


@lean_kernel
def _is_news(search: _Search, offer: int) -> bool:
    """Whether this stage has not yet come to the offer's position in as few moves."""
    known, moves = search.seen.used[0], search.offers[offer, _MOVES]
    search.key[0] = search.offers[offer, _KEY] + search.offers[offer, _BOX]  # with the player
    number = number_of(search.seen, search.key, True)
    if number < known and search.seen_moves[number] <= moves:
        return False
    search.seen_moves[number] = moves
    return True


@lean_kernel
def _keep(room: Room, search: _Search, offer: int) -> int:
    """Store the position that an offer leads to, and note it if it is the best ending yet."""
    offers, counts = search.offers, search.counts
    position: int = counts[_KEPT]
    counts[_KEPT] += 1
    for column in (_PARENT, _BOX, _TO):
        search.steps[position, column] = offers[offer, column]
    if offers[offer, _PARENT] == _NONE:
        return position
    pushes_left = 0
    for index in range(search.boxes.shape[1]):
        box = search.boxes[offers[offer, _PARENT], index]
        search.boxes[position, index] = offers[offer, _TO] if box == offers[offer, _BOX] else box
        pushes_left += room.to_goal[search.boxes[position, index]]
    if pushes_left == 0 and offers[offer, _MOVES] < counts[_FEWEST]:
        counts[_END], counts[_FEWEST] = position, offers[offer, _MOVES]
    return position


@lean_kernel
def _expand(room: Room, path: _Path, search: _Search, stage: int, position: int, made: int) -> None:
    """Offer each push to the stage that it comes nearest to. `made` is the position's own offer."""
    cells, width, walks = room.cells, room.width, room.walks
    offers, counts, costs = search.offers, search.counts, search.costs
    for box in search.boxes[position]:
        cells[box] ^= BOX
    nearby = _list_nearby(cells, path, search.nearby, stage, offers[made, _STRAYS])
    count = measure_walks(cells, width, offers[made, _BOX], walks, room.reached)
    for box in search.boxes[position]:
        for step in (-width, width, -1, 1):
            to = box + step
            if walks[box - step] == UNREACHED or cells[to] & BOX or room.to_goal[to] == UNREACHED:
                continue
            moves = walks[box - step] + 1
            if offers[made, _MOVES] + moves >= counts[_FEWEST]:
                continue
            later, strays = _nearest(path, search.nearby[:nearby], stage, box, to)
            if strays >= len(search.beam) or (later == stage and not search.quotas[strays]):
                continue
            reserved = len(offers) // 8 if strays else 0  # for the old path
            if counts[_SPARE] <= reserved or push_deadlocks(cells, width, box, step, room.group):
                continue
            new = counts[_FREE]
            counts[_FREE], counts[_SPARE] = offers[new, _NEXT], counts[_SPARE] - 1
            offers[new, _NEXT], search.firsts[later] = search.firsts[later], new
            offers[new, _PARENT], offers[new, _BOX], offers[new, _TO] = position, box, to
            offers[new, _MOVES], offers[new, _STRAYS] = offers[made, _MOVES] + moves, strays
            offers[new, _F] = offers[made, _F] + moves + costs[to] - costs[box]
            offers[new, _KEY] = offers[made, _KEY] ^ search.codes[box] ^ search.codes[to]
    forget_walks(walks, room.reached, count)
    for box in search.boxes[position]:
        cells[box] ^= BOX


@lean_kernel
def _list_nearby(cells: Bytes, path: _Path, nearby: Ints, stage: int, strays: int) -> int:
    """List the strays in `cells` from each coming stage, until they are many. Counts the stages."""
    count, most = 0, strays + 3
    for later in range(stage, min(stage + _WINDOW, len(path.pushes) + 1)):
        nearby[count] = strays * _WINDOW + count  # so that the least names its stage
        count += 1
        if later == len(path.pushes) or strays > most:
            break
        left, came = path.pushes[later, 0], path.pushes[later, 1]
        strays += (cells[left] & BOX != 0) - (cells[came] & BOX != 0)
    return count


@lean_kernel
def _nearest(path: _Path, nearby: Ints, stage: int, box: int, to: int) -> tuple[int, int]:
    """The stage that a push comes nearest to, and the strays from it.

    Of equals it is the first. A later one would lose the way where a box steps aside and back.
    """
    left, came = path.holds[box, stage:], path.holds[to, stage:]
    least = np.int32(2**30)
    for index in range(len(nearby)):
        change = np.int32(left[index]) - np.int32(came[index])
        least = min(least, np.int32(nearby[index] + change * _WINDOW))
    return stage + int(least) % _WINDOW, int(least) // _WINDOW
