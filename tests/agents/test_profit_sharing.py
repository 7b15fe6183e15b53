import numpy as np
import pytest

from sokoban_agents.agents.profit_sharing import ProfitSharing, ProfitSharingSettings
from sokoban_agents.game.settings import View
from sokoban_agents.models.table import keys_of
from sokoban_agents.training.agent import Setup, Transition

VIEW = View(kind="window", height=3, width=3, stay=True)
A, B = np.eye(2, VIEW.inputs, dtype=np.uint8).reshape(2, 1, *VIEW.shape)
ALL = np.ones((1, 5), bool)


def agent_of(boards=1, **settings):
    return ProfitSharing(Setup("profit_sharing", VIEW, boards), ProfitSharingSettings(**settings))


def live(agent, steps, ending):
    for left, (seen, action) in zip(range(len(steps) - 1, -1, -1), steps, strict=True):
        flags = [ending in ("solved", "deadlocked"), ending == "out of steps", ending == "solved"]
        ended = (np.array([flag and not left]) for flag in flags)
        agent.learn(Transition(seen, ALL, np.array([action]), np.array([-7.0]), seen, ALL, *ended))


def weights(agent, seen):
    return agent.table[keys_of(seen)[0]]


def test_credit_shrinks_backwards_from_the_solving_step():
    agent = agent_of()
    live(agent, [(A, 0), (B, 4), (A, 0), (A, 3)], "solved")
    assert weights(agent, A) == pytest.approx([0.1 + 0.729 + 0.9, 0.1, 0.1, 0.1 + 1, 0.1])
    assert weights(agent, B) == pytest.approx([0.1, 0.1, 0.1, 0.1, 0.1 + 0.81])


def test_the_three_numbers_are_settings():
    agent = agent_of(initial_weight=2, credit=10, ratio=0.2)
    live(agent, [(A, 0), (A, 1)], "solved")
    assert weights(agent, A) == pytest.approx([4, 12, 2, 2, 2])


@pytest.mark.parametrize("ending", ["deadlocked", "out of steps", "interrupted"])
def test_a_failed_episode_teaches_nothing_then_or_later(ending):
    agent = agent_of()
    live(agent, [(B, 1), (B, 2)], ending)
    if ending == "interrupted":
        agent.interrupt()
    live(agent, [(A, 0)], "solved")
    assert agent.table == {keys_of(A)[0]: [1.1, 0.1, 0.1, 0.1, 0.1]}


def test_allowed_actions_are_drawn_in_proportion_to_their_weights():
    agent = agent_of(boards=4000)
    agent.table[keys_of(A)[0]] = [50.0, 1.0, 3.0, 6.0, 50.0]
    seen, masks = A.repeat(4000, 0), np.tile([False, True, True, True, False], (4000, 1))
    for actions in (agent.act(seen, masks), agent.policy().act(seen, masks, agent.rng)):
        shares = np.bincount(actions, minlength=5) / 4000
        assert shares[1:4] == pytest.approx([0.1, 0.3, 0.6], abs=0.025)
        assert shares[0] == shares[4] == 0
