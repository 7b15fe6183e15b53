"""Writing a report: one self-contained page, with its numbers and charts beside it."""

import base64
import hashlib
import html
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import jinja2

from sokoban_agents.errors import SokobanError
from sokoban_agents.evaluation.results import Result
from sokoban_agents.files import check_free, given_path, write_whole
from sokoban_agents.models.policy import Policy
from sokoban_agents.report import figures, replays, tables
from sokoban_agents.report.curves import read_curve
from sokoban_agents.report.headline import first_screen
from sokoban_agents.report.sheets import SHEETS, sheets
from sokoban_agents.runs.run import Run
from sokoban_agents.studies.summary import OUTSIDE, Row, RunSummary, Summary
from sokoban_agents.text import counted

REPORT_FILE = "report.html"

_SIGNATURE = b'<meta name="generator" content="sokoban-agents/report'


def write_report(summary: Summary, page: Path) -> None:
    """Write the page and the files beside it, in place of an earlier report's."""
    _write(summary, page, alone=False)


def write_evaluation(page: Path, policy: Policy, result: Result) -> None:
    """Write the page on one evaluation, with no other file beside it."""
    name, learner = result.maps or "These levels", policy.metadata.agent
    row = Row(agent=learner, learner=OUTSIDE if policy.is_outside else learner, runs=[])
    with suppress(SokobanError):  # a damaged run is no reason to lose the evaluation
        run = Run.holding(policy.file) if policy.file else None
        if run and (facts := RunSummary.read(run.folder)):
            row = Row(agent=run.folder.name, learner=learner, runs=[facts], is_run=True)
    row.scores[name] = replace(result, baseline=result.random if result.baseline else None)
    _write(Summary(title=row.name, level_sets=[name], rows=[row]), page, alone=True)


def check_page(name: str | Path) -> Path:
    """The page's path, if it can be written and nothing but an earlier report would be lost."""
    if not isinstance(name, str | Path) or Path(name).suffix.lower() not in (".html", ".htm"):
        raise SokobanError(f"--report {name}: give a name that ends in .html.")
    check_free(page := given_path(name), force=True)
    if page.exists() and page.stat().st_size and _SIGNATURE not in page.read_bytes()[:256]:
        raise _refusal(page)
    return page


def check_report(page: Path) -> None:
    """The same for the sheets too, before any long work."""
    check_page(page)
    _check_replaceable(_sheet_paths(page).values(), _written_before(page))


def _write(summary: Summary, page: Path, alone: bool) -> None:
    runs = [run for row in summary.rows for run in row.runs]
    curves = {run.folder: read_curve(run.folder) for run in runs}
    with figures.house_style():
        training = list(figures.training_charts(summary, curves))
        testing = list(figures.testing_charts(summary))
        bars = list(figures.bar_charts(summary))
    charts = [*training, *testing, *bars]
    text = _template().render(
        summary=summary,
        first=first_screen(summary),
        notes=summary.all_notes(),
        legends=replays.legends(summary),
        tiles={tile for row in summary.rows for one in row.scores.values() for tile in one.tiles},
        failure_tables=tables.failure_tables(summary),
        losses=replays.losses(summary),
        unfinished=[run for run in runs if run.error or not run.finished],
        result_tables=[tables.results_table(summary, name) for name in summary.level_sets],
        solution_tables=tables.solution_tables(summary, curves),
        training_table=tables.training_table(summary),
        reward_table=tables.reward_table(summary, curves),
        runs_table=tables.runs_table(summary),
        training=training,
        testing=testing,
        bars=bars,
        grids=replays.grids(summary),
        wins=replays.solutions(summary),
        sheets=[] if alone else [sheet.name for sheet in _sheet_paths(page).values()],
        figure_folder=_figure_folder(page).name if charts else None,
    )
    check_page(page)
    if not alone:
        paths = _sheet_paths(page)
        files = {paths[name]: content for name, content in sheets(summary, curves).items()}
        pictures = _figure_paths(page, [chart.title for chart in charts])
        _write_beside(page, files | dict(zip(pictures, (one.png for one in charts), strict=True)))
    write_whole(page, text.encode(errors="replace"))  # a folder's name need not be valid Unicode


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("sokoban_agents.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    environment.filters["counted"] = counted
    environment.filters["percent"] = tables.percent
    return environment.get_template("report.html")


def _write_beside(page: Path, files: Mapping[Path, bytes]) -> None:
    """Only a file that is still exactly as a report wrote it is replaced or removed."""
    earlier = _written_before(page)
    same = {path for path in files if path.is_file() and path.read_bytes() == files[path]}
    _check_replaceable(files.keys() - same, earlier)
    # The list comes first, and keeps the earlier files, in case the writing is cut off.
    known = [*files.items(), *((path, path.read_bytes()) for path in earlier)]
    write_whole(_list_of_files(page), "".join(f"{_entry(*file)}\n" for file in known))
    for path, content in files.items():
        write_whole(path, content)
    for path in earlier - files.keys():
        path.unlink()


def _written_before(page: Path) -> set[Path]:
    """The files beside the page that an earlier report wrote, and that nobody has edited."""
    sheet_files = [path for path in _sheet_paths(page).values() if path.is_file()]
    pictures = [path for path in _figure_folder(page).glob("figure-*.png") if path.is_file()]
    if _list_of_files(page).is_file():
        entries = set(_list_of_files(page).read_text("utf-8", "replace").splitlines())
        return {
            path for path in (*sheet_files, *pictures) if _entry(path, path.read_bytes()) in entries
        }
    # A page of version 1 has no such list. Its charts' titles give their files' names.
    if not page.is_file() or _SIGNATURE + b' 1"' not in (content := page.read_bytes()):
        return set()
    titles = map(html.unescape, re.findall(r'<img alt="([^"]*)"', content.decode(errors="replace")))
    ours = {path for path in sheet_files if path.read_bytes().startswith(b"agent,setting,")}
    return ours | (set(_figure_paths(page, titles)) & set(pictures))


def _entry(path: Path, content: bytes) -> str:
    return hashlib.sha256(path.name.encode(errors="replace") + b"\n" + content).hexdigest()


def _check_replaceable(paths: Iterable[Path], earlier: set[Path]) -> None:
    for path in paths:
        check_free(path, force=True)
        if path not in earlier and path.exists() and path.stat().st_size:
            raise _refusal(path)


def _refusal(path: Path) -> SokobanError:
    return SokobanError(
        f"{path} is not as an earlier report wrote it, so it was left alone. Move it, or choose "
        "another place for the report."
    )


def _sheet_paths(page: Path) -> dict[str, Path]:
    return {name: page.with_name(f"{page.stem}-{name}.csv") for name in SHEETS}


def _figure_folder(page: Path) -> Path:
    return page.with_name(f"{page.stem}-figures")


def _figure_paths(page: Path, titles: Iterable[str]) -> list[Path]:
    slugs = (re.sub(r"[^a-z0-9]+", "-", title.lower())[-60:].strip("-") for title in titles)
    return [_figure_folder(page) / f"figure-{n:02}-{slug}.png" for n, slug in enumerate(slugs, 1)]


def _list_of_files(page: Path) -> Path:
    return page.with_name(f".{page.stem}-files")
