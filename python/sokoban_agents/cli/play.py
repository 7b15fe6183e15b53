"""`sokoban play`: the game in a terminal."""

from typing import Annotated

import typer

from sokoban_agents.cli.options import EncodingOption, MapsArgument
from sokoban_agents.errors import SokobanError


def play(
    maps: MapsArgument = "7x7/valid",
    level: Annotated[int, typer.Option(min=1, help="The level to start on, from 1.")] = 1,
    encoding: EncodingOption = None,
) -> None:
    """Play levels yourself, with undo, hints and a deadlock warning."""
    from sokoban_agents.cli.play_screen import run
    from sokoban_agents.levels import read_levels
    from sokoban_agents.solver.playing import Play

    levels = read_levels(maps, encoding=encoding)
    if level > len(levels):
        raise SokobanError(f"There is no level {level} in {maps}. Choose 1 to {len(levels)}.")
    run(Play(levels, level - 1))
