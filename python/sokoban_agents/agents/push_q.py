"""Q-learning over pushes, from rewards alone: play a round, then learn from what surprised it.

The targets are carried back through every try at a level:

    y(s, a) = r + gamma V(s')     for a push that was tried
    y(s, a) = rho(s) Q(s, a)      for a legal one that was not
    V(s)    = max over a of y(s, a)

Values lie from 0 to 1, in units of the reward for solving. The network's errors in one position go
together, so rho marks the untried pushes down by as much as the tried ones disappointed:

    rho(s) = min(1, (lambda sum y + (1 - lambda) max Q) / (lambda sum Q + (1 - lambda) max Q))

with sums over the tried pushes. After one greedy try this is much like Watkins's Q(lambda).

The push network is both the Q-function and a policy:

    Q(s, a) = sigmoid(-fatal(s, a) - sum over the boxes of pushes_left(s, box))

The sum lets one stuck box spoil every push, however far away it is.
"""

import copy
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from sokoban_agents.agents.easier_copies import EasierCopiesTrainer, Generated
from sokoban_agents.agents.weights import load_weights
from sokoban_agents.arrays import Bools, Bytes, Floats, Ints
from sokoban_agents.config import Section
from sokoban_agents.envs.observations import grid_of
from sokoban_agents.envs.vector import SokobanVectorEnv
from sokoban_agents.errors import SokobanError
from sokoban_agents.game.rules import step_of
from sokoban_agents.game.settings import View
from sokoban_agents.jit import kernel
from sokoban_agents.levels import BOX, PLAYER, Level
from sokoban_agents.models.network_policy import NetworkPolicy
from sokoban_agents.models.policy import Metadata, Policy, best_actions
from sokoban_agents.networks.devices import choose_device, seeded_weights
from sokoban_agents.networks.floor_network import density_loss, plan_loss
from sokoban_agents.networks.move_network import NetworkSettings
from sokoban_agents.networks.muon import Muon, rate_share
from sokoban_agents.networks.push_batches import batch_of_grids
from sokoban_agents.networks.push_network import PushNetwork
from sokoban_agents.solver.distances import UNREACHED, forget_walks, measure_walks


class PushQSettings(Section):
    """Its `hyperparameters`; docs/reference/agents.md explains each key."""

    channels: int = Field(40, ge=8, le=256, multiple_of=8)
    layers: int = Field(28, ge=2, le=64, multiple_of=2)
    learning_rate: float = Field(0.019, gt=0, le=1)
    gamma: float = Field(0.96, gt=0, le=1)
    trace: float = Field(0.6, ge=0, lt=1)
    tries: int = Field(5, ge=1, le=1000)
    noise: float = Field(0.12, ge=0, le=100)
    easier_copies: bool = True
    round_length: int = Field(64, ge=1, le=10_000)
    surprise: float = Field(0.3, ge=0, le=100)
    replay_size: int = Field(30_000, ge=1, le=10**7)
    reuse: float = Field(2.0, gt=0, le=100)
    batch_size: int = Field(128, ge=1, le=2**14)
    policy_weight: float = Field(0.35, ge=0, le=1000)
    plan_weight: float = Field(12.0, ge=0, le=1000)
    density: float = Field(0.05, ge=0, le=1)
    density_weight: float = Field(0.002, ge=0, le=1)
    generated: Generated = Generated()


# A round of play. A level is first played greedily; if that loses, it is tried again with noise.
#
# Each push is chosen from the network's values for the present position and the noise alone:
# nothing looks ahead, and nothing that an earlier try found is consulted.
#
# A push is numbered `4 * box + direction` here, with a position's boxes counted row by row.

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


# What a round teaches.

_MOST_SWEEPS = 50
_SETTLED = 1e-4
_LEAST_CHANCE = 0.1
_EPSILON = 1e-9
_NEVER = -1e4
_SHARPNESS = 10
_POLICY_IN_PLAY, _VALUE_IN_PLAY = 2.0, 3.0


class Samples(NamedTuple):
    """A row for each position."""

    grids: Bytes
    legal: Bools
    tried: Bools
    targets: Floats
    plans: Bytes
    """By square, a bit for each direction of a push on the shortest way that it was won, if any."""
    weights: Floats


def samples_from(
    seen: Experience, unit: float, settings: PushQSettings, random: np.random.Generator
) -> Samples:
    """The round's positions, each kept with a chance that grows with how wrong the network was."""
    count = len(seen)
    values, led_to, rewards = seen.values[:count], seen.led_to[:count], seen.rewards[:count] / unit
    targets = backed_up(values, led_to, rewards, settings.gamma, settings.trace)
    plans = plans_of(seen.actions[:count], led_to, seen.grids[0].size)
    tried = (led_to != UNTRIED) & seen.legal[:count]

    errors = (np.abs(targets - values) * tried).sum(axis=1)
    chances = np.clip((errors + _EPSILON) / (settings.surprise + _EPSILON), _LEAST_CHANCE, 1)
    kept = np.flatnonzero(tried.any(axis=1) & (random.random(count) < chances))
    weights = (chances**-0.5).astype(np.float32)  # which make up for half of that bias
    parts = (seen.grids, seen.legal, tried, targets, plans, weights)
    return Samples(*(part[kept] for part in parts))


@kernel
def backed_up(values: Floats, led_to: Ints, rewards: Floats, gamma: float, trace: float) -> Floats:
    """y above. V starts at 0 and rises, so that a circle of pushes cannot vouch for itself."""
    targets, worth = np.zeros(values.shape, np.float32), np.zeros(len(values))
    for _ in range(_MOST_SWEEPS):
        change = 0.0
        for position in range(len(values) - 1, -1, -1):
            got = hoped = top = best = 0.0
            for push in range(values.shape[1]):
                top, after = max(top, values[position, push]), led_to[position, push]
                if after != UNTRIED:
                    later = 0.0 if after in (LOST, WON) else gamma * worth[after]
                    targets[position, push] = min(max(rewards[position, push] + later, 0.0), 1.0)
                    got, hoped = got + targets[position, push], hoped + values[position, push]
            prior = (1 - trace) * top + _EPSILON
            rho = min(1.0, (trace * got + prior) / (trace * hoped + prior))
            for push in range(values.shape[1]):
                if led_to[position, push] == UNTRIED:
                    targets[position, push] = rho * values[position, push]
                best = max(best, targets[position, push])
            change, worth[position] = max(change, best - worth[position]), best
        if change < _SETTLED:
            break
    return targets


@kernel
def plans_of(actions: Ints, led_to: Ints, squares: int) -> Bytes:
    """`Samples.plans`."""
    plans = np.zeros((len(actions), squares), np.uint8)
    lengths = np.full(len(actions), len(actions) + 1)
    improved = True
    while improved:
        improved = False
        for position in range(len(actions) - 1, -1, -1):
            for push in range(actions.shape[1]):
                after = led_to[position, push]
                if after in (UNTRIED, LOST):
                    continue
                length = 1 if after == WON else 1 + lengths[after]
                if length < lengths[position]:
                    lengths[position], improved = length, True
                    for square in range(squares):
                        plans[position, square] = 0 if after == WON else plans[after, square]
                    plans[position, actions[position, push] // 4] |= (
                        1 << actions[position, push] % 4
                    )
    return plans


class Outputs(NamedTuple):
    """What the network gives for some positions."""

    scores: Tensor
    """By position and push: the policy's logits."""
    value_logits: Tensor
    planned: Tensor
    """By floor square and direction."""
    activity: Tensor


def losses(outputs: Outputs, samples: Any, plans: Tensor, owners: Tensor) -> dict[str, Tensor]:
    """Cross-entropies, each a mean over the positions.

    value:  Q(s, a) against y(s, a), for the pushes that were tried
    policy: softmax(scores) against y(s, a)^10; where it won, among the tried pushes alone
    plan:   for each square, whether the way that it won pushed a box from there
    """
    weights = samples.weights / samples.weights.sum()
    errors = binary_cross_entropy_with_logits(
        outputs.value_logits, samples.targets, reduction="none"
    )

    won = samples.plans.any(dim=1).bool()
    candidates = torch.where(won[:, None], samples.tried, samples.legal)
    wishes = (samples.targets + _TINY).log() * _SHARPNESS
    wished = wishes.masked_fill(~candidates, _NEVER).softmax(dim=1)
    log_policy = outputs.scores.masked_fill(~samples.legal, _NEVER).log_softmax(dim=1)
    stakes = torch.where(won, 1.0, samples.targets.amax(dim=1))  # in a lost position, all is one

    return {
        "value": weights @ (errors * samples.tried).sum(dim=1),
        "policy": -(weights * stakes) @ (wished * log_policy).sum(dim=1),
        "plan": plan_loss(outputs.planned, plans, owners, won),
    }


class PushQLearner(Muon):
    network: PushNetwork

    def __init__(self, network: PushNetwork, settings: PushQSettings) -> None:
        super().__init__(network)
        self._settings = settings

    @torch.no_grad()
    def values_of(self, grids: Bytes, boxes: Ints) -> Floats:
        outputs, _ = self._forward(grids, boxes)
        return outputs.value_logits.sigmoid().cpu().numpy()

    def playing_network(self) -> PushNetwork:
        """A copy whose score for a push, by which a saved model plays, joins policy and value."""
        network = copy.deepcopy(self.network).requires_grad_(False)
        push, fatal = network.heads[:, :4], network.heads[:, 4:8]
        push.copy_(_POLICY_IN_PLAY * push - _VALUE_IN_PLAY * fatal)
        return network

    @torch.no_grad()
    def separate_heads(self) -> None:
        """Undo `playing_network`, for weights that came from a saved model."""
        push, fatal = self.network.heads[:, :4], self.network.heads[:, 4:8]
        push.copy_((push + _VALUE_IN_PLAY * fatal) / _POLICY_IN_PLAY)

    def update(self, samples: Samples, learning_rate: float) -> dict[str, float]:
        """Learn from a batch of samples. Returns each loss."""
        settings = self._settings
        boxes = boxes_of(samples.grids, samples.legal.shape[1] // 4)
        outputs, rows = self._forward(samples.grids, boxes)
        owners, squares = np.nonzero(rows)
        plans = self._tensor(samples.plans[owners, squares])
        given = Samples._make(map(self._tensor, samples))
        parts = losses(outputs, given, plans, self._tensor(owners))
        helping = settings.policy_weight * parts["policy"] + settings.plan_weight * parts["plan"]
        sparing = settings.density_weight * density_loss(outputs.activity, settings.density)
        self.descend(parts["value"] + helping + sparing, learning_rate)
        return {name: loss.item() for name, loss in parts.items()}

    def _forward(self, grids: Bytes, boxes: Ints) -> tuple[Outputs, Ints]:
        batch, rows = batch_of_grids(grids)
        features, taps = self._tensor(batch.features).float(), self._tensor(batch.taps)
        heads = self.network.judge(features, taps, with_activity=True)
        assert heads.activity is not None
        at_boxes = self._tensor(np.take_along_axis(rows, boxes, axis=1).astype(np.int64))
        shared = heads.pushes_left[at_boxes].sum(dim=1, keepdim=True)
        scores, fatal = heads.push[at_boxes].flatten(1), heads.fatal[at_boxes].flatten(1)
        return Outputs(scores, -fatal - shared, heads.planned[1:], heads.activity / len(taps)), rows

    def _tensor(self, array: Any) -> Tensor:
        return torch.from_numpy(array).to(self.network.heads.device)


# The loop.

_AGENT = "push_q"
_PUSHES_A_LEVEL = 12  # for guessing how many levels a round needs
_MOST_SQUARES_AT_ONCE, _MOST_SQUARES_KEPT = 2**19, 2**28


class PushQTrainer(EasierCopiesTrainer):
    """A step is one push."""

    Hyperparameters = PushQSettings
    classic_only = True
    step_unit = "pushes"

    def open(self) -> None:
        super().open()
        config, settings = self.config, self.hyperparameters
        self._settings: PushQSettings = settings
        _check_room(settings, config.training.boards, self.view)
        device = choose_device(config.device, config.threads)
        with seeded_weights(config.seed):
            network = PushNetwork(settings.channels, settings.layers)
        self._learner = PushQLearner(network.to(device), settings)
        self._replay: Samples | None = None
        self._updates_due = self._learning_rate = 0.0
        self.open_env(actions="pushes", autoreset_mode="Disabled")

    @property
    def stop_reason(self) -> str | None:
        return None if self._updates_due > 0 else super().stop_reason

    def snapshot(self, steps: int) -> tuple[int, Policy] | None:
        return None if self._updates_due > 0 else super().snapshot(steps)

    def work(self) -> None:
        if self._updates_due > 0:
            self._learn()
        else:
            self._play()

    def _play(self) -> None:
        settings, env, random = self._settings, self.boards, self.random
        length = min(settings.round_length, math.ceil((self.budget - self.steps) / env.num_envs))
        pushes = env.num_envs * length
        levels, allowed, whole = self.sampler.sample(
            env.num_envs + pushes // _PUSHES_A_LEVEL, random
        )
        shape, most_boxes = self.view.shape[1:], self.sampler.most_boxes
        seen = Experience(env.num_envs + 2 * pushes, shape, most_boxes, self._learner.values_of)
        episodes, begun, finished, won = play_round(env, levels, length, seen, settings, random)
        self.sampler.record(levels[:begun], allowed[finished], won)

        new = samples_from(seen, env.settings.reward.solved, settings, random)
        parts = zip(*filter(None, [self._replay, new]), strict=True)
        self._replay = Samples._make(
            np.concatenate(part)[-settings.replay_size :] for part in parts
        )
        self._updates_due += settings.reuse * len(new.grids) / settings.batch_size
        share = rate_share((self.steps + pushes / 2) / self.budget)
        self._learning_rate = share * settings.learning_rate
        self.steps, self.episodes = self.steps + pushes, self.episodes + episodes
        self.note_wins(won[whole[finished]])

    def _learn(self) -> None:
        assert self._replay
        drawn = self.random.integers(len(self._replay.grids), size=self._settings.batch_size)
        batch = Samples(*(part[drawn] for part in self._replay))
        losses = self._learner.update(batch, self._learning_rate)
        self._updates_due -= 1
        if self._updates_due <= 0:
            tags = {f"Losses/{name.title()} Loss": loss for name, loss in losses.items()}
            self.log.scalars(self.steps, tags | {"Policy/Learning Rate": self._learning_rate})

    def policy(self) -> Policy:
        channels, layers = self._settings.channels, self._settings.layers
        architecture = NetworkSettings(kind="imitation", channels=channels, layers=layers)
        metadata = Metadata(agent=_AGENT, view=self.view)
        return NetworkPolicy(metadata, self._learner.playing_network(), architecture)

    def initialize_from(self, policy: Policy) -> None:
        load_weights(self._learner.network, policy, self.policy())
        if policy.metadata.agent == _AGENT:
            self._learner.separate_heads()

    def state(self) -> dict[str, Any]:
        return super().state() | {
            "learner": self._learner.state(),
            "replay": self._replay and self._replay._asdict(),
            "rates": (self._updates_due, self._learning_rate, self.solve_rate),
        }

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self._learner.restore(state["learner"])
        self._replay = state["replay"] and Samples(**state["replay"])
        self._updates_due, self._learning_rate, self.solve_rate = state["rates"]


def _check_room(settings: PushQSettings, boards: int, view: View) -> None:
    squares = view.height * view.width
    for key, count, most in (
        ("training.boards", boards, _MOST_SQUARES_AT_ONCE),
        ("hyperparameters.batch_size", settings.batch_size, _MOST_SQUARES_AT_ONCE),
        ("hyperparameters.replay_size", settings.replay_size, _MOST_SQUARES_KEPT),
        (
            "training.boards times round_length",
            boards * settings.round_length,
            _MOST_SQUARES_KEPT // 8,
        ),
    ):
        if count * squares > most:
            size = f"{view.height}x{view.width}"
            raise SokobanError(f"On {size} boards, {key} can be at most {most // squares:,}.")
