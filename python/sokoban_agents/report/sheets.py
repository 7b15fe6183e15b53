"""The raw numbers behind a report, as CSV."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sokoban_agents.evaluation.result import RATES
from sokoban_agents.files import replacing
from sokoban_agents.game.settings import REWARD_TERMS
from sokoban_agents.report.curves import MEASURES
from sokoban_agents.report.tables import Curves
from sokoban_agents.report.wording import RANDOM_PLAY
from sokoban_agents.studies.results import Results, Score
from sokoban_agents.text import printable

SHEETS = ("results", "levels", "runs", "curves")
FIRST_COLUMNS = "agent,setting,"

_CURVE_POINTS = 200
_OF_A_LEVEL = (*RATES, "pooled_wins", "pooled_episodes", "ending", "trace")
_OF_A_FAILURE = ("failure", "fatal_move")

Lines = Iterator[dict[str, Any]]


def write_sheets(paths: dict[str, Path], results: Results, curves: Curves) -> None:
    """Write each of `SHEETS` at its path."""
    sheets = (_results(results), _levels(results), _runs(results, curves), _curves(results, curves))
    for name, lines in zip(SHEETS, sheets, strict=True):
        with replacing(paths[name]) as file:
            text = io.TextIOWrapper(file, "utf-8", newline="")
            writer = csv.writer(text)
            for index, line in enumerate(lines):
                if index == 0:
                    writer.writerow(line)
                writer.writerow(map(_cell, line.values()))
            text.detach()


def _cell(value: Any) -> Any:
    if isinstance(value, str):  # a spreadsheet would run what looks like a formula
        text = printable(value)
        return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
    if isinstance(value, float):
        return f"{value:.8g}" if value == value else ""
    return value


def _scores(results: Results) -> Iterator[tuple[dict[str, str], Score]]:
    for name in results.level_sets:
        baselines = {}
        for row in results.rows_on(name):
            score = row.scores[name]
            yield {"agent": row.agent, "setting": row.setting, "level_set": name}, score
            if score.random:
                baselines[score.exam] = score.random
        for score in baselines.values():
            yield {"agent": RANDOM_PLAY, "setting": "", "level_set": name}, score


def _results(results: Results) -> Lines:
    for names, score in _scores(results):
        line = names | score.model_dump(include={"maps", "env", "levels", "seen_levels"})
        line |= score.trial.model_dump(exclude={"seed"}) | {"seeds": len(score.seeds)}
        for rate in RATES:
            low, high = score.intervals.get(rate, (None, None))
            line |= {rate: getattr(score, rate), f"{rate}_low": low, f"{rate}_high": high}
        line["pooled_win_rate"] = score.pooled_win_rate
        for count in ("moves", "pushes"):
            line[count], line[f"{count}_deviation"] = getattr(score, count) or (None, None)
        yield line


def _levels(results: Results) -> Lines:
    for names, score in _scores(results):
        for measurement in score.measurements:
            for level in measurement.levels:
                which = {"seed": measurement.trial.seed, "level": level.name}
                keys = (*_OF_A_LEVEL, *_OF_A_FAILURE)
                yield names | which | {key: getattr(level, key) for key in keys}


def _runs(results: Results, curves: Curves) -> Lines:
    for row in results.rows:
        for run in row.runs:
            curve = curves[run.folder]
            line = {"agent": row.agent, "setting": row.setting, "run": run.folder.name}
            line |= run.model_dump(exclude={"agent", "folder"})
            terms = {f"reward_{term}": curve.term(term) for term in REWARD_TERMS}
            yield line | {"learned_by_episode": curve.learned_at()} | terms


def _curves(results: Results, curves: Curves) -> Lines:
    columns = ("episode", "total_steps", *MEASURES)
    for row in results.rows:
        for run in row.runs:
            curve = curves[run.folder]
            known = {key: curve.coarser(key, _CURVE_POINTS) for key in columns if curve.has(key)}
            names = {"agent": row.agent, "setting": row.setting, "seed": run.seed}
            for point in zip(*known.values(), strict=True):
                yield names | dict.fromkeys(columns) | dict(zip(known, point, strict=True))
