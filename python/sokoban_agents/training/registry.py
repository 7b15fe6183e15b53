"""Finding the agent that a config names."""

import pkgutil
import sys
from pathlib import Path
from typing import Any

from sokoban_agents.config import did_you_mean
from sokoban_agents.errors import SokobanError
from sokoban_agents.training.agent import Agent
from sokoban_agents.training.trainer import Trainer

Learner = type[Agent[Any]] | type[Trainer]

_HOME = "sokoban_agents.agents"
_GIVEN: dict[str, Learner] = {}


def find_learner(name: str) -> Learner:
    """A built-in one, or a user's own as `module:Class`, looked for in this folder too."""
    built_in = pkgutil.resolve_name(f"{_HOME}:_BUILT_IN")
    if name in _GIVEN:
        return _GIVEN[name]
    if name in built_in:
        found: Learner = pkgutil.resolve_name(f"{_HOME}.{built_in[name]}")
        return found
    if ":" not in name:
        hint = did_you_mean(name, built_in)
        raise SokobanError(
            f"Unknown agent '{name}'. {hint} Name your own as module:Class.\n"
            "ML-Agents' trainers take a config of another kind: see `sokoban train ppo`."
        )
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        return _checked(pkgutil.resolve_name(name), name)
    except (ImportError, AttributeError, SyntaxError, ValueError) as error:
        raise SokobanError(f"The agent '{name}' could not be imported: {error}.") from None


def name_of(learner: type) -> str:
    """A name under which this process finds a class, even one from a notebook or a function."""
    name = f"{learner.__module__}:{learner.__qualname__}"
    _GIVEN[name] = _checked(learner, name)
    return name


def _checked(found: Any, name: str) -> Learner:
    if not (isinstance(found, type) and {Agent, Trainer} & set(found.__mro__)):
        raise SokobanError(f"'{name}' is not a subclass of sokoban_agents.Agent.")
    if missing := sorted(getattr(found, "__abstractmethods__", ())):
        raise SokobanError(f"The agent '{name}' still has to define: {', '.join(missing)}.")
    return found


def plays(name: str) -> bool:
    """Whether a learner plays the game, and so has a backend."""
    learner = find_learner(name)
    return issubclass(learner, Agent) or learner._plays_itself or has_agent(name)


def has_agent(name: str) -> bool:
    """Whether it plays through an `Agent`, and so has a schedule and a fixed view."""
    learner = find_learner(name)
    return issubclass(learner, Agent) or learner.plays_with is not None


def agent_class(name: str) -> type[Agent[Any]]:
    """A built-in agent, or a user's own as `module:Class`."""
    learner = find_learner(name)
    found = learner if issubclass(learner, Agent) else learner.plays_with
    if found is None:
        raise SokobanError(f"'{name}' does not learn by playing, so it has no Agent.")
    return found
