"""Running the Unity editor in batch mode, and reading from its log why it failed."""

import re
import subprocess
import tempfile
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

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
