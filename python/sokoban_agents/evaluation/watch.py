"""One episode on each level in turn, for someone to look at."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from sokoban_agents.config import validated
from sokoban_agents.envs.game import Game, Replay
from sokoban_agents.evaluation.driver import driving, moves_in
from sokoban_agents.evaluation.evaluator import Evaluator
from sokoban_agents.evaluation.failures import diagnose
from sokoban_agents.evaluation.rollouts import Quota, play_levels
from sokoban_agents.game.settings import GameSettings
from sokoban_agents.game.traces import actions_of
from sokoban_agents.levels import Level
from sokoban_agents.models.loading import load_model
from sokoban_agents.models.policy import Policy
from sokoban_agents.solver.solve import MAX_SECONDS
from sokoban_agents.text import counted
from sokoban_agents.unity.players import EDITOR

SOLVER = "solver"

_VISITS_OF_A_LOOP = 4
_FIRST_SEARCH = 32  # levels in which to look for failures; each later search takes twice as many


class Watched(NamedTuple):
    """An episode as it looked, and how it ended, in words."""

    level: Level
    replay: Replay
    ending: str
    ends_fatally: bool = False


def watch_levels(policy: Policy, on: Evaluator, count: int, pace: float) -> Iterator[Watched]:
    """The first `count` levels. An episode that is known to be lost is not drawn out."""
    game, options, levels = on.game, on.options, on.levels[:count]
    # A custom rule may keep state off the board, so that a position which comes back is no loop.
    must_repeat = game.is_classic and policy.can_loop(options.greedy)
    # A window can show the same picture all along a corridor; a whole board cannot.
    patience = _VISITS_OF_A_LOOP * (1 if policy.view.kind == "board" else 10)
    with driving(
        *(policy, game, levels, _settings(policy, on, levels), 1),
        seed=options.seed,
        greedy=options.greedy,
        batch=False,
        pace=pace if game.env == EDITOR else 0.0,
    ) as driver:
        for index, level in enumerate(levels):
            driver.begin(np.array([index]))
            driver.env.pin((index + 1) % len(levels))  # the editor shows it as this one ends
            moves, visits, ending = [], Counter[bytes](), ""
            while not ending:
                visits[seen := np.asarray(driver.observations[0]).tobytes()] += 1
                moves.append((step := driver.step()).moves(1))
                if step.terminated[0]:
                    ending = "solved" if step.info["solved"][0] else "deadlocked"
                elif step.ended[0]:
                    ending = "out of steps"
                elif must_repeat and visits[seen] >= patience:
                    ending = "going round in circles"
            (replay,) = game.replays([level], moves_in(moves))
            yield Watched(level, replay, f"{ending} after {counted(len(replay.trace), 'move')}")


def watch_failures(policy: Policy, on: Evaluator, count: int, pace: float) -> Iterator[Watched]:
    """The first `count` levels that one episode loses, each up to where it went wrong."""
    return _shown(islice(_failures(policy, on), count), on.game, pace)


def watch_solver(on: Evaluator, count: int, pace: float) -> Iterator[Watched]:
    """The solver's solutions of the first `count` levels."""

    def solved(level: Level) -> Watched:
        found = on.game.short_solution(level, "", MAX_SECONDS)
        (replay,) = on.game.replays([level], [found.solution or ""])
        if found.solution:
            return Watched(level, replay, f"solved after {counted(len(replay.trace), 'move')}")
        return Watched(level, replay, "undecided" if found.status == "gave-up" else found.status)

    return _shown(map(solved, on.levels[:count]), on.game, pace)


def _shown(episodes: Iterator[Watched], game: Game, pace: float) -> Iterator[Watched]:
    """In the editor, each episode's moves are made there before it is given."""
    if game.env != EDITOR or not (ready := list(episodes)):
        yield from episodes
        return
    actions = iter(actions_of("".join(one.replay.trace for one in ready)))
    script = load_model(lambda _: [next(actions)], stay=True)
    settings = GameSettings(stay=True, max_steps=1 + max(len(one.replay.trace) for one in ready))
    levels = [one.level for one in ready]
    with driving(
        script, game, levels, settings, 1, seed=0, greedy=False, batch=False, pace=pace
    ) as driver:
        for index, one in enumerate(ready):
            driver.begin(np.array([index]))
            for _ in one.replay.trace:
                driver.step()
            yield one


def _failures(policy: Policy, on: Evaluator) -> Iterator[Watched]:
    """It plays only as many levels as it must."""
    game = Game() if on.game.is_classic and on.game.env == EDITOR else on.game
    settings, options, start = _settings(policy, on, on.levels), on.options, 0
    while levels := on.levels[start : (start := 2 * start + _FIRST_SEARCH)]:
        outcomes, actions = play_levels(policy, game, levels, settings, Quota(1), options)
        episodes = game.episodes(levels, actions)
        for level, played, episode in zip(levels, outcomes, episodes, strict=True):
            if played[0].solved:
                continue
            why = diagnose(
                game, level, episode, policy.can_loop(options.greedy), options.solver_seconds
            )
            (whole,) = game.replays([level], [episode.trace])
            frames = list(map(game.text, whole.grids))
            words, is_fatal = why.in_words(whole.trace, frames), why.fatal_move is not None
            if why.rescue and is_fatal:
                words += f". From just before it, this solves: {why.rescue}"
            moves = why.moves_to_show(whole.trace, frames)
            shown = Replay(whole.trace[:moves], whole.grids[: moves + 1], solved=False)
            yield Watched(level, shown, words, is_fatal)


def _settings(policy: Policy, on: Evaluator, levels: list[Level]) -> GameSettings:
    chosen = on.options.model_dump(include={"max_steps", "mask"})
    chosen["end_on_deadlock"] = on.game.is_classic  # the detector is proved for those rules alone
    return validated(GameSettings, policy.view_of(levels, on.game).as_settings() | chosen, "watch")
