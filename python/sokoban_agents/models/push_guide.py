"""The push network as the guide of a search."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch

from sokoban_agents.arrays import Floats, Ints
from sokoban_agents.errors import SokobanError
from sokoban_agents.game.squares import Marks
from sokoban_agents.models.loading import load_model
from sokoban_agents.models.network_policy import NetworkPolicy
from sokoban_agents.models.policy import Policy
from sokoban_agents.networks.push_batches import batch_of, judged
from sokoban_agents.networks.push_network import PushNetwork
from sokoban_agents.solver.guided import Advice, Guide

_SOFTENING = 0.8


def load_guide(model: str | Path) -> Guide:
    """The guide in `default`, `rewards`, or the folder or model of a run like theirs."""
    return guide_in(load_model(model), model)


def guide_in(policy: Policy, model: str | Path) -> Guide:
    if not (isinstance(policy, NetworkPolicy) and isinstance(policy.network, PushNetwork)):
        raise SokobanError(
            f"'{model}' scores moves, and the search needs scores for pushes. Use `default`, "
            "`rewards`, or the folder or .safetensors file of an imitation or push_q run."
        )
    return (_guide_by_scores if policy.metadata.agent == "push_q" else _guide_by_all_heads)(
        policy.network
    )


def _guide_by_all_heads(network: PushNetwork) -> Guide:
    """For a network that a solver taught."""

    def read(scores: Floats, fatal: Floats, pushes_left: float) -> Advice:
        return Advice(scores, np.logaddexp(0, fatal), pushes_left)  # -log P(not fatal)

    return _asking(network, read)


def _guide_by_scores(network: PushNetwork) -> Guide:
    """For `push_q`, whose other heads hold values. Those saved no expansions on the valid sets."""

    def read(scores: Floats, _fatal: Floats, _pushes_left: float) -> Advice:
        return Advice(_SOFTENING * scores, np.zeros_like(scores), 0.0)

    return _asking(network, read)


def _asking(network: PushNetwork, read: Callable[[Floats, Floats, float], Advice]) -> Guide:
    @torch.inference_mode()
    def advise(links: Ints, positions: Sequence[Marks]) -> list[Advice]:
        batch, offsets = batch_of([links] * len(positions), positions)
        heads = judged(network, batch, torch.float32)
        scores, fatal = heads.push.numpy(), heads.fatal.numpy()
        shares = heads.pushes_left.numpy() * batch.features[:, 2]
        return [
            read(scores[start:end], fatal[start:end], float(shares[start + 1 : end].sum()))
            for start, end in zip(offsets[:-1], offsets[1:] + 1, strict=True)
        ]

    return advise
