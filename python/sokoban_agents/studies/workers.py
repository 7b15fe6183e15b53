"""Doing jobs on this machine: a process a core, each kept for job after job.

The standard pools give up on every job when one process is killed, so this is not one of them.
"""

import _thread
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, wait
from typing import NamedTuple

from sokoban_agents.parallel import on_stop_request
from sokoban_agents.studies.jobs import Job, perform, stop_once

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
