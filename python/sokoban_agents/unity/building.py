"""Building the player, with the .NET SDK or with Unity, only when its sources have changed."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Literal

from filelock import FileLock

from sokoban_agents.errors import SokobanError
from sokoban_agents.files import CHECKOUT
from sokoban_agents.unity.editor import build_with_unity, find_editor, pinned_version
from sokoban_agents.unity.players import CORE, PLAYER, built_player

Host = Literal["unity", "dotnet"]

DOTNET_MAJOR = 10
SOURCES: dict[Host, tuple[str, ...]] = {
    "dotnet": (
        f"{CORE.as_posix()}/*.cs",
        "unity/HeadlessPlayer/*.cs*",
        "unity/HeadlessPlayer/Protocol/*.cs",
        "maps/5x5/train.txt",
        "Directory.Build.props",
        "nuget.config",
    ),
    "unity": (
        "unity/SokobanProject/Assets/Sokoban/**/*",
        "unity/SokobanProject/Assets/StreamingAssets/**/*",
        "unity/SokobanProject/Packages/manifest.json",
        "unity/SokobanProject/ProjectSettings/*",
    ),
}
"""What each host's player is made from, as patterns under the checkout."""

_STAMP = "build.json"


def ensure_dotnet_player() -> Path:
    """The path of the .NET player, which is built first if it is missing or stale."""
    ensure_player("dotnet")
    return _checkout() / PLAYER


def default_host() -> Host:
    """Unity where the pinned editor is installed, and otherwise .NET."""
    return "unity" if find_editor() else "dotnet"


def ensure_player(host: Host) -> bool:
    """Make the built player `host`'s and up to date. Says whether that took a build."""
    root = _checkout()
    folder = root / PLAYER.parent
    folder.parent.mkdir(exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        stamp = json.dumps({"version": 1, "host": host, "sources": _digest(root, host)}).encode()
        if built_player() and _stamp_in(folder) == stamp:
            return False
        # The old player stays until the new one is whole, and then goes with all its files.
        fresh, old = folder.with_suffix(".new"), folder.with_suffix(".old")
        for leftover in (fresh, old):
            shutil.rmtree(leftover, ignore_errors=True)
        fresh.mkdir()
        try:
            _build(host, root, fresh)
            (fresh / _STAMP).write_bytes(stamp)
            if folder.exists():
                folder.rename(old)
            fresh.rename(folder)
        finally:
            shutil.rmtree(fresh, ignore_errors=True)
        shutil.rmtree(old, ignore_errors=True)
    return True


def build_with_dotnet(root: Path, out_dir: Path) -> None:
    """Build the console player from the sources under `root`, with its own copy of the runtime."""
    if sys.platform == "darwin":  # ML-Agents looks for a player only inside a bundle there
        out_dir = out_dir / f"{PLAYER.name}.app" / "Contents" / "MacOS"
    with tempfile.TemporaryDirectory() as scratch:
        # MSBuild splits a path at its commas, so it never gets the checkout's as an argument.
        published = Path(scratch, "published")
        options = [
            "--output",
            str(published),
            "--artifacts-path",
            scratch,
            "--disable-build-servers",
        ]
        dotnet("publish", *options, cwd=root / "unity" / "HeadlessPlayer")
        shutil.copytree(published, out_dir, dirs_exist_ok=True)
    sdk = find_dotnet().parent
    for part in ("host/fxr/*", f"shared/Microsoft.NETCore.App/{DOTNET_MAJOR}.*"):
        for version in sdk.glob(part):
            shutil.copytree(version, out_dir / "dotnet" / version.relative_to(sdk))


def find_dotnet() -> Path:
    """The `dotnet` of this Python's environment, or else the one on the PATH."""
    folders = [Path(sys.prefix, "lib", "dotnet"), Path(sys.prefix, "dotnet")]
    for program in [*(shutil.which("dotnet", path=one) for one in folders), shutil.which("dotnet")]:
        if program:
            return Path(program).resolve()
    raise SokobanError(
        f"The .NET SDK was not found. Run `make`, which installs it, or install SDK {DOTNET_MAJOR}."
    )


def dotnet(*arguments: str | Path, cwd: Path | None = None) -> str:
    """Run the SDK and return its output. A failure quotes the first error."""
    program = find_dotnet()
    environment = os.environ | {
        "DOTNET_ROOT": str(program.parent),
        "DOTNET_CLI_TELEMETRY_OPTOUT": "1",
        "DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE": "1",
        "DOTNET_GENERATE_ASPNET_CERTIFICATE": "0",
        "DOTNET_NOLOGO": "1",
        "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",  # needs no ICU, and errors come in English
        "DOTNET_TieredPGO": "0",  # profiling only slows a process this short
    }
    result = subprocess.run(
        [program, *arguments],
        cwd=cwd,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    )
    if result.returncode != 0:
        lines = result.stdout.strip().splitlines() or [f"exit status {result.returncode}"]
        cause = next(
            (line for line in lines if re.search(r"\b(error|warning) \w+:", line)), lines[-1]
        )
        command = Path(arguments[0]).name
        raise SokobanError(f"dotnet {command} failed:\n{cause.strip().rsplit(' [', 1)[0]}")
    return result.stdout


def _build(host: Host, root: Path, out_dir: Path) -> None:
    if host == "dotnet":
        build_with_dotnet(root, out_dir)
    elif editor := find_editor():
        build_with_unity(editor, out_dir)
    else:
        raise SokobanError(
            f"Unity {pinned_version()} was not found. Set UNITY to its path, or use --with dotnet."
        )


def _checkout() -> Path:
    if CHECKOUT is None:
        raise SokobanError("The player's sources are not in the package. Build from a git clone.")
    return CHECKOUT


def _stamp_in(folder: Path) -> bytes | None:
    return (folder / _STAMP).read_bytes() if (folder / _STAMP).is_file() else None


def _digest(root: Path, host: Host) -> str:
    digest = hashlib.sha256(sys.platform.encode())
    for source in sorted(path for pattern in SOURCES[host] for path in root.glob(pattern)):
        if source.is_file():
            digest.update(source.relative_to(root).as_posix().encode() + source.read_bytes())
    return digest.hexdigest()
