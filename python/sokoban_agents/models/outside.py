"""Policies that are their user's own code: functions, and objects with `predict`."""

import inspect
from abc import abstractmethod
from collections.abc import Callable
from numbers import Integral
from typing import Any, Protocol

import numpy as np

from sokoban_agents.arrays import Bools, Bytes, Floats, Ints
from sokoban_agents.errors import SokobanError
from sokoban_agents.models.forms import Given, fitted
from sokoban_agents.models.policy import Choose, Metadata, Policy, best_actions

Function = Callable[..., Any]
"""From a batch of observations to an action for each board."""

_MASKS = "action_masks"


class Predicts(Protocol):
    """As Stable-Baselines3's models and policies do."""

    def predict(self, *args: Any, **kwargs: Any) -> Any: ...


class OutsidePolicy(Policy):
    """One that we did not train, and that says nothing of itself."""

    is_outside = True

    def __init__(self, name: str, given: Given, sampled: bool) -> None:
        super().__init__(Metadata(agent=name, view=given.view(usual_side=7), sampled=sampled))
        self.form, self.any_size = given.form, given.leaves_size_open

    @property
    def label(self) -> str:
        return self.metadata.agent

    def scores(self, observations: Bytes) -> Floats:
        raise SokobanError(f"{self.label} gives only actions, not their scores.")

    def act(
        self, observations: Bytes, masks: Bools, rng: np.random.Generator, greedy: bool = False
    ) -> Ints:
        """The first action of an episode, for each board."""
        started = np.ones(len(observations), bool)
        return np.asarray(self.chooser(rng, greedy)(observations, masks, started))

    def to_onnx(self) -> bytes:
        return self.for_export().to_onnx()

    @abstractmethod
    def for_export(self) -> Policy: ...

    @abstractmethod
    def chooser(self, rng: np.random.Generator, greedy: bool) -> Choose: ...


class FunctionPolicy(OutsidePolicy):
    """Unless its `deterministic` attribute is true, it is played like one that samples."""

    def __init__(self, function: Function, name: str, given: Given) -> None:
        super().__init__(name, given, getattr(function, "deterministic", False) is not True)
        self._function, self._reset = function, getattr(function, "reset", None)
        self.wants_masks = _MASKS in _keywords(function)
        self.remembers = callable(self._reset)

    def check_terms(self, greedy: bool, mask: str) -> None:
        if greedy and self.sampled:
            raise SokobanError(
                f"{self.label} gives only actions, so --greedy cannot pick its best. If it never "
                "samples, say so by setting its attribute `deterministic` to True."
            )
        if mask != "none" and not self.wants_masks:
            raise SokobanError(f"{self.label} cannot obey --mask: it has no `{_MASKS}` parameter.")

    def chooser(self, rng: np.random.Generator, greedy: bool) -> Choose:
        def choose(observations: Any, masks: Bools, started: Bools) -> Any:
            if callable(self._reset) and started.any():
                self._reset(started.copy())
            return self._function(observations, **{_MASKS: masks} if self.wants_masks else {})

        return choose

    def for_export(self) -> Policy:
        raise SokobanError(
            f"{self.label} is a function, which cannot be exported. Name the PyTorch module or "
            "the Stable-Baselines3 model that it calls."
        )


class PredictPolicy(OutsidePolicy):
    """Its spaces, if it has any, show its view and its form."""

    remembers = True  # any call may return a state, and only its owner can tell the boards in it

    def __init__(self, model: Predicts, name: str, given: Given) -> None:
        self._shape = getattr(getattr(model, "observation_space", None), "shape", None)
        if self._shape:
            choices = getattr(getattr(model, "action_space", None), "n", None)
            given = fitted(name, self._shape, choices and int(choices), given)
        super().__init__(name, given, getattr(model, "deterministic", False) is not True)
        self._model, self._keywords = model, _keywords(model.predict)
        if "**" in self._keywords:
            self._keywords |= {"state", "episode_start", "deterministic"}
        self.wants_masks = _MASKS in self._keywords

    def check_terms(self, greedy: bool, mask: str) -> None:
        for asked, flag, keyword in (
            (greedy and self.sampled, "--greedy", "deterministic"),
            (mask != "none", "--mask", _MASKS),
        ):
            if asked and keyword not in self._keywords:
                raise SokobanError(
                    f"{self.label} cannot obey {flag}: its predict has no `{keyword}` parameter."
                )

    def chooser(self, rng: np.random.Generator, greedy: bool) -> Choose:
        state = None

        def choose(observations: Any, masks: Bools, started: Bools) -> Any:
            nonlocal state
            offered: dict[str, Any] = {
                "state": state,
                "episode_start": started.copy(),
                _MASKS: masks,
            }
            offered["deterministic"] = not self.varies(greedy)
            answer = self._model.predict(
                in_shape(observations, self._shape) if self._shape else observations,
                **{key: value for key, value in offered.items() if key in self._keywords},
            )
            # A tuple of bare actions is no pair, even if there are two boards.
            is_pair = isinstance(answer, tuple) and len(answer) == 2
            is_pair = is_pair and not all(isinstance(one, Integral) for one in answer)
            actions, state = answer if is_pair else (answer, None)
            return actions

        return choose

    def for_export(self) -> Policy:
        from sokoban_agents.models.torch_modules import network_of_predictor

        return network_of_predictor(self._model, self._shape, self)


def best_of(scores: Floats, masks: Bools) -> Ints:
    """`best_actions`, of scores that may be anything."""
    if scores.shape != masks.shape:
        raise ValueError(f"its scores are shaped {scores.shape}, where {masks.shape} is needed")
    if np.isnan(scores).any():
        raise ValueError("a score is NaN")
    return best_actions(scores, masks)


def in_shape(observations: Bytes, shape: tuple[int, ...]) -> Bytes:
    """A batch as a model takes it: as it is, flat, or with a picture's colours first."""
    if len(shape) == 3 and observations.shape[1:] != shape:
        return observations.transpose(0, 3, 1, 2)
    return observations.reshape(len(observations), *shape)


def _keywords(function: Function) -> set[str]:
    """Its parameters' names, with `**` if it takes any other."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):  # compiled code may have no signature
        return set()
    return {"**" if one.kind is one.VAR_KEYWORD else one.name for one in parameters}
