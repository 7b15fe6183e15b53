"""New levels: a random room, played backwards, with the solver as judge of its length."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, Literal, NamedTuple

import numpy as np
from pydantic import Field

from sokoban_agents.arrays import Bytes, Ints, Records
from sokoban_agents.config import Section, did_you_mean, validated
from sokoban_agents.errors import SokobanError
from sokoban_agents.game.randomness import DICE, draw_below, seed_boards
from sokoban_agents.game.sizes import read_range, read_sizes
from sokoban_agents.generator.scrambling import carve_room, lengthen, place_goals, scramble
from sokoban_agents.jit import kernel
from sokoban_agents.levels import MAX_SIDE, Level, Tiles, read_levels, room_key
from sokoban_agents.levels.reading import MAX_LEVELS, Rules
from sokoban_agents.levels.sources import LevelSource, is_one_source
from sokoban_agents.levels.symmetry import EVERYTHING, ROOM, grid_key
from sokoban_agents.progress import bar
from sokoban_agents.solver import search
from sokoban_agents.solver.search import (
    COST,
    FOUND,
    STORED,
    Positions,
    bytes_per_position,
    new_positions,
)
from sokoban_agents.solver.solve import Solution

# What the generator is asked for, read from the forms in which people give it, and checked.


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


# Making them.


Span = int | tuple[int, int] | range | str
"""One number, or the least and the most, perhaps written as `5-10`."""

TileShares = Mapping[str, float] | Sequence[str] | str | None
"""Added tiles' shares of the free floor: `{"~": 0.2}`, `"~=0.2"` or a list of such texts."""

_TRIES = 32  # for one drawn size and number of boxes
# Effort is in squares looked at, not seconds, so that a seed always ends alike.
_EFFORT_OF_AN_ATTEMPT = 500_000_000
_FRUITLESS_EFFORT = 500_000_000
_EFFORT_OF_A_CALL = 5000
_EFFORT_OF_A_SEARCH, _EFFORT_OF_A_STATE = 50_000, 20  # in a custom game
_JUDGE_MEMORY = 2**26
_LONG = 32  # moves, from which random play alone is too slow


Search = Callable[[Level], Solution]
"""A custom game's search for the fewest moves. Its budget is in states, so that seeds repeat."""


class _Custom(NamedTuple):
    """A custom game, as the generator knows it."""

    solve: Search
    tiles: Tiles
    is_classic: bool = False


def generate_levels(
    count: int = 100,
    *,
    size: Span = 7,
    boxes: Span = 2,
    columns: Span | None = None,
    min_moves: int = 1,
    max_moves: int | None = None,
    seed: int = 0,
    exclude: LevelSource | Iterable[bytes] = (),
    distinct: Literal["levels", "rooms"] | None = "levels",
    tile: TileShares = None,
    progress: bool = True,
    solve: Search | None = None,
    tiles: Tiles = (),
) -> list[Level]:
    """Make solvable levels, with the options of `sokoban_agents.generate_levels`.

    They are classic, unless a custom game's search is given as `solve`, with its `tiles`.
    """
    given = {"count": count, "min_moves": min_moves, "max_moves": max_moves, "seed": seed}
    numbers = validated(Numbers, given | {"distinct": distinct}, "generate_levels")
    custom = _Custom(solve, tiles) if solve else None
    ranges = ranges_of(size, columns, boxes, numbers)
    proposals = _Proposals(ranges, numbers.seed, custom, shares_of(tile, tiles))
    levels, count = [], numbers.count
    grids = islice(_new_grids(proposals, rooms_in(exclude, custom), distinct), count)
    with bar("Generating levels.", progress) as show:
        for number, grid in enumerate(grids, 1):
            levels.append(Level.from_grid(grid, str(number), tiles if custom else None))
            show(number / count, "")
    if len(levels) < count:
        raise SokobanError(
            f"The generator found only {len(levels):,} of {count:,} such levels. Ask for fewer, "
            "for a larger size, or for a wider range of moves."
        )
    return levels


def _new_grids(
    proposals: Iterator[tuple[Bytes | None, int]], exclude: frozenset[bytes], distinct: str | None
) -> Iterator[Bytes]:
    """The proposals that are allowed and new, until there has been none for too long."""
    seen: set[bytes] = set()
    wasted = 0
    for grid, effort in proposals:
        wasted += effort + _EFFORT_OF_A_CALL
        if grid is not None and not (exclude and grid_key(grid, ROOM) in exclude):
            key = grid_key(grid, ROOM if distinct == "rooms" else EVERYTHING) if distinct else None
            if key not in seen:
                seen.update([key] if key else [])
                wasted = 0
                yield grid
        if wasted > _FRUITLESS_EFFORT:
            return


class _Proposals:
    """Endless attempts, each giving a grid or None, and the effort that it took.

    In a custom game, a classic level is a candidate, which is kept if that game's search solves it.
    They depend only on `dice`, which may be set again between them.
    """

    def __init__(
        self, ranges: Ranges, seed: int, custom: _Custom | None, shares: dict[int, float]
    ) -> None:
        self._ranges, self._custom, self._shares = ranges, custom, shares
        self._wanted_moves = ranges.moves
        if custom:  # a long classic solution says little about the length under other rules
            self._ranges = ranges._replace(moves=(min(ranges.moves[0], _LONG - 1), ranges.moves[1]))
        self.dice = np.zeros(1, DICE)
        seed_boards(self.dice, np.uint64(seed % 2**64))
        largest = ranges.rows[1] * (ranges.columns or ranges.rows)[1]
        self._scratch = search.new_room(largest, 0, walk_cost=1)
        self._floor = np.empty(largest, np.int32)
        self._judges: dict[int, Positions] = {}

    def __iter__(self) -> "_Proposals":
        return self

    def __next__(self) -> tuple[Bytes | None, int]:
        grid, effort = self._classic()
        if grid is None or self._custom is None:
            return grid, effort
        self._scatter_tiles(grid)
        found = self._custom.solve(Level.from_grid(grid, "candidate", self._custom.tiles))
        least, most = self._wanted_moves
        is_kept = found.status == "solved" and least <= (found.moves or 0) <= most
        effort += _EFFORT_OF_A_SEARCH + _EFFORT_OF_A_STATE * found.expansions
        return grid if is_kept else None, effort

    def _scatter_tiles(self, grid: Bytes) -> None:
        free = np.flatnonzero(grid == 0).tolist()
        counts = {flag: share * len(free) for flag, share in self._shares.items()}
        for flag, count in counts.items():
            # Rounding at random keeps the share right on average, even in a small room.
            for _ in range(min(int(count + self._draw((0, 999)) / 1000), len(free))):
                grid.flat[free.pop(self._draw((0, len(free) - 1)))] = flag

    def _classic(self) -> tuple[Bytes | None, int]:
        rows, columns, boxes, moves = self._ranges
        height, count = self._draw(rows), self._draw(boxes)
        width = self._draw(columns) if columns else height
        if count > (height - 2) * (width - 2) - 2:
            return None, 0
        cells = np.zeros(height * width, np.uint8)
        room = search.Room(self._scratch.cells[: len(cells)], width, *self._scratch[2:])
        made, effort = _attempt(room, self._judge(count), self._floor, *moves, cells, self.dice)
        grid = cells.reshape(height, width)
        if made or moves[0] < _LONG or not grid.any():
            return grid if made else None, effort
        longer, climb = lengthen(grid, *moves, self.dice[0])
        return longer, effort + climb

    def _judge(self, count: int) -> Positions:
        if count not in self._judges:
            _, _, boxes, moves = self._ranges
            wanted = min(max(moves[0], 10), _LONG) ** 3
            affordable = _JUDGE_MEMORY // (boxes[1] - boxes[0] + 1) // bytes_per_position(count)
            self._judges[count] = new_positions(max(1, min(wanted, affordable)), count)
        return self._judges[count]

    def _draw(self, span: tuple[int, int]) -> int:
        least, most = span
        return least if least == most else least + draw_below(self.dice[0], most - least + 1)


@kernel
def _attempt(
    room: search.Room,
    judge: Positions,
    floor: Ints,
    min_moves: int,
    max_moves: int,
    level: Bytes,
    state: Records,
) -> tuple[bool, int]:
    """Try a few rooms for a level in the range of moves, and leave it in `level`."""
    dice: Any = state[0]
    boxes, effort = judge.boxes.shape[1], 0
    long = min_moves >= _LONG
    patience = _EFFORT_OF_AN_ATTEMPT // 100 if long else _EFFORT_OF_AN_ATTEMPT
    retreats = boxes if boxes > 4 else 0  # with few boxes, a fresh room costs no more
    for tried in range(_TRIES):
        count = carve_room(room.cells, room.width, 2 * boxes + 1, floor, dice)
        player = place_goals(room.cells, room.width, floor, count, boxes, dice)
        # Random play wanders, so later tries may spend more moves than a solution should take.
        budget = min_moves + draw_below(dice, max_moves - min_moves + 1)
        budget = min(budget + budget * tried // 8, search.NO_LIMIT)
        rounds = boxes + draw_below(dice, 3 * boxes + min(min_moves, count))
        loose, least, most = scramble(room, player, rounds, budget, retreats, long, level, dice)
        effort += (rounds + 8) * len(level) * 2

        # Four boxes in five should start off the goals, as far as the moves and the space allow.
        wanted = min(boxes - boxes // 5, 1 + budget // 4)
        wanted -= wanted * min(max(tried, _TRIES * effort // patience), _TRIES - 1) // _TRIES
        if loose >= wanted and most >= min_moves and least <= max_moves:
            if least >= min_moves and most <= max_moves:
                return True, effort
            # With `most` in range it is enough to prove that there is no short solution.
            limit = min_moves - 1 if most <= max_moves else max_moves
            for square in range(len(level)):
                room.cells[square] = level[square]
            search.begin(room, judge)
            outcome = search.advance(
                room, judge, limit, search.NO_LIMIT, _EFFORT_OF_AN_ATTEMPT // 50
            )
            effort += judge.counts[STORED] * (count + boxes + 100) + len(judge.table) // 8
            if outcome == search.EXHAUSTED and most <= max_moves:
                return True, effort
            if outcome == search.SOLVED and judge.facts[judge.counts[FOUND], COST] >= min_moves:
                return True, effort
        if effort > patience:
            break
    return False, effort


_DEFAULTS = {
    "size": 7,
    "boxes": 2,
    "columns": None,
    "min_moves": 1,
    "max_moves": None,
    "exclude": (),
    "tile": None,
}


class Endless:
    """`settings` are the keywords of `generate_levels` that describe a level."""

    def __init__(
        self, settings: Mapping[str, Any], solve: Search | None = None, tiles: Tiles = ()
    ) -> None:
        for key in settings:
            if key not in _DEFAULTS:
                hint = "Give it to reset." if key == "seed" else did_you_mean(str(key), _DEFAULTS)
                raise SokobanError(f"maps: the generator's settings have no {key!r}. {hint}")
        given: dict[str, Any] = _DEFAULTS | dict(settings)
        moves = {key: given[key] for key in ("min_moves", "max_moves")}
        numbers = validated(Numbers, moves | {"count": 1, "seed": 0, "distinct": None}, "maps")
        ranges = ranges_of(given["size"], given["columns"], given["boxes"], numbers)
        self.largest = ranges.rows[1], (ranges.columns or ranges.rows)[1]
        custom = _Custom(solve, tiles) if solve else None
        self._exclude = rooms_in(given["exclude"], custom)
        self._proposals = _Proposals(ranges, 0, custom, shares_of(given["tile"], tiles))

    def grid_from(self, generator: int) -> tuple[Bytes, int]:
        """The level that a state of SplitMix64 gives, and the state after it."""
        dice = self._proposals.dice["generator"]
        dice[0] = generator
        grid = next(_new_grids(self._proposals, self._exclude, None), None)
        if grid is None:
            raise SokobanError(
                "The generator finds no such level outside the excluded rooms. Ask for a larger "
                "size, fewer boxes or a wider range of moves."
            )
        return grid, int(dice[0])
