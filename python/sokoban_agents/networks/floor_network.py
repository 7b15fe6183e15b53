"""Residual convolutions over a board's floor, on which the push and memory networks are built.

Each convolution reads a square and its four neighbours, and walls hold zeros. So one set of
weights runs in two ways with one result: over whole planes, which is what exports, and over a
list of floor squares alone, which is three times quicker on Boxoban and mixes board sizes.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from sokoban_agents.networks.orientations import OPPOSITE_TAPS, TAPS
from sokoban_agents.networks.sparse_trunk import activity_of, sparse_trunk, suits

Convolution = Callable[[Tensor, Tensor], Tensor]

_TINY = 1e-6
_LARGE = 2.0
with torch.device("cpu"):  # a model's loader may import this under another default device
    TAP_PLACES = torch.eye(9)[[1, 7, 3, 5, 4]]
    """Where each tap lies in a flat 3x3 kernel."""


class FloorNetwork(nn.Module):
    """A stem, a trunk and heads, all with no bias, which keeps the walls at zero.

    A square's features are `plain` numbers, and then `fours` groups with one for each direction.
    Its heads are three such groups, and then one plain number.
    """

    def __init__(self, plain: int, fours: int, channels: int, layers: int) -> None:
        super().__init__()
        self.features, features = (plain, fours), plain + 4 * fours
        self.stem = nn.Parameter(torch.randn(TAPS * features, channels) / features**0.5)
        # Each block's second layer starts at zero, so a deep network starts as a shallow one.
        blocks = torch.zeros(layers // 2, 2, TAPS * channels, channels)
        blocks[:, 0].normal_(std=(TAPS * channels) ** -0.5)
        self.trunk = nn.Parameter(blocks.flatten(0, 1))
        self.heads = nn.Parameter(torch.zeros(channels, 13))

    def blocks(
        self, hidden: Tensor, convolve: Convolution, on_activation: Callable[[Tensor], object] = id
    ) -> Tensor:
        """h <- h + convolve(relu(convolve(h, first)), second), for each block of the trunk."""
        trunk = self.trunk.to(hidden.dtype)
        # `unbind` has the cheaper gradient, but exports as Split.
        weights = [trunk[i] for i in range(len(trunk))] if exporting() else trunk.unbind()
        for first, second in zip(weights[::2], weights[1::2], strict=True):
            on_activation(inner := convolve(hidden, first).relu())
            hidden = hidden + convolve(inner, second)
        return hidden

    def blocks_over_list(self, hidden: Tensor, taps: Tensor) -> tuple[Tensor, Tensor]:
        """`blocks` for a list of squares, in the quickest way, and each block's `activity_of`."""
        if suits(hidden, self.trunk):
            return sparse_trunk(hidden, self.trunk, taps)
        passed: list[Tensor] = []
        hidden = self.blocks(hidden, over_list(taps), passed.append)
        return hidden, torch.stack([*map(activity_of, passed)])


def list_floor(floor: Tensor) -> tuple[Tensor, Tensor]:
    """For true and false by board, row and column: each square's row in the list, and the taps.

    `taps[row]` are the rows of a square's neighbours and itself. Row 0 is the wall: all zeros.
    """
    rows = floor.flatten().cumsum(0).view_as(floor) * floor
    return rows, after_wall(torch.stack([*neighbours(rows), rows], dim=3)[floor])


def neighbours(planes: Tensor) -> tuple[Tensor, ...]:
    """What lies up, down, left and right of each square, with zeros beyond the edge."""
    edged = functional.pad(planes, (1, 1, 1, 1))
    up, down = edged[..., :-2, 1:-1], edged[..., 2:, 1:-1]
    return up, down, edged[..., 1:-1, :-2], edged[..., 1:-1, 2:]


def after_wall(squares: Tensor) -> Tensor:
    return functional.pad(squares, (0, 0, 1, 0))


def over_planes(floor: Tensor) -> Convolution:
    def convolve(squares: Tensor, weight: Tensor) -> Tensor:
        outputs = int(weight.shape[1])
        by_tap = weight.reshape(TAPS, -1, outputs).permute(2, 1, 0)
        kernel = (by_tap @ TAP_PLACES.to(weight)).reshape(outputs, -1, 3, 3)
        return functional.conv2d(squares, kernel, padding=1) * floor

    return convolve


def square_by_square(planes: Tensor, weight: Tensor) -> Tensor:
    """`squares @ weight`, over planes."""
    return functional.conv2d(planes, weight.t()[:, :, None, None])


def over_list(taps: Tensor) -> Convolution:
    ahead, behind = taps.flatten(), taps[:, list(OPPOSITE_TAPS)].flatten()
    return lambda squares, weight: _ListConvolution.apply(squares, weight, ahead, behind)  # type: ignore[no-untyped-call]


class _ListConvolution(torch.autograd.Function):
    """Neighbours are mutual, so the gradient is gathered too, which is far quicker than adding."""

    @staticmethod
    def forward(ctx: Any, squares: Tensor, weight: Tensor, ahead: Tensor, behind: Tensor) -> Tensor:
        ctx.save_for_backward(squares, weight, behind)
        return squares.index_select(0, ahead).view(len(squares), -1) @ weight

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None, None]:
        squares, weight, behind = ctx.saved_tensors
        gradient[0] = 0
        around = gradient.index_select(0, behind).view(len(squares), -1)
        inputs, outputs = squares.shape[1], weight.shape[1]
        backwards = weight.view(TAPS, inputs, outputs).transpose(1, 2).reshape(-1, inputs)
        by_tap = (squares.t() @ around).view(inputs, TAPS, outputs).transpose(0, 1)
        return around @ backwards, by_tap.reshape(-1, outputs), None, None


def exporting() -> bool:
    """An exported graph has fixed shapes and no branches, so it takes no shortcuts."""
    return bool(torch.jit.is_tracing())  # type: ignore[attr-defined, no-untyped-call]


def plan_loss(logits: Tensor, plans: Tensor, owners: Tensor, won: Tensor) -> Tensor:
    """The cross-entropy of what will yet happen on each square, in the positions that were won.

    Bit k of a square's plan is the label for column k of its logits. `owners` are the positions.
    """
    labels = plans[:, None] >> torch.arange(logits.shape[1], device=plans.device) & 1
    errors = functional.binary_cross_entropy_with_logits(logits, labels.float(), reduction="none")
    sizes = torch.bincount(owners, minlength=len(won))
    return (won / (sizes * len(won)))[owners] @ errors.mean(dim=1)


def density_loss(activity: Tensor, wanted: float) -> Tensor:
    """Draws the share d of squares on which each ReLU is open towards `wanted`.

    `activity` is each block's `activity_of`, over the number of squares, and the penalty on a
    channel's mean output is max(-1, 1 - wanted / d). A CPU skips the zeros, so busy channels are
    pressed down. Rare ones are lifted, since a ReLU that never opens has no gradient, and is lost
    for good. Large outputs take the full penalty, or else a rare channel could lower the loss
    without limit by growing.
    """
    outputs, densities = activity.unbind(dim=1)
    penalties: Tensor = (1 - wanted / (densities.detach() + _TINY)).clamp(min=-1)
    return (penalties.masked_fill(outputs > _LARGE * densities, 1) * outputs).sum()
