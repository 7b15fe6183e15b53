import json
import signal
import subprocess
import sys
import threading
import time
import tracemalloc

import numpy as np
import pytest

import sokoban_agents as sa
from sokoban_agents import solving
from sokoban_agents.cli import screen
from sokoban_agents.envs.game import Game
from sokoban_agents.game.traces import replay
from sokoban_agents.levels import BOX, GOAL, PLAYER, WALL, Level
from sokoban_agents.parallel import is_abandoned
from sokoban_agents.solver.fess.portfolio import RECIPES, solve_any
from sokoban_agents.solver.fess.values import Weights
from sokoban_agents.solver.solve import spell
from support import command, drawn

WAREHOUSE = drawn(
    """
    ####################
    #      #     #     #
    # $ $  #  $    ....#
    #  $ $    $    ....#
    # $  $ #  $    ....#
    #   $  ## ####     #
    ### ####   #########
      #  $   $ #
      #   @    #
      ##########
    """,
    "warehouse",
)


@pytest.fixture(autouse=True)
def brief_shortening(monkeypatch):
    monkeypatch.setattr("sokoban_agents.solver.shortening._LEAST_GAIN", 1)


def solves(level, letters):
    return not (replay(level, letters)[-1] & (BOX | GOAL) == BOX).any()


def open_room(side, boxes):
    grid = np.pad(np.zeros((side - 2, side - 2), np.uint8), 1, constant_values=WALL)
    grid[1, 1] = PLAYER
    grid[3, 3 : 3 + 2 * boxes : 2], grid[-3, 3 : 3 + 2 * boxes : 2] = BOX, GOAL
    return Level.from_grid(grid, "open")


def test_it_solves_what_the_optimal_search_gives_up_on_and_wastes_no_walking():
    assert sa.solve(WAREHOUSE, "pushes", max_expansions=300).status == "gave-up"
    found = sa.solve(WAREHOUSE, "none", max_expansions=300, max_seconds=60)
    assert solves(WAREHOUSE, found.solution)
    assert (found.moves, found.optimal) == (len(found.solution), False)
    assert found.moves < solve_any(WAREHOUSE, 60).moves
    assert found == Game().solve(WAREHOUSE, optimal="none", max_seconds=60)

    grids = replay(WAREHOUSE, found.solution)
    pushes = [
        (int(np.argmax(grids[move + 1] & PLAYER)), "UDLR".index(letter))
        for move, letter in enumerate(found.solution)
        if letter.isupper()
    ]
    assert len(spell(WAREHOUSE.grid, pushes)) == found.moves


@pytest.mark.parametrize("recipes", [(), *((recipe,) for recipe in RECIPES)])
def test_each_strategy_can_solve_a_level_by_itself(recipes):
    found = solve_any(WAREHOUSE, 60, max_expansions=3000, recipes=recipes, learned=not recipes)
    assert solves(WAREHOUSE, found.solution)


@pytest.mark.parametrize(
    ("picture", "status", "solution"),
    [
        ("####|#@*#|####", "solved", ""),
        ("#######|#@$ ..#|#######", "solved", "RR"),
        ("#######|#*@$ .#|#######", "solved", "RR"),
        ("#####|#.@$#|#####", "unsolvable", None),
        ("########|#   ####|#@.  $ #|#   ####|########", "unsolvable", None),
    ],
)
def test_the_smallest_cases(picture, status, solution):
    found = sa.solve(drawn(picture), "none")
    assert (found.status, found.solution) == (status, solution)


def test_a_wrong_solution_is_never_returned(monkeypatch):
    monkeypatch.setattr("sokoban_agents.solver.fess.portfolio._spelt", lambda *_: "R")
    with pytest.raises(AssertionError, match="does not solve"):
        sa.solve(drawn("######|#@$ .#|######"), "none")


def test_it_stops_at_each_limit():
    assert sa.solve(WAREHOUSE, "none", max_expansions=5).expansions == 5
    assert sa.solve(WAREHOUSE, "none", max_seconds=1e-9).status == "gave-up"
    assert sa.solve(open_room(150, 40), "none", max_memory=1).status == "gave-up"


def test_its_memory_stays_within_the_limit_in_a_search_that_goes_nowhere():
    misleading = Weights((0.0,) * 6, (-1.0, *(0.0,) * 7))
    solve_any(WAREHOUSE)
    tracemalloc.start()
    try:
        found = solve_any(WAREHOUSE, 600, 3_000_000, recipes=(), weights=misleading)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert (found.status, found.expansions > 100) == ("gave-up", True)
    assert peak < 1.1 * 3_000_000


@pytest.mark.parametrize(("side", "boxes"), [(100, 20), (255, 20)])
def test_the_largest_levels_are_taken(side, boxes):
    found = solve_any(open_room(side, boxes), 600, max_expansions=60)
    assert found.status == ("solved" if side == 100 else "gave-up")


def test_the_command_names_the_option_and_its_json_says_what_is_optimal(tmp_path):
    sa.write_levels(maps := tmp_path / "maps.txt", [drawn("#####|#@$.#|#####"), WAREHOUSE])
    assert "--optimal none" in command("solve", maps, "--max-expansions", 50).stdout
    for flags, expected in (([], [True, False]), (["--optimal", "none"], [False, False])):
        said = command("solve", maps, "--json", "--max-expansions", 5, *flags).stdout
        assert [level["optimal"] for level in json.loads(said)["levels"]] == expected


def test_ctrl_c_keeps_what_was_solved(tmp_path, monkeypatch):
    easy = drawn("#####|#@$.#|#####")
    sa.write_levels(maps := tmp_path / "maps.txt", [easy, WAREHOUSE])

    def interrupted(level, **limits):
        if level.board != easy.board:
            signal.raise_signal(signal.SIGINT)
        return solve_any(level, **limits)

    monkeypatch.setattr(solving, "solve_short", interrupted)
    result = command("solve", maps, "--optimal", "none", "--json")
    assert result.exit_code == 130
    assert [level["solution"] for level in json.loads(result.stdout)["levels"]] == ["R"]
    assert "after 1 of 2 levels" in result.stderr
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt) as stop:
        sa.solve(maps, "none")
    signal.signal(signal.SIGINT, before)
    assert stop.value.solutions.solution == "R"


def test_ctrl_c_keeps_the_levels_that_other_jobs_finished_behind_a_slow_one():
    levels, told = [WAREHOUSE, *sa.read_levels("5x5/test")[:3]], []

    def search(level):
        while level is WAREHOUSE and not is_abandoned():
            time.sleep(0.01)
        return sa.solve(level, max_expansions=100)

    def show(share, _words):
        if share == 3 / 4:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt) as stop:
        solving.solve_each(
            solving.Solver(search), levels, 2, show, lambda level, _: told.append(level)
        )
    signal.signal(signal.SIGINT, before)
    assert told == stop.value.solutions.levels == levels[1:]


def test_a_hint_falls_back_on_it(monkeypatch):
    monkeypatch.setattr("sokoban_agents.envs.game._SHARE_FOR_THE_FEWEST", 1e-3)
    assert solves(WAREHOUSE, screen.Play(Game(), [WAREHOUSE]).hint().solution)


def test_a_dataset_falls_back_on_it_on_request(tmp_path, monkeypatch):
    monkeypatch.setattr("sokoban_agents.envs.game._SHARE_FOR_THE_FEWEST", 1e-3)
    small = sa.read_levels("7x7/valid")[0]
    sa.write_levels(maps := tmp_path / "maps.txt", [small, WAREHOUSE])
    out = tmp_path / "solutions.jsonl"
    command(
        "dataset", maps, "--format", "jsonl", "--out", out, "--optimal", "none", "--max-seconds", 60
    )
    first, second = (json.loads(line)["solution"] for line in out.read_text().splitlines())
    assert first == sa.solve(small).solution
    assert solves(WAREHOUSE, second)
    assert len(second) < solve_any(WAREHOUSE, 60).moves


COMPILED_LATE = """
import gc
import sokoban_agents as sa
from sokoban_agents.jit import _Kernel
from sokoban_agents.solver import shortening
from sokoban_agents.solver.fess.portfolio import compile_kernels, solve_short

def compiled():
    kernels = [one for one in gc.get_objects() if type(one) is _Kernel]
    return {one.__name__: len(one.signatures) for one in kernels if ".solver" in one.__module__}

levels = [*sa.read_levels(input().replace("|", "\\n")), *sa.read_levels("mixed/valid")[::10]]
shortening._FRUITLESS_WORK = 0
compile_kernels()
before = compiled()
for level in levels:
    solve_short(level, 600, max_expansions=3000)
print(sum(before.values()) > 0, [name for name, now in compiled().items() if now != before[name]])
"""


@pytest.mark.opt_in
def test_no_level_spends_its_time_on_compiling():
    board = WAREHOUSE.board.replace("\n", "|")
    said = subprocess.check_output([sys.executable, "-c", COMPILED_LATE], input=board, text=True)
    assert said == "True []\n"
