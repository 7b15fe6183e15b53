"""The features and advisors that carry a plan out."""

import numpy as np

from sokoban_agents.arrays import Bools, Ints
from sokoban_agents.solver.distances import UNREACHED, measure_walks
from sokoban_agents.solver.fess.explorer import Explorer, Position
from sokoban_agents.solver.fess.fess import Advice
from sokoban_agents.solver.fess.hotspots import hotspots
from sokoban_agents.solver.fess.moves import (
    DISCOVERED,
    FROM,
    MOBILITY,
    PLAYER_AT,
    REGIONS,
    TO,
)
from sokoban_agents.solver.fess.out_of_plan import cut_off_squares, out_of_plan
from sokoban_agents.solver.fess.plans import Plan, progress
from sokoban_agents.solver.fess.ranks import advice_from, fewer, ranks_of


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
