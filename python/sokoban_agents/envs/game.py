"""Turning `--env` into a backend."""

import os
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from sokoban_agents.envs.backend import Backend
from sokoban_agents.envs.mirror import Mirror
from sokoban_agents.errors import SokobanError
from sokoban_agents.game.settings import GameSettings
from sokoban_agents.levels import Level
from sokoban_agents.unity.players import EDITOR, built_player

MIRROR = "python"


def choose_env(env: str | Path | None) -> str:
    """`env` if it is given; else the built player if one can be driven, and else the mirror."""
    if not isinstance(env, str | os.PathLike | None):
        raise SokobanError(f"env is python, editor or a player's path, not {env!r:.60}.")
    return str(env or (find_spec("mlagents_envs") and built_player()) or MIRROR)


def describe_env(env: str) -> str:
    """What a run plays on, in words."""
    return {MIRROR: "the Python mirror", EDITOR: "the Unity editor"}.get(env, f"the player {env}")


def open_backend(
    env: str,
    levels: Sequence[Level],
    settings: GameSettings,
    boards: int,
    *,
    batch: bool = True,
    pace: float = 0.0,
) -> Backend:
    """Start the mirror or a player."""
    if env == MIRROR:
        return Mirror(levels, settings, boards)
    from sokoban_agents.envs.player import connect

    return connect(env, levels, settings, boards, batch=batch, pace=pace)
