"""A packing plan, and how much of it a position has carried out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sokoban_agents.arrays import Bools, Ints
from sokoban_agents.jit import kernel
from sokoban_agents.solver.fess.explorer import Position
from sokoban_agents.solver.fess.moves import FROM, TO


class Plan(NamedTuple):
    holds: Bools
    """By square and stage: whether it has a box. Stage 0 is filled in any order."""
    sizes: Ints
    """The boxes of each stage."""


def plan_from(path: Sequence[Position], squares: int) -> Plan:
    """From the path of a search in the other direction, which began where this one ends."""
    holds = np.zeros((squares, len(path)), np.bool_)
    for stage, position in enumerate(reversed(path)):
        holds[position.squares[1:], stage] = True
    return Plan(holds, holds.sum(axis=0))


def settled(plan: Plan) -> Bools:
    """Like `holds`, for the boxes that have come to stay."""
    return np.logical_and.accumulate(plan.holds[:, ::-1], axis=1)[:, ::-1]


def order_only(plan: Plan) -> Plan:
    """Without its parking: only the order in which the targets are filled for good."""
    holds = settled(plan)
    sizes, stages = np.unique(holds.sum(axis=0), return_index=True)
    return Plan(np.ascontiguousarray(holds[:, stages]), sizes)


@kernel
def progress(holds: Bools, sizes: Ints, boxes: Ints, moves: Ints) -> Ints:
    """Two rows, with a column for each move.

    *Packed* counts the boxes of stage 0 and then the stages, up to the last that is whole.
    *Overlap* is the most boxes shared with any stage.
    """
    shared = np.zeros(len(sizes), np.int64)
    for box in boxes:
        for stage in range(len(sizes)):
            shared[stage] += holds[box, stage]
    result = np.zeros((2, len(moves)), np.int64)
    for row in range(len(moves)):
        left, arrived = holds[moves[row, FROM]], holds[moves[row, TO]]
        packed = overlap = shared[0] - left[0] + arrived[0]
        for stage in range(1, len(sizes)):
            now = shared[stage] - left[stage] + arrived[stage]
            overlap = max(overlap, now)
            if now == sizes[stage]:
                packed = sizes[0] + stage
        result[0, row], result[1, row] = packed, overlap
    return result
