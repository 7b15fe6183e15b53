"""The project's edit-mode and play-mode tests, started as `make unity-test` starts them."""

import re

import pytest

from sokoban_agents.unity.editor import MODES, run_tests


@pytest.mark.parametrize("mode", MODES)
def test_every_one_runs_and_passes(batch_editor, project, mode):
    sources = (project / "Assets/Sokoban/Tests" / mode).glob("*.cs")
    written = re.findall(r"\[(?:Test|UnityTest|TestCase)\b", "".join(map(read, sources)))
    outcome = run_tests(batch_editor, mode)
    assert (outcome.others, len(outcome.passed)) == ({}, len(written))


def test_one_menu_item_runs_both_kinds_and_names_what_a_damaged_prefab_breaks(editor, project):
    prefab = project / "Assets/Sokoban/Prefabs/TrainingArea.prefab"
    prefab.write_text(re.sub(r"m_Model: .*", "m_Model: {fileID: 0}", read(prefab)))
    unity = editor().do("menu", "Sokoban/Run All Tests")
    unity.take_errors()  # which two of the tests provoke
    edit, play = (line for line in unity.screen["log"] if "Sokoban tests:" in line)
    assert "The prefab has lost its model." in edit
    assert "TrainingAreaTests.TheShippedModelSolvesMostLevels" in play


def read(file):
    return file.read_text("utf-8")
