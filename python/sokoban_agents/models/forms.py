"""The form of an outside policy's observations and actions: as it is given, or as shapes show."""

import math
from typing import Any, Literal, NamedTuple

from pydantic import Field

from sokoban_agents.config import Section, validated
from sokoban_agents.errors import SokobanError
from sokoban_agents.game.settings import PLANES, GameSettings, View

_COLOURS = 3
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
            from sokoban_agents.envs.checks import plays_pushes
            from sokoban_agents.envs.observations import form_of

            plays_pushes(self.actions, GameSettings(**view.as_settings()))
            form_of(view, self.observation, self.tile, self.symbols)


class Given(NamedTuple):
    """What a user says of a model. Only the keys that are set were said."""

    game: GameSettings
    form: Form

    def view(self, usual_side: int) -> View:
        height, width = self.game.size or (usual_side, usual_side)
        return View(kind=self.game.view, height=height, width=width, stay=self.game.stay)

    @property
    def leaves_size_open(self) -> bool:
        return self.game.view == "board" and not self.game.size


def fitted(name: str, shape: tuple[int, ...], choices: int | None, given: Given) -> Given:
    """`given`, completed from the shape of one observation and the number of actions."""
    game = given.game.model_dump(exclude_unset=True)
    form = given.form.model_dump(exclude_unset=True)
    size = given.game.size
    match shape:
        case [planes, height, width] if planes == PLANES and form.get("observation") != "rgb":
            form["observation"], size = "planes", (height, width)
        case [height, width, 3] | [3, height, width]:
            if not size and "tile" not in form and min(height, width) >= _LEAST_SIDE_FOR_A_CNN:
                raise SokobanError(
                    f"{name} takes pictures of {height}x{width} pixels. Say how many make a "
                    "square: --observation rgb --tile N."
                )
            tile = form.get("tile") or (max(1, height // size[0]) if size else 1)
            form |= {"observation": "rgb", "tile": tile}
            size = height // tile, width // tile
        case [inputs]:
            depth = _COLOURS * given.form.tile**2 if given.form.observation == "rgb" else PLANES
            size = size or (math.isqrt(inputs // depth),) * 2
        case _:
            raise _misfit(name, shape)
    if math.prod(shape) != _numbers(size, Form(**form)) or min(size) < 3:
        raise _misfit(name, shape)
    if choices in (4, 5):
        form["actions"], game["stay"] = "moves", choices == 5
    elif choices == 4 * math.prod(size):
        form["actions"] = "pushes"
    elif choices is not None:
        raise SokobanError(
            f"{name} has {choices} actions. Sokoban has 4 moves, 5 with stay, or 4 pushes a square."
        )
    return Given(
        validated(GameSettings, game | {"size": size}, f"The view of {name}"), Form(**form)
    )


def _numbers(size: tuple[int, int], form: Form) -> int:
    depth = {"planes": PLANES, "rgb": _COLOURS * form.tile**2, "text": 0}[form.observation]
    return math.prod(size) * depth


def _misfit(name: str, shape: tuple[int, ...]) -> SokobanError:
    return SokobanError(
        f"{name} has the wrong shape: it takes {' x '.join(map(str, shape))} numbers. A board is "
        f"{PLANES} planes of rows by columns, or a picture; flat, it is square unless --size says."
    )
