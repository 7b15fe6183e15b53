"""How an episode failed, and the move that lost it.

A lost position stays lost, and only a push can lose one. So an episode's positions are solvable up
to some push and unsolvable from then on, and a bisection finds that push.
"""

import time
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from sokoban_agents.arrays import Bytes, Ints
from sokoban_agents.game.deadlocks import box_is_deadlocked, is_deadlocked, mark_dead_squares
from sokoban_agents.game.randomness import INCREMENT, mix
from sokoban_agents.game.rules import BLOCKED, PUSHED, step_of, try_move
from sokoban_agents.game.settings import ACTION_LETTERS, STAY
from sokoban_agents.game.traces import replay
from sokoban_agents.jit import kernel
from sokoban_agents.levels import PLAYER, Level, PackedLevels
from sokoban_agents.solver.fess.portfolio import compile_kernels, solve_any
from sokoban_agents.solver.solve import Solution, solve
from sokoban_agents.text import counted

Failure = Literal["deadlock", "loop", "timeout"]
FAILURES: tuple[Failure, ...] = ("deadlock", "loop", "timeout")

_LETTERS = np.frombuffer(ACTION_LETTERS.encode(), np.uint8)
_TO_CAPITAL = ord("a") - ord("A")
_NEVER = -1
_LAPS = 3
_WAYS = {"U": "up", "D": "down", "L": "left", "R": "right"}


class Episode(NamedTuple):
    """What the rules alone tell of an episode."""

    trace: str
    detected: int | None
    """How many moves had been made when the detector first saw a deadlock."""
    came_back: bool
    """Whether any position came twice."""


class Diagnosis(NamedTuple):
    """docs/guides/evaluation.md defines these."""

    failure: Failure | None = None
    fatal_move: int | None = None
    rescue: str | None = None

    def in_words(self, level: Level, trace: str) -> str:
        """Moves are counted from 1 here."""
        if self.fatal_move is not None:
            way = _WAYS[trace[self.fatal_move]]
            return f"deadlock: move {self.fatal_move + 1}, a push {way}, is fatal"
        if self.failure == "deadlock":
            return "deadlock, with no fatal push known"
        if self.failure != "loop":
            return f"time-out after {counted(len(trace), 'move')}"
        first_visits: dict[bytes, int] = {}
        for moves, grid in enumerate(replay(level, trace)):
            if (before := first_visits.setdefault(grid.tobytes(), moves)) < moves:
                break
        if before == moves - 1:
            return f"loop: move {moves} changes nothing"
        return f"loop: moves {before + 1}-{moves} go in a circle"

    def moves_to_show(self, level: Level, trace: str) -> int:
        """Enough of an episode to see what went wrong: to the fatal push, or a few times round."""
        if self.fatal_move is not None:
            return self.fatal_move + 1
        if self.failure != "loop":
            return len(trace)
        positions = [grid.tobytes() for grid in replay(level, trace)]
        return [n for n, one in enumerate(positions) if one == positions[-1]][: _LAPS + 1][-1]


_UNPROVED = {kind: Diagnosis(kind) for kind in FAILURES}  # shared, since there may be very many


def retraced(levels: PackedLevels, moves: Sequence[bytes]) -> Iterator[Episode]:
    """Each level's episode, from its action numbers."""
    bounds = np.cumsum([0, *map(len, moves)])
    letters = np.frombuffer(b"".join(moves), np.uint8).copy()
    widths = levels.shapes[:, 1].astype(np.int64)
    detected, came_back = _retrace(levels.cells.copy(), levels.starts, widths, letters, bounds)
    text = letters.tobytes().decode()
    traces = (text[start:end] for start, end in pairwise(bounds.tolist()))
    found = (None if count == _NEVER else count for count in detected.tolist())
    return map(Episode, traces, found, came_back.astype(bool).tolist())


def diagnose(level: Level, episode: Episode, deterministic: bool, seconds: float) -> Diagnosis:
    """Why an unsolved episode failed, as far as `seconds` of search can prove."""
    trace, is_detected = episode.trace, episode.detected is not None
    otherwise: Failure = "loop" if deterministic and episode.came_back else "timeout"
    if not seconds or episode.detected == 0:
        return _UNPROVED["deadlock" if is_detected else otherwise]

    # The positions worth asking about: the one before each push, and the last.
    trace = trace[: episode.detected]
    stops = [*(move for move, letter in enumerate(trace) if letter.isupper()), len(trace)]
    grids, deadline = replay(level, trace), time.monotonic() + seconds
    is_hard = False

    def solution_at(stop: int) -> Solution:
        """Once the fewest pushes have used up the time, any solution gets as long again."""
        nonlocal is_hard, deadline
        position = Level.from_grid(grids[stops[stop]], level.name)
        if not is_hard:
            found = solve(position, "pushes", max(deadline - time.monotonic(), 0.0))
            if found.status != "gave-up":
                return found
            compile_kernels()
            is_hard, deadline = True, time.monotonic() + seconds
        return solve_any(position, max(deadline - time.monotonic(), 0.0))

    solvable, lost, rescue = -1, len(stops) - 1, None
    if not is_detected and (last := solution_at(lost)).status != "unsolvable":
        return Diagnosis(otherwise, None, last.solution)
    stop = lost - 1  # most often, the last push is the fatal one
    while solvable + 1 < lost:
        found = solution_at(stop)
        if found.status == "gave-up":
            return Diagnosis("deadlock")
        if found.status == "solved":
            solvable, rescue = stop, found.solution
        else:
            lost = stop
        stop = (solvable + lost + 1) // 2
    return Diagnosis("deadlock", stops[solvable] if solvable >= 0 else None, rescue)


@kernel
def _retrace(
    all_cells: Bytes, starts: Ints, widths: Ints, moves: Bytes, bounds: Ints
) -> tuple[Ints, Ints]:
    """Play `moves` on the cells, and turn each into its letter."""
    detected, came_back = np.full(len(widths), _NEVER), np.zeros(len(widths), np.int64)
    for level in range(len(widths)):
        cells, width = all_cells[starts[level] : starts[level + 1]], widths[level]
        group = np.empty(len(cells), np.int32)
        mark_dead_squares(cells, width)
        if is_deadlocked(cells, width, group):
            detected[level] = 0
        player = 0
        while not cells[player] & PLAYER:
            player += 1
        seen, boxes = np.empty((bounds[level + 1] - bounds[level] + 1, 2), np.uint64), np.uint64(0)
        seen[0, 0], seen[0, 1] = boxes, player
        for made in range(1, len(seen)):
            move = moves[bounds[level] + made - 1]
            step = step_of(move, width)
            outcome = BLOCKED if move == STAY else try_move(cells, player, step)
            moves[bounds[level] + made - 1] = _LETTERS[move] - _TO_CAPITAL * (outcome == PUSHED)
            player += 0 if outcome == BLOCKED else step
            if outcome == PUSHED:
                boxes ^= _mixed(player) ^ _mixed(player + step)
                if detected[level] == _NEVER and box_is_deadlocked(
                    cells, width, player + step, group
                ):
                    detected[level] = made
            seen[made, 0], seen[made, 1] = boxes, player
            for earlier in range(0 if came_back[level] else made):
                came_back[level] |= seen[earlier, 0] == boxes and seen[earlier, 1] == player
    return detected, came_back


@kernel
def _mixed(square: int) -> np.uint64:
    """64 well-mixed bits. The boxes hash to the exclusive or of their squares'."""
    return mix(np.uint64(square + 1) * INCREMENT)
