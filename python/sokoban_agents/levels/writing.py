"""The plain form that both players read."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path

from sokoban_agents.files import check_free, given_path, write_whole
from sokoban_agents.levels.level import Level
from sokoban_agents.levels.reading import read_levels
from sokoban_agents.levels.sources import LevelSource, each_in


def plain_text(levels: Iterable[Level], header: str = "") -> str:
    """Each board follows a `; name` line and is followed by its notes; `header` comes first."""
    blocks = [_comments(header.splitlines())] if header else []
    for level in levels:
        # A blank line would end the board.
        rows = [row or "-" for row in level.board.split("\n")]
        notes = [*level.notes, *(f"Solution: {moves}" for moves in level.solutions)]
        blocks.append(_comments([level.name]) + "\n".join(rows) + "\n" + _comments(notes))
    return "\n".join(blocks)


def write_levels(path: str | Path, levels: LevelSource, header: str = "") -> None:
    """Write levels in the plain form, replacing any file at `path`.

    Args:
        levels: A path, a bundled name, board text, a `Level`, or any iterable of those.
        header: Lines to put first, as comments.
    """
    check_free(given_path(path), force=True)
    parts = ([one] if isinstance(one, Level) else read_levels(one) for one in each_in(levels))
    write_whole(given_path(path), plain_text(chain.from_iterable(parts), header))


def _comments(lines: Iterable[str]) -> str:
    return "".join(f"; {' '.join(line.split())}".rstrip() + "\n" for line in lines)
