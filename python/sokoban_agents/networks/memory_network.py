"""A shallow network that scores moves, and carries its last feature map on to the next move.

    h = blocks(convolve(planes) + recall m),   m' = h / sqrt(mean of h^2 over the channels)

So a plan can spread a few squares further with every move. It knows no rule, only that the first
plane shows walls, and which planes show the boxes and the player.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from sokoban_agents.networks.floor_network import (
    FloorNetwork,
    after_wall,
    exporting,
    list_floor,
    over_planes,
    square_by_square,
)

BOXES, PLAYER = 2, 3
"""Their planes."""

_TINY = 1e-4


class Floor(NamedTuple):
    """Some boards, as a list of their floor squares after one row for the wall."""

    features: Tensor
    taps: Tensor
    places: Tensor
    """Each floor square's place in an array by board, row and column, flattened."""
    owners: Tensor
    """Each floor square's board."""


class Outputs(NamedTuple):
    logits: Tensor
    """By board and move."""
    value_logits: Tensor
    planned: Tensor
    """By floor square: the log-odds that a box will arrive from each direction, then the player."""
    hidden: Tensor
    activity: Tensor


def floor_of(planes: Tensor) -> Floor:
    is_floor = planes[:, 0] == 0
    places = is_floor.flatten().nonzero()[:, 0]
    features = planes.permute(0, 2, 3, 1).flatten(0, 2).index_select(0, places).float()
    features[:, 0] = 1
    return Floor(
        after_wall(features), list_floor(is_floor)[1], places, places // planes[0, 0].numel()
    )


def memory_of(hidden: Tensor) -> Tensor:
    return hidden / (hidden * hidden).mean(dim=1, keepdim=True).add(_TINY).sqrt()


class MemoryNetwork(FloorNetwork):
    """Plays any board size. The memory is zeros when an episode starts."""

    def __init__(self, planes: int, channels: int, layers: int) -> None:
        super().__init__(planes, 0, channels, layers)
        self.memory_channels = channels
        self.recall = nn.Parameter(torch.zeros(channels, channels))

    def judge(self, floor: Floor, memory: Tensor, boards: int) -> Outputs:
        """`memory` has a row for each floor square, and so has the result's `hidden`."""
        seen = floor.features.index_select(0, floor.taps.flatten()).view(len(floor.taps), -1)
        start = torch.addmm(seen @ self.stem, after_wall(memory), self.recall)
        hidden, activity = self.blocks_over_list(start, floor.taps)
        heads = (hidden @ self.heads)[1:]
        boxes, player = floor.features[1:, BOXES], floor.features[1:, PLAYER]
        # The sum lets one stuck box spoil the position, however far it is from the player.
        read = torch.cat(
            [heads[:, :4] * player[:, None], heads[:, 12:] * (boxes + player)[:, None]], 1
        )
        sums = read.new_zeros(boards, 5).index_add(0, floor.owners, read)
        return Outputs(sums[:, :4], sums[:, 4], heads[:, 4:12], hidden[1:], activity / len(seen))

    def forward(self, planes: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        """The moves' logits, and the next memory, which is by board, channel, row and column."""
        if exporting():
            return self._over_planes(planes, memory)
        floor, squares = floor_of(planes), memory.permute(0, 2, 3, 1)
        outputs = self.judge(floor, squares.flatten(0, 2)[floor.places], len(planes))
        after = squares.new_zeros(squares.shape)
        after.flatten(0, 2)[floor.places] = memory_of(outputs.hidden)
        return outputs.logits, after.permute(0, 3, 1, 2)

    def _over_planes(self, planes: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        floor = 1 - planes[:, :1]
        convolve = over_planes(floor)
        seen = convolve(torch.cat([floor, planes[:, 1:] * floor], dim=1), self.stem)
        hidden = self.blocks(seen + square_by_square(memory, self.recall) * floor, convolve)
        logits = square_by_square(hidden, self.heads[:, :4]) * planes[:, PLAYER : PLAYER + 1]
        return logits.sum((2, 3)), memory_of(hidden)
