"""Whole episodes of Profit Sharing on one board, in compiled code."""

from itertools import islice
from typing import NamedTuple

import numpy as np

from sokoban_agents.agents.profit_sharing.agent import ProfitSharing, shares, spin
from sokoban_agents.arrays import Bools, Bytes, Floats, Ints, Records
from sokoban_agents.game.episodes import RUNNING, SOLVED, begin_episode, play
from sokoban_agents.game.observations import observe, write_mask
from sokoban_agents.game.randomness import seed_boards
from sokoban_agents.game.state import Game
from sokoban_agents.jit import lean_kernel
from sokoban_agents.models.table import Table
from sokoban_agents.solver.key_table import ABSENT, KeyTable, new_key_table, number_of

_STEPS_AT_A_TIME = 2_000_000


class Learner(NamedTuple):
    """The agent's table as arrays, and room to remember one episode."""

    known: KeyTable
    weights: Floats
    """A row for each known observation. The last row, `ABSENT`, serves all the others."""
    shares: Floats
    wheels: Records
    keys: Bytes
    rows: Ints
    masks: Bools
    """The key, row and mask of each observation, at the step where it was looked up."""
    looked_up: Ints
    actions: Ints
    """For each step of the episode: the step where its observation was looked up, its action."""
    last_look: Ints
    """For each square: the step of the latest look-up with the player there."""
    planes: Bytes


def new_learner(agent: ProfitSharing, game: Game) -> Learner:
    """What `agent` knows, with room to learn as much again."""
    view, steps = agent.setup.view, int(game.rules["max_steps"][0])
    credits = np.fromiter(islice(shares(agent.hyperparameters), steps), float)
    key_size, capacity = (view.inputs + 7) // 8, 2 * (len(agent.table) + len(credits)) + 1
    known = new_key_table(capacity, key_size, np.uint8)
    weights = np.full((capacity + 1, view.actions), agent.hyperparameters.initial_weight)
    for key, row in agent.table.items():
        weights[number_of(known, np.frombuffer(bytearray(key), np.uint8), True)] = row
    return Learner(
        known=known,
        weights=weights,
        shares=credits,
        wheels=agent.wheels,
        keys=np.empty((steps, key_size), np.uint8),
        rows=np.empty(steps, np.int32),
        masks=np.empty((steps, view.actions), np.bool_),
        looked_up=np.empty(steps, np.int32),
        actions=np.empty(steps, np.int8),
        last_look=np.empty(game.cells.shape[1], np.int32),
        planes=np.zeros(8 * key_size, np.uint8),
    )


def table_of(learner: Learner) -> Table:
    """The agent's own form of the table."""
    keys = learner.known.keys[: learner.known.used[0]]
    return dict(zip(map(bytes, keys), learner.weights[: len(keys)].tolist(), strict=True))


@lean_kernel
def play_episodes(game: Game, learner: Learner, first_seed: int, ended: Records) -> int:
    """Play and learn for a moment, copying the board into `ended` after each episode.

    Returns the number of episodes, which is 0 if the table might be too full for one.
    """
    episodes = steps = 0
    while episodes < len(ended) and steps < _STEPS_AT_A_TIME:
        if learner.known.used[0] + len(learner.shares) > len(learner.known.keys):
            break
        seed_boards(learner.wheels, np.uint64(first_seed + episodes))
        if _play_episode(game, learner) == SOLVED:
            _share_profit(learner, game.boards[0].steps)
        ended[episodes] = game.boards[0]
        episodes += 1
        steps += game.boards[0].steps
        begin_episode(game, 0)
    return episodes


@lean_kernel
def _play_episode(game: Game, learner: Learner) -> int:
    board, last_look = game.boards[0], learner.last_look
    for square in range(len(last_look)):
        last_look[square] = -1
    boxes_still_since, ending = 0, RUNNING
    while ending == RUNNING:
        step, pushes = board.steps, board.pushes
        # Between pushes a square always looks the same, and most steps only wander.
        if last_look[board.player] < boxes_still_since:
            last_look[board.player] = step
            _look_up(game, learner, step)
        learner.looked_up[step] = look = last_look[board.player]
        action = spin(learner.wheels, 0, learner.weights[learner.rows[look]], learner.masks[look])
        learner.actions[step] = action
        _, ending = play(game, 0, action)
        if board.pushes > pushes:
            boxes_still_since = board.steps
    return ending


@lean_kernel
def _look_up(game: Game, learner: Learner, step: int) -> None:
    observe(game, 0, learner.planes)
    write_mask(game, 0, learner.masks[step])
    key = learner.keys[step]
    for index in range(len(key)):
        packed = 0
        for bit in range(8):
            packed = packed << 1 | learner.planes[np.uint64(8 * index + bit)]
        key[index] = packed
    learner.rows[step] = number_of(learner.known, key, False)


@lean_kernel
def _share_profit(learner: Learner, steps: int) -> None:
    for back in range(min(steps, len(learner.shares))):
        step = steps - 1 - back
        look = learner.looked_up[step]
        if learner.rows[look] == ABSENT:
            learner.rows[look] = number_of(learner.known, learner.keys[look], True)
        learner.weights[learner.rows[look], learner.actions[step]] += learner.shares[back]
