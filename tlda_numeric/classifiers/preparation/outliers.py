"""Training rows that lie far from their class and from all other rows, such as a failed scan."""

import numpy as np

from ...arrays import Array, Mask
from ..domains import Domains

_FENCE = 2.0**2
_QUARTILE_STEPS = 4
"""The fence is at least this many times as far above the median as the quartile, on a log scale."""
_FEWEST_NEIGHBOURS = 2
_FEWEST_COMPARED, _MOST_COMPARED = 64, 256


def fences(domains: Domains, distances: Array) -> Array:
    """For each domain, the squared distance from a class mean beyond which a row is far.

    It is twice the median distance, or more where distances vary much by nature, as with few
    features. Of many Gaussian rows in any dimension, under one in 10,000 lie beyond it.
    """
    medians = np.array([_quantile(own, 0.5) for own in domains.by_domain(distances)])
    medians = np.where(medians > 0, medians, np.inf)
    relative = distances / np.repeat(medians, domains.counts.sum(axis=1, dtype=int))
    return medians * max(_FENCE, _quantile(relative, 0.75) ** _QUARTILE_STEPS)


def find_outlying(domains: Domains, distances: Array) -> Mask:
    """The far rows without neighbours. A subtype, or the carriers of a mutation, have them."""
    limits = np.repeat(fences(domains, distances), domains.counts.sum(axis=1, dtype=int))
    if not (distances > limits).any():
        return np.zeros(len(distances), bool)
    for own, limit in zip(domains.by_cell(distances), domains.by_cell(limits)):
        # A wild row drags its class mean along. Of three rows, it is twice as far as the others.
        np.maximum(limit, 0.9 * _FENCE * _quantile(own, 0.49), out=limit)
    outlying = distances > limits
    far = np.flatnonzero(outlying)

    # The neighbours of a far row are themselves among the farthest.
    others = np.argsort(-distances / limits)[: len(far) + _FEWEST_COMPARED]
    others = others[:: 1 + len(others) // _MOST_COMPARED]
    apart = squared_distances(domains.residuals[far], domains.residuals[others])
    near = (apart < limits[far, None]) & (far[:, None] != others)
    outlying[far] = near.sum(axis=1) < _FEWEST_NEIGHBOURS
    return outlying


def may_hide_others(domains: Domains, distances: Array, outlying: Mask) -> bool:
    """Whether the outlying rows hold so much of a domain's variance that they distort its scale."""
    parts = zip(domains.by_domain(distances), domains.by_domain(outlying))
    return any(own[marked].sum() > own.sum() / 4 for own, marked in parts)


def squared_distances(rows: Array, others: Array) -> Array:
    """From each of `rows` to each of `others`."""
    lengths = np.vecdot(rows, rows)[:, None] + np.vecdot(others, others)
    return np.maximum(lengths - 2 * (rows @ others.T), 0)


def _quantile(values: Array, level: float) -> float:
    """An order statistic; `np.quantile` costs ten times as much on a small table."""
    place = int(level * len(values))
    return float(np.partition(values, place)[place])
