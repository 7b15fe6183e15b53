import json

import pytest
from typer.testing import CliRunner

from sokoban_agents.cli.main import app
from sokoban_agents.errors import SokobanError
from sokoban_agents.studies.study import variants_in

ROOMY = "; [red]Roomy\n######\n#    #\n#@$  #\n#   .#\n######\n"
PPO = "behaviors: {Sokoban: {trainer_type: ppo}}\n"


@pytest.fixture
def check(tmp_path):
    (tmp_path / "roomy.txt").write_text(ROOMY)

    def check(config, *flags, maps=tmp_path / "roomy.txt"):
        if ":" in config:
            (tmp_path / "mine.yaml").write_text(config)
            config = str(tmp_path / "mine.yaml")
        arguments = ["rewards", "check", config, "--maps", str(maps), *flags]
        return CliRunner().invoke(app, arguments, catch_exceptions=False)

    return check


def flawed_names(result):
    return [one["name"] for one in json.loads(result.stdout)["variants"] if one["flaw"]]


def test_a_flaw_is_shown_on_its_level_and_fails_the_command(check):
    result = check("q_learning")
    assert result.exit_code == 1
    for words in ("[red]Roomy", "#@$  #", "A loop pays for ever", "earns +0.1."):
        assert words in result.stdout
    assert check("q_learning", "--set", "game.reward.push=0").exit_code == 0


def test_the_preset_passes(check):
    result = check("sound_reward", maps="rewards/valid")
    assert result.exit_code == 0
    assert "passes. Every position was searched, in 200 of 200 levels." in result.stdout


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--max-positions", "10"], "Too large to search whole"),
        (["--set", "game.max_steps=2"], "no solution in 2 steps"),
    ],
)
def test_it_claims_no_pass_for_what_it_could_not_search(check, flags, words):
    result = check("sound_reward", *flags)
    assert result.exit_code == 0
    assert words in result.stdout
    assert "passes" not in result.stdout


def test_it_counts_the_levels_that_time_left_out(check):
    result = check("sound_reward", "--max-seconds", "0", maps="rewards/valid")
    assert "Not reached in time: the last 199." in result.stdout


def test_each_variant_of_a_study_is_checked(check):
    names = [name.split(",")[0] for name in flawed_names(check("rewards", "--json"))]
    time_bonuses = ["4 Time bonus", "6 Time bonus", "7 Time bonus"]
    assert names == ["1 Large events", *time_bonuses, "Thesis", "Thesis"]


def test_a_ppo_config_is_read_as_its_player_reads_it(check):
    arguments = PPO + "env_settings: {env_args: [--reward-push, 0, --reward-step=-1, %s]}\n"
    weak = "environment_parameters: {reward_solved: 1, reward_blocked: -1, max_steps: 20}"
    assert check(arguments % "--stay" + weak).exit_code == 0
    assert "deadlocks and earns" in check(arguments % "--end-on-deadlock" + weak).stdout
    overruled = weak.replace("}", ", end_on_deadlock: 0}")
    assert check(arguments % "--end-on-deadlock" + overruled).exit_code == 0


@pytest.mark.parametrize(
    "parameter",
    [
        "{curriculum: [{name: a, value: 0.2}, {name: b, value: 0}]}",
        "{sampler_type: uniform, sampler_parameters: {min_value: 0, max_value: 0.2}}",
    ],
)
def test_every_value_of_a_ppo_parameter_is_checked(check, parameter):
    result = check(f"{PPO}environment_parameters:\n  reward_push: {parameter}", "--json")
    assert flawed_names(result) == ["mine, reward_push 0.2"]


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ("missing", "no config at 'missing'"),
        ("agent: dqn\ngame: {reward: {psuh: 1}}", "Did you mean 'push'"),
        ("agents: {Mine: {config: dqn, game.reward.psuh: 1}}", "'Mine'.*Did you mean 'push'"),
        (PPO + "environment_parameters: {reward_psuh: 1}", "Did you mean 'reward_push'"),
        (PPO + "environment_parameters: {reward_push: lots}", "takes numbers, not 'lots'"),
        (PPO + "environment_parameters: [1]", "should hold lines"),
    ],
)
def test_a_bad_config_is_refused_with_its_cause(check, config, words):
    with pytest.raises(SokobanError, match=words):
        check(config)


def test_a_study_is_checked_though_some_of_its_agents_are_finished_models(tmp_path):
    study = tmp_path / "study.yaml"
    study.write_text("title: T\nagents:\n  Bundled: default\n  Table: q_learning\n")
    assert [name for name, _ in variants_in(study, {})] == ["Table"]
