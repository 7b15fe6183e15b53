"""`sokoban evaluate`, `compare` and `watch`: a model plays levels."""

import json
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from sokoban_agents.cli.console import note, say
from sokoban_agents.cli.options import (
    MODEL_HELP,
    ActionsOption,
    DiagnoseOption,
    EncodingOption,
    EnvOption,
    EpisodesOption,
    ForceOption,
    GreedyOption,
    JobsOption,
    JsonOption,
    MapsOption,
    MaskOption,
    MaxStepsOption,
    ModelArgument,
    ObservationOption,
    SampleOption,
    SeedOption,
    SizeOption,
    SolverSecondsOption,
    StayOption,
    SymbolsOption,
    TileOption,
    TrainedOnOption,
    ViewOption,
    view_flags,
)
from sokoban_agents.errors import SokobanError
from sokoban_agents.files import check_free
from sokoban_agents.text import printable


def evaluate(
    model: ModelArgument,
    maps: MapsOption,
    env: EnvOption = None,
    seed: SeedOption = 0,
    episodes: EpisodesOption = 20,
    max_steps: MaxStepsOption = 200,
    greedy: GreedyOption = False,
    mask: MaskOption = "none",
    solver_seconds: SolverSecondsOption = 2.0,
    view: ViewOption = None,
    size: SizeOption = None,
    stay: StayOption = False,
    as_json: JsonOption = False,
    encoding: EncodingOption = None,
    observation: ObservationOption = None,
    actions: ActionsOption = None,
    tile: TileOption = None,
    symbols: SymbolsOption = None,
    sample: SampleOption = False,
    trained_on: TrainedOnOption = None,
    diagnose: DiagnoseOption = True,
    jobs: JobsOption = 1,
    workers: Annotated[
        int | None, typer.Option(min=1, help="For your own function: calls at once, a board each.")
    ] = None,
    record: Annotated[
        Path | None,
        typer.Option(
            metavar="F.jsonl", help="Keep its answers, so that the same command carries on."
        ),
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="OUT.html", help="Also write a report, with replays.")
    ] = None,
) -> None:
    """Measure a model on levels, beside random play, and find why it fails."""
    arguments = dict(locals())
    from sokoban_agents.evaluation.evaluate import evaluate

    _call_and_print(evaluate, **arguments)
    if report:
        note(f"Report: {report}")


def compare_models(
    models: Annotated[list[str], typer.Argument(metavar="MODEL...", help=MODEL_HELP)],
    maps: MapsOption,
    env: EnvOption = None,
    seed: SeedOption = 0,
    episodes: EpisodesOption = 20,
    max_steps: MaxStepsOption = 200,
    greedy: GreedyOption = False,
    mask: MaskOption = "none",
    solver_seconds: SolverSecondsOption = 2.0,
    view: ViewOption = None,
    size: SizeOption = None,
    stay: StayOption = False,
    as_json: JsonOption = False,
    encoding: EncodingOption = None,
    observation: ObservationOption = None,
    actions: ActionsOption = None,
    tile: TileOption = None,
    symbols: SymbolsOption = None,
    sample: SampleOption = False,
    trained_on: TrainedOnOption = None,
    diagnose: DiagnoseOption = True,
    jobs: JobsOption = 1,
) -> None:
    """Play two or more models on the same levels, and give each difference with its interval."""
    arguments = dict(locals())
    from sokoban_agents.evaluation.evaluate import compare

    _call_and_print(compare, **arguments)


def _call_and_print(call: Callable[..., Any], as_json: bool, **arguments: Any) -> None:
    """The library's keywords are these commands' flags."""

    with redirect_stdout(sys.stderr if as_json else sys.stdout):  # a user's policy may print
        result = call(**arguments)
    if as_json:
        say(json.dumps(result.to_dict()))
    else:
        say(repr(replace(result, notes=[])))  # the notes were printed as they arose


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
    from sokoban_agents.cli.screen import animate
    from sokoban_agents.evaluation.evaluate import prepare
    from sokoban_agents.evaluation.watch import SOLVER, watch_failures, watch_levels, watch_solver
    from sokoban_agents.models.loading import load_model
    from sokoban_agents.models.policy import ANOTHER_GAME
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
            animate(one, game, pace)
        say(printable(f"{one.level.name}: {one.ending}"))
    if not clips:
        say(printable(f"{label} solved every level{', so no GIF was written' if gif else ''}."))
    elif gif:
        write_gif(gif, clips, seconds_per_move=pace)
        say(f"Wrote {gif}")
