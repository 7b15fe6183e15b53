"""A study's config: agents x settings x seeds, and the level sets that they are tested on."""

import itertools
import json
import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator, model_validator

from sokoban_agents.config import Section, did_you_mean, overridden, read_yaml, validated
from sokoban_agents.errors import SokobanError
from sokoban_agents.files import find_config, given_path
from sokoban_agents.imports import names_code
from sokoban_agents.levels.sources import is_board_text
from sokoban_agents.models.loading import DEFAULT, is_bundled, load_model
from sokoban_agents.models.policy import Policy
from sokoban_agents.models.table import RANDOM
from sokoban_agents.runs import MODEL_SUFFIXES

OWN = "own"
"""In a level set: whatever each run trained with."""

MAX_SEEDS, MAX_RUNS = 1_000, 10_000

_DERIVED = {"changes", "grid"}


def _read_seeds(given: Any) -> Any:
    if isinstance(given, int | float | str):
        if type(given) is not int or not 1 <= given <= MAX_SEEDS:
            raise ValueError(f"give a count from 1 to {MAX_SEEDS:,}, or a list such as [0, 7]")
        return range(given)
    if isinstance(given, list) and len({*map(str, given)}) < len(given):
        raise ValueError("a seed is listed twice")
    return given


def _as_list(given: Any) -> Any:
    return given if isinstance(given, list | tuple) else [given]


Seed = Annotated[int, Field(ge=0, lt=2**31)]
Seeds = Annotated[tuple[Seed, ...], BeforeValidator(_read_seeds), Field(min_length=1)]
Names = Annotated[tuple[str, ...], BeforeValidator(_as_list)]
Measure = Literal["solve_rate", "move_ratio", "win_rate", "accuracy", "pooled_win_rate"]
Rate = Annotated[float, Field(ge=0, le=1)]
Spread = Annotated[tuple[float, ...], BeforeValidator(_as_list), Field(min_length=1, max_length=2)]
"""A mean, and perhaps its standard deviation."""


class Figures(Section):
    """What a publication measured on one level set."""

    solve_rate: Rate | None = None
    win_rate: Rate | None = None
    pooled_win_rate: Rate | None = None
    moves: Spread | None = None
    pushes: Spread | None = None


class Published(Section):
    """A publication's figures for one row. A key that holds figures names a level set."""

    mastered: float | None = None
    note: str = ""
    level_sets: dict[str, Figures] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _gather_level_sets(cls, given: Any) -> Any:
        if not isinstance(given, dict) or "level_sets" in given:
            return given
        sets = {key: value for key, value in given.items() if isinstance(value, dict)}
        return {key: given[key] for key in given.keys() - sets} | {"level_sets": sets}


class Layer(Section):
    """`shared`, an agent or a setting. Any key but these changes the run's own config."""

    config: str | None = None
    model: Annotated[Names, Field(min_length=1, max_length=MAX_SEEDS)] | None = None
    """For an agent, in place of a config: one that has finished learning, or one for each seed."""
    seeds: Seeds | None = None
    tested_on: Names | None = None
    group: str | None = None
    note: str | None = None
    published: Published | None = None
    changes: dict[str, Any] = Field(default_factory=dict)
    grid: dict[str, Any] = Field(default_factory=dict)
    """Its place in the study's grid, which no file sets by this name."""

    @model_validator(mode="before")
    @classmethod
    def _gather_changes(cls, given: Any) -> Any:
        given = {"config": given} if isinstance(given, str) else given or {}
        if not isinstance(given, dict):
            raise ValueError("give a config's name, or lines of `key: value`")
        if "seed" in given:
            raise ValueError("a study sets each run's seed; write `seeds: [7]`")
        own = {key: given[key] for key in given.keys() & cls.model_fields.keys() - _DERIVED}
        changes = {key: value for key, value in given.items() if key not in own}
        return own | {"changes": overridden({}, changes)}

    def then(self, later: "Layer") -> "Layer":
        """This layer with a later one laid over it."""
        given = {key: value for key, value in later if value is not None}
        merged = {
            "changes": overridden(self.changes, later.changes),
            "grid": self.grid | later.grid,
        }
        return self.model_copy(update=given | merged)

    def sets(self, key: str) -> bool:
        """Whether it gives a value to this dotted key, or to one within it."""
        given = _flat(self.changes | ({"config": self.config} if self.config else {}))
        return any(f"{one}.".startswith(f"{key}.") or key.startswith(f"{one}.") for one in given)


class ModelSpec(Section):
    """A model that has finished learning: what `load_model` needs, as plain values."""

    model: str
    trained_on: Names = ()
    view: str | None = None
    size: int | str | tuple[int, int] | None = None
    stay: bool = False
    observation: str | None = None
    actions: str | None = None
    tile: int | None = None
    symbols: str | None = None
    sample: bool = False

    @property
    def is_code(self) -> bool:
        return names_code(self.model)

    @property
    def view_arguments(self) -> dict[str, Any]:
        return self.model_dump(exclude={"model", "trained_on"}, exclude_defaults=True)

    def load(self) -> Policy:
        return load_model(self.model, self.view_arguments)


class LevelSet(Section):
    """Levels to test on, and how. `maps`, `max_steps` and `mask` may each be `own`."""

    maps: str
    first: int | None = Field(None, ge=1)
    episodes: int = 20
    max_steps: int | str = 200
    mask: str = "none"
    greedy: bool = False
    end_on_deadlock: bool = False
    solver_seconds: float = 2.0

    @model_validator(mode="before")
    @classmethod
    def _read_short_form(cls, given: Any) -> Any:
        return {"maps": given} if isinstance(given, str) else given


class Slurm(Section):
    """What each job of the array asks for."""

    partition: str | None = None
    account: str | None = None
    minutes: int = Field(60, ge=3)
    cpus: int = Field(1, ge=1)
    gpus: int = Field(0, ge=0)
    memory: str | None = Field(None, pattern=r"^\d+[KMGT]?B?$")
    at_once: int = Field(256, ge=1)
    array_size: int = Field(1_000, ge=1)
    """Slurm refuses an array past its MaxArraySize, which is 1001 unless it is raised."""
    requeues: int = Field(10, ge=0)
    setup: tuple[str, ...] = ()
    options: dict[str, bool | str] = Field(default_factory=dict)


class Study(Section):
    """A whole study; docs/guides/studies.md explains each key."""

    version: Literal[1] = 1
    title: str = ""
    description: str = ""
    source: str = "Published"
    seeds: Seeds = (0,)
    shared: Layer = Layer()
    agents: dict[str, Layer] = Field(min_length=1)
    settings: dict[str, Layer] = Field(default_factory=dict)
    grid: dict[str, list[Any]] = Field(default_factory=dict)
    level_sets: dict[str, LevelSet] = Field(
        default_factory=lambda: {"Unseen": LevelSet(maps="5x5/unseen")}, min_length=1
    )
    test_env: str | None = None
    ranked: bool = False
    measures: Annotated[tuple[Measure, ...], BeforeValidator(_as_list)] = ()
    curves: Literal["accuracy", "solved", "reward", "steps"] | None = None
    slurm: Slurm = Slurm()

    @field_validator("grid", mode="before")
    @classmethod
    def _read_grid(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            raise ValueError("give lines such as `hyperparameters.alpha: [0.1, 0.5]`")
        grid = {key: _as_list(values) for key, values in _flat(overridden({}, given)).items()}
        if math.prod(map(len, grid.values())) > MAX_RUNS:
            raise ValueError(f"a study has at most {MAX_RUNS:,} runs, so split this one up")
        for key, values in grid.items():
            if key.partition(".")[0] in {"seed", *Layer.model_fields} - {"config"}:
                raise ValueError(f"`{key}` cannot vary here; a grid takes keys of a run's config")
            if not values or len({*map(_in_a_name, values)}) < len(values):
                raise ValueError(f"`{key}` needs a list of values, each given once")
        return grid

    def all_settings(self) -> dict[str, Layer]:
        """Each of `settings` at each point of the grid, by a name such as `Masked, alpha=0.1`."""
        ends = [key.rpartition(".")[2] for key in self.grid]
        short = ends if len({*ends}) == len(ends) else list(self.grid)
        points = {}
        for values in itertools.product(*self.grid.values()):
            point = dict(zip(self.grid, values, strict=True))
            name = ", ".join(map("{}={}".format, short, map(_in_a_name, values)))
            points[name] = validated(Layer, point, "grid").model_copy(update={"grid": point})
        return {
            label_of(setting, name): layer.then(point)
            for setting, layer in (self.settings or {"": Layer()}).items()
            for name, point in points.items()
        }

    @model_validator(mode="after")
    def _only_agents_name_models(self) -> "Study":
        if any(layer.model for layer in (self.shared, *self.settings.values())):
            raise ValueError("`model` belongs under one of the `agents`")
        return self

    @model_validator(mode="after")
    def _names_its_own_level_sets(self) -> "Study":
        for layer in (self.shared, *self.agents.values(), *self.settings.values()):
            compared = layer.published.level_sets if layer.published else ()
            for name in (*(layer.tested_on or ()), *compared):
                if name not in self.level_sets:
                    hint = did_you_mean(name, self.level_sets).rstrip(".")
                    raise ValueError(f"'{name}' is not one of the level_sets. {hint}")
        return self


def load_study(path: Path, assignments: Mapping[str, Any] | None = None) -> tuple[Study, Layer]:
    """The study in a file, and those `--set` assignments that are meant for every run."""
    values = read_yaml(path)
    if "agent" in values or "behaviors" in values:
        raise SokobanError(f"{path} is one agent's config, not a study. Use `sokoban train`.")
    for_runs = dict(assignments or {})
    for key in list(for_runs):
        if key.partition(".")[0] in Study.model_fields.keys() - {"seeds"}:
            values = overridden(_in_long_form(values), {key: for_runs.pop(key)})
    given = {key: value for key, value in values.items() if value is not None}
    study = validated(Study, {"title": path.stem} | given, str(path))
    last = validated(Layer, for_runs, "--set")
    for key in study.grid:  # or else a row's name would not be what it trained with
        if last.sets(key):
            raise SokobanError(f"The grid varies {key}. To change that, --set 'grid.{key}=[...]'.")
        if clash := [name for name, layer in study.settings.items() if layer.sets(key)]:
            raise SokobanError(f"{path}: both the grid and the setting {clash[0]!r} set {key}.")
    return study, last


def _flat(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested values, by their dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        name = f"{prefix}{key}"
        flat |= _flat(value, f"{name}.") if isinstance(value, dict) else {name: value}
    return flat


def _in_a_name(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=str)


def _in_long_form(values: dict[str, Any]) -> dict[str, Any]:
    """Spell out `name: text` entries, so that `--set` can add a key to one."""
    longer = {
        section: {name: {key: one} if isinstance(one, str) else one for name, one in given.items()}
        for section, key in (("agents", "config"), ("level_sets", "maps"))
        if isinstance(given := values.get(section), dict)
    }
    return values | longer


def layers_of(study: Study, last: Layer, only: Sequence[str]) -> dict[tuple[str, str], Layer]:
    """The merged layers of each agent in each setting. `only` picks some of either."""
    settings = study.all_settings()
    for name in only:
        if name not in (names := [*study.agents, *filter(None, settings)]):
            hint = did_you_mean(name, names)
            raise SokobanError(f"No agent or setting is named {name!r}. {hint}")

    def picked(layers: dict[str, Layer]) -> dict[str, Layer]:
        return {name: layer for name, layer in layers.items() if name in only} or layers

    layers, runs = {}, 0
    for agent, first in picked(study.agents).items():
        for setting, second in picked(settings).items():
            if agent != next(iter(study.agents)):  # a setting's figures are of the first agent
                second = second.model_copy(update={"published": None})
            layer = layers[agent, setting] = study.shared.then(first).then(second).then(last)
            if (runs := runs + len(layer.seeds or study.seeds)) > MAX_RUNS:
                raise SokobanError(f"A study has at most {MAX_RUNS:,} runs. Split this one up.")
    return layers


def label_of(agent: str, setting: str) -> str:
    return ", ".join(filter(None, (agent, setting)))


def found_beside(study: Path, name: str, may_be_folder: bool = True) -> str:
    """A file that lies beside the study is found from any folder."""
    if is_board_text(name):
        return name
    beside = study.parent / name
    is_maps_folder = may_be_folder and beside.is_dir() and any(beside.iterdir())
    return str(beside) if beside != study and (beside.is_file() or is_maps_folder) else name


def models_named(source: str, layer: Layer, beside: Callable[[str], str]) -> list[ModelSpec]:
    """The models that an agent's own layer names; or `source`, if that is no config but a model."""
    if layer.model and layer.config:
        raise SokobanError("Give a `config` to train or a `model` to test, not both.")
    if not layer.model and not _is_a_model(source, beside):
        return []
    given = validated(ModelSpec, layer.changes | {"model": ""}, "A model is not trained")
    trained_on = tuple(map(beside, given.trained_on))
    return [
        given.model_copy(update={"model": _found(name, beside), "trained_on": trained_on})
        for name in layer.model or [source]
    ]


def _is_a_model(name: str, beside: Callable[[str], str]) -> bool:
    if name.lower().endswith((*MODEL_SUFFIXES, ".zip")):
        return True
    for place in (name, beside(name)):
        with suppress(SokobanError):
            if find_config(place).is_file():
                return False
    return is_bundled(name) or names_code(name) or given_path(beside(name)).is_dir()


def _found(name: str, beside: Callable[[str], str]) -> str:
    """A file or a module that lies beside the study is found from any folder."""
    if not names_code(name):
        is_named = name in (DEFAULT, RANDOM) or is_bundled(beside(name))
        return name if is_named else str(given_path(beside(name)).absolute())
    module, _, attribute = name.rpartition(":")
    file = module if module.endswith(".py") else f"{module}.py"
    place = given_path(beside(file))
    return f"{place.absolute()}:{attribute}" if place.is_file() else name
