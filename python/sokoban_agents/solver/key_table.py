"""A hash table for compiled code, which numbers its keys in the order that they were added."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from sokoban_agents.arrays import Ints
from sokoban_agents.jit import lean_kernel

ABSENT = -1


class KeyTable(NamedTuple):
    """Keys that are rows of whole numbers, all of one length."""

    keys: NDArray[Any]
    used: Ints
    """A single number: how many rows of `keys` are in use."""
    slots: Ints
    """A key's number plus one, or 0 where free. Never more than half are taken."""


def new_key_table(capacity: int, length: int, dtype: DTypeLike) -> KeyTable:
    """An empty table with room for `capacity` keys."""
    slots = np.zeros(2 << capacity.bit_length(), np.int32)
    return KeyTable(np.empty((capacity, length), dtype), np.zeros(1, np.int64), slots)


@lean_kernel
def number_of(table: KeyTable, key: NDArray[Any], add: bool) -> int:
    """The number of `key`. A new key is `ABSENT`, unless it is to be added and there is room."""
    mixed = np.uint64(0)
    for part in key:
        mixed = (mixed + np.uint64(part) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    last = len(table.slots) - 1
    slot = np.int64(mixed >> np.uint64(32)) & last
    while table.slots[slot]:
        number, same = table.slots[slot] - 1, True
        for index in range(len(key)):
            same &= table.keys[number, index] == key[index]
        if same:
            return int(number)
        slot = (slot + 1) & last

    number = table.used[0]
    if not add or number == len(table.keys):
        return ABSENT
    for index in range(len(key)):
        table.keys[number, index] = key[index]
    table.slots[slot] = table.used[0] = number + 1
    return int(number)
