"""The levels that imitation trains on, and their labelled positions."""

import logging
import math
from collections.abc import Iterator, Sequence

import numpy as np
from pydantic import Field

from sokoban_agents.agents.imitation.cache import cached_labels
from sokoban_agents.arrays import Ints
from sokoban_agents.config import Section
from sokoban_agents.errors import SokobanError
from sokoban_agents.generator.request import rooms_in
from sokoban_agents.levels import Level
from sokoban_agents.solver.labels import Labels
from sokoban_agents.training.config import Stage
from sokoban_agents.training.resuming import digest_of

_LEVELS_AT_ONCE = 100
_MOST_POSITIONS = 500


class Generated(Section):
    """Generated levels: all that there is without `maps`, and a share beside them."""

    share: float = Field(0.1, ge=0, le=0.9)
    kinds: tuple[Stage, ...] = Field((Stage(size=(6, 10), boxes=(1, 4)),), min_length=1)
    """Taken in turn."""
    exclude: tuple[str, ...] = ()
    """Level files whose rooms are never generated."""


class Lessons:
    """Labels only as many levels as a run of `steps` positions can use, a few at a time.

    The levels and labels do not depend on a run's seed, so all seeds share the cache.
    """

    def __init__(
        self, maps: Sequence[Level], generated: Generated, steps: int, positions: int, squares: int
    ) -> None:
        """Each level gives at least `positions`, unless it has more than `squares` of floor."""
        self.levels: list[Level] = []
        self.labels: list[Labels] = []
        self._generated, self._squares = generated, squares
        self._excluded = rooms_in(generated.exclude)
        for kind in generated.kinds:  # refuse an impossible one now, not later
            kind.generate(1, 0, self._excluded)

        wanted = math.ceil(steps / positions)
        used = min(len(maps), math.ceil(wanted * (1 - generated.share)))
        self._maps = [maps[index * len(maps) // used] for index in range(used)]
        extra = round(used * generated.share / (1 - generated.share)) if maps else wanted
        self.total = used + extra
        self._positions = max(positions, min(steps // self.total, _MOST_POSITIONS))
        self._parts = self._in_parts(extra)
        self.labelled = 0

    @property
    def ready(self) -> bool:
        return self.labelled == self.total

    def label_more(self) -> None:
        part = next(self._parts)
        for level, labels in zip(part, cached_labels(part, self._positions), strict=True):
            if len(labels.marks) and len(labels.links) <= self._squares:
                self.levels.append(level)
                self.labels.append(labels)
        self.labelled += len(part)
        if self.ready and len(self.levels) < self.total:
            cause = "have no push that leads to a solution, or more floor than batch_squares"
            if not self.levels:
                raise SokobanError(f"All the levels {cause}. Train on other levels.")
            left_out = self.total - len(self.levels)
            logging.getLogger(__name__).warning("Left out %d level(s) that %s.", left_out, cause)

    def shuffled(self, random: np.random.Generator) -> Ints:
        """Every position once, as its level's number and its own."""
        counts = np.array([len(labels.marks) for labels in self.labels])
        rooms = np.repeat(np.arange(len(counts)), counts)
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
            yield kinds[part % len(kinds)].generate(min(size, extra - start), part, self._excluded)
