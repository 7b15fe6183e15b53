"""An agent's config: what to train, on which levels, and for how long."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from sokoban_agents.config import Section, overridden, read_yaml, validated
from sokoban_agents.errors import SokobanError
from sokoban_agents.files import BUNDLE, find_maps
from sokoban_agents.game.settings import GameSettings
from sokoban_agents.generator.generate import generate_levels
from sokoban_agents.levels import Level, read_levels
from sokoban_agents.levels.reading import read_as_version_1
from sokoban_agents.levels.sources import is_board_text
from sokoban_agents.training.registry import find_learner

DEFAULT_MAPS = "5x5/train"


def _read_range(given: Any) -> Any:
    if isinstance(given, str) and "-" in given:
        return given.split("-")
    return (given, given) if isinstance(given, int | str) else given


Count = Annotated[int, Field(ge=1)]
Range = Annotated[tuple[Count, Count], BeforeValidator(_read_range)]


class Stage(Section):
    """A kind of generated level. Each key is a number, or a range such as `5-10`."""

    size: Range
    boxes: Range = (1, 1)
    moves: Range = (1, 200)

    def generate(self, count: int, seed: int, excluded_rooms: Collection[bytes]) -> list[Level]:
        """Levels of this kind, which may repeat."""
        return generate_levels(
            count,
            size=range(self.size[0], self.size[1] + 1),
            boxes=self.boxes,
            min_moves=self.moves[0],
            max_moves=self.moves[1],
            seed=seed,
            exclude=excluded_rooms,
            distinct=None,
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
    env: str | None = None
    device: str = "auto"
    threads: int = Field(1, ge=1, le=256)
    game: GameSettings = GameSettings()
    training: Training = Training()
    hyperparameters: dict[str, Any] = Field(default_factory=dict)
    reader: Literal[1, 2] = 2
    """1 keeps the level numbers of a run that began when a folder's 10 came before its 2."""

    def _levels(self, otherwise: str | None = None) -> list[Level]:
        maps = self.maps or otherwise
        if maps and self.reader == 1 and not is_board_text(maps):
            return read_as_version_1(maps)
        return read_levels(maps) if maps else []


def load_config(path: Path, changes: Mapping[str, Any] | None = None) -> TrainConfig:
    """The config in a file, after `changes` by dotted key."""
    return resolve_config(overridden(read_config_values(path), changes or {}), str(path))


def read_config_values(path: Path) -> dict[str, Any]:
    """A config's values, not yet checked. Its `maps` may lie beside it."""
    values = read_yaml(path)
    maps = values.get("maps")
    if maps and isinstance(maps, str) and not os.path.lexists(maps):
        beside = path.parent / maps
        values["maps"] = str(beside) if os.path.lexists(beside) else maps
    return values


def resolve_config(values: Mapping[str, Any], source: str) -> TrainConfig:
    """Check `values`, and fill in every default."""
    given = {key: value for key, value in values.items() if value is not None}  # `game:` alone
    if "agents" in given and "agent" not in given:
        raise SokobanError(f"{source} is a study, not one agent's config. Use `sokoban study`.")
    if strays := given.keys() - TrainConfig.model_fields.keys():
        _refuse_stray_hyperparameters(given.get("agent"), strays, source)
    config = validated(TrainConfig, given, source)
    section = find_learner(config.agent).Hyperparameters
    # Nested defaults are the agent's own: DQN's network is not REINFORCE's.
    defaults = {
        name: field.default.model_dump()
        for name, field in section.model_fields.items()
        if isinstance(field.default, Section)
    }
    merged = overridden(defaults, config.hyperparameters)
    checked = validated(section, merged, source, "hyperparameters.")
    maps = None if config.maps is None else _lasting_name(config.maps)
    return config.model_copy(
        update={"hyperparameters": checked.model_dump(mode="json"), "maps": maps}
    )


def _refuse_stray_hyperparameters(agent: Any, keys: set[str], source: str) -> None:
    known = find_learner(agent).Hyperparameters.model_fields if isinstance(agent, str) else {}
    for key in sorted(keys):
        if key.removeprefix("hyperparameters.") in known:
            raise SokobanError(f"{source}: unknown key '{key}'. It goes under 'hyperparameters'.")


def _lasting_name(maps: str) -> str:
    """A name that finds the same levels from any folder."""
    if is_board_text(maps):
        return maps
    path = find_maps(maps).resolve()
    if path.is_relative_to(BUNDLE / "maps"):
        return path.relative_to(BUNDLE / "maps").as_posix().removesuffix(".txt")
    return str(path)
