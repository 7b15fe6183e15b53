"""Both directions of search on one level. One makes a plan, and the other follows it."""

from collections.abc import Generator, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sokoban_agents.arrays import Bools, Bytes
from sokoban_agents.levels import BOX, GOAL, PLAYER
from sokoban_agents.solver.fess.board import Board, players_in
from sokoban_agents.solver.fess.descent import Descent, Value
from sokoban_agents.solver.fess.explorer import Explorer, Known, Position
from sokoban_agents.solver.fess.fess import Fess, Packing, Unpacking, hindrances
from sokoban_agents.solver.fess.values import Features, Plan, Weights, order_only, plan_from

_MOST_SQUARES_BY_GOALS = 1_000_000
_MOST_ENDINGS = 32
_PLANNING = 3  # a plan gets this many times fewer expansions than following it does
_STAGES_A_BOX = 12


def suits(grid: Bytes) -> bool:
    """Whether a level is small enough for each step of the search to take well under a second."""
    return bool(grid.size * np.count_nonzero(grid & GOAL) <= _MOST_SQUARES_BY_GOALS)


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


class Attack:
    """Its strategies pause after each move that they try, and share what they have met."""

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
