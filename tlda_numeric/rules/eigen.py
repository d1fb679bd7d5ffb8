"""Eigenpairs of a within-class covariance S = R'R / dof, from its centred rows R.

Only the smaller of R'R and RR' is ever formed, and only the eigenvectors asked for are computed.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import blas, lapack
from scipy.sparse.linalg import LinearOperator, eigsh

from ..arrays import Array
from .summaries import SampleSpectrum
from .tridiagonal import Tridiagonal

_EPS = float(np.finfo(float).eps)
# Lanczos beats tridiagonalising from about this many rows of the matrix for each eigenpair.
_LANCZOS_SIZE_PER_PAIR = 50


def sample_covariance(residuals: Array, dof: float, n_top: int, n_bottom: int) -> SampleSpectrum:
    """The `n_top` largest eigenpairs of S and the `n_bottom` smallest above zero."""
    scatter = smaller_scatter(residuals, dof)
    wide = len(scatter) < residuals.shape[1]
    # The rows are centred, so RR' is singular and has no Cholesky factor to reach its bottom by.
    if len(scatter) >= _LANCZOS_SIZE_PER_PAIR * (n_top + n_bottom) and not (wide and n_bottom):
        pairs = _by_lanczos(scatter, n_top, n_bottom)
        if pairs is not None:
            values, vectors = pairs
            vectors = _in_feature_space(vectors, values, residuals, dof)
            return SampleSpectrum(dof, np.trace(scatter), values, vectors, n_top)
    return Decomposition(residuals, dof, scatter).ends(n_top, n_bottom)


def smaller_scatter(residuals: Array, dof: float) -> Array:
    """The lower triangle of R'R / dof, or of RR' / dof if that is smaller, in Fortran order."""
    n, p = residuals.shape
    if residuals.flags.f_contiguous:
        return blas.dsyrk(1 / dof, residuals, trans=p <= n, lower=True)
    return blas.dsyrk(1 / dof, residuals.T, trans=p > n, lower=True)


def rank_tolerance(largest: float, residuals: Array) -> float:
    """The size up to which an eigenvalue of S is rounding error."""
    return largest * max(residuals.shape) * _EPS


class Decomposition:
    """One tridiagonalisation of S: all its eigenvalues at once, and eigenvectors on demand.

    `eigenvalues` holds those above zero, in decreasing order.
    """

    def __init__(self, residuals: Array, dof: float, scatter: Array) -> None:
        self._residuals, self.dof, self.trace = residuals, dof, np.trace(scatter)
        self._tridiagonal = Tridiagonal(scatter)
        values = self._tridiagonal.eigenvalues()[::-1]
        self.eigenvalues: Array = values[values > rank_tolerance(values[0], residuals)][: int(dof)]

    def ends(self, n_top: int, n_bottom: int) -> SampleSpectrum:
        """The `n_top` largest eigenpairs and the `n_bottom` smallest above zero."""
        rank = len(self.eigenvalues)
        if n_top + n_bottom > rank:
            raise ValueError(
                f"{n_top + n_bottom} eigenpairs are needed, but the covariance has rank {rank}"
            )
        values = np.concatenate([self.eigenvalues[:n_top], self.eigenvalues[rank - n_bottom :]])
        vectors = self._tridiagonal.eigenvectors(values, self.eigenvalues.max(initial=0))
        vectors = _in_feature_space(vectors, values, self._residuals, self.dof)
        return SampleSpectrum(self.dof, self.trace, values, vectors, n_top)


def _in_feature_space(vectors: Array, values: Array, residuals: Array, dof: float) -> Array:
    """Turn unit eigenvectors of the smaller scatter matrix into those of S."""
    if vectors.shape[1] == residuals.shape[1]:
        return vectors
    return (vectors / np.sqrt(dof * values)[:, None]) @ residuals


def _by_lanczos(scatter: Array, n_top: int, n_bottom: int) -> tuple[Array, Array] | None:
    """Both ends of the spectrum, or None if the matrix is too near singular for this method."""
    size = len(scatter)
    values, vectors = _largest(lambda x: blas.dsymv(1.0, scatter, x, lower=True), size, n_top)
    if n_bottom:
        factor, failed = lapack.dpotrf(scatter, lower=True, clean=False)
        if failed:
            return None

        def solve(x: Array) -> Array:
            return blas.dtrsv(factor, blas.dtrsv(factor, x, lower=True), lower=True, trans=1)

        reciprocals, lowest = _largest(solve, size, n_bottom)
        values = np.concatenate([values, 1 / reciprocals[::-1]])
        vectors = np.vstack([vectors, lowest[::-1]])
    return None if np.any(values < np.sqrt(_EPS) * np.trace(scatter) / size) else (values, vectors)


def _largest(multiply: Callable[[Array], Array], size: int, count: int) -> tuple[Array, Array]:
    if count == 0:
        return np.empty(0), np.empty((0, size))
    # A fixed start, since ARPACK's own would make the result depend on earlier calls.
    start = np.random.default_rng(0).standard_normal(size)
    operator = LinearOperator((size, size), matvec=multiply, dtype=float)
    values, columns = eigsh(operator, count, which="LA", v0=start, tol=1e-12)
    return values[::-1], columns.T[::-1]
