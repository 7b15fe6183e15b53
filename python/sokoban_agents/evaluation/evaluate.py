"""`evaluate`."""

import json
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from sokoban_agents.config import Section, validated
from sokoban_agents.envs.game import MIRROR, choose_env, describe_env
from sokoban_agents.evaluation import tables as _tables
from sokoban_agents.evaluation.leaks import seen_levels
from sokoban_agents.evaluation.result import Benchmark, Evaluation, Trial
from sokoban_agents.game.settings import GameSettings
from sokoban_agents.imports import may_need_full_install
from sokoban_agents.levels import read_levels
from sokoban_agents.levels.sources import LevelSource, is_named
from sokoban_agents.models.loading import ModelSource, load_model
from sokoban_agents.models.policy import Policy
from sokoban_agents.models.table import RandomPolicy
from sokoban_agents.progress import OnProgress, bar, collected_notes, silence
from sokoban_agents.text import Part, Shown, counted
from sokoban_agents.unity.players import EDITOR, find_executable

_log = logging.getLogger(__name__)


@dataclass(frozen=True, repr=False)
class Result(Shown, Evaluation):
    """A model's measures and its `levels`, beside random play's."""

    _random: Evaluation | Callable[[OnProgress], Evaluation] = field(compare=False)
    seen_levels: int | None
    """How many of the levels have a room that the model trained on; None if that is unknown."""
    env: str
    title: str
    notes: list[str] = field(default_factory=list)
    """What the command would have warned of."""

    @cached_property
    def random(self) -> Evaluation:
        """Random play on the same levels and terms."""
        return self._random(silence) if callable(self._random) else self._random

    def to_dict(self) -> dict[str, Any]:
        """What `sokoban evaluate --json` prints."""
        more = {"env": self.env, "seen_levels": self.seen_levels, "random": self.random.measures()}
        plain: dict[str, Any] = json.loads(json.dumps(self.as_json() | more))  # no tuples
        return plain

    def _parts(self) -> list[Part]:
        results = [self] if self.levels is self.random.levels else [self, self.random]
        why = [*_tables.failures([self]), *_tables.breakdown(results)]
        return [self.title, *_tables.measures(results), *why]


class _Solver(Section):
    solver_seconds: float = Field(ge=0, allow_inf_nan=True)
    diagnose: bool
    jobs: Any


class Sitting:
    """Policies that play the same levels on the same terms. All is checked before any work."""

    def __init__(
        self,
        policies: Sequence[Policy],
        maps: LevelSource,
        terms: dict[str, Any],
        *,
        env: str | Path | None,
        trained_on: LevelSource | None,
        encoding: str | None,
        show: OnProgress,
    ) -> None:
        solver = {key: terms[key] for key in _Solver.model_fields}
        self._solver, self._show = validated(_Solver, solver, "evaluate"), show
        self.trial = validated(
            Trial, {key: terms[key] for key in terms.keys() - solver}, "evaluate"
        )
        validated(GameSettings, {"max_steps": self.trial.max_steps}, "evaluate")
        self.env, self.maps = choose_env(env), str(maps) if is_named(maps) else ""
        if self.env not in (MIRROR, EDITOR):
            find_executable(self.env)
        levels = read_levels(maps, encoding=encoding)
        self._trained_on = (
            None if trained_on is None else read_levels(trained_on, encoding=encoding)
        )
        for policy in policies:
            policy.view_of(levels)
            policy.check_terms(self.trial.greedy, self.trial.mask)
        self.benchmark = Benchmark(levels, self._solver.solver_seconds, show, jobs=terms["jobs"])
        self.by_pushes = all(policy.form.actions == "pushes" for policy in policies)

    def play(self, policy: Policy, name: str) -> tuple[Evaluation, int | None]:
        """Its results, and how many of the levels have a room that it trained on."""
        if policy.wants_masks and self.trial.mask == "none" and policy.form.actions == "moves":
            _log.warning("%s takes masks, which allow every move unless --mask is given.", name)
        played = self.benchmark.evaluate(
            policy, self.trial, self.env, self._show, diagnose=self._solver.diagnose
        )
        levels = self.benchmark.levels
        if seen := seen_levels(policy.file, levels, self._trained_on):
            message = "Not unseen: %d of these %d levels overlap the rooms that %s was trained on."
            _log.warning(message, seen, len(levels), name)
        return Evaluation(name, played.levels), seen

    def random_play(self, beside: Policy) -> Evaluation | Callable[[OnProgress], Evaluation]:
        """Beside a user's own policy, which a training loop may test often, it waits to be read."""
        play = self.benchmark._random_play(beside, self.trial)
        return play if beside.is_outside else play(self._show)

    @property
    def title(self) -> str:
        mask = "no mask" if self.trial.mask == "none" else f"the {self.trial.mask} mask"
        where = f"{counted(len(self.benchmark.levels), 'level')} on {describe_env(self.env)}"
        terms = f"{'by pushes, ' * self.by_pushes}{mask}, {self.trial.max_steps} steps an episode"
        return f"{self.maps and f'{self.maps}: '}{where}, {terms}."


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
        encoding: That of the level files, if it is not UTF-8.
        progress: Show a bar in a terminal or a notebook, if it takes a while.
    """
    terms: dict[str, Any] = {"episodes": episodes, "max_steps": max_steps, "seed": seed}
    terms |= {
        "greedy": greedy,
        "mask": mask,
        "solver_seconds": solver_seconds,
        "diagnose": diagnose,
        "jobs": jobs,
    }
    if report is not None:
        from sokoban_agents.report.from_evaluation import checked_page, write_evaluation

        report = checked_page(report)
    with collected_notes() as notes, bar("Evaluating:", progress) as show:
        form: dict[str, Any] = {"observation": observation, "actions": actions, "tile": tile}
        policy = load_model(model, view, size=size, stay=stay, symbols=symbols, **form)
        sitting = Sitting(
            [policy], maps, terms, env=env, trained_on=trained_on, encoding=encoding, show=show
        )
        played, seen = sitting.play(policy, policy.label)
        is_random = isinstance(policy, RandomPolicy) and not policy.file
        random = played if is_random else sitting.random_play(policy)
        result = Result(
            played.label, played.levels, random, seen, sitting.env, sitting.title, notes
        )
        if report is not None:
            facts = sitting.maps, sitting.benchmark.levels, sitting.trial, sitting.env
            write_evaluation(report, policy, result, result.random, seen, *facts)
    return result
