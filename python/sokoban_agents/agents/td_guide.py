"""The solver's guide, learned by temporal differences (Shoham and Elidan, 2021).

A linear value V(s) = w . x(s) guides a short search. Then, from its last position to its first,

    w <- w + alpha (y(s) - V(s)) x(s)
    y(s) = gamma ((1 - lambda) max V(s') + lambda max y(s'))

where the first maximum is over all moves, and the second over those that were expanded, or 0 if
none was. y is 1 if a move ends the task, and 0 for a deadlock that the forward search ran into.
The paper has TD(0), which is lambda = 0.

The backward task is to get every box off the goals, and is learned first. The forward task is to
solve the level, with features that come from the backward search's path.
"""

from collections import defaultdict
from collections.abc import Generator
from typing import Any

import numpy as np
from pydantic import Field

from sokoban_agents.arrays import Floats, Ints
from sokoban_agents.config import Section
from sokoban_agents.errors import SokobanError
from sokoban_agents.game.settings import View
from sokoban_agents.levels.level import room_ids
from sokoban_agents.models.guides import AGENT, SolverGuide
from sokoban_agents.models.policy import Metadata, Policy
from sokoban_agents.solver.fess.explorer import Explorer, Position
from sokoban_agents.solver.fess.moves import FROM, TO
from sokoban_agents.solver.fess.portfolio import TwoWaySearch, suits
from sokoban_agents.solver.fess.values import (
    BACKWARD,
    DISCOUNT,
    FORWARD,
    Descent,
    Features,
    Weights,
)
from sokoban_agents.solver.solve import MAX_MEMORY
from sokoban_agents.training.checkpointed import CheckpointedTrainer
from sokoban_agents.training.trainer import LEVELS_CHANGED, digest_of

_BACKWARD_SHARE = 0.18  # of the steps
_EPISODES_BETWEEN_LOGS = 100


class TdGuideSettings(Section):
    """docs/reference/agents.md explains each key."""

    learning_rate: float = Field(0.03, gt=0, le=0.5)
    backward_trace: float = Field(0.3, ge=0, le=1)
    forward_trace: float = Field(0.1, ge=0, le=1)
    expansions: int = Field(100, ge=1, le=10_000)


def td_target(best_value: float, best_target: float, trace: float) -> float:
    """y above. A value is a discounted chance, so it is held from 0 to 1."""
    return DISCOUNT * ((1 - trace) * min(max(best_value, 0), 1) + trace * best_target)


def _result_of(planning: Generator[None, None, Features]) -> Features:
    try:
        while True:
            next(planning)
    except StopIteration as end:
        features: Features = end.value
        return features


class TdGuideTrainer(CheckpointedTrainer):
    """A step is one expansion that is learned from, and an episode one search of a level."""

    Hyperparameters = TdGuideSettings
    plays = model_plays = False
    classic_only = anneals = True
    step_unit = "expansions"
    budget: int

    def check(self) -> None:
        super().check()
        if large := [level.name for level in self.levels if not suits(level.grid)]:
            raise SokobanError(f"Level '{large[0]}' is too large for this search. Leave it out.")

    def open(self) -> None:
        self._settings: TdGuideSettings = self.hyperparameters
        self._random = np.random.default_rng(self.seed)
        self._backward, self._forward = np.zeros(len(BACKWARD)), np.zeros(len(FORWARD))
        self._backward_steps = round(_BACKWARD_SHARE * self.budget)
        self._solve_rate = 0.0

    def work(self) -> None:
        both = TwoWaySearch(self.levels[self._random.integers(len(self.levels))].grid, MAX_MEMORY)
        board, steps_before = both.forward.board, self.steps
        if self.steps < self._backward_steps:
            left = 1 - self.steps / self._backward_steps
            done = self._learn(both.backward, Features(board), self._backward, left)
        else:
            features = _result_of(both.planned(tuple(self._backward), self._settings.expansions))
            left = (self.budget - self.steps) / (self.budget - self._backward_steps)
            done = self._learn(both.forward, features, self._forward, left)
        self.steps = max(self.steps, steps_before + 1)  # a level may be lost from the start
        self.episodes += 1
        self._solve_rate += (done - self._solve_rate) / min(self.episodes, _EPISODES_BETWEEN_LOGS)
        if self.episodes % _EPISODES_BETWEEN_LOGS == 0:
            self.log.scalars(self.steps, {"Sokoban/Solve Rate": self._solve_rate})

    def _learn(self, explorer: Explorer, features: Features, weights: Floats, left: float) -> bool:
        """Search, and change `weights`. Returns whether it found the end of the task."""
        settings, done = self._settings, False
        pulls = explorer.board.pulls
        trace = settings.backward_trace if pulls else settings.forward_trace
        share_on_goals = 0 if pulls else 1  # at the end; the first feature
        met: list[tuple[Position, Floats, float]] = []
        tables: dict[Position | None, tuple[Ints, Floats]] = {}

        def value(position: Position, moves: Ints) -> Floats:
            nonlocal done
            x = features(position.squares[1:], moves)
            values: Floats = weights @ x
            done = bool((x[0, 1:] == share_on_goals).any())
            met.append((position, x[:, 0], values[1:].max(initial=0)))
            tables[position] = moves[:, [FROM, TO]], x
            return values

        search = Descent(explorer, value)
        for _ in search.steps():
            if done or len(tables) >= settings.expansions:
                break
            # Backwards, a dead position may still do the task: it only cannot reach the start.
            if (dead := search.tried) and dead.is_dead and not pulls:
                moves, x = tables[dead.before]
                met.append((dead, x[:, (moves == dead.move).all(axis=1).argmax()], 0))

        best_targets: dict[Position | None, float] = defaultdict(float)
        for number, (position, x, best_value) in enumerate(reversed(met)):
            y = td_target(best_value, best_targets[position], trace)
            y = 1.0 if done and number == 0 else y
            weights += settings.learning_rate * left * (y - weights @ x) * x
            best_targets[position.before] = max(best_targets[position.before], y)
        self.steps += len(tables)
        return done

    def progress(self) -> tuple[float, str]:
        way = "backward" if self.steps < self._backward_steps else "forward"
        return min(1.0, self.steps / self.budget), f"{way}, finishing {self._solve_rate:.0%}"

    def policy(self) -> Policy:
        weights = Weights(tuple(self._backward.tolist()), tuple(self._forward.tolist()))
        return SolverGuide(
            Metadata(agent=AGENT, view=View(kind="board", height=10, width=10)), weights
        )

    def initialize_from(self, policy: Policy) -> None:
        if not isinstance(policy, SolverGuide):
            raise SokobanError(f"{AGENT} can start only from another guide, not {policy.label}.")
        self._backward, self._forward = map(np.array, policy.weights)

    def rooms(self) -> set[str]:
        return set(room_ids(self.levels))

    def results(self) -> dict[str, Any]:
        return {"levels": len(self.levels)}

    def state(self) -> dict[str, Any]:
        return {
            "weights": (self._backward, self._forward),
            "random": self._random.bit_generator.state,
            "counts": (self.steps, self.episodes, self._backward_steps, self._solve_rate),
            "digest": digest_of(self.levels),
        }

    def restore(self, state: dict[str, Any]) -> None:
        if state["digest"] != digest_of(self.levels):
            raise SokobanError(LEVELS_CHANGED)
        self._backward, self._forward = state["weights"]
        self._random.bit_generator.state = state["random"]
        self.steps, self.episodes, self._backward_steps, self._solve_rate = state["counts"]
