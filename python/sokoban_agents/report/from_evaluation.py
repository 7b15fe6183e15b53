"""A report on one evaluation, of any policy."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from sokoban_agents.errors import SokobanError
from sokoban_agents.evaluation.result import Evaluation, Trial
from sokoban_agents.files import check_free, given_path
from sokoban_agents.levels import Level
from sokoban_agents.models.loading import run_of
from sokoban_agents.models.policy import Policy
from sokoban_agents.report.writing import SIGNATURE, check_replaceable, write_page
from sokoban_agents.runs.run import read_run
from sokoban_agents.studies.given import OUTSIDE
from sokoban_agents.studies.measuring import Exam, measurement_of
from sokoban_agents.studies.results import Results, Row, score_of, title_of


def checked_page(report: str | Path) -> Path:
    """The page's path, if it can be written and nothing but an earlier report would be lost."""
    if not isinstance(report, str | Path) or Path(report).suffix.lower() not in (".html", ".htm"):
        raise SokobanError(f"--report {report}: give a name that ends in .html.")
    page = given_path(report)
    check_free(page, force=True)
    check_replaceable(page, SIGNATURE, "another name")
    return page


def write_evaluation(
    page: Path,
    policy: Policy,
    played: Evaluation,
    random: Evaluation,
    seen: int | None,
    maps: str,
    levels: Sequence[Level],
    trial: Trial,
    env: str,
) -> None:
    """Write the page alone, with no other file beside it."""
    name, by_pushes = maps or "These levels", policy.form.actions == "pushes"
    exam = Exam(name, maps, tuple(levels), trial, policy.view.stay, env, by_pushes=by_pushes)
    score = score_of(
        exam,
        [measurement_of(played, levels, trial, env, 0 if played.levels is random.levels else seen)],
    )
    score.random = score_of(exam, [measurement_of(random, levels, trial, env, 0)])
    learner = OUTSIDE if policy.is_outside else policy.metadata.agent
    agent = policy.label if policy.is_outside else title_of(learner)
    row = Row(agent=agent, learner=learner, runs=[], scores={name: score})
    with suppress(SokobanError):  # a damaged log is no reason to lose the evaluation
        if policy.file and (run := run_of(policy.file)) and (facts := read_run(run)):
            row = row.model_copy(update={"agent": run.name, "runs": [facts], "is_run": True})
    write_page(Results(title=row.name, level_sets=[name], rows=[row]), page, alone=True)
