"""The seven kinds of square as other Sokoban projects number, colour and write them."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from PIL import Image
from rich.text import Text

from sokoban_agents.arrays import Bools, Bytes
from sokoban_agents.errors import SokobanError
from sokoban_agents.levels import BOX, GOAL, PLAYER, WALL
from sokoban_agents.levels.grids import board_of
from sokoban_agents.render import tiles

KINDS = (WALL, 0, GOAL, BOX | GOAL, BOX, PLAYER, PLAYER | GOAL)
"""The flags of each kind, in the order of gym-sokoban's `room_state`."""

COLOURS = np.array(
    [
        *((0, 0, 0), (243, 248, 238), (254, 126, 125), (254, 95, 56)),
        *((142, 121, 56), (160, 212, 56), (219, 212, 56)),
    ],
    np.uint8,
)
"""gym-sokoban's, which the published Boxoban agents were trained on."""

USUAL = "# .*$@+"
Symbols: TypeAlias = str | Sequence[str] | Mapping[int, str]

_OF_RAGEN = "#_O\N{SQUARE ROOT}XPS"
_OF_PROJECTS: dict[str, Sequence[str]] = {
    "ragen": _OF_RAGEN,
    "grl": _OF_RAGEN,
    "vagen": [f" {symbol} " for symbol in _OF_RAGEN],
    "verl-agent": [f" {symbol} \t" for symbol in _OF_RAGEN],
    "gamingagent": "# ?*$@+",
    "reasoning-gym": [f"{symbol} " for symbol in "+-X$@*%"],
}


def read_symbols(given: Any) -> tuple[str, ...]:
    """What to write for each of `KINDS`, from a project's name or from seven texts."""
    symbols = given
    if isinstance(given, Mapping) and len(given) == len(KINDS):
        symbols = [given.get(kind) for kind in range(len(KINDS))]
    elif isinstance(given, str) and given.replace("-", "").isalpha():
        symbols = _OF_PROJECTS.get(given.lower())
    if not (
        isinstance(symbols, Sequence)
        and len(symbols) == len(KINDS)
        and all(isinstance(one, str) and one and "\n" not in one for one in symbols)
    ):
        raise SokobanError(
            f"symbols is one of {', '.join(_OF_PROJECTS)}, or seven of your own, as in {USUAL!r}: "
            "wall, floor, goal, box on goal, box, player and player on goal. Put letters alone in "
            f"a list. Not {given!r:.60}."
        )
    return tuple(symbols)


# Two characters make a square. Each kind has its own, for terminals without colour.
_SQUARES = {
    0: ("  ", f"on {tiles.FLOOR}"),
    WALL: ("##", f"{tiles.MORTAR} on {tiles.BRICK}"),
    GOAL: ("..", f"bold {tiles.TARGET} on {tiles.FLOOR}"),
    BOX: ("[]", f"bold {tiles.WOOD[2]} on {tiles.WOOD[0]}"),
    BOX | GOAL: ("**", f"bold {tiles.PLACED[2]} on {tiles.PLACED[0]}"),
    PLAYER: ("@@", f"bold #ffffff on {tiles.ROBOT}"),
    PLAYER | GOAL: ("++", f"bold #ffffff on {tiles.ROBOT}"),
}
_MARKED = ("XX", "bold #ffffff on #d02020")


def text(grid: Bytes) -> str:
    """Plain rows, as in a level file."""
    return board_of(grid)


def coloured(grid: Bytes, marked: tuple[int, int] | None = None) -> Text:
    """Rows for a Rich console, two characters to a square. The `marked` one stands out."""
    drawn = Text(no_wrap=True, overflow="crop")
    outside = _outside(grid)
    for y, row in enumerate(grid.tolist()):
        for x, flags in enumerate(row):
            square = _MARKED if (y, x) == marked else _SQUARES[flags & 15]
            drawn.append(*(("  ", "") if outside[y, x] else square))
        drawn.append("\n")
    drawn.right_crop()
    return drawn


def picture(grid: Bytes, tile: int = 32) -> Bytes:
    """RGB pixels, shaped (rows * tile, columns * tile, 3)."""
    image = scenery(grid, tile)
    for row, column in np.argwhere(grid & (BOX | PLAYER)).tolist():
        piece = tiles.piece(int(grid[row, column]), tile)
        image.paste(piece, (column * tile, row * tile), piece)
    return np.array(image)


def scenery(grid: Bytes, tile: int) -> Image.Image:
    """The walls, floor and goals, which never move."""
    wall = grid & WALL != 0
    rows, columns = np.indices(grid.shape)
    shaded = np.roll(wall, 1, axis=0)
    floors = tiles.FIRST_FLOOR + (rows + columns) % 2 + 2 * shaded + 4 * (grid & GOAL != 0)
    kinds = np.where(_outside(grid), tiles.OUTSIDE, np.where(wall, tiles.WALL_TILE, floors))
    pixels = tiles.ground(tile)[kinds].swapaxes(1, 2)
    return Image.fromarray(pixels.reshape(len(grid) * tile, -1, 3))


def _outside(grid: Bytes) -> Bools:
    """Wall that touches no floor, not even at a corner."""
    wall = np.pad(grid & WALL != 0, 1, constant_values=True)
    return np.asarray(np.lib.stride_tricks.sliding_window_view(wall, (3, 3)).all((2, 3)))
