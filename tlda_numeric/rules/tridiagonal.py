"""A covariance as S = Q T Q', with T tridiagonal and Q a product of reflections.

This is the first quarter of the work of an eigendecomposition. It is enough for all eigenvalues,
for a few eigenvectors, and for (S + rho I)^-1 at any number of ridges rho.
"""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh_tridiagonal, lapack

from ..arrays import Array

# LAPACK takes its block size from the room that it is given to work in.
_REDUCTION_BLOCK, _ROTATION_BLOCK = 16, 64
_FEWEST_FOR_BLOCKS = 32


class Tridiagonal:
    """From the lower triangle of S, which is overwritten. Vectors are rows."""

    def __init__(self, scatter: Array) -> None:
        reflectors, self._diagonal, self._off_diagonal, tau, _ = lapack.dsytrd(
            scatter, lower=True, lwork=_REDUCTION_BLOCK * len(scatter), overwrite_a=True
        )
        # Q leaves the first coordinate alone. So with an idle reflection in front, and the others
        # moved one column to the right, they are stored as those of a QR factorisation.
        by_column, size = reflectors.ravel("F"), len(scatter)
        by_column[size:] = by_column[:-size]
        self._reflectors, self._tau = reflectors, np.append(0, tau)

    def eigenvalues(self) -> Array:
        """All of them, in increasing order."""
        if len(self._diagonal) == 1:
            return self._diagonal
        return _checked(*lapack.dsterf(self._diagonal, self._off_diagonal))

    def eigenvectors(self, values: Array, largest: float) -> Array:
        """By inverse iteration, for decreasing `values`. `largest` is the largest of all."""
        size = len(self._diagonal)
        if size == 1 or not len(values):
            return np.ones((len(values), size))
        one_block = np.ones(size, np.int32)
        # LAPACK's test of convergence assumes a matrix of norm about one.
        unit = (x / largest for x in (self._diagonal, self._off_diagonal, values[::-1]))
        columns = _checked(*lapack.dstein(*unit, one_block, size * one_block))
        return self._rotate(columns.T[::-1])

    def solve(self, vectors: Array, ridges: Array) -> Array:
        """(S + rho I)^-1 v for L ridges and K vectors, (L, K, p)."""
        solutions = self._solve_tridiagonal(self._rotate(vectors, back=True), ridges)
        return self._rotate(solutions.reshape(-1, vectors.shape[1])).reshape(solutions.shape)

    def inverses_as_squares(
        self, ridges: Array, longest_piece: int
    ) -> tuple[NDArray[np.float32], Array]:
        """Vectors b_j in single precision, and weights, with (S + rho_l I)^-1 = sum w_lj b_j b_j'.

        The eigenvectors would do, but those of short pieces of T cost far less. Without the rows
        and columns of a few cuts, T falls into such pieces. By the formula for a block inverse,
        (T + rho I)^-1 is the pieces' inverses plus X' C^-1 X, where X holds its rows at the cuts,
        and C holds the columns of X at the cuts. So each cut adds a vector for each ridge.
        """
        size, L = len(self._diagonal), len(ridges)
        n_cuts = size // (longest_piece + 1)
        # Evenly spaced from -1 to `size`: the cuts, and the places just beyond both ends of T.
        ends = np.arange(n_cuts + 2) * (size + 1) // (n_cuts + 1) - 1
        basis = lapack.sorgqr(self._reflectors, self._tau, _room(size))[0].T
        vectors = np.zeros((size + L * n_cuts, size), np.float32)
        weights = np.zeros((L, len(vectors)))
        for before, after in pairwise(ends.tolist()):
            piece = slice(before + 1, after)
            diagonal = self._diagonal[piece]
            off_diagonal = self._off_diagonal[piece][: len(diagonal) - 1]
            values, columns = eigh_tridiagonal(diagonal, off_diagonal)
            np.matmul(columns.T.astype(np.float32), basis[piece], out=vectors[piece])
            weights[:, piece] = 1 / (values + ridges[:, None])
        if n_cuts:
            cuts = ends[1:-1]
            X = self._solve_tridiagonal(np.equal.outer(cuts, np.arange(size)), ridges)
            whitened = np.linalg.inv(np.linalg.cholesky(X[..., cuts])) @ X
            np.matmul(whitened.reshape(-1, size).astype(np.float32), basis, out=vectors[size:])
            weights[:, size:] = np.eye(L).repeat(n_cuts, axis=1)
        return vectors, weights

    def _solve_tridiagonal(self, vectors: Array, ridges: Array) -> Array:
        """(T + rho I)^-1 v, (L, K, p). The L systems are solved as one, end to end."""
        (K, size), L = vectors.shape, len(ridges)
        if size == 1:
            return vectors / (self._diagonal + ridges)[:, None, None]
        diagonal, off_diagonal = self._diagonal + ridges[:, None], np.zeros((L, size))
        off_diagonal[:, :-1] = self._off_diagonal
        sides = np.concatenate([vectors] * L, axis=1).T
        columns = _checked(*lapack.dptsv(diagonal.ravel(), off_diagonal.ravel()[:-1], sides)[2:])
        return columns.T.reshape(K, L, size).swapaxes(0, 1)

    def _rotate(self, vectors: Array, back: bool = False) -> Array:
        """Q v, or with `back` Q' v."""
        transposed, room = "T" if back else "N", _room(len(vectors))
        return lapack.dormqr("L", transposed, self._reflectors, self._tau, vectors.T, room)[0].T


def _room(n_vectors: int) -> int:
    """LAPACK's workspace for reflecting vectors. For a few, blocks cost more than they save."""
    if n_vectors < _FEWEST_FOR_BLOCKS:
        return n_vectors
    return _ROTATION_BLOCK * (n_vectors + _ROTATION_BLOCK + 1)


def _checked(result: Array, failed: int) -> Array:
    if failed:
        raise np.linalg.LinAlgError("the decomposition of a covariance failed")
    return result
