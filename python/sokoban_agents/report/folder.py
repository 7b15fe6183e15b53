"""A report's files. It replaces or removes only what is still exactly as a report wrote it."""

import hashlib
import html
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from sokoban_agents.errors import SokobanError
from sokoban_agents.files import check_folder, check_free, given_path, write_whole
from sokoban_agents.text import slug

REPORT_FILE = "report.html"

_SHEETS = ("results", "levels", "runs", "curves", "differences", "validation")
_FOLDERS = ("figures", "tables")
_SIGNATURE = b'<meta name="generator" content="sokoban-agents/report'
_SEAL = b"\n<!-- sha256 "


def check_page(name: str | Path) -> Path:
    """The page's path, if it can be written and nothing but an earlier report would be lost."""
    if not isinstance(name, str | Path) or Path(name).suffix.lower() not in (".html", ".htm"):
        raise SokobanError(f"--report {name}: give a name that ends in .html.")
    check_free(page := given_path(name), force=True)
    if page.exists() and (content := page.read_bytes()):
        body, is_sealed, _ = content.rpartition(_SEAL)  # earlier versions have no seal
        if _SIGNATURE not in content[:256] or (is_sealed and _sealed(body) != content):
            raise _refusal(page)
    return page


def check_report(page: Path) -> None:
    """The same for the files beside it, as far as their names are known before any long work."""
    check_page(page)
    for name in _FOLDERS:
        check_folder(beside(page, name))
    _check_replaceable(_sheets(page), _written_before(page))


def write_page(page: Path, text: str) -> None:
    """The page ends in its own hash, which shows later whether someone has edited it."""
    content = text.encode(errors="replace")  # a folder's name need not be valid Unicode
    write_whole(check_page(page), _sealed(content))


def write_beside(page: Path, files: Mapping[Path, bytes]) -> None:
    """Write these files in place of an earlier report's. If one is refused, none is written."""
    check_page(page)
    earlier = _written_before(page)
    same = {path for path in files if path.is_file() and path.read_bytes() == files[path]}
    _check_replaceable(sorted(files.keys() - same), earlier)
    # The list comes first, and keeps the earlier files, in case the writing is cut off.
    known = [*files.items(), *((path, path.read_bytes()) for path in earlier)]
    write_whole(_list_of_files(page), "".join(f"{_entry(*file)}\n" for file in known))
    for path in files.keys() - same:
        write_whole(path, files[path])
    for path in earlier - files.keys():
        path.unlink()


def beside(page: Path, name: str) -> Path:
    return page.with_name(f"{page.stem}-{name}")


def file_names(titles: Iterable[str]) -> list[str]:
    """A slug for each title. Titles that differ only in other letters are numbered."""
    names: list[str] = []
    for title in titles:
        name, number = slug(title), 1
        while name in names:
            name = f"{slug(title)}-{(number := number + 1)}"
        names.append(name)
    return names


def _sealed(content: bytes) -> bytes:
    return content + _SEAL + hashlib.sha256(content).hexdigest().encode() + b" -->\n"


def _written_before(page: Path) -> set[Path]:
    """The files beside the page that an earlier report wrote, and that nobody has edited."""
    inner = (path for name in _FOLDERS for path in beside(page, name).glob("*"))
    files = {path for path in (*_sheets(page), *inner) if path.is_file()}
    if _list_of_files(page).is_file():
        entries = set(_list_of_files(page).read_text("utf-8", "replace").splitlines())
        return {path for path in files if _entry(path, path.read_bytes()) in entries}
    # A page of version 1 has no such list. Its charts' titles give their files' names.
    if not page.is_file() or _SIGNATURE + b' 1"' not in (content := page.read_bytes()):
        return set()
    titles = map(html.unescape, re.findall(r'<img alt="([^"]*)"', content.decode(errors="replace")))
    slugs = (re.sub(r"[^a-z0-9]+", "-", title.lower())[-60:].strip("-") for title in titles)
    names = (f"figure-{number:02}-{name}.png" for number, name in enumerate(slugs, 1))
    sheets = (path for path in _sheets(page)[:4] if path in files)
    ours = {path for path in sheets if path.read_bytes().startswith(b"agent,setting,")}
    return ours | ({beside(page, "figures") / name for name in names} & files)


def _entry(path: Path, content: bytes) -> str:
    return hashlib.sha256(path.name.encode(errors="replace") + b"\n" + content).hexdigest()


def _check_replaceable(paths: Iterable[Path], earlier: set[Path]) -> None:
    for path in paths:
        check_free(path, force=True)
        if path not in earlier and path.exists() and path.stat().st_size:
            raise _refusal(path)


def _refusal(path: Path) -> SokobanError:
    return SokobanError(
        f"{path} is not as an earlier report wrote it, so it was left alone. Move it, or choose "
        "another place for the report."
    )


def _sheets(page: Path) -> list[Path]:
    return [beside(page, f"{name}.csv") for name in _SHEETS]


def _list_of_files(page: Path) -> Path:
    return page.with_name(f".{page.stem}-files")
