"""Feature space search (Shoham and Schaeffer, 2020).

Positions are filed in cells by their features, and the cells take turns, so that no one measure of
progress can trap the search. A cell plays its lightest move. A move weighs 0 if an advisor chose it
and otherwise 1, and weights add up from the root. Nothing is dropped but repeats and deadlocks, so
a forward search that runs out of moves has proved the level unsolvable.
"""

import heapq
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

import numpy as np

from sokoban_agents.arrays import Bools, Bytes, Ints
from sokoban_agents.game.rules import DEAD
from sokoban_agents.jit import kernel
from sokoban_agents.levels import GOAL, WALL
from sokoban_agents.solver.distances import UNREACHED, measure_pushes_to, measure_walks
from sokoban_agents.solver.fess.board import Board, walls_of
from sokoban_agents.solver.fess.explorer import Explorer, Plan, Position, progress, settled
from sokoban_agents.solver.fess.moves import (
    DISCOVERED,
    FROM,
    LENGTH,
    MOBILITY,
    PLAYER_AT,
    REGIONS,
    REGIONS_WITHOUT,
    TO,
)

FINE_BITS = 30
"""A rank is lower for a better position. Without these last bits, it is the position's cell."""

_BYTES_A_NODE = 1200  # besides its arrays


class Advice(NamedTuple):
    rank: int
    """Of the position itself."""
    moves: Ints
    """Rows of the arguments of `Explorer.after`, best first."""
    ranks: Ints
    picks: Sequence[Sequence[int]]
    """Each advisor's choice of row, and its next choices for when that is dead or a repeat."""


Advisors = Callable[[Position], Advice]
Choice = tuple[Sequence[int], int]
"""Rows of moves, and which of them is next."""


@dataclass(slots=True, eq=False)
class Node:
    position: Position
    parent: "Node | None"
    weight: int
    advice: Advice
    best_rank: int
    """On its path. It is filed under this, so that a bad move opens no cell."""
    hopes: int
    """Its moves that are not known to be dead."""
    instead: Choice | None
    """The next choice of the advisor that led here."""


class Fess:
    def __init__(self, explorer: Explorer, advisors: Advisors) -> None:
        self._explorer, self._advisors = explorer, advisors
        self._nodes: dict[Position, Node] = {}
        self._heaps: dict[int, list[tuple[int, int, int, Node, Sequence[int], int]]] = {}
        self._turns: deque[int] = deque()
        self._serial = count()
        self.best: Node | None = None
        self.memory = 0

    def steps(self) -> Iterator[None]:
        """Pauses after each move that it tries, and ends if there is none left."""
        for root in self._explorer.roots:
            self._open(root, None, 0, None)
            yield
        for turn in count():
            if not self._turns:
                return
            assert self.best
            cell = self.best.best_rank >> FINE_BITS
            if turn % 2 or not self._heaps.get(cell):
                cell = self._turns[0]
                self._turns.rotate(-1)
            heap, known = self._heaps[cell], len(self._nodes)
            while heap and len(self._nodes) == known:
                self._play(*heapq.heappop(heap))
                yield
            if not heap:
                del self._heaps[cell]
                self._turns.remove(cell)

    def best_path(self) -> list[Position]:
        path, node = [], self.best
        while node:
            path.append(node.position)
            node = node.parent
        return path[::-1]

    def _play(
        self, weight: int, _rank: int, _serial: int, node: Node, rows: Sequence[int], at: int
    ) -> None:
        is_advised = weight == node.weight
        if not is_advised:
            self._offer(node, weight, rows, at + 1)
        position = self._explorer.after(node.position, *node.advice.moves[rows[at]].tolist())
        instead = (rows, at + 1) if is_advised else None
        known = self._nodes.get(position)
        if position.is_dead or (known and not known.hopes):
            self._lose(node, instead)
        elif not known:
            self._open(position, node, weight, instead)
        elif instead:
            self._offer(node, weight, *instead)

    def _open(
        self, position: Position, parent: Node | None, weight: int, instead: Choice | None
    ) -> None:
        advice = self._advisors(position)
        best_rank = min(advice.rank, parent.best_rank) if parent else advice.rank
        node = Node(position, parent, weight, advice, best_rank, len(advice.ranks), instead)
        self._nodes[position] = node
        self.memory += _BYTES_A_NODE + advice.moves.nbytes + advice.ranks.nbytes
        if not self.best or advice.rank < self.best.best_rank:
            self.best = node
        self._offer(node, weight + 1, range(node.hopes), 0)
        for rows in advice.picks:
            self._offer(node, weight, rows, 0)
        if parent and not node.hopes:
            self._lose(parent, instead)

    def _offer(self, node: Node, weight: int, rows: Sequence[int], at: int) -> None:
        if at < len(rows):
            cell = node.best_rank >> FINE_BITS
            if cell not in self._heaps:
                self._heaps[cell] = []
                self._turns.appendleft(cell)
            rank = int(node.advice.ranks[rows[at]])
            heapq.heappush(self._heaps[cell], (weight, rank, -next(self._serial), node, rows, at))

    def _lose(self, node: Node | None, instead: Choice | None) -> None:
        """One of the node's moves is dead. If it was an advisor's, that advisor chooses again."""
        while node:
            if instead:
                self._offer(node, node.weight, *instead)
                return
            node.hopes -= 1
            node, instead = (None, None) if node.hopes else (node.parent, node.instead)


# Turning the features of moves, and what each advisor likes, into `Advice`.


_BITS = 10  # of each feature
_MOST = (1 << _BITS) - 1
_PLACES = 1 << _BITS * np.arange(5, -1, -1, dtype=np.int64)  # on Windows, plain ints have 32 bits
_CHOICES = 4  # of an advisor


def ranks_of(features: Sequence[Ints]) -> Ints:
    """From six features, each better when lower: three that make the cell, and three for ties."""
    ranks: Ints = _PLACES @ np.minimum(features, _MOST)
    return ranks


def fewer(feature: Ints) -> Ints:
    """For a feature that is better when higher."""
    return np.maximum(_MOST - feature, 0)


def advice_from(moves: Ints, ranks: Ints, likes: Iterable[Bools]) -> Advice:
    """Each advisor picks the best ranked move that it likes. Row 0 is the position's own."""
    order = 1 + ranks[1:].argsort(kind="stable")
    picks = (liked[order].nonzero()[0][:_CHOICES].tolist() for liked in likes)
    return Advice(
        int(ranks[0]), moves[order].astype(np.uint16), ranks[order], [*filter(None, picks)]
    )


# The features and advisors that make a plan, by taking the solved position apart.
#
# A box that comes to a *sink*, which is one of the squares where the boxes start, leaves the board.
# So the search need not find the whole way back, only a way to clear the goals.


_LUCK = 4  # pushes, by which two plans may differ in what they prefer


class Unpacking:
    """A cell is (boxes left, boxes on goals, regions). `packed` is the board that has the goals."""

    def __init__(
        self, explorer: Explorer, packed: Board, is_sink: Bools, random: np.random.Generator
    ) -> None:
        self._explorer, self._packed, self._is_sink = explorer, packed, is_sink
        self._is_stray = 1 - explorer.board.is_target
        self._luck = random.integers(_LUCK, size=len(is_sink))
        self._farthest = max(1, int(packed.distances.max()))

    def __call__(self, position: Position) -> Advice:
        moves, boxes = self._explorer.moves(position), position.squares[1:]
        box, to = moves[:, FROM], moves[:, TO]
        is_free = np.zeros(len(self._is_sink), np.bool_)
        is_free[self._explorer.board.targets] = position.is_open
        sinks = (self._is_sink & is_free)[to]

        def total(by_square: Ints) -> Ints:
            result: Ints = by_square[boxes].sum() - by_square[box] + by_square[to] * ~sinks
            return result

        left, on_goals = len(boxes) - sinks, total(self._packed.is_target)
        regions = np.where(sinks, moves[:, REGIONS_WITHOUT], moves[:, REGIONS])
        distance = total(self._packed.distances) * 1000 // (self._farthest * np.maximum(left, 1))
        length = np.where(sinks, moves[:, LENGTH], distance) + self._luck[box]
        strays = total(self._is_stray)
        ranks = ranks_of([left, on_goals, regions, strays, fewer(length), self._luck[to]])

        likes = [sinks]
        if not sinks.any():
            unpacks, keeps = on_goals < on_goals[0], on_goals <= on_goals[0]
            likes = [unpacks, unpacks & (regions <= regions[0]), keeps & (regions < regions[0])]
        return advice_from(np.column_stack([moves[:, FROM : PLAYER_AT + 1], sinks]), ranks, likes)


# Hotspots: boxes that stand between another box and some of its goals.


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


# Boxes that are *out of plan*: on squares that the packing is about to cut off.


def cut_off_squares(board: Board, plan: Plan) -> Bools:
    """By stage and square. As a warning, a stage has the marks of the next stage that differs."""
    holds, stays = plan.holds.T, settled(plan).T
    marks = np.zeros(holds.shape, np.bool_)
    wanted = np.zeros(len(board.room), np.bool_)
    pushes, queue = np.empty((2, len(board.room)), np.int32)
    later = warning = None
    for stage in reversed(range(len(holds) - 1)):
        wanted |= holds[stage + 1] & ~holds[stage]
        walls, targets = walls_of(board.room, np.flatnonzero(stays[stage])), np.flatnonzero(wanted)
        queue[: len(targets)] = targets
        measure_pushes_to(walls, board.width, pushes, queue, len(targets))
        own = (pushes == UNREACHED) & (walls == 0) & (board.room & (WALL | DEAD) == 0)
        if later is not None and not np.array_equal(own, later):
            warning = later
        marks[stage], later = (own if warning is None else own | warning) & ~holds[stage], own
    return marks


def out_of_plan(marks: Bools, stages: Ints, boxes: Ints, moves: Ints) -> Ints:
    """How many boxes each move leaves on the marks of the stage that it reaches."""
    counts: Ints = marks[:, boxes].sum(axis=1)[stages]
    counts -= marks[stages, moves[:, FROM]]
    counts += marks[stages, moves[:, TO]]
    return counts


# The features and advisors that carry a plan out.


class Packing:
    """A cell is (out of plan, packed, regions). No advisor undoes any packing."""

    def __init__(
        self,
        explorer: Explorer,
        plan: Plan,
        hinders: Bools | None,
        warned: bool,
        random: np.random.Generator,
    ) -> None:
        self._explorer, self._plan, self._hinders = explorer, plan, hinders
        self._marks = cut_off_squares(explorer.board, plan) if warned else None
        self._walks: dict[int, Ints] = {}
        self._luck = random.integers(1024, size=len(explorer.board.room))

    def __call__(self, position: Position) -> Advice:
        moves, boxes, plan = self._explorer.moves(position), position.squares[1:], self._plan
        packed = progress(*plan, boxes, moves)[0]
        stages = np.maximum(packed - plan.sizes[0], 0)
        regions, nothing = moves[:, REGIONS], np.zeros_like(packed)
        astray = nothing if self._marks is None else out_of_plan(self._marks, stages, boxes, moves)
        hot = nothing if self._hinders is None else hotspots(self._hinders, boxes, moves)
        luck = self._luck[moves[:, FROM]] ^ self._luck[moves[:, TO]]
        mobility = moves[:, MOBILITY]
        ranks = ranks_of([astray, fewer(packed), regions, hot, fewer(mobility), luck])

        keeps, packs = packed >= packed[0], packed > packed[0]
        harmless = keeps & (regions <= regions[0])
        likes = [
            packs,
            keeps & (regions < regions[0]),
            harmless & (hot < hot[0]),
            keeps & (moves[:, DISCOVERED] > 0),
            harmless & (astray < astray[0]),
        ]
        if not packs.any():
            likes.append(self._clearing(moves, harmless, int(stages[0])))
        return advice_from(moves[:, FROM : PLAYER_AT + 1], ranks, likes)

    def _clearing(self, moves: Ints, allowed: Bools, stage: int) -> Bools:
        """Those that take the box nearest the plan's next square farther from it."""
        walks = self._walks_to_next(stage)
        before = walks[moves[:, FROM]]
        liked: Bools = allowed & (walks[moves[:, TO]] > before)
        if liked.any():
            liked &= before == before[liked].min()
        return liked

    def _walks_to_next(self, stage: int) -> Ints:
        if stage not in self._walks:
            board, holds = self._explorer.board, self._plan.holds
            new = holds[:, min(stage + 1, holds.shape[1] - 1)] & ~holds[:, stage]
            square = int(new.argmax() or board.targets[0])
            walks = np.full(len(board.room), UNREACHED, np.int32)
            measure_walks(board.room, board.width, square, walks, board.queue)
            self._walks[stage] = walks
        return self._walks[stage]
