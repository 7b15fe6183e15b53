"""Finding the pinned Unity editor, and building the player with it in batch mode."""

import json
import logging
import os
import sys
from pathlib import Path

from sokoban_agents.errors import SokobanError
from sokoban_agents.files import CHECKOUT, given_path
from sokoban_agents.unity import inference_copy as _inference_copy
from sokoban_agents.unity.batch import PROTOBUF_CLASH, run_in_batch

BUILD_METHOD = "Sokoban.Editor.PlayerBuild.BuildFromCommandLine"

_log = logging.getLogger(__name__)

# Unity's name for the platform, and the player's file there.
_TARGETS = {
    "darwin": ("OSXUniversal", "Sokoban.app"),
    "linux": ("Linux64", "Sokoban"),
    "win32": ("Win64", "Sokoban.exe"),
}


def unity_project() -> Path:
    """The Unity project's folder, which only a checkout has."""
    if CHECKOUT is None:
        raise SokobanError("The Unity project is not installed with the package. Use a git clone.")
    return CHECKOUT / "unity" / "SokobanProject"


def pinned_version() -> str:
    """The editor version that the project asks for, such as 6000.3.27f2."""
    return (unity_project() / "ProjectSettings" / "ProjectVersion.txt").read_text().split()[1]


def find_editor() -> Path | None:
    """The editor that `UNITY` names, or else the pinned one in Unity Hub's folders."""
    if named := os.environ.get("UNITY"):
        if editor := _program_in(given_path(named)):
            return editor
        raise SokobanError(
            f"UNITY is set to '{named}', where there is no Unity editor. "
            "Set it to the editor's program or folder, or unset it."
        )
    if CHECKOUT is None:
        return None
    found = (_program_in(folder / pinned_version()) for folder in _hub_folders())
    return next(filter(None, found), None)


def build_with_unity(editor: Path, out_dir: Path) -> None:
    """Build the player for this system into `out_dir`.

    If two of Unity's packages clash, one is copied into the project and mended for a second try.
    """
    target, program = _TARGETS.get(sys.platform, _TARGETS["linux"])
    project, player = unity_project(), out_dir.resolve() / program
    arguments = ["-quit", "-buildTarget", target, "-executeMethod", BUILD_METHOD]
    arguments += ["-sokobanOutput", str(player.parent)]
    _inference_copy.remove_if_outdated(project)
    run = run_in_batch(editor, project, "build.log", *arguments)
    if run.status != 0 and run.mentions(PROTOBUF_CLASH) and _inference_copy.make(project):
        _log.warning(
            "Two of Unity's packages clash (CS0400). Trying again with a mended copy, %s.",
            _inference_copy.copy_in(project),
        )
        run = run_in_batch(editor, project, "build.log", *arguments)
    if run.status != 0 or not player.exists():
        raise SokobanError(f"The Unity build failed: {run.diagnosis('player')}")


def _program_in(path: Path) -> Path | None:
    places = ["", "Editor/Unity", "Editor/Unity.exe", "Unity", "Unity.exe"]
    places += ["Unity.app/Contents/MacOS/Unity", "Contents/MacOS/Unity"]
    return next((path / place for place in places if (path / place).is_file()), None)


def _hub_folders() -> list[Path]:
    """Unity Hub's default folder for editors, and the one chosen in its preferences."""
    home = Path.home()
    if sys.platform == "win32":
        programs, settings = Path(os.environ["PROGRAMFILES"]), Path(os.environ["APPDATA"])
    elif sys.platform == "darwin":
        programs, settings = Path("/Applications"), home / "Library" / "Application Support"
    else:
        programs, settings = home, home / ".config"
    folders = [programs / "Unity" / "Hub" / "Editor"]
    try:
        chosen = json.loads((settings / "UnityHub" / "secondaryInstallPath.json").read_bytes())
    except (OSError, ValueError):
        return folders
    return [*folders, Path(chosen)] if chosen and isinstance(chosen, str) else folders
