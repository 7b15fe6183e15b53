"""Finding flaws in a reward before training: a loop that pays, or a failure that beats solving."""

import logging
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from sokoban_agents.arrays import Bools, Floats, Ints
from sokoban_agents.game.episodes import DEADLOCKED, SOLVED, Batch, begin_episode, new_batch, play
from sokoban_agents.game.observations import write_mask
from sokoban_agents.game.settings import ACTION_LETTERS, GameSettings
from sokoban_agents.game.traces import trace_of
from sokoban_agents.jit import lean_kernel
from sokoban_agents.levels import BOX, PLAYER, Level
from sokoban_agents.solver.key_table import ABSENT, KeyTable, new_key_table, number_of
from sokoban_agents.solver.solve import solve

# Every position that an agent can reach in a level, and what each action pays there.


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


def batch_for(level: Level, settings: GameSettings) -> Batch:
    """One board at the start of `level`. Neither view nor orientation changes a reward."""
    plain = settings.model_copy(update={"view": "board", "size": None, "symmetry": False})
    batch = new_batch([level], plain, boards=1)
    begin_episode(batch, 0)
    return batch


def explore(level: Level, settings: GameSettings, most_positions: int) -> Graph:
    """The positions within the step limit, found by playing the game itself."""
    batch, actions = batch_for(level, settings), 4 + settings.stay
    board = batch.boards[0]
    start = [board["player"], board["unplaced"], board["deadlocked"]]
    key = np.array([*start, *np.flatnonzero(batch.cells & BOX)], np.int32)
    capacity = min(most_positions, _MOST_KEY_NUMBERS // len(key))
    seen = new_key_table(capacity, len(key), np.int32)
    leads_to, rewards = np.empty((capacity, actions), np.int32), np.empty((capacity, actions))
    whole = _explore(batch, seen, key, np.empty(actions, np.bool_), leads_to, rewards)
    return Graph(leads_to[: seen.used[0]], rewards[: seen.used[0]], whole)


@lean_kernel
def _explore(
    batch: Batch, seen: KeyTable, key: Ints, allowed: Bools, leads_to: Ints, rewards: Floats
) -> bool:
    number_of(seen, key, True)
    _toggle_pieces(batch, key)
    whole, position, depth, deeper_from = True, 0, 0, 1
    while position < seen.used[0]:
        if position == deeper_from:
            depth, deeper_from = depth + 1, seen.used[0]
        for action in range(len(allowed)):
            for index in range(len(key)):
                key[index] = seen.keys[position, index]
            _toggle_pieces(batch, key)
            if action == 0:
                write_mask(batch, 0, allowed)
            target, reward = NOWHERE, 0.0
            if allowed[action] and depth < batch.rules[0].max_steps:
                reward, ending = _play(batch, key, action)
                target = TO_SOLVED if ending == SOLVED else TO_DEADLOCK
                if ending != SOLVED and ending != DEADLOCKED:
                    target = number_of(seen, key, True)
                    whole &= target != ABSENT
            leads_to[position, action], rewards[position, action] = target, reward
            _toggle_pieces(batch, key)
        position += 1
    return whole


@lean_kernel
def _toggle_pieces(batch: Batch, key: Ints) -> None:
    """Put a position on the empty board, or take it off again."""
    board = batch.boards[0]
    board.player, board.unplaced, board.deadlocked = key[_PLAYER], key[_UNPLACED], key[_DEADLOCKED]
    batch.cells[0, board.player] ^= PLAYER
    for index in range(_BOXES, len(key)):
        batch.cells[0, key[index]] ^= BOX


@lean_kernel
def _play(batch: Batch, key: Ints, action: int) -> tuple[float, int]:
    """Take an action, and make `key` follow it."""
    reward, ending = play(batch, 0, action)
    board = batch.boards[0]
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


# Checking one level.


MAX_POSITIONS = 200_000

_ROUNDS = 500
"""A search may sweep its largest graph this often, and a smaller graph more often."""
_MOST_SWEPT = 2**29


@dataclass(frozen=True)
class Loop:
    """After `approach`, `moves` can be repeated for ever, and pay `reward` each time."""

    approach: str
    moves: str
    reward: float


@dataclass(frozen=True)
class Failure:
    """An episode that leaves the level unsolved, yet pays more than `solution`."""

    moves: str
    reward: float
    deadlocks: bool
    """Whether a deadlock ends it; otherwise it runs out of steps."""
    solution: str
    solution_reward: float


@dataclass(frozen=True)
class Verdict:
    """What the search of one level found. Moves are LURD letters."""

    level: Level
    positions: int
    whole: bool
    """If not, a flaw may have been missed, and a better paid solution too."""
    loop: Loop | None = None
    failure: Failure | None = None
    solved: bool = True
    """Whether any solution within the step limit was found, to weigh failures against."""

    @property
    def flawed(self) -> bool:
        return bool(self.loop or self.failure)


def no_loop_can_pay(settings: GameSettings) -> bool:
    """Whether the weights alone rule out a paying loop, on any level.

    Round a loop `distance` comes to nothing, and boxes leave goals as often as they enter them.
    """
    weights = settings.reward
    walk, bump = weights.step + weights.time, weights.blocked + weights.time
    push = walk + weights.push + max(0, weights.box_on_goal + weights.box_off_goal)
    return max(walk, bump, push) <= _margin(settings)


def check_level(
    level: Level,
    settings: GameSettings,
    most_positions: int = MAX_POSITIONS,
    solver_seconds: float = 0.0,
) -> Verdict:
    """Search a level. If it is too large, the solver may look for a solution to compare with."""
    graph = explore(level, settings, most_positions)
    positions, margin = len(graph.leads_to), _margin(settings)
    rounds = max(1, min(_ROUNDS * most_positions, _MOST_SWEPT) // positions)
    steps = min(settings.max_steps, rounds)
    found = no_loop_can_pay(settings) or paying_loop(graph, rounds, margin)
    whole = graph.whole and steps == settings.max_steps and found is not False
    loop = None if isinstance(found, bool) else _loop(level, graph, *found)
    verdict = Verdict(level, positions, whole, loop)

    solutions = [best_episode(graph, steps, solving=True, out_of_steps=False)]
    if solver_seconds and not whole:
        letters = solve(level, max_seconds=solver_seconds).solution or ""
        if len(letters) <= settings.max_steps:
            solutions.append([ACTION_LETTERS.index(letter) for letter in letters.lower()])
    paid = [(_played(level, settings, actions), actions) for actions in solutions if actions]
    if not paid:
        return replace(verdict, solved=False)
    best, solution = max(paid)
    failing = best_episode(graph, steps, solving=False, out_of_steps=steps == settings.max_steps)
    if failing is None or (reward := graph.total(failing)) <= best + margin:
        return verdict
    position = 0
    for action in failing:
        position = graph.leads_to[position, action]
    deadlocks = bool(position == TO_DEADLOCK)
    failure = Failure(trace_of(level, failing), reward, deadlocks, trace_of(level, solution), best)
    return replace(verdict, failure=failure)


def _margin(settings: GameSettings) -> float:
    """Gains below this are rounding: 0.1 + 0.2 - 0.3 is not zero."""
    return 1e-10 * max(map(abs, settings.reward.weights))


def _loop(level: Level, graph: Graph, start: int, actions: list[int]) -> Loop:
    approach = graph.route_to(start)
    letters = trace_of(level, approach + actions)
    reward = graph.total(approach + actions) - graph.total(approach)
    return Loop(letters[: len(approach)], letters[len(approach) :], reward)


def _played(level: Level, settings: GameSettings, actions: list[int]) -> float:
    batch = batch_for(level, settings)
    return sum(play(batch, 0, action)[0] for action in actions)


# Checking one reward on a set of levels.


_SOLVER_SECONDS = 1.0


@dataclass
class Survey:
    """The first flaw, and how far the search got before it. Levels are given by name."""

    flaw: Verdict | None = None
    sound: int = 0
    too_large: list[str] = field(default_factory=list)
    unsolved: list[str] = field(default_factory=list)
    """Searched whole, with no paying loop, but with no solution within the step limit."""
    not_reached: int = 0
    """For want of time."""


def survey(
    levels: Sequence[Level], settings: GameSettings, most_positions: int, seconds: float
) -> Survey:
    """Check levels in order, until one is flawed or the time is spent."""
    found, deadline = Survey(), None
    for index, level in enumerate(levels):
        if deadline is not None and time.monotonic() >= deadline:
            found.not_reached = len(levels) - index
            break
        verdict = check_level(level, settings, most_positions, _SOLVER_SECONDS)
        deadline = deadline or time.monotonic() + seconds  # only now, since a first call compiles
        if verdict.flawed:
            found.flaw = verdict
            break
        if not verdict.whole:
            found.too_large.append(level.name)
        elif not verdict.solved:
            found.unsolved.append(level.name)
        else:
            found.sound += 1
    return found


_LONGEST_SHOWN = 400


def flaws_in_words(verdict: Verdict) -> list[str]:
    """A sentence for each flaw, with its moves."""
    sentences = []
    if loop := verdict.loop:
        after = f"after {_short(loop.approach)}" if loop.approach else "from the start"
        sentences.append(
            f"A loop pays for ever: {after}, each round of {_short(loop.moves)} "
            f"earns {loop.reward:+.6g}."
        )
    if failure := verdict.failure:
        ending = "deadlocks" if failure.deadlocks else "runs out of steps"
        best = "the best paid solution" if verdict.whole else "the best paid solution found"
        sentences.append(
            f"Failing pays more than solving: {_short(failure.moves)} {ending} and earns "
            f"{failure.reward:+.6g}, but {best}, {_short(failure.solution)}, "
            f"earns {failure.solution_reward:+.6g}."
        )
    return sentences


def _short(moves: str) -> str:
    """Long repeats as run lengths: 40(ud) is `ud` 40 times."""

    def counted(run: re.Match[str]) -> str:
        return f"{len(run[0]) // len(run[1])}({run[1]})" if len(run[0]) > 12 else run[0]

    moves = re.sub(r"(.{1,40}?)\1{2,}", counted, moves)
    return moves if len(moves) <= _LONGEST_SHOWN else f"{moves[:_LONGEST_SHOWN]}..."


# Limits on work rather than time, so that the same run always gets the same warning.
_MOST_LEVELS = 50
_POSITIONS_A_LEVEL = 5_000
_POSITIONS_IN_ALL = 15_000
_USUAL_BOXES, _USUAL_STEPS = 50, 250  # a position costs more with more of either


def warn_of_flawed_reward(levels: Sequence[Level], settings: GameSettings) -> None:
    """Log one warning if a short search of a few of `levels` proves a flaw."""
    searched = 0
    for level in levels[:: len(levels) // _MOST_LEVELS + 1]:
        crowding = 1 + level.boxes // _USUAL_BOXES
        verdict = check_level(level, settings, _POSITIONS_A_LEVEL // crowding)
        # Where the search was cut short, a better paid solution may lie beyond it.
        if verdict.loop or (verdict.failure and verdict.whole):
            logging.getLogger(__name__).warning(
                "The reward is flawed on level %r. %s See `sokoban rewards check`.",
                level.name,
                flaws_in_words(verdict)[0],
            )
            return
        cost = crowding * (1 + settings.max_steps // _USUAL_STEPS)
        if (searched := searched + cost * verdict.positions) >= _POSITIONS_IN_ALL:
            return
