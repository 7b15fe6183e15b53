"""The options of an evaluation, and its result. docs/guides/evaluation.md defines each measure."""

import json
import math
import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import attrgetter
from pathlib import Path
from statistics import fmean
from typing import Any, Literal, NamedTuple

import numpy as np
from pydantic import Field

from sokoban_agents.arrays import Floats
from sokoban_agents.config import Section
from sokoban_agents.envs.game import CLASSIC, Game
from sokoban_agents.errors import SokobanError
from sokoban_agents.evaluation.failures import FAILURES, Diagnosis, Failure
from sokoban_agents.evaluation.intervals import interval
from sokoban_agents.levels import Level, Tile
from sokoban_agents.text import Part, Shown, Table, counted

RATES = ("solve_rate", "win_rate", "accuracy")

_MOST_SIZES, _MOST_GROUPS = 12, 6
_JSON_OF_A_RESULT = (
    *("ceiling", "failures", "blocked_share"),
    *("env", "game", "sampled", "seen_levels", "notes"),
)
_JSON_OF_A_LEVEL = (
    *("name", "size", "boxes", "optimal", "best_moves", *RATES, "move_ratio"),
    *("trace", "failure", "undecided", "fatal_move", "rescue"),
)


class Options(Section):
    """How a model is evaluated; `evaluate` explains each. Headline figures use these defaults."""

    episodes: int = Field(20, ge=1, le=100_000)
    max_steps: int = Field(200, ge=1, le=2**24)
    greedy: bool = False
    mask: Literal["none", "blocked", "deadlock"] = "none"
    end_on_deadlock: bool = False
    """Saves moves in lost positions. It changes no solve rate, but shortens pooled failures."""
    seed: int = Field(0, ge=0)
    solver_seconds: float = Field(2.0, ge=0, allow_inf_nan=True)
    diagnose: bool = True
    jobs: Any = 1
    workers: int | None = Field(None, ge=1, le=1024)
    record: Path | None = None


def frames_of(game: Game, levels: Sequence[Level], moves: Sequence[str]) -> list[list[str]]:
    """For each level, its board at the start and after each of its moves, as `game` plays them."""
    return [list(map(game.text, replay.grids)) for replay in game.replays(levels, moves)]


class Frames(NamedTuple):
    """An episode's boards, as result files and the report's page hold them."""

    start: str
    changes: str
    """A line for each move, such as `8 9@10$`: places in the text, and their new letters."""

    @staticmethod
    def of(boards: Sequence[str]) -> "Frames":
        letters = np.array(boards).view("U1").reshape(len(boards), -1)
        lines = [""] * (len(boards) - 1)
        for move, place in np.argwhere(letters[1:] != letters[:-1]).tolist():
            lines[move] += f"{place}{boards[move + 1][place]}"
        return Frames(boards[0], "".join(f"{line}\n" for line in lines))

    def boards(self) -> list[str]:
        letters, boards = list(self.start), [self.start]
        for line in self.changes.split("\n")[:-1]:
            for place, letter in re.findall(r"(\d+)(\D)", line):
                letters[int(place)] = letter
            boards.append("".join(letters))
        return boards


@dataclass(frozen=True, kw_only=True)
class LevelResult:
    """One seed's measures on one level. Those that need `optimal` are None without it."""

    name: str
    board: str = field(repr=False)
    size: tuple[int, int]
    boxes: int
    optimal: float | None
    best_moves: int | None
    """The length of the shortest solution."""
    best_solution: str | None = field(default=None, repr=False)
    """Its letters. In the classic game, only a set's first thousand levels keep them."""

    solve_rate: float
    win_rate: float | None
    accuracy: float | None
    blocked_share: float | None
    """The share of its episodes' moves that moved nothing."""
    episodes: int = field(repr=False)
    moves: tuple[int, int] = field(repr=False)
    """Over its solved episodes, the sum of their moves and of the squares; `pushes` likewise."""
    pushes: tuple[int, int] = field(repr=False)
    pooled_wins: int = field(repr=False)
    pooled_episodes: int = field(repr=False)
    accuracies: tuple[float, ...] = field(default=(), repr=False)
    """Each episode's. They are kept only where no other level can give an interval."""

    trace: str
    """The first episode, which the fields below are about."""
    ending: Literal["won", "solved", "failed"]
    failure: Failure | None = None
    undecided: bool = False
    """Whether a loop or a time-out ended where it is unknown if any solution was left."""
    fatal_move: int | None = None
    """For a deadlock, the index in `trace` of the move that left no solution, if that is proved."""
    rescue: str | None = None
    """A solution from just before the fatal move, or else from where a failed episode ended."""
    recorded: Frames | None = field(default=None, repr=False)
    recorded_rescue: Frames | None = field(default=None, repr=False)
    recorded_best: Frames | None = field(default=None, repr=False)
    """These come from a custom game's player, which may be rebuilt with other rules at any time."""

    @property
    def solved_episodes(self) -> int:
        return round(self.solve_rate * self.episodes)

    @property
    def move_ratio(self) -> float | None:
        """The moves of its solved episodes, on average, over the fewest possible."""
        if not (self.solved_episodes and self.best_moves):
            return None
        return self.moves[0] / self.solved_episodes / self.best_moves

    @property
    def frames(self) -> list[str]:
        """The first episode's boards as text, start included."""
        return self.frames_until(len(self.trace))

    def frames_until(self, moves: int) -> list[str]:
        if self.recorded:
            return self.recorded.boards()[: moves + 1]
        return self._in_the_classic_game(self.trace[:moves])

    @property
    def diagnosis(self) -> Diagnosis:
        return Diagnosis(self.failure, self.fatal_move, self.rescue, self.undecided)

    @property
    def rescue_frames(self) -> list[str]:
        """The boards of `rescue`, from the position where it starts."""
        if self.recorded_rescue:
            return self.recorded_rescue.boards()
        if not self.rescue:
            return []
        before = self.trace[: self.fatal_move]
        return self._in_the_classic_game(before + self.rescue)[len(before) :]

    @property
    def best_frames(self) -> list[str]:
        """The boards of `best_solution`."""
        if self.recorded_best:
            return self.recorded_best.boards()
        return self._in_the_classic_game(self.best_solution) if self.best_solution else []

    def _in_the_classic_game(self, moves: str) -> list[str]:
        return frames_of(Game(), [Level(self.name, self.board)], [moves])[0]


@dataclass(frozen=True, kw_only=True, repr=False)
class Result(Shown):
    """A model's measures on a set of levels, for one seed or several."""

    label: str
    maps: str
    """The name of the levels, if they have one."""
    options: Options
    env: str
    game: str = CLASSIC
    """`classic`, or the fingerprint of a custom game's rules."""
    tiles: tuple[Tile, ...] = ()
    by_seed: dict[int, list[LevelResult]]
    by_pushes: bool = False
    sampled: bool = True
    """Whether two episodes on one level could differ. If not, each level was played once."""
    seen_levels: int | None
    """How many of the levels have a room that the model learned from; None if that is unknown."""
    taught: bool = False
    """Whether the model learned from a solver's answers."""
    trained_in: str | None = None
    """The game that the model was trained in, if that is another one."""
    notes: list[str] = field(default_factory=list)
    """What the command would have warned of."""
    baseline: "Result | Callable[[], Result] | None" = field(default=None, compare=False)
    """Random play's result, or a function that plays it. Read it as `random`."""

    key: str = ""
    """In a study or a report, alike for results on the same levels with the same options."""
    is_own: bool = False
    """Whether the levels were asked for as the training maps, so that their overlap is no leak."""
    files: tuple[Path, ...] = ()
    """Where a study stores each seed's part."""

    @staticmethod
    def joined(parts: Sequence["Result"]) -> "Result":
        """The results of several seeds on the same levels, as one."""
        seen = [part.seen_levels for part in parts if part.seen_levels is not None]
        return replace(
            parts[0],
            by_seed={seed: levels for part in parts for seed, levels in part.by_seed.items()},
            seen_levels=max(seen) if len(seen) == len(parts) else None,
            sampled=any(part.sampled for part in parts),
            taught=any(part.taught for part in parts),
            trained_in=next(filter(None, (part.trained_in for part in parts)), None),
            notes=list(dict.fromkeys(note for part in parts for note in part.notes)),
            files=tuple(file for part in parts for file in part.files),
        )

    @cached_property
    def random(self) -> "Result":
        """Random play on the same levels, with the same options."""
        return self.baseline() if callable(self.baseline) else self.baseline or self

    @property
    def levels(self) -> list[LevelResult]:
        """Each level's result; of several seeds, the first one's."""
        return next(iter(self.by_seed.values()))

    @cached_property
    def boards(self) -> tuple[str, ...]:
        """Equal for two results on the same levels."""
        return tuple(level.board for level in self.levels)

    @cached_property
    def cells(self) -> list[LevelResult]:
        """The result of every seed on every level."""
        return [level for levels in self.by_seed.values() for level in levels]

    def table(self, rate: str) -> Floats:
        """One of `RATES`, seeds by levels, with NaN where the optimal reward is unknown."""
        return self._tables[rate]

    @cached_property
    def _tables(self) -> dict[str, Floats]:
        rates = np.array([attrgetter(*RATES)(level) for level in self.cells], float)
        return dict(zip(RATES, rates.T.reshape(len(RATES), len(self.by_seed), -1), strict=True))

    def mean(self, rate: str) -> float | None:
        """One of `RATES` over all the levels. One whose optimal reward is unknown counts as 0."""
        table = self.table(rate)
        return None if np.isnan(table).all() else fmean(np.nan_to_num(table).ravel().tolist())

    @cached_property
    def solve_rate(self) -> float:
        """The share of episodes that end solved, with every level weighing the same."""
        return fmean(level.solve_rate for level in self.cells)

    @property
    def move_ratio(self) -> float | None:
        """Moves taken over the fewest possible, on the solved levels where those are known."""
        ratios = [ratio for level in self.cells if (ratio := level.move_ratio)]
        return fmean(ratios) if ratios else None

    @property
    def win_rate(self) -> float | None:
        """The share that end solved within the margin of the optimal reward."""
        return self.mean("win_rate")

    @property
    def accuracy(self) -> float | None:
        """Reward as a share of the optimal one."""
        return self.mean("accuracy")

    @cached_property
    def intervals(self) -> dict[str, tuple[float, float]]:
        """The 95% interval of each of `RATES` that is known, by its name."""
        return {rate: interval(self.sample(rate)) for rate in RATES if self.mean(rate) is not None}

    def sample(self, rate: str) -> Floats:
        """What an interval rests on: seeds by levels, or seeds by the episodes of a lone level."""
        table = np.nan_to_num(self.table(rate))
        if len(self.levels) > 1:
            return table
        episodes = min(len(x.accuracies) if rate == "accuracy" else x.episodes for x in self.cells)
        if rate == "accuracy":
            return (
                np.array([one.accuracies[:episodes] for one in self.cells]) if episodes else table
            )
        return np.array(np.arange(episodes) < np.round(table * episodes), float)

    @property
    def pooled_win_rate(self) -> float | None:
        """Wins over episodes, in which quickly won levels weigh the most."""
        rates = [
            sum(level.pooled_wins for level in levels) / episodes
            for levels in self.by_seed.values()
            if (episodes := sum(level.pooled_episodes for level in levels))
        ]
        return fmean(rates) if rates else None

    def pass_at(self, k: int) -> float:
        """The unbiased estimate that one of `k` episodes solves a level: 1 - C(n-c,k) / C(n,k)."""
        most = min(level.episodes for level in self.cells) if self.sampled else math.inf
        if not (isinstance(k, int | np.integer) and 1 <= k <= most):
            raise SokobanError(f"k is a whole number from 1 to the episodes of a level, not {k!r}.")
        if not self.sampled:
            return self.solve_rate
        return fmean(
            1 - math.comb(one.episodes - one.solved_episodes, k) / math.comb(one.episodes, k)
            for one in self.cells
        )

    @property
    def ceiling(self) -> float:
        """The share of levels that are not proved unsolvable, or longer than the step limit."""
        by_level = zip(*self.by_seed.values(), strict=True)
        return fmean(all(one.failure != "impossible" for one in seeds) for seeds in by_level)

    @property
    def failures(self) -> dict[Failure, float]:
        """The share of first episodes that ended in each kind of failure."""
        counts = Counter(level.failure for level in self.cells)
        return {kind: counts[kind] / len(self.cells) for kind in FAILURES}

    @property
    def blocked_share(self) -> float | None:
        """The share of moves that moved nothing, with every level weighing the same."""
        shares = [level.blocked_share for level in self.cells if level.blocked_share is not None]
        return fmean(shares) if shares else None

    def spread(self, count: Literal["moves", "pushes"]) -> tuple[float, float] | None:
        """The mean and the standard deviation over all solved episodes."""
        solved = sum(level.solved_episodes for level in self.cells)
        if not solved:
            return None
        total, squares = map(sum, zip(*(getattr(one, count) for one in self.cells), strict=True))
        return total / solved, math.sqrt(squares * solved - total**2) / solved

    def measures(self) -> dict[str, Any]:
        """The means and their 95% intervals."""
        keys = (*RATES, "move_ratio", "pooled_win_rate", "intervals")
        return {key: getattr(self, key) for key in keys}

    def to_dict(self) -> dict[str, Any]:
        """What `sokoban evaluate --json` prints."""
        values = {"model": self.label, **self.measures()}
        values |= {key: getattr(self, key) for key in _JSON_OF_A_RESULT}
        values["random"] = self.random.measures()
        values["levels"] = [
            {key: getattr(level, key) for key in _JSON_OF_A_LEVEL} for level in self.levels
        ]
        plain: dict[str, Any] = json.loads(json.dumps(values))  # no tuples
        return plain

    @property
    def played_on(self) -> str:
        """The backend in words, and its game if that is not the classic one."""
        return str(Game(self.env)) + ("" if self.game == CLASSIC else f" (custom game {self.game})")

    @property
    def title(self) -> str:
        mask = "no mask" if self.options.mask == "none" else f"the {self.options.mask} mask"
        name, pushes = self.maps and f"{self.maps}: ", "by pushes, " if self.by_pushes else ""
        return (
            f"{name}{counted(len(self.levels), 'level')} on {self.played_on}, {pushes}{mask}, "
            f"{self.options.max_steps} steps an episode."
        )

    def _parts(self) -> list[Part]:
        results = [self, self.random] if self.baseline else [self]
        how = "may draw its actions" if self.sampled else "takes its best action"
        return [f"{self.title} It {how}.", *overview([self], results[1:]), *_breakdown(results)]


def overview(results: Sequence[Result], baselines: Sequence[Result]) -> list[Part]:
    """For a terminal or a notebook: each model's rates, what limits them, and how it fails."""
    rows = [
        [
            one.label,
            _percent(one.solve_rate, one.intervals["solve_rate"]),
            f"{one.move_ratio:.2f}" if one.move_ratio else "-",
        ]
        for one in (*results, *baselines)
    ]
    parts: list[Part] = [Table(["model", "solve rate (95%)", "move ratio"], rows)]
    if results[0].ceiling < 1:
        parts.append(ceiling_in_words(results[0]))
    if unknown := [one.label for one in results if one.seen_levels is None]:
        parts.append(f"The training rooms of {', '.join(unknown)} are unknown, and may be these.")

    kinds = [kind for kind in FAILURES if kind != "impossible" or results[0].ceiling < 1]
    rows = [
        [one.label, *(_percent(one.failures[kind]) for kind in kinds), _percent(one.blocked_share)]
        for one in results
    ]
    headings = ["first episodes", *(FAILURES[kind] for kind in kinds), "blocked moves"]
    return [*parts, Table(headings, rows)]


def ceiling_in_words(result: Result) -> str:
    impossible = round((1 - result.ceiling) * len(result.levels))
    return (
        f"The ceiling is {result.ceiling:.1%}: no agent can solve {impossible:,} of these levels "
        f"in this game within {counted(result.options.max_steps, 'step')}."
    )


def _breakdown(results: Sequence[Result]) -> list[Part]:
    """Solve rates by boxes, by the length of the best solution, and by size if that varies."""
    levels, parts = results[0].levels, list[Part]()
    kinds = {
        "boxes": groups_of([level.boxes for level in levels]),
        "moves in the best solution": groups_of([level.best_moves for level in levels]),
    }
    sizes = sorted({level.size for level in levels})
    if 1 < len(sizes) <= min(_MOST_SIZES, len(levels) / 5):
        kinds["size"] = {
            f"{size[0]}x{size[1]}": [n for n, level in enumerate(levels) if level.size == size]
            for size in sizes
        }
    tables = [one.table("solve_rate") for one in results]
    for heading, groups in kinds.items():
        rows = [
            [name, f"{len(group):,}", *(_percent(fmean(one[:, group].flat)) for one in tables)]
            for name, group in groups.items()
        ]
        if rows:
            headings = [heading, "levels", *(f"{one.label} solves" for one in results)]
            parts.append(Table(headings, rows))
    return parts


def groups_of(counts: Sequence[int | None]) -> dict[str, list[int]]:
    """The places in `counts` of each value, or of each of a few ranges if there are many values."""
    values = sorted({count for count in counts if count is not None})
    tops = values
    if len(values) > _MOST_GROUPS:
        known = sorted(count for count in counts if count is not None)
        ranks = range(1, _MOST_GROUPS + 1)
        tops = sorted({known[rank * len(known) // _MOST_GROUPS - 1] for rank in ranks})
    places: list[list[int]] = [[] for _ in range(len(tops) + 1)]
    for place, count in enumerate(counts):
        places[-1 if count is None else bisect_left(tops, count)].append(place)
    lows = [values[bisect_right(values, below)] for below in [-1, *tops][:-1]]
    names = [f"{low}-{top}" if low < top else str(top) for low, top in zip(lows, tops, strict=True)]
    groups = dict(zip([*names, "unknown"], places, strict=True))
    return {name: group for name, group in groups.items() if group and values}


def _percent(rate: float | None, bounds: tuple[float, float] | None = None) -> str:
    if rate is None:
        return "unknown"
    return f"{rate:.1%}" + (f" ({bounds[0] * 100:.0f}-{bounds[1] * 100:.0f})" if bounds else "")
