"""Random play as a learner, so that it can follow a schedule."""

from typing import Any

from sokoban_agents.agents.fast_forward import FastForwardTrainer
from sokoban_agents.arrays import Bools, Bytes, Floats, Ints
from sokoban_agents.config import Section
from sokoban_agents.models.policy import Policy, best_actions
from sokoban_agents.models.table import RandomPolicy
from sokoban_agents.training.agent import Agent, Transition


class RandomAgent(Agent[Section]):
    """Learns nothing, so a schedule shows what luck alone achieves."""

    reads_rewards = uses_torch = False

    def act(self, observations: Bytes, masks: Bools) -> Ints:
        return best_actions(self.rng.random(masks.shape), masks)

    def learn(self, transition: Transition) -> None:
        return None

    def policy(self) -> Policy:
        return RandomPolicy(self.setup.view)

    def state(self) -> dict[str, Any]:
        return {}  # it has nothing to keep, and so can be resumed

    def restore(self, state: dict[str, Any]) -> None:
        pass


class RandomTrainer(FastForwardTrainer):
    plays_with = RandomAgent

    def _noise(self, shape: tuple[int, int]) -> Floats:
        return self.learner.rng.random(shape)
