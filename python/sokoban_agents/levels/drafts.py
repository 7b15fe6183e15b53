"""A level as some file has it: its rows, their run lengths, and its saved moves."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import groupby
from textwrap import dedent
from typing import NamedTuple

from sokoban_agents.levels.grids import MAX_SIDE, TOO_LARGE, Tiles, letters_of

# Run-length encoding, as in `2(#3-)`, for rows and for moves.


_TOKEN = re.compile(r"([0-9]*)([^0-9]|$)")
_MAX_DIGITS = 7
_MAX_DEPTH = 100
_FREE_GROWTH = 4_000_000
_GROWTH_PER_BYTE = 50


class RunLengthError(ValueError):
    """The text cannot be expanded; the message says why."""


class Expander:
    """Expands the runs of one file, which may grow only in proportion to its size."""

    def __init__(self, file_size: int) -> None:
        self._allowance = _FREE_GROWTH + _GROWTH_PER_BYTE * file_size

    def expand(self, text: str, limit: int, too_long: str) -> str:
        """`text` written out. Each run is measured before it is made."""
        groups = [""]
        counts: list[int] = []
        for token in _TOKEN.finditer(text):
            digits, mark = token.groups()
            if len(digits) > _MAX_DIGITS:
                raise RunLengthError(too_long)
            count = int(digits or 1)
            if count == 0 or (digits and mark in ("", ")")):
                raise RunLengthError(f"the count {digits} repeats nothing; remove it")
            if mark == "(" and len(counts) < _MAX_DEPTH:
                groups.append("")
                counts.append(count)
                continue
            if mark == ")" and counts:
                mark, count = groups.pop(), counts.pop()
            elif mark in ("(", ")"):
                raise RunLengthError("its brackets do not match, or nest too deeply")
            if sum(map(len, groups)) + count * len(mark) > limit:
                raise RunLengthError(too_long)
            self._spend(count * len(mark))
            groups[-1] += mark * count
        if counts:
            raise RunLengthError("a bracket is never closed")
        return groups[0]

    def _spend(self, characters: int) -> None:
        self._allowance -= characters
        if self._allowance < 0:
            raise RunLengthError(
                f"the file's run lengths grow it more than {_GROWTH_PER_BYTE} times, the limit"
            )


# Move lists among a level's notes. Only one that solves the level counts as a solution.


MAX_MOVES = 1_000_000

_LABEL = re.compile(r"solution[^:]{0,40}:\s*", re.I)
_MOVE_MARKS = "lurdLURD0123456789()* "
_STEPS = {"u": (-1, 0), "d": (1, 0), "l": (0, -1), "r": (0, 1)}


def is_moves(line: str) -> bool:
    return not line.strip(_MOVE_MARKS) and any(letter in line.lower() for letter in _STEPS)


def take_solutions(
    board: str, notes: tuple[str, ...], expander: Expander
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The notes that are not solutions, and the solutions with a capital for each push."""
    others: list[str] = []
    solutions = []
    lines = [part for note in notes for part in _apart_from_label(note)]
    for may_be_moves, group in groupby(lines, lambda line: not line.strip(_MOVE_MARKS)):
        run, solution = list(group), None
        if may_be_moves:
            # Lines are joined first, because one may break inside a count.
            joined = "".join(run).replace(" ", "").replace("*", "")
            with suppress(RunLengthError):
                solution = _replay(board, expander.expand(joined, MAX_MOVES, ""))
        if solution:
            solutions.append(solution)
            if others and others[-1].lower().startswith("solution"):
                others.pop()
        else:
            others += run
    return tuple(others), tuple(solutions)


def _apart_from_label(note: str) -> list[str]:
    label = _LABEL.match(note)
    moves = note[label.end() :] if label else ""
    return [note.removesuffix(moves).rstrip(), moves] if is_moves(moves) else [note]


def _replay(board: str, moves: str) -> str | None:
    rows = board.split("\n")
    marks = {(y, x): mark for y, row in enumerate(rows) for x, mark in enumerate(row)}
    boxes = {square for square, mark in marks.items() if mark in "$*"}
    y, x = next((square for square, mark in marks.items() if mark in "@+"), (0, 0))
    letters = []
    for letter in moves.lower():
        down, right = _STEPS[letter]
        y, x = y + down, x + right
        beyond = y + down, x + right
        if marks.get((y, x), "#") == "#":
            return None
        if (y, x) in boxes:
            if beyond in boxes or marks.get(beyond, "#") == "#":
                return None
            boxes ^= {(y, x), beyond}
            letter = letter.upper()
        letters.append(letter)
    return "".join(letters) if all(marks[box] in ".*+" for box in boxes) else None


# A level as some file has it, and its rows made plain.


_OTHER_FORMS = dict(zip("-_\N{NO-BREAK SPACE}WbBpP", "   #$*@+", strict=True))
_RUN_LENGTH_MARKS = frozenset("0123456789()|")
_ALREADY_PLAIN = re.compile(r"#[#@+$*. \n]*")


class Draft(NamedTuple):
    """`lines[i]` is the line of the file, from 1, that holds `rows[i]`."""

    name: str
    rows: Sequence[str]
    lines: Sequence[int]
    notes: tuple[str, ...] = ()
    fault: str = ""
    """Why this entry of a file is no level at all."""


class FormError(Exception):
    """Something is wrong at a line of a level file."""

    def __init__(self, line: int, cause: str) -> None:
        super().__init__(cause)
        self.line = line


def plain_board(draft: Draft, expander: Expander, tiles: Tiles | None) -> tuple[str, Sequence[int]]:
    """The draft's board in the usual characters, and the line of each of its rows."""
    if draft.fault or len(draft.rows) > MAX_SIDE:
        raise FormError(draft.lines[0], draft.fault or TOO_LARGE)
    board = "\n".join(draft.rows)
    if _ALREADY_PLAIN.fullmatch(board) and board[-1] != "\n":
        return board, draft.lines

    letters = letters_of(tiles)
    # A tile's letter means the tile, even if other files use it for a wall or a box.
    usual = {ord(other): mark for other, mark in _OTHER_FORMS.items() if other not in letters}
    rows: list[str] = []
    lines: list[int] = []
    for row, line in zip(_dedent(draft.rows), draft.lines, strict=True):
        decoded = _decode(row.translate(usual), line, expander, letters)
        rows += decoded
        lines += [line] * len(decoded)
        if len(rows) > MAX_SIDE:
            raise FormError(draft.lines[0], TOO_LARGE)
    drawn = [index for index, row in enumerate(rows) if row] or [0]
    kept = slice(drawn[0], drawn[-1] + 1)
    return "\n".join(_dedent(rows[kept])), lines[kept]


def _decode(row: str, line: int, expander: Expander, letters: dict[str, int]) -> list[str]:
    others = set(row).difference(letters)
    if strays := others - _RUN_LENGTH_MARKS:
        stray = min(strays, key=row.index)
        what = "a tab" if stray == "\t" else f"the stray character {stray!r}"
        known = "".join(letters).strip()
        raise FormError(line, f"a row has {what}; this game has only {known!r} and spaces")
    if not others:
        return [row.rstrip()]
    try:
        expanded = expander.expand(row.rstrip(), MAX_SIDE * (MAX_SIDE + 1), TOO_LARGE)
    except RunLengthError as error:
        raise FormError(line, str(error)) from None
    return [part.rstrip() for part in expanded.removesuffix("|").split("|")]


def _dedent(rows: Sequence[str]) -> list[str]:
    return dedent("\n".join(rows)).split("\n")
