"""A stand-in for gym-sokoban: import `sokoban_agents.gym_sokoban` in place of `gym_sokoban`.

It has that package's interface, which is Gym's old one. docs/guides/gym-sokoban.md lists what
differs. Importing it registers the ids with Gym and with Gymnasium, whichever a program uses.
"""

import sys
from functools import partial
from types import ModuleType
from typing import Any

import gymnasium

from sokoban_agents.config import did_you_mean
from sokoban_agents.errors import SokobanError
from sokoban_agents.gym_sokoban import envs
from sokoban_agents.imports import after_import

__all__ = ["envs", "make"]

CLASSES: dict[str, type[envs.SokobanEnv]] = {
    "Sokoban-v0": envs.SokobanEnv1,
    "Sokoban-v1": envs.SokobanEnv,
    "Sokoban-v2": envs.SokobanEnv2,
    "Sokoban-small-v0": envs.SokobanEnv_Small0,
    "Sokoban-small-v1": envs.SokobanEnv_Small1,
    "Sokoban-large-v0": envs.SokobanEnv_Large0,
    "Sokoban-large-v1": envs.SokobanEnv_Large1,
    "Sokoban-huge-v0": envs.SokobanEnv_Huge0,
    "Boxoban-Train-v0": envs.Boxban_Env0,
    "Boxoban-Val-v0": envs.Boxban_Env0_val,
    "Boxoban-Test-v0": envs.Boxban_Env0_test,
    "Boxoban-Train-v1": envs.Boxban_Env1,
    "Boxoban-Val-v1": envs.Boxban_Env1_val,
}


def make(id: str, **settings: Any) -> envs.SokobanEnv:
    """What `gym.make` gives for one of gym-sokoban's ids, without Gym."""
    if id not in CLASSES:
        raise SokobanError(f"The stand-in has no {id!r}. {did_you_mean(str(id), CLASSES)}")
    return CLASSES[id](**settings)


def _make_for(library: str, id: str, **settings: Any) -> envs.SokobanEnv:
    """Gym's wrappers, and the trainers built on them, know only Gym's own spaces."""
    env = make(id, **settings)
    env.use_spaces_of(sys.modules[library].spaces)
    return env


def _register(library: ModuleType) -> None:
    # These two wrappers expect the newer interface. Older versions of Gym do not have them.
    known = getattr(library.envs.registration.EnvSpec, "__annotations__", {})
    bare = {"order_enforce": False, "disable_env_checker": True}
    for id in CLASSES:
        switches = {key: value for key, value in bare.items() if key in known}
        library.register(id, entry_point=partial(_make_for, library.__name__, id), **switches)


_register(gymnasium)
after_import("gym", _register)
