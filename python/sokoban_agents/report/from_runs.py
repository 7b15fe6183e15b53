"""Only until its importers have moved to `report.runs`."""

from sokoban_agents.report.runs import page_for
from sokoban_agents.report.runs import summary_of as results_of

__all__ = ["page_for", "results_of"]
