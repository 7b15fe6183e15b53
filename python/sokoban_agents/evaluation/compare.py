"""`compare`: several models on the same levels."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations, compress
from pathlib import Path
from typing import Any, Literal

from sokoban_agents.errors import SokobanError
from sokoban_agents.evaluation.evaluate import prepare, warn_of_seen_levels
from sokoban_agents.evaluation.intervals import difference_interval
from sokoban_agents.evaluation.results import RATES, TAUGHT, Result, overview
from sokoban_agents.imports import may_need_full_install
from sokoban_agents.levels.sources import LevelSource
from sokoban_agents.models.loading import ModelSource, load_model
from sokoban_agents.models.policy import Policy
from sokoban_agents.progress import bar, collected_notes
from sokoban_agents.text import Part, Shown, Table, counted

_MOST_NAMES = 10


@dataclass(frozen=True)
class Difference:
    """The rates of `a` less those of `b`, on the same levels. Each may have several seeds."""

    a: str
    b: str
    solve_rate: float
    win_rate: float | None
    accuracy: float | None
    intervals: dict[str, tuple[float, float]]
    """The 95% interval of each, by its name."""
    only_a: list[str]
    """The levels that `a` solves in some episode, and `b` in none."""
    only_b: list[str]

    @staticmethod
    def between(a: Result, b: Result, names: tuple[str, str] | None = None) -> "Difference":
        means: dict[str, Any] = dict.fromkeys(RATES)
        intervals, paired = {}, len(a.levels) > 1
        for rate in RATES:
            if (first := a.mean(rate)) is not None and (second := b.mean(rate)) is not None:
                means[rate] = first - second
                intervals[rate] = difference_interval(a.sample(rate), b.sample(rate), paired)
        by_a, by_b = (one.table("solve_rate").any(axis=0) for one in (a, b))
        return Difference(
            *(names or (a.label, b.label)),
            **means,
            intervals=intervals,
            only_a=[level.name for level in compress(a.levels, by_a & ~by_b)],
            only_b=[level.name for level in compress(b.levels, by_b & ~by_a)],
        )

    @property
    def interval(self) -> tuple[float, float]:
        """That of the solve rate."""
        return self.intervals["solve_rate"]

    @property
    def verdict(self) -> str:
        low, high = self.interval
        if low <= 0 <= high:
            return f"These results do not show whether {self.a} or {self.b} solves more."
        return "{} solves more than {}.".format(*(self.a, self.b)[:: 1 if low > 0 else -1])


@dataclass(frozen=True, repr=False)
class Comparison(Shown):
    """Each model's result, and the difference within each pair."""

    results: list[Result]
    differences: list[Difference]
    notes: list[str] = field(default_factory=list)
    """What the command would have warned of."""

    def to_dict(self) -> dict[str, Any]:
        """What `sokoban compare --json` prints."""
        pairs = [vars(one) | {"interval": one.interval} for one in self.differences]
        differences = json.loads(json.dumps(pairs))  # no tuples
        results = [one.to_dict() for one in self.results]
        return {"results": results, "differences": differences, "notes": list(self.notes)}

    def _parts(self) -> list[Part]:
        first = replace(self.results[0], by_pushes=all(one.by_pushes for one in self.results))
        random = {one.random.label: one.random for one in self.results}
        for result in self.results:  # random play may be one of the models
            random.pop(result.label, None)
        rows = [[f"{one.a} - {one.b}", _points(one)] for one in self.differences]
        parts = [first.title, *overview(self.results, list(random.values()))]
        parts.append(Table(["difference", "solve rate, in points (95%)"], rows))
        for one in self.differences:
            parts += [one.verdict, _only(one.a, one.only_a), _only(one.b, one.only_b)]
        return parts


@may_need_full_install()
def compare(
    models: Iterable[ModelSource] | Mapping[str, ModelSource],
    maps: LevelSource,
    *,
    env: str | Path | None = None,
    seed: int = 0,
    episodes: int = 20,
    max_steps: int = 200,
    greedy: bool = False,
    mask: Literal["none", "blocked", "deadlock"] = "none",
    solver_seconds: float = 2.0,
    diagnose: bool = True,
    jobs: int = 1,
    trained_on: LevelSource | None = None,
    encoding: str | None = None,
    progress: bool = True,
    **view: Any,
) -> Comparison:
    """Play two or more models on the same levels, and give each difference with its interval.

    Args:
        models: A list of whatever `evaluate` takes, or a dict of those by name.
        view: Arguments of `load_model`, for every model. The rest are those of `evaluate`.
    """
    arguments = dict(locals())
    is_several = isinstance(models, Iterable) and not isinstance(models, str)
    given = list(models.values() if isinstance(models, Mapping) else models) if is_several else []
    if len(given) < 2:
        raise SokobanError("Give a list of two or more models to compare.")
    with collected_notes() as notes, bar("Comparing:", progress) as show:
        evaluator, training_levels = prepare(arguments, show)
        said = {key: value for key, value in view.items() if value is not False}
        policies = [load_model(model, said) for model in given]
        for policy in policies:
            evaluator.check(policy)
        names = [*map(str, models)] if isinstance(models, Mapping) else _names(given, policies)
        results, baselines = [], dict[str, Result]()
        for name, policy in zip(names, policies, strict=True):
            # Random play is far stronger by pushes, so each set of actions has its own baseline.
            actions = _actions_unlike_the_rest(policy, policies)
            taught = TAUGHT if policy.metadata.taught and TAUGHT not in name else ""
            result = evaluator.evaluate(
                policy, label=name + taught + actions, trained_on=training_levels
            )
            warn_of_seen_levels(policy, result.label, evaluator.levels, training_levels)
            if actions not in baselines:
                stay, quick = policy.view.stay, policy.is_outside
                random = evaluator.random_play(stay, result.by_pushes, quick)
                baselines[actions] = replace(random, label=random.label + actions)
            results.append(replace(result, baseline=baselines[actions]))
    differences = [Difference.between(a, b) for a, b in combinations(results, 2)]
    return Comparison(results, differences, notes)


def _actions_unlike_the_rest(policy: Policy, policies: Sequence[Policy]) -> str:
    words = ""
    if policy.form.actions == "pushes" and any(one.form.actions != "pushes" for one in policies):
        words += ", by pushes"
    if policy.view.stay and not all(one.view.stay for one in policies):
        words += ", with stay"
    return words


def _names(given: Sequence[object], policies: Sequence[Policy]) -> list[str]:
    """As they were typed, since two runs of one agent have one label."""
    names = [
        os.fspath(model) if isinstance(model, str | os.PathLike) else policy.label
        for model, policy in zip(given, policies, strict=True)
    ]
    return [f"{one} #{n}" if names.count(one) > 1 else one for n, one in enumerate(names, 1)]


def _points(difference: Difference) -> str:
    low, high = difference.interval
    return f"{difference.solve_rate * 100:+.1f} ({low * 100:+.1f} to {high * 100:+.1f})"


def _only(model: str, levels: Sequence[str]) -> str:
    more = f", and {len(levels) - _MOST_NAMES:,} more" * (len(levels) > _MOST_NAMES)
    listed = f": {', '.join(levels[:_MOST_NAMES])}{more}" * bool(levels)
    return f"  Solved only by {model}, {counted(len(levels), 'level')}{listed}."
