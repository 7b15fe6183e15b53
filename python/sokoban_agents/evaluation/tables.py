"""Evaluations as tables, for the terminal and for notebooks."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from statistics import fmean

from sokoban_agents.evaluation.failures import FAILURES
from sokoban_agents.evaluation.result import RATES, Evaluation
from sokoban_agents.text import Part, Table

_MOST_SIZES, _MOST_GROUPS = 12, 6
_POOLING = (
    "Pooled wins mislead: a level that is won quickly counts many times over. Judge by the rest."
)


def measures(results: Sequence[Evaluation]) -> list[Part]:
    """A row for each model, with the 95% interval of each rate."""
    rows = []
    for result in results:
        found = result.measures()
        rates = [_rate(found[name], found["intervals"].get(name)) for name in RATES]
        rows.append([result.label, *rates, _rate(found["pooled_win_rate"])])
    table = Table(["model", "solve rate", "win rate", "accuracy", "pooled wins"], rows)
    return [table] if results[0].pooled_win_rate is None else [table, _POOLING]


def failures(results: Sequence[Evaluation]) -> list[Part]:
    """How each model's first episodes ended, and how many of its moves were blocked."""
    rows = [
        [one.label, *(_rate(one.failures[kind]) for kind in FAILURES), _rate(one.blocked_share)]
        for one in results
    ]
    headings = ["first episodes", "deadlocks", "loops", "time-outs", "blocked moves"]
    return [Table(headings, rows)]


def breakdown(results: Sequence[Evaluation]) -> list[Part]:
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
    for heading, groups in kinds.items():
        rows = [
            [name, f"{len(group):,}"]
            + [_rate(fmean(one.levels[n].solve_rate for n in group)) for one in results]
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


def _rate(rate: float | None, bounds: tuple[float, float] | None = None) -> str:
    if rate is None:
        return "unknown"
    return f"{rate:.1%}" + (f" ({bounds[0] * 100:.0f}-{bounds[1] * 100:.0f})" if bounds else "")
