"""Endless generated levels, in stages that follow the solve rate."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sokoban_agents.generator.request import rooms_in
from sokoban_agents.levels import Level
from sokoban_agents.levels.symmetry import room_ids
from sokoban_agents.training.config import Curriculum
from sokoban_agents.training.log import Episode
from sokoban_agents.training.schedules import Schedule


class Endless(Schedule):
    """Plays a pool of fresh levels, judges the solve rate, and replaces the pool."""

    def __init__(self, curriculum: Curriculum, seed: int) -> None:
        self._curriculum, self._seed = curriculum, seed
        self._excluded = rooms_in(curriculum.exclude)
        self._stage = self._pools = self._played = self._solved = 0
        self._rooms: set[str] = set()
        for stage in range(1, len(curriculum.stages)):  # refuse an impossible one now, not later
            self._generate(stage, 1)
        super().__init__(self._fresh_pool())

    @property
    def largest_size(self) -> int:
        return max(stage.size[1] for stage in self._curriculum.stages)

    def _generate(self, stage: int, count: int) -> list[Level]:
        seed = int(np.random.SeedSequence([self._seed, self._pools]).generate_state(1)[0])
        return self._curriculum.stages[stage].generate(count, seed, self._excluded)

    def _fresh_pool(self) -> list[Level]:
        levels = self._generate(self._stage, self._curriculum.pool)
        self._rooms.update(room_ids(levels))
        return levels

    def _solve(self) -> Sequence[float | None]:
        return [None] * len(self.levels)

    def record(self, episode: Episode) -> None:
        self._played += 1
        self._solved += episode.solved

    def move_on(self) -> bool:
        if self._played < self._curriculum.episodes:
            return False
        if self._solved >= self._curriculum.promote_at * self._played:
            self._stage = min(self._stage + 1, len(self._curriculum.stages) - 1)
        self._pools += 1
        self._played = self._solved = 0
        self.levels = self._fresh_pool()
        return True

    def reset_options(self) -> dict[str, Any]:
        return {"levels": self.levels}

    def progress(self) -> tuple[float, str]:
        return 0.0, f"stage {self._stage + 1} of {len(self._curriculum.stages)}"

    def rooms(self) -> set[str]:
        return self._rooms

    def results(self) -> dict[str, Any]:
        return {"levels": (self._pools + 1) * self._curriculum.pool, "stage": self._stage + 1}

    def state(self) -> dict[str, Any]:
        counts = self._stage, self._pools, self._played, self._solved
        return super().state() | {"counts": counts, "rooms": " ".join(self._rooms)}

    def restore(self, state: dict[str, Any]) -> None:
        self._stage, self._pools, self._played, self._solved = state["counts"]
        self._rooms = set(state["rooms"].split())
        self.levels = self._fresh_pool()
        super().restore(state)
