"""Networks from planes (boards, 4, height, width) to one score an action."""

from typing import Annotated, Literal

import torch
from pydantic import Field
from torch import Tensor, nn

from sokoban_agents.config import Section
from sokoban_agents.game.settings import STAY, View
from sokoban_agents.networks.symmetric_network import SymmetricNetwork


class NetworkSettings(Section):
    """A network's architecture. A model file holds this and the weights, and no code."""

    kind: Literal["mlp", "conv", "symmetric", "imitation"] = "mlp"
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
        from sokoban_agents.networks.push_network import PushNetwork

        return PushNetwork(settings.channels, settings.layers)
    crop = view.kind == "board"
    if settings.kind == "symmetric":
        dense, width = _dense(settings.channels, settings.hidden)
        return SymmetricNetwork(
            settings.channels,
            settings.layers,
            nn.Sequential(*dense, nn.Linear(width, 2 if settings.duelling else 1)),
            stay=view.actions > STAY,
            crop=crop,
            duelling=settings.duelling,
        )
    body: nn.Module = nn.Flatten()
    width = view.inputs
    if settings.kind == "conv":
        body = FloorConvolutions(settings.channels, settings.layers, crop)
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

    def __init__(self, channels: int, layers: int, crop: bool) -> None:
        super().__init__()
        self.crop = crop
        self.first = nn.Conv2d(4, channels, 3, padding=1)
        self.rest = nn.ModuleList(
            nn.Conv2d(channels, channels, 3, padding=1) for _ in range(layers)
        )

    def forward(self, planes: Tensor) -> Tensor:
        if self.crop:  # a board's rim is always wall, and is half of a 7x7 board
            planes = planes[:, :, 1:-1, 1:-1]
        floor, player = 1 - planes[:, :1], planes[:, 3:]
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
