"""New rooms, from our generator."""

import operator
import random
from typing import Any

import numpy as np

from sokoban_agents.arrays import Ints
from sokoban_agents.errors import SokobanError
from sokoban_agents.generator.generate import Endless
from sokoban_agents.gym_sokoban.envs.rooms import BOX, GOAL, PLACED_BOX, arrays_of
from sokoban_agents.render.boards import KINDS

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
