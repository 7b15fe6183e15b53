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


def difference_interval(a: ArrayLike, b: ArrayLike, paired: bool = True) -> tuple[float, float]:
    """An interval for `a`'s mean less `b`'s. Each is a seeds-by-levels table, or one seed's row.

    The variance is that between levels, on which the two are `paired`, plus that between each one's
    seeds. A few seeds tell their variance poorly, which a bootstrap would overlook, so this is
    Welch's t interval. It first adds a level won by each side, or else a few levels that happened
    to agree would pass for certainty. If not `paired`, the columns are one level's episodes.
    """
    first, second = (np.atleast_2d(np.asarray(one, float)) for one in (a, b))
    if paired:
        samples = [np.append(first.mean(axis=0) - second.mean(axis=0), [-1, 1])]
    else:
        samples = [np.append(first, [0, 1]), -np.append(second, [0, 1])]
    centre = sum(one.mean() for one in samples)
    variance, doubt = sum(one.var() / len(one) for one in samples), 0.0
    for means in (first.mean(axis=1), second.mean(axis=1)):
        if (seeds := len(means)) > 1:
            between = means.var(ddof=1) / seeds
            variance, doubt = variance + between, doubt + between**2 / (seeds - 1)
    reach = (_student(variance**2 / doubt) if doubt else _Z) * np.sqrt(variance)
    return max(float(centre - reach), -1.0), min(float(centre + reach), 1.0)


def _student(freedom: float) -> float:
    """Student's 97.5% quantile. With t = sqrt(n) tan(x), its density is that of cos(x)^(n - 1)."""
    if freedom > 1_000:
        return _Z
    edges = np.linspace(0, np.pi / 2, 2_001)
    mass = np.cumsum(np.cos((edges[1:] + edges[:-1]) / 2) ** (freedom - 1))
    return float(np.sqrt(freedom) * np.tan(np.interp(0.95 * mass[-1], mass, edges[1:])))
