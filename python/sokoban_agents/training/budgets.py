"""Only until its importers have moved."""

from sokoban_agents.training.config import TrainConfig
from sokoban_agents.training.train import make_trainer


def check_schedule(config: TrainConfig) -> None:
    make_trainer(config.model_dump(mode="json")).check()
