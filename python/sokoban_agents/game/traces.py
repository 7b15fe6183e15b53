"""An episode's actions as LURD letters: a capital for a push, and `-` for stay."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sokoban_agents.arrays import Bytes, Ints
from sokoban_agents.errors import SokobanError
from sokoban_agents.game.randomness import INCREMENT, mix
from sokoban_agents.game.rules import (
    BLOCKED,
    PUSHED,
    box_is_deadlocked,
    is_deadlocked,
    mark_dead_squares,
    step_of,
    try_move,
)
from sokoban_agents.game.settings import ACTION_LETTERS, STAY
from sokoban_agents.jit import kernel
from sokoban_agents.levels import PLAYER, Level, PackedLevels

Moves = str | Iterable[int]
"""Letters from `udlr-` in either case, or action numbers."""

_LETTERS = np.frombuffer(ACTION_LETTERS.encode(), np.uint8)
_TO_CAPITAL = ord("a") - ord("A")
_NEVER = -1


class Episode(NamedTuple):
    """What the rules alone tell of an episode."""

    trace: str
    detected: int | None
    """How many moves had been made when the deadlock detector first saw one."""
    came_back: bool
    """Whether any position came twice."""


def actions_of(moves: Moves) -> bytes:
    """The action numbers of `moves`, a byte each."""
    if isinstance(moves, str):
        if strays := set(moves.lower()) - set(ACTION_LETTERS):
            raise SokobanError(f"A trace has the letters {ACTION_LETTERS}, not {min(strays)!r}.")
        return bytes(map(ACTION_LETTERS.index, moves.lower()))
    actions = moves if isinstance(moves, bytes) else list(moves)
    for action in set(actions):
        if action not in range(STAY + 1):
            raise SokobanError(f"Actions are numbered 0 to {STAY}, not {action}.")
    return bytes(actions)


def trace_of(level: Level, moves: Moves) -> str:
    """One letter for each action, blocked ones included."""
    return "".join(letter for letter, _ in play_moves(level, moves))


def replay(level: Level, moves: Moves) -> list[Bytes]:
    """The level's grid at the start, and after each move."""
    return [level.grid, *(grid.copy() for _, grid in play_moves(level, moves))]


def play_moves(level: Level, moves: Moves) -> Iterator[tuple[str, Bytes]]:
    """Each move's letter and the grid after it, which the next move overwrites."""
    grid = level.grid.copy()
    cells = grid.ravel()
    player = int(np.flatnonzero(cells & PLAYER)[0])
    for action in actions_of(moves):
        step = step_of(action, grid.shape[1])
        outcome = BLOCKED if action == STAY else try_move(cells, player, step)
        player += 0 if outcome == BLOCKED else step
        letter = ACTION_LETTERS[action]
        yield letter.upper() if outcome == PUSHED else letter, grid


def retraced(levels: PackedLevels, moves: Sequence[bytes]) -> Iterator[Episode]:
    """Each level's episode, from its action numbers."""
    bounds = np.cumsum([0, *map(len, moves)], dtype=np.int64)
    letters = np.frombuffer(b"".join(moves), np.uint8).copy()
    if len(letters) and letters.max() > STAY:
        raise SokobanError(f"Actions are numbered 0 to {STAY}, not {letters.max()}.")
    widths = levels.shapes[:, 1].astype(np.int64)
    detected, came_back = _retrace(levels.cells.copy(), levels.starts, widths, letters, bounds)
    text = letters.tobytes().decode()
    traces = (text[start:end] for start, end in pairwise(bounds.tolist()))
    found = (None if count == _NEVER else count for count in detected.tolist())
    return map(Episode, traces, found, came_back.astype(bool).tolist())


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
