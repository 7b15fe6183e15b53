"""The eight orientations, and keys that are the same in all of them."""

import hashlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sokoban_agents.arrays import Bytes
from sokoban_agents.jit import kernel
from sokoban_agents.levels.grids import BOX, PLAYER, WALL
from sokoban_agents.levels.level import Level, pack_by_game

EVERYTHING = 0xFF
ROOM = EVERYTHING ^ (BOX | PLAYER)
"""The flags of walls, goals and a custom game's tiles."""


def orient(array: NDArray[Any], k: int) -> NDArray[Any]:
    """A view of the last two axes in orientation `k`.

    Bit 0 mirrors left and right, bit 1 top and bottom, and bit 2 then swaps rows and columns.
    """
    if k & 1:
        array = array[..., ::-1]
    if k & 2:
        array = array[..., ::-1, :]
    return array.swapaxes(-1, -2) if k & 4 else array


def room_key(level: Level) -> bytes:
    """Equal for levels with the same walls, goals and tiles, however turned or shifted."""
    return grid_key(level.grid, ROOM)


def level_key(level: Level) -> bytes:
    """Equal for levels that differ only by rotation, mirroring, shifting or decoration."""
    return grid_key(level.grid, EVERYTHING)


def keys_up_to_symmetry(levels: Sequence[Level], flags: int) -> Iterator[bytes]:
    for packed in pack_by_game(levels):
        for index in range(len(packed.shapes)):
            yield grid_key(packed.grid(index), flags)


def grid_key(grid: Bytes, flags: int) -> bytes:
    """The least of the eight orientations of these `flags` of the floor's bounding box."""
    return _least_orientation(grid & np.uint8(flags)).tobytes()


@kernel
def _least_orientation(grid: Bytes) -> Bytes:
    top, left, bottom, right = grid.shape[0], grid.shape[1], 0, 0
    for row in range(grid.shape[0]):
        for column in range(grid.shape[1]):
            if not grid[row, column] & WALL:
                top, bottom = min(top, row), max(bottom, row)
                left, right = min(left, column), max(right, column)
    height, width = max(0, bottom - top + 1), max(0, right - left + 1)  # there may be no floor
    least, turned = np.empty(1 + height * width, np.uint8), np.empty(1 + height * width, np.uint8)
    for k in range(8):
        turned[0] = height if k & 4 else width
        for row in range(height):
            for column in range(width):
                turned[1 + (column * height + row if k & 4 else row * width + column)] = grid[
                    bottom - row if k & 2 else top + row, right - column if k & 1 else left + column
                ]
        index = 0
        while index < len(least) - 1 and turned[index] == least[index]:
            index += 1
        if k == 0 or turned[index] < least[index]:
            least, turned = turned, least
    return least


def room_ids(levels: Sequence[Level]) -> list[str]:
    """A short digest of each level's room."""
    return [
        hashlib.blake2b(key, digest_size=8).hexdigest() for key in keys_up_to_symmetry(levels, ROOM)
    ]
