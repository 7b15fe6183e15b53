"""The raw numbers behind a report, as CSV."""

import csv
import io
from collections.abc import Iterator
from typing import Any

from sokoban_agents.evaluation.results import RATES, Result
from sokoban_agents.game.settings import REWARD_TERMS
from sokoban_agents.report.curves import MEASURES
from sokoban_agents.report.tables import RANDOM_PLAY, Curves
from sokoban_agents.studies.summary import Summary
from sokoban_agents.text import printable

SHEETS = ("results", "levels", "runs", "curves")

_CURVE_POINTS = 200
_OF_A_LEVEL = (*RATES, "pooled_wins", "pooled_episodes", "ending", "trace")
_OF_A_FAILURE = ("failure", "fatal_move", "undecided")
_OPTIONS = {"episodes", "max_steps", "greedy", "mask", "end_on_deadlock"}

Lines = Iterator[dict[str, Any]]


def sheets(summary: Summary, curves: Curves) -> dict[str, bytes]:
    """The content of each of `SHEETS`."""
    parts = (_results(summary), _levels(summary), _runs(summary, curves), _curves(summary, curves))
    return dict(zip(SHEETS, map(_csv, parts), strict=True))


def _csv(lines: Lines) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    for index, line in enumerate(lines):
        if index == 0:
            writer.writerow(line)
        writer.writerow(map(_cell, line.values()))
    return text.getvalue().encode()


def _cell(value: Any) -> Any:
    if isinstance(value, str):  # a spreadsheet would run what looks like a formula
        text = printable(value)
        return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
    if isinstance(value, float):
        return f"{value:.8g}" if value == value else ""
    return value


def _scores(summary: Summary) -> Iterator[tuple[dict[str, str], Result]]:
    for name in summary.level_sets:
        baselines = {}
        for row in summary.rows_on(name):
            score = row.scores[name]
            yield {"agent": row.agent, "setting": row.setting, "level_set": name}, score
            if score.baseline:
                baselines[score.key] = score.random
        for score in baselines.values():
            yield {"agent": RANDOM_PLAY, "setting": "", "level_set": name}, score


def _results(summary: Summary) -> Lines:
    for names, score in _scores(summary):
        line = names | {"maps": score.maps, "env": score.env, "levels": len(score.levels)}
        line |= {"seen_levels": score.seen_levels} | score.options.model_dump(include=_OPTIONS)
        line["seeds"] = len(score.by_seed)
        for rate in RATES:
            low, high = score.intervals.get(rate, (None, None))
            line |= {rate: getattr(score, rate), f"{rate}_low": low, f"{rate}_high": high}
        line["pooled_win_rate"] = score.pooled_win_rate
        for count in ("moves", "pushes"):
            line[count], line[f"{count}_deviation"] = score.spread(count) or (None, None)
        yield line | {"game": score.game, "ceiling": score.ceiling}


def _levels(summary: Summary) -> Lines:
    for names, score in _scores(summary):
        for seed, levels in score.by_seed.items():
            for level in levels:
                which = {"seed": seed, "level": level.name}
                keys = (*_OF_A_LEVEL, *_OF_A_FAILURE)
                yield names | which | {key: getattr(level, key) for key in keys}


def _runs(summary: Summary, curves: Curves) -> Lines:
    for row in summary.rows:
        for run in row.runs:
            curve = curves[run.folder]
            line = {"agent": row.agent, "setting": row.setting, "run": run.folder.name}
            line |= run.model_dump(exclude={"agent", "folder", "model_digest"})
            terms = {f"reward_{term}": curve.term(term) for term in REWARD_TERMS}
            yield line | {"learned_by_episode": curve.learned_at()} | terms


def _curves(summary: Summary, curves: Curves) -> Lines:
    columns = ("episode", "total_steps", *MEASURES)
    for row in summary.rows:
        for run in row.runs:
            curve = curves[run.folder]
            known = {key: curve.coarser(key, _CURVE_POINTS) for key in columns if curve.has(key)}
            names = {"agent": row.agent, "setting": row.setting, "seed": run.seed}
            for point in zip(*known.values(), strict=True):
                yield names | dict.fromkeys(columns) | dict(zip(known, point, strict=True))
