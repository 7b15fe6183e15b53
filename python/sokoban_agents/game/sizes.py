"""Sizes and ranges as people write them: `7`, `7x9`, `5-10`."""

import re
from numbers import Integral
from typing import Any, NamedTuple

from sokoban_agents.errors import SokobanError

_RANGE = re.compile(r"(\d{1,9})(?:(?:-|\N{EN DASH}|\.\.)(\d{1,9}))?")
_BY = re.compile(r"[xX\N{MULTIPLICATION SIGN}]")


class Sizes(NamedTuple):
    """The least and the most rows, and the same for columns. Without those, boards are square."""

    rows: tuple[int, int]
    columns: tuple[int, int] | None


def read_range(given: Any, name: str) -> tuple[int, int]:
    """The least and the most, from `2`, `"1-4"`, `(1, 4)` or `range(1, 5)`."""
    ends = _ends_of(given)
    if ends is None:
        raise SokobanError(f"{name} is like 2 or 1-4, not {given!r:.60}.")
    if ends[0] > ends[1]:
        raise SokobanError(f"The range of {name}, {ends[0]} to {ends[1]}, is empty. Swap its ends.")
    return ends


def read_sizes(given: Any, name: str = "size") -> Sizes:
    """One size or a range of them: `7`, `"7x9"`, `"5-10"`, `"5-7x9"` or `range(5, 11)`."""
    sides = _BY.split(given) if isinstance(given, str) else [given]
    ends = [_ends_of(side) for side in sides]
    if len(sides) > 2 or None in ends:
        raise SokobanError(f"{name} is like 7, 7x9 or 5-10, not {given!r:.60}.")
    if isinstance(given, tuple | list) and given[0] != given[1]:
        first, second = given
        raise SokobanError(
            f'{name} {given} has two meanings. Write "{first}x{second}" for rows by columns, or '
            f'"{min(given)}-{max(given)}" for a range.'
        )
    rows, *columns = (read_range(side, name) for side in sides)
    return Sizes(rows, columns[0] if columns else None)


def read_shape(given: Any, name: str = "size") -> tuple[int, int]:
    """The rows and columns of one size: `7`, `"7x9"` or, since no range is allowed, `(7, 9)`."""
    sides = _BY.split(given) if isinstance(given, str) else given
    if not isinstance(sides, tuple | list):
        sides = [sides]
    numbers = [ends[0] for ends in map(_ends_of, sides) if ends and ends[0] == ends[1]]
    if not 1 <= len(numbers) == len(sides) <= 2:
        raise SokobanError(f"{name} is one size, like 7 or 7x9, not {given!r:.60}.")
    return numbers[0], numbers[-1]


def _ends_of(given: Any) -> tuple[int, int] | None:
    if isinstance(given, str):
        found = _RANGE.fullmatch(re.sub(r"(?<!\d)\s+|\s+(?!\d)", "", given))
        return (int(found[1]), int(found[2] or found[1])) if found else None
    if isinstance(given, range):
        return (given[0], given[-1]) if given and given.step == 1 else None
    ends = given if isinstance(given, tuple | list) else (given, given)
    if len(ends) != 2 or not all(_is_whole(end) for end in ends):
        return None
    return int(ends[0]), int(ends[1])


def _is_whole(number: Any) -> bool:
    return isinstance(number, Integral) and not isinstance(number, bool)
