"""An ONNX file from anywhere: observations in, and scores or actions out."""

from pathlib import Path
from typing import Any

import numpy as np

from sokoban_agents.arrays import Bools, Bytes, Floats
from sokoban_agents.errors import SokobanError
from sokoban_agents.game.settings import PLANES
from sokoban_agents.models.forms import Given, fitted
from sokoban_agents.models.onnx_policy import parsed_model, run_session, start_session
from sokoban_agents.models.outside import OutsidePolicy, best_of, in_shape
from sokoban_agents.models.policy import Choose, Policy

_TYPES = {"tensor(float)": "float32", "tensor(double)": "float64"}  # NumPy's names for the others


def is_plain(path: Path) -> bool:
    """Whether it has one input. A model for ML-Agents also takes masks."""
    graph = parsed_model(path.read_bytes(), path).graph
    return len({one.name for one in graph.input} - {one.name for one in graph.initializer}) == 1


class PlainOnnxPolicy(OutsidePolicy):
    """Of scores, it takes the best. Nothing in the file says whether they are logits."""

    def __init__(self, path: Path, given: Given) -> None:
        self._path, self._content = path, path.read_bytes()
        operators = [node.op_type for node in parsed_model(self._content, path).graph.node]
        self._session = start_session(self._content, path, seed=0)
        (self._input,), outputs = self._session.get_inputs(), self._session.get_outputs()
        if len(outputs) != 1:
            raise SokobanError(
                f"{path} has {len(outputs)} outputs. Export it with one: scores, or actions."
            )
        self._type = _TYPES.get(self._input.type, self._input.type[len("tensor(") : -1])
        batch, *shape = self._input.shape or [None]
        if not shape:
            raise SokobanError(
                f"{path} takes no batch. Export it with an example shaped (1, inputs) or "
                f"(1, {PLANES}, rows, columns)."
            )
        self._batch = batch if isinstance(batch, int) else None
        # Actions have one number a board; exporters often leave the width of scores unnamed.
        width = outputs[0].shape[-1] if len(outputs[0].shape) > 1 else 1
        self._gives_scores = "int" not in outputs[0].type and width != 1
        self._shape = tuple(shape) if all(isinstance(side, int) for side in shape) else None
        if self._shape is not None:
            choices = width if self._gives_scores and isinstance(width, int) else None
            given = fitted(str(path), self._shape, choices, given)
        elif len(shape) != 3 or shape[0] != PLANES or given.form.observation != "planes":
            raise SokobanError(f"{path} takes {shape}. Only planes may leave their size open.")
        draws = any(one.startswith(("Random", "Multinomial", "Bernoulli")) for one in operators)
        super().__init__(path.stem, given, sampled=draws)

    def scores(self, observations: Bytes) -> Floats:
        scores: Floats = (self._run if self._gives_scores else super().scores)(observations)
        return scores

    def check_terms(self, greedy: bool, mask: str) -> None:
        if greedy and self.sampled:
            raise SokobanError(f"{self._path} draws for itself, which --greedy cannot change.")
        if mask != "none" and not self._gives_scores:
            raise SokobanError(f"{self._path} gives actions, not scores, so it cannot obey --mask.")

    def chooser(self, rng: np.random.Generator, greedy: bool) -> Choose:
        if self.sampled:
            self._session = start_session(self._content, self._path, int(rng.integers(2**31)))

        def choose(observations: Bytes, masks: Bools, _: Bools) -> Any:
            answer = self._run(observations)
            return best_of(answer, masks) if self._gives_scores else answer

        return choose

    def for_export(self) -> Policy:
        raise SokobanError(
            f"{self._path} is not in the form that ML-Agents runs. Export the PyTorch module or "
            "the Stable-Baselines3 model that it came from, as module:name."
        )

    def _run(self, observations: Bytes) -> Any:
        inputs = in_shape(observations, self._shape) if self._shape else observations
        batch = self._batch or len(inputs)  # a file may take just as many as it was exported with
        rows = np.arange(-(-len(inputs) // batch) * batch).reshape(-1, batch) % len(inputs)
        feeds = ({self._input.name: inputs[some].astype(self._type)} for some in rows)
        answers = [run_session(self._session, None, feed, self._path)[0] for feed in feeds]
        return np.concatenate([np.atleast_1d(one) for one in answers])[: len(inputs)]
