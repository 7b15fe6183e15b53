# type: ignore
"""Only until studies use the Trainer."""

from sokoban_agents.config import overridden
from sokoban_agents.runs.mlagents import game_in as ppo_game  # noqa: F401
from sokoban_agents.runs.mlagents import is_config as is_ppo  # noqa: F401
from sokoban_agents.training.train import make_trainer


def changed_for_ppo(values, changes, source):
    return make_trainer(overridden(values, {}), changes).identity(None)
