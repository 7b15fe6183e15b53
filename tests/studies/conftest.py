import pytest
import yaml

from sokoban_agents.studies.config import load_study
from sokoban_agents.studies.study import plan_study

ROOM = "; room\n#####\n#@$.#\n#   #\n#   #\n#####\n"
STUDY = {
    "test_env": "python",
    "shared": {"env": "python", "maps": "room.txt"},
    "agents": {"Q": "q_learning"},
    "level_sets": {"Own": "own"},
}


@pytest.fixture
def study_file(tmp_path):
    """Write a small study with these keys replaced, beside its one level."""
    (tmp_path / "room.txt").write_text(ROOM)

    def write(**keys):
        path = tmp_path / "study.yaml"
        path.write_text(yaml.safe_dump(STUDY | keys, sort_keys=False))
        return path

    return write


@pytest.fixture
def planned(study_file, tmp_path):
    """Plan that study."""

    def plan(assignments=None, most_seeds=None, only=(), **keys):
        path = study_file(**keys)
        study, last = load_study(path, assignments)
        return plan_study(study, path, tmp_path / "out", last, most_seeds, only)

    return plan
