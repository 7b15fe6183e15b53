"""`sokoban playtest`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from sokoban_agents.cli.options import (
    EncodingOption,
    EnvOption,
    ForceOption,
    JobsOption,
    JsonOption,
    MapsArgument,
)
from sokoban_agents.errors import SokobanError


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
    from sokoban_agents.cli.console import note, say
    from sokoban_agents.playtesting.results import check_pack
    from sokoban_agents.text import as_text

    if sorted_file:
        check_pack(sorted_file, force)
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
