"""A model that has finished learning: it scores actions, and can be saved and exported."""

import copy
import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, final

import numpy as np

from sokoban_agents.arrays import Bools, Bytes, Floats, Ints
from sokoban_agents.config import Section, validated
from sokoban_agents.errors import SokobanError
from sokoban_agents.game.settings import PLANES, GameSettings, View
from sokoban_agents.levels import Level
from sokoban_agents.models.forms import Form
from sokoban_agents.runs.mlagents import WITH_DEMONSTRATIONS
from sokoban_agents.runs.provenance import Provenance
from sokoban_agents.serialize import check_format, format_header

if TYPE_CHECKING:
    from sokoban_agents.envs.game import Game

MODEL_VERSION = 1
METADATA_KEY = "sokoban_agents"  # in the metadata of an ONNX or a safetensors file
TAUGHT, ANOTHER_GAME = " (taught by a solver)", ", trained in another game"
"""What a model's label owns up to."""
OWN_WEIGHTS = "To play your own network, load it in mine.py and name it as mine:model."

Choose = Callable[..., Any]
"""From observations, masks and which boards begin an episode, to an action for each board.

A policy that `wants_env_ids` also takes that keyword: the numbers of the boards that it is shown.
"""


class Metadata(Section):
    """What every model file says about itself."""

    agent: str
    view: View
    sampled: bool = False
    """Whether it draws its actions; otherwise it takes the best."""
    game: str | None = "classic"
    """Where it trained: `classic`, a custom game's fingerprint, or None if that is not known."""
    provenance: Provenance = Provenance()

    @property
    def taught(self) -> bool:
        """Whether it learned from a solver's answers."""
        by_name = self.agent == "imitation" or self.agent.endswith(WITH_DEMONSTRATIONS)
        return self.provenance.taught or by_name

    def stored(self) -> dict[str, Any]:
        return format_header("model", MODEL_VERSION) | self.model_dump()

    @staticmethod
    def from_stored(stored: Any, source: Path) -> "Metadata":
        if not (isinstance(stored, dict) and "format" in stored):
            raise SokobanError(f"{source} is not a model saved by sokoban-agents. {OWN_WEIGHTS}")
        stored = check_format(stored, "model", MODEL_VERSION, source)
        values = {key: stored[key] for key in Metadata.model_fields if key in stored}
        return validated(Metadata, values, str(source))


def best_actions(scores: Floats, masks: Bools) -> Ints:
    """Each row's highest allowed score; the first on a tie."""
    actions: Ints = np.where(masks, scores, -np.inf).argmax(axis=1)
    return actions


def drawn_actions(logits: Floats, masks: Bools, rng: np.random.Generator) -> Ints:
    """An allowed action for each row, drawn from the softmax by the Gumbel-max trick."""
    return best_actions(logits + rng.gumbel(size=logits.shape), masks)


def remembering(
    step: Callable[[Bytes, Bools, Floats], tuple[Ints, Floats]],
    shape_of: Callable[[Bytes], tuple[int, ...]],
) -> Choose:
    """Play by `step`, which takes each board's memory and gives its next, beside the actions.

    A memory is zeros when an episode starts. `shape_of` gives its shape from the observations.
    """
    memories: Any = None

    def choose(
        observations: Bytes, masks: Bools, started: Bools, env_ids: Ints | None = None
    ) -> Ints:
        nonlocal memories
        boards = np.arange(len(observations)) if env_ids is None else env_ids
        if memories is None or len(memories) <= boards.max():
            known, memories = memories, np.zeros((boards.max() + 1, *shape_of(observations)), "f")
            if known is not None:
                memories[: len(known)] = known
        memories[boards[started]] = 0
        actions, memories[boards] = step(observations, masks, memories[boards])
        return actions

    return choose


class Policy(ABC):
    """Plays from observations alone. A subclass gives `scores`, or else its own `chooser`."""

    any_size = False  # whether it plays boards of other sizes than its view's
    any_planes = False  # whether it takes as many planes as the game has
    classic_only = False  # whether the classic rules are built into it
    sensor = "vector"  # or `grid`, if its ONNX form takes planes
    file: Path | None = None  # where it was loaded from
    form = Form()
    is_outside = False  # whether its answers and its errors may be anything at all
    is_callable = False  # whether it is a function or a `predict`, which may be slow or cost money
    remembers = False  # whether an action may depend on the episode so far
    wants_env_ids = False  # whether it asks which boards it is shown
    wants_masks = False  # whether it asks for them, as if it had trained under one

    def __init__(self, metadata: Metadata) -> None:
        self.metadata = metadata
        self._acting: Choose | None = None

    def __repr__(self) -> str:
        return f"<{self.label}: {self.view}>"

    @property
    def view(self) -> View:
        return self.metadata.view

    @property
    def sampled(self) -> bool:
        return self.metadata.sampled

    @property
    def label(self) -> str:
        """Its name for tables and captions, which owns up to help from a solver."""
        return self.metadata.agent + (TAUGHT if self.metadata.taught else "")

    @property
    def needs_every_row(self) -> bool:
        """Whether it knows the boards by their rows, so that it must be shown all of them."""
        return self.remembers and not self.wants_env_ids

    @abstractmethod
    def scores(self, observations: Bytes) -> Floats:
        """One number an action, higher for better: logits if the policy samples.

        A model with memory gives those of an episode's first move.
        """

    @abstractmethod
    def to_onnx(self) -> bytes:
        """A model that ML-Agents can run."""

    def for_export(self) -> "Policy":
        """Itself, or the part of it that can become ONNX."""
        return self

    def save(self, stem: Path) -> Path | None:
        """Write its own format, if it has one besides ONNX, at `stem` plus a suffix."""
        return None

    def with_metadata(self, **changes: Any) -> "Policy":
        """A copy with these fields of its metadata changed."""
        policy = copy.copy(self)
        policy.metadata, policy._acting = self.metadata.model_copy(update=changes), None
        return policy

    def resized(self, height: int, width: int) -> "Policy":
        """A policy that plays `any_size`, set to be exported for boards of this one."""
        size = {"height": height, "width": width}
        return self.with_metadata(view=self.view.model_copy(update=size))

    def varies(self, greedy: bool) -> bool:
        """Whether two episodes on one level can differ."""
        return self.sampled and not greedy

    def can_loop(self, greedy: bool) -> bool:
        """Whether a position always gets one action, so that its return proves a loop."""
        return not (self.varies(greedy) or self.remembers)

    @final
    def act(
        self,
        observations: Any,
        masks: Bools,
        rng: np.random.Generator,
        greedy: bool = False,
        started: Bools | None = None,
    ) -> Ints:
        """An allowed action for each board.

        A model with memory needs `started`, which is true for each board that begins an episode.
        It then carries the others' memories on from its last call.
        """
        if self.form.observation != "text":
            observations = np.asarray(observations)
            self._check_observations(observations.shape)
        masks, boards = np.asarray(masks, bool), len(observations)
        choices = self.view.actions if self.form.actions == "moves" else masks.shape[-1]
        if masks.shape != (boards, choices):
            raise SokobanError(f"act takes masks shaped {boards, choices}, not {masks.shape}.")
        if started is None and self.remembers and not (self.is_outside or self._acting):
            message = "%s has memory. Without `started`, act plays every move as a first move."
            logging.getLogger(__name__).warning(message, self.label)
        started = np.ones(boards, bool) if started is None else np.asarray(started, bool)
        if started.shape != (boards,):
            raise SokobanError(f"act takes `started` shaped {(boards,)}, not {started.shape}.")
        carried_on = None if started.all() else self._acting
        choose = carried_on or self.chooser(rng, greedy)
        self._acting = choose if self.remembers else None
        self.reset(started)
        ids = {"env_ids": np.arange(boards)} if self.wants_env_ids else {}
        return np.asarray(choose(observations, masks, started, **ids))

    def _check_observations(self, shape: tuple[int, ...]) -> None:
        if len(shape) == len(self.view.shape):
            raise SokobanError(
                "act takes a batch. For one board, give observation[None] and mask[None]."
            )
        if self.form.observation != "planes":
            return
        planes_fit = self.any_planes or shape[1:2] == (self.view.planes,)
        size_fits = self.any_size or shape[2:] == self.view.shape[1:]
        if len(shape) != 1 + len(self.view.shape) or not (planes_fit and size_fits):
            raise SokobanError(
                f"{self.label} has a {self.view}, so act takes a batch of planes that are each "
                f"shaped {self.view.shape}, not {shape[1:]}."
            )

    def chooser(self, rng: np.random.Generator, greedy: bool) -> Choose:
        """A function that plays, and holds whatever must be remembered from step to step."""
        return lambda seen, masks, _: self.actions_from(self.scores(seen), masks, rng, greedy)

    def actions_from(
        self, scores: Floats, masks: Bools, rng: np.random.Generator, greedy: bool
    ) -> Ints:
        if self.varies(greedy):
            return drawn_actions(scores, masks, rng)
        return best_actions(scores, masks)

    def reset(self, started: Bools) -> None:  # noqa: B027
        """Called before a step with a mask, over all the boards, of those that begin an episode."""

    def check_terms(self, greedy: bool, mask: str) -> None:  # noqa: B027
        """Refuse a `greedy` or a `mask` that it cannot obey."""

    def view_of(self, levels: Sequence[Level], game: "Game | None" = None) -> View:
        """The view in which it plays `levels` of `game`, or an error if it cannot play them.

        The game is the classic one unless it is given.
        """
        planes = game.planes if game else PLANES
        if game and self.classic_only:
            game.require_classic(self.label, "Train dqn or ppo in this game instead.")
        if planes != self.view.planes and not self.any_planes:
            raise SokobanError(
                f"{self.label} takes {self.view.planes} planes of {self.view.height}x"
                f"{self.view.width}, but this game has {planes}. Play it in the game that it "
                "trained in (--env), or train a model in this one."
            )
        if self.any_size:
            return GameSettings(stay=self.view.stay).view_for(levels, planes)
        try:
            return GameSettings(**self.view.as_settings()).view_for(levels, planes)
        except SokobanError as error:
            misfit = str(error).partition(", but")[0]
            raise SokobanError(
                f"{misfit}, but the model's shape is fixed: it takes {self.view.inputs} numbers, "
                f"a {self.view}. Use levels that fit, or a model trained for this size."
            ) from None
