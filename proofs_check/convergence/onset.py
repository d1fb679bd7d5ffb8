"""Where a scenario's sample eigenvectors start to behave as they do in the limit.

These are limit formulas, but they only choose dimensions and can only make a verdict inconclusive.
"""

from typing import NamedTuple

import numpy as np

from tlda_numeric.interface import Need, Population

from . import criteria


class Onset(NamedTuple):
    """`p` is where the limit sets in. `clearance` is that of the weakest spike that is needed.

    A spike's clearance is its distance from the threshold: lambda / sqrt(gamma) - 1 on a white
    bulk. It is negative if the spike is sub-critical.
    """

    p: float
    clearance: float


def onset_of(population: Population, needs: tuple[Need, ...]) -> Onset:
    p, least_clearance = criteria.FEWEST_CLASS_ROWS * population.ratios.max(), np.inf
    for c, (need, gamma) in enumerate(zip(needs, population.gamma)):
        for side, count in ((1, need.n_top), (-1, need.n_bottom)):
            if not count:
                continue
            # From the end of the spectrum inwards, and one more that may mix with the last.
            spikes = population.spikes[c, population.sides[c] == side][::side][: count + 1]
            levels = population.levels[c]
            pull = gamma * (levels / (spikes[:, None] + (1 - levels))) ** 2 @ population.shares
            clearances = 1 / np.sqrt(pull) - 1
            outliers = 1 + spikes[clearances > 0]
            gaps = np.abs(np.diff(outliers)) / np.maximum(outliers[1:], outliers[:-1])
            edge = (1 + side * np.sqrt(gamma)) ** 2
            with np.errstate(all="ignore"):  # a spike exactly at the threshold never settles
                thresholds = edge * (criteria.THRESHOLD_UNITS / np.abs(clearances[:count])) ** 3
                neighbours = 2 * gamma * (criteria.GAP_UNITS / gaps) ** 2
            p = np.nanmax([p, *thresholds, *neighbours])
            least_clearance = min(least_clearance, clearances[:count].min(initial=np.inf))
    return Onset(float(p), float(least_clearance))
