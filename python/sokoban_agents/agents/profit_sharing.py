"""Profit Sharing (Koshiishi, Katayama and Narihisa, 2004).

It draws each action in proportion to a weight, and when the action at step T solves the level,
every step t of that episode gains a share of the credit:

    P(a | s) = w(s, a) / sum of w(s, .)
    w(s_t, a_t) += credit * ratio^(T - t)

An episode that deadlocks or runs out of steps teaches nothing, and the reward is never read.

After the agent comes a compiled short cut, which plays and learns whole episodes on one board.
"""

from collections.abc import Iterator
from itertools import accumulate, islice
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from sokoban_agents.agents.weights import copy_table
from sokoban_agents.arrays import Bools, Bytes, Floats, Ints, Records
from sokoban_agents.config import Section
from sokoban_agents.envs.mirror import Mirror
from sokoban_agents.game.episodes import (
    RUNNING,
    SOLVED,
    Batch,
    accuracy,
    begin_episode,
    default_reward,
    is_win,
    play,
)
from sokoban_agents.game.observations import observe, write_mask
from sokoban_agents.game.randomness import RNG_STATE, draw_below, seed_boards
from sokoban_agents.jit import lean_kernel
from sokoban_agents.models.policy import Policy
from sokoban_agents.models.table import Table, TablePolicy, keys_of
from sokoban_agents.solver.key_table import ABSENT, KeyTable, new_key_table, number_of
from sokoban_agents.training.agent import Agent, Setup, Transition
from sokoban_agents.training.log import Episode
from sokoban_agents.training.loop import AgentTrainer

_EPISODES_AT_A_TIME = 5_000
_MOST_BITS_IN_AN_EPISODE = 2**31
_STEPS_AT_A_TIME = 2_000_000


class ProfitSharingSettings(Section):
    """docs/reference/agents.md explains each key."""

    initial_weight: float = Field(0.1, ge=1e-9, le=1e9)
    credit: float = Field(1.0, gt=0, le=1e9)
    ratio: float = Field(0.9, gt=0, le=1)


def shares(settings: ProfitSharingSettings) -> Iterator[float]:
    """The credit for the last step, the one before it, and so on while it can change a weight."""
    share = settings.credit
    while share > settings.initial_weight * 2**-54:
        yield share
        share *= settings.ratio


@lean_kernel
def spin(wheels: Records, board: int, weights: Floats, allowed: Bools) -> int:
    """An allowed action, drawn in proportion to its weight."""
    total = 0.0
    for action in range(len(weights)):
        total += weights[action] * allowed[action]
    mark = total * draw_below(wheels[board], 2**32) / 2**32
    chosen, passed = 0, 0.0
    for action in range(len(weights)):
        passed += weights[action] * allowed[action]
        chosen += passed <= mark
    return chosen


class ProfitSharing(Agent[ProfitSharingSettings]):
    Hyperparameters = ProfitSharingSettings
    reads_rewards = uses_torch = False

    def __init__(self, setup: Setup, hyperparameters: ProfitSharingSettings) -> None:
        super().__init__(setup, hyperparameters)
        self.table: Table = {}
        self.unseen = [hyperparameters.initial_weight] * setup.view.actions
        self.solved_episodes = 0
        # Each episode has random numbers of its own, so cutting one short changes no other.
        self.next_seed = setup.seed << 32
        self.wheels = np.zeros(setup.boards, RNG_STATE)
        self._trails: list[list[tuple[bytes, int]]] = [[] for _ in range(setup.boards)]

    def act(self, observations: Bytes, masks: Bools) -> Ints:
        actions = np.empty(len(masks), np.int64)
        for board, key in enumerate(keys_of(observations)):
            if not self._trails[board]:
                seed_boards(self.wheels[board : board + 1], np.uint64(self.next_seed))
                self.next_seed += 1
            weights = np.array(self.table.get(key, self.unseen))
            actions[board] = spin(self.wheels, board, weights, masks[board])
        return actions

    def learn(self, transition: Transition) -> None:
        steps = zip(keys_of(transition.observations), transition.actions.tolist(), strict=True)
        for board, step in enumerate(steps):
            self._trails[board].append(step)
            if transition.solved[board]:
                self._share_profit(self._trails[board])
            if transition.terminated[board] or transition.truncated[board]:
                self._trails[board] = []

    def _share_profit(self, trail: list[tuple[bytes, int]]) -> None:
        self.solved_episodes += 1
        for (key, action), share in zip(trail[::-1], shares(self.hyperparameters), strict=False):
            self.table.setdefault(key, self.unseen.copy())[action] += share

    def interrupt(self) -> None:
        self._trails = [[] for _ in self._trails]

    def policy(self) -> Policy:
        return TablePolicy(self.card(sampled=True), self.table, self.hyperparameters.initial_weight)

    def initialize_from(self, policy: Policy) -> None:
        self.table = copy_table(policy, self.policy())

    def state(self) -> dict[str, Any]:
        return {
            "table": self.table,
            "counts": (self.solved_episodes, self.next_seed),
            "wheels": self.wheels["generator"].tolist(),
            "trails": self._trails,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.table, self._trails = state["table"], state["trails"]
        self.solved_episodes, self.next_seed = state["counts"]
        self.wheels["generator"] = np.array(state["wheels"], np.uint64)


class ProfitSharingTrainer(AgentTrainer):
    """Learns and logs the same with or without the short cut, which needs one mirror board."""

    Hyperparameters = ProfitSharing.Hyperparameters
    plays_with = ProfitSharing
    learner: ProfitSharing

    def open(self) -> None:
        super().open()
        self._arrays: Arrays | None = None

    def work(self) -> None:
        training, backend = self.config.training, self.boards.backend
        if not (
            isinstance(backend, Mirror)
            and (training.schedule, training.boards) == ("random", 1)
            and training.episodes
            and not (training.steps or training.plateau)
            and self.settings.max_steps * self.view.inputs <= _MOST_BITS_IN_AN_EPISODE
        ):
            super().work()
        elif backend.batch.boards["steps"][0]:  # resumed from the ordinary loop, in an episode
            self._play_one_step()
        else:
            self._play_episodes(backend.batch, training.episodes - self.episodes)

    def _play_episodes(self, batch: Batch, wanted: int) -> None:
        self._arrays = self._arrays or new_arrays(self.learner, batch)
        ended = np.zeros(min(wanted, _EPISODES_AT_A_TIME), batch.boards.dtype)
        steps = int(min(max(self.pause_at - self.steps, 1), _STEPS_AT_A_TIME))
        count = play_episodes(batch, self._arrays, self.learner.next_seed, steps, ended)
        if not count:
            self._update_agent()
            self._arrays = None  # the next one is larger
            return
        self.learner.next_seed += count
        observe(batch, 0, self._observations.reshape(-1))
        write_mask(batch, 0, self._masks[0])
        self._record(ended[:count])
        self.stop_reason = self._why_stop()

    def _record(self, ended: Records) -> None:
        """Count every episode, but spend time only on those that the log keeps."""
        solved = (ended["unplaced"] == 0).tolist()
        counts: list[Any] = [ended[name] for name in ("steps", "pushes", "blocked")]
        rewards = np.asarray(default_reward(*counts, solved=ended["unplaced"] == 0)).tolist()  # type: ignore[misc]
        optimal = [self.schedule.optimal[level] for level in ended["level"].tolist()]
        wins = [
            done if best is None else is_win(reward, done, best)
            for reward, done, best in zip(rewards, solved, optimal, strict=True)
        ]
        streaks = [
            *accumulate(wins, lambda run, won: won * (run + 1), initial=self.schedule.streak)
        ]
        total_steps = self.steps + ended["steps"].cumsum()

        every = self.config.training.log_every
        for index in range(-(self.episodes + 1) % every, len(ended), every):
            board, best = ended[index], optimal[index]
            terms = board["terms"].tolist()
            episode = Episode(
                episode=self.episodes + index + 1,
                level=int(board["level"]),
                reward=sum(terms),
                steps=int(board["steps"]),
                streak=streaks[index + 1],
                loss=None,
                solved=solved[index],
                win=None if best is None else wins[index],
                accuracy=None if best is None else accuracy(rewards[index], solved[index], best),
                pushes=int(board["pushes"]),
                total_steps=int(total_steps[index]),
                terms=terms,
            )
            self.log.episode(episode)

        self.steps, self.episodes = int(total_steps[-1]), self.episodes + len(ended)
        self.schedule.streak = streaks[-1]
        self.learner.solved_episodes += sum(solved)
        self._solve_rate = sum(solved) / len(solved)

    def _update_agent(self) -> None:
        if self._arrays:
            self.learner.table = table_of(self._arrays)

    def policy(self) -> Policy:
        self._update_agent()
        return super().policy()

    def results(self) -> dict[str, Any]:
        return super().results() | {"solved_episodes": self.learner.solved_episodes}

    def state(self) -> dict[str, Any]:
        self._update_agent()
        return super().state()


class Arrays(NamedTuple):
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
    """For each step of the episode: where its observation was looked up, and its action."""
    last_look: Ints
    """For each square: the step of the latest look-up with the player there."""
    planes: Bytes


def new_arrays(agent: ProfitSharing, batch: Batch) -> Arrays:
    """What `agent` knows, with room to learn as much again."""
    view, steps = agent.setup.view, int(batch.rules["max_steps"][0])
    credits = np.fromiter(islice(shares(agent.hyperparameters), steps), float)
    key_size, capacity = (view.inputs + 7) // 8, 2 * (len(agent.table) + len(credits)) + 1
    known = new_key_table(capacity, key_size, np.uint8)
    weights = np.full((capacity + 1, view.actions), agent.hyperparameters.initial_weight)
    for key, row in agent.table.items():
        weights[number_of(known, np.frombuffer(bytearray(key), np.uint8), True)] = row
    return Arrays(
        known=known,
        weights=weights,
        shares=credits,
        wheels=agent.wheels,
        keys=np.empty((steps, key_size), np.uint8),
        rows=np.empty(steps, np.int32),
        masks=np.empty((steps, view.actions), np.bool_),
        looked_up=np.empty(steps, np.int32),
        actions=np.empty(steps, np.int8),
        last_look=np.empty(batch.cells.shape[1], np.int32),
        planes=np.zeros(8 * key_size, np.uint8),
    )


def table_of(arrays: Arrays) -> Table:
    """The agent's own form of the table."""
    keys = arrays.known.keys[: arrays.known.used[0]]
    return dict(zip(map(bytes, keys), arrays.weights[: len(keys)].tolist(), strict=True))


@lean_kernel
def play_episodes(
    batch: Batch, arrays: Arrays, first_seed: int, most_steps: int, ended: Records
) -> int:
    """Play and learn for a moment, copying the board into `ended` after each episode.

    Returns the number of episodes, which is 0 if the table might be too full for one.
    """
    episodes = steps = 0
    while episodes < len(ended) and steps < most_steps:
        if arrays.known.used[0] + len(arrays.shares) > len(arrays.known.keys):
            break
        seed_boards(arrays.wheels, np.uint64(first_seed + episodes))
        if _play_episode(batch, arrays) == SOLVED:
            _share_profit(arrays, batch.boards[0].steps)
        ended[episodes] = batch.boards[0]
        episodes += 1
        steps += batch.boards[0].steps
        begin_episode(batch, 0)
    return episodes


@lean_kernel
def _play_episode(batch: Batch, arrays: Arrays) -> int:
    board, last_look = batch.boards[0], arrays.last_look
    for square in range(len(last_look)):
        last_look[square] = -1
    boxes_still_since, ending = 0, RUNNING
    while ending == RUNNING:
        step, pushes = board.steps, board.pushes
        # Between pushes a square always looks the same, and most steps only wander.
        if last_look[board.player] < boxes_still_since:
            last_look[board.player] = step
            _look_up(batch, arrays, step)
        arrays.looked_up[step] = look = last_look[board.player]
        action = spin(arrays.wheels, 0, arrays.weights[arrays.rows[look]], arrays.masks[look])
        arrays.actions[step] = action
        _, ending = play(batch, 0, action)
        if board.pushes > pushes:
            boxes_still_since = board.steps
    return ending


@lean_kernel
def _look_up(batch: Batch, arrays: Arrays, step: int) -> None:
    observe(batch, 0, arrays.planes)
    write_mask(batch, 0, arrays.masks[step])
    key = arrays.keys[step]
    for index in range(len(key)):
        packed = 0
        for bit in range(8):
            packed = packed << 1 | arrays.planes[np.uint64(8 * index + bit)]
        key[index] = packed
    arrays.rows[step] = number_of(arrays.known, key, False)


@lean_kernel
def _share_profit(arrays: Arrays, steps: int) -> None:
    for back in range(min(steps, len(arrays.shares))):
        step = steps - 1 - back
        look = arrays.looked_up[step]
        if arrays.rows[look] == ABSENT:
            arrays.rows[look] = number_of(arrays.known, arrays.keys[look], True)
        arrays.weights[arrays.rows[look], arrays.actions[step]] += arrays.shares[back]
