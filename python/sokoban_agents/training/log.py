"""A run's episode log and TensorBoard events. Both rewind to a checkpoint on resuming."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from sokoban_agents.game.settings import REWARD_TERMS
from sokoban_agents.runs import EPISODES_FILE, EVENTS_FILE

_EVENTS_VERSION = "brain.Event:2"
_SUMMARY_STEPS = 5_000
_TOTALS = ["Environment/Cumulative Reward", "Environment/Episode Length", "Sokoban/Solve Rate"]
_TAGS = [*_TOTALS, *(f"Reward/{term}" for term in REWARD_TERMS)]


class Episode(NamedTuple):
    """A row of the episode log. `win` and `accuracy` are None where `optimal` is unknown."""

    episode: int
    level: int
    reward: float
    steps: int
    streak: int
    loss: float | None
    solved: bool
    win: bool | None
    accuracy: float | None
    pushes: int
    total_steps: int
    terms: Sequence[float]


COLUMNS = [*Episode._fields[:-1], *(f"reward_{term}" for term in REWARD_TERMS)]


class RunLog:
    """Keeps one episode in `every` in the CSV; TensorBoard gets the means of them all."""

    def __init__(self, folder: Path, every: int, state: dict[str, Any] | None = None) -> None:
        state = state or {"sizes": (0, 0), "sums": {}, "count": 0, "due": 0}
        self._every = every
        self._sums: list[float] = [state["sums"].get(tag, 0.0) for tag in _TAGS]
        self._count: int = state["count"]
        self._due: int = state["due"]
        self._episodes = _rewound(folder / EPISODES_FILE, state["sizes"][0])
        self._events = _rewound(folder / EVENTS_FILE, state["sizes"][1])
        if not self._episodes.tell():
            self._episodes.write(f"{','.join(COLUMNS)}\n".encode())
        self._episodes.flush()
        with (folder / EPISODES_FILE).open(encoding="utf-8-sig") as file:
            # A log keeps the columns that it began with, whatever has been added since.
            self._columns = file.readline().strip().split(",")
        if not self._events.tell():
            _write_event(self._events, file_version=_EVENTS_VERSION)

    def episode(self, episode: Episode) -> None:
        """Record an episode that has just ended."""
        if episode.episode % self._every == 0:
            cells = dict(zip(COLUMNS, (*episode[:-1], *episode.terms), strict=True))
            row = ",".join([_cell(cells.get(column)) for column in self._columns])
            self._episodes.write(f"{row}\n".encode())
        values = (episode.reward, episode.steps, episode.solved, *episode.terms)
        self._sums = [total + value for total, value in zip(self._sums, values, strict=True)]
        self._count += 1
        if episode.total_steps >= self._due:
            means = {tag: total / self._count for tag, total in zip(_TAGS, self._sums, strict=True)}
            loss = {} if episode.loss is None else {"Losses/Loss": episode.loss}
            self.scalars(episode.total_steps, means | loss)
            self._sums, self._count = [0.0] * len(_TAGS), 0
            # Points thin out as a run grows, so a long one does not swell the file.
            self._due = episode.total_steps + max(_SUMMARY_STEPS, episode.total_steps // 200)

    def scalars(self, step: int, values: Mapping[str, float]) -> None:
        """Add a point to each of these TensorBoard curves."""
        _write_points(self._events, step, values)

    def state(self) -> dict[str, Any]:
        """Write everything out, and say how far it reaches."""
        self._episodes.flush()
        sizes = self._episodes.tell(), self._events.tell()
        sums = dict(zip(_TAGS, self._sums, strict=True))
        return {"sizes": sizes, "sums": sums, "count": self._count, "due": self._due}

    def close(self) -> None:
        with self._episodes, self._events:
            pass


def append_points(path: Path, step: int, values: Mapping[str, float]) -> None:
    """Add a point to each of these curves, in a TensorBoard file of their own."""
    path.parent.mkdir(exist_ok=True)
    with path.open("ab") as file:
        if not file.tell():
            _write_event(file, file_version=_EVENTS_VERSION)
        _write_points(file, step, values)


def _write_points(file: BinaryIO, step: int, values: Mapping[str, float]) -> None:
    points = [Summary.Value(tag=tag, simple_value=value) for tag, value in values.items()]
    _write_event(file, step=step, summary=Summary(value=points))


def _write_event(file: BinaryIO, **fields: Any) -> None:
    RecordWriter(file).write(Event(wall_time=time.time(), **fields).SerializeToString())
    file.flush()


def _rewound(path: Path, size: int) -> BinaryIO:
    file = path.open("ab")
    file.seek(file.truncate(min(size, file.tell())))
    return file


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.7g}"
    return "" if value is None else str(int(value))
