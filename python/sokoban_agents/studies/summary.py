"""What a study stores: a file for each result, and the `summary.json` that gathers them."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from statistics import fmean
from typing import Any

from pydantic import BaseModel, Field, InstanceOf, TypeAdapter, model_validator

from sokoban_agents.envs.game import Game
from sokoban_agents.errors import SokobanError
from sokoban_agents.evaluation.evaluate import Difference
from sokoban_agents.evaluation.failures import diagnose
from sokoban_agents.evaluation.results import LevelResult, Options, Result
from sokoban_agents.files import write_whole
from sokoban_agents.game.traces import actions_of
from sokoban_agents.levels import Level, Tile
from sokoban_agents.models.loading import model_file
from sokoban_agents.models.policy import ANOTHER_GAME, TAUGHT
from sokoban_agents.runs import migrate
from sokoban_agents.runs.run import Run
from sokoban_agents.serialize import check_format, format_header
from sokoban_agents.studies.config import LevelSet, ModelSpec, Published, label_of

SUMMARY_FILE = "summary.json"
OUTSIDE = "outside"
"""In place of a learner's name, for a policy that says nothing of how it learned."""

_SUMMARY_VERSION, _RESULT_VERSION = 1, 2
_STORED_AS_THEY_ARE = (
    *("label", "maps", "env", "game", "by_pushes", "sampled"),
    *("seen_levels", "taught", "trained_in", "notes"),
)
_OF_A_SCORE = (
    *("maps", "env", "game", "seen_levels", "is_own"),
    *("by_pushes", "ceiling", "notes", "files"),
)
_OF_A_DIFFERENCE = ("a", "b", "solve_rate", "interval")
_LEVELS = TypeAdapter(list[LevelResult])
_SECONDS_FOR_AN_OLD_FAILURE = 0.5
_MOST_ROWS_FOR_ALL_PAIRS = 50


class RunSummary(BaseModel):
    """How one run went."""

    folder: Path
    agent: str
    seed: int
    env: str = ""
    finished: bool = False
    stop_reason: str = "not finished"
    steps: int = 0
    best_steps: int | None = None
    """With validation, where training had come to when it made the model that was kept."""
    episodes: int | None = None
    solved_episodes: int | None = None
    seconds: float = 0
    levels: int | None = None
    mastered: int | None = None
    error: str | None = None
    model_digest: str | None = None
    """That of the model's file when it was tested."""

    @staticmethod
    def read(folder: Path) -> "RunSummary | None":
        """None if the folder has no run that has saved a model."""
        run = Run.at(folder)
        if not (run and run.summary):
            return None
        try:
            return RunSummary(**run.summary, folder=folder, model_digest=model_digest(folder))
        except ValueError:
            raise SokobanError(f"The summary of {folder} is damaged. Resume the run.") from None

    def has_changed(self) -> bool:
        """Whether its folder has since been resumed, replaced or given another model."""
        try:
            now = RunSummary.read(self.folder)
        except SokobanError:
            return True
        if now is None:
            return Run.at(self.folder) is not None
        is_other_model = None not in (self.model_digest, now.model_digest) and (
            self.model_digest != now.model_digest
        )
        return is_other_model or (self.steps, self.seconds) != (now.steps, now.seconds)


class Row(BaseModel):
    """One agent in one setting."""

    agent: str
    setting: str = ""
    grid: dict[str, Any] = Field(default_factory=dict)
    """Its value for each key of the study's grid."""
    learner: str
    group: str = ""
    note: str = ""
    published: Published = Published()
    runs: list[RunSummary]
    scores: dict[str, InstanceOf[Result]] = Field(default_factory=dict, exclude=True)
    """Its result on each level set, over all its seeds."""
    model: ModelSpec | None = None
    """What was tested, if the study did not train it."""
    pooled: list[ModelSpec] = Field(default_factory=list)
    """If each of its `runs` tested another model, those. `model` is then the first."""
    is_run: bool = Field(False, exclude=True)
    """Whether `agent` is only the name of a run's folder."""

    @property
    def name(self) -> str:
        if self.is_run:
            return self.agent if self.agent == self.learner else f"{self.learner} ({self.agent})"
        return label_of(self.agent, self.setting)

    @property
    def label(self) -> str:
        """Its name, with whatever a reader must know to compare it with the others."""
        scores, label = self.scores.values(), self.name
        label += TAUGHT if any(one.taught for one in scores) else ""
        label += ", by pushes" if any(one.by_pushes for one in scores) else ""
        return label + (ANOTHER_GAME if any(one.trained_in for one in scores) else "")

    @property
    def is_code(self) -> bool:
        """Whether loading any of its models would run Python code."""
        return any(model and model.is_code for model in (self.model, *self.pooled))

    def model_of(self, run: Path) -> ModelSpec:
        pooled = dict(zip((one.folder for one in self.runs), self.pooled, strict=False))
        return pooled.get(run) or self.model or ModelSpec(model=str(run.absolute()))

    def has_changed(self) -> bool:
        """Whether any of its models is no longer the one that was tested."""
        if not self.model:
            return any(run.has_changed() for run in self.runs)
        for run in self.runs:
            with suppress(SokobanError):  # it has no file, or that has gone
                now = digest(file_hash(model_file(self.model_of(run.folder).model)))
                if run.model_digest not in (None, now):
                    return True
        return False

    def mean(self, key: str) -> float | None:
        """One of `RunSummary`'s numbers, over the runs that have steps to show."""
        known = [getattr(run, key) for run in self.runs if run.steps and not run.error]
        return fmean(known) if known and None not in known else None


class Summary(BaseModel):
    """The rows of a study, or of any runs, which is what a report shows."""

    title: str
    description: str = ""
    source: str = "Published"
    ranked: bool = False
    measures: list[str] = Field(default_factory=list)
    """Those that its tables show besides the solve rate and the move ratio."""
    curves: str | None = None
    level_sets: list[str]
    rows: list[Row]
    notes: list[str] = Field(default_factory=list)
    """The warnings that belong to no one result."""

    @model_validator(mode="after")
    def _shows_what_was_published(self) -> "Summary":
        figures = [one for row in self.rows for one in row.published.level_sets.values()]
        asked = {*self.measures, *(key for one in figures for key, x in one if x is not None)}
        self.measures = [key for key in ("win_rate", "accuracy", "pooled_win_rate") if key in asked]
        return self

    @property
    def grid_keys(self) -> list[str]:
        return list(dict.fromkeys(key for row in self.rows for key in row.grid))

    def rows_on(self, level_set: str) -> list[Row]:
        """The rows tested on a level set: best first, if the study ranks them."""
        rows = [row for row in self.rows if level_set in row.scores]
        if self.ranked:
            rows.sort(key=lambda row: -row.scores[level_set].solve_rate)
        return rows

    def differences(self, level_set: str) -> list[Difference]:
        """Those within each pair of rows that played the same levels; of many, with the best."""
        by_levels: dict[tuple[str, ...], list[Row]] = {}
        for row in self.rows_on(level_set):
            by_levels.setdefault(row.scores[level_set].boards, []).append(row)
        pairs: list[tuple[Row, Row]] = []
        for rows in by_levels.values():
            best = max(rows, key=lambda row: row.scores[level_set].solve_rate)
            with_the_best = ((best, row) for row in rows if row is not best)
            pairs += (
                combinations(rows, 2) if len(rows) <= _MOST_ROWS_FOR_ALL_PAIRS else with_the_best
            )
        return [
            Difference.between(a.scores[level_set], b.scores[level_set], (a.name, b.name))
            for a, b in pairs
        ]

    def all_notes(self) -> list[str]:
        """Its own warnings and its results', each once."""
        results = (one for row in self.rows for one in row.scores.values())
        return list(dict.fromkeys([*self.notes, *(note for one in results for note in one.notes)]))

    def leaks(self, level_set: str) -> list[str]:
        """Warnings of the rows that have, or may have, learned from a level set's rooms."""
        seen: dict[str, list[str]] = {}
        unknown = []
        for row in self.rows_on(level_set):
            score = row.scores[level_set]
            if score.seen_levels is None and not score.is_own:
                unknown.append(row.name)
            elif score.seen_levels and not score.is_own:
                share = f"{score.seen_levels:,} of {len(score.levels):,}"
                seen.setdefault(share, []).append(row.name)
        warnings = [
            f"Not unseen: {share} of these levels share a room with the training of {listed(who)}."
            for share, who in seen.items()
        ]
        if unknown:
            warnings.append(
                f"The training rooms of {listed(unknown)} are unknown, and may be these."
            )
        return warnings


def listed(names: Iterable[str]) -> str:
    *others, last = names
    comma = "; " if any("," in name for name in others) else ", "
    if len(others) > 4:
        return f"{comma.join(others[:3])} and {len(others) - 2} more"
    return f"{comma.join(others)} and {last}" if others else last


def digest(values: Any) -> str:
    """A short name for plain values, which changes when they do."""
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=str).encode()).hexdigest()[:10]


def file_hash(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def model_digest(run: Path) -> str | None:
    """None if the run has no model."""
    try:
        return digest(file_hash(Run(run).model))
    except SokobanError:
        return None


def write_result(path: Path, result: Result) -> None:
    """Keep one seed's result, so that a study need not play it again."""
    stored = format_header("measurement", _RESULT_VERSION)
    stored |= {key: getattr(result, key) for key in _STORED_AS_THEY_ARE}
    stored |= {"options": result.options.model_dump(), "tiles": result.tiles}
    write_whole(path, json.dumps(stored | {"levels": list(map(vars, result.levels))}))


def read_result(path: Path, model: ModelSpec | None) -> Result:
    """What `write_result` kept of `model`, or of random play."""
    try:
        stored = check_format(json.loads(path.read_bytes()), "measurement", _RESULT_VERSION, path)
        is_old = stored["version"] < _RESULT_VERSION
        stored = migrate.measurement(stored)
        options = Options(**stored["options"])
        result = Result(
            **{key: stored[key] for key in _STORED_AS_THEY_ARE},
            options=options,
            tiles=tuple(Tile(*tile) for tile in stored["tiles"]),
            by_seed={options.seed: _LEVELS.validate_python(stored["levels"])},
            files=(path,),
        )
    except (ValueError, KeyError, TypeError):
        raise SokobanError(f"{path} is damaged. Delete it, and run the study again.") from None
    return _completed(result, model) if is_old and model else result


def _completed(result: Result, model: ModelSpec) -> Result:
    """Add what an older file cannot say without its model: what it saw, and why it failed."""
    game, deterministic = Game(), False
    levels = [Level(one.name, one.board) for one in result.levels]
    with suppress(SokobanError):  # the model has gone
        if not model.is_code:
            policy = model.load()
            deterministic = not policy.varies(result.options.greedy)
            result = replace(result, taught=policy.metadata.taught)
            if not model.trained_on:
                result = replace(result, seen_levels=policy.metadata.provenance.seen_levels(levels))

    def diagnosed(level: Level, one: LevelResult) -> LevelResult:
        if one.failure or one.ending != "failed":
            return one
        (episode,) = game.episodes([level], [actions_of(one.trace)])
        why = diagnose(game, level, episode, deterministic, _SECONDS_FOR_AN_OLD_FAILURE)
        return replace(one, **why._asdict())

    return replace(result, by_seed={result.options.seed: [*map(diagnosed, levels, result.levels)]})


def write_summary(path: Path, summary: Summary) -> None:
    """Its paths are relative, so a study's folder can be moved."""

    def relative(inner: Path) -> str:
        return inner.relative_to(path.parent).as_posix()

    stored = format_header("study", _SUMMARY_VERSION) | summary.model_dump()
    for row, values in zip(summary.rows, stored["rows"], strict=True):
        values["name"] = row.name
        values["scores"] = {name: _score(result) for name, result in row.scores.items()}
    stored["differences"] = [
        {"level_set": name} | {key: getattr(one, key) for key in _OF_A_DIFFERENCE}
        for name in summary.level_sets
        for one in summary.differences(name)
    ]
    stored["notes"] = _notes_and_leaks(summary)
    write_whole(path, json.dumps(stored, indent=1, default=relative) + "\n")


def _notes_and_leaks(summary: Summary) -> list[str]:
    leaks = (f"{name}: {leak}" for name in summary.level_sets for leak in summary.leaks(name))
    return [*summary.all_notes(), *leaks]


def _score(result: Result) -> dict[str, Any]:
    return (
        result.measures()
        | {key: getattr(result, key) for key in _OF_A_SCORE}
        | {
            "exam": result.key,
            "trial": result.options.model_dump(include={*LevelSet.model_fields, "seed"}),
            "levels": len(result.levels),
            "seeds": list(result.by_seed),
            "moves": result.spread("moves"),
            "pushes": result.spread("pushes"),
            "random": _score(result.random) if result.baseline else None,
        }
    )


def read_summary(folder: Path) -> Summary:
    """The summary of the study in `folder`, with the results behind it."""
    summary, stored_scores = read_outline(folder)
    baselines: dict[str, Result] = {}

    def read(score: dict[str, Any], row: Row | None) -> Result:
        files = [folder / file for file in score["files"]]
        parts = [
            read_result(file, row.model_of(file.parents[1]) if row else None) for file in files
        ]
        flags = {key: score.get(key, False) for key in ("is_own", "by_pushes")}
        return replace(Result.joined(parts), maps=score["maps"], key=score["exam"], **flags)

    for row, scores in zip(summary.rows, stored_scores, strict=True):
        for name, score in scores.items():
            if score["random"] and score["exam"] not in baselines:
                baselines[score["exam"]] = read(score["random"], None)
            row.scores[name] = replace(read(score, row), baseline=baselines.get(score["exam"]))
    stored_notes, summary.notes = summary.notes, []
    derived = set(_notes_and_leaks(summary))
    summary.notes = [note for note in stored_notes if note not in derived]
    return summary


def read_outline(folder: Path) -> tuple[Summary, Sequence[dict[str, Any]]]:
    """The summary without its results, and each row's `scores` as the file has them."""
    path = folder / SUMMARY_FILE
    try:
        stored = check_format(json.loads(path.read_bytes()), "study", _SUMMARY_VERSION, path)
        scores = [row.pop("scores") for row in stored["rows"]]
        summary = Summary(**stored)
    except (ValueError, KeyError, TypeError, AttributeError):
        raise SokobanError(f"{path} is damaged. Run the study again to rewrite it.") from None
    for row in summary.rows:
        for run in row.runs:
            run.folder = folder / run.folder
    return summary, scores
