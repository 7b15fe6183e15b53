"""Playtest a designer's levels: solvable or not, how long, how hard, and in what order."""

from collections import Counter
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field

from sokoban_agents.config import Section, validated
from sokoban_agents.envs.game import Game, GameSource, open_game
from sokoban_agents.errors import SokobanError
from sokoban_agents.files import check_free, given_path, write_whole
from sokoban_agents.levels import WALL, Level, level_key
from sokoban_agents.levels.files import plain_text, read_collection
from sokoban_agents.levels.sources import LevelSource
from sokoban_agents.parallel import check_jobs, in_order
from sokoban_agents.playtesting.difficulty import difficulty
from sokoban_agents.playtesting.reasons import plain_cause, why_unsolvable
from sokoban_agents.progress import bar
from sokoban_agents.text import Part, Shown, Table, counted

Status = Literal["solvable", "undecided", "unsolvable"]
STATUSES: tuple[Status, ...] = ("solvable", "undecided", "unsolvable")


_BY_LENGTH = "In a custom game, difficulty goes by length alone, and was not checked on people."
_OTHER_FORMATS = (".slc", ".xml", ".json", ".jsonl", ".zip", ".gz", ".html")
_MOST_IN_A_NOTEBOOK = 50
_MOST_MOVES_ON_THE_PAGE = 5_000


@dataclass(frozen=True)
class PlaytestedLevel:
    """docs/guides/playtesting.md explains each field."""

    level: Level = field(repr=False)
    name: str
    status: Status
    reason: str | None = None
    solution: str | None = None
    moves: int | None = None
    pushes: int | None = None
    optimal: bool = False
    difficulty: float | None = None
    same_as: str | None = None

    def to_dict(self) -> dict[str, Any]:
        return {one.name: getattr(self, one.name) for one in fields(self) if one.name != "level"}


@dataclass(repr=False)
class Playtest(Shown):
    """`levels` are in the order that they were given."""

    levels: list[PlaytestedLevel]
    played: Game
    header: list[str]
    """The collection's own notes, such as its title and terms."""
    notes: list[str]

    @property
    def game(self) -> str:
        return self.played.name

    def to_dict(self) -> dict[str, Any]:
        """What `sokoban playtest --json` prints."""
        levels = [one.to_dict() for one in self.levels]
        return {"game": self.game, "levels": levels, "notes": self.notes}

    def sorted_levels(self) -> list[Level]:
        """From easy to hard, then the undecided, and last the unsolvable."""
        order = sorted(
            self.levels, key=lambda one: (STATUSES.index(one.status), one.difficulty or 0)
        )
        return [one.level for one in order]

    def write_sorted(self, path: str | Path, *, force: bool = False) -> None:
        """Write those levels with their titles and notes. Only `force` replaces a file."""
        target = check_pack(path, force)
        write_whole(target, plain_text(self.sorted_levels(), "\n".join(self.header)))

    def write_report(self, path: str | Path) -> None:
        """Write a page with the curve of difficulty, and each solution to step through."""
        from sokoban_agents.evaluation.results import Frames, frames_of  # these are slow to load
        from sokoban_agents.report.folder import check_page, write_page
        from sokoban_agents.report.page import template
        from sokoban_agents.report.replays import legend

        page = check_page(path)
        solved = [one for one in self.levels if one.solution]
        moves = [(one.solution or "")[:_MOST_MOVES_ON_THE_PAGE] for one in solved]
        played = iter(frames_of(self.played, [one.level for one in solved], moves))
        boards = [next(played) if one.solution else [_walled(one.level)] for one in self.levels]
        text = template("playtest.html", __package__).render(
            playtest=self,
            frames=[Frames.of(one) for one in boards],
            most_moves=_MOST_MOVES_ON_THE_PAGE,
            legend=legend(self.played.tiles),
        )
        write_page(page, text)

    def tally(self) -> str:
        counts = Counter(one.status for one in self.levels)
        words = [f"{counts[status]:,} {status}" for status in STATUSES if counts[status]]
        if repeats := sum(one.same_as is not None for one in self.levels):
            words.append(counted(repeats, "repeat"))
        return f"{counted(len(self.levels), 'level')}: {', '.join(words)}."

    def parts(self, most: int | None = None) -> list[Part]:
        """The table, each reason and the tally, for the first `most` levels."""
        shown = self.levels[:most]
        headings = ["level", "status", "moves", "pushes", "fewest", "difficulty", "same as"]
        rows = [_row(one) for one in shown] + [["...", *[""] * 6]] * (len(shown) < len(self.levels))
        reasons = [f"{one.name}: {one.reason}" for one in shown if one.reason]
        return [Table(headings, rows), *reasons, self.tally()]

    def _parts(self) -> list[Part]:
        return self.parts(_MOST_IN_A_NOTEBOOK)


def check_pack(path: str | Path, force: bool) -> Path:
    """Where a sorted collection may be written."""
    target = given_path(path)
    if target.suffix.lower() in _OTHER_FORMATS:
        raise SokobanError(
            f"The sorted levels are plain text, unlike {target.name}. End the name in .txt."
        )
    check_free(target, force)
    return target


def _walled(level: Level) -> str:
    """The board as a rectangle. It may be one that cannot be played, and so has no grid."""
    rows = level.board.split("\n")
    return "\n".join(row.lstrip().rjust(len(row), "#").ljust(level.shape[1], "#") for row in rows)


def _row(one: PlaytestedLevel) -> list[str]:
    figures = ["-"] * 4
    if one.status == "solvable":
        fewest = "yes" if one.optimal else "not known"
        figures = [str(one.moves), str(one.pushes), fewest, f"{one.difficulty:.0f}"]
    return [one.name, one.status, *figures, one.same_as or ""]


class _Limits(Section):
    max_seconds: float = Field(gt=0)


def playtest(
    levels: LevelSource,
    *,
    env: GameSource = None,
    max_seconds: float = 10.0,
    jobs: int = 1,
    encoding: str | None = None,
    progress: bool = True,
) -> Playtest:
    """Find whether each level can be solved, in how few moves, and how hard people will find it.

    Args:
        levels: A path, a bundled name, board text, a `Level`, or any iterable of those.
        env: The player whose rules count. By default the built one, if any.
        max_seconds: About how long to search each level, and again to explain an unsolvable one.
            No clock is read, so a slower machine takes longer and gives the same result.
        jobs: Levels to search at once, each on a core of its own.
        encoding: That of the level files, if it is not UTF-8.
        progress: Show a bar in a terminal or a notebook, if it takes a while.
    """
    check_jobs(jobs)
    seconds = validated(_Limits, {"max_seconds": max_seconds}, "playtest").max_seconds
    game = open_game(env, prefer_mirror=True)
    collection = read_collection(levels, encoding=encoding, game=game)
    if len(collection.problems) > len(collection.unplayable):  # some of the text cannot be read
        collection.without_problems()
    tested: list[PlaytestedLevel] = []
    first_names: dict[object, str] = {}
    with bar("Playtesting.", progress) as show:
        for one in in_order(lambda level: _test(game, level, seconds), collection.levels, jobs):
            key = _identity(game, one.level)
            tested.append(replace(one, same_as=first_names.get(key)))
            first_names.setdefault(key, one.name)
            show(len(tested) / len(collection.levels), counted(len(tested), "level"))
    for place, (level, cause) in sorted(collection.unplayable.items()):
        reason = f"It cannot be played: {cause}."
        tested.insert(place, PlaytestedLevel(level, level.name, "unsolvable", reason))
    return Playtest(tested, game, collection.notes, [] if game.is_classic else [_BY_LENGTH])


def _test(game: Game, level: Level, seconds: float) -> PlaytestedLevel:
    if game.is_classic and (cause := plain_cause(level.grid)):  # however large the level is
        return PlaytestedLevel(level, level.name, "unsolvable", cause)
    found = game.short_solution(level, "", seconds)
    if found.status == "unsolvable":
        return PlaytestedLevel(
            level, level.name, "unsolvable", why_unsolvable(game, level, seconds)
        )
    if found.solution is None:
        reason = f"The search gave up. Raise --max-seconds, which was {seconds:g}."
        return PlaytestedLevel(level, level.name, "undecided", reason)
    return PlaytestedLevel(
        level,
        level.name,
        "solvable",
        reason=None if found.solution else "It is solved before the first move.",
        solution=found.solution,
        moves=found.moves,
        pushes=found.pushes,
        optimal=found.optimal,
        difficulty=difficulty(level, found.solution, game.is_classic),
    )


def _identity(game: Game, level: Level) -> object:
    """Equal for repeats. A turned level is one only where the rules have no direction."""
    if game.is_symmetric:
        return level_key(level)
    rows, columns = np.nonzero(level.grid & WALL == 0)
    return game.text(level.grid[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1])
