"""The weights of a direction's parts that give the largest separation, u'w / sqrt(w'Aw)."""

import numpy as np
from scipy.optimize import lsq_linear

from ...arrays import Array

_FLAT = 1e-10  # a combination of parts with less of their variance is rounding error
_LEAST = 1e-8  # of the scores' deviation, for a part whose weight must not be 0


def best_weights(u: Array, A: Array, signs: Array) -> Array:
    """Scaled so that w'Aw = 1. Where `signs` is +1 or -1, the weight has that sign.

    The best w is also the one that brings A^(1/2) w nearest to A^(-1/2) u.
    """
    variances = A.diagonal()
    scale = np.where(variances > 0, variances, 1) ** -0.5
    values, vectors = np.linalg.eigh(A * scale * scale[:, None])
    kept = values > _FLAT
    roots, vectors = np.sqrt(values[kept]), vectors[:, kept]
    target = (u * scale) @ vectors / roots
    weights = vectors @ (target / roots)
    if (signs * weights < 0).any():
        bounds = np.where(signs > 0, 0, -np.inf), np.where(signs < 0, 0, np.inf)
        weights = lsq_linear((vectors * roots).T, target, bounds, method="bvls").x
    if not weights.any():  # no part has any signal, so they count alike
        weights = np.where(signs < 0, -1.0, 1.0)
    weights /= np.linalg.norm(weights @ vectors * roots) or 1
    return scale * np.where(signs * weights < _LEAST * np.abs(signs), _LEAST * signs, weights)
