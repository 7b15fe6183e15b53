"""Starting and stopping a player, and saying what became of it."""

import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from sokoban_agents.errors import PlayerError

_QUOTED_CHARACTERS = 400


class PlayerProcess:
    """A running player. All that it prints, its log included, goes to a nameless file."""

    def __init__(self, executable: Path, port: int) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        arguments = ["-nographics", "-batchmode", "--mlagents-port", str(port), "-logFile", "-"]
        # Ctrl-C must reach only the trainer, which still needs the player while it saves.
        flags = 0
        if sys.platform == "win32":
            flags = subprocess.CREATE_NEW_PROCESS_GROUP
        try:
            self._process = subprocess.Popen(
                [executable, *arguments],
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=subprocess.STDOUT,
                start_new_session=True,
                creationflags=flags,
            )
        except OSError as error:
            self._log.close()
            raise PlayerError(
                f"{executable} would not start: {error.strerror}. Is it a player for this system?"
            ) from None

    def fate(self, patience: float = 0) -> str | None:
        """How the player ended, in words; None if it still runs after `patience` seconds."""
        try:
            status = self._process.wait(patience)
        except subprocess.TimeoutExpired:
            return None
        if status < 0:
            return f"was stopped by a signal ({signal.strsignal(-status)})"
        return f"exited with status {status}"

    def last_words(self) -> str:
        """One line that quotes the log: from its last complaint, or else its end."""
        self._log.seek(max(0, self._log.seek(0, 2) - 2**16))
        lines = self._log.read().decode("utf-8", "replace").splitlines()
        lines = ["".join(filter(str.isprintable, line)).strip() for line in lines if line.strip()]
        complaints = [i for i, line in enumerate(lines) if "Error" in line or "Exception" in line]
        start = complaints[-1] if complaints else max(0, len(lines) - 3)
        quote = " | ".join(lines[start : start + 3])[:_QUOTED_CHARACTERS]
        return f"Its log says: {quote}" if quote else "Its log is empty."

    def stop(self, patience: float) -> None:
        """Give the player `patience` seconds to exit, and then end it."""
        try:
            self._process.wait(patience)
        except subprocess.TimeoutExpired:
            pass
        finally:
            self._process.kill()
            self._process.wait()
            self._log.close()
