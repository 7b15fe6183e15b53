"""One episode on each level in turn, for someone to look at."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from sokoban_agents.config import validated
from sokoban_agents.envs.game import MIRROR
from sokoban_agents.evaluation.driver import driving, moves_in
from sokoban_agents.evaluation.failures import Diagnosis, diagnose, retraced
from sokoban_agents.evaluation.playing import Quota, play_quota
from sokoban_agents.game.measures import unsolved_levels
from sokoban_agents.game.settings import ACTION_LETTERS, GameSettings
from sokoban_agents.game.traces import trace_of
from sokoban_agents.levels import Level, pack, read_levels
from sokoban_agents.levels.sources import LevelSource
from sokoban_agents.models.loading import ModelSource, load_model
from sokoban_agents.models.policy import Policy
from sokoban_agents.unity.players import EDITOR

_VISITS_OF_A_LOOP = 4
_FIRST_SEARCH = 32  # levels in which to look for failures; each later search takes twice as many
_SOLVER_SECONDS = 2.0


def watch_levels(
    policy: ModelSource,
    levels: LevelSource,
    *,
    env: str,
    seed: int,
    max_steps: int,
    greedy: bool,
    pace: float,
    mask: str = "none",
) -> Iterator[tuple[Level, str, str]]:
    """Each level, its trace, and how it ended. A lost or looping episode is not drawn out."""
    policy, levels = load_model(policy), unsolved_levels(read_levels(levels))
    settings = _settings(policy, levels, max_steps, mask)
    must_repeat = not (policy.varies(greedy) or policy.remembers)
    # A window can show the same picture all along a corridor; a whole board cannot.
    patience = _VISITS_OF_A_LOOP * (1 if policy.view.kind == "board" else 10)
    backend: dict[str, Any] = {"env": env, "batch": False, "pace": pace if env == EDITOR else 0.0}
    with driving(policy, levels, settings, 1, seed=seed, greedy=greedy, **backend) as driver:
        for index, level in enumerate(levels):
            driver.begin(np.array([index]))
            driver.game.pin((index + 1) % len(levels))  # the editor shows it as this one ends
            turns, visits, ending = [], Counter[bytes](), ""
            while not ending:
                visits[seen := np.asarray(driver.observations[0]).tobytes()] += 1
                turns.append((turn := driver.step()).moves(1))
                if turn.terminated[0]:
                    ending = "solved" if turn.info["solved"][0] else "deadlocked"
                elif turn.ended[0]:
                    ending = "out of steps"
                elif must_repeat and visits[seen] >= patience:
                    ending = "going round in circles"
            yield level, trace_of(level, moves_in(turns)[0]), ending


def lost_levels(
    policy: Policy,
    levels: list[Level],
    *,
    env: str,
    seed: int,
    max_steps: int,
    greedy: bool,
    mask: str,
) -> Iterator[tuple[Level, str, Diagnosis]]:
    """Each level that one episode fails, with its trace and why. It plays only as far as asked."""
    levels, env = unsolved_levels(levels), MIRROR if env == EDITOR else env
    settings, start = _settings(policy, levels, max_steps, mask), 0
    while some := levels[start : (start := 2 * start + _FIRST_SEARCH)]:
        outcomes, moves = play_quota(policy, some, settings, Quota(1), env, seed, greedy)
        for level, played, episode in zip(some, outcomes, retraced(pack(some), moves), strict=True):
            if not played[0].solved:
                why = diagnose(level, episode, not policy.varies(greedy), _SOLVER_SECONDS)
                yield level, episode.trace, why


def show_in_editor(episodes: list[tuple[Level, str]], pace: float) -> Iterator[None]:
    """Make each trace's moves there, and yield after each."""
    moves = iter([ACTION_LETTERS.index(move) for _, trace in episodes for move in trace.lower()])
    script, levels = load_model(lambda _: [next(moves)], stay=True), [one for one, _ in episodes]
    settings = GameSettings(stay=True, max_steps=1 + max(len(trace) for _, trace in episodes))
    backend: dict[str, Any] = {"env": EDITOR, "batch": False, "pace": pace}
    with driving(script, levels, settings, 1, seed=0, greedy=False, **backend) as driver:
        for index, (_, trace) in enumerate(episodes):
            driver.begin(np.array([index]))
            for _ in trace:
                driver.step()
            yield


def _settings(policy: Policy, levels: list[Level], max_steps: int, mask: str) -> GameSettings:
    chosen = {"max_steps": max_steps, "mask": mask, "end_on_deadlock": True}
    return validated(GameSettings, policy.view_of(levels).as_settings() | chosen, "watch")
