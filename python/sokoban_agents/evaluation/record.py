"""A file of a policy's answers, from which an evaluation that was cut off carries on.

Its first line says what was being evaluated. Each later line is one answer, or the end of an
episode of a policy with memory.
"""

import hashlib
import json
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from sokoban_agents.envs.game import Game
from sokoban_agents.errors import SokobanError
from sokoban_agents.evaluation.results import Options
from sokoban_agents.files import check_free, given_path
from sokoban_agents.levels import Level
from sokoban_agents.models.policy import Policy
from sokoban_agents.serialize import check_format, format_header

_KIND, _VERSION = "record of answers", 1
_OPTIONS_OF_PLAY = {"episodes", "max_steps", "greedy", "mask", "end_on_deadlock", "seed"}

Answer = int | str
"""An action's number, or moves as letters."""


class Turn(NamedTuple):
    """Where an answer was given. All three count from 0."""

    level: int
    episode: int
    step: int


class Record:
    """Threads may share it. Nothing in the file changes until there is a new answer to keep."""

    def __init__(self, path: Path, settings: Mapping[str, Any], whole_episodes: bool) -> None:
        """With `whole_episodes`, an episode that was cut off is played again from its start: a
        policy with memory has to see all of it.
        """
        check_free(path, force=True)
        self.path, self._whole_episodes = path, whole_episodes
        self._header = format_header(_KIND, _VERSION) | json.loads(
            json.dumps(settings, default=str)
        )
        self._answers: dict[tuple[int, int], dict[int, Answer]] = {}
        self._ended: set[tuple[int, int]] = set()
        self._length = self._read(path.read_bytes()) if path.exists() else 0
        path.parent.mkdir(parents=True, exist_ok=True)
        self._file, self._lock = path.open("ab"), threading.Lock()
        self._has_written = False

    def answer(self, turn: Turn) -> Answer | None:
        """The answer that an earlier call kept, if any."""
        if self._whole_episodes and turn[:2] not in self._ended:
            return None
        return self._answers.get(turn[:2], {}).get(turn.step)

    def keep(self, turn: Turn, answer: Answer) -> None:
        self._remember(turn, answer)
        self._write(turn._asdict() | {"answer": answer})

    def end_episode(self, level: int, episode: int) -> None:
        if self._whole_episodes and (level, episode) not in self._ended:
            self._write({"level": level, "episode": episode, "ended": True})

    def close(self) -> None:
        self._file.close()

    def _read(self, content: bytes) -> int:
        """Take in the whole lines, and return their length. A crash may have cut the last short."""
        if not content:
            return 0
        first, *lines = content.split(b"\n")
        try:
            self._check_header(json.loads(first))
        except ValueError:
            raise SokobanError(f"{self.path} is not a {_KIND}. Name a new file.") from None
        for number, line in enumerate(lines[:-1], 2):
            try:
                if line.strip():
                    self._take(json.loads(line))
            except (ValueError, KeyError, TypeError):
                raise SokobanError(f"{self.path}, line {number}, is not an answer.") from None
        return content.rfind(b"\n") + 1

    def _check_header(self, stored: Any) -> None:
        stored = check_format(stored, _KIND, _VERSION, self.path)
        for key, value in self._header.items():
            if stored.get(key) != value:
                what = "other levels" if key == "levels" else f"{key}={stored.get(key)!r:.80}"
                raise SokobanError(
                    f"{self.path} holds the answers of another evaluation, with {what}. Repeat "
                    "that call to carry on, or name a new file."
                )

    def _take(self, line: dict[str, Any]) -> None:
        if "ended" in line:
            self._ended.add((line["level"], line["episode"]))
        else:
            self._remember(Turn(line["level"], line["episode"], line["step"]), line["answer"])

    def _remember(self, turn: Turn, answer: Answer) -> None:
        """Any later answers in its episode followed from another one, and are forgotten."""
        answers = self._answers.setdefault(turn[:2], {})
        while answers and next(reversed(answers)) >= turn.step:
            answers.popitem()
        answers[turn.step] = answer

    def _write(self, line: dict[str, Any]) -> None:
        with self._lock:
            lines = [line]
            if not self._has_written:
                self._file.truncate(self._length)
                lines = lines if self._length else [self._header, line]
                self._has_written = True
            self._file.write("".join(json.dumps(one) + "\n" for one in lines).encode())
            self._file.flush()


def open_record(
    path: Path, policy: Policy, game: Game, levels: Sequence[Level], options: Options
) -> Record:
    """The record at `path`, if it is new or all that decides a policy's answers is the same."""
    boards = hashlib.sha256("\n\n".join(level.board for level in levels).encode())
    settings = {"levels": boards.hexdigest()[:16], "policy": policy.label, "game": game.name}
    settings |= policy.view_of(levels, game).as_settings() | policy.form.model_dump()
    settings |= options.model_dump(include=_OPTIONS_OF_PLAY)
    return Record(given_path(path), settings, whole_episodes=policy.remembers)
