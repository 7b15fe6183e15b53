"""gym-sokoban's two arrays: `room_fixed` has what never moves, and `room_state` all that shows."""

from typing import Any

import numpy as np

from sokoban_agents.arrays import Ints
from sokoban_agents.errors import SokobanError
from sokoban_agents.render.boards import KINDS

WALL, FLOOR, GOAL, PLACED_BOX, BOX, PLAYER, PLAYER_ON_GOAL = range(len(KINDS))

_FIXED = np.array([WALL, FLOOR, GOAL, GOAL, FLOOR, FLOOR, GOAL], np.int64)


def arrays_of(kinds: Ints) -> tuple[Ints, Ints]:
    """The fixed array and the state. A state shows the player alike on a goal and off it."""
    return _FIXED[kinds], np.minimum(kinds, PLAYER).astype(np.int64)


def kinds_of(state: Any, fixed: Any = None) -> Ints:
    """The kind of each square, checked, since programs assign these arrays themselves."""
    try:
        kinds = np.array(state, np.int64, order="C")
    except (TypeError, ValueError):
        kinds = np.zeros(0, np.int64)
    if kinds.ndim != 2 or not kinds.size or kinds.view(np.uint64).max() >= len(KINDS):
        raise SokobanError("room_state is a grid of the numbers 0 to 6.")
    if fixed is not None:
        if np.shape(fixed) != kinds.shape:
            raise SokobanError(f"room_fixed is {np.shape(fixed)}, but room_state {kinds.shape}.")
        kinds[(kinds == PLAYER) & np.equal(fixed, GOAL)] = PLAYER_ON_GOAL
    return kinds
