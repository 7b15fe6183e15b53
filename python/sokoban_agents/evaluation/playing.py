"""Playing a model on levels, many at once, and keeping what happened."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from sokoban_agents.arrays import Ints
from sokoban_agents.evaluation.driver import Driver, driving, moves_in
from sokoban_agents.game.settings import GameSettings
from sokoban_agents.levels import Level, read_levels
from sokoban_agents.levels.sources import LevelSource
from sokoban_agents.models.loading import ModelSource, load_model
from sokoban_agents.models.policy import Policy
from sokoban_agents.progress import OnProgress, silence
from sokoban_agents.unity.players import EDITOR

_MOST_BOARDS = 4096
_MOST_NUMBERS = 2**22  # keeps one step of large boards well inside a gRPC message
_PIXELS_A_NUMBER = 8  # pictures are drawn on this side of that message, and may take more room
_EDITOR_BOARDS, _EDITOR_NUMBERS, _EDITOR_PACE = 64, 2**18, 0.1


class Outcome(NamedTuple):
    """What one episode came to."""

    steps: int
    pushes: int
    blocked: int
    solved: bool


class Played(NamedTuple):
    """A level's episodes, and the actions of the first."""

    outcomes: list[Outcome]
    actions: list[int]


class Quota(NamedTuple):
    """A level is played until it has had this many episodes, and they this many steps."""

    episodes: int
    steps: int = 0


def play_levels(
    policy: ModelSource,
    levels: LevelSource,
    settings: GameSettings,
    quota: Quota,
    *,
    env: str,
    seed: int,
    greedy: bool,
    on_progress: OnProgress = silence,
) -> list[Played]:
    """Play each level up to `quota`. The same seed gives the same play on any player."""
    policy, levels = load_model(policy), read_levels(levels)
    played = play_quota(policy, levels, settings, quota, env, seed, greedy, on_progress)
    return [Played(outcomes, list(moves)) for outcomes, moves in zip(*played, strict=True)]


def play_quota(
    policy: Policy,
    levels: Sequence[Level],
    settings: GameSettings,
    quota: Quota,
    env: str,
    seed: int,
    greedy: bool,
    on_progress: OnProgress = silence,
) -> tuple[list[list[Outcome]], list[bytes]]:
    """Each level's episodes, and the moves of its first, a byte each."""
    most, numbers, pace = _MOST_BOARDS, _MOST_NUMBERS, 0.0
    if env == EDITOR:  # few and slow enough to follow
        most, numbers, pace = _EDITOR_BOARDS, _EDITOR_NUMBERS, _EDITOR_PACE
    inputs = settings.view_for(levels).inputs * max(1, policy.form.tile**2 // _PIXELS_A_NUMBER)
    room = max(1, min(most, numbers // inputs))
    at_once = min(len(levels), room)
    boards = at_once * min(quota.episodes, room // at_once)  # spare ones share a level's episodes

    outcomes: list[list[Outcome]] = []
    moves: list[bytes] = []

    def tell(share_of_batch: float) -> None:
        ended = min(at_once, len(levels) - len(moves)) * share_of_batch
        on_progress((len(moves) + ended) / len(levels), f"{policy.label} is playing")

    terms: dict[str, Any] = {"env": env, "pace": pace, "seed": seed, "greedy": greedy}
    with driving(policy, levels, settings, boards, **terms) as driver:
        for first in range(0, len(levels), at_once):
            batch = _play_batch(driver, range(len(levels))[first : first + at_once], quota, tell)
            outcomes += batch[0]
            moves += batch[1]
    return outcomes, moves


def _play_batch(
    driver: Driver, levels: range, quota: Quota, tell: Callable[[float], None]
) -> tuple[list[list[Outcome]], list[bytes]]:
    """Board b plays level b % len(levels). Each board's share of episodes is fixed beforehand,
    since taking whichever end first would favour short ones.
    """
    boards, count = driver.game.num_envs, len(levels)
    round_of, level_of = np.divmod(np.arange(boards), count)
    rounds = min(quota.episodes, boards // count)
    share = math.ceil(quota.episodes / rounds)
    episodes, steps = np.zeros(boards, int), np.zeros(count, int)
    history: list[Any] = []
    ends: list[Any] = []  # a column for each episode: its board, and its `Outcome`

    driver.begin(levels.start + level_of)
    driver.ask_only(busy := round_of < rounds)
    playing, is_first_episode = int(busy.sum()), True
    while playing:
        tell(1 - playing / boards)
        turn = driver.step()
        if is_first_episode:
            history.append(turn.moves(count))
        if "final_info" in turn.info and len(ended := np.flatnonzero(busy & turn.ended)):
            ends.append([ended, *(turn.info["final_info"][key][ended] for key in Outcome._fields)])
            episodes[ended] += 1
            np.add.at(steps, level_of[ended], ends[-1][1])
            makes_up_steps = (round_of[ended] == rounds - 1) & (
                steps[level_of[ended]] < quota.steps
            )
            busy[ended] = (episodes[ended] < share) | makes_up_steps
            playing, is_first_episode = np.count_nonzero(busy), not episodes[:count].all()
            driver.ask_only(busy)

    outcomes = by_level(np.hstack(ends), level_of, count)
    firsts = zip(moves_in(history), outcomes, strict=True)
    return outcomes, [moves[: played[0].steps] for moves, played in firsts]


def by_level(ends: Ints, level_of: Ints, count: int) -> list[list[Outcome]]:
    """Each level's outcomes, board by board and in the order that they ended."""
    levels = level_of[ends[0]]
    *counts, solved = ends[1:, np.lexsort((ends[0], levels))]
    # Equal outcomes share one object, or the garbage collector takes longer than the play did.
    outcomes = list(map(cache(Outcome), *(row.tolist() for row in counts), (solved > 0).tolist()))
    bounds = [0, *np.bincount(levels, minlength=count).cumsum().tolist()]
    return [outcomes[start:end] for start, end in pairwise(bounds)]
