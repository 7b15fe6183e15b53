"""Episodes as an animated GIF."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from sokoban_agents.arrays import Bytes
from sokoban_agents.files import replacing
from sokoban_agents.levels import BOX, GOAL, PLAYER, Level, Tiles, sprites
from sokoban_agents.levels.level import ROOM

_MARGIN, _CAPTION_HEIGHT, _LEAST_WIDTH = 12, 34, 320
_LARGEST_TILE, _SMALLEST_TILE = 64, 4
_GLIDE_FRAMES = 4
_MOST_FRAMES = 2000  # beyond this moves jump, since Pillow holds every frame in memory
_SHORTEST_FRAME_MS = 20  # browsers slow down anything shorter
_START_MS, _END_MS = 500, 900
_INK, _FAINT_INK, _ALARM = "#f2f4f8", "#9aa6bd", "#ff4040"


class Clip(NamedTuple):
    """An episode as the game showed it. Nothing here knows the rules."""

    grids: Sequence[Bytes]
    """The board at the start, and after each move."""
    caption: str = ""
    ends_fatally: bool = False
    """Whether to mark its last move, as the one that lost the level."""
    tiles: Tiles | None = None
    solved: bool | None = None
    """Whether the game called the last board solved. By default, whether every box is on a goal."""


def write_gif(
    path: Path, clips: Sequence[Clip], side: int = 400, seconds_per_move: float = 0.16
) -> None:
    """Play one or more `clips` in turn, for ever. Boards are fitted to about `side` pixels."""
    shapes = [one.grids[0].shape for one in clips]
    sizes = [min(_LARGEST_TILE, max(_SMALLEST_TILE, side // max(shape))) for shape in shapes]
    height, width = (np.array(shapes) * np.array(sizes)[:, None]).max(axis=0).tolist()
    canvas = max(width + 2 * _MARGIN, _LEAST_WIDTH), height + _MARGIN + _CAPTION_HEIGHT

    move_ms = round(1000 * seconds_per_move)
    moves = sum(len(one.grids) - 1 for one in clips)
    glide = max(1, min(_GLIDE_FRAMES, _MOST_FRAMES // (moves + 1), move_ms // _SHORTEST_FRAME_MS))
    frame_ms = max(move_ms // glide, _SHORTEST_FRAME_MS)
    durations = []
    for one in clips:
        durations += [_START_MS, *[frame_ms] * (glide * (len(one.grids) - 1))]
        durations[-1] += _END_MS * (1 + one.ends_fatally)

    palette = _palette(clips[0].tiles)
    frames = (
        frame.quantize(palette=palette, dither=Image.Dither.NONE)
        for one, tile in zip(clips, sizes, strict=True)
        for frame in _frames(one, tile, canvas, glide)
    )
    with replacing(path) as file:
        first = next(frames)
        first.save(file, "GIF", save_all=True, append_images=frames, duration=durations, loop=0)


def _frames(one: Clip, tile: int, canvas: tuple[int, int], glide: int) -> Iterator[Image.Image]:
    grids, last = one.grids, len(one.grids) - 1
    left = (canvas[0] - tile * grids[0].shape[1]) // 2
    top = (canvas[1] + _MARGIN - _CAPTION_HEIGHT - tile * grids[0].shape[0]) // 2
    stage = Image.new("RGB", canvas, sprites.BACKGROUND)
    solved = not (grids[-1] & (BOX | GOAL) == BOX).any() if one.solved is None else one.solved

    for move, after in enumerate(grids):
        before = grids[max(move - 1, 0)]
        if move == 0 or ((before ^ after) & ROOM).any():  # a custom rule may change the room
            stage.paste(sprites.scenery(after, tile, one.tiles), (left, top))
        is_fatal = one.ends_fatally and move == last
        captioned = _captioned(stage, one.caption, move, solved and move == last, is_fatal)
        for share in [step / glide for step in range(1, glide + 1)] if move else [1.0]:
            frame = captioned.copy()
            for flags, row, column in _pieces(before, after, share):
                piece = sprites.piece(flags, tile)
                frame.paste(piece, (left + round(column * tile), top + round(row * tile)), piece)
            if is_fatal and share == 1:
                moved = after & ~before & BOX
                for row, column in np.argwhere(moved if moved.any() else after & PLAYER).tolist():
                    x, y = left + column * tile, top + row * tile
                    corners = x, y, x + tile - 1, y + tile - 1
                    ImageDraw.Draw(frame).rectangle(corners, None, _ALARM, max(1, tile // 8))
            yield frame


def _pieces(before: Bytes, after: Bytes, share: float) -> Iterator[tuple[int, float, float]]:
    """The flags and place of each box and the player, when `share` of a move is done.

    A piece glides if it alone of its kind left a square and came to another. Otherwise it jumps.
    """
    for kind in (BOX, PLAYER):
        left, came = np.argwhere(before & ~after & kind), np.argwhere(after & ~before & kind)
        step = came[0] - left[0] if len(left) == len(came) == 1 else 0
        for square in np.argwhere(after & kind):
            moving = not before[tuple(square)] & kind
            row, column = square - moving * (1 - share) * step
            yield kind | int(after[round(row), round(column)] & GOAL), row, column


def _captioned(
    stage: Image.Image, caption: str, moves: int, solved: bool, fatal: bool
) -> Image.Image:
    image, font = stage.copy(), ImageFont.load_default(15)
    draw, middle = ImageDraw.Draw(image), stage.height - _CAPTION_HEIGHT // 2
    count, ink = (
        (f"solved in {moves}", sprites.PLACED[0]) if solved else (f"move {moves}", _FAINT_INK)
    )
    if fatal:
        count, ink = f"fatal move {moves}", _ALARM
    draw.text((stage.width - _MARGIN, middle), count, ink, font, anchor="rm")
    space = stage.width - 3 * _MARGIN - font.getlength("fatal move 000")
    caption = " ".join(caption.split())[:200]
    while font.getlength(caption) > space:
        caption = caption.removesuffix("...")[:-1] + "..."
    draw.text((_MARGIN, middle), caption, _INK, font, anchor="lm")
    return image


def _palette(tiles: Tiles | None) -> Image.Image:
    """One set of colours for all frames, so that only what moves is stored."""
    added = "".join(f"#{tile.letters[:4]}#\n" for tile in tiles or ())
    boards = (
        f"#########\n#{top}  *#\n# $. $. #\n#########\n{added}######" for top in ("@$.*", " @**")
    )
    grids = [Level("", board, tiles=tiles).grid for board in boards]
    frames = _frames(Clip(grids, "Colours", True, tiles), 32, (_LEAST_WIDTH, 340), 1)
    sheet = np.vstack([np.asarray(frame) for frame in frames])
    return Image.fromarray(sheet).quantize(128, Image.Quantize.MAXCOVERAGE)
