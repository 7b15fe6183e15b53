"""What the generator is asked for, read from the forms in which people give it, and checked."""

import re
from collections.abc import Iterable
from numbers import Integral
from typing import Any, Literal, NamedTuple

from pydantic import Field

from sokoban_agents.config import Section
from sokoban_agents.errors import SokobanError
from sokoban_agents.levels import MAX_SIDE, read_levels, room_key
from sokoban_agents.levels.reading import MAX_LEVELS
from sokoban_agents.levels.sources import is_one_source

MIN_SIDE = 5
MAX_BOXES = 1000

_ENDLESS = 2**30  # moves
_SPAN = re.compile(r"(\d{1,9})(?:(?:-|\.\.)(\d{1,9}))?")


class Numbers(Section):
    count: int = Field(ge=0, le=MAX_LEVELS)
    min_moves: int
    max_moves: int | None
    seed: int
    distinct: Literal["levels", "rooms"] | None


class Ranges(NamedTuple):
    """The least and the most of each. Without `columns`, boards are square."""

    rows: tuple[int, int]
    columns: tuple[int, int] | None
    boxes: tuple[int, int]
    moves: tuple[int, int]


def ranges_of(size: Any, columns: Any, boxes: Any, numbers: Numbers) -> Ranges:
    size_forms = f"--size is like 7, 7x9 or 5-10, not {size!r}."
    if isinstance(size, str) and "x" in size.lower():
        if columns is not None:
            raise SokobanError(f"The size {size} has its columns already. Leave out `columns`.")
        size, columns = size.lower().split("x", 1)
    most_moves = _ENDLESS if numbers.max_moves is None else numbers.max_moves
    ranges = Ranges(
        _span(size, size_forms),
        None if columns is None else _span(columns, size_forms),
        _span(boxes, f"--boxes is like 2 or 1-4, not {boxes!r}."),
        (min(max(1, numbers.min_moves), _ENDLESS), min(most_moves, _ENDLESS)),
    )
    _check(*ranges)
    return ranges


def rooms_in(exclude: Any) -> frozenset[bytes]:
    """The room keys of levels in any form. Keys that are among them pass through."""
    if isinstance(exclude, Iterable) and not is_one_source(exclude):
        given = [exclude] if isinstance(exclude, bytes) else list(exclude)
    else:
        given = [] if exclude is None else [exclude]
    sources = [one for one in given if not isinstance(one, bytes)]
    keys = frozenset(one for one in given if isinstance(one, bytes))
    return keys.union(map(room_key, read_levels(sources))) if sources else keys


def _span(given: Any, complaint: str) -> tuple[int, int]:
    if isinstance(given, str) and (found := _SPAN.fullmatch(given.replace(" ", ""))):
        return int(found[1]), int(found[2] or found[1])
    if isinstance(given, range) and given and given.step == 1:
        return given[0], given[-1]
    ends = given if isinstance(given, tuple | list) else (given, given)
    if len(ends) != 2 or not all(isinstance(end, Integral) for end in ends):
        raise SokobanError(complaint)
    return int(ends[0]), int(ends[1])


def _check(
    rows: tuple[int, int],
    columns: tuple[int, int] | None,
    boxes: tuple[int, int],
    moves: tuple[int, int],
) -> None:
    columns = columns or rows
    for what, (least, most) in {
        "size": rows,
        "width": columns,
        "boxes": boxes,
        "moves": moves,
    }.items():
        if least > most:
            raise SokobanError(f"The range of {what}, {least} to {most}, is empty. Swap its ends.")
    if min(*rows, *columns) < MIN_SIDE or max(*rows, *columns) > MAX_SIDE:
        raise SokobanError(f"A side must be {MIN_SIDE} to {MAX_SIDE} squares, outer wall included.")
    most = min(MAX_BOXES, (rows[1] - 2) * (columns[1] - 2) - 2)
    if not 1 <= boxes[0] <= most or boxes[1] > MAX_BOXES:
        raise SokobanError(f"A {rows[1]}x{columns[1]} level can be made with 1 to {most} boxes.")
