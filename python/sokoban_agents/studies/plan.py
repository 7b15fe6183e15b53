"""Turning a study's config into jobs. Whatever can be refused is refused here, before any work."""

import functools
import itertools
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sokoban_agents.agents.ppo.keys import changed_for_ppo, is_ppo, ppo_game
from sokoban_agents.config import did_you_mean, overridden, read_yaml, validated
from sokoban_agents.envs.game import MIRROR, choose_env
from sokoban_agents.errors import SokobanError
from sokoban_agents.evaluation.result import Trial
from sokoban_agents.files import find_config
from sokoban_agents.game.measures import unsolved_levels
from sokoban_agents.game.settings import GameSettings
from sokoban_agents.levels import Level, read_levels
from sokoban_agents.levels.sources import is_board_text
from sokoban_agents.runs import CONFIG_FILE
from sokoban_agents.runs.migrate import read_as_version_1
from sokoban_agents.runs.mlagents import stock_agent
from sokoban_agents.runs.run import maps_of
from sokoban_agents.studies.checks import check_env, check_fit, check_ppo, check_training
from sokoban_agents.studies.config import OWN, Layer, Study
from sokoban_agents.studies.given import OUTSIDE, GivenModel, given_model
from sokoban_agents.studies.jobs import Job, PpoRecipe
from sokoban_agents.studies.measuring import Exam, digest
from sokoban_agents.training.config import TrainConfig, read_config_values, resolve_config

RUNS_FOLDER = "runs"
MAX_RUNS = 10_000

_RANDOM_PLAY_FOLDER = "random-play"
_NOT_LEARNED_FROM: dict[str, Any] = {"training": {"checkpoint_seconds"}} | dict.fromkeys(
    ("maps", "seed", "device", "threads"), True
)


@dataclass(frozen=True)
class Entry:
    """One agent in one setting: a job for each seed."""

    agent: str
    setting: str
    learner: str
    layer: Layer
    jobs: list[Job]


@dataclass(frozen=True)
class Plan:
    """Everything that a study will do."""

    study: Study
    folder: Path
    test_env: str
    entries: list[Entry]
    baselines: dict[str, Job]
    """Random play, by the key of the exam that it takes."""

    @property
    def jobs(self) -> list[Job]:
        """Every entry's first seed comes first, so that a study cut short still compares them."""
        rounds = itertools.zip_longest(*(entry.jobs for entry in self.entries))
        first, *later = ([job for job in jobs if job] for jobs in rounds)
        return [*first, *self.baselines.values(), *itertools.chain(*later)]


def plan_study(
    study: Study,
    path: Path,
    folder: Path,
    last: Layer | None = None,
    most_seeds: int | None = None,
    only: Sequence[str] = (),
) -> Plan:
    """The jobs of the study at `path`. `last` is laid over every entry; `only` picks some."""
    layers = layers_of(study, last or Layer(), only)
    planner = _Planner(study, path, folder.absolute())
    entries: list[Entry] = []
    for (agent, setting), layer in layers.items():
        try:
            own = study.agents[agent]
            source = own.config or layer.config or agent
            if not (model := given_model(source, own, planner.beside)):
                seeds = (layer.seeds or study.seeds)[:most_seeds]
                entries.append(planner.entry(agent, setting, layer, seeds))
            elif not entries or entries[-1].agent != agent:  # settings change only training
                layer = study.shared.then(own).then(last or Layer())
                seeds = (layer.seeds or study.seeds)[:most_seeds]
                entries.append(planner.given_entry(agent, model, layer, seeds))
        except SokobanError as error:
            error.args = (f"{path}, {label_of(agent, setting)!r}: {error}",)
            raise
    exams = {exam.key: exam for entry in entries for exam in entry.jobs[0].exams}
    baselines = {
        key: Job(
            f"Random play on {exam.maps}", planner.folder / _RANDOM_PLAY_FOLDER, None, 0, (exam,)
        )
        for key, exam in exams.items()
    }
    return Plan(study, planner.folder, planner.test_env, entries, baselines)


def layers_of(study: Study, last: Layer, only: Sequence[str]) -> dict[tuple[str, str], Layer]:
    for name in only:
        if name not in (names := [*study.agents, *study.settings]):
            raise SokobanError(
                f"No agent or setting is named {name!r}. {did_you_mean(name, names)}"
            )

    def picked(layers: dict[str, Layer]) -> dict[str, Layer]:
        return {name: layer for name, layer in layers.items() if name in only} or layers

    layers, runs = {}, 0
    for agent, first in picked(study.agents).items():
        for setting, second in picked(study.settings or {"": Layer()}).items():
            if agent != next(iter(study.agents)):  # a setting's figures are of the first agent
                second = second.model_copy(update={"published": None})
            layer = layers[agent, setting] = study.shared.then(first).then(second).then(last)
            if (runs := runs + len(layer.seeds or study.seeds)) > MAX_RUNS:
                raise SokobanError(f"A study has at most {MAX_RUNS:,} runs. Split this one up.")
    return layers


def label_of(agent: str, setting: str) -> str:
    return f"{agent}, {setting}" if setting else agent


def found_beside(study: Path, name: str, may_be_folder: bool = True) -> str:
    """A file that lies beside the study is found from any folder."""
    if is_board_text(name):
        return name
    beside = study.parent / name
    is_maps_folder = may_be_folder and beside.is_dir() and any(beside.iterdir())
    return str(beside) if beside != study and (beside.is_file() or is_maps_folder) else name


def _words(label: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", label.lower())[:48].strip("-") or "run"


def _identity(
    recipe: TrainConfig | PpoRecipe, read: Callable[[str], list[Level]]
) -> dict[str, Any]:
    """What decides what a run learns, besides its seed and levels."""
    if isinstance(recipe, PpoRecipe):
        return recipe.values
    curriculum = recipe.training.curriculum
    excluded = [read(maps) for maps in (curriculum.exclude if curriculum else ())]
    # Without defaults, a release that adds a key leaves finished runs finished.
    values = recipe.model_dump(exclude=_NOT_LEARNED_FROM, exclude_defaults=True)
    return values | {"excluded": [[level.board for level in levels] for levels in excluded]}


def _as_recorded(recipe: TrainConfig | PpoRecipe, file: Path) -> TrainConfig | PpoRecipe:
    """`recipe` with the hyperparameters in a run's config, if today's defaults make them equal."""
    if isinstance(recipe, PpoRecipe):
        return recipe
    then = {"hyperparameters": read_yaml(file).get("hyperparameters", {})}
    now = resolve_config({"agent": recipe.agent} | then, str(file)).hyperparameters
    return recipe.model_copy(update=then) if now == recipe.hyperparameters else recipe


class _Planner:
    def __init__(self, study: Study, path: Path, folder: Path) -> None:
        self.study, self.path, self.folder = study, path, folder
        self.test_env = choose_env(study.test_env)
        check_env(self.test_env)
        self.levels_in = functools.cache(self._read)
        self.as_version_1 = functools.cache(lambda maps: unsolved_levels(read_as_version_1(maps)))

    def entry(self, agent: str, setting: str, layer: Layer, seeds: Sequence[int]) -> Entry:
        source = layer.config or agent
        values = read_config_values(find_config(self.beside(source, may_be_folder=False)))
        changes = dict(layer.changes)
        if isinstance(changes.get("maps"), str):
            changes["maps"] = self.beside(changes["maps"])
        recipe: TrainConfig | PpoRecipe
        if is_ppo(values):
            env = None if changes.get("env") == MIRROR else changes.get("env")
            recipe = PpoRecipe(changed_for_ppo(values, changes, source), changes.get("maps"), env)
            tiers = [recipe.maps] if recipe.maps else maps_of(recipe.values)
            learner, game = stock_agent(recipe.values), ppo_game(recipe.values, source)
        else:
            recipe = resolve_config(overridden(values | {"threads": 1}, changes), source)
            tiers = maps_of(recipe.model_dump())
            learner, game = recipe.agent, recipe.game

        levels = [level for tier in tiers for level in self.levels_in(tier)]
        names = self.study.level_sets if layer.tested_on is None else layer.tested_on
        exams = tuple(self._exam(name, tiers, game) for name in names)

        label, runs = label_of(agent, setting), self.folder / RUNS_FOLDER
        stem = self._stem(label, recipe, tiers)
        jobs = [
            Job(f"{label}, seed {seed}", runs / f"{stem}-seed{seed}", recipe, seed, exams)
            for seed in seeds
        ]
        if not all(job.is_done() for job in jobs):
            if isinstance(recipe, PpoRecipe):
                check_ppo(recipe, game, levels, exams)
            else:
                check_training(recipe, levels, exams)
        return Entry(agent, setting, learner, layer, jobs)

    def given_entry(
        self, agent: str, model: GivenModel, layer: Layer, seeds: Sequence[int]
    ) -> Entry:
        policy, own = model.load(), list(model.trained_on)
        names = layer.tested_on
        if names is None:
            names = tuple(
                name for name, one in self.study.level_sets.items() if own or one.maps != OWN
            )
        if not names or any(self.study.level_sets[name].maps == OWN and not own for name in names):
            raise SokobanError("To test a model on `own` levels, name them in its `trained_on`.")
        game, by_pushes = GameSettings(stay=policy.view.stay), policy.form.actions == "pushes"
        exams = tuple(replace(self._exam(name, own, game), by_pushes=by_pushes) for name in names)
        check_fit(policy, exams)
        if not any(policy.varies(exam.trial.greedy) for exam in exams):
            seeds = seeds[:1]  # another would play alike
        boards = [level.board for maps in own for level in self.levels_in(maps)]
        stem = f"{_words(agent)}-{digest([agent, model.identity(policy), boards])}"
        runs = self.folder / RUNS_FOLDER
        jobs = [
            Job(f"{agent}, seed {seed}", runs / f"{stem}-seed{seed}", None, seed, exams, model)
            for seed in seeds
        ]
        return Entry(
            agent, "", OUTSIDE if policy.is_outside else policy.metadata.agent, layer, jobs
        )

    def _stem(self, label: str, recipe: TrainConfig | PpoRecipe, tiers: list[str]) -> str:
        """A changed config or level makes a new folder, so nothing finished is overwritten."""
        words = _words(label)

        def named(recipe: TrainConfig | PpoRecipe, read: Callable[[str], list[Level]]) -> str:
            boards = [level.board for tier in tiers for level in read(tier)]
            return f"{words}-{digest([label, _identity(recipe, read), boards])}"

        # A run keeps its name if it means the same: though its agent has gained a hyperparameter
        # since, or it read a folder's files in the order of the first release.
        files = (self.folder / RUNS_FOLDER).glob(f"{words}-{'?' * 10}-seed*/{CONFIG_FILE}")
        for stem, file in {f.parent.name.rpartition("-")[0]: f for f in sorted(files)}.items():
            with suppress(SokobanError):
                then = _as_recorded(recipe, file)
                if any(named(then, read) == stem for read in (self.levels_in, self.as_version_1)):
                    return stem
        return named(recipe, self.levels_in)

    def _exam(self, name: str, own_maps: list[str], game: GameSettings) -> Exam:
        chosen = self.study.level_sets[name]
        if chosen.maps == OWN and not own_maps:
            raise SokobanError(f"It generates its levels, so '{name}' cannot have `maps: own`.")
        tiers = own_maps if chosen.maps == OWN else [chosen.maps]
        levels = [level for tier in tiers for level in self.levels_in(self.beside(tier))]
        terms = chosen.model_dump(exclude={"maps", "first"}, exclude_unset=True)
        terms |= {key: getattr(game, key) for key, value in terms.items() if value == OWN}
        trial = validated(Trial, terms, "level_sets", f"{name}.")
        validated(GameSettings, {"max_steps": trial.max_steps}, "level_sets", f"{name}.")
        taken = tuple(levels[: chosen.first])
        is_own = chosen.maps == OWN
        return Exam(name, ", ".join(tiers), taken, trial, game.stay, self.test_env, is_own)

    def beside(self, name: str, may_be_folder: bool = True) -> str:
        return found_beside(self.path, name, may_be_folder)

    @staticmethod
    def _read(maps: str) -> list[Level]:
        return unsolved_levels(read_levels(maps))
