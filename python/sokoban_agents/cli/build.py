"""`sokoban build`."""

from enum import Enum
from typing import Annotated

import typer

from sokoban_agents.errors import SokobanError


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
    from sokoban_agents.cli.console import note, out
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
        out.print(f"Kept the player, whose game is up to date: {built_player()}", soft_wrap=True)


def _build_with(host: Host, why: str = "") -> None:
    from sokoban_agents.cli.console import note, out
    from sokoban_agents.unity.building import ensure_player
    from sokoban_agents.unity.players import built_player

    name = "Unity" if host is Host.UNITY else "the .NET host"
    note(f"Building with {name}, if anything has changed.")
    rebuilt = ensure_player(host.value)
    verdict = "Built" if rebuilt else "Up to date, built"
    out.print(f"{verdict} with {name}{why}: {built_player()}", soft_wrap=True)
