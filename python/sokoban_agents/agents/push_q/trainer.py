"""Learning over pushes from rewards alone: play a round, then learn from what surprised it."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from sokoban_agents.agents.push_q.learner import PushQLearner, Samples, samples_from
from sokoban_agents.agents.push_q.play import Experience, play_round
from sokoban_agents.agents.push_q.settings import Generated, PushQSettings
from sokoban_agents.agents.weights import load_weights
from sokoban_agents.arrays import Bools, Ints
from sokoban_agents.envs.game import Game
from sokoban_agents.envs.vector import SokobanVectorEnv
from sokoban_agents.errors import SokobanError
from sokoban_agents.game.settings import GameSettings, View
from sokoban_agents.generator.generate import rooms_in
from sokoban_agents.levels import BOX, GOAL, Level, pack
from sokoban_agents.levels.symmetry import room_ids
from sokoban_agents.models.network_policy import NetworkPolicy
from sokoban_agents.models.policy import Metadata, Policy
from sokoban_agents.networks.devices import choose_device, seeded_weights
from sokoban_agents.networks.move_network import NetworkSettings
from sokoban_agents.networks.push_network import PushNetwork
from sokoban_agents.networks.push_optimizer import rate_share
from sokoban_agents.training.checkpointed import CheckpointedTrainer
from sokoban_agents.training.config import largest, spelled
from sokoban_agents.training.trainer import LEVELS_CHANGED, digest_of

_AGENT = "push_q"
_PUSHES_A_LEVEL = 12  # for guessing how many levels a round needs
_MOST_SQUARES_AT_ONCE, _MOST_SQUARES_KEPT = 2**19, 2**28
_MEMORY = 200  # levels, over which a rate of winning is averaged
_LEAST_WEIGHT = 0.002


class PushQTrainer(CheckpointedTrainer):
    """A step is one push. No episode outlasts a round, so it resumes exactly on a player too."""

    Hyperparameters = PushQSettings
    generates_levels = classic_only = anneals = True
    reads = ("game", "training.boards", "device", "threads")
    step_unit = "pushes"
    budget: int

    def idle_keys(self) -> dict[str, str]:
        return {"hyperparameters.generated": "maps"} if self.maps else {}

    def check(self) -> None:
        super().check()
        _check_game(self.settings)

    def open(self) -> None:
        config, settings, game, maps = self.config, self.hyperparameters, self.settings, self.levels
        self._settings: PushQSettings = settings
        boards = config.training.boards
        self._sampler = LevelSampler(self.game, maps, settings.generated, settings.easier_copies)
        self._view = game.view_for(maps or [self._sampler.largest_generated()])
        _check_room(settings, boards, self._view)

        device = choose_device(config.device, config.threads)
        with seeded_weights(config.seed):
            network = PushNetwork(settings.channels, settings.layers)
        self._learner = PushQLearner(network.to(device), settings)
        self._random = np.random.default_rng(config.seed)
        self._replay: Samples | None = None
        self._updates_due = self._learning_rate = self._solve_rate = 0.0
        self._env = SokobanVectorEnv(
            boards,
            maps[:1] or self._sampler.largest_generated(),
            self.game,
            actions="pushes",
            autoreset_mode="Disabled",
            **game.model_dump() | self._view.as_settings(),
        )

    @property
    def stop_reason(self) -> str | None:
        return None if self._updates_due > 0 else super().stop_reason

    def snapshot(self, steps: int) -> tuple[int, Policy] | None:
        return None if self._updates_due > 0 else super().snapshot(steps)

    def work(self) -> None:
        if self._updates_due > 0:
            self._learn()
        else:
            self._play()

    def _play(self) -> None:
        settings, env, random = self._settings, self._env, self._random
        length = min(settings.round_length, math.ceil((self.budget - self.steps) / env.num_envs))
        pushes = env.num_envs * length
        levels, allowed, whole = self._sampler.sample(
            env.num_envs + pushes // _PUSHES_A_LEVEL, random
        )
        shape, most_boxes = self._view.shape[1:], self._sampler.most_boxes
        seen = Experience(env.num_envs + 2 * pushes, shape, most_boxes, self._learner.values_of)
        episodes, begun, finished, won = play_round(env, levels, length, seen, settings, random)
        self._sampler.record(levels[:begun], allowed[finished], won)

        new = samples_from(seen, env.settings.reward.solved, settings, random)
        parts = zip(*filter(None, [self._replay, new]), strict=True)
        self._replay = Samples._make(
            np.concatenate(part)[-settings.replay_size :] for part in parts
        )
        self._updates_due += settings.reuse * len(new.grids) / settings.batch_size
        share = rate_share((self.steps + pushes / 2) / self.budget)
        self._learning_rate = share * settings.learning_rate
        self.steps, self.episodes = self.steps + pushes, self.episodes + episodes
        if whole[finished].any():
            self._solve_rate = float(won[whole[finished]].mean())
            self.log.scalars(self.steps, {"Sokoban/Solve Rate": self._solve_rate})

    def _learn(self) -> None:
        assert self._replay
        drawn = self._random.integers(len(self._replay.grids), size=self._settings.batch_size)
        batch = Samples(*(part[drawn] for part in self._replay))
        losses = self._learner.update(batch, self._learning_rate)
        self._updates_due -= 1
        if self._updates_due <= 0:
            tags = {f"Losses/{name.title()} Loss": loss for name, loss in losses.items()}
            self.log.scalars(self.steps, tags | {"Policy/Learning Rate": self._learning_rate})

    def progress(self) -> tuple[float, str]:
        return min(1.0, self.steps / self.budget), f"solving {self._solve_rate:.0%}"

    def policy(self) -> Policy:
        channels, layers = self._settings.channels, self._settings.layers
        architecture = NetworkSettings(kind="imitation", channels=channels, layers=layers)
        metadata = Metadata(agent=_AGENT, view=self._view)
        return NetworkPolicy(metadata, self._learner.playing_network(), architecture)

    def initialize_from(self, policy: Policy) -> None:
        load_weights(self._learner.network, policy, self.policy())
        if policy.metadata.agent == _AGENT:
            self._learner.separate_heads()

    def rooms(self) -> set[str]:
        return self._sampler.rooms()

    def state(self) -> dict[str, Any]:
        return {
            "learner": self._learner.state(),
            "dealer": self._sampler.state(),
            "replay": self._replay and self._replay._asdict(),
            "random": self._random.bit_generator.state,
            "counts": (self.steps, self.episodes),
            "rates": (self._updates_due, self._learning_rate, self._solve_rate),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self._sampler.restore(state["dealer"])
        self._learner.restore(state["learner"])
        self._replay = state["replay"] and Samples(**state["replay"])
        self._random.bit_generator.state = state["random"]
        self.steps, self.episodes = state["counts"]
        self._updates_due, self._learning_rate, self._solve_rate = state["rates"]

    def close(self) -> None:
        super().close()
        if hasattr(self, "_env"):
            self._env.close()


def _check_game(game: GameSettings) -> None:
    if game.view != "board" or game.stay or game.mask != "none" or game.symmetry:
        raise SokobanError(
            f"{_AGENT} sees the whole board, is symmetric already, and chooses among all legal "
            "pushes. Remove the game keys view, stay, mask and symmetry."
        )
    if game.reward.solved <= 0:
        raise SokobanError(f"{_AGENT} measures values by game.reward.solved. Make that positive.")


def _check_room(settings: PushQSettings, boards: int, view: View) -> None:
    squares = view.height * view.width
    for key, count, most in (
        ("training.boards", boards, _MOST_SQUARES_AT_ONCE),
        ("hyperparameters.batch_size", settings.batch_size, _MOST_SQUARES_AT_ONCE),
        ("hyperparameters.replay_size", settings.replay_size, _MOST_SQUARES_KEPT),
        (
            "training.boards times round_length",
            boards * settings.round_length,
            _MOST_SQUARES_KEPT // 8,
        ),
    ):
        if count * squares > most:
            size = f"{view.height}x{view.width}"
            raise SokobanError(f"On {size} boards, {key} can be at most {most // squares:,}.")


class LevelSampler:
    """The levels of each round: whole ones, and easier copies that keep only some of their boxes.

    Copies with k boxes come once k - 1 are mastered, and until k are mastered too.
    """

    def __init__(
        self, game: Game, maps: Sequence[Level], generated: Generated, easier: bool
    ) -> None:
        self._game, self._maps, self._generated, self._easier = game, maps, generated, easier
        self._excluded = frozenset() if maps else rooms_in(generated.exclude)
        self._digest = digest_of(maps, self._excluded)
        self._generated_rooms: set[str] = set()
        if maps:
            self.most_boxes = max(sum(map(level.board.count, "$*")) for level in maps)
        else:
            self.most_boxes = generated.boxes[1]
            self._generate(1, seed=0)  # refuse an impossible kind now, not later
        self._win_rates = np.zeros(self.most_boxes)

    def largest_generated(self) -> Level:
        rows, columns = largest(self._generated.size)
        return self._game.generate(1, size=f"{rows}x{columns}", boxes=1)[0]

    def sample(self, count: int, random: np.random.Generator) -> tuple[list[Level], Ints, Bools]:
        """Levels, the most boxes that each was allowed, and whether that left it whole."""
        if self._maps:
            levels = [self._maps[index] for index in random.integers(len(self._maps), size=count)]
        else:
            levels = self._generate(count, int(random.integers(2**31)))
        allowed = 1 + random.choice(self.most_boxes, count, p=self._chances())
        packed, whole = pack(levels), np.ones(count, np.bool_)
        for index, kept in enumerate(allowed):
            grid = packed.grid(index)
            if len(boxes := np.flatnonzero(grid & BOX)) > kept:
                boxes = random.permutation(boxes)
                first = np.argmin(grid.flat[boxes] & GOAL)  # so that the copy is not solved already
                grid.flat[np.delete(boxes, first)[kept - 1 :]] ^= BOX
                levels[index], whole[index] = Level.from_grid(grid, levels[index].name), False
        return levels, allowed, whole

    def record(self, levels: Sequence[Level], allowed: Ints, won: Bools) -> None:
        """Take note of the first try at each level that was played."""
        for kind, is_won in zip(allowed - 1, won, strict=True):
            self._win_rates[kind] += (is_won - self._win_rates[kind]) / _MEMORY
        if not self._maps:
            self._generated_rooms.update(room_ids(levels))

    def _chances(self) -> Any:
        if not self._easier:
            return np.arange(self.most_boxes) == self.most_boxes - 1
        ready = np.minimum.accumulate([1.0, *self._win_rates[:-1]]) ** 2
        unmastered = np.append(1 - self._win_rates[:-1], 1.0)
        weights = ready * unmastered + _LEAST_WEIGHT
        return weights / weights.sum()

    def _generate(self, count: int, seed: int) -> list[Level]:
        # With no range of moves to meet, the generator only pulls boxes, and never searches.
        kind = {"size": spelled(self._generated.size), "boxes": self._generated.boxes}
        return self._game.generate(count, **kind, seed=seed, exclude=self._excluded, distinct=None)

    def rooms(self) -> set[str]:
        return set(room_ids(self._maps)) if self._maps else self._generated_rooms

    def state(self) -> dict[str, Any]:
        rooms = " ".join(self._generated_rooms)
        return {"win_rates": self._win_rates, "rooms": rooms, "digest": self._digest}

    def restore(self, state: dict[str, Any]) -> None:
        if state["digest"] != self._digest:
            raise SokobanError(LEVELS_CHANGED)
        self._win_rates, self._generated_rooms = state["win_rates"], set(state["rooms"].split())
