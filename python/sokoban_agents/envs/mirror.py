"""The game in this process: Numba kernels over a batch of boards."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sokoban_agents.arrays import Bools, Bytes, Floats, Ints, Records
from sokoban_agents.envs.backend import Step, checked_actions, checked_pins
from sokoban_agents.errors import SokobanError
from sokoban_agents.game.episodes import RUNNING, SUMMARY, Batch, begin_episode, new_batch, play
from sokoban_agents.game.observations import observe, write_mask
from sokoban_agents.game.randomness import seed_boards
from sokoban_agents.game.rules import DEAD
from sokoban_agents.game.settings import REWARD_TERMS, GameSettings
from sokoban_agents.jit import entry_point_of, lean_kernel
from sokoban_agents.levels import BOX, GOAL, PLAYER, WALL, Level
from sokoban_agents.serialize import fields_of, fill_fields

BEGIN, WAIT = -1, -2  # in place of an action: begin a new episode, or do nothing
_REFUSED = -1  # in place of the number of episodes that ended
OF_ANOTHER_GAME = "That state is damaged, or is of other levels, settings or boards."
_INT64 = np.dtype(np.int64)


class Mirror:
    """A `Backend` that needs no player."""

    def __init__(self, levels: Sequence[Level], settings: GameSettings, boards: int) -> None:
        view = settings.view_for(levels)
        self.settings = settings.model_copy(update=view.as_settings())
        self._shape = (boards, *view.shape)
        self._mask_shape = (boards, view.actions)
        self._summaries = np.zeros(boards, SUMMARY)
        self._finals = np.zeros(self._shape, np.uint8)
        self._none_ended = self._summaries[:0], self._finals[:0]
        self.batch = new_batch(levels, self.settings, boards)
        self.has_begun = False
        seed_boards(self.batch.boards, np.uint64(0))

    def load(self, levels: Sequence[Level]) -> None:
        generators = self.batch.boards["generator"]
        self.batch = new_batch(levels, self.settings, len(generators))
        self.batch.boards["generator"] = generators
        self.has_begun = False

    def pin(self, levels: Ints) -> None:
        self.batch.boards["pin"] = checked_pins(levels, self._shape[0], len(self.batch.levels))

    def seed_each(self, seeds: Sequence[int | None]) -> None:
        for board, seed in zip(range(self._shape[0]), seeds, strict=True):
            if seed is not None:
                seed_boards(self.batch.boards[board : board + 1], np.uint64(seed % 2**64))

    def reset(self, seed: int | None) -> Step:
        if seed is not None:
            seed_boards(self.batch.boards, np.uint64(seed))
        self.has_begun = True
        return self.advance(np.full(self._shape[0], BEGIN, np.int64))

    def step(self, actions: ArrayLike) -> Step:
        if not self.has_begun:
            raise SokobanError("Call reset before step.")
        return self._play(actions, 0)

    def advance(self, moves: Ints) -> Step:
        """Like `step`, but a board may `WAIT`, and one that ends stays until it must `BEGIN`."""
        return self._play(moves, WAIT)

    def _play(self, actions: Any, least: int) -> Step:
        if not (type(actions) is np.ndarray and actions.dtype == _INT64 and actions.ndim == 1):
            actions = checked_actions(actions, *self._mask_shape)
        if not actions.flags.carray:  # the kernel is entered with no look at its arguments
            actions = actions.copy()
        boards = self._shape[0]
        observations = np.empty(self._shape, np.uint8)
        masks = np.empty(self._mask_shape, np.bool_)
        levels = np.empty(boards, np.int32)
        rewards = np.empty(boards)
        endings = np.empty(boards, np.uint8)
        results = (observations, masks, levels, rewards, endings)
        # Numba reads loose arrays much faster than it reads a named tuple of them.
        arguments = (*self.batch, actions, least, *results, self._summaries, self._finals)
        ended = (_enter_step or _compile_step(arguments))(*arguments)
        if ended == _REFUSED:
            checked_actions(actions, *self._mask_shape)  # which says why
        if not ended:
            return Step(*results, *self._none_ended)
        last = self._summaries[:ended].copy(), self._finals[:ended].copy()
        return Step(*results, *last)

    def close(self) -> None:
        """There is nothing to release."""

    def state(self) -> dict[str, Any]:
        """The episodes in play, for a checkpoint."""
        boards = fields_of(self.batch.boards)
        terms = dict(zip(REWARD_TERMS, boards.pop("terms").T, strict=True))
        batch = self.batch
        return {
            "boards": boards,
            "terms": terms,
            "cells": batch.cells,
            "distances": batch.distances,
        }

    def restore(self, state: dict[str, Any]) -> None:
        """Carry on from a `state` that was taken with the same levels and settings."""
        batch = self.batch
        boards, cells, distances = batch.boards.copy(), batch.cells.copy(), batch.distances.copy()
        try:
            fill_fields(boards, state["boards"])
            for index, term in enumerate(REWARD_TERMS):
                boards["terms"][:, index] = state["terms"].get(term, 0.0)
            cells[...], distances[...] = state["cells"], state["distances"]
        except ValueError:
            raise SokobanError(OF_ANOTHER_GAME) from None
        self.set_boards(boards, cells, distances)

    def set_boards(self, boards: Records, cells: Bytes, distances: Ints) -> None:
        """Play on from these, which are shaped as the game's own, unless they are unsound."""
        batch = self.batch
        if not _can_be_played(batch.rules, len(batch.levels), boards, cells):
            raise SokobanError(OF_ANOTHER_GAME)
        batch.boards.view(np.uint8)[...] = boards.view(np.uint8)  # far quicker than by field
        batch.cells[...], batch.distances[...] = cells, distances
        self.has_begun = True


class SingleBoard:
    """Moves a mirror's one board, in arrays that it keeps: making new ones costs more than a move.

    `shown` is overwritten by each move, and a board that ends stays as it ended.
    """

    def __init__(self, mirror: Mirror) -> None:
        self.batch, action = mirror.batch, np.zeros(1, np.int64)
        self._action = action.data  # which is quicker to write through than an array is
        step = mirror.advance(np.full(1, WAIT, np.int64))
        self.shown = step._replace(
            summaries=np.zeros(1, SUMMARY), final_observations=np.zeros_like(step.observations)
        )
        self.planes, self.mask = self.shown.observations[0], self.shown.masks[0].view(np.int8)
        arguments = (*self.batch, action, WAIT, *self.shown)
        self._enter = partial(_enter_step or _compile_step(arguments), *arguments)

    def move(self, action: int) -> Step:
        self._action[0] = action
        self._enter()
        return self.shown


_enter_step: Callable[..., int] | None = None


def _compile_step(arguments: tuple[Any, ...]) -> Callable[..., int]:
    global _enter_step
    _enter_step = entry_point_of(_step, *arguments)
    return _enter_step


@lean_kernel
def _can_be_played(rules: Records, levels: int, boards: Records, canvases: Bytes) -> bool:
    """Whether the boards add up, and every index stays inside its array however they are played."""
    height, width = rules[0].height, rules[0].width
    for index in range(len(boards)):
        board, cells = boards[index], canvases[index]
        players = unplaced = faults = 0  # counted without branches, so that the loop is vectorised
        for square in range(len(cells)):
            cell = cells[square]
            faults += (cell != WALL) & (cell & ~(GOAL | BOX | PLAYER | DEAD) != 0)
            players += cell & PLAYER != 0
            unplaced += cell & (BOX | GOAL) == BOX
        for column in range(width):
            faults += (cells[column] != WALL) | (cells[(height - 1) * width + column] != WALL)
        for row in range(height):
            faults += (cells[row * width] != WALL) | (cells[row * width + width - 1] != WALL)
        if not (
            (0 <= board.level < levels and -1 <= board.pin < levels)
            and (faults == 0 and players == 1 and unplaced == board.unplaced)
            and 0 <= board.player < len(cells)
            and cells[board.player] & (PLAYER | BOX) == PLAYER
        ):
            return False
    return True


@lean_kernel
def _step(
    rules: Records,
    table: Records,
    level_cells: Bytes,
    level_distances: NDArray[np.uint16],
    boards: Records,
    cells: Bytes,
    distances: Ints,
    group: Ints,
    actions: Ints,
    least: int,
    observations: Bytes,
    masks: Bools,
    levels: Ints,
    rewards: Floats,
    endings: Bytes,
    summaries: Records,
    finals: Bytes,
) -> int:
    # Checked here, since NumPy would take longer over it than a few boards take to move.
    allowed = len(actions) == len(boards)
    for index in range(len(actions)):
        allowed &= (actions[index] >= least) & (actions[index] < masks.shape[1])
    if not allowed:
        return _REFUSED
    batch = Batch(rules, table, level_cells, level_distances, boards, cells, distances, group)
    flat_observations = observations.reshape(len(boards), -1)
    flat_finals = finals.reshape(len(boards), -1)
    ended = 0
    for index in range(len(boards)):
        board = boards[index]
        reward, ending = 0.0, RUNNING
        if actions[index] >= 0:
            reward, ending = play(batch, index, actions[index])
        if ending != RUNNING:
            observe(batch, index, flat_finals[ended])
            _summarise(board, index, summaries[ended])
            ended += 1
        if (ending != RUNNING and least == 0) or actions[index] == BEGIN:
            begin_episode(batch, index)
        rewards[index], endings[index], levels[index] = reward, ending, board.level
    # Short loops keep their values in registers, which a single long one cannot.
    for index in range(len(boards)):
        write_mask(batch, index, masks[index])
    for index in range(len(boards)):
        observe(batch, index, flat_observations[index])
    return ended


@lean_kernel
def _summarise(board: Any, index: int, summary: Any) -> None:
    summary.board, summary.level = index, board.level
    summary.steps, summary.pushes, summary.blocked = board.steps, board.pushes, board.blocked
    for term in range(len(board.terms)):
        summary.terms[term] = board.terms[term]
