"""The seven kinds of square as other Sokoban projects number, colour and write them."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from PIL import ImageColor
from rich.text import Text

from sokoban_agents.arrays import Bytes
from sokoban_agents.errors import SokobanError
from sokoban_agents.levels import BOX, GOAL, PLAYER, WALL, sprites
from sokoban_agents.levels.grids import Tile, Tiles, board_of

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


def colour_table(tiles: Tiles | None = None) -> Bytes:
    """A colour for each value of a square's flags. What stands on an added tile is tinted by it."""
    table = np.empty((256, 3), np.uint8)
    for flags in range(256):
        kind, tile = _shown(flags, tiles)
        table[flags] = colour = COLOURS[KINDS.index(kind)]
        if tile:
            own = np.array(ImageColor.getrgb(tile.colour)[:3], np.int64)
            table[flags] = (own + colour) // 2 if kind else own
    return table


def symbol_table(symbols: Sequence[str], tiles: Tiles | None = None) -> list[str]:
    """A text for each value of a square's flags. A tile's letters are padded as a wall is."""
    wall, letters = symbols[0], board_of(np.arange(256, dtype=np.uint8)[None], tiles)
    table = []
    for flags in range(256):
        kind, tile = _shown(flags, tiles)
        symbol = symbols[KINDS.index(kind)]
        if tile:
            symbol = wall.replace(wall.strip() or wall, letters[flags])
            if symbol in symbols:
                raise SokobanError(
                    f"These symbols use {letters[flags]!r}, which the tile {tile.name} needs. "
                    "Choose others."
                )
        table.append(symbol)
    return table


# Two characters make a square. Each kind has its own, for terminals without colour.
_SQUARES = {
    0: ("  ", f"on {sprites.FLOOR}"),
    WALL: ("##", f"{sprites.MORTAR} on {sprites.BRICK}"),
    GOAL: ("..", f"bold {sprites.TARGET} on {sprites.FLOOR}"),
    BOX: ("[]", f"bold {sprites.WOOD[2]} on {sprites.WOOD[0]}"),
    BOX | GOAL: ("**", f"bold {sprites.PLACED[2]} on {sprites.PLACED[0]}"),
    PLAYER: ("@@", f"bold #ffffff on {sprites.ROBOT}"),
    PLAYER | GOAL: ("++", f"bold #ffffff on {sprites.ROBOT}"),
}
_MARKED = ("XX", "bold #ffffff on #d02020")


def coloured(
    grid: Bytes, marked: tuple[int, int] | None = None, tiles: Tiles | None = None
) -> Text:
    """Rows for a Rich console, two characters to a square. The `marked` one stands out."""
    drawn = Text(no_wrap=True, overflow="crop")
    outside = sprites.outside(grid)
    for y, row in enumerate(grid.tolist()):
        for x, flags in enumerate(row):
            square = _MARKED if (y, x) == marked else _square(flags, tiles)
            drawn.append(*(("  ", "") if outside[y, x] else square))
        drawn.append("\n")
    drawn.right_crop()
    return drawn


def _square(flags: int, tiles: Tiles | None) -> tuple[str, str]:
    """An added tile shows as its letter on its colour, in the left half if something is on it."""
    kind, tile = _shown(flags, tiles)
    characters, style = _SQUARES[kind]
    if tile is None:
        return characters, style
    letter = tile.letters[0]
    if kind & (BOX | PLAYER):
        return letter + characters[1], style
    return letter + (characters[1] if kind else letter), f"{sprites.BACKGROUND} on {tile.colour}"


def _shown(flags: int, tiles: Tiles | None) -> tuple[int, Tile | None]:
    """A square as one of `KINDS`, and the first added tile that it has."""
    if flags & WALL:
        return WALL, None
    added = (tile for tile in tiles or () if flags >> tile.plane & 1)
    return flags & GOAL | (flags & PLAYER or flags & BOX), next(added, None)
