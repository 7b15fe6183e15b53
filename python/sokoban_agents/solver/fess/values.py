"""The learned guide: a linear value for each direction of search (Shoham and Elidan, 2021).

The backward value leads boxes off the goals. The forward one also sees how much of the backward
search's path a position has retraced.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sokoban_agents.arrays import Bools, Floats, Ints
from sokoban_agents.errors import SokobanError
from sokoban_agents.files import BUNDLE
from sokoban_agents.jit import kernel
from sokoban_agents.serialize import load_plain
from sokoban_agents.solver.fess.board import Board
from sokoban_agents.solver.fess.explorer import Position
from sokoban_agents.solver.fess.moves import FROM, REGIONS, TO

# A packing plan, and how much of it a position has carried out.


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
    return Plan(holds, holds.sum(axis=0, dtype=np.int64))


def settled(plan: Plan) -> Bools:
    """Like `holds`, for the boxes that have come to stay."""
    return np.logical_and.accumulate(plan.holds[:, ::-1], axis=1)[:, ::-1]


def order_only(plan: Plan) -> Plan:
    """Without its parking: only the order in which the targets are filled for good."""
    holds = settled(plan)
    sizes, stages = np.unique(holds.sum(axis=0, dtype=np.int64), return_index=True)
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


DISCOUNT = 0.95
BACKWARD = ("on_goals", "regions", "distance", "near_end", "boxes", "constant")
FORWARD = (*BACKWARD, "in_order", "overlap")

_LARGEST = 1e6


class Weights(NamedTuple):
    """In the order of the names above."""

    backward: tuple[float, ...]
    forward: tuple[float, ...]

    def stored(self) -> dict[str, dict[str, float]]:
        names = {"backward": BACKWARD, "forward": FORWARD}
        return {way: dict(zip(names[way], getattr(self, way), strict=True)) for way in names}

    @staticmethod
    def from_stored(stored: Any, source: Path) -> "Weights":
        try:
            backward = tuple(float(stored["backward"][name]) for name in BACKWARD)
            forward = tuple(float(stored["forward"][name]) for name in FORWARD)
            if np.abs([*backward, *forward]).max() < _LARGEST:
                return Weights(backward, forward)
        except (KeyError, TypeError, ValueError, OverflowError):
            pass
        raise SokobanError(f"{source} is damaged: it lacks a sound weight for some feature.")


@cache
def bundled_weights() -> Weights:
    path = BUNDLE / "models" / "guide.pkl"
    return Weights.from_stored(load_plain(path), path)


class Features:
    """The backward features; with a `plan`, the forward ones. `board` has the goals."""

    def __init__(self, board: Board, plan: Plan | None = None) -> None:
        self._distances = board.distances / max(1, board.distances.max())
        self._is_goal = board.is_target
        self._plan, self._order = plan, plan and order_only(plan)

    def __call__(self, boxes: Ints, moves: Ints) -> Floats:
        """A column for each move."""
        count, box, to = len(boxes), moves[:, FROM], moves[:, TO]
        on_goals = self._is_goal[boxes].sum() - self._is_goal[box] + self._is_goal[to]
        features = np.zeros((len(FORWARD if self._plan else BACKWARD), len(moves)))
        features[0], features[1] = on_goals, moves[:, REGIONS]
        features[2] = self._distances[boxes].sum() - self._distances[box] + self._distances[to]
        if self._plan and self._order:
            features[6] = progress(*self._order, boxes, moves)[0]
            features[7] = progress(*self._plan, boxes, moves)[1]
        features /= count
        features[3] = DISCOUNT ** (count - on_goals if self._plan else on_goals)
        features[4], features[5] = DISCOUNT**count, 1
        return features
