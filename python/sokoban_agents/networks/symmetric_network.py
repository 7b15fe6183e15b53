"""A convolutional network that is symmetric by construction: turn the board, and its scores turn.

Each square holds features h for each of the four directions, and all directions share their
weights. With m as the greatest h over a square's directions, a layer is

    h <- relu(given + W [h here, h ahead, h behind, m here, m ahead])

where `given` reads the planes here, ahead and behind. An action's score comes from the player's h
for its direction. So the network can learn "a box ahead of me, and a goal beyond that", but not
the look of a whole room.
"""

from functools import cache
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from sokoban_agents.arrays import Ints

_DIRECTIONS, _TAPS = 4, 5
_OPPOSITE = [1, 0, 3, 2]


class SymmetricNetwork(nn.Module):
    """From planes to one score an action. Walls hold zeros, so it plays any board size."""

    def __init__(
        self, channels: int, layers: int, head: nn.Module, stay: bool, crop: bool, duelling: bool
    ) -> None:
        """`head` turns one direction's features into its action's score, and a share of V."""
        super().__init__()
        self.stay, self.crop, self.duelling = stay, crop, duelling
        self.first = nn.Linear(3 * 4, channels)
        self.rest = nn.ModuleList(nn.Linear(_TAPS * channels, channels) for _ in range(layers))
        self.head = head

    def forward(self, planes: Tensor) -> Tensor:
        if self.crop:  # a board's rim is always wall
            planes = planes[:, :, 1:-1, 1:-1]
        height, width = int(planes.shape[2]), int(planes.shape[3])
        taps = torch.from_numpy(_taps(height, width)).to(planes.device)
        # Squares come first and boards second, so that a neighbour is one contiguous block.
        squares = planes.reshape(-1, 4, height * width).permute(2, 0, 1)
        floor, player = 1 - squares[..., :1], squares[..., 3:]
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
        for way, back in enumerate(_OPPOSITE)
    ]
    taps: Ints = np.stack(by_direction, axis=1).astype(np.int64)
    return taps.reshape(_TAPS, _DIRECTIONS, -1)
