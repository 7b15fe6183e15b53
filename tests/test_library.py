"""The top-level names, as a notebook or a script uses them."""

import inspect
import io
import json
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

import sokoban_agents as sa
from sokoban_agents import progress
from sokoban_agents.agents.tabular import QLearning
from sokoban_agents.training.loop import AgentTrainer
from support import ROOT, command
from training_support import ONE_PUSH, ROUND_THE_BOX

BRIEF = {"training": {"schedule": "random", "steps": 300}}


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def right(observations):
    return np.full(len(observations), 3)


def test_every_name_is_there_with_its_docstring_and_types():
    for name in set(dir(sa)) - {"__version__"}:
        found = getattr(sa, name)
        assert inspect.getdoc(found), name
        if inspect.isfunction(found):
            assert inspect.signature(found).parameters.keys() < found.__annotations__.keys(), name
    assert not hasattr(sa, "trian")


def test_the_version_is_one_everywhere():
    assert command("--version").stdout == f"sokoban-agents {sa.__version__}\n"
    for project in (ROOT, ROOT / "python" / "slim"):
        assert f'\nversion = "{sa.__version__}"\n' in (project / "pyproject.toml").read_text()


@pytest.mark.parametrize("order", ["sokoban_agents, gymnasium", "gymnasium, sokoban_agents"])
def test_the_environment_is_registered_whichever_is_imported_first(order):
    script = f"import sys, {order}; gymnasium.spec('SokobanAgents/Sokoban-v0'); print(*sys.modules)"
    assert "numba" not in subprocess.check_output([sys.executable, "-c", script], text=True).split()


def test_training_and_evaluating_work_off_the_main_thread_and_print_nothing(capfd):
    def work():
        run = sa.train("q_learning", maps="5x5/test", env="python", run_id="first", settings=BRIEF)
        return run, sa.evaluate(sa.load_model(run.model), maps="5x5/test", env="python")

    with ThreadPoolExecutor() as pool:
        run, result = pool.submit(work).result()
    assert capfd.readouterr() == ("", "")
    assert run.model.as_posix() == "results/first/Sokoban.pkl"
    assert "300 steps" in repr(run)
    assert "10 of these 10 levels overlap" in repr(result)
    printed = command("evaluate", run.folder, "--maps=5x5/test", "--env=python", "--json").stdout
    assert result.to_dict() == json.loads(printed)
    assert result.solve_rate == result.to_dict()["solve_rate"]


def test_a_class_of_ones_own_trains_on_levels_with_no_file_and_resumes():
    class Mine(QLearning):
        pass

    levels = [ONE_PUSH, sa.Level("round", ROUND_THE_BOX)]
    run = sa.train(Mine, maps=iter(levels), env="python", seed=np.int64(1), settings=BRIEF)
    assert (run.folder.name, run.summary["levels"]) == ("Mine", 2)
    moved = run.folder.rename("moved")
    longer = sa.train(moved / "configuration.yaml", resume=True, settings={"training.steps": 500})
    assert (longer.folder, longer.summary["steps"]) == (moved, 500)
    assert sa.evaluate(longer, levels, env="python").seen_levels == 2


def test_ctrl_c_saves_the_run_and_says_how_to_carry_on(monkeypatch, tmp_path):
    monkeypatch.setattr(AgentTrainer, "advance", lambda *_: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt, match="--resume"):
        sa.train("sarsa", maps=ONE_PUSH, env="python")
    assert (tmp_path / "results/sarsa/checkpoint.pkl").exists()


def test_a_function_is_evaluated_beside_random_play():
    result = sa.evaluate(right, [ONE_PUSH, ROUND_THE_BOX], env="python", max_steps=3)
    assert (result.solve_rate, [level.trace for level in result.levels]) == (0.5, ["R", "rrr"])
    assert 0 < result.random.solve_rate < 0.5


def test_solve_gives_a_solution_for_a_level_and_a_list_for_the_rest():
    assert sa.solve(sa.Level("one", ONE_PUSH)).solution == sa.solve(ONE_PUSH).solution == "R"
    found = sa.solve("5x5/test", optimal="pushes")
    assert found.to_dict() == json.loads(
        command("solve", "5x5/test", "--optimal=pushes", "--json").stdout
    )
    assert repr(found).startswith("Solved 10 of 10")


@pytest.mark.parametrize("model", [None, "default"])
def test_no_expansions_means_none(model):
    found = sa.solve(ROUND_THE_BOX, model=model, max_expansions=0)
    assert (found.status, found.expansions) == ("gave-up", 0)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: sa.train(7), "a subclass of Agent, not int"),
        (lambda: sa.train(sa.Agent), "still has to define: act, learn, policy"),
        (lambda: sa.train("sarsa", settings=["seed=1"]), "settings is a dict"),
        (lambda: sa.train("sarsa", settings={"training.step": 1}), "Did you mean 'steps'"),
        (lambda: sa.train("sarsa", env=3), "env"),
        (lambda: sa.evaluate(None, ONE_PUSH), "not NoneType"),
        (lambda: sa.evaluate("random", ONE_PUSH, solver_seconds=-1), "solver_seconds"),
        (lambda: sa.evaluate(lambda _: 3, ONE_PUSH, env="python"), "for each of 20"),
        (lambda: sa.solve(ONE_PUSH, optimal="steps"), "'pushes' or 'none'"),
        (lambda: sa.solve(ONE_PUSH, max_expansions=-1), "max_expansions"),
        (lambda: sa.make_vec(2.5), "boards"),
    ],
)
def test_a_mistake_is_one_error_and_leaves_nothing(call, cause, tmp_path):
    with pytest.raises(sa.SokobanError, match=cause):
        call()
    assert not list(tmp_path.iterdir())


def test_a_notebook_gets_a_picture_and_tables_in_which_names_stay_text():
    level = sa.Level("<b>one</b>", ONE_PUSH)
    assert Image.open(io.BytesIO(level._repr_png_())).size == (160, 160)
    assert "<td>&lt;b&gt;one&lt;/b&gt;</td>" in sa.solve([level])._repr_html_()
    assert "<td>right</td><td>100.0%" in sa.evaluate(right, level, env="python")._repr_html_()


@pytest.mark.parametrize("wanted", [True, False])
def test_long_work_shows_a_bar_in_a_notebook(monkeypatch, capsys, wanted):
    monkeypatch.setitem(sys.modules, "ipykernel", None)
    monkeypatch.setattr(progress, "SECONDS_BEFORE_A_BAR", 0)
    sa.solve([ONE_PUSH, ONE_PUSH], progress=wanted)
    assert ("0% |" in capsys.readouterr().err) == wanted


def test_long_work_shows_its_progress_in_a_commands_log_and_work_within_it_does_not(monkeypatch):
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LOG_LINES", 0)
    assert "100% Solving. 10 of 10 levels" in command("solve", "5x5/test").stderr
    with progress.bar("Outer"), progress.bar("Inner") as inner:
        assert inner is progress.silence


def test_a_run_from_another_runs_config_outlives_that_runs_copy_of_the_levels():
    terms = {"env": "python", "settings": BRIEF}
    first = sa.train("sarsa", maps=ROUND_THE_BOX, run_id="first", **terms)
    second = sa.train(first.folder / "configuration.yaml", run_id="second", seed=4)
    sa.train("sarsa", run_id="first", force=True, **terms)
    longer = {"training.steps": 600}
    resumed = sa.train(second.folder / "configuration.yaml", resume=True, settings=longer)
    assert resumed.summary["steps"] == 600
