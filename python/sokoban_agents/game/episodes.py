"""A batch of boards in arrays, and an episode on one: how it begins, pays, ends and is judged."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sokoban_agents.arrays import Bytes, Ints, Records
from sokoban_agents.game.randomness import draw_below
from sokoban_agents.game.rules import (
    BLOCKED,
    PUSHED,
    WALKED,
    box_is_deadlocked,
    is_deadlocked,
    mark_dead_squares_with,
    step_of,
    try_move,
)
from sokoban_agents.game.settings import MASKS, REWARD_TERMS, STAY, GameSettings, Reward
from sokoban_agents.jit import lean_kernel
from sokoban_agents.levels import BOX, GOAL, PLAYER, WALL, Level, pack

UNPINNED = -1
RUNNING, SOLVED, DEADLOCKED, OUT_OF_STEPS = range(4)

SUMMARY = np.dtype(
    [
        ("board", "<i4"),
        ("level", "<i4"),
        ("steps", "<i4"),
        ("pushes", "<i4"),
        ("blocked", "<i4"),
        ("terms", "<f8", (len(REWARD_TERMS),)),
    ]
)
"""An ended episode, with its reward by term."""

_STEP, _BLOCKED, _PUSH, _SOLVED, _ON_GOAL, _OFF_GOAL, _DISTANCE, _TIME, _DEADLOCK = range(
    len(REWARD_TERMS)
)


_RULES = np.dtype(
    [("weights", "f8", len(REWARD_TERMS))]
    + [(name, "i8") for name in ("max_steps", "mask", "height", "width", "window")]
    + [(name, "?") for name in ("symmetry", "end_on_deadlock", "scale_deadlock")],
    align=True,
)
_LEVEL = np.dtype(
    [("start", "i8"), ("deadlocked", "?")]
    + [(name, "i8") for name in ("height", "width", "boxes", "unplaced")],
    align=True,
)
_BOARD = np.dtype(
    [("generator", "u8"), ("deadlocked", "?")]
    + [(name, "i8") for name in ("pin", "level", "player", "unplaced")]
    + [(name, "i8") for name in ("steps", "pushes", "blocked")]
    + [("terms", "f8", len(REWARD_TERMS))],
    align=True,
)


class Batch(NamedTuple):
    """Settings, levels and the boards in play.

    Every board is drawn in the top left corner of a canvas of `rules.height` by `rules.width`.
    """

    rules: Records
    """A single record. Its `window` is that view's size, or 0 for the board view."""
    levels: Records
    level_cells: Bytes
    """All levels end to end, with their dead squares marked."""
    level_distances: NDArray[np.uint16]
    """Each of those squares' distance from the nearest goal. Few bits, for a million levels."""
    boards: Records
    cells: Bytes
    """One canvas a board."""
    distances: Ints
    group: Ints
    """Scratch space for deadlock detection."""


def new_batch(levels: Sequence[Level], settings: GameSettings, boards: int) -> Batch:
    """A batch whose boards have yet to be seeded and to begin their episodes."""
    view = settings.view_for(levels)
    packed = pack(levels)
    height, width = view.height, view.width
    if view.kind == "window":
        height, width = packed.shapes.max(axis=0).tolist()
        if settings.symmetry:
            height = width = max(height, width)

    rules = np.zeros(1, _RULES)
    rules["weights"], rules["mask"] = settings.reward.weights, MASKS.index(settings.mask)
    rules["height"], rules["width"] = height, width
    rules["window"] = view.height if view.kind == "window" else 0
    for name in ("max_steps", "symmetry", "end_on_deadlock", "scale_deadlock"):
        rules[name] = getattr(settings, name)

    table = np.zeros(len(levels), _LEVEL)
    table["start"] = packed.starts[:-1]
    table["height"], table["width"] = packed.shapes.T
    batch = Batch(
        rules=rules,
        levels=table,
        level_cells=packed.cells,
        level_distances=np.zeros(len(packed.cells), np.uint16),
        boards=np.zeros(boards, _BOARD),
        cells=np.zeros((boards, height * width), np.uint8),
        distances=np.zeros((boards, height * width), np.int32),
        group=np.zeros(height * width, np.int32),
    )
    batch.boards["pin"] = UNPINNED
    survey_levels(batch)
    return batch


@lean_kernel
def survey_levels(batch: Batch) -> None:
    for level in batch.levels:
        end = level.start + level.height * level.width
        cells = batch.level_cells[level.start : end]
        mark_dead_squares_with(cells, level.width, batch.group)
        _measure_distances(
            cells, level.width, batch.level_distances[level.start : end], batch.group
        )
        level.deadlocked = is_deadlocked(cells, level.width, batch.group)
        for cell in cells:
            level.boxes += cell & BOX != 0
            level.unplaced += cell & (BOX | GOAL) == BOX


@lean_kernel
def _measure_distances(
    cells: Bytes, width: int, distances: NDArray[np.uint16], queue: Ints
) -> None:
    """`distances` is all 0 to begin with."""
    count = 0
    for square in range(len(cells)):
        if cells[square] & GOAL:
            queue[count] = square
            count += 1
    done = 0
    while done < count:
        square = queue[done]
        done += 1
        for step in (-width, width, -1, 1):
            if not cells[square + step] & (WALL | GOAL) and not distances[square + step]:
                distances[square + step] = distances[square] + 1
                queue[count] = square + step
                count += 1


@lean_kernel
def begin_episode(batch: Batch, index: int) -> None:
    """Lay out the next level on board `index`."""
    rules, board = batch.rules[0], batch.boards[index]
    board.level = draw_below(board, len(batch.levels)) if board.pin == UNPINNED else board.pin
    level = batch.levels[board.level]
    orientation = draw_below(board, 8) if rules.symmetry else 0
    swap = orientation & 4 and level.width <= rules.height and level.height <= rules.width

    cells, distances = batch.cells[index], batch.distances[index]
    for square in range(len(cells)):
        cells[square] = WALL
    for row in range(level.height):
        y = level.height - 1 - row if orientation & 2 else row
        for column in range(level.width):
            x = level.width - 1 - column if orientation & 1 else column
            square = x * rules.width + y if swap else y * rules.width + x
            source = level.start + row * level.width + column
            cells[square] = batch.level_cells[source]
            distances[square] = batch.level_distances[source]
            if cells[square] & PLAYER:
                board.player = square

    board.unplaced, board.deadlocked = level.unplaced, level.deadlocked
    board.steps = board.pushes = board.blocked = 0
    for term in range(len(board.terms)):
        board.terms[term] = 0.0


@lean_kernel
def _pay(rules: Any, board: Any, term: int, amount: float) -> float:
    paid: float = rules.weights[term] * amount
    board.terms[term] += paid
    return paid


@lean_kernel
def play(batch: Batch, index: int, action: int) -> tuple[float, int]:
    """Take an action on board `index`, and return its reward and the episode's ending."""
    rules, board, cells = batch.rules[0], batch.boards[index], batch.cells[index]
    step = 0 if action == STAY else step_of(action, rules.width)
    outcome = WALKED if action == STAY else try_move(cells, board.player, step)
    board.steps += 1
    board.blocked += outcome == BLOCKED
    board.player += step * (outcome != BLOCKED)
    reward = _pay(rules, board, _STEP + (_BLOCKED - _STEP) * (outcome == BLOCKED), 1.0)

    entered_deadlock = False
    if outcome == PUSHED:
        origin, box = board.player, board.player + step
        arrived, left = cells[box] & GOAL != 0, cells[origin] & GOAL != 0
        board.pushes += 1
        board.unplaced += int(left) - int(arrived)
        nearer = batch.distances[index, origin] - batch.distances[index, box]
        reward += _pay(rules, board, _PUSH, 1.0)
        reward += _pay(rules, board, _SOLVED, board.unplaced == 0)
        reward += _pay(rules, board, _ON_GOAL, arrived)
        reward += _pay(rules, board, _OFF_GOAL, left)
        reward += _pay(rules, board, _DISTANCE, nearer)
        if not board.deadlocked:
            entered_deadlock = box_is_deadlocked(cells, rules.width, box, batch.group)
    elif board.unplaced == 0:  # the level started solved
        reward += _pay(rules, board, _SOLVED, 1.0)
    reward += _pay(rules, board, _TIME, 1.0)
    if entered_deadlock:
        board.deadlocked = True
        share = board.unplaced / batch.levels[board.level].boxes if rules.scale_deadlock else 1.0
        reward += _pay(rules, board, _DEADLOCK, share)

    if board.unplaced == 0:
        return reward, SOLVED
    if board.deadlocked and rules.end_on_deadlock:
        return reward, DEADLOCKED
    return reward, OUT_OF_STEPS if board.steps >= rules.max_steps else RUNNING


# Judging an episode. Measures use the default reward, whatever the agent trained on.

WIN_MARGIN = 0.5

_DEFAULT = Reward()


def default_reward(steps: int, pushes: int, blocked: int, solved: bool) -> float:
    """What an episode would have paid under the default weights."""
    moving = (steps - blocked) * _DEFAULT.step + blocked * _DEFAULT.blocked
    return moving + pushes * _DEFAULT.push + solved * _DEFAULT.solved


def is_win(reward: float, solved: bool, optimal: float) -> bool:
    """Solved, and within the margin of the optimal reward."""
    return solved and reward >= optimal - WIN_MARGIN - 1e-9  # five bumps are exactly the margin


def accuracy(reward: float, solved: bool, optimal: float) -> float:
    """Reward as a share of the optimal one, from 0 to 1."""
    if optimal <= 0:  # a solution of over a thousand moves; a share would mean nothing
        return float(is_win(reward, solved, optimal))
    return min(max(reward / optimal, 0.0), 1.0)
