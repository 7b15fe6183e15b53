"""`sokoban solve`: solutions for the levels in a file."""

import json
from collections.abc import Iterator
from enum import Enum
from typing import TYPE_CHECKING, Annotated

import typer

from sokoban_agents.cli.options import (
    EncodingOption,
    EnvOption,
    JobsOption,
    JsonOption,
    MapsArgument,
)
from sokoban_agents.errors import SokobanError

if TYPE_CHECKING:
    from sokoban_agents.solving import Solutions


class Fewest(str, Enum):
    MOVES = "moves"
    PUSHES = "pushes"
    NONE = "none"


def solve(
    maps: MapsArgument,
    optimal: Annotated[
        Fewest | None,
        typer.Option(help="What to use the fewest of, or `none` for any solution. Default: moves."),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(
            "--model",
            metavar="MODEL",
            help="Let `default`, `rewards` or a run guide the search. It need not be optimal.",
        ),
    ] = None,
    max_seconds: Annotated[float, typer.Option(help="For each level.")] = 10.0,
    max_memory: Annotated[
        int, typer.Option(min=1, metavar="MB", help="For the search of each level.")
    ] = 1800,
    max_expansions: Annotated[
        int | None, typer.Option(min=1, help="Positions to look beyond, for each level.")
    ] = None,
    env: EnvOption = None,
    as_json: JsonOption = False,
    encoding: EncodingOption = None,
    jobs: JobsOption = 1,
) -> None:
    """Solve levels, or prove that they have no solution."""
    from sokoban_agents.cli.console import note, out, say
    from sokoban_agents.envs.game import open_game
    from sokoban_agents.levels import Level, read_levels
    from sokoban_agents.parallel import check_jobs, on_stop_request
    from sokoban_agents.progress import bar
    from sokoban_agents.solving import Solutions, solve_each, solver_for

    if not max_seconds > 0:
        raise SokobanError(f"--max-seconds must be more than 0, not {max_seconds:g}.")
    check_jobs(jobs)
    game = open_game(env, prefer_mirror=True)
    solver = solver_for(
        game, optimal and optimal.value, model, max_seconds, max_memory, max_expansions
    )
    levels = read_levels(maps, encoding=encoding, game=game)
    stops = []

    def stop(number: int, _frame: object) -> None:
        stops.append(number)
        raise KeyboardInterrupt

    def tell(level: Level, solution: object) -> None:
        if not as_json:
            say(f"{level.name}: {solution}")

    try:
        with on_stop_request(stop), bar("Solving.") as show:
            found = solve_each(solver, levels, jobs, show, tell)
    except KeyboardInterrupt as interrupt:
        found = vars(interrupt).get("solutions", Solutions([], []))
    if as_json:
        print(json.dumps(found.to_dict()))
    else:
        advice = _advice(found, optimal, model, game.is_classic)
        out.print(found.tally(), *advice, sep="\n", soft_wrap=True)
    if stops:
        note(f"Interrupted after {len(found):,} of {len(levels):,} levels.")
        raise typer.Exit(128 + stops[0])


def _advice(
    found: "Solutions", optimal: Fewest | None, model: str | None, is_classic: bool
) -> Iterator[str]:
    if model:
        yield from found.notes
    if any(one.status == "gave-up" for one in found):
        if (optimal == Fewest.NONE and not model) or not is_classic:
            yield "Raise --max-seconds or the other limits."
        else:
            other = "--optimal none with no model" if model else "--optimal none, for any solution"
            yield f"Raise --max-seconds or the other limits, or try {other}."
