"""Only until its importers have moved."""

from sokoban_agents.training.trainer import LEVELS_CHANGED, by_dotted_key, check_unchanged

__all__ = ["LEVELS_CHANGED", "by_dotted_key", "check_unchanged"]
