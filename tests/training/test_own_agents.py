"""A user's own agent: where it is found, what it may get wrong, and when its code changes."""

import sys
from pathlib import Path

import pytest

import sokoban_agents as sa
from sokoban_agents.imports import UsersCodeError
from sokoban_agents.runs.folder import read_checkpoint
from sokoban_agents.training.train import make_trainer
from sokoban_agents.training.user_code import users_code
from support import ROOT
from training_support import ONE_PUSH

EXAMPLE = (ROOT / "examples/monte_carlo.py").read_text()
MINE = "import sokoban_agents as sa\n\nclass Mine(MonteCarlo):\n    "
WRONG_NETWORK = """def policy(self):
        from torch import nn
        from sokoban_agents.models.network_policy import NetworkPolicy
        return NetworkPolicy(self.card(), nn.Linear(2, 4))"""
USES_PRIOR = "def warm_start(self): self.table = PRIOR\n"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)


def train(body="pass", steps=200, **flags):
    """As a new process would, which loads the file afresh."""
    for name in [name for name in sys.modules if name.startswith("mine_")]:
        del sys.modules[name]
    Path("mine.py").write_text(EXAMPLE + MINE + body + "\n")
    config = {"agent": "mine.py:Mine", "env": "python", "maps": ONE_PUSH, "game.max_steps": 9}
    return sa.train(config, settings={"training.steps": steps}, **flags)


def test_an_agents_file_is_found_beside_its_config():
    Path("project").mkdir()
    Path("project/own.py").write_text(EXAMPLE)
    Path("project/c.yaml").write_text("agent: own.py:MonteCarlo\ntraining: {steps: 50}\n")
    assert sa.train("project/c.yaml", env="python").summary["steps"] == 50


@pytest.mark.parametrize(
    ("body", "line"),
    [
        ("import no_such_package", "Importing mine.py raised ModuleNotFoundError"),
        ("def act(self, *_): return typo", "Mine.act raised NameError"),
        ("def policy(self): return self.typo", "Mine.policy raised AttributeError"),
        ("def learn(self, _): open('missing')", "Mine.learn raised FileNotFoundError"),
        ("def learn(self, _): raise SystemExit(0)", "Mine.learn raised SystemExit"),
    ],
)
def test_an_error_in_it_is_one_line_with_its_traceback(body, line):
    with pytest.raises(UsersCodeError, match=line) as raised:
        train(body)
    assert 'mine.py", line' in raised.value.users_traceback().splitlines()[1]
    assert not Path("results").exists()


@pytest.mark.parametrize(
    ("body", "line"),
    [
        ("def learn(self, _): return {'loss': 1}", "Mine.learn returned {'loss': 1}. Return the"),
        ("def act(self, *_): pass", "Mine.act returned None"),
        ("def act(self, *_): return np.array([7])", r"Mine.act returned array\(\[7\]\)"),
        ("def policy(self): return self.table", "Mine.policy returned a dict"),
        ("def act(self, observations): pass", r"as `def act\(self, observations, masks\)`"),
        ("def __init__(self): pass", r"Define Mine.__init__ as"),
        ("Hyperparameters = dict", "must be a subclass of sokoban_agents.config.Section"),
        ("def policy(self): return TablePolicy(self.card(), {(0, 1): [0] * 4})", "keys_of"),
        (WRONG_NETWORK, r"must turn planes shaped \(4, \d, \d\) into 4 scores"),
    ],
)
def test_a_wrong_answer_is_named(body, line):
    with pytest.raises(sa.SokobanError, match=line):
        train(body)


def test_resuming_is_refused_once_its_code_has_changed_but_not_for_a_comment():
    body = "def interrupt(self):\n        import mine_helper\n        super().interrupt()"
    Path("mine_helper.py").write_text("SIGN = 1\n")
    train(body)
    assert train(f"{body}  # why", 300, resume=True).summary["steps"] == 300
    with pytest.raises(sa.SokobanError, match=r"The code of mine\.py:Mine has changed"):
        train(f"{body}; self.table.clear()", 400, resume=True)
    Path("mine_helper.py").write_text("SIGN = -1\n")
    with pytest.raises(sa.SokobanError, match="has changed"):
        train(body, 400, resume=True)


def test_a_notebooks_class_is_known_by_its_code_and_what_that_uses():
    def digest(sign, rest=""):
        cell = f"SIGN = {sign}\ndef f(): return SIGN\nclass A:\n  def g(a): a.steps, f()\n"
        names = {"__name__": "__main__"}
        exec(rest + cell, names)
        return users_code(names["A"]).digest

    assert digest(1) == digest(1, "steps = 5\n") != digest(-1)


def test_a_study_can_tell_when_a_file_or_variable_that_it_reads_has_changed(monkeypatch):
    Path("sign.txt").write_text("1")
    reads = "import os\nSIGN = open('sign.txt').read(), os.getenv('MY_RATE')\n"
    Path("own.py").write_text(EXAMPLE + reads)
    trainer = make_trainer({"agent": "own.py:MonteCarlo"})
    assert [file.name for file in trainer.inputs] == ["sign.txt"]
    before = trainer.identity(sa.read_levels)
    monkeypatch.setenv("MY_RATE", "0.5")
    assert trainer.identity(sa.read_levels) != before


def test_numpys_numbers_may_be_keys_in_its_state():
    train("def state(self): return super().state() | {'seen': {tuple(np.zeros(2, np.uint8)): 1}}")
    assert read_checkpoint(Path("results/Mine"))["course"]["agent"]["seen"] == {(0, 0): 1}


@pytest.mark.parametrize("body", ["state = Agent.state", "restore = Agent.restore"])
def test_an_agent_that_saves_no_state_is_trained_again_and_never_carries_on_untaught(body):
    train(body)
    resumed = train(body, 400, resume=True)
    assert resumed.model.read_bytes() == train(body, 400).model.read_bytes()


@pytest.mark.parametrize(
    ("body", "seen"),
    [
        ("pass", 0),
        ("TEACHER = sa.load_model('results/teacher')", 10),
        ("def interrupt(self): sa.load_model('results/teacher'); super().interrupt()", 10),
        ("def warm_start(self): self.table = np.load('table.npy')", None),
        ("def warm_start(self): helper()\ndef helper(): np.load('table.npy')", None),
        (f"{USES_PRIOR}PRIOR = open('mine.py').read()", None),
        (f"{USES_PRIOR}PRIOR = np.ones((500, 4))", None),
        (f"{USES_PRIOR}PRIOR = np.ones(4)", 0),
        (f"{USES_PRIOR}PRIOR = [sa.load_model('results/teacher')]", 10),
    ],
)
def test_what_it_learns_from_other_models_or_files_is_in_its_provenance(body, seen):
    sa.train(
        "sarsa", maps="5x5/test", env="python", run_id="teacher", settings={"training.steps": 9}
    )
    provenance = sa.load_model(train(body)).metadata.provenance
    own = sa.load_model(train()).metadata.provenance
    others = [one for one in sa.read_levels("5x5/test") if not own.seen_levels([one])]
    assert provenance.seen_levels(others) == (seen and len(others))
