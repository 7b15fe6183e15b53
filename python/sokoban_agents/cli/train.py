"""`sokoban train`, `demo` and `export`: make a model."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from sokoban_agents.cli.console import note, say
from sokoban_agents.cli.options import (
    MAPS_HELP,
    EncodingOption,
    EnvOption,
    ModelArgument,
    ResultsDirOption,
    SeedOption,
    SizeOption,
    StayOption,
    ViewOption,
    view_flags,
)
from sokoban_agents.errors import SokobanError
from sokoban_agents.files import BUNDLE, check_free, write_whole
from sokoban_agents.text import command_line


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
    say("\n".join([*run.outcome(), saved]))


def demo(
    env: EnvOption = None,
    seed: SeedOption = 0,
    steps: Annotated[int | None, typer.Option(min=1, help="Default: the config's.")] = None,
    results_dir: ResultsDirOption = Path("results"),
) -> None:
    """Train DQN on 100 small maps, and compare it with random play on maps it never saw."""
    import sokoban_agents as sa
    from sokoban_agents.cli.study import report
    from sokoban_agents.runs.folder import new_run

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
    say("\n".join([*run.outcome(), watch]))
    report([run.folder], env=env)


@contextmanager
def _at_a_terminal() -> Iterator[None]:
    """Exit with the way to carry on, if training is interrupted."""
    from sokoban_agents.training.train import Interrupted

    try:
        yield
    except Interrupted as stop:
        note(str(stop))
        raise typer.Exit(stop.exit_status) from None


def export(
    model: ModelArgument,
    to_unity: Annotated[
        bool, typer.Option("--to-unity", help="Add it to the Unity scene's list of models.")
    ] = False,
    name: Annotated[
        str | None, typer.Option(help="Its name in Unity. Default: the run's or the file's.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Default: beside the model.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace a different model.")] = False,
    view: ViewOption = None,
    size: SizeOption = None,
    stay: StayOption = False,
    sample: Annotated[
        bool, typer.Option("--sample", help="For a PyTorch module: draw actions from its scores.")
    ] = False,
) -> None:
    """Write a model, a PyTorch module or a Stable-Baselines3 policy as ONNX for ML-Agents."""
    from sokoban_agents.models.export import export_to_unity, exported, place_for, would_lose
    from sokoban_agents.models.loading import is_bundled, load_model

    if output and output.suffix.lower() != ".onnx":
        raise SokobanError(f"--output {output}: give a name that ends in .onnx.")
    if name is not None and not to_unity:
        raise SokobanError("--name is the model's name in Unity. Add --to-unity, or use --output.")
    loaded = load_model(model, view_flags(view, size, stay), sample=sample)
    policy, source = loaded.for_export(), None if is_bundled(model) else loaded.file
    content = exported(policy)
    # Another size is another model, which must not take the place of the usual one.
    resized = f"-{policy.view.height}x{policy.view.width}" if size and policy.any_size else ""
    if to_unity:
        name = _name_of(model, source) + resized if name is None else name
        place_for(content, name, force)  # refused before the other file is written

    about = f"{policy.label}, {policy.view}"
    if output or not to_unity:
        beside = source.with_name(source.stem) if source else _name_of(model, None)
        path = output or Path(f"{beside}{resized}.onnx")
        check_free(path, force=True)
        if source and path.exists() and path.samefile(source):
            say(f"{path} is ONNX already: {about}. --output writes a copy.")
        elif would_lose(path, content) and not force:
            raise SokobanError(f"{path} holds something else. Choose an --output, or use --force.")
        else:
            write_whole(path, content)
            say(f"Wrote {path}: {about}.")
    if to_unity and name:
        say(f"Wrote {export_to_unity(policy, name, force)}: {about}.")


def _name_of(model: str, file: Path | None) -> str:
    """A run's model is named after the run, and one of its checkpoints after its step as well."""
    from sokoban_agents.runs import MODEL_STEM
    from sokoban_agents.runs.run import Run

    if file is None:  # a bundled model, `random` or module:name
        return Path(model).name.replace(".py:", ":").replace(":", "-")
    run = Run.holding(file)
    return run.folder.name + file.stem.removeprefix(MODEL_STEM) if run else file.stem
