"""A study's unit of work: train one run and test it, carrying on from whatever is on disk."""

import shutil
import signal
import traceback
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sokoban_agents.errors import SokobanError
from sokoban_agents.files import write_whole
from sokoban_agents.imports import UsersCodeError
from sokoban_agents.progress import OnProgress, silence
from sokoban_agents.runs.folder import CHECKPOINT_FILE
from sokoban_agents.runs.run import read_run
from sokoban_agents.studies.given import GivenModel
from sokoban_agents.studies.measuring import Exam, measure, write_measurement
from sokoban_agents.training.config import TrainConfig
from sokoban_agents.training.running import train

TESTS_FOLDER = "tests"


@dataclass(frozen=True)
class PpoRecipe:
    """What `train_ppo` needs."""

    values: dict[str, Any]
    maps: str | None
    env: str | None


@dataclass(frozen=True)
class Job:
    """A run and its exams. With no recipe, its `model` takes them, or else random play."""

    name: str
    folder: Path
    recipe: TrainConfig | PpoRecipe | None
    seed: int
    exams: tuple[Exam, ...]
    model: GivenModel | None = None

    def result_file(self, exam: Exam) -> Path:
        return self.folder / TESTS_FOLDER / f"{exam.key}.json"

    def is_trained(self) -> bool:
        if self.recipe is None:
            return True
        try:
            facts = read_run(self.folder)
        except SokobanError:  # resuming writes a damaged summary again
            return False
        return facts is not None and facts.finished and any(self.folder.glob("Sokoban.*"))

    def is_done(self) -> bool:
        return self.is_trained() and all(self.result_file(exam).exists() for exam in self.exams)


def perform(job: Job, on_progress: OnProgress | None = None) -> str | None:
    """Do what is left of a job, and return why it failed, if it did.

    A request to stop saves the run and raises KeyboardInterrupt.
    """
    try:
        if not job.is_trained():
            shutil.rmtree(job.folder / TESTS_FOLDER, ignore_errors=True)
            _train(job, on_progress)
        for exam in job.exams:
            if not job.result_file(exam).exists():
                model = job.folder if job.recipe else job.model
                write_measurement(job.result_file(exam), measure(model, exam, job.seed))
    except UsersCodeError as error:
        return f"{error} {_logged(job, error.users_traceback())}"
    except (SokobanError, OSError) as error:
        return str(error)
    except Exception as error:  # a user's own agent may raise anything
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


def _train(job: Job, on_progress: OnProgress | None) -> None:
    if isinstance(job.recipe, TrainConfig):
        config = job.recipe.model_copy(update={"seed": job.seed})
        resume = (job.folder / CHECKPOINT_FILE).exists()
        summary = train(
            config, job.folder, resume=resume, force=not resume, on_progress=on_progress
        )
        if summary["signal"]:
            raise KeyboardInterrupt
    elif job.recipe:
        from sokoban_agents.agents.ppo.rehearsal import CHECKPOINTS
        from sokoban_agents.agents.ppo.train import train_ppo

        resume = any(job.folder.glob(CHECKPOINTS))
        train_ppo(
            job.recipe.values,
            run_id=job.folder.name,
            results_dir=job.folder.parent,
            seed=job.seed,
            maps=job.recipe.maps,
            env=job.recipe.env,
            resume=resume,
            force=not resume,
            quiet=True,
            on_progress=on_progress or silence,
        )
