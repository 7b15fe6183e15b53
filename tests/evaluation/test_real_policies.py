"""Briefly trained models of other libraries play here as they do in those libraries' own loops."""

import numpy as np
import pytest
import torch
import yaml

import sokoban_agents as sa
from sokoban_agents.game.traces import trace_of
from support import ROOT

LEVELS, STEPS = sa.read_levels("5x5/test"), 12
WINDOW = {"view": "window", "size": 5}
BRIEF = {"n_steps": 64, "batch_size": 32, "n_epochs": 2}


def traces(model, levels=LEVELS, **options):
    terms = {"env": "python", "greedy": True, "max_steps": STEPS, "solver_seconds": 0}
    return [level.trace for level in sa.evaluate(model, levels, **terms | options).levels]


def in_its_own_loop(model, level, masked, **form):
    env = sa.make(level, max_steps=STEPS, **form)
    observation, state, moves, ended = env.reset()[0], None, [], False
    while not ended:
        masks = {"action_masks": env.unwrapped.action_masks()} if masked else {}
        action, state = model.predict(observation, state, deterministic=True, **masks)
        observation, _, terminated, truncated, info = env.step(int(action))
        moves += map("udlr-".index, info["moves"].lower()) if "moves" in info else [int(action)]
        ended = terminated or truncated
    return trace_of(level, moves)


@pytest.fixture(scope="module")
def normalized(tmp_path_factory):
    """A PPO that trained on windows under VecNormalize, and the folder where it is saved."""
    baselines = pytest.importorskip("stable_baselines3")
    from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

    env = VecNormalize(DummyVecEnv([lambda: sa.make(**WINDOW, max_steps=20)]))
    model, folder = baselines.PPO("MlpPolicy", env, seed=0, **BRIEF), tmp_path_factory.mktemp("sb3")
    model.learn(128).save(folder / "model.zip")
    env.save(folder / "statistics.pkl")
    return model, folder


def test_a_model_is_played_and_exported_with_its_view_and_its_statistics(normalized):
    model, folder = normalized
    statistics = model.get_vec_normalize_env()

    def by_hand(prepare):
        def play(planes):
            return model.predict(prepare(planes), deterministic=True)[0]

        play.deterministic = True
        return traces(play, **WINDOW)

    expected = by_hand(statistics.normalize_obs)
    assert expected != by_hand(np.asarray)
    assert traces(model) == traces(model.policy) == expected
    (folder / "model.onnx").write_bytes(sa.load_model(model).to_onnx())
    assert traces(folder / "model.onnx") == expected


def test_a_saved_model_is_refused_until_it_has_its_statistics(normalized):
    from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

    model, folder = normalized
    boards = DummyVecEnv([lambda: sa.make(**WINDOW)])
    for env in (None, boards, VecNormalize(boards)):
        with pytest.raises(sa.SokobanError, match=r"VecNormalize\.load"):
            sa.load_model(type(model).load(folder / "model.zip", env=env))
    env = VecNormalize.load(folder / "statistics.pkl", boards)
    assert traces(type(model).load(folder / "model.zip", env=env)) == traces(model)


def test_a_saved_model_knows_its_view_and_needs_no_statistics_for_rewards(tmp_path):
    baselines = pytest.importorskip("stable_baselines3")
    from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

    env = VecNormalize(DummyVecEnv([lambda: sa.make(**WINDOW)]), norm_obs=False)
    baselines.PPO("MlpPolicy", env, seed=0, **BRIEF).learn(64).save(tmp_path / "model.zip")
    model = baselines.PPO.load(tmp_path / "model.zip")
    assert traces(model) == [in_its_own_loop(model, level, False, **WINDOW) for level in LEVELS]


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::torch.jit.TracerWarning")
def test_a_file_that_holds_actions_values_and_log_chances_plays_its_actions(tmp_path):
    model = pytest.importorskip("stable_baselines3").PPO("MlpPolicy", sa.make(), seed=0)

    class Whole(torch.nn.Module):  # as Stable-Baselines3's guide to exporting wraps a policy
        def __init__(self):
            super().__init__()
            self.policy = model.policy

        def forward(self, observations):
            return self.policy(observations, deterministic=True)

    example = torch.zeros(1, *model.observation_space.shape)
    torch.onnx.export(Whole(), example, tmp_path / "ppo.onnx", opset_version=17, dynamo=False)
    assert traces(tmp_path / "ppo.onnx", view="board") == traces(model)


@pytest.mark.opt_in
@pytest.mark.parametrize(
    ("library", "algorithm", "policy", "form", "is_exported"),
    [
        ("stable_baselines3", "PPO", "MlpPolicy", {}, True),
        ("stable_baselines3", "DQN", "MlpPolicy", {}, True),
        ("stable_baselines3", "PPO", "CnnPolicy", {"observation": "rgb", "tile": 8}, False),
        ("sb3_contrib", "RecurrentPPO", "MlpLstmPolicy", {}, False),
        ("sb3_contrib", "MaskablePPO", "MlpPolicy", {"mask": "blocked"}, True),
        ("sb3_contrib", "MaskablePPO", "MlpPolicy", {"actions": "pushes"}, False),
    ],
)
def test_stable_baselines(library, algorithm, policy, form, is_exported, tmp_path, player):
    kind = getattr(pytest.importorskip(library), algorithm)
    settings = {} if algorithm == "DQN" else BRIEF
    kind(policy, sa.make(max_steps=20, **form), seed=0, **settings).learn(256).save(tmp_path / "m")
    with pytest.raises(sa.SokobanError, match="hold pickles"):
        sa.load_model(tmp_path / "m.zip")

    model = kind.load(tmp_path / "m.zip")
    form = form | ({"view": "board"} if policy == "CnnPolicy" else {})  # its space is a new one
    expected = [in_its_own_loop(model, level, "Mask" in algorithm, **form) for level in LEVELS]
    assert traces(model, **form) == traces(model.policy, env=player, **form) == expected
    sampled = [traces(model, greedy=False, episodes=2, seed=seed, **form) for seed in (1, 1, 2)]
    assert sampled[0] != sampled[2]
    assert sampled[0] == sampled[1] or algorithm == "DQN"  # which explores by its own generator

    loaded = sa.load_model(model, form.get("view"), tile=form.get("tile"))
    if is_exported:
        (tmp_path / "m.onnx").write_bytes(loaded.to_onnx())
        assert traces(tmp_path / "m.onnx", **form) == expected
    else:
        with pytest.raises(sa.SokobanError, match="watch --env editor"):
            loaded.to_onnx()


@pytest.mark.opt_in
@pytest.mark.parametrize(("trainer", "memory"), [("ppo", True), ("sac", False), ("poca", True)])
def test_ml_agents(trainer, memory, tmp_path, player):
    pytest.importorskip("mlagents")
    config = yaml.safe_load((ROOT / "configs" / "ppo.yaml").read_text())
    network = {"hidden_units": 32, "num_layers": 1}
    network |= {"memory": {"memory_size": 16, "sequence_length": 8}} if memory else {}
    sizes = {"batch_size": 64, "buffer_size": 256}
    sizes |= {"steps_per_update": 50} if trainer == "sac" else {}
    config["behaviors"]["Sokoban"] |= {"trainer_type": trainer, "max_steps": 1000}
    config["behaviors"]["Sokoban"] |= {"network_settings": network, "hyperparameters": sizes}
    config["env_settings"]["env_args"] = ["--boards", "8", "--view", "window", "--size", "5"]
    run = sa.train(config, env=player, seed=0, results_dir=tmp_path, run_id="run")

    policy = sa.load_model(run.folder)
    assert (policy.label, policy.view.kind, policy.remembers) == (trainer, "window", memory)
    assert traces(policy, env=player) == [traces(policy, level)[0] for level in LEVELS]
    assert traces(policy, greedy=False, seed=1) == traces(policy, greedy=False, seed=1)
    if memory:  # the same model with its memory wiped at every step plays otherwise
        allowed, rng = np.ones((1, 4), bool), np.random.default_rng(0)

        def forgetful(planes):
            return policy.act(planes, allowed.repeat(len(planes), 0), rng, greedy=True)

        forgetful.deterministic, many = True, sa.read_levels("5x5/unseen")
        assert traces(forgetful, many, view="window", size=5) != traces(policy, many)
