"""Time one peer on 10x10 levels and print its rate. Runs in the peers' environment."""

import random
import sys
import time
from typing import Any

import numpy as np

BOARDS = 4096
SECONDS = 2.0
LEVELS = 8  # the same ones for gym-sokoban and the stand-in, since the seeds are the same


def jumanji() -> float:
    """Compiled, vectorised and resetting by itself, on its built-in levels."""
    import jax
    from jumanji.environments.routing.sokoban import Sokoban
    from jumanji.environments.routing.sokoban.generator import ToyGenerator
    from jumanji.wrappers import AutoResetWrapper

    env = AutoResetWrapper(Sokoban(generator=ToyGenerator()))
    step = jax.jit(jax.vmap(env.step))
    state, _ = jax.jit(jax.vmap(env.reset))(jax.random.split(jax.random.PRNGKey(0), BOARDS))
    actions = list(jax.numpy.asarray(np.random.default_rng(0).integers(4, size=(120, BOARDS))))
    jax.block_until_ready(step(state, actions[0]))
    steps, started = 0, time.perf_counter()
    while time.perf_counter() - started < SECONDS:
        for row in actions:
            state, timestep = step(state, row)
        jax.block_until_ready(timestep)
        steps += len(actions) * BOARDS
    return steps / (time.perf_counter() - started)


def envpool() -> float:
    """With a thread for each core, on its built-in levels."""
    import envpool

    env = envpool.make_gymnasium("Sokoban-v0", num_envs=BOARDS)
    env.reset()
    actions = np.random.default_rng(0).integers(env.action_space.n, size=(120, BOARDS))
    steps, started = 0, time.perf_counter()
    while time.perf_counter() - started < SECONDS:
        env.step(actions[steps // BOARDS % len(actions)])
        steps += BOARDS
    return steps / (time.perf_counter() - started)


def gym_sokoban() -> float:
    """With its smallest picture. Making a level takes it seconds, so a reset reuses the first."""
    from gym_sokoban.envs import SokobanEnv

    env = SokobanEnv(dim_room=(10, 10), num_boxes=4)
    room, player = env.room_state.copy(), env.player_position.copy()
    actions = np.random.default_rng(0).integers(1, 5, size=120).tolist()
    steps, started = 0, time.perf_counter()
    while time.perf_counter() - started < SECONDS:
        env.room_state, env.player_position, env.num_env_steps = room.copy(), player.copy(), 0
        for action in actions:
            env.step(action, observation_mode="tiny_rgb_array")
        steps += len(actions)
    return steps / (time.perf_counter() - started)


def levels_a_second(env_class: Any, count: int) -> float:
    """Resets of a 10x10 room with four boxes, by CPU time. The stand-in is timed by this too."""
    env = env_class(dim_room=(10, 10), num_boxes=4, reset=False)
    random.seed(0)
    np.random.seed(0)
    started = time.process_time()
    for _ in range(count):
        env.reset()
    return count / (time.process_time() - started)


def gym_sokoban_levels() -> float:
    from gym_sokoban.envs import SokobanEnv

    return levels_a_second(SokobanEnv, LEVELS)


if __name__ == "__main__":
    peers = {"jumanji": jumanji, "envpool": envpool, "gym-sokoban": gym_sokoban}
    print((peers | {"levels": gym_sokoban_levels})[sys.argv[1]]())
