"""The files that the editor reads before any script runs."""

import json
import re
import shutil

import pytest
import yaml

from sokoban_agents.errors import SokobanError
from sokoban_agents.unity import meta as unity_meta
from sokoban_agents.unity.editor import build_with_unity, pinned_version
from sokoban_agents.unity.players import rules_fingerprint
from support import ROOT

PROJECT = ROOT / "unity/SokobanProject"
SCRIPTS = PROJECT / "Assets/Sokoban"
SCENES = [SCRIPTS / f"Scenes/{name}.unity" for name in ("Sokoban", "TrainingAreas")]
PREFAB = SCRIPTS / "Prefabs/TrainingArea.prefab"
BEHAVIOR_PARAMETERS = "5d1c4e0b1822b495aa52bc52839ecb30"


def guid_of(asset):
    meta = asset.with_name(f"{asset.name}.meta").read_text()
    return re.search(r"^guid: ([0-9a-f]{32})$", meta, re.MULTILINE)[1]


def assets():
    return list(unity_meta.assets(PROJECT / "Assets"))


def test_every_asset_has_a_meta_file_and_a_guid_of_its_own():
    metas = {meta.with_suffix("") for meta in (PROJECT / "Assets").rglob("*.meta")}
    assert metas == set(assets()), "run `python unity/write_meta_files.py`"
    assert len({guid_of(asset) for asset in metas}) == len(metas)


def test_meta_files_are_written_once_and_alike_everywhere(project):
    script = project / "Assets/Sokoban/Runtime/SceneBootstrap.cs"
    kept, orphan = (project / f"Assets/{name}.meta" for name in ("Sokoban", "Gone.cs"))
    script.with_suffix(".cs.meta").rename(orphan)
    kept.write_text("the editor's own")
    unity_meta.mend_meta_files(project)
    assert guid_of(script) == guid_of(SCRIPTS / "Runtime/SceneBootstrap.cs")
    assert (kept.read_text(), orphan.exists()) == ("the editor's own", False)


@pytest.mark.parametrize("file", [*SCENES, PREFAB], ids=lambda file: file.name)
def test_a_scene_or_prefab_is_yaml_and_every_reference_in_it_resolves(file):
    text = file.read_text()
    header, *documents = re.split(r"^--- !u!\d+ &(?=\d+$)", text, flags=re.MULTILINE)
    objects = {int(one.split()[0]): yaml.safe_load(one.split("\n", 1)[1]) for one in documents}
    assert header == "%YAML 1.1\n%TAG !u! tag:unity3d.com,2011:\n"
    assert len(objects) == len(documents)
    assert set(map(int, re.findall(r"\{fileID: (\d+)\}", text))) <= {0, *objects}
    assert set(re.findall(r"guid: (\w+)", text)) <= {BEHAVIOR_PARAMETERS, *map(guid_of, assets())}


def test_the_build_settings_name_the_scenes():
    settings = (PROJECT / "ProjectSettings/EditorBuildSettings.asset").read_text()
    assert re.findall(r"path: (.*)\n +guid: (.*)", settings) == [
        (scene.relative_to(PROJECT).as_posix(), guid_of(scene)) for scene in SCENES
    ]


def test_a_component_is_in_the_file_of_its_name():
    pattern = r"class (\w+) : (?:MonoBehaviour|Agent|SensorComponent|EditorWindow)\b"
    found = {
        file.stem: re.findall(pattern, file.read_text("utf-8")) for file in SCRIPTS.rglob("*.cs")
    }
    assert found["SokobanAgent"]
    assert all(names in ([], [stem]) for stem, names in found.items())


@pytest.mark.parametrize(
    "folder", ["Core", "Runtime", "Editor", "Tests/EditMode", "Tests/PlayMode"]
)
def test_an_assembly_references_what_its_scripts_use(folder):
    providers = {
        "Unity.MLAgents": "Unity.ML-Agents",
        "UnityEngine.TestTools": "UnityEngine.TestRunner",
        "UnityEditor.TestTools": "UnityEditor.TestRunner",
    }
    name = f"Sokoban.{folder.replace('/', '.')}"
    definition = json.loads((SCRIPTS / folder / f"{name}.asmdef").read_text())
    source = "".join(file.read_text("utf-8") for file in (SCRIPTS / folder).glob("*.cs"))
    used = re.findall(r"^using (Sokoban\.\w+|Unity\.\w+|Unity\w+\.TestTools)", source, re.MULTILINE)
    assert definition["name"] == name
    assert set(definition["references"]) >= {providers.get(one, one) for one in used}
    assert definition.get("noEngineReferences", False) == (folder == "Core")
    assert (definition.get("includePlatforms") == ["Editor"]) == ("using UnityEditor" in source)
    if "using NUnit" in source:  # which a player's build must leave out
        assert definition["precompiledReferences"] == ["nunit.framework.dll"]
        assert definition["defineConstraints"] == ["UNITY_INCLUDE_TESTS"]


def test_the_settings_suit_training_and_the_keys():
    settings = (PROJECT / "ProjectSettings/ProjectSettings.asset").read_text().splitlines()
    wanted = {"  runInBackground: 1", "  activeInputHandler: 0", "  productName: Sokoban"}
    assert wanted <= set(settings)
    assert pinned_version() in (ROOT / "docs/guides/unity.md").read_text()


@pytest.mark.parametrize("name", ["train", "unseen", "test"])
def test_the_projects_levels_are_the_bundled_ones(name):
    copy = PROJECT / f"Assets/StreamingAssets/Levels/5x5-{name}.txt"
    assert copy.read_bytes() == (ROOT / f"maps/5x5/{name}.txt").read_bytes()


def test_the_menu_item_replaces_the_other_hosts_player(editor, project):
    folder = project.parents[1] / "builds/headless"
    (folder / "dotnet").mkdir(parents=True)
    editor().do("menu", "Sokoban/Build Headless Player")
    assert (folder / "Sokoban").is_file()
    assert not (folder / "dotnet").exists()
    stamp = json.loads((folder / "build.json").read_text())
    assert (stamp["host"], stamp["rules"]) == ("unity", rules_fingerprint())


def test_the_build_script_reports_what_went_wrong(stand_in_unity, project, tmp_path):
    shutil.rmtree(project / "Assets/Sokoban/Scenes")
    with pytest.raises(SokobanError, match="There is no scene"):
        build_with_unity(stand_in_unity, tmp_path / "build")
