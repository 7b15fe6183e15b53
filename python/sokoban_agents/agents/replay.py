"""DQN's memory: recent steps from every board, sampled as multi-step transitions."""

from typing import Any, NamedTuple

import numpy as np

from sokoban_agents.arrays import Bools, Bytes, Floats, Ints
from sokoban_agents.errors import SokobanError
from sokoban_agents.game.settings import View
from sokoban_agents.networks.orientations import orientations
from sokoban_agents.serialize import fields_of, fill_fields
from sokoban_agents.training.agent import Transition


class Batch(NamedTuple):
    """The target of a row is `returns + discounts * V(next_observations)`."""

    observations: Bytes
    masks: Bools
    actions: Ints
    returns: Floats
    discounts: Floats
    next_observations: Bytes
    next_masks: Bools


class Replay:
    """A ring of rows, one for each moment, with a column for each board."""

    def __init__(self, capacity: int, boards: int, view: View) -> None:
        if capacity < 2 * boards:
            raise SokobanError(
                f"A replay_size of {capacity:,} cannot hold two steps of {boards:,} boards. "
                f"Raise it to {2 * boards:,} or more."
            )
        self._view, self._boards, self._rows = view, boards, capacity // boards
        bits, mask = ("u1", ((view.inputs + 7) // 8,)), ("?", (view.actions,))
        step = [("seen", *bits), ("mask", *mask), ("next_seen", *bits), ("next_mask", *mask)]
        outcome = [("action", "u1"), ("reward", "f4"), ("terminated", "?"), ("goes_on", "?")]
        self._steps = np.zeros((self._rows, boards), [*step, *outcome])
        self._added = 0
        self._running = np.zeros(boards, bool)

    def __len__(self) -> int:
        return min(self._added, self._rows) * self._boards

    def add(self, transition: Transition, explored: Bools) -> None:
        """Remember a step. `explored` says where its action was not the greedy one."""
        # A return runs on through greedy actions only: one random push can ruin a good position.
        self._steps["goes_on"][(self._added - 1) % self._rows] = self._running & ~explored
        row = self._steps[self._added % self._rows]
        row["seen"], row["mask"] = self._packed(transition.observations), transition.masks
        row["next_seen"] = self._packed(transition.next_observations)
        row["next_mask"] = transition.next_masks
        row["action"], row["reward"] = transition.actions, transition.rewards
        row["terminated"], row["goes_on"] = transition.terminated, False
        self._running = ~(transition.terminated | transition.truncated)
        self._added += 1

    def interrupt(self) -> None:
        """The next steps belong to new episodes."""
        self._running[:] = False

    def sample(self, size: int, horizon: int, gamma: float, rng: np.random.Generator) -> Batch:
        """Random steps, each with the discounted rewards of up to `horizon` actions."""
        rows, boards = np.divmod(rng.integers(len(self), size=size), self._boards)
        first = last = self._steps[rows, boards]
        returns, discounts = first["reward"].copy(), np.full(size, gamma, np.float32)
        for _ in range(horizon - 1):
            going = last["goes_on"]
            rows = (rows + going) % self._rows
            last = self._steps[rows, boards]
            returns += going * discounts * last["reward"]
            discounts[going] *= gamma
        discounts[last["terminated"]] = 0
        return Batch(
            self._unpacked(first["seen"]),
            first["mask"].copy(),
            first["action"].astype(np.int64),
            returns,
            discounts,
            self._unpacked(last["next_seen"]),
            last["next_mask"].copy(),
        )

    def state(self) -> dict[str, Any]:
        used = fields_of(self._steps[: self._added])
        return {"steps": used, "added": self._added, "running": self._running}

    def restore(self, state: dict[str, Any]) -> None:
        self._added, self._running = state["added"], state["running"]
        fill_fields(self._steps[: self._added], state["steps"])

    def _packed(self, observations: Bytes) -> Bytes:
        return np.packbits(observations.reshape(self._boards, -1), axis=1)

    def _unpacked(self, bits: Bytes) -> Bytes:
        return np.unpackbits(bits, axis=1, count=self._view.inputs).reshape(-1, *self._view.shape)


def turned(batch: Batch) -> Batch:
    """The batch with its rows dealt out evenly among the orientations."""
    size, shape = len(batch.actions), batch.observations.shape
    turns = orientations(shape[1:], batch.masks.shape[1])
    count = len(turns.numbers)
    which = np.arange(size) % count

    def turn(array: Any, places: Ints) -> Any:
        flat = array.reshape(size, -1)
        result = np.empty_like(flat)
        for k in range(count):
            result[k::count] = flat[k::count, places[k]]
        return result.reshape(array.shape)

    came_from = np.argsort(turns.actions, axis=1)
    return batch._replace(
        observations=turn(batch.observations, turns.numbers),
        masks=turn(batch.masks, came_from),
        actions=turns.actions[which, batch.actions],
        next_observations=turn(batch.next_observations, turns.numbers),
        next_masks=turn(batch.next_masks, came_from),
    )
