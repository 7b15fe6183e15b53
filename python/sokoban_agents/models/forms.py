"""What an outside model takes and gives: as its user says, or as its shapes show."""

import math
from typing import Any, Literal, NamedTuple

import numpy as np
from pydantic import Field

from sokoban_agents.arrays import Bools, Bytes, Floats
from sokoban_agents.config import Section, validated
from sokoban_agents.errors import SokobanError
from sokoban_agents.game.settings import PLANES, GameSettings, View

PLANE_COUNTS = range(PLANES, 9)  # a square is a byte, with a bit for each plane
LEAST_PROBABILITY = 1e-30  # keeps a logit finite, so that a mask can still force the action

_COLOURS = 3
_LEAST_SIDE = 3
_LEAST_SIDE_FOR_A_CNN = 36  # Stable-Baselines3's; so large a picture is rarely a pixel a square


class Form(Section):
    """The environment's keywords of the same names."""

    observation: Literal["planes", "rgb", "text"] = "planes"
    actions: Literal["moves", "pushes"] = "moves"
    tile: int = Field(1, ge=1)
    symbols: Any = None

    def check(self, view: View) -> None:
        """Refuse now what the environment would, after the solver's work."""
        if self.model_fields_set:
            from sokoban_agents.envs.observations import form_of
            from sokoban_agents.envs.vector import plays_pushes

            plays_pushes(self.actions, GameSettings(**view.as_settings()))
            form_of(view, self.observation, self.tile, self.symbols)


class Given(NamedTuple):
    """What is known of a model from outside it. Only the keys that are set are known."""

    game: GameSettings
    form: Form
    planes: int | None = None
    sample: bool = False
    """Whether to draw actions from its scores."""

    def view(self, usual_side: int) -> View:
        height, width = self.game.size or (usual_side, usual_side)
        kind, stay, planes = self.game.view, self.game.stay, self.planes or PLANES
        return View(kind=kind, height=height, width=width, stay=stay, planes=planes)

    @property
    def leaves_size_open(self) -> bool:
        return self.game.view == "board" and not self.game.size

    @property
    def leaves_view_open(self) -> bool:
        """Pushes name the squares of a whole board, so they settle the view too."""
        return "view" not in self.game.model_fields_set and self.form.actions == "moves"


def fitted(name: str, shape: tuple[int, ...], choices: int | None, given: Given) -> Given:
    """`given`, completed from the shape of one observation and the number of actions.

    It is an error if more than one view has that shape, since the wrong one plays badly.
    """
    planes, size, form = _read_shape(name, shape, given)
    game = given.game.model_dump(exclude_unset=True) | {"size": size}
    if choices in (4, 5):
        form["actions"], game["stay"] = "moves", choices == 5
    elif choices == 4 * math.prod(size):
        form["actions"] = "pushes"
    elif choices is not None:
        raise SokobanError(
            f"{name} has {choices} actions. Sokoban has 4 moves, 5 with stay, or 4 pushes a square."
        )
    settings = validated(GameSettings, game, f"The view of {name}")
    known = Given(settings, Form(**form), planes, given.sample)

    area = math.prod(size)
    shapes = [rows for rows in range(_LEAST_SIDE, area // _LEAST_SIDE + 1) if area % rows == 0]
    doubt_of_size = len(shape) == 1 and given.leaves_size_open and len(shapes) > 1
    doubt_of_view = known.leaves_view_open and could_be_window(size)
    if doubt_of_size or doubt_of_view:
        raise unknown_view(name, size, doubt_of_view, doubt_of_size)
    return known


def could_be_window(size: tuple[int, int]) -> bool:
    return size[0] == size[1] and size[0] % 2 == 1


def unknown_view(name: str, size: tuple[int, int], view: bool, shape: bool) -> SokobanError:
    """The refusal to guess a model's kind of `view`, or the `shape` of its board, or both."""
    squares = f"{size[0]}x{size[1]}"
    others = ["a window round the player"] * view + ["a board of another shape"] * shape
    flags = ["--view board or --view window"] * view + ["--size ROWSxCOLUMNS"] * shape
    keywords = ['view="board"'] * view + [f'size="{squares}"'] * shape
    return SokobanError(
        f"{name} does not say what it saw: its input fits a {squares} board, and also "
        f"{' or '.join(others)}. Give {' and '.join(flags)}, as it was trained. In Python, that "
        f"is {', '.join(keywords)} or the like."
    )


def planes_for(inputs: int, size: tuple[int, int] | None) -> tuple[int, int, int] | None:
    """The planes that hold this many numbers, if any do. Without a `size`, they are square."""
    for planes in PLANE_COUNTS:
        height, width = size or (math.isqrt(inputs // planes),) * 2
        if min(height, width) >= _LEAST_SIDE and inputs == planes * height * width:
            return planes, height, width
    return None


def in_shape(observations: Bytes, shape: tuple[int, ...]) -> Bytes:
    """A batch as a model takes it: as it is, flat, or with a picture's colours first."""
    if len(shape) == 3 and observations.shape[1:] != shape:
        return observations.transpose(0, 3, 1, 2)
    return observations.reshape(len(observations), *shape)


def check_scores(scores: Floats, masks: Bools) -> None:
    """For scores from other people's code, which may be anything."""
    if scores.shape != masks.shape:
        raise ValueError(f"its scores are shaped {scores.shape}, where {masks.shape} is needed")
    if np.isnan(scores).any():
        raise ValueError("a score is NaN")


def are_probabilities(scores: Floats) -> bool:
    """Whether each row is a distribution, as a softmax gives. Otherwise they are logits."""
    tolerance = 1e-2  # enough for half precision
    return bool((scores >= 0).all() and np.allclose(scores.sum(axis=1), 1, atol=tolerance))


def _read_shape(
    name: str, shape: tuple[int, ...], given: Given
) -> tuple[int | None, tuple[int, int], dict[str, Any]]:
    """The number of planes, if it takes planes; the size in squares; and the form's keys."""
    form, size = given.form.model_dump(exclude_unset=True), given.game.size
    match shape, given.form.observation:
        case [planes, height, width], "planes" | "text" if planes == PLANES or (
            planes in PLANE_COUNTS and width != _COLOURS
        ):
            return planes, (height, width), form | {"observation": "planes"}
        case [inputs], "planes" if found := planes_for(inputs, size):
            return found[0], found[1:], form
        case [height, width, 3] | [3, height, width], _:
            if not size and "tile" not in form and min(height, width) >= _LEAST_SIDE_FOR_A_CNN:
                raise SokobanError(
                    f"{name} takes pictures of {height}x{width} pixels. Say how many make a "
                    "square: --observation rgb --tile N."
                )
            tile = form.get("tile") or (max(1, height // size[0]) if size else 1)
            if height % tile == width % tile == 0:
                form |= {"observation": "rgb", "tile": tile}
                return None, (height // tile, width // tile), form
        case [inputs], "rgb":
            depth = _COLOURS * given.form.tile**2
            height, width = size or (math.isqrt(inputs // depth),) * 2
            if inputs == depth * height * width:
                return None, (height, width), form
    raise SokobanError(
        f"{name} has the wrong shape: it takes {' x '.join(map(str, shape))} numbers. A board is "
        f"{PLANES} planes of rows by columns, or a picture. If it is flat, check --size."
    )
