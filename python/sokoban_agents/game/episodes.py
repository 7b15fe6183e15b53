"""An episode on one board: its beginning, each action's reward, and its ending."""

from typing import Any

import numpy as np

from sokoban_agents.game.deadlocks import box_is_deadlocked
from sokoban_agents.game.randomness import draw_below
from sokoban_agents.game.rules import BLOCKED, PUSHED, WALKED, step_of, try_move
from sokoban_agents.game.settings import REWARD_TERMS, STAY
from sokoban_agents.game.state import UNPINNED, Batch
from sokoban_agents.jit import lean_kernel
from sokoban_agents.levels import GOAL, PLAYER, WALL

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


@lean_kernel
def begin_episode(game: Batch, index: int) -> None:
    """Lay out the next level on board `index`."""
    rules, board = game.rules[0], game.boards[index]
    board.level = draw_below(board, len(game.levels)) if board.pin == UNPINNED else board.pin
    level = game.levels[board.level]
    orientation = draw_below(board, 8) if rules.symmetry else 0
    swap = orientation & 4 and level.width <= rules.height and level.height <= rules.width

    cells, distances = game.cells[index], game.distances[index]
    for square in range(len(cells)):
        cells[square] = WALL
    for row in range(level.height):
        y = level.height - 1 - row if orientation & 2 else row
        for column in range(level.width):
            x = level.width - 1 - column if orientation & 1 else column
            square = x * rules.width + y if swap else y * rules.width + x
            source = level.start + row * level.width + column
            cells[square] = game.level_cells[source]
            distances[square] = game.level_distances[source]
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
def play(game: Batch, index: int, action: int) -> tuple[float, int]:
    """Take an action on board `index`, and return its reward and the episode's ending."""
    rules, board, cells = game.rules[0], game.boards[index], game.cells[index]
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
        nearer = game.distances[index, origin] - game.distances[index, box]
        reward += _pay(rules, board, _PUSH, 1.0)
        reward += _pay(rules, board, _SOLVED, board.unplaced == 0)
        reward += _pay(rules, board, _ON_GOAL, arrived)
        reward += _pay(rules, board, _OFF_GOAL, left)
        reward += _pay(rules, board, _DISTANCE, nearer)
        if not board.deadlocked:
            entered_deadlock = box_is_deadlocked(cells, rules.width, box, game.group)
    elif board.unplaced == 0:  # the level started solved
        reward += _pay(rules, board, _SOLVED, 1.0)
    reward += _pay(rules, board, _TIME, 1.0)
    if entered_deadlock:
        board.deadlocked = True
        share = board.unplaced / game.levels[board.level].boxes if rules.scale_deadlock else 1.0
        reward += _pay(rules, board, _DEADLOCK, share)

    if board.unplaced == 0:
        return reward, SOLVED
    if board.deadlocked and rules.end_on_deadlock:
        return reward, DEADLOCKED
    return reward, OUT_OF_STEPS if board.steps >= rules.max_steps else RUNNING
