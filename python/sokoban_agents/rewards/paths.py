"""The best-paid ways through a level's graph: a loop that gains, and whole episodes."""

import numpy as np

from sokoban_agents.arrays import Floats, Ints
from sokoban_agents.jit import lean_kernel
from sokoban_agents.rewards.graph import TO_DEADLOCK, TO_SOLVED, Graph

_ROUNDS_BETWEEN_LOOKS = 4


def paying_loop(graph: Graph, rounds: int, margin: float) -> tuple[int, list[int]] | bool:
    """A position and actions that come back to it with a gain, by Bellman and Ford's method.

    Without one it returns whether `rounds` were enough to be sure.
    """
    count = len(graph.leads_to)
    gains, choices = np.zeros(count), np.full(count, -1, np.int8)
    for done in range(1, rounds + 1):
        if not _raise_gains(graph.leads_to, graph.rewards, gains.copy(), gains, choices, margin):
            return True
        # Choices only ever raise a gain, so a circle of them must pay.
        if done % _ROUNDS_BETWEEN_LOOKS == 0 and (start := _on_a_circle(graph, choices)) < count:
            actions: list[int] = []
            position = start
            while position != start or not actions:
                actions.append(int(choices[position]))
                position = graph.leads_to[position, actions[-1]]
            return start, actions
    return False


def best_episode(graph: Graph, steps: int, solving: bool, out_of_steps: bool) -> list[int] | None:
    """The best-paid episode of at most `steps` that solves the level, or else that deadlocks.

    With `out_of_steps`, one that is still running after them counts too.
    """
    count = len(graph.leads_to)
    values = np.full(count, 0.0 if out_of_steps else -np.inf)
    ending = TO_SOLVED if solving else TO_DEADLOCK
    choices = np.empty((steps, count), np.int8)
    planned = _plan(graph.leads_to, graph.rewards, ending, values, np.empty(count), choices)
    if values[0] == -np.inf:
        return None
    actions: list[int] = []
    position = 0
    while position >= 0 and len(actions) < steps:
        actions.append(int(choices[min(steps - len(actions), planned) - 1, position]))
        position = graph.leads_to[position, actions[-1]]
    return actions


def _on_a_circle(graph: Graph, choices: Ints) -> int:
    """The first position that `choices` lead back to, or the number of positions if none."""
    count = len(choices)
    ahead = np.where(choices < 0, count, graph.leads_to[np.arange(count), choices])
    ahead = np.append(ahead, count)
    for _ in range(count.bit_length()):  # each doubles the number of steps looked ahead
        ahead = ahead[ahead]
    return int(ahead.min())


@lean_kernel
def _raise_gains(
    leads_to: Ints, rewards: Floats, before: Floats, gains: Floats, choices: Ints, margin: float
) -> bool:
    """gain(s) = max(gain(s), r + gain(s')), over actions that leave the episode running."""
    raised = False
    for position in range(len(leads_to)):
        for action in range(leads_to.shape[1]):
            target = leads_to[position, action]
            if target >= 0:
                gain = rewards[position, action] + before[target]
                if gain > gains[position] + margin:
                    gains[position], choices[position], raised = gain, action, True
    return raised


@lean_kernel
def _plan(
    leads_to: Ints, rewards: Floats, ending: int, values: Floats, before: Floats, choices: Ints
) -> int:
    """V_n(s) = max(r + V_n-1(s')) for n steps left. Returns the n after which nothing changes."""
    for left in range(len(choices)):
        changed = False
        for position in range(len(values)):
            before[position] = values[position]
        for position in range(len(values)):
            best, choice = -np.inf, 0
            for action in range(leads_to.shape[1]):
                target = leads_to[position, action]
                after = before[target] if target >= 0 else 0.0 if target == ending else -np.inf
                if rewards[position, action] + after > best:
                    best, choice = rewards[position, action] + after, action
            values[position], choices[left, position] = best, choice
            changed |= best != before[position]
        if not changed:
            return left + 1
    return len(choices)
