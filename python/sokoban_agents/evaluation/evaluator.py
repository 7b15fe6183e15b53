"""The one runner behind `evaluate`, `compare`, studies and reports."""

import itertools
import logging
import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cached_property
from statistics import fmean
from typing import TypeVar

import numpy as np

from sokoban_agents.config import validated
from sokoban_agents.envs.game import Game
from sokoban_agents.evaluation.failures import Diagnosis, diagnose
from sokoban_agents.evaluation.results import Frames, LevelResult, Options, Result, frames_of
from sokoban_agents.evaluation.rollouts import Outcome, Quota, play_levels, play_randomly
from sokoban_agents.game.episodes import accuracy, default_reward, is_win
from sokoban_agents.game.settings import GameSettings
from sokoban_agents.game.traces import Episode
from sokoban_agents.levels import BOX, Level, pack, unsolved_levels
from sokoban_agents.levels.level import room_ids
from sokoban_agents.models.forms import Form
from sokoban_agents.models.loading import load_model
from sokoban_agents.models.policy import ANOTHER_GAME, Policy
from sokoban_agents.models.table import RANDOM, RandomPolicy
from sokoban_agents.parallel import check_jobs, in_order
from sokoban_agents.progress import OnProgress, collected_notes, silence
from sokoban_agents.runs.provenance import Provenance
from sokoban_agents.solver.solve import Measure
from sokoban_agents.text import counted

Answer = TypeVar("Answer")

POOLED_STEPS = 1_000

_QUICK_RANDOM_EPISODES = 20_000
_FOR_A_BASELINE = {"diagnose": False, "workers": None, "record": None}
_MOST_SPELT = 1_000  # best solutions, which is as many as a report shows
_SOLVED = Diagnosis()

_log = logging.getLogger(__name__)


class Evaluator:
    """Plays any number of models on one set of levels, whose best solutions it finds only once."""

    def __init__(
        self,
        levels: Sequence[Level],
        game: Game,
        options: Options,
        maps: str = "",
        on_progress: OnProgress = silence,
    ) -> None:
        check_jobs(options.jobs)
        self.game, self.options, self.maps, self._show = game, options, maps, on_progress
        with collected_notes() as self._notes:
            self.levels = unsolved_levels(levels)

    def check(self, policy: Policy) -> None:
        """Refuse a model that cannot play these levels with these options, before any work."""
        policy.view_of(self.levels, self.game)
        policy.check_terms(self.options.greedy, self.options.mask)

    def evaluate(
        self,
        policy: Policy,
        *,
        label: str | None = None,
        seed: int | None = None,
        trained_on: Sequence[Level] = (),
    ) -> Result:
        """Play `policy` on every level. `trained_on` adds to what it says that it learned from."""
        self.check(policy)
        options = self.options if seed is None else self.options.model_copy(update={"seed": seed})
        label, trained_in = label or policy.label, policy.metadata.game
        is_another_game = trained_in not in (None, self.game.name)
        # Each call of an outside policy may be slow, so it plays no more episodes to fill the pool.
        result = self._play(policy, self.game, options, fills_pool=not policy.is_outside)

        with collected_notes() as notes:
            if policy.wants_masks and options.mask == "none" and not result.by_pushes:
                _log.warning(
                    "%s takes masks, which allow every move unless --mask is given.", label
                )
            if is_another_game:
                message = "%s was trained in another game (%s) than the one that it played (%s)."
                _log.warning(message, label, trained_in, self.game.name)
            undecided = sum(level.undecided for level in result.levels)
            if undecided and options.diagnose and options.solver_seconds:
                _log.warning(
                    "The solver left the last position of %s undecided in %s, which may be "
                    "deadlocks. Give it more --solver-seconds to find out.",
                    *(label, counted(undecided, "lost level")),
                )
        return replace(
            result,
            label=label + (ANOTHER_GAME if is_another_game else ""),
            seen_levels=provenance_of(policy, trained_on).seen_levels(self.levels),
            taught=policy.metadata.taught,
            trained_in=trained_in if is_another_game else None,
            notes=[*self._notes, *notes],
        )

    def random_play(self, stay: bool, by_pushes: bool, quick: bool = False) -> Result:
        """The baseline. If `quick`, it plays only as many episodes as an exact figure needs."""
        actions = "pushes" if by_pushes else "moves"
        policy = load_model(RANDOM, stay=stay, actions=actions)
        episodes = self.options.episodes
        if quick:
            episodes = min(episodes, math.ceil(_QUICK_RANDOM_EPISODES / len(self.levels)))
        options = self.options.model_copy(update={"episodes": episodes} | _FOR_A_BASELINE)
        game = Game() if self.game.is_classic else self.game  # the mirror is equal, and faster
        return self._play(policy, game, options, fills_pool=not quick)

    @cached_property
    def _best(self) -> list[Measure]:
        """What is known of each level's fewest-move solution."""
        if not self.options.solver_seconds:
            return [Measure("gave-up")] * len(self.levels)
        found = self._search(
            lambda n, seconds: self.game.measure(self.levels[n], seconds, n < _MOST_SPELT),
            lambda best: best.status == "solved" or self._is_impossible(best),
            range(len(self.levels)),
            "finding the best solutions",
        )
        best = [found[n] for n in range(len(self.levels))]
        unknown = [n for n, one in enumerate(best) if not (one.moves or self._is_impossible(one))]
        with collected_notes() as notes:
            if unknown:
                _log.warning(
                    "The solver did not find the fewest moves of %s, the first being %r. The move "
                    "ratio leaves them out, and none counts as won. Raise --solver-seconds.",
                    *(counted(len(unknown), "level"), self.levels[unknown[0]].name),
                )
        self._notes += notes
        return best

    @cached_property
    def _knows_an_optimum(self) -> bool:
        return any(best.moves for best in self._best)

    def _is_impossible(self, best: Measure) -> bool:
        return best.status == "unsolvable" or best.at_least > self.options.max_steps

    def _search(
        self,
        search: Callable[[int, float], Answer],
        is_settled: Callable[[Answer], bool],
        levels: Iterable[int],
        words: str,
    ) -> dict[int, Answer]:
        """Levels with few boxes come first, since a longer search is likelier to settle them."""
        return in_rounds(
            search,
            is_settled,
            sorted(levels, key=self._boxes.__getitem__),
            self.options.solver_seconds,
            self.options.jobs,
            lambda share: self._show(share, words),
            shared=self.game.is_classic,  # a player's search needs far longer on every level
        )

    @cached_property
    def _boxes(self) -> list[int]:
        packed = pack(self.levels, self.levels[0].tiles)  # far quicker than a grid at a time
        boxes: list[int] = np.add.reduceat(packed.cells & BOX != 0, packed.starts[:-1]).tolist()
        return boxes

    def _play(self, policy: Policy, game: Game, options: Options, fills_pool: bool) -> Result:
        best = self._best
        chosen = policy.view_of(self.levels, game).as_settings()
        chosen |= options.model_dump(include={"max_steps", "mask", "end_on_deadlock"})
        if isinstance(policy, RandomPolicy) and policy.form.model_dump() == Form().model_dump():
            chosen |= {"view": "window", "size": 3}  # it never looks, and a whole board is slow
        settings = validated(GameSettings, chosen, "evaluate")
        varies, by_pushes = policy.varies(options.greedy), policy.form.actions == "pushes"
        quota = Quota(options.episodes, POOLED_STEPS if fills_pool else 0) if varies else Quota(1)
        if isinstance(policy, RandomPolicy) and game.is_classic and not (by_pushes or fills_pool):
            outcomes, actions = play_randomly(self.levels, settings, quota.episodes, options.seed)
        else:
            outcomes, actions = play_levels(
                policy, game, self.levels, settings, quota, options, self._show
            )

        firsts = list(game.episodes(self.levels, actions))
        lost = [n for n, played in enumerate(outcomes) if not played[0].solved]
        why = {n: Diagnosis("impossible") for n in lost if self._is_impossible(best[n])}
        lost, can_loop = [n for n in lost if n not in why], policy.can_loop(options.greedy)

        def diagnosed(n: int, seconds: float = 0.0) -> Diagnosis:
            return diagnose(game, self.levels[n], firsts[n], can_loop, seconds)

        if options.diagnose and options.solver_seconds:
            words = f"finding why {policy.label} failed"
            why |= self._search(diagnosed, lambda one: one.is_settled, lost, words)
        else:
            why |= {n: diagnosed(n) for n in lost}
        results = [
            self._measure(n, played, quota.episodes, firsts[n], why.get(n, _SOLVED))
            for n, played in enumerate(outcomes)
        ]
        return Result(
            label=policy.label,
            maps=self.maps,
            options=options,
            env=self.game.env,
            game=game.name,
            tiles=game.tiles,
            by_seed={options.seed: results if game.is_classic else self._with_frames(results)},
            by_pushes=by_pushes,
            sampled=varies,
            seen_levels=0,
        )

    def _measure(
        self,
        index: int,
        played: list[Outcome],
        episodes: int,
        first: Episode,
        why: Diagnosis,
    ) -> LevelResult:
        level, best = self.levels[index], self._best[index]
        optimal = default_reward(best.moves, best.pushes or 0, 0, True) if best.moves else None
        # A fixed number of episodes: counting all that fitted in would favour the short ones.
        outcomes = played[:episodes]
        steps, _, blocked, _ = zip(*outcomes, strict=True)
        solved = [outcome for outcome in outcomes if outcome.solved]
        wins, accuracies, pooled = list[bool](), list[float](), list[bool]()
        if optimal is not None:
            wins = [is_win(default_reward(*one), one.solved, optimal) for one in outcomes]
            accuracies = [accuracy(default_reward(*one), one.solved, optimal) for one in outcomes]
            pooled = [is_win(default_reward(*one), one.solved, optimal) for one in _pool(played)]
        elif self._knows_an_optimum:
            pooled = [False for _ in _pool(played)]
        return LevelResult(
            name=level.name,
            board=level.board,
            size=level.shape,
            boxes=self._boxes[index],
            optimal=optimal,
            best_moves=best.moves,
            best_solution=best.solution,
            solve_rate=len(solved) / len(outcomes),
            win_rate=fmean(wins) if wins else None,
            accuracy=fmean(accuracies) if accuracies else None,
            blocked_share=sum(blocked) / sum(steps),
            episodes=len(outcomes),
            moves=_sums([outcome.steps for outcome in solved]),
            pushes=_sums([outcome.pushes for outcome in solved]),
            pooled_wins=sum(pooled),
            pooled_episodes=len(pooled),
            accuracies=tuple(accuracies) if len(self.levels) == 1 else (),
            trace=first.trace,
            ending="won" if wins and wins[0] else "solved" if outcomes[0].solved else "failed",
            failure=why.failure,
            undecided=why.undecided,
            fatal_move=why.fatal_move,
            rescue=why.rescue,
        )

    def _with_frames(self, results: list[LevelResult]) -> list[LevelResult]:
        """Keep what the player shows of each first episode, its rescue and the best solution."""
        played = frames_of(self.game, self.levels, [one.trace for one in results])
        lines = [one.trace[: one.fatal_move] + one.rescue if one.rescue else "" for one in results]
        rescued = frames_of(self.game, self.levels, lines)
        best = frames_of(self.game, self.levels, [one.best_solution or "" for one in results])
        return [
            replace(
                one,
                recorded=Frames.of(boards),
                recorded_rescue=Frames.of(line[-len(one.rescue) - 1 :]) if one.rescue else None,
                recorded_best=Frames.of(shortest) if one.best_solution else None,
            )
            for one, boards, line, shortest in zip(results, played, rescued, best, strict=True)
        ]


def provenance_of(policy: Policy, trained_on: Sequence[Level]) -> Provenance:
    """What a model says that it learned from, with what its user says."""
    own = policy.metadata.provenance
    if not trained_on:
        return own
    said = Provenance.of(room_ids(trained_on))
    return said | own.model_copy(update={"complete": own.complete or not own.rooms})


def _pool(outcomes: list[Outcome]) -> Iterable[Outcome]:
    """Episodes until one ends at or past the step budget. Too few are repeated."""
    steps = 0
    for outcome in itertools.cycle(outcomes):
        yield outcome
        steps += outcome.steps
        if steps >= POOLED_STEPS:
            return


def _sums(counts: Sequence[int]) -> tuple[int, int]:
    return sum(counts), sum(count * count for count in counts)


# Sharing the solver's work among levels, so that a few hopeless ones do not hold up the rest.
# No clock is read: a `Game` turns seconds into a number of positions. So a slower machine takes
# longer, and gives the same figures.


_SHARES = (1 / 64, 1 / 8, 1)
_WASTE, _WASTE_A_LEVEL = 1 / 2, 1 / 400  # as shares of one level's seconds


def in_rounds(
    search: Callable[[int, float], Answer],
    is_settled: Callable[[Answer], bool],
    levels: Sequence[int],
    seconds: float,
    jobs: int,
    on_progress: Callable[[float], None],
    shared: bool = True,
) -> dict[int, Answer]:
    """Each level's last answer. All get a short search, and the unsettled ones longer searches in
    the order given, until too many of those have been in vain.

    Unless the work is `shared`, each level gets one search of all the `seconds`.
    """
    answers: dict[int, Answer] = {}
    shares = _SHARES if shared else (1,)
    may_waste = seconds * (_WASTE + _WASTE_A_LEVEL * len(levels))
    for number, share in enumerate(shares):
        budget, left = seconds * share, []
        tasks = [(level, budget) for level in levels]
        with closing(in_order(lambda task: search(*task), tasks, jobs)) as found:
            for done, (level, answer) in enumerate(zip(levels, found, strict=True), 1):
                answers[level] = answer
                on_progress((number + done / len(levels)) / len(shares))
                if not is_settled(answer):
                    left.append(level)
                    if number and (may_waste := may_waste - budget) <= 0:
                        return answers
        levels = left
    return answers
