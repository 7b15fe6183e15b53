"""A study's folder: claiming it, and gathering and recording whatever its jobs have finished."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from sokoban_agents.errors import SokobanError
from sokoban_agents.evaluation.results import Result
from sokoban_agents.studies.config import Published
from sokoban_agents.studies.jobs import EvalSet, Job
from sokoban_agents.studies.plan import Entry, Plan
from sokoban_agents.studies.summary import (
    SUMMARY_FILE,
    Row,
    RunSummary,
    Summary,
    read_outline,
    read_result,
)

_MARK = ".study"
_SHOWN = {"title", "description", "source", "ranked", "measures", "curves"}


@contextmanager
def claimed_for_study(folder: Path) -> Iterator[None]:
    """Keep other studies out of `folder`, which must be new, empty or a study's."""
    is_a_study = (folder / _MARK).exists() or (folder / SUMMARY_FILE).exists()
    if folder.exists() and not is_a_study and any(folder.iterdir()):
        raise SokobanError(f"{folder} holds something other than a study. Choose another --run-id.")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _MARK).touch()
    lock = FileLock(folder / f"{_MARK}.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise SokobanError(f"A study is already running in {folder}. Wait for it to end.") from None
    try:
        yield
    finally:
        lock.release()


def gather(plan: Plan, errors: Mapping[Path, str] | None = None) -> Summary:
    """The results that are on disk. `errors` says why the runs in these folders failed."""

    @functools.cache
    def baseline(key: str) -> Result | None:
        job = plan.baselines[key]
        return _result([job], job.eval_sets[0])

    rows = []
    for entry in plan.entries:
        models = [job.model for job in entry.jobs if job.model]
        row = Row(
            agent=entry.agent,
            setting=entry.setting,
            learner=entry.learner,
            group=entry.layer.group or "",
            note=entry.layer.note or "",
            published=entry.layer.published or Published(),
            runs=[_run(entry, job, (errors or {}).get(job.folder)) for job in entry.jobs],
            grid=entry.layer.grid,
            model=entry.jobs[0].model,
            pooled=models if len(set(models)) > 1 else [],
        )
        for eval_set in entry.jobs[0].eval_sets:
            if result := _result(entry.jobs, eval_set):
                row.scores[eval_set.name] = replace(result, baseline=baseline(eval_set.key))
        rows.append(row)
    shown = plan.study.model_dump(include=_SHOWN)
    tested = [name for name in plan.study.level_sets if any(name in row.scores for row in rows)]
    return Summary(level_sets=tested, rows=rows, notes=plan.notes, **shown)


def would_lose_results(summary: Summary, folder: Path) -> bool:
    """Whether the summary that is stored in `folder` has a row, seed or level that this lacks."""
    try:
        stored, stored_scores = read_outline(folder)
    except (SokobanError, OSError):  # there is nothing to lose
        return False
    now = {(row.name, name): one for row in summary.rows for name, one in row.scores.items()}
    for row, scores in zip(stored.rows, stored_scores, strict=True):
        for name, then in scores.items():
            one = now.get((row.name, name))
            if not one or len(one.levels) < then["levels"] or {*then["seeds"]} - {*one.by_seed}:
                return True
    return False


def _result(jobs: Sequence[Job], eval_set: EvalSet) -> Result | None:
    files = [(job.result_file(eval_set), job.tested) for job in jobs if job.is_trained()]
    parts = [read_result(file, model) for file, model in files if file.exists()]
    return eval_set.labelled(Result.joined(parts)) if parts else None


def _run(entry: Entry, job: Job, error: str | None) -> RunSummary:
    blank = RunSummary(folder=job.folder, agent=entry.learner, seed=job.seed, error=error)
    if job.model:
        facts = {"finished": True, "stop_reason": "came trained"}
        return blank.model_copy(update=facts | {"model_digest": job.file_digest})
    try:
        return (RunSummary.read(job.folder) or blank).model_copy(update={"error": error})
    except SokobanError:  # its job has failed for the same cause
        return blank
