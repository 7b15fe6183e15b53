"""The loop that trains every agent that learns by playing: act, step, learn, record."""

import logging
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from sokoban_agents.arrays import Bools, Bytes
from sokoban_agents.envs.mirror import Mirror
from sokoban_agents.envs.vector import SokobanVectorEnv
from sokoban_agents.errors import PlayerError, SokobanError
from sokoban_agents.game.episodes import accuracy, default_reward, is_win
from sokoban_agents.game.settings import View
from sokoban_agents.levels import Level
from sokoban_agents.models.loading import load_model
from sokoban_agents.models.policy import Policy
from sokoban_agents.rewards import warn_of_flawed_reward
from sokoban_agents.runs.provenance import Provenance
from sokoban_agents.training.agent import Agent, Setup, Transition
from sokoban_agents.training.checkpointed import CheckpointedTrainer
from sokoban_agents.training.config import largest
from sokoban_agents.training.log import Episode
from sokoban_agents.training.registry import find_learner
from sokoban_agents.training.schedules import CurriculumSchedule, Mastery, PlateauWatch, Schedule
from sokoban_agents.training.user_code import GlobalGenerators, checked_policy, users_code
from sokoban_agents.unity.players import EDITOR

MAX_RESTARTS = 3
SECONDS_AT_A_TIME = 0.1

_KEYS_OF_A_SCHEDULE = {
    "training.wins_in_a_row": "mastery",
    "training.steps_per_level": "mastery",
    "training.curriculum": "curriculum",
}
_IDLE_FOR_A_NETWORK = {
    "mlp": ("network.channels", "network.layers"),
    "symmetric": ("symmetries", "averaged"),
}
_logger = logging.getLogger(__name__)


class AgentTrainer(CheckpointedTrainer):
    """Trains an `Agent` on the mirror or a player."""

    plays_with: ClassVar[type[Agent[Any]] | None] = None
    """A subclass's agent. Otherwise it is the one that the config names."""
    reads = ("game", "training", "device", "threads")

    stop_reason: str | None = None
    _observations: Bytes
    _masks: Bools

    @property
    def agent_class(self) -> type[Agent[Any]]:
        found = self.plays_with or find_learner(self.agent)
        assert issubclass(found, Agent)
        return found

    @property
    def code(self) -> str | None:
        own = users_code(self.agent_class)
        return own.digest if own else None

    @property
    def inputs(self) -> list[Path]:
        own = users_code(self.agent_class)
        return super().inputs + (own.files() if own else [])

    def identity(
        self, read: Callable[[str], list[Level]], folder: Path | None = None
    ) -> dict[str, Any]:
        own = users_code(self.agent_class)
        variables = own.variables() if own else {}
        return super().identity(read, folder) | ({"variables": variables} if variables else {})

    @property
    def resumable(self) -> bool:
        own = self.agent_class
        return own.state is not Agent.state and own.restore is not Agent.restore

    def idle_keys(self) -> dict[str, str]:
        schedule = self.config.training.schedule
        idle = {
            key: "training.schedule" for key, one in _KEYS_OF_A_SCHEDULE.items() if one != schedule
        }
        kind = not self.code and self.config.hyperparameters.get("network", {}).get("kind")
        for key in _IDLE_FOR_A_NETWORK.get(kind or "", ()):
            idle[f"hyperparameters.{key}"] = "hyperparameters.network.kind"
        return idle

    def _reads(self, key: str) -> bool:
        if key == "threads" or (key == "device" and self.config.device != "cpu"):
            return self.agent_class.uses_torch
        return super()._reads(key)

    def check(self) -> Policy:
        training = self.config.training
        if training.schedule != "mastery" and not (training.steps or training.episodes):
            raise SokobanError("Say when to stop: set training.steps or training.episodes.")
        if training.schedule == "curriculum" and self.config.maps:
            raise SokobanError(
                "A curriculum generates its own levels. Leave out the maps, or to train on them, "
                "add --set training.schedule=random."
            )
        agent = self._new_agent(self._view())
        if self.config.initialize_from and not self._began:
            agent.initialize_from(load_model(self.config.initialize_from))
        return checked_policy(agent) if self.code else agent.policy()

    def _view(self) -> View:
        settings, curriculum = self.config.game, self.config.training.curriculum
        if self.maps or not curriculum:
            return self.game.view_for(settings, self.levels)
        rows, columns = map(
            max, zip(*(largest(one.size) for one in curriculum.stages), strict=True)
        )
        if settings.view == "window":
            height, width = settings.size or (7, 7)
        elif settings.size:
            height, width = settings.size
            if height < rows or width < columns:
                raise SokobanError(
                    f"The curriculum reaches {rows}x{columns}: raise game.size to that."
                )
        else:
            height, width = [max(rows, columns)] * 2 if settings.symmetry else (rows, columns)
        shape = {"height": height, "width": width, "planes": self.game.planes}
        return View(kind=settings.view, stay=settings.stay, **shape)

    def _new_agent(self, view: View) -> Agent[Any]:
        config = self.config
        setup = Setup(
            name=self.agent,
            view=view,
            boards=config.training.boards,
            seed=self.seed,
            steps=self.budget,
            device=config.device,
            threads=config.threads,
            symmetric=self.game.is_symmetric,
        )
        return self.agent_class(setup, self.hyperparameters)

    def _new_schedule(self) -> Schedule:
        training = self.config.training
        if training.schedule == "curriculum" and training.curriculum:
            return CurriculumSchedule(self.game, training.curriculum, self.seed)
        if training.schedule == "mastery":
            return Mastery(self.game, self.levels, training)
        return Schedule(self.game, self.levels)

    def open(self) -> None:
        self._generators = GlobalGenerators() if ":" in self.agent else None
        if self._generators:
            self._generators.seed(self.seed)
        self.schedule, self.view = self._new_schedule(), self._view()
        self.settings = self.settings.model_copy(update=self.view.as_settings())
        self.boards = self._open_boards()
        self.learner = self._new_agent(self.view)
        self.anneals = self.learner.anneals
        for note in self.learner.notes:
            _logger.warning("%s", note)
        self._reset(self.seed)
        if self.learner.reads_rewards and self.game.is_classic:  # the checker knows no other
            warn_of_flawed_reward(self.schedule.levels, self.settings)
        self._restarts = self._earlier_restarts = 0
        self._loss: float | None = None
        self._diverged = False
        self._solve_rate = 0.0
        self._plateau = PlateauWatch()

    def work(self) -> None:
        pause = time.monotonic() + SECONDS_AT_A_TIME
        try:
            while not self.stop_reason and time.monotonic() < pause:
                self._play_one_step()
                if self.steps >= self.pause_at:
                    break
        except PlayerError as error:
            self._restart_player(error)
        if not (self._diverged or math.isfinite(self._loss or 0)):
            self._diverged = True
            _logger.warning(
                "The loss is %s, so learning has diverged. Lower the learning rate or the rewards.",
                self._loss,
            )

    def _play_one_step(self) -> None:
        seen, masks = self._observations, self._masks
        actions = self.learner.act(seen, masks)
        try:
            self._observations, rewards, terminated, truncated, info = self.boards.step(actions)
        except PlayerError:
            raise
        except (SokobanError, TypeError, ValueError) as error:
            raise self._bad_answer("act", actions, str(error)) from None
        self._masks = info["action_mask"]
        self.steps += len(masks)

        after, after_masks = self._observations, self._masks
        ended = info.get("_final_obs")
        if ended is not None:
            after = np.where(ended[:, None, None, None], info["final_obs"], after)
            after_masks = after_masks | ended[:, None]
        outcome = (terminated, truncated, info["solved"])
        loss = self.learner.learn(
            Transition(seen, masks, actions, rewards, after, after_masks, *outcome)
        )
        try:
            self._loss = self._loss if loss is None else float(loss)
        except (TypeError, ValueError, RuntimeError):
            raise self._bad_answer(
                "learn", loss, "Return the loss as one number, or None."
            ) from None

        if ended is not None:
            self._record_episodes(info)
            if self.schedule.move_on():
                self._reset(None)
        if ended is not None or self.budget:
            self.stop_reason = self._why_stop()

    def _bad_answer(self, method: str, answer: object, advice: str) -> SokobanError:
        shown = " ".join(repr(answer).split())
        return SokobanError(f"{self.agent_class.__name__}.{method} returned {shown:.60}. {advice}")

    def _record_episodes(self, info: dict[str, Any]) -> None:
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
            self.log.episode(episode)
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

    def _open_boards(self) -> SokobanVectorEnv:
        count, settings = self.config.training.boards, self.settings.model_dump()
        return SokobanVectorEnv(count, self.schedule.levels, self.game, **settings)

    def _reset(self, seed: int | None) -> None:
        self._observations, info = self.boards.reset(
            seed=seed, options=self.schedule.reset_options()
        )
        self._masks = info["action_mask"]
        self.learner.interrupt()

    def _reset_midway(self) -> None:
        """Begin new episodes without repeating the levels that the run began with."""
        self._reset(self.steps << 32 | self.config.seed)

    def _restart_player(self, error: PlayerError) -> None:
        if self.env == EDITOR:  # someone pressed Stop
            raise error
        if self._restarts == MAX_RESTARTS:
            raise PlayerError(f"Gave up after {MAX_RESTARTS} restarts. {error}") from error
        self._restarts += 1
        _logger.warning("%s\nRestarting it (%d of %d).", error, self._restarts, MAX_RESTARTS)
        self.boards.close()
        try:
            self.boards = self._open_boards()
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
        return checked_policy(self.learner) if self.code else self.learner.policy()

    @contextmanager
    def undisturbed(self) -> Iterator[None]:
        own, others = self.learner.rng.bit_generator, self._generators
        before = own.state, others.state() if others else {}
        yield
        own.state = before[0]
        if others:
            others.restore(before[1])

    def initialize_from(self, policy: Policy) -> None:
        self.learner.initialize_from(policy)

    def provenance(self) -> Provenance:
        own = users_code(self.agent_class)
        return super().provenance() | own.provenance if own else super().provenance()

    def rooms(self) -> set[str]:
        return self.schedule.rooms()

    def results(self) -> dict[str, Any]:
        return self.schedule.results() | {"restarts": self._earlier_restarts + self._restarts}

    def state(self) -> dict[str, Any]:
        backend = self.boards.backend
        return {
            "counts": (self.steps, self.episodes, self._loss, self._solve_rate),
            "agent": self.learner.state(),
            "rng": self.learner.rng.bit_generator.state,
            "schedule": self.schedule.state(),
            "plateau": asdict(self._plateau),
            "restarts": self._earlier_restarts + self._restarts,
            "seen": (self._observations, self._masks),
            "boards": backend.state() if isinstance(backend, Mirror) else None,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.steps, self.episodes, self._loss, self._solve_rate = state["counts"]
        self.schedule.restore(state["schedule"])
        self._plateau = PlateauWatch(**state["plateau"])
        self._earlier_restarts = state.get("restarts", 0)
        self._reset_midway()
        self.learner.restore(state["agent"])
        self.learner.rng.bit_generator.state = state["rng"]
        if state["boards"] and isinstance(self.boards.backend, Mirror):
            self.boards.backend.restore(state["boards"])
            self._observations, self._masks = state["seen"]
        else:  # a player cannot be put back in the middle of its episodes
            self.learner.interrupt()
        self.stop_reason = self._why_stop()

    def checkpoint(self) -> dict[str, Any]:
        generators = {"generators": self._generators.state()} if self._generators else {}
        return super().checkpoint() | generators

    def restore_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().restore_checkpoint(checkpoint)
        if self._generators and "generators" in checkpoint:
            self._generators.restore(checkpoint["generators"])

    def close(self) -> None:
        try:
            super().close()
        finally:
            if hasattr(self, "boards"):
                self.boards.close()
