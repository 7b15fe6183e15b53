"""Any solution, within limits on time and memory.

With a plan that suits it, a level takes a few hundred expansions; with one that does not, more
than there is time for. So the strategies take turns, each from a new plan, with a budget that grows
from round to round. Budgets are in expansions, so the first solution is always the same.
"""

import logging
import math
import time
from collections.abc import Iterator
from functools import cache
from itertools import count, pairwise
from typing import NamedTuple

from sokoban_agents.arrays import Bytes, Ints
from sokoban_agents.jit import no_collecting
from sokoban_agents.levels import BOX, Level
from sokoban_agents.parallel import is_abandoned
from sokoban_agents.solver.fess.attack import Attack, Recipe, suits
from sokoban_agents.solver.fess.board import Board
from sokoban_agents.solver.fess.explorer import Position
from sokoban_agents.solver.fess.moves import (
    BEFORE,
    SIDE,
    SIDES,
    SQUARE,
    find_cuts,
    follow,
    sides_in_reach,
)
from sokoban_agents.solver.fess.values import Weights, bundled_weights
from sokoban_agents.solver.shortening import shortened
from sokoban_agents.solver.solve import (
    MAX_MEMORY,
    MAX_SECONDS,
    Optimal,
    Solution,
    replayed,
    solve,
    spell,
)

RECIPES = (
    Recipe(),
    Recipe(reverse=True),
    Recipe(sinks_from=1, warned=False),
    Recipe(parks=False),
    Recipe(sinks_from=None),
)

TOO_LARGE = "Level '%s' is too large for this search, so it gets the one for the fewest pushes."

_FIRST_BUDGET, _GROWTH = 300, 2.5
_TRIAL = "#########\n#   #   #\n#@$ $ . #\n#   # . #\n#   #   #\n#########"


@no_collecting()
def solve_any(
    level: Level,
    max_seconds: float = MAX_SECONDS,
    max_memory: int = MAX_MEMORY,
    max_expansions: int | None = None,
    *,
    weights: Weights | None = None,
    recipes: tuple[Recipe, ...] = RECIPES,
    learned: bool = True,
) -> Solution:
    """`recipes` and `learned` choose the strategies, and `weights` replace the bundled ones."""
    grid = level.grid
    if level.starts_solved:
        return Solution("solved", "", 0, 0, 0, optimal=True)
    if not suits(grid):
        logging.getLogger(__name__).warning(TOO_LARGE, level.name)
        found = solve(level, "pushes", max_seconds, max_memory, max_expansions)
        return replayed(level, found.solution, found.expansions) if found.solution else found
    compile_kernels()
    deadline = time.monotonic() + max_seconds
    attack = Attack(grid, max_memory)
    turns = _in_turn(attack, recipes, (weights or bundled_weights()) if learned else None)
    while not attack.found:
        if attack.is_unsolvable:
            return Solution("unsolvable", None, None, None, attack.expansions)
        is_spent = max_expansions is not None and attack.expansions >= max_expansions
        if is_spent or time.monotonic() > deadline or attack.memory > max_memory or is_abandoned():
            return Solution("gave-up", None, None, None, attack.expansions)
        next(turns)
    return replayed(level, _spelt(grid, attack), attack.expansions)


def solve_short(
    level: Level,
    max_seconds: float = MAX_SECONDS,
    max_memory: int = MAX_MEMORY,
    max_expansions: int | None = None,
    *,
    weights: Weights | None = None,
) -> Solution:
    """Any solution, shortened in the time that finding it leaves."""
    compile_kernels()
    deadline = time.monotonic() + max_seconds
    found = solve_any(level, max_seconds, max_memory, max_expansions, weights=weights)
    return shortened(level, found, deadline, max_memory)


def solve_or_any(level: Level, optimal: Optimal, seconds: float, more_seconds: float) -> Solution:
    """An optimal solution if `seconds` are enough, and otherwise a short one in `more_seconds`."""
    found = solve(level, optimal, seconds)
    return solve_short(level, more_seconds) if found.status == "gave-up" else found


def _in_turn(
    attack: Attack, recipes: tuple[Recipe, ...], weights: Weights | None
) -> Iterator[None]:
    for number in count():
        budget = int(_FIRST_BUDGET * _GROWTH**number)
        for recipe in recipes[:1]:
            yield from attack.advised(recipe, budget)
        if weights:
            yield from attack.valued(weights, budget)
        for recipe in recipes[1:]:
            yield from attack.advised(recipe, budget)
        if weights:
            yield from attack.valued(weights, budget, reverse=True)


def _spelt(grid: Bytes, attack: Attack) -> str:
    assert attack.found
    board, start = attack.forward.board, attack.forward.roots[0].squares
    return spell(grid, pushes_of(board, start, joined(moves_through(*attack.found))))


@cache
def compile_kernels() -> None:
    """Play out a small level, so that no level's time is spent on compiling."""
    level = Level("trial", _TRIAL)
    attack = Attack(level.grid, MAX_MEMORY)
    for _ in attack.advised(Recipe(), _FIRST_BUDGET):
        pass
    shortened(level, replayed(level, _spelt(level.grid, attack), 0), math.inf, MAX_MEMORY)


# From the positions where the two searches met, to a tidy solution in LURD.


class Move(NamedTuple):
    box: int
    to: int
    after: Ints
    """The squares of the position that it leads to."""


def moves_through(ahead: Position, behind: Position | None) -> list[Move]:
    """From the start to a position of the forward search, and on from its twin in the backward."""
    moves = []
    while ahead.before:
        moves.append(Move(*ahead.move, ahead.squares))
        ahead = ahead.before
    moves.reverse()
    while behind and behind.before:
        moves.append(Move(*behind.move[::-1], behind.before.squares))
        behind = behind.before
    return moves


def joined(moves: list[Move]) -> list[Move]:
    """With each run of moves of one box made into one, which can then take the shortest way."""
    result: list[Move] = []
    for move in moves:
        is_same = result and result[-1].to == move.box
        result.append(move._replace(box=result.pop().box) if is_same else move)
    return result


def pushes_of(board: Board, start: Ints, moves: list[Move]) -> Iterator[tuple[int, int]]:
    """The square and direction of each push."""
    width, cuts, trail = board.width, board.cuts, board.trail
    for (before, after), move in zip(
        pairwise([start, *(one.after for one in moves)]), moves, strict=True
    ):
        board.lay_out(before)
        cells = board.cells
        cells[move.box] ^= BOX
        find_cuts(cells, width, move.box, cuts, board.queue)
        count = follow(cells, width, False, cuts, move.box, int(before[0]), board.seen, trail)
        sides = sides_in_reach(cuts, width, move.to, int(after[0]))
        arrives = (trail[:count, SQUARE] == move.to) & (trail[:count, SIDES] == sides)
        row, backwards = int(arrives.argmax()), []
        while row:
            side, row = trail[row, [SIDE, BEFORE]].tolist()
            backwards.append((int(trail[row, SQUARE]), side ^ 1))
        yield from reversed(backwards)
