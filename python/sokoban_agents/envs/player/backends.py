"""The two ways of playing on a player: one agent for each board, or all boards in one record."""

from collections.abc import Sequence

import numpy as np
from mlagents_envs.base_env import ActionTuple
from numpy.typing import ArrayLike

from sokoban_agents.arrays import Ints
from sokoban_agents.envs.backend import Step
from sokoban_agents.envs.checks import checked_actions, checked_pins
from sokoban_agents.envs.player import records
from sokoban_agents.envs.player.link import BEHAVIOR, Link
from sokoban_agents.errors import SokobanError
from sokoban_agents.game.episodes import DEADLOCKED, OUT_OF_STEPS, SOLVED
from sokoban_agents.game.settings import GameSettings
from sokoban_agents.levels import Level, pack


class _PlayerBackend:
    _batch: bool

    def __init__(
        self,
        env: str,
        levels: Sequence[Level],
        settings: GameSettings,
        boards: int,
        pace: float,
        timeout: float,
    ) -> None:
        self._view = settings.view_for(levels)
        self._boards = boards
        self._settings = settings.model_copy(update=self._view.as_settings())
        self._levels, self._actions = len(levels), self._view.actions
        self._reader = records._BatchReader(boards, self._view)
        self._pins: list[bytes] = []
        self._seeds: list[bytes] = []
        most = records.most_boards(self._view, self._batch)
        if boards > most:
            raise SokobanError(
                f"{boards:,} boards with a {self._view} would not fit ML-Agents' 4 MiB messages. "
                f"Use at most {most:,}, or --env python."
            )
        first, *rest = records.load(levels)
        self._link = Link(env, timeout)
        self._link.greet(records.hello(settings, self._view, boards, self._batch, pace), first)
        for chunk in rest:
            self._link.send(self._link.reset, chunk)
        if self._batch:
            self._link._go_direct()

    def load(self, levels: Sequence[Level]) -> None:
        pack(levels)  # refused here, since a player's refusal closes it
        self._settings.view_for(levels)
        self._pins, self._levels = [], len(levels)
        for chunk in records.load(levels):
            self._link.send(self._link.reset, chunk)

    def pin(self, levels: Ints) -> None:
        self._pins = [records.pin(checked_pins(levels, self._boards, self._levels))]

    def seed_each(self, seeds: Sequence[int | None]) -> None:
        if not self._link._is_recent:
            raise SokobanError("This player is too old for a list of seeds. Rebuild it.")
        self._seeds.append(records._seeds(seeds))

    def close(self) -> None:
        self._link.close()

    def _unsent(self) -> list[bytes]:
        unsent, self._pins, self._seeds = self._pins + self._seeds, [], []
        return unsent


class BatchBackend(_PlayerBackend):
    """Core plays every board itself, and one record each way holds the whole step."""

    _batch = True

    @property
    def _is_direct(self) -> bool:
        return self._link._direct is not None

    def reset(self, seed: int | None) -> Step:
        return self._ask(records.reset(seed))

    def step(self, actions: ArrayLike) -> Step:
        return self._ask(records.step(checked_actions(actions, self._boards, self._actions)))

    def _ask(self, request: bytes) -> Step:
        unsent = self._unsent() if self._pins or self._seeds else ()
        report = self._link._ask(*unsent, request)
        return self._reader.read(report)


class StockBackend(_PlayerBackend):
    """Each board is an agent, just as mlagents-learn sees it. Rewards arrive as float32."""

    _batch = False

    def reset(self, seed: int | None) -> Step:
        link = self._link
        return self._gather(link.send(link.reset, *self._unsent(), records.reset(seed)))

    def step(self, actions: ArrayLike) -> Step:
        chosen = checked_actions(actions, self._boards, self._view.actions)
        self._link.set_actions(BEHAVIOR, ActionTuple(discrete=chosen.reshape(-1, 1)))
        return self._gather(self._link.send(self._link.step, *self._unsent()))

    def _gather(self, report: bytes) -> Step:
        endings, levels, summaries = records.read_report(report, self._boards)
        decisions, terminals = self._link.get_steps(BEHAVIOR)  # each in the order of the boards
        ended = summaries["board"]
        rewards = decisions.reward.astype(np.float64)
        rewards[ended] += terminals.reward
        # Truncation is taken from ML-Agents' own flag, so that `verify` checks what PPO is told.
        terminated = np.where(endings[ended] == SOLVED, SOLVED, DEADLOCKED)
        endings[ended] = np.where(terminals.interrupted, OUT_OF_STEPS, terminated)
        observations, finals = (
            entries.obs[0].astype(np.uint8).reshape(-1, *self._view.shape)
            for entries in (decisions, terminals)
        )
        masks = ~decisions.action_mask[0]
        return Step(observations, masks, levels, rewards, endings, summaries, finals)
