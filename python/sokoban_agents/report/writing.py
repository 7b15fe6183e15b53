"""Writing a report: one self-contained page, with its numbers and figures beside it."""

import base64
import re
from collections.abc import Sequence
from pathlib import Path

import jinja2

from sokoban_agents.errors import SokobanError
from sokoban_agents.files import check_folder, write_whole
from sokoban_agents.report import figures, replays, sheets, tables
from sokoban_agents.report import losses as _losses
from sokoban_agents.report.curves import read_curve
from sokoban_agents.report.wording import percent, row_label
from sokoban_agents.studies.results import Results, Score
from sokoban_agents.text import counted

REPORT_FILE = "report.html"

SIGNATURE = b'<meta name="generator" content="sokoban-agents/report'


def check_writable(path: Path) -> None:
    """Refuse to replace any file but an earlier report's."""
    check_folder(path.parent)
    signatures = dict.fromkeys(_sheet_paths(path).values(), sheets.FIRST_COLUMNS.encode())
    for file, signature in ({path: SIGNATURE} | signatures).items():
        check_replaceable(file, signature, "another place with `sokoban report --output`")


def check_replaceable(file: Path, signature: bytes, way_out: str) -> None:
    if file.exists() and file.stat().st_size:
        with file.open("rb") as existing:
            if signature not in existing.read(256):
                raise SokobanError(
                    f"{file} is not part of an earlier report, so it was left alone. "
                    f"Move it, or choose {way_out}."
                )


def write_report(results: Results, path: Path) -> Path:
    """Write the page at `path`, and return that."""
    check_writable(path)
    write_page(results, path, alone=False)
    return path


def write_page(results: Results, path: Path, alone: bool) -> None:
    _losses.explain_older(results)
    runs = [run for row in results.rows for run in row.runs]
    curves = {run.folder: read_curve(run.folder) for run in runs}
    with figures.house_style():
        training = list(figures.training_pictures(results, curves))
        testing = list(figures.testing_pictures(results))
        bars = list(figures.bar_pictures(results))
    figure_folder = path.with_name(f"{path.stem}-figures")
    if not alone:
        _write_pictures(figure_folder, [*training, *testing, *bars])
        sheets.write_sheets(_sheet_paths(path), results, curves)
    page = _template().render(
        results=results,
        verdict=_losses.verdict(results),
        failure_tables=_losses.failure_tables(results),
        losses=_losses.losses(results),
        unfinished=[run for run in runs if run.error or not run.finished],
        result_tables=[tables.results_table(results, name) for name in results.level_sets],
        solution_tables=tables.solution_tables(results, curves),
        training_table=tables.training_table(results),
        reward_table=tables.reward_table(results, curves),
        runs_table=tables.runs_table(results),
        training=training,
        testing=testing,
        bars=bars,
        grids=replays.grids(results),
        wins=[one for one in replays.gallery(results) if one.ending != "failed"],
        sheets=[] if alone else [sheet.name for sheet in _sheet_paths(path).values()],
        figure_folder=figure_folder.name if training or testing or bars else None,
    )
    write_whole(path, page.encode(errors="replace"))  # a folder's name need not be valid Unicode


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("sokoban_agents.report", "page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    environment.filters["counted"] = counted
    environment.filters["percent"] = percent
    return environment.get_template("report.html")


def _sheet_paths(path: Path) -> dict[str, Path]:
    return {name: path.with_name(f"{path.stem}-{name}.csv") for name in sheets.SHEETS}


def _write_pictures(folder: Path, pictures: Sequence[figures.Picture]) -> None:
    for earlier in folder.glob("figure-[0-9][0-9]*.png"):
        earlier.unlink()
    for place, picture in enumerate(pictures, 1):
        words = re.sub(r"[^a-z0-9]+", "-", picture.title.lower())[-60:].strip("-")
        write_whole(folder / f"figure-{place:02}-{words}.png", picture.png)


def headline(results: Results) -> str:
    """The best learner on the first level set, where the rows can be compared."""
    if not results.level_sets:
        return ""
    name = results.level_sets[0]
    rows = results.rows_on(name)
    learners = [row for row in rows if row.learner != "random"]
    if not learners or len({row.scores[name].maps for row in rows}) > 1:
        return ""
    best = max(learners, key=lambda row: row.scores[name].solve_rate)
    score = best.scores[name]
    alike = (row.scores[name] for row in rows if row.learner == "random")
    random = next((one for one in alike if one.exam == score.exam), score.random)
    who = row_label(best) + (", the best learner," if len(learners) > 1 else "")
    beside = f"; random play {_rates(random)}" if random else ""
    return f"{name}: {who} {_rates(score)}{beside}."


def _rates(score: Score) -> str:
    wins = "" if score.win_rate is None else f" and wins {percent(score.win_rate)}"
    return f"solves {percent(score.solve_rate)}{wins}"
