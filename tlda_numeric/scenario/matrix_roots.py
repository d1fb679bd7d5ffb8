"""Square roots of a covariance matrix, which turn white noise into noise with that covariance.

Each keeps the rank of a singular matrix, since the root of a rounding error would not be small.
"""

import numpy as np

from ..arrays import Array

_ROUNDING = 8 * np.finfo(float).eps  # relative to the largest variance, for each row


def cholesky_factor(matrix: Array) -> Array:
    """L with L L' = matrix, by pivoting. Its columns beyond the rank are zero."""
    from scipy.linalg import lapack  # a scenario without matrices should not pay for this import

    triangle, order, rank, _ = lapack.dpstrf(matrix, tol=rounding_of(matrix), lower=True)
    factor = np.zeros_like(matrix)
    factor[order - 1, :rank] = np.tril(triangle[:, :rank])
    return factor


def symmetric_root(matrix: Array) -> Array:
    values, axes = np.linalg.eigh(matrix)
    return axes * np.sqrt(np.where(values > rounding_of(matrix), values, 0)) @ axes.T


def rounding_of(matrix: Array) -> float:
    """The size up to which an eigenvalue is rounding error."""
    return float(_ROUNDING * len(matrix) * np.abs(matrix.diagonal()).max())
