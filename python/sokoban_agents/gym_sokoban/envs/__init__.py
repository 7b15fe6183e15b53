"""The environments, under gym-sokoban's names."""

from sokoban_agents.gym_sokoban.envs import room_utils
from sokoban_agents.gym_sokoban.envs.boxoban_env import BoxobanEnv
from sokoban_agents.gym_sokoban.envs.sokoban_env import (
    ACTION_LOOKUP,
    CHANGE_COORDINATES,
    SokobanEnv,
)
from sokoban_agents.gym_sokoban.envs.sokoban_env_variations import (
    Boxban_Env0,
    Boxban_Env0_test,
    Boxban_Env0_val,
    Boxban_Env1,
    Boxban_Env1_val,
    SokobanEnv1,
    SokobanEnv2,
    SokobanEnv_Huge0,
    SokobanEnv_Large0,
    SokobanEnv_Large1,
    SokobanEnv_Small0,
    SokobanEnv_Small1,
)

__all__ = [
    "ACTION_LOOKUP",
    "CHANGE_COORDINATES",
    "Boxban_Env0",
    "Boxban_Env0_test",
    "Boxban_Env0_val",
    "Boxban_Env1",
    "Boxban_Env1_val",
    "BoxobanEnv",
    "SokobanEnv",
    "SokobanEnv1",
    "SokobanEnv2",
    "SokobanEnv_Huge0",
    "SokobanEnv_Large0",
    "SokobanEnv_Large1",
    "SokobanEnv_Small0",
    "SokobanEnv_Small1",
    "room_utils",
]
