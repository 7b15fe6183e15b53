"""95% intervals for rates that are averaged over levels and seeds."""

import numpy as np
from numpy.typing import ArrayLike

_RESAMPLES = 2_000
_Z = 1.959964


def interval(rates: ArrayLike) -> tuple[float, float]:
    """A bootstrap interval for the mean of a seeds-by-levels table, or of one seed's row.

    Seeds and levels are both resampled, since either could have been others.
    """
    table = np.atleast_2d(np.asarray(rates, float))
    seeds, levels = table.shape
    if not table.any() or (table == 1).all():
        # Every resample would be alike, which proves no certainty. This is Wilson's bound.
        reach = _Z**2 / (levels + _Z**2)
        return (1 - reach, 1.0) if table.any() else (0.0, reach)
    rng = np.random.default_rng(0)
    values, counts = np.unique(table, axis=1, return_counts=True)  # equal levels are drawn as one
    seed_draws = rng.multinomial(seeds, np.full(seeds, 1 / seeds), _RESAMPLES)
    level_draws = rng.multinomial(levels, counts / levels, _RESAMPLES)
    means = ((seed_draws @ values) * level_draws).sum(axis=1) / table.size
    low, high = np.quantile(means, [0.025, 0.975])
    return float(low), float(high)


def paired_interval(differences: ArrayLike) -> tuple[float, float]:
    """An interval for the mean of two models' differences in a rate, level by level.

    It is the normal one, after adding a level won by each model. Without those two, a few levels
    that happened to agree would pass for certainty.
    """
    padded = np.append(np.asarray(differences, float), [-1, 1])
    reach = _Z * padded.std() / np.sqrt(len(padded))
    return max(float(padded.mean() - reach), -1.0), min(float(padded.mean() + reach), 1.0)
