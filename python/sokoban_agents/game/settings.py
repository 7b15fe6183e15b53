"""Everything about the game that a config can choose."""

import re
from collections.abc import Sequence
from numbers import Integral
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field, field_validator, model_serializer, model_validator

from sokoban_agents.config import Section
from sokoban_agents.errors import SokobanError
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


# Sizes and ranges as people write them: `7`, `7x9`, `5-10`.

_RANGE = re.compile(r"(\d{1,9})(?:(?:-|\N{EN DASH}|\.\.)(\d{1,9}))?")
_BY = re.compile(r"[xX\N{MULTIPLICATION SIGN}]")


class Sizes(NamedTuple):
    """The least and the most rows, and the same for columns. Without those, boards are square."""

    rows: tuple[int, int]
    columns: tuple[int, int] | None


def read_range(given: Any, name: str) -> tuple[int, int]:
    """The least and the most, from `2`, `"1-4"`, `(1, 4)` or `range(1, 5)`."""
    ends = _ends_of(given)
    if ends is None:
        raise SokobanError(f"{name} is like 2 or 1-4, not {given!r:.60}.")
    if ends[0] > ends[1]:
        raise SokobanError(f"The range of {name}, {ends[0]} to {ends[1]}, is empty. Swap its ends.")
    return ends


def read_sizes(given: Any, name: str = "size") -> Sizes:
    """One size or a range of them: `7`, `"7x9"`, `"5-10"`, `"5-7x9"` or `range(5, 11)`."""
    sides = _BY.split(given) if isinstance(given, str) else [given]
    ends = [_ends_of(side) for side in sides]
    if len(sides) > 2 or None in ends:
        raise SokobanError(f"{name} is like 7, 7x9 or 5-10, not {given!r:.60}.")
    if isinstance(given, tuple | list) and given[0] != given[1]:
        first, second = given
        raise SokobanError(
            f'{name} {given} has two meanings. Write "{first}x{second}" for rows by columns, or '
            f'"{min(given)}-{max(given)}" for a range.'
        )
    rows, *columns = (read_range(side, name) for side in sides)
    return Sizes(rows, columns[0] if columns else None)


def read_shape(given: Any) -> tuple[int, int]:
    """The rows and columns of one size: `7`, `"7x9"` or, since no range is allowed, `(7, 9)`."""
    sides = _BY.split(given) if isinstance(given, str) else given
    if not isinstance(sides, tuple | list):
        sides = [sides]
    numbers = [ends[0] for ends in map(_ends_of, sides) if ends and ends[0] == ends[1]]
    if not 1 <= len(numbers) == len(sides) <= 2:
        raise SokobanError(f"size is one size, like 7 or 7x9, not {given!r:.60}.")
    return numbers[0], numbers[-1]


def _ends_of(given: Any) -> tuple[int, int] | None:
    if isinstance(given, str):
        found = _RANGE.fullmatch(re.sub(r"(?<!\d)\s+|\s+(?!\d)", "", given))
        return (int(found[1]), int(found[2] or found[1])) if found else None
    if isinstance(given, range):
        return (given[0], given[-1]) if given and given.step == 1 else None
    ends = given if isinstance(given, tuple | list) else (given, given)
    if len(ends) != 2 or not all(_is_whole(end) for end in ends):
        return None
    return int(ends[0]), int(ends[1])


def _is_whole(number: Any) -> bool:
    return isinstance(number, Integral) and not isinstance(number, bool)
