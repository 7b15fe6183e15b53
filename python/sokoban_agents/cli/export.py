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
) -> None:
    """Write a model, a PyTorch module or a Stable-Baselines3 policy as ONNX for ML-Agents."""
    from sokoban_agents.cli.console import out
    from sokoban_agents.files import check_free, write_whole
    from sokoban_agents.imports import names_code
    from sokoban_agents.models.loading import is_bundled, load_model, model_file, run_of
    from sokoban_agents.models.table import RANDOM
    from sokoban_agents.models.unity_export import export_to_unity, place_for

    if output and output.suffix.lower() != ".onnx":
        raise SokobanError(f"--output {output}: give a name that ends in .onnx.")
    if name is not None and not to_unity:
        raise SokobanError("--name is the model's name in Unity. Add --to-unity, or use --output.")
    policy = load_model(model, view_flags(view, size, stay)).for_export()
    run, is_code = run_of(model), names_code(model)
    stem = Path(model).name.replace(".py:", ":").replace(":", "-") if is_code else Path(model).stem
    name = name or (run.name if run else stem)
    if to_unity:
        place_for(policy, name, force)  # refused before the other file is written
    written = []
    if output or not to_unity:
        has_no_file = is_code or model == RANDOM or is_bundled(model)
        source = Path(f"{stem}.pt") if has_no_file else model_file(model)
        resized = f"-{policy.view.height}x{policy.view.width}" if size and policy.any_size else ""
        path = output or source.with_name(f"{source.stem}{resized}.onnx")
        check_free(path, force=True)  # the same model may be written again
        content = source.read_bytes() if path == source else policy.to_onnx()
        if path.exists() and not force and not policy.is_in(path.read_bytes()):
            raise SokobanError(f"{path} holds something else. Choose an --output, or use --force.")
        write_whole(path, content)
        written.append(path)
    if to_unity:
        written.append(export_to_unity(policy, name, force))
    for path in written:
        out.print(f"Wrote {path}: {policy.label}, {policy.view}.", soft_wrap=True)
