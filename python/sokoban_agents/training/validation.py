"""Measuring a model on other levels while it trains, and keeping the best one."""

import json
import logging
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sokoban_agents.envs.game import MIRROR, Game, open_game
from sokoban_agents.envs.vector import SokobanVectorEnv
from sokoban_agents.errors import SokobanError
from sokoban_agents.files import write_whole
from sokoban_agents.levels import Level, read_levels, unsolved_levels
from sokoban_agents.levels.level import room_ids
from sokoban_agents.models.loading import save_model
from sokoban_agents.models.policy import Policy
from sokoban_agents.models.table import keys_of
from sokoban_agents.runs import (
    BEST,
    MODEL_STEM,
    MODEL_SUFFIXES,
    VALIDATION_FILE,
    VALIDATION_SETTINGS,
)
from sokoban_agents.runs.folder import read_validation
from sokoban_agents.runs.provenance import Provenance, read_provenance, write_provenance
from sokoban_agents.training.trainer import Trainer, digest_of
from sokoban_agents.unity.players import EDITOR

TAG = "Validation/Solve Rate"

_BOARDS = 256
_EPISODES_IN_ALL, _MOST_EPISODES_A_LEVEL = 500, 10  # for a policy that draws its actions


def solve_rate(policy: Policy, levels: Sequence[Level], game: Game, max_steps: int) -> float:
    """The share of episodes that end solved, with no mask. It draws from its own generator."""
    rng, view = np.random.default_rng(0), policy.view_of(levels, game)
    episodes = min(math.ceil(_EPISODES_IN_ALL / len(levels)), _MOST_EPISODES_A_LEVEL)
    numbers = np.tile(np.arange(len(levels)), episodes if policy.varies(greedy=False) else 1)
    count = min(len(numbers), _BOARDS)
    # A deadlocked episode is lost anyway, so ending it there only saves time.
    settings = view.as_settings()
    settings |= {"max_steps": max_steps, "end_on_deadlock": game.is_classic}
    boards = SokobanVectorEnv(count, levels, game, **settings)
    try:
        parts = (numbers[start : start + count] for start in range(0, len(numbers), count))
        return sum(_solved(policy, boards, part, rng) for part in parts) / len(numbers)
    finally:
        boards.close()


def _solved(policy: Policy, boards: SokobanVectorEnv, numbers: Any, rng: Any) -> int:
    """Play one episode on each of the levels with these numbers, and count those solved."""
    observations, info = boards.reset(
        seed=0, options={"level": np.resize(numbers, boards.num_envs)}
    )
    playing = np.arange(boards.num_envs) < len(numbers)
    started, choose = np.ones_like(playing), policy.chooser(rng, False)
    answers: dict[bytes, int] = {}  # most lost episodes go round a few positions until the limit
    solved = 0
    while playing.any():
        masks = info["action_mask"]
        if policy.wants_env_ids:  # so it need not play the boards that have ended
            actions, ids = np.zeros(len(playing), int), np.flatnonzero(playing)
            actions[ids] = choose(observations[ids], masks[ids], started[ids], env_ids=ids)
        elif not policy.can_loop(greedy=False):
            actions = choose(observations, masks, started)
        else:
            keys = keys_of(observations)
            if new := [board for board in np.flatnonzero(playing) if keys[board] not in answers]:
                chosen = choose(observations[new], masks[new], started[new])
                answers.update(zip((keys[board] for board in new), chosen, strict=True))
            actions = np.array([answers.get(key, 0) for key in keys])
        observations, _, terminated, truncated, info = boards.step(actions)
        solved += int((info["solved"] & playing).sum())
        started = terminated | truncated
        playing &= ~started
    return solved


class Validator:
    """A run's validation curve. The best model so far waits in the folder `best`."""

    def __init__(self, trainer: Trainer, untrained: Policy | None) -> None:
        """Refuse levels that the model could not play, before anything is written."""
        assert trainer.validation
        self._trainer, self._settings = trainer, trainer.validation
        game, maps = trainer.game, trainer.validation.maps
        if game.env == EDITOR and not game.is_classic:
            raise SokobanError("Validation needs a second player. Build one, and give it as --env.")
        self._game = open_game(MIRROR) if game.is_classic else game
        given = read_levels(maps, game=game) if isinstance(maps, str) else trainer.held_out
        self._levels = unsolved_levels(given)
        if untrained:
            try:
                untrained.view_of(self._levels, game)
            except SokobanError as error:
                raise SokobanError(f"training.validation: {error}") from None
        self._chosen_on = Provenance.of(chosen_on=room_ids(self._levels))
        self._curve: dict[int, float] = {}

    def resume(self, folder: Path) -> None:
        """Take up the curve that is there, which must be of the same levels."""
        if (folder / VALIDATION_SETTINGS).exists():
            stored = json.loads((folder / VALIDATION_SETTINGS).read_bytes())
            if (stored["levels"], stored["validation"]["max_steps"]) != (
                digest_of(self._levels),
                self._settings.max_steps,
            ):
                raise SokobanError(
                    "The validation levels or their step limit have changed since this run began. "
                    "Put them back, or start a new run."
                )
        self._curve = read_validation(folder)

    def start(self, folder: Path) -> None:
        self._folder = folder
        stored = {"validation": self._settings.model_dump(), "levels": digest_of(self._levels)}
        write_whole(folder / VALIDATION_SETTINGS, json.dumps(stored))
        if self.latest is not None:  # the log has gone back to a checkpoint from just before it
            self._trainer.log_points(folder, max(self._curve), {TAG: self.latest})

    @property
    def due(self) -> int:
        """The step of the next measurement."""
        every = self._settings.every
        return (max(self._curve, default=0) // every + 1) * every

    @property
    def latest(self) -> float | None:
        return self._curve[max(self._curve)] if self._curve else None

    @property
    def best_steps(self) -> int | None:
        """Of equally good models, the later is kept."""
        return max(self._curve, key=lambda steps: (self._curve[steps], steps), default=None)

    def measure(self, steps: int, policy: Policy) -> None:
        """Add a point to the curve, unless it has one for this step."""
        if steps in self._curve:
            return
        self._curve[steps] = solve_rate(policy, self._levels, self._game, self._settings.max_steps)
        if self.best_steps == steps:
            self._warn_of_overlap(policy.metadata.provenance)
            provenance = policy.metadata.provenance | self._chosen_on
            save_model(policy.with_metadata(provenance=provenance), self._folder / BEST)
        rows = [f"{steps},{rate!r}\n" for steps, rate in self._curve.items()]
        write_whole(self._folder / VALIDATION_FILE, "".join(["steps,solve_rate\n", *rows]))
        self._trainer.log_points(self._folder, steps, {TAG: self._curve[steps]})

    def _warn_of_overlap(self, provenance: Provenance) -> None:
        trained_on = provenance.model_copy(update={"chosen_on": ""})
        if len(self._curve) == 1 and (seen := trained_on.known_seen_levels(self._levels)):
            message = "%d of the %d validation levels have rooms that it trains on."
            logging.getLogger(__name__).warning(message, seen, len(self._levels))

    def keep_best(self) -> dict[str, Any]:
        """Make the best model the run's own, in place of the last. Returns keys for the summary."""
        if self.best_steps is None:
            return {}
        names = [f"{MODEL_STEM}{suffix}" for suffix in MODEL_SUFFIXES]
        kept = [name for name in names if (self._folder / BEST / name).exists()]
        if not kept:
            raise SokobanError(f"The best model is gone from {self._folder / BEST}. Put it back.")
        for name in names:
            if name in kept:
                write_whole(self._folder / name, (self._folder / BEST / name).read_bytes())
            else:
                (self._folder / name).unlink(missing_ok=True)
        provenance = read_provenance(self._folder) or Provenance()
        write_provenance(self._folder, provenance | self._chosen_on)
        return {"best_steps": self.best_steps, "best_solve_rate": self._curve[self.best_steps]}
