"""The C# readers of levels, arguments and protobuf, asked through tests/csharp/CoreChecks."""

import shutil
import struct
import uuid

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mlagents_envs.communicator_objects.unity_message_pb2 import UnityMessageProto
from mlagents_envs.side_channel.environment_parameters_channel import EnvironmentParametersChannel
from mlagents_envs.side_channel.side_channel_manager import SideChannelManager

from core_checks import asking_core
from sokoban_agents.envs.verify import random_levels
from sokoban_agents.errors import SokobanError
from sokoban_agents.game.settings import GameSettings
from sokoban_agents.levels import read_levels
from sokoban_agents.levels.files import plain_text
from sokoban_agents.unity import players
from support import ROOT, drawn

PROSE = [
    "",
    "",
    "; 12",
    "Title: Bardak #01",
    "Auteur: Zoé",
    "'Duh!'",
    "// a note",
    "-----",
    "# My levels",
    "*****",
]
PROSE += ["## 7", "##########\n# Set one #\n##########"]
INT32 = st.integers(-(2**31), 2**31 - 1)


@pytest.fixture(scope="module")
def ask():
    with asking_core() as ask:
        yield ask


@pytest.fixture(scope="module")
def read(ask, tmp_path_factory):
    path = tmp_path_factory.mktemp("levels") / "mes niveaux à moi.txt"

    def read(text, encoding="utf-8"):
        path.write_bytes(text.encode(encoding))
        return ask("levels", path)

    return read


@pytest.fixture(scope="module")
def pool():
    decorated = drawn("   ####|####  #  *|#@$ . #|#######||  * *")
    return [*random_levels(np.random.default_rng(0), 20), decorated]


def grids(levels):
    """Either language's levels, in one form."""
    assert not isinstance(levels, str), levels
    return [
        (one["Width"], bytes.fromhex(one["Squares"]))
        if isinstance(one, dict)
        else (one.shape[1], one.grid.tobytes())
        for one in levels
    ]


def test_grid_manager_parses_moves_and_completes(ask):
    assert ask("replay", "\r\n######\r\n#@$ .#\r\n######\r\n", "urrr") == [0, 1, 1, 0, 1]


def test_our_plain_form_keeps_its_boards_and_names(read, pool):
    levels = read(plain_text(pool, "A header\nof two lines"))
    assert grids(levels) == grids(pool)
    assert [level["Name"] for level in levels] == [level.name for level in pool]


@given(st.data())
def test_a_collection_reads_the_same_however_it_is_dressed(read, pool, data):
    levels = data.draw(st.lists(st.sampled_from(pool), min_size=1, max_size=4))
    lines = []
    for level in levels:
        indent, trail = (" " * data.draw(st.integers(0, 3)) for _ in range(2))
        floor = data.draw(st.sampled_from(" -_"))
        lines += data.draw(st.lists(st.sampled_from(PROSE), max_size=3))
        lines += [data.draw(st.sampled_from(PROSE[:6]))]
        lines += [
            indent + (row.replace(" ", floor) or "-") + trail for row in level.board.split("\n")
        ]
        lines += [data.draw(st.sampled_from(PROSE[:6]))]
    newline = data.draw(st.sampled_from(["\n", "\r\n", "\r", "\r\r\n"]))
    encoding = data.draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
    assert grids(read(newline.join(lines), encoding)) == grids(levels)


def test_another_encoding_is_named_as_in_python(read):
    assert "is not UTF-8" in read("; Café\n#####\n#@$.#\n#####", "latin-1")


@pytest.mark.parametrize(
    "layout",
    [
        "one|by me|in spring|A||two|by me|in May|A",
        "; My set|; by me|; one|A||; two|A",
        "; My set||; one||A||; two||A",
        "; one|A|; two|A",
        "A|; one||A|; two",
        "Title: Set||A|Author: me|Title: one||A|TITLE: two",
        "Title: one|Author: me|A||Title: two|Author: me|A",
    ],
)
def test_names_are_those_that_python_gives(read, layout):
    text = "\n".join("#####\n#@$.#\n#####" if line == "A" else line for line in layout.split("|"))
    assert [level.name for level in read_levels(text)] == ["one", "two"]
    assert [level["Name"] for level in read(text)] == ["one", "two"]


def test_a_folder_is_in_the_order_that_python_gives(ask, pool, tmp_path):
    names = ["screen.1", "screen.10", "screen.2", "a/02.xsb", "a/1.txt", "a.txt", "a9/b.txt"]
    for name, level in zip(names, pool, strict=False):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(plain_text([level]))
    assert grids(ask("levels", tmp_path)) == grids(read_levels(tmp_path))


@given(st.data())
def test_both_languages_agree_on_a_board_with_one_square_changed(read, pool, data):
    board = data.draw(st.sampled_from(pool[:-1])).board
    inner = [index for index, mark in enumerate(board) if mark not in "#\n"]
    index = data.draw(st.sampled_from(inner))
    board = board[:index] + data.draw(st.sampled_from("#@+$*. xé\t")) + board[index + 1 :]
    try:
        expected = grids([drawn(board)])
    except SokobanError:
        assert ", line " in read(board)
    else:
        assert grids(read(board)) == expected


@given(st.text("###  @+$*.-_;x\t\n\n\r\0é", max_size=80))
def test_any_text_gives_levels_or_a_refusal(read, text):
    answer = read(text)
    assert "mes niveaux" in answer if isinstance(answer, str) else grids(answer)


@pytest.mark.parametrize(
    ("board", "line", "cause"),
    [
        ("#####|# $.#|#####", 5, "no player"),
        ("#####|#@$.#|#@  #|#####", 7, "second player"),
        ("#####|#@$.#|#   |#####", 7, "wall is open"),
        ("#####|#@$.#|    #|#####", 7, "wall is open"),
        ("#####|#@$.#|.  .#|#####", 7, "wall is open"),
        ("######|#@$$.#|######", 5, "more boxes"),
        ("#######|#@$.#$#|#######", 6, "out of the player's reach"),
        ("#####|#@ .#|#####", 5, "no box"),
        ("#####|#@$.#|#xyz#|#####", 7, "'x' is not a square"),
        ("##x##|#@$.#|#####", 5, "'x' is not a square"),
        ("#####|#@$.#|####x", 7, "'x' is not a square"),
        ("#####|#@$.#|#\xa0  #|#####", 7, "U+00A0"),
        ("5#!#@$.#!5#", 5, "maps convert"),
        ("#" * 256 + "|#@$.#|#####", 5, "limit is 255x255"),
    ],
)
def test_a_bad_level_is_reported_with_its_line(read, board, line, cause):
    answer = read(f"#####|#@$.#|#####||{board}".replace("|", "\n"))
    assert f"moi.txt, line {line}: " in answer
    assert cause in answer


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("Microban.txt", 155),
        ("Microban_155.xsb", 155),
        ("Microban II.txt", 135),
        ("Sasquatch.txt", 50),
    ],
)
def test_public_collections_read_as_in_python(ask, public_levels, name, count):
    path = public_levels / "collections" / name
    levels = ask("levels", path)
    assert len(levels) == count
    assert grids(levels) == grids(read_levels(path))


def test_a_folder_is_read_in_order_of_name(ask, pool, tmp_path):
    for number, name in enumerate(["000.txt", "001.XSB"]):
        (tmp_path / name).write_text(plain_text([pool[number]]))
    (tmp_path / "README.txt").write_text("Two levels.")
    assert grids(ask("levels", tmp_path)) == grids(pool[:2])
    (tmp_path / "002.slc").write_text('<?xml version="1.0"?>')
    assert "002.slc is XML" in ask("levels", tmp_path)


def test_arguments_ignore_the_culture_and_unitys_own(ask):
    line = (
        "Unity -projectPath a --reward_step -0.5 -logFile - --mlagents-port 5005 --reward-push=1e-3"
    )
    rules = ask("options", *line.split(), "--symmetry", "-batchmode", "--end-on-deadlock", "False")
    assert rules["Weights"][:3] == [-0.5, -0.1, 0.001]
    assert (rules["Symmetry"], rules["EndOnDeadlock"]) == (True, False)


def test_both_languages_have_the_same_defaults(ask):
    rules, settings = ask("options"), GameSettings()
    assert (rules["Weights"], rules["MaxSteps"]) == (settings.reward.weights, settings.max_steps)


def trainer_message(command, seed, actions, side_channel):
    message = UnityMessageProto(header={"status": 200, "message": "é"})
    message.unity_input.rl_initialization_input.seed = seed
    message.unity_input.rl_input.command = command
    message.unity_input.rl_input.side_channel = side_channel
    for action in actions:
        agents = message.unity_input.rl_input.agent_actions["Sokoban?team=0"]
        agents.value.add(discrete_actions=[action], vector_actions_deprecated=[action], value=0.5)
    return message.SerializeToString()


@given(st.integers(0, 2), INT32, st.lists(INT32), st.lists(st.binary(max_size=300), max_size=3))
def test_the_protobuf_reader_agrees_with_googles_writer(ask, command, seed, actions, payloads):
    side = b"".join(uuid.UUID(int=1).bytes + struct.pack("<i", len(one)) + one for one in payloads)
    answer = ask("message", trainer_message(command, seed, actions, side).hex())
    assert answer == {
        "Command": command,
        "Seed": seed,
        "Actions": actions,
        "Payloads": [payload.hex().upper() for payload in payloads],
    }


def test_a_damaged_message_is_read_or_refused_but_never_crashes(ask):
    parameters = EnvironmentParametersChannel()
    parameters.set_multirangeuniform_sampler_parameters("tier", [(0, 1), (2, 3)], seed=1)
    side = bytes(SideChannelManager([parameters]).generate_side_channel_messages())
    whole = np.frombuffer(trainer_message(0, -1, [0, 3], side), np.uint8)
    rng, refusals = np.random.default_rng(0), set()
    for _ in range(2000):
        damaged = whole[: len(whole) if rng.random() < 0.9 else rng.integers(len(whole))].copy()
        damaged[rng.random(len(damaged)) < 0.02] = rng.choice([0, 0x80, 0xFF, rng.integers(256)])
        answer = ask("message", damaged.tobytes().hex())
        refusals |= {answer} if isinstance(answer, str) else set()
    assert len(refusals) == 5, refusals  # every kind that there is


def test_core_and_python_give_a_folder_the_same_fingerprint(ask, tmp_path, monkeypatch):
    core = shutil.copytree(ROOT / players.CORE, tmp_path / players.CORE)
    monkeypatch.setattr(players, "CHECKOUT", tmp_path)
    classic = ask("fingerprint", core)
    rules = core / "GridManager.cs"
    rules.write_bytes(b"\xef\xbb\xbf" + rules.read_bytes().replace(b"\n", b"\r\n"))
    (core / "Statistics.cs").write_text("// not a rule")
    assert (ask("fingerprint", core), players.has_custom_rules()) == (classic, False)
    (core / "Mine").mkdir()
    (core / "Mine/Search.cs").write_text("// é", "utf-8")
    assert ask("fingerprint", core) == players.rules_fingerprint() != classic
