import json
import os

import pytest
from typer.testing import CliRunner

from sokoban_agents.cli.main import app
from sokoban_agents.errors import SokobanError
from sokoban_agents.unity import building, editor, players
from sokoban_agents.unity.players import CORE, PLAYER, built_player, find_executable


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """A checkout with one source file, where each host's build leaves a file of its own."""
    (tmp_path / CORE).mkdir(parents=True)
    (tmp_path / CORE / "Rules.cs").write_text("first")

    def builder(host):
        def build(_, out_dir):
            source = (tmp_path / CORE / "Rules.cs").read_text()
            (out_dir / PLAYER.name).write_text(source)
            if source == "broken":
                raise SokobanError("It does not compile.")
            (out_dir / host).touch()

        return build

    for module in (building, players):
        monkeypatch.setattr(module, "CHECKOUT", tmp_path)
    monkeypatch.setattr(building, "build_with_dotnet", builder("dotnet"))
    monkeypatch.setattr(building, "build_with_unity", builder("unity"))
    install_editor(monkeypatch, None)
    return tmp_path


def install_editor(monkeypatch, program):
    for module in (building, editor):
        monkeypatch.setattr(module, "find_editor", lambda: program)


def build_from_the_menu(checkout, stamped=True):
    (checkout / PLAYER).parent.mkdir(parents=True)
    (checkout / PLAYER).write_text("from the menu")
    (checkout / PLAYER).chmod(0o755)
    stamp = {"version": 1, "host": "unity", "sources": None, "rules": players.rules_fingerprint()}
    if stamped:
        (checkout / PLAYER).with_name("build.json").write_text(json.dumps(stamp))


def edit_later(source, text):
    source.write_text(text)
    os.utime(source, (source.stat().st_mtime + 5,) * 2)


def build(*options):
    return CliRunner().invoke(app, ["build", *options], catch_exceptions=False).stdout


def test_a_player_is_built_only_when_it_is_missing_or_stale(checkout):
    assert built_player() is None
    assert build().startswith("Built with the .NET host (no Unity editor was found)")
    assert build().startswith("Up to date")
    (checkout / CORE / "Rules.cs").write_text("second")
    assert building.ensure_dotnet_player().read_text() == "second"
    built_player().unlink()
    assert build().startswith("Built")


def test_unity_is_used_when_found_and_each_host_clears_the_other(checkout, monkeypatch):
    with pytest.raises(SokobanError, match="Set UNITY"):
        build("--with", "unity")
    install_editor(monkeypatch, checkout / "Unity")
    for options, host, other in [
        ((), "unity", "dotnet"),
        (("--with", "dotnet"), "dotnet", "unity"),
    ]:
        assert ("with Unity" in build(*options)) == (host == "unity")
        assert built_player().with_name(host).exists()
        assert not built_player().with_name(other).exists()


def test_dotnet_steps_in_only_for_a_unity_that_nobody_asked_for(checkout, monkeypatch):
    def fail(*_):
        raise SokobanError("The Unity build failed: no licence.")

    install_editor(monkeypatch, checkout / "Unity")
    monkeypatch.setattr(building, "build_with_unity", fail)
    with pytest.raises(SokobanError, match="no licence"):
        build("--with", "unity")
    assert built_player() is None
    result = CliRunner().invoke(app, ["build"], catch_exceptions=False)
    assert "no licence" in result.stderr
    assert result.stdout.startswith("Built with the .NET host (the Unity build failed")
    assert built_player().with_name("dotnet").exists()


@pytest.mark.parametrize("stamped", [True, False])
def test_a_player_from_the_editors_menu_is_replaced_only_on_request(checkout, stamped):
    build_from_the_menu(checkout, stamped)
    assert build().startswith("Up to date" if stamped else "Kept")
    building.require_present_core()
    edit_later(checkout / CORE / "Rules.cs", "second")
    with pytest.raises(SokobanError, match="has an older game"):
        build()
    with pytest.raises(SokobanError, match="has changed since"):
        building.require_present_core()
    assert built_player().read_text() == "from the menu"
    build("--with", "dotnet")
    assert built_player().read_text() == "second"
    assert (checkout / "builds/headless-previous/Sokoban").read_text() == "from the menu"


def test_what_unity_adds_to_a_new_clone_does_not_call_for_a_second_build(checkout, monkeypatch):
    settings = checkout / "unity/SokobanProject/ProjectSettings/TagManager.asset"

    def first_import(_, out_dir):
        settings.parent.mkdir(exist_ok=True)
        for made in (settings, checkout / CORE / "Rules.cs.meta", out_dir / PLAYER.name):
            made.write_text("Unity's")

    install_editor(monkeypatch, checkout / "Unity")
    monkeypatch.setattr(building, "build_with_unity", first_import)
    assert [build()[:5] for _ in range(2)] == ["Built", "Up to"]
    settings.write_text("the user's")
    assert build().startswith("Built")


def test_a_dotnet_player_is_rebuilt_before_it_plays_an_older_core(checkout):
    build()
    (checkout / CORE / "Rules.cs").write_text("second")
    building.require_present_core()
    assert built_player().read_text() == "second"


def test_a_failed_build_leaves_the_working_player(checkout):
    build()
    (checkout / CORE / "Rules.cs").write_text("broken")
    with pytest.raises(SokobanError, match="does not compile"):
        build()
    assert built_player().read_text() == "first"
    assert [path.name for path in (checkout / "builds").iterdir() if path.is_dir()] == ["headless"]


def test_a_failure_of_the_sdk_quotes_its_error(tmp_path):
    with pytest.raises(SokobanError, match="MSB1003"):
        building.dotnet("build", cwd=tmp_path)


@pytest.mark.parametrize(
    "program", ["Sokoban", "Sokoban.x86_64", "Sokoban.exe", "Sokoban.app/Contents/MacOS/Product"]
)
def test_each_systems_layout_is_found_by_name_folder_or_file(tmp_path, program):
    (tmp_path / program).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / program).touch(0o755)
    for given in ("Sokoban", "", program.split("/")[0]):
        assert find_executable(tmp_path / given) == tmp_path / program
