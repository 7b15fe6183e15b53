"""Which levels an agent trains on, and in what order."""

from collections.abc import Sequence
from typing import Any

from sokoban_agents.errors import SokobanError
from sokoban_agents.levels import Level
from sokoban_agents.levels.symmetry import room_ids
from sokoban_agents.solver.solve import optimal_rewards
from sokoban_agents.training.config import Training
from sokoban_agents.training.log import Episode
from sokoban_agents.training.resuming import LEVELS_CHANGED, digest_of

# Wins in a random schedule's log are a convenience, not worth a wait for the solver.
_MOST_LEVELS_TO_SOLVE = 1_000
_SECONDS_TO_SOLVE_ALL = 10


class Schedule:
    """Random levels on every board. The other schedules refine it."""

    def __init__(self, levels: Sequence[Level]) -> None:
        self.levels = levels
        self.streak = 0
        """Wins in a row, or solved episodes where `optimal` is unknown."""
        self.optimal = self._solve()

    @property
    def finished(self) -> bool:
        return False

    def _solve(self) -> Sequence[float | None]:
        if len(self.levels) > _MOST_LEVELS_TO_SOLVE:
            return [None] * len(self.levels)
        return optimal_rewards(self.levels, min(1, _SECONDS_TO_SOLVE_ALL / len(self.levels)))

    def record(self, episode: Episode) -> None:
        """Hear of an episode."""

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

    def __init__(self, levels: Sequence[Level], training: Training) -> None:
        super().__init__(levels)
        self._training = training
        self._steps = 0
        self._outcomes: list[dict[str, Any]] = []

    @property
    def finished(self) -> bool:
        return len(self._outcomes) == len(self.levels)

    def _solve(self) -> Sequence[float | None]:
        optimal = []
        for level in self.levels:
            optimal += optimal_rewards([level])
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
