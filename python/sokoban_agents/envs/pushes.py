"""Push actions: `(row * width + column) * 4 + direction` walks to that box and pushes it."""

import numpy as np

from sokoban_agents.arrays import Bools, Bytes, Ints, Records
from sokoban_agents.envs.backend import Step
from sokoban_agents.envs.mirror import WAIT, Mirror
from sokoban_agents.game.rules import push_deadlocks, step_of
from sokoban_agents.game.settings import ACTION_LETTERS, MASKS, STAY
from sokoban_agents.jit import lean_kernel
from sokoban_agents.levels import BOX, WALL
from sokoban_agents.solver.distances import UNREACHED, forget_walks, measure_walks

_DEADLOCK_MASK = MASKS.index("deadlock")
_LETTERS = np.array(list(ACTION_LETTERS.encode()), np.uint8)
_CAPITALS = np.array(list(ACTION_LETTERS.upper().encode()), np.uint8)


class Pushes:
    """Plays pushes as moves on a mirror that allows `stay`, which an impossible push becomes."""

    def __init__(self, mirror: Mirror) -> None:
        self._mirror = mirror
        boards, area = mirror.batch.cells.shape
        self.actions = 4 * area
        self._scratch = np.full(area, UNREACHED, np.int32), np.empty(area, np.int32)
        self._plans = np.empty((boards, area), np.int8)
        self._letters = np.empty((boards, area), np.uint8)
        self._lengths = np.zeros(boards, np.int64)

    def advance(self, actions: Ints) -> Step:
        """As `Mirror.advance`, for checked pushes. An episode that ends cuts its walk short."""
        batch, lengths = self._mirror.batch, self._lengths
        position = (batch.rules, batch.boards, batch.cells, *self._scratch)
        _plan(*position, actions, self._plans, self._letters, lengths)
        step = self._mirror.advance(self._plans[:, 0].astype(np.int64))
        ended = [step] if len(step.summaries) else []
        rewards, endings = step.rewards, step.endings
        for turn in range(1, lengths.max()):
            if ended:
                lengths[(endings != 0) & (lengths > turn)] = turn
            step = self._mirror.advance(np.where(lengths > turn, self._plans[:, turn], [WAIT]))
            rewards += step.rewards
            if len(step.summaries):
                ended.append(step)
                endings |= step.endings

        masks = np.zeros((len(actions), self.actions), np.bool_)
        _allow(*position, batch.group, masks)
        summaries, finals = step.summaries, step.final_observations
        if ended:
            summaries = np.concatenate([one.summaries for one in ended])
            summaries = summaries[summaries["board"].argsort()]
            finals = step.observations[summaries["board"]]
        return Step(step.observations, masks, step.levels, rewards, endings, summaries, finals)

    def spelled(self) -> Records:
        """The moves that each board made in the last `advance`, as LURD."""
        longest = max(1, self._lengths.max())
        letters = self._letters[:, :longest] * (np.arange(longest) < self._lengths[:, None])
        return letters.view(f"S{longest}")[:, 0].astype(str).astype(object)


@lean_kernel
def _can_push(cells: Bytes, box: int, step: int) -> bool:
    """Leaving aside whether the player can get behind it."""
    return bool(cells[box] & BOX) and not (cells[box - step] | cells[box + step]) & (WALL | BOX)


@lean_kernel
def _plan(
    rules: Records,
    boards: Records,
    canvases: Bytes,
    walks: Ints,
    reached: Ints,
    actions: Ints,
    plans: Ints,
    letters: Bytes,
    lengths: Ints,
) -> None:
    """Each board's shortest walk and push. Of equal walks, the first in the order of actions."""
    width = rules[0].width
    for index in range(len(boards)):
        if actions[index] < 0:
            plans[index, 0], lengths[index] = actions[index], 0
            continue
        plans[index, 0], letters[index, 0], lengths[index] = STAY, _LETTERS[STAY], 1
        cells, player = canvases[index], boards[index].player
        box, direction = actions[index] // 4, actions[index] % 4
        if not _can_push(cells, box, step_of(direction, width)):
            continue
        count = measure_walks(cells, width, box - step_of(direction, width), walks, reached)
        walk = walks[player]
        for turn in range(walk):
            move = 0
            while walks[player + step_of(move, width)] != walks[player] - 1:
                move += 1
            plans[index, turn], letters[index, turn] = move, _LETTERS[move]
            player += step_of(move, width)
        if walk != UNREACHED:
            plans[index, walk], letters[index, walk] = direction, _CAPITALS[direction]
            lengths[index] = walk + 1
        forget_walks(walks, reached, count)


@lean_kernel
def _allow(
    rules: Records,
    boards: Records,
    canvases: Bytes,
    walks: Ints,
    reached: Ints,
    group: Ints,
    masks: Bools,
) -> None:
    """Allow the possible pushes; under the deadlock mask, only the safe ones if there are any.
    With no push left, action 0 is allowed, which waits.
    """
    width = rules[0].width
    for index in range(len(boards)):
        cells, allowed = canvases[index], 0
        count = measure_walks(cells, width, boards[index].player, walks, reached)
        careful = rules[0].mask == _DEADLOCK_MASK and not boards[index].deadlocked
        for _ in range(1 + careful):
            for place in range(count):
                for direction in range(4):
                    step = step_of(direction, width)
                    box = reached[place] + step
                    if _can_push(cells, box, step) and not (
                        careful and push_deadlocks(cells, width, box, step, group)
                    ):
                        masks[index, 4 * box + direction] = True
                        allowed += 1
            if allowed:
                break
            careful = False
        masks[index, 0] = not allowed
        forget_walks(walks, reached, count)
