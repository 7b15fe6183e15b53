"""The report's tables, as plain text in cells, and how they write numbers."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from statistics import fmean, median
from typing import NamedTuple

from sokoban_agents.envs.game import Game
from sokoban_agents.evaluation.failures import FAILURES
from sokoban_agents.evaluation.results import Result, ceiling_in_words, groups_of
from sokoban_agents.game.settings import REWARD_TERMS
from sokoban_agents.models.table import RANDOM
from sokoban_agents.report.curves import LEARNED, Curve
from sokoban_agents.studies.config import Figures
from sokoban_agents.studies.summary import Row, Summary, listed
from sokoban_agents.text import counted

MISSING = "\N{EN DASH}"
RANDOM_PLAY = "Random play"

Curves = Mapping[Path, Curve]
"""Each run's curve, by its folder."""

HEADINGS = {
    "solve_rate": "Solve rate",
    "win_rate": "Win rate",
    "accuracy": "Accuracy",
    "pooled_win_rate": "Pooled wins",
}
_PUBLISHED = {"solve_rate": "solved", "win_rate": "won", "pooled_win_rate": "pooled"}
_GROUPINGS = {"boxes": "boxes", "moves": "moves in the best solution"}
_MISLEADING_GAP = 0.2
_MOST_DIFFERENCES = 15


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

    def is_prose(self, column: int) -> bool:
        return any(row[column].is_prose for row in self.rows)


def of_results(summary: Summary, curves: Curves) -> list[Table]:
    """The tables on testing."""
    kinds = (results_table, _differences_table)
    tables = [kind(summary, name) for name in summary.level_sets for kind in kinds]
    tables += [*_failure_tables(summary), *_solution_tables(summary, curves)]
    return [table for table in tables if table.rows]


def of_training(summary: Summary, curves: Curves) -> list[Table]:
    tables = (_training_table(summary, curves), _reward_table(summary, curves))
    return [table for table in tables if len(table.headings) > 1]


def results_table(summary: Summary, level_set: str) -> Table:
    """Every row's measures on one level set, beside random play on the same terms."""
    rows = summary.rows_on(level_set)
    scores = [row.scores[level_set] for row in rows]
    shared = shared_baseline(rows, level_set)
    is_one_exam = len({score.key for score in scores}) == 1
    extras, lines = summary.measures, []
    for row, score in zip(rows, scores, strict=True):
        line = _measures(row.label, score, extras)
        if score.baseline and not is_one_exam:
            line["Random play solves"] = Cell(percent(score.random.solve_rate))
        for key, word in _PUBLISHED.items():
            line[f"{summary.source}: {word}"] = Cell(
                percent(getattr(published(row, level_set), key))
            )
        line["Seeds"] = Cell(str(len(score.by_seed))) if row.runs else Cell()
        lines.append(line)
    if shared:
        lines.append(_measures(RANDOM_PLAY, shared, extras))
    table = _table(f"Results on {level_set}", terms(level_set, scores), lines)
    return table._replace(warnings=_warnings(summary, level_set))


def _differences_table(summary: Summary, level_set: str) -> Table:
    """Each pair of rows, the better one first. Of many pairs, only those with the best row."""
    pairs = []
    for one in summary.differences(level_set):
        low, high = one.interval
        if one.solve_rate < 0:
            pairs.append((one.b, one.a, -one.solve_rate, -high, -low))
        else:
            pairs.append((one.a, one.b, one.solve_rate, low, high))
    rates = {row.name: row.scores[level_set].solve_rate for row in summary.rows_on(level_set)}
    pairs.sort(key=lambda pair: (-rates.get(pair[0], 0), pair[2]))
    caption = (
        "Solve rates compared, in percentage points. The 95% interval is over seeds and levels, "
        "and a difference is clear if that leaves out 0. Each pair is judged alone."
    )
    if len(pairs) > _MOST_DIFFERENCES:
        pairs = [pair for pair in pairs if pairs[0][0] in pair[:2]]
        caption += " Only the pairs with the first row are shown."
    lines = [
        {
            "Agent": Cell(a),
            "Against": Cell(b, is_prose=True),
            "Difference": Cell(_points(difference)),
            "95% interval": Cell(f"{_points(low)} to {_points(high)}"),
            "Clear": Cell("yes" if low > 0 else "no"),
        }
        for a, b, difference, low, high in pairs
    ]
    return _table(f"Differences on {level_set}", caption, lines)


def shared_baseline(rows: Sequence[Row], level_set: str) -> Result | None:
    """Random play, if one score of it stands for all these rows and none of them is it already."""
    scores = [row.scores[level_set] for row in rows]
    if len({score.key for score in scores}) > 1 or any(row.learner == RANDOM for row in rows):
        return None
    return scores[0].random if scores[0].baseline else None


def published(row: Row, level_set: str) -> Figures:
    """What was published for this row on this level set; perhaps nothing."""
    return row.published.level_sets.get(level_set, Figures())


def _failure_tables(summary: Summary) -> list[Table]:
    """On the first level set: how each row fails, and its solve rate by kind of level."""
    if not summary.level_sets:
        return []
    name = summary.level_sets[0]
    rows = summary.rows_on(name)
    scores = [(row.label, row.scores[name]) for row in rows]
    tables = []
    if len(rows) > 1:  # a lone row's are at the top of the page
        lines = [{"Agent": Cell(label)} | _failure_shares(score) for label, score in scores]
        caption = "The share of levels whose first episode ended each way, over all seeds."
        tables.append(_table(f"Failures on {name}", caption, lines))
    if len({score.key for _, score in scores}) > 1:
        return tables
    if baseline := shared_baseline(rows, name):
        scores.append((RANDOM_PLAY, baseline))
    for kind, groups in level_groups(scores[0][1]).items():
        lines = []
        for label, score in scores:
            rates = rates_by_group(score, groups)
            cells = {key: Cell(percent(rate), "", rate) for key, rate in rates.items()}
            lines.append({"Agent": Cell(label)} | cells)
        counts = {key: Cell(f"{len(group):,}") for key, group in groups.items()}
        lines.append({"Agent": Cell("Levels")} | counts)
        tables.append(_table(f"Solve rate on {name}, by {_GROUPINGS[kind]}", "", lines))
    return tables


def level_groups(score: Result) -> dict[str, dict[str, list[int]]]:
    """The ways of sorting its levels that give more than one group."""
    counts: dict[str, list[int | None]] = {
        "boxes": [level.boxes for level in score.levels],
        "moves": [level.best_moves for level in score.levels],
    }
    return {kind: groups for kind in counts if len(groups := groups_of(counts[kind])) > 1}


def rates_by_group(score: Result, groups: dict[str, list[int]]) -> dict[str, float]:
    table = score.table("solve_rate")
    return {name: float(table[:, group].mean()) for name, group in groups.items()}


def _solution_tables(summary: Summary, curves: Curves) -> list[Table]:
    """Moves and pushes, by group, where a level set is one level or they were published."""
    tables = []
    for level_set in summary.level_sets:
        groups: dict[str, list[dict[str, Cell]]] = {}
        settings = list(dict.fromkeys(row.setting for row in summary.rows))
        for row in sorted(summary.rows_on(level_set), key=lambda row: settings.index(row.setting)):
            score, theirs = row.scores[level_set], published(row, level_set)
            if len(score.levels) == 1 or theirs.moves or theirs.pushes:
                line = {
                    "Agent": Cell(row.label),
                    "Solved": Cell(percent(score.solve_rate)),
                    "Moves": Cell(spread(score.spread("moves"))),
                    f"{summary.source}: moves": Cell(spread(theirs.moves)),
                    "Pushes": Cell(spread(score.spread("pushes"))),
                    f"{summary.source}: pushes": Cell(spread(theirs.pushes)),
                    "Failed in training": _failures(row),
                    "Learned by episode": _learning(row, curves),
                }
                groups.setdefault(row.group or level_set, []).append(line)
        caption = (
            "Mean (standard deviation) over the solved test episodes of all seeds. A run has "
            f"learned once it keeps solving {LEARNED:.0%} of its training episodes; the figure is "
            "the median of those that did."
        )
        tables += [_table(f"Moves and pushes on {name}", caption, groups[name]) for name in groups]
    return tables


def _training_table(summary: Summary, curves: Curves) -> Table:
    """How long each row trained, what it mastered and why it stopped."""
    lines = []
    for row in summary.rows:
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
                "Agent": Cell(row.label, row.note),
                "Mastered": Cell(number(mastered), of),
                f"{summary.source}: mastered": Cell(number(theirs.mastered)),
                "Best in validation": _best_in_validation(row, curves),
                "Steps": Cell(number(row.mean("steps"))),
                "Episodes": Cell(number(row.mean("episodes"))),
                "Wall time": Cell(duration(row.mean("seconds"))),
                "Why it stopped": Cell(stops, is_prose=True),
                summary.source: Cell(theirs.note or MISSING, is_prose=True),
            }
        )
    return _table("Training", "Means over each agent's seeds.", lines)


def _reward_table(summary: Summary, curves: Curves) -> Table:
    """What each reward term paid, above its weight."""
    lines = []
    for row in (row for row in summary.rows if not row.model):
        line = {"Agent": Cell(row.label)}
        for term in REWARD_TERMS:
            runs = [curves[run.folder] for run in row.runs]
            paid = [mean for curve in runs if (mean := curve.term(term)) is not None]
            weight = next((getattr(c.settings.reward, term) for c in runs if len(c.counts)), 0)
            cell = Cell(f"{fmean(paid):+,.2f}", f"weight {weight:g}") if paid else Cell()
            line[term] = cell if weight or any(paid) else Cell()
        if any(line[term].text != MISSING for term in REWARD_TERMS):
            lines.append(line)
    caption = "What each term paid in the average training episode. Terms with no weight are blank."
    return _table("Reward by term", caption, lines)


def runs_table(summary: Summary) -> Table:
    """One line for each run."""
    lines = [
        {
            "Agent": Cell(row.label, "" if row.is_run else run.folder.name),
            "Seed": Cell(str(run.seed)),
            "Steps": Cell(number(run.steps)),
            "Wall time": Cell(duration(run.seconds)),
            "Why it stopped": Cell(run.error or run.stop_reason, is_prose=True),
            "Trained on": Cell(str(Game(run.env)) if run.env else MISSING, is_prose=True),
        }
        for row in summary.rows
        for run in row.runs
    ]
    return _table("Runs", "", lines)


def _table(title: str, caption: str, lines: list[dict[str, Cell]]) -> Table:
    """Columns with nothing in them are left out."""
    headings = [
        heading
        for heading in dict.fromkeys(heading for line in lines for heading in line)
        if any(line.get(heading, Cell()).text != MISSING for line in lines)
    ]
    rows = [[line.get(heading, Cell()) for heading in headings] for line in lines]
    return Table(title, caption, headings, rows)


def _failure_shares(score: Result) -> dict[str, Cell]:
    cells = {
        FAILURES[kind].capitalize(): Cell(percent(share)) for kind, share in score.failures.items()
    }
    if score.ceiling == 1:
        cells["Impossible"] = Cell()
    return cells | {"Blocked moves": Cell(percent(score.blocked_share))}


def _measures(name: str, score: Result, extras: Sequence[str]) -> dict[str, Cell]:
    def rate(key: str) -> Cell:
        value = getattr(score, key)
        return Cell(percent(value), bounds(score.intervals.get(key, ())), value)

    ratio = MISSING if score.move_ratio is None else f"{score.move_ratio:.2f}"
    line = {"Agent": Cell(name), "Solve rate": rate("solve_rate"), "Move ratio": Cell(ratio)}
    return line | {HEADINGS[key]: rate(key) for key in extras}


def terms(level_set: str, scores: Sequence[Result]) -> str:
    """What was played, how and where."""

    def each(words: Callable[[Result], str]) -> str:
        return " or ".join(dict.fromkeys(map(words, scores)))

    names = {score.maps for score in scores}
    levels = each(lambda score: counted(len(score.levels), "level"))
    source = scores[0].maps if len(names) == 1 else "each run's own training maps"
    limit = each(lambda score: f"{score.options.max_steps:,}")
    mask = each(lambda s: "no mask" if s.options.mask == "none" else f"the {s.options.mask} mask")
    greedy = ", always taking the best action" if scores[0].options.greedy else ""
    where = each(lambda score: score.played_on)
    if source not in ("", level_set):
        levels += f" from {source}"
    if len(names) == 1 and scores[0].is_own:
        levels += ", which training used"
    return f"{levels}; {limit} steps an episode, {mask}{greedy}; played on {where}."


def _warnings(summary: Summary, level_set: str) -> list[str]:
    scores = {row.name: row.scores[level_set] for row in summary.rows_on(level_set)}
    ceilings = (ceiling_in_words(score) for score in scores.values() if score.ceiling < 1)
    warnings = [*summary.leaks(level_set), *dict.fromkeys(ceilings)]
    flattered = [
        name
        for name, score in scores.items()
        if (score.pooled_win_rate or 0) - (score.win_rate or 0) > _MISLEADING_GAP
    ]
    if flattered and "pooled_win_rate" in summary.measures:
        warnings.append(
            f"Pooling flatters {listed(flattered)}: a level that is won in a few steps counts "
            "many times over. Go by the other rates."
        )
    return warnings


def _failures(row: Row) -> Cell:
    episodes, solved = row.mean("episodes"), row.mean("solved_episodes")
    return (
        Cell(number(episodes - solved), "episodes") if episodes and solved is not None else Cell()
    )


def _best_in_validation(row: Row, curves: Curves) -> Cell:
    best = [max(rates.values()) for run in row.runs if (rates := curves[run.folder].validation)]
    return Cell(percent(fmean(best))) if best else Cell()


def _learning(row: Row, curves: Curves) -> Cell:
    runs = [curve for run in row.runs if (curve := curves[run.folder]).has("episode")]
    episodes = [episode for curve in runs if (episode := curve.learned_at()) is not None]
    if not runs:
        return Cell()
    text = number(round(median(episodes))) if episodes else "never"
    return Cell(text, f"{len(episodes)} of {counted(len(runs), 'seed')}")


def percent(rate: float | None) -> str:
    return MISSING if rate is None else f"{rate:.1%}"


def bounds(interval: Sequence[float]) -> str:
    return "\N{EN DASH}".join(f"{end * 100:.1f}" for end in interval)


def _points(difference: float) -> str:
    points = round(difference * 100, 1)
    return f"{points:+.1f}".replace("-", "\N{MINUS SIGN}") if points else "0.0"


def number(value: float | None) -> str:
    """A count or a mean of counts, with a decimal only where one matters."""
    if value is None:
        return MISSING
    return f"{value:,.0f}" if value >= 1_000 or value == round(value) else f"{value:.1f}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return MISSING
    if seconds < 120:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7_200 else f"{seconds / 3_600:.1f} h"


def spread(values: tuple[float, ...] | None) -> str:
    """A mean, with its deviation in brackets if it has one."""
    if not values:
        return MISSING
    return f"{values[0]:,.2f}" + "".join(f" ({deviation:,.2f})" for deviation in values[1:])
