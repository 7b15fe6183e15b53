"""`evaluate` and `compare`: one model, or several, on one set of levels."""

import json
import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import combinations, compress
from pathlib import Path
from typing import Any, Literal

from sokoban_agents.config import validated
from sokoban_agents.envs.game import open_game
from sokoban_agents.errors import SokobanError
from sokoban_agents.evaluation.evaluator import Evaluator, provenance_of
from sokoban_agents.evaluation.intervals import difference_interval
from sokoban_agents.evaluation.results import RATES, Options, Result, overview
from sokoban_agents.imports import may_need_full_install
from sokoban_agents.levels import Level, read_levels
from sokoban_agents.levels.sources import LevelSource, is_named
from sokoban_agents.models.loading import ModelSource, load_model
from sokoban_agents.models.policy import TAUGHT, Policy
from sokoban_agents.models.table import RandomPolicy
from sokoban_agents.progress import OnProgress, bar, collected_notes, silence
from sokoban_agents.text import Part, Shown, Table, counted


@may_need_full_install()
def evaluate(
    model: ModelSource,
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
    report: str | Path | None = None,
    view: Literal["board", "window"] | None = None,
    size: int | str | tuple[int, int] | None = None,
    stay: bool = False,
    observation: Literal["planes", "rgb", "text"] | None = None,
    actions: Literal["moves", "pushes"] | None = None,
    tile: int | None = None,
    symbols: Any = None,
    sample: bool = False,
    workers: int | None = None,
    record: str | Path | None = None,
    encoding: str | None = None,
    progress: bool = True,
) -> Result:
    """Measure a model on levels, beside random play, and find why it fails.

    Args:
        model: Whatever `load_model` takes or returns, such as a function from uint8 planes shaped
            (boards, 4, height, width) to an action for each board. `module:name` runs that module.
        maps: A path, a bundled name, board text, a `Level`, or any iterable of those.
        env: `python`, `editor` or a player's path. By default the built player, if there is one.
        episodes: For each level, if the model samples.
        max_steps: Moves in an episode.
        greedy: Take the best action, and never sample.
        mask: Help both the model and random play, by ruling out moves.
        solver_seconds: For each level's optimal reward, and again for its failure. 0 skips both.
        diagnose: Have the solver find each fatal move, and the deadlocks that the detector misses.
        jobs: Levels for the solver to search at once, each on a core.
        trained_on: The model's training levels, in any form, to be warned if these share rooms.
        report: An HTML file to write.
        view: With `size` and `stay`, what a model sees if it does not say so itself.
        observation: With `actions`, `tile` and `symbols`, the form that it plays, as for `make`.
        sample: Draw a PyTorch module's or an ONNX file's actions from its outputs.
        workers: For your own function: call it with one board, this many calls at once.
        record: For your own function: a file that keeps each answer, so the same call carries on.
        encoding: That of the level files, if it is not UTF-8.
        progress: Show a bar in a terminal or a notebook, if it takes a while.
    """
    arguments = dict(locals())
    if report is not None:
        from sokoban_agents.report.folder import check_page
        from sokoban_agents.report.page import write_evaluation

        page = check_page(report)
    with collected_notes() as notes, bar("Evaluating:", progress) as show:
        evaluator, training_levels = prepare(arguments, show)
        form: dict[str, Any] = {"observation": observation, "actions": actions, "tile": tile}
        policy = load_model(
            model, view, size=size, stay=stay, symbols=symbols, sample=sample, **form
        )
        result = evaluator.evaluate(policy, trained_on=training_levels)
        if policy.file or not isinstance(policy, RandomPolicy):
            stay, is_outside = policy.view.stay, policy.is_outside
            random = partial(evaluator.random_play, stay, result.by_pushes, quick=is_outside)
            # A training loop may test its own policy often, so then this waits until it is read.
            result = replace(result, baseline=random if is_outside else random())
        warn_of_seen_levels(policy, result.label, evaluator.levels, training_levels)
        if report is not None:
            write_evaluation(page, policy, replace(result, notes=notes))
    return replace(result, notes=notes)


def prepare(
    arguments: Mapping[str, Any], show: OnProgress = silence, first: int = 1
) -> tuple[Evaluator, list[Level]]:
    """The runner and the training levels that the arguments of `evaluate`, `compare` or `watch`
    name. It leaves out the levels before the `first`.
    """
    chosen = {key: value for key, value in arguments.items() if key in Options.model_fields}
    options, game = validated(Options, chosen, "evaluate"), open_game(arguments["env"])
    read = partial(read_levels, encoding=arguments["encoding"], game=game)
    maps, trained_on = arguments["maps"], arguments.get("trained_on")
    name, levels = str(maps) if is_named(maps) else "", read(maps)
    if first > len(levels):
        raise SokobanError(f"--first is {first}, but {name} has {counted(len(levels), 'level')}.")
    evaluator = Evaluator(levels[first - 1 :], game, options, name, show)
    return evaluator, [] if trained_on is None else read(trained_on)


def warn_of_seen_levels(
    policy: Policy, label: str, levels: Sequence[Level], trained_on: Sequence[Level]
) -> None:
    provenance = provenance_of(policy, trained_on)
    if seen := provenance.known_seen_levels(levels):
        logging.getLogger(__name__).warning(
            "Not unseen: %s%d of these %d levels overlap the rooms that %s was trained on.",
            *("" if provenance.complete else "at least ", seen, len(levels), label),
        )


# Several models on the same levels.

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
