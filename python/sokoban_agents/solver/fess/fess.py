"""Feature space search (Shoham and Schaeffer, 2020).

Positions are filed in cells by their features, and the cells take turns, so that no one measure of
progress can trap the search. A cell plays its lightest move. A move weighs 0 if an advisor chose it
and otherwise 1, and weights add up from the root. Nothing is dropped but repeats and deadlocks, so
a forward search that runs out of moves has proved the level unsolvable.
"""

import heapq
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

from sokoban_agents.arrays import Ints
from sokoban_agents.solver.fess.explorer import Explorer, Position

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
