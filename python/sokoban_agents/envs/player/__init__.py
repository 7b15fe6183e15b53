"""Players as backends, over ML-Agents. Only `connect` loads it, as it is an optional extra."""

import os
from collections.abc import Sequence
from importlib.util import find_spec

from sokoban_agents.envs.backend import Backend
from sokoban_agents.errors import SokobanError
from sokoban_agents.game.settings import GameSettings
from sokoban_agents.levels import Level

_grpc_owner: int | None = None  # the process that has used gRPC, which may be our parent


def connect(
    env: str,
    levels: Sequence[Level],
    settings: GameSettings,
    boards: int,
    *,
    batch: bool = True,
    pace: float = 0.0,
    timeout: float = 60.0,
) -> Backend:
    """Start the player at the path `env`, or wait for Play if `env` is `editor`.

    With `batch`, all boards travel in one record; without it, each is an ML-Agents agent. `pace`
    is the seconds for which the editor shows a move. A player that is silent for `timeout` seconds
    is given up; the editor never is, since it can be paused.
    """
    require_mlagents("Playing on a player")
    global _grpc_owner
    if _grpc_owner not in (None, os.getpid()):
        from sokoban_agents.envs.player.relay import RelayedBackend

        return RelayedBackend(
            env, levels, settings, boards, batch=batch, pace=pace, timeout=timeout
        )
    _grpc_owner = os.getpid()
    from sokoban_agents.envs.player.backends import BatchBackend, StockBackend

    backend = BatchBackend if batch else StockBackend
    return backend(env, levels, settings, boards, pace, timeout)


def require_mlagents(purpose: str) -> None:
    """Refuse `purpose` unless the `unity` extra is installed."""
    if find_spec("mlagents_envs") is None:
        raise SokobanError(
            f"{purpose} needs ML-Agents, which runs only on Python 3.10.1 to 3.10.12. There, "
            "install sokoban-agents[unity]. Our own agents also train with --env python."
        )
