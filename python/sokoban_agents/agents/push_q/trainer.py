"""Learning over pushes from rewards alone: play a round, then learn from what surprised it."""

import math
from typing import Any

import numpy as np

from sokoban_agents.agents.easier_copies import EasierCopiesTrainer
from sokoban_agents.agents.push_q.learner import PushQLearner, Samples, samples_from
from sokoban_agents.agents.push_q.play import Experience, play_round
from sokoban_agents.agents.push_q.settings import PushQSettings
from sokoban_agents.agents.weights import load_weights
from sokoban_agents.errors import SokobanError
from sokoban_agents.game.settings import View
from sokoban_agents.models.network_policy import NetworkPolicy
from sokoban_agents.models.policy import Metadata, Policy
from sokoban_agents.networks.devices import choose_device, seeded_weights
from sokoban_agents.networks.move_network import NetworkSettings
from sokoban_agents.networks.muon import rate_share
from sokoban_agents.networks.push_network import PushNetwork

_AGENT = "push_q"
_PUSHES_A_LEVEL = 12  # for guessing how many levels a round needs
_MOST_SQUARES_AT_ONCE, _MOST_SQUARES_KEPT = 2**19, 2**28


class PushQTrainer(EasierCopiesTrainer):
    """A step is one push."""

    Hyperparameters = PushQSettings
    classic_only = True
    step_unit = "pushes"

    def open(self) -> None:
        super().open()
        config, settings = self.config, self.hyperparameters
        self._settings: PushQSettings = settings
        _check_room(settings, config.training.boards, self.view)
        device = choose_device(config.device, config.threads)
        with seeded_weights(config.seed):
            network = PushNetwork(settings.channels, settings.layers)
        self._learner = PushQLearner(network.to(device), settings)
        self._replay: Samples | None = None
        self._updates_due = self._learning_rate = 0.0
        self.open_env(actions="pushes", autoreset_mode="Disabled")

    @property
    def stop_reason(self) -> str | None:
        return None if self._updates_due > 0 else super().stop_reason

    def snapshot(self, steps: int) -> tuple[int, Policy] | None:
        return None if self._updates_due > 0 else super().snapshot(steps)

    def work(self) -> None:
        if self._updates_due > 0:
            self._learn()
        else:
            self._play()

    def _play(self) -> None:
        settings, env, random = self._settings, self.boards, self.random
        length = min(settings.round_length, math.ceil((self.budget - self.steps) / env.num_envs))
        pushes = env.num_envs * length
        levels, allowed, whole = self.sampler.sample(
            env.num_envs + pushes // _PUSHES_A_LEVEL, random
        )
        shape, most_boxes = self.view.shape[1:], self.sampler.most_boxes
        seen = Experience(env.num_envs + 2 * pushes, shape, most_boxes, self._learner.values_of)
        episodes, begun, finished, won = play_round(env, levels, length, seen, settings, random)
        self.sampler.record(levels[:begun], allowed[finished], won)

        new = samples_from(seen, env.settings.reward.solved, settings, random)
        parts = zip(*filter(None, [self._replay, new]), strict=True)
        self._replay = Samples._make(
            np.concatenate(part)[-settings.replay_size :] for part in parts
        )
        self._updates_due += settings.reuse * len(new.grids) / settings.batch_size
        share = rate_share((self.steps + pushes / 2) / self.budget)
        self._learning_rate = share * settings.learning_rate
        self.steps, self.episodes = self.steps + pushes, self.episodes + episodes
        self.note_wins(won[whole[finished]])

    def _learn(self) -> None:
        assert self._replay
        drawn = self.random.integers(len(self._replay.grids), size=self._settings.batch_size)
        batch = Samples(*(part[drawn] for part in self._replay))
        losses = self._learner.update(batch, self._learning_rate)
        self._updates_due -= 1
        if self._updates_due <= 0:
            tags = {f"Losses/{name.title()} Loss": loss for name, loss in losses.items()}
            self.log.scalars(self.steps, tags | {"Policy/Learning Rate": self._learning_rate})

    def policy(self) -> Policy:
        channels, layers = self._settings.channels, self._settings.layers
        architecture = NetworkSettings(kind="imitation", channels=channels, layers=layers)
        metadata = Metadata(agent=_AGENT, view=self.view)
        return NetworkPolicy(metadata, self._learner.playing_network(), architecture)

    def initialize_from(self, policy: Policy) -> None:
        load_weights(self._learner.network, policy, self.policy())
        if policy.metadata.agent == _AGENT:
            self._learner.separate_heads()

    def state(self) -> dict[str, Any]:
        return super().state() | {
            "learner": self._learner.state(),
            "replay": self._replay and self._replay._asdict(),
            "rates": (self._updates_due, self._learning_rate, self.solve_rate),
        }

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self._learner.restore(state["learner"])
        self._replay = state["replay"] and Samples(**state["replay"])
        self._updates_due, self._learning_rate, self.solve_rate = state["rates"]


def _check_room(settings: PushQSettings, boards: int, view: View) -> None:
    squares = view.height * view.width
    for key, count, most in (
        ("training.boards", boards, _MOST_SQUARES_AT_ONCE),
        ("hyperparameters.batch_size", settings.batch_size, _MOST_SQUARES_AT_ONCE),
        ("hyperparameters.replay_size", settings.replay_size, _MOST_SQUARES_KEPT),
        (
            "training.boards times round_length",
            boards * settings.round_length,
            _MOST_SQUARES_KEPT // 8,
        ),
    ):
        if count * squares > most:
            size = f"{view.height}x{view.width}"
            raise SokobanError(f"On {size} boards, {key} can be at most {most // squares:,}.")
