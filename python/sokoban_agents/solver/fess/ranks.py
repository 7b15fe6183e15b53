"""Turning the features of moves, and what each advisor likes, into `Advice`."""

from collections.abc import Iterable, Sequence

import numpy as np

from sokoban_agents.arrays import Bools, Ints
from sokoban_agents.solver.fess.fess import Advice

_BITS = 10  # of each feature
_MOST = (1 << _BITS) - 1
_PLACES = 1 << _BITS * np.arange(5, -1, -1)
_CHOICES = 4  # of an advisor


def ranks_of(features: Sequence[Ints]) -> Ints:
    """From six features, each better when lower: three that make the cell, and three for ties."""
    ranks: Ints = _PLACES @ np.minimum(features, _MOST)
    return ranks


def fewer(feature: Ints) -> Ints:
    """For a feature that is better when higher."""
    return np.maximum(_MOST - feature, 0)


def advice_from(moves: Ints, ranks: Ints, likes: Iterable[Bools]) -> Advice:
    """Each advisor picks the best ranked move that it likes. Row 0 is the position's own."""
    order = 1 + ranks[1:].argsort(kind="stable")
    picks = (liked[order].nonzero()[0][:_CHOICES].tolist() for liked in likes)
    return Advice(
        int(ranks[0]), moves[order].astype(np.uint16), ranks[order], [*filter(None, picks)]
    )
