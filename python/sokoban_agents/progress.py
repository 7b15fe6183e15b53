"""How the library tells of its work: progress, news and warnings. It prints nothing else."""

import logging
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

OnProgress = Callable[[float, str], None]
"""Is called with the share that is done, and a few words on how it is going."""

SECONDS_BEFORE_A_BAR = 1.0
SECONDS_BETWEEN_LOG_LINES = 10.0

_logger = logging.getLogger("sokoban_agents")
_open_bar: ContextVar[OnProgress | None] = ContextVar("open_bar", default=None)


def silence(_share: float, _words: str) -> None:
    """An `OnProgress` for work that nobody watches."""


@contextmanager
def bar(title: str, wanted: bool = True) -> Iterator[OnProgress]:
    """Show slow work as a bar in a terminal or a notebook, and elsewhere as lines in the log.

    Work that is part of other work gets no bar of its own.
    """
    if _open_bar.get():
        yield silence
        return
    with _drawn(title) if wanted and _is_watched() else _logged(title, wanted) as show:
        token = _open_bar.set(show)
        try:
            yield show
        finally:
            _open_bar.reset(token)


def announce(news: str) -> None:
    """Explain a wait. A command prints the log; a call from Python has it on its bar, if any."""
    _logger.info("%s", news)
    if (show := _open_bar.get()) and not _logger.isEnabledFor(logging.INFO):
        show(0, news)


@contextmanager
def _drawn(title: str) -> Iterator[OnProgress]:
    from tqdm import tqdm

    layout = "{percentage:3.0f}% |{bar:20}| {elapsed} {desc}"
    with tqdm(
        total=1, bar_format=layout, delay=SECONDS_BEFORE_A_BAR, leave=False, miniters=0
    ) as drawn:

        def show(share: float, words: str) -> None:
            drawn.set_description_str(f"{title} {words}", refresh=False)
            drawn.update(min(share, 1) - drawn.n)

        yield show


@contextmanager
def _logged(title: str, wanted: bool) -> Iterator[OnProgress]:
    last_line = time.monotonic()

    def show(share: float, words: str) -> None:
        nonlocal last_line
        if time.monotonic() - last_line >= SECONDS_BETWEEN_LOG_LINES:
            last_line = time.monotonic()
            _logger.info("%s", f"{min(share, 1):4.0%} {title} {words}".rstrip())

    yield show if wanted else silence


def _is_watched() -> bool:
    in_a_notebook = "ipykernel" in sys.modules
    return in_a_notebook or bool(sys.stderr and sys.stderr.isatty())


class _Collector(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.thread = threading.get_ident()
        self.notes: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        if record.thread == self.thread:
            self.notes.append(record.getMessage())


@contextmanager
def collected_notes() -> Iterator[list[str]]:
    """The warnings that this thread logs inside. A program's own log handlers get them too."""
    collector = _Collector()
    _logger.addHandler(collector)
    try:
        yield collector.notes
    finally:
        _logger.removeHandler(collector)
