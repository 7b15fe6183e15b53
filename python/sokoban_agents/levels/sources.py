"""The forms in which levels can be given, and the files behind a path."""

import io
import os
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeAlias

from sokoban_agents.errors import SokobanError
from sokoban_agents.files import find_maps
from sokoban_agents.levels.drafts import Draft, FormError
from sokoban_agents.levels.grids import Tiles
from sokoban_agents.levels.level import Level
from sokoban_agents.levels.structured import is_json, read_json, read_slc, unread_form
from sokoban_agents.levels.text_format import read_text

OneSource: TypeAlias = str | os.PathLike[str] | Level
LevelSource: TypeAlias = OneSource | Iterable["LevelSource"]
"""A path, a bundled name, board text, a `Level`, or any iterable of those."""

_ROW = re.compile(r"[-_ ]*[#*][-_ #@+$*.]*")


def is_one_source(source: object) -> bool:
    return isinstance(source, Level | str | os.PathLike)


def is_board_text(source: object) -> bool:
    """Whether it has rows, which no file's name has: on lines, between bars or in quotes."""
    if not isinstance(source, str):
        return False
    return "\n" in source or ("#" in source and ("|" in source or is_json(source)))


def is_named(source: object) -> bool:
    """Whether it is a path or a bundled name, by which the same levels can be found again."""
    return isinstance(source, str | os.PathLike) and not is_board_text(source)


def is_file_among(path: Path, sources: Iterable[OneSource]) -> bool:
    """Whether `path` is a file that one of `sources` names, so that to write it would lose them."""
    named = (
        find_maps(os.fspath(one)) for one in sources if not isinstance(one, Level) and is_named(one)
    )
    return path.is_file() and any(map(path.samefile, named))


def each_in(source: LevelSource) -> Iterator[OneSource]:
    if isinstance(source, Level | str | os.PathLike):
        yield source
    elif isinstance(source, list | tuple) and len(source) > 2 and all(map(_is_row, source)):
        yield "\n".join(source)
    elif isinstance(source, Iterable) and not isinstance(source, bytes | Mapping):
        for inner in source:
            yield from [inner] if isinstance(inner, Level) else each_in(inner)
    else:
        raise SokobanError(
            "Give levels as a path, a bundled name such as 5x5/train, board text, a Level or a "
            f"list of those, not as {source!r:.60}."
        )


def _is_row(source: object) -> bool:
    return isinstance(source, str) and bool(_ROW.fullmatch(source))


# From a path to drafts of levels: which files, in what order, and their text.


_LEVEL_FILE = re.compile(r"[^.].*\.(txt|xsb|sok|slc)|screen\.[0-9]+", re.I)
_JSON_FILE = re.compile(r"[^.].*\.jsonl?", re.I)
_XML_START = r"\s*<(?:\?xml|!DOCTYPE|!--|SokobanLevels)"
_XML, _XML_BYTES = (
    re.compile("\ufeff?" + _XML_START),
    re.compile(f"(?:\ufeff)?{_XML_START}".encode()),
)
_DOUBLED_RETURNS = re.compile(r"\r{2,4}\n")  # from converting Windows' line endings again
_NUMBERED_BOARD = re.compile(r"; ([0-9]{1,9})\r?\n((?:#[#@+$*. ]*#\r?\n){3,255})(?:\r?\n|\Z)")
_NAME_IT = "save it as UTF-8, or name its encoding, as in `sokoban maps convert --encoding {}`"


class LevelText(NamedTuple):
    file: str
    prefix: str
    """Of its levels' names."""
    read: Callable[[], str | bytes]
    """Gives bytes for XML, which names its own encoding."""
    size: int = 0


def texts_in(path: Path, encoding: str | None, errors: str = "strict") -> list[LevelText]:
    """A file, or the level files in a folder. `errors` is as for `bytes.decode`."""
    files = [path]
    if path.is_dir():
        # Beside other level files, JSON is more likely their datasets, results or settings.
        files = _files_in(path, _LEVEL_FILE) or _files_in(path, _JSON_FILE)
    stems = Counter(file.with_suffix("") for file in files)

    def prefix(file: Path) -> str:
        keeps_suffix = stems[file.with_suffix("")] > 1 or file.suffix[1:].isdigit()
        named = file if keeps_suffix else file.with_suffix("")
        return f"{named.relative_to(path).as_posix()}/" if len(files) > 1 else ""

    read = partial(_content, encoding=encoding, errors=errors)
    return [
        LevelText(str(one), prefix(one), partial(read, one), one.stat().st_size) for one in files
    ]


def _files_in(folder: Path, names: re.Pattern[str]) -> list[Path]:
    found = (file for file in folder.rglob("*") if names.fullmatch(file.name) and file.is_file())
    return sorted(found, key=lambda file: (_with_numbers_padded(file), file.as_posix()))


def drafts_in(content: str | bytes, tiles: Tiles | None) -> tuple[Sequence[str], Iterator[Draft]]:
    """A text's own notes, which are whole once the draft of each of its levels has been read."""
    if isinstance(content, bytes) or _XML.match(content):
        return read_slc(content)
    if is_json(content):
        notes: list[str] = []
        return notes, read_json(content, notes)
    if _NUMBERED_BOARD.match(content) and not _NUMBERED_BOARD.sub("", content):
        return (), _numbered_drafts(content)
    lines = io.StringIO(_DOUBLED_RETURNS.sub("\n", content), newline=None)
    # Rows repeat, so interning keeps a million levels small. Joined files have inner marks.
    return read_text([sys.intern(line.rstrip().lstrip("\ufeff")) for line in lines], tiles)


def _numbered_drafts(content: str) -> Iterator[Draft]:
    """What `read_text` would give for Boxoban's form, which leaves nothing to weigh up."""
    line = 2
    for found in _NUMBERED_BOARD.finditer(content):
        rows = found[2].splitlines()
        yield Draft(found[1], rows, range(line, line + len(rows)))
        line += len(rows) + 2


def check_encoding(encoding: str | None) -> None:
    try:
        "".encode(encoding if encoding is not None else "utf-8")
    except (LookupError, TypeError, ValueError):
        raise SokobanError(
            f"There is no encoding {encoding!r}. Try latin-1, cp1252, utf-16 or shift-jis."
        ) from None


def _with_numbers_padded(file: Path) -> str:
    """A key that puts 2 before 10. Core/LevelReader.cs has the same one."""
    return re.sub(r"[0-9]+", lambda number: number[0].zfill(20), file.as_posix())


def _content(file: Path, encoding: str | None, errors: str) -> str | bytes:
    content = file.read_bytes()
    if unread := unread_form(content):
        raise unread
    if encoding is None and _XML_BYTES.match(content):
        return content
    if encoding is None and b"\0" in content[:100]:
        raise FormError(1, f"this is not UTF-8 text; {_NAME_IT.format('utf-16')}")
    try:
        return content.decode(encoding or "utf-8", errors)
    except UnicodeError as error:
        line = len(content[: getattr(error, "start", 0) + 1].replace(b"\r\r\n", b"\n").splitlines())
        cause = f"this is not {encoding or 'UTF-8'} text; {_NAME_IT.format('latin-1')}"
        raise FormError(line, cause) from None
