"""The plain form that both players read."""

from collections.abc import Iterable
from pathlib import Path

from sokoban_agents.errors import SokobanError
from sokoban_agents.files import check_free, given_path, write_whole
from sokoban_agents.levels.level import Level
from sokoban_agents.levels.names import reads_as_name
from sokoban_agents.levels.reading import Rules, read_levels
from sokoban_agents.levels.sources import LevelSource, each_in


def plain_text(levels: Iterable[Level], header: str = "") -> str:
    """Each board follows a `; name` line and is followed by its notes; `header` comes first."""
    levels = list(levels)
    blocks = [_comments(header.splitlines())] if header else []
    is_repeated = len(levels) > 1 and len({level.name for level in levels}) == 1
    for number, level in enumerate(levels, 1):
        name = " ".join(level.name.split()) or str(number)
        if is_repeated or not reads_as_name(name):
            name = f"Title: {name}"
        # A blank line would end the board.
        rows = [row or "-" for row in level.board.split("\n")]
        notes = [*level.notes, *(f"Solution: {moves}" for moves in level.solutions)]
        blocks.append(_comments([name]) + "\n".join(rows) + "\n" + _comments(notes))
    return "\n".join(blocks)


def write_levels(
    path: str | Path,
    levels: LevelSource,
    header: str = "",
    *,
    force: bool = False,
    game: Rules | None = None,
) -> None:
    """Write playable levels in the plain form. Only `force` replaces a file."""
    target = given_path(path)
    check_free(target, force)
    if not isinstance(header, str):
        raise SokobanError(f"The header is text, not {header!r:.60}.")
    sources = list(each_in(levels))
    if not sources:
        raise SokobanError(f"There are no levels to write to {target}: the list of them is empty.")
    write_whole(target, plain_text(read_levels(sources, game=game), header))


def _comments(lines: Iterable[str]) -> str:
    return "".join(f"; {' '.join(line.split())}".rstrip() + "\n" for line in lines)
