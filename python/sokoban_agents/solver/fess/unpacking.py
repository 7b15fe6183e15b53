"""The features and advisors that make a plan, by taking the solved position apart.

A box that comes to a *sink*, which is one of the squares where the boxes start, leaves the board.
So the search need not find the whole way back, only a way to clear the goals.
"""

import numpy as np

from sokoban_agents.arrays import Bools, Ints
from sokoban_agents.solver.fess.board import Board
from sokoban_agents.solver.fess.explorer import Explorer, Position
from sokoban_agents.solver.fess.fess import Advice
from sokoban_agents.solver.fess.moves import (
    FROM,
    LENGTH,
    PLAYER_AT,
    REGIONS,
    REGIONS_WITHOUT,
    TO,
)
from sokoban_agents.solver.fess.ranks import advice_from, fewer, ranks_of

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
