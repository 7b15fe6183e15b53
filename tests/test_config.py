import pytest

from sokoban_agents.config import overridden, parse_assignments, read_yaml
from sokoban_agents.errors import SokobanError
from sokoban_agents.files import BUNDLE, find_config, find_maps
from sokoban_agents.training.train import make_trainer

CLEAN = "agent: sarsa\nhyperparameters:\n  alpha: 1e-3\n"


def load(tmp_path, content, changes=None):
    path = tmp_path / "config.yaml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return make_trainer(path, changes).config


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("1e-3", "1E-3"),
        CLEAN.replace("1e-3", ".001"),
        CLEAN + "game:\ntraining:\n",
        f"---\n# Müller's\n{CLEAN}\n\n",
    ],
)
def test_a_config_reads_the_same_however_it_was_saved(tmp_path, content):
    assert load(tmp_path, content).hyperparameters == {"alpha": 1e-3, "gamma": 0.99, "epsilon": 0.1}


def test_exponents_are_numbers_even_where_no_type_is_expected(tmp_path):
    (tmp_path / "any.yaml").write_text("rate: 3e-4\nsteps: 1e6\nname: 1e")
    assert read_yaml(tmp_path / "any.yaml") == {"rate": 0.0003, "steps": 1_000_000, "name": "1e"}


def test_yaml_means_what_was_typed(tmp_path):
    (tmp_path / "any.yaml").write_text("on: 010\noff: 1:30\n0.1: 2026-01-31\n0.10: 1_000\n")
    expected = {"on": 10, "off": "1:30", "0.1": "2026-01-31", "0.10": 1000}
    assert read_yaml(tmp_path / "any.yaml") == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "alpha: 0.5", "'alpha'. It goes under 'hyperparameters'"),
        (CLEAN + "game.max_steps: 5", "It goes under 'game'"),
        (CLEAN + "game: {push: 1}", "'game.push'. It goes under 'game.reward'"),
        (CLEAN + "training: {step: 5}", "Did you mean 'steps'"),
        (CLEAN + "training: {steps: yes}", "training.steps: give a number"),
        (CLEAN + "training:\n  steps: 1,000", "digits only, not '1,000'"),
        (CLEAN + "game: {size: 2}", "game.size: .* 3, not 2"),
        (CLEAN + "game: [stay]", "game: give lines of `key: value`"),
        (CLEAN + "maps: ''", "level file is empty"),
        (CLEAN + "maps: ~old.txt", "no level file at '~old.txt'"),
        (CLEAN + r'maps: "C:\Users\me.txt"', "line 4: .*single quotes"),
        (CLEAN.replace(" sarsa", "\N{NO-BREAK SPACE}sarsa"), "line 1: a no-break space"),
        (f"```yaml\n{CLEAN}```", "line 1: .*Remove the ```"),
        ("agents: {A: sarsa}", "Use `sokoban study`"),
        ("agent: PPO", "Did you mean 'ppo'"),
        (CLEAN.replace("alpha", "alhpa"), "'hyperparameters.alhpa'. Did you mean 'alpha'"),
        ("agnet: sarsa", "unknown key 'agnet'. Did you mean 'agent'"),
        ("agent: sarssa", "Did you mean 'sarsa'"),
        (CLEAN + "game: {reward: {psuh: 1}}", "'game.reward.psuh'. Did you mean 'push'"),
        (CLEAN.replace("1e-3", "0,1"), "hyperparameters.alpha: .* not '0,1'"),
        (CLEAN.replace("1e-3", ".nan"), "hyperparameters.alpha"),
        (CLEAN.replace("1e-3", "yes"), "hyperparameters.alpha"),
        (CLEAN.replace("  alpha", "\talpha"), "line 3.*not tabs"),
        (CLEAN + "agent: dqn", "line 4: 'agent' is given twice"),
        (CLEAN + "game: {view: window, size: 4}", "one odd number"),
        (CLEAN + "training: {schedule: mastery, boards: 2}", "plays one board"),
        (CLEAN + "maps: nowhere.txt", "no level file at 'nowhere.txt'"),
        ("agent: !!python/object/apply:os.getcwd []", "constructor"),
        ("[" * 5000, "nested too deeply"),
        ("#" * 300_000, "too large"),
        ("", "not a config"),
        (b"agent: \xe9", "Save it as UTF-8"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_mistake_is_named(tmp_path, content, message):
    with pytest.raises(SokobanError, match=message):
        load(tmp_path, content)


def test_changes_merge_whether_dotted_or_nested():
    base = {"game": {"stay": True, "reward": {"push": 1}}}
    changes = parse_assignments(["game.reward.step=-1e-2", "game={max_steps: 5}"])
    assert overridden(base, changes) == {
        "game": {"stay": True, "max_steps": 5, "reward": {"push": 1, "step": -0.01}}
    }
    assert base == {"game": {"stay": True, "reward": {"push": 1}}}


def test_one_network_key_keeps_the_agents_other_defaults(tmp_path):
    config = load(tmp_path, "agent: dqn", {"hyperparameters.network.channels": 8})
    assert config.hyperparameters["network"]["kind"] == "conv"


def test_maps_may_lie_beside_the_config(tmp_path):
    (tmp_path / "mine.txt").write_text("#####\n#@$.#\n#####")
    assert load(tmp_path, CLEAN + "maps: mine.txt").maps == str(tmp_path / "mine.txt")


def test_short_names_work_from_any_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "dqn").mkdir()
    assert find_config("dqn") == find_config("configs/dqn.yaml") == BUNDLE / "configs/dqn.yaml"
    assert find_maps("5x5/train") == BUNDLE / "maps/5x5/train.txt"


@pytest.mark.parametrize("path", sorted((BUNDLE / "configs").glob("*.yaml")), ids=lambda p: p.stem)
def test_every_bundled_config_is_valid(path):
    if "behaviors" in read_yaml(path):
        assert list(read_yaml(path)["behaviors"]) == ["Sokoban"]
    else:
        assert make_trainer(path).agent


def test_aliases_and_merges_are_written_out(tmp_path):
    (tmp_path / "any.yaml").write_text("a: &a {x: {y: 1}, z: 1}\nb: *a\nc: {<<: *a, z: 2}\n")
    values = read_yaml(tmp_path / "any.yaml")
    values["a"]["x"]["y"] = 5
    assert (values["b"], values["c"]) == ({"x": {"y": 1}, "z": 1}, {"x": {"y": 1}, "z": 2})


@pytest.mark.parametrize(
    "content",
    [
        "a: &a [*a]",
        "a0: &a0 [1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)),
    ],
)
def test_aliases_that_stand_for_too_much_are_refused(tmp_path, content):
    (tmp_path / "any.yaml").write_text(content)
    with pytest.raises(SokobanError, match="too many values"):
        read_yaml(tmp_path / "any.yaml")
