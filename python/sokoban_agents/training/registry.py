"""Finding the learner that a config names."""

import inspect
import pkgutil
from collections.abc import Callable
from typing import Any

from sokoban_agents.config import Section, did_you_mean
from sokoban_agents.errors import SokobanError
from sokoban_agents.imports import imported
from sokoban_agents.training.agent import Agent
from sokoban_agents.training.trainer import Trainer

Learner = type[Agent[Any]] | type[Trainer]

# Named rather than imported, so that a table never waits for PyTorch to load.
BUILT_IN = {
    "random": "random_play:RandomTrainer",
    "sarsa": "tabular:Sarsa",
    "q_learning": "tabular:QLearning",
    "reinforce": "reinforce:ReinforceTrainer",
    "dqn": "dqn:Dqn",
    "profit_sharing": "profit_sharing:ProfitSharingTrainer",
    "imitation": "imitation:ImitationTrainer",
    "push_q": "push_q:PushQTrainer",
    "move_ppo": "move_ppo:MovePpoTrainer",
    "td_guide": "td_guide:TdGuideTrainer",
    "ppo": "ppo.trainer:PpoTrainer",
}
"""Each learner in `agents/`: an `Agent`, or a `Trainer` if it has a loop of its own."""

_CALLED = ("__init__", "act", "learn", "policy", "interrupt", "state", "restore", "initialize_from")
_given: dict[str, Learner] = {}


def find_learner(name: str) -> Learner:
    """A built-in one, or a user's own as `module:Class` or `file.py:Class`."""
    if name in _given:
        return _given[name]
    if name in BUILT_IN:
        found: Learner = pkgutil.resolve_name(f"sokoban_agents.agents.{BUILT_IN[name]}")
        return found
    if ":" not in name:
        hint = did_you_mean(name, BUILT_IN)
        raise SokobanError(f"Unknown agent '{name}'. {hint} Name your own as module:Class.")
    return _checked(imported(name), name)


def name_of(learner: type) -> str:
    """A name under which this process finds a class, even one from a notebook or a function."""
    name = f"{learner.__module__}:{learner.__qualname__}"
    _given[name] = _checked(learner, name)
    return name


def _checked(found: Any, name: str) -> Learner:
    if not (isinstance(found, type) and issubclass(found, Agent | Trainer)):
        raise SokobanError(f"'{name}' is not a subclass of sokoban_agents.Agent.")
    if missing := sorted(found.__abstractmethods__):
        raise SokobanError(f"The agent '{name}' still has to define: {', '.join(missing)}.")
    if issubclass(found, Agent):
        _check_methods(found)
    return found


def _check_methods(agent: type[Agent[Any]]) -> None:
    """Python would blame these mistakes on our code, which makes the call."""
    if not (isinstance(agent.Hyperparameters, type) and issubclass(agent.Hyperparameters, Section)):
        raise SokobanError(
            f"{agent.__name__}.Hyperparameters must be a subclass of sokoban_agents.config.Section."
        )
    for name in _CALLED:
        method = inspect.getattr_static(agent, name)
        arguments = inspect.signature(getattr(Agent, name)).parameters
        if inspect.isfunction(method) and not _takes(method, len(arguments)):
            raise SokobanError(
                f"Define {agent.__name__}.{name} as `def {name}({', '.join(arguments)})`."
            )


def _takes(function: Callable[..., Any], count: int) -> bool:
    try:
        inspect.signature(function).bind(*range(count))
    except TypeError:
        return False
    return not inspect.iscoroutinefunction(function)
