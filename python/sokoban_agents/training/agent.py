"""What the training loop asks of a learner. docs/reference/agents.md shows how to write one."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np

from sokoban_agents.arrays import Bools, Bytes, Floats, Ints
from sokoban_agents.config import Section
from sokoban_agents.errors import SokobanError
from sokoban_agents.game.settings import View
from sokoban_agents.models.policy import Metadata, Policy

H = TypeVar("H", bound=Section)


@dataclass(frozen=True)
class Setup:
    """The run that an agent is made for."""

    name: str
    view: View
    boards: int = 1
    seed: int = 0
    steps: int | None = None
    """The run's budget, if it has one, for whatever anneals."""
    device: str = "cpu"
    threads: int = 1
    symmetric: bool = True
    """Whether a board that is turned or mirrored is known to play alike."""


class Transition(NamedTuple):
    """One action on every board, and what came of it."""

    observations: Bytes
    masks: Bools
    actions: Ints
    rewards: Floats
    next_observations: Bytes
    """Where an episode ended, its last observation rather than the next one's first."""
    next_masks: Bools
    terminated: Bools
    truncated: Bools
    solved: Bools


class Agent(ABC, Generic[H]):
    """A learner. It never knows which backend it plays on."""

    Hyperparameters: ClassVar[type[Section]] = Section
    """The keys of the config's `hyperparameters` section."""

    reads_rewards: ClassVar[bool] = True
    """Whether a flaw in the reward could mislead it."""

    anneals: ClassVar[bool] = False
    """Whether its learning rate follows `setup.steps`, and so changes with the budget."""

    uses_torch: ClassVar[bool] = True
    """Whether it reads the config's `device` and `threads`."""

    notes: tuple[str, ...] = ()
    """Warnings that it has for the user once it is made."""

    def __init__(self, setup: Setup, hyperparameters: H) -> None:
        self.setup = setup
        self.hyperparameters = hyperparameters
        self.rng = np.random.default_rng(setup.seed)
        """Saved with each checkpoint. Draw from it, and the same seed gives the same run."""

    @abstractmethod
    def act(self, observations: Bytes, masks: Bools) -> Ints:
        """An action for each board, exploration included."""

    @abstractmethod
    def learn(self, transition: Transition) -> float | None:
        """Learn from the actions just taken, and return the loss if there was an update."""

    @abstractmethod
    def policy(self) -> Policy:
        """What has been learned so far."""

    def interrupt(self) -> None:
        """Called when every board is reset, so that the episodes under way will never end."""

    def state(self) -> dict[str, Any]:
        """Plain values, arrays and tensors from which `restore` can carry on."""
        return {}

    def restore(self, state: dict[str, Any]) -> None:
        """Carry on from a checkpoint."""

    def initialize_from(self, policy: Policy) -> None:
        """Start from what another model has learned, or refuse it."""
        raise SokobanError(
            f"{type(self).__name__} cannot start from another model: it has no `initialize_from`."
        )

    def card(self, sampled: bool = False) -> Metadata:
        """The description for this agent's `Policy`."""
        return Metadata(agent=self.setup.name, view=self.setup.view, sampled=sampled)
