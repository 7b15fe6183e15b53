"""Running and exporting other people's PyTorch modules."""

import copy
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.distributions import Categorical

from sokoban_agents.arrays import Bytes, Floats
from sokoban_agents.errors import SokobanError
from sokoban_agents.imports import UsersCodeError, in_brief
from sokoban_agents.models.forms import LEAST_PROBABILITY, are_probabilities, check_scores
from sokoban_agents.models.network_policy import NetworkPolicy
from sokoban_agents.models.policy import Metadata, Policy

_TRIAL_BOARDS = 16


class Scorer(nn.Module):
    """Modules in turn. Where one also gives a value, as an actor-critic does, scores come first."""

    def __init__(self, steps: list[nn.Module], is_flat: bool) -> None:
        super().__init__()
        self.steps, self.is_flat = nn.ModuleList(steps), is_flat

    def forward(self, observations: Tensor) -> Tensor:
        values: Any = observations.flatten(1) if self.is_flat else observations
        for step in self.steps:
            values = step(values)
        first = values[0] if isinstance(values, tuple | list) else values
        scores: Tensor = first.logits if isinstance(first, Categorical) else first
        return scores

    def scores(self, observations: Bytes) -> Floats:
        weights = next(self.parameters(), torch.zeros(0))
        modes = [(one, one.training) for one in self.modules()]
        try:
            with torch.no_grad():
                scores = self.eval()(torch.tensor(observations).to(weights))
        finally:  # its owner may be in the middle of training it
            for one, mode in modes:
                one.training = mode
        found: Floats = scores.float().cpu().numpy()
        return found

    def choices_for(self, shape: tuple[int, ...]) -> int | None:
        """How many actions it scores for observations of this shape; None if it fails on them."""
        try:
            boards, choices = self.scores(np.zeros((2, *shape), np.uint8)).shape
        except Exception:
            return None
        return int(choices) if boards == 2 else None

    @property
    def first_layer(self) -> nn.Module | None:
        return next((one for one in self.modules() if list(one.parameters(False))), None)


class Normalize(nn.Module):
    """What a `VecNormalize` does to observations."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, wrapper: Any) -> None:
        super().__init__()
        statistics, self.limit = wrapper.obs_rms, float(wrapper.clip_obs)
        self.register_buffer("mean", torch.tensor(statistics.mean))
        self.register_buffer("deviation", torch.tensor(np.sqrt(statistics.var + wrapper.epsilon)))

    def forward(self, observations: Tensor) -> Tensor:
        return ((observations - self.mean) / self.deviation).clamp(-self.limit, self.limit)


class _Logits(nn.Module):
    def forward(self, probabilities: Tensor) -> Tensor:
        return probabilities.clamp(min=LEAST_PROBABILITY).log()


def trial_boards(metadata: Metadata) -> Bytes:
    bits = np.random.default_rng(0).random((_TRIAL_BOARDS, *metadata.view.shape)) < 0.2
    return bits.astype(np.uint8)


def exportable(scorer: Scorer, metadata: Metadata) -> Policy:
    """A copy of `scorer` as a policy, once its ONNX form is seen to give the same scores."""
    from sokoban_agents.models.export import exported
    from sokoban_agents.models.onnx_policy import OnnxFile, OnnxPolicy

    name, actions, boards = metadata.agent, metadata.view.actions, trial_boards(metadata)
    try:
        scorer = copy.deepcopy(scorer).cpu().float()  # as it is exported
        check_scores(scores := scorer.scores(boards), np.ones((len(boards), actions), bool))
        if metadata.sampled and are_probabilities(scores):
            scorer = Scorer([scorer, _Logits()], is_flat=False)
        scores, again = scorer.scores(boards), scorer.scores(boards)
    except Exception as error:
        raise UsersCodeError(
            f"{name} cannot score a {metadata.view}: {in_brief(error)}."
        ) from error
    content = exported(NetworkPolicy(metadata, scorer))
    traced = OnnxPolicy(metadata, OnnxFile(Path(f"{name}.onnx"), content))
    draws = not np.array_equal(scores, again)
    tolerance = 1e-3 * max(1.0, float(np.abs(scores[np.isfinite(scores)]).max(initial=0)))
    if not draws and not np.allclose(traced.scores(boards), scores, atol=tolerance):
        raise SokobanError(
            f"{name} gives other scores once it is exported. An export records one pass, so its "
            "`forward` must not branch on the observations or take them out of tensors."
        )
    return traced
