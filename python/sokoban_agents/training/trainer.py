"""`Trainer`: what `train` and a study ask of every learner."""

import hashlib
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from pydantic import Field, field_validator

from sokoban_agents.config import Section
from sokoban_agents.envs.game import Game, open_game
from sokoban_agents.errors import SokobanError
from sokoban_agents.game.settings import GameSettings
from sokoban_agents.levels import Level, read_levels
from sokoban_agents.levels.level import room_ids
from sokoban_agents.models.policy import Policy
from sokoban_agents.runs import VALIDATION_EVENTS_FILE

LEVELS_CHANGED = "The levels have changed since this run began. Put them back, or start a new run."


class Config(NamedTuple):
    """A config as it was read, not yet checked."""

    name: str
    path: Path | None
    values: dict[str, Any]


class Validation(Section):
    """`training.validation`: where, and how often, the model is measured while it trains."""

    maps: str | float
    """Levels, or the share of the training rooms to hold out."""
    every: int = Field(20_000, ge=1)
    max_steps: int = Field(200, ge=1, le=2**24)

    @field_validator("maps", mode="before")
    @classmethod
    def _is_a_share(cls, maps: Any) -> Any:
        if not (isinstance(maps, str) or (isinstance(maps, float) and 0 < maps < 1)):
            raise ValueError("name one level file, or a share of the training rooms such as 0.1")
        return maps


class Trainer(ABC):
    """One learner with one config. It trains once, and until `start` it can be pickled.

    `train` calls `check`, `start`, `advance` until there is a `stop_reason`, `save` and `close`.
    It names and locks the folder, hears Ctrl-C and writes the summary, so a trainer need not.
    """

    plays: ClassVar[bool] = True
    """Whether it plays the game, and so needs the mirror or a player."""
    needs_player: ClassVar[bool] = False
    """Whether it cannot play in the mirror."""
    generates_levels: ClassVar[bool] = False
    """Whether it makes its own levels when it is given no maps."""
    classic_only: ClassVar[bool] = False
    """Whether it holds knowledge of the classic rules, and so refuses a custom game."""
    taught_by_solver: ClassVar[bool] = False
    """Whether it learns from a solver's answers."""
    model_plays: ClassVar[bool] = True
    """Whether its model can play alone."""

    # These are set by `__init__`.
    agent: str
    seed: int
    env: str | None
    settings: GameSettings
    maps: list[str]
    """The level files that it trains on; none if it generates its levels."""
    budget: int | None
    """In steps."""
    validation: Validation | None = None

    pause_at: float = math.inf
    """`advance` returns as soon as it can once `steps` reaches this, which `train` sets."""
    steps: int = 0
    episodes: int | None = None

    @abstractmethod
    def __init__(self, config: Config, changes: dict[str, Any]) -> None:
        """Check the config's keys and values under the nested `changes`. This opens nothing."""

    @cached_property
    def game(self) -> Game:
        return open_game(self.env)

    @property
    def code(self) -> str | None:
        """A digest of the user's own code that learns here; None if it is all ours."""
        return None

    @property
    def inputs(self) -> list[Path]:
        """The files, besides its maps, whose content decides what it learns."""
        return []

    @property
    def resumable(self) -> bool:
        """If not, its checkpoints lack what it has learned, so resuming trains it again."""
        return True

    def variants(self) -> list[tuple[str, GameSettings]]:
        """Every setting of the game that it may play under, each with a label."""
        return [("", self.settings)]

    @cached_property
    def held_out(self) -> list[Level]:
        """The levels of its maps that are kept for validation. They are the same for any seed."""
        if not self.validation or isinstance(self.validation.maps, str):
            return []
        levels = [level for maps in self.maps for level in read_levels(maps, game=self.game)]
        ids = room_ids(levels)
        rooms = sorted(set(ids))  # these are digests, so their order is as good as a shuffle
        count = round(self.validation.maps * len(rooms))
        if not 0 < count < len(rooms):
            raise SokobanError(
                f"training.validation cannot hold out {self.validation.maps} of the {len(rooms)} "
                "rooms in its maps. Give another share, or name validation levels."
            )
        return [level for level, room in zip(levels, ids, strict=True) if room < rooms[count]]

    def without_held_out(self, levels: Sequence[Level]) -> list[Level]:
        """Those of `levels` that it may train on."""
        if not (rooms := set(room_ids(self.held_out)) if self.held_out else None):
            return list(levels)
        return [
            one for one, room in zip(levels, room_ids(levels), strict=True) if room not in rooms
        ]

    @abstractmethod
    def unused_keys(self) -> list[str]:
        """The dotted keys that it was given and would pass over."""

    @abstractmethod
    def identity(
        self, read: Callable[[str], list[Level]], folder: Path | None = None
    ) -> dict[str, Any]:
        """What decides what it learns, besides the seed and the levels. Studies store its digest.

        With the `folder` of a run that means the same, it is in the form that the run recorded.
        """

    @abstractmethod
    def check(self) -> Policy | None:
        """Refuse all that can be refused without training.

        Returns an untrained policy of the model's shape, or None if levels of any size will fit.
        """

    @abstractmethod
    def check_resumable(self, folder: Path) -> None:
        """Refuse to carry on the run in `folder` as anything but what it began as."""

    @abstractmethod
    def start(self, folder: Path, resume: bool) -> None:
        """Open what it needs, and record its config. A refusal leaves `folder` as it was."""

    @property
    @abstractmethod
    def stop_reason(self) -> str | None:
        """Why it has finished, in words; None while there is more to do."""

    @abstractmethod
    def advance(self) -> None:
        """Work for a moment. Where it pauses never changes what is learned."""

    @abstractmethod
    def progress(self) -> tuple[float, str]:
        """The share done, and a few words on how it is going."""

    @abstractmethod
    def policy(self) -> Policy:
        """What has been learned so far."""

    def snapshot(self, steps: int) -> tuple[int, Policy] | None:
        """The first checkpointed model with at least so many steps, and its own count of them.

        It carries its game and provenance. None if there is none yet.
        """
        return None

    def log_points(self, folder: Path, steps: int, values: Mapping[str, float]) -> None:
        """Add a point to each of these TensorBoard curves."""
        from sokoban_agents.training.log import append_points  # it loads TensorBoard

        append_points(folder / VALIDATION_EVENTS_FILE, steps, values)

    def undisturbed(self) -> AbstractContextManager[None]:
        """A context in which its model can be run with no effect on its random draws."""
        return nullcontext()

    def last_model(self) -> Policy:
        """The one that `save` wrote, with its game and provenance."""
        return self.policy()

    @abstractmethod
    def save(self) -> dict[str, Any]:
        """Stop, write the checkpoint and the model, and return more keys for the summary."""

    def moved(self, folder: Path) -> None:  # noqa: B027
        """Mend any absolute paths in the saved run, which now lies in `folder`."""

    def close(self) -> None:  # noqa: B027
        """Release whatever is held. It is called even if `start` failed."""


def digest_of(levels: Iterable[Level], excluded_rooms: Iterable[bytes] = ()) -> str:
    """For a checkpoint, by which a run knows that it is resumed on the same levels."""
    boards = "|".join(level.board for level in levels).encode()
    return hashlib.sha256(b"|".join([boards, *sorted(excluded_rooms)])).hexdigest()


def check_budget(budget: int | None, done: int | None, unit: str = "steps") -> None:
    """Refuse to resume with a new budget that the run has passed already."""
    if budget is not None and done is not None and budget < done:
        raise SokobanError(
            f"This run has done {done:,} {unit} already, so it cannot be resumed with a budget of "
            f"{budget:,}. Give a larger budget, or start a new run."
        )


def check_unchanged(before: Mapping[str, Any], now: Mapping[str, Any], own_config: Path) -> None:
    """Refuse to resume with other values for the dotted keys of `before`."""
    for key in sorted(before):
        if before[key] != now.get(key):
            raise SokobanError(
                f"This run began with {key} = {before[key]}, not {now.get(key)}. To carry on as "
                f"it was, give its own config: {own_config}"
            )
