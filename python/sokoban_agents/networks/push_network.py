"""A convolutional network that scores pushes, and the fixed layers that turn a push into a move."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from sokoban_agents.arrays import Bools, Floats
from sokoban_agents.jit import kernel
from sokoban_agents.networks.floor_network import (
    TAP_PLACES,
    FloorNetwork,
    after_wall,
    exporting,
    list_floor,
    neighbours,
    over_list,
    over_planes,
    square_by_square,
)
from sokoban_agents.networks.orientations import OPPOSITE_TAPS
from sokoban_agents.networks.sparse_trunk import suits

FEATURES = 8
"""Of a square: floor, goal, box, reachable, and whether its box can be pushed in each direction."""

WALK_COST = 0.1
"""Taken off a push's score for each step needed to get behind the box."""

_SQUARES_AT_ONCE = 2048  # more spill out of the processor's cache, which halves the speed
_NEVER = 1e4
_AHEAD = TAP_PLACES[:4].reshape(4, 1, 3, 3).clone()
_BEHIND = TAP_PLACES[list(OPPOSITE_TAPS[:4])].reshape(4, 1, 3, 3)
_CROSS = TAP_PLACES.sum(0).reshape(1, 1, 3, 3)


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


class PushNetwork(FloorNetwork):
    """Plays any board size."""

    def __init__(self, channels: int, layers: int) -> None:
        super().__init__(FEATURES - 4, 1, channels, layers)

    def judge(self, features: Tensor, taps: Tensor, with_activity: bool = False) -> Heads:
        """The heads for a list of squares, worked out in the precision of `features`."""
        convolve, activity = over_list(taps), None
        start = convolve(features, self.stem.to(features.dtype))
        if with_activity or suits(start, self.trunk):
            hidden, activity = self.blocks_over_list(start, taps)
        else:
            hidden = self.blocks(start, convolve)
        heads = hidden.float() @ self.heads
        return Heads(heads[:, :4], heads[:, 4:8], heads[:, 8:12], heads[:, 12], activity)

    def forward(
        self, planes: Tensor, score_pushes: Callable[[Tensor], Any] | None = None
    ) -> Tensor:
        """Scores for the four moves: the best is the next step towards the best push.

        `score_pushes` may stand in for that method, to cache its answers.
        """
        # The outermost squares of a board are always wall.
        wall, goal, box, player = (planes[:, plane : plane + 1, 1:-1, 1:-1] for plane in range(4))
        floor = 1 - wall
        free = floor - box
        steps = _steps_from(player, free)
        reach = (steps < _NEVER / 2).float()
        legal = box * _ahead(free) * _behind(reach)
        features = torch.cat([floor, goal, box, reach, legal], dim=1)
        if exporting():
            scores = self._score_planes(features)
        else:
            scores = torch.as_tensor((score_pushes or self.score_pushes)(features))
        scores = torch.where(legal > 0, scores - WALK_COST * _behind(steps), -_NEVER)
        return _moves_towards(_best_of(scores) * legal, player, free)

    def score_pushes(self, features: Tensor) -> Tensor:
        """By board, direction, row and column."""
        floor = max(1, int(features[:, 0].sum()))
        parts = torch.split(features, max(1, _SQUARES_AT_ONCE * len(features) // floor))
        scores: Tensor = torch.cat([self._score_floor(part) for part in parts])
        return scores

    def _score_planes(self, features: Tensor) -> Tensor:
        convolve = over_planes(features[:, :1])
        hidden = self.blocks(convolve(features, self.stem), convolve)
        return square_by_square(hidden, self.heads[:, :4])

    def _score_floor(self, features: Tensor) -> Tensor:
        floor = features[:, 0] > 0
        rows, taps = list_floor(floor)
        squares, convolve = after_wall(features.permute(0, 2, 3, 1)[floor]), over_list(taps)
        # Rounding breaks exact ties, and a stored model must keep its play: so no sparse trunk.
        hidden = self.blocks(convolve(squares, self.stem), convolve)
        scores: Tensor = (hidden @ self.heads)[:, :4]
        return scores[rows].permute(0, 3, 1, 2)


def _ahead(plane: Tensor) -> Tensor:
    """For each direction, the value one square further that way."""
    if exporting():
        return functional.conv2d(plane, _AHEAD.to(plane), padding=1)
    return torch.cat(neighbours(plane), dim=1)  # slices are several times quicker


def _behind(plane: Tensor) -> Tensor:
    if exporting():
        return functional.conv2d(plane, _BEHIND.to(plane), padding=1)
    return _ahead(plane)[:, list(OPPOSITE_TAPS[:4])]


def _steps_from(source: Tensor, free: Tensor) -> Tensor:
    """Walking distances by a flood fill of fixed length; _NEVER where it does not arrive."""
    height, width = int(free.shape[2]), int(free.shape[3])
    rounds = min(height * width, 3 * (height + width))  # enough for any walk in a 10x10 level
    if not exporting():
        sources, frees = (one[:, 0].cpu().numpy() > 0 for one in (source, free))
        return torch.from_numpy(_breadth_first(sources, frees, rounds))[:, None].to(free)
    flooded = rounds_wet = source
    for _ in range(rounds):
        flooded = functional.conv2d(flooded, _CROSS.to(free), padding=1).clamp(0, 1) * free
        rounds_wet = rounds_wet + flooded
    return torch.where(flooded > 0, rounds + 1 - rounds_wet, _NEVER)


@kernel
def _breadth_first(sources: Bools, free: Bools, rounds: int) -> Floats:
    """The same distances, far sooner."""
    boards, height, width = free.shape
    steps = np.full(free.shape, _NEVER, np.float32)
    queue = np.empty(height * width, np.int64)
    for board in range(boards):
        done = count = 0
        for square in range(height * width):
            row, column = divmod(square, width)
            if sources[board, row, column] and free[board, row, column]:
                steps[board, row, column], queue[count] = 0, square
                count += 1
        while done < count:
            row, column = divmod(queue[done], width)
            further, done = steps[board, row, column] + 1, done + 1
            for y, x in (
                (row - 1, column),
                (row + 1, column),
                (row, column - 1),
                (row, column + 1),
            ):
                is_open = 0 <= y < height and 0 <= x < width and free[board, y, x]
                if is_open and further <= rounds and steps[board, y, x] == _NEVER:
                    steps[board, y, x], queue[count] = further, y * width + x
                    count += 1
    return steps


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
