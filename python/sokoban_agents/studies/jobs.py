"""A study's unit of work: train one run and test it, carrying on from whatever is on disk."""

import _thread
import copy
import functools
import multiprocessing
import os
import signal
import threading
import traceback
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import NamedTuple

from sokoban_agents.envs.game import CLASSIC, open_game
from sokoban_agents.errors import SokobanError
from sokoban_agents.evaluation.evaluator import Evaluator
from sokoban_agents.evaluation.results import Options, Result
from sokoban_agents.files import write_whole
from sokoban_agents.imports import UsersCodeError
from sokoban_agents.levels import Level, read_levels
from sokoban_agents.parallel import on_stop_request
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


# Doing jobs on this machine: a process a core, each kept for job after job.
#
# The standard pools give up on every job when one process is killed, so this is not one of them.

THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


class Update(NamedTuple):
    """How far a job has come, or how it ended."""

    job: Job
    share: float = 1.0
    ended: bool = True
    error: str | None = None


OnUpdate = Callable[[Update], None]


def allowed_cores() -> int:
    """The cores that this process may use, which a scheduler or `taskset` can restrict."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def work_locally(jobs: Sequence[Job], on_update: OnUpdate, cores: int | None = None) -> None:
    """Do the jobs in order, `cores` at a time. However this ends, the runs under way are saved."""
    waiting = deque(jobs)
    workers: dict[object, _Worker] = {}
    try:
        while waiting or any(worker.job for worker in workers.values()):
            while waiting and len(workers) < (cores or allowed_cores()):
                worker = _Worker()
                workers[worker.channel] = worker
                worker.begin(waiting.popleft())
            for channel in wait([worker.channel for worker in workers.values() if worker.job]):
                worker = workers[channel]
                on_update(update := worker.receive())
                if update.ended and waiting and worker.process.is_alive():
                    worker.begin(waiting.popleft())
                elif update.ended:
                    workers.pop(channel).dismiss()
                    worker.process.join()
    finally:
        for worker in workers.values():
            worker.dismiss()
        for worker in workers.values():
            worker.process.join()


class _Worker:
    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")  # a fork would copy locks held by threads
        self.channel, theirs = context.Pipe()
        stop_pipe, self._stop_pipe = context.Pipe(duplex=False)
        self.process = context.Process(target=_serve, args=(theirs, stop_pipe))
        self.job: Job | None = None
        with theirs, stop_pipe, _inherited_settings():
            self.process.start()

    def begin(self, job: Job) -> None:
        self.job = job
        with suppress(OSError):  # if it has died, `receive` says so
            self.channel.send(job)

    def receive(self) -> Update:
        assert self.job
        try:
            return Update(self.job, *self.channel.recv())
        except (EOFError, OSError):
            self.process.join()
            cause = f"its process ended with status {self.process.exitcode}"
            return Update(self.job, error=f"{cause}. It was stopped, or ran out of memory.")

    def dismiss(self) -> None:
        self._stop_pipe.close()
        self.channel.close()


@contextmanager
def _inherited_settings() -> Iterator[None]:
    """Start a process with one thread for arithmetic, and deaf to Ctrl-C while it loads."""
    before = {name: os.environ.get(name) for name in THREAD_LIMITS}
    os.environ.update(dict.fromkeys(THREAD_LIMITS, "1"))
    try:
        with on_stop_request(signal.SIG_IGN, [signal.SIGINT]):
            yield
    finally:
        for name, value in before.items():
            del os.environ[name]
            os.environ.update({} if value is None else {name: value})


def _serve(channel: Connection, stop_pipe: Connection) -> None:
    def tell(share: float, ended: bool, error: str | None = None) -> None:
        with suppress(OSError):  # the study has gone, and the stop_pipe is about to say so
            channel.send((share, ended, error))

    def stop_with_the_study() -> None:
        wait([stop_pipe])  # it closes even if the study is killed
        _thread.interrupt_main(signal.SIGTERM)

    signal.signal(signal.SIGINT, lambda *_: None)  # unlike SIG_IGN, players do not inherit this
    with suppress(KeyboardInterrupt, EOFError, OSError):
        signal.signal(signal.SIGTERM, stop_once)
        threading.Thread(target=stop_with_the_study, daemon=True).start()
        try:
            while True:
                tell(1.0, True, perform(channel.recv(), lambda share, _: tell(share, False)))
        finally:
            signal.signal(signal.SIGTERM, lambda *_: None)
