"""New levels: a random room, played backwards, with the solver as judge of its length."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, Literal, NamedTuple

import numpy as np
from pydantic import Field

from sokoban_agents.arrays import Bytes, Ints, Records
from sokoban_agents.config import Section, validated
from sokoban_agents.errors import SokobanError
from sokoban_agents.game.randomness import RNG_STATE, draw_below, seed_boards
from sokoban_agents.game.settings import read_range, read_sizes
from sokoban_agents.generator.scrambling import (
    Limits,
    carve_room,
    judge_pushes,
    lengthen,
    place_goals,
    scramble,
)
from sokoban_agents.jit import kernel
from sokoban_agents.levels import MAX_SIDE, Level, Tiles, read_levels, room_key
from sokoban_agents.levels.files import MAX_LEVELS, Rules
from sokoban_agents.levels.level import EVERYTHING, ROOM, grid_key
from sokoban_agents.levels.sources import is_one_source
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

_ENDLESS = 2**30  # moves or pushes

Span = int | tuple[int, int] | range | str
"""One number, or the least and the most, perhaps written as `5-10`."""

TileShares = Mapping[str, float] | Sequence[str] | str | None
"""Added tiles' shares of the free floor: `{"~": 0.2}`, `"~=0.2"` or a list of such texts."""


class LevelKind(Section):
    """The keywords of `sokoban_agents.generate_levels` that describe a level."""

    size: Any = 7
    boxes: Any = 2
    columns: Any = None
    min_moves: int = Field(1, ge=0)
    max_moves: int | None = None
    min_pushes: int = Field(1, ge=0)
    max_pushes: int | None = None
    off_goals: bool = False
    exclude: Any = ()
    tile: Any = None


class _Batch(LevelKind):
    count: int = Field(ge=0, le=MAX_LEVELS)
    seed: int = 0
    distinct: Literal["levels", "rooms"] | None = "levels"


class _Ranges(NamedTuple):
    """The least and the most of each. Without `columns`, boards are square."""

    rows: tuple[int, int]
    columns: tuple[int, int] | None
    boxes: tuple[int, int]

    @property
    def largest(self) -> tuple[int, int]:
        return self.rows[1], (self.columns or self.rows)[1]


def _ranges_of(kind: LevelKind) -> _Ranges:
    rows, columns = read_sizes(kind.size, "--size")
    if kind.columns is not None:
        if columns is not None:
            raise SokobanError(
                f"The size {kind.size} has its columns already. Leave out `columns`."
            )
        columns = read_range(kind.columns, "columns")
    ranges = _Ranges(rows, columns, read_range(kind.boxes, "--boxes"))
    (height, width), sides = ranges.largest, (*rows, *(columns or ()))
    if min(sides) < MIN_SIDE or max(sides) > MAX_SIDE:
        raise SokobanError(f"A side must be {MIN_SIDE} to {MAX_SIDE} squares, outer wall included.")
    most = min(MAX_BOXES, (height - 2) * (width - 2) - 2)
    if not 1 <= ranges.boxes[0] <= most or ranges.boxes[1] > MAX_BOXES:
        raise SokobanError(f"A {height}x{width} level can be made with 1 to {most} boxes.")
    return ranges


def _limits_of(kind: LevelKind, fewest_boxes: int) -> Limits:
    def span(least: int, most: int | None, name: str) -> tuple[int, int]:
        # No level is made that starts solved.
        ends = max(1, least), _ENDLESS if most is None else most
        return read_range([min(end, _ENDLESS) for end in ends], name)

    min_moves, max_moves = span(kind.min_moves, kind.max_moves, "moves")
    min_pushes, max_pushes = span(kind.min_pushes, kind.max_pushes, "pushes")
    if min_pushes > max_moves:
        raise SokobanError(f"A push is a move, so {min_pushes} cannot fit in {max_moves} moves.")
    if kind.off_goals and fewest_boxes > min(max_moves, max_pushes):
        raise SokobanError(
            f"{fewest_boxes} boxes that start off the goals need {fewest_boxes} pushes. Allow "
            "more moves and pushes, or ask for fewer boxes."
        )
    # Every level needs one push, so that limit is left out, and costs no search.
    least_pushes = min_pushes if min_pushes > 1 else 0
    return Limits(max(min_moves, min_pushes), max_moves, least_pushes, max_pushes, kind.off_goals)


def _shares_of(given: Any, tiles: Tiles) -> dict[int, float]:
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


# Making them.


_TRIES = 32  # for one drawn size and number of boxes
# Effort is in squares looked at, not seconds, so that a seed always ends alike.
_EFFORT_OF_AN_ATTEMPT = 500_000_000
_FRUITLESS_EFFORT = 500_000_000
_EFFORT_OF_A_CALL = 5000
_EFFORT_OF_A_SEARCH, _EFFORT_OF_A_STATE = 50_000, 20  # in a custom game
_JUDGE_MEMORY = 2**26
_LONG = 32  # moves, from which random play alone is too slow
_MANY_PUSHES = 12  # likewise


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
    progress: bool = True,
    solve: Search | None = None,
    tiles: Tiles = (),
    **options: Any,
) -> list[Level]:
    """Make solvable levels, with the options of `sokoban_agents.generate_levels`.

    They are classic, unless a custom game's search is given as `solve`, with its `tiles`.
    """
    batch = validated(_Batch, options | {"count": count}, "generate_levels")
    custom = _Custom(solve, tiles) if solve else None
    proposals = _Proposals(batch, batch.seed, custom)
    levels, count = [], batch.count
    grids = islice(_new_grids(proposals, rooms_in(batch.exclude, custom), batch.distinct), count)
    with bar("Generating levels.", progress) as show:
        for number, grid in enumerate(grids, 1):
            levels.append(Level.from_grid(grid, str(number), tiles if custom else None))
            show(number / count, "")
    if len(levels) < count:
        raise SokobanError(
            f"The generator found only {len(levels):,} of {count:,} such levels. Ask for fewer, "
            "for a larger size, or for a wider range of moves or pushes."
        )
    return levels


class Endless:
    """Levels one at a time. `settings` are those of a `LevelKind`."""

    def __init__(
        self, settings: Mapping[str, Any], solve: Search | None = None, tiles: Tiles = ()
    ) -> None:
        if "seed" in settings:
            raise SokobanError("maps: the generator's settings have no 'seed'. Give it to reset.")
        kind = validated(LevelKind, dict(settings), "maps")
        custom = _Custom(solve, tiles) if solve else None
        self._proposals = _Proposals(kind, 0, custom)
        self._exclude = rooms_in(kind.exclude, custom)
        self.largest = self._proposals.ranges.largest

    def grid_from(self, generator: int) -> tuple[Bytes, int]:
        """The level that a state of SplitMix64 gives, and the state after it."""
        rng = self._proposals.rng["generator"]
        rng[0] = generator
        grid = next(_new_grids(self._proposals, self._exclude, None), None)
        if grid is None:
            raise SokobanError(
                "The generator finds no such level outside the excluded rooms. Ask for a larger "
                "size, fewer boxes or a wider range of moves or pushes."
            )
        return grid, int(rng[0])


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
    They depend only on `rng`, which may be set again between them.
    """

    def __init__(self, kind: LevelKind, seed: int, custom: _Custom | None) -> None:
        self.ranges, self._custom = _ranges_of(kind), custom
        self._wanted = self._limits = _limits_of(kind, self.ranges.boxes[0])
        self._shares = _shares_of(kind.tile, custom.tiles if custom else ())
        if custom:  # a long classic solution says little about the length under other rules
            self._limits = self._wanted._replace(
                min_moves=min(self._wanted.min_moves, _LONG - 1),
                min_pushes=min(self._wanted.min_pushes, _MANY_PUSHES - 1),
            )
        self.rng = np.zeros(1, RNG_STATE)
        seed_boards(self.rng, np.uint64(seed % 2**64))
        largest = math.prod(self.ranges.largest)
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
        wanted = self._wanted
        is_kept = (
            found.status == "solved"
            and wanted.min_moves <= (found.moves or 0) <= wanted.max_moves
            and wanted.min_pushes <= (found.pushes or 0) <= wanted.max_pushes
        )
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
        (rows, columns, boxes), limits = self.ranges, self._limits
        height, count = self._draw(rows), self._draw(boxes)
        width = self._draw(columns) if columns else height
        if count > (height - 2) * (width - 2) - 2:
            return None, 0
        if limits.off_goals and count > min(limits.max_moves, limits.max_pushes):
            return None, 0
        cells = np.zeros(height * width, np.uint8)
        room = search.Room(self._scratch.cells[: len(cells)], width, *self._scratch[2:])
        least, effort = _attempt(room, self._judge(count), self._floor, limits, cells, self.rng)
        grid = cells.reshape(height, width)
        if least >= 0:
            fits, judging = judge_pushes(grid, limits, least)
            effort += judging
            if fits:
                return grid, effort
        if (limits.min_moves < _LONG and limits.min_pushes < _MANY_PUSHES) or not grid.any():
            return None, effort
        longer, climb = lengthen(grid, limits, self.rng[0])
        return longer, effort + climb

    def _judge(self, count: int) -> Positions:
        if count not in self._judges:
            boxes = self.ranges.boxes
            wanted = min(max(self._limits.min_moves, 10), _LONG) ** 3
            affordable = _JUDGE_MEMORY // (boxes[1] - boxes[0] + 1) // bytes_per_position(count)
            self._judges[count] = new_positions(max(1, min(wanted, affordable)), count)
        return self._judges[count]

    def _draw(self, span: tuple[int, int]) -> int:
        least, most = span
        return least if least == most else least + draw_below(self.rng[0], most - least + 1)


@kernel
def _attempt(
    room: search.Room,
    judge: Positions,
    floor: Ints,
    limits: Limits,
    level: Bytes,
    state: Records,
) -> tuple[int, int]:
    """Try a few rooms for a level in the range of moves, and leave it in `level`.

    Returns a lower bound on its pushes, or -1 for no level, and the effort that it took.
    """
    rng: Any = state[0]
    min_moves, max_moves, min_pushes, pulls, off_goals = limits
    boxes, effort = judge.boxes.shape[1], 0
    long = min_moves >= _LONG or min_pushes >= _MANY_PUSHES
    outward = long or min_pushes > boxes
    patience = _EFFORT_OF_AN_ATTEMPT // 100 if long else _EFFORT_OF_AN_ATTEMPT
    retreats = boxes if boxes > 4 else 0  # with few boxes, a fresh room costs no more
    for tried in range(_TRIES):
        count = carve_room(room.cells, room.width, 2 * boxes + 1, floor, rng)
        player = place_goals(room.cells, room.width, floor, count, boxes, rng)
        # Random play wanders, so later tries may spend more moves than a solution should take.
        budget = min_moves + draw_below(rng, max_moves - min_moves + 1)
        budget = min(budget + budget * tried // 8, search.NO_LIMIT)
        rounds = boxes + draw_below(rng, 3 * boxes + min(min_moves, count))
        loose, least, most = scramble(
            room, player, rounds, budget, pulls, retreats, outward, level, rng
        )
        effort += (rounds + 8) * len(level) * 2

        # Four boxes in five should start off the goals, as far as the moves and the space allow.
        wanted = min(boxes - boxes // 5, 1 + budget // 4)
        wanted -= wanted * min(max(tried, _TRIES * effort // patience), _TRIES - 1) // _TRIES
        # The lower bound is seldom far from the fewest pushes, and the solver judges those later.
        may_fit = loose >= (boxes if off_goals else wanted) and 3 * least >= 2 * min_pushes
        if may_fit and most >= min_moves and least <= max_moves:
            if least >= min_moves and most <= max_moves:
                return least, effort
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
                return least, effort
            if outcome == search.SOLVED and judge.facts[judge.counts[FOUND], COST] >= min_moves:
                return least, effort
        if effort > patience:
            break
    return -1, effort
