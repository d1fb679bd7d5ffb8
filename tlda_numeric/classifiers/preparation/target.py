"""Where the target lies and how its rows are scaled, whether or not they have labels."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Array, Codes, Mask
from ..domains import Domains
from . import outliers
from .columns import find_mismatched
from .eligible_domains import ScaledRows
from .scaling import Scale
from .subjects import Averages


@dataclass(frozen=True)
class Target:
    """Where the target lies. A row x of it is scaled to (x - centre) * factors."""

    centre: Array  # (p,): the midpoint of its class means, or else the median of its rows
    factors: Array  # (p,)
    tails: float  # as in `Scale`
    other_rows: Array  # (m, p), scaled: its rows that are not in the domains
    other_signs: Codes  # (m,): their classes, or 0 for none
    other_is_far: Mask  # (m,): outlying, so that they test the rule but do not place it
    visits: Array  # (v, p), scaled: deviations whose scatter is what averaging took from a row
    source_centres: Array  # (sources, p): the sources' midpoints, scaled as its own rows are


def locate_target(scaled: ScaledRows, averages: Averages, standardize: bool) -> Target:
    """A target that is not among the domains takes the sources' scale, at a gain of its own."""
    domains, scale, midpoints = scaled.domains, scaled.scale, scaled.midpoints
    others = averages.labels.on_target
    others[scaled.places] = False
    rows, signs = averages.rows[others].astype(float, copy=False), averages.labels.signs[others]
    share = domains.dof / domains.dof.sum()
    if domains.has_target:
        centre, factors, midpoints = midpoints[-1], scale.factors[-1], midpoints[:-1]
    else:
        centre, factors = np.median(rows, axis=0), np.prod(scale.factors ** share[:, None], axis=0)
        if standardize:
            factors = factors * _unit_factors(domains, rows * factors)
            factors = factors * _gain(domains, scale, (rows - centre) * factors)
    rows, far = (rows - centre) * factors, ~averages.kept[others]
    if not far.all():
        # These rows are measured from the centre, which may be a mean difference from their class.
        gap2 = np.square(domains.mu_hat).sum(axis=1).max()
        fence = max(share @ outliers.fences(domains, scale.distances), scale.distances.max()) + gap2
        lengths = np.vecdot(rows, rows)
        far |= lengths > max(fence, np.median(lengths))
    visits, sources = averages.visits * factors, (midpoints - centre) * factors
    return Target(centre, factors, scale.tails, rows, signs, far, visits, sources)


def _unit_factors(domains: Domains, rows: Array) -> Array | float:
    """The factors that bring features in far larger units at the target to the sources' units."""
    if len(rows) < 3:
        return 1.0
    centred = rows - rows.mean(axis=0)
    of_both_classes = 1 + np.square(domains.mu_hat).max(axis=0) / 4
    variances = np.array([of_both_classes, centred.var(axis=0, ddof=1)])
    dof = np.array([max(domains.dof.sum(), len(rows)), len(rows) - 1])
    mismatched, predicted = find_mismatched([domains.residuals, centred], variances, dof)
    larger = mismatched[1] & (variances[1] > predicted[1])
    return np.sqrt(np.divide(predicted[1], variances[1], out=np.ones(len(larger)), where=larger))


def _gain(domains: Domains, scale: Scale, rows: Array) -> float:
    """The factor that gives the target's rows, of both classes, the spread of the sources'."""
    usual = rows[np.einsum("ij,ij->i", rows, rows).argsort()[: 1 + 9 * len(rows) // 10]]
    if len(usual) < 2 or not (own := usual.var(axis=0, ddof=1).sum()):
        return 1.0
    half_gap2 = np.median(np.square(domains.mu_hat).sum(axis=1)) / 4
    return float(np.sqrt((scale.distances.mean() + half_gap2) / own))
