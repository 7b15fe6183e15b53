"""`sokoban evaluate` and `sokoban compare`."""

import json
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from sokoban_agents.cli.options import (
    MODEL_HELP,
    ActionsOption,
    DiagnoseOption,
    EncodingOption,
    EnvOption,
    EpisodesOption,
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
)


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
    from sokoban_agents.cli.console import note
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
    from sokoban_agents.evaluation.compare import compare

    _call_and_print(compare, **arguments)


def _call_and_print(call: Callable[..., Any], as_json: bool, **arguments: Any) -> None:
    """The library's keywords are these commands' flags."""
    from sokoban_agents.cli.console import say

    with redirect_stdout(sys.stderr if as_json else sys.stdout):  # a user's policy may print
        result = call(**arguments)
    if as_json:
        print(json.dumps(result.to_dict()))
    else:
        say(repr(replace(result, notes=[])))  # the notes were printed as they arose
