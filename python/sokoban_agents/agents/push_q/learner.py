"""What a round teaches: Q-learning's targets, carried back through every try at a level.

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
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from sokoban_agents.agents.push_q.play import LOST, UNTRIED, WON, Experience, boxes_of
from sokoban_agents.agents.push_q.settings import PushQSettings
from sokoban_agents.arrays import Bools, Bytes, Floats, Ints
from sokoban_agents.jit import kernel
from sokoban_agents.networks.floor_network import density_loss, plan_loss
from sokoban_agents.networks.muon import Muon
from sokoban_agents.networks.push_batches import batch_of_grids
from sokoban_agents.networks.push_network import PushNetwork

_MOST_SWEEPS = 50
_SETTLED = 1e-4
_LEAST_CHANCE = 0.1
_EPSILON = 1e-9
_NEVER = -1e4
_TINY = 1e-6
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
    parts = (
        seen.grids,
        seen.legal,
        tried,
        targets,
        plans,
        weights,
    )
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
