"""A study's unit of work: train one run and test it, carrying on from whatever is on disk."""

import copy
import functools
import signal
import traceback
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from sokoban_agents.envs.game import CLASSIC, open_game
from sokoban_agents.errors import SokobanError
from sokoban_agents.evaluation.evaluator import Evaluator
from sokoban_agents.evaluation.results import Options, Result
from sokoban_agents.files import write_whole
from sokoban_agents.imports import UsersCodeError
from sokoban_agents.levels import Level, read_levels
from sokoban_agents.progress import OnProgress, collected_notes, silence
from sokoban_agents.runs.folder import has_checkpoint
from sokoban_agents.studies.config import ModelSpec
from sokoban_agents.studies.summary import RunSummary, digest, model_digest, write_result
from sokoban_agents.training.train import train_into
from sokoban_agents.training.trainer import Trainer

TESTS_FOLDER = "tests"


@dataclass(frozen=True)
class EvalSet:
    """Levels, and how a model is to play them, in a form that can be sent to another process."""

    name: str
    maps: str
    levels: tuple[Level, ...]
    options: Options
    env: str
    game: str
    stay: bool
    by_pushes: bool = False
    is_own: bool = False

    @cached_property
    def key(self) -> str:
        """Alike for sets that give the same results. It names stored files, so it never changes."""
        boards = [(level.name, level.board) for level in self.levels]
        values = [boards, self.options.model_dump(exclude_defaults=True), self.stay, self.env]
        values += ["pushes"] if self.by_pushes else []
        return digest(values if self.game == CLASSIC else [*values, self.game])

    @property
    def evaluator(self) -> Evaluator:
        return _evaluator(self.levels, self.options, self.env, self.game)

    def evaluate(self, model: ModelSpec, label: str, seed: int) -> Result:
        evaluator = self.evaluator
        with collected_notes() as notes:
            policy = model.load()
            trained_on = (
                read_levels(model.trained_on, game=evaluator.game) if model.trained_on else []
            )
        result = evaluator.evaluate(policy, label=label, seed=seed, trained_on=trained_on)
        return self.labelled(replace(result, notes=[*notes, *result.notes]))

    def random_play(self) -> Result:
        return self.labelled(self.evaluator.random_play(self.stay, self.by_pushes))

    def labelled(self, result: Result) -> Result:
        """A result on these levels, which says so."""
        return replace(
            result, maps=self.maps, key=self.key, is_own=self.is_own, by_pushes=self.by_pushes
        )


@functools.lru_cache(maxsize=8)
def _evaluator(levels: tuple[Level, ...], options: Options, env: str, game_name: str) -> Evaluator:
    """Shared by a process's jobs, so that the solver works once."""
    game = open_game(env)
    if game.name != game_name:
        raise SokobanError(f"The rules of {game} changed while the study ran. Run it again.")
    return Evaluator(levels, game, options)


@dataclass(frozen=True)
class Job:
    """A run and its tests. With no `trainer` its `model` is only tested, or else random play."""

    label: str
    folder: Path
    seed: int
    eval_sets: tuple[EvalSet, ...]
    trainer: Trainer | None = None
    model: ModelSpec | None = None
    file_digest: str | None = None
    """That of `model`'s file, if it has one."""
    attempt: str = ""
    """For a model that is code: new for each plan, since what it loads or calls cannot be known."""
    summarised: frozenset[Path] = frozenset()
    """Result files that the study's summary shows to be of this run as it is."""

    @property
    def name(self) -> str:
        return f"{self.label}, seed {self.seed}" if self.tested else self.label

    @property
    def tested(self) -> ModelSpec | None:
        return ModelSpec(model=str(self.folder)) if self.trainer else self.model

    def result_file(self, eval_set: EvalSet) -> Path:
        """A run's are named for its model, so that no other model's result is taken or replaced."""
        plain = self.folder / TESTS_FOLDER / f"{eval_set.key}.json"
        version = model_digest(self.folder) if self.trainer else self.attempt
        if version == "" or plain in self.summarised:
            return plain
        return plain.with_name(f"{eval_set.key}-{version}.json")

    def is_trained(self) -> bool:
        if self.trainer is None:
            return True
        try:
            run = RunSummary.read(self.folder)
        except SokobanError:  # resuming writes a damaged summary again
            return False
        return run is not None and run.finished and run.model_digest is not None

    def is_done(self) -> bool:
        return self.is_trained() and all(self.result_file(one).exists() for one in self.eval_sets)


def perform(job: Job, on_progress: OnProgress = silence) -> str | None:
    """Do what is left of a job, and return why it failed, if it did.

    A request to stop saves the run and raises KeyboardInterrupt.
    """
    try:
        with collected_notes() as notes:
            if job.trainer and not job.is_trained():
                trainer, resume = copy.deepcopy(job.trainer), has_checkpoint(job.folder)
                train_into(
                    trainer, job.folder, resume=resume, force=not resume, on_progress=on_progress
                )
        for eval_set in job.eval_sets:
            if not (file := job.result_file(eval_set)).exists():
                model = job.tested
                result = (
                    eval_set.evaluate(model, job.label, job.seed)
                    if model
                    else eval_set.random_play()
                )
                of_training = [f"{job.name}: {note}" for note in notes]
                write_result(file, replace(result, notes=[*of_training, *result.notes]))
    except UsersCodeError as error:
        return f"{error} {_logged(job, error.users_traceback())}"
    except (SokobanError, OSError) as error:
        return str(error)
    except Exception as error:  # one job's fault must not end the others
        return f"{type(error).__name__}: {error} {_logged(job, traceback.format_exc())}"
    return None


def _logged(job: Job, details: str) -> str:
    log = job.folder.with_name(f"{job.folder.name}.log")
    write_whole(log, details)
    return f"(details in {log})"


def stop_once(number: int, _frame: object) -> None:
    """A signal handler that interrupts the work, and then leaves it in peace to save."""
    signal.signal(number, lambda *_: None)
    raise KeyboardInterrupt
