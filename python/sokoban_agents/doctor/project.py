"""Checks of the Unity project, its editor and its models."""

import json
import re
import sys
from pathlib import Path

from sokoban_agents.doctor.finding import Finding, note, ok, problem, version_numbers
from sokoban_agents.errors import SokobanError
from sokoban_agents.files import CHECKOUT
from sokoban_agents.unity import inference_copy as _inference_copy
from sokoban_agents.unity.batch import PROTOBUF_CLASH
from sokoban_agents.unity.editor import find_editor, pinned_version, unity_project

PACKAGE = "com.unity.ml-agents"
NO_PROJECT = note("not checked, since only a clone has the Unity project")

_UPGRADE = f"Set {PACKAGE} to 4.1.0 in Packages/manifest.json."
_EARLY_REGISTRATION = re.compile(
    r"\bvoid (Awake|OnEnable)\(\)"
    r"(?:\s*=>[^;]*|\s*\{(?:[^{}]|\{[^{}]*\})*?(?:\{[^{}]*)?)"  # its body, two blocks deep
    r"\.RegisterSideChannel\("
)
_CONSTANTS = ("version_number", "memory_size", "discrete_action_output_shape")


def check_editor() -> Finding:
    if CHECKOUT is None:
        return NO_PROJECT
    editor = find_editor()
    if editor is None:
        remedy = "To open the project, install it with Unity Hub, or set UNITY to its path."
        return note(f"Unity {pinned_version()} was not found, so builds use the .NET host", remedy)
    return ok(str(editor))


def check_namespace() -> Finding:
    if CHECKOUT is None:
        return NO_PROJECT
    if _package_version_below(4):
        return problem(f"{PACKAGE} before 4.0 needs Unity.Sentis, which is renamed", _UPGRADE)
    assets = unity_project() / "Assets"
    for file in sorted([*assets.rglob("*.cs"), *assets.rglob("*.asmdef")]):
        if re.search(rb"\bUnity\.Sentis\b", file.read_bytes()):
            return problem(f"{file} uses Unity.Sentis", "Write Unity.InferenceEngine instead.")
    return ok("the scripts use Unity.InferenceEngine")


def check_channel_order() -> Finding:
    if CHECKOUT is None:
        return NO_PROJECT
    if _package_version_below(4, 0, 1):
        return problem(f"{PACKAGE} before 4.0.1 scrambles visual observations", _UPGRADE)
    return ok(f"{PACKAGE} {_package_version()} orders them as Python does")


def _check_package_clash() -> Finding:
    """Whether a Unity build is likely to fail with CS0400."""
    if CHECKOUT is None:
        return NO_PROJECT
    copy, log = _inference_copy.copy_in(unity_project()), unity_project() / "Logs" / "build.log"
    if _inference_copy.is_outdated(unity_project()):
        return problem(f"{copy} hides the version that the manifest asks for", "Delete it.")
    if copy is None and _package_version_below(4, 1) and not _package_version_below(4):
        return problem(f"builds with {PACKAGE} {_package_version()} fail with CS0400", _UPGRADE)
    if log.is_file() and re.search(PROTOBUF_CLASH, log.read_text("utf-8", "replace")):
        remedy = "See docs/start/troubleshooting.md. `sokoban build --with dotnet` is unaffected."
        return note(f"the last Unity build failed with CS0400, as {log} shows", remedy)
    return ok(f"builds use the mended {copy}" if copy else "no build has met it")


def _check_project_path() -> Finding:
    if CHECKOUT is None:
        return NO_PROJECT
    if sys.platform == "win32" and not str(unity_project()).isascii():
        detail = f"Unity cannot load gRPC from {unity_project()}, and so finds no trainer"
        return problem(detail, "Move the clone to a path with only ASCII letters.")
    return ok("Unity can load gRPC from it")


def _check_side_channels() -> Finding:
    """ML-Agents 4.0.3 and later forget the side channels that were registered before `Start`."""
    if CHECKOUT is None:
        return NO_PROJECT
    for file in sorted((unity_project() / "Assets").rglob("*.cs")):
        if early := _EARLY_REGISTRATION.search(file.read_text("utf-8", "replace")):
            detail = f"{file} registers one in {early[1]}, which ML-Agents then forgets"
            return problem(detail, "Register it in Start.")
    return ok("none is registered before Start")


def _check_finaliser() -> Finding:
    if CHECKOUT is None:
        return NO_PROJECT
    if _package_version_below(4, 1, 1):
        detail = f"{PACKAGE} {_package_version()} can log a NullReferenceException from TensorProxy"
        return note(f"{detail} while a model plays", "It does no harm.")
    return ok(f"{PACKAGE} {_package_version()} is not known to log errors while a model plays")


def check_models(model: Path | None) -> Finding:
    """Checks `model` if it is given, and otherwise each one in the project."""
    if model is None and CHECKOUT is None:
        return NO_PROJECT
    files = [model] if model else sorted((unity_project() / "Assets").rglob("*.onnx"))
    try:
        faults = [f"{file} {fault}" for file in files if (fault := _fault_in(file))]
    except (ImportError, TypeError):  # a protobuf that is too new raises TypeError
        return note("not checked, since onnx cannot be imported")
    if faults:
        return problem("; ".join(faults), "Export it again with `sokoban export`.")
    return ok(f"{len(files)} checked for the outputs that ML-Agents reads")


def _fault_in(file: Path) -> str | None:
    import onnx
    from google.protobuf.message import DecodeError

    try:
        graph = onnx.load_model_from_string(file.read_bytes()).graph
    except DecodeError:
        return "is not an ONNX model"
    kinds = {output.name: output.type.tensor_type.elem_type for output in graph.output}
    if missing := [name for name in _CONSTANTS if kinds.get(name) != onnx.TensorProto.FLOAT]:
        return f"has no float output {missing[0]}"
    if kinds.get("discrete_actions") not in (onnx.TensorProto.INT32, onnx.TensorProto.INT64):
        return "has no integer output discrete_actions"
    shapes = [one.type.tensor_type.shape.dim for one in graph.input if one.name == "obs_0"]
    if any(shape and shape[0].dim_value for shape in shapes):
        return "has a fixed batch size"
    return None


def _package_version() -> str:
    manifest = unity_project() / "Packages" / "manifest.json"
    try:
        return str(json.loads(manifest.read_bytes())["dependencies"][PACKAGE])
    except (ValueError, LookupError, TypeError):
        raise SokobanError(f"{manifest} is not valid JSON that lists {PACKAGE}.") from None


def _package_version_below(*least: int) -> bool:
    """False for a package that is given by a path or an address, whose version is unknown."""
    return () < version_numbers(_package_version()) < least
