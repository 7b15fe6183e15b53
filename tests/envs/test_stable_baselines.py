"""With the real Stable-Baselines3, and with sb3-contrib for masks."""

import gymnasium
import numpy as np
import pytest

import sokoban_agents as sa

CORRIDOR = "######|#@$ .#|######"


@pytest.fixture(autouse=True)
def _installed():
    pytest.importorskip("stable_baselines3")


def batched(*arguments, **settings):
    from sokoban_agents.envs.stable_baselines import SokobanVecEnv

    return SokobanVecEnv(sa.make_vec(*arguments, **settings))


def test_the_vec_env_steps_as_a_dummy_vec_env_does():
    from stable_baselines3.common.vec_env import DummyVecEnv

    settings = {"maps": CORRIDOR, "max_steps": 5, "mask": "blocked", "observation": "rgb"}
    ours, theirs = batched(4, **settings), DummyVecEnv([lambda: sa.make(**settings)] * 4)
    assert (ours.reset() == theirs.reset()).all()
    for actions in np.random.default_rng(0).integers(2, 4, (30, 4)):
        *step, infos = ours.step(actions)
        *expected, their_infos = theirs.step(actions)
        np.testing.assert_equal(step, expected)
        for info, their in zip(infos, their_infos, strict=True):
            for key in ("terminal_observation", "TimeLimit.truncated", "is_success", "level"):
                np.testing.assert_equal(info.get(key), their.get(key))
        np.testing.assert_equal(*(env.env_method("action_masks") for env in (ours, theirs)))


def test_ppo_learns_on_the_vec_env_and_its_model_names_the_view(tmp_path):
    from stable_baselines3 import PPO

    env = batched(16, CORRIDOR, max_steps=3, view="window", size=5)
    model = PPO("MlpPolicy", env, n_steps=16, learning_rate=3e-3, seed=0)
    before = np.mean(model.learn(256).ep_success_buffer)
    assert np.mean(model.learn(2048).ep_success_buffer) > 0.9 > 0.5 > before
    model.save(tmp_path / "model")
    loaded = PPO.load(tmp_path / "model")
    assert loaded.observation_space.view == "window"
    assert type(loaded.action_space) is gymnasium.spaces.Discrete


def test_what_vec_normalize_makes_is_stored_whole():
    from stable_baselines3 import PPO
    from stable_baselines3.common.vec_env import VecNormalize

    model = PPO("MlpPolicy", VecNormalize(batched(4)), n_steps=16, n_epochs=1, seed=0).learn(64)
    stored = model.rollout_buffer.observations
    assert stored.min() < 0
    assert (stored != stored.round()).any()
    assert batched(4, dtype="uint8").reset().dtype == np.uint8


def test_the_vec_env_takes_seeds_and_levels():
    env = batched(3)
    env.seed(5)
    env.reset()
    alone = [sa.make().reset(seed=seed)[1]["level"] for seed in (5, 6, 7)]
    assert [info["level"] for info in env.reset_infos] == alone
    env.set_options([{"level": 9}, {"level": 8}, {"level": 7}])
    env.reset()
    assert [info["level"] for info in env.reset_infos] == [9, 8, 7]
    assert (env.has_attr("action_masks"), env.has_attr("nothing")) == (True, False)
    for space in ("observation_space", "action_space"):
        assert env.get_attr(space, 0) == [getattr(env, space)]
    with pytest.raises(sa.SokobanError, match="autoreset_mode"):
        batched(2, autoreset_mode="NextStep")


@pytest.mark.opt_in
def test_maskable_ppo_learns_pushes_on_the_vec_env():
    contrib = pytest.importorskip("sb3_contrib")
    env = batched(32, "5x5/train", actions="pushes", max_steps=20, end_on_deadlock=True)
    model = contrib.MaskablePPO(
        "MlpPolicy", env, n_steps=32, batch_size=256, learning_rate=3e-3, seed=0
    )
    before = np.mean(model.learn(1024).ep_success_buffer)
    after = np.mean(model.learn(10_000).ep_success_buffer)
    print(f"MaskablePPO on pushes solved {before:.0%} of its episodes, and then {after:.0%}")
    assert after > max(before, 0.9)


@pytest.mark.opt_in
def test_maskable_ppo_never_bumps_on_one_board():
    contrib = pytest.importorskip("sb3_contrib")
    env = gymnasium.wrappers.RecordEpisodeStatistics(sa.make(mask="blocked", max_steps=10))
    env = gymnasium.wrappers.TransformReward(env, lambda paid: np.nan if paid == -0.1 else paid)
    model = contrib.MaskablePPO("MlpPolicy", env, n_steps=256, n_epochs=1, seed=0).learn(256)
    assert np.isfinite(model.rollout_buffer.rewards).all()


@pytest.mark.opt_in
@pytest.mark.filterwarnings("error")
def test_cnn_policy_trains_on_pictures():
    from stable_baselines3 import PPO
    from stable_baselines3.common.env_checker import check_env

    settings = {"maps": "5x5/train", "observation": "rgb", "tile": 8, "max_steps": 10}
    check_env(sa.make(**settings))
    for env in (sa.make(**settings), batched(2, **settings)):
        model = PPO("CnnPolicy", env, n_steps=64, n_epochs=1, seed=0).learn(64)
        assert model.observation_space.shape == (3, 40, 40)
        assert len(model.ep_success_buffer) >= 6
