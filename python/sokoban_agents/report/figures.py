"""The report's charts, sized for the width of a thesis's text. Their titles are not drawn."""

import io
import math
import textwrap
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator, NullFormatter, PercentFormatter

from sokoban_agents.evaluation.results import Result
from sokoban_agents.report.curves import Curve
from sokoban_agents.report.tables import (
    HEADINGS,
    RANDOM_PLAY,
    Curves,
    number,
    percent,
    published,
    shared_baseline,
)
from sokoban_agents.studies.config import Figures
from sokoban_agents.studies.summary import Row, Summary
from sokoban_agents.text import printable

# Okabe and Ito's colours, which colour-blind readers tell apart. Dashes do so in grey print.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_DASHES = ("-", "--", "-.", ":", (0, (6, 1)), (0, (4, 1, 1, 1, 1, 1)))
_INK, _MUTED, _RULE, _FILL, _GREY = "#1d2430", "#5c6675", "#dfe3e9", "#8fb4de", "#b4bcc8"
_STYLE = {
    "text.parse_math": False,  # a name such as $x$ is text
    "svg.fonttype": "none",
    "svg.hashsalt": "sokoban",
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "savefig.dpi": 200,
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": _GREY,
    "axes.axisbelow": True,
    "grid.color": _RULE,
    "legend.frameon": False,
    "legend.fontsize": 9,
    "text.color": _INK,
    **dict.fromkeys(("axes.labelcolor", "xtick.color", "ytick.color"), _MUTED),
}
# With no dates in them, the same results give the same files.
_METADATA: dict[str, dict[str, Any]] = {
    "svg": dict.fromkeys(("Creator", "Date", "Format", "Type")),
    "pdf": dict.fromkeys(("Creator", "Producer", "CreationDate")),
    "png": {"Software": None},
}
_WIDTH, _HEIGHT, _LINE = 5.4, 3.0, 0.2  # inches
_LETTERS_A_LINE = 58
_FEWEST_POINTS, _MOST_POINTS = 12, 40
_EPISODES_A_POINT = 100  # fewer would draw their luck
_MOST_BARS = 30
_NEAR = 0.05
_UNLIKE_BUDGETS = 20  # times; from there the steps are drawn on a logarithmic axis
_MEASURES = {
    "solved": "Solve rate",
    "reward": "Reward",
    "accuracy": "Accuracy",
    "steps": "Steps an episode",
}
_BAND = "A line is the mean over seeds, and its band reaches from the lowest seed to the highest."

Points = tuple[Any, Any]
"""One seed's x and y."""


class Drawing(NamedTuple):
    title: str
    caption: str
    figure: Figure


class Chart(NamedTuple):
    title: str
    caption: str
    images: dict[str, bytes]
    """By file format."""


class _Bar(NamedTuple):
    label: str
    value: float
    text: str
    bounds: tuple[float, float] | None = None
    theirs: float | None = None


def drawn(drawings: Iterable[Drawing], formats: Sequence[str]) -> list[Chart]:
    """Run one of the generators below, the same way whatever the user's matplotlibrc says."""

    def image(figure: Figure, kind: str) -> bytes:
        figure.savefig(file := io.BytesIO(), format=kind, metadata=_METADATA[kind])
        return file.getvalue()

    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        return [
            Chart(title, caption, {kind: image(figure, kind) for kind in formats})
            for title, caption, figure in drawings
        ]


def of_results(summary: Summary) -> Iterator[Drawing]:
    """Bars where there are rows to compare, and accuracy level by level if a study asks for it."""
    measures = ["solve_rate", *summary.measures]
    for name in summary.level_sets:
        rows = summary.rows_on(name)
        entries = [(row.label, row.scores[name], published(row, name)) for row in rows]
        if baseline := shared_baseline(rows, name):
            entries.append((RANDOM_PLAY, baseline, Figures()))
        for key in measures if len(rows) > 1 else ():
            bars = [
                _Bar(label, rate, percent(rate), one.intervals.get(key), getattr(theirs, key, None))
                for label, one, theirs in entries
                if (rate := getattr(one, key)) is not None
            ]
            if bars and key != "accuracy":
                yield _bar_chart(f"{HEADINGS[key]} on {name}", bars, summary.source)
    for row in summary.rows if "accuracy" in measures else ():
        if scores := [one for one in row.scores.items() if _varies_by_level(one[1])][:3]:
            figure = Figure((_WIDTH, _HEIGHT))
            panels = figure.subplots(1, len(scores), sharey=True, squeeze=False)[0]
            for axes, (name, score) in zip(panels, scores, strict=True):
                _draw_levels(axes, _wrapped(name, _LETTERS_A_LINE // len(scores)), score)
            figure.subplots_adjust(0.1, 0.17, 0.97, 0.86, wspace=0.12)
            caption = "Level by level, the mean over seeds. The dashed line is random play's."
            yield Drawing(f"Accuracy of {row.label}", caption, figure)


def of_training(summary: Summary, curves: Curves) -> Iterator[Drawing]:
    """Validation curves, learning curves, and the levels mastered."""
    seeds = [
        (row, [curves[run.folder] for run in row.runs]) for row in summary.rows if not row.model
    ]
    validated = [(row, [one for one in runs if one.validation]) for row, runs in seeds]
    for name, rows in _panels(validated):
        lines = {
            label: [(list(run.validation), list(run.validation.values())) for run in runs]
            for label, runs in rows.items()
        }
        caption = f"On the validation levels, which chose each run's model. {_BAND}"
        yield Drawing(f"Solve rate in validation{name}", caption, _curves(lines, "solved", "Steps"))
    logged = [(row, [one for one in runs if len(one.counts) > 1]) for row, runs in seeds]
    for name, rows in _panels(logged):
        runs = [curve for runs in rows.values() for curve in runs]
        wanted = filter(None, (summary.curves, "solved", "reward"))
        if measure := next((one for one in wanted if all(run.has(one) for run in runs)), None):
            yield _learning_curves(name, rows, measure)

    bars = [
        _Bar(row.label, mastered, number(mastered), theirs=row.published.mastered)
        for row in summary.rows
        if (mastered := row.mean("mastered")) is not None
    ]
    if len({bar.value for bar in bars}) > 1 or any(bar.theirs is not None for bar in bars):
        most = max(row.mean("levels") or 1 for row in summary.rows)
        yield _bar_chart("Levels mastered in training", bars, summary.source, most)


def _panels(rows: list[tuple[Row, list[Curve]]]) -> Iterator[tuple[str, dict[str, list[Curve]]]]:
    """Few enough rows for one chart, with the end of its title. Many are split by setting."""
    rows = [(row, runs) for row, runs in rows if runs]
    settings = {row.setting for row, _ in rows}
    by_setting = len(rows) > len(_COLOURS) and len(rows) > len(settings) > 1
    groups: dict[str, list[tuple[str, list[Curve]]]] = {}
    for row, runs in rows:
        name, label = (f": {row.setting}", row.agent) if by_setting else ("", row.label)
        groups.setdefault(name, []).append((label, runs))
    for name, group in groups.items():
        parts = math.ceil(len(group) / len(_COLOURS))
        for part in range(parts):
            chosen = group[part * len(group) // parts : (part + 1) * len(group) // parts]
            yield name + (f", part {part + 1}" if parts > 1 else ""), dict(chosen)


def _learning_curves(name: str, rows: dict[str, list[Curve]], measure: str) -> Drawing:
    # Steps an episode are drawn against episodes, on logarithmic axes, as the literature does.
    by_episode = measure == "steps" and all(c.has("episode") for one in rows.values() for c in one)
    along, lines = "episode" if by_episode else "total_steps", {}
    for label, runs in rows.items():
        end = max(run.columns[along][-1] for run in runs)
        episodes = min(run.counts.sum() for run in runs)
        points = int(np.clip(episodes / _EPISODES_A_POINT, _FEWEST_POINTS, _MOST_POINTS))
        edges = np.geomspace(1, end, points + 1) if by_episode else np.linspace(0, end, points + 1)
        lines[label] = [run.binned(measure, along, edges) for run in runs]
    caption = f"With exploration and training's own limits in force. {_BAND}"
    if measure == "steps":
        caption += " An unsolved episode counts as the full step limit."
    figure = _curves(lines, measure, "Episodes" if by_episode else "Steps")
    return Drawing(f"{_MEASURES[measure]} in training{name}", caption, figure)


def over_seeds(seeds: Sequence[Points]) -> tuple[Any, Any, Any, Any]:
    """At each x of the longest seed: the mean, lowest and highest of those that got so far."""
    x = np.array(max((xs for xs, _ in seeds), key=lambda xs: xs[-1]), float)
    half_a_gap = (x[-1] - x[-2]) / 2 if len(x) > 1 else 0
    values = [np.where(x <= xs[-1] + half_a_gap, np.interp(x, xs, ys), np.nan) for xs, ys in seeds]
    return x, np.nanmean(values, axis=0), np.nanmin(values, axis=0), np.nanmax(values, axis=0)


def _curves(lines: dict[str, list[Points]], measure: str, along: str) -> Figure:
    labels = [_wrapped(label, _LETTERS_A_LINE) for label in lines]
    columns = max(min(_LETTERS_A_LINE // (max(map(len, labels)) + 5), 3), 1)
    below = _LINE * math.ceil(sum(label.count("\n") + 1 for label in labels) / columns) + 0.1
    figure = Figure((_WIDTH, _HEIGHT + below))
    figure.subplots_adjust(0.14, (below + 0.5) / (_HEIGHT + below), 0.96, 0.97)
    axes, handles, ends = figure.subplots(), [], []
    for seeds, colour, dashes in zip(lines.values(), _COLOURS, _DASHES, strict=False):
        x, mean, lowest, highest = over_seeds(seeds)
        axes.fill_between(x, lowest, highest, color=colour, alpha=0.15, linewidth=0)
        marker = "." if len(x) < _FEWEST_POINTS else None
        handles += axes.plot(x, mean, color=colour, linestyle=dashes, marker=marker, clip_on=False)
        ends.append(x[-1])
    labels = [f" {label}" for label in labels]  # Matplotlib hides one that starts with _
    figure.legend(handles, labels, loc="lower center", ncols=columns, handlelength=2.6)
    if along == "Episodes":
        axes.loglog()
        axes.yaxis.set(major_formatter=EngFormatter(sep=""), minor_formatter=NullFormatter())
    elif max(ends) > _UNLIKE_BUDGETS * min(ends):
        axes.semilogx()
    else:
        axes.set_xlim(left=0)
    axes.xaxis.set(major_formatter=EngFormatter(sep=""), minor_formatter=NullFormatter())
    if measure in ("accuracy", "solved"):
        axes.set_ylim(0, min(max(axes.get_ylim()[1] * 1.1, 0.1), 1))
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axes.set(xlabel=along, ylabel=_MEASURES[measure])
    axes.grid(axis="y")
    return figure


def _varies_by_level(score: Result) -> bool:
    """Sorted, many levels that are each all or nothing would only draw the solve rate again."""
    if score.accuracy is None:
        return False
    rates = score.table("accuracy").mean(axis=0)
    partly = np.mean((rates > _NEAR) & (rates < 1 - _NEAR))
    is_flat = np.nanmax(rates) - np.nanmin(rates) < _NEAR
    return not is_flat and bool(len(score.levels) <= _MOST_BARS or partly > _NEAR)


def _draw_levels(axes: Axes, name: str, score: Result) -> None:
    rates = score.table("accuracy").mean(axis=0)
    if len(score.levels) <= _MOST_BARS:
        axes.bar(np.arange(len(score.levels)) + 1, np.nan_to_num(rates), color=_FILL)
        axes.set_xlabel("Level")
    else:
        known = rates[np.isfinite(rates)]
        shown = np.quantile(known, np.linspace(1, 0, min(len(known), 200)), method="nearest")
        axes.stairs(shown, np.linspace(0, len(known), len(shown) + 1), fill=True, color=_FILL)
        axes.set_xlabel("Levels, best first")
    if score.baseline and score.random.accuracy is not None:
        axes.axhline(score.random.accuracy, color=_COLOURS[1], linestyle="--", linewidth=1.2)
    axes.set_title(name, fontsize=9, color=_MUTED, pad=3)
    axes.xaxis.set_major_locator(MaxNLocator(3, integer=True))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set(ylim=(0, 1.02), xmargin=0.01)
    axes.grid(axis="y")


def _bar_chart(title: str, bars: list[_Bar], source: str, most: float | None = None) -> Drawing:
    """Bars up to `most`, or rates. Names stand above their bars, so long ones need no margin."""
    caption = "A black line is a 95% interval." if bars[0].bounds else ""
    if len(bars) > _MOST_BARS:
        caption += f" These are the highest {_MOST_BARS} of {len(bars):,}."
        bars = sorted(bars, key=lambda bar: -bar.value)[:_MOST_BARS]
    labels = [_wrapped(bar.label, _LETTERS_A_LINE - 10) for bar in bars]
    places = np.cumsum([_LINE * (label.count("\n") + 2) for label in labels])  # in inches
    theirs = np.array([bar.theirs for bar in bars], float)
    below = 0.35 + (0.3 if np.isfinite(theirs).any() else 0)
    height = places[-1] + _LINE + below
    figure = Figure((_WIDTH, height))
    figure.subplots_adjust(0.04, below / height, 0.95, 1)
    axes = figure.subplots()
    colours = [_GREY if bar.label == RANDOM_PLAY else _FILL for bar in bars]
    axes.barh(places, [bar.value for bar in bars], 0.14, color=colours)
    for place, label, bar in zip(places, labels, bars, strict=True):
        axes.text(0, place - 0.12, label)
        axes.text(most or 1, place - 0.12, bar.text, ha="right", fontweight="bold")
        if bar.bounds:
            axes.plot(bar.bounds, [place, place], color=_INK, linewidth=1.2)
    if np.isfinite(theirs).any():
        marks = axes.plot(theirs, places, "D", color=_COLOURS[1], markersize=5, clip_on=False)
        figure.legend(marks, [printable(source)], loc="lower center", handletextpad=0)
    axes.set(xlim=(0, most or 1), ylim=(places[-1] + _LINE, 0), yticks=[])
    axes.spines["left"].set_visible(False)
    axes.xaxis.set_major_formatter("{x:g}" if most else PercentFormatter(1))
    return Drawing(title, caption, figure)


def _wrapped(text: str, width: int) -> str:
    """The rows of a grid differ at the ends of their names, so a name is not cut short."""
    return textwrap.fill(printable(text), width, max_lines=4, placeholder="...")
