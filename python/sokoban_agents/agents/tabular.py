"""SARSA and Q-learning (Sutton and Barto, 2018, sections 6.4 and 6.5).

Both move a table towards the reward plus the value of what comes next,

    Q(s, a) += alpha * (r + gamma * V(s') - Q(s, a))

with V(s') = 0 once the episode has terminated. They differ only in V.
"""

from abc import abstractmethod
from typing import Any

import numpy as np
from pydantic import Field

from sokoban_agents.agents.weights import copy_table
from sokoban_agents.arrays import Bools, Bytes, Ints
from sokoban_agents.config import Section
from sokoban_agents.models.policy import Policy
from sokoban_agents.models.table import Table, TablePolicy, keys_of
from sokoban_agents.training.agent import Agent, Setup, Transition


class TabularSettings(Section):
    alpha: float = Field(0.1, gt=0, le=1)
    gamma: float = Field(0.99, ge=0, le=1)
    epsilon: float = Field(0.1, ge=0, le=1)


class _Tabular(Agent[TabularSettings]):
    Hyperparameters = TabularSettings
    uses_torch = False

    def __init__(self, setup: Setup, hyperparameters: TabularSettings) -> None:
        super().__init__(setup, hyperparameters)
        self.table: Table = {}
        self._unseen = [0.0] * setup.view.actions
        self._promised: list[int | None] = [None] * setup.boards

    @abstractmethod
    def _next_value(self, board: int, values: list[float], allowed: list[bool]) -> float:
        """V(s'), given Q(s', .)."""

    def act(self, observations: Bytes, masks: Bools) -> Ints:
        actions = [
            self._explore(self.table.get(key, self._unseen), allowed) if action is None else action
            for action, key, allowed in zip(
                self._promised, keys_of(observations), masks.tolist(), strict=True
            )
        ]
        self.interrupt()
        return np.array(actions)

    def learn(self, transition: Transition) -> float:
        alpha, gamma = self.hyperparameters.alpha, self.hyperparameters.gamma
        states, next_states = (
            keys_of(transition.observations),
            keys_of(transition.next_observations),
        )
        squared_error = 0.0
        for board, action in enumerate(transition.actions.tolist()):
            target = float(transition.rewards[board])
            if not transition.terminated[board]:
                next_values = self.table.get(next_states[board], self._unseen)
                allowed = transition.next_masks[board].tolist()
                target += gamma * self._next_value(board, next_values, allowed)
            if transition.truncated[board]:
                self._promised[board] = None

            values = self.table.setdefault(states[board], self._unseen.copy())
            error = target - values[action]
            values[action] += alpha * error
            squared_error += error**2
        return squared_error / len(states)

    def _explore(self, values: list[float], allowed: list[bool]) -> int:
        """Epsilon-greedy. Ties are drawn, or an empty table would only ever go up."""
        choices = [action for action, is_allowed in enumerate(allowed) if is_allowed]
        if self.rng.random() >= self.hyperparameters.epsilon:
            best = max(values[action] for action in choices)
            choices = [action for action in choices if values[action] == best]
        return choices[int(self.rng.random() * len(choices))]

    def interrupt(self) -> None:
        self._promised = [None] * self.setup.boards

    def policy(self) -> Policy:
        return TablePolicy(self.card(), self.table)

    def initialize_from(self, policy: Policy) -> None:
        self.table = copy_table(policy, self.policy())

    def state(self) -> dict[str, Any]:
        return {"table": self.table, "promised": self._promised}

    def restore(self, state: dict[str, Any]) -> None:
        self.table, self._promised = state["table"], state["promised"]


class Sarsa(_Tabular):
    """V(s') = Q(s', a'), where a' is the action that will really be taken next."""

    def _next_value(self, board: int, values: list[float], allowed: list[bool]) -> float:
        self._promised[board] = action = self._explore(values, allowed)
        return values[action]


class QLearning(_Tabular):
    """V(s') = the highest Q(s', a')."""

    def _next_value(self, board: int, values: list[float], allowed: list[bool]) -> float:
        return max(value for value, is_allowed in zip(values, allowed, strict=True) if is_allowed)
