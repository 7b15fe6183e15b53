"""Models that guide the solver's searches: learned values, and the push network."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from sokoban_agents.arrays import Bytes, Ints
from sokoban_agents.errors import SokobanError
from sokoban_agents.game.squares import Marks
from sokoban_agents.models.policy import Metadata, Policy
from sokoban_agents.serialize import save_plain
from sokoban_agents.solver.fess.values import Weights
from sokoban_agents.solver.guided import Advice, Guide

AGENT = "td_guide"
USE = "Try `sokoban solve F --optimal none --model` with it."
_CANNOT_PLAY = f"This model guides the solver, and cannot play alone. {USE}"
_SOFTENING = 0.8


class SolverGuide(Policy):
    """It values positions for a search, and so can neither play alone nor be exported."""

    any_size = classic_only = True

    def __init__(self, metadata: Metadata, weights: Weights) -> None:
        super().__init__(metadata)
        self.weights = weights

    def scores(self, observations: Bytes) -> NoReturn:
        raise SokobanError(_CANNOT_PLAY)

    def to_onnx(self) -> NoReturn:
        raise SokobanError("A guide for the solver has no ONNX form.")

    def check_terms(self, greedy: bool, mask: str) -> None:
        raise SokobanError(_CANNOT_PLAY)

    def save(self, stem: Path) -> Path:
        save_plain(path := stem.with_suffix(".pkl"), self.metadata.stored() | self.weights.stored())
        return path

    @staticmethod
    def from_stored(stored: Any, source: Path) -> "SolverGuide":
        return SolverGuide(
            Metadata.from_stored(stored, source), Weights.from_stored(stored, source)
        )


def guide_in(policy: Policy, name: str | Path) -> Guide:
    """The push network in `policy`, as the guide of a search."""
    import torch

    from sokoban_agents.networks.push_batches import batch_of, judged
    from sokoban_agents.networks.push_network import PushNetwork

    network = getattr(policy, "network", None)
    if not isinstance(network, PushNetwork):
        raise SokobanError(
            f"'{name}' scores moves, and the search needs scores for pushes. Use `default`, "
            "`rewards`, or the folder or .safetensors file of an imitation or push_q run."
        )

    @torch.inference_mode()
    def advise(links: Ints, positions: Sequence[Marks]) -> list[Advice]:
        batch, offsets = batch_of([links] * len(positions), positions)
        heads = judged(network, batch, torch.float32)
        scores = heads.push.numpy()
        if policy.metadata.agent == "push_q":
            # Its other heads hold values, which saved no expansions on the valid sets.
            scores, risks, shares = (
                _SOFTENING * scores,
                np.zeros_like(scores),
                np.zeros(len(scores)),
            )
        else:
            risks = np.logaddexp(0, heads.fatal.numpy())  # -log P(not fatal)
            shares = heads.pushes_left.numpy() * batch.features[:, 2]
        return [
            Advice(scores[start:end], risks[start:end], float(shares[start + 1 : end].sum()))
            for start, end in zip(offsets[:-1], offsets[1:] + 1, strict=True)
        ]

    return advise
