"""Where the target's classes meet: the score halfway between their means.

Labelled rows lie a known share of the separation D from it. If they are few, the sources' midpoints
help. Unlabelled rows help once the share of cases among them is estimated. The estimates are in
units of the within-class standard deviation.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from ...arrays import Array
from ..preparation.study import Study
from .estimates import Estimate, combine, log_prior, summarize
from .separation import Separation, TargetScores

_ENOUGH_LABELS = 20
"""From this many rows, the target's own midpoint costs under half a point of accuracy."""
_SHARES = np.linspace(0.02, 0.98, 25)
_SEPARATION_STEPS = np.linspace(-2, 2, 9)
_MOST_UNLABELLED = 100
"""Real scores are not quite normal, so more rows than this do not count as more evidence."""


class Midpoint(NamedTuple):
    score: float
    variance: float  # of its error, over that of a row's score
    deviation: float  # of a row's score within its class
    positive_share: Estimate | None = None  # among the unlabelled rows


def find_midpoint(study: Study, d: Array, scores: TargetScores, separation: Separation) -> Midpoint:
    """From the target's labelled rows, the sources if those are few, and its unlabelled rows."""
    n_labelled, unit = scores.counts.sum(), separation.deviation
    if n_labelled >= _ENOUGH_LABELS or not len(study.target.source_centres):
        midpoint = _from_labels(scores, separation)
    else:
        midpoint = _from_sources(study, d / unit)
        if n_labelled:
            midpoint = combine(midpoint, _from_labels(scores, separation))
    if not len(scores.unlabelled):
        return Midpoint(midpoint.value * unit, midpoint.variance, unit)

    midpoint, share, variance = _mixture(scores.unlabelled / unit, separation.best, midpoint)
    variance = np.average([1, variance], weights=[separation.dof, len(scores.unlabelled)])
    deviation = unit * np.sqrt(variance)
    return Midpoint(midpoint.value * unit, midpoint.variance / variance, deviation, share)


def _from_labels(scores: TargetScores, separation: Separation) -> Estimate:
    """Twenty controls and the sources' D do better than the midpoint with two cases would."""
    present, D = scores.counts > 0, separation.best
    if separation.on_target and scores.counts.min() >= _ENOUGH_LABELS:
        D = separation.on_target  # which makes it the midpoint of the two held-out means
    means = np.array([own.mean() for own in scores.by_class if len(own)]) / separation.deviation
    sides, shares = np.array([0.5, -0.5])[present], scores.counts[present] / scores.counts.sum()
    variance = 1 / scores.counts.sum() + (shares @ sides) ** 2 * D.variance
    return Estimate(float(shares @ (means - sides * D.value)), float(variance))


def _from_sources(study: Study, d: Array) -> Estimate:
    """The sources' midpoints, each trusted as far as it lies near the target in all features.

    A few rows say little of the target's place along one direction, but much of its distance from
    a source, which is a sum over every feature. The scores along `d` have unit variance.
    """
    domains, centres = study.domains, study.target.source_centres
    row_length2 = np.vdot(domains.residuals, domains.residuals) / domains.dof.sum()
    own_noise = domains.sampling[-1] / 4 if domains.has_target else 1 / len(study.target.other_rows)
    shifts = np.vecdot(centres, centres) / row_length2 - own_noise
    unresolved = domains.sampling[: len(centres)] / 4 + own_noise * np.sqrt(2 / domains.n_varying)
    variances = np.maximum(shifts, unresolved)
    shares = (1 / variances) / (1 / variances).sum()
    return Estimate(float(shares @ centres @ d), float(shares @ variances))


def _mixture(
    unlabelled: Array, separation: Estimate, prior: Estimate
) -> tuple[Estimate, Estimate, float]:
    """The midpoint, the positive share and the variance of a mixture of two normal classes.

    Their posterior is taken on a grid of the share and the separation. At each point the mixture
    has the scores' mean and variance, so only their shape and the midpoint's `prior` decide.
    """
    n, mean = len(unlabelled), unlabelled.mean()
    total_variance = (np.square(unlabelled - mean).sum() + 1) / n
    share = _SHARES[:, None]
    D = np.maximum(separation.value + np.sqrt(separation.variance) * _SEPARATION_STEPS, 0)
    deviation = np.sqrt(total_variance / (1 + share * (1 - share) * D**2))
    midpoint = mean - (share - 0.5) * D * deviation
    midpoint_noise = deviation**2 / n

    kept = min(n, _MOST_UNLABELLED)
    quantiles = np.sort(unlabelled)[((np.arange(kept) + 0.5) * n / kept).astype(int)]
    z = (quantiles[:, None, None] - midpoint) / deviation
    of_rows = np.logaddexp(
        np.log(share) - (z - D / 2) ** 2 / 2, np.log1p(-share) - (z + D / 2) ** 2 / 2
    )
    log_posterior = of_rows.sum(axis=0) - kept * np.log(deviation)
    log_posterior += np.log(share * (1 - share)) - _SEPARATION_STEPS**2 / 2
    log_posterior += log_prior(midpoint - prior.value, prior.variance + midpoint_noise)
    posterior = softmax(log_posterior)

    # At each point, the prior also corrects the error of the scores' mean.
    pull = midpoint_noise / (midpoint_noise + prior.variance)
    midpoint += pull * (prior.value - midpoint)
    found = summarize(midpoint, posterior)
    found = Estimate(found.value, found.variance + np.sum(posterior * pull) * prior.variance)
    return found, summarize(share, posterior), float(np.sum(posterior * deviation**2))
