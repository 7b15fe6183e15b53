"""Plain collections and `.sok` files: finding the boards among the lines, and then their names.

Each line is given a one-letter kind, so that a board is a pattern in the string of kinds.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from sokoban_agents.levels.drafts import Draft, is_moves
from sokoban_agents.levels.grids import Tiles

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


# The names of the levels in a text file. Core/LevelNames.cs has the same rule.
#
# A file keeps its names in one place: above its boards, or below them. So each board gets a
# candidate from the paragraph above it and one from the paragraph below, and the whole file is read
# in the way that fits it best. Where both ways fit and would give a name to different boards, the
# levels are numbered. `Title:` lines are placed in the same way, and come before other names.

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_MARKER = re.compile(r"\s*(?:;+|//+|#+(?=[ 0-9]))?\s*")
_DECORATION = re.compile(r"[\W_]*(?:([^\W\d_])[\W_]*(?:\1[\W_]*){4,})?")  # "-=-=-", "xxxxx"
_FRAME = "-=*~#_/ "
_FILLERS = re.compile(r"[\u115f\u1160\u3164\uffa0]")  # invisible, but letters to Unicode
_TITLE = re.compile(r"title\s*:\s*(.+)", re.I)
_KEY = re.compile(r"[^\W\d_](?:[^\W\d_]|[ /-]){0,24}:")
_CREDIT = re.compile(
    r"(?:title|authors?|collection|date|e-?mail|web ?site|comment)\s*:|comment.end|https?:"
    r"|(?:solution|saved game)(?:$|:| *[0-9(])|(?:made |created )?by |copyright\b|\(c\)|\xa9"
    r"|www\.|[\w.+-]{1,64}@[\w-]+\.\w",
    re.I,
)
_MONTH = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sept?(?:ember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
_DATE = re.compile(
    r"(?:(?:[0-9]{1,2}(?:st|nd|rd|th)?|" + _MONTH + r")[-./, ]{1,2}){0,2}(?:19|20)[0-9]{2}"
    r"(?:[-./][0-9]{1,2}){0,2}(?:[ T,]{1,2}[0-9]{1,2}:[0-9:]{2,5}Z?)?",
    re.I,
)
_NUMBERED = re.compile(r"(?:level|maze|puzzle)[ :#]*[0-9]", re.I)
_NUMBER = re.compile(r"[0-9]{1,9}")
_LONGEST_NAME = 80


class _Gap(NamedTuple):
    """The lines between two boards, or between a board and an end of the file."""

    lines: Sequence[str]
    notes: list[str]
    """What each line says. A blank line or a decoration says nothing, and ends a paragraph."""
    paragraphs: list[range]


class _Label(NamedTuple):
    """A line that may be a board's name."""

    name: str
    lines: range
    """Where it is in its gap."""
    paragraph: range
    distance: int
    """The lines between its paragraph and the board."""
    touches_other: bool
    """Whether its paragraph touches the board on its other side."""
    is_comment: bool

    @property
    def is_attached(self) -> bool:
        return self.distance == 0 and not self.touches_other


_Labels = list[_Label | None]


def describe(
    lines: Sequence[str], boards: Sequence[tuple[int, int]]
) -> tuple[tuple[str, ...], Iterator[tuple[str, tuple[str, ...]]]]:
    """The file's own notes, and the name and notes of each board, given as its span of lines."""
    edges = [(0, 0), *boards, (len(lines), 0)]
    gaps = [_gap(lines[end:start]) for (_, end), (start, _) in pairwise(edges)]
    titles_above, titles_below = _titles(gaps)
    above, below = _names(gaps, titles_above)
    # Where the lines of the next board begin, in each gap.
    splits = [
        _split(gap, title or name, is_first=index == 0)
        for index, (gap, name, title) in enumerate(zip(gaps, above, titles_above, strict=False))
    ]
    splits.append(len(gaps[-1].notes))

    def each() -> Iterator[tuple[str, tuple[str, ...]]]:
        for index, (before, after) in enumerate(pairwise(gaps)):
            over = titles_above[index] or above[index]
            under = titles_below[index] or (None if over else below[index])
            label = under or over
            notes = _others(before, range(splits[index], len(before.notes)), over)
            notes += _others(after, range(splits[index + 1]), under)
            yield label.name if label else str(index + 1), notes

    return tuple(filter(None, gaps[0].notes[: splits[0]])), each()


def reads_as_name(name: str) -> bool:
    """Whether the line `; name`, straight above a board, gives it this name."""
    return _note(f"; {name}") == name and _unframed(name) == name and not _CREDIT.match(name)


def without_controls(text: str) -> str:
    """Without the characters that would steer a terminal."""
    return text if text.isprintable() else _CONTROLS.sub(" ", text).strip()


def _gap(lines: Sequence[str]) -> _Gap:
    notes, paragraphs, start = list(map(_note, lines)), [], 0
    for end, note in enumerate([*notes, ""]):
        if not note:
            if start < end:
                paragraphs.append(range(start, end))
            start = end + 1
    return _Gap(lines, notes, paragraphs)


@lru_cache(4096)
def _note(line: str) -> str:
    """What a line says without its comment mark; nothing for decoration or a hidden `::` line."""
    if line.startswith("::") or _DECORATION.fullmatch(_FILLERS.sub("", line[:200])):
        return ""
    return _MARKER.sub("", without_controls(line), count=1).rstrip()


def _names(gaps: list[_Gap], titles: _Labels) -> tuple[_Labels, _Labels]:
    """Each board's name from above and from below. Only one of the two lists has any."""
    above = _labels_above(gaps[:-1])
    nothing: _Labels = [None] * len(above)
    plain = (title or name for title, name in zip(titles, above, strict=True))
    if len(above) > 1 and all(label and label.is_attached for label in plain):
        return _if_telling(above), nothing
    below = [_label_below(gap, gap is gaps[-1]) for gap in gaps[1:]]
    shared = [
        over is not None and under is not None and over.paragraph == under.paragraph
        for over, under in zip(above[1:], below, strict=False)
    ]
    side = _side(above, below, shared, usual="above")
    if side == "below":
        return nothing, _if_telling(_trusted(below, end=-1))
    if side is None:  # only a name that is attached to its board is sure
        above = [label if label and label.is_attached else None for label in above]
        above = above if any(above[1:]) else nothing
    return _if_telling(_trusted(above, end=0)), nothing


def _titles(gaps: list[_Gap]) -> tuple[_Labels, _Labels]:
    """The same for `Title:` lines."""
    above: _Labels = [None] * len(gaps)
    below = above.copy()
    for index, gap in enumerate(gaps):
        titles = [
            (found[1], line, paragraph)
            for paragraph in gap.paragraphs
            for line in paragraph
            if (found := _TITLE.match(gap.notes[line]))
        ]
        if titles:
            below[index] = _label(gap, *titles[0], is_above=False, at_end=gap is gaps[-1])
        if titles and titles[-1][2] == gap.paragraphs[-1]:
            above[index] = _label(gap, *titles[-1], is_above=True, at_end=index == 0)
    above, below = above[:-1], below[1:]
    nothing: _Labels = [None] * len(above)
    shared = [
        over is not None and under is not None and over.lines == under.lines
        for over, under in zip(above[1:], below, strict=False)
    ]
    if _side(above, below, shared, usual="below") == "above":
        return _trusted(above, end=0), nothing
    if below[-1] and below[-1].distance == 0:  # straight under a board, it is not the file's own
        return nothing, [*_trusted(below, end=-1)[:-1], below[-1]]
    return nothing, _trusted(below, end=-1)


def _side(above: _Labels, below: _Labels, shared: list[bool], usual: str) -> str | None:
    """Where the file has its names, or None if the signs disagree or there are none.

    `shared[i]` says whether board i and the next have one line or paragraph as their candidates.
    """
    sides = {"above": above, "below": below}
    if not any(shared) and all(sides[usual]):
        return usual
    counting = [side for side, labels in sides.items() if _count_up(labels)]
    if any(shared) and len(counting) == 1:
        return counting[0]

    signs = _ahead({side: sum(map(bool, labels)) for side, labels in sides.items()})
    if any(label and label.is_attached for label in above[1:]):
        signs.add("above")
    if any(
        label and label.is_attached and both for label, both in zip(below, shared, strict=False)
    ):
        signs.add("below")
    signs = signs or _ahead({side: _most_alike(labels) for side, labels in sides.items()})
    return signs.pop() if len(signs) == 1 else None


def _ahead(scores: dict[str, int]) -> set[str]:
    return {side for side, score in scores.items() if score > min(scores.values())}


def _count_up(labels: _Labels) -> bool:
    """Whether every board has a label with a number, each one more than the last."""
    found = [label and _NUMBER.search(label.name) for label in labels]
    offsets = {int(one[0]) - index if one else None for index, one in enumerate(found)}
    return len(offsets) == 1 and None not in offsets


def _most_alike(labels: _Labels) -> int:
    """The most labels that are written and spaced in one way."""
    styles = Counter((label.is_comment, label.distance) for label in labels if label)
    return max(styles.values(), default=0)


def _trusted(labels: _Labels, end: int) -> _Labels:
    """Without what hangs on another board, or is only the heading or last words at that `end`."""
    if len(labels) > 1 and _count_up(labels):
        return labels
    kept = [None if one and one.distance and one.touches_other else one for one in labels]
    alone = kept[end]
    if alone and sum(map(bool, kept)) == 1:
        has_line_to_itself = alone.distance == 0 and len(alone.paragraph) == 1
        if len(kept) > 1 and not (end == 0 and has_line_to_itself):
            kept[end] = None
        if end == -1 and alone.distance and not alone.is_comment:
            kept[end] = None
    return kept


def _if_telling(labels: _Labels) -> _Labels:
    """Words that stand beside every board, always the same, name none of them."""
    names = {label and label.name for label in labels}
    return [None] * len(labels) if len(labels) > 1 and len(names) == 1 else labels


def _labels_above(gaps: list[_Gap]) -> _Labels:
    choices = [_choices_above(gap, index == 0) for index, gap in enumerate(gaps)]
    if len(gaps) > 1 and all(len(lines) > 1 for lines in choices):
        # A line that every level repeats, such as the collection's name, tells none apart.
        said = [
            {gap.notes[line] for line in lines} for gap, lines in zip(gaps, choices, strict=True)
        ]
        common = set.intersection(*said)
        choices = [
            [line for line in lines if gap.notes[line] not in common]
            for gap, lines in zip(gaps, choices, strict=True)
        ]
    # The file's heading, or the notes of the board above, may run on into a level's own lines.
    # Those are then as many as other levels have.
    runs_on = [
        index == 0 or bool(gap.paragraphs and gap.paragraphs[-1].start == 0)
        for index, gap in enumerate(gaps)
    ]
    counts = [
        len(lines) for lines, other in zip(choices, runs_on, strict=True) if lines and not other
    ]
    own = (
        Counter(counts).most_common(1)[0][0]
        if counts
        else min(filter(None, map(len, choices)), default=0)
    )

    labels: _Labels = []
    for index, (gap, lines) in enumerate(zip(gaps, choices, strict=True)):
        if len(lines) > 1:
            numbered = [line for line in lines if _is_number_of(gap.notes[line], index + 1)]
            lines = numbered or (lines[-own:] if runs_on[index] else lines)
        if lines:
            name = _unframed(gap.notes[lines[0]])
            labels.append(_label(gap, name, lines[0], gap.paragraphs[-1], True, index == 0))
        else:
            labels.append(None)
    return labels


def _choices_above(gap: _Gap, is_first: bool) -> list[int]:
    """The lines of the last paragraph that may be a name."""
    if not gap.paragraphs:
        return []
    paragraph = gap.paragraphs[-1]
    line, note = paragraph[0], gap.notes[paragraph[0]]
    if len(paragraph) == 1 and (is_first or line > 0) and not _CREDIT.match(note):
        # A line to itself is a name even if it looks like a key, a year or moves: "Intro: easy".
        touches = paragraph.stop == len(gap.notes)
        if gap.lines[line].startswith(";") or (touches and not _KEY.match(note)):
            return [line]
    return [line for line in paragraph if _may_be_name(gap.notes[line])]


def _label_below(gap: _Gap, is_last: bool) -> _Label | None:
    for line in gap.paragraphs[0] if gap.paragraphs else ():
        if gap.notes[line].lower().startswith(("comment", "solution", "saved game")):
            break
        if _may_be_name(gap.notes[line]):
            return _label(gap, _unframed(gap.notes[line]), line, gap.paragraphs[0], False, is_last)
    return None


def _label(
    gap: _Gap, name: str, line: int, paragraph: range, is_above: bool, at_end: bool
) -> _Label:
    lines = range(line, line + 1)
    following = gap.notes[line + 1] if line + 1 < paragraph.stop else ""
    if len(following) > 2 and following[0] == following[-1] == "'":  # 155, and then 'The Dungeon'
        name, lines = f"{name} {following}", range(line, line + 2)
    up, down = paragraph.start, len(gap.notes) - paragraph.stop
    distance, to_other = (down, up) if is_above else (up, down)
    is_comment = gap.lines[line].lstrip().startswith((";", "/", "#"))
    return _Label(name, lines, paragraph, distance, to_other == 0 and not at_end, is_comment)


def _may_be_name(note: str) -> bool:
    if len(note) > _LONGEST_NAME or is_moves(note) or _CREDIT.match(note) or _DATE.fullmatch(note):
        return False
    return bool(_NUMBERED.match(note)) or not _KEY.match(note)


def _is_number_of(note: str, number: int) -> bool:
    return note == str(number) or bool(_NUMBERED.match(note))


def _unframed(note: str) -> str:
    """`One`, from `--- One ---`."""
    return note.strip(_FRAME) if note[-1:] in _FRAME and note[-2:-1] in _FRAME else note


def _split(gap: _Gap, label: _Label | None, is_first: bool) -> int:
    if label:
        return label.lines.start if is_first or label.touches_other else label.paragraph.start
    last = gap.paragraphs[-1] if gap.paragraphs and not is_first else range(0)
    is_attached = last.start > 0 and last.stop == len(gap.notes)
    return last.start if is_attached and not is_moves(gap.notes[-1]) else len(gap.notes)


def _others(gap: _Gap, lines: range, label: _Label | None) -> tuple[str, ...]:
    notes = (gap.notes[line] for line in lines if not (label and line in label.lines))
    return tuple(note for note in notes if note and not _TITLE.match(note))
