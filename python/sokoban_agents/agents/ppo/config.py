"""Turning a user's mlagents-learn config into the one that a run is started with."""

import difflib
import socket
import zlib
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from sokoban_agents.config import overridden
from sokoban_agents.envs.game import MIRROR
from sokoban_agents.errors import SokobanError
from sokoban_agents.game.settings import REWARD_TERMS
from sokoban_agents.levels import read_levels
from sokoban_agents.levels.writing import plain_text
from sokoban_agents.runs.mlagents import LOGS
from sokoban_agents.unity.players import (
    EDITOR,
    PLAYER,
    built_player,
    find_executable,
    values_in,
    words_in,
)

PARAMETERS = ["tier", "max_steps", "mask", "symmetry", "end_on_deadlock", "scale_deadlock"]
PARAMETERS += [f"reward_{term}" for term in REWARD_TERMS]
"""The environment parameters that a player reads."""

_MOST_WORKERS = 256


def resolved(
    config: dict[str, Any], run: Path, seed: int | None, maps: str | Path | None, env: str | None
) -> tuple[dict[str, Any], dict[Path, str]]:
    """The config to train with, and the level files that must be written for it.

    A run keeps plain copies of its levels: players read no other format and know no bundled names.
    """
    settings = _section(config, "env_settings")
    check_parameters(_section(config, "environment_parameters"))
    player = _player(env, settings.get("env_path"))
    tiers, arguments = values_in(config).get("maps", []), words_in(config, without="maps")
    if player is None and (maps or tiers or arguments):
        raise SokobanError(
            "mlagents-learn cannot pass maps or arguments to the editor. "
            "Use the config ppo_editor, and set them in the scene's Inspector."
        )
    files = {}
    for tier in reversed(tiers if maps is None else [maps]):
        text = plain_text(read_levels(tier))
        copy = run / LOGS / f"maps-{zlib.crc32(text.encode()):08x}.txt"
        files[copy] = text
        arguments = ["--maps", str(copy), *arguments]
    changes = {
        "env_settings.env_path": player,
        "env_settings.env_args": arguments,
        "env_settings.seed": settings.get("seed", 0) if seed is None else seed,
        "env_settings.base_port": _free_ports(settings.get("num_envs", 1)),
        "checkpoint_settings.run_id": run.name,
        "checkpoint_settings.results_dir": str(run.parent),
    }
    return overridden(config, changes), files


def _section(config: dict[str, Any], key: str) -> dict[str, Any]:
    section = config.get(key) or {}
    if not isinstance(section, dict):
        raise SokobanError(f"{key} should hold lines of `key: value`.")
    return section


def check_parameters(parameters: dict[str, Any]) -> None:
    """Refuse near misses, which a player would ignore. Other names may be for a user's own C#."""
    for key in parameters:
        meant = difflib.get_close_matches(str(key), [*PARAMETERS], n=1, cutoff=0.8)
        if meant and key not in PARAMETERS:
            raise SokobanError(
                f"Unknown key 'environment_parameters.{key}'. Did you mean '{meant[0]}'?"
            )


def _player(env: str | None, configured: object) -> str | None:
    """The path to give mlagents-learn, which takes None for the editor."""
    from mlagents_envs.env_utils import validate_environment_path

    if env == MIRROR:
        raise SokobanError("PPO cannot train in the mirror. Run `sokoban build` and drop --env.")
    if env == EDITOR or not (env or configured):
        return None
    # So that it works from any folder, and a run's own config works after the checkout has moved.
    path = str(configured)
    if env is None and (
        Path(path) == PLAYER or (Path(path).match(str(PLAYER)) and not Path(path).parent.exists())
    ):
        env = str(built_player() or PLAYER)
    executable = find_executable(env or str(configured))
    path = str(executable.parents[2] if executable.parent.name == "MacOS" else executable)
    if validate_environment_path(path) is None:
        raise SokobanError(
            f"ML-Agents cannot find {path}: it drops .app, .exe and .x86 from folders' names, and "
            "reads [ ] as a pattern. Copy the player's folder to a plainer path."
        )
    return path


def _free_ports(count: object) -> int:
    """The first of `count` free ports in a row, one for each of mlagents-learn's workers."""
    if not isinstance(count, int) or not 1 <= count <= _MOST_WORKERS:
        raise SokobanError(f"env_settings.num_envs is from 1 to {_MOST_WORKERS}, not {count!r}.")
    for _ in range(100):
        with suppress(OSError, OverflowError), ExitStack() as held:
            first: int = held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
            for port in range(first + 1, first + count):
                held.enter_context(socket.create_server(("127.0.0.1", port)))
            return first
    raise SokobanError(f"There are not {count} free ports in a row. Lower env_settings.num_envs.")
