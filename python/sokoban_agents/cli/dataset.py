"""`sokoban dataset`: the solver's solutions, for other tools to learn from."""

from pathlib import Path
from typing import Annotated

import typer

from sokoban_agents.cli.options import (
    EncodingOption,
    EnvOption,
    ForceOption,
    JobsOption,
    MapsArgument,
)


def dataset(
    maps: MapsArgument,
    format: Annotated[
        str,
        typer.Option(
            help="jsonl: for Hugging Face datasets. minari: for offline reinforcement learning. "
            "demo: for ML-Agents' cloning and GAIL."
        ),
    ],
    out: Annotated[
        Path, typer.Option(metavar="PATH", help="The file to write, or Minari's folder.")
    ],
    view: Annotated[str, typer.Option(help="As the player's: board or window.")] = "board",
    size: Annotated[
        str | None, typer.Option(help="7 or 7x9. Default: the largest level, or 7 for a window.")
    ] = None,
    sensor: Annotated[str, typer.Option(help="As the player's: vector or grid.")] = "vector",
    stay: Annotated[bool, typer.Option("--stay", help="For a game with the fifth action.")] = False,
    symmetry: Annotated[
        bool, typer.Option("--symmetry", help="Write each level in all eight orientations.")
    ] = False,
    optimal: Annotated[
        str, typer.Option(help="The fewest moves or pushes; or none, to fall back on any solution.")
    ] = "moves",
    max_seconds: Annotated[float, typer.Option(help="For solving each level.")] = 10.0,
    env: EnvOption = None,
    jobs: JobsOption = 1,
    force: ForceOption = False,
    encoding: EncodingOption = None,
) -> None:
    """Write the solver's solutions as demonstrations."""
    from sokoban_agents.cli import console
    from sokoban_agents.datasets import describe_left_out, write_dataset
    from sokoban_agents.text import counted

    written = write_dataset(
        maps,
        format=format,
        out=out,
        view=view,
        size=size,
        sensor=sensor,
        stay=stay,
        symmetry=symmetry,
        optimal=optimal,
        max_seconds=max_seconds,
        env=env,
        jobs=jobs,
        force=force,
        encoding=encoding,
    )
    facts = [counted(written.episodes, "solution" if format == "jsonl" else "episode")]
    facts += [counted(written.moves, "move")]
    facts += [] if format == "jsonl" else [str(written.view)]
    facts += [f"{sensor} sensor"] if format == "demo" else []
    console.out.print(f"Wrote {written.path}: {', '.join(facts)}.", soft_wrap=True)
    if left_out := describe_left_out(written.gave_up, written.unsolvable, written.already_solved):
        console.out.print(left_out, soft_wrap=True)
