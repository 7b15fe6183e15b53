"""Running an ONNX model in ML-Agents' form: one of ours, or one from `mlagents-learn`."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime

from sokoban_agents.arrays import Bools, Bytes, Floats, Ints
from sokoban_agents.errors import SokobanError
from sokoban_agents.game.settings import PLANES
from sokoban_agents.models.export import (
    BEST_ACTIONS,
    MASKS,
    MEMORY_IN,
    MEMORY_OUT,
    OBSERVATIONS,
    SAMPLED_ACTIONS,
    SCORES,
    metadata_in,
    with_metadata,
)
from sokoban_agents.models.forms import PLANE_COUNTS
from sokoban_agents.models.policy import Choose, Metadata, Policy, remembering


class OnnxFile:
    """Any ONNX model, checked and ready to run."""

    def __init__(self, path: Path, content: bytes) -> None:
        self.path, self.content = path, content
        model = _parsed(content, path)
        self.metadata = metadata_in(model, path)
        self.operators = {node.op_type for node in model.graph.node}
        self._start(seed=0)
        self._seeded_from: np.random.Generator | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return OnnxFile, (self.path, self.content)  # a session cannot be copied

    @property
    def inputs(self) -> list[Any]:
        """Each has a `name`, a `type` and a `shape`, as the outputs do."""
        return list(self._session.get_inputs())

    @property
    def outputs(self) -> list[Any]:
        return list(self._session.get_outputs())

    def draw_from(self, rng: np.random.Generator) -> None:
        """Seed a model that draws for itself, unless this generator has already."""
        if rng is not self._seeded_from:
            self._start(int(rng.integers(2**31)))
            self._seeded_from = rng

    def run(self, outputs: list[str], feed: dict[str, Any]) -> Any:
        try:
            return self._session.run(outputs, feed)
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise SokobanError(f"{self.path} failed to run: {_first_line(error)}") from error

    def _start(self, seed: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        onnxruntime.set_seed(seed)
        try:
            providers = ["CPUExecutionProvider"]
            self._session = onnxruntime.InferenceSession(self.content, options, providers)
        except Exception as error:
            raise SokobanError(f"{self.path} cannot be run: {_first_line(error)}") from error


class OnnxPolicy(Policy):
    """Our exports give scores. Those of `mlagents-learn` give actions. Both may have memory."""

    def __init__(self, metadata: Metadata, file: OnnxFile) -> None:
        super().__init__(metadata)
        self._onnx = file
        self._shape, actions = shapes_of(file)
        self._memory = {one.name: tuple(one.shape[1:]) for one in file.inputs}.get(MEMORY_IN, ())
        self._gives_scores = SCORES in {one.name for one in file.outputs}
        self.remembers = self.wants_env_ids = bool(self._memory)
        self.sensor = "vector" if len(self._shape) == 1 else "grid"
        view = metadata.view
        if self._shape not in ((view.inputs,), view.shape) or actions != view.actions:
            raise SokobanError(
                f"{file.path} has the wrong shape: it takes {' x '.join(map(str, self._shape))} "
                f"numbers and has {actions} actions, but a {view} gives {view.inputs}."
            )

    def scores(self, observations: Bytes) -> Floats:
        if not self._gives_scores:
            raise SokobanError(f"{self._onnx.path} gives only actions, not their scores.")
        masks = np.ones((len(observations), self.view.actions), bool)
        blank = np.zeros((len(observations), *self._memory), np.float32)
        scores: Floats = self._run(SCORES, observations, masks, blank)[0]
        return scores

    def chooser(self, rng: np.random.Generator, greedy: bool) -> Choose:
        samples = self.varies(greedy)
        output = SAMPLED_ACTIONS if samples else BEST_ACTIONS
        if samples and self._gives_scores:
            output = SCORES  # and we draw, as the model that was exported does
        elif samples:
            self._onnx.draw_from(rng)

        def step(observations: Bytes, masks: Bools, memory: Any) -> tuple[Ints, Floats]:
            answer, memory = self._run(output, observations, masks, memory)
            if output == SCORES:
                return self.actions_from(answer, masks, rng, greedy), memory
            return np.ravel(answer), memory

        if self.remembers:
            return remembering(step, lambda _: self._memory)
        return lambda observations, masks, _: step(observations, masks, None)[0]

    def to_onnx(self) -> bytes:
        return with_metadata(self._onnx.content, self.metadata)

    def _run(self, output: str, observations: Bytes, masks: Bools, memory: Any) -> Any:
        """That output, and the next memory."""
        inputs = observations.reshape(len(observations), *self._shape).astype(np.float32)
        feed = {OBSERVATIONS: inputs, MASKS: masks.astype(np.float32)}
        if self.remembers:
            return self._onnx.run([output, MEMORY_OUT], feed | {MEMORY_IN: memory})
        return self._onnx.run([output], feed)[0], None


def shapes_of(file: OnnxFile) -> tuple[tuple[int, ...], int]:
    """The shape of one observation, flat or in planes, and how many actions the model has."""
    shapes = {entry.name: entry.shape[1:] for entry in file.inputs}
    outputs = {entry.name for entry in file.outputs}
    match shapes.get(MEMORY_IN):
        case [1, int()] if MEMORY_OUT in outputs:
            del shapes[MEMORY_IN]
    if len(shapes) == 2 and {SAMPLED_ACTIONS, BEST_ACTIONS} <= outputs:
        match shapes.get(OBSERVATIONS), shapes.get(MASKS):
            case [int(inputs)], [int(actions)]:
                return (inputs,), actions
            case [int(planes), int(height), int(width)], [int(actions)] if planes in PLANE_COUNTS:
                return (planes, height, width), actions
    raise SokobanError(
        f"{file.path} has the wrong shape for a Sokoban model, which takes {OBSERVATIONS}, flat or "
        f"as {PLANES} planes or more, and {MASKS}, and gives {SAMPLED_ACTIONS}; or which has one "
        f"input. This one takes {shapes}."
    )


def _parsed(content: bytes, path: Path) -> onnx.ModelProto:
    """The model, if it is a plain graph of standard operators that reads no other file."""
    try:
        model = onnx.load_model_from_string(content)
    except Exception as error:
        raise SokobanError(f"{path} is cut short, damaged or not an ONNX model.") from error
    if not model.graph.node or not model.opset_import:
        raise SokobanError(f"{path} is cut short, damaged or not an ONNX model.")
    attributes = [attribute for node in model.graph.node for attribute in node.attribute]
    for node in model.graph.node:
        if node.domain not in ("", "ai.onnx") or any(a.HasField("g") for a in node.attribute):
            raise SokobanError(
                f"{path} uses {node.op_type!r}, a custom operator or a program of its own, "
                "so it was not opened."
            )
    tensors = [*model.graph.initializer, *(attribute.t for attribute in attributes)]
    for sparse in [*model.graph.sparse_initializer, *(a.sparse_tensor for a in attributes)]:
        tensors += [sparse.values, sparse.indices]
    if model.functions or any(tensor.external_data for tensor in tensors):
        raise SokobanError(f"{path} refers to other files or functions, so it was not opened.")
    return model


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0][:200]
