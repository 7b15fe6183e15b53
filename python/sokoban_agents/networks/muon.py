"""Gradient descent that keeps a floor network the same in all eight orientations of a board.

Turning or mirroring a board only reorders the four directions. Hidden channels are plain, or
come in fours that are reordered likewise. The weights that such a reordering exchanges form an
orbit; if each orbit holds one value, the network is symmetric, and one position teaches what
its eight orientations would.
"""

from typing import Any

import torch
from torch import Tensor

from sokoban_agents.networks.floor_network import FloorNetwork

_MOMENTUM = 0.9
_WEIGHT_DECAY = 0.02
_ADAM_SHARE = 0.2  # of the learning rate
_WARM_UP, _COOL_DOWN = 0.02, 0.7  # shares of the run
_REORDERINGS = torch.tensor(
    [
        [*first, *second]
        for one, other in (((0, 1), (2, 3)), ((2, 3), (0, 1)))
        for first in (one, one[::-1])
        for second in (other, other[::-1])
    ]
)


def rate_share(done: float) -> float:
    """How much of the learning rate to use, once this share of a run is done."""
    return max(0.0, min(1.0, done / _WARM_UP, (1 - done) / _COOL_DOWN))


def orthogonalised(matrices: Tensor, precision: torch.dtype) -> Tensor:
    """Each tall matrix with its singular values brought near 1, by Newton-Schulz iteration.

    X <- aX + X(bA + cA^2), where A = X'X, with the constants of Keller Jordan's Muon.
    """
    x: Tensor = (matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-9)).to(precision)
    for _ in range(5):
        gram = x.mT @ x
        x = x.baddbmm(x, gram.baddbmm(gram, gram, beta=-4.775, alpha=2.0315), beta=3.4445)
    return x.float()


class Muon:
    """Muon for the trunk and Adam for the rest, on weights that it can keep symmetric."""

    def __init__(
        self, network: FloorNetwork, precision: torch.dtype = torch.float32, symmetric: bool = True
    ) -> None:
        self.network, self.precision = network, precision
        self._orbits = _orbits_of(network, 8 if symmetric else 1)
        rest = [weight for weight in network.parameters() if weight is not network.trunk]
        self._adam = torch.optim.Adam(rest, betas=(0.9, 0.98))
        self._momentum = torch.zeros_like(network.trunk)
        for name, weight in network.named_parameters():
            weight.data = self._orbits[name].copied(weight.data)

    def descend(self, loss: Tensor, learning_rate: float) -> None:
        names, weights = zip(*self.network.named_parameters(), strict=True)
        gradients = torch.autograd.grad(loss, weights)
        for name, weight, gradient in zip(names, weights, gradients, strict=True):
            weight.grad = self._orbits[name].averaged(gradient)
        torch.nn.utils.clip_grad_norm_(weights, 1.0)
        self._adam.param_groups[0]["lr"] = _ADAM_SHARE * learning_rate
        self._adam.step()
        self._step_trunk(learning_rate)

    @torch.no_grad()
    def _step_trunk(self, learning_rate: float) -> None:
        trunk = self.network.trunk
        assert trunk.grad is not None
        self._momentum.lerp_(trunk.grad, 1 - _MOMENTUM)
        step = orthogonalised(trunk.grad.lerp(self._momentum, _MOMENTUM), self.precision)
        trunk.mul_(1 - learning_rate * _WEIGHT_DECAY)
        trunk.sub_(self._orbits["trunk"].copied(step), alpha=learning_rate)  # despite rounding

    def state(self) -> dict[str, Any]:
        return {
            "network": self.network.state_dict(),
            "adam": self._adam.state_dict(),
            "momentum": self._momentum,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.network.load_state_dict(state["network"])
        self._adam.load_state_dict(state["adam"])
        self._momentum.copy_(state["momentum"])


class _Orbits:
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


def _orbits_of(network: FloorNetwork, orientations: int) -> dict[str, _Orbits]:
    """The orbits of each weight that a network may have, by name."""
    channels, device = len(network.heads), network.heads.device
    fours = 3 * channels // 16
    hidden = _channels(channels - 4 * fours, fours)
    heads = torch.cat([_channels(0, 3), _channels(1, 0) + 12], dim=1)
    shapes = {
        "stem": (_tapped(_channels(*network.features)), hidden),
        "recall": (hidden, hidden),
        "trunk": (_tapped(hidden), hidden),
        "heads": (hidden, heads),
    }
    return {
        name: _Orbits(rows[:orientations].to(device), columns[:orientations].to(device))
        for name, (rows, columns) in shapes.items()
    }


def _channels(plain: int, fours: int) -> Tensor:
    groups = [plain + 4 * four + _REORDERINGS for four in range(fours)]
    return torch.cat([torch.arange(plain).expand(8, -1), *groups], dim=1)


def _tapped(channels: Tensor) -> Tensor:
    """The rows of a convolution: the channels of four neighbours, then of the square itself."""
    taps = torch.cat([_REORDERINGS, torch.full((8, 1), 4)], dim=1)
    return (taps[:, :, None] * channels.shape[1] + channels[:, None, :]).flatten(1)
