"""`sokoban export`."""

from pathlib import Path
from typing import Annotated

import typer

from sokoban_agents.cli.options import ModelArgument, SizeOption, StayOption, ViewOption, view_flags
from sokoban_agents.errors import SokobanError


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
    from sokoban_agents.cli.console import out
    from sokoban_agents.files import check_free, write_whole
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
            out.print(f"{path} is ONNX already: {about}. --output writes a copy.", soft_wrap=True)
        elif would_lose(path, content) and not force:
            raise SokobanError(f"{path} holds something else. Choose an --output, or use --force.")
        else:
            write_whole(path, content)
            out.print(f"Wrote {path}: {about}.", soft_wrap=True)
    if to_unity and name:
        out.print(f"Wrote {export_to_unity(policy, name, force)}: {about}.", soft_wrap=True)


def _name_of(model: str, file: Path | None) -> str:
    """A run's model is named after the run, and one of its checkpoints after its step as well."""
    from sokoban_agents.runs import MODEL_STEM
    from sokoban_agents.runs.run import Run

    if file is None:  # a bundled model, `random` or module:name
        return Path(model).name.replace(".py:", ":").replace(":", "-")
    run = Run.holding(file)
    return run.folder.name + file.stem.removeprefix(MODEL_STEM) if run else file.stem
