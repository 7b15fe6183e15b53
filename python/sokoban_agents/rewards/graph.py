"""Every position that an agent can reach in a level, and what each action pays there."""

from typing import NamedTuple

import numpy as np

from sokoban_agents.arrays import Bools, Floats, Ints
from sokoban_agents.game.episodes import DEADLOCKED, SOLVED, begin_episode, play
from sokoban_agents.game.observations import write_mask
from sokoban_agents.game.settings import GameSettings
from sokoban_agents.game.state import Batch, new_batch
from sokoban_agents.jit import lean_kernel
from sokoban_agents.levels import BOX, PLAYER, Level
from sokoban_agents.solver.key_table import ABSENT, KeyTable, new_key_table, number_of

NOWHERE, TO_SOLVED, TO_DEADLOCK = ABSENT, -2, -3
"""In place of a position: the action is masked or was not followed, or it ends the episode."""

_PLAYER, _UNPLACED, _DEADLOCKED, _BOXES = range(4)  # a position's key; its boxes are sorted
_MOST_KEY_NUMBERS = 2**25


class Graph(NamedTuple):
    """A row for each position, nearest to the start first, and a column for each action."""

    leads_to: Ints
    rewards: Floats
    whole: bool

    def route_to(self, position: int) -> list[int]:
        """The fewest actions that reach `position` from the start."""
        targets, first_edges = np.unique(self.leads_to, return_index=True)
        actions = []
        while position:
            edge = int(first_edges[targets.searchsorted(position)])
            position, action = divmod(edge, self.leads_to.shape[1])
            actions.append(action)
        return actions[::-1]

    def total(self, actions: list[int]) -> float:
        """What `actions` pay, played from the start."""
        position, total = 0, 0.0
        for action in actions:
            total += self.rewards[position, action]
            position = self.leads_to[position, action]
        return float(total)


def game_of(level: Level, settings: GameSettings) -> Batch:
    """One board at the start of `level`. Neither view nor orientation changes a reward."""
    plain = settings.model_copy(update={"view": "board", "size": None, "symmetry": False})
    game = new_batch([level], plain, boards=1)
    begin_episode(game, 0)
    return game


def explore(level: Level, settings: GameSettings, most_positions: int) -> Graph:
    """The positions within the step limit, found by playing the game itself."""
    game, actions = game_of(level, settings), 4 + settings.stay
    board = game.boards[0]
    start = [board["player"], board["unplaced"], board["deadlocked"]]
    key = np.array([*start, *np.flatnonzero(game.cells & BOX)], np.int32)
    capacity = min(most_positions, _MOST_KEY_NUMBERS // len(key))
    seen = new_key_table(capacity, len(key), np.int32)
    leads_to, rewards = np.empty((capacity, actions), np.int32), np.empty((capacity, actions))
    whole = _explore(game, seen, key, np.empty(actions, np.bool_), leads_to, rewards)
    return Graph(leads_to[: seen.used[0]], rewards[: seen.used[0]], whole)


@lean_kernel
def _explore(
    game: Batch, seen: KeyTable, key: Ints, allowed: Bools, leads_to: Ints, rewards: Floats
) -> bool:
    number_of(seen, key, True)
    _toggle_pieces(game, key)
    whole, position, depth, deeper_from = True, 0, 0, 1
    while position < seen.used[0]:
        if position == deeper_from:
            depth, deeper_from = depth + 1, seen.used[0]
        for action in range(len(allowed)):
            for index in range(len(key)):
                key[index] = seen.keys[position, index]
            _toggle_pieces(game, key)
            if action == 0:
                write_mask(game, 0, allowed)
            target, reward = NOWHERE, 0.0
            if allowed[action] and depth < game.rules[0].max_steps:
                reward, ending = _play(game, key, action)
                target = TO_SOLVED if ending == SOLVED else TO_DEADLOCK
                if ending != SOLVED and ending != DEADLOCKED:
                    target = number_of(seen, key, True)
                    whole &= target != ABSENT
            leads_to[position, action], rewards[position, action] = target, reward
            _toggle_pieces(game, key)
        position += 1
    return whole


@lean_kernel
def _toggle_pieces(game: Batch, key: Ints) -> None:
    """Put a position on the empty board, or take it off again."""
    board = game.boards[0]
    board.player, board.unplaced, board.deadlocked = key[_PLAYER], key[_UNPLACED], key[_DEADLOCKED]
    game.cells[0, board.player] ^= PLAYER
    for index in range(_BOXES, len(key)):
        game.cells[0, key[index]] ^= BOX


@lean_kernel
def _play(game: Batch, key: Ints, action: int) -> tuple[float, int]:
    """Take an action, and make `key` follow it."""
    reward, ending = play(game, 0, action)
    board = game.boards[0]
    for index in range(_BOXES, len(key)):
        if key[index] == board.player:
            key[index] += board.player - key[_PLAYER]
            break
    for index in range(_BOXES + 1, len(key)):
        at = index
        while at > _BOXES and key[at - 1] > key[at]:
            key[at - 1], key[at] = key[at], key[at - 1]
            at -= 1
    key[_PLAYER], key[_UNPLACED], key[_DEADLOCKED] = board.player, board.unplaced, board.deadlocked
    return reward, ending


# The best-paid ways through a level's graph: a loop that gains, and whole episodes.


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
