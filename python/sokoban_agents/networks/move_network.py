"""Networks from observations (boards, planes, height, width) to one score an action."""

from functools import cache
from typing import Annotated, Literal, cast

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from sokoban_agents.arrays import Ints
from sokoban_agents.config import Section
from sokoban_agents.game.settings import View
from sokoban_agents.networks.memory_network import MemoryNetwork
from sokoban_agents.networks.orientations import OPPOSITE_TAPS, TAPS
from sokoban_agents.networks.push_network import PushNetwork

_DIRECTIONS = 4


class NetworkSettings(Section):
    """A network's architecture. A model file holds this and the weights, and no code."""

    kind: Literal["mlp", "conv", "symmetric", "imitation", "memory"] = "mlp"
    hidden: tuple[Annotated[int, Field(ge=1, le=4096)], ...] = Field((128, 64), max_length=8)
    """The widths of the dense layers."""
    channels: int = Field(32, ge=1, le=256)
    layers: int = Field(4, ge=1, le=64)
    """The number of convolutions after the first."""
    duelling: bool = False

    @property
    def convolutional(self) -> bool:
        return self.kind != "mlp"


def build_network(settings: NetworkSettings, view: View) -> nn.Module:
    """A freshly initialised network."""
    if settings.kind == "imitation":
        return PushNetwork(settings.channels, settings.layers)
    if settings.kind == "memory":
        return MemoryNetwork(view.planes, settings.channels, settings.layers)
    if settings.kind == "symmetric":
        return SymmetricNetwork(settings, view)
    body: nn.Module = nn.Flatten()
    width = view.inputs
    if settings.kind == "conv":
        body = FloorConvolutions(settings.channels, settings.layers, view)
        width = 2 * settings.channels
    dense, width = _dense(width, settings.hidden)
    head = Duelling(width, view.actions) if settings.duelling else nn.Linear(width, view.actions)
    return nn.Sequential(body, *dense, head)


def _dense(width: int, widths: tuple[int, ...]) -> tuple[list[nn.Module], int]:
    """Layers that take `width` numbers, and how many they give."""
    layers: list[nn.Module] = []
    for hidden in widths:
        layers += [nn.Linear(width, hidden), nn.ReLU()]
        width = hidden
    return layers, width


class FloorConvolutions(nn.Module):
    """Residual convolutions, read at the player's square and pooled over the board.

    Walls hold zeros in every layer, as the padding does, so the result is the same wherever a
    level lies on a board of any size.
    """

    def __init__(self, channels: int, layers: int, view: View) -> None:
        super().__init__()
        self.crop = view.kind == "board"
        self.first = nn.Conv2d(view.planes, channels, 3, padding=1)
        self.rest = nn.ModuleList(
            nn.Conv2d(channels, channels, 3, padding=1) for _ in range(layers)
        )

    def forward(self, planes: Tensor) -> Tensor:
        if self.crop:  # a board's rim is always wall, and is half of a 7x7 board
            planes = planes[:, :, 1:-1, 1:-1]
        floor, player = 1 - planes[:, :1], planes[:, 3:4]
        features = self.first(torch.cat([floor, planes[:, 1:]], dim=1)).relu() * floor
        for convolution in self.rest:
            features = (features + convolution(features)).relu() * floor
        at_player = (features * player).sum(dim=(2, 3))
        return torch.cat([at_player, features.amax(dim=(2, 3))], dim=1)


class Duelling(nn.Module):
    """Q(s, a) = V(s) + A(s, a) - mean A(s, .) (Wang and others, 2016)."""

    def __init__(self, width: int, actions: int) -> None:
        super().__init__()
        self.value = nn.Linear(width, 1)
        self.advantages = nn.Linear(width, actions)

    def forward(self, features: Tensor) -> Tensor:
        # Actions can differ by less than bfloat16 resolves, so this part keeps full precision.
        with torch.autocast(features.device.type, enabled=False):
            value, advantages = self.value(features.float()), self.advantages(features.float())
            scores: Tensor = value + advantages - advantages.mean(dim=1, keepdim=True)
        return scores


class SymmetricNetwork(nn.Module):
    """Convolutions that are symmetric by construction: turn the board, and the scores turn.

    Each square holds features h for each of the four directions, and all directions share their
    weights. With m as the greatest h over a square's directions, a layer is

        h <- relu(given + W [h here, h ahead, h behind, m here, m ahead])

    where `given` reads the planes here, ahead and behind. An action's score comes from the
    player's h for its direction. So the network can learn "a box ahead of me, and a goal beyond
    that", but not the look of a whole room. Walls hold zeros, so it plays any board size.
    """

    def __init__(self, settings: NetworkSettings, view: View) -> None:
        super().__init__()
        self.stay, self.crop, self.duelling = view.stay, view.kind == "board", settings.duelling
        self.planes, channels, layers = view.planes, settings.channels, settings.layers
        # The head turns one direction's features into its action's score, and a share of V.
        dense, width = _dense(channels, settings.hidden)
        head = nn.Sequential(*dense, nn.Linear(width, 2 if settings.duelling else 1))
        self.first = nn.Linear(3 * self.planes, channels)
        self.rest = nn.ModuleList(nn.Linear(TAPS * channels, channels) for _ in range(layers))
        self.head = head

    def forward(self, planes: Tensor) -> Tensor:
        if self.crop:  # a board's rim is always wall
            planes = planes[:, :, 1:-1, 1:-1]
        height, width = int(planes.shape[2]), int(planes.shape[3])
        taps = torch.from_numpy(_taps(height, width)).to(planes.device)
        # Squares come first and boards second, so that a neighbour is one contiguous block.
        squares = planes.reshape(-1, self.planes, height * width).permute(2, 0, 1)
        floor, player = 1 - squares[..., :1], squares[..., 3:4]
        squares = torch.cat([floor, squares[..., 1:]], dim=2)

        given = _convolved(torch.stack([squares] * _DIRECTIONS), self.first, taps[:3])
        features = given.relu() * floor
        for layer in self.rest:
            mixed = _convolved(_with_greatest(features), cast(nn.Linear, layer), taps)
            features = (given + mixed).relu() * floor

        at_player = (features * player).sum(dim=1)
        outputs = self.head(_with_greatest(at_player) if self.stay else at_player)
        scores: Tensor = outputs[..., 0]
        if self.duelling:
            scores = scores + (outputs[..., 1] - scores).mean(dim=0, keepdim=True)
        return scores.t()


def _with_greatest(features: Tensor) -> Tensor:
    return torch.cat([features, features.amax(dim=0, keepdim=True)])


def _convolved(features: Tensor, layer: nn.Linear, taps: Tensor) -> Tensor:
    """`features` are (directions, squares, boards, channels), and so is the result."""
    count, _, area = map(int, taps.shape)
    channels = layer.in_features // count
    # `flatten` would export as arithmetic on shapes, which an importer has to work out.
    rows = features.reshape(int(features.shape[0]) * area, -1, channels)
    rows = torch.cat([rows[:1] * 0, rows])  # row 0 is off the board
    gathered = rows.index_select(0, taps.flatten()).view(count, -1, channels)
    weights = layer.weight.t().reshape(count, channels, -1)
    mixed = (gathered @ weights).sum(dim=0) + layer.bias
    return mixed.view(_DIRECTIONS, area, -1, layer.out_features)


@cache
def _taps(height: int, width: int) -> Ints:
    """The row that each tap reads, for each direction and square."""
    rows = np.arange(1, 1 + (_DIRECTIONS + 1) * height * width).reshape(-1, height, width)
    edged = np.pad(rows, ((0, 0), (1, 1), (1, 1)))
    beside = edged[:, :-2, 1:-1], edged[:, 2:, 1:-1], edged[:, 1:-1, :-2], edged[:, 1:-1, 2:]
    by_direction = [
        [rows[way], beside[way][way], beside[back][way], rows[-1], beside[way][-1]]
        for way, back in enumerate(OPPOSITE_TAPS[:_DIRECTIONS])
    ]
    taps: Ints = np.stack(by_direction, axis=1).astype(np.int64)
    return taps.reshape(TAPS, _DIRECTIONS, -1)
