"""The forms in which levels can be given."""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import TypeAlias

from sokoban_agents.errors import SokobanError
from sokoban_agents.levels.level import Level

OneSource: TypeAlias = str | os.PathLike[str] | Level
LevelSource: TypeAlias = OneSource | Iterable["LevelSource"]
"""A path, a bundled name, board text, a `Level`, or any iterable of those."""


def is_one_source(source: object) -> bool:
    return isinstance(source, Level | str | os.PathLike)


def is_board_text(source: object) -> bool:
    """Whether it has rows, which no file's name has: on lines, or between bars."""
    return isinstance(source, str) and ("\n" in source or {"|", "#"} <= set(source))


def is_named(source: object) -> bool:
    """Whether it is a path or a bundled name, by which the same levels can be found again."""
    return isinstance(source, str | os.PathLike) and not is_board_text(source)


def each_in(source: LevelSource) -> Iterator[OneSource]:
    if isinstance(source, Level | str | os.PathLike):
        yield source
    elif isinstance(source, Iterable) and not isinstance(source, bytes | Mapping):
        for inner in source:
            yield from [inner] if isinstance(inner, Level) else each_in(inner)
    else:
        raise SokobanError(
            "Give levels as a path, a bundled name such as 5x5/train, board text, a Level or a "
            f"list of those, not as {source!r:.60}."
        )
