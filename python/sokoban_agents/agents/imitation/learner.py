"""Learning from the solver's labels: the loss, the update, and the network's own play."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, smooth_l1_loss

from sokoban_agents.arrays import Bytes
from sokoban_agents.game.squares import Marks, mark_reach, room_of
from sokoban_agents.levels import BOX, GOAL, Level
from sokoban_agents.networks.devices import gains_by_bfloat16
from sokoban_agents.networks.push_batches import (
    Batch,
    batch_of,
    judged,
    legal_pushes,
    log_sum_by_owner,
)
from sokoban_agents.networks.push_network import Heads, PushNetwork
from sokoban_agents.networks.push_optimizer import PushOptimiser
from sokoban_agents.solver.labels import BEST, FATAL, PLANNED, UNSURE, Labels, Teacher

LOSS_WEIGHTS = {"policy": 1.0, "fatal": 1.0, "plan": 8.0, "pushes_left": 0.1}
MAX_PUSHES = 60
_LAST_POSITIONS = 3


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


class Attempt(NamedTuple):
    """The positions that the network pushed from, in order."""

    positions: list[Marks]
    solved: bool


@torch.no_grad()
def attempt(network: PushNetwork, levels: Sequence[Level], precision: torch.dtype) -> list[Attempt]:
    """Make the best-scored push in each level until it is solved, stuck or going in circles."""
    rooms, starts = zip(*(room_of(level.grid) for level in levels), strict=True)
    paths, solved = [[start] for start in starts], [False] * len(levels)
    seen = [{start.tobytes()} for start in starts]
    playing = list(range(len(levels)))
    while playing:
        batch, offsets = batch_of([rooms[i] for i in playing], [paths[i][-1] for i in playing])
        scores = judged(network, batch, precision).push.cpu().numpy()
        scores[batch.features[:, 4:] == 0] = -np.inf
        still_playing = []
        for index, first, last in zip(playing, offsets[:-1] + 1, offsets[1:] + 1, strict=True):
            row, direction = divmod(int(scores[first:last].argmax()), 4)
            if scores[first + row, direction] == -np.inf:
                continue
            box, marks = row + 1, paths[index][-1].copy()
            marks[[box, rooms[index][box, direction]]] ^= BOX
            mark_reach(rooms[index], marks, box)
            solved[index] = not np.any(marks & (BOX | GOAL) == BOX)
            over = solved[index] or len(paths[index]) == MAX_PUSHES
            if not over and marks.tobytes() not in seen[index]:
                seen[index].add(marks.tobytes())
                paths[index].append(marks)
                still_playing.append(index)
        playing = still_playing
    return [Attempt(*game) for game in zip(paths, solved, strict=True)]


def corrections(level: Level, lost: Attempt, random: np.random.Generator) -> Labels:
    """Labels for the last positions of a lost game from which it could still have been won."""
    links, marks, pushes_left = Teacher(level.grid).label(np.array(lost.positions), random)
    return Labels(links, marks[-_LAST_POSITIONS:], pushes_left[-_LAST_POSITIONS:])
