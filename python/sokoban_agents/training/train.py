"""`train`: read a config, name its run, and drive its trainer to the end."""

import hashlib
import inspect
import json
import math
import os
import re
import signal
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sokoban_agents.config import overridden
from sokoban_agents.envs.game import MIRROR
from sokoban_agents.errors import PlayerError, SokobanError
from sokoban_agents.files import find_config, given_path
from sokoban_agents.imports import may_need_full_install, require
from sokoban_agents.levels import Level, read_levels
from sokoban_agents.levels.files import plain_text
from sokoban_agents.levels.sources import LevelSource, is_named
from sokoban_agents.models.loading import is_bundled
from sokoban_agents.models.policy import Policy
from sokoban_agents.parallel import on_stop_request
from sokoban_agents.progress import OnProgress, announce, bar, collected_notes, silence
from sokoban_agents.runs import CONFIG_FILE, VALIDATION_SETTINGS, mlagents
from sokoban_agents.runs import folder as run_folder
from sokoban_agents.runs.run import Run
from sokoban_agents.text import command_line
from sokoban_agents.training.agent import Agent
from sokoban_agents.training.config import learner_in, read_config_values
from sokoban_agents.training.registry import find_learner, name_of
from sokoban_agents.training.trainer import Config, Trainer
from sokoban_agents.training.user_code import errors_explained
from sokoban_agents.training.validation import Validator

ConfigSource = str | Path | Mapping[str, Any] | type[Agent[Any]]

Callback = Callable[[int, int | None, float | None], bool | None]
"""Is given the steps, the episodes and the latest validation solve rate. False stops the run."""

_STEPS_BETWEEN_CALLS = 1_000
_RESULTS = Path("results")
_OUT_OF_MEMORY = re.compile(r"allocate memory|out of memory|not enough memory|bad_alloc", re.I)


class Interrupted(KeyboardInterrupt):
    """Ctrl-C or SIGTERM stopped a run, which was saved first. The message says how to carry on."""

    def __init__(self, folder: Path, number: int, steps: int | None = None) -> None:
        when = "" if steps is None else f" at step {steps:,}"
        old = run_folder.replaced_by(folder)
        kept = f" {old} stays as it was until this run has finished." if old else ""
        resuming = command_line("train", folder / CONFIG_FILE, "--resume")
        super().__init__(f"Interrupted{when}, and saved.{kept} To carry on:\n{resuming}")
        self.exit_status = 128 + number


@may_need_full_install()
def train(
    config: ConfigSource,
    *,
    maps: LevelSource | None = None,
    env: str | Path | None = None,
    seed: int | None = None,
    run_id: str | None = None,
    results_dir: str | Path = "results",
    resume: bool = False,
    force: bool = False,
    settings: Mapping[str, Any] | None = None,
    device: str | None = None,
    encoding: str | None = None,
    progress: bool = True,
    initialize_from: str | os.PathLike[str] | None = None,
    callback: Callback | None = None,
) -> Run:
    """Train an agent, and save it in `results_dir/run_id`.

    Args:
        config: A bundled name such as `dqn` or `ppo`, a YAML file, a dict with a config's keys,
            or a subclass of `Agent`.
        maps: A path, a bundled name, board text, a `Level`, or any iterable of those.
        env: `python`, `editor` or a player's path. By default the built player, if there is one.
        seed: By default the config's, or 0.
        run_id: By default the config's name, numbered if that is taken.
        resume: Carry on from the run's checkpoint.
        force: Replace the run of this id, once the new one has finished.
        settings: Changes to the config by dotted key, as in `{"training.steps": 20_000}`.
        device: `auto`, `cpu`, `cuda` or `mps`.
        encoding: That of the level files, if it is not UTF-8.
        progress: Show a bar in a terminal or a notebook.
        initialize_from: A run, its id or a model, whose weights this run starts from.
        callback: Called as `callback(steps, episodes, validation)` every 1,000 steps or less, and
            after each validation. `validation` is the latest solve rate, or None. If it returns
            False, the run ends there and is saved.

    Ctrl-C saves the run, which `resume` continues, and then raises KeyboardInterrupt.
    """
    require("onnx", "tensorboard", "filelock")
    if not isinstance(settings or {}, Mapping):
        raise SokobanError('settings is a dict, such as {"training.steps": 20_000}.')
    _check_callback(callback)
    results = given_path(results_dir)
    with collected_notes() as notes:
        given, changes = _read(config), overridden({}, settings or {})
        flags = {"maps": maps, "env": env, "seed": seed, "device": device}
        changes |= {key: value for key, value in flags.items() if value is not None}
        if start := initialize_from or changes.get("initialize_from"):
            changes["initialize_from"] = _model_to_start_from(start, results)
        maps = changes.get("maps", given.values.get("maps"))
        if maps is None and encoding is not None:
            raise SokobanError("The encoding is that of the maps, so give those too.")
        if maps is not None and (encoding is not None or not is_named(maps)):
            game = make_trainer(given, changes | {"maps": None}).game
            levels = read_levels(maps, encoding=encoding, game=game)
            changes["maps"] = plain_text(levels)  # of which the run keeps a copy
        trainer = make_trainer(given, changes)
        _check_game(trainer)
        if unused := trainer.unused_keys():
            keys = ", ".join(unused)
            raise SokobanError(f"{trainer.agent} has no use for {keys}. Leave that out.")

        origin = _origin(given, trainer)
        with _named(given, trainer, results, run_id, resume, force) as folder:
            target = run_folder.replaced_by(folder) or folder
            with bar("Training.", progress) as show:
                train_into(
                    trainer,
                    folder,
                    resume=resume,
                    force=force,
                    on_progress=show,
                    callback=callback,
                    origin=origin,
                )
    run = Run(target, notes)
    assert run.summary  # read now, since a later run may change the files
    return run


def _check_callback(callback: Callback | None) -> None:
    try:
        if callback is not None:
            inspect.signature(callback).bind(0, 0, None)
    except TypeError:
        raise SokobanError("callback is a function of (steps, episodes, validation).") from None


def _model_to_start_from(given: str | os.PathLike[str], results: Path) -> str:
    """A name that finds it from any folder."""
    is_an_id = isinstance(given, str) and Path(given).name == given
    for path in ([results / given] if is_an_id else []) + [given_path(os.fspath(given))]:
        if path.exists():
            return str(path.resolve())
    if is_bundled(given):
        return str(given)
    raise SokobanError(f"There is no run or model '{given}' to start from, here or in {results}.")


# Reading a config


def make_trainer(
    config: ConfigSource | Config, changes: Mapping[str, Any] | None = None
) -> Trainer:
    """The trainer for a config, after `changes` by dotted or nested keys. It opens nothing."""
    config = config if isinstance(config, Config) else _read(config)
    changes = _plain(overridden({}, changes or {}))
    own = config.path and run_folder.run_configured_by(config.path)
    if own and (own / VALIDATION_SETTINGS).exists():  # for which ML-Agents' config has no key
        stored = json.loads((own / VALIDATION_SETTINGS).read_bytes())["validation"]
        changes = overridden({"training": {"validation": stored}}, changes)
    source = str(config.path or config.name)
    is_ppo = mlagents.is_config(config.values)
    learner = find_learner("ppo") if is_ppo else learner_in(config.values | changes, source)
    if issubclass(learner, Agent):
        from sokoban_agents.training.loop import AgentTrainer  # it loads TensorBoard

        return AgentTrainer(config, changes)
    return learner(config, changes)


def _read(config: ConfigSource) -> Config:
    if isinstance(config, str | os.PathLike):
        path = find_config(config)
        return Config(path.stem, path, read_config_values(path))
    values = {"agent": config} if isinstance(config, type) else config
    if not isinstance(values, Mapping):
        raise SokobanError(
            "Give a bundled config's name such as dqn, a YAML file, a dict, or a subclass of "
            f"Agent, not {type(config).__name__}."
        )
    values = _plain(overridden({}, values))
    name = "ppo" if mlagents.is_config(values) else str(values.get("agent"))
    return Config(name.rpartition(":")[2].rpartition(".")[2], None, values)


def _plain(values: dict[str, Any]) -> dict[str, Any]:
    """As a YAML file would hold them: without classes, paths, levels or NumPy's numbers."""

    def written(value: Any) -> Any:
        if isinstance(value, type):
            return name_of(value)
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if hasattr(value, "tolist"):
            return value.tolist()
        if isinstance(value, Level):
            return plain_text([value])
        raise SokobanError(f"A config holds numbers, text, lists and dicts, not {value!r:.60}.")

    plain: dict[str, Any] = json.loads(json.dumps(values, default=written))
    return plain


# Naming a run


@contextmanager
def _named(
    config: Config, trainer: Trainer, results: Path, run_id: str | None, resume: bool, force: bool
) -> Iterator[Path]:
    """The folder that a call means."""
    own = config.path and run_folder.run_configured_by(config.path)
    if run_id is not None:
        folder = run_folder.run_path(results, str(run_id))
    elif not (resume or force):
        with run_folder.new_run(results, own.name if own else config.name) as folder:
            yield folder
        return
    elif own:
        yield own if results == _RESULTS else run_folder.run_path(results, own.name)
        return
    else:
        folder = _run_meant(config, trainer, results, force)
    replacements = run_folder.replacements_of(folder) if resume else []
    yield replacements[-1] if replacements else folder


def _run_meant(config: Config, trainer: Trainer, results: Path, force: bool) -> Path:
    """Of the runs that are named for a config, the one with its file, agent, seed and maps."""

    def is_meant(folder: Path) -> bool:
        with suppress(SokobanError, KeyError, OSError):  # it is not a run that we can read
            run, origin = Run(folder), (run_folder.read_summary(folder) or {}).get("origin")
            is_alike = (run.agent, run.seed) == (trainer.agent, trainer.seed)
            return is_alike and origin in (None, _origin(config, trainer))
        return False

    runs = run_folder.runs_named(results, config.name)
    meant = list(filter(is_meant, runs))
    if len(meant) == 1:
        return meant[0]
    if force and runs:
        found = "several are" if meant else "none is"
        raise SokobanError(
            f"--force needs to know which run to replace, and {found} of this config, seed and "
            f"maps. Add --run-id with one of: {', '.join(run.name for run in meant or runs)}."
        )
    return run_folder.run_path(results, config.name)


def _origin(config: Config, trainer: Trainer) -> str | None:
    """A digest of the config's path and the maps, since two configs may share a name."""
    if config.path and (own := run_folder.run_configured_by(config.path)):
        return (run_folder.read_summary(own, damaged_is_missing=True) or {}).get("origin")
    where = config.path and str(config.path.resolve())
    return hashlib.sha256(json.dumps([where, trainer.maps]).encode()).hexdigest()[:12]


# Training


def train_into(
    trainer: Trainer,
    folder: Path,
    *,
    resume: bool = False,
    force: bool = False,
    on_progress: OnProgress | None = None,
    callback: Callback | None = None,
    origin: str | None = None,
) -> dict[str, Any]:
    """Train into `folder`, and return what its `run.json` holds.

    A run that is there already stays whole until the one that replaces it has finished.
    Ctrl-C and SIGTERM save the run, and then raise `Interrupted`.
    """
    run_folder.check_available(folder, resume, force)
    target = run_folder.replaced_by(folder) or folder
    with ExitStack() as held:
        held.enter_context(run_folder.locked(target))
        run_folder.check_available(folder, resume, force)  # another run may just have taken it
        resume = resume and run_folder.is_run(folder)  # it may have been killed before it began
        with _errors_explained(trainer):
            _check_game(trainer)
            if resume:
                trainer.check_resumable(folder)
            untrained = trainer.check()
        validator = _validator(trainer, untrained, folder if resume else None)
        if resume and not trainer.resumable:
            announce(f"{trainer.agent} lacks `state` or `restore`, so it is trained again.")
            resume, validator = False, _validator(trainer, untrained, None)
        if not resume and run_folder.is_in_use(folder):
            folder = held.enter_context(run_folder.new_replacement(target))
        with nullcontext() if folder == target else run_folder.locked(folder):
            summary = _run(
                trainer,
                folder,
                resume,
                _Observers(validator, callback, on_progress or silence),
                origin,
            )
        if folder != target:
            with _caught_signals():  # this takes a moment, and is better finished
                run_folder.put_in_place(folder, target)
                trainer.moved(target)
    return summary


def _check_game(trainer: Trainer) -> None:
    if trainer.classic_only:
        trainer.game.require_classic(
            trainer.agent, "Train dqn or ppo in this game, or boxoban_moves."
        )


def _validator(
    trainer: Trainer, untrained: Policy | None, resumed: Path | None
) -> Validator | None:
    if not (trainer.validation and trainer.model_plays):
        if resumed and (resumed / VALIDATION_SETTINGS).exists():
            raise SokobanError(
                "This run began with training.validation. To carry on as it was, give its own "
                f"config: {resumed / CONFIG_FILE}"
            )
        return None
    validator = Validator(trainer, untrained)
    if resumed:
        validator.resume(resumed)
    return validator


@dataclass
class _Observers:
    """Whatever looks at a run between its steps. None of them changes what it learns."""

    validator: Validator | None
    callback: Callback | None
    on_progress: OnProgress
    stopped: bool = False
    """Whether the callback has ended the run."""
    next_call: int = 0

    def next_pause(self, trainer: Trainer) -> float:
        """Pausing by steps, and not by the clock, makes the curve and the calls repeatable."""
        every = max(1, min((trainer.budget or 10**9) // 100, _STEPS_BETWEEN_CALLS))
        self.next_call = (trainer.steps // every + 1) * every
        pause = self.next_call if self.callback else math.inf
        return min(pause, self.validator.due) if self.validator else pause

    def look(self, trainer: Trainer) -> None:
        validator, is_news = self.validator, trainer.steps >= self.next_call
        with trainer.undisturbed() if trainer.steps >= trainer.pause_at else nullcontext():
            while validator and (snapshot := trainer.snapshot(validator.due)):
                validator.measure(*snapshot)
                is_news = True
            if self.callback and is_news:
                latest = validator.latest if validator else None
                answer: object = self.callback(trainer.steps, trainer.episodes, latest)
                self.stopped = answer is False or answer is np.False_

    def show(self, trainer: Trainer) -> None:
        share, words = trainer.progress()
        latest = self.validator.latest if self.validator else None
        self.on_progress(share, words if latest is None else f"{words}, validation {latest:.0%}")


def _run(
    trainer: Trainer, folder: Path, resume: bool, observers: _Observers, origin: str | None
) -> dict[str, Any]:
    earlier = run_folder.read_summary(folder, damaged_is_missing=True) or {}
    started, validator = time.monotonic() - earlier.get("seconds", 0), observers.validator

    def save(cause: str) -> dict[str, Any]:
        """The checkpoint and the model and, last, the summary that vouches for them."""
        results = trainer.save()
        ending = trainer.stop_reason or (
            "the callback returned False" if observers.stopped else None
        )
        if validator and ending:
            validator.measure(trainer.steps, trainer.last_model())
        summary = {
            "agent": trainer.agent,
            "seed": trainer.seed,
            "env": trainer.game.env if trainer.plays else MIRROR,
            "game": trainer.game.name,
            "finished": ending is not None,
            "stop_reason": ending or cause,
            "steps": trainer.steps,
            "episodes": trainer.episodes,
            "seconds": round(time.monotonic() - started, 2),
            "generated": not trainer.maps,
            "code": trainer.code,
            "origin": earlier.get("origin") or origin,
        }
        summary |= results | (validator.keep_best() if validator else {})
        run_folder.write_summary(folder, summary)
        return summary

    where = trainer.game if trainer.plays else "the solver"
    announce(
        f"{'Resuming' if resume else 'Training'} {trainer.agent} with {where}, seed {trainer.seed}."
    )
    try:
        with closing(trainer), _errors_explained(trainer):
            trainer.start(folder, resume)
            if validator:
                validator.start(folder)
            with _caught_signals() as signals:
                while not (trainer.stop_reason or signals or observers.stopped):
                    trainer.pause_at = observers.next_pause(trainer)
                    with _on_error(PlayerError, lambda: save("the player failed")):
                        trainer.advance()
                    with _on_error(Exception, lambda: save("validation or the callback failed")):
                        observers.look(trainer)
                    observers.show(trainer)
                summary = save("interrupted")
    except BaseException:
        if not (resume or trainer.episodes or run_folder.has_checkpoint(folder)):
            run_folder.clear(folder, keep_logs=True)  # it holds no work, so its id is free again
        raise
    if not summary["finished"]:
        raise Interrupted(folder, signals[0] if signals else signal.SIGINT, summary["steps"])
    return summary


@contextmanager
def _on_error(kind: type[Exception], action: Callable[[], object]) -> Iterator[None]:
    try:
        yield
    except kind:
        action()
        raise


@contextmanager
def _errors_explained(trainer: Trainer) -> Iterator[None]:
    try:
        with errors_explained(find_learner(trainer.agent)) if trainer.code else nullcontext():
            yield
    except (MemoryError, RuntimeError) as error:  # PyTorch has no class for this on a CPU
        if not (isinstance(error, MemoryError) or _OUT_OF_MEMORY.search(str(error))):
            raise
        raise SokobanError(
            f"There is not enough memory to train {trainer.agent} on these levels. Use smaller "
            "levels, game.view=window, fewer training.boards, or a smaller batch or replay."
        ) from error


@contextmanager
def _caught_signals() -> Iterator[list[int]]:
    """Collect requests to stop, so that they are met between steps. A second Ctrl-C stops now."""
    caught: list[int] = []

    def catch(number: int, _frame: object) -> None:
        if number == signal.SIGINT and number in caught:
            raise KeyboardInterrupt
        caught.append(number)

    with on_stop_request(catch):
        yield caught
