"""Finding flaws in a reward before training: a loop that pays, or a failure that beats solving."""

import logging
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from sokoban_agents.game.episodes import play
from sokoban_agents.game.settings import ACTION_LETTERS, GameSettings
from sokoban_agents.game.traces import trace_of
from sokoban_agents.levels import Level
from sokoban_agents.rewards.graph import (
    TO_DEADLOCK,
    Graph,
    best_episode,
    explore,
    game_of,
    paying_loop,
)
from sokoban_agents.solver.solve import solve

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
    game = game_of(level, settings)
    return sum(play(game, 0, action)[0] for action in actions)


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
