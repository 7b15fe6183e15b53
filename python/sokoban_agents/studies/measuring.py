"""Testing one model on one level set, with the result kept in a file."""

import functools
import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from sokoban_agents.errors import SokobanError
from sokoban_agents.evaluation.failures import Failure
from sokoban_agents.evaluation.leaks import seen_levels
from sokoban_agents.evaluation.result import Benchmark, Evaluation, LevelResult, Trial
from sokoban_agents.files import write_whole
from sokoban_agents.game.measures import default_reward, is_win
from sokoban_agents.levels import Level
from sokoban_agents.models.loading import load_model
from sokoban_agents.models.table import RANDOM, RandomPolicy
from sokoban_agents.serialize import check_format, format_header
from sokoban_agents.studies.given import GivenModel

MEASUREMENT_VERSION = 1

Sums = tuple[int, int]
"""Of some counts, and of their squares."""


class LevelMeasures(BaseModel):
    """One model on one level. `moves` and `pushes` cover its solved episodes."""

    name: str
    board: str
    solve_rate: float
    win_rate: float | None
    accuracy: float | None
    pooled_wins: int
    pooled_episodes: int
    solved_episodes: int
    moves: Sums
    pushes: Sums
    trace: str
    ending: Literal["won", "solved", "failed"]
    """How the episode in `trace` ended."""
    failure: Failure | None = None
    """This and the rest are as in `LevelResult`. The first release's files lack them."""
    fatal_move: int | None = None
    rescue: str | None = None
    best_moves: int | None = None
    blocked_share: float | None = None


class Measurement(BaseModel):
    """One model on one level set."""

    env: str
    trial: Trial
    seen_levels: int | None
    levels: list[LevelMeasures]


@dataclass(frozen=True)
class Exam:
    """Levels, and the terms on which a model plays them."""

    name: str
    maps: str
    levels: tuple[Level, ...]
    trial: Trial
    stay: bool
    env: str
    is_own: bool = False
    by_pushes: bool = False

    @cached_property
    def key(self) -> str:
        """Alike for exams that give the same results."""
        boards = [(level.name, level.board) for level in self.levels]
        terms = [self.trial.model_dump(exclude_defaults=True), self.stay, self.env]
        return digest([boards, *terms, *["pushes"] * self.by_pushes])


def digest(values: Any) -> str:
    """A short name for plain values, which changes when they do."""
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=str).encode()).hexdigest()[:10]


def measure(model: Path | GivenModel | None, exam: Exam, seed: int = 0) -> Measurement:
    """Test a run's model or a given one, or random play if there is none."""
    if isinstance(model, GivenModel):
        policy, trained_on = model.load(), model.trained_on or None
    else:
        random = {"stay": exam.stay, "actions": "pushes" if exam.by_pushes else "moves"}
        policy, trained_on = load_model(model) if model else load_model(RANDOM, random), None
    policy.view_of(exam.levels)  # refuse a misfit before the solver starts
    benchmark, trial = _benchmark(exam.levels), exam.trial.model_copy(update={"seed": seed})
    played = benchmark.evaluate(policy, trial, exam.env, diagnose=model is not None)
    learned = not isinstance(policy, RandomPolicy)
    seen = seen_levels(policy.file, benchmark.levels, trained_on) if learned else 0
    return measurement_of(played, benchmark.levels, trial, exam.env, seen)


def measurement_of(
    played: Evaluation, levels: Sequence[Level], trial: Trial, env: str, seen: int | None
) -> Measurement:
    measures = [_condensed(*pair) for pair in zip(levels, played.levels, strict=True)]
    return Measurement(env=env, trial=trial, seen_levels=seen, levels=measures)


def write_measurement(path: Path, measurement: Measurement) -> None:
    """Keep a measurement, so that a study need not take it again."""
    stored = format_header("measurement", MEASUREMENT_VERSION) | measurement.model_dump()
    write_whole(path, json.dumps(stored))


def read_measurement(path: Path) -> Measurement:
    """What `write_measurement` kept."""
    try:
        stored = json.loads(path.read_bytes())
        return Measurement(**check_format(stored, "measurement", MEASUREMENT_VERSION, path))
    except ValueError:
        raise SokobanError(f"{path} is damaged. Delete it, and run the study again.") from None


@functools.lru_cache(maxsize=8)
def _benchmark(levels: tuple[Level, ...]) -> Benchmark:
    return Benchmark(levels)


def _condensed(level: Level, result: LevelResult) -> LevelMeasures:
    solved = [outcome for outcome in result.outcomes if outcome.solved]
    first, optimal = result.outcomes[0], result.optimal
    won = optimal is not None and is_win(default_reward(*first), first.solved, optimal)
    return LevelMeasures(
        name=level.name,
        board=level.board,
        solve_rate=result.solve_rate,
        win_rate=result.win_rate,
        accuracy=result.accuracy,
        pooled_wins=result.pooled_wins,
        pooled_episodes=len(result.pooled_accuracies),
        solved_episodes=len(solved),
        moves=_sums([outcome.steps for outcome in solved]),
        pushes=_sums([outcome.pushes for outcome in solved]),
        trace=result.trace,
        ending="won" if won else "solved" if first.solved else "failed",
        failure=result.failure,
        fatal_move=result.fatal_move,
        rescue=result.rescue,
        best_moves=result.best_moves,
        blocked_share=result.blocked_share,
    )


def _sums(counts: Sequence[int]) -> Sums:
    return sum(counts), sum(count * count for count in counts)
