"""`mlagents-learn` in a process of its own, which saves and stops when its parent lets go.

It pauses at the step that the parent names, so that validation and callbacks see it standing still.
The parent holds a lock, so even its death by `kill -9` is noticed. A pipe on standard input would
do that too, but on Windows no worker can be spawned while a thread waits on it.
"""

import errno
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from contextlib import ExitStack, suppress
from pathlib import Path
from types import FrameType
from typing import Any

import yaml
from filelock import FileLock

from sokoban_agents.agents.ppo import REFUSED
from sokoban_agents.agents.ppo.plugin import plug_in
from sokoban_agents.errors import SokobanError
from sokoban_agents.runs import MODEL_STEM

_FULL_DISK = {errno.ENOSPC: 101, errno.EDQUOT: 102, errno.EFBIG: 103}
"""An exit status for each of these errors, since the log may have no room to name it."""
_LIFELINE, _STEPS, _PAUSE_AT = "lifeline.lock", "steps.txt", "pause-at.txt"
_POLL_SECONDS = 0.02
_SECONDS_TO_SAVE = 60
_EXCEPTION = re.compile(r"^[\w.]*(?:Error|Exception): (.+)", re.MULTILINE)


class Launcher:
    """The parent's side. The trainer's output is appended to `log`."""

    def __init__(self, config: dict[str, Any], log: Path, snapshot_every: int = 0) -> None:
        self.log, self.output, self._pause_at = log, "", 0.0
        log.parent.mkdir(parents=True, exist_ok=True)
        with ExitStack() as held, log.open("ab") as written:
            self._scratch = scratch = Path(held.enter_context(tempfile.TemporaryDirectory()))
            self._lines = held.enter_context(log.open(encoding="utf-8", errors="replace"))
            self._lines.seek(written.tell())
            self._lifeline = FileLock(scratch / _LIFELINE)
            held.enter_context(self._lifeline)
            self._process = subprocess.Popen(
                [*_command(config, scratch), str(snapshot_every)],
                stdin=subprocess.DEVNULL,
                stdout=written,
                stderr=written,
                env=environment_for(config),
                start_new_session=True,
            )
            self._held = held.pop_all()

    @property
    def has_ended(self) -> bool:
        return self._process.returncode is not None

    @property
    def steps(self) -> int:
        return int(_last_number(self._scratch / _STEPS))

    def run_until(self, step: float, seconds: float) -> None:
        """Let it train up to `step`. Wait until it pauses there or ends, but at most `seconds`."""
        if step != self._pause_at:
            self._pause_at = step
            _append_number(self._scratch / _PAUSE_AT, step)
        deadline = time.monotonic() + seconds
        while self._process.poll() is None and self.steps < step and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)

    def new_lines(self) -> list[str]:
        """Those that it has logged since the last call."""
        lines = self._lines.readlines()
        self.output += "".join(lines)
        return lines

    def snapshots(self) -> dict[int, Path]:
        """The models that it has exported every `snapshot_every` steps, by their steps."""
        files = self._scratch.glob("snapshot-*.onnx")
        return {int(file.stem.removeprefix("snapshot-")): file for file in files}

    def stop(self) -> None:
        """Have the trainer save and end, if it has not."""
        self._lifeline.release()
        self._process.wait()
        self.new_lines()

    def close(self) -> None:
        with self._held:
            self.stop()
            if sys.platform != "win32":
                with suppress(OSError):  # a trainer that was killed leaves its workers behind
                    os.killpg(self._process.pid, signal.SIGKILL)

    def raise_any_failure(self) -> None:
        """Once it has ended."""
        if self._process.returncode:
            raise failure(self._process.returncode, self.output, self.log.parent)


def with_defaults(config: dict[str, Any]) -> dict[str, Any]:
    """The config as ML-Agents' parser completes it, or its reason for refusing it.

    That takes another process, since importing ML-Agents changes PyTorch's device and threads.
    """
    with tempfile.TemporaryDirectory() as scratch:
        command = _command(config, Path(scratch))
        ended = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if ended.returncode:
        raise failure(ended.returncode, ended.stderr, logs=None)
    completed: dict[str, Any] = json.loads(ended.stdout.splitlines()[-1])
    return completed


def failure(status: int, output: str, logs: Path | None) -> Exception:
    """Why the trainer ended with this exit status."""
    for number, its_status in _FULL_DISK.items():
        if status == its_status:
            return OSError(number, os.strerror(number), str(logs and logs.parent))
    if REFUSED in output:
        return SokobanError(output.rpartition(REFUSED)[2].partition("\n")[0])
    if logs and re.search(r"Unity\w+Exception", output):  # the player knows best why it stopped
        for player_log in logs.glob("Player-*.log"):
            output += player_log.read_text("utf-8", "replace")
    if status < 0:
        cause = f"it was ended by signal {-status} ({signal.strsignal(-status)})."
    elif status > 255:  # a native crash on Windows, whose code is looked up in hexadecimal
        cause = f"it crashed with status {status:#X}.".replace("0X", "0x")
    else:
        cause = [f"it exited with status {status}.", *_EXCEPTION.findall(output)][-1].strip()
    # A mistake in the config is explained whole by its message.
    where = f"\nThe logs are in {logs}." if logs and "TrainerConfigError: " not in output else ""
    return SokobanError(f"mlagents-learn failed: {cause}{where}")


def environment_for(config: dict[str, Any]) -> dict[str, str]:
    """ML-Agents makes a GPU the default as it is imported, and `device: cpu` does not undo that."""
    variables = os.environ | {"PYTHONIOENCODING": "utf-8"}
    torch_settings = config.get("torch_settings")
    if isinstance(torch_settings, dict) and torch_settings.get("device") == "cpu":
        variables["CUDA_VISIBLE_DEVICES"] = "-1" if sys.platform == "win32" else ""
    return variables


def _command(config: dict[str, Any], scratch: Path) -> list[str]:
    (scratch / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    return [sys.executable, "-u", "-m", __name__, str(scratch / "config.yaml")]


def _append_number(path: Path, number: float) -> None:
    """A file that only grows can be read while it is written, on Windows too."""
    with path.open("a") as file:
        file.write(f"{number}\n")


def _last_number(path: Path) -> float:
    with suppress(OSError, IndexError), path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 64))
        return float(file.read().split(b"\n")[-2])
    return 0


# The child's side.


def _print_with_defaults(config: str) -> None:
    from mlagents.trainers import learn

    print(json.dumps(learn.parse_command_line([config]).as_dict()))


def _train(config: str, snapshot_every: int) -> None:
    scratch = Path(config).parent
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _interrupt_once)
    threading.Thread(target=_stop_when_let_go, args=[scratch / _LIFELINE], daemon=True).start()

    from mlagents.trainers import learn

    _keep_in_step(scratch, snapshot_every)
    # The entry point may not be installed, and does not know a player that has been renamed.
    stock_writers = learn.register_stats_writer_plugins
    learn.register_stats_writer_plugins = lambda run: stock_writers(run) + plug_in(run, True)
    try:
        learn.run_cli(learn.parse_command_line([config]))
    except OSError as error:
        if error.errno not in _FULL_DISK:
            raise
        try:
            traceback.print_exc()
        finally:
            os._exit(_FULL_DISK[error.errno])


def _keep_in_step(scratch: Path, snapshot_every: int) -> None:
    """After each batch of steps: export any snapshot that is due, report, and wait if told to."""
    import torch
    from mlagents.trainers.trainer.rl_trainer import RLTrainer

    advance, reported = RLTrainer.advance, 0.0

    def advance_in_step(trainer: Any) -> None:
        nonlocal reported
        before = trainer.get_step
        advance(trainer)
        if (steps := trainer.get_step) == before or trainer.brain_name != MODEL_STEM:
            return
        if snapshot_every and steps // snapshot_every > before // snapshot_every:
            with torch.random.fork_rng():  # an export draws an action, which training must not feel
                trainer.model_saver.export(str(scratch / f"snapshot-{steps}"), MODEL_STEM)
        if steps >= _last_number(scratch / _PAUSE_AT) or time.monotonic() - reported > 1:
            _append_number(scratch / _STEPS, steps)
            reported = time.monotonic()
        while steps >= _last_number(scratch / _PAUSE_AT):
            time.sleep(_POLL_SECONDS)

    RLTrainer.advance = advance_in_step


def _interrupt_once(number: int, frame: FrameType | None) -> None:
    # A second interrupt would cut short the saving that the first one starts.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise KeyboardInterrupt


def _stop_when_let_go(lifeline: Path) -> None:
    with FileLock(lifeline).acquire(poll_interval=0.1):
        signal.raise_signal(signal.SIGINT)
    time.sleep(_SECONDS_TO_SAVE)
    if sys.platform != "win32":
        os.killpg(0, signal.SIGKILL)  # its workers too, whose players then exit
    os._exit(1)


if __name__ == "__main__":
    if len(sys.argv) == 2:
        _print_with_defaults(sys.argv[1])
    else:
        _train(sys.argv[1], int(sys.argv[2]))
