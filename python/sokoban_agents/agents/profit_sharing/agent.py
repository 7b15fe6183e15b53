"""Profit Sharing (Koshiishi, Katayama and Narihisa, 2004).

It draws each action in proportion to a weight, and when the action at step T solves the level,
every step t of that episode gains a share of the credit:

    P(a | s) = w(s, a) / sum of w(s, .)
    w(s_t, a_t) += credit * ratio^(T - t)

An episode that deadlocks or runs out of steps teaches nothing, and the reward is never read.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from pydantic import Field

from sokoban_agents.arrays import Bools, Bytes, Floats, Ints, Records
from sokoban_agents.config import Section
from sokoban_agents.game.randomness import DICE, draw_below, seed_boards
from sokoban_agents.jit import lean_kernel
from sokoban_agents.models.policy import Policy
from sokoban_agents.models.table import Table, TablePolicy, keys_of
from sokoban_agents.training.agent import Agent, Setup, Transition


class ProfitSharingSettings(Section):
    """docs/reference/agents.md explains each key."""

    initial_weight: float = Field(0.1, ge=1e-9, le=1e9)
    credit: float = Field(1.0, gt=0, le=1e9)
    ratio: float = Field(0.9, gt=0, le=1)


def shares(settings: ProfitSharingSettings) -> Iterator[float]:
    """The credit for the last step, the one before it, and so on while it can change a weight."""
    share = settings.credit
    while share > settings.initial_weight * 2**-54:
        yield share
        share *= settings.ratio


@lean_kernel
def spin(wheels: Records, board: int, weights: Floats, allowed: Bools) -> int:
    """An allowed action, drawn in proportion to its weight."""
    total = 0.0
    for action in range(len(weights)):
        total += weights[action] * allowed[action]
    mark = total * draw_below(wheels[board], 2**32) / 2**32
    chosen, passed = 0, 0.0
    for action in range(len(weights)):
        passed += weights[action] * allowed[action]
        chosen += passed <= mark
    return chosen


class ProfitSharing(Agent[ProfitSharingSettings]):
    Hyperparameters = ProfitSharingSettings
    reads_rewards = False

    def __init__(self, setup: Setup, hyperparameters: ProfitSharingSettings) -> None:
        super().__init__(setup, hyperparameters)
        self.table: Table = {}
        self.unseen = [hyperparameters.initial_weight] * setup.view.actions
        self.solved_episodes = 0
        # Each episode has random numbers of its own, so cutting one short changes no other.
        self.next_seed = setup.seed << 32
        self.wheels = np.zeros(setup.boards, DICE)
        self._trails: list[list[tuple[bytes, int]]] = [[] for _ in range(setup.boards)]

    def act(self, observations: Bytes, masks: Bools) -> Ints:
        actions = np.empty(len(masks), np.int64)
        for board, key in enumerate(keys_of(observations)):
            if not self._trails[board]:
                seed_boards(self.wheels[board : board + 1], np.uint64(self.next_seed))
                self.next_seed += 1
            weights = np.array(self.table.get(key, self.unseen))
            actions[board] = spin(self.wheels, board, weights, masks[board])
        return actions

    def learn(self, transition: Transition) -> None:
        steps = zip(keys_of(transition.observations), transition.actions.tolist(), strict=True)
        for board, step in enumerate(steps):
            self._trails[board].append(step)
            if transition.solved[board]:
                self._share_profit(self._trails[board])
            if transition.terminated[board] or transition.truncated[board]:
                self._trails[board] = []

    def _share_profit(self, trail: list[tuple[bytes, int]]) -> None:
        self.solved_episodes += 1
        for (key, action), share in zip(trail[::-1], shares(self.hyperparameters), strict=False):
            self.table.setdefault(key, self.unseen.copy())[action] += share

    def interrupt(self) -> None:
        self._trails = [[] for _ in self._trails]

    def policy(self) -> Policy:
        return TablePolicy(self.card(sampled=True), self.table, self.hyperparameters.initial_weight)

    def state(self) -> dict[str, Any]:
        return {
            "table": self.table,
            "counts": (self.solved_episodes, self.next_seed),
            "wheels": self.wheels["generator"].tolist(),
            "trails": self._trails,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.table, self._trails = state["table"], state["trails"]
        self.solved_episodes, self.next_seed = state["counts"]
        self.wheels["generator"] = np.array(state["wheels"], np.uint64)
