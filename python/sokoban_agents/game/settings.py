"""Everything about the game that a config can choose."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator, model_serializer, model_validator

from sokoban_agents.config import Section
from sokoban_agents.errors import SokobanError
from sokoban_agents.game.sizes import read_shape
from sokoban_agents.levels import Level

ACTION_LETTERS = "udlr-"
"""Up, down, left, right and stay, in the order of their action numbers."""

STAY = 4
PLANES = 4
"""Walls, goals, boxes and the player. A custom game's tiles may add more."""

MAX_VIEW_SIDE = 255
MASKS = ("none", "blocked", "deadlock")

Side = Annotated[int, Field(ge=3, le=MAX_VIEW_SIDE)]
Weight = Annotated[float, Field(ge=-1e6, le=1e6)]


class Reward(Section):
    """The weight of each reward term, in the order that both languages number them."""

    step: Weight = -0.01
    blocked: Weight = -0.1
    push: Weight = 0.1
    solved: Weight = 10.0
    box_on_goal: Weight = 0.0
    box_off_goal: Weight = 0.0
    distance: Weight = 0.0
    time: Weight = 0.0
    deadlock: Weight = 0.0

    @property
    def weights(self) -> list[float]:
        return [getattr(self, term) for term in REWARD_TERMS]


REWARD_TERMS = tuple(Reward.model_fields)


class View(Section):
    """The shapes of a game's observations and actions, which a model must match."""

    kind: Literal["board", "window"]
    height: Side
    width: Side
    stay: bool = False
    planes: int = Field(PLANES, ge=PLANES, le=64)

    @model_serializer(mode="wrap")
    def _leave_out_the_usual_planes(self, dump: Any) -> Any:
        """Stored views of the classic game, and digests of them, have no such key."""
        values = dump(self)
        if self.planes == PLANES:
            values.pop("planes", None)
        return values

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.planes, self.height, self.width

    @property
    def inputs(self) -> int:
        return self.planes * self.height * self.width

    @property
    def actions(self) -> int:
        return 5 if self.stay else 4

    def as_settings(self) -> dict[str, Any]:
        """The `GameSettings` keys that give this view."""
        return {"view": self.kind, "size": (self.height, self.width), "stay": self.stay}

    def __str__(self) -> str:
        planes = "" if self.planes == PLANES else f"{self.planes} planes and "
        return f"{self.height}x{self.width} {self.kind} view with {planes}{self.actions} actions"


class GameSettings(Section):
    """The `game` section of a config; docs/reference/game.md explains each key."""

    view: Literal["board", "window"] = "board"
    size: tuple[Side, Side] | None = None
    stay: bool = False
    max_steps: int = Field(200, ge=1, le=2**24)  # the largest exact ML-Agents parameter
    mask: Literal["none", "blocked", "deadlock"] = "none"
    symmetry: bool = False
    end_on_deadlock: bool = False
    scale_deadlock: bool = False
    reward: Reward = Reward()

    @field_validator("size", mode="before")
    @classmethod
    def _read_size(cls, size: Any) -> Any:
        try:
            return None if size is None else read_shape(size)
        except SokobanError:
            raise ValueError(f"give one size, like 7 or 7x9, not {size!r:.60}") from None

    @model_validator(mode="after")
    def _window_has_a_centre(self) -> "GameSettings":
        if self.view == "window" and self.size and (len(set(self.size)) > 1 or ~self.size[0] & 1):
            raise ValueError("a window is centred on the player, so its size is one odd number")
        return self

    def view_for(self, levels: Sequence[Level], planes: int = PLANES) -> View:
        """The view that these settings give of `levels`, all of which must fit it."""
        if not levels:
            raise SokobanError("There are no levels to play.")
        if self.view == "window":
            height, width = self.size or (7, 7)
            return View(kind="window", height=height, width=width, stay=self.stay, planes=planes)
        shapes = {level.shape for level in levels}
        height, width = max(rows for rows, _ in shapes), max(columns for _, columns in shapes)
        if self.size is None and self.symmetry:
            height = width = max(height, width)
        if self.size and (height > self.size[0] or width > self.size[1]):
            rows, columns = self.size
            big = next(one for one in levels if one.shape[0] > rows or one.shape[1] > columns)
            raise SokobanError(
                f"Level '{big.name}' is {big.shape[0]}x{big.shape[1]}, but the board view is "
                f"{rows}x{columns}. Use smaller levels, a larger size or the window view."
            )
        height, width = self.size or (height, width)
        return View(kind="board", height=height, width=width, stay=self.stay, planes=planes)
