"""`sokoban study` and `report`: compare runs."""

import signal
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sokoban_agents.cli.console import note, say
from sokoban_agents.cli.options import EnvOption, ResultsDirOption
from sokoban_agents.errors import SokobanError
from sokoban_agents.files import find_study
from sokoban_agents.parallel import on_stop_request
from sokoban_agents.progress import bar
from sokoban_agents.text import Table, as_text, counted, printable

if TYPE_CHECKING:
    from sokoban_agents.studies.jobs import Job
    from sokoban_agents.studies.study import Plan
    from sokoban_agents.studies.summary import Summary

_PART = "part-"


class Cluster(str, Enum):
    """Where a study's runs go."""

    local = "local"
    slurm = "slurm"


def study(
    config: Annotated[
        str, typer.Argument(metavar="CONFIG", help="A YAML file, or a bundled name such as thesis.")
    ],
    run_id: Annotated[
        str | None, typer.Option(help="The study's folder. Default: the config's name.")
    ] = None,
    results_dir: ResultsDirOption = Path("results"),
    cluster: Annotated[Cluster, typer.Option(help="slurm sends a job array.")] = Cluster.local,
    jobs: Annotated[
        int | None, typer.Option(min=1, help="Runs at a time. Default: one for each allowed core.")
    ] = None,
    seeds: Annotated[
        int | None, typer.Option(min=1, help="Use at most this many of each entry's seeds.")
    ] = None,
    only: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Run just this agent or setting.")
    ] = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="KEY=VALUE",
            help="Change a key of the study, or of every run, as in training.steps=1000.",
        ),
    ] = None,
) -> None:
    """Run agents x settings x seeds, and write a report.

    Run it again to carry on: finished runs are skipped, and interrupted ones resume.
    """
    from sokoban_agents.config import parse_assignments
    from sokoban_agents.report.folder import REPORT_FILE, check_report
    from sokoban_agents.runs.folder import run_path
    from sokoban_agents.studies.config import load_study
    from sokoban_agents.studies.study import (
        claimed_for_study,
        gather,
        plan_study,
        would_lose_results,
    )
    from sokoban_agents.studies.summary import SUMMARY_FILE, write_summary

    path = find_study(config)
    folder = run_path(results_dir, path.stem if run_id is None else run_id)
    described, last = load_study(path, parse_assignments(assignments or []))
    plan = plan_study(described, path, folder, last, seeds, only or ())
    check_report(folder / REPORT_FILE)
    if cluster is Cluster.slurm and not all(job.is_done() for job in plan.jobs):
        from sokoban_agents.studies.slurm import check_for_slurm

        check_for_slurm()
    with claimed_for_study(folder):
        failures = _work(plan, cluster, jobs)
        summary = gather(plan, {job.folder: error for job, error in failures})
        may_be_a_part = only or seeds or assignments or failures
        prefix = _PART if may_be_a_part and would_lose_results(summary, plan.folder) else ""
        write_summary(plan.folder / f"{prefix}{SUMMARY_FILE}", summary)
        _publish(summary, folder / f"{prefix}{REPORT_FILE}")
        if prefix:
            note(f"This is only a part, so {SUMMARY_FILE} and {REPORT_FILE} are as they were.")
    if failures:
        raise SokobanError(
            f"{len(failures)} of {len(plan.jobs)} jobs failed, and the others are kept. "
            "The same command tries them again."
        )


def _work(plan: "Plan", cluster: Cluster, cores: int | None) -> list[tuple["Job", str]]:
    """Do the jobs that are left behind a progress bar, and return those that failed."""

    from sokoban_agents.studies.jobs import Update, allowed_cores, work_locally

    left = [job for job in plan.jobs if not job.is_done()]
    runs, runs_left = (sum(bool(job.tested) for job in jobs) for jobs in (plan.jobs, left))
    at_once = min(cores or allowed_cores(), len(left))
    where = "on Slurm" if cluster is Cluster.slurm else f"{at_once} at a time"
    skipped = f", skipping {runs - runs_left} already finished" if runs_left < runs else ""
    say(printable(f"{plan.study.title}: {counted(runs, 'run')}{skipped}."))
    if not left:
        return []
    failures, shares = [], {}

    def show_update(update: Update) -> None:
        shares[id(update.job)] = 1 if update.ended else min(update.share, 1) * 0.95
        if update.error:
            failures.append((update.job, update.error))
            note(printable(f"Failed: {update.job.name}: {update.error}"))
        elif update.ended and update.job.tested:
            say(printable(f"Finished {update.job.name}."))
        show(sum(shares.values()) / len(left), "")

    say(f"Running {where}. Testing on {plan.game}.")
    try:
        with (
            on_stop_request(signal.default_int_handler),
            bar("Running the study.") as show,
        ):
            if cluster is Cluster.slurm:
                from sokoban_agents.studies.slurm import work_on_slurm

                work_on_slurm(left, show_update, plan.study.slurm, plan.folder, cores)
            else:
                work_locally(left, show_update, at_once)
    except KeyboardInterrupt:
        note("Interrupted, and saved. The same command carries on.")
        raise typer.Exit(130) from None
    return failures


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
    _publish(summary, page)


def _publish(summary: "Summary", page: Path) -> None:
    """Print the main rates on each level set, write the report, and say where it is."""
    from sokoban_agents.report.lead import leads
    from sokoban_agents.report.page import write_report
    from sokoban_agents.report.tables import HEADINGS, results_table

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
