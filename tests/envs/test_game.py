"""The same questions, put to the classic game and to custom ones."""

import copy
import gc
import logging
import pickle
import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from typer.testing import CliRunner

import sokoban_agents as sa
from custom_games import change_game, copy_sources, custom_player
from sokoban_agents import doctor
from sokoban_agents.cli.main import app
from sokoban_agents.envs import game as games
from sokoban_agents.envs.game import Game, open_game
from sokoban_agents.envs.player import link
from sokoban_agents.game.settings import GameSettings
from sokoban_agents.levels import read_levels
from sokoban_agents.unity import building, players
from sokoban_agents.unity.players import CORE, PLAYER

TO_THE_WALL = "########|#@$   .#|########"
PAST_THE_GOAL = "########|#@$ .  #|########"
ICY = "########|#@$~~. #|########"
RIGHT = 3


@pytest.fixture(scope="module")
def slide():
    return open_game(custom_player("slide"))


@pytest.fixture(scope="module")
def ice():
    return open_game(custom_player("ice"))


def level(text, game):
    return read_levels(text, game=game)[0]


def test_a_game_says_what_it_is(player, slide, ice):
    for classic in (open_game("python"), open_game(player)):
        assert (classic.name, classic.planes, classic.tiles) == ("classic", 4, ())
        assert classic.is_classic
        assert classic.is_symmetric
    assert len({"classic", slide.name, ice.name}) == 3
    assert (slide.planes, slide.is_classic, slide.is_symmetric) == (4, False, False)
    assert (ice.planes, [tile.letters[0] for tile in ice.tiles]) == (5, ["~"])


def test_each_game_solves_by_its_own_rules(slide):
    def answers(game):
        far, near = level(TO_THE_WALL, game), level(PAST_THE_GOAL, game)
        return [
            game.solve(far).solution,
            game.solve(near).solution,
            game.solve(far, after="uR").solution,
            game.rescue(near, "R", 1).status,
            game.is_deadlocked(near, "R"),
            [game.measure(one, 1).moves for one in [far, near] * 2],
        ]

    assert answers(Game()) == ["RRRR", "RR", "RRR", "solved", False, [4, 2, 4, 2]]
    assert answers(slide) == ["R", None, "", "unsolvable", True, [1, None, 1, None]]


@pytest.mark.parametrize("limit", [{"max_expansions": 5}, {"max_memory": 200}])
def test_a_search_that_reaches_its_limit_is_undecided(slide, limit):
    large = read_levels("10x10/valid", game=slide)[0]
    assert slide.solve(large, **limit).status == "gave-up"


def test_frames_show_what_the_game_did(slide, ice):
    for game, text, row, solved in [
        (Game(), TO_THE_WALL, "# @$  .#", False),
        (slide, TO_THE_WALL, "# @   *#", True),
        (ice, ICY, "# @~~* #", True),
    ]:
        levels = [level(text, game)]
        (shown,) = game.replays(levels, ["-ur"])
        assert (shown.trace, shown.solved, len(shown.grids)) == ("-uR", solved, 4)
        assert game.text(shown.grids[0]) == levels[0].board
        assert game.text(shown.grids[-1]).split("\n")[1] == row
        assert list(game.episodes(levels, [bytes([0, RIGHT])])) == [("uR", None, True)]


def test_replay_plays_until_the_level_is_solved(slide):
    played = sa.replay(TO_THE_WALL, "u rrR\nrl")
    assert (played.solved, played.moves, played.pushes, played.trace) == (True, 5, 4, "uRRRR")
    assert played.reward == pytest.approx(-0.1 + 4 * 0.09 + 10)
    assert [len(played.frames), played.frames[-1].split("\n")[1]] == [6, "#    @*#"]
    assert (sa.replay(TO_THE_WALL, "").solved, sa.replay(TO_THE_WALL, "").reward) == (False, 0)
    weights = {"step": 0, "push": 0, "solved": 0, "box_on_goal": 1, "distance": 1}
    slid = sa.replay(TO_THE_WALL, "rrrr", env=slide, reward=weights)
    assert (slid.solved, slid.moves, slid.reward) == (True, 1, 5)


@pytest.mark.parametrize(
    ("maps", "moves", "cause"),
    [
        ("5x5/train", "r", "one level"),
        (ICY, "r", "~"),
        (TO_THE_WALL, "right", "letters udlr"),
        (TO_THE_WALL, None, "not None"),
    ],
)
def test_replay_refuses_what_it_cannot_play(maps, moves, cause):
    with pytest.raises(sa.SokobanError, match=cause):
        sa.replay(maps, moves)


def test_generated_levels_can_be_solved_in_their_game(slide, ice):
    for game, options in ((slide, {}), (ice, {"tile": "~=0.3"})):
        made = game.generate(10, size=7, boxes=2, **options)
        solutions = [game.solve(one).solution for one in made]
        assert all(shown.solved for shown in game.replays(made, solutions))
        assert any("~" in one.board for one in made) == bool(options)
        with sa.make({"size": 7, "boxes": 2} | options, game, observation="text") as env:
            assert env.reset(seed=0)[0] == made[0].board != env.reset()[0]


@pytest.mark.parametrize("observation", ["planes", "rgb", "text"])
def test_an_added_tile_shows_in_every_observation(ice, observation):
    with sa.make([ICY, ICY.replace("~", " ")], ice, observation=observation) as env:
        icy, plain = (env.reset(options={"level": number})[0] for number in (0, 1))
        check_env(env.unwrapped, skip_render_check=True)
    if observation == "text":
        assert icy.split("\n")[1] == "#@$~~. #"
    elif observation == "rgb":
        assert np.argwhere((icy != plain).any(axis=2)).tolist() == [[1, 3], [1, 4]]
        assert f"#{icy[1, 3].tobytes().hex()}" == ice.tiles[0].colour
    else:
        assert np.argwhere(icy != plain).tolist() == [[4, 1, 3], [4, 1, 4]]


def test_many_boards_play_a_custom_game(ice):
    with closing(sa.make_vec(2, ICY, ice, observation="text", render_mode="ansi")) as envs:
        envs.reset()
        *_, terminated, _, info = envs.step([RIGHT, 0])
        assert terminated.tolist() == [True, False]
        assert "# @~~* #" in info["final_obs"][0]
        assert "#@$~~. #" in envs.render()[1]


def test_what_is_classic_only_names_what_works(slide):
    far = level(TO_THE_WALL, slide)
    for call, instead in [
        (lambda: sa.make(env=slide, actions="pushes"), "Use moves"),
        (lambda: sa.make_vec(2, env=slide, autoreset_mode="NextStep"), '"sync"'),
        (lambda: sa.make_vec(2, {"size": 7}, slide), '"sync"'),
        (lambda: slide.solve(far, optimal="pushes"), "fewest moves"),
    ]:
        with pytest.raises(sa.SokobanError, match=f"only the classic rules.*{instead}"):
            call()
    refusal = CliRunner().invoke(app, ["verify", "--env", slide.env]).exception
    assert "verify knows only the classic rules" in str(refusal)
    with closing(sa.make_vec(2, {"size": 6}, slide, vectorization_mode="sync")) as envs:
        assert envs.reset(seed=0)[0].shape == (2, 4, 6, 6)


def test_a_copy_of_a_game_has_players_of_its_own_which_end_with_it(slide):
    for twin in (pickle.loads(pickle.dumps(slide)), copy.deepcopy(slide)):
        assert (twin.name, twin.solve(level(TO_THE_WALL, twin)).solution) == (slide.name, "R")
    with twin.players.borrow() as running:
        pass
    del twin
    gc.collect()
    assert not running.is_open


def test_a_player_that_plays_another_game_than_was_opened_is_refused(slide):
    with pytest.raises(sa.SokobanError, match=f"plays the game {slide.name}"):
        Game(slide.env).backend(read_levels(TO_THE_WALL), GameSettings(), 1)


@pytest.fixture
def checkout(tmp_path, monkeypatch, player):
    """A copy of the C#. Its builds are copies of players that were made from the same sources."""
    copy_sources(tmp_path)
    made = {players.rules_fingerprint(): players.built_player(), None: custom_player("slide")}

    def build(_, out_dir):
        ready = made.get(players.rules_fingerprint(), made[None])
        shutil.copytree(ready.parent, out_dir, dirs_exist_ok=True)

    for module in (building, players):
        monkeypatch.setattr(module, "CHECKOUT", tmp_path)
    monkeypatch.setattr(building, "build_with_dotnet", build)
    monkeypatch.setattr(games, "_checkout_games", {})
    return tmp_path


def test_a_changed_core_is_never_played_as_classic_by_default(checkout, caplog):
    assert open_game().env == "python"
    change_game(checkout, "slide")
    for default in (open_game, sa.make, sa.make_vec):
        with pytest.raises(sa.SokobanError, match="no player is built"):
            default()
    assert doctor.check_game().status == "problem"
    games._warn_once_if_the_checkout_is_custom.cache_clear()
    with caplog.at_level(logging.WARNING):
        assert open_game("python").is_classic
    assert "not this checkout's" in caplog.text


def test_the_built_player_follows_the_checkout(slide, checkout, monkeypatch):
    building.ensure_player("dotnet")
    with monkeypatch.context() as patch:
        patch.setattr(games, "PlayerPool", None)  # a classic player is not started
        assert (open_game().name, open_game().env) == ("classic", str(checkout / PLAYER))
    change_game(checkout, "slide")
    assert doctor.check_game().status == "note"
    assert open_game(checkout / PLAYER).name == players.rules_fingerprint() == slide.name
    with sa.make(TO_THE_WALL) as env:
        env.reset()
        assert env.step(RIGHT)[-1]["solved"]


def test_one_press_of_play_serves_a_custom_game(slide, checkout, editor_port, monkeypatch):
    change_game(checkout, "slide")
    listening = threading.Event()
    monkeypatch.setattr(link, "print", lambda *_, **__: listening.set(), raising=False)

    def press_play():
        assert listening.wait(60)
        command = [players.find_executable(slide.env), "--mlagents-port", str(editor_port)]
        return subprocess.Popen(command, stdout=subprocess.DEVNULL)

    with ThreadPoolExecutor() as pool:
        pressed = pool.submit(press_play)
        game = open_game("editor")
    with pressed.result(), closing(game.players):
        for _ in range(2):
            with sa.make(TO_THE_WALL, "editor") as env:
                env.reset()
                assert game.solve(env.unwrapped.levels[0]).solution == "R"
                assert env.step(RIGHT)[-1]["solved"]


def test_line_endings_leave_the_game_classic_and_a_new_file_does_not(checkout):
    for source in (checkout / CORE).glob("*.cs"):
        source.write_bytes(b"\xef\xbb\xbf" + source.read_bytes().replace(b"\n", b"\r\n"))
    assert not players.has_custom_rules()
    (checkout / CORE / "Mine").mkdir()
    (checkout / CORE / "Mine/Gravity.cs").touch()
    assert players.has_custom_rules()


def test_doctor_starts_a_player_with_an_added_tile(ice):
    assert doctor.check_answer(players.find_executable(ice.env)).status == "ok"
