"""What the generator is asked for, read from the forms in which people give it, and checked."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple

from pydantic import Field

from sokoban_agents.config import Section
from sokoban_agents.errors import SokobanError
from sokoban_agents.game.sizes import read_range, read_sizes
from sokoban_agents.levels import MAX_SIDE, Tiles, read_levels, room_key
from sokoban_agents.levels.reading import MAX_LEVELS, Rules
from sokoban_agents.levels.sources import is_one_source

MIN_SIDE = 5
MAX_BOXES = 1000

_ENDLESS = 2**30  # moves


class Numbers(Section):
    count: int = Field(ge=0, le=MAX_LEVELS)
    min_moves: int = Field(ge=0)
    max_moves: int | None
    seed: int
    distinct: Literal["levels", "rooms"] | None


class Ranges(NamedTuple):
    """The least and the most of each. Without `columns`, boards are square."""

    rows: tuple[int, int]
    columns: tuple[int, int] | None
    boxes: tuple[int, int]
    moves: tuple[int, int]


def ranges_of(size: Any, columns: Any, boxes: Any, numbers: Numbers) -> Ranges:
    rows, widths = read_sizes(size, "--size")
    if columns is not None:
        if widths is not None:
            raise SokobanError(f"The size {size} has its columns already. Leave out `columns`.")
        widths = read_range(columns, "columns")
    most_moves = _ENDLESS if numbers.max_moves is None else numbers.max_moves
    moves = max(1, numbers.min_moves), most_moves  # no level is made that starts solved
    ranges = Ranges(
        rows,
        widths,
        read_range(boxes, "--boxes"),
        read_range([min(end, _ENDLESS) for end in moves], "moves"),
    )
    _check(ranges)
    return ranges


def shares_of(given: Any, tiles: Tiles) -> dict[int, float]:
    """Each tile's flag and its share of the free floor, from `{"~": 0.2}` or texts like `~=0.2`."""
    if isinstance(given, Mapping):
        pairs = list(given.items())
    else:
        texts = given if isinstance(given, list | tuple) else [] if given is None else [given]
        pairs = [str(text).strip().rpartition("=")[::2] for text in texts]
    by_name = {key: tile for tile in tiles for key in (tile.name.lower(), tile.letters[0])}
    shares: dict[int, float] = {}
    for key, share in pairs:
        try:
            share = float(share)
        except (TypeError, ValueError):
            share = -1
        if not key or not 0 <= share <= 1:
            raise SokobanError(
                f'--tile is a letter and its share of the floor, as in "~=0.2", not {given!r:.60}.'
            )
        tile = by_name.get(str(key).strip()) or by_name.get(str(key).strip().lower())
        if tile is None:
            known = ", ".join(f"{tile.letters[0]} ({tile.name})" for tile in tiles)
            hint = f"It has {known}." if tiles else "Add it to Core and build, or give --env."
            raise SokobanError(f"The game has no added tile {key!r}. {hint}")
        if 1 << tile.plane in shares:
            raise SokobanError(f"--tile gives {tile.name} twice. Keep one share.")
        shares[1 << tile.plane] = share
    if sum(shares.values()) > 1 + 1e-9:
        raise SokobanError("The shares of --tile add up to more than the whole floor.")
    return dict(sorted(shares.items()))


def rooms_in(exclude: Any, game: Rules | None = None) -> frozenset[bytes]:
    """The room keys of levels in any form. Keys that are among them pass through."""
    if isinstance(exclude, Iterable) and not is_one_source(exclude):
        given = [exclude] if isinstance(exclude, bytes) else list(exclude)
    else:
        given = [] if exclude is None else [exclude]
    sources = [one for one in given if not isinstance(one, bytes)]
    keys = frozenset(one for one in given if isinstance(one, bytes))
    return keys.union(map(room_key, read_levels(sources, game=game))) if sources else keys


def _check(ranges: Ranges) -> None:
    rows, columns, boxes = ranges.rows, ranges.columns or ranges.rows, ranges.boxes
    if min(*rows, *columns) < MIN_SIDE or max(*rows, *columns) > MAX_SIDE:
        raise SokobanError(f"A side must be {MIN_SIDE} to {MAX_SIDE} squares, outer wall included.")
    most = min(MAX_BOXES, (rows[1] - 2) * (columns[1] - 2) - 2)
    if not 1 <= boxes[0] <= most or boxes[1] > MAX_BOXES:
        raise SokobanError(f"A {rows[1]}x{columns[1]} level can be made with 1 to {most} boxes.")
