"""Labels kept on disk, so that only the first run on some levels pays for them."""

import hashlib
import os
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from sokoban_agents.arrays import Records
from sokoban_agents.files import replacing
from sokoban_agents.levels import Level
from sokoban_agents.solver.labels import Labels, Teacher

VERSION = 1
"""Raise it when the labels of a level change, or the way that they are stored."""


def cache_folder() -> Path:
    root = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(root) / "sokoban-agents" / f"labels-v{VERSION}"


def cached_labels(levels: Sequence[Level], positions: int) -> list[Labels]:
    """Up to `positions` labelled positions for each level: the same, cached or not."""
    digest = hashlib.sha256(repr((positions, [level.board for level in levels])).encode())
    path = cache_folder() / f"{digest.hexdigest()[:32]}.npz"
    damaged = (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile, zlib.error)
    with suppress(*damaged), path.open("rb") as stored:
        return unpacked(np.load(stored))
    random = np.random.default_rng(list(digest.digest()))
    labels = [Teacher(level.grid).sample(positions, random) for level in levels]
    with suppress(OSError), replacing(path) as file:  # training needs no writable home
        np.savez_compressed(file, **packed(labels))
    return labels


def packed(rooms: Sequence[Labels]) -> dict[str, Records]:
    """The labels of many rooms as four arrays."""
    rooms = rooms or [Labels(np.zeros((0, 4), np.int32), np.zeros((0, 0), np.uint16), _NOTHING)]
    return {
        "shapes": np.array([room.marks.shape for room in rooms], np.int32),
        "links": np.concatenate([room.links for room in rooms]),
        "marks": np.concatenate([room.marks.ravel() for room in rooms]).view(np.int16),
        "pushes_left": np.concatenate([room.pushes_left for room in rooms]),
    }


def unpacked(arrays: Mapping[str, Records]) -> list[Labels]:
    """Undo `packed`."""
    shapes = arrays["shapes"]
    links = np.split(arrays["links"], shapes[:, 1].cumsum())
    marks = np.split(arrays["marks"].view(np.uint16), shapes.prod(1).cumsum())
    pushes_left = np.split(arrays["pushes_left"], shapes[:, 0].cumsum())
    return [
        Labels(links[room], marks[room].reshape(shape), pushes_left[room])
        for room, shape in enumerate(shapes)
        if shape[1]
    ]


_NOTHING = np.zeros(0, np.uint8)
