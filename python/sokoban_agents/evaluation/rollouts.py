"""Playing a model on levels, many at once, and keeping what happened."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from sokoban_agents.arrays import Bools, Bytes, Ints
from sokoban_agents.envs.game import Game
from sokoban_agents.evaluation.driver import Driver, check_calls, driving, moves_in
from sokoban_agents.evaluation.record import open_record
from sokoban_agents.evaluation.results import Options
from sokoban_agents.game.episodes import RUNNING, SOLVED, Batch, begin_episode, new_batch, play
from sokoban_agents.game.observations import write_mask
from sokoban_agents.game.randomness import draw_below, seed_boards
from sokoban_agents.game.settings import GameSettings
from sokoban_agents.jit import lean_kernel
from sokoban_agents.levels import Level
from sokoban_agents.models.policy import Policy
from sokoban_agents.progress import OnProgress, silence
from sokoban_agents.unity.players import EDITOR

_MOST_BOARDS = 4096
_MOST_NUMBERS = 2**22  # keeps one step of large boards well inside a gRPC message
_PIXELS_A_NUMBER = 8  # pictures are drawn on this side of that message, and may take more room
_EDITOR_BOARDS, _EDITOR_NUMBERS, _EDITOR_PACE = 64, 2**18, 0.1
_STEPS_AT_ONCE = 2**22  # of random play, between which Ctrl-C is heard


class Outcome(NamedTuple):
    """What one episode came to."""

    steps: int
    pushes: int
    blocked: int
    solved: bool


class Quota(NamedTuple):
    """A level is played until it has had this many episodes, and they this many steps."""

    episodes: int
    steps: int = 0


def play_levels(
    policy: Policy,
    game: Game,
    levels: Sequence[Level],
    settings: GameSettings,
    quota: Quota,
    options: Options,
    on_progress: OnProgress = silence,
) -> tuple[list[list[Outcome]], list[bytes]]:
    """Each level's episodes, and the moves of its first. Any player gives the same for a seed."""
    check_calls(policy, options)
    most, numbers, pace = _MOST_BOARDS, _MOST_NUMBERS, 0.0
    if game.env == EDITOR:  # few and slow enough to follow
        most, numbers, pace = _EDITOR_BOARDS, _EDITOR_NUMBERS, _EDITOR_PACE
    inputs = game.view_for(settings, levels).inputs
    inputs *= max(1, policy.form.tile**2 // _PIXELS_A_NUMBER)
    room = max(1, min(most, numbers // inputs))
    is_slow = bool(options.workers or options.record) or policy.form.observation == "text"
    if is_slow and policy.needs_every_row:
        room = 1  # in a batch it would be asked about the levels that have ended
    at_once = min(len(levels), room)
    boards = at_once * min(quota.episodes, room // at_once)  # spare ones share a level's episodes

    outcomes: list[list[Outcome]] = []
    moves: list[bytes] = []

    def tell(share_of_batch: float) -> None:
        ended = min(at_once, len(levels) - len(moves)) * share_of_batch
        on_progress((len(moves) + ended) / len(levels), f"{policy.label} is playing")

    terms = options.model_dump(include={"seed", "greedy", "workers"})
    terms["pace"] = pace
    with ExitStack() as stack:
        if options.record:
            record = open_record(options.record, policy, game, levels, options)
            terms["record"] = stack.enter_context(closing(record))
        driver = stack.enter_context(driving(policy, game, levels, settings, boards, **terms))
        for first in range(0, len(levels), at_once):
            some = range(len(levels))[first : first + at_once]
            batch = _play_batch(driver, some, quota, is_slow, tell)
            outcomes += batch[0]
            moves += batch[1]
    return outcomes, moves


def _play_batch(
    driver: Driver, levels: range, quota: Quota, is_slow: bool, tell: Callable[[float], None]
) -> tuple[list[list[Outcome]], list[bytes]]:
    """Board b plays level b % len(levels). Each board's share of episodes is fixed beforehand,
    since taking whichever end first would favour short ones.
    """
    boards, count = driver.env.num_envs, len(levels)
    round_of, level_of = np.divmod(np.arange(boards), count)
    rounds = min(quota.episodes, boards // count)
    # Equal shares may come to a few episodes more than the quota, which a slow policy is spared.
    share = np.ceil((quota.episodes - round_of * is_slow) / rounds)
    episodes, steps = np.zeros(boards, int), np.zeros(count, int)
    history: list[Any] = []
    ends: list[Any] = []  # a column for each episode: its board, and its `Outcome`

    driver.begin(levels.start + level_of, round_of, rounds)
    driver.ask_only(busy := round_of < rounds)
    playing, is_first_episode = int(busy.sum()), True
    while playing:
        tell(1 - playing / boards)
        step = driver.step()
        if is_first_episode:
            history.append(step.moves(count))
        if "final_info" in step.info and len(ended := np.flatnonzero(busy & step.ended)):
            ends.append([ended, *(step.info["final_info"][key][ended] for key in Outcome._fields)])
            episodes[ended] += 1
            np.add.at(steps, level_of[ended], ends[-1][1])
            makes_up_steps = (round_of[ended] == rounds - 1) & (
                steps[level_of[ended]] < quota.steps
            )
            busy[ended] = (episodes[ended] < share[ended]) | makes_up_steps
            playing, is_first_episode = np.count_nonzero(busy), not episodes[:count].all()
            driver.ask_only(busy)

    outcomes = _by_level(np.hstack(ends), level_of, count)
    firsts = zip(moves_in(history), outcomes, strict=True)
    return outcomes, [moves[: played[0].steps] for moves, played in firsts]


def _by_level(ends: Ints, level_of: Ints, count: int) -> list[list[Outcome]]:
    """Each level's outcomes, board by board and in the order that they ended."""
    levels = level_of[ends[0]]
    *counts, solved = ends[1:, np.lexsort((ends[0], levels))]
    # Equal outcomes share one object, or the garbage collector takes longer than the play did.
    outcomes = list(map(cache(Outcome), *(row.tolist() for row in counts), (solved > 0).tolist()))
    bounds = [0, *np.bincount(levels, minlength=count).cumsum().tolist()]
    return [outcomes[start:end] for start, end in pairwise(bounds)]


def play_randomly(
    levels: Sequence[Level],
    settings: GameSettings,
    episodes: int,
    seed: int,
) -> tuple[list[list[Outcome]], list[bytes]]:
    """The same for random moves in the classic game. One compiled loop plays them, with no
    observations, which are most of a step's cost.
    """
    batch = new_batch(levels, settings, 1)
    seed_boards(batch.boards, np.uint64(seed % 2**64))
    allowed = np.zeros(4 + settings.stay, bool)
    level_of = np.repeat(np.arange(len(levels)), episodes)
    ends = np.zeros((1 + len(Outcome._fields), len(level_of)), np.int64)
    ends[0] = np.arange(len(level_of))
    at_once = min(max(1, _STEPS_AT_ONCE // settings.max_steps), len(level_of))
    moves, firsts = np.empty((at_once, settings.max_steps), np.uint8), list[bytes]()
    for start in range(0, len(level_of), at_once):
        stop = min(start + at_once, len(level_of))
        _play_randomly(batch, level_of, start, stop, allowed, moves, ends)
        steps = ends[1, start:stop].tolist()
        rows = range(-start % episodes, stop - start, episodes)
        firsts += [moves[row, : steps[row]].tobytes() for row in rows]
    return _by_level(ends, level_of, len(levels)), firsts


@lean_kernel
def _play_randomly(
    batch: Batch, level_of: Ints, start: int, stop: int, allowed: Bools, moves: Bytes, ends: Ints
) -> None:
    board = batch.boards[0]
    for episode in range(start, stop):
        board.pin, ending = level_of[episode], RUNNING
        begin_episode(batch, 0)
        while ending == RUNNING:
            write_mask(batch, 0, allowed)
            action = draw_below(board, len(allowed))
            while not allowed[action]:
                action = draw_below(board, len(allowed))
            moves[episode - start, board.steps] = action
            _, ending = play(batch, 0, action)
        ends[1, episode], ends[2, episode] = board.steps, board.pushes
        ends[3, episode], ends[4, episode] = board.blocked, ending == SOLVED
