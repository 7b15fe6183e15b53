"""Running the Unity project's own tests in the editor, in batch mode."""

from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from sokoban_agents.errors import SokobanError
from sokoban_agents.unity.batch import run_in_batch
from sokoban_agents.unity.editor import unity_project

MODES = ("EditMode", "PlayMode")


@dataclass(frozen=True)
class Outcome:
    passed: list[str]
    others: dict[str, str]
    """What each test that failed, or was skipped, said."""


def run_tests(editor: Path, mode: str) -> Outcome:
    """A run that ends with no test's result is an error, although Unity may call it a success."""
    results = unity_project() / "Logs" / f"{mode}.xml"
    results.unlink(missing_ok=True)
    # The runner ends the editor itself, and -quit would do so before the tests began.
    arguments = ["-runTests", "-testPlatform", mode, "-testResults", str(results)]
    run = run_in_batch(editor, unity_project(), f"{mode}.log", *arguments)
    try:
        cases = list(ElementTree.parse(results).iter("test-case"))
    except (OSError, ElementTree.ParseError):
        cases = []
    if not cases:
        raise SokobanError(f"The {mode} tests did not run: {run.diagnosis('results')}")
    outcome = Outcome([], {})
    for case in cases:
        if case.attrib["result"] == "Passed":
            outcome.passed.append(case.attrib["fullname"])
        else:
            said = case.findtext("*/message", "").strip()
            outcome.others[case.attrib["fullname"]] = f"{case.attrib['result']}: {said}"
    return outcome
