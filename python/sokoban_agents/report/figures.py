"""The report's charts. Each is narrow enough to read on a phone."""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator, NullFormatter, PercentFormatter

from sokoban_agents.evaluation.results import Result
from sokoban_agents.report.curves import Curve
from sokoban_agents.report.tables import (
    RANDOM_PLAY,
    Curves,
    number,
    percent,
    published,
    shared_baseline,
)
from sokoban_agents.studies.summary import Row, Summary
from sokoban_agents.text import printable

_COLOURS = ("#2563a8", "#d9730d", "#2b8a5b", "#a23b9c", "#c23b3b", "#7a5c2e", "#0f8f9e")
_INK, _MUTED, _RULE, _FILL = "#1d2430", "#5c6675", "#dfe3e9", "#8fb4de"
_STYLE = {
    "text.parse_math": False,  # a name such as $x$ is text
    "svg.fonttype": "none",
    "svg.hashsalt": "sokoban",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": _RULE,
    "axes.axisbelow": True,
    "grid.color": _RULE,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "text.color": _INK,
    **dict.fromkeys(("axes.labelcolor", "xtick.color", "ytick.color"), _MUTED),
}
_WIDTH, _HEIGHT = 4.4, 2.8
_POINTS = 80
_MOST_BARS = 30
_NEAR = 0.05
_MEASURES = {
    "accuracy": "accuracy",
    "solved": "solve rate",
    "reward": "reward",
    "steps": "steps an episode",
}


class Chart(NamedTuple):
    """A chart, for the page and as an image file."""

    title: str
    svg: bytes
    png: bytes


class _Bar(NamedTuple):
    label: str
    value: float
    text: str
    bounds: tuple[float, float] | None = None
    pooled: float | None = None
    theirs: float | None = None


@contextmanager
def house_style() -> Iterator[None]:
    """Draw the same way whatever the user's matplotlibrc says."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def training_charts(summary: Summary, curves: Curves) -> Iterator[Chart]:
    """A chart for each agent, or for each setting with all its agents. A line is a seed."""
    panels: dict[str, dict[str, list[Curve]]] = {}
    for row in summary.rows:
        if runs := [curve for run in row.runs if len((curve := curves[run.folder]).counts) > 1]:
            panels.setdefault(row.setting or row.label, {})[row.agent] = runs
    for name, agents in panels.items():
        runs = [curve for seeds in agents.values() for curve in seeds]
        wanted = filter(None, (summary.curves, "accuracy", "solved", "reward"))
        if measure := next((one for one in wanted if all(run.has(one) for run in runs)), None):
            yield _training_chart(name, agents, measure)


def testing_charts(summary: Summary) -> Iterator[Chart]:
    """For each row, its accuracy level by level on its first three level sets, if that varies."""
    for row in summary.rows:
        scores = [
            (name, score)
            for name, score in row.scores.items()
            if score.accuracy is not None and _varies_by_level(score)
        ][:3]
        if scores:
            figure = Figure((_WIDTH, _HEIGHT))
            panels = figure.subplots(1, len(scores), sharey=True, squeeze=False)[0]
            for axes, (name, score) in zip(panels, scores, strict=True):
                _draw_levels(axes, _short(name, 54 // len(scores)), score)
            figure.subplots_adjust(0.13, 0.2, 0.97, 0.84, wspace=0.12)
            yield _chart(figure, f"{row.label}: accuracy in testing")


def bar_charts(summary: Summary) -> Iterator[Chart]:
    """Levels mastered, and the win rate on each level set, where there is something to compare."""
    if rows := [row for row in summary.rows if row.mean("mastered") is not None]:
        most = max(row.mean("levels") or 1 for row in rows)
        bars = [_mastery_bar(row) for row in rows]
        if _tell_apart(bars):
            yield _bar_chart("Levels mastered in training", bars, most, summary.source)
    for name in summary.level_sets:
        rows = summary.rows_on(name)
        entries = [(r.label, r.scores[name], published(r, name).pooled_win_rate) for r in rows]
        if baseline := shared_baseline(rows, name):
            entries.append((RANDOM_PLAY, baseline, None))
        bars = [
            _Bar(
                label,
                rate,
                percent(rate),
                one.intervals.get("win_rate"),
                one.pooled_win_rate,
                theirs,
            )
            for label, one, theirs in entries
            if (rate := one.win_rate) is not None
        ]
        if _tell_apart([bar for bar in bars if bar.label != RANDOM_PLAY]):
            yield _bar_chart(f"{name}: win rate", bars, None, f"{summary.source}, pooled")


def _tell_apart(bars: Sequence[_Bar]) -> bool:
    return len({bar.value for bar in bars}) > 1 or any(bar.theirs is not None for bar in bars)


def _varies_by_level(score: Result) -> bool:
    """Sorted, many levels that are each all or nothing would only draw the solve rate again."""
    rates = score.table("accuracy").mean(axis=0)
    partly = np.mean((rates > _NEAR) & (rates < 1 - _NEAR))
    is_flat = np.nanmax(rates) - np.nanmin(rates) < _NEAR
    return not is_flat and bool(len(score.levels) <= _MOST_BARS or partly > _NEAR)


def _training_chart(name: str, agents: dict[str, list[Curve]], measure: str) -> Chart:
    runs = [curve for seeds in agents.values() for curve in seeds]
    by_episode = measure in ("accuracy", "steps") and all(run.has("episode") for run in runs)
    along, is_log = "episode" if by_episode else "total_steps", measure == "steps"
    figure = Figure((_WIDTH, _HEIGHT))
    axes = figure.subplots()
    lines = []
    for index, seeds in enumerate(agents.values()):
        colour, alpha = _COLOURS[index % len(_COLOURS)], max(0.5, 1 / len(seeds))
        for curve in seeds:
            points = (curve.coarser(column, _POINTS, is_log) for column in (along, measure))
            dots = "." if len(curve.counts) < 10 else None
            (line,) = axes.plot(*points, linewidth=1.3, marker=dots, color=colour, alpha=alpha)
        lines.append(line)
    if len(agents) > 1:
        axes.legend(lines, [_short(agent, 30) for agent in agents])
    if is_log:
        axes.loglog()
    for axis in (axes.xaxis, axes.yaxis) if is_log else (axes.xaxis,):
        axis.set_major_formatter(EngFormatter(sep=""))
        axis.set_minor_formatter(NullFormatter())
    if measure in ("accuracy", "solved"):
        _as_rate(axes)
    axes.grid(axis="y")
    axes.set_xlabel("episodes" if by_episode else "steps")
    figure.subplots_adjust(0.13, 0.17, 0.96, 0.86)
    return _chart(figure, f"{name}: {_MEASURES[measure]} in training")


def _draw_levels(axes: Axes, name: str, score: Result) -> None:
    rates = score.table("accuracy").mean(axis=0)
    if len(score.levels) <= _MOST_BARS:
        axes.bar(np.arange(len(score.levels)) + 1, np.nan_to_num(rates), color=_FILL)
        axes.set_xlabel("level")
    else:
        known = rates[np.isfinite(rates)]
        shown = np.quantile(known, np.linspace(1, 0, min(len(known), 200)), method="nearest")
        axes.stairs(shown, np.linspace(0, len(known), len(shown) + 1), fill=True, color=_FILL)
        axes.set_xlabel("levels, best first")
    if score.baseline and score.random.accuracy is not None:
        axes.axhline(score.random.accuracy, color=_COLOURS[1], linestyle="--", linewidth=1.2)
    axes.set_title(name, fontsize=8, color=_MUTED, pad=3)
    axes.xaxis.set_major_locator(MaxNLocator(3, integer=True))
    axes.margins(x=0.01)
    axes.grid(axis="y")
    _as_rate(axes)


def _mastery_bar(row: Row) -> _Bar:
    mastered, theirs = row.mean("mastered") or 0, row.published.mastered
    return _Bar(row.label, mastered, number(mastered), theirs=theirs)


def _bar_chart(title: str, bars: Sequence[_Bar], most: float | None, source: str) -> Chart:
    """Bars up to `most`, or rates. Names stand above their bars, so long ones need no margin."""
    height = 1.05 + 0.4 * len(bars)
    figure = Figure((_WIDTH, height))
    axes = figure.subplots()
    places = np.arange(len(bars))
    axes.barh(places, [bar.value for bar in bars], 0.34, color=_FILL)
    for place, bar in enumerate(bars):
        axes.text(0, place - 0.28, _short(bar.label, 46))
        axes.text(most or 1, place - 0.28, bar.text, ha="right", fontweight="bold")
        if bar.bounds:
            axes.plot(bar.bounds, [place, place], color=_INK, linewidth=1.2)
    marks: dict[str, Any] = {}
    for key, name, shape, colour in (("pooled", "Pooled", "o", 1), ("theirs", source, "D", 3)):
        values = np.array([getattr(bar, key) for bar in bars], float)
        if np.isfinite(values).any():
            look: dict[str, Any] = {"color": _COLOURS[colour], "markersize": 5, "clip_on": False}
            (marks[_short(name, 30)],) = axes.plot(values, places, shape, **look)
    if marks:
        figure.legend(marks.values(), marks.keys(), loc="lower center", ncols=2, handletextpad=0)
    axes.set(xlim=(0, most or 1), ylim=(len(bars) - 0.6, -0.7), yticks=[])
    axes.xaxis.set_major_formatter("{x:g}" if most else PercentFormatter(1))
    figure.subplots_adjust(0.04, 0.6 / height, 0.94, 1 - 0.36 / height)
    return _chart(figure, title)


def _as_rate(axes: Axes) -> None:
    axes.set_ylim(0, 1.02)
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def _chart(figure: Figure, title: str) -> Chart:
    name, colon, subject = title.rpartition(": ")
    heading = _short(name, 48 - len(subject)) + colon + subject
    figure.text(0.02, 1 - 0.2 / figure.get_figheight(), heading, fontweight="bold", fontsize=9.5)
    svg, png = io.BytesIO(), io.BytesIO()
    figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    figure.savefig(png, format="png", dpi=200, metadata={"Software": None})
    return Chart(title, b" ".join(svg.getvalue().split()), png.getvalue())


def _short(text: str, width: int) -> str:
    text = printable(text)
    return text if len(text) <= width else text[: width - 1] + "\N{HORIZONTAL ELLIPSIS}"
