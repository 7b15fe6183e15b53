"""Checking that a config says how long to train, in a way that its learner can follow."""

import logging
from typing import Any

from sokoban_agents.errors import SokobanError
from sokoban_agents.training.config import TrainConfig
from sokoban_agents.training.resuming import by_dotted_key


def check_schedule(config: TrainConfig) -> None:
    """For a learner that uses the shared loop."""
    training = config.training
    if training.schedule != "mastery" and not (training.steps or training.episodes):
        raise SokobanError("Say when to stop: set training.steps or training.episodes.")
    if training.schedule == "curriculum" and config.maps:
        raise SokobanError(
            "A curriculum generates its own levels. Leave out the maps, or to train on them, "
            "add --set training.schedule=random."
        )


def budget_in_steps(config: TrainConfig, learner: str, steps: str, used: dict[str, Any]) -> int:
    """For a learner with its own loop. `used` has the `game` and `training` keys that it reads."""
    if config.training.steps is None or config.training.episodes is not None:
        raise SokobanError(f"{learner}'s budget is training.steps, the {steps}. Set that alone.")
    used = used | {"training": {"steps", "checkpoint_seconds", *used.get("training", ())}}
    given = config.model_dump(include={"game", "training"}, exclude=used, exclude_defaults=True)
    if unused := by_dotted_key(given):  # no error, since a study may set them for its other agents
        logging.getLogger(__name__).warning("%s has no use for %s.", learner, ", ".join(unused))
    return config.training.steps
