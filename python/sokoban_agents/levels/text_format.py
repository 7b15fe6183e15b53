"""Plain collections and `.sok` files: finding the boards among the lines of text.

Each line is given a one-letter kind, so that a board is a pattern in the string of kinds.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from sokoban_agents.levels.drafts import Draft
from sokoban_agents.levels.grids import Tiles
from sokoban_agents.levels.names import describe

ROW = "R"  # has a wall, and may have a slip in it
WALL_LESS = "w"  # a row only beside other rows: "* *"
FILLER = "-"  # a row only between other rows: "---"
DOUBTFUL = "?"  # between rows, either a spoilt row or the next board's title: "# 2"
TEXT = "t"
NOTE_START, NOTE_END = "[", "]"

COMMENT_MARKS = (";", "//", "::")

_FLOOR = " \t-_\N{NO-BREAK SPACE}"
_USUAL = "#@+$*."
_EDGES = "#*WB"
_ANY_FORM = f"{_FLOOR}{_USUAL}WbBpP"
_WORD = re.compile(r"(?![WbBpP]{3})[^\W\d_]{3}")
_HEADING = re.compile(r"#+ ?\d+\.?|#+ \w[^#]*")
_BOARD = re.compile(r"[Rw](?:[-?]*[Rw])*")
_LONG_NOTE = re.compile(r"\[[^][]*]")
_LONGEST_LOOK = 2000  # characters; a longer line is judged by its two ends


def read_text(lines: Sequence[str], tiles: Tiles | None) -> tuple[tuple[str, ...], Iterator[Draft]]:
    """The file's own notes, and a draft of each level. `lines` have no trailing white space."""
    boards = list(_find_boards(_without_tiles(lines, tiles) if tiles else lines))
    if not boards:
        return (), iter(())
    header, texts = describe(lines, boards)
    drafts = (
        Draft(name, lines[start:end], range(start + 1, end + 1), notes)
        for (start, end), (name, notes) in zip(boards, texts, strict=True)
    )
    return header, drafts


def _without_tiles(lines: Sequence[str], tiles: Tiles) -> list[str]:
    """With the rows of a custom game in classic letters, so that they are found as rows are."""
    classic = str.maketrans("".join(tile.letters for tile in tiles), "..$*@+" * len(tiles))
    return [line.translate(classic) if line.count("#") > 1 else line for line in lines]


def _find_boards(lines: Sequence[str]) -> Iterator[tuple[int, int]]:
    """The start and end of each run of `lines` that is a board, or was meant to be one."""
    kinds = "".join(map(_kind, lines))
    kinds = _LONG_NOTE.sub(lambda note: TEXT * len(note[0]), kinds)
    for found in _BOARD.finditer(kinds):
        if len(found[0]) > 2 and not found[0].strip(ROW):
            yield found.span()
            continue
        for start, end in _split_at_titles(lines, kinds, *found.span()):
            if not _is_ornament(lines[start:end]):
                yield start, end


@lru_cache(2**16)
def _kind(line: str) -> str:
    if len(line) > _LONGEST_LOOK:
        line = line[: _LONGEST_LOOK // 2] + line[-_LONGEST_LOOK // 2 :]
    marks = line.strip(_FLOOR)
    if not marks:
        return FILLER if line else TEXT
    if marks.startswith(COMMENT_MARKS):
        return TEXT
    if not marks.strip(_FLOOR + _USUAL):
        return ROW if "#" in marks else WALL_LESS if set(marks) & set("*$@") else FILLER
    if marks.lower().startswith(("comment:", "comment-end", "comment_end")):
        return NOTE_START if marks[7] == ":" else NOTE_END
    if _HEADING.fullmatch(marks):
        return DOUBTFUL
    if not marks.strip(_ANY_FORM + "0123456789()|"):
        return _kind_of_other_form(marks)
    return _kind_with_strays(marks)


def _kind_of_other_form(marks: str) -> str:
    """Letters and counts also occur in titles, so such a row must look walled."""
    squares = marks.strip(_FLOOR + "0123456789()|")
    if "#" in squares:
        return ROW
    if len(marks) < 2 or not squares or squares[0] not in _EDGES or squares[-1] not in _EDGES:
        return DOUBTFUL if "W" in squares else TEXT
    if marks[-1].isdigit():
        return TEXT
    return ROW if "W" in squares else WALL_LESS


def _kind_with_strays(marks: str) -> str:
    known = sum(map(marks.count, _USUAL))
    strays = sum(mark not in _ANY_FORM for mark in marks)
    if "#" not in marks:
        return DOUBTFUL if known > strays or marks[0] == marks[-1] == "W" else TEXT
    walled = marks[0] in _EDGES and marks[-1] in _EDGES
    if _WORD.search(marks) and not (walled and set(marks) & set("$@")):
        return DOUBTFUL if marks[0] == "#" or marks[-1] == "#" else TEXT
    return ROW if walled or known >= 2 * strays else DOUBTFUL


def _split_at_titles(
    lines: Sequence[str], kinds: str, start: int, end: int
) -> Iterator[tuple[int, int]]:
    """A doubtful line is a title only when there is a player on each side of it."""
    parts = [
        (start + part.start(), start + part.end())
        for part in re.finditer(r"[^?]+", kinds[start:end])
    ]
    first, last, has_player = start, start, False
    for part_start, part_end in parts:
        player_here = any(mark in row for row in lines[part_start:part_end] for mark in "@+pP")
        if has_player and player_here:
            yield first, last
            first = part_start
        last, has_player = part_end, has_player or player_here
    yield first, last


def _is_ornament(rows: Sequence[str]) -> bool:
    """Whether these lines are a rule, a row of stars or a framed heading."""
    marks = set("".join(rows))
    if "$" in marks and marks & set("#@+"):
        return False
    if len(rows) == 1:
        return "|" not in marks and not {"#", "@"} <= marks
    return not marks & set("#W") or any(map(_WORD.search, rows))
