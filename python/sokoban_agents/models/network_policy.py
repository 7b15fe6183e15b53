"""A model that is a PyTorch network."""

import copy
import io
import pickle
import warnings
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from sokoban_agents.arrays import Bytes, Floats
from sokoban_agents.config import validated
from sokoban_agents.errors import SokobanError
from sokoban_agents.files import write_whole
from sokoban_agents.models.policy import OWN_WEIGHTS, Metadata, Policy
from sokoban_agents.networks.move_network import NetworkSettings, build_network
from sokoban_agents.networks.orientations import orientations
from sokoban_agents.networks.symmetric_network import SymmetricNetwork

TIE_MARGIN = 1e-4
"""Taken off each later action's score in a symmetric model. A symmetric position has equally good
actions, and without it rounding would choose among them, differently in each runtime."""

_NUMBERS_AT_ONCE = 2**17  # larger batches only spill out of the processor's cache


class NetworkPolicy(Policy):
    """With `averaged`, its scores are the mean over every orientation of the board.

    `architecture` is what `network` was built from. A module of one's own has none, so it is
    saved as ONNX alone: a `.pt` file that could rebuild it would have to run code.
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
        self._symmetric = averaged or isinstance(network, SymmetricNetwork)

    def scores(self, observations: Bytes) -> Floats:
        player = self._player(observations.shape[1:])
        flat = torch.from_numpy(observations.reshape(len(observations), -1).astype(np.float32))
        batch = max(1, _NUMBERS_AT_ONCE // flat.shape[1] // (8 if self.averaged else 1))
        return torch.cat([player(part) for part in flat.split(batch)]).numpy()

    def to_onnx(self) -> bytes:
        import onnx

        from sokoban_agents.models.export import OBSERVATIONS, OPSET, SCORES, with_actions

        content = io.BytesIO()
        with warnings.catch_warnings():
            # The exporter that replaces this one cannot be installed beside ML-Agents.
            warnings.simplefilter("ignore")
            torch.onnx.export(
                self._player(self.view.shape),
                (torch.zeros(2, self.view.inputs),),
                content,  # type: ignore[arg-type]
                input_names=[OBSERVATIONS],
                output_names=[SCORES],
                dynamic_axes={OBSERVATIONS: {0: "batch"}},
                opset_version=OPSET,
                dynamo=False,
            )
        return with_actions(onnx.load_model_from_string(content.getvalue()).graph, self.metadata)

    def _player(self, shape: tuple[int, ...]) -> nn.Module:
        margins = torch.arange(self.view.actions) * TIE_MARGIN * self._symmetric
        return _FlatPlayer(self.network, shape, margins, self.averaged).eval()

    def save(self, stem: Path) -> None:
        if self.architecture is None:
            return
        stored = self.metadata.stored() | {
            "network": self.architecture.model_dump(),
            "averaged": self.averaged,
            "weights": dict(self.network.state_dict()),
        }
        content = io.BytesIO()
        torch.save(stored, content)
        write_whole(stem.with_suffix(".pt"), content.getvalue())

    @staticmethod
    def load(path: Path) -> "NetworkPolicy":
        stored = _load_weights_only(path)
        metadata = Metadata.from_stored(stored, path)
        architecture = validated(NetworkSettings, stored.get("network"), str(path))
        with torch.device("meta"):  # takes no memory until the file proves to have the weights
            network = build_network(architecture, metadata.view)
        try:
            network.load_state_dict(stored["weights"], assign=True)
        except (RuntimeError, KeyError, TypeError, AttributeError):
            raise SokobanError(f"{path} is damaged: its weights have the wrong shape.") from None
        return NetworkPolicy(metadata, network, architecture, bool(stored.get("averaged")))


class _FlatPlayer(nn.Module):
    """Scores from flat observations, which is how ML-Agents sends them."""

    def __init__(
        self, network: nn.Module, shape: tuple[int, ...], margins: Tensor, averaged: bool
    ) -> None:
        super().__init__()
        self.network, self.shape, self.margins, self.averaged = network, shape, margins, averaged
        self.actions = actions = len(margins)
        turns = orientations(shape, actions)
        self.count = len(turns.numbers)
        self.numbers = torch.from_numpy(turns.numbers.ravel())
        starts = actions * np.arange(self.count)[:, None]
        self.turned_back = torch.from_numpy((starts + turns.actions).ravel())

    def forward(self, flat: Tensor) -> Tensor:
        if self.averaged:
            flat = flat.index_select(1, self.numbers)
        scores: Tensor = self.network(flat.reshape(-1, *self.shape))
        if self.averaged:
            scores = scores.reshape(-1, self.count * self.actions).index_select(1, self.turned_back)
            scores = scores.reshape(-1, self.count, self.actions).mean(dim=1)
        return scores - self.margins


def _load_weights_only(path: Path) -> Any:
    damaged = f"{path} is cut short, damaged or not a PyTorch file."
    if not zipfile.is_zipfile(path):  # also keeps PyTorch's older, looser formats out
        raise SokobanError(damaged)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # damage can surface as almost any error
        if isinstance(error, pickle.UnpicklingError) or "TorchScript" in str(error):
            raise SokobanError(
                f"{path} holds code or objects as well as weights, so it was not opened. "
                + OWN_WEIGHTS
            ) from None
        raise SokobanError(damaged) from error
