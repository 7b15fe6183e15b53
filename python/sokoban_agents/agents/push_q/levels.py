"""The levels of each round: whole ones, and easier copies that keep only some of their boxes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sokoban_agents.agents.push_q.settings import Generated
from sokoban_agents.arrays import Bools, Ints
from sokoban_agents.errors import SokobanError
from sokoban_agents.generator.generate import generate_levels
from sokoban_agents.generator.request import rooms_in
from sokoban_agents.levels import BOX, GOAL, Level, pack
from sokoban_agents.levels.symmetry import room_ids
from sokoban_agents.training.resuming import LEVELS_CHANGED, digest_of

_MEMORY = 200  # levels, over which a rate of winning is averaged
_LEAST_WEIGHT = 0.002


class LevelSampler:
    """Deals copies with k boxes once k - 1 are mastered, and until k are mastered too."""

    def __init__(self, maps: Sequence[Level], generated: Generated, easier: bool) -> None:
        self._maps, self._generated, self._easier = maps, generated, easier
        self._excluded = frozenset() if maps else rooms_in(generated.exclude)
        self._digest = digest_of(maps, self._excluded)
        self._generated_rooms: set[str] = set()
        if maps:
            self.most_boxes = max(sum(map(level.board.count, "$*")) for level in maps)
        else:
            self.most_boxes = generated.boxes[1]
            self._generate(1, seed=0)  # refuse an impossible kind now, not later
        self._win_rates = np.zeros(self.most_boxes)

    def largest_generated(self) -> Level:
        side = self._generated.size[1]
        return generate_levels(1, size=side, boxes=1)[0]

    def deal(self, count: int, random: np.random.Generator) -> tuple[list[Level], Ints, Bools]:
        """Levels, the most boxes that each was allowed, and whether that left it whole."""
        if self._maps:
            levels = [self._maps[index] for index in random.integers(len(self._maps), size=count)]
        else:
            levels = self._generate(count, int(random.integers(2**31)))
        allowed = 1 + random.choice(self.most_boxes, count, p=self._chances())
        packed, whole = pack(levels), np.ones(count, np.bool_)
        for index, kept in enumerate(allowed):
            grid = packed.grid(index)
            if len(boxes := np.flatnonzero(grid & BOX)) > kept:
                boxes = random.permutation(boxes)
                first = np.argmin(grid.flat[boxes] & GOAL)  # so that the copy is not solved already
                grid.flat[np.delete(boxes, first)[kept - 1 :]] ^= BOX
                levels[index], whole[index] = Level.from_grid(grid, levels[index].name), False
        return levels, allowed, whole

    def hear(self, levels: Sequence[Level], allowed: Ints, won: Bools) -> None:
        """Of the first try at each level that was played."""
        for kind, is_won in zip(allowed - 1, won, strict=True):
            self._win_rates[kind] += (is_won - self._win_rates[kind]) / _MEMORY
        if not self._maps:
            self._generated_rooms.update(room_ids(levels))

    def _chances(self) -> Any:
        if not self._easier:
            return np.arange(self.most_boxes) == self.most_boxes - 1
        ready = np.minimum.accumulate([1.0, *self._win_rates[:-1]]) ** 2
        unmastered = np.append(1 - self._win_rates[:-1], 1.0)
        weights = ready * unmastered + _LEAST_WEIGHT
        return weights / weights.sum()

    def _generate(self, count: int, seed: int) -> list[Level]:
        # With no range of moves to meet, the generator only pulls boxes, and never searches.
        (least, most), boxes = self._generated.size, self._generated.boxes
        kind: dict[str, Any] = {"size": f"{least}-{most}", "boxes": boxes}
        return generate_levels(count, **kind, seed=seed, exclude=self._excluded, distinct=None)

    def rooms(self) -> set[str]:
        return set(room_ids(self._maps)) if self._maps else self._generated_rooms

    def state(self) -> dict[str, Any]:
        rooms = " ".join(self._generated_rooms)
        return {"win_rates": self._win_rates, "rooms": rooms, "digest": self._digest}

    def restore(self, state: dict[str, Any]) -> None:
        if state["digest"] != self._digest:
            raise SokobanError(LEVELS_CHANGED)
        self._win_rates, self._generated_rooms = state["win_rates"], set(state["rooms"].split())
