"""gym-sokoban's two arrays of a room, and new rooms from our generator."""

import operator
import random
from typing import Any

import numpy as np

from sokoban_agents.arrays import Ints
from sokoban_agents.errors import SokobanError
from sokoban_agents.generator.generate import Endless
from sokoban_agents.render.boards import KINDS

# gym-sokoban's two arrays: `room_fixed` has what never moves, and `room_state` all that shows.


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


# New rooms, from our generator.


__all__ = ["generate_room"]

_Square = tuple[int, int]
_Room = tuple[Ints, Ints, dict[_Square, _Square]]

_TRIES = 200
_KIND_OF_FLAGS = np.zeros(16, np.int64)
_KIND_OF_FLAGS[list(KINDS)] = range(len(KINDS))


class _NoRoomError(SokobanError, RuntimeError):
    """Programs written for gym-sokoban catch RuntimeError."""


def generate_room(
    dim: tuple[int, int] = (13, 13),
    p_change_directions: float = 0.35,
    num_steps: int = 25,
    num_boxes: int = 3,
    tries: int = 4,
    second_player: bool = False,
) -> _Room:
    """A solvable level with every box off the goals: `room_fixed`, `room_state` and {goal: box}.

    It draws from the global `random` and `np.random`, so seeding both fixes it.
    `p_change_directions`, `num_steps` and `tries` steer gym-sokoban's own method, and ours has no
    use for them.
    """
    one_player(second_player)
    seed = random.getrandbits(64) ^ int(np.random.randint(2**31))
    return room_from(seed, dim, num_boxes)


def one_player(second_player: bool) -> None:
    if second_player:
        raise SokobanError("The stand-in has no second player. That game has other rules.")


def sides_of(dim: Any) -> tuple[int, int]:
    try:
        rows, columns = map(operator.index, dim)
    except (TypeError, ValueError):
        raise SokobanError(
            f"A room's size is its rows and columns, as in (10, 10), not {dim!r:.60}."
        ) from None
    return rows, columns


def room_from(generator: int, dim: Any, num_boxes: int) -> _Room:
    rows, columns = sides_of(dim)
    try:
        endless = Endless({"size": rows, "columns": columns, "boxes": num_boxes})
        for _ in range(_TRIES):
            grid, generator = endless.grid_from(generator)
            fixed, state = arrays_of(_KIND_OF_FLAGS[grid])
            if PLACED_BOX not in state:
                goals, boxes = np.argwhere(fixed == GOAL), np.argwhere(state == BOX)
                pairs = zip(map(tuple, goals.tolist()), map(tuple, boxes.tolist()), strict=True)
                return fixed, state, dict(pairs)
    except SokobanError as error:
        raise _NoRoomError(str(error)) from None
    raise _NoRoomError(f"Found no {rows}x{columns} room with {num_boxes} boxes off its goals.")
