"""Measuring a model on a set of levels. docs/guides/evaluation.md defines each measure."""

import itertools
import logging
import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from operator import attrgetter
from statistics import fmean
from typing import Any, Literal

import numpy as np
from pydantic import Field

from sokoban_agents.config import Section, validated
from sokoban_agents.envs.game import MIRROR
from sokoban_agents.evaluation.failures import (
    FAILURES,
    Diagnosis,
    Episode,
    Failure,
    diagnose,
    retraced,
)
from sokoban_agents.evaluation.intervals import interval
from sokoban_agents.evaluation.playing import Outcome, Quota, play_quota
from sokoban_agents.evaluation.wandering import wander
from sokoban_agents.game.measures import accuracy, default_reward, is_win, unsolved_levels
from sokoban_agents.game.settings import GameSettings
from sokoban_agents.levels import BOX, pack, read_levels
from sokoban_agents.levels.sources import LevelSource
from sokoban_agents.models.forms import Form
from sokoban_agents.models.loading import ModelSource, load_model
from sokoban_agents.models.policy import Policy
from sokoban_agents.models.table import RandomPolicy
from sokoban_agents.parallel import check_jobs, in_order
from sokoban_agents.progress import OnProgress, silence
from sokoban_agents.solver.solve import best_lengths, reward_of

POOLED_STEPS = 1_000
RATES = ("solve_rate", "win_rate", "accuracy")

_RANDOM_EPISODES = 20_000
_SOLVED, _IS_SOLVED = Diagnosis(), attrgetter("solved")


class Trial(Section):
    """How a model is tried. Headline figures use these defaults."""

    episodes: int = Field(20, ge=1, le=100_000)
    """For each level. A model that does not sample plays every one alike, so it plays once."""
    max_steps: int = 200
    greedy: bool = False
    mask: Literal["none", "blocked", "deadlock"] = "none"
    end_on_deadlock: bool = False
    """Saves wandering in lost positions. It changes no solve rate, but shortens pooled failures."""
    seed: int = Field(0, ge=0)


@dataclass(frozen=True)
class LevelResult:
    """One level's measures. Those that need `optimal` are None without it."""

    name: str
    size: tuple[int, int]
    boxes: int
    optimal: float | None
    solve_rate: float
    win_rate: float | None
    accuracy: float | None
    trace: str
    outcomes: list[Outcome] = field(repr=False)
    """The episodes behind the three rates."""
    pooled_wins: int = field(repr=False)
    pooled_accuracies: list[float] = field(repr=False)
    """The accuracy of each episode in the first `POOLED_STEPS` steps."""
    failure: Failure | None = None
    """How the episode in `trace` failed: `deadlock`, `loop` or `timeout`. None if it is solved."""
    fatal_move: int | None = None
    """For a deadlock, the index in `trace` of the move that left no solution, if that is proved."""
    rescue: str | None = None
    """A solution from just before the fatal move, or else from where a failed episode ended."""
    best_moves: int | None = None
    """The length of the shortest solution."""

    @property
    def blocked_share(self) -> float:
        """The share of its episodes' moves that moved nothing."""
        return sum(one.blocked for one in self.outcomes) / sum(one.steps for one in self.outcomes)


@dataclass(frozen=True)
class Evaluation:
    """A model's results, level by level."""

    label: str
    levels: list[LevelResult]

    def rates(self, measure: str) -> list[float]:
        """One of `RATES`, for each level that has it."""
        return [rate for level in self.levels if (rate := getattr(level, measure)) is not None]

    def mean(self, measure: str) -> float | None:
        """One of `RATES`, with every level weighing the same."""
        return fmean(rates) if (rates := self.rates(measure)) else None

    @property
    def solve_rate(self) -> float:
        """The share of episodes that end solved, with every level weighing the same."""
        return fmean(self.rates("solve_rate"))

    @property
    def win_rate(self) -> float | None:
        """The share that end solved within the margin of the optimal reward."""
        return self.mean("win_rate")

    @property
    def accuracy(self) -> float | None:
        """Reward as a share of the optimal one."""
        return self.mean("accuracy")

    @property
    def intervals(self) -> dict[str, tuple[float, float]]:
        """The 95% interval of each of those three, by its name."""
        return {name: interval(sample) for name in RATES if (sample := self._sample(name))}

    def _sample(self, measure: str) -> Sequence[float]:
        """What an interval resamples: the levels' rates, or a lone level's episodes."""
        if len(rates := self.rates(measure)) != 1:
            return rates
        level = next(one for one in self.levels if getattr(one, measure) is not None)
        wins, accuracies = _judged(level.outcomes, level.optimal)
        each = (list(map(_IS_SOLVED, level.outcomes)), wins, accuracies)
        return each[RATES.index(measure)]

    @property
    def pooled_win_rate(self) -> float | None:
        """Wins over episodes, in which quickly won levels weigh the most."""
        episodes = sum(len(level.pooled_accuracies) for level in self.levels)
        return sum(level.pooled_wins for level in self.levels) / episodes if episodes else None

    @property
    def failures(self) -> dict[str, float]:
        """The share of levels whose first episode ended in each kind of failure."""
        counts = Counter(level.failure for level in self.levels)
        return {kind: counts[kind] / len(self.levels) for kind in FAILURES}

    @property
    def blocked_share(self) -> float:
        """The share of moves that moved nothing, with every level weighing the same."""
        return fmean(level.blocked_share for level in self.levels)

    def measures(self) -> dict[str, Any]:
        """The means and their 95% intervals."""
        means = {name: self.mean(name) for name in RATES}
        return means | {"pooled_win_rate": self.pooled_win_rate, "intervals": self.intervals}

    def as_json(self) -> dict[str, Any]:
        """What `sokoban evaluate --json` prints."""
        hidden = ("outcomes", "pooled_wins", "pooled_accuracies")
        levels = [
            {key: value for key, value in vars(level).items() if key not in hidden}
            for level in self.levels
        ]
        why = {"failures": self.failures, "blocked_share": self.blocked_share}
        return {"model": self.label, **self.measures(), **why, "levels": levels}


class Benchmark:
    """Levels with their optimal rewards, found once however many models are measured.

    `solver_seconds` is the time for each level's, and again for each diagnosis. With 0 the solver
    is never asked. It searches `jobs` levels at once.
    """

    def __init__(
        self,
        levels: LevelSource,
        solver_seconds: float = 2.0,
        on_progress: OnProgress = silence,
        *,
        jobs: int = 1,
    ) -> None:
        check_jobs(jobs)
        self._jobs = jobs
        self.levels, self._seconds = unsolved_levels(read_levels(levels)), solver_seconds
        self._packed = packed = pack(self.levels)
        self._sizes = list(map(tuple, packed.shapes.tolist()))
        self._boxes = np.add.reduceat(packed.cells & BOX != 0, packed.starts[:-1]).tolist()
        self._best: list[tuple[int, int] | None] = [None] * len(self.levels)
        if solver_seconds:
            self._best = best_lengths(self.levels, solver_seconds, on_progress, jobs)
        self.optimal = list(map(reward_of, self._best))
        if solver_seconds and (unknown := self.optimal.count(None)):
            logging.getLogger(__name__).warning(
                "No optimal reward for %d of the levels, the first being %r: unsolvable, or not "
                "solved in %g s. They count in the solve rate only.",
                *(unknown, self.levels[self.optimal.index(None)].name, solver_seconds),
            )

    def evaluate(
        self,
        policy: ModelSource,
        trial: Trial | None = None,
        env: str = MIRROR,
        on_progress: OnProgress = silence,
        *,
        diagnose: bool = True,
    ) -> Evaluation:
        """Play `policy` on every level. Without `diagnose`, only the detector finds deadlocks."""
        policy, trial = load_model(policy), trial or Trial()
        # A step of an outside policy may be dear, so it plays no extra episodes to fill the pool.
        return self._evaluate(policy, trial, env, on_progress, diagnose, not policy.is_outside)

    def _random_play(self, beside: Policy, trial: Trial) -> Callable[[OnProgress], Evaluation]:
        """Random play on another policy's terms, yet to be played. Any backend would agree."""
        random = RandomPolicy(beside.view)
        random.form = Form(actions=beside.form.actions)
        if beside.is_outside:  # over many levels, a few episodes of each are as exact
            enough = math.ceil(_RANDOM_EPISODES / len(self.levels))
            trial = trial.model_copy(update={"episodes": min(trial.episodes, enough)})
        fills_pool = not beside.is_outside
        return partial(self._evaluate, random, trial, MIRROR, asks_why=False, fills_pool=fills_pool)

    def _evaluate(
        self,
        policy: Policy,
        trial: Trial,
        env: str,
        on_progress: OnProgress,
        asks_why: bool,
        fills_pool: bool,
    ) -> Evaluation:
        chosen = policy.view_of(self.levels).as_settings()
        chosen |= trial.model_dump(include={"max_steps", "mask", "end_on_deadlock"})
        settings = validated(GameSettings, chosen, "Evaluation")
        varies = policy.varies(trial.greedy)
        quota = Quota(trial.episodes, POOLED_STEPS * fills_pool) if varies else Quota(1)
        if isinstance(policy, RandomPolicy) and policy.form.actions == "moves" and not fills_pool:
            outcomes, moves = wander(self.levels, settings, quota.episodes, trial.seed, on_progress)
        else:
            outcomes, moves = play_quota(
                policy, self.levels, settings, quota, env, trial.seed, trial.greedy, on_progress
            )
        results, seconds = [], self._seconds if asks_why else 0.0

        def judge(numbered: tuple[int, Episode]) -> LevelResult:
            index, episode = numbered
            played, why = outcomes[index], _SOLVED
            if not played[0].solved:
                why = diagnose(self.levels[index], episode, not varies, seconds)
            return self._judge(index, played, quota.episodes, episode.trace, why)

        episodes = enumerate(retraced(self._packed, moves))
        for index, result in enumerate(in_order(judge, episodes, self._jobs if seconds else 1)):
            if seconds:
                on_progress(index / len(moves), f"finding why {policy.label} failed")
            results.append(result)
        return Evaluation(policy.label, results)

    def _judge(
        self, index: int, played: list[Outcome], episodes: int, trace: str, why: Diagnosis
    ) -> LevelResult:
        optimal, best = self.optimal[index], self._best[index]
        # A fixed number of episodes: counting all that fitted in would favour the short ones.
        outcomes = played[:episodes] if len(played) > episodes else played
        wins, accuracies = _judged(outcomes, optimal)
        pooled_wins, pooled_accuracies = _judged(_pooled(played), optimal)
        return LevelResult(
            name=self.levels[index].name,
            size=self._sizes[index],
            boxes=self._boxes[index],
            optimal=optimal,
            solve_rate=sum(map(_IS_SOLVED, outcomes)) / len(outcomes),
            win_rate=fmean(wins) if wins else None,
            accuracy=fmean(accuracies) if accuracies else None,
            trace=trace,
            outcomes=outcomes,
            pooled_wins=sum(pooled_wins),
            pooled_accuracies=pooled_accuracies,
            failure=why.failure,
            fatal_move=why.fatal_move,
            rescue=why.rescue,
            best_moves=best and best[0],
        )


def _judged(outcomes: Iterable[Outcome], optimal: float | None) -> tuple[list[bool], list[float]]:
    if optimal is None:
        return [], []
    rewards = [(default_reward(*outcome), outcome.solved, optimal) for outcome in outcomes]
    return [is_win(*each) for each in rewards], [accuracy(*each) for each in rewards]


def _pooled(outcomes: list[Outcome]) -> Iterable[Outcome]:
    """Episodes until one ends at or past the step budget. Too few are repeated."""
    steps = 0
    for outcome in itertools.cycle(outcomes):
        yield outcome
        steps += outcome.steps
        if steps >= POOLED_STEPS:
            return
