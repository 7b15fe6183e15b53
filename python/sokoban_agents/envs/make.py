"""`make` and `make_vec`."""

from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import gymnasium

from sokoban_agents.envs.checks import Maps
from sokoban_agents.envs.game import GameSource
from sokoban_agents.levels.reading import MAX_LEVELS
from sokoban_agents.levels.sources import each_in

_ID = "SokobanAgents/Sokoban-v0"


def make(
    maps: Maps = "5x5/train", env: GameSource = None, **settings: Any
) -> gymnasium.Env[Any, int]:
    """One board as a Gymnasium environment.

    Args:
        maps: A path, a bundled name, board text, a `Level`, or any iterable of those. Or a dict
            such as `{"size": 10, "boxes": 4}`, for a newly generated level in every episode.
        env: `python` for the mirror, `editor`, or a player's path. The default is the mirror, or
            the built player if the checkout's game is custom.
        settings: `observation="rgb"` or `"text"`, `actions="pushes"`, the game's own, such as
            `max_steps=50`, and those of `gymnasium.make`. See docs/guides/gymnasium.md.
    """
    return gymnasium.make(_ID, maps=_reusable(maps), env=env, **settings)


def make_vec(
    num_envs: int = 1,
    maps: Maps = "5x5/train",
    env: GameSource = None,
    **settings: Any,
) -> gymnasium.vector.VectorEnv[Any, Any, Any]:
    """`num_envs` boards that step in one call. The other arguments are those of `make`."""
    return gymnasium.make_vec(_ID, num_envs, maps=_reusable(maps), env=env, **settings)


def _reusable(maps: Maps) -> Maps:
    """Gymnasium keeps its arguments to make more environments, and an iterator runs out."""
    if isinstance(maps, Mapping):
        return {key: list(one) if isinstance(one, Iterator) else one for key, one in maps.items()}
    return maps if isinstance(maps, str | Path) else list(islice(each_in(maps), MAX_LEVELS + 1))
