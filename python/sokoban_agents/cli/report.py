"""`sokoban report`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sokoban_agents.cli.options import EnvOption

if TYPE_CHECKING:
    from sokoban_agents.studies.summary import Summary


def report(
    runs: Annotated[
        list[Path],
        typer.Argument(metavar="RUN...", help="Folders of runs or of studies."),
    ],
    maps: Annotated[
        list[str] | None,
        typer.Option(
            metavar="F",
            help="Levels to test on; may be repeated. Default: a study's own level sets, and for "
            "a run a bundled unseen set and its training maps.",
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(help="A .html file or a folder. Default: in the run, or beside several."),
    ] = None,
    env: EnvOption = None,
) -> None:
    """Write a self-contained HTML report, with CSV files, LaTeX tables and figures beside it."""
    from sokoban_agents.report.runs import page_for, summary_of

    page = page_for(runs, output)
    summary = summary_of(runs, maps or (), env)
    publish(summary, page)


def publish(summary: "Summary", page: Path) -> None:
    """Print the main rates on each level set, write the report, and say where it is."""
    from sokoban_agents.cli.console import note, say
    from sokoban_agents.report.page import write_report
    from sokoban_agents.report.tables import HEADINGS, results_table
    from sokoban_agents.studies.lead import leads
    from sokoban_agents.text import Table, as_text, printable

    for name in summary.level_sets:
        table = results_table(summary, name)
        shown = ("Agent", *HEADINGS.values(), "Move ratio", "Random play solves")
        columns = [index for index, heading in enumerate(table.headings) if heading in shown]
        cells = ([row[index] for index in columns] for row in table.rows)
        rows = [[one.text + (one.detail and f" ({one.detail})") for one in row] for row in cells]
        headings = [table.headings[index] for index in columns]
        say(as_text([f"{name}: {table.caption}", Table(headings, rows)]))
        for warning in table.warnings:
            note(printable(warning))
    for warning in summary.all_notes():
        if warning not in summary.notes:  # those were printed as they arose
            note(printable(warning))
    for lead in leads(summary):
        say(printable(lead.sentence))
    write_report(summary, page)
    say(f"Report: {page}")
