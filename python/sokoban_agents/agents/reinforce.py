"""REINFORCE (Williams, 1992). After each episode, one step down the gradient of

    loss = -sum over t of [ (G_t - b(s_t)) * log pi(a_t | s_t) + entropy * H(pi(. | s_t)) ]

where G_t = r_t + gamma * G_{t+1}, and the baseline b is 0 unless it is learned. Nothing is
bootstrapped: an episode that runs out of steps counts the rewards that it had.
"""

from typing import Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from sokoban_agents.agents.fast_forward import FastForwardTrainer, Rollout
from sokoban_agents.agents.weights import load_weights, suited_to_game
from sokoban_agents.arrays import Bools, Bytes, Floats, Ints
from sokoban_agents.config import Section
from sokoban_agents.models.network_policy import NetworkPolicy
from sokoban_agents.models.policy import Policy, drawn_actions
from sokoban_agents.networks.dense import Dense, is_small_and_dense
from sokoban_agents.networks.devices import choose_device, seeded_weights
from sokoban_agents.networks.move_network import NetworkSettings, build_network
from sokoban_agents.training.agent import Agent, Setup, Transition

_REMEMBERED = 1024


class ReinforceSettings(Section):
    network: NetworkSettings = NetworkSettings()
    learning_rate: float = Field(1e-3, gt=0)
    gamma: float = Field(0.99, ge=0, le=1)
    entropy: float = Field(0.001, ge=0)
    baseline: bool = False


def discounted_returns(rewards: list[float], gamma: float) -> list[float]:
    """G_t for each step of an episode."""
    returns, later = [], 0.0
    for reward in reversed(rewards):
        later = reward + gamma * later
        returns.append(later)
    return returns[::-1]


def policy_loss(logits: Tensor, actions: Tensor, advantages: Tensor, entropy: float) -> Tensor:
    """The loss above, for one episode."""
    log_chances = logits.log_softmax(dim=1)
    chosen = log_chances.gather(1, actions[:, None])[:, 0]
    entropies = -(log_chances.exp() * log_chances).sum(dim=1)
    return -(advantages * chosen + entropy * entropies).sum()


class Reinforce(Agent[ReinforceSettings]):
    Hyperparameters = ReinforceSettings

    def __init__(self, setup: Setup, hyperparameters: ReinforceSettings) -> None:
        super().__init__(setup, hyperparameters)
        self.device = choose_device(setup.device, setup.threads)
        self.architecture = suited_to_game(hyperparameters.network, self, setup.symmetric)
        with seeded_weights(setup.seed):
            self.network = build_network(self.architecture, setup.view)
            self.baseline = nn.Sequential(
                nn.Flatten(), nn.Linear(setup.view.inputs, 64), nn.ReLU(), nn.Linear(64, 1)
            )
        self._both = nn.ModuleList([self.network, self.baseline]).to(self.device)
        self.optimiser = torch.optim.AdamW(
            self._both.parameters(), hyperparameters.learning_rate, fused=True
        )
        self.dense: Dense | None = None
        self.episodes: list[list[tuple[Bytes, Bools, int, float]]] = []
        self._logits: dict[bytes, Floats] = {}
        self.interrupt()

    def act(self, observations: Bytes, masks: Bools) -> Ints:
        return drawn_actions(self.logits_of(observations), masks, self.rng)

    def logits_of(self, observations: Bytes) -> Floats:
        # Between updates an episode keeps revisiting a few positions, so their logits are kept.
        key = observations.tobytes()
        if key not in self._logits:
            if len(self._logits) * self.setup.boards >= _REMEMBERED:
                self._logits.clear()
            if self.dense:
                self._logits[key] = self.dense.forward(_rows(observations))[-1]
            else:
                with torch.inference_mode():
                    self._logits[key] = self.network(self._planes(observations)).cpu().numpy()
        return self._logits[key]

    def learn(self, transition: Transition) -> float | None:
        loss = None
        for board, episode in enumerate(self.episodes):
            seen, allowed = transition.observations[board], transition.masks[board]
            episode.append((seen, allowed, transition.actions[board], transition.rewards[board]))
            if transition.terminated[board] or transition.truncated[board]:
                loss = self._update(*map(np.array, zip(*episode, strict=True)))
                episode.clear()
        return loss

    def _update(self, observations: Bytes, masks: Bools, actions: Ints, rewards: Floats) -> float:
        settings = self.hyperparameters
        returns = np.array(discounted_returns(rewards.tolist(), settings.gamma), np.float32)
        self._logits.clear()
        if self.dense:
            return _descend(self.dense, observations, masks, actions, returns, settings.entropy)

        planes = self._planes(observations)
        logits = self.network(planes).masked_fill(~self._tensor(masks), -1e9)
        advantages = self._tensor(returns)
        if settings.baseline:
            advantages = advantages - self.baseline(planes)[:, 0]
        loss = policy_loss(logits, self._tensor(actions), advantages.detach(), settings.entropy)
        baseline_loss = advantages.square().mean() if settings.baseline else 0

        self.optimiser.zero_grad()
        (loss + baseline_loss).backward()
        self.optimiser.step()
        return loss.item()

    def _planes(self, observations: Bytes) -> Tensor:
        return self._tensor(observations.astype(np.float32))

    def _tensor(self, array: Any) -> Tensor:
        return torch.from_numpy(array).to(self.device)

    def interrupt(self) -> None:
        self.episodes = [[] for _ in range(self.setup.boards)]

    def policy(self) -> Policy:
        return NetworkPolicy(self.card(sampled=True), self.network, self.architecture)

    def initialize_from(self, policy: Policy) -> None:
        load_weights(self.network, policy, self.policy())

    def state(self) -> dict[str, Any]:
        return {
            "weights": self._both.state_dict(),
            "optimiser": self.optimiser.state_dict(),
            "episodes": self.episodes,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self._both.load_state_dict(state["weights"])
        self.optimiser.load_state_dict(state["optimiser"])
        self.episodes = state["episodes"]
        if self.dense:
            self.dense.forget_state()


class ReinforceTrainer(FastForwardTrainer):
    Hyperparameters = ReinforceSettings
    plays_with = Reinforce
    learner: Reinforce

    def open(self) -> None:
        super().open()
        agent = self.learner  # ours, so nobody has hooked its network or changed its optimiser
        if is_small_and_dense(agent.network) and not agent.hyperparameters.baseline:
            agent.dense = Dense(agent.network, agent.optimiser)

    def _noise(self, shape: tuple[int, int]) -> Floats:
        return self.learner.rng.gumbel(size=shape)

    def _scores(self, observations: Bytes) -> Floats:
        return self.learner.logits_of(observations)

    def _remember(self, played: Rollout) -> None:
        self.learner.episodes[0] += zip(*played, strict=True)


def _descend(
    dense: Dense, observations: Bytes, masks: Bools, actions: Ints, returns: Floats, entropy: float
) -> float:
    """The same step without autograd. At step t's logits, the gradient of the loss is

        G_t * (pi - onehot(a_t)) + entropy * pi * (log pi + H)

    An episode revisits a few positions, so each goes through the network once.
    """
    rows = observations.reshape(len(actions), -1)
    _, firsts, visits = np.unique(rows.view(f"V{rows.shape[1]}")[:, 0], True, True)
    values = dense.forward(_rows(rows[firsts]))
    logits = np.where(masks, values[-1][visits], -1e9)
    logits -= logits.max(axis=1, keepdims=True)
    log_chances = logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))
    chances, chosen = np.exp(log_chances), (np.arange(len(actions)), actions)
    entropies = -(chances * log_chances).sum(axis=1)

    slopes = chances * (returns[:, None] + entropy * (log_chances + entropies[:, None]))
    slopes[chosen] -= returns
    dense.descend(values, (visits == np.arange(len(firsts))[:, None]) @ slopes)
    return -float(returns @ log_chances[chosen] + entropy * entropies.sum())


def _rows(observations: Bytes) -> Floats:
    return observations.reshape(len(observations), -1).astype(np.float32)
