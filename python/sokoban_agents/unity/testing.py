"""Moved to `editor`."""

from sokoban_agents.unity.editor import MODES, run_tests

__all__ = ["MODES", "run_tests"]
