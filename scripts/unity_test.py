"""Runs the Unity project's edit-mode and play-mode tests in the editor, in batch mode."""

import sys

from sokoban_agents.errors import SokobanError
from sokoban_agents.unity.editor import MODES, find_editor, pinned_version, run_tests


def main() -> int:
    editor = find_editor()
    if editor is None:
        raise SokobanError(
            f"Unity {pinned_version()} was not found. Set UNITY to its path. "
            "Without an editor, `pytest tests/unity` runs the same tests on stand-ins."
        )
    unpassed = 0
    for mode in MODES:
        print(f"Running the {mode} tests.", flush=True)
        outcome = run_tests(editor, mode)
        for name, said in outcome.others.items():
            print(f"  {name}\n    {said}")
        print(f"{len(outcome.passed)} of {len(outcome.passed) + len(outcome.others)} passed.")
        unpassed += len(outcome.others)
    return 1 if unpassed else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except SokobanError as error:
        sys.exit(str(error))
