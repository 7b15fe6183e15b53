import os
import re
import subprocess
import sys

import pytest

from sokoban_agents.imports import LEFT_OUT
from support import ROOT

SLIM = ROOT / "python" / "slim"
WHAT_THE_SLIM_ONE_DOES = """
import sys
import sokoban_agents as sa
from sokoban_agents import *
from sokoban_agents.cli.main import main

levels = sa.generate_levels(2, size=5, boxes=1)
assert all(found.solution for found in sa.solve(levels))
assert sa.make("5x5/train").reset()[0].shape == (4, 5, 5)
assert levels[0]._repr_png_()
print(sa.evaluate(lambda planes: [0] * len(planes), levels, max_steps=5))
for call in (lambda: sa.train("sarsa"), lambda: sa.load_model("default")):
    try:
        call()
    except sa.SokobanError as error:
        print(error)
for sys.argv[1:] in (["demo"], ["study", "thesis"], ["report", "."], ["export", "random"]):
    try:
        main()
    except SystemExit as error:
        print(error)
"""


def check_the_slim_one(python, folder, first=""):
    script = first + WHAT_THE_SLIM_ONE_DOES
    printed = subprocess.check_output([python, "-c", script], cwd=folder, text=True).splitlines()
    assert "2 levels on the Python mirror" in printed[0]
    assert [line for line in printed[-6:] if "Install the full sokoban-agents" not in line] == []
    assert not list(folder.iterdir())


def dependencies(project):
    listed = re.search(r"dependencies = \[(.*?)\n]", (project / "pyproject.toml").read_text(), re.S)
    return set(re.findall(r'"(.+?)"', listed[1]))


def test_the_slim_distribution_is_the_full_one_less_what_it_knows_to_be_missing():
    assert dependencies(SLIM) < dependencies(ROOT)
    assert {one.partition(">")[0] for one in dependencies(ROOT) - dependencies(SLIM)} == LEFT_OUT


def test_without_those_the_core_works_and_the_rest_says_what_to_install(tmp_path):
    hiding = f"import sys; sys.modules |= dict.fromkeys({[*LEFT_OUT, 'mlagents_envs']})"
    check_the_slim_one(sys.executable, tmp_path, hiding)


def test_an_installed_wheel_trains_and_reports_outside_the_checkout(tmp_path):
    pip = [sys.executable, "-m", "pip", "--quiet"]
    offline = ["--no-deps", "--no-index", "--no-build-isolation"]
    subprocess.run([*pip, "wheel", *offline, "--wheel-dir", tmp_path, ROOT], check=True)
    [wheel] = tmp_path.glob("*.whl")
    subprocess.run([*pip, "install", *offline, "--target", tmp_path / "site", wheel], check=True)
    script = """
import sokoban_agents as sa
run = sa.train("q_learning", maps="5x5/test", settings={"training.steps": 100})
result = sa.evaluate(run, "5x5/test", report="page.html", episodes=1, solver_seconds=0)
print(sa.__file__, result.seen_levels, sa.load_model("default").label)
"""
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site"), "NUMBA_OPT": "0"}
    printed = subprocess.check_output(
        [sys.executable, "-c", script], cwd=tmp_path, env=environment, text=True
    )
    assert printed.startswith(str(tmp_path / "site"))
    assert printed.endswith(" 10 imitation (taught by a solver)\n")
    assert "5x5/test" in (tmp_path / "page.html").read_text()


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """Install a project in a new environment. SOKOBAN_TEST_PYTHON chooses another Python."""
    monkeypatch.delenv("PYTHONPATH", raising=False)
    programs = tmp_path / "env" / ("Scripts" if os.name == "nt" else "bin")

    def install(project, form, *venv_options):
        python = os.environ.get("SOKOBAN_TEST_PYTHON", sys.executable)
        subprocess.run([python, "-m", "venv", *venv_options, tmp_path / "env"], check=True)
        source = f"git+{ROOT.as_uri()}" + ("#subdirectory=python/slim" if project == SLIM else "")
        if form == "wheel":
            subprocess.run(
                [programs / "pip", "wheel", "--no-deps", "-w", tmp_path, project], check=True
            )
            [source] = tmp_path.glob("*.whl")
        subprocess.run([programs / "pip", "install", source], check=True)
        (tmp_path / "elsewhere").mkdir()
        return programs, tmp_path / "elsewhere"

    return install


@pytest.mark.opt_in
@pytest.mark.parametrize("form", ["wheel", "git"])
def test_the_full_package_runs_the_demo_outside_the_checkout(installed, form):
    programs, folder = installed(ROOT, form, "--system-site-packages")
    demo = [programs / "sokoban", "demo", "--steps", "5000", "--env", "python"]
    assert "random play solves" in subprocess.check_output(demo, cwd=folder, text=True)
    assert (folder / "results" / "demo" / "report.html").exists()


@pytest.mark.opt_in
@pytest.mark.parametrize("form", ["wheel", "git"])
def test_the_slim_package_works_outside_the_checkout(installed, form):
    programs, folder = installed(SLIM, form)
    listed = subprocess.check_output([programs / "pip", "list", "--format=freeze"], text=True)
    assert len(listed.split()) <= 25
    assert "torch" not in listed
    check_the_slim_one(programs / "python", folder)
