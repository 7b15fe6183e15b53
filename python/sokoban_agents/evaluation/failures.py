"""How an episode failed, and the move that lost it.

A lost position stays lost. So an episode's positions are solvable up to some move and unsolvable
from then on, and a bisection finds that move.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from sokoban_agents.envs.game import Game
from sokoban_agents.game.traces import Episode
from sokoban_agents.levels import Level
from sokoban_agents.text import counted

Failure = Literal["deadlock", "loop", "timeout", "impossible"]
FAILURES: dict[Failure, str] = {
    "deadlock": "deadlocks",
    "loop": "loops",
    "timeout": "time-outs",
    "impossible": "impossible",
}
"""Each kind, with its heading in a table."""

_LAPS = 3
_WAYS = {"u": "up", "d": "down", "l": "left", "r": "right", "-": "in place"}


class Diagnosis(NamedTuple):
    """The fields of `LevelResult` that have these names."""

    failure: Failure | None = None
    fatal_move: int | None = None
    rescue: str | None = None
    undecided: bool = False

    @property
    def is_settled(self) -> bool:
        """Whether a longer search would add nothing."""
        return not self.undecided and (self.failure != "deadlock" or self.fatal_move is not None)

    def in_words(self, trace: str, frames: Sequence[str]) -> str:
        """Moves are counted from 1 here. Only a loop needs its `frames`."""
        if self.failure == "impossible":
            return "impossible: no agent can solve it in this game and step limit"
        if self.fatal_move is not None:
            letter = trace[self.fatal_move]
            kind = "push" if letter.isupper() else "step"
            return (
                f"deadlock: move {self.fatal_move + 1}, a {kind} {_WAYS[letter.lower()]}, is fatal"
            )
        if self.failure == "deadlock":
            return "deadlock, with no fatal move known"
        doubt = "; whether a solution was left is undecided" if self.undecided else ""
        if self.failure != "loop":
            return f"time-out after {counted(len(trace), 'move')}{doubt}"
        first_visits: dict[str, int] = {}
        for moves, board in enumerate(frames):
            if (before := first_visits.setdefault(board, moves)) < moves:
                break
        if before == moves - 1:
            return f"loop: move {moves} changes nothing{doubt}"
        return f"loop: moves {before + 1}-{moves} go in a circle{doubt}"

    def moves_to_show(self, trace: str, frames: Sequence[str]) -> int:
        """Enough of an episode to see what went wrong: to the fatal move, or a few times round."""
        if self.fatal_move is not None:
            return self.fatal_move + 1
        if self.failure != "loop":
            return len(trace)
        visits = [moves for moves, board in enumerate(frames) if board == frames[-1]]
        return visits[: _LAPS + 1][-1]


def diagnose(
    game: Game, level: Level, episode: Episode, can_loop: bool, seconds: float
) -> Diagnosis:
    """Why an unsolved episode failed, as far as searches of `seconds` each can prove."""
    is_detected = episode.detected is not None
    otherwise: Failure = "loop" if can_loop and episode.came_back else "timeout"
    if episode.detected == 0:
        return Diagnosis("impossible")
    if not seconds:
        return Diagnosis("deadlock") if is_detected else Diagnosis(otherwise, undecided=True)

    trace = episode.trace[: episode.detected]
    if not is_detected and (last := game.rescue(level, trace, seconds)).status != "unsolvable":
        return Diagnosis(otherwise, rescue=last.solution, undecided=last.status == "gave-up")

    # Only a push can lose the classic game. Under other rules any move may.
    suspects = [n for n, letter in enumerate(trace) if letter.isupper() or not game.is_classic]
    solvable, lost, rescue = -1, len(suspects), None
    suspect = lost - 1  # most often, the last one is fatal
    while solvable + 1 < lost:
        found = game.rescue(level, trace[: suspects[suspect]], seconds)
        if found.status == "gave-up":
            return Diagnosis("deadlock")
        if found.status == "solved":
            solvable, rescue = suspect, found.solution
        else:
            lost = suspect
        suspect = (solvable + lost + 1) // 2
    if solvable < 0:
        return Diagnosis("impossible")
    return Diagnosis("deadlock", suspects[solvable], rescue)
