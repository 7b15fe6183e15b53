"""The loop that trains every agent that learns by playing: act, step, learn, record."""

import logging
import math
import time
from dataclasses import asdict
from typing import Any

import numpy as np

from sokoban_agents.arrays import Bools, Bytes
from sokoban_agents.envs.game import choose_env
from sokoban_agents.envs.mirror import Mirror
from sokoban_agents.envs.vector import SokobanVectorEnv
from sokoban_agents.errors import PlayerError, SokobanError
from sokoban_agents.game.measures import accuracy, default_reward, is_win, unsolved_levels
from sokoban_agents.game.settings import GameSettings
from sokoban_agents.models.policy import Policy
from sokoban_agents.rewards.survey import warn_of_flawed_reward
from sokoban_agents.training.agent import Setup, Transition
from sokoban_agents.training.budgets import check_schedule
from sokoban_agents.training.config import DEFAULT_MAPS, TrainConfig
from sokoban_agents.training.log import Episode, RunLog
from sokoban_agents.training.plateau import PlateauWatch
from sokoban_agents.training.registry import agent_class
from sokoban_agents.training.schedules import Mastery, Schedule
from sokoban_agents.training.trainer import Trainer
from sokoban_agents.unity.players import EDITOR

MAX_RESTARTS = 3

_SECONDS_AT_A_TIME = 0.1
_logger = logging.getLogger(__name__)


class AgentTrainer(Trainer):
    """A `Trainer` on the mirror or a player."""

    stop_reason: str | None = None
    _observations: Bytes
    _masks: Bools

    def __init__(self, config: TrainConfig) -> None:
        self.config = config
        self.schedule, settings = _schedule_for(config)
        view = settings.view_for(self.schedule.levels)
        self.settings = settings.model_copy(update=view.as_settings())
        training, kind = config.training, agent_class(config.agent)
        setup = Setup(
            config.agent,
            view,
            training.boards,
            config.seed,
            training.steps,
            config.device,
            config.threads,
        )
        self.env = self._open_env()
        try:
            self.agent = kind(setup, kind.Hyperparameters.model_validate(config.hyperparameters))
            self._reset(config.seed)
        except BaseException:
            self.env.close()
            raise
        if kind.reads_rewards:
            warn_of_flawed_reward(self.schedule.levels, self.settings)
        self.steps = self.episodes = self._restarts = 0
        self._loss: float | None = None
        self._diverged = False
        self._solve_rate = 0.0
        self._plateau = PlateauWatch()

    def advance(self, log: RunLog) -> None:
        pause = time.monotonic() + _SECONDS_AT_A_TIME
        try:
            while not self.stop_reason and time.monotonic() < pause:
                self._play_one_step(log)
        except PlayerError as error:
            self._restart_player(error)
        if not (self._diverged or math.isfinite(self._loss or 0)):
            self._diverged = True
            _logger.warning(
                "The loss is %s, so learning has diverged. Lower the learning rate or the rewards.",
                self._loss,
            )

    def _play_one_step(self, log: RunLog) -> None:
        seen, masks = self._observations, self._masks
        actions = self.agent.act(seen, masks)
        self._observations, rewards, terminated, truncated, info = self.env.step(actions)
        self._masks = info["action_mask"]
        self.steps += len(actions)

        after, after_masks = self._observations, self._masks
        ended = info.get("_final_obs")
        if ended is not None:
            after = np.where(ended[:, None, None, None], info["final_obs"], after)
            after_masks = after_masks | ended[:, None]
        outcome = (terminated, truncated, info["solved"])
        loss = self.agent.learn(
            Transition(seen, masks, actions, rewards, after, after_masks, *outcome)
        )
        self._loss = self._loss if loss is None else float(loss)

        if ended is not None:
            self._record_episodes(info, log)
            if self.schedule.move_on():
                self._reset(None)
        if ended is not None or self.config.training.steps:
            self.stop_reason = self._why_stop()

    def _record_episodes(self, info: dict[str, Any], log: RunLog) -> None:
        training, ended = self.config.training, info["_final_info"]
        names = ("level", "steps", "pushes", "blocked", "solved")
        facts = zip(*(info["final_info"][name][ended].tolist() for name in names), strict=True)
        all_terms = np.array([*info["reward_terms"].values()]).T[ended].tolist()
        for (level, steps, pushes, blocked, solved), terms in zip(facts, all_terms, strict=True):
            optimal, win, share = self.schedule.optimal[level], None, None
            if optimal is not None:
                judged = (default_reward(steps, pushes, blocked, solved), solved, optimal)
                win, share = is_win(*judged), accuracy(*judged)
            counts = solved if win is None else win
            self.schedule.streak = self.schedule.streak + 1 if counts else 0
            self.episodes += 1
            episode = Episode(
                episode=self.episodes,
                level=level,
                reward=sum(terms),
                steps=steps,
                streak=self.schedule.streak,
                loss=self._loss,
                solved=solved,
                win=win,
                accuracy=share,
                pushes=pushes,
                total_steps=self.steps,
                terms=terms,
            )
            log.episode(episode)
            self.schedule.record(episode)
            self._solve_rate += (solved - self._solve_rate) / min(self.episodes, 500)
            if training.plateau:
                self._plateau.record(episode.reward, training.plateau, training.boards)

    def _why_stop(self) -> str | None:
        training = self.config.training
        if training.steps and self.steps >= training.steps:
            return f"reached {training.steps:,} steps"
        if training.episodes and self.episodes >= training.episodes:
            return f"reached {training.episodes:,} episodes"
        if training.plateau and self._plateau.flat:
            return f"plateau: no gain in {training.plateau.patience:,} episodes a board"
        return "went through every level" if self.schedule.finished else None

    def _open_env(self) -> SokobanVectorEnv:
        env, boards = choose_env(self.config.env), self.config.training.boards
        settings = self.settings.model_dump()
        return SokobanVectorEnv(boards, self.schedule.levels, env, **settings)

    def _reset(self, seed: int | None) -> None:
        self._observations, info = self.env.reset(seed=seed, options=self.schedule.reset_options())
        self._masks = info["action_mask"]
        self.agent.interrupt()

    def _reset_midway(self) -> None:
        """Begin new episodes without repeating the levels that the run began with."""
        self._reset(self.steps << 32 | self.config.seed)

    def _restart_player(self, error: PlayerError) -> None:
        if self.config.env == EDITOR:  # someone pressed Stop
            raise error
        if self._restarts == MAX_RESTARTS:
            raise PlayerError(f"Gave up after {MAX_RESTARTS} restarts. {error}") from error
        self._restarts += 1
        _logger.warning("%s\nRestarting it (%d of %d).", error, self._restarts, MAX_RESTARTS)
        self.env.close()
        try:
            self.env = self._open_env()
            self._reset_midway()
        except PlayerError as again:
            self._restart_player(again)

    def progress(self) -> tuple[float, str]:
        training = self.config.training
        share, words = self.schedule.progress()
        for done, budget in ((self.steps, training.steps), (self.episodes, training.episodes)):
            share = max(share, done / budget if budget else 0)
        return share, ", ".join(filter(None, [words, f"solving {self._solve_rate:.0%}"]))

    def policy(self) -> Policy:
        return self.agent.policy()

    def rooms(self) -> set[str]:
        return self.schedule.rooms()

    def results(self) -> dict[str, Any]:
        return self.schedule.results() | {"restarts": self._restarts}

    def state(self) -> dict[str, Any]:
        backend = self.env.backend
        return {
            "counts": (self.steps, self.episodes, self._loss, self._solve_rate),
            "agent": self.agent.state(),
            "rng": self.agent.rng.bit_generator.state,
            "schedule": self.schedule.state(),
            "plateau": asdict(self._plateau),
            "seen": (self._observations, self._masks),
            "boards": backend.state() if isinstance(backend, Mirror) else None,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.steps, self.episodes, self._loss, self._solve_rate = state["counts"]
        self.schedule.restore(state["schedule"])
        self._plateau = PlateauWatch(**state["plateau"])
        self._reset_midway()
        self.agent.restore(state["agent"])
        self.agent.rng.bit_generator.state = state["rng"]
        if state["boards"] and isinstance(self.env.backend, Mirror):
            self.env.backend.restore(state["boards"])
            self._observations, self._masks = state["seen"]
        else:  # a player cannot be put back in the middle of its episodes
            self.agent.interrupt()
        self.stop_reason = self._why_stop()

    def close(self) -> None:
        self.env.close()


def _schedule_for(config: TrainConfig) -> tuple[Schedule, GameSettings]:
    training, game = config.training, config.game
    check_schedule(config)
    if training.schedule == "curriculum" and training.curriculum:
        from sokoban_agents.training.curriculum import Endless

        endless = Endless(training.curriculum, config.seed)
        side = endless.largest_size
        if game.view == "board" and game.size is None:
            game = game.model_copy(update={"size": (side, side)})
        if game.view == "board" and game.size and min(game.size) < side:
            raise SokobanError(f"The curriculum reaches {side}x{side}: raise game.size to that.")
        return endless, game
    levels = unsolved_levels(config._levels(DEFAULT_MAPS))
    return Mastery(levels, training) if training.schedule == "mastery" else Schedule(levels), game
