"""Finding the pinned Unity editor, and running it in batch mode to build or to test."""

import json
import logging
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from xml.etree import ElementTree

from sokoban_agents.errors import SokobanError
from sokoban_agents.files import CHECKOUT, given_path
from sokoban_agents.unity import inference_copy

BUILD_METHOD = "Sokoban.Editor.PlayerBuild.BuildFromCommandLine"
MODES = ("EditMode", "PlayMode")

_log = logging.getLogger(__name__)

# Unity's name for the platform, and the player's file there.
_TARGETS = {
    "darwin": ("OSXUniversal", "Sokoban.app"),
    "linux": ("Linux64", "Sokoban"),
    "win32": ("Win64", "Sokoban.exe"),
}

PROTOBUF_CLASH = r"error CS0400: .*\bGoogle\b"

# What a failed run leaves in its log, most telling first, and the way out.
_CAUSES = {
    r"another Unity instance is running": "Close the editor, or use its Sokoban menu.",
    r"No valid Unity Editor license|Failed to activate/update license|has not been activated": (
        "Sign in to Unity Hub and activate a licence."
    ),
    PROTOBUF_CLASH: (
        "This is a clash between two of Unity's packages, not a fault in your scripts: "
        "see docs/start/troubleshooting.md."
    ),
    r"^Assets\b.*error CS\d+": "Correct the script.",
    r"error CS\d+": "The fault is in a package, so check the versions in Packages/manifest.json.",
    r"An error occurred while resolving packages|Project has invalid dependencies": (
        "The first run downloads packages, so check the network."
    ),
    r"build target was unsupported|scripting backend .* is not installed": (
        "Add this system's Mono build support in Unity Hub."
    ),
    r"error while loading shared libraries": "Install the library that the editor lacks.",
    r"Sokoban build failed|Error building Player|executeMethod .* could not be found": "",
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


@dataclass(frozen=True)
class BatchRun:
    status: int
    log: Path

    def mentions(self, pattern: str) -> bool:
        return any(re.search(pattern, line) for line in self._lines())

    def diagnosis(self, lacking: str) -> str:
        """The cause on one line, and the way out on the next. `lacking` is what it did not make."""
        cause, way_out = self._cause(lacking)
        return f"{cause}\n" + f"{way_out} The log is {self.log}.".strip()

    def _cause(self, lacking: str) -> tuple[str, str]:
        lines = self._lines()
        for pattern, way_out in _CAUSES.items():
            for line in lines:
                if re.search(pattern, line, re.IGNORECASE):
                    return line[:300], way_out
        for line, following in pairwise(lines):
            if line.startswith("Aborting batchmode"):
                return following[:300], ""
        last_words = f" Its last line was: {lines[-1][:300]}" if lines else ""
        return f"the editor exited with status {self.status} and made no {lacking}.{last_words}", ""

    def _lines(self) -> list[str]:
        lines = self.log.read_text("utf-8", "replace").splitlines()
        return [line.strip() for line in lines if line.strip()]


def run_in_batch(editor: Path, project: Path, log_name: str, *arguments: str) -> BatchRun:
    log = project / "Logs" / log_name
    log.parent.mkdir(exist_ok=True)
    log.write_bytes(b"")
    command = [str(editor), "-batchmode", "-nographics", "-projectPath", str(project)]
    command += ["-logFile", str(log), *arguments]
    # A file, since Unity's helper processes outlive it and would hold a pipe open.
    with tempfile.TemporaryFile() as console:
        status = subprocess.call(command, stdin=subprocess.DEVNULL, stdout=console, stderr=console)
        console.seek(0)
        with log.open("ab") as whole_log:  # some failures come before Unity opens its log
            whole_log.write(console.read())
    return BatchRun(status, log)


def build_with_unity(editor: Path, out_dir: Path) -> None:
    """Build the player for this system into `out_dir`.

    If two of Unity's packages clash, one is copied into the project and mended for a second try.
    """
    target, program = _TARGETS.get(sys.platform, _TARGETS["linux"])
    project, player = unity_project(), out_dir.resolve() / program
    arguments = ["-quit", "-buildTarget", target, "-executeMethod", BUILD_METHOD]
    arguments += ["-sokobanOutput", str(player.parent)]
    inference_copy.remove_if_outdated(project)
    run = run_in_batch(editor, project, "build.log", *arguments)
    if run.status != 0 and run.mentions(PROTOBUF_CLASH) and inference_copy.make(project):
        _log.warning(
            "Two of Unity's packages clash (CS0400). Trying again with a mended copy, %s.",
            inference_copy.copy_in(project),
        )
        run = run_in_batch(editor, project, "build.log", *arguments)
    if run.status != 0 or not player.exists():
        raise SokobanError(f"The Unity build failed: {run.diagnosis('player')}")


@dataclass(frozen=True)
class Outcome:
    passed: list[str]
    others: dict[str, str]
    """What each test that failed, or was skipped, said."""


def run_tests(editor: Path, mode: str) -> Outcome:
    """A run that ends with no test's result is an error, although Unity may call it a success."""
    results = unity_project() / "Logs" / f"{mode}.xml"
    results.unlink(missing_ok=True)
    # The runner ends the editor itself, and -quit would do so before the tests began.
    arguments = ["-runTests", "-testPlatform", mode, "-testResults", str(results)]
    run = run_in_batch(editor, unity_project(), f"{mode}.log", *arguments)
    try:
        cases = list(ElementTree.parse(results).iter("test-case"))
    except (OSError, ElementTree.ParseError):
        cases = []
    if not cases:
        raise SokobanError(f"The {mode} tests did not run: {run.diagnosis('results')}")
    outcome = Outcome([], {})
    for case in cases:
        if case.attrib["result"] == "Passed":
            outcome.passed.append(case.attrib["fullname"])
        else:
            said = case.findtext("*/message", "").strip()
            outcome.others[case.attrib["fullname"]] = f"{case.attrib['result']}: {said}"
    return outcome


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
