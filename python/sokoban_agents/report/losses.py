"""What a report says first: how good, beside what, and where it fails."""

import functools
from collections import Counter
from contextlib import suppress
from statistics import fmean
from typing import NamedTuple

from sokoban_agents.errors import SokobanError
from sokoban_agents.evaluation.failures import FAILURES, Diagnosis, Failure, diagnose, retraced
from sokoban_agents.evaluation.tables import groups_of
from sokoban_agents.game.settings import ACTION_LETTERS
from sokoban_agents.levels import Level, pack
from sokoban_agents.models.loading import load_model
from sokoban_agents.models.table import RANDOM
from sokoban_agents.report.replays import Replay, board_data, replay_data
from sokoban_agents.report.tables import Cell, Table, make_table, shared_baseline
from sokoban_agents.report.wording import RANDOM_PLAY, percent, row_label
from sokoban_agents.studies.measuring import LevelMeasures
from sokoban_agents.studies.results import Results, Row, Score, rate_table
from sokoban_agents.text import counted

_MOST_BARS, _MOST_LOSSES = 5, 3_000
_LEAST_OF_A_GROUP = 5
_SOLVER_SECONDS = 0.5
_NAMES = {"deadlock": "Deadlocks", "loop": "Loops", "timeout": "Time-outs"}
_KINDS = {"boxes": "Boxes", "moves": "Moves in the best solution"}


class Bar(NamedTuple):
    label: str
    rate: float
    bounds: tuple[float, float] | None
    is_random: bool


class Verdict(NamedTuple):
    """The first level set: its best rows, and how the best one that ever fails does so."""

    agent: str
    level_set: str
    bars: list[Bar]
    hidden: int
    """How many rows have no bar."""
    episodes: int
    """Of first episodes: one for each level and seed."""
    failures: dict[Failure, int]
    remarks: list[str]
    loss: Replay | None
    """A failure, with a fatal push if there is any."""


class Losses(NamedTuple):
    """The levels that one row's first seed lost, in one level set."""

    title: str
    levels: int
    replays: list[Replay]


def verdict(results: Results) -> Verdict | None:
    if not results.level_sets:
        return None
    name = results.level_sets[0]
    rows = results.rows_on(name)
    ranked = sorted(rows, key=lambda row: (row.learner == RANDOM, -row.scores[name].solve_rate))
    best, score = ranked[0], ranked[0].scores[name]
    alike = [row for row in ranked if row.scores[name].maps == score.maps]
    shown = [row for row in alike if row.learner != RANDOM][:_MOST_BARS]
    bars = [_bar(row_label(row), row.scores[name], False) for row in shown]
    randoms = [
        row for row in alike if row.learner == RANDOM and row.scores[name].exam == score.exam
    ]
    if random := randoms[0].scores[name] if randoms else score.random:
        bars.append(_bar(RANDOM_PLAY, random, True))
    best = next(
        (row for row in shown if any(one.failure for one in _played(row.scores[name]))), best
    )
    score = best.scores[name]
    counts = Counter(level.failure for level in _played(score))
    failures = {kind: counts[kind] for kind in FAILURES if counts[kind]}
    lost = [level for level in _played(score) if level.failure]
    telling = min(lost, key=lambda one: (one.fatal_move is None, not one.rescue), default=None)
    loss = replay_data(row_label(best), telling, board_data(telling)) if telling else None
    hidden, remarks = len(rows) - len(shown) - len(randoms[:1]), _remarks(score)
    return Verdict(row_label(best), name, bars, hidden, counts.total(), failures, remarks, loss)


def losses(results: Results) -> list[Losses]:
    found = [
        (name, row, [one for one in row.scores[name].measurements[0].levels if one.failure])
        for name in results.level_sets
        for row in results.rows_on(name)
        if row.learner != RANDOM or len(results.rows) == 1
    ]
    found = [(name, row, lost) for name, row, lost in found if lost]
    most = _MOST_LOSSES // max(len(found), 1) + 1
    return [
        Losses(
            f"{row_label(row)} on {name}",
            len(lost),
            [replay_data(row_label(row), one, board_data(one)) for one in lost[:most]],
        )
        for name, row, lost in found
    ]


def failure_tables(results: Results) -> list[Table]:
    """On the first level set: how each row fails, and its solve rate by kind of level."""
    if not results.level_sets:
        return []
    name = results.level_sets[0]
    rows = results.rows_on(name)
    scores = [(row_label(row), row.scores[name]) for row in rows]
    tables = []
    if len(rows) > 1:  # a lone row's are at the top of the page
        lines = [{"Agent": Cell(label)} | _shares(score) for label, score in scores]
        caption = "The share of levels whose first episode ended each way, over all seeds."
        tables.append(make_table(f"{name}: how episodes fail", caption, lines))
    if len({score.exam for _, score in scores}) > 1:
        return tables
    if baseline := shared_baseline(rows, name):
        scores.append((RANDOM_PLAY, baseline))
    for kind, groups in _groups(scores[0][1]).items():
        lines = []
        for label, score in scores:
            rates = _rates(score, groups)
            cells = {key: Cell(percent(rate), "", rate) for key, rate in rates.items()}
            lines.append({"Agent": Cell(label)} | cells)
        lines.append(
            {"Agent": Cell("Levels")} | {k: Cell(f"{len(v):,}") for k, v in groups.items()}
        )
        tables.append(make_table(f"{name}: solve rate by {_KINDS[kind].lower()}", "", lines))
    return tables


def explain_older(results: Results) -> None:
    """Diagnose the failures in measurements that were stored without that."""
    diagnosed = functools.cache(_diagnosed)
    for row in results.rows:
        for score in row.scores.values():
            lost = [one for one in _played(score) if one.ending == "failed" and not one.failure]
            deterministic = bool(lost) and _is_deterministic(row, score)
            for one in lost:
                why = diagnosed(one.board, one.trace, deterministic)
                one.failure, one.fatal_move, one.rescue = why


def _diagnosed(board: str, trace: str, deterministic: bool) -> Diagnosis:
    level = Level("", board)
    (episode,) = retraced(pack([level]), [bytes(map(ACTION_LETTERS.index, trace.lower()))])
    return diagnose(level, episode, deterministic, _SOLVER_SECONDS)


def _is_deterministic(row: Row, score: Score) -> bool:
    with suppress(SokobanError):  # the model has gone
        return not load_model(row.runs[0].folder).varies(score.trial.greedy)
    return False


def _played(score: Score) -> list[LevelMeasures]:
    return [level for measurement in score.measurements for level in measurement.levels]


def _bar(label: str, score: Score, is_random: bool) -> Bar:
    return Bar(label, score.solve_rate, score.intervals.get("solve_rate"), is_random)


def _blocked(score: Score) -> float | None:
    shares = [one.blocked_share for one in _played(score) if one.blocked_share is not None]
    return fmean(shares) if shares else None


def _shares(score: Score) -> dict[str, Cell]:
    counts = Counter(level.failure for level in _played(score))
    cells = {_NAMES[kind]: Cell(percent(counts[kind] / counts.total())) for kind in FAILURES}
    return cells | {"Blocked moves": Cell(percent(_blocked(score)))}


def _groups(score: Score) -> dict[str, dict[str, list[int]]]:
    """The ways of sorting its levels that give more than one group."""
    levels = score.measurements[0].levels
    counts: dict[str, list[int | None]] = {
        "boxes": [Level("", level.board).boxes for level in levels],
        "moves": [level.best_moves for level in levels],
    }
    return {kind: groups for kind in counts if len(groups := groups_of(counts[kind])) > 1}


def _rates(score: Score, groups: dict[str, list[int]]) -> dict[str, float]:
    table = rate_table(score.measurements, "solve_rate")
    return {name: float(table[:, group].mean()) for name, group in groups.items()}


def _remarks(score: Score) -> list[str]:
    remarks, weakest = [], []
    for kind, groups in _groups(score).items():
        large = {name: one for name, one in groups.items() if len(one) >= _LEAST_OF_A_GROUP}
        large.pop("unknown", None)
        weakest += [
            (rate, kind, name, len(large[name])) for name, rate in _rates(score, large).items()
        ]
    if weakest and min(weakest)[0] < score.solve_rate:
        rate, kind, name, count = min(weakest)
        noun = {"boxes": "box", "moves": "move"}[kind] if name == "1" else kind
        which = f"with {name} {noun}" if kind == "boxes" else f"that need {name} {noun}"
        remarks.append(f"It is weakest on the {counted(count, 'level')} {which}: {percent(rate)}.")
    if blocked := _blocked(score):
        remarks.append(f"{percent(blocked)} of its moves are blocked.")
    return remarks
