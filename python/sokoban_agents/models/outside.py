"""Policies that we did not train, with an adapter for each form that they come in."""

import gc
import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from sokoban_agents.arrays import Bools, Bytes, Floats, Ints
from sokoban_agents.errors import SokobanError
from sokoban_agents.game.settings import PLANES, GameSettings, View
from sokoban_agents.models.forms import (
    LEAST_PROBABILITY,
    PLANE_COUNTS,
    Form,
    Given,
    are_probabilities,
    check_scores,
    could_be_window,
    fitted,
    in_shape,
    planes_for,
    unknown_view,
)
from sokoban_agents.models.policy import Choose, Metadata, Policy, best_actions

if TYPE_CHECKING:
    from torch import nn

    from sokoban_agents.models.onnx_policy import OnnxFile
    from sokoban_agents.models.torch_modules import Scorer

Function = Callable[..., Any]
"""From a batch of observations to an action for each board."""

_MASKS = "action_masks"
_NUMPY_TYPES = {"float": "float32", "double": "float64"}  # ONNX's other names are NumPy's too
_LARGE_SIDE = 32


class Predicts(Protocol):
    """As Stable-Baselines3's models and policies do."""

    def predict(self, *args: Any, **kwargs: Any) -> Any: ...


@dataclass(frozen=True)
class Adapter:
    """How to play one outside model: by its `scores`, or else by a `chooser` of actions."""

    scores: Callable[[Bytes], Floats] | None = None
    chooser: Callable[[np.random.Generator, bool], Choose] | None = None
    """Takes a generator, and whether to play the best action."""
    exporter: Callable[[Metadata], Policy] | None = None
    reset: Callable[[Bools], Any] | None = None
    sampled: bool = False
    is_callable: bool = False
    remembers: bool = False
    wants_masks: bool = False
    wants_env_ids: bool = False

    # The reason that it cannot do each of these, if it cannot.
    why_no_greedy: str = ""
    why_no_mask: str = ""
    why_no_export: str = ""


class OutsidePolicy(Policy):
    """It says nothing of what it learned from, or of the game that it learned in."""

    is_outside = True

    def __init__(self, name: str, given: Given, adapter: Adapter) -> None:
        view = given.view(usual_side=7)
        super().__init__(Metadata(agent=name, view=view, sampled=adapter.sampled, game=None))
        self.form, self.any_size = given.form, given.leaves_size_open
        self.any_planes = given.planes is None
        self.remembers, self.wants_masks = adapter.remembers, adapter.wants_masks
        self.is_callable, self.wants_env_ids = adapter.is_callable, adapter.wants_env_ids
        self._adapter = adapter

    @property
    def label(self) -> str:
        return self.metadata.agent

    def scores(self, observations: Bytes) -> Floats:
        if self._adapter.scores is None:
            raise SokobanError(f"{self.label} gives only actions, not their scores.")
        return self._adapter.scores(observations)

    def chooser(self, rng: np.random.Generator, greedy: bool) -> Choose:
        if self._adapter.chooser:
            return self._adapter.chooser(rng, not self.varies(greedy))

        def choose(observations: Bytes, masks: Bools, _started: Bools) -> Ints:
            check_scores(scores := self.scores(observations), masks)
            if self.varies(greedy) and are_probabilities(scores):
                scores = np.log(np.maximum(scores, LEAST_PROBABILITY))
            return self.actions_from(scores, masks, rng, greedy)

        return choose

    def reset(self, started: Bools) -> None:
        if self._adapter.reset and started.any():
            self._adapter.reset(started)

    def check_terms(self, greedy: bool, mask: str) -> None:
        if greedy and self.sampled and self._adapter.why_no_greedy:
            raise SokobanError(f"{self.label} cannot obey --greedy: {self._adapter.why_no_greedy}.")
        if mask != "none" and self._adapter.why_no_mask:
            raise SokobanError(f"{self.label} cannot obey --mask: {self._adapter.why_no_mask}.")

    def for_export(self) -> Policy:
        if self._adapter.exporter is None:
            raise SokobanError(
                f"{self.label} cannot be exported: {self._adapter.why_no_export}. Name the PyTorch "
                "module or the Stable-Baselines3 model behind it, as module:name."
            )
        if self.form.model_dump() != Form().model_dump():
            raise SokobanError(
                f"The Unity scene shows planes and takes moves, but {self.label} sees "
                f"{self.form.observation} and chooses {self.form.actions}. It can still play in "
                "the editor through `sokoban watch --env editor`."
            )
        if self.any_size:
            raise SokobanError(f"An export has one size. Give {self.label}'s with --size.")
        return self._adapter.exporter(self.metadata)

    def to_onnx(self) -> bytes:
        return self.for_export().to_onnx()


# A function


def from_function(function: Function, name: str, given: Given) -> Policy:
    """Unless its `deterministic` attribute is true, it is played like one that samples."""
    keywords, reset = _keywords(function), getattr(function, "reset", None)
    wants_masks = _MASKS in keywords
    adapter = Adapter(
        chooser=partial(_function_chooser, function, wants_masks),
        sampled=getattr(function, "deterministic", False) is not True,
        reset=reset if callable(reset) else None,
        is_callable=True,
        remembers=callable(reset),
        wants_masks=wants_masks,
        wants_env_ids="env_ids" in keywords,
        why_no_greedy="it gives only actions. If it never samples, say so by setting its attribute "
        "`deterministic` to True",
        why_no_mask="" if wants_masks else f"it has no `{_MASKS}` parameter",
        why_no_export="it is a function",
    )
    return OutsidePolicy(name, given, adapter)


def _function_chooser(
    function: Function, wants_masks: bool, _rng: np.random.Generator, _best: bool
) -> Choose:
    def choose(observations: Any, masks: Bools, _started: Bools, **env_ids: Ints) -> Any:
        return function(observations, **{_MASKS: masks} if wants_masks else {}, **env_ids)

    return choose


def _keywords(function: Function) -> set[str]:
    """Its parameters' names, with `**` if it takes any other."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):  # compiled code may have no signature
        return set()
    return {"**" if one.kind is one.VAR_KEYWORD else one.name for one in parameters}


# An object with `predict`


def from_predictor(model: Predicts, name: str, given: Given) -> Policy:
    """Its spaces, if it has any, show its size and its form."""
    normalizer = _normalizer_of(model, name)
    if shape := _shape_of(model):
        choices = getattr(getattr(model, "action_space", None), "n", None)
        trained = _trained_view(model)
        game = GameSettings(**given.game.model_dump(exclude_unset=True) | trained)
        given = fitted(name, shape, choices and int(choices), given._replace(game=game))

    keywords = _keywords(model.predict)
    if "**" in keywords:
        keywords |= {"state", "episode_start", "deterministic"}

    def lacks(keyword: str) -> str:
        return "" if keyword in keywords else f"its predict has no `{keyword}` parameter"

    adapter = Adapter(
        chooser=partial(_predictor_chooser, model, normalizer, keywords),
        exporter=partial(_export_predictor, model, normalizer) if shape else None,
        sampled=getattr(model, "deterministic", False) is not True,
        is_callable=True,
        # Any call may return a state, and only its owner can tell the boards in that.
        remembers=bool({"state", "episode_start"} & keywords) and not _is_stateless(model),
        wants_masks=_MASKS in keywords,
        why_no_greedy=lacks("deterministic"),
        why_no_mask=lacks(_MASKS),
        why_no_export="it is not Stable-Baselines3's PPO, A2C or DQN",
    )
    return OutsidePolicy(name, given, adapter)


def _predictor_chooser(
    model: Predicts, normalizer: Any, keywords: set[str], _rng: np.random.Generator, best: bool
) -> Choose:
    state = None

    def choose(observations: Any, masks: Bools, started: Bools) -> Any:
        nonlocal state
        offered = {"state": state, "episode_start": started.copy(), "deterministic": best}
        offered[_MASKS] = masks
        answer = model.predict(
            _as_it_trained(model, normalizer, observations),
            **{key: value for key, value in offered.items() if key in keywords},
        )
        # A tuple of bare actions is no pair, even if there are two boards.
        is_pair = isinstance(answer, tuple) and len(answer) == 2
        is_pair = is_pair and not all(isinstance(one, Integral) for one in answer)
        actions, state = answer if is_pair else (answer, None)
        return actions

    return choose


def _shape_of(model: Predicts) -> tuple[int, ...]:
    return tuple(getattr(getattr(model, "observation_space", None), "shape", None) or ())


def _as_it_trained(model: Predicts, normalizer: Any, observations: Any) -> Any:
    if normalizer is not None:
        shaped = in_shape(observations, normalizer.obs_rms.mean.shape)
        observations = normalizer.normalize_obs(shaped)
    return in_shape(observations, shape) if (shape := _shape_of(model)) else observations


def _export_predictor(model: Predicts, normalizer: Any, metadata: Metadata) -> Policy:
    from sokoban_agents.models.torch_modules import Normalize, Scorer, exportable, trial_boards

    layers, sampled = _layers_of(model, metadata.agent)
    first = [] if normalizer is None else [Normalize(normalizer)]
    scorer = Scorer([*first, *layers], is_flat=len(_shape_of(model)) == 1)
    policy = exportable(scorer, metadata.model_copy(update={"sampled": sampled}))

    boards = trial_boards(metadata)
    theirs, _ = model.predict(_as_it_trained(model, normalizer, boards), deterministic=True)
    scores = policy.scores(boards)
    if not np.allclose(scores[np.arange(len(boards)), theirs], scores.max(axis=1), atol=1e-4):
        raise SokobanError(
            f"{metadata.agent} does more in `predict` than run its layers, so an export would play "
            "differently. Name a PyTorch module that gives a score for each action."
        )
    return policy


# What a Stable-Baselines3 model knows besides `predict`. Nothing here needs that package.


def _trained_view(model: Any) -> dict[str, Any]:
    """As much of its view as its environment or its observation space records."""
    kind = getattr(getattr(model, "observation_space", None), "view", None)
    known = {"view": kind} if kind in ("board", "window") else {}
    env = getattr(_algorithm_of(model), "env", None)
    if hasattr(env, "has_attr") and env is not None and env.has_attr("view"):
        view = env.get_attr("view", 0)[0]
        if isinstance(view, View) and known.get("view", view.kind) == view.kind:
            return {"view": view.kind, "size": (view.height, view.width)}
    return known


def _is_stateless(model: Any) -> bool:
    """Whether its `predict` is a stock one that takes a `state` and never returns one."""
    stock = ("stable_baselines3.", "sb3_contrib.common.maskable.", "sb3_contrib.ppo_mask.")
    methods = [getattr(one, "predict", None) for one in (model, getattr(model, "policy", model))]
    return all(str(getattr(one, "__module__", "")).startswith(stock) for one in methods)


def _normalizer_of(model: Any, name: str) -> Any:
    """The `VecNormalize` through which it saw its observations; None if it saw them as they are.

    A saved model leaves those statistics behind, but keeps its last observations, which give it
    away. Stable-Baselines3 has no public name for them.
    """
    algorithm = _algorithm_of(model)
    if not hasattr(algorithm, "get_vec_normalize_env"):
        return None
    wrapper, last = algorithm.get_vec_normalize_env(), getattr(algorithm, "_last_obs", None)
    if wrapper is not None and wrapper.norm_obs:
        if wrapper.obs_rms.count >= 1 or not algorithm.num_timesteps:
            return wrapper
        is_missing = True  # a new wrapper round an old model
    elif isinstance(last, np.ndarray):
        is_missing = bool(np.any((last < 0) | (last % 1 != 0)))  # planes and pixels are whole
    else:  # loading it with an environment clears those, but not the ones that VecNormalize kept
        is_missing = wrapper is None and getattr(algorithm, "_last_original_obs", None) is not None
    if is_missing:
        raise SokobanError(
            f"{name} was trained on normalized observations, and does not have their statistics. "
            "Load it with them, as in PPO.load(path, env=VecNormalize.load(statistics, env)). "
            "If another wrapper changed them, play it through a function that does the same."
        )
    return None


def _layers_of(model: Any, name: str) -> tuple[list[Any], bool]:
    """The modules that give its scores, in turn, and whether those are logits to draw from."""
    policy = getattr(model, "policy", model)
    if hasattr(policy, "lstm_actor"):
        raise SokobanError(
            f"{name} has memory, which is not exported. It can still play in the editor "
            "through `sokoban watch --env editor`."
        )
    if hasattr(policy, "q_net"):
        return [policy.q_net], False
    if hasattr(policy, "action_net"):
        actor = policy.mlp_extractor.policy_net
        return [policy.pi_features_extractor, actor, policy.action_net], True
    raise SokobanError(
        f"{name} is not Stable-Baselines3's PPO, A2C or DQN, so its network cannot be found. "
        "Name a PyTorch module that gives a score for each action."
    )


def _algorithm_of(model: Any) -> Any:
    """`model`, or the algorithm whose `policy` it is, since only that knows its environment."""
    if not hasattr(model, "set_training_mode"):  # as every policy of theirs has
        return model
    for holder in gc.get_referrers(model):
        # An object refers to its attributes directly or through its dict, as Python chooses.
        is_its_dict = isinstance(holder, dict) and holder.get("policy") is model
        for owner in gc.get_referrers(holder) if is_its_dict else [holder]:
            if hasattr(type(owner), "get_vec_normalize_env"):
                return owner
    return model


# A PyTorch module


def from_module(module: "nn.Module", name: str, given: Given) -> Policy:
    """Float observations in, a score for each action out. The best is taken, unless it samples."""
    from sokoban_agents.models.torch_modules import Scorer, exportable

    if given.form.observation == "text":
        raise SokobanError(f"{name} is a PyTorch module, which cannot read text.")
    scorer = Scorer([module], is_flat=False)
    if given.form.observation == "planes":
        scorer, given = _as_trials_show(scorer, Scorer([module], is_flat=True), name, given)
    sampled = given.sample or getattr(module, "deterministic", True) is False
    adapter = Adapter(scores=scorer.scores, exporter=partial(exportable, scorer), sampled=sampled)
    return OutsidePolicy(name, given, adapter)


def _as_trials_show(
    whole: "Scorer", flat: "Scorer", name: str, given: Given
) -> tuple["Scorer", Given]:
    """Whether a module flattens for itself, and its size if a dense first layer gives that."""
    inputs = getattr(whole.first_layer, "in_features", 0)
    if shape := planes_for(inputs, given.game.size) or planes_for(inputs, None):
        for scorer in (whole, flat):
            if choices := scorer.choices_for(shape):
                return scorer, fitted(name, (inputs,), choices, given)

    channels = getattr(whole.first_layer, "in_channels", PLANES)
    sizes = [given.game.size] if given.game.size else [(n, n) for n in range(3, _LARGE_SIDE + 1)]
    for planes in sorted({PLANES, channels} & {*PLANE_COUNTS}):
        # One that takes any size is given boards, as a function is.
        if whole.choices_for((planes, _LARGE_SIDE, _LARGE_SIDE)):
            return whole, given._replace(planes=None if planes == PLANES else planes)
        if fitting := [size for size in sizes if whole.choices_for((planes, *size))]:
            windows = [size for size in fitting if could_be_window(size)]
            if windows and given.leaves_view_open:
                raise unknown_view(name, windows[0], view=True, shape=False)
            return whole, given._replace(planes=planes)
    return whole, given


# A plain ONNX file


def from_onnx(file: "OnnxFile", given: Given) -> Policy:
    """One input. Its first output is actions, or scores as a PyTorch module's are."""
    path, (source,), output = file.path, file.inputs, file.outputs[0]
    shape: tuple[Any, ...] = tuple(source.shape[1:])
    if not shape:
        raise SokobanError(
            f"{path} takes no batch. Export it with an example shaped (1, inputs) or "
            f"(1, {PLANES}, rows, columns)."
        )
    # Actions have one number a board; exporters often leave the width of scores unnamed.
    width = output.shape[-1] if len(output.shape) > 1 else 1
    gives_scores = "int" not in output.type and width != 1
    if all(isinstance(side, int) for side in shape):
        choices = width if gives_scores and isinstance(width, int) else None
        given = fitted(str(path), shape, choices, given)
    elif len(shape) == 3 and shape[0] in PLANE_COUNTS and given.form.observation == "planes":
        given = given._replace(planes=shape[0])
        shape = ()
    else:
        raise SokobanError(f"{path} takes {list(shape)}. Only planes may leave their size open.")

    run = partial(_run_onnx, file, shape)
    draws = any(one.startswith(("Random", "Multinomial", "Bernoulli")) for one in file.operators)
    adapter = Adapter(
        scores=run if gives_scores else None,
        chooser=partial(_onnx_chooser, file, run, gives_scores)
        if draws or not gives_scores
        else None,
        sampled=draws or (gives_scores and given.sample),
        why_no_greedy="it draws for itself" if draws else "",
        why_no_mask="" if gives_scores else "it gives actions, not scores",
        why_no_export="it is not in the form that ML-Agents runs",
    )
    return OutsidePolicy(path.stem, given, adapter)


def _onnx_chooser(
    file: "OnnxFile", run: Function, gives_scores: bool, rng: np.random.Generator, best: bool
) -> Choose:
    """For a file that chooses or draws for itself."""
    if not best:
        file.draw_from(rng)

    def choose(observations: Bytes, masks: Bools, _started: Bools) -> Any:
        answer = run(observations)
        if not gives_scores:
            return answer
        check_scores(answer, masks)
        return best_actions(answer, masks)

    return choose


def _run_onnx(file: "OnnxFile", shape: tuple[int, ...], observations: Bytes) -> Any:
    (source,), output = file.inputs, file.outputs[0].name
    kind = source.type.removeprefix("tensor(").removesuffix(")")
    inputs = in_shape(observations, shape) if shape else observations
    inputs = inputs.astype(_NUMPY_TYPES.get(kind, kind))
    # A file may take just as many boards as it was exported with, so the last batch is filled up.
    batch = source.shape[0] if isinstance(source.shape[0], int) else len(inputs)
    rows = np.arange(math.ceil(len(inputs) / batch) * batch).reshape(-1, batch) % len(inputs)
    answers = [file.run([output], {source.name: inputs[some]})[0] for some in rows]
    return np.concatenate([np.atleast_1d(one) for one in answers])[: len(inputs)]
