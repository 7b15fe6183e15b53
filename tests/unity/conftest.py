"""The project's real scripts and scene, run on the stand-ins in tests/csharp/UnityStandIns."""

import json
import runpy
import shutil
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock

from custom_games import change_game, copy_sources
from sokoban_agents.unity import editor as unity_editor
from sokoban_agents.unity.building import dotnet, find_dotnet
from support import ROOT, WITHOUT_COPIED_PACKAGES

ASSEMBLIES = ROOT / "tests/csharp/UnityAssemblies"
BUILT = shutil.ignore_patterns("bin", "obj")
SOURCES = [
    "tests/csharp/UnityStandIns/[EHMT]*/*.cs",
    "unity/HeadlessPlayer/Protocol/*.cs",
    "unity/SokobanProject/Assets/Sokoban/**/*.cs",
]


def copy_project(checkout):
    project = checkout / "unity/SokobanProject"
    for part in ("Assets", "Packages", "ProjectSettings"):
        shutil.copytree(
            ROOT / "unity/SokobanProject" / part, project / part, ignore=WITHOUT_COPIED_PACKAGES
        )
    return project


@pytest.fixture(scope="session")
def stand_in_unity():
    """The program that plays the editor's part, built unless it is newer than its sources."""
    output = ASSEMBLIES / "EditMode/bin/Debug/net10.0"
    output.mkdir(parents=True, exist_ok=True)
    stamp = output.parent / "built"
    with FileLock(output.parent / "lock"):
        edited = max(file.stat().st_mtime for files in SOURCES for file in ROOT.glob(files))
        if not stamp.exists() or stamp.stat().st_mtime < edited:
            runpy.run_path(ROOT / "scripts/check_csharp.py")["build"](ASSEMBLIES / "EditMode")
            stamp.touch()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DOTNET_ROOT", str(find_dotnet().parent))
        yield shutil.which("UnityStandIns", path=output)


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A copy of the Unity project, which the package takes for the checkout's."""
    monkeypatch.setattr(unity_editor, "CHECKOUT", tmp_path / "é clone")
    return copy_project(tmp_path / "é clone")


@pytest.fixture(scope="session")
def scene_player(stand_in_unity, tmp_path_factory):
    """The scene as a player, made by the project's own build script."""
    if sys.platform != "linux":
        pytest.skip("the stand-in editor makes only a Linux build")
    checkout = tmp_path_factory.mktemp("checkout")
    copy_project(checkout)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(unity_editor, "CHECKOUT", checkout)
        unity_editor.build_with_unity(stand_in_unity, checkout / "build")
    return str(checkout / "build/Sokoban")


@pytest.fixture(scope="session")
def stand_in_with_ice(stand_in_unity, tmp_path_factory):
    """That program with the Core of examples/ice.patch, which no other script needs to know of."""
    scratch = tmp_path_factory.mktemp("ice")
    copy_sources(scratch)
    change_game(scratch, "ice")
    project = shutil.copytree(ASSEMBLIES / "Core", scratch / "Core", ignore=BUILT)
    dotnet("build", "--output", scratch / "built", "--disable-build-servers", cwd=project)
    program = shutil.copytree(Path(stand_in_unity).parent, scratch / "editor")
    shutil.copy(scratch / "built/Sokoban.Core.dll", program)
    return program / Path(stand_in_unity).name


@pytest.fixture
def editor(stand_in_unity, project):
    """Opens the project in the stand-in editor. Errors that no test took from its log fail."""
    opened = []

    def open_editor(*arguments, program=stand_in_unity):
        opened.append(Editor([program, "-projectPath", project, *map(str, arguments)]))
        return opened[-1]

    yield open_editor
    for one in opened:
        one.process.kill()
        one.process.communicate()
    assert [error for one in opened for error in one.take_errors()] == []


@pytest.fixture
def batch_editor(stand_in_unity, project, monkeypatch):
    """The stand-in for our own batch runs to start, with ONNX Runtime behind it."""
    monkeypatch.setattr(
        unity_editor.subprocess, "call", lambda command, **_: Editor(command).finish()
    )
    return stand_in_unity


class Editor:
    """Works the editor as a user does, and keeps what is on its screen."""

    def __init__(self, command):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen(command, encoding="utf-8", **pipes)
        self.screen = {"log": []}
        self.decisions = []
        self._models = {}
        self._errors_taken = 0

    def do(self, *command):
        self.screen = self._run_models(self.ask(command))
        return self

    def ask(self, message):
        print(json.dumps(message), file=self.process.stdin, flush=True)
        return self._listen()

    def finish(self):
        """Runs models for an editor in batch mode until it exits, and gives its status."""
        self._run_models(self._listen())
        self.process.communicate()
        return self.process.returncode

    @contextmanager
    def killed_if_frozen(self, seconds=30):
        """So that a freeze fails its test, and does not hang the suite."""
        watchdog = threading.Timer(seconds, self.process.kill)
        watchdog.start()
        yield
        watchdog.cancel()

    def set(self, only=None, **inspector):
        return self.do("set", inspector, only)

    def play(self, **inspector):
        return self.set(**inspector).do("play")

    def open_areas(self):
        return self.do("menu", "Sokoban/Open Training Areas Scene")

    def wait(self, seconds):
        return self.do("wait", seconds)

    def press(self, keys):
        for key in keys.split():
            self.do("key", key)
        return self

    def click(self, text, which=0):
        buttons = [one for one in self.screen["labels"] if one["button"] and text in one["text"]]
        x, y, width, height = buttons[which]["area"]
        return self.do("click", [x + width / 2, y + height / 2])

    @property
    def texts(self):
        return [label["text"] for label in self.screen["labels"]]

    def figure(self, label):
        """The text that the overlay gives after `label`."""
        return self.texts[self.texts.index(label) + 1]

    def tiles(self, *names):
        return [(one["x"], one["y"]) for one in self.screen["tiles"] if one["name"] in names]

    def board(self):
        """The tiles as a level's text, with `|` between rows."""
        left = min(tile["x"] for tile in self.screen["tiles"])
        top = max(tile["y"] for tile in self.screen["tiles"])
        marks = {"Floor": " ", "Wall": "#", "Goal": ".", "Box": "$", "BoxOnGoal": "*", "Ice": "~"}
        rows = {}
        for tile in sorted(self.screen["tiles"], key=lambda tile: -tile["z"]):
            row = rows.setdefault(round(top - tile["y"]), {})
            column = round(tile["x"] - left)
            row[column] = marks.get(tile["name"], "+" if row.get(column) == "." else "@")
        return "|".join(
            "".join(row.get(column, " ") for column in range(max(row) + 1))
            for _, row in sorted(rows.items())
        )

    def take_errors(self):
        errors = [line for line in self.screen["log"] if line.startswith(("Error", "Exception"))]
        new, self._errors_taken = errors[self._errors_taken :], len(errors)
        return new

    def _listen(self):
        return json.loads(self.process.stdout.readline() or "{}")

    def _run_models(self, said):
        while "describe" in said or "choose" in said:
            said = self.ask(self._describe(said) if "describe" in said else self._act(said))
        return said

    def _describe(self, question):
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        file = question["describe"]
        if file not in self._models:
            self._models[file] = onnxruntime.InferenceSession(file, options)
        model = self._models[file]
        # As ML-Agents does, read the version by running the model on blanks.
        blanks = {one.name: np.zeros((1, *one.shape[1:]), "f") for one in model.get_inputs()}
        return {
            "version": int(model.run(["version_number"], blanks)[0].item()),
            "inputs": {
                one.name: [size if isinstance(size, int) else -1 for size in one.shape]
                for one in model.get_inputs()
            },
            "outputs": [one.name for one in model.get_outputs()],
        }

    def _act(self, question):
        output = "deterministic_" * question["deterministic"] + "discrete_actions"
        feed = {
            "obs_0": np.float32(question["observation"]).reshape(1, *question["shape"]),
            "action_masks": 1 - np.float32([question["forbidden"]]),
        }
        self.decisions.append(question)
        model = self._models[question["choose"]]
        shapes = {one.name: one.shape for one in model.get_inputs()}
        if "recurrent_in" not in shapes:
            return {"action": model.run([output], feed)[0].item()}
        feed["recurrent_in"] = np.float32([[question["memory"] or [0] * shapes["recurrent_in"][2]]])
        action, memory = model.run([output, "recurrent_out"], feed)
        return {"action": action.item(), "memory": memory[0, 0].tolist()}
