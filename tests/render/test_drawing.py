import numpy as np
from PIL import Image, ImageSequence

from sokoban_agents.game.traces import replay
from sokoban_agents.levels.sprites import picture
from sokoban_agents.render.boards import coloured
from sokoban_agents.render.gif import Clip, write_gif
from support import drawn

LEVEL = drawn("#########|#@$ .*###|#########")


def test_text_in_both_forms():
    assert coloured(LEVEL.grid).plain.split("\n")[1] == "##@@[]  ..**##    "


def test_each_kind_of_square_looks_different():
    squares = []
    for flags in (0, 1, 2, 4, 6, 8, 10):
        pixels = picture(np.array([[flags, 0]], np.uint8), tile=16)
        assert (pixels.shape, pixels.dtype) == ((16, 32, 3), np.uint8)
        squares.append(pixels.tobytes())
    assert len(set(squares)) == 7


def test_a_gif_plays_every_move_of_every_replay_at_its_pace(tmp_path):
    tall = drawn("###|#@#|#$#|#.#|###")
    replays = [
        Clip(replay(LEVEL, "u-RR"), "A caption too long to fit, " * 9),
        Clip([tall.grid]),
    ]
    write_gif(tmp_path / "a.gif", replays, side=100, seconds_per_move=0.2)
    with Image.open(tmp_path / "a.gif") as gif:
        durations = [frame.info["duration"] for frame in ImageSequence.Iterator(gif)]
    assert sum(durations) == 4 * 200 + 2 * (500 + 900)
    assert len(durations) == 1 + 2 + 2 * 4 + 1  # only the two real moves glide
