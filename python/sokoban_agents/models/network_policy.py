"""A model that is a PyTorch network."""

import copy
import io
import json
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

from sokoban_agents.arrays import Bools, Bytes, Floats, Ints
from sokoban_agents.config import validated
from sokoban_agents.errors import SokobanError
from sokoban_agents.files import write_whole
from sokoban_agents.imports import UsersCodeError, in_brief
from sokoban_agents.models.policy import (
    METADATA_KEY,
    OWN_WEIGHTS,
    Choose,
    Metadata,
    Policy,
    remembering,
)
from sokoban_agents.models.table import keys_of
from sokoban_agents.networks.memory_network import MemoryNetwork
from sokoban_agents.networks.move_network import NetworkSettings, SymmetricNetwork, build_network
from sokoban_agents.networks.orientations import orientations
from sokoban_agents.networks.push_network import PushNetwork
from sokoban_agents.runs.torch_files import HoldsCodeError, read_torch_file

TIE_MARGIN = 1e-4
"""Taken off each later action's score in a symmetric model. A symmetric position has equally good
actions, and without it rounding would choose among them, differently in each runtime."""

_NUMBERS_AT_ONCE = 2**17  # larger batches only spill out of the processor's cache
_MOST_CACHED_BYTES, _BYTES_AN_ENTRY = 2**27, 200

Network = Callable[..., Any]


class NetworkPolicy(Policy):
    """With `averaged`, its scores are the mean over every orientation of the board.

    `architecture` is what `network` was built from. A module of one's own has none, so it is
    saved as ONNX alone: a file that could rebuild it would have to run code.

    A network with memory has the attribute `memory_channels`. It takes planes and a memory, which
    is shaped (boards, memory_channels, height, width), and gives scores and the next memory.
    """

    def __init__(
        self,
        metadata: Metadata,
        network: nn.Module,
        architecture: NetworkSettings | None = None,
        averaged: bool = False,
    ) -> None:
        super().__init__(metadata)
        self.network = copy.deepcopy(network).cpu().float().eval().requires_grad_(False)
        self.architecture = architecture
        self.averaged = averaged
        convolutional = architecture is not None and architecture.convolutional
        self.any_size = convolutional and metadata.view.kind == "board"
        self.classic_only = isinstance(network, PushNetwork)  # it works out where pushes lead
        self._symmetric = averaged or isinstance(network, SymmetricNetwork | MemoryNetwork)
        self._memory_channels: int = getattr(network, "memory_channels", 0)
        self.remembers = self.wants_env_ids = self._memory_channels > 0
        if self.remembers and averaged:
            raise SokobanError("A network with memory cannot be averaged over orientations.")

    def scores(self, observations: Bytes) -> Floats:
        if not self.remembers:
            return self._scores(self.network, observations)
        blank = np.zeros((len(observations), *self._memory_shape(observations.shape)), np.float32)
        return self._step(observations, blank)[0]

    def chooser(self, rng: np.random.Generator, greedy: bool) -> Choose:
        def step(observations: Bytes, masks: Bools, memory: Floats) -> tuple[Ints, Floats]:
            scores, memory = self._step(observations, memory)
            return self.actions_from(scores, masks, rng, greedy), memory

        if self.remembers:
            return remembering(step, lambda observations: self._memory_shape(observations.shape))
        if self.architecture is None:  # a module of one's own might draw for itself
            return super().chooser(rng, greedy)
        network: Network = self.network
        if isinstance(network, PushNetwork):  # a walk changes no push's score
            network = partial(network, score_pushes=_cached(network.score_pushes))
        scores = _cached(partial(self._scores, network))  # a lost episode goes round in circles
        return lambda seen, masks, _: self.actions_from(scores(seen), masks, rng, greedy)

    def _scores(self, network: Network, observations: Bytes) -> Floats:
        player = self._player(network, observations.shape[1:])
        return torch.cat([player(flat) for flat in self._batches(observations)]).numpy()

    def _step(self, observations: Bytes, memory: Floats) -> tuple[Floats, Floats]:
        player, flats = (
            self._player(self.network, observations.shape[1:]),
            self._batches(observations),
        )
        parts = map(player, flats, torch.from_numpy(memory).split(len(flats[0])))
        scores, memories = zip(*parts, strict=True)
        return torch.cat(scores).numpy(), torch.cat(memories).numpy()

    def _batches(self, observations: Bytes) -> Sequence[Tensor]:
        flat = torch.from_numpy(observations.reshape(len(observations), -1).astype(np.float32))
        numbers = _NUMBERS_AT_ONCE // (8 if self.averaged else 1)
        if isinstance(self.network, PushNetwork):  # its trunk takes only the floor, in parts
            numbers *= 8
        return torch.split(flat, max(1, numbers // flat.shape[1]))

    def _memory_shape(self, shape: tuple[int, ...]) -> tuple[int, int]:
        """One board's, flat as ML-Agents keeps it."""
        return 1, self._memory_channels * shape[-2] * shape[-1]

    def to_onnx(self) -> bytes:
        import onnx

        from sokoban_agents.models.export import (
            MEMORY_IN,
            MEMORY_OUT,
            OBSERVATIONS,
            OPSET,
            SCORES,
            with_actions,
        )

        content, memory = io.BytesIO(), self._memory_shape(self.view.shape)
        inputs = {OBSERVATIONS: torch.zeros(2, self.view.inputs)}
        if self.remembers:
            inputs[MEMORY_IN] = torch.zeros(2, *memory)
        try:
            with warnings.catch_warnings():
                # The exporter that replaces this one cannot be installed beside ML-Agents.
                warnings.simplefilter("ignore")
                torch.onnx.export(
                    self._player(self.network, self.view.shape),
                    tuple(inputs.values()),
                    content,  # type: ignore[arg-type]
                    input_names=list(inputs),
                    output_names=[SCORES, MEMORY_OUT][: len(inputs)],
                    dynamic_axes={name: {0: "batch"} for name in inputs},
                    opset_version=OPSET,
                    dynamo=False,
                )
        except Exception as error:  # tracing may run a user's code, which can fail in any way
            message = f"PyTorch could not export {self.label}: {in_brief(error)}."
            raise UsersCodeError(message) from error
        graph = onnx.load_model_from_string(content.getvalue()).graph
        return with_actions(graph, self.metadata, memory_size=memory[1])

    def _player(self, network: Network, shape: tuple[int, ...]) -> nn.Module:
        margins = torch.arange(self.view.actions) * TIE_MARGIN * self._symmetric
        return _FlatPlayer(network, shape, margins, self.averaged).eval()

    def save(self, stem: Path) -> Path | None:
        if self.architecture is None:
            return None
        stored = self.metadata.stored()
        stored |= {"network": self.architecture.model_dump(), "averaged": self.averaged}
        weights = {name: one.contiguous() for name, one in self.network.state_dict().items()}
        content = safetensors.torch.save(weights, {METADATA_KEY: json.dumps(stored)})
        write_whole(path := stem.with_suffix(".safetensors"), content)
        return path

    @staticmethod
    def load(path: Path) -> "NetworkPolicy":
        """Open a `.safetensors` or a `.pt` file."""
        stored = _read_pt(path) if path.suffix.lower() == ".pt" else _read_safetensors(path)
        metadata = Metadata.from_stored(stored, path)
        architecture = validated(NetworkSettings, stored.get("network"), str(path))
        with torch.device("meta"):  # takes no memory until the file proves to have the weights
            network = build_network(architecture, metadata.view)
        try:
            network.load_state_dict(stored["weights"], assign=True)
        except (RuntimeError, KeyError, TypeError, AttributeError):
            raise SokobanError(f"{path} is damaged: its weights have the wrong shape.") from None
        return NetworkPolicy(metadata, network, architecture, bool(stored.get("averaged")))


def _cached(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """`function` of a batch of boards, which are all 0 and 1, called only on those that are new."""
    known: dict[bytes, Any] = {}

    def answer(boards: Any) -> Any:
        keys = keys_of(np.asarray(boards))
        if new := {key: row for row, key in enumerate(keys) if key not in known}:
            known.update(zip(new, np.asarray(function(boards[list(new.values())])), strict=True))
        answers = np.array([known[key] for key in keys])
        if len(known) * (len(keys[0]) + answers[0].nbytes + _BYTES_AN_ENTRY) > _MOST_CACHED_BYTES:
            known.clear()
        return answers

    return answer


def _read_safetensors(path: Path) -> Any:
    try:
        with safetensors.safe_open(path, "pt") as file:
            stored = json.loads((file.metadata() or {}).get(METADATA_KEY, "{}"))
            return stored | {"weights": {name: file.get_tensor(name) for name in file.keys()}}  # noqa: SIM118
    except (safetensors.SafetensorError, ValueError, TypeError, RecursionError) as error:
        raise SokobanError(f"{path} is cut short, damaged or not a safetensors file.") from error


def _read_pt(path: Path) -> Any:
    try:
        return read_torch_file(path)
    except HoldsCodeError as error:
        raise SokobanError(f"{error} {OWN_WEIGHTS}") from None


class _FlatPlayer(nn.Module):
    """Scores, and with a memory the next one too, from flat inputs as ML-Agents sends them."""

    def __init__(
        self, network: Network, shape: tuple[int, ...], margins: Tensor, averaged: bool
    ) -> None:
        super().__init__()
        self.network, self.shape, self.margins, self.averaged = network, shape, margins, averaged
        self.actions = actions = len(margins)
        turns = orientations(shape, actions)
        self.count = len(turns.numbers)
        self.numbers = torch.from_numpy(turns.numbers.ravel())
        starts = actions * np.arange(self.count)[:, None]
        self.turned_back = torch.from_numpy((starts + turns.actions).ravel())

    def forward(self, flat: Tensor, memory: Tensor | None = None) -> Any:
        if self.averaged:
            flat = flat.index_select(1, self.numbers)
        planes = flat.reshape(-1, *self.shape)
        if memory is not None:
            (_, height, width), size = self.shape, int(memory.shape[2])
            channels = size // (height * width)
            scores, after = self.network(planes, memory.reshape(-1, channels, height, width))
            return scores - self.margins, after.reshape(-1, 1, size)
        scores = self.network(planes)
        if self.averaged:
            scores = scores.reshape(-1, self.count * self.actions).index_select(1, self.turned_back)
            scores = scores.reshape(-1, self.count, self.actions).mean(dim=1)
        return scores - self.margins
