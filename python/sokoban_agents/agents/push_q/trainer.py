"""Learning over pushes from rewards alone: play a round, then learn from what surprised it."""

import math
from typing import Any

import numpy as np

from sokoban_agents.agents.push_q.experience import Experience
from sokoban_agents.agents.push_q.learner import PushQLearner
from sokoban_agents.agents.push_q.levels import LevelSampler
from sokoban_agents.agents.push_q.play import play_round
from sokoban_agents.agents.push_q.settings import PushQSettings
from sokoban_agents.agents.push_q.targets import Lessons, lessons_from
from sokoban_agents.envs.game import choose_env
from sokoban_agents.envs.vector import SokobanVectorEnv
from sokoban_agents.errors import SokobanError
from sokoban_agents.game.measures import unsolved_levels
from sokoban_agents.game.settings import GameSettings, View
from sokoban_agents.models.network_policy import NetworkPolicy
from sokoban_agents.models.policy import Metadata, Policy
from sokoban_agents.networks.devices import choose_device, seeded_weights
from sokoban_agents.networks.move_network import NetworkSettings
from sokoban_agents.networks.push_network import PushNetwork
from sokoban_agents.networks.push_optimizer import rate_share
from sokoban_agents.training.budgets import budget_in_steps
from sokoban_agents.training.config import TrainConfig
from sokoban_agents.training.log import RunLog
from sokoban_agents.training.trainer import Trainer

_AGENT = "push_q"
_PUSHES_A_LEVEL = 12  # for guessing how many levels a round needs
_MOST_SQUARES_AT_ONCE, _MOST_SQUARES_KEPT = 2**19, 2**28


class PushQTrainer(Trainer):
    """A step is one push. No episode outlasts a round, so it resumes exactly on a player too."""

    Hyperparameters = PushQSettings
    _plays_itself = True

    def __init__(self, config: TrainConfig) -> None:
        self._settings = settings = PushQSettings.model_validate(config.hyperparameters)
        used = {"game": True, "training": {"boards"}}
        self._budget = budget_in_steps(config, _AGENT, "pushes to make", used)
        game, boards, maps = _checked(config.game), config.training.boards, config._levels()
        maps = maps and unsolved_levels(maps)
        self._sampler = LevelSampler(maps, settings.generated, settings.easier_copies)
        self._view = game.view_for(maps or [self._sampler.largest_generated()])
        _check_room(settings, boards, self._view)

        device = choose_device(config.device, config.threads)
        with seeded_weights(config.seed):
            network = PushNetwork(settings.channels, settings.layers)
        self._learner = PushQLearner(network.to(device), settings)
        self._random = np.random.default_rng(config.seed)
        self._replay: Lessons | None = None
        self._updates_due = self._learning_rate = self._solve_rate = 0.0
        self.steps = self.episodes = 0
        self._env = SokobanVectorEnv(
            boards,
            maps[:1] or self._sampler.largest_generated(),
            choose_env(config.env),
            actions="pushes",
            autoreset_mode="Disabled",
            **game.model_dump() | self._view.as_settings(),
        )

    @property
    def stop_reason(self) -> str | None:
        is_done = self.steps >= self._budget and self._updates_due <= 0
        return f"reached {self._budget:,} pushes" if is_done else None

    def advance(self, log: RunLog) -> None:
        if self._updates_due > 0:
            self._learn(log)
        else:
            self._play(log)

    def _play(self, log: RunLog) -> None:
        settings, env, random = self._settings, self._env, self._random
        length = min(settings.round_length, math.ceil((self._budget - self.steps) / env.num_envs))
        pushes = env.num_envs * length
        levels, allowed, whole = self._sampler.deal(
            env.num_envs + pushes // _PUSHES_A_LEVEL, random
        )
        shape, most_boxes = self._view.shape[1:], self._sampler.most_boxes
        seen = Experience(env.num_envs + 2 * pushes, shape, most_boxes, self._learner.judge)
        episodes, begun, finished, won = play_round(env, levels, length, seen, settings, random)
        self._sampler.hear(levels[:begun], allowed[finished], won)

        new = lessons_from(seen, env.settings.reward.solved, settings, random)
        parts = zip(*filter(None, [self._replay, new]), strict=True)
        self._replay = Lessons._make(
            np.concatenate(part)[-settings.replay_size :] for part in parts
        )
        self._updates_due += settings.reuse * len(new.grids) / settings.batch_size
        share = rate_share((self.steps + pushes / 2) / self._budget)
        self._learning_rate = share * settings.learning_rate
        self.steps, self.episodes = self.steps + pushes, self.episodes + episodes
        if whole[finished].any():
            self._solve_rate = float(won[whole[finished]].mean())
            log.scalars(self.steps, {"Sokoban/Solve Rate": self._solve_rate})

    def _learn(self, log: RunLog) -> None:
        assert self._replay
        drawn = self._random.integers(len(self._replay.grids), size=self._settings.batch_size)
        batch = Lessons(*(part[drawn] for part in self._replay))
        losses = self._learner.update(batch, self._learning_rate)
        self._updates_due -= 1
        if self._updates_due <= 0:
            tags = {f"Losses/{name.title()} Loss": loss for name, loss in losses.items()}
            log.scalars(self.steps, tags | {"Policy/Learning Rate": self._learning_rate})

    def progress(self) -> tuple[float, str]:
        return min(1.0, self.steps / self._budget), f"solving {self._solve_rate:.0%}"

    def policy(self) -> Policy:
        channels, layers = self._settings.channels, self._settings.layers
        architecture = NetworkSettings(kind="imitation", channels=channels, layers=layers)
        metadata = Metadata(agent=_AGENT, view=self._view)
        return NetworkPolicy(metadata, self._learner.player(), architecture)

    def rooms(self) -> set[str]:
        return self._sampler.rooms()

    def results(self) -> dict[str, Any]:
        return {}

    def state(self) -> dict[str, Any]:
        return {
            "learner": self._learner.state(),
            "dealer": self._sampler.state(),
            "replay": self._replay and self._replay._asdict(),
            "random": self._random.bit_generator.state,
            "counts": (self.steps, self.episodes),
            "rates": (self._updates_due, self._learning_rate, self._solve_rate),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self._sampler.restore(state["dealer"])
        self._learner.restore(state["learner"])
        self._replay = state["replay"] and Lessons(**state["replay"])
        self._random.bit_generator.state = state["random"]
        self.steps, self.episodes = state["counts"]
        self._updates_due, self._learning_rate, self._solve_rate = state["rates"]

    def close(self) -> None:
        self._env.close()


def _checked(game: GameSettings) -> GameSettings:
    if game.view != "board" or game.stay or game.mask != "none" or game.symmetry:
        raise SokobanError(
            f"{_AGENT} sees the whole board, is symmetric already, and chooses among all legal "
            "pushes. Remove the game keys view, stay, mask and symmetry."
        )
    if game.reward.solved <= 0:
        raise SokobanError(f"{_AGENT} measures values by game.reward.solved. Make that positive.")
    return game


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
