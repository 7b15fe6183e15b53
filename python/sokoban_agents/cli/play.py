"""`sokoban play`: the game in a terminal."""

from typing import Annotated

import typer

from sokoban_agents.cli.options import EncodingOption, EnvOption, MapsArgument
from sokoban_agents.errors import SokobanError


def play(
    maps: MapsArgument = "7x7/valid",
    level: Annotated[int, typer.Option(min=1, help="The level to start on, from 1.")] = 1,
    encoding: EncodingOption = None,
    env: EnvOption = None,
) -> None:
    """Play levels yourself, with undo, hints and a deadlock warning."""
    from sokoban_agents.cli.play_screen import Play, run
    from sokoban_agents.envs.game import open_game
    from sokoban_agents.levels import read_levels

    game = open_game(env, prefer_mirror=True)
    levels = read_levels(maps, encoding=encoding, game=game)
    if level > len(levels):
        raise SokobanError(f"There is no level {level} in {maps}. Choose 1 to {len(levels)}.")
    run(Play(game, levels, level - 1))
