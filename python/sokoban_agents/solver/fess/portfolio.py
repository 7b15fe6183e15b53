"""Any solution, within limits on time and memory.

With a plan that suits it, a level takes a few hundred expansions; with one that does not, more
than there is time for. So the strategies take turns, each from a new plan, with a budget that grows
from round to round. Budgets are in expansions, so a level always gets the same solution.
"""

import logging
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import count

from sokoban_agents.arrays import Bytes
from sokoban_agents.jit import no_collecting
from sokoban_agents.levels import Level
from sokoban_agents.parallel import is_abandoned
from sokoban_agents.solver.fess.attack import Attack, Recipe, suits
from sokoban_agents.solver.fess.spelling import joined, moves_through, pushes_of
from sokoban_agents.solver.fess.values import Weights, bundled_weights
from sokoban_agents.solver.solve import MAX_MEMORY, MAX_SECONDS, Solution, solve
from sokoban_agents.solver.spelling import check_solution, spell

RECIPES = (
    Recipe(),
    Recipe(reverse=True),
    Recipe(sinks_from=1, warned=False),
    Recipe(parks=False),
    Recipe(sinks_from=None),
)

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
        note = "Level '%s' is too large for this search, so it gets the one for the fewest pushes."
        logging.getLogger(__name__).warning(note, level.name)
        found = solve(level, "pushes", max_seconds, max_memory, max_expansions)
        if found.solution:
            check_solution(level, found.solution)
        return replace(found, optimal=False)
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
    letters = _spelt(grid, attack)
    check_solution(level, letters)
    pushes = sum(map(str.isupper, letters))
    return Solution("solved", letters, len(letters), pushes, attack.expansions)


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
    grid = Level("trial", _TRIAL).grid
    attack = Attack(grid, MAX_MEMORY)
    for _ in attack.advised(Recipe(), _FIRST_BUDGET):
        pass
    _spelt(grid, attack)
