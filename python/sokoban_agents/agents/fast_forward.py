"""A compiled short cut for agents whose policy stands still during an episode.

Such an agent takes the allowed action with the highest `scores(observation) + noise`. On one
board of the mirror, a kernel plays that way up to the episode's last step, which the ordinary loop
then takes. The run is the same to the bit with or without it.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from sokoban_agents.arrays import Bools, Bytes, Floats, Ints, Records
from sokoban_agents.envs.mirror import Mirror
from sokoban_agents.game.episodes import RUNNING, Batch, play
from sokoban_agents.game.observations import observe, write_mask
from sokoban_agents.jit import entry_point_of, lean_kernel
from sokoban_agents.solver.key_table import ABSENT, KeyTable, new_key_table, number_of
from sokoban_agents.training.loop import AgentTrainer

_MOST_STEPS = 200


class Rollout(NamedTuple):
    """A row for each step that was played, and one more for the position that they led to."""

    observations: Bytes
    masks: Bools
    actions: Ints
    rewards: Floats


class FastForwardTrainer(AgentTrainer):
    def open(self) -> None:
        super().open()
        view, rows = self.view, _MOST_STEPS + 1
        self._rollout = Rollout(
            np.zeros((rows, view.inputs), np.uint8),
            np.zeros((rows, view.actions), np.bool_),
            np.zeros(rows, np.int64),
            np.zeros(rows),
        )
        self._known = new_key_table(rows, view.inputs, np.uint8)
        self._known_scores = np.zeros((rows, view.actions))
        self._run: Any = None

    def _noise(self, shape: tuple[int, int]) -> Floats:
        """What the agent would draw for so many steps, taking one number from its `rng` each."""
        raise NotImplementedError

    def _scores(self, observations: Bytes) -> Floats | None:
        """None if they are zero everywhere."""
        return None

    def _remember(self, played: Rollout) -> None:
        """Give the agent steps that ended no episode."""

    def _play_one_step(self) -> None:
        training, backend = self.config.training, self.boards.backend
        if type(backend) is Mirror and training.boards == 1:
            left = min(self.budget or math.inf, self.pause_at) - self.steps - 1
            self._fast_forward(backend.batch, int(min(max(left, 0), _MOST_STEPS)))
        super()._play_one_step()

    def _fast_forward(self, batch: Batch, most: int) -> None:
        view, rollout, known = self.view, self._rollout, self._known
        generator: Any = self.learner.rng.bit_generator
        before, noise = generator.state, self._noise((most, view.actions))
        known.slots[:] = known.used[0] = 0
        looks = self._scores(self._observations) is not None
        spare = batch.boards.copy(), batch.cells[0].copy()
        arguments = (batch, known, self._known_scores, looks, noise, rollout, *spare)
        self._run = self._run or entry_point_of(_play_on, 0, *arguments)

        steps, needs_scores = self._run(0, *arguments)
        while needs_scores:
            seen = rollout.observations[steps].reshape(1, *view.shape)
            self._known_scores[known.used[0] - 1] = self._scores(seen)
            steps, needs_scores = self._run(steps, *arguments)

        generator.state = before
        generator.advance(steps * view.actions)
        planes = rollout.observations[: steps + 1].reshape(-1, *view.shape).copy()
        masks = rollout.masks[: steps + 1].copy()
        actions, rewards = rollout.actions[:steps].copy(), rollout.rewards[:steps].copy()
        self._remember(Rollout(planes[:-1], masks[:-1], actions, rewards))
        self._observations, self._masks = planes[-1:], masks[-1:]
        self.steps += steps


@lean_kernel
def _play_on(
    step: int,
    batch: Batch,
    known: KeyTable,
    scores: Floats,
    looks: bool,
    noise: Floats,
    rollout: Rollout,
    spare_board: Records,
    spare_cells: Bytes,
) -> tuple[int, bool]:
    """Play from `step` until the noise runs out, the next step would end the episode, or a new
    position needs its scores. Returns the step reached, and whether it was the last of those.
    """
    cells = batch.cells[0]
    while True:
        seen, allowed = rollout.observations[step], rollout.masks[step]
        observe(batch, 0, seen)
        write_mask(batch, 0, allowed)
        if step == len(noise):
            return step, False
        row = number_of(known, seen, False) if looks else 0
        if row == ABSENT:
            number_of(known, seen, True)
            return step, True

        best, action = -np.inf, 0
        for choice in range(len(allowed)):
            score = scores[row, choice] + noise[step, choice]
            if allowed[choice] and not (score <= best or np.isnan(best)):  # as argmax treats NaN
                best, action = score, choice

        spare_board[0] = batch.boards[0]
        for square in range(len(cells)):
            spare_cells[square] = cells[square]
        reward, ending = play(batch, 0, action)
        if ending != RUNNING:
            batch.boards[0] = spare_board[0]
            for square in range(len(cells)):
                cells[square] = spare_cells[square]
            return step, False
        rollout.actions[step], rollout.rewards[step] = action, reward
        step += 1
