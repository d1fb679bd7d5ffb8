"""From a separation to an accuracy, by the shape of the target's held-out scores.

Normal scores give the accuracy Phi(D / 2). Heavy tails give more at a small D and less at a large
one, and mislabelled rows set a ceiling. So each draw has a distribution of its own for the scores:
a Bayesian bootstrap of the pilot's, mixed with the normal one.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from ...arrays import Array, Codes
from ...classifiers.calibration.separation import TargetScores, target_scores
from ...classifiers.candidates import ChosenDirection
from ...classifiers.preparation.study import Study
from ...classifiers.ridge.path import RidgePath
from ...classifiers.ridge.weights import blend
from ...generated import formulas

_NORMAL_ROWS = 100
"""The normal distribution counts as this many rows, or as fewer if the scores contradict it."""
_HOPELESS_ROWS = 0.25
"""The prior weight of rows that no rule gets right. A small pilot may well have met none."""
_BIN, _FARTHEST = 0.25, 30
_DOUBT_OF_SPREAD = 3
"""The log of the target's relative variance counts half at this many squared standard errors."""


@dataclass(frozen=True)
class ScoreShapes:
    """For each of N draws, how a row's score lies about its class's mean, towards its own side."""

    places: Array  # (M,), in standard deviations
    weights: Array  # (N, M)
    normal: Array  # (N,): the weight of the normal distribution; all weights sum to 1
    units: Array  # (N,): the size of a separation of 1, in the units of `places`

    def accuracies(self, separations: Array) -> Array:
        margins = separations * self.units
        half = margins[:, None] / 2 * np.hypot(1, _BIN)  # smoothing widens the distribution
        right, mirrored = (ndtr((half + sign * self.places) / _BIN) for sign in (1, -1))
        # Without a signal both classes have one shape, so their skews cancel.
        skew = np.minimum(separations / 2, 1)[:, None]
        counted = np.vecdot(self.weights, (1 + skew) * right + (1 - skew) * mirrored) / 2
        error = formulas.error(margin_pos=margins, margin_neg=margins, shift=0, variance=1)
        return np.clip(counted + self.normal * (1 - error), 0.5, 1)


def draw_shapes(study: Study, path: RidgePath, draws: int, rng: np.random.Generator) -> ScoreShapes:
    direction = _typical_direction(study, path)
    scores = target_scores(study.domains, direction, study.target)
    usual, far = _residuals(scores)
    dof = np.maximum(scores.counts - 1, 0).sum()
    variance = usual @ usual / dof if usual.any() else 1.0
    usual, far = usual / np.sqrt(variance), far / np.sqrt(variance)

    (usual_places, usual_rows), (far_places, far_rows) = _binned(usual), _binned(far)
    normal_rows = _NORMAL_ROWS / (1 + _jarque_bera(np.append(usual, far)) / 2)
    weights = rng.dirichlet([*usual_rows, *far_rows, _HOPELESS_ROWS, normal_rows], draws)
    # Far rows are left out of the fit, and so out of its unit, but new rows will have their like.
    in_unit = np.c_[weights[:, : len(usual_rows)], weights[:, -1]]
    squares = in_unit @ np.append(usual_places**2, 1) / in_unit.sum(axis=1)

    has_others = len(study.domains.names) > study.domains.has_target
    relative = _relative_variances(variance, dof, draws, rng) if has_others and dof else 1.0
    visits = np.square(study.target.visits @ direction.d).sum()
    places = np.concatenate([usual_places, far_places, [-np.inf]])
    units = np.sqrt(squares / (relative + visits))
    return ScoreShapes(places, weights[:, :-1], weights[:, -1], units)


def _residuals(scores: TargetScores) -> tuple[Array, Array]:
    """Of the rows in the fit and of the far ones: from the class's mean, towards its own side."""
    usual, far = [np.empty(0)], [np.empty(0)]
    for sign, own, outlying in zip((1, -1), scores.by_class, scores.outlying):
        if len(own) > 1:
            usual.append(sign * (own - own.mean()))
            far.append(sign * (outlying - own.mean()))
    return np.concatenate(usual), np.concatenate(far)


def _binned(residuals: Array) -> tuple[Array, Codes]:
    places = _BIN * np.round(residuals.clip(-_FARTHEST, _FARTHEST) / _BIN)
    return np.unique(places, return_counts=True)


def _jarque_bera(residuals: Array) -> float:
    """Its mean is 2 for normal residuals. Only tails that are too heavy count."""
    if not residuals.any():
        return 0.0
    z = residuals / np.sqrt(np.mean(residuals**2))
    return float(len(z) * (np.mean(z**3) ** 2 / 6 + max(np.mean(z**4) - 3, 0) ** 2 / 24))


def _typical_direction(study: Study, path: RidgePath) -> ChosenDirection:
    """The pooled rule at its typical ridge, with a variance of one over all sites."""
    found = blend(path, study.domains)
    typical = np.abs(np.log(path.ridges / found.ridge)).argmin()
    own = found.weights[typical]
    weights = np.zeros_like(found.weights)
    weights[typical] = own / (np.sqrt(max(own @ path.variance[typical] @ own, 0)) or np.inf)
    return ChosenDirection(path.candidates(), weights.ravel(), 1.0, own)


def _relative_variances(seen: float, dof: float, draws: int, rng: np.random.Generator) -> Array:
    """Of the target's scores, over all sites'. It is near 1 unless the pilot shows otherwise."""
    log_ratio, error2 = np.log(seen), 2 / dof
    kept = log_ratio**2 / (log_ratio**2 + _DOUBT_OF_SPREAD * error2)
    return np.exp(rng.normal(kept * log_ratio, np.sqrt(kept * error2), draws))
