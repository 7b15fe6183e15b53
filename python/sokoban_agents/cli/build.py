"""`sokoban build`."""

from enum import Enum
from typing import Annotated

import typer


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
    from sokoban_agents.cli.console import note
    from sokoban_agents.errors import SokobanError
    from sokoban_agents.unity.building import default_host

    if host is not None:
        _build_with(host)
    elif default_host() == "dotnet":
        _build_with(Host.DOTNET, " (no Unity editor was found)")
    else:
        try:
            _build_with(Host.UNITY)
        except SokobanError as error:
            note(str(error))
            _build_with(Host.DOTNET, " (the Unity build failed; --with dotnet skips it)")


def _build_with(host: Host, why: str = "") -> None:
    from sokoban_agents.cli.console import note, out
    from sokoban_agents.unity.building import ensure_player
    from sokoban_agents.unity.players import built_player

    name = "Unity" if host is Host.UNITY else "the .NET host"
    note(f"Building with {name}, if anything has changed.")
    rebuilt = ensure_player(host.value)
    verdict = "Built" if rebuilt else "Up to date, built"
    out.print(f"{verdict} with {name}{why}: {built_player()}", soft_wrap=True)
