"""SplitMix64 (Steele, Lea and Flood, 2014): small enough to be the same in C# and here."""

from typing import Any

import numpy as np

from sokoban_agents.arrays import Records
from sokoban_agents.jit import lean_kernel

RNG_STATE = np.dtype([("gap", "u8"), ("generator", "u8")])
"""A generator with no board. Without the gap, Numba would take a board for one, and warn."""

INCREMENT = np.uint64(0x9E3779B97F4A7C15)


@lean_kernel
def mix(state: np.uint64) -> np.uint64:
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


@lean_kernel
def seed_boards(boards: Records, seed: np.uint64) -> None:
    """Give each board a generator of its own."""
    for index in range(len(boards)):
        seed += INCREMENT
        boards[index].generator = mix(seed)


@lean_kernel
def draw_below(board: Any, limit: int) -> int:
    """The board's next random number, from 0 to `limit` - 1."""
    board.generator += INCREMENT
    scaled = (mix(board.generator) >> np.uint64(32)) * np.uint64(limit)
    return int(np.int64(scaled >> np.uint64(32)))  # Numba's int() would leave it unsigned
