"""What a report says first: how good, beside what, and where it fails."""

from collections import Counter
from typing import NamedTuple

from sokoban_agents.evaluation.failures import FAILURES, Failure
from sokoban_agents.evaluation.results import Result
from sokoban_agents.models.table import RANDOM
from sokoban_agents.report.replays import Replay, is_lost, replay_of
from sokoban_agents.report.tables import RANDOM_PLAY, level_groups, percent, rates_by_group
from sokoban_agents.studies.summary import Row, Summary
from sokoban_agents.text import counted

_MOST_BARS = 5
_LEAST_OF_A_GROUP = 5


class FirstScreen(NamedTuple):
    """The first level set: its best rows, and how the best one that ever fails does so."""

    agent: str
    bars: list[tuple[str, Result]]
    hidden: int
    """How many rows have no bar."""
    episodes: int
    """First episodes on the levels that can be solved: one for each level and seed."""
    failures: dict[Failure, int]
    remarks: list[str]
    loss: Replay | None
    """A failure, with a fatal move if there is any."""


def headline(summary: Summary) -> str:
    """The best learner on the first level set, where the rows can be compared."""
    if not summary.level_sets:
        return ""
    name = summary.level_sets[0]
    learners, random = _ranked(summary, name)
    if not learners or len({row.scores[name].maps for row in summary.rows_on(name)}) > 1:
        return ""
    score = learners[0].scores[name]
    who = learners[0].label + (", the best learner," if len(learners) > 1 else "")
    beside = f"; random play {_rates(random)}" if random else ""
    if score.seen_levels != 0 and not score.is_own:  # whatever the level set is called
        name = f"On levels that it {'may have' if score.seen_levels is None else 'has partly'} seen"
    return f"{name}: {who} {_rates(score)}{beside}."


def first_screen(summary: Summary) -> FirstScreen | None:
    if not summary.level_sets:
        return None
    name = summary.level_sets[0]
    rows = summary.rows_on(name)
    learners, random = _ranked(summary, name)
    best = (learners or rows)[0]
    shown = [row for row in learners if row.scores[name].maps == best.scores[name].maps][
        :_MOST_BARS
    ]
    bars = [(row.label, row.scores[name]) for row in shown]
    bars += [(RANDOM_PLAY, random)] if random else []
    hidden = len(rows) - len(shown) - any(row.scores[name] is random for row in rows)

    row = next((row for row in shown if any(map(is_lost, row.scores[name].cells))), best)
    score = row.scores[name]
    counts = Counter(level.failure for level in score.cells)
    impossible = counts.pop("impossible", 0)
    lost = filter(is_lost, score.cells)
    telling = min(lost, key=lambda one: (one.fatal_move is None, not one.rescue), default=None)
    return FirstScreen(
        agent=row.label,
        bars=bars,
        hidden=hidden,
        episodes=len(score.cells) - impossible,
        failures={kind: counts[kind] for kind in FAILURES if counts[kind]},
        remarks=_remarks(score),
        loss=replay_of(row.label, score.game, telling) if telling else None,
    )


def _ranked(summary: Summary, name: str) -> tuple[list[Row], Result | None]:
    """A level set's learners, best first, and random play with the best one's options."""
    rows = summary.rows_on(name)
    learners = [row for row in rows if row.learner != RANDOM]
    learners.sort(key=lambda row: -row.scores[name].solve_rate)
    best = (learners or rows)[0].scores[name]
    randoms = (row.scores[name] for row in rows if row.learner == RANDOM)
    baseline = best.random if best.baseline else None
    return learners, next((one for one in randoms if one.key == best.key), baseline)


def _rates(score: Result) -> str:
    wins = "" if score.win_rate is None else f" and wins {percent(score.win_rate)}"
    return f"solves {percent(score.solve_rate)}{wins}"


def _remarks(score: Result) -> list[str]:
    remarks, weakest = [], []
    if undecided := sum(level.undecided for level in score.cells):
        remarks.append(f"In {undecided:,} of these it is undecided whether a solution was left.")
    possible = [level.failure != "impossible" for level in score.levels]
    for kind, groups in level_groups(score).items():
        groups = {name: [n for n in group if possible[n]] for name, group in groups.items()}
        large = {name: one for name, one in groups.items() if len(one) >= _LEAST_OF_A_GROUP}
        large.pop("unknown", None)
        rates = rates_by_group(score, large)
        weakest += [(rate, kind, name, len(large[name])) for name, rate in rates.items()]
    if weakest and min(weakest)[0] < score.solve_rate:
        rate, kind, name, count = min(weakest)
        noun = {"boxes": "box", "moves": "move"}[kind] if name == "1" else kind
        which = f"with {name} {noun}" if kind == "boxes" else f"that need {name} {noun}"
        remarks.append(f"It is weakest on the {counted(count, 'level')} {which}: {percent(rate)}.")
    if score.blocked_share:
        remarks.append(f"{percent(score.blocked_share)} of its moves are blocked.")
    return remarks
