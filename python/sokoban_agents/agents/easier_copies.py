"""A curriculum that needs no rules: the training levels, with some of their boxes taken away."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from sokoban_agents.arrays import Bools, Ints
from sokoban_agents.config import Section
from sokoban_agents.envs.game import Game
from sokoban_agents.envs.vector import SokobanVectorEnv
from sokoban_agents.errors import SokobanError
from sokoban_agents.game.settings import read_sizes
from sokoban_agents.generator.generate import rooms_in
from sokoban_agents.levels import BOX, GOAL, Level, pack
from sokoban_agents.levels.level import room_ids
from sokoban_agents.training.checkpointed import CheckpointedTrainer
from sokoban_agents.training.config import Range, Size, largest, spelled
from sokoban_agents.training.trainer import LEVELS_CHANGED, digest_of

_MEMORY = 200  # levels, over which a rate of winning is averaged
_LEAST_WEIGHT = 0.002


class Generated(Section):
    """The levels to play when there are no `maps`."""

    size: Size = read_sizes(10)
    boxes: Range = (4, 4)
    exclude: tuple[str, ...] = ()
    """Level files whose rooms are never generated."""
    tile: dict[str, float] | str | None = None
    """Tiles of a custom game to scatter, as in a curriculum's stage."""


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
            self.most_boxes = max(map(_boxes_in, maps))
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
        tiles = levels[0].tiles
        packed, whole = pack(levels, tiles), np.ones(count, np.bool_)
        for index, kept in enumerate(allowed):
            grid = packed.grid(index)
            if len(boxes := np.flatnonzero(grid & BOX)) > kept:
                boxes = random.permutation(boxes)
                first = np.argmin(grid.flat[boxes] & GOAL)  # so that the copy is not solved already
                grid.flat[np.delete(boxes, first)[kept - 1 :]] ^= BOX
                levels[index], whole[index] = (
                    Level.from_grid(grid, levels[index].name, tiles),
                    False,
                )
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
        return self._game.generate(
            count,
            **kind,
            tile=self._generated.tile,
            seed=seed,
            exclude=self._excluded,
            distinct=None,
        )

    def rooms(self) -> set[str]:
        return self._given_rooms or self._generated_rooms

    @cached_property
    def _given_rooms(self) -> set[str]:
        return set(room_ids(self._maps)) if self._maps else set()

    def state(self) -> dict[str, Any]:
        rooms = " ".join(self._generated_rooms)
        return {"win_rates": self._win_rates, "rooms": rooms, "digest": self._digest}

    def restore(self, state: dict[str, Any]) -> None:
        if state["digest"] != self._digest:
            raise SokobanError(LEVELS_CHANGED)
        self._win_rates, self._generated_rooms = state["win_rates"], set(state["rooms"].split())


class EasierCopiesTrainer(CheckpointedTrainer):
    """What `push_q` and `move_ppo` share: they play rounds of sampled levels, for their rewards.

    No episode outlasts a round, so they resume exactly on a player too.
    """

    generates_levels = anneals = True
    reads = ("game", "training.boards", "device", "threads")
    budget: int

    def idle_keys(self) -> dict[str, str]:
        return {"hyperparameters.generated": "maps"} if self.maps else {}

    def check(self) -> None:
        super().check()
        game = self.settings
        if game.view != "board" or game.stay or game.mask != "none" or game.symmetry:
            raise SokobanError(
                f"{self.agent} sees the whole board, has a symmetry of its own, and chooses among "
                f"all legal {self.step_unit}. Remove the game keys view, stay, mask and symmetry."
            )
        if game.reward.solved <= 0:
            raise SokobanError(
                f"{self.agent} measures values by game.reward.solved. Make that positive."
            )

    def open(self) -> None:
        given = self.hyperparameters
        self.sampler = LevelSampler(self.game, self.levels, given.generated, given.easier_copies)
        levels = self.levels or [self.sampler.largest_generated()]
        self.view, self._first = self.game.view_for(self.settings, levels), levels[0]
        self.random = np.random.default_rng(self.config.seed)
        self.solve_rate = 0.0

    def open_env(self, **options: Any) -> None:
        options |= self.settings.model_dump() | self.view.as_settings()
        self.boards = SokobanVectorEnv(
            self.config.training.boards, self._first, self.game, **options
        )

    def note_wins(self, won: Bools) -> None:
        """Log how a round went on the levels that were whole."""
        if len(won):
            self.solve_rate = float(won.mean())
            self.log.scalars(self.steps, {"Sokoban/Solve Rate": self.solve_rate})

    def progress(self) -> tuple[float, str]:
        return min(1.0, self.steps / self.budget), f"solving {self.solve_rate:.0%}"

    def rooms(self) -> set[str]:
        return self.sampler.rooms()

    def state(self) -> dict[str, Any]:
        return {
            "dealer": self.sampler.state(),
            "random": self.random.bit_generator.state,
            "counts": (self.steps, self.episodes),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.sampler.restore(state["dealer"])
        self.random.bit_generator.state = state["random"]
        self.steps, self.episodes = state["counts"]

    def close(self) -> None:
        super().close()
        if hasattr(self, "boards"):
            self.boards.close()


def _boxes_in(level: Level) -> int:
    """Counting letters is far quicker, but an added tile may have a letter for a box on it."""
    return level.boxes if level.tiles else sum(map(level.board.count, "$*"))
