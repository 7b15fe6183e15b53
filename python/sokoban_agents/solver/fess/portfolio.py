"""Any solution, within limits on time and memory.

With a plan that suits it, a level takes a few hundred expansions; with one that does not, more
than there is time for. So the strategies take turns, each from a new plan, with a budget that grows
from round to round. Budgets are in expansions, so the first solution is always the same.
"""

import logging
import math
import time
from collections.abc import Generator, Iterator
from functools import cache, cached_property
from itertools import count, pairwise
from typing import NamedTuple

import numpy as np

from sokoban_agents.arrays import Bools, Bytes, Ints
from sokoban_agents.jit import no_collecting
from sokoban_agents.levels import BOX, GOAL, PLAYER, Level
from sokoban_agents.parallel import is_abandoned
from sokoban_agents.solver.fess.board import Board, players_in
from sokoban_agents.solver.fess.explorer import (
    Explorer,
    Known,
    Plan,
    Position,
    order_only,
    plan_from,
)
from sokoban_agents.solver.fess.fess import Fess, Packing, Unpacking, hindrances
from sokoban_agents.solver.fess.moves import (
    BEFORE,
    SIDE,
    SIDES,
    SQUARE,
    find_cuts,
    follow,
    sides_in_reach,
)
from sokoban_agents.solver.fess.values import Descent, Features, Value, Weights, bundled_weights
from sokoban_agents.solver.shortening import shortened
from sokoban_agents.solver.solve import (
    MAX_MEMORY,
    MAX_SECONDS,
    Solution,
    replayed,
    solve,
    spell,
)

TOO_LARGE = "Level '%s' is too large for this search, so it gets the one for the fewest pushes."

_FIRST_BUDGET, _GROWTH = 300, 2.5
_TRIAL = "#########\n#   #   #\n#@$ $ . #\n#   # . #\n#   #   #\n#########"
_MOST_SQUARES_BY_GOALS = 1_000_000
_MOST_ENDINGS = 32
_PLANNING = 3  # a plan gets this many times fewer expansions than following it does
_STAGES_A_BOX = 12


class Recipe(NamedTuple):
    """One way to use the advisors."""

    sinks_from: int | None = 3
    """The fewest pushes from a goal at which a starting square is a sink."""
    parks: bool = True
    """Whether the plan's parking is followed, or only its order of goals."""
    warned: bool = True
    """Whether boxes that are out of plan count."""
    reverse: bool = False
    """Whether the plan is made forwards and followed backwards."""


RECIPES = (
    Recipe(),
    Recipe(reverse=True),
    Recipe(sinks_from=1, warned=False),
    Recipe(parks=False),
    Recipe(sinks_from=None),
)


def suits(grid: Bytes) -> bool:
    """Whether a level is small enough for each step of the search to take well under a second."""
    return bool(grid.size * np.count_nonzero(grid & GOAL) <= _MOST_SQUARES_BY_GOALS)


class TwoWaySearch:
    """Both directions of search on one level. One makes a plan, and the other follows it.

    Its strategies pause after each move that they try, and share what they have met.
    """

    def __init__(self, grid: Bytes, max_memory: int) -> None:
        cells, width = grid.ravel(), grid.shape[1]
        boxes, goals = (np.flatnonzero(cells & flag) for flag in (BOX, GOAL))
        ahead: Known = {}
        behind: Known = {}
        self.forward = Explorer(Board(grid, goals, pulls=False), ahead, behind, max_memory)
        self.backward = Explorer(Board(grid, boxes, pulls=True), behind, ahead, max_memory)
        self._search: Fess | Descent | None = None
        self._random = np.random.default_rng(0)

        self.forward.start_from(int(np.argmax(cells & PLAYER)), boxes)
        self.is_unsolvable = not self.forward.roots
        if not (self.is_unsolvable or self.found):
            filled = self.forward.deadlocks.matched_targets(self.forward.roots[0].squares)
            for player in players_in(self.backward.board.room, width, filled)[:_MOST_ENDINGS]:
                self.backward.start_from(player, filled)

    @property
    def found(self) -> tuple[Position, Position | None] | None:
        """A position that the start leads to, and its twin that leads on to the end, if need be."""
        if self.backward.found:
            behind, ahead = self.backward.found
            assert ahead
            return ahead, behind
        return self.forward.found

    @property
    def expansions(self) -> int:
        return self.forward.expansions + self.backward.expansions

    @property
    def memory(self) -> int:
        searching = self._search.memory if self._search else 0
        return self.forward.memory + self.backward.memory + searching

    def advised(self, recipe: Recipe, budget: int) -> Iterator[None]:
        """FESS, for `budget` expansions after the plan's."""
        planner, follower = self._roles(recipe.reverse)
        is_sink = np.zeros(len(planner.board.room), np.bool_)
        if recipe.sinks_from is not None:
            is_sink = (planner.board.is_target > 0) & (
                follower.board.distances >= recipe.sinks_from
            )
        search = Fess(planner, Unpacking(planner, follower.board, is_sink, self._random))
        for _ in self._run(search, budget // _PLANNING):
            yield
            if search.best and len(search.best.position.squares) == 1:
                break
        path = search.best_path()
        plan = self.plan(path, follower)
        if not (recipe.parks and path and len(path[-1].squares) < len(path[0].squares)):
            plan = order_only(plan)
        hinders = None if recipe.reverse else self._hinders
        warned = recipe.warned and not recipe.reverse
        search = Fess(follower, Packing(follower, plan, hinders, warned, self._random))
        yield from self._run(search, budget, proves=not recipe.reverse)

    def valued(self, weights: Weights, budget: int, reverse: bool = False) -> Iterator[None]:
        """The learned values, for `budget` expansions after the plan's."""
        features = yield from self.planned(weights.backward, budget, reverse)
        search = Descent(self._roles(reverse)[1], _linear(weights.forward, features))
        yield from self._run(search, budget, proves=not reverse)

    def planned(
        self, weights: tuple[float, ...], budget: int, reverse: bool = False
    ) -> Generator[None, None, Features]:
        """Plan by these backward weights. Returns the features for following the plan."""
        planner, follower = self._roles(reverse)
        search = Descent(planner, _linear(weights, Features(follower.board)))
        yield from self._run(search, budget // _PLANNING)
        return Features(follower.board, self.plan(search.best_path(), follower))

    def _run(self, search: Fess | Descent, budget: int, proves: bool = False) -> Iterator[None]:
        """With `proves`, it is a forward search with every box, and to run out is a proof."""
        self._search, last = search, self.expansions + budget
        for _ in search.steps():
            yield
            if self.expansions >= last:
                return
        self.is_unsolvable |= proves and not self.found
        yield

    def plan(self, path: list[Position], follower: Explorer) -> Plan:
        board = follower.board
        if path:
            return plan_from(path[: _STAGES_A_BOX * len(path[0].squares)], len(board.room))
        return Plan(board.is_target[:, None] > 0, np.array([len(board.targets)], np.int64))

    def _roles(self, reverse: bool) -> tuple[Explorer, Explorer]:
        return (self.forward, self.backward) if reverse else (self.backward, self.forward)

    @cached_property
    def _hinders(self) -> Bools | None:
        return hindrances(self.forward.board.room, self.forward.board.width)


def _linear(weights: tuple[float, ...], features: Features) -> Value:
    factors = np.array(weights)
    return lambda position, moves: factors @ features(position.squares[1:], moves)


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
    search = TwoWaySearch(grid, max_memory)
    turns = _in_turn(search, recipes, (weights or bundled_weights()) if learned else None)
    while not search.found:
        if search.is_unsolvable:
            return Solution("unsolvable", None, None, None, search.expansions)
        is_spent = max_expansions is not None and search.expansions >= max_expansions
        if is_spent or time.monotonic() > deadline or search.memory > max_memory or is_abandoned():
            return Solution("gave-up", None, None, None, search.expansions)
        next(turns)
    return replayed(level, _spelt(grid, search), search.expansions)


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


def _in_turn(
    search: TwoWaySearch, recipes: tuple[Recipe, ...], weights: Weights | None
) -> Iterator[None]:
    for number in count():
        budget = int(_FIRST_BUDGET * _GROWTH**number)
        for recipe in recipes[:1]:
            yield from search.advised(recipe, budget)
        if weights:
            yield from search.valued(weights, budget)
        for recipe in recipes[1:]:
            yield from search.advised(recipe, budget)
        if weights:
            yield from search.valued(weights, budget, reverse=True)


def _spelt(grid: Bytes, search: TwoWaySearch) -> str:
    assert search.found
    board, start = search.forward.board, search.forward.roots[0].squares
    return spell(grid, pushes_of(board, start, joined(moves_through(*search.found))))


@cache
def compile_kernels() -> None:
    """Play out a small level, so that no level's time is spent on compiling."""
    level = Level("trial", _TRIAL)
    search = TwoWaySearch(level.grid, MAX_MEMORY)
    for _ in search.advised(Recipe(), _FIRST_BUDGET):
        pass
    shortened(level, replayed(level, _spelt(level.grid, search), 0), math.inf, MAX_MEMORY)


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
