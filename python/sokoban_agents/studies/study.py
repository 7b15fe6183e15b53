"""Running a planned study, and gathering whatever it has finished."""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from sokoban_agents.errors import SokobanError
from sokoban_agents.runs.run import RunFacts, read_run
from sokoban_agents.studies.config import Published
from sokoban_agents.studies.jobs import Job
from sokoban_agents.studies.measuring import Exam, read_measurement
from sokoban_agents.studies.plan import Entry, Plan
from sokoban_agents.studies.results import (
    STUDY_FILE,
    Results,
    Row,
    Score,
    facts_of_given,
    score_of,
)

_MARK = ".study"


@contextmanager
def claimed_for_study(folder: Path) -> Iterator[None]:
    """Keep other studies out of `folder`, which must be new, empty or a study's."""
    is_a_study = (folder / _MARK).exists() or (folder / STUDY_FILE).exists()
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


def gather(plan: Plan, errors: Mapping[Path, str] | None = None) -> Results:
    """The results that are on disk. `errors` says why the runs in these folders failed."""

    @functools.cache
    def baseline(key: str) -> Score | None:
        job = plan.baselines[key]
        return _score([job], job.exams[0])

    rows = [_row(entry, baseline, errors or {}) for entry in plan.entries]
    shown = plan.study.model_dump(include={"title", "description", "source", "ranked", "curves"})
    tested = [name for name in plan.study.level_sets if any(name in row.scores for row in rows)]
    return Results(level_sets=tested, rows=rows, **shown)


def _row(entry: Entry, baseline: Callable[[str], Score | None], errors: Mapping[Path, str]) -> Row:
    scores = {}
    for exam in entry.jobs[0].exams:
        if score := _score(entry.jobs, exam):
            scores[exam.name] = score.model_copy(update={"random": baseline(exam.key)})
    return Row(
        agent=entry.agent,
        setting=entry.setting,
        learner=entry.learner,
        group=entry.layer.group or "",
        note=entry.layer.note or "",
        published=entry.layer.published or Published(),
        runs=[_facts(job, entry.learner, errors.get(job.folder)) for job in entry.jobs],
        scores=scores,
        model=entry.jobs[0].model,
    )


def _score(jobs: Sequence[Job], exam: Exam) -> Score | None:
    files = [file for job in jobs if (file := job.result_file(exam)).exists()]
    return score_of(exam, [read_measurement(file) for file in files], files) if files else None


def _facts(job: Job, learner: str, error: str | None) -> RunFacts:
    if job.model:
        return facts_of_given(job.folder, learner, job.seed, error)
    facts = None
    with suppress(SokobanError):  # its job has failed for the same cause
        facts = read_run(job.folder)
    facts = facts or RunFacts(folder=job.folder, agent=learner, seed=job.seed)
    return facts.model_copy(update={"error": error})
