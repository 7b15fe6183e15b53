"""Checking one reward on a set of levels."""

import logging
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from sokoban_agents.game.settings import GameSettings
from sokoban_agents.levels import Level
from sokoban_agents.rewards.check import Verdict, check_level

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
