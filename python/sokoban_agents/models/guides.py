"""Learned values for the solver's search, as a model that a run can save."""

from pathlib import Path
from typing import Any, NoReturn

from sokoban_agents.arrays import Bytes
from sokoban_agents.errors import SokobanError
from sokoban_agents.models.policy import Metadata, Policy
from sokoban_agents.serialize import save_plain
from sokoban_agents.solver.fess.values import Weights

AGENT = "td_guide"
USE = "Try `sokoban solve F --optimal none --model` with it."
_CANNOT_PLAY = f"This model guides the solver, and cannot play alone. {USE}"


class SolverGuide(Policy):
    """It values positions for a search, and so can neither play alone nor be exported."""

    any_size = classic_only = True

    def __init__(self, metadata: Metadata, weights: Weights) -> None:
        super().__init__(metadata)
        self.weights = weights

    def scores(self, observations: Bytes) -> NoReturn:
        raise SokobanError(_CANNOT_PLAY)

    def to_onnx(self) -> NoReturn:
        raise SokobanError("A guide for the solver has no ONNX form.")

    def check_terms(self, greedy: bool, mask: str) -> None:
        raise SokobanError(_CANNOT_PLAY)

    def save(self, stem: Path) -> Path:
        save_plain(path := stem.with_suffix(".pkl"), self.metadata.stored() | self.weights.stored())
        return path

    @staticmethod
    def from_stored(stored: Any, source: Path) -> "SolverGuide":
        return SolverGuide(
            Metadata.from_stored(stored, source), Weights.from_stored(stored, source)
        )
