"""A report on any runs and studies."""

import functools
import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from sokoban_agents.envs.game import choose_env
from sokoban_agents.errors import SokobanError
from sokoban_agents.evaluation.result import Trial
from sokoban_agents.imports import names_code
from sokoban_agents.levels import Level, read_levels
from sokoban_agents.levels.symmetry import room_ids
from sokoban_agents.models.loading import load_model
from sokoban_agents.report.writing import REPORT_FILE, check_writable
from sokoban_agents.runs import CONFIG_FILE
from sokoban_agents.runs.provenance import ROOMS_FILE, read_rooms
from sokoban_agents.runs.run import maps_of, read_run
from sokoban_agents.studies.checks import check_env
from sokoban_agents.studies.measuring import Exam, measure
from sokoban_agents.studies.results import STUDY_FILE, Results, Row, Score, read_results, score_of
from sokoban_agents.training.config import read_config_values

_UNSEEN, _UNSEEN_BY_A_CURRICULUM = "5x5/unseen", "7x7/test"
_TRAINING, _MOST_TRAINING_LEVELS = "Training maps", 200

_log = logging.getLogger(__name__)


def page_for(folders: Sequence[Path], output: Path | None) -> Path:
    """Where the page goes: by default in the one folder, or beside the first of several."""
    place = output or (folders[0] if len(folders) == 1 else folders[0].resolve().parent)
    is_page = output and output.suffix.lower() in (".html", ".htm") and not output.is_dir()
    page = place if is_page else place / REPORT_FILE
    check_writable(page)
    return page


def results_of(
    folders: Sequence[Path], maps: Sequence[str] = (), env: str | None = None
) -> Results:
    """Read the studies, and test the runs.

    With no `maps`, a study keeps its own level sets, and a run gets those that suit it.
    """
    found = list({one.resolve(): one for folder in folders for one in _within(folder)}.items())
    names = [whole.name for whole, _ in found]
    examiner = _Examiner(maps, choose_env(env))
    parts = [
        _part(given, name if names.count(name) == 1 else str(given), examiner)
        for (_, given), name in zip(found, names, strict=True)
    ]
    rows = [row for part in parts for row in part.rows]
    for name in maps:
        if not any(name in row.scores for row in rows):
            raise SokobanError(examiner.misfits.get(name, f"No run has a model to test on {name}."))
    for misfit in examiner.misfits.values():
        _log.warning("%s", misfit)
    level_sets = list(dict.fromkeys([*maps, *(name for part in parts for name in part.level_sets)]))
    if len(parts) == 1:
        return parts[0].model_copy(update={"level_sets": level_sets})
    for part in parts:  # two studies may each have a row of one name
        for row in part.rows if not part.rows[0].is_run else ():
            row.agent = f"{part.title}: {row.agent}"
    return Results(title="Runs compared", level_sets=level_sets, rows=rows)


def _within(folder: Path) -> list[Path]:
    def is_reportable(path: Path) -> bool:
        return (path / STUDY_FILE).is_file() or (path / CONFIG_FILE).is_file()

    if is_reportable(folder):
        return [folder]
    if inner := sorted(filter(is_reportable, folder.glob("*"))):
        return inner
    raise SokobanError(f"There is no run or study at {folder}. Give a folder such as results/dqn.")


def _part(folder: Path, name: str, examiner: "_Examiner") -> Results:
    if (folder / STUDY_FILE).is_file():
        results = read_results(folder)
        if not examiner.maps:
            return results
    elif facts := read_run(folder):
        row = Row(agent=name, learner=facts.agent, runs=[facts], scores={}, is_run=True)
        results = Results(title=row.name, level_sets=[], rows=[row])
    else:
        raise SokobanError(f"{folder} has saved no model yet. Let it finish, or use --resume.")
    for row in results.rows:
        row.scores = examiner.scores(row)
    results.level_sets = list(dict.fromkeys(key for row in results.rows for key in row.scores))
    return results


class _Examiner:
    def __init__(self, maps: Sequence[str], env: str) -> None:
        self.maps, self.env = maps, env
        self.misfits: dict[str, str] = {}
        self._levels_in = functools.cache(lambda maps: tuple(read_levels(maps)))
        self._baseline = functools.cache(lambda exam: score_of(exam, [measure(None, exam)]))
        for name in maps:
            self._levels_in(name)

    def scores(self, row: Row) -> dict[str, Score]:
        """`row`'s runs on each level set that their model can play."""
        runs, given = [run for run in row.runs if run.steps or row.model], row.model
        if given and names_code(given.model):  # a folder may have come from anyone
            _log.warning("%s is code, which only `sokoban study` runs. It is left out.", row.name)
            return {}
        if not runs:
            return {}
        check_env(self.env)
        policy, scores = given.load() if given else load_model(runs[0].folder), {}
        for name, maps, levels in self._level_sets(None if given else runs[0].folder):
            try:
                policy.view_of(levels)
                policy.check_terms(Trial().greedy, Trial().mask)
            except SokobanError as error:
                if self.maps:
                    self.misfits[name] = f"{row.name} cannot be tested on {name}. {error}"
                continue
            is_own, by_pushes = (
                not self.maps and name == _TRAINING,
                policy.form.actions == "pushes",
            )
            exam = Exam(name, maps, levels, Trial(), policy.view.stay, self.env, is_own, by_pushes)
            measured = [measure(given or run.folder, exam, max(run.seed, 0)) for run in runs]
            scores[name] = score_of(exam, measured)
            scores[name].random = self._baseline(exam)
        return scores

    def _level_sets(self, run: Path | None) -> Iterator[tuple[str, str, tuple[Level, ...]]]:
        own = maps_of(read_config_values(run / CONFIG_FILE)) if run else []
        for name in self.maps or [_UNSEEN if own else _UNSEEN_BY_A_CURRICULUM]:
            yield name, name, self._levels_in(name)
        if run and own and not self.maps:
            with suppress(SokobanError):  # the files have moved since
                levels = [level for maps in own for level in self._levels_in(maps)]
                if levels := _trained_on(run, levels):
                    yield _TRAINING, ", ".join(own), tuple(levels[:_MOST_TRAINING_LEVELS])
                else:
                    _log.warning("%s no longer holds what %s trained on.", ", ".join(own), run)


def _trained_on(run: Path, levels: list[Level]) -> list[Level]:
    """A file may have been rewritten since. The first release kept no record of PPO's rooms."""
    if not (run / ROOMS_FILE).is_file():
        return levels
    rooms = read_rooms(run)
    return [level for level, room in zip(levels, room_ids(levels), strict=True) if room in rooms]
