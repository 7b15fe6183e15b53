"""Train, evaluate, export and watch, as a user types them."""

import json
import re
import shlex
import signal
import subprocess
import sys

import pytest
from PIL import Image

from sokoban_agents.cli.main import main
from sokoban_agents.errors import SokobanError
from sokoban_agents.training.loop import AgentTrainer
from support import command as run
from support import refusal, sokoban
from training_support import ONE_PUSH, level_file


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A folder with an awkward name, holding `levels.txt` and the run `results/sarsa`."""
    folder = tmp_path / "Zoë's [red] levels"
    folder.mkdir()
    monkeypatch.chdir(folder)
    maps = level_file(folder, f"; [bold]first\n{ONE_PUSH}")
    result = run("train", "sarsa", "--maps", maps, "--env", "python")
    assert "Mastered 1 of 1" in result.stdout
    assert "the Python mirror" in result.stderr
    return folder


def test_evaluate_prints_one_json_object_and_warns_of_a_leak(folder, player):
    result = run("evaluate", folder / "results/sarsa", "--maps", "levels.txt", "--json")
    printed = json.loads(result.stdout)
    assert [printed[key] for key in ("solve_rate", "win_rate", "pooled_win_rate")] == [1, 1, 1]
    assert [(level["name"], level["trace"]) for level in printed["levels"]] == [
        ("[bold]first", "R")
    ]
    assert printed["env"] == player
    assert printed["random"]["win_rate"] < 1
    assert "1 of these 1 levels overlap" in result.stderr


@pytest.mark.usefixtures("folder")
def test_evaluate_shows_random_play_beside_the_model():
    rows = run("evaluate", "results/sarsa", "--maps", "5x5/test", "--env", "python").stdout
    assert [row.split()[0] for row in rows.splitlines() if "% " in row][:2] == ["sarsa", "random"]
    assert "move ratio" in rows


def test_export_never_replaces_another_model_unasked(folder):
    exported = folder / "results/sarsa/Sokoban.onnx"
    content = exported.read_bytes()
    exported.write_bytes(b"mine")
    with pytest.raises(SokobanError, match="--force"):
        run("export", "results/sarsa")
    assert exported.read_bytes() == b"mine"
    run("export", "results/sarsa", "--force")
    assert exported.read_bytes() == content


def test_watch_shows_the_moves_and_writes_a_gif(folder, player):
    shown = run("watch", "results/sarsa", "--maps", "levels.txt", "--env", player).stdout
    assert f"{ONE_PUSH}\nR\n[bold]first: solved after 1 move" in shown
    run("watch", "results/sarsa", "--maps", "5x5/test", "--count", 2, "--gif", "two.gif")
    with Image.open(folder / "two.gif") as gif:
        assert gif.n_frames > 4


def test_mistakes_get_a_line_and_leave_nothing_behind(folder):
    (folder / "open.txt").write_text("#####\n#@$. \n#####\n")
    assert "Did you mean 'alpha'" in refusal(
        sokoban("train", "sarsa", "--set", "hyperparameters.alfa=1")
    )
    assert "open.txt, line 2" in refusal(sokoban("train", "sarsa", "--maps", "open.txt"))
    assert "--maps" in refusal(sokoban("evaluate", "random"))
    assert [path.name for path in (folder / "results").iterdir()] == ["sarsa"]


def test_outputs_never_replace_a_file_unasked(folder):
    watch = ("watch", "results/sarsa", "--maps", "levels.txt", "--env", "python", "--gif")
    (folder / "mine.gif").write_text("mine")
    table = (folder / "results/sarsa/Sokoban.pkl").read_bytes()
    for arguments, message in [
        ((*watch, "mine.gif"), "--force"),
        ((*watch, "mine.gif/one.gif"), "a folder is needed"),
        (("report", "results/sarsa", "--output", "mine.gif"), "a folder is needed"),
        (("train", "sarsa", "--results-dir", "mine.gif"), "a folder is needed"),
        (("export", "results/sarsa", "-o", "results/sarsa/Sokoban.pkl", "--force"), r"in \.onnx"),
    ]:
        with pytest.raises(SokobanError, match=message):
            run(*arguments)
    assert (folder / "mine.gif").read_text() == "mine"
    assert (folder / "results/sarsa/Sokoban.pkl").read_bytes() == table
    run(*watch, "mine.gif", "--force")
    assert (folder / "mine.gif").read_bytes().startswith(b"GIF")


def test_the_printed_command_resumes_an_interrupted_run(folder, monkeypatch):
    where = ("--run-id", "Zoë's $HOME", "--results-dir", "far away")
    with monkeypatch.context() as patch:
        patch.setattr(AgentTrainer, "advance", lambda *_: signal.raise_signal(signal.SIGINT))
        stopped = run("train", "sarsa", "--maps", "levels.txt", "--env", "python", *where)
    command = stopped.stderr.splitlines()[-1]
    assert "'far away/" in command  # in double quotes, a shell would expand $HOME
    assert "Mastered 1 of 1" in run(*shlex.split(command)[1:]).stdout
    assert (folder / "far away/Zoë's $HOME/Sokoban.pkl").exists()


def test_resuming_never_starts_afresh_over_saved_work(folder):
    (folder / "results/sarsa/checkpoint.pkl").unlink()
    with pytest.raises(SokobanError, match=r"no checkpoint\.pkl"):
        run("train", "results/sarsa/configuration.yaml", "--resume")
    (folder / "results/sarsa/configuration.yaml").unlink()
    with pytest.raises(SokobanError, match="no run at"):
        run("train", "sarsa", "--resume", "--env", "python")


@pytest.mark.usefixtures("folder")
def test_a_run_of_random_play_is_random_play():
    run("train", "random", "--maps", "levels.txt", "--env", "python", "--set", "training.steps=9")
    trial = ("--maps", "deadlock/room07", "--env", "python", "--greedy", "--json")
    assert (
        json.loads(run("evaluate", "results/random", *trial).stdout)["levels"]
        == (json.loads(run("evaluate", "random", *trial).stdout)["levels"])
    )


def test_a_model_knows_its_rooms_without_its_runs_list_of_them(folder):
    (folder / "results/sarsa/rooms.txt").unlink()
    result = run("evaluate", "results/sarsa", "--maps", "levels.txt", "--env", "python", "--json")
    assert json.loads(result.stdout)["seen_levels"] == 1


def test_a_loss_that_is_no_number_is_reported_once(folder, monkeypatch, caplog):
    monkeypatch.setattr("sokoban_agents.agents.tabular.Sarsa.learn", lambda *_: float("nan"))
    run("train", "sarsa", "--maps", "levels.txt", "--env", "python", "--set", "training.steps=99")
    assert caplog.text.count("diverged") == 1


def test_a_refusal_prints_no_control_characters(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["sokoban", "solve", "red\x1b[31m.txt"])
    with pytest.raises(SystemExit, match=r"no level file at 'red \[31m"):
        main()


def test_running_out_of_memory_is_a_refusal(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["sokoban", "solve", "5x5/test"])
    monkeypatch.setattr("sokoban_agents.levels.read_levels", lambda *_, **__: bytes(2**62))
    with pytest.raises(SystemExit, match="not enough memory"):
        main()


def test_ctrl_c_while_the_program_loads_gives_no_traceback():
    script = """
import runpy, sys
class Impatient:
    def find_spec(self, name, *_):
        if name in ("gymnasium", "numpy", "typer"):
            raise KeyboardInterrupt
sys.meta_path.insert(0, Impatient())
runpy.run_module("sokoban_agents", run_name="__main__")
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (130, "")


def test_help_loads_nothing_heavy():
    script = "import sys, sokoban_agents.cli.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numba", "torch", "onnx", "pydantic", "matplotlib", "scipy"} & set(loaded)


def test_the_demo_ends_on_the_unseen_maps_and_its_report(tmp_path):
    printed = run("demo", "--env", "python", "--steps", 64, "--results-dir", tmp_path).stdout
    *_, report = printed.splitlines()
    assert re.search(r"^5x5/unseen: dqn \(demo\) solves .+ random play", printed, re.MULTILINE)
    assert report == f"Report: {tmp_path / 'demo' / 'report.html'}"
    assert (tmp_path / "demo" / "report.html").exists()
