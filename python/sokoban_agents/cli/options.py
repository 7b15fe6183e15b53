"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

MAPS_HELP = "A level file or folder, or a bundled name such as 5x5/unseen."

MODEL_HELP = (
    "A run folder, a model's file, `default`, `rewards`, `moves` or `random`. Or module:name, "
    "which runs that Python module (or file.py) to get a function, a PyTorch module or an object "
    "with predict."
)

ModelArgument = Annotated[str, typer.Argument(metavar="MODEL", help=MODEL_HELP)]
MapsArgument = Annotated[str, typer.Argument(metavar="F", help=MAPS_HELP)]
MapsOption = Annotated[str, typer.Option("--maps", metavar="F", help=MAPS_HELP)]
EnvOption = Annotated[
    str | None,
    typer.Option(
        "--env",
        metavar="E",
        help="A player's path, `editor` or `python`. Default: the built player, or else python.",
    ),
]
EncodingOption = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="That of the level files, such as latin-1. Default: UTF-8."),
]
JobsOption = Annotated[
    int, typer.Option(help="Levels for the solver to search at once, each on a core of its own.")
]
SeedOption = Annotated[int, typer.Option(min=0, max=2**31 - 1, help="Seeds every random choice.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
ResultsDirOption = Annotated[Path, typer.Option(help="The folder that holds the runs.")]
MaxStepsOption = Annotated[int, typer.Option(min=1, help="Actions in an episode.")]
ForceOption = Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")]
GreedyOption = Annotated[bool, typer.Option("--greedy", help="Take the best action, never sample.")]
ViewOption = Annotated[str | None, typer.Option(help="If the model does not say: board or window.")]
SizeOption = Annotated[
    str | None, typer.Option(help="If the model does not say, or plays any: 7 or 7x9.")
]
StayOption = Annotated[
    bool, typer.Option("--stay", help="For `random` or a function: add the fifth action.")
]
ObservationOption = Annotated[
    str | None, typer.Option(help="What your own policy sees: planes, rgb or text.")
]
ActionsOption = Annotated[str | None, typer.Option(help="What it chooses: moves or pushes.")]
TileOption = Annotated[int | None, typer.Option(min=1, help="For rgb: pixels to a square.")]
SymbolsOption = Annotated[
    str | None, typer.Option(help="For text: a project's name such as vagen, or seven symbols.")
]
SampleOption = Annotated[
    bool, typer.Option("--sample", help="Draw a PyTorch module's or an ONNX file's actions.")
]
MaskOption = Annotated[str, typer.Option(help="none, blocked or deadlock.")]
EpisodesOption = Annotated[int, typer.Option(min=1, help="For each level, if the model samples.")]
SolverSecondsOption = Annotated[
    float,
    typer.Option(min=0, help="For each level's optimal reward, and for its failure. 0 skips both."),
]
DiagnoseOption = Annotated[bool, typer.Option(help="Have the solver find each fatal move.")]
TrainedOnOption = Annotated[
    list[str] | None,
    typer.Option(metavar="F", help="Its training levels, to warn of seen rooms. May be repeated."),
]


def view_flags(
    view: str | None, size: str | None, stay: bool, **form: str | int | None
) -> dict[str, Any]:
    """Those of the options about a model's view and form that were given."""
    flags = {"view": view, "size": size, "stay": stay} | form
    return {key: value for key, value in flags.items() if value not in (None, False)}
