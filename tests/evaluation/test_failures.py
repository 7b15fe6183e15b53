"""Why an episode failed, how `watch` shows it, and whether one model is better than another."""

import itertools
import json
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

import sokoban_agents as sa
from sokoban_agents.envs.game import Game
from sokoban_agents.envs.player import link
from sokoban_agents.evaluation.evaluator import in_rounds
from sokoban_agents.evaluation.intervals import difference_interval
from sokoban_agents.evaluation.results import groups_of
from sokoban_agents.game.traces import replay, trace_of
from sokoban_agents.solver import search
from sokoban_agents.solver.solve import Solution
from sokoban_agents.unity.players import find_executable
from support import command, drawn

ROOM = drawn("######|#    #|#@$ .#|#    #|######", "room")
DEAD_END = drawn("########|#   ####|#.@$   #|#    ###|########", "dead end")
EASY = drawn("#####|#@$.#|#####", "easy")


class Script:
    """Makes these moves, and then the last of them for ever."""

    def __init__(self, moves, deterministic=True):
        self.moves, self.deterministic = list(map("udlr".index, moves)), deterministic

    def reset(self, started):
        self.clock = np.where(started, 0, getattr(self, "clock", 0))

    def __call__(self, planes):
        self.clock += 1
        return np.take(self.moves, self.clock - 1, mode="clip")


def right(planes):
    return np.full(len(planes), 3)


def up(planes):
    return np.zeros(len(planes), int)


right.deterministic = up.deterministic = True


def played(level, moves, deterministic=True, **options):
    options = {"env": "python", "episodes": 1, "max_steps": len(moves)} | options
    return sa.evaluate(Script(moves, deterministic), level, **options).levels[0]


def is_solvable(grid):
    return sa.solve(sa.Level.from_grid(grid, "position"), optimal="pushes").status == "solved"


@pytest.mark.parametrize(
    ("moves", "deterministic", "failure", "fatal_move"),
    [
        ("rr", True, None, None),
        ("urdl", True, "deadlock", 2),
        ("rdrullr", True, "deadlock", 3),
        ("udu", True, "timeout", None),  # it has memory, so it might have gone on otherwise
        ("udu", False, "timeout", None),
        ("urr", True, "timeout", None),
    ],
)
def test_each_kind_of_failure(moves, deterministic, failure, fatal_move):
    level = played(ROOM, moves, deterministic)
    assert (level.failure, level.fatal_move) == (failure, fatal_move)


def test_only_a_policy_with_no_memory_and_no_chance_loops():
    assert sa.evaluate(up, ROOM, env="python", max_steps=3).levels[0].failure == "loop"


def test_a_level_is_impossible_once_the_search_has_passed_the_step_limit():
    level = sa.read_levels("10x10/valid")[0]
    found = sa.evaluate(up, level, env="python", max_steps=3, solver_seconds=1e-4).levels[0]
    assert (found.failure, found.best_moves) == ("impossible", None)


def test_a_slower_machine_gives_the_same_figures(monkeypatch):
    levels = sa.read_levels("10x10/valid")[:8]
    terms = {"env": "python", "episodes": 1, "solver_seconds": 0.01}
    usual = sa.evaluate("random", levels, **terms).levels
    monkeypatch.setattr("time.monotonic", itertools.count(step=1000).__next__)
    assert sa.evaluate("random", levels, **terms).levels == usual
    assert {one.best_moves is None for one in usual} == {True, False}


def test_longer_searches_stop_once_they_have_been_in_vain():
    needs, tried = [1, 8, 64, 99, 99, 64], []

    def search(level, seconds):
        tried.append((level, seconds))
        return seconds >= needs[level]

    found = in_rounds(search, bool, range(5), 64, 1, lambda _: None)
    assert (found, tried[-1]) == ({0: True, 1: True, 2: True, 3: False, 4: False}, (3, 64))


def test_a_level_that_no_agent_can_solve_is_not_blamed_on_this_one():
    boards = ("#####|#$@.#|#####", "#######|#.@$  #|##### #|#######", "#######|#@  $.#|#######")
    result = sa.evaluate(right, [*map(drawn, boards), EASY], env="python", max_steps=2)
    assert [level.failure for level in result.levels] == ["impossible"] * 3 + [None]
    assert {(level.fatal_move, level.rescue) for level in result.levels} == {(None, None)}
    assert result.solve_rate == result.to_dict()["ceiling"] == result.random.ceiling == 0.25
    assert "The ceiling is 25.0%" in repr(result)


@pytest.fixture
def giving_up(monkeypatch):
    for method in ("solve", "rescue"):
        gave_up = Solution("gave-up", None, None, None, 0)
        monkeypatch.setattr(Game, method, lambda *_, answer=gave_up, **__: answer)


def test_a_position_that_the_solver_leaves_undecided_is_said_to_be(request, tmp_path):
    assert not played(ROOM, "udu").undecided
    request.getfixturevalue("giving_up")
    result = sa.evaluate(up, ROOM, env="python", report=tmp_path / "page.html").to_dict()
    assert (result["levels"][0]["undecided"], result["levels"][0]["rescue"]) == (True, None)
    assert "undecided in 1 lost level" in result["notes"][-1]
    page = (tmp_path / "page.html").read_text("utf-8")
    assert result["notes"][-1] in page
    assert "whether a solution was left is undecided" in page


@pytest.mark.usefixtures("giving_up")
def test_a_solver_that_gives_up_or_is_not_asked_leaves_the_fatal_move_open():
    for options in ({}, {"diagnose": False}, {"solver_seconds": 0}):
        level = played(ROOM, "urdl", **options)
        assert (level.failure, level.fatal_move) == ("deadlock", None)
    assert level.optimal is None


def test_the_search_for_a_fatal_move_falls_back_on_any_solution(monkeypatch):
    monkeypatch.setattr(search, "advance", lambda *_: search.SPENT)  # the optimal search gives up
    level = played(ROOM, "urdl")
    assert (level.failure, level.fatal_move, level.optimal) == ("deadlock", 2, None)
    assert "$" not in level.rescue_frames[-1]


def test_every_diagnosis_agrees_with_solving_each_position():
    levels = sa.read_levels("7x7/valid")[:60]
    terms = {"env": "python", "episodes": 1, "max_steps": 25, "mask": "deadlock"}
    results = sa.evaluate("random", levels, **terms).levels
    unaided = sa.evaluate("random", levels, diagnose=False, **terms).levels
    for level, result in zip(levels, results, strict=True):
        grids = replay(level, result.trace)
        pushes = [n for n, letter in enumerate(result.trace) if letter.isupper()]
        fatal = next((n for n in pushes if not is_solvable(grids[n + 1])), None)
        assert (result.fatal_move, result.failure == "deadlock") == (fatal, fatal is not None)
        assert result.trace == trace_of(level, map("udlr".index, result.trace.lower()))
        if result.failure:
            rescued = replay(level, result.trace[:fatal] + result.rescue)[-1]
            assert sa.Level.from_grid(rescued, "end").starts_solved
    missed = [
        one.fatal_move
        for one, bare in zip(results, unaided, strict=True)
        if one.failure != bare.failure
    ]
    assert missed, "the detector alone should miss some of these"


def test_the_shares_and_the_rates_by_kind_of_level_are_shown():
    result = sa.evaluate(right, [EASY, ROOM, DEAD_END], env="python", max_steps=10)
    assert result.to_dict()["failures"] == {
        "deadlock": 1 / 3,
        "loop": 0,
        "timeout": 0,
        "impossible": 0,
    }
    assert result.blocked_share == pytest.approx(0.7 / 3)
    rows = [" ".join(line.split()) for line in repr(result).splitlines()]
    assert "right 33.3% 0.0% 0.0% 23.3%" in rows
    assert any(row.startswith("1 3 66.7%") for row in rows)  # by boxes
    assert any(row.startswith("2 1 100.0%") for row in rows)  # by the best solution


def test_many_values_make_a_few_ranges():
    groups = groups_of([None, *range(1, 13)])
    assert list(groups) == ["1-2", "3-4", "5-6", "7-8", "9-10", "11-12", "unknown"]
    assert (groups["3-4"], groups_of([None])) == ([3, 4], {})


@pytest.fixture
def watch(tmp_path):
    lost = drawn("######|#    #|#@$  #|# .  #|#    #|######", "lost")
    sa.write_levels(tmp_path / "levels.txt", [*[EASY] * 40, lost, ROOM])

    def run(policy, *flags):
        terms = ("--maps", tmp_path / "levels.txt", "--failures", "--pace", 0)
        return command("watch", f"{__file__}:{policy}", *terms, *flags).stdout

    return run


def test_watch_shows_only_failures_and_marks_the_fatal_push(watch, tmp_path):
    printed = watch("right", "--env", "python")
    assert "easy" not in printed
    assert "room" not in printed
    assert "R[R]\nlost: deadlock: move 2, a push right, is fatal" in printed
    assert "loop: move 1 changes nothing" in watch("up", "--env", "python", "--count", 1)
    assert "solved every level" in watch("right", "--env", "python", "--first", 42)
    watch("right", "--env", "python", "--gif", tmp_path / "lost.gif")
    with Image.open(tmp_path / "lost.gif") as gif:
        reds = []
        for frame in (0, gif.n_frames - 1):
            gif.seek(frame)
            red, green, _ = np.asarray(gif.convert("RGB")).T
            reds.append(((red > 245) & (green < 75)).sum())
    assert reds[1] > reds[0] + 500


def test_watch_shows_the_solver(tmp_path):
    sa.write_levels(maps := tmp_path / "levels.txt", [ROOM, drawn("#####|#$@.#|#####", "lost")])
    arguments = ("watch", "solver", "--maps", maps, "--env", "python", "--pace", 0)
    printed = command(*arguments).stdout
    assert "RR\nroom: solved after 2 moves" in printed
    assert "lost: unsolvable" in printed
    with pytest.raises(sa.SokobanError, match="takes no --failures"):
        command(*arguments, "--failures")


def test_failures_are_shown_in_the_editor(watch, player, editor_port, monkeypatch):
    listening = threading.Event()
    monkeypatch.setattr(link, "print", lambda *_, **__: listening.set(), raising=False)

    def press_play():
        assert listening.wait(60)
        stand_in = [find_executable(player), "--mlagents-port", str(editor_port)]
        return subprocess.run(stand_in, capture_output=True, timeout=120)

    with ThreadPoolExecutor() as pool:
        pressed = pool.submit(press_play)
        assert watch("right", "--env", "editor").startswith("lost: deadlock")
    assert pressed.result().returncode == 0


def test_compare_pairs_the_levels(tmp_path):
    tall = drawn("###|#.#|#$#|#@#|###", "tall")
    sa.write_levels(tmp_path / "levels.txt", [*[EASY] * 30, tall, DEAD_END])
    models = [f"{__file__}:{name}" for name in ("right", "up", "up")]
    arguments = ("compare", *models, "--maps", tmp_path / "levels.txt", "--env", "python")
    better, _, same = json.loads(command(*arguments, "--json").stdout)["differences"]
    assert (better["solve_rate"], len(better["only_a"]), better["only_b"]) == (
        29 / 32,
        30,
        ["tall"],
    )
    assert 0.5 < better["intervals"]["solve_rate"][0] < 29 / 32
    assert same["intervals"]["solve_rate"][0] < same["solve_rate"] == 0
    text = repr(sa.compare({"A": up, "B": right}, tmp_path / "levels.txt", env="python"))
    assert "B solves more than A.\n  Solved only by A, 1 level: tall." in text
    with pytest.raises(sa.SokobanError, match="two or more"):
        sa.compare("random", EASY)


@pytest.mark.parametrize(("levels", "only_a", "only_b"), [(20, 0.1, 0), (100, 0.2, 0.1)])
def test_a_paired_interval_covers_the_truth(levels, only_a, only_b):
    chances = [only_a, only_b, 1 - only_a - only_b]
    samples = np.random.default_rng(0).choice([1, -1, 0], (1000, levels), p=chances)
    low, high = np.array([difference_interval(sample, 0 * sample) for sample in samples]).T
    assert np.mean((low <= only_a - only_b) & (only_a - only_b <= high)) > 0.93
    assert np.mean(high - low) < 2.5 / levels**0.5
