"""Running an ONNX model: one of ours, or one from `mlagents-learn`."""

import json
import logging
import math
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime

from sokoban_agents.arrays import Bools, Bytes, Floats, Ints
from sokoban_agents.config import validated
from sokoban_agents.errors import SokobanError
from sokoban_agents.game.settings import PLANES, GameSettings, View
from sokoban_agents.models.export import (
    BEST_ACTIONS,
    MASKS,
    METADATA_KEY,
    OBSERVATIONS,
    SAMPLED_ACTIONS,
    SCORES,
    with_metadata,
)
from sokoban_agents.models.policy import Choose, Metadata, Policy, check_batched

_MEMORY_IN, _MEMORY_OUT = "recurrent_in", "recurrent_out"


class OnnxPolicy(Policy):
    """Our exports carry their own view. For any other model, `settings` say what it saw."""

    def __init__(
        self, path: Path, settings: GameSettings | None = None, agent: str = "ppo"
    ) -> None:
        self._path = path
        self._content = self._as_stored = path.read_bytes()
        model = parsed_model(self._content, path)
        self._session = start_session(self._content, path, seed=0)
        self._seeded_from: np.random.Generator | None = None
        self._shape, actions = _shapes(self._session, path)
        self._memory = {one.name: one.shape[1:] for one in self._session.get_inputs()}.get(
            _MEMORY_IN
        )
        self.remembers = self._memory is not None
        self.sensor = "vector" if len(self._shape) == 1 else "grid"

        stored = {entry.key: entry.value for entry in model.metadata_props}.get(METADATA_KEY)
        self.is_ours = stored is not None and SCORES in {one.name for one in model.graph.output}
        if stored is None:
            settings = settings or GameSettings()
            view = _view_for(self._shape, actions, settings, path)
            doubts = _doubts_about(view, settings, flat=self.sensor == "vector")
            metadata = Metadata(agent=agent, view=view, sampled=True)
            if not doubts:  # so that an exported copy says the same, away from its run
                self._content = with_metadata(self._content, metadata)
        else:
            doubts = []
            metadata = Metadata.from_stored(_json(stored), path)
        if (
            self._shape not in ((metadata.view.inputs,), metadata.view.shape)
            or metadata.view.actions != actions
        ):
            inputs = " x ".join(map(str, self._shape))
            raise SokobanError(
                f"{path} has the wrong shape: it takes {inputs} numbers and has {actions} actions, "
                f"but a {metadata.view} gives {metadata.view.inputs}. Check --view and --size."
            )
        if doubts:
            logging.getLogger(__name__).warning(
                "%s does not say what it saw. Assuming a %s, which may be wrong and would then "
                "make it play badly. Give %s.",
                *(path, metadata.view, " and ".join(doubts)),
            )
        super().__init__(metadata)

    def scores(self, observations: Bytes) -> Floats:
        if not self.is_ours:
            raise SokobanError(f"{self._path} gives only actions, not their scores.")
        masks = np.ones((len(observations), self.view.actions), bool)
        scores: Floats = self._run([SCORES], observations, masks)[0]
        return scores

    def act(
        self, observations: Bytes, masks: Bools, rng: np.random.Generator, greedy: bool = False
    ) -> Ints:
        """An allowed action for each board; with memory, as at the start of an episode."""
        check_batched(observations)
        if self.remembers:
            return np.ravel(self.chooser(rng, greedy)(observations, masks, masks.any(axis=1)))
        if self.is_ours and self.varies(greedy):
            return super().act(observations, masks, rng)
        return np.ravel(self._run([self._choice(rng, greedy)], observations, masks)[0])

    def chooser(self, rng: np.random.Generator, greedy: bool) -> Choose:
        if (shape := self._memory) is None:
            return super().chooser(rng, greedy)
        memory: Any = np.zeros(shape, np.float32)

        def choose(observations: Bytes, masks: Bools, started: Bools) -> Ints:
            nonlocal memory
            kept = {_MEMORY_IN: np.where(started[:, None, None], np.float32(0), memory)}
            outputs = [self._choice(rng, greedy), _MEMORY_OUT]
            actions, memory = self._run(outputs, observations, masks, kept)
            return np.ravel(actions)

        return choose

    def _choice(self, rng: np.random.Generator, greedy: bool) -> str:
        """The output to play."""
        if not self.varies(greedy):
            return BEST_ACTIONS
        if rng is not self._seeded_from:  # the model draws for itself, from its session's seed
            self._session = start_session(self._content, self._path, int(rng.integers(2**31)))
            self._seeded_from = rng
        return SAMPLED_ACTIONS

    def to_onnx(self) -> bytes:
        return self._content

    def is_in(self, content: bytes) -> bool:
        return content in (self._content, self._as_stored)

    def _run(
        self,
        outputs: list[str],
        observations: Bytes,
        masks: Bools,
        memory: dict[str, Any] | None = None,
    ) -> Any:
        inputs = observations.reshape(len(observations), *self._shape).astype(np.float32)
        feed = {OBSERVATIONS: inputs, MASKS: masks.astype(np.float32)} | (memory or {})
        return run_session(self._session, outputs, feed, self._path)


class _Session(onnxruntime.InferenceSession):  # type: ignore[misc]
    """One that can be copied and pickled, by starting it again."""

    started_with: tuple[bytes, Path, int]

    def __reduce__(self) -> tuple[Any, ...]:
        return start_session, self.started_with


def start_session(content: bytes, path: Path, seed: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    onnxruntime.set_seed(seed)
    try:
        session = _Session(content, options, ["CPUExecutionProvider"])
    except Exception as error:
        raise SokobanError(f"{path} cannot be run: {_first_line(error)}") from error
    session.started_with = content, path, seed
    return session


def run_session(
    session: onnxruntime.InferenceSession, names: list[str] | None, feed: dict[str, Any], path: Path
) -> Any:
    try:
        return session.run(names, feed)
    except Exception as error:  # ONNX Runtime's errors share no base class
        raise SokobanError(f"{path} failed to run: {_first_line(error)}") from error


def parsed_model(content: bytes, path: Path) -> onnx.ModelProto:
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


def _shapes(session: onnxruntime.InferenceSession, path: Path) -> tuple[tuple[int, ...], int]:
    """The shape of one observation, flat or in planes, and how many actions the model has."""
    shapes = {entry.name: entry.shape[1:] for entry in session.get_inputs()}
    outputs = {entry.name for entry in session.get_outputs()}
    match shapes.get(_MEMORY_IN):
        case [1, int()] if _MEMORY_OUT in outputs:
            del shapes[_MEMORY_IN]
    if len(shapes) == 2 and {SAMPLED_ACTIONS, BEST_ACTIONS} <= outputs:
        match shapes.get(OBSERVATIONS), shapes.get(MASKS):
            case [int(inputs)], [int(actions)]:
                return (inputs,), actions
            case [int(planes), int(height), int(width)], [int(actions)] if planes == PLANES:
                return (planes, height, width), actions
    raise SokobanError(
        f"{path} has the wrong shape for a Sokoban model, which takes {OBSERVATIONS}, flat or as "
        f"{PLANES} planes, and {MASKS}, and gives {SAMPLED_ACTIONS}; or which has one input and "
        f"one output. This one takes {shapes}."
    )


def _view_for(shape: tuple[int, ...], actions: int, settings: GameSettings, path: Path) -> View:
    """Planes show their size. A flat observation is taken to be square, unless `settings` say."""
    side = min(max(math.isqrt(shape[0] // PLANES), 3), 255)
    height, width = shape[1:] or settings.size or (side, side)
    validated(GameSettings, {"view": settings.view, "size": (height, width)}, f"The view of {path}")
    return View(kind=settings.view, height=height, width=width, stay=actions == 5)


def _doubts_about(view: View, known: GameSettings, flat: bool) -> list[str]:
    """The flags that would tell `view` from the others with as many inputs."""
    area, given = view.height * view.width, known.model_fields_set
    could_be_window = view.height == view.width and view.height % 2
    shapes = sum(area % rows == 0 for rows in range(3, area // 3 + 1))
    doubts = ["--view board or --view window"] if could_be_window and "view" not in given else []
    is_open = flat and view.kind == "board" and not known.size and shapes > 1
    return doubts + ["--size ROWSxCOLUMNS"] * is_open


def _json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0][:200]
