"""From directions and weights to the rule sign(coef'x + intercept): equations (5) and (6)."""

import numpy as np

from ..arrays import Array
from ..generated import formulas
from .summaries import Summary


def combine(summary: Summary, directions: Array, weights: Array) -> tuple[Array, Array]:
    """The coefficients (..., dim) and the plain intercept (...), at the target's midpoint."""
    coef = (weights[..., None, :] @ directions)[..., 0, :]
    return coef, -np.vecdot(coef, summary.means[..., -1, :, :].mean(axis=-2))


def correction(summary: Summary, weights: Array) -> Array:
    """w_K Delta-hat_K / 2, which Propositions 1 and 2 add to the intercept of a spiked rule."""
    _, Delta = summary.tau_and_Delta
    return formulas.correction(Delta=Delta, w=weights)


def gaussian_error(coef: Array, intercept: Array, means: Array, variance: Array) -> Array:
    """Equation (1), given the true class means (..., 2, dim) and coef' Sigma coef."""
    scores = np.vecdot(coef[..., None, :], means) + intercept[..., None]
    return formulas.error(
        margin_pos=2 * scores[..., 0], margin_neg=-2 * scores[..., 1], variance=variance, shift=0.0
    )
