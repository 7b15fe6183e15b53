"""What a report says first: a few sentences that claim no more than the intervals do."""

from collections import Counter
from typing import Literal, NamedTuple

from sokoban_agents.evaluation.evaluate import Difference
from sokoban_agents.evaluation.failures import FAILURES, Failure
from sokoban_agents.evaluation.results import Result
from sokoban_agents.models.table import RANDOM
from sokoban_agents.report.replays import is_lost
from sokoban_agents.report.tables import RANDOM_PLAY, level_groups, percent, rates_by_group, terms
from sokoban_agents.studies.summary import Row, Summary, listed
from sokoban_agents.text import counted

Verdict = Literal["ahead", "tie", "alone", "random", "apart"]
"""One row beats all the others; several tie; there is only one; none beats random play; or the
rows played different levels."""


class Lead(NamedTuple):
    """The answer on one level set, for a terminal or the top of a page."""

    level_set: str
    verdict: Verdict
    leaders: list[Row]
    """The best row, and those that it is not shown to beat. Empty if `random` or `apart`."""
    random: Result | None
    """Random play on the same levels, with the best row's options."""
    sentence: str


def leads(summary: Summary) -> list[Lead]:
    """That of the first level set, and of each other one that says something else."""
    found = [lead(summary, name) for name in summary.level_sets]
    said = [(one.verdict, {row.name for row in one.leaders}) for one in found]
    return [one for n, one in enumerate(found) if n == 0 or said[n] != said[0]]


def lead(summary: Summary, level_set: str) -> Lead:
    """Who is ahead on a level set, and by how much; or that they tie, or none beats random play."""
    rows = summary.rows_on(level_set)
    ranked = [row for row in rows if row.learner != RANDOM] or rows[:1]
    ranked.sort(key=lambda row: -row.scores[level_set].solve_rate)
    scores = [row.scores[level_set] for row in ranked]
    best, score = ranked[0], scores[0]
    if len({one.boards for one in scores}) > 1:
        sentence = f"{level_set}: the agents played different levels, so they cannot be ranked."
        return Lead(level_set, "apart", [], None, sentence)

    def random_beside(one: Result) -> Result | None:
        of_rows = (row.scores[level_set] for row in rows if row.learner == RANDOM)
        baseline = one.random if one.baseline else None
        return next((other for other in of_rows if other.key == one.key), baseline)

    def beats(one: Result, other: Result | None) -> bool:
        return other is None or Difference.between(one, other).interval[0] > 0

    random, solves = random_beside(score), f"{best.label} solves {score.solve_rate:.1%}"
    leaders = [best, *(row for row in ranked[1:] if not beats(score, row.scores[level_set]))]
    verdict: Verdict
    if best.learner == RANDOM:
        verdict, leaders, words = "random", [], f"{solves}."
    elif random and not any(beats(one, random_beside(one)) for one in scores):
        verdict, leaders, words = "random", [], _not_past_random(ranked, score, random)
    elif len(ranked) == 1:
        verdict, words = "alone", f"{solves}."
    elif len(leaders) == 1:
        verdict = "ahead"
        words = (
            f"{best.label} is ahead. It solves {score.solve_rate:.1%}, "
            f"{_margin(score, scores[1], ranked[1].label)}."
        )
    else:
        verdict, rival = "tie", leaders[1]
        words = (
            f"{listed(row.label for row in leaders)} tie, since their difference may be luck. "
            f"{solves}, {_margin(score, rival.scores[level_set], rival.label)}."
        )
    if random and leaders:
        doubt = "" if beats(score, random) else f", which {best.label} is not shown to beat"
        words += f" Random play solves {random.solve_rate:.1%}{doubt}."
    limits = _limits(ranked, scores)
    if failed := sum(bool(run.error) for row in summary.rows for run in row.runs):
        limits.append(f"{counted(failed, 'run')} failed, so results are missing.")
    sentence = " ".join([f"{_subject(level_set, scores)}: {words}", *limits])
    return Lead(level_set, verdict, leaders, random, sentence)


def _not_past_random(ranked: list[Row], score: Result, random: Result) -> str:
    rate, luck = f"{score.solve_rate:.1%}", f"{random.solve_rate:.1%}"
    if score.solve_rate > random.solve_rate:
        who = f"{ranked[0].label} is not" if len(ranked) == 1 else "no agent is"
        which = "It solves" if len(ranked) == 1 else "The highest rate is"
        margin = _margin(score, random, f"random play's {luck}")
        return f"{who} shown to beat random play. {which} {rate}, {margin}."
    if len(ranked) == 1:
        return f"{ranked[0].label} solves {rate}, and does not beat random play's {luck}."
    return f"no agent beats random play, which solves {luck}. They solve {rate} at most."


def _margin(a: Result, b: Result, name: str) -> str:
    difference = Difference.between(a, b)
    low, high = (100 * end for end in difference.interval)
    over = ["seeds"] * (len(a.by_seed) > 1 or len(b.by_seed) > 1)
    over += ["levels" if len(a.levels) > 1 else "episodes"]
    return (
        f"{100 * difference.solve_rate:.1f} points more than {name} "
        f"(95% interval {low:+.1f} to {high:+.1f}, over {' and '.join(over)})"
    )


def _subject(level_set: str, scores: list[Result]) -> str:
    """A set that is called unseen is not named unless it is."""
    seen = {one.seen_levels for one in scores if not one.is_own}
    if seen <= {0}:
        return level_set
    name = "On levels" if "unseen" in level_set.lower() else f"On {level_set},"
    how = "all" if seen == {len(scores[0].levels)} else "partly" if any(seen) else "perhaps"
    return f"{name} {how} seen in training"


def _limits(ranked: list[Row], scores: list[Result]) -> list[str]:
    limits = []
    if (ceiling := scores[0].ceiling) < 1:
        limits.append(f"The ceiling is {ceiling:.1%}, as no agent can solve the other levels.")
    if len({(one.options.mask, one.options.max_steps) for one in scores}) > 1:
        limits.append("The agents were tested with different masks or step limits.")
    trained = [one for row, one in zip(ranked, scores, strict=True) if not row.model]
    if len(ranked) > 1 and any(len(one.by_seed) == 1 for one in trained):
        limits.append("One seed cannot show how much another training run would differ.")
    return limits


# Under the first sentence: the best rows, and where one of them fails.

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
