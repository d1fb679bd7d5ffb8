"""Ridge directions d_k = (S + rho I)^-1 mu_hat_k for a grid of rho, from one decomposition."""

from dataclasses import dataclass
from math import isqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh

from ...arrays import Array
from ...rules.eigen import rank_tolerance, smaller_scatter
from ...rules.tridiagonal import Tridiagonal
from ..candidates import Candidates
from ..domains import Domains
from .held_out import hold_out

_RIDGE_STEP = 4
_SMALLEST_RIDGE = 1e-6
_FEWEST_CHUNK_ROWS, _MOST_CHUNK_ROWS = 256, 1024
_SHORTEST_PIECE, _VALUES_PER_SQUARED_LENGTH = 50, 100


@dataclass(frozen=True)
class RidgePath:
    """For L ridges and K domains, with Q = (S + rho I)^-1."""

    ridges: Array  # (L,)
    prior: Array  # (L,)
    directions: Array  # (L, K, p)
    signals: Array  # (L, K, K), estimates of d_k' mu_l
    noise: Array  # (L, K, 2), tr(Q Sigma) / n: what the error of a class mean adds to d_k' mu_hat_k
    variance: Array  # (L, K, K), estimates of d_k' Sigma d_l
    target_scores: Array  # (n_K, L, K), d' r for the target's residuals, as if each were unseen

    def candidates(self) -> Candidates:
        """All L K directions, ridge by ridge."""
        L, K, p = self.directions.shape
        return Candidates(
            directions=self.directions.reshape(L * K, p),
            owners=np.tile(np.arange(K), L),
            signals=self.signals.reshape(L * K, K),
            noise=self.noise.reshape(L * K, 2),
            residuals=self.target_scores.reshape(-1, L * K),
        )


class _Solution(NamedTuple):
    eigenvalues: Array  # those of S above zero, increasing
    ridges: Array  # (L,)
    directions: Array  # (L, K, p)
    leverage: Array  # (n, L), r' Q r / dof for each residual r


def pooled_and_own_paths(domains: Domains) -> tuple[RidgePath, RidgePath]:
    """The paths of all domains and of the target alone."""
    target = domains.alone(-1)
    own = smaller_scatter(target.residuals, target.dof.sum())
    sources, pooled = domains.residuals[: -len(target.residuals)], None
    if min(len(sources), len(own)) >= sources.shape[1]:  # both are p x p, so they add up
        pooled = smaller_scatter(sources, target.dof.sum())
        pooled += own
        pooled *= target.dof.sum() / domains.dof.sum()
    return ridge_path(domains, scatter=pooled), ridge_path(target, scatter=own)


def ridge_path(
    domains: Domains, ridges: Array | None = None, scatter: Array | None = None
) -> RidgePath:
    """The path of the covariance pooled over `domains`; by default the ridges span its spectrum."""
    residuals, dof = domains.residuals, domains.dof.sum()
    scatter = smaller_scatter(residuals, dof) if scatter is None else scatter
    domains.add_unmeasured(scatter)
    solver = _by_features if len(scatter) == residuals.shape[1] else _by_rows
    values, ridges, directions, leverage = solver(domains, scatter, ridges)
    inverse = 1 / (values + ridges[:, None])

    # Leaving a row out also moves the mean of its class.
    leverage *= domains.uncentring[:, None]
    leverage = np.minimum(leverage, values[-1] * inverse[:, -1])
    # The square of the slope of tr(SQ) in log rho: ridges count where the spectrum has its mass.
    prior = (ridges * (inverse**2 @ values)) ** 2
    return RidgePath(
        ridges, prior / prior.sum(), directions, *hold_out(domains, ridges, directions, leverage)
    )


def _by_features(domains: Domains, scatter: Array, ridges: Array | None) -> _Solution:
    """From S itself."""
    residuals, tridiagonal = domains.residuals, Tridiagonal(scatter)
    values = tridiagonal.eigenvalues()
    values = values[values >= rank_tolerance(values[-1], residuals)]
    ridges = _spanning(values) if ridges is None else ridges
    # Each cut costs a few products with every row, and a piece costs the square of its length.
    longest_piece = max(_SHORTEST_PIECE, isqrt(residuals.size // _VALUES_PER_SQUARED_LENGTH))
    vectors, weights = tridiagonal.inverses_as_squares(ridges, longest_piece)
    leverage = _weighted_squares(residuals, vectors, weights / domains.dof.sum())
    return _Solution(values, ridges, tridiagonal.solve(domains.mu_hat, ridges), leverage)


def _by_rows(domains: Domains, products: Array, ridges: Array | None) -> _Solution:
    """From the rows' products with each other, if there are more features than rows."""
    residuals, mu_hat = domains.residuals, domains.mu_hat
    values, vectors = eigh(products, overwrite_a=True, check_finite=False, driver="evd")
    first = np.searchsorted(values, rank_tolerance(values[-1], residuals))
    values, vectors = values[first:], vectors[:, first:]
    ridges = _spanning(values) if ridges is None else ridges
    inverse = 1 / (values + ridges[:, None])

    to_rows = vectors / np.sqrt(domains.dof.sum() * values)
    along = mu_hat @ residuals.T @ to_rows
    directions = _times(_times(inverse[:, None] * along, to_rows.T), residuals)
    # The part of mu_hat outside the span of the rows meets only the ridge.
    outside = mu_hat - along @ to_rows.T @ residuals
    for direction, ridge in zip(directions, ridges):
        direction += outside / ridge
    return _Solution(values, ridges, directions, vectors**2 @ (values * inverse).T)


def _spanning(eigenvalues: Array) -> Array:
    """Ridges from well below the spectrum, which is plain LDA, to above it."""
    smallest = max(eigenvalues[0] / _RIDGE_STEP**2, _SMALLEST_RIDGE * eigenvalues.mean())
    steps = np.log([smallest, _RIDGE_STEP * eigenvalues[-1]]) / np.log(_RIDGE_STEP)
    # The offset keeps rounding error in an eigenvalue of exactly 1 or 2 from changing the grid.
    first, last = np.round(steps - 0.1)
    return float(_RIDGE_STEP) ** np.arange(first, last + 1)


def _times(stack: Array, matrix: Array) -> Array:
    """stack @ matrix in one BLAS call."""
    return (stack.reshape(-1, len(matrix)) @ matrix).reshape(*stack.shape[:-1], -1)


def _weighted_squares(residuals: Array, vectors: NDArray[np.float32], weights: Array) -> Array:
    """(residuals @ vectors')^2 @ weights': the fit's largest product, which needs few digits."""
    single = weights.T.astype(np.float32)
    result = np.empty((len(residuals), len(weights)))
    # Few rows at a time stay in the cache, but each product also has to read all the vectors.
    step = min(max(len(vectors), _FEWEST_CHUNK_ROWS), _MOST_CHUNK_ROWS)
    for start in range(0, len(residuals), step):
        rows = slice(start, start + step)
        coordinates = residuals[rows].astype(np.float32) @ vectors.T
        result[rows] = np.square(coordinates, out=coordinates) @ single
    return result
