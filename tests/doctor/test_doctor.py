"""Each problem is set up, and must be found and given its remedy."""

import json
import shutil
import socket
import sys

import onnx
import pytest
from typer.testing import CliRunner

from sokoban_agents import doctor
from sokoban_agents.cli.main import app
from sokoban_agents.doctor import run_checks
from sokoban_agents.unity import editor as unity_editor
from support import ROOT, WITHOUT_COPIED_PACKAGES

PINS = {"mlagents": "1.1.0", "torch": "2.8.0+cpu", "grpcio": "1.48.2", "protobuf": "3.20.3"}
MODEL = "Assets/Sokoban/Resources/Models/dqn-5x5.onnx"


@pytest.fixture(autouse=True)
def unity(tmp_path, monkeypatch):
    """A copy of the Unity project, on a machine with no editor and no other run's ports."""
    copy = tmp_path / "unity/SokobanProject"
    for part in ("Assets", "Packages", "ProjectSettings"):
        shutil.copytree(
            ROOT / "unity/SokobanProject" / part, copy / part, ignore=WITHOUT_COPIED_PACKAGES
        )
    monkeypatch.setattr(unity_editor, "CHECKOUT", tmp_path)
    monkeypatch.setattr(unity_editor, "_hub_folders", list)
    monkeypatch.setattr(doctor, "PORTS", {0: "anyone"})
    monkeypatch.delenv("UNITY", raising=False)
    return copy


def pretend(monkeypatch, python="3.10.12", **versions):
    monkeypatch.setattr(doctor.platform, "python_version", lambda: python)
    monkeypatch.setattr(doctor, "installed", (PINS | versions).get)


def fake_player(folder, *files, script="exit 0"):
    for name in ("Sokoban", *files):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / "Sokoban").chmod(0o755)
    return folder / "Sokoban"


def said(finding):
    return f"{finding.status}: {finding.detail} {finding.remedy}"


def test_the_pinned_environment_is_healthy_and_every_check_is_documented(player):
    pytest.importorskip("mlagents_envs")
    result = CliRunner().invoke(app, ["doctor", "--env", player, "--json"])
    statuses = {check["name"]: check["status"] for check in json.loads(result.stdout)["checks"]}
    assert {name for name in statuses if statuses[name] != "ok"} <= {
        "Editor",
        "Proxy",
        "Console noise",
    }
    assert result.exit_code == 0
    page = (ROOT / "docs/start/troubleshooting.md").read_text()
    assert [name for name in statuses if name not in page] == []


def test_a_problem_is_printed_with_its_remedy_and_fails_the_command(monkeypatch, tmp_path):
    pretend(monkeypatch, python="3.12.1", mlagents=None)
    monkeypatch.setenv("UNITY", str(tmp_path / "[red]"))
    result = CliRunner().invoke(app, ["doctor", "--env", str(tmp_path / "nowhere")])
    assert result.exit_code == 1
    for words in ("note     Python: Python 3.12.1 without", "sokoban build", "[red]", "2 problems"):
        assert words in result.stdout


def test_an_install_without_mlagents_or_a_clone_has_no_problem(monkeypatch):
    pretend(monkeypatch, python="3.13.0", mlagents=None, torch="2.11.0")
    monkeypatch.setattr(doctor, "CHECKOUT", None)
    assert {finding.status for _, finding in run_checks(None, None)} == {"ok", "note"}


@pytest.mark.parametrize(
    ("check", "versions", "remedy"),
    [
        (doctor.check_python, {"mlagents": "0.28.0", "python": "3.11.4"}, "3.10.1 to 3.10.12"),
        (doctor.check_python, {"python": "3.10.13"}, "`make`"),
        (doctor.check_python, {"mlagents": "1.0.0"}, "pip install mlagents==1.1.0"),
        (doctor.check_torch, {"torch": "2.10.0+cu128"}, "torch<=2.8.0"),
    ],
)
def test_wrong_versions(monkeypatch, check, versions, remedy):
    pretend(monkeypatch, **versions)
    assert check().status == "problem"
    assert remedy in check().remedy


@pytest.mark.parametrize(
    ("check", "module", "remedy"),
    [(doctor.check_grpc, "grpc", "grpcio=="), (doctor.check_imports, "pkg_resources", "<80")],
)
def test_packages_that_do_not_import(monkeypatch, tmp_path, check, module, remedy):
    pretend(monkeypatch)
    (tmp_path / f"{module}.py").write_text("raise ImportError('wrong architecture')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    finding = check()
    assert finding.status == "problem"
    assert "wrong architecture" in finding.detail
    assert remedy in finding.remedy


@pytest.mark.skipif(sys.platform != "linux", reason="the fake players are Linux builds")
class TestPlayers:
    @pytest.mark.parametrize(("folder", "cause"), [("my.apps", "'.app'"), ("run[1]", "wildcards")])
    def test_a_path_that_mlagents_would_mangle(self, tmp_path, folder, cause):
        finding = doctor.check_path(fake_player(tmp_path / folder))
        assert (finding.status, cause in finding.detail) == ("problem", True)

    def test_a_player_that_crashes_is_quoted(self, tmp_path):
        pytest.importorskip("mlagents_envs")
        finding = doctor.check_answer(fake_player(tmp_path, script="echo Error: no GL; exit 3"))
        assert (finding.status, "no GL" in finding.detail) == ("problem", True)

    @pytest.mark.parametrize(
        ("files", "verdict"),
        [
            (["Sokoban_Data/Plugins/libgrpc_csharp_ext.x64.so"], "ok: a Mono build"),
            (["GameAssembly.so"], "problem: this is an IL2CPP"),
            ([], "problem: the build lacks"),
        ],
    )
    def test_a_unity_builds_libraries(self, tmp_path, files, verdict):
        build = fake_player(tmp_path, "UnityPlayer.so", *files)
        assert said(doctor.check_libraries(build)).startswith(verdict)

    def test_a_unity_build_without_a_display(self, tmp_path, monkeypatch):
        build = fake_player(tmp_path, "UnityPlayer.so")
        monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
        monkeypatch.setenv("DISPLAY", "")
        assert "--no-graphics" in doctor.check_display(build).remedy
        monkeypatch.setenv("DISPLAY", ":0")
        assert doctor.check_display(build).status == "ok"


def test_a_port_in_use(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as other_run:
        port = other_run.getsockname()[1]
        monkeypatch.setattr(doctor, "PORTS", {port: "the editor"})
        assert said(doctor.check_ports()).startswith(f"problem: port {port}, for the editor")


def test_a_proxy_for_localhost(monkeypatch):
    monkeypatch.setattr(doctor.os, "environ", {"http_proxy": "http://proxy.invalid"})
    assert "no_proxy" in doctor.check_proxy().remedy
    doctor.os.environ["no_proxy"] = "localhost,127.0.0.1"
    assert doctor.check_proxy().status == "ok"


@pytest.mark.parametrize(
    ("version", "statuses"),
    [
        ("3.0.0", "problem problem ok note"),
        ("4.0.0", "ok problem problem note"),
        ("4.0.3", "ok ok problem note"),
        ("4.1.0", "ok ok ok note"),
        ("4.2.0", "ok ok ok ok"),
        ("file:../ml-agents", "ok ok ok ok"),
    ],
)
def test_old_unity_packages(unity, version, statuses):
    manifest = unity / "Packages/manifest.json"
    manifest.write_text(manifest.read_text().replace("4.1.0", version))
    checks = [doctor.check_namespace, doctor.check_channel_order]
    checks += [doctor.check_package_clash, doctor.check_finaliser]
    assert [check().status for check in checks] == statuses.split()


def test_a_clash_in_the_last_build_and_a_copy_that_is_out_of_date(unity):
    (unity / "Logs").mkdir()
    (unity / "Logs/build.log").write_text("error CS0400: The type or namespace name 'Google'")
    assert said(doctor.check_package_clash()).startswith("note: the last Unity build failed")
    copy = unity / "Packages/com.unity.ai.inference"
    copy.mkdir()
    (copy / ".copied-by-sokoban-build").touch()
    (copy / "package.json").write_text('{"version": "2.4.0"}')
    assert "hides the version" in said(doctor.check_package_clash())


def test_a_path_that_grpc_cannot_load_from_on_windows(tmp_path, monkeypatch):
    build = fake_player(tmp_path / "é", "UnityPlayer.so", "grpc_csharp_ext.x64.dll")
    monkeypatch.setattr(unity_editor, "CHECKOUT", tmp_path / "é")
    for system, status in [("linux", "ok"), ("win32", "problem")]:
        with monkeypatch.context() as patch:
            patch.setattr(sys, "platform", system)
            found = [doctor.check_project_path(), doctor.check_libraries(build)]
        assert [finding.status for finding in found] == [status, status]


def test_a_side_channel_may_be_registered_in_awake(unity, monkeypatch):
    pretend(monkeypatch, mlagents=None)
    script = "void Awake() => SideChannelManager.RegisterSideChannel(mine);"
    (unity / "Assets/Mine.cs").write_text(script)
    assert "problem" not in {finding.status for _, finding in run_checks(None, None)}


def test_a_check_that_crashes_does_not_stop_the_rest(unity, monkeypatch):
    pretend(monkeypatch, mlagents=None)
    (unity / "ProjectSettings/ProjectVersion.txt").write_text("")
    findings = dict(run_checks(None, None))
    assert (findings["Editor"].status, findings["Models"].status) == ("problem", "ok")


def test_a_script_that_uses_the_old_namespace(unity):
    (unity / "Assets/Mine.cs").write_text("using Unity.Sentis;")
    assert "Mine.cs uses Unity.Sentis" in doctor.check_namespace().detail


@pytest.mark.parametrize("fault", ["version_number", "discrete_actions", "batch", "not an ONNX"])
def test_models_that_mlagents_would_refuse(unity, fault):
    model = onnx.load(unity / MODEL)
    for output in model.graph.output:
        if output.name == fault:
            output.type.tensor_type.elem_type = onnx.TensorProto.DOUBLE
    if fault == "batch":
        model.graph.input[0].type.tensor_type.shape.dim[0].dim_value = 1
    (unity / MODEL).write_bytes(b"words" if "ONNX" in fault else model.SerializeToString())
    finding = doctor.check_models(None)
    assert (finding.status, fault in finding.detail) == ("problem", True)
