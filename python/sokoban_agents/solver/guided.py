"""Best-first search over pushes, in the order that a policy suggests.

This is PHS* (Orseau and Lelis, "Policy-Guided Heuristic Search with Guarantees", 2021). A
position that is g pushes deep, which the policy reaches with probability p and which seems to
be h pushes from solved, costs

    (g + h) / p ** (1 + h / g)

and the cheapest is expanded next. With no guide the policy is uniform and h is 0, which is
Levin tree search. Only repeats and proven deadlocks are dropped, so running out of positions
proves a level unsolvable, however bad the guide is.
"""

import heapq
import math
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from sokoban_agents.arrays import Bytes, Floats, Ints
from sokoban_agents.game.rules import is_deadlocked, mark_dead_squares, push_deadlocks
from sokoban_agents.game.squares import REACH, Marks, can_push, mark_reach, room_of
from sokoban_agents.jit import kernel
from sokoban_agents.levels import BOX, GOAL, WALL, Level
from sokoban_agents.parallel import is_abandoned
from sokoban_agents.solver.solve import (
    MAX_MEMORY,
    MAX_SECONDS,
    Solution,
    Status,
    replayed,
    spell,
)


class Advice(NamedTuple):
    """A guide's view of one position. The arrays are by square and direction."""

    scores: Floats
    """Their softmax over the open pushes is the policy..."""
    penalties: Floats
    """...from whose logarithm these are then taken."""
    pushes_left: float


Guide = Callable[[Ints, Sequence[Marks]], Sequence[Advice]]
"""Advises on several positions of the room that has these links."""

_MAX_BATCH = 32
_MAX_BATCH_SQUARES = 4096
_BYTES_PER_CANDIDATE = 200
_BYTES_PER_POSITION = 300  # besides its key


class _Node(NamedTuple):
    """A position, as the push that leads to it."""

    log_cost: float
    order: int
    parent: "_Node | None"
    before: bytes
    """The squares of the boxes before the push."""
    box: int
    direction: int
    depth: int
    log_chance: float


def guided_search(
    level: Level,
    guide: Guide | None = None,
    *,
    max_seconds: float = MAX_SECONDS,
    max_expansions: int | None = None,
    max_memory: int = MAX_MEMORY,
) -> Solution:
    """A solution, which need not be a shortest one. Each expansion asks about one position."""
    search = _Search(level.grid, guide or _uniform)
    status = search.run(max_seconds, max_expansions, max_memory)
    if status != "solved":
        return Solution(status, None, None, None, search.expansions)
    return replayed(level, spell(level.grid, search.solution), search.expansions)


def _uniform(links: Ints, positions: Sequence[Marks]) -> list[Advice]:
    nothing = np.zeros(links.shape)
    return [Advice(nothing, nothing, 0.0)] * len(positions)


class _Search:
    def __init__(self, grid: Bytes, guide: Guide) -> None:
        self.guide, self.width = guide, grid.shape[1]
        self.links, self.start = room_of(grid)
        self.floor = np.concatenate([[0], np.flatnonzero(grid.ravel() & WALL == 0)])
        self.cells = grid.ravel() & np.uint8(WALL | GOAL)
        mark_dead_squares(self.cells, self.width)
        self.frontier: list[_Node] = []
        self.seen: set[tuple[bytes, int]] = set()
        self.expansions = self.generated = 0
        self.solution: list[tuple[int, int]] = []
        """The square of the grid and the direction of each push."""

    def run(self, max_seconds: float, max_expansions: int | None, max_memory: int) -> Status:
        boxes = np.flatnonzero(self.start & BOX).astype(np.int32)
        if (self.start[boxes] & GOAL).all():
            return "solved"
        with_boxes = self.cells.copy()
        with_boxes[self.floor[boxes]] |= BOX
        if is_deadlocked(with_boxes, self.width, boxes.copy()):
            return "unsolvable"

        deadline = math.inf
        self.seen.add((boxes.tobytes(), int(np.argmax(self.start & REACH))))
        batch = [(_Node(0.0, 0, None, b"", 0, 0, 0, 0.0), boxes, self.start)]
        while batch:
            memory = self.expansions * (_BYTES_PER_POSITION + boxes.nbytes)
            memory += (len(self.frontier) + self.expansions) * _BYTES_PER_CANDIDATE
            spent = memory > max_memory
            spent |= max_expansions is not None and self.expansions >= max_expansions
            if spent or time.monotonic() > deadline or is_abandoned():
                return "gave-up"
            advice = self.guide(self.links, [marks for _, _, marks in batch])
            self.expansions += len(batch)
            if any(self._expand(*one, said) for one, said in zip(batch, advice, strict=True)):
                return "solved"
            batch = self._cheapest_unseen(max_expansions)
            # The clock starts after the first round, which may have had to compile.
            deadline = min(deadline, time.monotonic() + max_seconds)
        return "unsolvable"

    def _cheapest_unseen(self, max_expansions: int | None) -> list[tuple[_Node, Ints, Marks]]:
        # A batch is quicker for each position but partly wasted, so it grows with the search.
        size = min(1 + self.expansions // 16, _MAX_BATCH, _MAX_BATCH_SQUARES // len(self.links))
        if max_expansions is not None:
            size = min(size, max_expansions - self.expansions)
        batch: list[tuple[_Node, Ints, Marks]] = []
        while self.frontier and len(batch) < max(size, 1):
            node = heapq.heappop(self.frontier)
            boxes = np.frombuffer(node.before, np.int32).copy()
            marks, corner = _pushed(self.links, self.start, boxes, node.box, node.direction)
            key = (boxes.tobytes(), corner)
            if key not in self.seen:
                self.seen.add(key)
                batch.append((node, boxes, marks))
        return batch

    def _expand(self, node: _Node, boxes: Ints, marks: Marks, advice: Advice) -> bool:
        """Queue the pushes from a position. True if one of them solves the level."""
        pushes = _open_pushes(self.cells, self.width, self.floor, self.links, marks, boxes)
        if not pushes:
            return False
        scores = [float(advice.scores[box, direction]) for box, direction, _ in pushes]
        top = max(scores)
        log_total = top + math.log(sum(math.exp(score - top) for score in scores))
        g, h, before = node.depth + 1, max(advice.pushes_left - 1, 0), boxes.tobytes()
        for (box, direction, solves), score in zip(pushes, scores, strict=True):
            log_p = node.log_chance + score - log_total - float(advice.penalties[box, direction])
            log_cost = math.log(g + h) - (1 + h / g) * log_p
            self.generated += 1
            child = _Node(log_cost, self.generated, node, before, box, direction, g, log_p)
            if solves:
                while child.parent:
                    self.solution.append((int(self.floor[child.box]), child.direction))
                    child = child.parent
                self.solution.reverse()
                return True
            heapq.heappush(self.frontier, child)
        return False


@kernel
def _pushed(links: Ints, start: Marks, boxes: Ints, box: int, direction: int) -> tuple[Marks, int]:
    """Make a push in `boxes`. Gives the position, and the first square that its player reaches."""
    marks = start.copy()
    for square in range(len(marks)):
        marks[square] &= GOAL
    for index in range(len(boxes)):
        if boxes[index] == box:
            boxes[index] = links[box, direction]
        marks[boxes[index]] |= BOX
    mark_reach(links, marks, box)
    count = corner = 0
    for square in range(len(marks)):
        if marks[square] & BOX:
            boxes[count] = square  # in order, so that equal positions have equal keys
            count += 1
        elif marks[square] & REACH and not corner:
            corner = square
    return marks, corner


@kernel
def _open_pushes(
    cells: Bytes, width: int, floor: Ints, links: Ints, marks: Marks, boxes: Ints
) -> list[tuple[int, int, bool]]:
    """Each legal push that deadlocks nothing: its box, its direction, and whether it solves."""
    group = np.empty(len(boxes), np.int32)
    off_goal = 0
    for box in boxes:
        cells[floor[box]] |= BOX
        off_goal += not marks[box] & GOAL
    pushes = []
    for box in boxes:
        for direction, step in enumerate((-width, width, -1, 1)):
            if can_push(links, marks, box, direction) and not push_deadlocks(
                cells, width, floor[box], step, group
            ):
                gain = (marks[links[box, direction]] & GOAL != 0) - (marks[box] & GOAL != 0)
                pushes.append((int(box), direction, bool(gain == off_goal)))
    for box in boxes:
        cells[floor[box]] ^= BOX
    return pushes
