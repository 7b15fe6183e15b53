"""Teach agents Sokoban, and compare them fairly on levels that they have never seen.

    import sokoban_agents as sa

    run = sa.train("dqn", maps="5x5/train", env="python")
    print(sa.evaluate(run.model, maps="5x5/unseen", env="python"))

Importing the package also registers its Gymnasium environments. See docs/library.md.
"""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from sokoban_agents.errors import SokobanError
from sokoban_agents.imports import after_import

__version__ = "0.2.0"

__all__ = [
    "Agent",
    "Level",
    "SokobanError",
    "__version__",
    "compare",
    "evaluate",
    "generate_levels",
    "load_model",
    "make",
    "make_vec",
    "playtest",
    "read_levels",
    "replay",
    "solve",
    "train",
    "write_dataset",
    "write_levels",
]

_HOMES = {
    "Agent": "training.agent",
    "Level": "levels",
    "compare": "evaluation.evaluate",
    "evaluate": "evaluation.evaluate",
    "generate_levels": "maps",
    "load_model": "models.loading",
    "make": "envs.single",
    "make_vec": "envs.vector",
    "playtest": "playtesting",
    "read_levels": "maps",
    "replay": "maps",
    "solve": "solving",
    "train": "training.train",
    "write_dataset": "datasets",
    "write_levels": "maps",
}

if TYPE_CHECKING:
    from sokoban_agents.datasets import write_dataset
    from sokoban_agents.envs.single import make
    from sokoban_agents.envs.vector import make_vec
    from sokoban_agents.evaluation.evaluate import compare, evaluate
    from sokoban_agents.levels import Level
    from sokoban_agents.maps import generate_levels, read_levels, replay, write_levels
    from sokoban_agents.models.loading import load_model
    from sokoban_agents.playtesting import playtest
    from sokoban_agents.solving import solve
    from sokoban_agents.training.agent import Agent
    from sokoban_agents.training.train import train
else:  # each name loads on first use, since Numba and PyTorch take seconds

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__


def _register(gymnasium: ModuleType) -> None:
    gymnasium.register(
        id="SokobanAgents/Sokoban-v0",
        entry_point="sokoban_agents.envs.single:SokobanEnv",
        vector_entry_point="sokoban_agents.envs.vector:SokobanVectorEnv",
        disable_env_checker=True,  # the tests run the full checker, and this one slows every step
    )
    gymnasium.register(
        id="SokobanAgents/Boxoban-v0",
        entry_point="sokoban_agents.envs.boxoban:BoxobanEnv",
        vector_entry_point="sokoban_agents.envs.boxoban:BoxobanVectorEnv",
        disable_env_checker=True,
    )


# Importing Gymnasium here would slow every command, before it can answer Ctrl-C.
after_import("gymnasium", _register)
