"""Reading level files and folders in any format of docs/reference/levels.md, and writing them."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, Protocol

from sokoban_agents.errors import SokobanError
from sokoban_agents.files import check_free, find_maps, given_path, write_whole
from sokoban_agents.levels.drafts import Draft, Expander, FormError, plain_board, take_solutions
from sokoban_agents.levels.grids import Tiles, grids_of
from sokoban_agents.levels.level import Level, pack, pack_by_game
from sokoban_agents.levels.sources import (
    LevelSource,
    LevelText,
    check_encoding,
    drafts_in,
    each_in,
    is_board_text,
    texts_in,
)
from sokoban_agents.levels.structured import is_json, unread_form
from sokoban_agents.levels.text_format import reads_as_name, without_controls

MAX_LEVELS = 2_000_000
MAX_FILE_BYTES = 500_000_000
MAX_PROBLEMS = 10_000

_BATCH = 500  # boards checked in one compiled call


class Problem(NamedTuple):
    file: str
    line: int
    message: str

    def __str__(self) -> str:
        return f"{without_controls(self.file)}, line {self.line}: {self.message}."


@dataclass
class Collection:
    """The good levels of some files, what is wrong with the others, and the files' own notes."""

    levels: list[Level] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    tiles: Tiles | None = None
    """As a `Level`'s."""
    unplayable: dict[int, tuple[Level, str]] = field(default_factory=dict)
    """The problems that are whole boards, with their causes, by their place among all boards."""

    def without_problems(self) -> "Collection":
        """Itself, or SokobanError for its first problem."""
        if self.problems:
            more = len(self.problems) - 1
            hint = f"\n`sokoban maps check` lists this problem and {more:,} more." if more else ""
            raise SokobanError(f"{self.problems[0]}{hint}")
        return self


class Rules(Protocol):
    """What reading needs to know of a game. `envs.game.Game` is one."""

    @property
    def is_classic(self) -> bool: ...

    @property
    def tiles(self) -> Tiles: ...


def read_levels(
    source: LevelSource, *, encoding: str | None = None, game: Rules | None = None
) -> list[Level]:
    """Read levels, all of which must be playable in `game`.

    Without a game, text is read as classic levels, and a `Level` stays one of its own game.
    """
    return read_collection(source, encoding=encoding, game=game).without_problems().levels


def read_collection(
    source: LevelSource, *, encoding: str | None = None, game: Rules | None = None
) -> Collection:
    """Like `read_levels`, but a bad level in a text is listed as a problem and the rest kept."""
    check_encoding(encoding)
    tiles = None if game is None or game.is_classic else tuple(game.tiles)
    collection, made = Collection(tiles=tiles), []
    for one in each_in(source):
        if isinstance(one, Level):
            if not (isinstance(one.name, str) and isinstance(one.board, str)):
                raise SokobanError(f"A Level's name and board are text, unlike {one!r:.80}.")
            made.append(one)
            is_at_home = game is None or one.tiles == tiles
            collection.levels.append(one if is_at_home else replace(one, solutions=(), tiles=tiles))
        elif isinstance(one, str) and is_board_text(one):
            _read_all("The text", [LevelText("The text", "", partial(str, one))], collection)
        else:
            path = find_maps(os.fspath(one))
            _read_all(path, texts_in(path, encoding), collection)
        if len(collection.levels) > MAX_LEVELS:
            raise SokobanError(f"That is more than {MAX_LEVELS:,} levels. Use a part of them.")
    if not collection.levels and not collection.problems:
        raise SokobanError("There are no levels to play: the list of them is empty.")
    if game is None:
        pack_by_game(made)
    elif made:
        pack(made, tiles)
    return collection


def read_texts(source: Path | str, texts: Iterable[LevelText]) -> list[Level]:
    """The classic levels of `texts`, in the order given."""
    collection = Collection()
    _read_all(source, texts, collection)
    return collection.without_problems().levels


def _read_all(source: Path | str, texts: Iterable[LevelText], collection: Collection) -> None:
    found_before = len(collection.levels) + len(collection.problems)
    is_folder = isinstance(source, Path) and source.is_dir()
    for text in texts:
        levels, before, start = len(collection.levels), len(collection.problems), ""
        try:
            if text.size > MAX_FILE_BYTES:
                limit = f"the limit of {MAX_FILE_BYTES // 10**6} MB"
                raise FormError(1, f"the file is over {limit}; split it")
            content = text.read()
            size, start = len(content), _start_of(content)
            notes, drafts = drafts_in(content, collection.tiles)
            del content  # a large file's lines take less room than it does
            try:
                _read_drafts(drafts, text, Expander(size), collection)
            finally:
                collection.notes += map(without_controls, notes)
        except FormError as error:
            collection.problems.append(Problem(text.file, error.line, str(error)))
        problems = sorted(collection.problems[before:])
        # A folder may hold other files, which are passed over unless they look like levels.
        has_failed = len(collection.levels) == levels and (problems or not is_folder)
        if has_failed and not is_json(start) and (unread := unread_form(start)):
            problems = [Problem(text.file, unread.line, str(unread))]
        collection.problems[before:] = problems
        if len(collection.levels) > MAX_LEVELS:
            raise SokobanError(f"{source} has more than {MAX_LEVELS:,} levels. Use a part of it.")
    if len(collection.levels) + len(collection.problems) == found_before:
        where = "in its .txt, .xsb, .sok, .slc or JSON files" if is_folder else "in it"
        collection.problems.append(Problem(str(source), 1, f"there are no levels {where}"))


def _start_of(content: str | bytes) -> str:
    start = content[:1000]
    return (start if isinstance(start, str) else start.decode(errors="replace")).lstrip("\ufeff")


def _read_drafts(
    drafts: Iterable[Draft], text: LevelText, expander: Expander, collection: Collection
) -> None:
    batch: list[tuple[Level, Sequence[int]]] = []
    try:
        for draft in drafts:
            name = without_controls(text.prefix + draft.name)
            try:
                board, lines = plain_board(draft, expander, collection.tiles)
                batch.append((_level(name, board, draft.notes, expander, collection.tiles), lines))
            except FormError as error:
                collection.problems.append(_problem(text.file, error.line, name, str(error)))
            if len(batch) == _BATCH:
                _keep_playable(batch, text.file, collection)
            if len(collection.problems) >= MAX_PROBLEMS:
                raise FormError(draft.lines[-1], "there are too many problems to read further")
            if len(collection.levels) > MAX_LEVELS:
                return
    finally:
        _keep_playable(batch, text.file, collection)


def _level(
    name: str, board: str, notes: tuple[str, ...], expander: Expander, tiles: Tiles | None
) -> Level:
    notes = tuple(map(without_controls, notes))
    if notes and tiles is None:  # under other rules, saved moves stay among the notes
        return Level(name, board, *take_solutions(board, notes, expander))
    return Level(name, board, notes, tiles=tiles)


def _keep_playable(
    batch: list[tuple[Level, Sequence[int]]], file: str, collection: Collection
) -> None:
    """Empty `batch` into the collection's levels and problems."""
    _, faults = grids_of([level.board for level, _ in batch], collection.tiles)
    boards_before = len(collection.levels) + len(collection.unplayable)
    for fault in reversed(faults):
        level, lines = batch.pop(fault.board)
        collection.unplayable[boards_before + fault.board] = level, fault.cause
        collection.problems.append(_problem(file, lines[fault.row], level.name, fault.cause))
    collection.levels += [level for level, _ in batch]
    batch.clear()


def _problem(file: str, line: int, name: str, cause: str) -> Problem:
    return Problem(file, line, f"level '{name[:80]}' cannot be played: {cause}")


# Writing, in the plain form that both players read.


def plain_text(levels: Iterable[Level], header: str = "") -> str:
    """Each board follows a `; name` line and is followed by its notes; `header` comes first."""
    levels = list(levels)
    blocks = [_comments(header.splitlines())] if header else []
    is_repeated = len(levels) > 1 and len({level.name for level in levels}) == 1
    for number, level in enumerate(levels, 1):
        name = without_controls(level.name).strip() or str(number)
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
    return "".join(f"; {without_controls(line).strip()}".rstrip() + "\n" for line in lines)
