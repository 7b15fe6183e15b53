"""A custom game's tiles in files, keys and pictures. No player is needed."""

import io
import pickle
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image, ImageSequence

from sokoban_agents.errors import SokobanError
from sokoban_agents.generator.generate import generate_levels
from sokoban_agents.levels import Level, Tile, orient, pack, read_levels, room_key
from sokoban_agents.levels.files import plain_text
from sokoban_agents.levels.grids import board_of
from sokoban_agents.render.boards import colour_table, coloured, read_symbols, symbol_table
from sokoban_agents.render.gif import Clip, write_gif
from sokoban_agents.solver.solve import Solution, solve

TILES = Tile("Ice", "~,%&!?", "#a8d8f0", 4), Tile("Water", "W'[]{}", "#0000ff", 5)
GAME = SimpleNamespace(is_classic=False, tiles=TILES)
BOARD = "#######\n#!%~W,#\n#######"


def level_of(board):
    return read_levels(board.replace("|", "\n"), game=GAME)[0]


def test_letters_become_planes_even_where_other_files_mean_a_wall():
    level = level_of(BOARD)
    assert level.grid[1].tolist() == [1, 16 | 8, 16 | 4, 16, 32, 16 | 2, 1]
    assert (level.boxes, level.starts_solved, board_of(level.grid, TILES)) == (1, False, BOARD)
    assert level_of("#####|#@~&#|#####").starts_solved


def test_files_keep_their_names_and_run_lengths():
    text = f"; Brr, cold!\n{BOARD}\n~~~~~~~\n\n; Why?\n7#|#@$2~.#|7#"
    levels = read_levels(text, game=GAME)
    assert [(one.name, one.board[8:15]) for one in levels] == [
        ("Brr, cold!", "#!%~W,#"),
        ("Why?", "#@$~~.#"),
    ]
    assert read_levels(plain_text(levels), game=GAME) == levels
    assert read_levels(pickle.loads(pickle.dumps(levels)))[0].tiles == TILES


def test_a_custom_game_may_have_spare_boxes_and_places_behind_walls():
    assert level_of("#########|#@$$.#~$#|#########").boxes == 3
    with pytest.raises(SokobanError, match="stray character 'x'"):
        level_of("#####|#@$x#|#####")
    with pytest.raises(SokobanError, match="no square of this game"):
        read_levels(Level("accent", "#####\n#é$.#\n#####"), game=GAME)


def test_saved_moves_are_not_judged_by_the_classic_rules():
    level = level_of("######|#@$ .#|######|Solution: RR")
    assert (level.solutions, level.notes) == ((), ("Solution: RR",))


@pytest.mark.parametrize(
    "call", [lambda one: pack([one]), solve, lambda one: read_levels(one.board)]
)
def test_no_tile_reaches_the_classic_game(call):
    with pytest.raises(SokobanError):
        call(level_of(BOARD))


def test_tiles_are_part_of_a_room():
    level, moved, plain = (level_of(f"#######|#@${row}.#|#######") for row in ("~ ", " ~", "  "))
    assert len({*map(room_key, (level, moved, plain))}) == 3
    assert room_key(Level.from_grid(orient(level.grid, 5), "", TILES)) == room_key(level)
    assert room_key(plain) == room_key(Level("", plain.board))


def test_every_form_shows_them():
    level = level_of(BOARD)
    assert coloured(level.grid, tiles=TILES).plain.split("\n")[1] == "##~@~]~~WW~.##"
    picture = Image.open(io.BytesIO(level._repr_png_()))
    assert picture.getpixel((4 * 32 + 16, 32 + 16)) == (0, 0, 255)
    squares = [1, *(on | tile for on in (0, 2, 4, 6, 8, 10) for tile in (0, 16, 32))]
    assert len(np.unique(colour_table(TILES)[squares], axis=0)) == len(squares)
    assert [symbol_table(read_symbols("vagen"), TILES)[one] for one in (4, 20)] == [" X ", " % "]


def test_a_gif_shows_the_frames_that_it_is_given(tmp_path):
    grids = [level_of(f"#######|#{row}#|#######").grid for row in ("@$~W.", " @  *")]
    write_gif(tmp_path / "a.gif", [Clip(grids, tiles=TILES)])
    with Image.open(tmp_path / "a.gif") as gif:
        frames = [np.array(one.convert("RGB"), int) for one in ImageSequence.Iterator(gif)]
    water = [(np.abs(frame - (0, 0, 255)).max(axis=2) < 24).sum() for frame in frames]
    assert water[0] > 2000
    assert water[-1] == 0


def test_the_generator_keeps_only_what_the_game_solves_in_range():
    def search(level):
        status = ("solved", "unsolvable", "gave-up")[level.board.count("#") % 3]
        return Solution(status, None, level.board.count("W") + 1, 0, 1)

    options = {"solve": search, "tiles": TILES, "size": 9}
    levels = generate_levels(60, tile=["~=0.3", "water=0.1"], min_moves=2, **options)
    assert {search(level).status for level in levels} == {"solved"}
    assert min(search(level).moves for level in levels) >= 2
    ice, water, floor = (sum(level.board.count(mark) for level in levels) for mark in "~W ")
    assert ice / (ice + water + floor) == pytest.approx(0.3, abs=0.02)
    for tile, cause in [("x=0.1", "no added tile"), ("~", "its share"), ({"~": 2}, "its share")]:
        with pytest.raises(SokobanError, match=cause):
            generate_levels(1, tile=tile, **options)
