"""`sokoban verify`."""

from typing import Annotated

import typer

from sokoban_agents.cli.options import MAPS_HELP, EncodingOption, SeedOption
from sokoban_agents.errors import SokobanError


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
    from sokoban_agents.cli.console import note, out
    from sokoban_agents.envs import verify as compare
    from sokoban_agents.envs.game import MIRROR, open_game
    from sokoban_agents.game.episodes import DEADLOCKED, OUT_OF_STEPS, SOLVED
    from sokoban_agents.levels import read_levels
    from sokoban_agents.progress import bar

    if encoding and not maps:
        raise SokobanError("--encoding is that of the level files. Add --maps, or leave it out.")
    game = open_game(env)
    game.require_classic("verify", "Try a custom game with `sokoban play` or `sokoban solve`.")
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
        out.print(verdict.difference, soft_wrap=True)
        note(f"The mirror and {game} differ, after {verdict.steps.total():,} steps.")
        raise typer.Exit(1)
    link = "the direct link" if verdict.was_direct else "gRPC"
    played, endings = verdict.steps, verdict.endings
    out.print(
        f"No difference between the mirror and {game}.\n"
        f"{played.total():,} steps under {verdict.games} sets of rules: "
        f"{played['batch']:,} on the batch channel, by {link}, "
        f"and {played['stock']:,} on the stock one.\n"
        f"{endings.total():,} episodes: {endings[SOLVED]:,} solved, "
        f"{endings[DEADLOCKED]:,} deadlocked and {endings[OUT_OF_STEPS]:,} out of steps.",
        soft_wrap=True,
    )
