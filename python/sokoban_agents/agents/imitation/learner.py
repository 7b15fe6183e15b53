"""Learning from the solver's labels: the loss and the update."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, smooth_l1_loss

from sokoban_agents.arrays import Bytes
from sokoban_agents.levels import BOX
from sokoban_agents.networks.devices import gains_by_bfloat16
from sokoban_agents.networks.push_batches import Batch, judged, legal_pushes, log_sum_by_owner
from sokoban_agents.networks.push_network import Heads, PushNetwork
from sokoban_agents.networks.push_optimizer import PushOptimiser
from sokoban_agents.solver.labels import BEST, FATAL, PLANNED, UNSURE

LOSS_WEIGHTS = {"policy": 1.0, "fatal": 1.0, "plan": 8.0, "pushes_left": 0.1}


def losses(heads: Heads, batch: Batch, pushes_left: Bytes) -> dict[str, Tensor]:
    """The policy's loss, and three others that teach the trunk to look ahead.

    Any best push will do, so for the policy p and the set B of best pushes

        policy loss = -log(sum of p(push) over B)
    """

    def tensor(array: Any) -> Tensor:
        return torch.from_numpy(array).to(heads.push.device)

    count = len(pushes_left)
    rows, directions = legal_pushes(batch)
    verdicts, owners = batch.marks[rows] >> directions, tensor(batch.owners[rows])
    scores, best = heads.push[rows, directions], tensor(verdicts & BEST != 0)
    log_all = log_sum_by_owner(scores, owners, count)
    log_best = log_sum_by_owner(scores[best], owners[best], count)

    fatal = tensor(verdicts & FATAL != 0).float()
    sure = tensor(batch.marks[rows] & UNSURE == 0).float()
    floor = np.flatnonzero(batch.features[:, 0])
    planned = tensor(batch.marks[floor, None] >> np.arange(4) & PLANNED != 0).float()
    shares = heads.pushes_left * tensor(batch.marks & BOX != 0)
    estimates = shares.new_zeros(count).index_add(0, tensor(batch.owners), shares)
    return {
        "policy": (log_all - log_best).mean(),
        "fatal": binary_cross_entropy_with_logits(heads.fatal[rows, directions], fatal, sure),
        "plan": binary_cross_entropy_with_logits(heads.planned[floor], planned),
        "pushes_left": smooth_l1_loss(estimates, tensor(pushes_left).float()),
    }


class ImitationLearner(PushOptimiser):
    def __init__(self, network: PushNetwork) -> None:
        is_quicker = gains_by_bfloat16(network.heads.device)
        super().__init__(network, torch.bfloat16 if is_quicker else torch.float32)

    def update(self, batch: Batch, pushes_left: Bytes, learning_rate: float) -> dict[str, float]:
        """Learn from a batch of labelled positions. Returns each loss."""
        parts = losses(judged(self.network, batch, self.precision), batch, pushes_left)
        total = torch.stack([LOSS_WEIGHTS[name] * loss for name, loss in parts.items()]).sum()
        self.descend(total, learning_rate)
        return {name: loss.item() for name, loss in parts.items()}
