"""Shrink noisy estimates towards a simpler model, or into the range that they must lie in."""

import numpy as np
from scipy.special import chdtri, erfcx

from ..arrays import Array


def beyond_noise(chi2: Array, dof: float, level: float = 0.05) -> Array:
    """The share of a departure to keep: 0 unless significant at `level`, and then up to 1."""
    noise = chdtri(dof, level)
    return 1 - noise / np.maximum(chi2, noise)


def positive_mean(estimate: Array | float, error: Array) -> Array:
    """The posterior mean of a quantity known to be positive, given a normal estimate of it."""
    # Far below zero the two terms cancel to rounding error, and the mean hardly moves.
    z = np.maximum(estimate / error, -30)
    return error * (z + np.sqrt(2 / np.pi) / erfcx(-z / np.sqrt(2)))


def positive_part(matrix: Array) -> Array:
    """The nearest positive semidefinite matrix."""
    values, vectors = np.linalg.eigh(matrix)
    return vectors * np.maximum(values, 0)[..., None, :] @ vectors.mT
