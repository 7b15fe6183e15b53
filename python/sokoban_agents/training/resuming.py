"""Refusing to carry a run on as anything but what it began as."""

import hashlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from sokoban_agents.errors import SokobanError
from sokoban_agents.levels import Level

LEVELS_CHANGED = "The levels have changed since this run began. Put them back, or start a new run."


def digest_of(levels: Iterable[Level], excluded_rooms: Iterable[bytes] = ()) -> str:
    """For a checkpoint, by which a run knows that it is resumed on the same levels."""
    boards = "|".join(level.board for level in levels).encode()
    return hashlib.sha256(b"|".join([boards, *sorted(excluded_rooms)])).hexdigest()


def check_unchanged(before: Mapping[str, Any], now: Mapping[str, Any], own_config: Path) -> None:
    for key in sorted(before):
        if before[key] != now.get(key):
            raise SokobanError(
                f"This run began with {key} = {before[key]}, not {now.get(key)}. To carry on as "
                f"it was, give its own config: {own_config}"
            )


def by_dotted_key(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested values as flat ones. Sections in a list are numbered."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        if isinstance(value, list) and value and isinstance(value[0], Mapping):
            flat[f"the length of {prefix}{key}"], value = len(value), dict(enumerate(value))
        is_section = isinstance(value, Mapping)
        flat |= by_dotted_key(value, f"{prefix}{key}.") if is_section else {f"{prefix}{key}": value}
    return flat
