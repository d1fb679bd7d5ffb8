"""Where a scenario's sample eigenvectors start to behave as they do in the limit.

These are limit formulas, but they only choose dimensions and can only make a verdict inconclusive.
"""

from typing import NamedTuple

import numpy as np

from tlda_numeric.interface import Array, Need, Population, clearances

from . import criteria

_STAND_IN_CLEARANCE = -0.02  # below it, a pooled eigenvector has a cheap stand-in at a large p


class Onset(NamedTuple):
    """`p` is where the limit sets in. `clearance` is that of the weakest spike that is needed.

    A spike's clearance is its distance from the threshold: lambda / sqrt(gamma) - 1 on a white
    bulk. It is negative if the spike is sub-critical. A spike with a cheap stand-in does not count.
    """

    p: float
    clearance: float


def onset_of(population: Population, needs: tuple[Need, ...]) -> Onset:
    """A need beyond those of the covariances is that of their pooled sample."""
    p, least_clearance = criteria.FEWEST_CLASS_ROWS * population.ratios.max(), np.inf
    for c, (need, gamma) in enumerate(zip(needs, [*population.gamma, population.pooled_gamma])):
        is_pooled = c == len(population.sigma2)
        for side, count in ((1, need.n_top), (-1, need.n_bottom)):
            if not count:
                continue
            # From the end of the spectrum inwards, and one more that may mix with the last.
            found = _pooled_spikes(population, side) if is_pooled else _spikes(population, c, side)
            spikes, clear = (column[: count + 1] for column in found)
            outliers = 1 + spikes[clear > 0]
            gaps = np.abs(np.diff(outliers)) / np.maximum(outliers[1:], outliers[:-1])
            if is_pooled:
                gaps = gaps[gaps > criteria.TIED_GAP]
            edge = (1 + side * np.sqrt(gamma)) ** 2
            with np.errstate(all="ignore"):  # a spike exactly at the threshold never settles
                thresholds = edge * (criteria.THRESHOLD_UNITS / np.abs(clear[:count])) ** 3
                neighbours = 2 * gamma * (criteria.GAP_UNITS / gaps) ** 2
            p = np.nanmax([p, *thresholds, *neighbours])
            if is_pooled and not need.whole:
                clear = np.where(clear < _STAND_IN_CLEARANCE, np.inf, clear)
            least_clearance = min(least_clearance, clear[:count].min(initial=np.inf))
    return Onset(float(p), float(least_clearance))


def _spikes(population: Population, covariance: int, side: int) -> tuple[Array, Array]:
    """The spikes at one end, from the outermost inwards, and their clearances."""
    spikes = population.spikes[covariance, population.sides[covariance] == side][::side]
    gamma, levels = population.gamma[covariance], population.levels[covariance]
    pull = gamma * (levels / (spikes[:, None] + (1 - levels))) ** 2 @ population.shares
    return spikes, 1 / np.sqrt(pull) - 1


def _pooled_spikes(population: Population, side: int) -> tuple[Array, Array]:
    """For the pooled sample: the spikes that have its clearances under equal noise levels."""
    clear = clearances(population, side)
    return side * np.sqrt(population.pooled_gamma) * (1 + clear), clear
