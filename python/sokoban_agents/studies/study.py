"""A study, from its config to its jobs and from their results to its summary.

Whatever can be refused is refused in planning, before any work.
"""

import functools
import hashlib
import itertools
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from sokoban_agents.config import by_dotted_key, overridden, read_yaml, validated
from sokoban_agents.envs.game import MIRROR, Game, open_game
from sokoban_agents.errors import SokobanError
from sokoban_agents.evaluation.evaluator import Evaluator
from sokoban_agents.evaluation.results import Options, Result
from sokoban_agents.files import find_config
from sokoban_agents.game.settings import GameSettings
from sokoban_agents.levels import Level, read_levels, unsolved_levels
from sokoban_agents.models.policy import Policy
from sokoban_agents.progress import collected_notes
from sokoban_agents.runs import CONFIG_FILE
from sokoban_agents.runs.migrate import read_as_version_1
from sokoban_agents.studies.config import (
    OWN,
    Layer,
    ModelSpec,
    Published,
    Study,
    found_beside,
    label_of,
    layers_of,
    load_study,
    models_named,
)
from sokoban_agents.studies.jobs import EvalSet, Job
from sokoban_agents.studies.summary import (
    OUTSIDE,
    SUMMARY_FILE,
    Row,
    RunSummary,
    Summary,
    digest,
    file_hash,
    model_digest,
    read_outline,
    read_result,
)
from sokoban_agents.text import slug
from sokoban_agents.training.train import make_trainer
from sokoban_agents.training.trainer import Trainer
from sokoban_agents.unity.players import EDITOR

RUNS_FOLDER = "runs"

_RANDOM_PLAY_FOLDER = "random-play"
_MAY_LIE_BESIDE = ("maps", "training.validation.maps", "initialize_from")

Reader = Callable[[str], list[Level]]
Variant = tuple[str, GameSettings]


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
    game: Game
    """The one that it tests in."""
    entries: list[Entry]
    baselines: dict[str, Job]
    """Random play, by the key of the set that it plays."""
    notes: list[str]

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
    last = last or Layer()
    layers, entries = layers_of(study, last, only), list[Entry]()
    with collected_notes() as notes:
        planner = _Planner(study, path, folder.absolute(), most_seeds)
        for (agent, setting), layer in layers.items():
            with _blamed_on(path, label_of(agent, setting)):
                own = study.agents[agent]
                source = own.config or layer.config or agent
                if not (models := models_named(source, own, planner.beside)):
                    entries.append(planner.trained_entry(agent, setting, layer))
                elif not entries or entries[-1].agent != agent:  # settings change only training
                    layer = study.shared.then(own).then(last)
                    entries.append(planner.tested_entry(agent, models, layer))
    if study.grid and not only and not any(entry.layer.grid for entry in entries):
        raise SokobanError(f"{path}: a grid changes training, but none of these agents trains.")
    eval_sets = {one.key: one for entry in entries for one in entry.jobs[0].eval_sets}
    baselines = {
        key: Job(f"Random play on {one.maps}", planner.folder / _RANDOM_PLAY_FOLDER, 0, (one,))
        for key, one in eval_sets.items()
    }
    return Plan(study, planner.folder, planner.game, entries, baselines, notes)


def variants_in(path: Path, changes: Mapping[str, Any]) -> list[Variant]:
    """Every game that a config or a study has an agent play, by name, for `rewards check`."""

    def of_one(name: str, config: Path, changes: Mapping[str, Any]) -> list[Variant]:
        trainer = make_trainer(config, {**changes, "maps": None})  # the check is given its own
        return [(label_of(name, label), settings) for label, settings in trainer.variants()]

    if "agents" not in read_yaml(path):
        return of_one(path.stem, path, changes)
    (study, last), beside = load_study(path, changes), functools.partial(found_beside, path)
    variants = []
    for (agent, setting), layer in layers_of(study, last, ()).items():
        name, config = label_of(agent, setting), layer.config or agent
        with _blamed_on(path, name):
            if not models_named(config, study.agents[agent], beside):
                found = find_config(beside(config, may_be_folder=False))
                variants += of_one(name, found, layer.changes)
    return variants


@contextmanager
def _blamed_on(path: Path, row: str) -> Iterator[None]:
    try:
        yield
    except SokobanError as error:
        error.args = (f"{path}, {row!r}: {error}",)
        raise


def open_unattended(env: str | None) -> Game:
    """The game of a player or the mirror, which need nobody to press Play."""
    if env == EDITOR:
        raise SokobanError("A study cannot wait for Play in the editor. Use a player or python.")
    return open_game(env)


class _Planner:
    def __init__(self, study: Study, path: Path, folder: Path, most_seeds: int | None) -> None:
        self.study, self.folder, self.most_seeds = study, folder, most_seeds
        self.beside = functools.partial(found_beside, path)
        self.open = functools.cache(open_unattended)
        self.game = self.open(study.test_env)
        self.levels_in = functools.cache(
            lambda maps, game: unsolved_levels(read_levels(maps, game=game))
        )
        self.as_version_1 = functools.cache(lambda maps: unsolved_levels(read_as_version_1(maps)))
        self.summarised = _summarised_files(folder)

    def trained_entry(self, agent: str, setting: str, layer: Layer) -> Entry:
        config = find_config(self.beside(layer.config or agent, may_be_folder=False))
        changes = {"threads": 1} | layer.changes
        for key in _MAY_LIE_BESIDE:
            if isinstance(name := by_dotted_key(changes).get(key), str):
                changes = overridden(changes, {key: self.beside(name)})
        if changes.get("env") == MIRROR and make_trainer(config, changes).needs_player:
            del changes["env"]  # so that one study can mix it with learners that use the mirror
        trainers = [make_trainer(config, changes | {"seed": seed}) for seed in self._seeds(layer)]
        trainer, label = trainers[0], label_of(agent, setting)
        # Shared keys may mean nothing to this learner, but its own and those of the grid must.
        own_keys = by_dotted_key(self.study.agents[agent].changes | layer.grid).keys() - {"env"}
        if unused := sorted(own_keys & set(trainer.unused_keys())):
            raise SokobanError(f"{trainer.agent} has no use for {', '.join(unused)}.")
        if not trainer.model_plays:
            raise SokobanError(
                f"The model of {trainer.agent} cannot play alone. Use `sokoban train`."
            )

        names = self.study.level_sets if layer.tested_on is None else layer.tested_on
        eval_sets = tuple(
            self._eval_set(name, trainer.maps, trainer.settings, trainer.without_held_out)
            for name in names
        )
        stem, jobs = self._stem(label, trainer), []
        for one in trainers:
            folder = self.folder / RUNS_FOLDER / f"{stem}-seed{one.seed}"
            files = self.summarised.get(folder, frozenset())
            jobs.append(Job(label, folder, one.seed, eval_sets, one, summarised=files))
        if policy := self._model_to_check([job for job in jobs if not job.is_done()], trainer):
            self._check_fit(policy, eval_sets)
        return Entry(agent, setting, trainer.agent, layer, jobs)

    def tested_entry(self, agent: str, models: Sequence[ModelSpec], layer: Layer) -> Entry:
        """One model is tested with each seed. Several are the row's seeds, each tested once."""
        policies = [model.load() for model in models]
        eval_sets = self._eval_sets_of(models[0], policies[0], layer)
        if len({(one.view.stay, one.form.actions) for one in policies}) > 1:
            raise SokobanError("Models that are pooled as seeds must have the same actions.")
        for policy in policies:
            self._check_fit(policy, eval_sets)
        job_of = functools.partial(self._tested_job, agent, eval_sets)
        if len(models) == 1:
            varies = any(policies[0].varies(one.options.greedy) for one in eval_sets)
            seeds = self._seeds(layer)[: None if varies else 1]  # another would play alike
            jobs = [job_of(models[0], policies[0], seed) for seed in seeds]
        elif self.study.agents[agent].seeds:
            raise SokobanError("Its models are its seeds, so leave out `seeds`.")
        else:
            jobs = list(map(job_of, models, policies, itertools.count()))
            if len({job.file_digest or job.model for job in jobs}) < len(jobs):
                raise SokobanError("A model is listed twice, which would pass for two seeds.")
        learners = {OUTSIDE if one.is_outside else one.metadata.agent for one in policies}
        learner = learners.pop() if len(learners) == 1 else OUTSIDE
        return Entry(agent, "", learner, layer, jobs[: self.most_seeds])

    def _eval_sets_of(self, model: ModelSpec, policy: Policy, layer: Layer) -> tuple[EvalSet, ...]:
        own, level_sets, names = model.trained_on, self.study.level_sets, layer.tested_on
        if names is None:
            names = tuple(name for name, one in level_sets.items() if own or one.maps != OWN)
        if not names or any(level_sets[name].maps == OWN and not own for name in names):
            raise SokobanError("To test a model on `own` levels, name them in its `trained_on`.")
        settings, by_pushes = GameSettings(stay=policy.view.stay), policy.form.actions == "pushes"
        return tuple(
            replace(self._eval_set(name, own, settings), by_pushes=by_pushes) for name in names
        )

    def _tested_job(
        self,
        agent: str,
        eval_sets: tuple[EvalSet, ...],
        model: ModelSpec,
        policy: Policy,
        seed: int,
    ) -> Job:
        file = None if model.is_code else policy.file
        content = file_hash(file) if file else hashlib.sha256().hexdigest()
        identity = [content, model.model if model.is_code else "", model.view_arguments]
        boards = [one.board for maps in model.trained_on for one in self.levels_in(maps, self.game)]
        name = f"{_slug(agent)}-{digest([agent, identity, boards])}-seed{seed}"
        return Job(
            *(agent, self.folder / RUNS_FOLDER / name, seed, eval_sets),
            model=model,
            file_digest=digest(content) if file else None,
            attempt=uuid.uuid4().hex[:10] if model.is_code else "",
        )

    def _model_to_check(self, jobs_left: Sequence[Job], trainer: Trainer) -> Policy | None:
        """One of the shape that these jobs will test. It also checks what is still to train."""
        if all(job.is_trained() for job in jobs_left):
            return ModelSpec(model=str(jobs_left[0].folder)).load() if jobs_left else None
        if trainer.needs_player and self.open(trainer.env).env == MIRROR:
            return None  # its runs will say what to install, and the others need not wait for that
        if trainer.classic_only:
            trainer.game.require_classic(trainer.agent, "Leave it out of this study.")
        return trainer.check()

    def _seeds(self, layer: Layer) -> Sequence[int]:
        return (layer.seeds or self.study.seeds)[: self.most_seeds]

    def _stem(self, label: str, trainer: Trainer) -> str:
        """Any change in what a run learns from makes a new folder, so no finished run is lost."""
        game = self.open(trainer.env) if trainer.plays else Game()
        read = functools.partial(self.levels_in, game=game)
        rules_and_code = [one for one in (not game.is_classic and game.name, trainer.code) if one]

        def named(read: Reader, recorded: Path | None, more: list[str]) -> str:
            boards = [level.board for maps in trainer.maps for level in read(maps)]
            return (
                f"{_slug(label)}-{digest([label, trainer.identity(read, recorded), boards, *more])}"
            )

        # A run keeps its name if it means the same, though its learner has gained a hyperparameter,
        # a folder's files are read in another order, or its name did not cover its input files.
        whole = [*rules_and_code, *map(file_hash, trainer.inputs)]
        if trainer.validation and isinstance(chosen_on := trainer.validation.maps, str):
            whole.append(digest([level.board for level in read(chosen_on)]))
        changed = max((file.stat().st_mtime for file in trainer.inputs), default=0)
        readers: list[Reader] = [read, self.as_version_1]
        configs = (self.folder / RUNS_FOLDER).glob(f"{_slug(label)}-{'?' * 10}-seed*/{CONFIG_FILE}")
        for stem, config in {f.parent.name.rpartition("-")[0]: f for f in sorted(configs)}.items():
            covered = [whole, rules_and_code] if changed < config.stat().st_mtime else [whole]
            with suppress(SokobanError):
                ways = itertools.product(readers, covered)
                if any(named(reader, config.parent, more) == stem for reader, more in ways):
                    return stem
        return named(read, None, whole)

    def _eval_set(
        self,
        name: str,
        own_maps: Sequence[str],
        settings: GameSettings,
        trained_on: Callable[[list[Level]], list[Level]] = list,
    ) -> EvalSet:
        chosen = self.study.level_sets[name]
        if chosen.maps == OWN and not own_maps:
            raise SokobanError(f"It generates its levels, so '{name}' cannot have `maps: own`.")
        sources = own_maps if chosen.maps == OWN else [chosen.maps]
        levels = [one for maps in sources for one in self.levels_in(self.beside(maps), self.game)]
        levels = trained_on(levels) if chosen.maps == OWN else levels
        given = chosen.model_dump(exclude={"maps", "first"}, exclude_unset=True)
        given |= {key: getattr(settings, key) for key, value in given.items() if value == OWN}
        return EvalSet(
            name=name,
            maps=", ".join(sources),
            levels=tuple(levels[: chosen.first]),
            options=validated(Options, given, "level_sets", f"{name}."),
            env=self.game.env,
            game=self.game.name,
            stay=settings.stay,
            is_own=chosen.maps == OWN,
        )

    def _check_fit(self, policy: Policy, eval_sets: Sequence[EvalSet]) -> None:
        for one in eval_sets:
            try:
                Evaluator(one.levels, self.game, one.options).check(policy)
            except SokobanError as error:
                raise SokobanError(f"it cannot be tested on '{one.name}'. {error}") from None


def _summarised_files(folder: Path) -> dict[Path, frozenset[Path]]:
    """The result files that the study's summary lists, of each run that is still as it says."""
    found = {}
    with suppress(SokobanError, OSError):  # with no summary, a file's name must say whose it is
        summary, stored_scores = read_outline(folder)
        for row, scores in zip(summary.rows, stored_scores, strict=True):
            files = frozenset(folder / file for one in scores.values() for file in one["files"])
            for run in row.runs:
                if model_digest(run.folder) and not run.has_changed():
                    found[run.folder] = files
    return found


def _slug(label: str) -> str:
    return slug(label, 48) or "run"


# The study's folder: claiming it, and gathering whatever its jobs have finished.

_MARK = ".study"
_SHOWN = {"title", "description", "source", "ranked", "measures", "curves"}


@contextmanager
def claimed_for_study(folder: Path) -> Iterator[None]:
    """Keep other studies out of `folder`, which must be new, empty or a study's."""
    is_a_study = (folder / _MARK).exists() or (folder / SUMMARY_FILE).exists()
    if folder.exists() and not is_a_study and any(folder.iterdir()):
        raise SokobanError(f"{folder} holds something other than a study. Choose another --run-id.")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _MARK).touch()
    lock = FileLock(folder / f"{_MARK}.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise SokobanError(f"A study is already running in {folder}. Wait for it to end.") from None
    try:
        yield
    finally:
        lock.release()


def gather(plan: Plan, errors: Mapping[Path, str] | None = None) -> Summary:
    """The results that are on disk. `errors` says why the runs in these folders failed."""

    @functools.cache
    def baseline(key: str) -> Result | None:
        job = plan.baselines[key]
        return _result([job], job.eval_sets[0])

    rows = []
    for entry in plan.entries:
        models = [job.model for job in entry.jobs if job.model]
        row = Row(
            agent=entry.agent,
            setting=entry.setting,
            learner=entry.learner,
            group=entry.layer.group or "",
            note=entry.layer.note or "",
            published=entry.layer.published or Published(),
            runs=[_run(entry, job, (errors or {}).get(job.folder)) for job in entry.jobs],
            grid=entry.layer.grid,
            model=entry.jobs[0].model,
            pooled=models if len(set(models)) > 1 else [],
        )
        for eval_set in entry.jobs[0].eval_sets:
            if result := _result(entry.jobs, eval_set):
                row.scores[eval_set.name] = replace(result, baseline=baseline(eval_set.key))
        rows.append(row)
    shown = plan.study.model_dump(include=_SHOWN)
    tested = [name for name in plan.study.level_sets if any(name in row.scores for row in rows)]
    return Summary(level_sets=tested, rows=rows, notes=plan.notes, **shown)


def would_lose_results(summary: Summary, folder: Path) -> bool:
    """Whether the summary that is stored in `folder` has a row, seed or level that this lacks."""
    try:
        stored, stored_scores = read_outline(folder)
    except (SokobanError, OSError):  # there is nothing to lose
        return False
    now = {(row.name, name): one for row in summary.rows for name, one in row.scores.items()}
    for row, scores in zip(stored.rows, stored_scores, strict=True):
        for name, then in scores.items():
            one = now.get((row.name, name))
            if not one or len(one.levels) < then["levels"] or {*then["seeds"]} - {*one.by_seed}:
                return True
    return False


def _result(jobs: Sequence[Job], eval_set: EvalSet) -> Result | None:
    files = [(job.result_file(eval_set), job.tested) for job in jobs if job.is_trained()]
    parts = [read_result(file, model) for file, model in files if file.exists()]
    return eval_set.labelled(Result.joined(parts)) if parts else None


def _run(entry: Entry, job: Job, error: str | None) -> RunSummary:
    blank = RunSummary(folder=job.folder, agent=entry.learner, seed=job.seed, error=error)
    if job.model:
        facts = {"finished": True, "stop_reason": "came trained"}
        return blank.model_copy(update=facts | {"model_digest": job.file_digest})
    try:
        return (RunSummary.read(job.folder) or blank).model_copy(update={"error": error})
    except SokobanError:  # its job has failed for the same cause
        return blank
