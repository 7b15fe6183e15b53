"""Doing jobs as Slurm job arrays, through submitit."""

import shutil
import signal
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import submitit
from submitit.core.utils import FailedJobError, FailedSubmissionError

from sokoban_agents.errors import SokobanError
from sokoban_agents.studies.config import Slurm
from sokoban_agents.studies.jobs import THREAD_LIMITS, Job, OnUpdate, Update, perform, stop_once

_SHORTEST_PAUSE, _LONGEST_PAUSE = 2.0, 60.0


def work_on_slurm(
    jobs: Sequence[Job], on_update: OnUpdate, slurm: Slurm, folder: Path, at_once: int | None = None
) -> None:
    """Send the jobs and wait for them. Ctrl-C cancels them, and their runs then save."""
    check_for_slurm()
    waiting: dict[submitit.Job[Any], Job] = {}
    pause, array = _SHORTEST_PAUSE, None
    try:
        for start in range(0, len(jobs), slurm.array_size):
            part = jobs[start : start + slurm.array_size]
            tasks = _submit(part, slurm, folder / "slurm", at_once or slurm.at_once, after=array)
            waiting |= zip(tasks, part, strict=True)
            array = _array_of(tasks[0])
        while waiting:
            time.sleep(pause)
            pause = min(pause * 1.1, _LONGEST_PAUSE)  # a long study need not pester the controller
            queues = {array: _queued(array) for array in set(map(_array_of, waiting))}
            for task in list(waiting):
                queued = queues[_array_of(task)]
                if queued is not None and task.job_id not in queued:
                    job = waiting.pop(task)
                    on_update(Update(job, error=_failure(task, job)))
    finally:
        if waiting:
            subprocess.run(["scancel", *sorted(set(map(_array_of, waiting)))], check=False)


def _array_of(task: submitit.Job[Any]) -> str:
    return task.job_id.partition("_")[0]


class _Task:
    def checkpoint(self, job: Job) -> submitit.helpers.DelayedSubmission:
        """What submitit sends on a requeue: the same again, as a job carries on from its folder."""
        return submitit.helpers.DelayedSubmission(self, job)

    def __call__(self, job: Job) -> str | None:
        # submitit requeues and exits the moment that Slurm warns it, so hold that until it's saved.
        warning = submitit.JobEnvironment._usr_sig()
        warned = []

        def save_first(number: int, _frame: object) -> None:
            warned.append(number)
            signal.raise_signal(signal.SIGTERM)

        requeue: Any = signal.signal(warning, save_first)
        signal.signal(signal.SIGTERM, stop_once)
        try:
            return perform(job)
        except KeyboardInterrupt:
            if warned:
                requeue(warning, None)
            raise SystemExit("Stopped by Slurm, and saved.") from None


def check_for_slurm() -> None:
    if not all(map(shutil.which, ("sbatch", "srun", "squeue"))):
        raise SokobanError(
            "Slurm's commands are not on the PATH. Run this on the cluster's login node, "
            "or leave out --cluster slurm."
        )


def _submit(
    jobs: Sequence[Job], slurm: Slurm, logs: Path, at_once: int, after: str | None
) -> list[submitit.Job[Any]]:
    """Send one array. It waits for the one before, so that `at_once` holds over them all."""
    options = {key: one for key, one in slurm.options.items() if one is not False}
    executor = submitit.SlurmExecutor(logs, max_num_timeout=slurm.requeues)
    executor.update_parameters(
        job_name=f"sokoban-{logs.parent.name}",
        partition=slurm.partition,
        account=slurm.account,
        time=slurm.minutes,
        cpus_per_task=slurm.cpus,
        gpus_per_node=slurm.gpus or None,
        mem=slurm.memory,
        array_parallelism=at_once,
        setup=[*(f"export {name}={slurm.cpus}" for name in THREAD_LIMITS), *slurm.setup],
        additional_parameters=options | ({"dependency": f"afterany:{after}"} if after else {}),
        stderr_to_stdout=True,
    )
    try:
        return executor.map_array(_Task(), jobs)
    except (FailedJobError, FailedSubmissionError) as error:
        cause = str(error).strip().splitlines()[-1:]
        raise SokobanError(
            f"Slurm refused the jobs: {''.join(cause)}. Check the study's `slurm` section."
        ) from None


def _queued(array: str) -> set[str] | None:
    """The array's tasks that have not ended; None if Slurm did not answer.

    submitit itself asks sacct, which a cluster without accounting lacks.
    """
    command = ["squeue", "--noheader", "--array", "--format=%i", f"--jobs={array}"]
    answer = subprocess.run(command, capture_output=True, text=True, check=False)
    if answer.returncode and "Invalid job id" not in answer.stderr:
        return None
    return set(answer.stdout.split())


def _failure(task: submitit.Job[Any], job: Job) -> str | None:
    if job.is_done():
        return None
    log = task.paths.stdout
    if task.paths.result_pickle.exists():
        try:
            error: str | None = task.result()
        except FailedJobError:
            return f"Slurm job {task.job_id} failed, or ran out of requeues. See {log}."
        return error
    return f"Slurm job {task.job_id} was cancelled or killed. See {log}."
