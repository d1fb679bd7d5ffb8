"""Add the target's own rule to the shared one, as far as held-out scores show that it helps.

The own rule is first made uncorrelated with the shared one, and the two are then weighted by their
separations. That of the own part is a posterior mean. Its prior puts most of its mass at zero if
the sources agree with each other, and little if they do not.

So with sound sources, an own part that only seems to add a little gets almost no weight. With
shuffled sources the shared separation is near zero, and the own part takes over.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from ...arrays import Array
from ...rules.shrinkage import positive_mean
from ...rules.weights import best_weights
from ..calibration.separation import (
    BORROWED_ROWS,
    TargetScores,
    estimate_separation,
    held_out_scores,
)
from ..candidates import ChosenDirection
from ..domains import Domains, cautious_sampling

_LEAST_CHANCE = 0.05
"""The prior chance that the own rule adds something, even beside sources that agree."""
_NO_AGREEMENT = 0.5
"""From this p-value of their shared signal, the sources are taken to show none."""
_SIZES = 2.0 ** np.arange(-2, 9)
"""What it may add, as a squared Mahalanobis distance: any order of magnitude, and most likely 4."""
_SIZE_PRIOR = softmax(np.log(_SIZES) - 2 * np.log(4 + _SIZES))
_UNCORRELATED_ROWS = 2


@dataclass(frozen=True)
class Mixture:
    """The weights of the two rules in a direction of unit variance on the target."""

    of_shared: float
    of_own: float
    shared_separation: float
    own_separation: float  # of the part that is uncorrelated with the shared rule

    @property
    def own_share(self) -> float:
        """The own part's share of the variance of a score."""
        return self.own_separation**2 / (self.own_separation**2 + self.shared_separation**2)


def mix(
    domains: Domains, shared: ChosenDirection, own: ChosenDirection, disagreement: float
) -> Mixture:
    """Weigh two directions of unit variance. `disagreement` is as in `Blend`."""
    scores = TargetScores(held_out_scores(domains, shared))
    best = estimate_separation(domains, shared, scores).best
    shared_separation = float(positive_mean(best.value, np.sqrt(best.variance)))

    covariance = _covariance(domains, shared, own)
    # Row 0 of `whitening` scales the shared rule, and row 1 gives what is new in the own one.
    whitening = np.linalg.inv(np.linalg.cholesky(covariance))
    signals = [one.weights @ one.candidates.signals[:, -1] for one in (shared, own)]
    own_noise = own.weights @ own.candidates.noise.sum(axis=1)
    # A signal of squared size s, estimated under noise tau, gives the separation s / sqrt(s + tau).
    reachable = _SIZES / np.sqrt(_SIZES + own_noise**2 / covariance[1, 1])
    reachable /= whitening[1, 1] * np.sqrt(covariance[1, 1])
    chance = np.clip(disagreement / _NO_AGREEMENT, _LEAST_CHANCE, 1 - _LEAST_CHANCE)
    own_separation = _posterior_mean(whitening[1] @ signals, reachable, chance, domains.counts[-1])

    separations = np.array([shared_separation, own_separation])
    of_shared, of_own = best_weights(np.linalg.solve(whitening, separations), covariance)
    return Mixture(of_shared, of_own, shared_separation, own_separation)


def _covariance(domains: Domains, shared: ChosenDirection, own: ChosenDirection) -> Array:
    """Of the two rules' held-out scores on the target, steadied where its rows are few."""
    scores = np.array([one.candidates.residuals @ one.weights for one in (shared, own)])
    scatter, dof = scores @ scores.T, domains.dof[-1]
    deviations = np.sqrt((scatter.diagonal() + BORROWED_ROWS) / (dof + BORROWED_ROWS))
    correlation = scatter[0, 1] / np.sqrt(scatter.diagonal().prod()) if scatter[0, 1] else 0.0
    correlation *= dof / (dof + _UNCORRELATED_ROWS)
    return np.outer(deviations, deviations) * np.array([[1, correlation], [correlation, 1]])


def _posterior_mean(seen: float, reachable: Array, chance: float, counts: Array) -> float:
    """The separation is zero, or with the prior `chance` one of the `reachable` values."""
    values = np.append(0, reachable)
    prior = np.append(1 - chance, chance * _SIZE_PRIOR)
    variances = 2 * cautious_sampling(counts) + values**2 / (2 * (counts.sum() + BORROWED_ROWS))
    dof = counts.min()
    log_likelihood = -(dof + 1) / 2 * np.log1p((seen - values) ** 2 / (dof * variances))
    return float(softmax(np.log(prior) + log_likelihood) @ values)
