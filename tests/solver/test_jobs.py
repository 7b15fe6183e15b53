import json
import threading

import pytest

import sokoban_agents as sa
from sokoban_agents.parallel import in_order
from sokoban_agents.solver.solve import solve
from support import command, refusal, sokoban


@pytest.mark.parametrize("model", [None, "default"])
def test_more_jobs_give_the_same_solutions_in_the_same_order(model):
    levels = sa.read_levels("7x7/valid")[:12]
    assert sa.solve(levels, model=model, jobs=3) == sa.solve(levels, model=model)


def test_the_command_takes_jobs():
    one, two = (command("solve", "5x5/test", "--json", "--jobs", n).stdout for n in (1, 2))
    assert len(json.loads(two)["levels"]) == 10
    assert one == two
    assert "--jobs needs a whole number" in refusal(sokoban("solve", "5x5/test", "--jobs", 0))


@pytest.mark.parametrize("jobs", [0, -1, 257, 1.5, True, None, "2"])
def test_an_impossible_number_of_jobs_is_refused(jobs):
    with pytest.raises(sa.SokobanError, match="from 1 to 256"):
        sa.solve("5x5/test", jobs=jobs)


def test_jobs_run_side_by_side_and_a_long_list_keeps_its_order():
    meeting = threading.Barrier(2, timeout=30)  # which one thread alone could never pass

    def work(number):
        if number < 2:
            meeting.wait()
        return -number

    assert list(in_order(work, range(2000), 2)) == [-number for number in range(2000)]


def test_an_interruption_ends_the_searches_under_way():
    [endless] = sa.generate_levels(1, size=30, boxes=40, seed=0)
    searching, found = threading.Event(), []

    def work(level):
        if level is None:
            searching.wait(30)
            raise KeyboardInterrupt
        searching.set()
        found.append(solve(level, max_seconds=3600, max_expansions=10_000))

    with pytest.raises(KeyboardInterrupt):
        list(in_order(work, [None, endless], 2))
    assert [one.status for one in found] == ["gave-up"]
    assert found[0].expansions < 10_000


def test_more_jobs_give_the_same_evaluation():
    levels = sa.read_levels("7x7/valid")[:20]
    one, three = (sa.evaluate("random", levels, env="python", jobs=n) for n in (1, 3))
    assert any(level.fatal_move is not None for level in one.levels)
    assert one.to_dict() == three.to_dict()
    with pytest.raises(sa.SokobanError, match="--jobs"):
        sa.compare(["random", "random"], levels, env="python", jobs=0)


def test_more_jobs_give_the_same_dataset(tmp_path):
    for jobs in (1, 2):
        command(
            "dataset", "5x5/test", "--format=jsonl", "--out", tmp_path / f"{jobs}", "--jobs", jobs
        )
    assert len((tmp_path / "2").read_text().splitlines()) == 10
    assert (tmp_path / "1").read_bytes() == (tmp_path / "2").read_bytes()
