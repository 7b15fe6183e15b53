"""Gathering any runs and studies for a report, and testing what has no current result."""

import functools
import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from sokoban_agents.envs.game import Game
from sokoban_agents.errors import SokobanError
from sokoban_agents.evaluation.results import Options, Result
from sokoban_agents.levels import Level, read_levels
from sokoban_agents.levels.level import room_ids
from sokoban_agents.progress import collected_notes
from sokoban_agents.report.folder import REPORT_FILE, check_report
from sokoban_agents.runs.run import Run
from sokoban_agents.studies.jobs import EvalSet
from sokoban_agents.studies.study import open_unattended
from sokoban_agents.studies.summary import (
    SUMMARY_FILE,
    Row,
    RunSummary,
    Summary,
    read_summary,
)

_TEST_MAPS, _TEST_MAPS_AFTER_GENERATED = "5x5/unseen", "7x7/test"
_TRAINING, _MOST_TRAINING_LEVELS = "Training maps", 200

_log = logging.getLogger(__name__)


def page_for(folders: Sequence[Path], output: Path | None) -> Path:
    """Where the page goes: by default in the one folder, or beside the first of several."""
    place = output or (folders[0] if len(folders) == 1 else folders[0].resolve().parent)
    is_page = output and output.suffix.lower() in (".html", ".htm") and not output.is_dir()
    page = place if is_page else place / REPORT_FILE
    check_report(page)
    return page


def summary_of(
    folders: Sequence[Path], maps: Sequence[str] = (), env: str | None = None
) -> Summary:
    """Read the studies, and test the runs.

    With no `maps`, a study keeps its own level sets, and a run gets those that suit it.
    """
    found = list({one.resolve(): one for folder in folders for one in _within(folder)}.items())
    names = [whole.name for whole, _ in found]
    with collected_notes() as notes:
        tester = _Tester(maps, env)
        parts = [
            _part(given, name if names.count(name) == 1 else str(given), tester)
            for (_, given), name in zip(found, names, strict=True)
        ]
        rows = [row for part in parts for row in part.rows]
        for name in maps:
            if not any(name in row.scores for row in rows):
                misfit = next((words for one, words in tester.misfits if one == name), None)
                raise SokobanError(misfit or f"No run has a model to test on {name}.")
        for _, misfit in tester.misfits:
            _log.warning("%s", misfit)

    names = [*maps, *(name for part in parts for name in part.level_sets)]
    level_sets = [name for name in dict.fromkeys(names) if any(name in r.scores for r in rows)]
    notes = [*(note for part in parts for note in part.notes), *notes]
    if len(parts) == 1:
        return parts[0].model_copy(update={"level_sets": level_sets, "notes": notes})
    for part in parts:  # two studies may each have a row of one name
        for row in part.rows if not part.rows[0].is_run else ():
            row.agent = f"{part.title}: {row.agent}"
    return Summary(title="Runs compared", level_sets=level_sets, rows=rows, notes=notes)


def _within(folder: Path) -> list[Path]:
    def is_reportable(path: Path) -> bool:
        return (path / SUMMARY_FILE).is_file() or Run.at(path) is not None

    if is_reportable(folder):
        return [folder]
    if inner := sorted(filter(is_reportable, folder.glob("*"))):
        return inner
    raise SokobanError(f"There is no run or study at {folder}. Give a folder in results/.")


def _part(folder: Path, name: str, tester: "_Tester") -> Summary:
    if (folder / SUMMARY_FILE).is_file():
        summary = read_summary(folder)
        for row in summary.rows:
            tester.bring_up_to_date(row)
        if not tester.maps:
            return summary
    elif run := RunSummary.read(folder):
        row = Row(agent=name, learner=run.agent, runs=[run], is_run=True)
        summary = Summary(title=row.name, level_sets=[], rows=[row])
    else:
        raise SokobanError(f"{folder} has saved no model yet. Let it finish, or use --resume.")
    for row in summary.rows:
        row.scores = tester.scores(row)
    summary.level_sets = list(dict.fromkeys(key for row in summary.rows for key in row.scores))
    return summary


class _Tester:
    def __init__(self, maps: Sequence[str], env: str | None) -> None:
        self.maps, self._env = maps, env
        self.misfits: list[tuple[str, str]] = []
        self._open = functools.cache(open_unattended)
        self._levels_in = functools.cache(lambda maps: tuple(read_levels(maps, game=self._game)))
        self._baseline = functools.cache(EvalSet.random_play)
        for name in maps:
            self._levels_in(name)

    @property
    def _game(self) -> Game:
        return self._open(self._env)

    def scores(self, row: Row) -> dict[str, Result]:
        """`row`'s runs on each level set that their model can play."""
        if row.is_code:  # a folder may have come from anyone
            _log.warning("%s is code, which only `sokoban study` runs. It is left out.", row.name)
            return {}
        if not (runs := _with_models(row)):
            return {}
        game, scores = self._game, {}
        policy = row.model_of(runs[0].folder).load()
        for name, maps, levels in self._level_sets(None if row.model else Run(runs[0].folder)):
            eval_set = EvalSet(
                *(name, maps, levels, Options(), game.env, game.name, policy.view.stay),
                by_pushes=policy.form.actions == "pushes",
                is_own=not self.maps and name == _TRAINING,
            )
            try:
                eval_set.evaluator.check(policy)
            except SokobanError as error:
                if self.maps:
                    self.misfits.append((name, f"{row.name} cannot be tested on {name}. {error}"))
                continue
            scores[name] = self._result(row, eval_set)
        return scores

    def bring_up_to_date(self, row: Row) -> None:
        """Test a study's row again, on the same levels, if its models or the game have changed."""
        if row.is_code:
            if row.scores and not self.maps:
                message = "%s is code, which only `sokoban study` runs. Its results are from then."
                _log.warning(message, row.name)
            return
        games = {score.game for score in row.scores.values()}
        if not ((has_changed := row.has_changed()) or (self._env and games - {self._game.name})):
            return
        if not row.model:
            row.runs = [RunSummary.read(run.folder) or _without_model(run) for run in row.runs]
        stored, row.scores = row.scores, {}
        if self.maps or not (runs := _with_models(row)):
            return
        if has_changed:
            _log.warning("%s has changed since its study ran, so it was tested again.", row.name)
        for name, score in stored.items():
            game = self._open(self._env or score.env)
            policy = row.model_of(runs[0].folder).load()
            tiles = None if game.is_classic else game.tiles
            levels = tuple(Level(one.name, one.board, tiles=tiles) for one in score.levels)
            options = score.options.model_copy(update={"seed": 0})
            eval_set = EvalSet(
                *(name, score.maps, levels, options, game.env, game.name, policy.view.stay),
                by_pushes=policy.form.actions == "pushes",
                is_own=score.is_own,
            )
            row.scores[name] = self._result(row, eval_set)

    def _result(self, row: Row, eval_set: EvalSet) -> Result:
        parts = [
            eval_set.evaluate(row.model_of(run.folder), row.name, max(run.seed, 0))
            for run in _with_models(row)
        ]
        return replace(Result.joined(parts), baseline=self._baseline(eval_set))

    def _level_sets(self, run: Run | None) -> Iterator[tuple[str, str, tuple[Level, ...]]]:
        own = run.maps if run else []
        for name in self.maps or [_TEST_MAPS if own else _TEST_MAPS_AFTER_GENERATED]:
            yield name, name, self._levels_in(name)
        if run and own and not self.maps:
            with suppress(SokobanError):  # the files have moved since
                levels = [level for maps in own for level in self._levels_in(maps)]
                if kept := tuple(islice(_trained_on(run, levels), _MOST_TRAINING_LEVELS)):
                    yield _TRAINING, ", ".join(own), kept
                else:
                    _log.warning(
                        "%s no longer holds what %s trained on.", ", ".join(own), run.folder
                    )


def _with_models(row: Row) -> list[RunSummary]:
    return [run for run in row.runs if row.model or (run.steps and Run.at(run.folder))]


def _without_model(run: RunSummary) -> RunSummary:
    return RunSummary(folder=run.folder, agent=run.agent, seed=run.seed)


def _trained_on(run: Run, levels: list[Level]) -> Iterator[Level]:
    """A file may have been rewritten since. It may be large, so it is checked a part at a time."""
    rooms = set(run.provenance.room_ids())
    for start in range(0, len(levels), _MOST_TRAINING_LEVELS):
        part = levels[start : start + _MOST_TRAINING_LEVELS]
        for level, room in zip(part, room_ids(part), strict=True):
            if room in rooms:
                yield level
