"""What the environments and backends check, since compiled code checks no bounds."""

import inspect
import operator
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import ArrayLike

from sokoban_agents.arrays import Bools, Ints
from sokoban_agents.errors import SokobanError
from sokoban_agents.game.settings import GameSettings
from sokoban_agents.game.state import UNPINNED
from sokoban_agents.levels import Level
from sokoban_agents.levels.sources import LevelSource

Maps: TypeAlias = LevelSource | Mapping[str, Any]
"""Levels in any form, or the generator's settings."""

Seeds = int | Sequence[int | None] | None
"""One for all the boards, or one for each, where None leaves a board's generator running."""


class Options(NamedTuple):
    """Those of a reset. None keeps the levels, keeps the pins, and resets every board."""

    levels: list[Level] | None
    pins: Ints | None
    boards: Bools | None


def plays_pushes(actions: str, settings: GameSettings) -> bool:
    if actions not in ("moves", "pushes"):
        raise SokobanError(f"actions is moves or pushes, not {actions!r:.60}.")
    if actions == "pushes" and (settings.view != "board" or settings.stay):
        raise SokobanError("Pushes name squares of the whole board. Leave out `view` and `stay`.")
    return actions == "pushes"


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


def checked_reset_mask(given: Any, boards: int) -> Bools:
    mask = np.array(given if isinstance(given, np.ndarray | list | tuple) else None, object)
    if mask.shape != (boards,) or not all(isinstance(one, bool | np.bool_) for one in mask):
        raise SokobanError(f"reset_mask is {boards} of True or False: one for each board.")
    return mask.astype(np.bool_)


def checked_mode(given: Any) -> AutoresetMode:
    for mode in AutoresetMode:
        if given is mode or str(given).lower().replace("-", "_") in (
            mode.name.lower(),
            mode.value.lower(),
        ):
            return mode
    raise SokobanError(f"autoreset_mode is SameStep, NextStep or Disabled, not {given!r:.60}.")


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


def with_step_limit(settings: dict[str, Any]) -> dict[str, Any]:
    """`settings`, with Gymnasium's `max_episode_steps` as the game's own limit. If both are
    given, the lower one ends an episode.
    """
    settings = dict(settings)
    if (limit := settings.pop("max_episode_steps", None)) not in (None, -1):
        own = settings.get("max_steps", limit)
        both_are_numbers = all(isinstance(one, int | np.integer) for one in (own, limit))
        settings["max_steps"] = min(own, limit) if both_are_numbers else own
    return settings


def limit_given_to_make(kind: type) -> int | None:
    """The `max_episode_steps` with which `gymnasium.make` is now making a `kind`, if it is.

    It keeps that for a wrapper, which can shorten an episode but not lengthen it, and it tells the
    environment nothing.
    """
    frame = inspect.currentframe()
    while frame and frame.f_code is not gymnasium.make.__code__:
        frame = frame.f_back
    if frame is None or frame.f_locals.get("env_creator") is not kind:
        return None
    limit: int | None = frame.f_locals["max_episode_steps"]
    return limit or frame.f_locals["env_spec"].max_episode_steps


def _whole_numbers(given: ArrayLike) -> Ints | None:
    try:
        array = np.asarray(given)
    except (ValueError, TypeError):  # a ragged list
        return None
    return array if array.dtype.kind in "iu" else None
