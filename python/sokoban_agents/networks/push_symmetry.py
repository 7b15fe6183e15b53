"""Weights that give the same answer in all eight orientations of a board.

Turning or mirroring a board only reorders the four directions. Hidden channels are plain, or
come in fours that are reordered likewise. The weights that such a reordering exchanges form an
orbit; if each orbit holds one value, the network is symmetric, and one position teaches what
its eight orientations would.
"""

import torch
from torch import Tensor

_REORDERINGS = torch.tensor(
    [
        [*first, *second]
        for one, other in (((0, 1), (2, 3)), ((2, 3), (0, 1)))
        for first in (one, one[::-1])
        for second in (other, other[::-1])
    ]
)


class Orbits:
    """The orbits of a weight matrix, or of each in a stack of them."""

    def __init__(self, rows: Tensor, columns: Tensor) -> None:
        """`rows[k]` and `columns[k]` say where orientation k sends each row and column."""
        places = rows[:, :, None] * columns.shape[1] + columns[:, None, :]
        self._first = places.amin(0).flatten()
        self._size = torch.bincount(self._first)[self._first]

    def copied(self, weight: Tensor) -> Tensor:
        """`weight` with the first value of each orbit in all its places."""
        return weight.reshape(-1, len(self._first))[:, self._first].view_as(weight)

    def averaged(self, gradient: Tensor) -> Tensor:
        flat = gradient.reshape(-1, len(self._first))
        sums = torch.zeros_like(flat).index_add_(1, self._first, flat)
        return (sums[:, self._first] / self._size).view_as(gradient)


def orbits_of(channels: int, device: torch.device) -> dict[str, Orbits]:
    """The orbits of each weight of an `ImitationNetwork`, by name."""
    fours = 3 * channels // 16
    hidden = _channels(channels - 4 * fours, fours)
    features, heads = _channels(4, 1), torch.cat([_channels(0, 3), _channels(1, 0) + 12], dim=1)
    shapes = {
        "stem": (_tapped(features), hidden),
        "trunk": (_tapped(hidden), hidden),
        "heads": (hidden, heads),
    }
    return {name: Orbits(a.to(device), b.to(device)) for name, (a, b) in shapes.items()}


def _channels(plain: int, fours: int) -> Tensor:
    groups = [plain + 4 * four + _REORDERINGS for four in range(fours)]
    return torch.cat([torch.arange(plain).expand(8, -1), *groups], dim=1)


def _tapped(channels: Tensor) -> Tensor:
    """The rows of a convolution: the channels of four neighbours, then of the square itself."""
    taps = torch.cat([_REORDERINGS, torch.full((8, 1), 4)], dim=1)
    return (taps[:, :, None] * channels.shape[1] + channels[:, None, :]).flatten(1)
