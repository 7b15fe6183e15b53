"""Building the player, with the .NET SDK or with Unity, only when its sources have changed."""

import hashlib
import json
import logging
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

from sokoban_agents.errors import SokobanError
from sokoban_agents.files import CHECKOUT
from sokoban_agents.progress import announce
from sokoban_agents.unity.editor import build_with_unity, find_editor, pinned_version
from sokoban_agents.unity.players import (
    CORE,
    PLAYER,
    built_player,
    core_sources,
    find_executable,
    rules_fingerprint,
)

Host = Literal["unity", "dotnet"]

DOTNET_MAJOR = 10
SOURCES: dict[Host, tuple[str, ...]] = {
    "dotnet": (
        f"{CORE.as_posix()}/**/*.cs",
        "unity/HeadlessPlayer/*.cs*",
        "unity/HeadlessPlayer/Protocol/*.cs",
        "maps/5x5/train.txt",
        "Directory.Build.props",
        "nuget.config",
    ),
    "unity": (
        "unity/SokobanProject/Assets/Sokoban/**/*",
        "unity/SokobanProject/Assets/StreamingAssets/**/*",
    ),
}
"""What each host's player is made from, as patterns under the checkout."""

# The editor adds to these as it opens the project, so they are read after a build.
_UNITY_SETTINGS = (
    "unity/SokobanProject/Assets/**/*.meta",
    "unity/SokobanProject/Packages/manifest.json",
    "unity/SokobanProject/ProjectSettings/*",
)

_STAMP = "build.json"
"""Says what the player beside it was built from. The editor's menu writes no `sources` in it."""

_log = logging.getLogger(__name__)


def ensure_dotnet_player() -> Path:
    """The path of the .NET player, which is built first if it is missing or stale."""
    ensure_player("dotnet")
    return _checkout() / PLAYER


def built_host() -> Host | Literal["unknown"] | None:
    """What made the built player, if there is one."""
    return _read_stamp().get("host", "unknown") if built_player() else None


def is_from_present_core() -> bool:
    """Whether the built player has Core as it is in the checkout."""
    stamp = _read_stamp()
    if stamp.get("sources"):
        return bool(stamp.get("core") == _digest(core_sources()))
    has_the_rules = stamp.get("rules") in (None, rules_fingerprint())
    return has_the_rules and _was_built_after(core_sources())


def require_present_core() -> None:
    """Rebuild a player whose Core is out of date, or refuse it where that takes the editor."""
    if is_from_present_core():
        return
    if built_host() != "dotnet":
        raise SokobanError(
            f"The C# game has changed since {built_player()} was built. Run `sokoban build`, or "
            "choose Sokoban > Build Headless Player in the editor."
        )
    announce("The C# game has changed, so the player is being rebuilt.")
    ensure_player("dotnet")


def ensure_player(host: Host) -> bool:
    """Make the built player `host`'s and up to date. Says whether that took a build."""
    from filelock import FileLock  # which an install for the mirror alone lacks

    root = _checkout()
    folder = root / PLAYER.parent
    folder.parent.mkdir(exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if _is_up_to_date(host):
            return False
        # The old player stays until the new one is whole.
        new = folder.with_suffix(".new")
        shutil.rmtree(new, ignore_errors=True)
        new.mkdir()
        try:
            before = _source_digests(host)
            _build(host, root, new)
            (new / _STAMP).write_text(json.dumps(before | _settings_digest(host)))
            _replace(folder, new, keep=built_host() not in (None, "dotnet", host))
        finally:
            shutil.rmtree(new, ignore_errors=True)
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


def _replace(folder: Path, new: Path, keep: bool) -> None:
    """`keep` sets the old player aside, since only an editor could make it again."""
    old = folder.with_name(f"{folder.name}-previous") if keep else folder.with_suffix(".old")
    shutil.rmtree(old, ignore_errors=True)
    if folder.exists():
        folder.rename(old)
    new.rename(folder)
    if keep:
        _log.warning("The player that was there is kept in %s.", old)
    else:
        shutil.rmtree(old, ignore_errors=True)


def _is_up_to_date(host: Host) -> bool:
    if built_host() != host:
        return False
    stamp = _read_stamp()
    if stamp.get("sources"):
        return stamp == _source_digests(host) | _settings_digest(host)
    return is_from_present_core() and _was_built_after(_sources_of(host))


def _read_stamp() -> dict[str, Any]:
    try:
        return dict(json.loads((_checkout() / PLAYER.parent / _STAMP).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def _source_digests(host: Host) -> dict[str, Any]:
    sources, core = _digest(_sources_of(host)), _digest(core_sources())
    return {"version": 1, "host": host, "sources": sources, "core": core}


def _settings_digest(host: Host) -> dict[str, str]:
    return {"settings": _digest(_files(_UNITY_SETTINGS))} if host == "unity" else {}


def _was_built_after(sources: Iterable[Path]) -> bool:
    """By the stamp's time or else the program's, since a player may write logs beside them."""
    stamp = _checkout() / PLAYER.parent / _STAMP
    built = (stamp if stamp.is_file() else find_executable(_checkout() / PLAYER)).stat().st_mtime
    return all(source.stat().st_mtime <= built for source in sources)


def _sources_of(host: Host) -> list[Path]:
    return [file for file in _files(SOURCES[host]) if file.suffix != ".meta"]


def _files(patterns: Iterable[str]) -> list[Path]:
    found = (path for pattern in patterns for path in _checkout().glob(pattern))
    return sorted(path for path in found if path.is_file())


def _digest(files: Iterable[Path]) -> str:
    digest = hashlib.sha256(sys.platform.encode())
    for file in files:
        digest.update(file.relative_to(_checkout()).as_posix().encode() + file.read_bytes())
    return digest.hexdigest()
