"""`sokoban report`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sokoban_agents.cli.options import EnvOption

if TYPE_CHECKING:
    from sokoban_agents.studies.results import Results


def report(
    runs: Annotated[
        list[Path],
        typer.Argument(metavar="RUN...", help="Folders of runs (PPO's too) or of studies."),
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
    """Write a self-contained HTML report, with CSV files beside it."""
    from sokoban_agents.report.from_runs import page_for, results_of

    page = page_for(runs, output)
    publish(results_of(runs, maps or (), env), page)


def publish(results: "Results", page: Path) -> None:
    """Print the main rates on each level set, write the report, and say where it is."""
    from rich import box
    from rich.table import Table

    from sokoban_agents.cli.console import note, out
    from sokoban_agents.report.tables import results_table
    from sokoban_agents.report.writing import headline, write_report
    from sokoban_agents.text import printable

    for name in results.level_sets:
        table = results_table(results, name)
        last = "Random play solves" if "Random play solves" in table.headings else "Pooled wins"
        shown = ("Agent", "Solve rate", "Win rate", last)
        columns = [index for index, heading in enumerate(table.headings) if heading in shown]
        printed = Table(
            *(table.headings[index] for index in columns), box=box.SIMPLE_HEAD, padding=0
        )
        for column in printed.columns[1:]:
            column.justify, column.no_wrap = "right", True
        for row in table.rows:
            cells = (row[index] for index in columns)
            printed.add_row(*(printable(c.text + (c.detail and f" ({c.detail})")) for c in cells))
        out.print(printable(f"{table.title}: {table.caption}"), soft_wrap=True)
        out.print(printed)
        for warning in table.warnings:
            note(printable(warning))
    out.print(printable(headline(results)), soft_wrap=True)
    out.print(f"Report: {write_report(results, page)}", soft_wrap=True)
