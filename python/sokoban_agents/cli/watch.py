"""`sokoban watch`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sokoban_agents.cli.options import (
    ActionsOption,
    EncodingOption,
    EnvOption,
    ForceOption,
    GreedyOption,
    MapsOption,
    MaskOption,
    MaxStepsOption,
    ModelArgument,
    ObservationOption,
    SampleOption,
    SeedOption,
    SizeOption,
    StayOption,
    SymbolsOption,
    TileOption,
    ViewOption,
    view_flags,
)
from sokoban_agents.errors import SokobanError
from sokoban_agents.files import check_free
from sokoban_agents.text import printable

if TYPE_CHECKING:
    from sokoban_agents.envs.game import Game
    from sokoban_agents.evaluation.watch import Watched


def watch(
    model: ModelArgument,
    maps: MapsOption,
    env: EnvOption = None,
    gif: Annotated[Path | None, typer.Option(metavar="OUT", help="Write a GIF instead.")] = None,
    force: ForceOption = False,
    first: Annotated[int, typer.Option(min=1, help="The level to begin at, from 1.")] = 1,
    count: Annotated[int, typer.Option(min=1, help="How many levels to show.")] = 10,
    pace: Annotated[float, typer.Option(min=0, max=60, help="Seconds for each move.")] = 0.2,
    seed: SeedOption = 0,
    max_steps: MaxStepsOption = 200,
    greedy: GreedyOption = False,
    view: ViewOption = None,
    size: SizeOption = None,
    stay: StayOption = False,
    encoding: EncodingOption = None,
    observation: ObservationOption = None,
    actions: ActionsOption = None,
    tile: TileOption = None,
    symbols: SymbolsOption = None,
    sample: SampleOption = False,
    mask: MaskOption = "none",
    failures: Annotated[
        bool, typer.Option("--failures", help="Show only lost levels, and mark the fatal move.")
    ] = False,
) -> None:
    """Watch a model, or `solver`, play: in the terminal, in the Unity editor or as a GIF."""
    arguments = dict(locals())
    from sokoban_agents.cli.console import note, say
    from sokoban_agents.evaluation.evaluate import prepare
    from sokoban_agents.evaluation.results import ANOTHER_GAME
    from sokoban_agents.evaluation.watch import SOLVER, watch_failures, watch_levels, watch_solver
    from sokoban_agents.models.loading import load_model
    from sokoban_agents.render.gif import Clip, write_gif
    from sokoban_agents.unity.players import EDITOR

    if gif and gif.suffix.lower() != ".gif":
        raise SokobanError(f"--gif {gif}: give a name that ends in .gif.")
    if gif:
        check_free(gif, force)
    evaluator, _ = prepare(arguments, first=first)
    game = evaluator.game
    form = {key: arguments[key] for key in ("observation", "actions", "tile", "symbols", "sample")}
    flags = view_flags(view, size, stay, **form)
    if model == SOLVER and not Path(model).exists():
        if flags or failures or greedy or (mask, max_steps) != ("none", 200):
            raise SokobanError(
                "The solver takes no --failures, --greedy, --mask, --max-steps or flags of a view."
            )
        label, episodes = "The solver", watch_solver(evaluator, count, pace)
    else:
        evaluator.check(policy := load_model(model, flags))
        is_another_game = policy.metadata.game not in (None, game.name)
        label = policy.label + (ANOTHER_GAME if is_another_game else "")
        episodes = (watch_failures if failures else watch_levels)(policy, evaluator, count, pace)

    clips: list[Clip] = []
    for one in episodes:
        if not clips:
            note(printable(f"{label} is playing on {game}."))
        caption = f"{label}: {one.level.name}"
        clips.append(
            Clip(one.replay.grids, caption, one.ends_fatally, game.tiles, solved=one.replay.solved)
        )
        if not gif and game.env != EDITOR:
            _animate(one, game, pace)
        say(printable(f"{one.level.name}: {one.ending}"))
    if not clips:
        say(printable(f"{label} solved every level{', so no GIF was written' if gif else ''}."))
    elif gif:
        write_gif(gif, clips, seconds_per_move=pace)
        say(f"Wrote {gif}")


def _animate(shown: "Watched", game: "Game", pace: float) -> None:
    import time

    import numpy as np
    from rich.live import Live

    from sokoban_agents.cli.console import out, say
    from sokoban_agents.levels import BOX, PLAYER
    from sokoban_agents.render.boards import coloured

    trace, grids, _ = shown.replay
    if not out.is_terminal:
        trace = f"{trace[:-1]}[{trace[-1]}]" if shown.ends_fatally else trace
        say(f"\n{game.text(grids[0])}\n{trace}")
        return
    with Live(console=out, auto_refresh=False) as live:
        for grid in grids:
            live.update(coloured(grid, None, game.tiles), refresh=True)
            time.sleep(pace)
        if shown.ends_fatally:  # on the box that moved, or else on the player
            squares = [*np.argwhere(grids[-1] & ~grids[-2] & BOX), *np.argwhere(grids[-1] & PLAYER)]
            marked = tuple(squares[0].tolist()) if squares else None
            live.update(coloured(grids[-1], marked, game.tiles), refresh=True)
    time.sleep(2 * pace)
