"""What a playtest found, as a table, a sorted collection and a page."""

from collections import Counter
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal

from sokoban_agents.envs.game import Game
from sokoban_agents.errors import SokobanError
from sokoban_agents.files import check_free, given_path, write_whole
from sokoban_agents.levels import Level
from sokoban_agents.levels.files import plain_text
from sokoban_agents.text import Part, Shown, Table, counted

Status = Literal["solvable", "undecided", "unsolvable"]
STATUSES: tuple[Status, ...] = ("solvable", "undecided", "unsolvable")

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
