"""One level, and many packed together for compiled code."""

import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from operator import attrgetter

import numpy as np

from sokoban_agents.arrays import Bytes
from sokoban_agents.errors import SokobanError
from sokoban_agents.levels.grids import BOX, GOAL, PackedLevels, Tiles, board_of, grids_of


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
