"""`sokoban train` and `sokoban demo`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from sokoban_agents.cli.options import (
    MAPS_HELP,
    EncodingOption,
    EnvOption,
    ResultsDirOption,
    SeedOption,
)


def train(
    config: Annotated[
        str, typer.Argument(metavar="CONFIG", help="A YAML file, or a bundled name such as dqn.")
    ],
    maps: Annotated[str | None, typer.Option(metavar="F", help=MAPS_HELP)] = None,
    env: EnvOption = None,
    seed: Annotated[int | None, typer.Option(help="Default: the config's, or 0.")] = None,
    run_id: Annotated[
        str | None, typer.Option(help="Default: the config's name, numbered if it is taken.")
    ] = None,
    results_dir: ResultsDirOption = Path("results"),
    resume: Annotated[bool, typer.Option("--resume", help="Carry on from the checkpoint.")] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Replace the run, once this one ends.")
    ] = False,
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Change a key, as in game.max_steps=50."),
    ] = None,
    device: Annotated[str | None, typer.Option(help="auto, cpu, cuda or mps.")] = None,
    encoding: EncodingOption = None,
    initialize_from: Annotated[
        str | None, typer.Option(metavar="RUN", help="Start from this run's or model's weights.")
    ] = None,
) -> None:
    """Train an agent, and export it as ONNX."""
    from sokoban_agents.cli.console import out
    from sokoban_agents.config import parse_assignments
    from sokoban_agents.models import guides
    from sokoban_agents.training.train import train

    with _at_a_terminal():
        run = train(
            config,
            maps=maps,
            env=env,
            seed=seed,
            run_id=run_id,
            results_dir=results_dir,
            resume=resume,
            force=force,
            settings=parse_assignments(assignments or []),
            device=device,
            encoding=encoding,
            initialize_from=initialize_from,
        )
    is_guide = run.summary["agent"] == guides.AGENT
    use = guides.USE if is_guide else "Try `sokoban evaluate` or `watch` on it."
    saved = f"Saved in {run.folder}. {use}"
    out.print(*run.outcome(), saved, sep="\n", soft_wrap=True)


def demo(
    env: EnvOption = None,
    seed: SeedOption = 0,
    steps: Annotated[int | None, typer.Option(min=1, help="Default: the config's.")] = None,
    results_dir: ResultsDirOption = Path("results"),
) -> None:
    """Train DQN on 100 small maps, and compare it with random play on maps it never saw."""
    import sokoban_agents as sa
    from sokoban_agents.cli.console import out
    from sokoban_agents.cli.report import report
    from sokoban_agents.files import BUNDLE
    from sokoban_agents.runs.folder import new_run
    from sokoban_agents.text import command_line

    with new_run(results_dir, "demo") as folder, _at_a_terminal():
        run = sa.train(
            BUNDLE / "configs" / "dqn.yaml",
            env=env,
            seed=seed,
            run_id=folder.name,
            results_dir=results_dir,
            settings={"training.steps": steps} if steps else {},
        )
    watch = f"To see it play: {command_line('watch', run.folder, '--maps', '5x5/unseen')}\n"
    out.print(*run.outcome(), watch, sep="\n", soft_wrap=True)
    report([run.folder], env=env)


@contextmanager
def _at_a_terminal() -> Iterator[None]:
    """Exit with the way to carry on, if training is interrupted."""
    from sokoban_agents.cli.console import note
    from sokoban_agents.training.train import Interrupted

    try:
        yield
    except Interrupted as stop:
        note(str(stop))
        raise typer.Exit(stop.exit_status) from None
