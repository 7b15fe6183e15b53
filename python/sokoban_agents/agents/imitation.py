"""A push network that is taught by the solver.

The levels are labelled first. The network then learns from the labels, plays now and then, and has
its lost games corrected by the solver.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, smooth_l1_loss

from sokoban_agents.agents.imitation_labels import Generated, LabelledLevels, packed, unpacked
from sokoban_agents.agents.weights import load_weights
from sokoban_agents.arrays import Bytes, Ints
from sokoban_agents.config import Section
from sokoban_agents.errors import SokobanError
from sokoban_agents.game.settings import GameSettings, View
from sokoban_agents.game.squares import Marks, mark_reach, room_of
from sokoban_agents.levels import BOX, GOAL, Level
from sokoban_agents.levels.level import room_ids
from sokoban_agents.models.network_policy import NetworkPolicy
from sokoban_agents.models.policy import Metadata, Policy
from sokoban_agents.networks.devices import choose_device, gains_by_bfloat16, seeded_weights
from sokoban_agents.networks.move_network import NetworkSettings
from sokoban_agents.networks.muon import Muon, rate_share
from sokoban_agents.networks.push_batches import (
    Batch,
    batch_of,
    empty_batch,
    judged,
    legal_pushes,
    log_sum_by_owner,
    place,
)
from sokoban_agents.networks.push_network import Heads, PushNetwork
from sokoban_agents.solver.labels import BEST, FATAL, PLANNED, UNSURE, Labels, Teacher
from sokoban_agents.training.checkpointed import CheckpointedTrainer
from sokoban_agents.training.trainer import LEVELS_CHANGED

LOSS_WEIGHTS = {"policy": 1.0, "fatal": 1.0, "plan": 8.0, "pushes_left": 0.1}
MAX_PUSHES = 60
_LAST_POSITIONS = 3
_LEVELS_PLAYED = 64
_LOST_GAMES_KEPT = 256
_UPDATES_BETWEEN_LOGS = 10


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


class ImitationLearner(Muon):
    network: PushNetwork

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


class ImitationSettings(Section):
    """The `hyperparameters` of imitation; docs/reference/agents.md explains each key."""

    channels: int = Field(64, ge=8, le=256)
    layers: int = Field(36, ge=2, le=64, multiple_of=2)
    learning_rate: float = Field(0.015, gt=0, le=1)
    batch_squares: int = Field(4096, ge=256, le=2**17)
    positions_per_level: int = Field(24, ge=1, le=1000)
    play_every: int = Field(40, ge=1)
    mistake_share: float = Field(0.03, ge=0, le=0.5)
    generated: Generated = Generated()


class ImitationTrainer(CheckpointedTrainer):
    """A step is one labelled position learned from, and an episode one level played."""

    Hyperparameters = ImitationSettings
    plays = False
    generates_levels = classic_only = taught_by_solver = anneals = True
    reads = ("game.size", "device", "threads")
    step_unit = "labelled positions"
    budget: int

    def check(self) -> None:
        super().check()
        if self.settings.view != "board" or self.settings.stay:
            raise SokobanError(
                "Imitation sees the whole board and never stays. Remove those game keys."
            )

    def open(self) -> None:
        config, settings = self.config, self.hyperparameters
        self._settings: ImitationSettings = settings
        self._view = self._view_for(config.game)
        self._planned_steps = self.budget
        self._labelled = self._plan_labels()
        device = choose_device(config.device, config.threads)
        with seeded_weights(config.seed):
            network = PushNetwork(settings.channels, settings.layers)
        self._learner = ImitationLearner(network.to(device))
        self._random = np.random.default_rng(config.seed)
        self._mistakes: deque[Labels] = deque(maxlen=_LOST_GAMES_KEPT)
        self._order: Ints = np.zeros((0, 2), np.int64)
        self._epoch = self._cursor = self._updates = 0
        self._solve_rate: float | None = None

    def work(self) -> None:
        if not self._labelled.ready:
            self._labelled.label_more()
            return
        batch, pushes_left = self._next_batch()
        done = (self.steps + len(pushes_left) / 2) / self.budget
        learning_rate = rate_share(done) * self._settings.learning_rate
        losses = self._learner.update(batch, pushes_left, learning_rate)
        self.steps += len(pushes_left)
        self._updates += 1
        if self._updates % _UPDATES_BETWEEN_LOGS == 1:
            tags = {
                f"Losses/{name.replace('_', ' ').title()} Loss": losses[name] for name in losses
            }
            self.log.scalars(self.steps, tags | {"Policy/Learning Rate": learning_rate})
        if self._updates % self._settings.play_every == 0:
            self._solve_rate = self._play()
            self.log.scalars(self.steps, {"Sokoban/Solve Rate": self._solve_rate})

    def _play(self) -> float:
        """Play some training levels, and keep the solver's corrections to the lost games."""
        known = self._labelled.levels
        levels = [known[index] for index in self._random.integers(len(known), size=_LEVELS_PLAYED)]
        games = attempt(self._learner.network, levels, self._learner.precision)
        for level, game in zip(levels, games, strict=True):
            if not game.solved and self._settings.mistake_share:
                labels = corrections(level, game, self._random)
                if len(labels.marks):
                    self._mistakes.append(labels)
        self.episodes += len(games)
        return sum(game.solved for game in games) / len(games)

    def _next_batch(self) -> tuple[Batch, Bytes]:
        batch, used = empty_batch(self._settings.batch_squares), 0
        pushes_left: list[int] = []
        for labels, index in self._positions():
            if used + len(labels.links) > len(batch.marks):
                break
            place(batch, used, len(pushes_left), labels.links, labels.marks[index])
            used += len(labels.links) - 1
            pushes_left.append(labels.pushes_left[index])
        return batch, np.array(pushes_left, np.uint8)

    def _positions(self) -> Iterator[tuple[Labels, int]]:
        """Positions to learn from. One that does not fit a batch begins the next."""
        while True:
            if self._cursor == len(self._order):
                self._epoch, self._cursor = self._epoch + 1, 0
                self._shuffle()
            room, index = self._order[self._cursor]
            yield self._labelled.labels[room], index
            self._cursor += 1
            if self._mistakes and self._random.random() < self._settings.mistake_share:
                labels = self._mistakes[self._random.integers(len(self._mistakes))]
                yield labels, int(self._random.integers(len(labels.marks)))

    def _shuffle(self) -> None:
        self._order = self._labelled.shuffled(np.random.default_rng([self.seed, self._epoch]))

    def _plan_labels(self) -> LabelledLevels:
        settings = self._settings
        positions, squares = settings.positions_per_level, settings.batch_squares
        return LabelledLevels(
            self.game, self.levels, settings.generated, self._planned_steps, positions, squares
        )

    def _view_for(self, game: GameSettings) -> View:
        """The size of the ONNX export; the network itself takes any."""
        if self.levels and not game.size:
            return game.view_for(self.levels)
        height, width = game.size or (10, 10)
        return View(kind="board", height=height, width=width)

    def progress(self) -> tuple[float, str]:
        if not self._labelled.ready:
            return 0.0, f"labelled {self._labelled.done:,} of {self._labelled.total:,} levels"
        played = "" if self._solve_rate is None else f"solves {self._solve_rate:.0%}"
        return min(1.0, self.steps / self.budget), played

    def policy(self) -> Policy:
        channels, layers = self._settings.channels, self._settings.layers
        architecture = NetworkSettings(kind="imitation", channels=channels, layers=layers)
        metadata = Metadata(agent="imitation", view=self._view)
        return NetworkPolicy(metadata, self._learner.network, architecture)

    def initialize_from(self, policy: Policy) -> None:
        load_weights(self._learner.network, policy, self.policy())

    def rooms(self) -> set[str]:
        return set(room_ids(self._labelled.levels))

    def results(self) -> dict[str, Any]:
        positions = sum(len(labels.marks) for labels in self._labelled.labels)
        return {"levels": len(self._labelled.levels), "positions": positions}

    def state(self) -> dict[str, Any]:
        return {
            "learner": self._learner.state(),
            "random": self._random.bit_generator.state,
            "mistakes": packed(list(self._mistakes)),
            "counts": (self._epoch, self._cursor, self._updates, self.steps, self.episodes),
            "planned_steps": self._planned_steps,
            "digest": self._labelled.digest(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self._planned_steps = state["planned_steps"]  # a larger budget keeps the same levels
        self._labelled = self._plan_labels()
        if state["digest"] != self._labelled.digest():
            raise SokobanError(LEVELS_CHANGED)
        self._learner.restore(state["learner"])
        self._random.bit_generator.state = state["random"]
        self._mistakes.extend(unpacked(state["mistakes"]))
        self._epoch, self._cursor, self._updates, self.steps, self.episodes = state["counts"]
        if self._updates:
            while not self._labelled.ready:
                self._labelled.label_more()
            self._shuffle()
