"""Recognise features that were selected by their t statistics on the training rows.

Selecting features on the training data makes accuracy estimates too optimistic, even held-out ones.
Selection by t leaves a trace: no feature has a small |t|, and many lie just above an edge c. By
Stein's identity, the kept sum of t^2 exceeds the sum of t E(t) by the number of features, which is
the usual noise, and further by c times their density at the edge. Other selection is not seen.

For example, keep 100 of 5,000 useless features. Then c = 2.33, the density there is 267, and the
sum of t^2 is 722 = 100 + 2.33 x 267. No signal is left, as is right.
"""

import numpy as np
from scipy.optimize import brentq
from scipy.special import bdtrc, log_ndtr
from scipy.stats import norm

from ...arrays import Array
from ..candidates import ChosenDirection
from ..domains import Domains
from .estimates import Estimate

_FEWEST_FEATURES, _FEWEST_INDEPENDENT = 5, 3
_EDGES = (1.0, 5.5)
"""Below these a screen keeps most features, and above them under one useless one in ten million."""
_MISSING_FEATURES = 7
"""Unscreened, so many independent features are absent below the edge once in 1,000 tables."""
_LEVEL = 0.01
_SAMPLED_ROWS = 100


def t_statistics(domains: Domains) -> Array:
    """Each scaled feature's two-sample t, with the domains' mean differences pooled."""
    precision = 1 / domains.sampling
    return precision @ domains.mu_hat / np.sqrt(precision.sum())


def screening_optimism(domains: Domains, direction: ChosenDirection) -> Estimate | None:
    """What screening adds to the direction's apparent separation; None if there is no trace."""
    sizes = np.sort(np.abs(t_statistics(domains)))[-domains.n_varying :]
    excess = _excess_noise(sizes)
    if excess is None:
        return None
    independent = _independent_features(domains)
    if independent < _FEWEST_INDEPENDENT or excess.value * independent < _MISSING_FEATURES:
        return None
    # A domain's noise enters the pooled t, and so the choice of features, by its precision.
    precision = 1 / domains.sampling
    shares = (precision / precision.sum())[direction.candidates.owners]
    noise = direction.weights @ (shares * direction.candidates.noise.sum(axis=1))
    unit = noise / np.sqrt(direction.variance)
    return Estimate(unit * excess.value, unit**2 * excess.variance)


def _excess_noise(sizes: Array) -> Estimate | None:
    """c times the density at the edge, per feature, from the sorted |t|.

    The tail of a normal law is fitted through two quantiles. The lower one is not the minimum,
    since another screener's statistic, or scale, blurs the edge.
    """
    p = len(sizes)
    low, high = p // 10, p // 2
    edge = sizes[low]
    if p < _FEWEST_FEATURES or not _EDGES[0] < edge < _EDGES[1]:
        return None
    # Sampling noise alone spreads the t statistics, so that their density is at most the normal's.
    if bdtrc(high - low - 1, p - 1, min(1, norm.pdf(0) * (sizes[high] - edge))) > _LEVEL:
        return None

    def misfit(centre: float) -> float:
        beyond = log_ndtr(centre - sizes[high]) - log_ndtr(centre - edge)
        return beyond - np.log((p - high) / (p - low))

    if misfit(edge) < 0:  # the density rises from the edge, as it does without screening
        return None
    centre = 0.0 if misfit(0.0) > 0 else brentq(misfit, 0.0, edge)
    excess = edge * np.exp(norm.logpdf(edge - centre) - log_ndtr(centre - edge))
    return Estimate(float(excess), float(excess**2 / (high - low)))


def _independent_features(domains: Domains) -> float:
    """tr(Sigma)^2 / tr(Sigma^2). Features that move together crowd together without screening."""
    rows = domains.residuals[:: max(1, len(domains.residuals) // _SAMPLED_ROWS)]
    products = rows @ rows.T
    between = products[np.triu_indices(len(rows), 1)]
    return float(products.diagonal().mean() ** 2 / np.mean(between**2))
