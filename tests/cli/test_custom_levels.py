"""The level commands on players of the two example games."""

import json

import pytest
from typer.testing import CliRunner

import sokoban_agents as sa
from custom_games import custom_player
from sokoban_agents.cli.main import app
from support import command

OVERSHOOTS, SLIDES = "#######\n#@$ . #\n#######", "########\n#@$   .#\n########"
ICY = "#########\n#@$~~~. #\n#########"


@pytest.fixture(scope="module")
def slide():
    return custom_player("slide")


@pytest.fixture(scope="module")
def ice():
    return custom_player("ice")


def test_solve_and_dataset_follow_the_rule(slide, tmp_path):
    sa.write_levels(maps := tmp_path / "maps.txt", [OVERSHOOTS, SLIDES])
    lost, won = json.loads(command("solve", maps, "--env", slide, "--json").stdout)["levels"]
    assert (lost["status"], won["solution"]) == ("unsolvable", "R")
    assert sa.solve(SLIDES, env="python").solution == "RRRR"
    command("dataset", maps, "--format", "jsonl", "--out", tmp_path / "a.jsonl", "--env", slide)
    assert json.loads((tmp_path / "a.jsonl").read_text())["solution"] == "R"


def test_a_search_that_is_cut_short_is_undecided(slide):
    level = sa.read_levels("10x10/valid")[0]
    assert sa.solve(level, env=slide, max_expansions=2).status == "gave-up"


def test_generated_levels_have_the_tile_and_a_solution(ice, tmp_path):
    out, options = tmp_path / "ice.txt", ["--count", 20, "--min-moves", 4, "--env", ice]
    command("maps", "generate", *options, "--tile", "~=0.2", "--out", out)
    levels = sa.read_levels(out, env=ice)
    assert levels == sa.generate_levels(20, min_moves=4, tile={"~": 0.2}, env=ice)
    assert all("~" in level.board for level in levels)
    assert all(found.moves >= 4 for found in sa.solve(levels, env=ice))
    assert command("maps", "check", out, "--env", ice).exit_code == 0
    assert command("maps", "check", out, "--env", "python").exit_code == 1
    command("maps", "split", out, "--out", tmp_path / "sets", "--env", ice)
    assert len(sa.read_levels(tmp_path / "sets", env=ice)) == 20


def test_pushes_are_counted_under_the_games_own_rules(slide):
    levels = sa.generate_levels(5, min_pushes=3, max_pushes=3, off_goals=True, env=slide)
    assert [found.pushes for found in sa.solve(levels, env=slide)] == [3] * 5
    assert not any("*" in level.board for level in levels)


def test_a_minari_dataset_has_the_planes_and_the_player(ice, tmp_path):
    minari = pytest.importorskip("minari")
    sa.write_dataset(ICY, format="minari", out=tmp_path / "ice-v0", env=ice)
    dataset = minari.MinariDataset(tmp_path / "ice-v0" / "data")
    [episode] = dataset.iterate_episodes()
    assert episode.observations.shape == (2, 5, 3, 9)
    with dataset.recover_environment() as env:
        env.reset(options={"level": 0})
        assert (env.step(episode.actions[0])[0] == episode.observations[1]).all()


@pytest.mark.parametrize(
    ("keys", "shown"), [("d", "Solved!"), ("du", "@@[]~~~~~~.."), ("h", "go right. 1 to go.")]
)
def test_play_follows_the_rule(ice, tmp_path, keys, shown):
    (maps := tmp_path / "ice.txt").write_text(ICY)
    arguments = ["play", str(maps), "--env", str(ice)]
    assert shown in CliRunner().invoke(app, arguments, input=keys, catch_exceptions=False).stdout


@pytest.mark.parametrize(
    "arguments",
    [
        "solve 5x5/test --optimal none",
        "solve 5x5/test --optimal pushes",
        "solve 5x5/test --model default",
        "dataset 5x5/test --format jsonl --out a.jsonl --optimal none",
        "dataset 5x5/test --format jsonl --out a.jsonl --symmetry",
        "rewards check q_learning --maps 5x5/test",
    ],
)
def test_what_is_classic_only_refuses_in_one_line(slide, arguments, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(sa.SokobanError, match=r"^[^\n]*knows only the classic rules[^\n]*$"):
        command(*arguments.split(), "--env", slide)
    assert not list(tmp_path.iterdir())
