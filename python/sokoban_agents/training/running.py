"""Only until its importers have moved."""

from pathlib import Path
from typing import Any

from sokoban_agents.training.config import TrainConfig
from sokoban_agents.training.train import make_trainer, train_into


def train(config: TrainConfig, folder: Path, **options: Any) -> dict[str, Any]:
    trainer = make_trainer(config.model_dump(mode="json"))
    return train_into(trainer, folder, **options) | {"signal": None}
