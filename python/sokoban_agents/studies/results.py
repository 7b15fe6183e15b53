"""A study's results over its seeds, and the `summary.json` that holds them."""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from sokoban_agents.errors import SokobanError
from sokoban_agents.evaluation.intervals import interval
from sokoban_agents.evaluation.result import RATES, Trial
from sokoban_agents.files import write_whole
from sokoban_agents.runs.run import RunFacts
from sokoban_agents.serialize import check_format, format_header
from sokoban_agents.studies.config import Published
from sokoban_agents.studies.given import GivenModel
from sokoban_agents.studies.measuring import Exam, LevelMeasures, Measurement, read_measurement

STUDY_FILE = "summary.json"
STUDY_VERSION = 1

_ACRONYMS = ("dqn", "poca", "ppo", "reinforce", "sac", "sarsa")
_TITLES = {
    "imitation": "Imitation",
    "profit_sharing": "Profit Sharing",
    "q_learning": "Q-learning",
    "push_q": "Q-learning over pushes",
}


class Score(BaseModel):
    """One row's measures on one level set, over its seeds."""

    maps: str
    exam: str
    """Alike for scores on the same levels and terms."""
    env: str
    trial: Trial
    levels: int
    seeds: list[int]
    seen_levels: int | None
    is_own: bool = False
    """Whether these were asked for as the run's training maps, so that their overlap is no leak."""
    solve_rate: float
    win_rate: float | None
    accuracy: float | None
    pooled_win_rate: float | None
    intervals: dict[str, tuple[float, float]]
    moves: tuple[float, float] | None
    """The mean and standard deviation over solved episodes; `pushes` likewise."""
    pushes: tuple[float, float] | None
    by_pushes: bool = False
    files: list[Path] = Field(default_factory=list)
    random: "Score | None" = None
    measurements: list[Measurement] = Field(default_factory=list, exclude=True, repr=False)


class Row(BaseModel):
    """One agent in one setting."""

    agent: str
    setting: str = ""
    learner: str
    group: str = ""
    note: str = ""
    published: Published = Published()
    runs: list[RunFacts]
    scores: dict[str, Score]
    model: GivenModel | None = None
    """What was tested, if the study did not train it."""
    is_run: bool = Field(False, exclude=True)
    """Whether `agent` is only the name of a run's folder."""

    @property
    def name(self) -> str:
        if self.is_run:
            learner = title_of(self.learner)
            return learner if self.agent == self.learner else f"{learner} ({self.agent})"
        return f"{self.agent}, {self.setting}" if self.setting else self.agent

    def mean(self, fact: str) -> float | None:
        """One of `RunFacts`' numbers, over the runs that have steps to show."""
        known = [getattr(run, fact) for run in self.runs if run.steps and not run.error]
        return float(np.mean(known)) if known and None not in known else None


class Results(BaseModel):
    """What a report shows."""

    title: str
    description: str = ""
    source: str = "Published"
    ranked: bool = False
    curves: str | None = None
    level_sets: list[str]
    rows: list[Row]

    def rows_on(self, level_set: str) -> list[Row]:
        """The rows tested on a level set: best first, if the study ranks them."""
        rows = [row for row in self.rows if level_set in row.scores]
        if self.ranked:
            rows.sort(key=lambda row: -row.scores[level_set].solve_rate)
        return rows


def title_of(learner: str) -> str:
    name = learner.partition("+")[0]
    return _TITLES.get(name) or (name.upper() if name in _ACRONYMS else name.rpartition(":")[2])


def facts_of_given(folder: Path, learner: str, seed: int, error: str | None = None) -> RunFacts:
    facts = RunFacts(folder=folder, agent=learner, seed=seed, finished=True, error=error)
    return facts.model_copy(update={"stop_reason": "came trained"})


def score_of(exam: Exam, measurements: Sequence[Measurement], files: Sequence[Path] = ()) -> Score:
    """Join the seeds' measurements."""
    levels = [level for measurement in measurements for level in measurement.levels]
    means: dict[str, Any] = dict.fromkeys(RATES)
    intervals = {}
    for rate in RATES:
        table = rate_table(measurements, rate)
        if (known := table[:, ~np.isnan(table).any(axis=0)]).size:
            means[rate] = known.mean()
            if known.shape[1] > 1:
                intervals[rate] = interval(known)
            elif rate != "accuracy":  # on one level, it is the episodes that could have differed
                episodes = exam.trial.episodes
                intervals[rate] = interval(np.arange(episodes) < np.round(known * episodes))
    pooled = [won for one in measurements if (won := _pooled_win_rate(one.levels)) is not None]
    seen = [one.seen_levels for one in measurements if one.seen_levels is not None]
    return Score(
        maps=exam.maps,
        exam=exam.key,
        env=exam.env,
        trial=exam.trial,
        levels=len(measurements[0].levels),
        seeds=[measurement.trial.seed for measurement in measurements],
        seen_levels=max(seen, default=None),
        is_own=exam.is_own,
        by_pushes=exam.by_pushes,
        pooled_win_rate=float(np.mean(pooled)) if pooled else None,
        intervals=intervals,
        moves=_spread(levels, "moves"),
        pushes=_spread(levels, "pushes"),
        files=list(files),
        measurements=list(measurements),
        **means,
    )


def rate_table(measurements: Sequence[Measurement], rate: str) -> Any:
    """One of `RATES`, seeds by levels, with NaN where the optimal reward is unknown."""
    return np.array([[getattr(level, rate) for level in one.levels] for one in measurements], float)


def write_results(folder: Path, results: Results) -> None:
    """Write `summary.json`. Its paths are relative, so a study's folder can be moved."""

    def relative(path: Path) -> str:
        return path.relative_to(folder).as_posix()

    stored = format_header("study", STUDY_VERSION) | results.model_dump()
    write_whole(folder / STUDY_FILE, json.dumps(stored, indent=1, default=relative) + "\n")


def read_results(folder: Path) -> Results:
    """The results of the study in `folder`, with the measurements behind them."""
    path = folder / STUDY_FILE
    try:
        results = Results(
            **check_format(json.loads(path.read_bytes()), "study", STUDY_VERSION, path)
        )
    except ValueError:
        raise SokobanError(f"{path} is damaged. Run the study again to rewrite it.") from None
    for row in results.rows:
        for run in row.runs:
            run.folder = folder / run.folder
        for score in row.scores.values():
            for one in filter(None, (score, score.random)):
                one.files = [folder / file for file in one.files]
                one.measurements = [read_measurement(file) for file in one.files]
    return results


def _pooled_win_rate(levels: Sequence[LevelMeasures]) -> float | None:
    episodes = sum(level.pooled_episodes for level in levels)
    return sum(level.pooled_wins for level in levels) / episodes if episodes else None


def _spread(levels: Sequence[LevelMeasures], count: str) -> tuple[float, float] | None:
    episodes = sum(level.solved_episodes for level in levels)
    if not episodes:
        return None
    total, squares = map(sum, zip(*(getattr(level, count) for level in levels), strict=True))
    return total / episodes, math.sqrt(squares * episodes - total**2) / episodes
