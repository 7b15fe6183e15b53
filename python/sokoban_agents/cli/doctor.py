"""`sokoban doctor`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from sokoban_agents.cli.options import JsonOption

_COLOURS = {"ok": "green", "note": "yellow", "problem": "bold red"}


def doctor(
    env: Annotated[
        str | None,
        typer.Option("--env", metavar="E", help="The player to check. Default: the built one."),
    ] = None,
    model: Annotated[
        Path | None, typer.Option(help="An ONNX file to check. Default: the Unity project's.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Check the installation for ML-Agents' usual problems, and name each remedy."""
    from sokoban_agents.cli.console import out
    from sokoban_agents.doctor import run_checks
    from sokoban_agents.unity.players import built_player

    player = None if env in ("editor", "python") else Path(env) if env else built_player()
    checks = []
    for name, finding in run_checks(player, model):
        checks.append({"name": name, **finding._asdict()})
        if not as_json:
            out.print(f"{finding.status:9}", style=_COLOURS[finding.status], end="")
            out.print(f"{name}: {finding.detail}", soft_wrap=True)
            if finding.remedy:
                out.print(f"{'':9}{finding.remedy}", soft_wrap=True)
    problems = sum(check["status"] == "problem" for check in checks)
    if as_json:
        print(json.dumps({"checks": checks}))
    else:
        count = {0: "No problems", 1: "1 problem"}.get(problems, f"{problems} problems")
        out.print(f"\n{count} found. docs/start/troubleshooting.md has more.", soft_wrap=True)
    raise typer.Exit(1 if problems else 0)
