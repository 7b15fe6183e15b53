"""A run's folder: claiming it, and the config, checkpoint and summary that it holds."""

import itertools
import json
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout

from sokoban_agents.config import MAX_CONFIG_BYTES, read_yaml
from sokoban_agents.errors import SokobanError
from sokoban_agents.files import PARTIAL_SUFFIX, check_folder, write_whole
from sokoban_agents.levels.sources import is_board_text
from sokoban_agents.runs import CONFIG_FILE, MODEL_STEM, MODEL_SUFFIXES
from sokoban_agents.runs.mlagents import LOGS
from sokoban_agents.runs.provenance import ROOMS_FILE
from sokoban_agents.serialize import (
    check_format,
    flattened,
    format_header,
    inflated,
    load_plain,
    save_plain,
)
from sokoban_agents.training.config import TrainConfig, resolve_config
from sokoban_agents.training.log import EPISODES_FILE, EVENTS_FILE
from sokoban_agents.training.resuming import by_dotted_key, check_unchanged

SUMMARY_FILE = "run.json"
CHECKPOINT_FILE = "checkpoint.pkl"
RUN_VERSION = 1
CHECKPOINT_VERSION = 2

_LOCK_FILE = ".lock"
# The checkpoint goes first: a run that is killed while being cleared must not resume from it.
_OWN_FILES = [CHECKPOINT_FILE, SUMMARY_FILE, EPISODES_FILE, EVENTS_FILE, ROOMS_FILE, CONFIG_FILE]
_OWN_FILES += [MODEL_STEM + suffix for suffix in MODEL_SUFFIXES]
_COPIED_MAPS = f"maps-{'[0-9a-f]' * 8}.txt"
_STOCK_FILES = [  # those of mlagents-learn
    *(f"{MODEL_STEM}/{name}" for name in ("checkpoint.pt", f"{MODEL_STEM}-*", "events.out.*")),
    *(f"{LOGS}/{name}" for name in ("*.log", "timers.json", "training_status.json", _COPIED_MAPS)),
]
_MAY_CHANGE_ON_RESUMING = {"env", "device", "threads", "maps", "reader"} | {
    f"training.{key}" for key in ("steps", "episodes", "checkpoint_seconds")
}


def run_path(results_dir: Path, run_id: str) -> Path:
    """Where a run lives. Its id is one folder's name, so it cannot lead anywhere else."""
    if run_id.strip(". ") == "" or not run_id.isprintable() or {"/", "\\"} & set(run_id):
        raise SokobanError(f"{run_id!r} cannot be a run id. Use a plain name with no slashes.")
    check_folder(results_dir)
    return results_dir / run_id


@contextmanager
def named_run(results_dir: Path, run_id: str | None, name: str, fresh: bool) -> Iterator[Path]:
    """The folder for `run_id`, or else for `name`: if `fresh`, the first free one of `name`,
    `name-2` and so on, reserved so that runs that start together get one each.
    """
    folder = run_path(results_dir, name if run_id is None else run_id)
    if run_id is not None or not fresh:
        yield folder
        return
    made = [path for path in (results_dir, *results_dir.parents) if not path.exists()]
    results_dir.mkdir(parents=True, exist_ok=True)
    for number in itertools.count(2):
        with suppress(FileExistsError):
            folder.mkdir()
            break
        folder = results_dir / f"{name}-{number}"
    try:
        yield folder
    finally:
        with suppress(OSError):  # it is empty only if the run was refused
            for path in (folder, *made):
                path.rmdir()


def check_available(folder: Path, resume: bool, force: bool) -> None:
    """Refuse a run id that is in use, unless the user has said what to do with it."""
    if resume and force:
        raise SokobanError("Choose --resume or --force, not both.")
    if resume and not folder.is_dir():
        raise SokobanError(f"There is no run at {folder} to resume. Check --run-id.")
    if not (resume or force) and _is_in_use(folder):
        raise SokobanError(
            f"The run id '{folder.name}' is in use at {folder}. Choose another --run-id, "
            "continue it with --resume, or replace it with --force."
        )


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Keep other trainers out of `folder`. The lock ends with the process, however that ends."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / _LOCK_FILE)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise SokobanError(
            f"Another process is training {folder}. Choose another --run-id."
        ) from None
    try:
        for name in (*_OWN_FILES, *_STOCK_FILES):  # left by a trainer that was killed while writing
            for partial in folder.glob(f"{name}.*{PARTIAL_SUFFIX}"):
                partial.unlink()
        yield
    finally:
        lock.release()


def clear(folder: Path) -> None:
    """Remove what an earlier run wrote in `folder`, and nothing else."""
    _clear(folder, spared=lambda _path: False)


def _clear(folder: Path, spared: Callable[[Path], bool]) -> None:
    for pattern in (*_STOCK_FILES, *_OWN_FILES, _COPIED_MAPS):
        for path in folder.glob(pattern):
            if not spared(path):
                path.unlink()
    for name in (MODEL_STEM, LOGS):
        with suppress(OSError):  # it is not there, or holds something of the user's
            (folder / name).rmdir()


def _is_in_use(folder: Path) -> bool:
    """Whether it holds more than the logs of a run that never started."""
    entries = [*folder.glob("*"), *folder.glob(f"{LOGS}/*")]
    return any(path.name not in (_LOCK_FILE, LOGS) and not _is_a_log(path) for path in entries)


def _is_a_log(path: Path) -> bool:
    return path.parent.name == LOGS and path.suffix == ".log"


def write_config(folder: Path, config: TrainConfig) -> None:
    """Record the resolved config, which `sokoban train` accepts as it stands."""
    maps = Path(config.maps or "")
    if maps.match(_COPIED_MAPS) and maps.parent != folder.resolve():  # that run may be replaced
        write_whole(folder / maps.name, maps.read_bytes())
        config = config.model_copy(update={"maps": maps.name})
    for name, text in _config_files(config).items():
        write_whole(folder / name, text)


def _config_files(config: TrainConfig) -> dict[str, str]:
    """Levels that were given with no file get one, which the config finds beside it."""
    values, files = config.model_dump(mode="json"), {}
    if config.maps and is_board_text(config.maps):
        values["maps"] = f"maps-{zlib.crc32(config.maps.encode()):08x}.txt"
        files[values["maps"]] = config.maps
    text = yaml.safe_dump(values, sort_keys=False, allow_unicode=True)
    if len(text.encode()) > MAX_CONFIG_BYTES:
        raise SokobanError(
            f"A config is at most {MAX_CONFIG_BYTES:,} bytes. Save the levels in this one with "
            "`write_levels`, and name their file."
        )
    return files | {CONFIG_FILE: text}


def _as_it_began(folder: Path, config: TrainConfig) -> TrainConfig:
    """`config`, reading its maps as the run in `folder` has so far."""
    if not (folder / CONFIG_FILE).exists():
        return config
    return config.model_copy(update={"reader": read_yaml(folder / CONFIG_FILE).get("reader", 1)})


def check_resumable(folder: Path, config: TrainConfig) -> None:
    """Refuse to resume where that would start afresh over saved work, or with other settings."""
    path = folder / CONFIG_FILE
    if not path.exists():
        if any(not file.name.endswith((_LOCK_FILE, PARTIAL_SUFFIX)) for file in folder.iterdir()):
            raise SokobanError(f"There is no run at {folder} to resume. Check --run-id.")
        return  # it was killed before it wrote anything
    before, now = by_dotted_key(read_yaml(path)), by_dotted_key(config.model_dump(mode="json"))
    if "agent" not in before:
        raise SokobanError(f"{folder} is not a run of this trainer, so it cannot be resumed here.")
    if (folder / SUMMARY_FILE).exists() and not (folder / CHECKPOINT_FILE).exists():
        raise SokobanError(
            f"{folder} has no {CHECKPOINT_FILE} to carry on from. Train under another --run-id, "
            "or replace the run with --force."
        )
    with suppress(SokobanError):  # a key that was added since had its default then
        began = resolve_config(read_yaml(path) | {"maps": None, "agent": config.agent}, str(path))
        before = by_dotted_key(began.model_dump(mode="json")) | before
    check_unchanged(
        {key: before[key] for key in before.keys() - _MAY_CHANGE_ON_RESUMING}, now, path
    )


def write_checkpoint(folder: Path, state: dict[str, Any]) -> None:
    """Replace the checkpoint, once the new one is whole."""
    header = format_header("checkpoint", CHECKPOINT_VERSION)
    save_plain(folder / CHECKPOINT_FILE, header | flattened(state))


def read_checkpoint(folder: Path) -> dict[str, Any] | None:
    """The last checkpoint, or None for a run that never reached one."""
    path = folder / CHECKPOINT_FILE
    if not path.exists():
        return None
    return check_format(inflated(load_plain(path)), "checkpoint", CHECKPOINT_VERSION, path)


def write_summary(folder: Path, summary: Mapping[str, Any]) -> None:
    """Record how the run went."""
    stored = format_header("run", RUN_VERSION) | dict(summary)
    write_whole(folder / SUMMARY_FILE, json.dumps(stored, indent=1) + "\n")


def read_summary(folder: Path) -> dict[str, Any] | None:
    """What `write_summary` recorded, if it has."""
    path = folder / SUMMARY_FILE
    if not path.exists():
        return None
    try:
        return check_format(json.loads(path.read_bytes()), "run", RUN_VERSION, path)
    except ValueError:
        raise SokobanError(
            f"{path} is damaged. `sokoban train --resume` writes it again."
        ) from None
