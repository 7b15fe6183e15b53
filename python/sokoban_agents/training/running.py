"""Running a course to its end, with checkpoints, and saving its model."""

import importlib
import logging
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

from sokoban_agents.envs.game import MIRROR, choose_env
from sokoban_agents.errors import PlayerError, SokobanError
from sokoban_agents.files import write_whole
from sokoban_agents.parallel import on_stop_request
from sokoban_agents.progress import OnProgress
from sokoban_agents.runs import MODEL_STEM
from sokoban_agents.runs import folder as run_folder
from sokoban_agents.runs.provenance import write_rooms
from sokoban_agents.training.agent import Agent
from sokoban_agents.training.config import TrainConfig
from sokoban_agents.training.log import RunLog
from sokoban_agents.training.loop import AgentTrainer
from sokoban_agents.training.registry import find_learner, plays
from sokoban_agents.training.trainer import Trainer


def train(
    config: TrainConfig,
    folder: Path,
    *,
    resume: bool = False,
    force: bool = False,
    on_progress: OnProgress | None = None,
) -> dict[str, Any]:
    """Train into `folder`, and return what its `run.json` holds.

    Ctrl-C and SIGTERM make it save and return early, with `finished` false and their `signal`.
    """
    run_folder.check_available(folder, resume, force)
    if resume:
        run_folder.check_resumable(folder, config)
        config = run_folder._as_it_began(folder, config)
    run_folder._config_files(config)  # refuses one that could not be read back
    started = time.monotonic()
    if generators := _global_generators(config):
        generators.seed(config.seed)
    with closing(open_trainer(config)) as trainer, run_folder.claimed(folder), ExitStack() as held:
        run_folder.check_available(folder, resume, force)  # another run may just have taken it
        checkpoint = run_folder.read_checkpoint(folder) if resume else None
        if checkpoint:
            trainer.restore(checkpoint["course"])
            started -= checkpoint["seconds"]
            if generators and "generators" in checkpoint:
                generators.restore(checkpoint["generators"])
        # Once the folder starts to change, a request to stop must leave a run that resumes.
        signals = held.enter_context(_caught_signals())
        if force:
            run_folder._clear(folder, spared=lambda path: str(path.resolve()) == config.maps)
        run_folder.write_config(folder, config)
        log = RunLog(folder, config.training.log_every, checkpoint and checkpoint["log"])
        run = _Run(config, folder, trainer, held.enter_context(closing(log)), started)
        try:
            run.advance_until(lambda: bool(signals), on_progress)
        except PlayerError:
            run.save("the player failed")
            raise
        reason = trainer.stop_reason or "interrupted"
        return run.save(reason) | {"signal": signals[0] if signals else None}


def open_trainer(config: TrainConfig) -> Trainer:
    """The course that a config describes."""
    learner = find_learner(config.agent)
    trainer: Callable[[TrainConfig], Trainer] = (
        AgentTrainer if issubclass(learner, Agent) else learner
    )
    return trainer(config)


def _global_generators(config: TrainConfig) -> ModuleType | None:
    """Only for a user's own learner. Ours have their own, and a table need not load PyTorch."""
    if ":" not in config.agent:
        return None
    find_learner(config.agent)  # first, since importing it may draw from them
    return importlib.import_module(f"{__package__}._global_generators")


class _Run:
    def __init__(
        self, config: TrainConfig, folder: Path, trainer: Trainer, log: RunLog, started: float
    ) -> None:
        self.config, self.folder, self.trainer, self.log = config, folder, trainer, log
        self.started = started

    def advance_until(self, stopped: Callable[[], bool], on_progress: OnProgress | None) -> None:
        saved = time.monotonic()
        while not (self.trainer.stop_reason or stopped()):
            self.trainer.advance(self.log)
            if on_progress:
                on_progress(*self.trainer.progress())
            if time.monotonic() - saved >= self.config.training.checkpoint_seconds:
                self._checkpoint()
                saved = time.monotonic()

    def save(self, stop_reason: str) -> dict[str, Any]:
        """The checkpoint, the models and, last, the summary that vouches for them."""
        self._checkpoint()
        write_rooms(self.folder, self.trainer.rooms())
        policy, stem = self.trainer.policy(), self.folder / MODEL_STEM
        policy.save(stem)
        try:
            write_whole(stem.with_suffix(".onnx"), policy.to_onnx())
        except SokobanError as error:
            stem.with_suffix(".onnx").unlink(missing_ok=True)
            logging.getLogger(__name__).warning("%s", error)
        summary = {
            "agent": self.config.agent,
            "seed": self.config.seed,
            "env": choose_env(self.config.env) if plays(self.config.agent) else MIRROR,
            "finished": self.trainer.stop_reason is not None,
            "stop_reason": stop_reason,
            "steps": self.trainer.steps,
            "episodes": self.trainer.episodes,
            "seconds": round(time.monotonic() - self.started, 2),
            **self.trainer.results(),
        }
        run_folder.write_summary(self.folder, summary)
        return summary

    def _checkpoint(self) -> None:
        seconds = time.monotonic() - self.started
        state = {"course": self.trainer.state(), "log": self.log.state(), "seconds": seconds}
        if generators := _global_generators(self.config):
            state["generators"] = generators.state()
        run_folder.write_checkpoint(self.folder, state)


@contextmanager
def _caught_signals() -> Iterator[list[int]]:
    """Collect requests to stop, so that they are met between steps. A second Ctrl-C stops now."""
    caught: list[int] = []

    def catch(number: int, _frame: object) -> None:
        if number == signal.SIGINT and number in caught:
            raise KeyboardInterrupt
        caught.append(number)

    with on_stop_request(catch):
        yield caught
