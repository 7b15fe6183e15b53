"""The bridge beside bare UnityEnvironment, and Core's search: python benchmarks/player.py [PLAYER]

Each pair takes turns in short bursts, so that other work on the machine weighs on both alike.
"""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import cycle
from statistics import median
from typing import Any
from unittest.mock import patch

import numpy as np

from sokoban_agents.envs.player import open_player
from sokoban_agents.envs.vector import SokobanVectorEnv
from sokoban_agents.levels import read_levels
from sokoban_agents.unity.building import ensure_dotnet_player

STOCK_BOARDS, BATCH_BOARDS = 256, 4096
BURSTS, BURST_SECONDS = 15, 0.2
SEARCHES = [("7x7/test", 500, 40), ("10x10/test", 40, 1)]
"""A set, how many of its levels, and how often. The second needs tables larger than a cache."""

Stepper = Callable[[], int]
"""Takes one random action on every board, and returns how many boards that was."""


def random_actions(boards: int) -> Iterator[Any]:
    return cycle(np.random.default_rng(0).integers(4, size=(500, boards)))


@contextmanager
def on_loopback() -> Iterator[None]:
    """ML-Agents' server asks for every interface, and has no option for less."""
    import grpc

    make_server = grpc.server

    def loopback_server(*arguments: Any, **options: Any) -> Any:
        server = make_server(*arguments, **options)
        listen = server.add_insecure_port
        server.add_insecure_port = lambda to: listen(to.replace("[::]", "127.0.0.1"))
        return server

    with patch.object(grpc, "server", loopback_server):
        yield


@contextmanager
def bare(player: str, boards: int) -> Iterator[Stepper]:
    """ML-Agents' own class and server."""
    from mlagents_envs.base_env import ActionTuple
    from mlagents_envs.environment import UnityEnvironment
    from mlagents_envs.side_channel.stats_side_channel import StatsSideChannel

    statistics, actions = StatsSideChannel(), random_actions(boards)
    arguments = ["--boards", str(boards), "--statistics", "-logFile", os.devnull]
    with on_loopback():
        env = UnityEnvironment(
            player, no_graphics=True, additional_args=arguments, side_channels=[statistics]
        )
    with closing(env):
        env.reset()
        [behavior] = env.behavior_specs

        def step() -> int:
            env.set_actions(behavior, ActionTuple(discrete=next(actions).reshape(-1, 1)))
            env.step()
            statistics.get_and_reset_stats()
            return len(env.get_steps(behavior)[0])

        yield step


@contextmanager
def wrapped(player: str, boards: int, batch: bool) -> Iterator[Stepper]:
    actions = random_actions(boards)
    with closing(SokobanVectorEnv(boards, "5x5/train", player, batch=batch)) as env:
        env.reset(seed=0)
        yield lambda: len(env.step(next(actions))[0])


def burst(step: Stepper) -> float:
    steps, started = 0, time.perf_counter()
    while time.perf_counter() - started < BURST_SECONDS:
        steps += step()
    return steps / (time.perf_counter() - started)


def measure(player: str | None = None) -> dict[str, float]:
    """Median steps a second on the 5x5 training maps, by the wall clock.

    `bare` and `stock` have 256 boards; `batch` has 4,096, and `batch_256` and `batch_1` fewer.
    """
    player = player or str(ensure_dotnet_player())
    with ExitStack() as running:
        steppers = {
            "bare": running.enter_context(bare(player, STOCK_BOARDS)),
            "stock": running.enter_context(wrapped(player, STOCK_BOARDS, batch=False)),
            "batch": running.enter_context(wrapped(player, BATCH_BOARDS, batch=True)),
            "batch_256": running.enter_context(wrapped(player, STOCK_BOARDS, batch=True)),
            "batch_1": running.enter_context(wrapped(player, 1, batch=True)),
        }
        rounds = [{name: burst(step) for name, step in steppers.items()} for _ in range(BURSTS)]
    return {name: median(speeds[name] for speeds in rounds) for name in steppers}


def measure_search(player: str, maps: str, count: int, rounds: int) -> float:
    """States a CPU second of Core's search, with a million for a level. Start-up counts too."""
    boards = [level.board for level in read_levels(maps)[:count]] * rounds
    before = os.times()
    with open_player(player) as running:
        states = sum(one.states for one in running.search(boards, max_states=1_000_000))
    after = os.times()  # which counts a child's time once it has ended
    user = after.children_user - before.children_user
    return states / (user + after.children_system - before.children_system)


if __name__ == "__main__":
    chosen = sys.argv[1] if sys.argv[1:] else str(ensure_dotnet_player())
    for maps, count, rounds in SEARCHES:
        rate = measure_search(chosen, maps, count, rounds)
        print(f"search of {maps:11}{rate:12,.0f} states a CPU second")
    speeds = measure(chosen)
    for name, speed in speeds.items():
        print(f"{name:10}{speed:12,.0f} steps a second{speed / speeds['bare']:8.2f}x")
