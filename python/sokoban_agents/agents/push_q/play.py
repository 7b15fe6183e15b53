"""A round of play. A level is first played greedily; if that loses, it is tried again with noise.

Each push is chosen from the network's values for the present position and the noise alone: nothing
looks ahead, and nothing that an earlier try found is consulted.

A push is numbered `4 * box + direction` here, with a position's boxes counted row by row.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from sokoban_agents.agents.push_q.settings import PushQSettings
from sokoban_agents.arrays import Bools, Bytes, Floats, Ints
from sokoban_agents.envs.observations import grid_of
from sokoban_agents.envs.vector import SokobanVectorEnv
from sokoban_agents.game.rules import step_of
from sokoban_agents.jit import kernel
from sokoban_agents.levels import BOX, PLAYER, Level
from sokoban_agents.models.policy import best_actions
from sokoban_agents.solver.distances import UNREACHED, forget_walks, measure_walks

UNTRIED, LOST, WON = -1, -2, -3
"""In place of the position that a push led to."""

ValueFunction = Callable[[Bytes, Ints], Floats]
"""From grids and the squares of their boxes, to the value of each push."""
_WALK_COST = 0.015
_HOPELESS = 0.025
_TINY = 1e-6


def boxes_of(grids: Bytes, most: int) -> Ints:
    """The squares of each grid's boxes. Square 0, a wall, stands in for those that it lacks."""
    has_box = grids.reshape(len(grids), -1) & BOX != 0
    squares = np.argsort(~has_box, axis=1, kind="stable")[:, :most]
    boxes: Ints = squares * np.take_along_axis(has_box, squares, axis=1)
    return boxes


def actions_of(boxes: Ints) -> Ints:
    """The environment's number for each push."""
    actions: Ints = 4 * boxes[:, :, None] + np.arange(4)
    return actions.reshape(len(boxes), -1)


class Experience:
    """The weights stay as they are for a round, so each position is valued only once."""

    def __init__(
        self, capacity: int, shape: tuple[int, int], most_boxes: int, values_of: ValueFunction
    ) -> None:
        self._values_of, self._most_boxes = values_of, most_boxes
        self._numbers: dict[bytes, int] = {}
        by_push = capacity, 4 * most_boxes
        self.grids = np.zeros((capacity, *shape), np.uint8)
        self.actions, self.legal = np.zeros(by_push, np.int32), np.zeros(by_push, np.bool_)
        self.values, self.rewards = np.zeros((2, *by_push), np.float32)
        self.led_to = np.full(by_push, UNTRIED, np.int32)

    def __len__(self) -> int:
        return len(self._numbers)

    def numbers_of(self, observations: Bytes, masks: Bools) -> Ints:
        """A number for each position, which is the same wherever the player has walked."""
        if not len(observations):
            return np.zeros(0, np.int64)
        grids = grid_of(observations.swapaxes(0, 1))
        boxes = boxes_of(grids, self._most_boxes)
        actions = actions_of(boxes)
        legal = np.take_along_axis(masks, actions, axis=1) & (actions >= 4)
        keys = np.hstack([grids.reshape(len(grids), -1) & ~np.uint8(PLAYER), legal])
        known = len(self)
        numbers = np.array([self._numbers.setdefault(key.tobytes(), len(self)) for key in keys])
        if len(self) > known:
            new = slice(known, len(self))
            rows = np.unique(numbers, return_index=True)[1][known - len(self) :]
            self.grids[new], self.actions[new], self.legal[new] = (
                grids[rows],
                actions[rows],
                legal[rows],
            )
            self.values[new] = self._values_of(grids[rows], boxes[rows]) * legal[rows]
        return numbers


class Outcome(NamedTuple):
    episodes: int
    begun: int
    """How many of the levels were played."""
    levels: Ints
    """Those whose first try came to an end."""
    won: Bools
    """Whether it was won."""


def play_round(
    env: SokobanVectorEnv,
    levels: list[Level],
    length: int,
    seen: Experience,
    settings: PushQSettings,
    random: np.random.Generator,
) -> Outcome:
    """Make `length` pushes on each board, and record them in `seen`.

    A try is given up when it comes back to a position, or soon after it seems hopeless.
    """
    assigned, tries = np.arange(env.num_envs), np.zeros(env.num_envs, int)
    options: dict[str, Any] = {"levels": levels, "level": assigned % len(levels)}
    observations, info = env.reset(seed=int(random.integers(2**63)), options=options)
    here = seen.numbers_of(observations, info["action_mask"])
    paths = [{start} for start in here.tolist()]
    episodes = 0
    first_tries: dict[int, bool] = {}

    for _ in range(length):
        pushes = _choose(seen, here, observations, settings.noise * (tries > 0), random)
        observations, rewards, ended, cut, info = env.step(seen.actions[here, pushes])
        going, won = ~(ended | cut), info["solved"]
        there = np.where(won, WON, LOST)
        there[going] = seen.numbers_of(observations[going], info["action_mask"][going])
        made = here[~cut], pushes[~cut]  # the step limit may have cut a walk short of its push
        seen.led_to[made], seen.rewards[made] = there[~cut], rewards[~cut]

        came_back = [place in path for place, path in zip(there.tolist(), paths, strict=True)]
        is_hopeless = seen.values[there].max(axis=1) <= _HOPELESS * random.random(len(there))
        over = ~going | came_back | is_hopeless
        if over.any():
            for board in np.flatnonzero(over):
                first_tries.setdefault(assigned[board] % len(levels), won[board])
                paths[board].clear()
            episodes += int(over.sum())
            tries += over
            done = over & (won | (tries == settings.tries))
            assigned[done], tries[done] = assigned.max() + 1 + np.arange(done.sum()), 0
            options = {"reset_mask": over, "level": assigned % len(levels)}
            observations, info = env.reset(options=options)
            there[over] = seen.numbers_of(observations[over], info["action_mask"][over])
        here = there
        for place, path in zip(here.tolist(), paths, strict=True):
            path.add(place)
    finished, wins = np.array([*first_tries], int), np.array([*first_tries.values()], bool)
    return Outcome(episodes, int(assigned.max()) + 1, finished, wins)


def _choose(
    seen: Experience, here: Ints, observations: Bytes, noise: Floats, random: np.random.Generator
) -> Ints:
    """The push with the highest log-odds, less a little for the walk to it, plus Gumbel noise."""
    values = seen.values[here].clip(_TINY, 1 - _TINY)
    walks = walks_to(grid_of(observations.swapaxes(0, 1)), seen.actions[here])
    jolts = noise[:, None] * random.gumbel(size=values.shape)
    return best_actions(
        np.log(values / (1 - values)) - _WALK_COST * walks + jolts, seen.legal[here]
    )


@kernel
def walks_to(grids: Bytes, actions: Ints) -> Ints:
    """The moves that it takes to get behind the box of each push."""
    width, squares = grids.shape[2], grids[0].size
    walks, reached = np.full(squares, UNREACHED, np.int32), np.empty(squares, np.int32)
    result = np.zeros(actions.shape, np.int32)
    for board in range(len(grids)):
        cells, player = grids[board].reshape(squares), 0
        while not cells[player] & PLAYER:
            player += 1
        count = measure_walks(cells, width, player, walks, reached)
        for push, action in enumerate(actions[board]):
            result[board, push] = walks[action // 4 - step_of(action % 4, width)]
        forget_walks(walks, reached, count)
    return result
