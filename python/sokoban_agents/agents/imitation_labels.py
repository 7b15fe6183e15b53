"""The levels that imitation trains on, and their labelled positions, which are cached on disk."""

import hashlib
import logging
import math
import os
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from pydantic import Field

from sokoban_agents.arrays import Ints, Records
from sokoban_agents.config import Section
from sokoban_agents.envs.game import Game
from sokoban_agents.errors import SokobanError
from sokoban_agents.files import replacing
from sokoban_agents.game import squares as game_squares
from sokoban_agents.generator.generate import rooms_in
from sokoban_agents.levels import Level
from sokoban_agents.solver import labels as solver_labels
from sokoban_agents.solver.labels import Labels, Teacher
from sokoban_agents.training.config import Stage
from sokoban_agents.training.trainer import digest_of

_LEVELS_AT_ONCE = 100
_MOST_POSITIONS = 500
_NOTHING = np.zeros(0, np.uint8)

# Labels are reused only while the code that made them, and that stores them, is the same.
_LABELLING_CODE = [solver_labels.__file__, game_squares.__file__, __file__]


class Generated(Section):
    """Generated levels: all that there is without `maps`, and a share beside them."""

    share: float = Field(0.1, ge=0, le=0.9)
    kinds: tuple[Stage, ...] = Field(
        (Stage.model_validate({"size": "6-10", "boxes": "1-4"}),), min_length=1
    )
    """Taken in turn."""
    exclude: tuple[str, ...] = ()
    """Level files whose rooms are never generated."""


class LabelledLevels:
    """Labels only as many levels as a run of `steps` positions can use, a few at a time.

    The levels and labels do not depend on a run's seed, so all seeds share the cache.
    """

    def __init__(
        self,
        game: Game,
        maps: Sequence[Level],
        generated: Generated,
        steps: int,
        positions: int,
        squares: int,
    ) -> None:
        """Each level gives at least `positions`, unless it has more than `squares` of floor."""
        self.levels: list[Level] = []
        self.labels: list[Labels] = []
        self._game, self._generated, self._squares = game, generated, squares
        self._excluded = rooms_in(generated.exclude)
        for kind in generated.kinds:  # refuse an impossible one now, not later
            kind.generate(game, 1, 0, self._excluded)

        wanted = math.ceil(steps / positions)
        used = min(len(maps), math.ceil(wanted * (1 - generated.share)))
        self._maps = [maps[index * len(maps) // used] for index in range(used)]
        extra = round(used * generated.share / (1 - generated.share)) if maps else wanted
        self.total = used + extra
        self._positions = max(positions, min(steps // self.total, _MOST_POSITIONS))
        self._parts = self._in_parts(extra)
        self.done = 0

    @property
    def ready(self) -> bool:
        return self.done == self.total

    def label_more(self) -> None:
        part = next(self._parts)
        for level, labels in zip(part, cached_labels(part, self._positions), strict=True):
            if len(labels.marks) and len(labels.links) <= self._squares:
                self.levels.append(level)
                self.labels.append(labels)
        self.done += len(part)
        if self.ready and len(self.levels) < self.total:
            cause = "have no push that leads to a solution, or more floor than batch_squares"
            if not self.levels:
                raise SokobanError(f"All the levels {cause}. Train on other levels.")
            left_out = self.total - len(self.levels)
            logging.getLogger(__name__).warning("Left out %d level(s) that %s.", left_out, cause)

    def shuffled(self, random: np.random.Generator) -> Ints:
        """Every position once, as its level's number and its own."""
        counts = np.array([len(labels.marks) for labels in self.labels])
        rooms = np.repeat(np.arange(len(counts), dtype=np.int64), counts)
        numbers = np.arange(len(rooms)) - (counts.cumsum() - counts)[rooms]
        order: Ints = np.column_stack([rooms, numbers])[random.permutation(len(rooms))]
        return order

    def digest(self) -> str:
        """Changes with the levels that were read from files."""
        return digest_of(self._maps, self._excluded)

    def _in_parts(self, extra: int) -> Iterator[list[Level]]:
        for start in range(0, len(self._maps), _LEVELS_AT_ONCE):
            yield self._maps[start : start + _LEVELS_AT_ONCE]
        kinds = self._generated.kinds
        size = max(1, min(_LEVELS_AT_ONCE, extra // len(kinds)))
        for part, start in enumerate(range(0, extra, size)):
            yield kinds[part % len(kinds)].generate(
                self._game, min(size, extra - start), part, self._excluded
            )


def cache_folder() -> Path:
    root = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(root) / "sokoban-agents" / "labels"


def cached_labels(levels: Sequence[Level], positions: int) -> list[Labels]:
    """Up to `positions` labelled positions for each level: the same, cached or not."""
    digest = hashlib.sha256(repr((positions, [level.board for level in levels])).encode())
    code = b"".join(Path(file).read_bytes() for file in _LABELLING_CODE)
    path = cache_folder() / f"{hashlib.sha256(digest.digest() + code).hexdigest()[:32]}.npz"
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
    shapes = arrays["shapes"].astype(np.int64)
    links = np.split(arrays["links"], shapes[:, 1].cumsum())
    marks = np.split(arrays["marks"].view(np.uint16), shapes.prod(1).cumsum())
    pushes_left = np.split(arrays["pushes_left"], shapes[:, 0].cumsum())
    return [
        Labels(links[room], marks[room].reshape(shape), pushes_left[room])
        for room, shape in enumerate(shapes)
        if shape[1]
    ]
