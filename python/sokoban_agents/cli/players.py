"""`sokoban build`, `verify` and `doctor`: make the player, and check it and the installation."""

import json
from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from sokoban_agents.cli.console import note, say
from sokoban_agents.cli.options import MAPS_HELP, EncodingOption, JsonOption, SeedOption
from sokoban_agents.errors import SokobanError
from sokoban_agents.progress import bar


class Host(str, Enum):
    UNITY = "unity"
    DOTNET = "dotnet"


def build(
    host: Annotated[
        Host | None,
        typer.Option("--with", help="Default: unity if it is found and works, or else dotnet."),
    ] = None,
) -> None:
    """Build the headless player, builds/headless/Sokoban."""
    from sokoban_agents.unity.building import built_host
    from sokoban_agents.unity.editor import find_editor

    if host is not None:
        _build_with(host)
    elif built_host() not in (None, "dotnet"):
        _build_with_unity_or_keep()
    elif not find_editor():
        _build_with(Host.DOTNET, " (no Unity editor was found)")
    else:
        try:
            _build_with(Host.UNITY)
        except SokobanError as error:
            note(str(error))
            _build_with(Host.DOTNET, " (the Unity build failed; --with dotnet skips it)")


def _build_with_unity_or_keep() -> None:
    """The .NET host does not take the place of a Unity build unless it is asked for."""
    from sokoban_agents.unity.building import is_from_present_core
    from sokoban_agents.unity.players import built_player

    try:
        _build_with(Host.UNITY)
    except SokobanError as error:
        if not is_from_present_core():
            raise SokobanError(
                f"{error}\nThe player that is there has an older game. Build it again from the "
                "editor's Sokoban menu, or replace it with `sokoban build --with dotnet`."
            ) from None
        note(str(error))
        say(f"Kept the player, whose game is up to date: {built_player()}")


def _build_with(host: Host, why: str = "") -> None:
    from sokoban_agents.unity.building import ensure_player
    from sokoban_agents.unity.players import built_player

    name = "Unity" if host is Host.UNITY else "the .NET host"
    note(f"Building with {name}, if anything has changed.")
    rebuilt = ensure_player(host.value)
    verdict = "Built" if rebuilt else "Up to date, built"
    say(f"{verdict} with {name}{why}: {built_player()}")


def verify(
    env: Annotated[
        str | None,
        typer.Option(metavar="E", help="A player's path or `editor`. Default: the built player."),
    ] = None,
    maps: Annotated[
        str | None, typer.Option(metavar="F", help=f"{MAPS_HELP} Default: random levels.")
    ] = None,
    steps: Annotated[int, typer.Option(min=1, help="How many steps to compare.")] = 1_000_000,
    seed: SeedOption = 0,
    encoding: EncodingOption = None,
) -> None:
    """Check that a player plays exactly as the Python mirror does."""
    from sokoban_agents.envs import verify as compare
    from sokoban_agents.envs.game import MIRROR, open_game
    from sokoban_agents.game.episodes import DEADLOCKED, OUT_OF_STEPS, SOLVED
    from sokoban_agents.levels import read_levels

    if encoding and not maps:
        raise SokobanError("--encoding is that of the level files. Add --maps, or leave it out.")
    game = open_game(env)
    game.require_classic(
        "verify",
        "Try a custom game with `sokoban play` or `sokoban solve`. If you changed the mirror to "
        "match, set Classic in Core/Fingerprint.cs.",
    )
    if game.env == MIRROR:
        raise SokobanError(
            "There is no player to compare with the mirror. "
            "Run `sokoban build`, or give --env a player's path."
        )
    levels = read_levels(maps, encoding=encoding) if maps else None
    compared = 0

    def advance(more: int) -> None:
        nonlocal compared
        compared += more
        show(compared / steps, "")

    with bar("Comparing.") as show:
        verdict = compare.verify(game.env, steps, seed, levels, advance)

    if verdict.difference:
        say(verdict.difference)
        note(f"The mirror and {game} differ, after {verdict.steps.total():,} steps.")
        raise typer.Exit(1)
    link = "the direct link" if verdict.was_direct else "gRPC"
    played, endings = verdict.steps, verdict.endings
    say(
        f"No difference between the mirror and {game}.\n"
        f"{played.total():,} steps under {verdict.games} sets of rules: "
        f"{played['batch']:,} on the batch channel, by {link}, "
        f"and {played['stock']:,} on the stock one.\n"
        f"{endings.total():,} episodes: {endings[SOLVED]:,} solved, "
        f"{endings[DEADLOCKED]:,} deadlocked and {endings[OUT_OF_STEPS]:,} out of steps."
    )


_COLOURS = {"ok": "green", "note": "yellow", "problem": "bright_red"}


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
    from sokoban_agents.doctor import run_checks
    from sokoban_agents.unity.players import built_player

    player = None if env in ("editor", "python") else Path(env) if env else built_player()
    checks = []
    for name, finding in run_checks(player, model):
        checks.append({"name": name, **finding._asdict()})
        if not as_json:
            typer.secho(f"{finding.status:9}", fg=_COLOURS[finding.status], nl=False)
            say(f"{name}: {finding.detail}")
            if finding.remedy:
                say(f"{'':9}{finding.remedy}")
    problems = sum(check["status"] == "problem" for check in checks)
    if as_json:
        say(json.dumps({"checks": checks}))
    else:
        count = {0: "No problems", 1: "1 problem"}.get(problems, f"{problems} problems")
        say(f"\n{count} found. docs/start/troubleshooting.md has more.")
    raise typer.Exit(1 if problems else 0)
