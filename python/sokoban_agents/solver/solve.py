"""Optimal solutions within limits on time and memory, and any solver's pushes as moves."""

import math
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from sokoban_agents.arrays import Bytes, Ints
from sokoban_agents.errors import SokobanError
from sokoban_agents.game.rules import PUSHED, WALKED, step_of, try_move
from sokoban_agents.levels import BOX, GOAL, PLAYER, WALL, Level
from sokoban_agents.levels.grids import check_enclosed
from sokoban_agents.parallel import is_abandoned
from sokoban_agents.solver import search
from sokoban_agents.solver.distances import UNREACHED, forget_walks, measure_walks
from sokoban_agents.solver.search import (
    COST,
    EXPANSIONS,
    FOUND,
    PARENT,
    PLAYER_AT,
    PUSHES,
    Positions,
    bytes_per_position,
    grow,
    new_positions,
)

Status = Literal["solved", "unsolvable", "gave-up"]
Optimal = Literal["moves", "pushes"]

MAX_SECONDS = 10.0
MAX_MEMORY = 1_800_000_000
"""Bytes for the search's tables, which keeps the whole process under 2 GB."""

_STATUSES: dict[int, Status] = {search.SOLVED: "solved", search.EXHAUSTED: "unsolvable"}
_FIRST_CAPACITY = 256
_MAX_CAPACITY = 2**30
_EFFORT_BETWEEN_CLOCKS = 200_000  # a few milliseconds
_POSITIONS_A_SECOND = 600_000  # that the search stores on a small level, roughly
_FESS_EXPANSIONS_A_SECOND = 3_000  # likewise


@dataclass(frozen=True)
class Solution:
    """A search's outcome. `solution` is LURD; it and its counts are None unless solved."""

    status: Status
    solution: str | None
    moves: int | None
    pushes: int | None
    expansions: int
    optimal: bool = field(default=False, compare=False)
    """Whether it is known to have the fewest moves, or pushes if those were asked for."""

    def __str__(self) -> str:
        if self.status == "unsolvable":
            return "unsolvable"
        if self.status == "gave-up":
            return f"gave up after {self.expansions:,} expansions"
        if not self.moves:
            return "already solved"
        moves = f"{self.moves} move{'' if self.moves == 1 else 's'}"
        return f"{moves}, {self.pushes} push{'' if self.pushes == 1 else 'es'}  {self.solution}"


def solve(
    level: Level,
    optimal: Optimal = "moves",
    max_seconds: float = MAX_SECONDS,
    max_memory: int = MAX_MEMORY,
    max_expansions: int | None = None,
) -> Solution:
    """A solution with the fewest moves (and the most pushes among those), or the fewest pushes."""
    status, room, positions = run_search(
        level.grid, optimal, max_seconds, max_memory, max_expansions
    )
    expansions = int(positions.counts[EXPANSIONS])
    if status != "solved":
        return Solution(status, None, None, None, expansions)
    letters = spell(level.grid, _pushes_in(positions, room.width), from_the_box=True)
    pushes = sum(map(str.isupper, letters))
    return Solution(status, letters, len(letters), pushes, expansions, optimal=True)


def run_search(
    grid: Bytes,
    optimal: Optimal,
    max_seconds: float,
    max_memory: int = MAX_MEMORY,
    max_expansions: int | None = None,
) -> tuple[Status, search.Room, Positions]:
    """Search from a playable grid, doubling the tables as they fill."""
    check_enclosed(grid)
    if optimal not in ("moves", "pushes"):
        raise SokobanError(f"Choose the fewest `moves` or `pushes`, not {optimal!r}.")
    boxes, goals = int(np.count_nonzero(grid & BOX)), int(np.count_nonzero(grid & GOAL))
    walk_cost = {"moves": 1, "pushes": 0}[optimal]
    room = search.new_room(grid.size, grid.shape[1], walk_cost, goals if boxes > 1 else 0)
    room.cells[:] = grid.ravel()
    most = min(max_memory // bytes_per_position(boxes), _MAX_CAPACITY)
    positions = new_positions(max(1, min(_FIRST_CAPACITY, most)), boxes)
    most_expansions = search.NO_LIMIT if max_expansions is None else max_expansions
    limits = search.NO_LIMIT, min(most_expansions, search.NO_LIMIT)

    search.begin(room, positions)
    outcome = search.advance(room, positions, *limits, _EFFORT_BETWEEN_CLOCKS)
    deadline = time.monotonic() + max_seconds  # only now, since a first call compiles
    while outcome in (search.PAUSED, search.FULL):
        if time.monotonic() >= deadline or is_abandoned():
            break
        if outcome == search.FULL:
            if len(positions.facts) >= most:
                break
            grow(positions, min(2 * len(positions.facts), most))
        outcome = search.advance(room, positions, *limits, _EFFORT_BETWEEN_CLOCKS)
    return _STATUSES.get(outcome, "gave-up"), room, positions


def _pushes_in(positions: Positions, width: int) -> list[tuple[int, int]]:
    """The square and direction of each push that leads to the solved position."""
    pushes, position = [], int(positions.counts[FOUND])
    while position:
        parent, box = positions.facts[position, [PARENT, PLAYER_AT]].tolist()
        step = int((positions.boxes[position] - positions.boxes[parent]).sum())
        pushes.append((box, (-width, width, -1, 1).index(step)))
        position = parent
    return pushes[::-1]


# Searches with no clock, which give the same answer on any machine.


class Measure(NamedTuple):
    """What is known of a level's fewest moves. The first four are as in a `Solution`."""

    status: Status
    solution: str | None = None
    moves: int | None = None
    pushes: int | None = None
    at_least: int = 0
    """No solution has fewer moves."""


def slowness(level: Level) -> float:
    """About how many times longer a position takes to search here than in a small level."""
    floor, boxes = np.count_nonzero(level.grid & WALL == 0), np.count_nonzero(level.grid & BOX)
    return float(1 + floor / 400 + (boxes / 20) ** 2)


def memory_for(level: Level, seconds: float) -> int:
    """The room that the search usually fills in `seconds`, as a limit in place of a clock."""
    size = bytes_per_position(int(np.count_nonzero(level.grid & BOX)))
    return int(min(MAX_MEMORY, size * seconds * _POSITIONS_A_SECOND / slowness(level)))


def expansions_for(level: Level, seconds: float) -> int:
    """The same for the search for any solution, whose limit is in expansions."""
    return int(min(seconds * _FESS_EXPANSIONS_A_SECOND / slowness(level), search.NO_LIMIT))


def measure(level: Level, seconds: float = MAX_SECONDS, spelt: bool = False) -> Measure:
    """The fewest moves, from about `seconds` of search. Unless it is `spelt`, it is quicker."""
    status, room, positions = run_search(level.grid, "moves", math.inf, memory_for(level, seconds))
    if status != "solved":  # every solution passes through a position that is still queued
        return Measure(status, at_least=int(positions.heap[0, 0] >> 32) * (status == "gave-up"))
    moves, pushes = positions.facts[positions.counts[FOUND], [COST, PUSHES]].tolist()
    if not spelt:
        return Measure(status, None, moves, pushes, moves)
    letters = spell(level.grid, _pushes_in(positions, room.width), from_the_box=True)
    return Measure(status, letters, moves, pushes, moves)


# Turning a list of pushes into moves, and checking those.


def spell(grid: Bytes, pushes: Iterable[tuple[int, int]], from_the_box: bool = False) -> str:
    """LURD for pushes given as a square of `grid` and a direction, with shortest walks between.

    Among equal walks it prefers up, down, left and right in that order, choosing from the
    player's end or, with `from_the_box`, from the other.
    """
    check_enclosed(grid)
    cells, width = grid.ravel().copy(), grid.shape[1]
    steps = (-width, width, -1, 1)
    scratch = np.full(len(cells), UNREACHED, np.int32), np.empty(len(cells), np.int32)
    player = int(np.argmax(cells & PLAYER))
    letters: list[str] = []
    for box, direction in pushes:
        behind, ahead = box - steps[direction], box + steps[direction]
        is_box = 0 <= box < len(cells) and cells[box] & BOX
        if not is_box or (int(cells[behind]) | int(cells[ahead])) & (WALL | BOX):
            raise SokobanError(f"There is no box on square {box} that can be pushed that way.")
        if player != behind and from_the_box:
            letters += reversed(_walk(cells, width, behind, player, -1, *scratch))
        elif player != behind:
            letters += _walk(cells, width, player, behind, 1, *scratch)
        letters.append("UDLR"[direction])
        cells[box] = int(cells[box]) ^ BOX
        cells[ahead] = int(cells[ahead]) ^ BOX
        player = box
    return "".join(letters)


def _walk(
    cells: Bytes, width: int, square: int, end: int, sign: int, walks: Ints, reached: Ints
) -> list[str]:
    """The letters of a shortest walk from `square` to `end`, each reversed if `sign` is -1."""
    steps = {"u": -width * sign, "d": width * sign, "l": -sign, "r": sign}
    count, letters = measure_walks(cells, width, end, walks, reached), []
    if walks[square] == UNREACHED:
        raise SokobanError(f"The player cannot walk between squares {square} and {end}.")
    for left in reversed(range(walks[square])):
        letters.append(next(way for way, step in steps.items() if walks[square + step] == left))
        square += steps[letters[-1]]
    forget_walks(walks, reached, count)
    return letters


def replayed(level: Level, letters: str, expansions: int) -> Solution:
    """The letters as a `Solution`, once they have solved the level under the game's own rules."""
    cells, width = level.grid.flatten(), level.grid.shape[1]
    player, is_legal = int(np.argmax(cells & PLAYER)), True
    steps = {letter: step_of(action, width) for action, letter in enumerate("udlr")}
    for letter in letters:
        step = steps[letter.lower()]
        is_legal = try_move(cells, player, step) == (PUSHED if letter.isupper() else WALKED)
        if not is_legal:
            break
        player += step
    if not is_legal or (cells & (BOX | GOAL) == BOX).any():
        raise AssertionError(f"The solver's answer to level '{level.name}' does not solve it.")
    return Solution("solved", letters, len(letters), sum(map(str.isupper, letters)), expansions)
