import numpy as np
import pytest
import torch

import sokoban_agents as sa
from sokoban_agents.agents.dqn import Batch, turned
from sokoban_agents.envs.vector import SokobanVectorEnv
from sokoban_agents.errors import SokobanError
from sokoban_agents.game.settings import View
from sokoban_agents.levels import Level, orient
from sokoban_agents.models.network_policy import TIE_MARGIN, NetworkPolicy
from sokoban_agents.models.policy import Metadata
from sokoban_agents.networks.devices import choose_device, seeded_weights
from sokoban_agents.networks.move_network import NetworkSettings, build_network
from sokoban_agents.networks.orientations import orientations
from sokoban_agents.networks.push_network import PushNetwork
from support import drawn
from training_support import run_onnx

LEVEL = drawn("######|# .  #|## $ #|#  @ #|#  ###|######")
VIEW = View(kind="board", height=6, width=6)


def untrained(kind, averaged=False, view=VIEW):
    settings = NetworkSettings(kind=kind, channels=8, layers=2, duelling=True)
    with seeded_weights(0):
        network = build_network(settings, view)
    return NetworkPolicy(Metadata(agent="dqn", view=view), network, settings, averaged)


def in_every_orientation(**settings):
    levels = [Level.from_grid(orient(LEVEL.grid, k), str(k)) for k in range(8)]
    env = SokobanVectorEnv(8, levels, **settings)
    return env, *env.reset(options={"level": np.arange(8)})


@pytest.mark.parametrize("action", range(4))
def test_a_turned_step_is_one_that_the_game_would_make(action):
    env, before, info = in_every_orientation(mask="blocked")
    actions = orientations(VIEW.shape, 4).actions[:, action]
    after, *_, next_info = env.step(actions)
    zeros = np.zeros(8)
    played = Batch(
        before, info["action_mask"], actions, zeros, zeros, after, next_info["action_mask"]
    )
    only_the_first = Batch(*(np.repeat(part[:1], 8, axis=0) for part in played))
    for made, real in zip(turned(only_the_first), played, strict=True):
        assert (made == real).all()


@pytest.mark.parametrize(("kind", "averaged"), [("mlp", True), ("symmetric", False)])
@pytest.mark.parametrize("settings", [{}, {"stay": True}, {"view": "window", "size": 5}])
def test_a_symmetric_model_plays_every_orientation_alike(kind, averaged, settings):
    env, observations, _ = in_every_orientation(**settings)
    view = env.view
    scores = untrained(kind, averaged, view).scores(observations)
    scores += TIE_MARGIN * np.arange(view.actions)
    turned_back = np.take_along_axis(scores, orientations(view.shape, view.actions).actions, axis=1)
    assert turned_back == pytest.approx(np.tile(turned_back[0], (8, 1)), abs=1e-6)
    assert np.ptp(scores[0, :4]) > 1e-4


@pytest.mark.parametrize(("kind", "averaged"), [("conv", True), ("symmetric", False)])
def test_of_two_mirrored_actions_every_runtime_takes_the_first(kind, averaged):
    mirrored = drawn("#######|#  .  #|#  $  #|#  @  #|#     #|#     #|#######")
    env = SokobanVectorEnv(1, [mirrored])
    observations, policy = env.reset()[0], untrained(kind, averaged, env.view)
    exported = run_onnx(policy.to_onnx(), observations, np.ones((1, 4)))["scores"]
    for _, _, left, right in (*policy.scores(observations), *exported):
        assert left - right == pytest.approx(1e-4, rel=0.01)


@pytest.mark.parametrize("kind", ["conv", "symmetric"])
def test_a_convolutional_network_ignores_the_padding(kind):
    policy = untrained(kind)
    tight, padded = (in_every_orientation(size=size)[1] for size in (6, "9x13"))
    assert policy.scores(padded) == pytest.approx(policy.scores(tight), abs=1e-6)


def test_seeding_weights_leaves_the_callers_generator_alone():
    before = torch.get_rng_state()
    untrained("mlp")
    assert (torch.get_rng_state() == before).all()


def test_a_device_that_is_not_there_is_named():
    with pytest.raises(SokobanError, match="cannot use the device 'abacus'"):
        choose_device("abacus", 1)


def test_a_push_network_plays_as_its_export_does_and_scores_a_walk_once(tmp_path, monkeypatch):
    levels, policy = sa.read_levels("7x7/valid")[:6], sa.load_model("default", size=7)
    (file := tmp_path / "default.onnx").write_bytes(policy.to_onnx())
    scored, score = [], PushNetwork.score_pushes
    monkeypatch.setattr(
        PushNetwork, "score_pushes", lambda *given: scored.append(len(given[1])) or score(*given)
    )
    own, exported = (
        [one.trace for one in sa.evaluate(model, levels, env="python", solver_seconds=0).levels]
        for model in (policy, file)
    )
    assert own == exported
    assert 0 < sum(scored) <= sum(map(str.isupper, "".join(own))) + len(levels) < len("".join(own))
