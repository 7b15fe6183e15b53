"""Counts, names, commands and tables as text. Users' text stays text in all of them."""

import html
import os
import re
import shlex
import subprocess
from collections.abc import Sequence
from typing import NamedTuple


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def printable(text: str) -> str:
    """`text` without the control characters that would upset a terminal or an SVG."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def slug(title: str, longest: int = 100) -> str:
    """A file's name that is safe in a shell and in LaTeX."""
    return re.sub(r"[^a-z0-9]+", "-", title.lower())[:longest].strip("-")


def command_line(*arguments: object) -> str:
    """A `sokoban` command, quoted so that it can be pasted into a shell."""
    words = ["sokoban", *map(str, arguments)]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


class Table(NamedTuple):
    """The first column names each row, and the others are set to the right."""

    headings: Sequence[str]
    rows: Sequence[Sequence[str]]


Part = str | Table


class Shown:
    """A result that describes itself in sentences and tables."""

    def _parts(self) -> list[Part]:
        raise NotImplementedError

    def _parts_and_notes(self) -> list[Part]:
        return [*self._parts(), *getattr(self, "notes", ())]

    def __repr__(self) -> str:
        return as_text(self._parts_and_notes())

    def _repr_html_(self) -> str:
        return "\n".join(map(_as_html, self._parts_and_notes()))


def as_text(parts: Sequence[Part]) -> str:
    text = "\n".join(printable(one) if isinstance(one, str) else _ruled(one) for one in parts)
    return text.replace("\n\n\n", "\n\n")  # between two tables


def _ruled(table: Table) -> str:
    rows = [[*map(printable, row)] for row in (table.headings, *table.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    lines = (
        "  ".join(["", first.ljust(widths[0]), *map(str.rjust, others, widths[1:])])
        for first, *others in rows
    )
    return "\n".join(["", *lines, ""])


def _as_html(part: Part) -> str:
    def row(tag: str, cells: Sequence[str]) -> str:
        return f"<tr>{''.join(f'<{tag}>{html.escape(cell)}</{tag}>' for cell in cells)}</tr>"

    if isinstance(part, str):
        return f"<p>{html.escape(part)}</p>"
    body = "".join(row("td", cells) for cells in part.rows)
    return f"<table><thead>{row('th', part.headings)}</thead><tbody>{body}</tbody></table>"
