"""Only until its importers have moved to `evaluate`."""

from typing import Any

from sokoban_agents.evaluation.evaluate import evaluate

Trial = dict


class Benchmark:
    def __init__(self, levels: Any) -> None:
        self.levels = levels

    def evaluate(self, policy: Any, trial: Any = None) -> Any:
        return evaluate(policy, self.levels, env="python", **trial or {})
