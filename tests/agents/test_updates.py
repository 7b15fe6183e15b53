"""Each learning rule, against numbers worked on paper."""

import copy
import math

import numpy as np
import pytest
import torch

from sokoban_agents.agents.dqn import Batch, Dqn, DqnSettings, Replay, forbidden_loss, targets
from sokoban_agents.agents.reinforce import discounted_returns, policy_loss
from sokoban_agents.agents.tabular import QLearning, Sarsa, TabularSettings
from sokoban_agents.game.settings import View
from sokoban_agents.models.table import keys_of
from sokoban_agents.training.agent import Setup, Transition

VIEW = View(kind="board", height=3, width=3)
ALL = np.ones((1, 4), bool)


def state(number):
    return np.eye(VIEW.inputs, dtype=np.uint8)[number].reshape(1, *VIEW.shape)


def step(start, reward, ending=None, next_mask=ALL):
    ended = [np.array([ending == kind]) for kind in ("terminated", "truncated", "terminated")]
    rewards = np.array([float(reward)])
    return Transition(
        state(start), ALL, np.array([0]), rewards, state(start + 1), next_mask, *ended
    )


def value_after(kind, transition, epsilon=0.0, seed=0):
    settings = TabularSettings(alpha=0.5, gamma=0.9, epsilon=epsilon)
    agent = kind(Setup("test", VIEW, seed=seed), settings)
    agent.table[keys_of(state(0))[0]] = [2.0, 0, 0, 0]
    agent.table[keys_of(state(1))[0]] = [0.0, 10, 20, 30]
    agent.learn(transition)
    return agent.table[keys_of(state(0))[0]][0], agent


@pytest.mark.parametrize("kind", [QLearning, Sarsa])
@pytest.mark.parametrize(
    ("ending", "expected"), [(None, 15), ("truncated", 15), ("terminated", 1.5)]
)
def test_only_termination_stops_the_bootstrap(kind, ending, expected):
    assert value_after(kind, step(0, 1, ending))[0] == expected  # 2 + (1 + 0.9 * 30 - 2) / 2


def test_q_learning_bootstraps_from_the_best_allowed_action():
    without_the_best = np.array([[True, True, True, False]])
    assert value_after(QLearning, step(0, 1, next_mask=without_the_best), epsilon=1)[0] == 10.5


def test_sarsa_bootstraps_from_the_action_that_it_then_takes():
    taken = set()
    for seed in range(12):
        value, agent = value_after(Sarsa, step(0, 1), epsilon=1, seed=seed)
        action = agent.act(state(1), ALL)[0]
        assert value == 2 + (1 + 0.9 * 10 * action - 2) / 2
        taken.add(action)
    assert len(taken) > 2


def test_returns_are_discounted_and_not_normalised():
    assert discounted_returns([1, 2, 4], 0.5) == [3, 4, 4]


def test_the_policy_loss_rewards_return_and_entropy():
    loss = policy_loss(torch.zeros(2, 4), torch.tensor([0, 3]), torch.tensor([3.0, 2.0]), 0.5)
    assert loss.item() == pytest.approx((3 + 2) * math.log(4) - 2 * 0.5 * math.log(4))


def test_double_q_chooses_with_one_network_and_values_with_the_other():
    masks = torch.tensor([[True, True, False]] * 2)
    batch = Batch(None, None, None, torch.tensor([1.0, 1.0]), torch.tensor([0.5, 0]), None, masks)
    values, choices = torch.tensor([[8.0, 4, 100]] * 2), torch.tensor([[0.0, 1, 2]] * 2)
    assert targets(batch, values, choices).tolist() == [3, 1]


def test_a_forbidden_action_is_pushed_below_the_best_allowed_one():
    masks = torch.tensor([[True, False, False]])
    assert forbidden_loss(torch.tensor([[1.0, 2.5, 0]]), masks, 0.5).item() == 4


def remembered(steps, explored=(), interrupted=(), capacity=100):
    """The return, discount and landing state of each step, at gamma 0.5 over three actions."""
    replay = Replay(capacity, 1, VIEW)
    for index, (reward, ending) in enumerate(steps):
        if index in interrupted:
            replay.interrupt()
        replay.add(step(index, reward, ending), np.array([index in explored]))
    batch = replay.sample(200, 3, 0.5, np.random.default_rng(0))
    starts, ends = (
        planes.reshape(200, -1).argmax(axis=1)
        for planes in (batch.observations, batch.next_observations)
    )
    return {
        row[0]: row[1:] for row in zip(starts, batch.returns, batch.discounts, ends, strict=True)
    }


def test_multi_step_returns_end_with_their_episode():
    steps = [(1, None), (2, None), (4, None), (8, "terminated"), (1, "truncated"), (2, None)]
    assert remembered(steps) == {
        0: (3, 0.125, 3),
        1: (6, 0, 4),
        2: (8, 0, 4),
        3: (8, 0, 4),
        4: (1, 0.5, 5),
        5: (2, 0.5, 6),
    }


@pytest.mark.parametrize("cut", [{"explored": [2]}, {"interrupted": [2]}])
def test_a_return_stops_before_a_random_action_or_a_reset(cut):
    assert remembered([(1, None), (2, None), (4, None)], **cut)[0] == (2, 0.25, 2)


def test_the_newest_step_never_runs_on_into_the_oldest():
    assert remembered([(1, None)] * 5, capacity=3) == {
        2: (1.75, 0.125, 5),
        3: (1.5, 0.25, 5),
        4: (1, 0.5, 5),
    }


def dqn_that_values(network, target, **keys):
    """A DQN whose two networks give these values everywhere, and that updates at each step."""
    keys |= {"network": {"hidden": []}, "symmetries": False, "gamma": 0.5, "batch_size": 64}
    agent = Dqn(Setup("test", VIEW), DqnSettings(steps_per_update=1, **keys))
    with torch.no_grad():
        for module, values in ((agent.network, network), (agent.target, target)):
            module[-1].weight.zero_()
            module[-1].bias.copy_(torch.tensor(values))
    return agent


@pytest.mark.parametrize(("double", "target"), [(True, 1 + 0.5 * 4), (False, 1 + 0.5 * 8)])
def test_dqn_learns_towards_the_target_networks_value_of_the_right_action(double, target):
    agent = dqn_that_values([0.0, 1, 0, 0], [0.0, 4, 8, 0], double=double, warm_up_steps=1)
    assert agent.learn(step(0, 1)) == target - 0.5  # Huber's loss, from a value of 0


@pytest.mark.parametrize(("horizon", "first_return"), [(1, 0), (2, 4)])
def test_dqn_adds_up_the_rewards_within_its_horizon(horizon, first_return):
    agent = dqn_that_values([0.0] * 4, [0.0] * 4, horizon=horizon, warm_up_steps=2)
    first = copy.deepcopy(agent.rng).integers(2, size=64) == 0  # the steps that it will replay
    agent.learn(step(0, 0))
    losses = np.where(first, max(0, first_return - 0.5), 8 - 0.5)
    assert agent.learn(step(1, 8, "terminated")) == pytest.approx(losses.mean())


def test_dqns_target_network_trails_the_learner_and_is_the_one_saved():
    agent = dqn_that_values([4.0] * 4, [0.0] * 4, target_rate=0.25, warm_up_steps=1)
    agent.learn(step(0, 1))
    assert agent.policy().scores(state(9))[0] == pytest.approx([1] * 4, abs=0.01)
