"""What every format is written from: levels with their solutions, and the episodes they make."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import NamedTuple

import numpy as np

from sokoban_agents.arrays import Bytes
from sokoban_agents.envs.game import Game
from sokoban_agents.game.settings import ACTION_LETTERS, GameSettings, View
from sokoban_agents.levels import Level, orient
from sokoban_agents.parallel import in_order
from sokoban_agents.progress import OnProgress
from sokoban_agents.solver.fess.portfolio import compile_kernels, solve_or_any
from sokoban_agents.solver.solve import Solution

_SHARE_FOR_FEWEST_MOVES, _MOST_SECONDS_FOR_FEWEST_MOVES = 0.2, 2.0

# What each bit of an orientation does to a solution, in the order that `orient` applies them.
_TURNS = [
    str.maketrans("lrLR", "rlRL"),
    str.maketrans("udUD", "duDU"),
    str.maketrans("udlrUDLR", "lrudLRUD"),
]


class Demonstration(NamedTuple):
    level: Level
    solution: str
    """LURD, with capitals for pushes."""

    def oriented(self, k: int) -> "Demonstration":
        solution = self.solution
        for bit, turn in enumerate(_TURNS):
            solution = solution.translate(turn) if k >> bit & 1 else solution
        return Demonstration(Level.from_grid(orient(self.level.grid, k), self.level.name), solution)


class Episode(NamedTuple):
    observations: list[Bytes]
    """One before each action, and one of the solved level."""
    actions: list[int]
    rewards: list[float]


def demonstrate(
    game: Game,
    levels: Sequence[Level],
    max_seconds: float,
    show: OnProgress,
    jobs: int,
    optimal: str,
) -> tuple[list[Demonstration], Counter[str]]:
    """A solution for each level, and how many had each other status.

    A level that starts solved is left out as `solved`.
    """
    found: list[Demonstration] = []
    left_out: Counter[str] = Counter()
    if optimal == "none":
        compile_kernels()  # here, since Ctrl-C cannot stop another thread's compiling
    results = in_order(lambda level: _solution(game, level, max_seconds, optimal), levels, jobs)
    for done, (level, result) in enumerate(zip(levels, results, strict=True), 1):
        if result.solution:
            found.append(Demonstration(level, result.solution))
        else:
            left_out[result.status] += 1
        show(done / len(levels), f"{done:,} of {len(levels):,} levels")
    return found, left_out


def _solution(game: Game, level: Level, seconds: float, optimal: str) -> Solution:
    if optimal != "none":
        return game.solve(level, optimal=optimal, max_seconds=seconds)
    trial = min(seconds * _SHARE_FOR_FEWEST_MOVES, _MOST_SECONDS_FOR_FEWEST_MOVES)
    return solve_or_any(level, "moves", trial, seconds - trial)


def in_all_orientations(demonstrations: Sequence[Demonstration], view: View) -> list[Demonstration]:
    """Each one turned and mirrored in every way that `view` can show, as `symmetry` plays it."""
    turned = (one.oriented(k) for one in demonstrations for k in range(8))
    return [
        one
        for one in turned
        if view.kind == "window" or np.less_equal(one.level.shape, view.shape[1:]).all()
    ]


def episodes(game: Game, demonstrations: Sequence[Demonstration], view: View) -> Iterator[Episode]:
    """Each solution as the game plays it, with the default rewards."""
    longest = max(len(one.solution) for one in demonstrations)
    settings = GameSettings(**view.as_settings(), max_steps=longest)
    levels = [one.level for one in demonstrations]
    with closing(game.backend(levels, settings, boards=1)) as board:
        for index, (_, solution) in enumerate(demonstrations):
            board.pin(np.array([index], np.int64))
            actions = [ACTION_LETTERS.index(letter) for letter in solution.lower()]
            steps = [board.reset(None), *(board.step(np.array([one], np.int64)) for one in actions)]
            seen = [step.observations[0] for step in steps[:-1]] + [steps[-1].final_observations[0]]
            yield Episode(seen, actions, [float(step.rewards[0]) for step in steps[1:]])
