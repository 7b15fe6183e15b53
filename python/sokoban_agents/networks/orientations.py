"""The symmetries of an observation, and what they do to the actions."""

from functools import cache
from typing import NamedTuple

import numpy as np

from sokoban_agents.arrays import Ints
from sokoban_agents.levels import orient

TAPS = 5
"""The squares that a convolution reads: up, down, left, right, and the square itself."""

OPPOSITE_TAPS = (1, 0, 3, 2, 4)

_COMPASS = np.array([[-1, 0, -1], [2, 4, 3], [-1, 1, -1]])  # where each action leads


class Orientations(NamedTuple):
    """Eight rows for a square observation; four for any other, which cannot be turned."""

    numbers: Ints
    """`flat[numbers[k]]` is a flat observation in orientation k."""
    actions: Ints
    """Action a becomes `actions[k, a]` there."""


@cache
def orientations(shape: tuple[int, ...], actions: int) -> Orientations:
    """The orientations of observations of this shape."""
    count = 8 if shape[-1] == shape[-2] else 4
    places = np.arange(np.prod(shape)).reshape(shape)
    turned = [
        [_COMPASS[orient(_COMPASS, k) == action].item() for action in range(actions)]
        for k in range(count)
    ]
    numbers = np.stack([orient(places, k).ravel() for k in range(count)])
    return Orientations(numbers.astype(np.int64), np.array(turned, np.int64))
