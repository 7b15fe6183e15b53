"""JSON lines and Minari. The opt-in test needs `pip install datasets`."""

import json
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

import sokoban_agents as sa
from sokoban_agents import write_dataset
from sokoban_agents.envs.game import Game
from sokoban_agents.solver.solve import Solution
from support import command, drawn

CORRIDOR, STUCK = drawn("######|#@$ .#|######", 'a "côté"'), drawn("#####|#$@.#|#####")
LINE = {"name": 'a "côté"', "board": CORRIDOR.board, "solution": "RR"}


def test_a_line_has_a_name_a_board_and_a_solution(tmp_path):
    sa.write_levels(tmp_path / "levels.txt", [STUCK, CORRIDOR])
    out = tmp_path / "a.jsonl"
    told = command("dataset", tmp_path / "levels.txt", "--format", "jsonl", "--out", out).output
    assert "1 solution, 2 moves.\nLeft out 1 level with no solution." in told
    assert list(map(json.loads, out.read_text().splitlines())) == [LINE]
    write_dataset(CORRIDOR, format="jsonl", out=out, symmetry=True, force=True)
    solutions = {json.loads(line)["solution"] for line in out.read_text().splitlines()}
    assert solutions == {"UU", "DD", "LL", "RR"}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"format": "jsonl", "out": "mine/data/notes"}, "add --force"),
        ({"format": "jsonl", "out": "new", "size": 9}, "Leave out --view, --size"),
        ({"format": "minari", "out": "new", "sensor": "grid"}, "is for --format demo"),
        ({"format": "minari", "out": "."}, "add --force"),
        ({"format": "minari", "out": "mine", "force": True}, "not a Minari dataset's"),
        ({"format": "minari", "out": "mine/data/notes", "force": True}, "is a file"),
        *([] if find_spec("minari") else [({"format": "minari", "out": "new"}, "pip install")]),
    ],
)
def test_a_refusal_changes_nothing(tmp_path, monkeypatch, options, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine/data").mkdir(parents=True)
    (tmp_path / "mine/data/notes").write_text("precious")
    with pytest.raises(sa.SokobanError, match=cause):
        write_dataset(CORRIDOR, **options)
    assert len(list(tmp_path.rglob("*"))) == 3
    assert (tmp_path / "mine/data/notes").read_text() == "precious"


@pytest.mark.opt_in
def test_hugging_face_datasets_loads_the_lines(tmp_path):
    datasets = pytest.importorskip("datasets.arrow_dataset")  # this folder has the bare name
    out = write_dataset([CORRIDOR, "5x5/train"], format="jsonl", out=tmp_path / "a.jsonl").path
    rows = datasets.Dataset.from_json(str(out), cache_dir=str(tmp_path / "cache"))
    assert (len(rows), rows[0]) == (101, LINE)
    assert list(rows["name"])[1:] == [level.name for level in sa.read_levels("5x5/train")]


@pytest.mark.parametrize("options", [{}, {"view": "window", "symmetry": True, "stay": True}])
def test_minari_loads_back_exactly_what_its_environment_plays(tmp_path, monkeypatch, options):
    minari = pytest.importorskip("minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    levels, out = [STUCK, CORRIDOR, *sa.read_levels("7x7/valid")[:2]], "optimal-v0"
    write_dataset(CORRIDOR, format="minari", out=out)
    written = write_dataset(levels, format="minari", out=out, force=True, **options)
    assert list(minari.list_local_datasets()) == ["optimal-v0"]
    dataset = minari.load_dataset("optimal-v0")
    assert (dataset.total_episodes, dataset.total_steps) == (written.episodes, written.moves)
    env = dataset.recover_environment()
    notes = dataset.storage.get_episode_metadata(range(dataset.total_episodes))
    for episode, note in zip(dataset.iterate_episodes(), notes, strict=True):
        first = env.reset(options=note["options"])[0]
        seen, rewards, ended, cut, _ = zip(*map(env.step, episode.actions), strict=True)
        np.testing.assert_equal(episode.observations, [first, *seen])
        np.testing.assert_equal(
            (episode.rewards, episode.terminations, episode.truncations), (rewards, ended, cut)
        )
        assert ended[-1]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("format", ["jsonl", "demo", "minari"])
def test_a_search_that_gives_up_never_replaces_a_fuller_dataset(tmp_path, monkeypatch, format):
    if format == "minari":
        pytest.importorskip("minari")
    levels, out, solve = sa.read_levels("5x5/test")[:3], tmp_path / f"a.{format}", Game.solve
    write_dataset(levels, format=format, out=out)
    before = contents(tmp_path)

    def gives_up_once(game, level, **limits):
        undecided = Solution("gave-up", None, None, None, 1)
        return undecided if level == levels[0] else solve(game, level, **limits)

    monkeypatch.setattr(Game, "solve", gives_up_once)
    with pytest.raises(sa.SokobanError, match="2 would replace the 3"):
        write_dataset(levels, format=format, out=out, force=True)
    assert contents(tmp_path) == before
    written = write_dataset([*levels, CORRIDOR], format=format, out=out, force=True)
    assert (written.episodes, written.gave_up, written.unsolvable) == (3, 1, 0)


def test_an_interruption_puts_the_old_minari_dataset_back(tmp_path, monkeypatch):
    pytest.importorskip("minari")
    write_dataset(CORRIDOR, format="minari", out=tmp_path / "a-v0")
    before, rename = contents(tmp_path), Path.rename

    def interrupted(path, target):
        if path.name == "new":
            raise KeyboardInterrupt
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write_dataset([CORRIDOR] * 2, format="minari", out=tmp_path / "a-v0", force=True)
    assert contents(tmp_path) == before


def test_a_dataset_never_replaces_its_own_levels(tmp_path):
    sa.write_levels(path := tmp_path / "mine.txt", CORRIDOR)
    with pytest.raises(sa.SokobanError, match="holds the levels"):
        write_dataset(path, format="jsonl", out=path, force=True)
    assert sa.read_levels(path) == [CORRIDOR]
