"""A run's folder: naming it, locking it, replacing it, and its checkpoint and summary."""

import csv
import glob
import hashlib
import itertools
import json
import os
import re
import shutil
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from sokoban_agents.config import read_yaml
from sokoban_agents.errors import SokobanError
from sokoban_agents.files import PARTIAL_SUFFIX, check_folder, replacing, write_whole
from sokoban_agents.runs import (
    BEST,
    CHECKPOINT_FILE,
    CONFIG_FILE,
    DEFAULT_MAPS,
    EPISODES_FILE,
    EVENTS_FILE,
    LOGS,
    MODEL_STEM,
    MODEL_SUFFIXES,
    SUMMARY_FILE,
    VALIDATION_EVENTS_FILE,
    VALIDATION_FILE,
    VALIDATION_SETTINGS,
    migrate,
)
from sokoban_agents.runs.provenance import ROOMS_FILE
from sokoban_agents.serialize import (
    check_format,
    flattened,
    format_header,
    inflated,
    load_plain,
    save_plain,
)

RUN_VERSION = 1
CHECKPOINT_VERSION = 2
COPIED_MAPS = f"maps-{'[0-9a-f]' * 8}.txt"

_LOCK_FILE = ".lock"
_REPLACES_FILE = ".replaces"
_CHECKPOINTS = (CHECKPOINT_FILE, "*/checkpoint.pt")
# Checkpoints go first: a run that is killed while being cleared must not resume from them.
_RUN_FILES = [
    *(CHECKPOINT_FILE, f"{MODEL_STEM}/checkpoint.pt"),
    *(SUMMARY_FILE, EPISODES_FILE, EVENTS_FILE, ROOMS_FILE, CONFIG_FILE, COPIED_MAPS),
    *(VALIDATION_FILE, VALIDATION_EVENTS_FILE, VALIDATION_SETTINGS),
    *(stem + suffix for stem in (MODEL_STEM, f"{BEST}/{MODEL_STEM}") for suffix in MODEL_SUFFIXES),
    *(f"{MODEL_STEM}/{name}" for name in (f"{MODEL_STEM}-*", "events.out.*")),
    *(f"{LOGS}/{name}" for name in ("*.log", "timers.json", "training_status.json", COPIED_MAPS)),
]


# Naming


def run_path(results_dir: Path, run_id: str) -> Path:
    """Where a run lives. Its id is one folder's name, so it cannot lead anywhere else."""
    if run_id.strip(". ") == "" or not run_id.isprintable() or {"/", "\\"} & set(run_id):
        raise SokobanError(f"{run_id!r} cannot be a run id. Use a plain name with no slashes.")
    check_folder(results_dir)
    return results_dir / run_id


@contextmanager
def new_run(results_dir: Path, name: str) -> Iterator[Path]:
    """Reserve the first free one of `name`, `name-2` and so on, so that each run gets its own."""
    folder = run_path(results_dir, name)
    with _made_unless_left_empty(results_dir):
        for number in itertools.count(2):
            with suppress(FileExistsError):
                folder.mkdir()
                break
            folder = results_dir / f"{name}-{number}"
        try:
            yield folder
        finally:
            with suppress(OSError):  # it is empty only if the run was refused
                folder.rmdir()


def runs_named(results_dir: Path, name: str) -> list[Path]:
    """The folders that `new_run` may have given to `name`, and that are in use."""
    numbered = results_dir.glob(f"{glob.escape(name)}-*")
    found = [path for path in numbered if path.name.removeprefix(f"{name}-").isdigit()]
    return [path for path in (run_path(results_dir, name), *sorted(found)) if is_in_use(path)]


def run_configured_by(config_file: Path) -> Path | None:
    """The run whose own config this is. A user's file may have the same name, but no run by it."""
    folder = config_file.parent
    if config_file.name != CONFIG_FILE or not _was_trained_in(folder):
        return None
    return folder if folder.name.strip(".") else folder.resolve()


def _was_trained_in(folder: Path) -> bool:
    signs = (SUMMARY_FILE, CHECKPOINT_FILE, EPISODES_FILE, LOGS, _LOCK_FILE, f"{MODEL_STEM}.onnx")
    return any((folder / name).exists() for name in signs)


# Locking and clearing


def check_available(folder: Path, resume: bool, force: bool) -> None:
    """Refuse a run id that is in use, unless the user has said what to do with it."""
    if resume and force:
        raise SokobanError("Choose --resume or --force, not both.")
    if resume and not (folder.is_dir() and (is_run(folder) or not is_in_use(folder))):
        raise SokobanError(f"There is no run at {folder} to resume. Check --run-id.")
    if force and not _was_trained_in(folder):  # it may be a study's, or the user's own
        for path in (path for name in (*_RUN_FILES, "summary.json") for path in folder.glob(name)):
            raise SokobanError(
                f"{folder} holds {path.name} but no run, and --force replaces only a run. Choose "
                "another --run-id."
            )
    if not (resume or force) and is_in_use(folder):
        raise SokobanError(
            f"The run id '{folder.name}' is in use at {folder}. Choose another --run-id, "
            "continue it with --resume, or replace it with --force."
        )


def is_run(folder: Path) -> bool:
    return (folder / CONFIG_FILE).is_file()


def is_in_use(folder: Path) -> bool:
    """Whether it holds more than is left by a run that never started."""
    return any(
        path.name not in (_LOCK_FILE, _REPLACES_FILE, LOGS)
        and path.suffix != PARTIAL_SUFFIX
        and not _is_a_log(path)
        for path in (*folder.glob("*"), *folder.glob(f"{LOGS}/*"))
    )


def has_checkpoint(folder: Path) -> bool:
    """Whether there is work to resume, ours or ML-Agents'."""
    return any(any(folder.glob(pattern)) for pattern in _CHECKPOINTS)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other trainers out of `folder`. The lock ends with the process, however that ends."""
    from filelock import FileLock, Timeout  # the slim install lacks it, and only reads runs

    with _made_unless_left_empty(folder):
        lock = FileLock(folder / _LOCK_FILE)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise SokobanError(
                f"Another process is training {folder}. Choose another --run-id."
            ) from None
        try:
            for name in _RUN_FILES:  # left by a trainer that was killed while writing
                for partial in folder.glob(f"{name}.*{PARTIAL_SUFFIX}"):
                    partial.unlink()
            yield
        finally:
            lock.release()
            if not is_in_use(folder):
                for name in (_LOCK_FILE, _REPLACES_FILE):
                    (folder / name).unlink(missing_ok=True)


def clear(folder: Path, keep_logs: bool = False) -> None:
    """Remove what a run wrote in `folder`, and nothing else."""
    for pattern in _RUN_FILES:
        for path in folder.glob(pattern):
            if not (keep_logs and _is_a_log(path)):
                path.unlink()
    for name in (MODEL_STEM, LOGS, BEST, VALIDATION_EVENTS_FILE.partition("/")[0]):
        with suppress(OSError):  # it is not there, or holds something else
            (folder / name).rmdir()


def _is_a_log(path: Path) -> bool:
    return path.parent.name == LOGS and path.suffix == ".log"


@contextmanager
def _made_unless_left_empty(folder: Path) -> Iterator[None]:
    made = [path for path in (folder, *folder.parents) if not path.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    try:
        yield
    finally:
        with suppress(OSError):
            for path in made:
                path.rmdir()


# Replacing. The run NAME stays whole while its replacement trains beside it, in NAME.new.


@contextmanager
def new_replacement(folder: Path) -> Iterator[Path]:
    """A folder in which to train the run that will take this one's place."""
    with new_run(folder.parent, f"{folder.name}.new") as replacement:
        write_whole(replacement / _REPLACES_FILE, _stamp(folder))
        yield replacement


def replaced_by(replacement: Path) -> Path | None:
    """The run that this one is to replace. One that has changed since is not the same run."""
    name, marker = re.fullmatch(r"(.+)\.new(-\d+)?", replacement.name), replacement / _REPLACES_FILE
    if not (name and marker.is_file()):
        return None
    folder = replacement.with_name(name[1])
    return folder if marker.read_text() in ("", _stamp(folder)) else None


def replacements_of(folder: Path) -> list[Path]:
    """The unfinished runs that are to replace this one, the latest last."""
    found = [path for path in runs_named(folder.parent, f"{folder.name}.new") if replaced_by(path)]
    return sorted(found, key=lambda path: (path / _REPLACES_FILE).stat().st_mtime_ns)


def put_in_place(replacement: Path, folder: Path) -> None:
    """Replace the run in `folder`, whose other files stay.

    The new run is copied, so that it is whole in one place or the other at every moment.
    """
    superseded = {replacement, *replacements_of(folder)}
    write_whole(replacement / _REPLACES_FILE, "")  # whatever `folder` holds from here on
    clear(folder)
    files = [path for path in replacement.rglob("[!.]*") if path.is_file()]
    for path in sorted(files, key=lambda path: path.name == SUMMARY_FILE):  # the summary last
        copy = folder / path.relative_to(replacement)
        with path.open("rb") as source, replacing(copy) as destination:
            shutil.copyfileobj(source, destination)
    (replacement / _REPLACES_FILE).unlink()
    for path in files:
        path.unlink()
    for other in superseded:
        clear(other)
        for name in (_LOCK_FILE, _REPLACES_FILE):
            (other / name).unlink(missing_ok=True)
        for inner, _, _ in os.walk(other, topdown=False):
            with suppress(OSError):  # it holds something of the user's
                Path(inner).rmdir()


def _stamp(folder: Path) -> str:
    files = [folder / CONFIG_FILE, folder / SUMMARY_FILE]
    content = b"".join(path.read_bytes() for path in files if path.is_file())
    return hashlib.sha256(content).hexdigest()


# What it holds


def write_checkpoint(folder: Path, state: dict[str, Any]) -> None:
    """Replace the checkpoint, once the new one is whole."""
    header = format_header("checkpoint", CHECKPOINT_VERSION)
    save_plain(folder / CHECKPOINT_FILE, header | flattened(state))


def read_checkpoint(folder: Path) -> dict[str, Any] | None:
    """The last checkpoint, or None for a run that never reached one."""
    path = folder / CHECKPOINT_FILE
    if not path.exists():
        return None
    stored = check_format(inflated(load_plain(path)), "checkpoint", CHECKPOINT_VERSION, path)
    return migrate.checkpoint(stored)


def write_summary(folder: Path, summary: Mapping[str, Any]) -> None:
    """Record how the run went."""
    stored = format_header("run", RUN_VERSION) | dict(summary)
    write_whole(folder / SUMMARY_FILE, json.dumps(stored, indent=1) + "\n")


def read_summary(folder: Path, damaged_is_missing: bool = False) -> dict[str, Any] | None:
    """What `write_summary` recorded, if it has."""
    path = folder / SUMMARY_FILE
    if not path.exists():
        return None
    try:
        stored = check_format(json.loads(path.read_bytes()), "run", RUN_VERSION, path)
    except ValueError:
        if damaged_is_missing:
            return None
        raise SokobanError(
            f"{path} is damaged. `sokoban train --resume` writes it again."
        ) from None
    return {key: value for key, value in stored.items() if key not in ("format", "version")}


def maps_of(folder: Path) -> list[str]:
    """The level files that one of our own runs trained on; none if it generated its levels."""
    config = read_yaml(folder / CONFIG_FILE)
    if maps := config.get("maps"):
        return [str(folder / maps) if os.path.isfile(folder / maps) else maps]  # noqa: PTH113
    generated = migrate.summary(read_summary(folder) or {}, config)["generated"]
    return [] if generated else [DEFAULT_MAPS]


def copy_name(levels: str) -> str:
    """The name under which a run keeps a copy of these levels."""
    return f"maps-{zlib.crc32(levels.encode()):08x}.txt"


def read_validation(folder: Path) -> dict[int, float]:
    """The solve rate on the validation levels, by step."""
    if not (path := folder / VALIDATION_FILE).is_file():
        return {}
    try:
        rows = csv.DictReader(path.read_text("utf-8-sig").splitlines())
        return {int(row["steps"]): float(row["solve_rate"]) for row in rows}
    except (KeyError, TypeError, ValueError):
        raise SokobanError(f"{path} is damaged. Delete it to leave its curve out.") from None
