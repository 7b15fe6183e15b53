"""An agent's config: what to train, on which levels, and for how long."""

import difflib
import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    BeforeValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    SerializationInfo,
    ValidationInfo,
    model_validator,
)

from sokoban_agents.config import Section, overridden, read_yaml, validated
from sokoban_agents.envs.game import Game
from sokoban_agents.errors import SokobanError
from sokoban_agents.files import BUNDLE, find_maps
from sokoban_agents.game.settings import GameSettings, Sizes, read_range, read_sizes
from sokoban_agents.levels import Level
from sokoban_agents.levels.sources import is_board_text
from sokoban_agents.runs import migrate
from sokoban_agents.training.registry import Learner, find_learner
from sokoban_agents.training.trainer import Validation


def spelled(sizes: Sizes) -> str:
    """As a config gives them: `7`, `5-10` or `7x9`."""
    return "x".join("-".join(map(str, dict.fromkeys(ends))) for ends in sizes if ends)


def largest(sizes: Sizes) -> tuple[int, int]:
    """The most rows, and the most columns."""
    return sizes.rows[1], (sizes.columns or sizes.rows)[1]


def _read(given: Any, info: ValidationInfo) -> Any:
    try:
        return read_sizes(given, "it") if info.field_name == "size" else read_range(given, "it")
    except SokobanError as error:
        raise ValueError(str(error).rstrip(".")) from None


def _write_sizes(sizes: Sizes, info: SerializationInfo) -> Any:
    # A study's folders are named by a digest in which a square's sizes are a pair.
    return spelled(sizes) if info.mode == "json" or sizes.columns else sizes.rows


Count = Annotated[int, Field(ge=1)]
Range = Annotated[tuple[Count, Count], BeforeValidator(_read)]
Size = Annotated[Sizes, PlainValidator(_read), PlainSerializer(_write_sizes)]


class Stage(Section):
    """A kind of generated level. Each key is a number, or a range such as `5-10`."""

    size: Size
    boxes: Range = (1, 1)
    moves: Range = (1, 200)
    pushes: Range | None = None
    off_goals: bool = False
    """Whether every box starts off the goals."""
    tile: dict[str, float] | str | None = None
    """Tiles of a custom game to scatter, each with its share of the floor: `{"~": 0.2}`."""

    def generate(
        self, game: Game, count: int, seed: int, excluded_rooms: Collection[bytes]
    ) -> list[Level]:
        """Levels of this kind, which may repeat."""
        return game.generate(
            count,
            size=spelled(self.size),
            boxes=self.boxes,
            min_moves=self.moves[0],
            max_moves=self.moves[1],
            min_pushes=self.pushes[0] if self.pushes else 1,
            max_pushes=self.pushes[1] if self.pushes else None,
            off_goals=self.off_goals,
            seed=seed,
            exclude=excluded_rooms,
            distinct=None,
            tile=self.tile,
        )


class Curriculum(Section):
    """Fresh generated levels, which get harder as the solve rate allows."""

    stages: tuple[Stage, ...] = Field(min_length=1)
    exclude: tuple[str, ...] = ()
    """Level files whose rooms are never generated."""
    pool: int = Field(4_000, ge=1, le=10**6)
    """Levels generated at a time."""
    episodes: Count = 8_000
    """Episodes played on a pool, after which the solve rate is judged and the pool replaced."""
    promote_at: float = Field(0.6, ge=0, le=1)


class Plateau(Section):
    """Stop when the mean reward stops rising. Lengths are in episodes on each board."""

    warm_up: int = Field(400, ge=0)
    patience: Count = 400
    window: Count = 50
    tolerance: float = Field(0.01, ge=0)


class Training(Section):
    """The `training` section; docs/guides/training.md explains each key."""

    schedule: Literal["mastery", "random", "curriculum"] = "random"
    boards: Count = 1
    steps: Count | None = None
    episodes: Count | None = None
    wins_in_a_row: Count = 10
    steps_per_level: Count = 50_000
    curriculum: Curriculum | None = None
    plateau: Plateau | None = None
    validation: Validation | None = None
    log_every: Count = 1
    checkpoint_seconds: float = Field(30, ge=0)

    @model_validator(mode="after")
    def _fits_the_schedule(self) -> "Training":
        if self.schedule == "mastery" and self.boards != 1:
            raise ValueError("the mastery schedule plays one board; for more, use schedule: random")
        if self.schedule == "curriculum" and self.curriculum is None:
            raise ValueError("the curriculum schedule needs a `curriculum` with its `stages`")
        return self


class TrainConfig(Section):
    """A whole config. `hyperparameters` belongs to the agent, which checks it."""

    version: Literal[1] = 1
    agent: str
    seed: int = Field(0, ge=0, lt=2**31)
    maps: str | None = None
    initialize_from: str | None = None
    """A run or a model whose weights it starts from."""
    env: str | None = None
    device: str = "auto"
    threads: int = Field(1, ge=1, le=256)
    game: GameSettings = GameSettings()
    training: Training = Training()
    hyperparameters: dict[str, Any] = Field(default_factory=dict)
    reader: Literal[1, 2] = 2
    """1 keeps the level numbers of a run that began when a folder's 10 came before its 2."""


def read_config_values(path: Path) -> dict[str, Any]:
    """A config's values, not yet checked. The files that it names may lie beside it."""

    def found(name: str) -> str:
        beside = path.parent / name
        return str(beside) if not os.path.lexists(name) and os.path.lexists(beside) else name

    values = migrate.config(read_yaml(path))
    validation = (
        values["training"].get("validation") if type(values.get("training")) is dict else {}
    )
    for section, key in ((values, "maps"), (values, "initialize_from"), (validation, "maps")):
        if isinstance(section, dict) and section.get(key) and isinstance(section[key], str):
            section[key] = found(section[key])
    file, _, name = str(values.get("agent")).rpartition(":")
    if file.endswith(".py"):
        values["agent"] = f"{found(file)}:{name}"
    return values


def learner_in(values: Mapping[str, Any], source: str) -> Learner:
    """The one that a config's `agent` names."""
    agent = values.get("agent")
    if agent is None and "agents" in values:
        raise SokobanError(f"{source} is a study, not one agent's config. Use `sokoban study`.")
    if agent is None:
        _refuse_a_config_meant_for_mlagents(values, source)
        validated(TrainConfig, values, source)  # which says if the key is misspelt or missing
    learner = find_learner(str(agent))
    if not hasattr(learner, "Hyperparameters"):
        raise SokobanError(f"{agent} takes a config of ML-Agents'. See `sokoban train {agent}`.")
    return learner


def _refuse_a_config_meant_for_mlagents(values: Mapping[str, Any], source: str) -> None:
    for key, value in values.items():
        if meant := difflib.get_close_matches(
            key.lower(), ["behaviors", "default_settings"], 1, 0.8
        ):
            raise SokobanError(f"{source}: unknown key '{key}'. Did you mean '{meant[0]}'?")
        if isinstance(value, Mapping) and "trainer" in value:
            raise SokobanError(
                f"{source} is in ML-Agents' old form. Convert it with "
                "`python -m mlagents.trainers.upgrade_config`."
            )


def hyperparameters_of(agent: str) -> type[Section]:
    section: type[Section] = getattr(find_learner(agent), "Hyperparameters", Section)
    return section


def resolve_config(values: Mapping[str, Any], source: str) -> TrainConfig:
    """Check `values`, and fill in every default."""
    given = {key: value for key, value in values.items() if value is not None}  # `game:` alone
    learner_in(given, source)
    section = hyperparameters_of(str(given["agent"]))
    for key in sorted(given.keys() - TrainConfig.model_fields.keys()):
        if key.removeprefix("hyperparameters.") in section.model_fields:
            raise SokobanError(f"{source}: unknown key '{key}'. It goes under 'hyperparameters'.")
    config = validated(TrainConfig, given, source)
    # Nested defaults are the agent's own: DQN's network is not REINFORCE's.
    defaults = {
        name: field.default.model_dump(mode="json")
        for name, field in section.model_fields.items()
        if isinstance(field.default, Section)
    }
    merged = overridden(defaults, config.hyperparameters)
    checked = validated(section, merged, source, "hyperparameters.")
    resolved = {
        "hyperparameters": checked.model_dump(mode="json"),
        "maps": None if config.maps is None else _lasting_name(config.maps),
        "training": config.training.model_copy(update={"validation": validation_in(given, source)}),
    }
    return config.model_copy(update=resolved)


def validation_in(values: Mapping[str, Any], source: str) -> Validation | None:
    """The `training.validation` of a config, or of changes to one."""
    training = values.get("training")
    if not isinstance(training, Mapping) or training.get("validation") is None:
        return None
    validation = validated(Validation, training["validation"], source, "training.validation.")
    if isinstance(validation.maps, str):
        return validation.model_copy(update={"maps": _lasting_name(validation.maps)})
    return validation


def _lasting_name(maps: str) -> str:
    """A name that finds the same levels from any folder."""
    if is_board_text(maps):
        return maps
    path = find_maps(maps).resolve()
    if path.is_relative_to(BUNDLE / "maps"):
        return path.relative_to(BUNDLE / "maps").as_posix().removesuffix(".txt")
    return str(path)
