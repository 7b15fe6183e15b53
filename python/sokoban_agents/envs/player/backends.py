"""The two ways of playing on a player: one agent for each board, or all boards in one record."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from sokoban_agents.arrays import Bools, Bytes, Floats, Ints
from sokoban_agents.envs.backend import Step, checked_actions, checked_pins
from sokoban_agents.envs.player import records
from sokoban_agents.errors import PlayerError
from sokoban_agents.game.episodes import DEADLOCKED, OUT_OF_STEPS, SOLVED, SUMMARY
from sokoban_agents.game.settings import GameSettings, View
from sokoban_agents.jit import lean_kernel, read_eight, write_eight
from sokoban_agents.levels import Level, pack

if TYPE_CHECKING:
    from sokoban_agents.envs.player.link import AgentsStep
    from sokoban_agents.envs.player.relay import AnyLink

_SPREAD = np.unpackbits(np.arange(256, dtype=np.uint8), bitorder="little").view(np.uint64)
"""Each byte's bits, as eight bytes."""


class PlayerBackend:
    """What the two ways share. `connect` has sent the player its setup and its levels."""

    batch: bool

    def __init__(
        self,
        link: "AnyLink",
        settings: GameSettings,
        view: View,
        boards: int,
        levels: int,
        owns_link: bool = True,
    ) -> None:
        self.link, self.description = link, link.description
        planes = len(self.description.tiles)
        records.check_boards(boards, view, self.batch, planes)
        self._settings = settings.model_copy(update=view.as_settings())
        self._shape, self._actions = (planes, view.height, view.width), view.actions
        self._boards, self._levels, self._owns_link = boards, levels, owns_link
        self.is_open = True
        self._pins: list[bytes] = []
        self._seeds: list[bytes] = []

        packed_bytes = math.ceil(math.prod(self._shape) / 8)
        self._least_bytes = 1 + boards * (records.BOARD_BYTES + packed_bytes)
        self._ending_bytes = SUMMARY.itemsize + packed_bytes
        self._no_endings = np.zeros(0, SUMMARY), np.zeros((0, *self._shape), np.uint8)

    @property
    def is_direct(self) -> bool:
        return self.link.is_direct

    def load(self, levels: Sequence[Level]) -> None:
        self._check_open()
        if self.description.classic:
            pack(levels)  # refuses a bad level before any has been replaced
        self._settings.view_for(levels)
        send = self.link.ask if self.batch else self.link.reset_agents
        for chunk in records.load(levels):
            send(chunk)
        self._pins, self._levels = [], len(levels)

    def pin(self, levels: Ints) -> None:
        self._pins = [records.pin(checked_pins(levels, self._boards, self._levels))]

    def seed_each(self, seeds: Sequence[int | None]) -> None:
        self._seeds.append(records.seeds(seeds))

    def close(self) -> None:
        self.is_open = False
        if self._owns_link:
            self.link.close()

    def _check_open(self) -> None:
        if not self.is_open:  # its player may be playing another batch
            raise PlayerError("The player is no longer connected. Make a new environment.")

    def _take_unsent(self) -> list[bytes]:
        unsent, self._pins, self._seeds = self._pins + self._seeds, [], []
        return unsent


class BatchBackend(PlayerBackend):
    """Core plays every board itself, and one record each way holds the whole step."""

    batch = True

    def reset(self, seed: int | None) -> Step:
        return self._ask(records.reset(seed))

    def step(self, actions: ArrayLike) -> Step:
        return self._ask(records.step(checked_actions(actions, self._boards, self._actions)))

    def _ask(self, request: bytes) -> Step:
        self._check_open()
        unsent = self._take_unsent() if self._pins or self._seeds else ()
        report, boards = self.link.ask(*unsent, request), self._boards
        ended, odd = divmod(len(report) - self._least_bytes, self._ending_bytes)
        if odd or ended < 0:
            raise PlayerError("The player's report does not fit these boards.")
        data = np.frombuffer(report, np.uint8)
        planes = np.empty((boards + ended, *self._shape), np.uint8)
        masks = np.empty((boards, self._actions), np.bool_)
        levels, rewards = np.empty(boards, np.int32), np.empty(boards)
        endings = np.empty(boards, np.uint8)
        _unpack(data, ended * SUMMARY.itemsize, endings, levels, rewards, masks, planes)
        if not ended:
            return Step(planes, masks, levels, rewards, endings, *self._no_endings)
        summaries = np.frombuffer(report, SUMMARY, ended, 1 + 5 * boards).copy()
        return Step(planes[:boards], masks, levels, rewards, endings, summaries, planes[boards:])


class StockBackend(PlayerBackend):
    """Each board is an agent, just as mlagents-learn sees it. Rewards arrive as float32."""

    batch = False

    def reset(self, seed: int | None) -> Step:
        return self._gather(self.link.reset_agents(*self._take_unsent(), records.reset(seed)))

    def step(self, actions: ArrayLike) -> Step:
        chosen = checked_actions(actions, self._boards, self._actions)
        return self._gather(self.link.step_agents(chosen, *self._take_unsent()))

    def _gather(self, step: "AgentsStep") -> Step:
        report, decisions, terminals = step
        boards = self._boards
        endings = np.frombuffer(report, np.uint8, boards, 1).copy()
        levels = np.frombuffer(report, "<i4", boards, 1 + boards).copy()
        summaries = np.frombuffer(report, SUMMARY, len(terminals), 1 + 5 * boards).copy()
        ended = summaries["board"]
        rewards = decisions.reward.astype(np.float64)
        rewards[ended] += terminals.reward
        # Truncation is taken from ML-Agents' own flag, so that `verify` checks what PPO is told.
        terminated = np.where(endings[ended] == SOLVED, SOLVED, DEADLOCKED)
        endings[ended] = np.where(terminals.interrupted, OUT_OF_STEPS, terminated)
        observations, finals = (
            entries.obs[0].astype(np.uint8).reshape(-1, *self._shape)
            for entries in (decisions, terminals)
        )
        masks = ~decisions.action_mask[0]
        return Step(observations, masks, levels, rewards, endings, summaries, finals)


@lean_kernel
def _unpack(
    data: Bytes,
    summary_bytes: int,
    endings: Bytes,
    levels: Ints,
    rewards: Floats,
    masks: Bools,
    planes: Bytes,
) -> None:
    """Copy a report into arrays. On one board, each NumPy call would cost as much as the step."""
    boards = len(endings)
    rewards_at = 1 + 5 * boards + summary_bytes
    reward_bits = rewards.view(np.uint64)
    for board in range(boards):
        endings[board] = data[1 + board]
        levels[board] = read_eight(data, 1 + boards + 4 * board)  # of which it keeps four
        reward_bits[board] = read_eight(data, rewards_at + 8 * board)
        for action in range(masks.shape[1]):
            masks[board, action] = data[rewards_at + 8 * boards + board] >> action & 1

    inputs, flat = planes.size // len(planes), planes.reshape(planes.size)
    source = np.uint64(rewards_at + 9 * boards)
    for start in range(0, len(flat), inputs):
        for eight in range(inputs // 8):
            write_eight(flat, start + 8 * eight, _SPREAD[data[source + np.uint64(eight)]])
        source += np.uint64((inputs + 7) // 8)
        for rest in range(inputs % 8):
            flat[start + inputs - inputs % 8 + rest] = data[source - np.uint64(1)] >> rest & 1
