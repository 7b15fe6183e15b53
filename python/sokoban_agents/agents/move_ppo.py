"""PPO (Schulman and others, 2017) move by move, from rewards alone, for a network with a memory.

A round plays one whole episode on each board, and meanwhile learns from the round before:

    G(t) = r(t) + gamma ((1 - lambda) V(t + 1) + lambda G(t + 1))        A(t) = G(t) - V(t)

Values lie from 0 to 1, in units of the reward for solving. Each move is kept with the memory that
it was made from, so moves can be shuffled, and no gradient flows through time. What makes the
memory worth carrying is a side loss: in the episodes that it won, the network must foretell where
the boxes will go, and where the player will walk before the next box moves.
"""

import copy
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, NamedTuple

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from sokoban_agents.agents.easier_copies import EasierCopiesTrainer, Generated
from sokoban_agents.agents.weights import load_weights
from sokoban_agents.arrays import Bools, Bytes, Floats, Ints
from sokoban_agents.config import Section
from sokoban_agents.envs.vector import SokobanVectorEnv
from sokoban_agents.errors import SokobanError
from sokoban_agents.levels import Level
from sokoban_agents.models.network_policy import NetworkPolicy
from sokoban_agents.models.policy import Metadata, Policy
from sokoban_agents.networks.devices import choose_device, seeded_weights
from sokoban_agents.networks.floor_network import density_loss, plan_loss
from sokoban_agents.networks.memory_network import BOXES, PLAYER, MemoryNetwork, floor_of, memory_of
from sokoban_agents.networks.move_network import NetworkSettings
from sokoban_agents.networks.muon import Muon, rate_share

_BOX_CAME, _PLAYER_CAME = 1, 16  # in a plan, each is shifted left by the move that did it
_LEAST_CHANCE = 0.15
_LAST_ENTROPY_SHARE = 0.2
_TINY = 1e-4
_MOST_NUMBERS_KEPT, _MOST_NUMBERS_IN_A_BATCH = 2**30, 2**28


class MovePpoSettings(Section):
    """The `hyperparameters` of `move_ppo`; docs/reference/agents.md explains each key."""

    channels: int = Field(48, ge=8, le=256, multiple_of=8)
    layers: int = Field(12, ge=2, le=64, multiple_of=2)
    assume_symmetry: bool | None = None
    learning_rate: float = Field(0.012, gt=0, le=1)
    batch_size: int = Field(256, ge=1, le=2**14)
    gamma: float = Field(0.975, gt=0, le=1)
    trace: float = Field(0.85, ge=0, le=1)
    clip: float = Field(0.2, gt=0, le=1)
    entropy: float = Field(0.1, ge=0, le=10)
    hopeless: float = Field(0.03, ge=0, lt=1)
    surprise: float = Field(0.7, ge=0, le=100)
    value_weight: float = Field(2.0, ge=0, le=1000)
    plan_weight: float = Field(12.0, ge=0, le=1000)
    density: float = Field(0.05, ge=0, le=1)
    density_weight: float = Field(0.002, ge=0, le=1)
    easier_copies: bool = True
    generated: Generated = Generated()


class Turn(NamedTuple):
    """One move on each of the boards that were still playing."""

    boards: Ints
    planes: Bytes
    memories: Floats
    """What the move was made from, with a row for each floor square."""
    values: Floats
    actions: Ints
    log_chances: Floats
    rewards: Floats
    arrivals: Bytes
    """By square, whether the move brought a box or the player there."""
    cut: Bools
    """Whether the episode was given up here, or ran out of moves."""


class Samples(NamedTuple):
    """A row for each move, except that `memories` has one for each of its floor squares."""

    planes: Any
    actions: Any
    log_chances: Any
    returns: Any
    advantages: Any
    won: Any
    plans: Any
    weights: Any
    memories: Any

    def pick(self, moves: Ints) -> "Samples":
        sizes = _floor_sizes(self.planes)
        counts = sizes[moves]
        rows = np.repeat(sizes.cumsum()[moves] - counts.cumsum(), counts) + np.arange(counts.sum())
        parts = [part[moves] for part in self[:-1]]
        return Samples._make([*parts, self.memories.take(rows, axis=0)])

    def batches(self, size: int) -> Iterator["Samples"]:
        """Runs of about `size` moves. They were shuffled when they were picked."""
        count = max(1, round(len(self.planes) / size))
        runs = [np.array_split(part, count) for part in self[:-1]]
        cuts = np.cumsum([_floor_sizes(planes).sum() for planes in runs[0]])[:-1]
        return map(Samples._make, zip(*runs, np.split(self.memories, cuts), strict=True))


@torch.no_grad()
def play_round(
    env: SokobanVectorEnv,
    levels: list[Level],
    network: MemoryNetwork,
    hopeless: float,
    random: np.random.Generator,
) -> tuple[list[Turn], Bools]:
    """One episode on each board, given up once it seems hopeless. Also says which were won."""
    count, device = env.num_envs, network.heads.device
    options: dict[str, Any] = {"levels": levels, "level": np.arange(count)}
    observations, _ = env.reset(seed=int(random.integers(2**63)), options=options)
    area = observations[0, 0].size
    memory = torch.zeros(count * area, network.memory_channels, device=device)
    boards, actions = np.arange(count), np.zeros(count, np.int64)
    turns, won = [], np.zeros(count, np.bool_)

    while len(boards):
        planes = observations[boards]
        floor = floor_of(torch.from_numpy(planes).to(device))
        places = torch.from_numpy(boards).to(device)[floor.owners] * area + floor.places % area
        remembered = memory.index_select(0, places)
        outputs = network.judge(floor, remembered, len(boards))
        memory.index_copy_(0, places, memory_of(outputs.hidden))
        values = outputs.value_logits.sigmoid().cpu().numpy()
        log_policy = outputs.logits.log_softmax(dim=1).cpu().numpy()
        actions[boards] = (log_policy + random.gumbel(size=log_policy.shape)).argmax(axis=1)

        # A board whose episode is over moves too, but nothing that it does is looked at.
        observations, rewards, ended, out_of_moves, info = env.step(actions)
        after, ended = observations[boards], ended[boards]
        if ended.any():
            after[ended] = np.stack(info["final_obs"][boards[ended]])
        came = (after > planes).reshape(len(boards), -1, area).view(np.uint8)
        given_up = values < hopeless * random.random(len(boards))
        turn = Turn(
            boards=boards,
            planes=planes,
            memories=remembered.half().cpu().numpy(),
            values=values,
            actions=actions[boards],
            log_chances=log_policy[np.arange(len(boards)), actions[boards]],
            rewards=rewards[boards] / env.settings.reward.solved,
            arrivals=came[:, BOXES] * _BOX_CAME | came[:, PLAYER] * _PLAYER_CAME,
            cut=(given_up | out_of_moves[boards]) & ~ended,
        )
        turns.append(turn)
        won[boards] = info["solved"][boards]
        boards = boards[~(ended | turn.cut)]
    return turns, won


def returns_of(turns: list[Turn], gamma: float, trace: float) -> Floats:
    """G above, turn after turn. Where an episode was cut, it is the network's own value."""
    ahead, returns = np.zeros(len(turns[0].boards), np.float32), []
    for turn in reversed(turns):
        returns.append(np.where(turn.cut, turn.values, turn.rewards + gamma * ahead[turn.boards]))
        ahead[turn.boards] = (1 - trace) * turn.values + trace * returns[-1]
    return np.concatenate(returns[::-1], dtype=np.float32)


def plans_of(turns: list[Turn]) -> Bytes:
    """For each square, by which moves a box will arrive, and the player until the next box does."""
    ahead, plans = np.zeros_like(turns[0].arrivals), []
    for turn in reversed(turns):
        ahead[turn.boards[(turn.arrivals & _BOX_CAME).any(axis=1)]] &= _PLAYER_CAME - 1
        ahead[turn.boards] |= turn.arrivals << turn.actions.astype(np.uint8)[:, None]
        plans.append(ahead[turn.boards])
    return np.concatenate(plans[::-1])


def samples_from(
    turns: list[Turn], won: Bools, settings: MovePpoSettings, random: np.random.Generator
) -> Samples:
    """A round's moves, each kept with a chance that grows with the size of its advantage."""
    moves = Turn._make(map(np.concatenate, zip(*turns, strict=True)))
    returns = returns_of(turns, settings.gamma, settings.trace)
    advantages = returns - moves.values
    advantages /= np.sqrt(np.mean(advantages**2)) + _TINY
    chances = np.clip((abs(advantages) + _TINY) / (settings.surprise + _TINY), _LEAST_CHANCE, 1)
    kept = np.flatnonzero(~moves.cut & (random.random(len(chances)) < chances))
    every_move = Samples(
        planes=moves.planes,
        actions=moves.actions,
        log_chances=moves.log_chances,
        returns=returns.clip(0, 1),
        advantages=advantages,
        won=won[moves.boards],
        plans=plans_of(turns),
        weights=chances.mean() / chances,  # which undo the bias of that choice
        memories=moves.memories,
    )
    return every_move.pick(random.permutation(kept))


def losses(network: MemoryNetwork, batch: Samples, settings: MovePpoSettings) -> dict[str, Tensor]:
    """Each is a mean over the moves. With rho as the chance of a move now over its chance then:

    policy: -min(rho A, clip(rho, 1 - epsilon, 1 + epsilon) A)
    value:  the cross-entropy of V against G
    """
    floor, weights = floor_of(batch.planes), batch.weights / len(batch.weights)
    outputs = network.judge(floor, batch.memories.float(), len(weights))
    log_policy = outputs.logits.log_softmax(dim=1)
    ratios = (log_policy.gather(1, batch.actions[:, None])[:, 0] - batch.log_chances).exp()
    clipped = ratios.clamp(1 - settings.clip, 1 + settings.clip)
    errors = binary_cross_entropy_with_logits(outputs.value_logits, batch.returns, reduction="none")
    plans = batch.plans.flatten()[floor.places]
    return {
        "policy": -weights @ torch.minimum(ratios * batch.advantages, clipped * batch.advantages),
        "entropy": -weights @ (log_policy.exp() * log_policy).sum(dim=1),
        "value": weights @ errors,
        "plan": plan_loss(outputs.planned, plans, floor.owners, batch.won),
        "density": density_loss(outputs.activity, settings.density),
    }


def _floor_sizes(planes: Bytes) -> Ints:
    sizes: Ints = np.count_nonzero(planes[:, 0] == 0, axis=(1, 2))
    return sizes


class MovePpoTrainer(EasierCopiesTrainer):
    """A step is one move. With two threads it plays and learns at once, to the same result."""

    Hyperparameters = MovePpoSettings
    step_unit = "moves"

    def open(self) -> None:
        super().open()
        config = self.config
        self._settings: MovePpoSettings = self.hyperparameters
        self._check_room()
        device = choose_device(config.device, max(1, config.threads // 2))
        with seeded_weights(config.seed):
            network = MemoryNetwork(
                self.view.planes, self._settings.channels, self._settings.layers
            )
        assumed = self._settings.assume_symmetry
        self._network = network.to(device)
        self._optimiser = Muon(
            network, symmetric=self.game.is_symmetric if assumed is None else assumed
        )
        self._waiting: Samples | None = None
        self.open_env()

    def _check_room(self) -> None:
        a_move = self.view.height * self.view.width * self._settings.channels
        for key, count, most in (
            (
                "training.boards times game.max_steps",
                self.config.training.boards * self.settings.max_steps,
                _MOST_NUMBERS_KEPT // a_move,
            ),
            (
                "hyperparameters.batch_size",
                self._settings.batch_size,
                _MOST_NUMBERS_IN_A_BATCH // (a_move * self._settings.layers),
            ),
        ):
            if count > most:
                size = f"{self.view.height}x{self.view.width}"
                raise SokobanError(
                    f"With this network on {size} boards, {key} is at most {most:,}."
                )

    def work(self) -> None:
        levels, allowed, whole = self.sampler.sample(self.boards.num_envs, self.random)
        player = copy.deepcopy(self._network)
        with ThreadPoolExecutor(1) as pool:
            playing = pool.submit(self._play, levels, player)
            if self.config.threads == 1:
                wait([playing])
            if self._waiting and len(self._waiting.planes):
                self._learn(self._waiting)
            self._waiting, won, moves = playing.result()
        self.sampler.record(levels, allowed, won)
        self.steps, self.episodes = self.steps + moves, self.episodes + len(levels)
        self.note_wins(won[whole])

    def _play(self, levels: list[Level], network: MemoryNetwork) -> tuple[Samples, Bools, int]:
        settings = self._settings
        turns, won = play_round(self.boards, levels, network, settings.hopeless, self.random)
        moves = sum(len(turn.boards) for turn in turns)
        return samples_from(turns, won, settings, self.random), won, moves

    def _learn(self, samples: Samples) -> None:
        settings, done = self._settings, self.steps / self.budget
        learning_rate = settings.learning_rate * rate_share(done)
        weights = {
            "policy": 1.0,
            "entropy": -settings.entropy * (1 - (1 - _LAST_ENTROPY_SHARE) * done),
            "value": settings.value_weight,
            "plan": settings.plan_weight,
            "density": settings.density_weight,
        }
        for batch in samples.batches(settings.batch_size):
            tensors = (torch.from_numpy(part).to(self._network.heads.device) for part in batch)
            parts = losses(self._network, Samples._make(tensors), settings)
            loss = torch.stack([weights[name] * part for name, part in parts.items()]).sum()
            self._optimiser.descend(loss, learning_rate)
        tags = {
            f"Losses/{name.title()} Loss": parts[name].item()
            for name in ("policy", "value", "plan")
        }
        tags |= {"Policy/Entropy": parts["entropy"].item(), "Policy/Learning Rate": learning_rate}
        self.log.scalars(self.steps, tags)

    def policy(self) -> Policy:
        channels, layers = self._settings.channels, self._settings.layers
        architecture = NetworkSettings(kind="memory", channels=channels, layers=layers)
        return NetworkPolicy(
            Metadata(agent="move_ppo", view=self.view), self._network, architecture
        )

    def initialize_from(self, policy: Policy) -> None:
        load_weights(self._network, policy, self.policy())

    def state(self) -> dict[str, Any]:
        return super().state() | {
            "learner": self._optimiser.state(),
            "waiting": self._waiting and self._waiting._asdict(),
            "solve_rate": self.solve_rate,
        }

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self._optimiser.restore(state["learner"])
        self._waiting = state["waiting"] and Samples(**state["waiting"])
        self.solve_rate = state["solve_rate"]
