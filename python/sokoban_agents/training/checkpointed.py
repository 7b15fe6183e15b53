"""What our own learners share: the config, the log, checkpoints and the saved model."""

import logging
import os
import time
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import yaml
from numba.core.event import install_timer

from sokoban_agents.config import MAX_CONFIG_BYTES, Section, by_dotted_key, overridden, read_yaml
from sokoban_agents.envs.game import MIRROR
from sokoban_agents.errors import SokobanError
from sokoban_agents.files import write_whole
from sokoban_agents.levels import Level, read_levels, unsolved_levels
from sokoban_agents.levels.sources import is_board_text
from sokoban_agents.models.loading import load_model, model_file, recorded_loads, save_model
from sokoban_agents.models.policy import Policy
from sokoban_agents.runs import (
    CHECKPOINT_FILE,
    CONFIG_FILE,
    DEFAULT_MAPS,
    MODEL_STEM,
    MODEL_SUFFIXES,
    migrate,
)
from sokoban_agents.runs import folder as run_folder
from sokoban_agents.runs.migrate import read_as_version_1
from sokoban_agents.runs.provenance import Provenance, write_provenance
from sokoban_agents.training.config import TrainConfig, hyperparameters_of, resolve_config
from sokoban_agents.training.log import RunLog
from sokoban_agents.training.trainer import (
    Config,
    Trainer,
    check_budget,
    check_unchanged,
)

_ALWAYS_READ = ("hyperparameters", "training.steps", "training.checkpoint_seconds")
_MAY_CHANGE_ON_RESUMING = {"env", "device", "threads", "maps", "reader", "initialize_from"} | {
    f"training.{key}" for key in ("steps", "episodes", "checkpoint_seconds")
}
_NOT_LEARNED_FROM: dict[str, Any] = {"training": {"checkpoint_seconds"}} | dict.fromkeys(
    ("maps", "seed", "device", "threads"), True
)
_logger = logging.getLogger(__name__)


class CheckpointedTrainer(Trainer):
    """A learner that trains in this process, from a `TrainConfig`.

    A subclass defines `open`, `work`, `progress`, `policy`, `rooms`, `state` and `restore`.
    """

    Hyperparameters: ClassVar[type[Section]] = Section
    """The keys of the config's `hyperparameters` section."""
    reads: ClassVar[tuple[str, ...]] = ()
    """What it reads besides those and `training.steps`: `device`, `game`, `training.boards`..."""
    anneals: bool = False
    """Whether its learning rate follows the budget."""
    step_unit: ClassVar[str] = "steps"
    """What `training.steps` counts."""

    episodes: int = 0
    log: RunLog

    def __init__(self, config: Config, changes: dict[str, Any]) -> None:
        source = str(config.path or config.name)
        if changes.keys() - {"seed", "env", "maps", "device"}:
            source += " with its changes"
        self.config = resolve_config(overridden(config.values, changes), source)
        self.agent, self.seed, self.env = self.config.agent, self.config.seed, self.config.env
        self.settings, self.budget = self.config.game, self.config.training.steps
        generated = self.generates_levels or self.config.training.schedule == "curriculum"
        self.maps = [self.config.maps or DEFAULT_MAPS] if self.config.maps or not generated else []
        self.validation = self.config.training.validation
        self._given, self._changes = config, changes
        self._began: TrainConfig | None = None
        self._seconds = 0.0
        self._borrowed = Provenance(complete=True)
        """What it has learned from by way of other models."""

    @property
    def hyperparameters(self) -> Any:
        return hyperparameters_of(self.agent).model_validate(self.config.hyperparameters)

    @cached_property
    def levels(self) -> list[Level]:
        """Those of its maps that do not start solved."""
        if not self.maps:
            return []
        if self.config.reader == 1 and not is_board_text(self.maps[0]):
            return unsolved_levels(read_as_version_1(self.maps[0]))
        return unsolved_levels(self.without_held_out(read_levels(self.maps[0], game=self.game)))

    # What a learner defines

    @abstractmethod
    def open(self) -> None:
        """Build the networks, and open the environment if it plays. This may refuse."""

    @abstractmethod
    def work(self) -> None:
        """Learn for a moment, and add to `steps`."""

    @abstractmethod
    def rooms(self) -> Iterable[str]:
        """The `room_ids` of everything that it has learned from."""

    @abstractmethod
    def state(self) -> dict[str, Any]:
        """Plain values, arrays and tensors from which `restore` carries on exactly."""

    @abstractmethod
    def restore(self, state: dict[str, Any]) -> None:
        """Carry on from a checkpoint, perhaps with a larger budget than it had."""

    def results(self) -> dict[str, Any]:
        """Anything more for `run.json`."""
        return {}

    def provenance(self) -> Provenance:
        """All that the model has learned from."""
        return Provenance.of(self.rooms(), taught=self.taught_by_solver) | self._borrowed

    def initialize_from(self, policy: Policy) -> None:
        """After `open`, start from what another model has learned, or refuse it."""
        raise SokobanError(f"{self.agent} cannot start from another model.")

    def idle_keys(self) -> dict[str, str]:
        """Keys that it can read but will not, each with the key whose value is the cause."""
        return {}

    @property
    def stop_reason(self) -> str | None:
        is_done = self.budget is not None and self.steps >= self.budget
        return f"reached {self.budget:,} {self.step_unit}" if is_done else None

    def check(self) -> Policy | None:
        if self.budget is None or self.config.training.episodes is not None:
            raise SokobanError(
                f"{self.agent}'s budget is training.steps, in {self.step_unit}. Set that alone."
            )
        return None

    # The config

    def unused_keys(self) -> list[str]:
        changed, given = _keys_in(self._changes), self.config.model_dump(exclude_defaults=True)
        given["hyperparameters"] = self.hyperparameters.model_dump(exclude_defaults=True)
        keys = _keys_in(given)
        if self._given.path and self._given.path.name == CONFIG_FILE:
            keys &= changed  # a run's own config may hold what a study set for its other agents
        unread = {key for key in keys if key.count(".") <= 1 and not self._reads(key)}
        # A file's keys are not at fault when a flag is what leaves them idle.
        idle = self.idle_keys().items()
        idle_keys = {key for key, cause in idle if key in changed or cause not in changed}
        return sorted(unread | (keys & idle_keys))

    def _reads(self, key: str) -> bool:
        if key == "env":
            return self.plays or self.env == MIRROR
        if key == "training.validation":
            return self.model_plays
        if key == "device" and self.config.device == "cpu":
            return True
        if key in ("device", "threads") or "." in key:
            return bool({key, key.partition(".")[0]} & {*_ALWAYS_READ, *self.reads})
        return True

    @property
    def inputs(self) -> list[Path]:
        values = by_dotted_key(self.config.hyperparameters).values()
        names = [one for value in values for one in (value if type(value) is list else [value])]
        names.append(self.validation and self.validation.maps)
        files = [Path(name) for name in names if isinstance(name, str) and os.path.isfile(name)]  # noqa: PTH113
        start = self.config.initialize_from
        return [*files, model_file(start)] if start else files

    def identity(
        self, read: Callable[[str], list[Level]], folder: Path | None = None
    ) -> dict[str, Any]:
        # Without defaults, a release that adds a key leaves finished runs finished.
        values = self.config.model_dump(exclude=_NOT_LEARNED_FROM, exclude_defaults=True)
        if folder and self._recorded(folder).hyperparameters == self.config.hyperparameters:
            values.pop("hyperparameters", None)
            if recorded := read_yaml(folder / CONFIG_FILE).get("hyperparameters"):
                values["hyperparameters"] = recorded
        curriculum = self.config.training.curriculum
        excluded = [read(maps) for maps in (curriculum.exclude if curriculum else ())]
        return values | {"excluded": [[level.board for level in levels] for levels in excluded]}

    def _recorded(self, folder: Path) -> TrainConfig:
        """The config of the run in `folder`, where a key that was added since has its default."""
        values = migrate.config(read_yaml(folder / CONFIG_FILE))
        changes = {"maps": None, "agent": self.agent, "training.validation": None}
        return resolve_config(overridden(values, changes), str(folder))

    def check_resumable(self, folder: Path) -> None:
        path = folder / CONFIG_FILE
        values = migrate.config(read_yaml(path))
        if "agent" not in values:
            raise SokobanError(f"{folder} is a run of ML-Agents', so this config cannot resume it.")
        has_a_model = any((folder / f"{MODEL_STEM}{suffix}").exists() for suffix in MODEL_SUFFIXES)
        if has_a_model and not (folder / CHECKPOINT_FILE).exists():
            raise SokobanError(
                f"{folder} has no {CHECKPOINT_FILE} to carry on from. Train under another "
                "--run-id, or replace the run with --force."
            )
        check_unchanged({"agent": values["agent"]}, {"agent": self.agent}, path)
        self._began = self._recorded(folder)
        before, now = (
            by_dotted_key(one.model_dump(mode="json")) for one in (self._began, self.config)
        )
        check_unchanged(
            {key: before[key] for key in before.keys() - _MAY_CHANGE_ON_RESUMING}, now, path
        )
        began = {
            "reader": migrate.level_reader(values),
            "initialize_from": values.get("initialize_from"),
        }
        if self.config.initialize_from:
            check_unchanged({"initialize_from": began["initialize_from"]}, dict(self.config), path)
        self.config = self.config.model_copy(update=began)
        self._check_progress(run_folder.read_summary(folder, damaged_is_missing=True) or {})

    def _check_progress(self, saved: dict[str, Any]) -> None:
        """Refuse to carry on from a summary or a checkpoint as another run, or a shorter one."""
        if saved.get("game", self.game.name) != self.game.name:
            raise SokobanError(
                f"This run began in the game {saved['game']}, but {self.game} plays "
                f"{self.game.name}. Put the rules back, or start a new run."
            )
        if saved.get("code") not in (None, self.code):
            raise SokobanError(
                f"The code of {self.agent} has changed since this run began. Put it back, or start "
                "a new run."
            )
        for unit in ("steps", "episodes"):
            budget = getattr(self.config.training, unit)
            if self._began and budget != getattr(
                self._began.training, unit
            ):  # the last step may overshoot it
                check_budget(budget, saved.get(unit), unit)

    # The run

    def start(self, folder: Path, resume: bool) -> None:
        files = _files_for(self.config)
        checkpoint = run_folder.read_checkpoint(folder) if resume else None
        if checkpoint:
            self._check_progress(checkpoint)
        self._folder = folder
        with self._working():
            self.open()
            if checkpoint:
                self.restore_checkpoint(checkpoint)
                self._check_progress({"steps": self.steps, "episodes": self.episodes})
                self._warn_of_new_budget()
            elif self.config.initialize_from:
                self.initialize_from(load_model(self.config.initialize_from))
        for name, content in files.items():
            write_whole(folder / name, content)
        self.log = RunLog(folder, self.config.training.log_every, checkpoint and checkpoint["log"])
        self._checkpointed = time.monotonic()

    def _warn_of_new_budget(self) -> None:
        if self.anneals and self._began and self._began.training.steps != self.budget:
            _logger.warning(
                "The learning rate of %s follows the budget, which has changed. So this run will "
                "differ from one that had the new budget from the start. For a curve against "
                "steps, train once with training.validation.",
                self.agent,
            )

    def advance(self) -> None:
        with self._working():
            self.work()
        if time.monotonic() - self._checkpointed >= self.config.training.checkpoint_seconds:
            self._write_checkpoint()

    @contextmanager
    def _working(self) -> Iterator[None]:
        """Count the time, less any that goes on compiling, and note the models that are opened."""
        started, compiling = time.monotonic(), list[float]()
        with recorded_loads() as models, install_timer("numba:compiler_lock", compiling.append):
            yield
        self._seconds += time.monotonic() - started - sum(compiling)
        for model in models:
            taught = Provenance(complete=True, taught=model.metadata.taught)
            self._borrowed |= model.metadata.provenance | taught

    def _write_checkpoint(self) -> None:
        run_folder.write_checkpoint(self._folder, self.checkpoint())
        self._checkpointed = time.monotonic()

    def checkpoint(self) -> dict[str, Any]:
        return {
            "course": self.state(),
            "log": self.log.state(),
            "seconds": self._seconds,
            "game": self.game.name,
            "code": self.code,
            "borrowed": self._borrowed.model_dump(),
        }

    def restore_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.restore(checkpoint["course"])
        self._seconds += checkpoint["seconds"]
        self._borrowed |= Provenance(**checkpoint["borrowed"])

    def snapshot(self, steps: int) -> tuple[int, Policy] | None:
        if self.steps < steps:
            return None
        self._write_checkpoint()  # so that the curve never runs ahead of what can be resumed
        return self.steps, self.last_model()

    def log_points(self, folder: Path, steps: int, values: Mapping[str, float]) -> None:
        self.log.scalars(steps, values)

    def last_model(self) -> Policy:
        return self.policy().with_metadata(game=self.game.name, provenance=self.provenance())

    def save(self) -> dict[str, Any]:
        self._write_checkpoint()
        model = self.last_model()
        write_provenance(self._folder, model.metadata.provenance)
        for note in save_model(model, self._folder):
            if self.model_plays:  # otherwise it is no news that there is no ONNX form
                _logger.warning("%s", note)
        return {"seconds": round(self._seconds, 2), **self.results()}

    def close(self) -> None:
        if hasattr(self, "log"):
            self.log.close()


def _keys_in(values: dict[str, Any]) -> set[str]:
    """Every dotted key, and every section: `game`, `game.reward` and `game.reward.step`."""
    keys = set(values)
    for name, section in values.items():
        if isinstance(section, dict):
            keys |= {f"{name}.{key}" for key in _keys_in(section)}
    return keys


def _files_for(config: TrainConfig) -> dict[str, bytes]:
    """The config that a run records, and a copy of any levels that have no lasting file."""
    values, files, maps = config.model_dump(mode="json"), {}, config.maps or ""
    if maps and is_board_text(maps):
        values["maps"] = run_folder.copy_name(maps)
        files[values["maps"]] = maps.encode()
    elif Path(maps).match(run_folder.COPIED_MAPS):  # a run's copy, and that run may be replaced
        values["maps"] = Path(maps).name
        files[values["maps"]] = Path(maps).read_bytes()
    text = yaml.safe_dump(values, sort_keys=False, allow_unicode=True).encode()
    if len(text) > MAX_CONFIG_BYTES:
        raise SokobanError(
            f"A config is at most {MAX_CONFIG_BYTES:,} bytes. Save the levels in this one with "
            "`write_levels`, and name their file."
        )
    return files | {CONFIG_FILE: text}
