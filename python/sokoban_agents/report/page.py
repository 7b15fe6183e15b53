"""Writing a report: one self-contained page, with its numbers, tables and figures beside it."""

import base64
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import jinja2

from sokoban_agents.errors import SokobanError
from sokoban_agents.evaluation.results import Result
from sokoban_agents.models.policy import Policy
from sokoban_agents.report import tables
from sokoban_agents.report.curves import read_curve
from sokoban_agents.report.exports import latex, sheets
from sokoban_agents.report.folder import beside, file_names, write_beside, write_page
from sokoban_agents.report.lead import first_screen, leads, unfinished
from sokoban_agents.report.replays import replays
from sokoban_agents.runs.run import Run
from sokoban_agents.studies.summary import OUTSIDE, Row, RunSummary, Summary
from sokoban_agents.text import counted, slug

if TYPE_CHECKING:
    from sokoban_agents.report.figures import Chart

_FOLDERS_OF_A_PATH = re.compile(r"""(?<![^\s'"(=])(?:[A-Za-z]:\\|/)(?:[^\s/\\]+[/\\])+""")


def write_evaluation(page: Path, policy: Policy, result: Result) -> None:
    """Write the page on one evaluation, with no other file beside it."""
    name, learner = result.maps or counted(len(result.levels), "level"), policy.metadata.agent
    row = Row(agent=learner, learner=OUTSIDE if policy.is_outside else learner, runs=[])
    with suppress(SokobanError):  # a damaged run is no reason to lose the evaluation
        run = Run.holding(policy.file) if policy.file else None
        if run and (facts := RunSummary.read(run.folder)):
            row = Row(agent=run.folder.name, learner=learner, runs=[facts], is_run=True)
    row.scores[name] = replace(result, baseline=result.random if result.baseline else None)
    write_report(Summary(title=row.name, level_sets=[name], rows=[row]), page, alone=True)


def write_report(private: Summary, page: Path, alone: bool = False) -> None:
    """Write the page, and unless it is `alone` the files beside it, over an earlier report's."""
    summary = _without_folders(private)
    curves = {run.folder: read_curve(run.folder) for row in summary.rows for run in row.runs}
    result_charts, training_charts = list["Chart"](), list["Chart"]()
    if curves:
        from sokoban_agents.report import figures  # Matplotlib is slow to load

        formats = ["svg"] if alone else ["svg", "pdf", "png"]
        result_charts = figures.drawn(figures.of_results(summary), formats)
        training_charts = figures.drawn(figures.of_training(summary, curves), formats)
    result_tables = tables.of_results(summary, curves)
    training_tables = tables.of_training(summary, curves)
    runs_table, sentences = tables.runs_table(summary), leads(summary)
    first = first_screen(summary, sentences[0]) if sentences else None
    text = template("report.html").render(
        summary=summary,
        leads=sentences,
        first=first,
        unfinished=unfinished(summary),
        notes=summary.all_notes(),
        result_tables=result_tables,
        training_tables=training_tables,
        runs_table=runs_table,
        result_charts=result_charts,
        training_charts=training_charts,
        replays=replays(summary, first.row if first else None),
        tiles=sorted({t for row in summary.rows for one in row.scores.values() for t in one.tiles}),
    )
    if not alone:
        files = {beside(page, f"{name}.csv"): csv for name, csv in sheets(private, curves).items()}
        shown = [one for one in (*result_tables, *training_tables, runs_table) if one.rows]
        for name, table in zip(file_names(one.title for one in shown), shown, strict=True):
            files[beside(page, "tables") / f"{name}.tex"] = latex(table)
        charts = [*result_charts, *training_charts]
        for name, chart in zip(file_names(one.title for one in charts), charts, strict=True):
            for suffix, image in chart.images.items():
                files[beside(page, "figures") / f"{name}.{suffix}"] = image
        write_beside(page, files)
    write_page(page, text)


def template(name: str, package: str = __package__) -> jinja2.Template:
    """One of `package`'s templates, which may include the report's styles and its viewer."""
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([*map(jinja2.PackageLoader, (package, __package__))]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    for function in (counted, latex, slug, tables.bounds, tables.percent):
        environment.filters[function.__name__] = function
    return environment.get_template(name)


def _without_folders(summary: Summary) -> Summary:
    """A copy to be shared, which names files but not where they lie on this machine."""
    scores = [score for row in summary.rows for score in row.scores.values()]
    runs = [run for row in summary.rows for run in row.runs]
    names = [
        *summary.level_sets,
        *(name for score in scores for name in (score.env, *score.maps.split(", "))),
        *(name for run in runs for name in (run.env, str(run.folder))),
        *(name for row in summary.rows for name in (row.agent, row.learner)),
    ]
    paths = {Path(name) for name in names if Path(name).is_absolute()}
    tails = {str(path): _shortest_tail(path, paths) for path in paths}

    def short(text: str) -> str:
        for path in sorted(tails, key=len, reverse=True):
            text = text.replace(path, tails[path])
        return text

    def message(text: str) -> str:
        return _FOLDERS_OF_A_PATH.sub("", short(text))

    def result(score: Result) -> Result:
        notes = [*map(message, score.notes)]
        return replace(score, maps=short(score.maps), env=short(score.env), notes=notes)

    rows = [row.model_copy() for row in summary.rows]
    for row in rows:
        row.agent, row.learner, row.setting = map(short, (row.agent, row.learner, row.setting))
        row.scores = {short(name): result(score) for name, score in row.scores.items()}
        row.runs = [run.model_copy() for run in row.runs]
        for run in row.runs:
            run.env, run.error = short(run.env), run.error and message(run.error)
    changes = {"title": short(summary.title), "level_sets": [*map(short, summary.level_sets)]}
    notes = [*map(message, summary.notes)]
    return summary.model_copy(update=changes | {"rows": rows, "notes": notes})


def _shortest_tail(path: Path, paths: set[Path]) -> str:
    """As few of its last parts as tell it from the others."""
    namesakes = [other for other in paths if other.name == path.name and other != path]
    count = 1
    while any(other.parts[-count:] == path.parts[-count:] for other in namesakes):
        count += 1
    return Path(*path.parts[-count:]).as_posix()
