"""`train`: read a config, name its run, and drive its trainer to the end."""

import hashlib
import json
import os
import re
import signal
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from sokoban_agents.config import overridden
from sokoban_agents.envs.game import MIRROR
from sokoban_agents.errors import PlayerError, SokobanError
from sokoban_agents.files import find_config, given_path
from sokoban_agents.imports import may_need_full_install, require
from sokoban_agents.levels import Level, read_levels
from sokoban_agents.levels.sources import LevelSource, is_named
from sokoban_agents.levels.writing import plain_text
from sokoban_agents.parallel import on_stop_request
from sokoban_agents.progress import OnProgress, announce, bar, collected_notes, silence
from sokoban_agents.runs import CONFIG_FILE, mlagents
from sokoban_agents.runs import folder as run_folder
from sokoban_agents.runs.run import Run
from sokoban_agents.text import command_line
from sokoban_agents.training.agent import Agent
from sokoban_agents.training.config import learner_in, read_config_values
from sokoban_agents.training.registry import find_learner, name_of
from sokoban_agents.training.trainer import Config, Trainer
from sokoban_agents.training.user_code import errors_explained

ConfigSource = str | Path | Mapping[str, Any] | type[Agent[Any]]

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

    Ctrl-C saves the run, which `resume` continues, and then raises KeyboardInterrupt.
    """
    require("onnx", "tensorboard", "filelock")
    if not isinstance(settings or {}, Mapping):
        raise SokobanError('settings is a dict, such as {"training.steps": 20_000}.')
    with collected_notes() as notes:
        given, changes = _read(config), overridden({}, settings or {})
        flags = {"maps": maps, "env": env, "seed": seed, "device": device}
        changes |= {key: value for key, value in flags.items() if value is not None}
        maps = changes.get("maps", given.values.get("maps"))
        if maps is None and encoding is not None:
            raise SokobanError("The encoding is that of the maps, so give those too.")
        if maps is not None and (encoding is not None or not is_named(maps)):
            changes["maps"] = plain_text(read_levels(maps, encoding=encoding))  # the run keeps it
        trainer = make_trainer(given, changes)
        if unused := trainer.unused_keys():
            keys = ", ".join(unused)
            raise SokobanError(f"{trainer.agent} has no use for {keys}. Leave that out.")

        results, origin = given_path(results_dir), _origin(given, trainer)
        with _named(given, trainer, results, run_id, resume, force) as folder:
            target = run_folder.replaced_by(folder) or folder
            with bar("Training.", progress) as show:
                options = {"resume": resume, "force": force}
                train_into(trainer, folder, on_progress=show, origin=origin, **options)
    run = Run(target, notes)
    assert run.summary  # read now, since a later run may change the files
    return run


# Reading a config


def make_trainer(
    config: ConfigSource | Config, changes: Mapping[str, Any] | None = None
) -> Trainer:
    """The trainer for a config, after `changes` by dotted or nested keys. It opens nothing."""
    config = config if isinstance(config, Config) else _read(config)
    changes = _plain(overridden({}, changes or {}))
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
            if trainer.classic_only:
                trainer.game.require_classic(trainer.agent, "Train dqn or ppo in this game.")
            if resume:
                trainer.check_resumable(folder)
            trainer.check()
        if resume and not trainer.resumable:
            announce(f"{trainer.agent} defines no `state`, so it is trained again from the start.")
            resume = False
        if not resume and run_folder.is_in_use(folder):
            folder = held.enter_context(run_folder.new_replacement(target))
        with nullcontext() if folder == target else run_folder.locked(folder):
            summary = _run(trainer, folder, resume, on_progress or silence, origin)
        if folder != target:
            with _caught_signals():  # this takes a moment, and is better finished
                run_folder.put_in_place(folder, target)
                trainer.moved(target)
    return summary


def _run(
    trainer: Trainer, folder: Path, resume: bool, on_progress: OnProgress, origin: str | None
) -> dict[str, Any]:
    earlier = run_folder.read_summary(folder, damaged_is_missing=True) or {}
    started = time.monotonic() - earlier.get("seconds", 0)

    def save(cause: str) -> dict[str, Any]:
        """The checkpoint and the model and, last, the summary that vouches for them."""
        results = trainer.save()
        summary = {
            "agent": trainer.agent,
            "seed": trainer.seed,
            "env": trainer.game.env if trainer.plays else MIRROR,
            "game": trainer.game.name,
            "finished": trainer.stop_reason is not None,
            "stop_reason": trainer.stop_reason or cause,
            "steps": trainer.steps,
            "episodes": trainer.episodes,
            "seconds": round(time.monotonic() - started, 2),
            "generated": not trainer.maps,
            "code": trainer.code,
            "origin": earlier.get("origin") or origin,
        } | results
        run_folder.write_summary(folder, summary)
        return summary

    where = trainer.game if trainer.plays else "the solver"
    announce(f"Training {trainer.agent} with {where}, seed {trainer.seed}.")
    try:
        with closing(trainer), _errors_explained(trainer):
            trainer.start(folder, resume)
            with _caught_signals() as signals:
                try:
                    while not (trainer.stop_reason or signals):
                        trainer.advance()
                        on_progress(*trainer.progress())
                except PlayerError:
                    save("the player failed")
                    raise
                summary = save("interrupted")
    except BaseException:
        if not (resume or trainer.episodes or run_folder.has_checkpoint(folder)):
            run_folder.clear(folder, keep_logs=True)  # it holds no work, so its id is free again
        raise
    if not summary["finished"]:
        raise Interrupted(folder, signals[0] if signals else signal.SIGINT, summary["steps"])
    return summary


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
