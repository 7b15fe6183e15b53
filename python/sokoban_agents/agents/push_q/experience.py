"""What one round of play saw: its positions, the network's values, and where pushes led.

A push is numbered `4 * box + direction` here, with a position's boxes counted row by row.
"""

from collections.abc import Callable

import numpy as np

from sokoban_agents.arrays import Bools, Bytes, Floats, Ints
from sokoban_agents.envs.observations import grid_of
from sokoban_agents.levels import BOX, PLAYER

UNTRIED, LOST, WON = -1, -2, -3
"""In place of the position that a push led to."""

Judge = Callable[[Bytes, Ints], Floats]
"""From grids and the squares of their boxes, to the value of each push."""


def boxes_of(grids: Bytes, most: int) -> Ints:
    """The squares of each grid's boxes. Square 0, a wall, stands in for those that it lacks."""
    has_box = grids.reshape(len(grids), -1) & BOX != 0
    squares = np.argsort(~has_box, axis=1, kind="stable")[:, :most]
    boxes: Ints = squares * np.take_along_axis(has_box, squares, axis=1)
    return boxes


def actions_of(boxes: Ints) -> Ints:
    """The environment's number for each push."""
    actions: Ints = 4 * boxes[:, :, None] + np.arange(4)
    return actions.reshape(len(boxes), -1)


class Experience:
    """The weights stay as they are for a round, so each position is judged only once."""

    def __init__(
        self, capacity: int, shape: tuple[int, int], most_boxes: int, judge: Judge
    ) -> None:
        self._judge, self._most_boxes = judge, most_boxes
        self._numbers: dict[bytes, int] = {}
        by_push = capacity, 4 * most_boxes
        self.grids = np.zeros((capacity, *shape), np.uint8)
        self.actions, self.legal = np.zeros(by_push, np.int32), np.zeros(by_push, np.bool_)
        self.values, self.rewards = np.zeros((2, *by_push), np.float32)
        self.led_to = np.full(by_push, UNTRIED, np.int32)

    def __len__(self) -> int:
        return len(self._numbers)

    def numbers_of(self, observations: Bytes, masks: Bools) -> Ints:
        """A number for each position, which is the same wherever the player has walked."""
        if not len(observations):
            return np.zeros(0, np.int64)
        grids = grid_of(observations.swapaxes(0, 1))
        boxes = boxes_of(grids, self._most_boxes)
        actions = actions_of(boxes)
        legal = np.take_along_axis(masks, actions, axis=1) & (actions >= 4)
        keys = np.hstack([grids.reshape(len(grids), -1) & ~np.uint8(PLAYER), legal])
        known = len(self)
        numbers = np.array([self._numbers.setdefault(key.tobytes(), len(self)) for key in keys])
        if len(self) > known:
            new = slice(known, len(self))
            rows = np.unique(numbers, return_index=True)[1][known - len(self) :]
            self.grids[new], self.actions[new], self.legal[new] = (
                grids[rows],
                actions[rows],
                legal[rows],
            )
            self.values[new] = self._judge(grids[rows], boxes[rows]) * legal[rows]
        return numbers
