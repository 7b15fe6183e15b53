"""The report's tables, as plain text in cells."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from statistics import fmean, median
from typing import NamedTuple

from sokoban_agents.envs.game import describe_env
from sokoban_agents.game.settings import REWARD_TERMS
from sokoban_agents.models.table import RANDOM
from sokoban_agents.report.curves import LEARNED, Curve
from sokoban_agents.report.wording import (
    MISSING,
    RANDOM_PLAY,
    duration,
    number,
    percent,
    row_label,
    spread,
)
from sokoban_agents.studies.config import Figures
from sokoban_agents.studies.results import Results, Row, Score
from sokoban_agents.text import counted

Curves = Mapping[Path, Curve]
"""Each run's curve, by its folder."""

_RATES = {"solve_rate": "Solve rate", "win_rate": "Win rate", "accuracy": "Accuracy"}
_PUBLISHED = {"solve_rate": "solved", "win_rate": "won", "pooled_win_rate": "pooled"}
_MISLEADING_GAP = 0.2


class Cell(NamedTuple):
    text: str = MISSING
    detail: str = ""
    share: float | None = None
    """How far a bar behind the text reaches."""
    is_prose: bool = False


class Table(NamedTuple):
    title: str
    caption: str
    headings: list[str]
    rows: list[list[Cell]]
    warnings: Sequence[str] = ()


def results_table(results: Results, level_set: str) -> Table:
    """Every row's measures on one level set, beside random play on the same terms."""
    rows = results.rows_on(level_set)
    scores = [row.scores[level_set] for row in rows]
    shared = shared_baseline(rows, level_set)
    is_one_exam = len({score.exam for score in scores}) == 1
    lines = []
    for row, score in zip(rows, scores, strict=True):
        line = _measures(row_label(row), score)
        if score.random and not is_one_exam:
            line["Random play solves"] = Cell(percent(score.random.solve_rate))
        for key, word in _PUBLISHED.items():
            line[f"{results.source}: {word}"] = Cell(
                percent(getattr(published(row, level_set), key))
            )
        line["Seeds"] = Cell(str(len(score.seeds)))
        line["Steps"] = Cell(number(row.mean("steps")))
        line["Wall time"] = Cell(duration(row.mean("seconds")))
        lines.append(line)
    if shared:
        lines.append(_measures(RANDOM_PLAY, shared))
    table = make_table(level_set, _terms(scores), lines)
    return table._replace(warnings=_warnings(rows, level_set))


def shared_baseline(rows: Sequence[Row], level_set: str) -> Score | None:
    """Random play, if one score of it stands for all these rows and none of them is it already."""
    scores = [row.scores[level_set] for row in rows]
    if len({score.exam for score in scores}) > 1 or any(row.learner == RANDOM for row in rows):
        return None
    return scores[0].random


def published(row: Row, level_set: str) -> Figures:
    """What was published for this row on this level set; perhaps nothing."""
    return row.published.level_sets.get(level_set, Figures())


def solution_tables(results: Results, curves: Curves) -> list[Table]:
    """Moves and pushes, by group, where a level set is one level or they were published."""
    tables = []
    for level_set in results.level_sets:
        groups: dict[str, list[dict[str, Cell]]] = {}
        settings = list(dict.fromkeys(row.setting for row in results.rows))
        for row in sorted(results.rows_on(level_set), key=lambda row: settings.index(row.setting)):
            score, theirs = row.scores[level_set], published(row, level_set)
            if score.levels == 1 or theirs.moves or theirs.pushes:
                line = {
                    "Agent": Cell(row_label(row)),
                    "Solved": Cell(percent(score.solve_rate)),
                    "Moves": Cell(spread(score.moves)),
                    f"{results.source}: moves": Cell(spread(theirs.moves)),
                    "Pushes": Cell(spread(score.pushes)),
                    f"{results.source}: pushes": Cell(spread(theirs.pushes)),
                    "Failed in training": _failures(row),
                    "Learned by episode": _learning(row, curves),
                }
                groups.setdefault(row.group or level_set, []).append(line)
        caption = (
            "Mean (standard deviation) over the solved test episodes of all seeds. A run has "
            f"learned once it keeps solving {LEARNED:.0%} of its training episodes; the figure is "
            "the median of those that did."
        )
        tables += [
            make_table(f"{name}: moves and pushes", caption, groups[name]) for name in groups
        ]
    return tables


def training_table(results: Results) -> Table:
    """How long each row trained, what it mastered and why it stopped."""
    lines = []
    for row in results.rows:
        if row.model or not row.runs:
            continue
        mastered, theirs = row.mean("mastered"), row.published
        of = "" if mastered is None else f"of {number(row.mean('levels'))}"
        reasons = Counter("failed" if run.error else run.stop_reason for run in row.runs)
        stops = "; ".join(f"{why} ({counted(runs, 'run')})" for why, runs in reasons.items())
        if len(reasons) == 1:
            (stops,) = reasons
        lines.append(
            {
                "Agent": Cell(row_label(row), row.note),
                "Mastered": Cell(number(mastered), of),
                f"{results.source}: mastered": Cell(number(theirs.mastered)),
                "Steps": Cell(number(row.mean("steps"))),
                "Episodes": Cell(number(row.mean("episodes"))),
                "Wall time": Cell(duration(row.mean("seconds"))),
                "Why it stopped": Cell(stops, is_prose=True),
                results.source: Cell(theirs.note or MISSING, is_prose=True),
            }
        )
    return make_table("", "Means over each agent's seeds.", lines)


def reward_table(results: Results, curves: Curves) -> Table:
    """What each reward term paid, above its weight."""
    lines = []
    for row in (row for row in results.rows if not row.model):
        line = {"Agent": Cell(row_label(row))}
        for term in REWARD_TERMS:
            runs = [curves[run.folder] for run in row.runs]
            paid = [mean for curve in runs if (mean := curve.term(term)) is not None]
            weight = next((getattr(c.game.reward, term) for c in runs if len(c.counts)), 0)
            cell = Cell(f"{fmean(paid):+,.2f}", f"weight {weight:g}") if paid else Cell()
            line[term] = cell if weight or any(paid) else Cell()
        lines.append(line)
    caption = "What each term paid in the average training episode. Terms with no weight are blank."
    return make_table("Reward by term", caption, lines)


def runs_table(results: Results) -> Table:
    """One line for each run."""
    lines = [
        {
            "Agent": Cell(row_label(row), "" if row.is_run else run.folder.name),
            "Seed": Cell(str(run.seed)),
            "Steps": Cell(number(run.steps)),
            "Wall time": Cell(duration(run.seconds)),
            "Why it stopped": Cell(run.error or run.stop_reason, is_prose=True),
            "Trained on": Cell(describe_env(run.env) if run.env else MISSING, is_prose=True),
        }
        for row in results.rows
        for run in row.runs
    ]
    return make_table("", "", lines)


def make_table(title: str, caption: str, lines: list[dict[str, Cell]]) -> Table:
    """Columns with nothing in them are left out."""
    headings = [
        heading
        for heading in dict.fromkeys(heading for line in lines for heading in line)
        if any(line.get(heading, Cell()).text != MISSING for line in lines)
    ]
    rows = [[line.get(heading, Cell()) for heading in headings] for line in lines]
    return Table(title, caption, headings, rows)


def _measures(name: str, score: Score) -> dict[str, Cell]:
    line = {"Agent": Cell(name)}
    for rate, heading in _RATES.items():
        bounds = "\N{EN DASH}".join(f"{end * 100:.0f}" for end in score.intervals.get(rate, ()))
        line[heading] = Cell(percent(getattr(score, rate)), bounds, getattr(score, rate))
    return line | {"Pooled wins": Cell(percent(score.pooled_win_rate))}


def _terms(scores: Sequence[Score]) -> str:
    def each(words: Callable[[Score], str]) -> str:
        return " or ".join(dict.fromkeys(map(words, scores)))

    names = {score.maps for score in scores}
    levels = each(lambda score: counted(score.levels, "level"))
    source = scores[0].maps if len(names) == 1 else "each run's own training maps"
    if len(names) == 1 and scores[0].is_own:
        source += ", which training used"
    limit = each(lambda score: f"{score.trial.max_steps:,}")
    mask = each(lambda s: "no mask" if s.trial.mask == "none" else f"the {s.trial.mask} mask")
    greedy = ", always taking the best action" if scores[0].trial.greedy else ""
    where = each(lambda score: describe_env(score.env))
    levels += source and f" from {source}"
    return f"{levels}; {limit} steps an episode, {mask}{greedy}; played on {where}."


def _warnings(rows: Sequence[Row], level_set: str) -> list[str]:
    leaks: dict[str, list[str]] = {}
    unknown, flattered = [], []
    for row in rows:
        score = row.scores[level_set]
        if score.seen_levels is None and not score.is_own:
            unknown.append(row.name)
        elif score.seen_levels and not score.is_own:
            leaks.setdefault(f"{score.seen_levels:,} of {score.levels:,}", []).append(row.name)
        if (score.pooled_win_rate or 0) - (score.win_rate or 0) > _MISLEADING_GAP:
            flattered.append(row.name)
    warnings = [
        f"Not unseen: {share} of these levels share a room with the training of {_listed(names)}."
        for share, names in leaks.items()
    ]
    if unknown:
        warnings.append(f"The training rooms of {_listed(unknown)} are unknown, and may be these.")
    if flattered:
        warnings.append(
            f"Pooling flatters {_listed(flattered)}: a level that is won in a few steps counts "
            "many times over. Go by the win rate."
        )
    return warnings


def _listed(names: Iterable[str]) -> str:
    *others, last = names
    comma = "; " if any("," in name for name in others) else ", "
    if len(others) > 4:
        return f"{comma.join(others[:3])} and {len(others) - 2} more"
    return f"{comma.join(others)} and {last}" if others else last


def _failures(row: Row) -> Cell:
    episodes, solved = row.mean("episodes"), row.mean("solved_episodes")
    return (
        Cell(number(episodes - solved), "episodes") if episodes and solved is not None else Cell()
    )


def _learning(row: Row, curves: Curves) -> Cell:
    runs = [curve for run in row.runs if (curve := curves[run.folder]).has("episode")]
    episodes = [episode for curve in runs if (episode := curve.learned_at()) is not None]
    if not runs:
        return Cell()
    text = number(round(median(episodes))) if episodes else "never"
    return Cell(text, f"{len(episodes)} of {counted(len(runs), 'seed')}")
