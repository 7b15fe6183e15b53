"""Playtest a designer's levels: solvable or not, how long, how hard, and in what order."""

import math
from dataclasses import replace

import numpy as np
from pydantic import Field

from sokoban_agents.config import Section, validated
from sokoban_agents.envs.game import Game, GameSource, open_game
from sokoban_agents.levels import WALL, Level, level_key
from sokoban_agents.levels.files import read_collection
from sokoban_agents.levels.sources import LevelSource
from sokoban_agents.parallel import check_jobs, in_order
from sokoban_agents.playtesting.difficulty import difficulty
from sokoban_agents.playtesting.reasons import plain_cause, why_unsolvable
from sokoban_agents.playtesting.results import Playtest, PlaytestedLevel
from sokoban_agents.progress import bar
from sokoban_agents.solver.fess.portfolio import solve_any
from sokoban_agents.solver.shortening import shortened
from sokoban_agents.solver.solve import MAX_MEMORY, Solution, expansions_for, memory_for

_SHARE_FOR_THE_FEWEST = 0.3  # of a classic level's time; any solution will then do
_BY_LENGTH = "In a custom game, difficulty goes by length alone, and was not checked on people."


class _Limits(Section):
    max_seconds: float = Field(gt=0)


def playtest(
    levels: LevelSource,
    *,
    env: GameSource = None,
    max_seconds: float = 10.0,
    jobs: int = 1,
    encoding: str | None = None,
    progress: bool = True,
) -> Playtest:
    """Find whether each level can be solved, in how few moves, and how hard people will find it.

    Args:
        levels: A path, a bundled name, board text, a `Level`, or any iterable of those.
        env: The player whose rules count. By default the built one, if any.
        max_seconds: About how long to search each level, and again to explain an unsolvable one.
            No clock is read, so a slower machine takes longer and gives the same result.
        jobs: Levels to search at once, each on a core of its own.
        encoding: That of the level files, if it is not UTF-8.
        progress: Show a bar in a terminal or a notebook, if it takes a while.
    """
    check_jobs(jobs)
    seconds = validated(_Limits, {"max_seconds": max_seconds}, "playtest").max_seconds
    game = open_game(env, prefer_mirror=True)
    collection = read_collection(levels, encoding=encoding, game=game)
    if len(collection.problems) > len(collection.unplayable):  # some of the text cannot be read
        collection.without_problems()
    tested: list[PlaytestedLevel] = []
    first_names: dict[object, str] = {}
    with bar("Playtesting.", progress) as show:
        for one in in_order(lambda level: _test(game, level, seconds), collection.levels, jobs):
            key = _identity(game, one.level)
            tested.append(replace(one, same_as=first_names.get(key)))
            first_names.setdefault(key, one.name)
            show(len(tested) / len(collection.levels), f"{len(tested):,} levels")
    for place, (level, cause) in sorted(collection.unplayable.items()):
        reason = f"It cannot be played: {cause}."
        tested.insert(place, PlaytestedLevel(level, level.name, "unsolvable", reason))
    return Playtest(tested, game, collection.notes, [] if game.is_classic else [_BY_LENGTH])


def _test(game: Game, level: Level, seconds: float) -> PlaytestedLevel:
    if game.is_classic and (cause := plain_cause(level.grid)):  # however large the level is
        return PlaytestedLevel(level, level.name, "unsolvable", cause)
    found = _solve(game, level, seconds)
    if found.status == "unsolvable":
        return PlaytestedLevel(
            level, level.name, "unsolvable", why_unsolvable(game, level, seconds)
        )
    if found.solution is None:
        reason = f"The search gave up. Raise --max-seconds, which was {seconds:g}."
        return PlaytestedLevel(level, level.name, "undecided", reason)
    return PlaytestedLevel(
        level,
        level.name,
        "solvable",
        reason=None if found.solution else "It is solved before the first move.",
        solution=found.solution,
        moves=found.moves,
        pushes=found.pushes,
        optimal=found.optimal,
        difficulty=difficulty(level, found.solution, game.is_classic),
    )


def _solve(game: Game, level: Level, seconds: float) -> Solution:
    """The seconds become counts of positions, so that every machine gives the same answer."""
    if not game.is_classic:
        return game.rescue(level, "", seconds)
    room = memory_for(level, seconds * _SHARE_FOR_THE_FEWEST)
    found = game.solve(level, max_seconds=math.inf, max_memory=room)
    if found.status != "gave-up":
        return found
    found = solve_any(level, math.inf, max_expansions=expansions_for(level, seconds))
    return shortened(level, found, math.inf, MAX_MEMORY, seconds / 2)


def _identity(game: Game, level: Level) -> object:
    """Equal for repeats. A turned level is one only where the rules have no direction."""
    if game.is_symmetric:
        return level_key(level)
    rows, columns = np.nonzero(level.grid & WALL == 0)
    return game.text(level.grid[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1])
