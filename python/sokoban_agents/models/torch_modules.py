"""A user's PyTorch module as a policy, and the network inside a Stable-Baselines3 model."""

from contextlib import suppress
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from sokoban_agents.arrays import Bytes, Floats
from sokoban_agents.errors import SokobanError
from sokoban_agents.imports import UsersCodeError, in_brief
from sokoban_agents.models.forms import Form, Given, fitted
from sokoban_agents.models.network_policy import NetworkPolicy
from sokoban_agents.models.outside import OutsidePolicy, best_of, in_shape
from sokoban_agents.models.policy import Choose, Policy

_NOT_IN_UNITY = {"BitShift", "GRU", "GroupNormalization", "If", "Loop", "RNN", "Scan", "Unique"}
_TRIAL_BOARDS = 16


class ModulePolicy(OutsidePolicy):
    """Float observations in, a score for each action out. It takes the best."""

    def __init__(self, module: nn.Module, name: str, given: Given) -> None:
        if given.form.observation == "text":
            raise SokobanError(f"{name} is a PyTorch module, which cannot read text.")
        self._module, self._is_flat = module, False
        super().__init__(name, self._as_its_layers_show(name, given), sampled=False)

    def _as_its_layers_show(self, name: str, given: Given) -> Given:
        """A dense first layer gives the size. A trial tells if the module flattens for itself."""
        first = next((one for one in self._module.modules() if list(one.parameters(False))), None)
        if isinstance(first, nn.Linear) and given.form.observation == "planes":
            for self._is_flat in (False, True):
                with suppress(Exception):
                    shape = fitted(name, (first.in_features,), None, given).view(0).shape
                    _, choices = self.scores(np.zeros((2, *shape), np.uint8)).shape
                    return fitted(name, shape, choices, given)
        self._is_flat = False
        return given

    def scores(self, observations: Bytes) -> Floats:
        weights = next(self._module.parameters(), torch.zeros(0))
        modes = [(one, one.training) for one in self._module.modules()]
        try:
            with torch.no_grad():
                scores = self._scorer().eval()(torch.tensor(observations).to(weights))
        finally:  # its owner may be in the middle of training it
            for one, mode in modes:
                one.training = mode
        found: Floats = scores.float().cpu().numpy()
        return found

    def chooser(self, rng: np.random.Generator, greedy: bool) -> Choose:
        return lambda observations, masks, _: best_of(self.scores(observations), masks)

    def for_export(self) -> Policy:
        _check_form(self)
        if self.any_size:
            raise SokobanError(f"An export has one size. Give {self.label}'s with --size.")
        boards = _trial_boards(self)
        try:
            best_of(self.scores(boards), np.ones((len(boards), self.view.actions), bool))
        except Exception as error:
            message = f"{self.label} cannot score a {self.view}: {in_brief(error)}."
            raise UsersCodeError(message) from error
        return _Exported(self.metadata, self._scorer())

    def _scorer(self) -> nn.Module:
        return _Scorer([self._module], self._is_flat)


def network_of_predictor(model: Any, shape: tuple[int, ...] | None, played: Policy) -> Policy:
    """The layers that give a Stable-Baselines3 policy's logits, or a DQN's values."""
    _check_form(played)
    policy = getattr(model, "policy", model)
    if hasattr(policy, "lstm_actor"):
        raise SokobanError(
            f"{played.label} has memory, which is not exported. It can still play in the editor "
            "through `sokoban watch --env editor`."
        )
    if shape and hasattr(policy, "q_net"):
        steps, sampled = [policy.q_net], False
    elif shape and hasattr(policy, "action_net"):
        steps = [policy.pi_features_extractor, policy.mlp_extractor.policy_net, policy.action_net]
        sampled = True
    else:
        raise SokobanError(
            f"{played.label} is not Stable-Baselines3's PPO, A2C or DQN, so its network cannot be "
            "found. Name a PyTorch module that gives a score for each action."
        )
    metadata = played.metadata.model_copy(update={"sampled": sampled})
    exported = _Exported(metadata, _Scorer(steps, is_flat=len(shape) == 1))
    boards = _trial_boards(played)
    theirs, _ = model.predict(in_shape(boards, shape), deterministic=True)
    scores = exported.scores(boards)
    if not np.allclose(scores[np.arange(len(boards)), theirs], scores.max(axis=1), atol=1e-4):
        raise SokobanError(
            f"{played.label} does more in `predict` than run its layers, so an export would play "
            "differently. Name a PyTorch module that gives a score for each action."
        )
    return exported


class _Scorer(nn.Module):
    """Modules in turn. Where one also gives a value, as an actor-critic does, scores come first."""

    def __init__(self, steps: list[nn.Module], is_flat: bool) -> None:
        super().__init__()
        self.steps, self.is_flat = nn.ModuleList(steps), is_flat

    def forward(self, observations: Tensor) -> Tensor:
        values: Any = observations.flatten(1) if self.is_flat else observations
        for step in self.steps:
            values = step(values)
        scores: Tensor = values[0] if isinstance(values, tuple | list) else values
        return scores


class _Exported(NetworkPolicy):
    def to_onnx(self) -> bytes:
        import onnx

        try:
            content = super().to_onnx()
        except Exception as error:  # tracing runs the user's code, and can fail in any way
            message = f"PyTorch could not export {self.label}: {in_brief(error)}."
            raise UsersCodeError(message) from error
        used = {node.op_type for node in onnx.load_model_from_string(content).graph.node}
        if lacking := used & _NOT_IN_UNITY:
            raise SokobanError(f"{self.label} uses {min(lacking)}, which Unity cannot run.")
        return content


def _check_form(policy: Policy) -> None:
    if policy.form.model_dump() != Form().model_dump():
        raise SokobanError(
            f"The Unity scene shows planes and takes moves, but {policy.label} sees "
            f"{policy.form.observation} and chooses {policy.form.actions}. It can still play in "
            "the editor through `sokoban watch --env editor`."
        )


def _trial_boards(policy: Policy) -> Bytes:
    bits = np.random.default_rng(0).random((_TRIAL_BOARDS, *policy.view.shape)) < 0.2
    return bits.astype(np.uint8)
