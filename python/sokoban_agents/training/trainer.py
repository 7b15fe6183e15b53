"""What `train` drives: the shared loop round an `Agent`, or a learner's own."""

from typing import TYPE_CHECKING, Any, ClassVar, Protocol

from sokoban_agents.config import Section
from sokoban_agents.models.policy import Policy
from sokoban_agents.training.agent import Agent

if TYPE_CHECKING:  # it loads TensorBoard, which reading a config does not need
    from sokoban_agents.training.log import RunLog


class Trainer(Protocol):
    """Made from a `TrainConfig`, and refuses a bad one before any file is written."""

    Hyperparameters: ClassVar[type[Section]] = Section
    """The keys of the config's `hyperparameters` section."""

    plays_with: ClassVar[type[Agent[Any]] | None] = None
    """The agent that a learner's own course plays the game with, if it plays at all."""

    _plays_itself: ClassVar[bool] = False
    """Whether it plays the game with no `Agent`."""

    steps: int
    episodes: int

    @property
    def stop_reason(self) -> str | None:
        """Why it has finished, in words; None while there is more to do."""

    def advance(self, log: "RunLog") -> None:
        """Work for a moment. Where it pauses never changes what is learned."""

    def progress(self) -> tuple[float, str]:
        """The share done, and a few words on how it is going."""

    def policy(self) -> Policy:
        """What has been learned so far."""

    def rooms(self) -> set[str]:
        """The `rooms.room_ids` of everything trained on."""

    def results(self) -> dict[str, Any]:
        """Anything more for `run.json`."""

    def state(self) -> dict[str, Any]:
        """Plain values, arrays and tensors from which `restore` carries on exactly."""

    def restore(self, state: dict[str, Any]) -> None:
        """Carry on from a checkpoint, perhaps with a larger budget than it had."""

    def close(self) -> None:
        """Release whatever is held."""
