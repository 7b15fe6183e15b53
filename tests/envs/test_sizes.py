import numpy as np
import pytest

from sokoban_agents import SokobanError
from sokoban_agents.game.settings import GameSettings, View, read_range, read_shape, read_sizes


@pytest.mark.parametrize(
    ("given", "rows", "columns"),
    [
        *((seven, (7, 7), None) for seven in (7, np.int32(7), "7", " 7 ", (7, 7))),
        *((shape, (7, 7), (9, 9)) for shape in ("7x9", "7 X 9", "7\N{MULTIPLICATION SIGN}9")),
        *((span, (5, 10), None) for span in ("5-10", "5..10", "5 - 10", range(5, 11))),
        ("5-7x9", (5, 7), (9, 9)),
    ],
)
def test_sizes_are_read_as_people_write_them(given, rows, columns):
    assert read_sizes(given) == (rows, columns)


@pytest.mark.parametrize("given", [True, 7.5, "", "7x", "7x9x2", "1 0", "seven", (5, 6, 7), None])
@pytest.mark.parametrize("read", [read_sizes, read_shape])
def test_anything_else_is_refused(read, given):
    with pytest.raises(SokobanError, match="like 7"):
        read(given)


def test_a_pair_is_refused_only_where_it_has_two_meanings():
    with pytest.raises(SokobanError, match=r'"6x8" for rows by columns, or "6-8"'):
        read_sizes((6, 8))
    assert read_shape([6, 8]) == GameSettings(size="6x8").size == read_range((6, 8), "boxes")
    with pytest.raises(SokobanError, match="Swap its ends"):
        read_sizes("8-6")


def test_a_view_stores_its_planes_only_if_there_are_more_than_four():
    stored = {"kind": "board", "height": 5, "width": 7, "stay": False}
    assert View(**stored).model_dump() == stored
    icy = View.model_validate_json(View(**stored, planes=5).model_dump_json())
    assert (icy.shape, icy.inputs) == ((5, 5, 7), 175)
