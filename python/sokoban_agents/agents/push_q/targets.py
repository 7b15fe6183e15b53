"""What a round teaches: Q-learning's targets, carried back through every try at a level.

    y(s, a) = r + gamma V(s')     for a push that was tried
    y(s, a) = rho(s) Q(s, a)      for a legal one that was not
    V(s)    = max over a of y(s, a)

Values lie from 0 to 1, in units of the reward for solving. The network's errors in one position go
together, so rho marks the untried pushes down by as much as the tried ones disappointed:

    rho(s) = min(1, (lambda sum y + (1 - lambda) max Q) / (lambda sum Q + (1 - lambda) max Q))

with sums over the tried pushes. After one greedy try this is much like Watkins's Q(lambda).
"""

from typing import NamedTuple

import numpy as np

from sokoban_agents.agents.push_q.play import LOST, UNTRIED, WON, Experience
from sokoban_agents.agents.push_q.settings import PushQSettings
from sokoban_agents.arrays import Bools, Bytes, Floats, Ints
from sokoban_agents.jit import kernel

_MOST_SWEEPS = 50
_SETTLED = 1e-4
_LEAST_CHANCE = 0.1
_TINY = 1e-9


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
    chances = np.clip((errors + _TINY) / (settings.surprise + _TINY), _LEAST_CHANCE, 1)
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
            prior = (1 - trace) * top + _TINY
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
