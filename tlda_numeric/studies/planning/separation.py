"""How far `TransferLDA` separates the target's classes at given sizes, in each draw.

At a ridge, the direction Q sum_k w_k mu_hat_k holds the target's signal, and an excess that is
independent of it: the sources' departures from the target, and sampling noise. With the signal's
coefficient set to 1, the squared separation is

    (mu'Q mu)^2 / (mu'Q Sigma Q mu + the variance that the excess adds to a score).
"""

import numpy as np
from scipy.special import softmax

from ...arrays import Array
from ...classifiers.ridge.weights import SOURCES_WORTH
from ...generated import planning_formulas as formulas
from .signals import Signals
from .spectrum import Spectrum

_RIDGES, _SMALLEST_RIDGE = 14, 1e-6
_COST_OF_WEIGHTS = 4.0
"""The classifier leaves pooling only on evidence. It has half of the gain in the squared separation
once that is this many times the target's sampling variance, as seen in simulation."""


def separations(signals: Signals, spectrum: Spectrum, precisions: Array, dof: float) -> Array:
    """`precisions` has 1 / (1/n_+ + 1/n_-) for each site, and 0 for one that takes no part."""
    levels, p = spectrum.levels, spectrum.counts.sum()
    largest = 4 * levels[-1] * (1 + np.sqrt(p / dof)) ** 2
    ridges = np.geomspace(max(levels[0] / 16, _SMALLEST_RIDGE), largest, _RIDGES)
    *per_level, noise, slope = formulas.ridge_limits(
        rho=ridges[:, None], signal=np.eye(len(levels)), **spectrum.arguments(dof)
    )
    signal, variance = (signals.target @ own.T for own in per_level)
    pooled, best = (
        signal**2 * information / (1 + variance * information)
        for information in _information(
            signals, signals.profile @ per_level[1].T, p * noise[:, 0], precisions
        )
    )
    gain = np.maximum(best - pooled, 0)
    evidence = gain * precisions[-1]
    squares = pooled + gain * evidence / (evidence + _COST_OF_WEIGHTS)

    # The classifier averages the ridges by this posterior.
    precision = precisions[-1] + min(precisions[:-1].sum(), SOURCES_WORTH)
    posterior = softmax(2 * np.log(slope[:, 0]) + precision * squares / 2, axis=1)
    return np.vecdot(posterior, np.sqrt(squares))


def _information(
    signals: Signals, departure: Array, noise: Array, precisions: Array
) -> tuple[Array, Array]:
    """One over the excess's variance, (draws, ridges): with pooling, and with the best weights.

    `departure` is the variance that a signal with the profile adds to a score, and `noise` is
    tr(Q Sigma Q Sigma).
    """
    loadings, own = signals.loadings[:, :-1], signals.own[:, :-1]
    total = np.maximum(signals.loadings[:, -1:] ** 2 + signals.own[:, -1:], np.finfo(float).tiny)
    # Given the target's signal, the shared one is `slope` times that, plus an `unknown` rest.
    slope, unknown = signals.loadings[:, -1:] / total, signals.own[:, -1:] / total

    *weights, target_weight = precisions / precisions.sum()
    loading = (loadings @ weights)[:, None]
    excess = (unknown * loading**2 + (own @ np.square(weights))[:, None]) * departure
    excess += noise / precisions.sum()
    pooled = np.maximum(slope * loading + target_weight, 0) ** 2 / excess

    sources = precisions[:-1]
    per_source = sources / (departure[..., None] * (own * sources)[:, None] + noise[:, None])
    of_shared = np.vecdot(per_source, loadings[:, None] ** 2)
    best = precisions[-1] / noise + slope**2 * of_shared / (1 + unknown * departure * of_shared)
    return pooled, best
