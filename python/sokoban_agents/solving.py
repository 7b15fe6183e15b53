"""`solve`: choosing a search for the game, and running it on many levels."""

import threading
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Any, Literal, NamedTuple, overload

from pydantic import Field

from sokoban_agents.config import Section, validated
from sokoban_agents.envs.game import Game, GameSource, open_game
from sokoban_agents.errors import SokobanError
from sokoban_agents.imports import may_need_full_install
from sokoban_agents.levels import Level, read_levels
from sokoban_agents.levels.sources import LevelSource
from sokoban_agents.models.guides import SolverGuide
from sokoban_agents.models.loading import load_model
from sokoban_agents.parallel import check_jobs, in_order, is_abandoned
from sokoban_agents.progress import OnProgress, bar
from sokoban_agents.solver.fess.portfolio import TOO_LARGE, compile_kernels, solve_short, suits
from sokoban_agents.solver.fess.values import Weights
from sokoban_agents.solver.guided import guided_search
from sokoban_agents.solver.solve import Solution
from sokoban_agents.text import Part, Shown, Table

_MOST_SHOWN = 20
_Wanted = Literal["moves", "pushes", "none"] | None


class Solutions(Shown, list[Solution]):
    """A `Solution` for each of `levels`. With only one, its attributes can be read here too."""

    def __init__(
        self, levels: list[Level], found: Iterable[Solution], notes: Iterable[str] = ()
    ) -> None:
        super().__init__(found)
        self.levels, self.notes = levels, list(notes)

    def to_dict(self) -> dict[str, Any]:
        """What `sokoban solve --json` prints."""
        pairs = zip(self.levels, self, strict=True)
        listed = [{"name": level.name, **asdict(found)} for level, found in pairs]
        return {"levels": listed, "notes": self.notes}

    def __getattr__(self, name: str) -> Any:
        if name in Solution.__annotations__ and len(self) == 1:
            return getattr(self[0], name)
        raise AttributeError(f"This is a list of {len(self)} solutions, which has no {name!r}.")

    def tally(self) -> str:
        statuses = Counter(found.status for found in self)
        return (
            f"Solved {statuses['solved']:,} of {len(self):,}; "
            f"{statuses['unsolvable']:,} unsolvable; gave up on {statuses['gave-up']:,}."
        )

    def _parts(self) -> list[Part]:
        pairs = zip(self.levels, self[:_MOST_SHOWN], strict=False)
        rows = [[level.name, str(found)] for level, found in pairs]
        rows += [["...", ""]] if len(self) > _MOST_SHOWN else []
        return [self.tally(), Table(["level", "solution"], rows)]


class _Limits(Section):
    optimal: _Wanted
    max_seconds: float = Field(gt=0, allow_inf_nan=True)
    max_memory: int = Field(ge=1)
    max_expansions: int | None = Field(ge=0)


@overload
def solve(  # type: ignore[overload-overlap]
    maps: Level,
    optimal: _Wanted = None,
    *,
    model: str | Path | None = None,
    max_seconds: float = 10.0,
    max_memory: int = 1800,
    max_expansions: int | None = None,
    env: GameSource = None,
    jobs: int = 1,
    encoding: str | None = None,
    progress: bool = True,
) -> Solution: ...
@overload
def solve(
    maps: LevelSource,
    optimal: _Wanted = None,
    *,
    model: str | Path | None = None,
    max_seconds: float = 10.0,
    max_memory: int = 1800,
    max_expansions: int | None = None,
    env: GameSource = None,
    jobs: int = 1,
    encoding: str | None = None,
    progress: bool = True,
) -> Solutions: ...
def solve(
    maps: LevelSource,
    optimal: _Wanted = None,
    *,
    model: str | Path | None = None,
    max_seconds: float = 10.0,
    max_memory: int = 1800,
    max_expansions: int | None = None,
    env: GameSource = None,
    jobs: int = 1,
    encoding: str | None = None,
    progress: bool = True,
) -> Solution | Solutions:
    """Solve levels, or prove that they have no solution.

    Args:
        maps: A path, a bundled name, board text, a `Level`, or any iterable of those.
        optimal: What to use the fewest of: `moves`, the default, or `pushes`. With `none`, any
            solution is found and then shortened, which reaches far larger levels.
        model: `default`, `rewards` or a run like theirs, to guide a search that need not be
            optimal. Or a `solver_guide` run, to replace the bundled guide of `none`.
        max_seconds: For each level.
        max_memory: Megabytes for the search of each level.
        max_expansions: Positions to look beyond, for each level.
        env: The player whose rules to solve by. By default the built one, if any. A custom game
            is searched for the fewest moves only.
        jobs: Levels to search at once, each on a core and with its own `max_memory`.
        encoding: That of the level files, if it is not UTF-8.
        progress: Show a bar in a terminal or a notebook, if it takes a while.

    Returns:
        For a `Level`, its `Solution`, whose `status` is `solved`, `unsolvable` or `gave-up`.
        For anything else, a list with one for each level.

    Ctrl-C raises KeyboardInterrupt, whose `solutions` are those of the levels finished so far.
    """
    check_jobs(jobs)
    game = open_game(env, prefer_mirror=True)
    solver = solver_for(game, optimal, model, max_seconds, max_memory, max_expansions)
    levels = read_levels(maps, encoding=encoding, game=game)
    with bar("Solving.", progress) as show:
        found = solve_each(solver, levels, jobs, show)
    return found[0] if isinstance(maps, Level) else found


def solve_each(
    solver: "Solver",
    levels: list[Level],
    jobs: int,
    show: OnProgress,
    tell: Callable[[Level, Solution], object] = lambda _level, _solution: None,
) -> Solutions:
    """`tell` hears of the levels in order. On Ctrl-C it hears of all that have been finished,
    even behind a slower one, and the KeyboardInterrupt has them as its `solutions`.
    """
    finished: dict[int, Solution] = {}
    showing, told = threading.Lock(), 0

    def work(index: int) -> Solution:
        found = solver.search(levels[index])
        with showing:
            if not is_abandoned():
                finished[index] = found
                show(len(finished) / len(levels), f"{len(finished):,} of {len(levels):,} levels")
        return found

    def so_far() -> Solutions:
        indices = sorted(finished)
        done = [levels[index] for index in indices]
        return Solutions(done, [finished[index] for index in indices], solver.notes_on(done))

    try:
        with closing(in_order(work, range(len(levels)), jobs)) as solutions:
            for told, found in enumerate(solutions, 1):
                tell(levels[told - 1], found)
    except KeyboardInterrupt as stop:
        for index in sorted(finished)[told:]:
            tell(levels[index], finished[index])
        vars(stop)["solutions"] = so_far()
        raise
    return so_far()


class Solver(NamedTuple):
    search: Callable[[Level], Solution]
    was_taught: bool = False
    """Whether its guide learned from a solver's answers."""
    takes_any: bool = False
    """Whether it is the search for any solution."""

    def notes_on(self, levels: list[Level]) -> list[str]:
        notes = ["The search was guided by a model that a solver taught."] * self.was_taught
        if self.takes_any:
            notes += [TOO_LARGE % level.name for level in levels if not suits(level.grid)]
        return notes


@may_need_full_install()
def solver_for(
    game: Game,
    optimal: str | None,
    model: str | Path | None,
    max_seconds: float,
    max_memory: int,
    max_expansions: int | None,
) -> Solver:
    """The search that `solve` runs on each level."""
    given = {"max_seconds": max_seconds, "max_memory": max_memory, "max_expansions": max_expansions}
    checked = validated(_Limits, given | {"optimal": optimal}, "solve")
    limits: dict[str, Any] = checked.model_dump(exclude={"optimal"}) | {
        "max_memory": checked.max_memory * 10**6
    }
    fewest = checked.optimal or ("moves" if model is None else "none")
    instead = "Leave out %s, and Core's own search finds the fewest moves."
    if model is not None:
        game.require_classic("A search that a model guides", instead % "--model")
    elif fewest != "moves":
        game.require_classic(f"The search of --optimal {fewest}", instead % "--optimal")
    if fewest != "none":
        if model is not None:
            raise SokobanError(
                "A model's solutions need not be optimal. Drop --model or --optimal."
            )
        return Solver(lambda level: game.solve(level, optimal=fewest, **limits))
    if model is None:
        return _any_solution(limits, None)
    policy = load_model(model)
    if isinstance(policy, SolverGuide):
        return _any_solution(limits, policy.weights)
    from sokoban_agents.models.guides import guide_in

    guide = guide_in(policy, model)
    return Solver(lambda level: guided_search(level, guide, **limits), policy.metadata.taught)


def _any_solution(limits: dict[str, Any], weights: Weights | None) -> Solver:
    compile_kernels()  # here, since Ctrl-C cannot stop another thread's compiling
    return Solver(lambda level: solve_short(level, **limits, weights=weights), takes_any=True)
