"""Find repeats that `groups` does not declare: copies of rows, second scans and further visits.

A held-out row is no test of a rule that was fitted to its twin. Each cell is searched for exact
copies, and tested for tight groups of rows at a level of 0.1% for each class over all domains.
"""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.special import pdtrc

from ...arrays import Array, Codes
from ..domains import Domains
from .outliers import squared_distances

_FEWEST_DIFFERENCES = 5
"""Rows of few discrete features tie by chance. Then they also come this near to a tie."""
_PROBES, _PROBED_ROWS = 8, 256

_FEWEST_ROWS, _MOST_ROWS, _MOST_ROWS_PER_FEATURE = 8, 2000, 10
"""The cells that are searched for near copies. In a larger one they hardly mislead a fit."""
_SKETCHED_ROWS, _SKETCHED_FEATURES = 24, 48
_LEAST_COSINE = 0.75
_NEAR = 0.5
"""A repeat's squared distance is under this share of that of the next row."""
_MOST_VISITS, _FARTHER_NEIGHBOURS = 25, 10
_CLIP, _GRAIN = 2, 4
"""Values are clipped to 2 standard deviations, and one step of that size is added to each squared
distance. So no single discrete feature makes two rows near."""
_LEVEL = 0.001
_FEWEST_GROUPS = 3
"""One or two groups of like rows may be a subtype, or the rows without any finding."""
_NO_PAIRS = np.empty((2, 0), np.intp)


def find_twins(domains: Domains, distances: Array) -> Codes:
    """Pairs of rows that repeat each other, (2, pairs), by their places in `domains.residuals`."""
    pairs, start = [_NO_PAIRS], 0
    level = _LEVEL / len(domains.names)
    for cell, own in zip(domains.by_cell(domains.residuals), domains.by_cell(distances)):
        order = np.argsort(own)
        ties = _ties(cell, own, order)
        if _are_copies(cell, ties):
            pairs.append(start + ties)
        distinct = order[~np.isin(order, ties[1])] if ties.size else order
        if _may_have_near_copies(cell, distinct):
            pairs.append(start + distinct[_near_copies(cell[distinct], level)])
        start += len(cell)
    return np.concatenate(pairs, axis=1)


def join(subjects: Codes, pairs: Codes) -> Codes:
    """Number the subjects again, after making one of the two in each pair of rows."""
    size = subjects.max() + 1
    links = coo_array((np.ones(pairs.shape[1]), tuple(subjects[pairs])), shape=(size, size))
    return connected_components(links, directed=False)[1][subjects]


def _ties(cell: Array, distances: Array, order: Codes) -> Codes:
    """Pairs of a row and a later equal one. Only rows equally far from the mean are compared."""
    ordered = distances[order]
    (tied,) = np.nonzero(ordered[:-1] >= (1 - 1e-12) * ordered[1:])
    if not len(tied):
        return _NO_PAIRS
    suspects = np.union1d(order[tied], order[tied + 1])
    first_seen: dict[bytes, int] = {}
    originals = np.array([first_seen.setdefault(cell[row].tobytes(), row) for row in suspects])
    return np.array([originals, suspects])[:, originals != suspects]


def _are_copies(cell: Array, ties: Codes) -> bool:
    """Discrete rows tie by chance, but then other rows nearly tie with them too."""
    if not ties.size or len(originals := np.unique(ties[0])) < _FEWEST_GROUPS:
        return False
    others = cell[:: max(1, len(cell) // _PROBED_ROWS)]
    differences = np.array([(others != cell[row]).sum(axis=1) for row in originals[:_PROBES]])
    return not np.any((differences > 0) & (differences < _FEWEST_DIFFERENCES))


def _may_have_near_copies(cell: Array, order: Codes) -> bool:
    """Whether any of a few dozen rows points the same way as another, in a few dozen features.

    That clears most cells cheaply. It misses only twins too rare to mislead a fit.
    """
    n, p = len(order), cell.shape[1]
    if not _FEWEST_ROWS <= n <= min(_MOST_ROWS, _MOST_ROWS_PER_FEATURE * p):
        return False
    sketch = cell[:, :: max(1, p // _SKETCHED_FEATURES)].take(order, axis=0)
    lengths = np.sqrt(np.vecdot(sketch, sketch))
    probes = slice(None, None, max(1, n // _SKETCHED_ROWS))
    aligned = sketch[probes] @ sketch.T >= np.outer(_LEAST_COSINE * lengths[probes], lengths)
    return bool(np.count_nonzero(aligned) > len(aligned))


def _near_copies(cell: Array, level: float) -> Codes:
    """The pairs within tight groups, if there are more such groups than chance explains.

    Where rows fill m dimensions, the chance that a row's nearest neighbour is at under t times the
    distance of the next is t^m. The farther neighbours give m, by Levina and Bickel's estimator.
    """
    n = len(cell)
    deviations = np.sqrt(np.einsum("ij,ij->j", cell, cell) / n)
    rows = np.clip(cell / np.where(deviations > 0, deviations, 1), -_CLIP, _CLIP)
    apart = squared_distances(rows, rows) + _GRAIN
    most = min(_MOST_VISITS, n // 4)
    ranked = np.sort(apart, axis=1)[:, 1 : most + _FARTHER_NEIGHBOURS + 1]

    # A group ends at a wide gap, and is tight beside the usual distance between neighbours too.
    beyond = np.minimum(ranked[:, 1 : most + 1], np.median(ranked[:, most]))
    radii = np.where(ranked[:, :most] < _NEAR * beyond, ranked[:, :most], 0).max(axis=1)
    near = apart <= np.minimum(radii[:, None], radii)
    sizes = near.sum(axis=1)
    n_groups = round(np.sum(1 / sizes[sizes > 1]))

    spacings = np.diff(np.log(ranked), axis=1) * np.arange(1, ranked.shape[1])
    half_dimensions = 1 / np.maximum(spacings[:, most:].mean(axis=1), 1e-6)
    by_chance = np.sum(_NEAR**half_dimensions) / 2
    if n_groups < _FEWEST_GROUPS or pdtrc(n_groups - 1, by_chance) > level:
        return _NO_PAIRS
    return np.array(np.nonzero(np.triu(near, 1)))
