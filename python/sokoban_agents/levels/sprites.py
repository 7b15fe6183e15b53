"""A level as a picture. Each sprite is drawn large, on a 100 by 100 plan, and then shrunk."""

from functools import lru_cache
from itertools import product

import numpy as np
from PIL import Image, ImageDraw

from sokoban_agents.arrays import Bools, Bytes
from sokoban_agents.levels.grids import BOX, GOAL, PLAYER, WALL, Tiles

BACKGROUND = "#1b2230"
BRICK, BRICK_TOP, MORTAR = "#55627a", "#6a7892", "#3d485c"
FLOOR, OTHER_FLOOR = "#ece5d6", "#e4dcca"
TARGET = "#e0574b"
WOOD = "#e5a54b", "#c9852f", "#7d4d17"  # frame, panel, outline
PLACED = "#62c37c", "#3f9f5b", "#1f6135"
ROBOT, ROBOT_EDGE = "#3b82e6", "#1c468a"

OUTSIDE, WALL_TILE, FIRST_FLOOR = range(3)
"""Indices into `ground`. Floors add 1 for the other colour, 2 below a wall and 4 for a goal.
Each added tile has eight more like those."""

_SCALE = 3
_SHADOW = "#1b223030"


def picture(grid: Bytes, tile: int = 32, tiles: Tiles | None = None) -> Bytes:
    """RGB pixels, `tile` to a square's side. `tiles` are those that a custom game adds."""
    image = scenery(grid, tile, tiles)
    for row, column in np.argwhere(grid & (BOX | PLAYER)).tolist():
        sprite = piece(int(grid[row, column]), tile)
        image.paste(sprite, (column * tile, row * tile), sprite)
    return np.array(image)


def scenery(grid: Bytes, tile: int, tiles: Tiles | None = None) -> Image.Image:
    """Everything but the boxes and the player."""
    wall = grid & WALL != 0
    rows, columns = np.indices(grid.shape)
    shaded = np.roll(wall, 1, axis=0)
    floors = FIRST_FLOOR + (rows + columns) % 2 + 2 * shaded + 4 * (grid & GOAL != 0)
    kinds = floors
    for number, added in reversed(list(enumerate(tiles or (), 1))):
        kinds = np.where(grid >> added.plane & 1, floors + 8 * number, kinds)
    kinds = np.where(outside(grid), OUTSIDE, np.where(wall, WALL_TILE, kinds))
    pixels = ground(tile, tiles)[kinds].swapaxes(1, 2)
    return Image.fromarray(pixels.reshape(len(grid) * tile, -1, 3))


def outside(grid: Bytes) -> Bools:
    """Wall that touches no floor, not even at a corner."""
    wall = np.pad(grid & WALL != 0, 1, constant_values=True)
    return np.asarray(np.lib.stride_tricks.sliding_window_view(wall, (3, 3)).all((2, 3)))


class _Plan:
    def __init__(self, colour: str | None = None) -> None:
        size = 100 * _SCALE, 100 * _SCALE
        # On an opaque image, a translucent colour blends with what is below it.
        self.image = Image.new("RGB", size, colour) if colour else Image.new("RGBA", size)
        self._draw = ImageDraw.Draw(self.image, "RGBA")

    def box(self, corners: tuple[int, ...], colour: str, radius: int = 0) -> None:
        self._draw.rounded_rectangle([_SCALE * x for x in corners], _SCALE * radius, colour)

    def disc(self, x: int, y: int, radius: int, colour: str) -> None:
        corners = x - radius, y - radius, x + radius, y + radius
        self._draw.ellipse([_SCALE * edge for edge in corners], colour)

    def line(self, ends: tuple[int, ...], colour: str, width: int) -> None:
        self._draw.line([_SCALE * x for x in ends], colour, _SCALE * width)

    def shrunk(self, tile: int) -> Image.Image:
        return self.image.resize((tile, tile), Image.Resampling.HAMMING)


@lru_cache(16)
def ground(tile: int, tiles: Tiles | None = None) -> Bytes:
    """Every opaque tile, shaped (kinds, tile, tile, 3)."""
    pairs = [(FLOOR, OTHER_FLOOR), *((added.colour, added.colour) for added in tiles or ())]
    both = (False, True)
    floors = [_floor(*kind) for colours in pairs for kind in product(both, both, colours)]
    return np.array(
        [np.asarray(plan.shrunk(tile)) for plan in (_Plan(BACKGROUND), _wall(), *floors)]
    )


@lru_cache(64)
def piece(flags: int, tile: int) -> Image.Image:
    """The player or the box that these flags show, on a clear ground."""
    on_goal = bool(flags & GOAL)
    plan = _robot(on_goal) if flags & PLAYER else _crate(*(PLACED if on_goal else WOOD))
    return plan.shrunk(tile)


def _wall() -> _Plan:
    plan = _Plan(MORTAR)
    for left, top in ((0, 0), (-50, 50), (50, 50)):
        plan.box((left + 3, top + 3, left + 97, top + 47), BRICK_TOP, 5)
        plan.box((left + 3, top + 9, left + 97, top + 47), BRICK, 5)
    return plan


def _floor(goal: bool, shaded: bool, colour: str) -> _Plan:
    plan = _Plan(colour)
    if goal:
        for radius, ring in ((25, TARGET), (18, colour), (9, TARGET)):
            plan.disc(50, 50, radius, ring)
    if shaded:
        plan.box((0, 0, 100, 10), _SHADOW)
    return plan


def _crate(frame: str, panel: str, outline: str) -> _Plan:
    plan = _Plan()
    plan.box((9, 14, 94, 98), _SHADOW, 11)
    plan.box((7, 7, 93, 93), outline, 10)
    plan.box((11, 11, 89, 89), frame, 7)
    plan.box((23, 23, 77, 77), panel, 2)
    plan.line((22, 22, 78, 78), frame, 10)
    plan.line((22, 78, 78, 22), frame, 10)
    for x, y in product((18, 82), repeat=2):
        plan.disc(x, y, 2, outline)
    return plan


def _robot(on_goal: bool) -> _Plan:
    plan = _Plan()
    plan.box((16, 78, 84, 97), _SHADOW, 9)
    plan.line((50, 12, 50, 26), ROBOT_EDGE, 5)
    plan.disc(50, 11, 7, TARGET if on_goal else ROBOT)
    for left in (26, 56):
        plan.box((left, 74, left + 18, 92), ROBOT_EDGE, 5)
    plan.box((13, 22, 87, 84), ROBOT_EDGE, 22)
    plan.box((17, 26, 83, 80), ROBOT, 19)
    plan.box((25, 36, 75, 63), "#f4f8ff", 13)
    for x in (39, 61):
        plan.disc(x, 50, 6, BACKGROUND)
    return plan
