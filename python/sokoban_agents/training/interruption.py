"""A run that was stopped, and saved first."""

from pathlib import Path

from sokoban_agents.runs import CONFIG_FILE
from sokoban_agents.text import command_line


class Interrupted(KeyboardInterrupt):
    """Ctrl-C or SIGTERM stopped a run. The message says how to carry on."""

    def __init__(self, folder: Path, number: int, steps: int | None = None) -> None:
        when = "" if steps is None else f" at step {steps:,}"
        resuming = command_line("train", folder / CONFIG_FILE, "--resume")
        super().__init__(f"Interrupted{when}, and saved. To carry on:\n{resuming}")
        self.exit_status = 128 + number
