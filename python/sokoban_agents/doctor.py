"""Checks for what most often goes wrong with ML-Agents: docs/start/troubleshooting.md."""

import glob
import json
import os
import platform
import re
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Literal, NamedTuple

from sokoban_agents.envs.player import connect
from sokoban_agents.errors import SokobanError
from sokoban_agents.files import CHECKOUT, given_path
from sokoban_agents.game.settings import GameSettings
from sokoban_agents.levels import Level
from sokoban_agents.unity import inference_copy
from sokoban_agents.unity.building import built_host, is_from_present_core
from sokoban_agents.unity.editor import PROTOBUF_CLASH, find_editor, pinned_version, unity_project
from sokoban_agents.unity.players import find_executable, has_custom_rules, rules_fingerprint

MLAGENTS = "1.1.0"
PACKAGE = "com.unity.ml-agents"
PORTS = {5004: "the editor", 5005: "mlagents-learn"}

_LEVEL = Level("corridor", "#####\n#@$.#\n#####")
_UPGRADE = f"Set {PACKAGE} to 4.1.0 in Packages/manifest.json."
_CONSTANTS = ("version_number", "memory_size", "discrete_action_output_shape")


class Finding(NamedTuple):
    """A `note` needs no action now: something optional is absent, or could not be checked."""

    status: Literal["ok", "note", "problem"]
    detail: str
    remedy: str = ""


def ok(detail: str) -> Finding:
    return Finding("ok", detail)


def note(detail: str, remedy: str = "") -> Finding:
    return Finding("note", detail, remedy)


def problem(detail: str, remedy: str) -> Finding:
    return Finding("problem", detail, remedy)


def run_checks(player: Path | None, model: Path | None) -> Iterator[tuple[str, Finding]]:
    """Each check's name, as the troubleshooting page gives it, and its finding."""
    no_mlagents = not installed("mlagents") and "ML-Agents is not installed"
    program = partial(find_executable, player or "")
    no_player = not _executable(player) and "there is no player"
    no_project = not CHECKOUT and "only a clone has the Unity project"
    # Each check, and the reason to skip it if there is one.
    checks: dict[str, tuple[Callable[[], Finding], str | bool]] = {
        "Python": (check_python, False),
        "gRPC": (check_grpc, no_mlagents),
        "PyTorch": (check_torch, no_mlagents),
        "Imports": (check_imports, no_mlagents),
        "Player path": (lambda: check_path(player), False),
        "Player libraries": (lambda: check_libraries(program()), no_player),
        "Player answer": (lambda: check_answer(program()), no_mlagents or no_player),
        "Display": (lambda: check_display(program()), no_player),
        "Game": (check_game, no_project),
        "Ports": (check_ports, False),
        "Proxy": (check_proxy, False),
        "Editor": (check_editor, no_project),
        "Inference package": (check_namespace, no_project),
        "Channel order": (check_channel_order, no_project),
        "Package clash": (check_package_clash, no_project),
        "Project path": (check_project_path, no_project),
        "Console noise": (check_finaliser, no_project),
        "Models": (lambda: check_models(model), not model and no_project),
    }
    for name, (check, skipped) in checks.items():
        try:
            yield name, note(f"not checked, since {skipped}") if skipped else check()
        except (SokobanError, OSError) as error:
            yield name, problem(str(error), "")
        except Exception as error:  # a broken installation must not stop the other checks
            yield name, problem(f"the check failed with {error!r}", "")


# Python, and the packages that ML-Agents is particular about.


def version_numbers(version: str) -> tuple[int, ...]:
    """`2.8.0+cpu` as (2, 8, 0), for comparing. Empty if it does not start with a number."""
    numbers = re.match(r"\d+(\.\d+)*", version)
    return tuple(map(int, numbers[0].split("."))) if numbers else ()


def installed(package: str) -> str | None:
    """The package's version, if it is there."""
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def import_error(modules: str) -> str | None:
    """Why importing fails, if it does. A broken native library can take its process down."""
    command = [sys.executable, "-c", f"import {modules}"]
    result = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
    if result.returncode == 0:
        return None
    errors = [line for line in result.stderr.splitlines() if "Error: " in line]
    return errors[-1][:200] if errors else f"Python exited with status {result.returncode}"


def check_python() -> Finding:
    python, mlagents = platform.python_version(), installed("mlagents")
    suits = (3, 10, 1) <= version_numbers(python) <= (3, 10, 12)
    install = f"`pip install mlagents=={MLAGENTS}`" if suits else "`make` in a clone"
    remedy = f"ML-Agents {MLAGENTS} needs Python 3.10.1 to 3.10.12. Get it with {install}."
    if mlagents is None:
        return note(f"Python {python} without ML-Agents, so only --env python works", remedy)
    detail = f"Python {python} with mlagents {mlagents}"
    return ok(detail) if suits and mlagents == MLAGENTS else problem(detail, remedy)


def check_grpc() -> Finding:
    if error := import_error("grpc"):
        wanted = "1.53.2" if (sys.platform, platform.machine()) == ("darwin", "arm64") else "1.48.2"
        return problem(f"grpcio does not load: {error}", f"Run `pip install grpcio=={wanted}`.")
    return ok(f"grpcio {installed('grpcio')} loads")


def check_torch() -> Finding:
    torch = installed("torch")
    remedy = 'Run `pip install "torch<=2.8.0"`.'
    if torch is None:
        return problem("torch is not installed", remedy)
    if version_numbers(torch) >= (2, 9):
        return problem(f"with torch {torch}, mlagents-learn trains but cannot save ONNX", remedy)
    return ok(f"torch {torch} has the ONNX exporter that mlagents-learn uses")


def check_imports() -> Finding:
    if error := import_error("pkg_resources, onnx, mlagents_envs.environment"):
        remedy = 'Run `pip install protobuf==3.20.3 onnx==1.15.0 "setuptools<80"`.'
        return problem(f"the trainer cannot import what it needs: {error}", remedy)
    return ok(f"protobuf {installed('protobuf')}, onnx and pkg_resources import together")


# A player, and what it needs to reach a trainer.


def check_path(player: Path | None) -> Finding:
    if player is None:
        return note("there is no player to check", "Run `sokoban build`, or name one with --env.")
    try:
        executable = find_executable(player)
    except SokobanError as error:
        return problem(str(error), "mlagents-learn tries the same path with .x86_64, .exe or .app.")
    folders = str(given_path(player).absolute().parent)
    mangled = re.search(r"\.app|\.exe|\.x86", folders)
    if mangled or glob.has_magic(folders):
        cause = f"deletes '{mangled[0]}' from" if mangled else "reads *, ? and [ as wildcards in"
        return problem(f"mlagents-learn {cause} the path {folders}", "Rename that folder.")
    if sys.platform == "darwin" and ".app/Contents/MacOS/" not in str(executable):
        return problem("mlagents-learn finds only an .app bundle", "Run `sokoban build`.")
    return ok(str(executable))


def check_answer(executable: Path) -> Finding:
    """Starts the player, and waits for an agent to ask for a decision."""
    try:
        with closing(connect(str(executable), [_LEVEL], GameSettings(), 1, batch=False)) as game:
            game.reset(seed=0)
    except SokobanError as error:
        return problem(" ".join(str(error).splitlines()), "Rebuild it with `sokoban build`.")
    except (ImportError, TypeError):  # a protobuf that is too new raises TypeError
        return note("not checked, since ML-Agents cannot be imported")
    return ok("the player starts and asks for a decision")


def check_libraries(executable: Path) -> Finding:
    names = _file_names(executable)
    if "unityplayer" not in names:
        return ok("the .NET player needs no native gRPC library")
    if "gameassembly" in names:
        return problem("this is an IL2CPP build, which cannot train", "Build it with Mono.")
    if sys.platform == "win32" and not str(executable).isascii():
        remedy = "Move the build to a path with only ASCII letters."
        return problem(f"Unity cannot load gRPC from {executable.parent}", remedy)
    if not any("grpc_csharp_ext" in name for name in names):
        remedy = "Copy the build's whole folder. On Apple silicon, try an Intel build."
        return problem("the build lacks ML-Agents' native gRPC library", remedy)
    return ok("a Mono build with its gRPC library")


def check_display(executable: Path) -> Finding:
    if "unityplayer" not in _file_names(executable):
        return ok("the .NET player needs none")
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY"))):
        remedy = "Give mlagents-learn --no-graphics, as our commands and configs do."
        return note("there is none, and a Unity build that wants one times out", remedy)
    return ok("there is one")


def check_ports() -> Finding:
    busy = [f"port {port}, for {user}," for port, user in PORTS.items() if not _is_free(port)]
    if busy:
        remedy = "Stop the other run, or give mlagents-learn another --base-port."
        return problem(f"{' and '.join(busy)} cannot be opened", remedy)
    return ok(f"{' and '.join(map(str, PORTS))} are free")


def check_proxy() -> Finding:
    """gRPC sends even a call to localhost through a proxy, unless told not to."""
    proxy = next(filter(os.environ.get, ("grpc_proxy", "https_proxy", "http_proxy")), None)
    exempt = next(filter(None, map(os.environ.get, ("no_grpc_proxy", "no_proxy"))), "")
    if proxy and "localhost" not in exempt:
        detail = f"{proxy} is set, which can keep Unity from reaching a trainer"
        return note(detail, "Add localhost to no_proxy.")
    return ok("none stands between Unity and localhost")


def _executable(player: Path | None) -> Path | None:
    try:
        return find_executable(player) if player else None
    except SokobanError:
        return None


def _file_names(executable: Path) -> set[str]:
    """The names, in lower case and without suffixes, of the libraries that a build holds."""
    if executable.parent.name == "MacOS":
        files = [*executable.parents[1].rglob("*")]
    else:
        data = executable.with_name(f"{executable.stem}_Data")
        files = [*executable.parent.iterdir(), *data.rglob("*")]
    return {file.name.partition(".")[0].lower() for file in files}


def _is_free(port: int) -> bool:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return False
    return True


# The Unity project, its editor and its models.


def check_game() -> Finding:
    """Which rules the checkout has, and whether commands can play them."""
    is_custom = has_custom_rules()
    rules = f"custom rules ({rules_fingerprint()})" if is_custom else "the classic rules"
    if built_host() is None and is_custom:
        return problem(f"Core has {rules}, and no player is built", "Run `sokoban build`.")
    if built_host() is None or is_from_present_core():
        return ok(f"Core has {rules}")
    detail = f"Core has {rules}, and has changed since the player was built"
    if built_host() == "dotnet":
        return note(detail, "The next command rebuilds it.")
    return problem(detail, "Run `sokoban build`.")


def check_editor() -> Finding:
    editor = find_editor()
    if editor is None:
        remedy = "To open the project, install it with Unity Hub, or set UNITY to its path."
        return note(f"Unity {pinned_version()} was not found, so builds use the .NET host", remedy)
    return ok(str(editor))


def check_namespace() -> Finding:
    if _package_version_below(4):
        return problem(f"{PACKAGE} before 4.0 needs Unity.Sentis, which is renamed", _UPGRADE)
    assets = unity_project() / "Assets"
    for file in sorted([*assets.rglob("*.cs"), *assets.rglob("*.asmdef")]):
        if re.search(rb"\bUnity\.Sentis\b", file.read_bytes()):
            return problem(f"{file} uses Unity.Sentis", "Write Unity.InferenceEngine instead.")
    return ok("the scripts use Unity.InferenceEngine")


def check_channel_order() -> Finding:
    if _package_version_below(4, 0, 1):
        return problem(f"{PACKAGE} before 4.0.1 scrambles visual observations", _UPGRADE)
    return ok(f"{PACKAGE} {_package_version()} orders them as Python does")


def check_package_clash() -> Finding:
    """Whether a Unity build is likely to fail with CS0400."""
    copy, log = inference_copy.copy_in(unity_project()), unity_project() / "Logs" / "build.log"
    if inference_copy.is_outdated(unity_project()):
        return problem(f"{copy} hides the version that the manifest asks for", "Delete it.")
    if copy is None and _package_version_below(4, 1) and not _package_version_below(4):
        return problem(f"builds with {PACKAGE} {_package_version()} fail with CS0400", _UPGRADE)
    if log.is_file() and re.search(PROTOBUF_CLASH, log.read_text("utf-8", "replace")):
        remedy = "See docs/start/troubleshooting.md. `sokoban build --with dotnet` is unaffected."
        return note(f"the last Unity build failed with CS0400, as {log} shows", remedy)
    return ok(f"builds use the mended {copy}" if copy else "no build has met it")


def check_project_path() -> Finding:
    if sys.platform == "win32" and not str(unity_project()).isascii():
        detail = f"Unity cannot load gRPC from {unity_project()}, and so finds no trainer"
        return problem(detail, "Move the clone to a path with only ASCII letters.")
    return ok("Unity can load gRPC from it")


def check_finaliser() -> Finding:
    if _package_version_below(4, 1, 1):
        detail = f"{PACKAGE} {_package_version()} can log a NullReferenceException from TensorProxy"
        return note(f"{detail} while a model plays", "It does no harm.")
    return ok(f"{PACKAGE} {_package_version()} is not known to log errors while a model plays")


def check_models(model: Path | None) -> Finding:
    """Checks `model` if it is given, and otherwise each one in the project."""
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
