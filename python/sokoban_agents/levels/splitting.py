"""Keeping sets of levels apart, by room: the walls and goals, however they are turned."""

import math
import random
from collections import defaultdict
from collections.abc import Sequence
from numbers import Integral
from typing import NamedTuple

from sokoban_agents.errors import SokobanError
from sokoban_agents.levels.files import read_levels
from sokoban_agents.levels.level import EVERYTHING, ROOM, Level, keys_up_to_symmetry
from sokoban_agents.levels.sources import LevelSource
from sokoban_agents.text import counted


class Split(NamedTuple):
    train: list[Level]
    valid: list[Level]
    test: list[Level]


class Overlap(NamedTuple):
    """Both count levels of the second set, so `rooms` includes `levels`."""

    levels: int
    """Those that the first set has too, perhaps turned or mirrored."""
    rooms: int
    """Those whose room the first set has."""


def split_levels(
    maps: LevelSource, parts: str | Sequence[float] = (80, 10, 10), seed: int = 0
) -> Split:
    """Deal whole rooms at random into three sets, each of which keeps the levels' order.

    `parts` are the percentages of the levels to aim for. A part that is not 0 gets some room.
    """
    shares = _read_shares(parts)
    if not isinstance(seed, Integral):
        raise SokobanError(f"A seed is a whole number, not {seed!r:.60}.")
    levels = read_levels(maps)
    by_room = defaultdict(list)
    for index, key in enumerate(keys_up_to_symmetry(levels, ROOM)):
        by_room[key].append(index)
    rooms = [by_room[key] for key in sorted(by_room)]  # so that the files' order does not matter
    random.Random(int(seed)).shuffle(rooms)
    wanted = [part for part, share in enumerate(shares) if share]
    if len(rooms) < len(wanted):
        raise SokobanError(
            f"These levels have {counted(len(rooms), 'room')}, too few for {len(wanted)} parts."
        )

    dealt: list[list[int]] = [[] for _ in shares]

    def need(part: int) -> tuple[bool, float]:
        return not dealt[part], shares[part] * len(levels) - len(dealt[part])

    for room in rooms:
        dealt[max(wanted, key=need)] += room
    return Split(*([levels[index] for index in sorted(part)] for part in dealt))


def count_overlap(first: LevelSource, second: LevelSource) -> Overlap:
    """How much of `second` an agent that trained on `first` has already met."""
    known, asked = read_levels(first), read_levels(second)

    def shared(flags: int) -> int:
        keys = set(keys_up_to_symmetry(known, flags))
        return sum(key in keys for key in keys_up_to_symmetry(asked, flags))

    return Overlap(shared(EVERYTHING), shared(ROOM))


def _read_shares(parts: str | Sequence[float]) -> list[float]:
    try:
        numbers = [float(one) for one in (parts.split(",") if isinstance(parts, str) else parts)]
    except (TypeError, ValueError):
        numbers = []
    adds_up = any(math.isclose(sum(numbers), whole) for whole in (1, 100))
    if len(numbers) != len(Split._fields) or min(numbers) < 0 or not adds_up:
        raise SokobanError(
            "--parts is three percentages that add up to 100, for train, valid and test, as in "
            f"80,10,10 or 90,0,10. Not {parts!r:.60}."
        )
    return [number / sum(numbers) for number in numbers]
