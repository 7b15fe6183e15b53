"""Level files that are not plain text: `.slc`, JSON, and the names of forms that we do not read."""

import json
import re
from collections.abc import Iterator
from typing import Any, NoReturn
from xml.parsers import expat

from sokoban_agents.levels.drafts import Draft, FormError

# `.slc` files, which are XML.


_FILE_NOTES = {"Title": "Collection: ", "Description": "", "Email": "Email: ", "Url": "Url: "}


def read_slc(content: bytes | str) -> tuple[tuple[str, ...], Iterator[Draft]]:
    """The file's own notes, and a draft of each level; then FormError if the XML is broken."""
    reader = _Reader()
    broken = reader.parse(content)

    def drafts() -> Iterator[Draft]:
        yield from reader.drafts
        if broken:
            raise broken

    return tuple(reader.notes), drafts()


class _Reader:
    def __init__(self) -> None:
        self.notes: list[str] = []
        self.drafts: list[Draft] = []
        self._text: list[str] = []
        self._rows: list[str] = []
        self._lines: list[int] = []
        self._attributes: dict[str, str] = {}
        # Expat gives line numbers, and fetches no DTD unless it is asked to.
        self._parser = expat.ParserCreate()
        self._parser.StartElementHandler = self._open
        self._parser.EndElementHandler = self._close
        self._parser.CharacterDataHandler = self._text.append
        self._parser.EntityDeclHandler = self._refuse_entity
        self._parser.SkippedEntityHandler = self._refuse_entity

    def parse(self, content: bytes | str) -> FormError | None:
        try:
            self._parser.Parse(content, True)
        except FormError as error:
            return error
        except expat.ExpatError as error:
            return FormError(error.lineno, f"the XML is broken: {expat.ErrorString(error.code)}")
        except (LookupError, ValueError):
            return FormError(1, "the XML declares an encoding that cannot be read; use UTF-8")
        return None

    def _open(self, tag: str, attributes: dict[str, str]) -> None:
        self._text.clear()
        if tag == "Level":
            self._rows, self._lines, self._attributes = [], [], attributes
        elif tag == "LevelCollection":
            self.notes += _credit(attributes)

    def _close(self, tag: str) -> None:
        text, line = "".join(self._text), self._parser.CurrentLineNumber
        self._text.clear()
        if tag == "L":
            self._rows.append(text.rstrip().lstrip("\n").replace("\n", "|"))
            self._lines.append(line)
        elif tag == "Level":
            name = self._attributes.get("Id") or str(len(self.drafts) + 1)
            rows, lines = self._rows or [""], self._lines or [line]
            self.drafts.append(Draft(name, rows, lines, _credit(self._attributes)))
            self._rows, self._lines = [], []
        elif tag in _FILE_NOTES and text.strip():
            self.notes += (_FILE_NOTES[tag] + text.strip()).splitlines()

    def _refuse_entity(self, name: str, *_: object) -> NoReturn:
        cause = f"XML entities such as '{name[:40]}' are not allowed; write their text out"
        raise FormError(self._parser.CurrentLineNumber, cause)


def _credit(attributes: dict[str, str]) -> tuple[str, ...]:
    holder = attributes.get("Copyright")
    return (f"Copyright: {holder}",) if holder else ()


# JSON and JSON Lines.


_JSON_START = re.compile(r'\ufeff?\s*(?:\[[\s\[]*(?:["{\]]|[0-9]+\s*,|\Z)|\{\s*["}]|" *#+\\[rn])')
_ASIDE = re.compile(r"^\ufeff?[ \t]*(?:```|//|# \w).*", re.MULTILINE)  # a code fence or a comment
_BARE_ROW = re.compile(r"^[ \t]*#(?! \w)", re.MULTILINE)
_STRING = re.compile(r'"([^"\\]*(?:\\.[^"\\]*)*"?)')
_NOT_SPACE = re.compile(r"[^\s\ufeff]")
_BOARD_KEYS = ("board", "rows", "grid", "layout", "map", "level")
_NAME_KEYS = ("name", "title", "id")
_NUMBERS = "a grid of numbers, which mean different squares in different programs"


def is_json(text: str) -> bool:
    """A plain file may start with a title in brackets, but only it has rows outside quotes."""
    return bool(_JSON_START.match(_ASIDE.sub("", text[:2000]))) and not _BARE_ROW.search(text)


def read_json(text: str, notes: list[str]) -> Iterator[Draft]:
    """A draft of each level in one JSON value, or in a value on each line.

    Meanwhile `notes` gains the collection's own, which stand beside its `levels`.
    """
    # The parser gives no positions, so each string is marked with its line first, as in "12:####".
    lines = enumerate(re.split(r"\r\n?|\n", text), 1)
    text = "\n".join(_marked(_ASIDE.sub("", line), number) for number, line in lines)
    decoder, end, count, line = json.JSONDecoder(strict=False), 0, 0, 1
    try:
        while start := _NOT_SPACE.search(text, end):
            line += text.count("\n", end, start.start())
            value, end = decoder.raw_decode(text, start.start())
            if isinstance(value, dict) and "levels" in (fields := _fields_of(value)):
                notes += _notes_in(fields, but=["levels"])
            for draft in _drafts_in(value, line):
                count += 1
                yield draft._replace(name=draft.name or str(count))
            line += text.count("\n", start.start(), end)
    except json.JSONDecodeError as error:
        has_spare_comma = text[: error.pos].rstrip()[-1:] + text[error.pos :][:1] in (",]", ",}")
        cause = "remove the comma before this bracket" if has_spare_comma else error.msg.lower()
        raise FormError(error.lineno, f"the JSON is broken: {cause}") from None
    except (RecursionError, ValueError):
        raise FormError(line, "the JSON nests too deeply, or has too long a number") from None


def _drafts_in(value: Any, line: int) -> Iterator[Draft]:
    if rows := _rows_of(value):
        lines, texts = zip(*rows, strict=True)
        yield Draft("", texts, lines)
    elif isinstance(value, dict):
        yield from _drafts_in_object(value, line)
    elif _is_numbers(value):
        yield _no_level(line, _NUMBERS)
    elif isinstance(value, list):
        for inner in value:
            yield from _drafts_in(inner, line)
    elif isinstance(value, str):
        line, text = _unmarked(value)
        yield _no_level(line, f"the text {text!r:.40}")
    else:
        yield _no_level(line, json.dumps(value))


def _is_numbers(value: Any) -> bool:
    first = value[0] if isinstance(value, list) and value else None
    return type(first[0] if isinstance(first, list) and first else first) in (int, float)


def _no_level(line: int, what: str) -> Draft:
    forms = 'a list of rows, one string, or an object with a "board"'
    return Draft("", [], [line], fault=f"it is {what}; write a level in JSON as {forms}")


def _drafts_in_object(marked: dict[str, Any], line: int) -> Iterator[Draft]:
    """Of one level with its name and notes, of an object's `levels`, or of levels by name."""
    line = _unmarked(next(iter(marked)))[0] if marked else line
    fields = _fields_of(marked)
    boards = [key for key in _BOARD_KEYS if _is_board(fields.get(key))]
    if boards:
        names = (_unmarked(fields[key])[1] for key in _NAME_KEYS if fields.get(key) is not None)
        name, notes = next(names, "").strip(), _notes_in(fields, but=[*boards, *_NAME_KEYS])
        for draft in _drafts_in(fields[boards[0]], line):
            yield draft._replace(name=name, notes=notes)
    elif "levels" in fields:
        yield from _drafts_in(fields["levels"], line)
    elif marked and all(isinstance(one, dict) or _is_board(one) for one in marked.values()):
        for key, value in marked.items():
            for draft in _drafts_in(value, line):
                yield draft._replace(name=draft.name or _unmarked(key)[1])
    else:
        yield _no_level(line, f"an object with the keys {', '.join(fields):.80}")


def _fields_of(marked: dict[str, Any]) -> dict[str, Any]:
    return {_unmarked(key)[1].lower(): value for key, value in marked.items()}


def _notes_in(fields: dict[str, Any], but: list[str]) -> tuple[str, ...]:
    return tuple(
        f"{key.capitalize()}: {_unmarked(one)[1]}"
        for key, value in fields.items()
        if key not in but
        for one in (value if isinstance(value, list) else [value])
        if isinstance(one, str) or type(value) in (int, float)
    )


def _is_board(value: Any) -> bool:
    """Whether it is meant for one, as a grid of numbers is too."""
    is_grid = isinstance(value, list) and any(isinstance(row, list) for row in value)
    return is_grid or bool(_rows_of(value))


def _rows_of(value: Any) -> list[tuple[int, str]]:
    """The line and text of each row, if it is one string of rows or a list of single rows."""
    if isinstance(value, str):
        line, text = _unmarked(value)
        rows = [(line, row.rstrip()) for row in text.splitlines()]
        return rows if _has_rows(text) else []
    rows = []
    for row in value if isinstance(value, list) else ():
        parts = row if isinstance(row, list) else [row]  # a row may be a list of its squares
        if not parts or not all(isinstance(part, str) for part in parts):
            return []
        lines, texts = zip(*map(_unmarked, parts), strict=True)
        if _has_rows(texts[0]) or (isinstance(row, list) and max(map(len, texts)) > 1):
            return []
        rows.append((lines[0], "".join(texts).rstrip()))
    return rows if any("#" in text or "W" in text for _, text in rows) else []


def _has_rows(text: str) -> bool:
    return ("\n" in text.strip() or "|" in text) and ("#" in text or "WW" in text)


def _marked(line: str, number: int) -> str:
    return _STRING.sub(lambda string: f'"{number}:{string[1]}', line)


def _unmarked(value: Any) -> tuple[int, str]:
    """A string's line and its own text. Any other value is written out."""
    line, _, text = value.partition(":") if isinstance(value, str) else ("0", "", str(value))
    return int(line), text


# Forms that we do not read, by how they begin.


_BINARY_FORMS = {
    rb"PK\x03\x04": "a zip archive, as spreadsheets and .npz files also are",
    rb"\x1f\x8b|BZh[1-9]1AY|\xfd7zXZ|7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd": "a compressed file",
    rb"(?s).{257}ustar": "a tar archive",
    rb"PAR1\x15": "a Parquet table",
    rb"ARROW1\0|\xff{4}": "an Arrow table",
    rb"\x93NUMPY": "a NumPy array",
    rb"\x89HDF": "an HDF5 file",
    rb"\x80[\x02-\x05]": "a Python pickle",
    rb"SQLite format 3\0": "an SQLite database",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": "a picture",
    rb"%PDF-": "a PDF document",
    rb"\xd0\xcf\x11\xe0": "an Office document",
    rb"\{\\rtf": "a rich text (RTF) document",
}
_TEXT_FORMS = {
    r"\Aversion https://git-lfs": "a Git LFS pointer, in place of the file that it stands for",
    r"(?i)<!DOCTYPE html|<html": "a web page",
    r"(?s)\A(?!.*<SokobanLevels)\s*(?:<\?xml[^>]*>\s*)?<[a-zA-Z].*</": "XML other than .slc",
    r"\(define\s*\(": "a PDDL problem",
    r"""(?m)^ *(?:- +)+["'][ #]+["']|^ *(?:- )?\w+: *"[ #]+\\n""": "YAML",
    r"""[\[(]\s*'[ #]+['\\]|=\s*[\[({][\s\[(]*["']""": "a program's source, and not JSON",
    r'"#{3,}(?:",|\\n)': "JSON with other text round it",
    r"#[,;\t]#[,;\t]#|\A[\w\"].*\n(?:[^;\n].*[,;\t]\"?|\") *###": "a CSV table",
    r"(?m)(?:^[\[ ]*[0-9](?:[ ,\t]*[0-9]){2,}[\], \r]*\n){3}": _NUMBERS,
    r"(?m)^# # # # #": "a board with a space between its squares",
}
_WALL_ROW = re.compile(r"^[ \t]*#{3,}\s*$", re.MULTILINE)


def unread_form(content: str | bytes) -> FormError | None:
    """An error that names its form, if known. Give text only if it had no level, and cut short."""
    if isinstance(content, str) and _WALL_ROW.search(content):
        return None  # it has a plain board, whose own problem says more
    forms: dict[Any, str] = _TEXT_FORMS if isinstance(content, str) else _BINARY_FORMS
    find = re.search if isinstance(content, str) else re.match
    for pattern, form in forms.items():
        if find(pattern, content):
            return FormError(1, f"this is {form}; give the levels as plain text, JSON or .slc")
    return None
