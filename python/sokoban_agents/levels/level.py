"""One level, many packed together for compiled code, and the keys that tell levels apart."""

import hashlib
import io
import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sokoban_agents.arrays import Bytes
from sokoban_agents.errors import SokobanError
from sokoban_agents.jit import kernel
from sokoban_agents.levels.grids import (
    BOX,
    GOAL,
    PLAYER,
    WALL,
    PackedLevels,
    Tiles,
    board_of,
    grids_of,
)


@dataclass(frozen=True)
class Level:
    """A named board: plain rows joined by newlines, with no common indent or trailing spaces."""

    name: str
    board: str
    notes: tuple[str, ...] = field(default=(), compare=False)
    """The lines that its file had about it, such as its author."""
    solutions: tuple[str, ...] = field(default=(), compare=False)
    """Saved move lists that solve it, as LURD with capitals for pushes."""
    tiles: Tiles | None = field(default=None, compare=False, repr=False)
    """For a level of a custom game, the tiles that the game adds, if any. Otherwise None."""

    def __str__(self) -> str:
        return f"; {self.name}\n{self.board}"

    def _repr_png_(self) -> bytes:
        """A notebook shows a level as a picture."""
        from PIL import Image

        from sokoban_agents.levels.sprites import picture

        content = io.BytesIO()
        tile = max(4, min(32, 800 // max(self.shape)))
        Image.fromarray(picture(self.grid, tile, self.tiles)).save(content, "PNG")
        return content.getvalue()

    @classmethod
    def from_grid(cls, grid: Bytes, name: str, tiles: Tiles | None = None) -> "Level":
        return cls(name, board_of(grid, tiles), tiles=tiles)

    @cached_property
    def shape(self) -> tuple[int, int]:
        """Rows and columns."""
        rows = self.board.split("\n")
        return len(rows), max(map(len, rows))

    @cached_property
    def grid(self) -> Bytes:
        """Read-only flags for each square. Whatever the player can never reach is plain wall."""
        grid = pack([self], self.tiles).grid(0)
        grid.flags.writeable = False
        return grid

    @property
    def boxes(self) -> int:
        """The number of boxes in play, which leaves out decoration."""
        return int(np.count_nonzero(self.grid & BOX))

    @property
    def starts_solved(self) -> bool:
        if self.tiles:
            return not (self.grid & (BOX | GOAL) == BOX).any()
        # In a playable level, every box off a goal is in play.
        return "$" not in self.board


def pack(levels: Sequence[Level], tiles: Tiles | None = None) -> PackedLevels:
    """The grids of `levels`, which must all be playable: compiled code checks no bounds.

    They are checked for the classic game, unless a custom game's `tiles` are given.
    """
    packed, faults = grids_of([level.board for level in levels], tiles)
    if faults:
        level, cause = levels[faults[0].board], faults[0].cause
        if level.tiles is not None and tiles is None:
            cause += ". It is a custom game's level, so give that game's player as the env"
        raise SokobanError(f"Level '{level.name}' cannot be played: {cause}.")
    return packed


def pack_by_game(levels: Iterable[Level]) -> list[PackedLevels]:
    """Each run of levels that share their tiles, packed with those tiles."""
    return [pack(list(run), tiles) for tiles, run in groupby(levels, attrgetter("tiles"))]


def unsolved_levels(levels: Sequence[Level]) -> list[Level]:
    """`levels` without those that start solved, which measure nothing. Notes any it leaves out."""
    kept = [level for level in levels if not level.starts_solved]
    if not kept:
        raise SokobanError("Every one of these levels starts solved, so there is nothing to play.")
    if len(kept) < len(levels):
        first = next(level.name for level in levels if level.starts_solved)
        message = "Left out %d of the levels for starting solved; the first is %r."
        logging.getLogger(__name__).warning(message, len(levels) - len(kept), first)
    return kept


# The eight orientations, and keys that are the same in all of them.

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
