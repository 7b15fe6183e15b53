"""Finding the bundled files, and writing files so that a crash never leaves half of one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from sokoban_agents.errors import SokobanError

PARTIAL_SUFFIX = ".partial"


def check_folder(folder: Path) -> None:
    """Refuse a folder that cannot be made, because a file is in its way."""
    for path in (folder, *folder.parents):
        if path.is_file():
            raise SokobanError(f"{path} is a file, where a folder is needed. Choose another place.")


def check_free(path: Path, force: bool) -> None:
    """Refuse a name that cannot be a file's, or whose content would be lost unasked."""
    check_folder(path.parent)
    if path.exists() and not path.is_file():
        raise SokobanError(f"{path} is not a file. Name the file to write.")
    if path.exists() and path.stat().st_size and not force:
        raise SokobanError(f"{path} already exists. Choose another name, or add --force.")


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.{os.getpid()}{PARTIAL_SUFFIX}")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        if error.errno and error.filename in (None, str(partial)):  # name the file that users know
            error.filename, error.filename2 = str(path), None
        raise
    finally:
        partial.unlink(missing_ok=True)


def write_whole(path: Path, content: str | bytes) -> None:
    """Replace `path` with `content`; text is written as UTF-8."""
    with replacing(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


_PACKAGE = Path(__file__).resolve().parent
_IN_WHEEL = (_PACKAGE / "bundled").is_dir()

CHECKOUT = None if _IN_WHEEL else _PACKAGE.parents[1]
"""The repository's root, or None when the package was installed from a wheel."""

BUNDLE = CHECKOUT or _PACKAGE / "bundled"
"""The folder that holds `maps/`, `configs/` and `models/`."""


def given_path(name: str | Path) -> Path:
    """A path as a user wrote it. `Path.expanduser` would fail on a file named `~old.txt`."""
    if not isinstance(name, str | os.PathLike):
        raise SokobanError(f"Expected a path, and got a {type(name).__name__}.")
    return Path(os.path.expanduser(name))  # noqa: PTH111


def find_maps(name: str | Path) -> Path:
    """A level file or folder, or a bundled one by a short name such as `5x5/train`."""
    return _find(name, BUNDLE / "maps", ".txt", "level file")


def find_config(name: str | Path) -> Path:
    """An agent's config, or a bundled one by a short name such as `dqn`."""
    return _find(name, BUNDLE / "configs", ".yaml", "config", nested=False)


def find_study(name: str | Path) -> Path:
    """A study's config, or a bundled one by a short name such as `thesis`."""
    return _find(name, BUNDLE / "configs" / "studies", ".yaml", "study")


def _find(name: str | Path, folder: Path, suffix: str, kind: str, nested: bool = True) -> Path:
    if name == "":  # as from an unset shell variable; as a path it would be the current folder
        raise SokobanError(f"The name of the {kind} is empty.")
    given = given_path(name)
    for candidate in (given, folder / f"{name}{suffix}", folder / name, BUNDLE / name):
        # Levels may be a folder; a folder that shares a config's short name is not that config.
        # Unlike Path's, these checks take a name that is too long for one that is not there.
        if os.path.isfile(candidate) or (suffix == ".txt" and os.path.isdir(candidate)):  # noqa: PTH112, PTH113
            return candidate
    bundled = folder.rglob(f"*{suffix}") if nested else folder.glob(f"*{suffix}")
    names = sorted(path.relative_to(folder).with_suffix("").as_posix() for path in bundled)
    raise SokobanError(f"There is no {kind} at '{name!s:.300}'. Bundled ones: {', '.join(names)}.")
