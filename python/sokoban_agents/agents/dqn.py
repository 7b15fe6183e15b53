"""DQN (Mnih and others, 2015) with double Q-learning (van Hasselt and others, 2016).

A network learns from replayed steps, towards

    y = r_1 + gamma r_2 + ... + gamma^(n-1) r_n + gamma^n Q_target(s_n, argmax Q(s_n, .))

The last term is dropped only when the episode terminated. Departures from the papers: Adam with
a falling rate, n-step returns, and a target network that trails the learner smoothly.
"""

import copy
import math
import os
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from sokoban_agents.agents.weights import load_weights, suited_to_game
from sokoban_agents.arrays import Bools, Bytes, Floats, Ints
from sokoban_agents.config import Section
from sokoban_agents.errors import SokobanError
from sokoban_agents.game.settings import View
from sokoban_agents.models.network_policy import NetworkPolicy
from sokoban_agents.models.policy import Policy, best_actions
from sokoban_agents.networks.devices import choose_device, gains_by_bfloat16, seeded_weights
from sokoban_agents.networks.move_network import NetworkSettings, build_network
from sokoban_agents.networks.orientations import orientations
from sokoban_agents.serialize import fields_of, fill_fields
from sokoban_agents.training.agent import Agent, Setup, Transition


class DqnSettings(Section):
    """docs/reference/agents.md explains each key."""

    network: NetworkSettings = NetworkSettings(kind="conv", hidden=(64,), duelling=True)
    learning_rate: float = Field(1e-3, gt=0)
    weight_decay: float = Field(0.0, ge=0)
    gamma: float = Field(0.9, ge=0, le=1)
    horizon: int = Field(3, ge=1, le=100)
    double: bool = True
    assume_symmetry: bool | None = None
    symmetries: bool = True
    averaged: bool = True
    epsilon: float = Field(0.1, ge=0, le=1)
    exploration_steps: int = Field(20_000, ge=1)
    replay_size: int = Field(200_000, ge=1, le=10**8)
    warm_up_steps: int = Field(2_000, ge=1)
    batch_size: int = Field(128, ge=1, le=2**16)
    steps_per_update: int = Field(32, ge=1)
    target_rate: float = Field(0.02, gt=0, le=1)
    mask_margin: float = Field(0.1, ge=0)


def targets(batch: Any, next_values: Tensor, next_choices: Tensor) -> Tensor:
    """y above: `next_choices` picks the action, and `next_values` says what it is worth."""
    best = next_choices.masked_fill(~batch.next_masks, -torch.inf).argmax(dim=1, keepdim=True)
    result: Tensor = batch.returns + batch.discounts * next_values.gather(1, best)[:, 0]
    return result


def forbidden_loss(values: Tensor, masks: Tensor, margin: float) -> Tensor:
    """Masked actions are never tried, so keep them below the best: then no mask is needed later."""
    best = values.detach().masked_fill(~masks, -torch.inf).amax(dim=1, keepdim=True)
    return ((values - best + margin).relu() * ~masks).square().sum(dim=1).mean()


def _check_memory(settings: DqnSettings, setup: Setup) -> None:
    """The system would end the process without a word, and perhaps only hours into the run."""
    view, network = setup.view, settings.network
    # Two observations a step, at a bit a number. A checkpoint makes a copy of them.
    replay = min(settings.replay_size, setup.steps or settings.replay_size) * view.inputs // 4
    # The numbers that an update keeps for each square, at least.
    features = {"conv": 2, "symmetric": 24}.get(network.kind, 0) * network.channels * network.layers
    update = settings.batch_size * view.height * view.width * features * 4
    needed = 2 * replay + update * (setup.device == "cpu" or not torch.cuda.is_available())
    if needed > (memory := memory_limit()):
        raise SokobanError(
            f"There is not enough memory: DQN needs over {needed / 2**30:,.1f} GB for a {view}, "
            f"and there are {memory / 2**30:,.1f}. Use game.view=window, smaller levels, or a "
            "smaller batch_size or replay_size."
        )


def memory_limit() -> float:
    """The bytes that the machine has, or that its container allows, if the system says."""
    limits = [math.inf]
    with suppress(AttributeError, ValueError, OSError):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    with suppress(ValueError, OSError):
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return min(limits)


class Dqn(Agent[DqnSettings]):
    Hyperparameters = DqnSettings
    anneals = True

    def __init__(self, setup: Setup, hyperparameters: DqnSettings) -> None:
        super().__init__(setup, hyperparameters)
        settings = hyperparameters
        _check_memory(settings, setup)
        self.device = choose_device(setup.device, setup.threads)
        assumed = settings.assume_symmetry
        symmetric = setup.symmetric if assumed is None else assumed
        self.architecture = suited_to_game(settings.network, self, symmetric)
        self._bfloat16 = self.architecture.kind == "conv" and gains_by_bfloat16(self.device)
        with seeded_weights(setup.seed):
            self.network = build_network(self.architecture, setup.view).to(self.device)
        self.target = copy.deepcopy(self.network).requires_grad_(False)
        self.optimiser = torch.optim.AdamW(
            self.network.parameters(), weight_decay=settings.weight_decay, fused=True
        )
        self.replay = Replay(settings.replay_size, setup.boards, setup.view)
        self.steps = 0
        if setup.steps and setup.steps < settings.warm_up_steps:
            self.notes += (
                f"DQN learns nothing in its first {settings.warm_up_steps:,} steps "
                "(warm_up_steps), and this run is shorter than that.",
            )
        self._turns_boards = (
            settings.symmetries and symmetric and self.architecture.kind != "symmetric"
        )
        self._explored = np.zeros(setup.boards, bool)

    def act(self, observations: Bytes, masks: Bools) -> Ints:
        settings = self.hyperparameters
        with torch.no_grad():
            values = self._values(self.network, torch.from_numpy(observations).to(self.device))
        greedy = best_actions(values.cpu().numpy(), masks)
        epsilon = max(settings.epsilon, 1 - self.steps / settings.exploration_steps)
        random = best_actions(self.rng.random(masks.shape), masks)
        actions = np.where(self.rng.random(len(masks)) < epsilon, random, greedy)
        self._explored = actions != greedy
        return actions

    def learn(self, transition: Transition) -> float | None:
        settings = self.hyperparameters
        self.replay.add(transition, self._explored)
        before, self.steps = self.steps, self.steps + self.setup.boards
        due = self.steps // settings.steps_per_update - before // settings.steps_per_update
        if self.steps < settings.warm_up_steps or not due:
            return None
        return sum(self._update() for _ in range(due)) / due

    def _update(self) -> float:
        settings = self.hyperparameters
        drawn = self.replay.sample(settings.batch_size, settings.horizon, settings.gamma, self.rng)
        drawn = turned(drawn) if self._turns_boards else drawn
        batch: Any = Batch(*(torch.from_numpy(part).to(self.device) for part in drawn))  # type: ignore[arg-type]

        with torch.no_grad():
            next_values = next_choices = self._values(self.target, batch.next_observations)
            if settings.double:
                next_choices = self._values(self.network, batch.next_observations)
        values = self._values(self.network, batch.observations)
        chosen = values.gather(1, batch.actions[:, None])[:, 0]
        loss = nn.functional.huber_loss(chosen, targets(batch, next_values, next_choices))
        loss = loss + forbidden_loss(values, batch.masks, settings.mask_margin)

        left = 1 - self.steps / self.setup.steps if self.setup.steps else 1
        self.optimiser.param_groups[0]["lr"] = settings.learning_rate * min(1, max(2 * left, 0.02))
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()
        with torch.no_grad():
            for old, new in zip(self.target.parameters(), self.network.parameters(), strict=True):
                old.lerp_(new, settings.target_rate)
        return loss.item()

    def _values(self, network: nn.Module, observations: Tensor) -> Tensor:
        if not self._bfloat16:
            return cast(Tensor, network(observations.float()))
        planes = observations.to(torch.bfloat16, memory_format=torch.channels_last)
        with torch.autocast(self.device.type, torch.bfloat16):
            return cast(Tensor, network(planes)).float()

    def interrupt(self) -> None:
        self.replay.interrupt()

    def policy(self) -> Policy:
        settings = self.hyperparameters
        averaged = settings.averaged and self._turns_boards
        return NetworkPolicy(self.card(), self.target, self.architecture, averaged)

    def initialize_from(self, policy: Policy) -> None:
        for network in (self.network, self.target):
            load_weights(network, policy, self.policy())

    def state(self) -> dict[str, Any]:
        parts = {"network": self.network, "target": self.target, "optimiser": self.optimiser}
        state = {name: part.state_dict() for name, part in parts.items()}  # type: ignore[attr-defined]
        return state | {"replay": self.replay.state(), "steps": self.steps}

    def restore(self, state: dict[str, Any]) -> None:
        self.network.load_state_dict(state["network"])
        self.target.load_state_dict(state["target"])
        self.optimiser.load_state_dict(state["optimiser"])
        self.replay.restore(state["replay"])
        self.steps = state["steps"]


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
    """Recent steps, sampled as multi-step transitions.

    It is a ring of rows, one for each moment, with a column for each board.
    """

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
        actions=turns.actions[which, batch.actions].astype(np.int64),
        next_observations=turn(batch.next_observations, turns.numbers),
        next_masks=turn(batch.next_masks, came_from),
    )
