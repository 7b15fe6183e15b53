"""Sharing the solver's work among levels, so that a few hopeless ones do not hold up the rest.

No clock is read: a `Game` turns seconds into a number of positions. So a slower machine takes
longer, and gives the same figures.
"""

from collections.abc import Callable, Sequence
from contextlib import closing
from typing import TypeVar

from sokoban_agents.parallel import in_order

Answer = TypeVar("Answer")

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
