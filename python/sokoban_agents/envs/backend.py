"""What the mirror and the bridge both provide: many boards, stepped together.

Both check what they are given with the functions below, since compiled code checks no bounds.
"""

import operator
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from sokoban_agents.arrays import Bools, Bytes, Floats, Ints, Records
from sokoban_agents.errors import SokobanError
from sokoban_agents.game.episodes import UNPINNED
from sokoban_agents.levels import Level


class Step(NamedTuple):
    """One row a board. A board whose episode ended has already begun its next one."""

    observations: Bytes
    """(boards, 4, height, width), of 0 and 1."""
    masks: Bools
    """(boards, actions), true where an action is allowed."""
    levels: Ints
    """The index of the level in each observation."""
    rewards: Floats
    endings: Bytes
    """One of the codes in `game.episodes`; RUNNING after a reset."""
    summaries: Records
    """A `game.episodes.SUMMARY` for each ended episode only, in board order."""
    final_observations: Bytes
    """The last observation of each of those episodes."""


class Backend(Protocol):
    """A call that is refused changes nothing. Callers may keep the arrays that they get."""

    def load(self, levels: Sequence[Level]) -> None:
        """Replace the levels and unpin every board. A `reset` must come next."""

    def pin(self, levels: Ints) -> None:
        """Choose the level of each board's later episodes; -1 draws one at random."""

    def reset(self, seed: int | None) -> Step:
        """Begin new episodes. A seed, 0 to 2**64 - 1, first restarts each board's generator."""

    def seed_each(self, seeds: Sequence[int | None]) -> None:
        """Restart each board's generator as `reset` would a lone board's. None leaves it be."""

    def step(self, actions: ArrayLike) -> Step:
        """Take one action on every board."""

    def close(self) -> None:
        """Release whatever is held. Safe to call twice."""


def checked_pins(given: ArrayLike | None, boards: int, levels: int) -> Ints:
    pins = _whole_numbers(UNPINNED if given is None else given)
    if pins is None or pins.shape not in ((), (boards,)):
        raise SokobanError(f"Give one level number, or {boards}: one for each board.")
    # On a few boards, `min`, `max` and `full` would take longer than the reset itself.
    if pins.item(pins.argmin()) < UNPINNED or pins.item(pins.argmax()) >= levels:
        raise SokobanError(f"Levels are numbered 0 to {levels - 1}, not {pins}.")
    each = np.empty(boards, np.int32)
    each[:] = pins
    return each


def checked_actions(given: ArrayLike, boards: int, actions: int) -> Ints:
    chosen = _whole_numbers(given)
    if chosen is None or chosen.shape != (boards,):
        raise SokobanError(f"Give {boards} whole-number actions: one for each board.")
    chosen = np.ascontiguousarray(chosen, np.int64)
    unsigned = chosen.view(np.uint64)  # negative actions look huge
    if unsigned.item(unsigned.argmax()) >= actions:
        raise SokobanError(f"Actions are numbered 0 to {actions - 1}.")
    return chosen


def checked_seeds(given: Any, boards: int) -> int | list[int | None] | None:
    def one(seed: Any) -> int | None:
        if seed is not None and operator.index(seed) < 0:
            raise TypeError
        return None if seed is None else operator.index(seed)

    try:
        if given is None or (not isinstance(given, Sequence) and np.ndim(given) == 0):
            return one(given)
        if len(given) == boards:
            return [one(seed) for seed in given]
    except TypeError:
        pass
    each = f", or a list of {boards}: one for each board" if boards > 1 else ""
    raise SokobanError(f"A seed is a whole number from 0{each}, not {given!r:.60}.")


def _whole_numbers(given: ArrayLike) -> Ints | None:
    try:
        array = np.asarray(given)
    except (ValueError, TypeError):  # a ragged list
        return None
    return array if array.dtype.kind in "iu" else None
