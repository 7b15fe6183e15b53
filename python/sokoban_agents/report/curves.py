"""How a run's episodes went, boiled down to a fixed size however long its log is."""

import functools
import io
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from sokoban_agents.errors import SokobanError
from sokoban_agents.game.settings import REWARD_TERMS, GameSettings
from sokoban_agents.runs.folder import read_validation
from sokoban_agents.runs.run import Run

MEASURES = ("accuracy", "solved", "reward", "steps")
LEARNED = 0.9

_BINS = 2_000
_CHUNK_BYTES = 2**22
_STRETCH = 100  # logged episodes; a shorter streak at the end of a run may be luck
_TERMS = [f"reward_{term}" for term in REWARD_TERMS]
_COLUMNS = ["episode", "total_steps", *MEASURES]
_TAGS = {
    "solved": "Sokoban/Solve Rate",
    "reward": "Environment/Cumulative Reward",
    "steps": "Environment/Episode Length",
    **{f"reward_{term}": f"Reward/{term}" for term in REWARD_TERMS},
}


@dataclass(frozen=True)
class Curve:
    """Means over successive stretches of a run, by the episode log's column names."""

    columns: dict[str, Any] = field(default_factory=dict)
    counts: Any = field(default_factory=lambda: np.zeros(0))
    """How much each stretch weighs."""
    settings: GameSettings = field(default_factory=GameSettings)
    validation: dict[int, float] = field(default_factory=dict)
    """The solve rate on the validation levels, by step."""

    def has(self, column: str) -> bool:
        return column in self.columns and bool(np.isfinite(self.columns[column]).any())

    def coarser(self, column: str, points: int) -> Any:
        """A column in at most so many points, each of about as many stretches."""
        return self._means(column, np.linspace(0, len(self.counts), points, endpoint=False))

    def binned(self, column: str, along: str, edges: Any) -> tuple[Any, Any]:
        """The means of two columns between `edges` of the second one, which comes first."""
        starts = np.searchsorted(self.columns[along], edges[:-1])
        x, y = (self._means(one, starts[starts < len(self.counts)]) for one in (along, column))
        return x[np.isfinite(y)], y[np.isfinite(y)]

    def _means(self, column: str, starts: Any) -> Any:
        starts = np.unique(starts.astype(int))
        weights = self.counts * np.isfinite(self.columns[column])
        sums = np.add.reduceat(np.nan_to_num(self.columns[column]) * weights, starts)
        return _ratio(sums, np.add.reduceat(weights, starts))

    def term(self, term: str) -> float | None:
        """What a reward term paid in the average episode."""
        column = f"reward_{term}"
        return float(self.coarser(column, 1)[0]) if self.has(column) else None

    def learned_at(self) -> int | None:
        """The episode from which it kept solving `LEARNED` of its episodes, if there is one."""
        if not (self.has("episode") and self.has("solved")):
            return None
        # Where the running shortfall peaks, every stretch that starts there reaches the mark.
        shortfall = np.cumsum([0, *((LEARNED - self.columns["solved"]) * self.counts)])
        start = int(shortfall.argmax())
        lasted = self.counts[start:].sum() >= min(_STRETCH, self.counts.sum() / 4)
        return round(self.columns["episode"][start]) if lasted else None


def read_curve(folder: Path) -> Curve:
    """From the episode log, or else from TensorBoard events. Empty if the run left neither."""
    if not (run := Run.at(folder)):
        return Curve()
    return replace(_of_training(run), validation=read_validation(folder))


def _of_training(run: Run) -> Curve:
    log = run.episode_log
    if not log or (episodes := _count_lines(log) - 1) < 1:
        return _from_events(run)
    try:
        return _from_log(log, episodes, run.settings)
    except ValueError:
        raise SokobanError(f"{log} is damaged. Delete it to use the TensorBoard curves.") from None


def _from_log(log: Path, episodes: int, settings: GameSettings) -> Curve:
    bins = min(episodes, _BINS)
    with log.open(encoding="utf-8-sig") as file:
        header = file.readline().strip().split(",")
    columns = [*_COLUMNS, *(term for term in _TERMS if term in header)]  # older logs have fewer
    sums, counts = np.zeros((2, len(columns), bins))
    done = 0
    for table in _tables(log, [header.index(column) for column in columns]):
        table = table[:, : episodes - done]  # the run may still be going
        named = dict(zip(columns, table, strict=True))
        named["steps"][named["solved"] == 0] = settings.max_steps  # even if a deadlock cut it short
        places = np.arange(done, done := done + table.shape[1]) * bins // episodes
        for index, column in enumerate(table):
            sums[index] += np.bincount(places, np.nan_to_num(column), bins)
            counts[index] += np.bincount(places, np.isfinite(column), bins)
    return Curve(dict(zip(columns, _ratio(sums, counts), strict=True)), counts[0], settings)


def _tables(log: Path, wanted: list[int]) -> Iterator[Any]:
    """These columns of the log, a few megabytes at a time."""
    with log.open("rb") as file:
        file.readline()
        while chunk := file.read(_CHUNK_BYTES) + file.readline():
            whole = chunk[: chunk.rfind(b"\n") + 1]  # a killed run leaves half a line
            filled = whole.replace(b",,", b",nan,").replace(b",,", b",nan,")
            if filled.strip():
                yield np.loadtxt(io.BytesIO(filled), delimiter=",", usecols=wanted, ndmin=2).T


def _count_lines(path: Path) -> int:
    with path.open("rb") as file:
        chunks = iter(functools.partial(file.read, _CHUNK_BYTES), b"")
        return sum(chunk.count(b"\n") for chunk in chunks)


def _from_events(run: Run) -> Curve:
    curves = run.events.curves
    found = {column: curves[tag] for column, tag in _TAGS.items() if tag in curves}
    steps = sorted({step for curve in found.values() for step in curve})
    columns = {
        column: np.array([curve.get(step, np.nan) for step in steps])
        for column, curve in found.items()
    }
    # The points are evenly spaced in steps, so those with short episodes stand for more of them.
    lengths = np.fmax(columns.get("steps", np.ones(len(steps))), 1)
    episodes = np.fmax(np.diff([0, *steps]), 1) / lengths
    return Curve(columns | {"total_steps": np.array(steps, float)}, episodes, run.settings)


def _ratio(sums: Any, counts: Any) -> Any:
    return np.divide(sums, counts, out=np.full(sums.shape, np.nan), where=counts > 0)
