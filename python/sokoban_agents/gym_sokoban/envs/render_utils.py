"""A room as a picture."""

from functools import cache
from typing import Any

import numpy as np
from PIL import Image

from sokoban_agents.arrays import Bytes
from sokoban_agents.errors import SokobanError
from sokoban_agents.gym_sokoban.envs.room_utils import (
    ACTION_LOOKUP,
    CHANGE_COORDINATES,
    TYPE_LOOKUP,
    kinds_of,
)
from sokoban_agents.levels import BOX, GOAL, PLAYER, WALL, sprites
from sokoban_agents.render.boards import COLOURS, KINDS

__all__ = [
    "ACTION_LOOKUP",
    "CHANGE_COORDINATES",
    "TYPE_LOOKUP",
    "np",
    "room_to_rgb",
    "room_to_tiny_world_rgb",
]

TILE = 16


def room_to_rgb(room: Any, room_structure: Any = None) -> Bytes:
    """Our sprites, at 16 pixels a square."""
    kinds = kinds_of(room, room_structure)
    squares: Bytes = _sprites()[kinds]
    return squares.swapaxes(1, 2).reshape(len(kinds) * TILE, -1, 3)


def room_to_tiny_world_rgb(room: Any, room_structure: Any = None, scale: int = 1) -> Bytes:
    """One colour a square, at `scale` pixels."""
    if not (isinstance(scale, int | np.integer) and scale >= 1):
        raise SokobanError(f"scale is a whole number of pixels from 1, not {scale!r:.60}.")
    pixels: Bytes = COLOURS[kinds_of(room, room_structure)]
    return pixels if scale == 1 else pixels.repeat(scale, 1).repeat(scale, 0)


@cache
def _sprites() -> Bytes:
    drawn = []
    for flags in KINDS:
        ground = (
            sprites.WALL_TILE if flags == WALL else sprites.FIRST_FLOOR + 4 * bool(flags & GOAL)
        )
        sprite = Image.fromarray(sprites.ground(TILE)[ground])
        if flags & (BOX | PLAYER):
            sprite.paste(sprites.piece(flags, TILE), mask=sprites.piece(flags, TILE))
        drawn.append(np.asarray(sprite))
    return np.array(drawn)
