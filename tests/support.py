"""Helpers that tests in several folders share."""

import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

from typer.testing import CliRunner

from sokoban_agents.cli.main import app
from sokoban_agents.levels import Level

ROOT = Path(__file__).resolve().parents[1]
PACKAGE = ROOT / "python" / "sokoban_agents"
COMMAND = [sys.executable, "-m", "sokoban_agents"]
WITHOUT_COPIED_PACKAGES = shutil.ignore_patterns("com.unity.*")  # which a Unity build may leave


def drawn(picture, name="drawn"):
    """The level in a triple-quoted picture, or in rows joined by `|`."""
    return Level(name, textwrap.dedent(picture.replace("|", "\n")).strip("\n").rstrip())


def sokoban(*arguments, **options):
    """Run the command as a user does."""
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)


def command(*arguments):
    """Run the command in this process, which is quicker. A refusal is raised."""
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def refusal(result):
    """The message of a command that was refused as it should be: briefly, with no traceback."""
    assert result.returncode != 0, result.stdout
    assert "Traceback" not in result.stderr, result.stderr
    assert 1 <= len(result.stderr.splitlines()) <= 2, result.stderr
    return result.stderr


def listens_on_loopback_only(port):
    """Whether Linux has a listener on `port`, and none there but on 127.0.0.1."""
    tables = "".join(path.read_text() for path in Path("/proc/net").glob("tcp*"))
    rows = [row.split() for row in tables.splitlines()]
    addresses = [row[1] for row in rows if row[3] == "0A" and row[1].endswith(f":{port:04X}")]
    return bool(addresses) and all("0100007F:" in address for address in addresses)
