"""Only until its importers have moved."""

from sokoban_agents.training.train import Interrupted

__all__ = ["Interrupted"]
