"""Working on several levels at once, and stopping on request."""

import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

from sokoban_agents.errors import SokobanError

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_JOBS = 256
_AHEAD = 256  # for each job, so that one slow level seldom leaves the other cores idle
_worker = threading.local()


def check_jobs(jobs: object) -> None:
    if type(jobs) is not int or not 1 <= jobs <= MOST_JOBS:
        raise SokobanError(f"--jobs needs a whole number from 1 to {MOST_JOBS}, not {jobs!r}.")


def in_order(
    work: Callable[[Item], Result], items: Iterable[Item], jobs: int
) -> Generator[Result, None, None]:
    """Like `map`, on `jobs` threads. However the caller leaves, the searches under way end.

    Kernels release the GIL, so the threads use separate cores.
    """
    if jobs == 1:
        yield from map(work, items)
        return
    abandoned = threading.Event()
    pool = ThreadPoolExecutor(jobs, initializer=lambda: setattr(_worker, "abandoned", abandoned))
    under_way: deque[Future[Result]] = deque()
    try:
        for item in items:
            under_way.append(pool.submit(work, item))
            if len(under_way) > _AHEAD * jobs:
                yield under_way.popleft().result()
        while under_way:
            yield under_way.popleft().result()
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)


def is_abandoned() -> bool:
    """Whether nobody waits for this thread's result. Ctrl-C reaches only the main thread."""
    return hasattr(_worker, "abandoned") and _worker.abandoned.is_set()


@contextmanager
def on_stop_request(
    handler: Callable[[int, Any], object] | signal.Handlers,
    numbers: Sequence[int] = (signal.SIGINT, signal.SIGTERM),
) -> Iterator[None]:
    """Hear Ctrl-C and SIGTERM alike, even in a script's background job, which is born deaf to
    the first. Only the main thread can.
    """
    with ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():
            for number in numbers:
                restore.callback(signal.signal, number, signal.signal(number, handler))
        yield
