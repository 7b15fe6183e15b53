"""`sokoban solve`, `playtest`, `dataset` and `play`: the solver, or a person, takes on levels."""

import json
from collections.abc import Iterator
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sokoban_agents.cli.console import note, say
from sokoban_agents.cli.options import (
    EncodingOption,
    EnvOption,
    ForceOption,
    JobsOption,
    JsonOption,
    MapsArgument,
)
from sokoban_agents.errors import SokobanError
from sokoban_agents.parallel import check_jobs, on_stop_request
from sokoban_agents.progress import bar
from sokoban_agents.text import as_text, counted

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
    from sokoban_agents.envs.game import open_game
    from sokoban_agents.levels import Level, read_levels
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
        say(json.dumps(found.to_dict()))
    else:
        advice = _advice(found, optimal, model, game.is_classic)
        say("\n".join([found.tally(), *advice]))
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


def playtest(
    maps: MapsArgument,
    sorted_file: Annotated[
        Path | None,
        typer.Option("--sorted", metavar="OUT", help="Write the levels from easy to hard."),
    ] = None,
    report: Annotated[
        Path | None,
        typer.Option(metavar="OUT.html", help="Write a page with each level and its solution."),
    ] = None,
    env: EnvOption = None,
    max_seconds: Annotated[float, typer.Option(help="For each level.")] = 10.0,
    jobs: JobsOption = 1,
    encoding: EncodingOption = None,
    force: ForceOption = False,
    as_json: JsonOption = False,
) -> None:
    """Say of each level whether it can be solved, in how few moves, and how hard it is.

    The exit status is 1 if any level is unsolvable.
    """
    from sokoban_agents import playtesting

    if sorted_file:
        playtesting.check_pack(sorted_file, force)
    elif force:
        raise SokobanError("--force replaces the file of --sorted. Add that, or leave --force out.")
    if report:
        from sokoban_agents.report.folder import check_page

        check_page(report)

    found = playtesting.playtest(
        maps, env=env, max_seconds=max_seconds, jobs=jobs, encoding=encoding
    )
    say(json.dumps(found.to_dict()) if as_json else as_text([*found.parts(), *found.notes]))
    if sorted_file:
        found.write_sorted(sorted_file, force=force)
        note(f"Wrote the levels from easy to hard to {sorted_file}.")
    if report:
        found.write_report(report)
        note(f"Wrote {report}.")
    raise typer.Exit(int(any(one.status == "unsolvable" for one in found.levels)))


def dataset(
    maps: MapsArgument,
    format: Annotated[
        str,
        typer.Option(
            help="jsonl: for Hugging Face datasets. minari: for offline reinforcement learning. "
            "demo: for ML-Agents' cloning and GAIL."
        ),
    ],
    out: Annotated[
        Path, typer.Option(metavar="PATH", help="The file to write, or Minari's folder.")
    ],
    view: Annotated[str, typer.Option(help="As the player's: board or window.")] = "board",
    size: Annotated[
        str | None, typer.Option(help="7 or 7x9. Default: the largest level, or 7 for a window.")
    ] = None,
    sensor: Annotated[str, typer.Option(help="As the player's: vector or grid.")] = "vector",
    stay: Annotated[bool, typer.Option("--stay", help="For a game with the fifth action.")] = False,
    symmetry: Annotated[
        bool, typer.Option("--symmetry", help="Write each level in all eight orientations.")
    ] = False,
    optimal: Annotated[
        str, typer.Option(help="The fewest moves or pushes; or none, to fall back on any solution.")
    ] = "moves",
    max_seconds: Annotated[float, typer.Option(help="For solving each level.")] = 10.0,
    env: EnvOption = None,
    jobs: JobsOption = 1,
    force: ForceOption = False,
    encoding: EncodingOption = None,
) -> None:
    """Write the solver's solutions as demonstrations."""
    from sokoban_agents.datasets import describe_left_out, write_dataset

    written = write_dataset(
        maps,
        format=format,
        out=out,
        view=view,
        size=size,
        sensor=sensor,
        stay=stay,
        symmetry=symmetry,
        optimal=optimal,
        max_seconds=max_seconds,
        env=env,
        jobs=jobs,
        force=force,
        encoding=encoding,
    )
    facts = [counted(written.episodes, "solution" if format == "jsonl" else "episode")]
    facts += [counted(written.moves, "move")]
    facts += [] if format == "jsonl" else [str(written.view)]
    facts += [f"{sensor} sensor"] if format == "demo" else []
    say(f"Wrote {written.path}: {', '.join(facts)}.")
    if left_out := describe_left_out(written.gave_up, written.unsolvable, written.already_solved):
        say(left_out)


def play(
    maps: MapsArgument = "7x7/valid",
    level: Annotated[int, typer.Option(min=1, help="The level to start on, from 1.")] = 1,
    encoding: EncodingOption = None,
    env: EnvOption = None,
) -> None:
    """Play levels yourself, with undo, hints and a deadlock warning."""
    from sokoban_agents.cli.screen import Play, run
    from sokoban_agents.envs.game import open_game
    from sokoban_agents.levels import read_levels

    game = open_game(env, prefer_mirror=True)
    levels = read_levels(maps, encoding=encoding, game=game)
    if level > len(levels):
        raise SokobanError(f"There is no level {level} in {maps}. Choose 1 to {len(levels)}.")
    run(Play(game, levels, level - 1))
