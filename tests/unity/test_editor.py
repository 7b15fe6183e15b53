"""Finding the editor and building with it, against a script that plays the editor's part."""

import json
import shlex
import shutil
import sys

import pytest

from sokoban_agents.errors import SokobanError
from sokoban_agents.unity import editor as unity_editor
from sokoban_agents.unity.editor import build_with_unity, find_editor, pinned_version, run_tests
from support import ROOT, WITHOUT_COPIED_PACKAGES

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's folders and names")


@pytest.fixture(autouse=True)
def checkout(tmp_path, monkeypatch):
    for part in ("unity/SokobanProject/ProjectSettings", "unity/SokobanProject/Packages"):
        shutil.copytree(ROOT / part, tmp_path / "é clone" / part, ignore=WITHOUT_COPIED_PACKAGES)
    monkeypatch.setattr(unity_editor, "CHECKOUT", tmp_path / "é clone")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("UNITY", raising=False)


def fake_editor(folder, log="", console="", status=0, builds=True, first=""):
    program = folder / "Editor" / "Unity"
    program.parent.mkdir(parents=True)
    script = program.with_suffix(".py")  # a #! line cannot name a Python with a space in its path
    program.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, str(script)])} "$@"\n')
    script.write_text(
        "import json, pathlib, sys\n"
        "after = lambda flag: pathlib.Path(sys.argv[sys.argv.index(flag) + 1])\n"
        f"{first}\n"
        f"after('-logFile').write_bytes({log.encode()!r} + b'\\xff')\n"
        f"print({console!r}, file=sys.stderr)\n"
        f"if {builds}: (after('-sokobanOutput') / 'Sokoban').write_text(json.dumps(sys.argv))\n"
        f"sys.exit({status})\n"
    )
    program.chmod(0o755)
    return program


def test_only_the_pinned_version_is_taken_from_the_hub(tmp_path):
    fake_editor(tmp_path / "Unity/Hub/Editor/2022.3.1f1")
    assert find_editor() is None
    pinned = fake_editor(tmp_path / "Unity/Hub/Editor" / pinned_version())
    assert find_editor() == pinned


def test_the_hubs_chosen_folder_is_searched(tmp_path):
    pinned = fake_editor(tmp_path / "big disk" / pinned_version())
    preference = tmp_path / ".config/UnityHub/secondaryInstallPath.json"
    preference.parent.mkdir(parents=True)
    preference.write_text(json.dumps(str(tmp_path / "big disk")))
    assert find_editor() == pinned


@pytest.mark.parametrize("named", ["mine", "mine/Editor", "mine/Editor/Unity"])
def test_the_variable_names_the_program_or_its_folder(tmp_path, monkeypatch, named):
    fake_editor(tmp_path / "Unity/Hub/Editor" / pinned_version())
    mine = fake_editor(tmp_path / "mine")
    monkeypatch.setenv("UNITY", str(tmp_path / named))
    assert find_editor() == mine


def test_a_variable_that_names_nothing_is_an_error(tmp_path, monkeypatch):
    monkeypatch.setenv("UNITY", str(tmp_path / "typo"))
    with pytest.raises(SokobanError, match=r"UNITY is set to .*typo"):
        find_editor()


def test_the_build_runs_in_batch_mode_and_lands_at_the_players_path(tmp_path):
    build_with_unity(fake_editor(tmp_path / "unity"), tmp_path)
    arguments = json.loads((tmp_path / "Sokoban").read_text())
    assert {"-batchmode", "-nographics", "-quit"} <= set(arguments)
    project = arguments[arguments.index("-projectPath") + 1]
    assert project == str(tmp_path / "é clone/unity/SokobanProject")


ABORT = "Aborting batchmode due to failure:\n"
OPEN = "It looks like another Unity instance is running with this project open."
TYPO = "Assets/Sokoban/Core/GridManager.cs(3,1): error CS1002: ; expected"
CLASH = (
    "Library/PackageCache/com.unity.ml-agents@1/Runtime/Grpc/CommunicatorObjects/Command.cs(8,20): "
    "error CS0400: The type or namespace name 'Google' could not be found in the global namespace"
)


@pytest.mark.parametrize(
    ("failure", "expected"),
    [
        ({"console": ABORT + OPEN}, [OPEN, "Close the editor"]),
        ({"log": "No valid Unity Editor license found.\nBye\n"}, ["license found", "Unity Hub"]),
        ({"log": f"{TYPO}\n{ABORT}Scripts have compiler errors.\n"}, [TYPO, "Correct the script"]),
        ({"log": CLASH}, [CLASH, "not a fault in your scripts"]),
        ({"log": "Library/PackageCache/a/B.cs(1,1): error CS0246: ?"}, ["fault is in a package"]),
        ({"log": f"{ABORT}The disk is full.\nBye\n"}, ["The disk is full."]),
        ({"console": "Segmentation fault", "status": 139}, ["status 139", "Segmentation fault"]),
        ({"status": 0}, ["made no player"]),
    ],
)
def test_a_failed_build_names_its_cause(tmp_path, failure, expected):
    editor = fake_editor(tmp_path / "unity", **{"status": 1, "builds": False, **failure})
    with pytest.raises(SokobanError) as raised:
        build_with_unity(editor, tmp_path)
    message = str(raised.value)
    assert all(part in message for part in [*expected, "build.log"]), message
    assert len(message.splitlines()) == 2


INFERENCE = "com.unity.ai.inference"
LIBRARY = "Editor/ONNX/Google.Protobuf_Packed.dll.meta"
PLATFORMS = {  # as older editors write them, and as Unity 6 does
    "list": """
  - first:
      : Any
    second:
      enabled: 0
      settings:
        Exclude Editor: 0
        Exclude Win64: {off}
  - first:
      Any:
    second:
      enabled: {on}
  - first:
      Editor: Editor
    second:
      enabled: 1
  - first:
      Standalone: Win64
    second:
      enabled: {on}
""",
    "map": """
    Any:
      enabled: {on}
      settings:
        Exclude Editor: 0
        Exclude Linux64: {off}
    Editor:
      enabled: 1
    Linux64:
      enabled: {on}
    OSXUniversal:
      enabled: {on}
""",
}


def cached_package(version, settings):
    folder = unity_editor.unity_project() / f"Library/PackageCache/{INFERENCE}@{version}"
    (folder / LIBRARY).parent.mkdir(parents=True)
    (folder / LIBRARY).write_text(settings)
    (folder / "package.json").write_text(json.dumps({"version": version}))
    (folder / LIBRARY).chmod(0o444)
    return folder


@pytest.mark.parametrize("form", PLATFORMS)
def test_the_packages_clash_is_mended_in_an_ignored_copy(tmp_path, caplog, form):
    faulty, mended = (
        "guid: 1\n  platformData:" + PLATFORMS[form].format(on=on, off=1 - on) for on in (1, 0)
    )
    project, tries = unity_editor.unity_project(), tmp_path / "tries"
    cached_package("2.2.1", "an older one")
    cache, copy = cached_package("2.6.1", faulty), project / "Packages" / INFERENCE
    fails_until_mended = (
        f"open({str(tries)!r}, 'a').write('.')\n"
        f"pathlib.Path({str(copy)!r}).exists() or sys.exit({CLASH!r})"
    )
    editor = fake_editor(tmp_path / "unity", first=fails_until_mended)
    build_with_unity(editor, tmp_path)
    assert [(one / LIBRARY).read_text() for one in (cache, copy)] == [faulty, mended]
    assert (tries.read_text(), str(copy) in caplog.text) == ("..", True)
    assert f"/Packages/{INFERENCE}/" in (ROOT / "unity/SokobanProject/.gitignore").read_text()
    build_with_unity(editor, tmp_path)
    assert tries.read_text() == "..."

    manifest = project / "Packages/manifest.json"
    manifest.write_text(manifest.read_text().replace("2.6.1", "2.2.1"))
    build_with_unity(editor, tmp_path)
    assert (copy / LIBRARY).read_text() == "an older one\n"


@pytest.mark.parametrize("users_own_copy", [False, True])
def test_a_clash_that_stays_is_tried_only_once_more(tmp_path, users_own_copy):
    cached_package("2.6.1", "")
    copy, tries = unity_editor.unity_project() / "Packages" / INFERENCE, tmp_path / "tries"
    if users_own_copy:
        copy.mkdir()
    always_fails = f"open({str(tries)!r}, 'a').write('.'); sys.exit({CLASH!r})"
    with pytest.raises(SokobanError, match="CS0400"):
        build_with_unity(fake_editor(tmp_path / "unity", first=always_fails), tmp_path)
    assert (len(tries.read_text()), any(copy.iterdir())) == (2 - users_own_copy, not users_own_copy)


def test_a_run_of_the_projects_tests_gives_failures_and_never_an_earlier_runs_results(tmp_path):
    results = """<test-run><test-suite result="Failed"><test-case fullname="A" result="Passed"/>
        <test-case fullname="B" result="Failed"><failure><message><![CDATA[ Expected: 1
        ]]></message></failure></test-case></test-suite></test-run>"""
    writes = f"after('-testResults').write_text({results!r})"
    outcome = run_tests(fake_editor(tmp_path / "a", builds=False, first=writes), "PlayMode")
    assert (outcome.passed, outcome.others) == (["A"], {"B": "Failed: Expected: 1"})
    with pytest.raises(SokobanError, match=r"PlayMode tests did not run: .*CS1002"):
        run_tests(fake_editor(tmp_path / "b", builds=False, log=TYPO), "PlayMode")
