"""A convolutional network that scores pushes, and the fixed layers that turn a push into a move.

Each convolution reads a square and its four neighbours, and walls hold zeros. So one set of
weights runs in two ways with one result: over whole planes, which is what exports, and over a
list of floor squares alone, which is three times quicker on Boxoban and mixes board sizes.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from sokoban_agents.networks.orientations import OPPOSITE_TAPS, TAPS
from sokoban_agents.networks.sparse_trunk import activity_of, sparse_trunk, suits

FEATURES = 8
"""Of a square: floor, goal, box, reachable, and whether its box can be pushed in each direction."""

WALK_COST = 0.1
"""Taken off a push's score for each step needed to get behind the box."""

_SQUARES_AT_ONCE = 2048  # more spill out of the processor's cache, which halves the speed
_NEVER = 1e4
with torch.device("cpu"):  # a model's loader may import this under another default device
    _TAP_PLACES = torch.eye(9)[[1, 7, 3, 5, 4]]
    _AHEAD = _TAP_PLACES[:4].reshape(4, 1, 3, 3).clone()
    _BEHIND = _TAP_PLACES[list(OPPOSITE_TAPS[:4])].reshape(4, 1, 3, 3)
    _CROSS = _TAP_PLACES.sum(0).reshape(1, 1, 3, 3)


class Heads(NamedTuple):
    """What the network says of each square. The first three have a column for each direction.

    These are imitation's meanings. `push_q` keeps its values in `fatal` and `pushes_left`.
    """

    push: Tensor
    """A score for pushing the square's box; a softmax over legal pushes is the policy."""
    fatal: Tensor
    """The log-odds that the push loses the level."""
    planned: Tensor
    """The log-odds that the solution makes this push at some time."""
    pushes_left: Tensor
    """Adds up, over the squares with a box, to the pushes left."""
    activity: Tensor | None = None
    """Each block's `activity_of`. The less there is, the quicker a CPU runs the network."""


class PushNetwork(nn.Module):
    """Residual convolutions with no bias, which keeps the walls at zero. Plays any board size."""

    def __init__(self, channels: int, layers: int) -> None:
        super().__init__()
        self.stem = nn.Parameter(torch.randn(TAPS * FEATURES, channels) / FEATURES**0.5)
        # Each block's second layer starts at zero, so a deep network starts as a shallow one.
        blocks = torch.zeros(layers // 2, 2, TAPS * channels, channels)
        blocks[:, 0].normal_(std=(TAPS * channels) ** -0.5)
        self.trunk = nn.Parameter(blocks.flatten(0, 1))
        self.heads = nn.Parameter(torch.zeros(channels, 13))

    def judge(self, features: Tensor, taps: Tensor, with_activity: bool = False) -> Heads:
        """The heads for a list of squares, worked out in the precision of `features`.

        `taps[square]` are the rows of its neighbours and itself. Row 0 is the wall: all zeros.
        """
        convolve = _over_list(taps)
        if suits(features, self.trunk):
            hidden, activity = sparse_trunk(convolve(features, self.stem), self.trunk, taps)
            return self._heads(hidden, activity if with_activity else None)
        if not with_activity:
            return self._heads(self._trunk(features, convolve))
        passed: list[Tensor] = []
        hidden = self._trunk(features, convolve, passed.append)
        return self._heads(hidden, torch.stack([*map(activity_of, passed)]))

    def _heads(self, hidden: Tensor, activity: Tensor | None = None) -> Heads:
        heads = hidden.float() @ self.heads
        return Heads(heads[:, :4], heads[:, 4:8], heads[:, 8:12], heads[:, 12], activity)

    def forward(self, planes: Tensor) -> Tensor:
        """Scores for the four moves: the best is the next step towards the best push."""
        # The outermost squares of a board are always wall.
        wall, goal, box, player = (planes[:, plane : plane + 1, 1:-1, 1:-1] for plane in range(4))
        floor = 1 - wall
        free = floor - box
        steps = _steps_from(player, free)
        reach = (steps < _NEVER / 2).float()
        legal = box * _ahead(free) * _behind(reach)
        features = torch.cat([floor, goal, box, reach, legal], dim=1)
        if _exporting():
            scores = self._score_planes(features)
        else:
            parts = features.split(max(1, _SQUARES_AT_ONCE // floor[0].numel()))
            scores = torch.cat([self._score_floor(part) for part in parts])
        scores = torch.where(legal > 0, scores - WALK_COST * _behind(steps), -_NEVER)
        return _moves_towards(_best_of(scores) * legal, player, free)

    def _score_planes(self, features: Tensor) -> Tensor:
        floor = features[:, :1]

        def convolve(squares: Tensor, weight: Tensor) -> Tensor:
            return functional.conv2d(squares, _as_kernel(weight), padding=1) * floor

        hidden = self._trunk(features, convolve)
        return functional.conv2d(hidden, self.heads[:, :4].t()[:, :, None, None])

    def _score_floor(self, features: Tensor) -> Tensor:
        floor = features[:, 0] > 0
        rows = floor.flatten().cumsum(0).view_as(floor) * floor
        edged = functional.pad(rows, (1, 1, 1, 1))
        around = edged[:, :-2, 1:-1], edged[:, 2:, 1:-1], edged[:, 1:-1, :-2], edged[:, 1:-1, 2:]
        listed = features.permute(0, 2, 3, 1)[floor], torch.stack([*around, rows], dim=3)[floor]
        squares, taps = (functional.pad(part, (0, 0, 1, 0)) for part in listed)
        # Rounding breaks exact ties, and a stored model must keep its play: so no sparse trunk.
        heads = self._heads(self._trunk(squares, _over_list(taps)))
        return heads.push[rows].permute(0, 3, 1, 2)

    def _trunk(
        self,
        features: Tensor,
        convolve: Callable[[Tensor, Tensor], Tensor],
        on_activation: Callable[[Tensor], object] = id,
    ) -> Tensor:
        hidden = convolve(features, self.stem.to(features.dtype))
        trunk = self.trunk.to(features.dtype)
        # `unbind` has the cheaper gradient, but exports as Split.
        weights = [trunk[i] for i in range(len(trunk))] if _exporting() else trunk.unbind()
        for first, second in zip(weights[::2], weights[1::2], strict=True):
            on_activation(inner := convolve(hidden, first).relu())
            hidden = hidden + convolve(inner, second)
        return hidden


def _over_list(taps: Tensor) -> Callable[[Tensor, Tensor], Tensor]:
    ahead, behind = taps.flatten(), taps[:, list(OPPOSITE_TAPS)].flatten()
    return lambda squares, weight: _ListConvolution.apply(squares, weight, ahead, behind)  # type: ignore[no-untyped-call]


class _ListConvolution(torch.autograd.Function):
    """Neighbours are mutual, so the gradient is gathered too, which is far quicker than adding."""

    @staticmethod
    def forward(ctx, squares: Tensor, weight: Tensor, ahead: Tensor, behind: Tensor) -> Tensor:  # type: ignore[no-untyped-def]
        ctx.save_for_backward(squares, weight, behind)
        return squares.index_select(0, ahead).view(len(squares), -1) @ weight

    @staticmethod
    def backward(ctx, gradient: Tensor) -> tuple[Tensor, Tensor, None, None]:  # type: ignore[no-untyped-def]
        squares, weight, behind = ctx.saved_tensors
        gradient[0] = 0
        around = gradient.index_select(0, behind).view(len(squares), -1)
        inputs, outputs = squares.shape[1], weight.shape[1]
        backwards = weight.view(TAPS, inputs, outputs).transpose(1, 2).reshape(-1, inputs)
        by_tap = (squares.t() @ around).view(inputs, TAPS, outputs).transpose(0, 1)
        return around @ backwards, by_tap.reshape(-1, outputs), None, None


def _exporting() -> bool:
    """An exported graph has fixed shapes and no branches, so it takes no shortcuts."""
    return bool(torch.jit.is_tracing())  # type: ignore[attr-defined, no-untyped-call]


def _as_kernel(weight: Tensor) -> Tensor:
    """A weight for the list of squares, as a 3x3 kernel with empty corners."""
    outputs = int(weight.shape[1])
    by_tap = weight.reshape(TAPS, -1, outputs).permute(2, 1, 0)
    return (by_tap @ _TAP_PLACES.to(weight)).reshape(outputs, -1, 3, 3)


def _ahead(plane: Tensor) -> Tensor:
    """For each direction, the value one square further that way."""
    return functional.conv2d(plane, _AHEAD.to(plane), padding=1)


def _behind(plane: Tensor) -> Tensor:
    return functional.conv2d(plane, _BEHIND.to(plane), padding=1)


def _steps_from(source: Tensor, free: Tensor) -> Tensor:
    """Walking distances by a flood fill of fixed length; _NEVER where it does not arrive."""
    height, width = int(free.shape[2]), int(free.shape[3])
    rounds = min(height * width, 3 * (height + width))  # enough for any walk in a 10x10 level
    flooded = rounds_wet = source
    for done in range(rounds):
        before = flooded
        flooded = functional.conv2d(flooded, _CROSS.to(free), padding=1).clamp(0, 1) * free
        if not _exporting() and torch.equal(before, flooded):
            rounds_wet = rounds_wet + (rounds - done) * flooded
            break
        rounds_wet = rounds_wet + flooded
    return torch.where(flooded > 0, rounds + 1 - rounds_wet, _NEVER)


def _best_of(scores: Tensor) -> Tensor:
    """1 at each board's highest score, and 0 elsewhere."""
    flat = scores.flatten(1)
    places = torch.arange(int(flat.shape[1]), device=flat.device)
    return (places == flat.argmax(1, keepdim=True)).float().reshape_as(scores)


def _moves_towards(push: Tensor, player: Tensor, free: Tensor) -> Tensor:
    """1 for the move that makes `push`, else minus the steps still to walk after each move."""
    stand = functional.conv2d(push, _AHEAD.to(push), padding=1, groups=4)
    nearness = _NEVER - _steps_from(stand.sum(1, keepdim=True), free)
    return (torch.where(stand > 0, 1.0, _ahead(nearness) - _NEVER) * player).sum((2, 3))
