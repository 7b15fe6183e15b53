"""Which levels an agent trains on, in what order, and when it has stopped improving."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sokoban_agents.envs.game import Game
from sokoban_agents.errors import SokobanError
from sokoban_agents.game.episodes import default_reward
from sokoban_agents.generator.generate import rooms_in
from sokoban_agents.levels import Level
from sokoban_agents.levels.level import room_ids
from sokoban_agents.solver.solve import MAX_SECONDS
from sokoban_agents.training.config import Curriculum, Plateau, Training
from sokoban_agents.training.log import Episode
from sokoban_agents.training.trainer import LEVELS_CHANGED, digest_of

# Wins in a random schedule's log are a convenience, not worth a wait for the solver.
_MOST_LEVELS_TO_SOLVE = 1_000
_SECONDS_TO_SOLVE_ALL = 10


class Schedule:
    """Random levels on every board. The other schedules refine it."""

    def __init__(self, game: Game, levels: Sequence[Level]) -> None:
        self.game, self.levels = game, levels
        self.streak = 0
        """Wins in a row, or solved episodes where `optimal` is unknown."""
        self.optimal = self._solve()
        """Each level's default reward for its shortest solution, where that is known."""

    @property
    def finished(self) -> bool:
        return False

    def _solve(self) -> Sequence[float | None]:
        if len(self.levels) > _MOST_LEVELS_TO_SOLVE:
            return [None] * len(self.levels)
        return self._optimal_rewards(self.levels, min(1, _SECONDS_TO_SOLVE_ALL / len(self.levels)))

    def _optimal_rewards(self, levels: Sequence[Level], seconds: float) -> list[float | None]:
        return [
            default_reward(best.moves, best.pushes or 0, 0, True) if best.moves else None
            for best in (self.game.measure(level, seconds) for level in levels)
        ]

    def record(self, episode: Episode) -> None:
        """Take note of an episode that has ended."""

    def move_on(self) -> bool:
        """Change the levels if it is time to, and say whether the boards must be reset."""
        return False

    def reset_options(self) -> dict[str, Any]:
        """What to reset the boards with."""
        return {}

    def progress(self) -> tuple[float, str]:
        """The share done, for a schedule that has an end, and a few words."""
        return 0.0, ""

    def rooms(self) -> set[str]:
        return set(room_ids(self.levels))

    def results(self) -> dict[str, Any]:
        return {"levels": len(self.levels)}

    def state(self) -> dict[str, Any]:
        return {"streak": self.streak, "digest": digest_of(self.levels)}

    def restore(self, state: dict[str, Any]) -> None:
        if state["digest"] != digest_of(self.levels):
            raise SokobanError(LEVELS_CHANGED)
        self.streak = state["streak"]


class Mastery(Schedule):
    """One level at a time, until it is won enough times in a row or its steps are spent."""

    def __init__(self, game: Game, levels: Sequence[Level], training: Training) -> None:
        super().__init__(game, levels)
        self._training = training
        self._steps = 0
        self._outcomes: list[dict[str, Any]] = []

    @property
    def finished(self) -> bool:
        return len(self._outcomes) == len(self.levels)

    def _solve(self) -> Sequence[float | None]:
        optimal = []
        for level in self.levels:
            optimal += self._optimal_rewards([level], MAX_SECONDS)
            if optimal[-1] is None:
                raise SokobanError(
                    f"Mastery counts wins, but the solver found no solution to '{level.name}'. "
                    "Remove that level, or use --set training.schedule=random."
                )
        return optimal

    def record(self, episode: Episode) -> None:
        self._steps += episode.steps

    def move_on(self) -> bool:
        mastered = self.streak >= self._training.wins_in_a_row
        if not mastered and self._steps < self._training.steps_per_level:
            return False
        name = self.levels[len(self._outcomes)].name
        self._outcomes.append({"name": name, "mastered": mastered, "steps": self._steps})
        self.streak = self._steps = 0
        return True

    def reset_options(self) -> dict[str, Any]:
        return {"level": min(len(self._outcomes), len(self.levels) - 1)}

    def progress(self) -> tuple[float, str]:
        done = len(self._outcomes)
        return done / len(self.levels), f"mastered {self.results()['mastered']} of {done} tried"

    def results(self) -> dict[str, Any]:
        mastered = sum(outcome["mastered"] for outcome in self._outcomes)
        return super().results() | {"mastered": mastered, "mastery": self._outcomes}

    def state(self) -> dict[str, Any]:
        return super().state() | {"steps": self._steps, "outcomes": self._outcomes}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self._steps, self._outcomes = state["steps"], state["outcomes"]


class CurriculumSchedule(Schedule):
    """Plays a pool of fresh levels, judges the solve rate, and replaces the pool."""

    def __init__(self, game: Game, curriculum: Curriculum, seed: int) -> None:
        self.game, self._curriculum, self._seed = game, curriculum, seed
        self._excluded = rooms_in(curriculum.exclude, game=game)
        self._stage = self._pools = self._played = self._solved = 0
        self._rooms: set[str] = set()
        for stage in range(1, len(curriculum.stages)):  # refuse an impossible one now, not later
            self._generate(stage, 1)
        super().__init__(game, self._fresh_pool())

    def _generate(self, stage: int, count: int) -> list[Level]:
        seed = int(np.random.SeedSequence([self._seed, self._pools]).generate_state(1)[0])
        return self._curriculum.stages[stage].generate(self.game, count, seed, self._excluded)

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


@dataclass
class PlateauWatch:
    """Compares the mean reward of each window with the best one since the warm-up."""

    episodes: int = 0
    window_total: float = 0.0
    best: float = -math.inf
    best_at: int = 0
    flat: bool = False

    def record(self, reward: float, plateau: Plateau, boards: int) -> None:
        """Take note of an episode on any of `boards`."""
        self.episodes += 1
        since_warm_up = self.episodes - plateau.warm_up * boards
        if since_warm_up <= 0:
            return
        self.window_total += reward
        if since_warm_up % (plateau.window * boards):
            return
        mean, self.window_total = self.window_total / (plateau.window * boards), 0.0
        if mean > self.best + plateau.tolerance:
            self.best, self.best_at = mean, self.episodes
        self.flat = self.episodes - self.best_at >= plateau.patience * boards
