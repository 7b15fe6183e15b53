"""What a report shows under its lead sentence: the best rows, and where one of them fails."""

from collections import Counter
from typing import NamedTuple

from sokoban_agents.evaluation.failures import FAILURES, Failure
from sokoban_agents.evaluation.results import Result
from sokoban_agents.models.table import RANDOM
from sokoban_agents.report.replays import is_lost
from sokoban_agents.report.tables import RANDOM_PLAY, level_groups, percent, rates_by_group, terms
from sokoban_agents.studies.lead import Lead
from sokoban_agents.studies.summary import Row, Summary, listed
from sokoban_agents.text import counted

_MOST_BARS = 5


class Bar(NamedTuple):
    label: str
    score: Result
    kind: str = ""
    """`leader`, for a row that is clearly ahead, or `random`."""


class FirstScreen(NamedTuple):
    terms: str
    bars: list[Bar]
    hidden: int
    """How many rows have no bar."""
    row: Row
    """The best one that ever fails, which the fields below are about."""
    episodes: int
    """First episodes on the levels that are not impossible: one for each level and seed."""
    has_impossible: bool
    failures: dict[Failure, int]
    remarks: list[str]


def first_screen(summary: Summary, lead: Lead) -> FirstScreen:
    name = lead.level_set
    rows = sorted(summary.rows_on(name), key=lambda row: -row.scores[name].solve_rate)
    learners = [row for row in rows if row.learner != RANDOM] or rows
    best = learners[0].scores[name]
    shown = [row for row in learners if row.scores[name].maps == best.maps][:_MOST_BARS]
    leaders = lead.leaders if lead.verdict in ("ahead", "alone") else []
    bars = [Bar(row.label, row.scores[name], "leader" if row in leaders else "") for row in shown]
    if lead.random and lead.random is not best:
        bars.append(Bar(RANDOM_PLAY, lead.random, "random"))

    row = next((row for row in shown if any(map(is_lost, row.scores[name].cells))), shown[0])
    score = row.scores[name]
    counts = Counter(level.failure for level in score.cells)
    impossible = counts.pop("impossible", 0)
    return FirstScreen(
        terms=terms(name, [row.scores[name] for row in shown]),
        bars=bars,
        hidden=sum(all(row.scores[name] is not bar.score for bar in bars) for row in rows),
        row=row,
        episodes=len(score.cells) - impossible,
        has_impossible=bool(impossible),
        failures={kind: counts[kind] for kind in FAILURES if counts[kind]},
        remarks=_remarks(score),
    )


def unfinished(summary: Summary) -> str:
    """A sentence on the runs that failed or were cut off, if any were."""
    names = [row.name for row in summary.rows for one in row.runs if one.error or not one.finished]
    if not names:
        return ""
    return f"{counted(len(names), 'run')} failed or did not finish: {listed(dict.fromkeys(names))}."


def _remarks(score: Result) -> list[str]:
    remarks = []
    if undecided := sum(level.undecided for level in score.cells):
        remarks.append(f"In {undecided:,} of these it is undecided whether a solution was left.")
    # The groups are those of the tables below. Of equally weak ones, the largest is named.
    groups = [
        (rate, -len(groups[name]), kind, name)
        for kind, groups in level_groups(score).items()
        for name, rate in rates_by_group(score, groups).items()
    ]
    if groups and min(groups)[0] < max(groups)[0]:
        rate, size, kind, name = min(groups)
        noun = {"boxes": "box", "moves": "move"}[kind] if name == "1" else kind
        which = (
            f"with {name} {noun}" if kind == "boxes" else f"whose best solution has {name} {noun}"
        )
        if name == "unknown":
            which = "with no best solution known"
        remarks.append(f"It is weakest on the {counted(-size, 'level')} {which}: {percent(rate)}.")
        if equals := sum(group[0] == rate for group in groups) - 1:
            remarks.append(f"It does no better in {counted(equals, 'other group')} of levels.")
    if score.blocked_share:
        remarks.append(f"{percent(score.blocked_share)} of its moves are blocked.")
    return remarks
