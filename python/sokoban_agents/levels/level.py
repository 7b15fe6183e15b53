"""One level, and many packed together for compiled code."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from sokoban_agents.arrays import Bytes
from sokoban_agents.errors import SokobanError
from sokoban_agents.levels.grids import BOX, PackedLevels, board_of, grids_of


@dataclass(frozen=True)
class Level:
    """A named board: plain rows joined by newlines, with no common indent or trailing spaces."""

    name: str
    board: str
    notes: tuple[str, ...] = field(default=(), compare=False)
    """The lines that its file had about it, such as its author."""
    solutions: tuple[str, ...] = field(default=(), compare=False)
    """Saved move lists that solve it, as LURD with capitals for pushes."""

    def __str__(self) -> str:
        return f"; {self.name}\n{self.board}"

    def _repr_png_(self) -> bytes:
        """A notebook shows a level as a picture."""
        from PIL import Image

        from sokoban_agents.render.boards import picture

        content = io.BytesIO()
        tile = max(4, min(32, 800 // max(self.shape)))
        Image.fromarray(picture(self.grid, tile)).save(content, "PNG")
        return content.getvalue()

    @classmethod
    def from_grid(cls, grid: Bytes, name: str) -> "Level":
        return cls(name, board_of(grid))

    @cached_property
    def shape(self) -> tuple[int, int]:
        """Rows and columns."""
        rows = self.board.split("\n")
        return len(rows), max(map(len, rows))

    @cached_property
    def grid(self) -> Bytes:
        """Read-only flags for each square. Whatever the player can never reach is plain wall."""
        grid = pack([self]).grid(0)
        grid.flags.writeable = False
        return grid

    @property
    def boxes(self) -> int:
        """The number of boxes in play, which leaves out decoration."""
        return int(np.count_nonzero(self.grid & BOX))

    @property
    def starts_solved(self) -> bool:
        # In a playable level, every box off a goal is in play.
        return "$" not in self.board


def pack(levels: Sequence[Level]) -> PackedLevels:
    """The grids of `levels`, which must all be playable: compiled code checks no bounds."""
    packed, faults = grids_of([level.board for level in levels])
    if faults:
        name = levels[faults[0].board].name
        raise SokobanError(f"Level '{name}' cannot be played: {faults[0].cause}.")
    return packed
