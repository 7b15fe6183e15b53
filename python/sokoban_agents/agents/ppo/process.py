"""Running the launcher to its end, and saying why if it fails."""

import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock

from sokoban_agents.agents.ppo.orders import FULL_DISK, LIFELINE, Orders
from sokoban_agents.errors import SokobanError
from sokoban_agents.runs.mlagents import LOGS

LOG = Path(LOGS, "mlagents-learn.log")

_EXCEPTION = re.compile(r"^[\w.]*(?:Error|Exception): (.+)", re.MULTILINE)


def launch(config: dict[str, Any], run: Path, orders: Orders, hear: Callable[[str], None]) -> str:
    """Run the trainer into `run`, and return its output. However this ends, it has saved."""
    (run / LOG).parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as name, (run / LOG).open("ab") as log:
        scratch, start = Path(name), log.tell()
        (scratch / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
        orders.write(scratch)
        lifeline = FileLock(scratch / LIFELINE)
        lifeline.acquire()
        trainer = subprocess.Popen(
            [sys.executable, "-u", "-m", f"{__package__}.launcher", scratch / "config.yaml"],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            env=_environment_for(config),
            start_new_session=True,
        )
        try:
            for line in _follow(run / LOG, start, trainer):
                hear(line)
        finally:
            lifeline.release()  # which tells it to save and stop
            trainer.wait()
            if sys.platform != "win32":
                with suppress(OSError):  # a trainer that was killed leaves its workers behind
                    os.killpg(trainer.pid, signal.SIGKILL)
    output = (run / LOG).read_bytes()[start:].decode("utf-8", "replace")
    if trainer.returncode > FULL_DISK:
        number = trainer.returncode - FULL_DISK
        raise OSError(number, os.strerror(number), str(run))
    if trainer.returncode != 0:
        raise _failure(output, trainer.returncode, run)
    return output


def _environment_for(config: dict[str, Any]) -> dict[str, str]:
    # ML-Agents makes a GPU the default as it is imported, and `device: cpu` does not undo that.
    torch_settings = config.get("torch_settings")
    if isinstance(torch_settings, dict) and torch_settings.get("device") == "cpu":
        return os.environ | {"CUDA_VISIBLE_DEVICES": "-1" if sys.platform == "win32" else ""}
    return dict(os.environ)


def _follow(log: Path, start: int, trainer: "subprocess.Popen[bytes]") -> Iterator[str]:
    with log.open("rb") as lines:
        lines.seek(start)
        while trainer.returncode is None:
            with suppress(subprocess.TimeoutExpired):
                trainer.wait(0.5)
            yield from (line.decode("utf-8", "replace") for line in lines)


def _failure(output: str, status: int, run: Path) -> SokobanError:
    # The trainer saves even after a failure. If it never began, that fails too, and is no news.
    first, chained, last = output.rpartition("During handling of the above exception")
    if chained and "in _save_models" in last:
        output = first
    if "UnityEnvironmentException" in output:  # the player knows best why it stopped
        for player_log in (run / LOGS).glob("Player-*.log"):
            output += player_log.read_text("utf-8", "replace")
    causes = [f"it exited with status {status}.", *_EXCEPTION.findall(output)]
    # A mistake in the config is explained whole by its message.
    logs = "" if "TrainerConfigError: " in output else f"\nThe logs are in {run / LOGS}."
    return SokobanError(f"mlagents-learn failed: {causes[-1].strip()}{logs}")
