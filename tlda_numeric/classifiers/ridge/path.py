"""Ridge directions d_k = (S + rho I)^-1 mu_hat_k for a grid of rho, from one decomposition."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from ...arrays import Array
from ...rules.eigen import rank_tolerance, smaller_scatter
from ..candidates import Candidates
from ..domains import Domains
from .held_out import hold_out

_RIDGE_STEP = 4
_SMALLEST_RIDGE = 1e-6
_CHUNK_ROWS = 1024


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


def pooled_and_own_paths(domains: Domains) -> tuple[RidgePath, RidgePath]:
    """The paths of all domains and of the target alone."""
    target = domains.alone(-1)
    own = smaller_scatter(target.residuals, target.dof.sum())
    sources, pooled = domains.residuals[: -len(target.residuals)], None
    if min(len(sources), len(own)) >= sources.shape[1]:  # both are p x p, so they add up
        dof = domains.dof.sum()
        pooled = smaller_scatter(sources, dof) + own * (target.dof.sum() / dof)
    return ridge_path(domains, scatter=pooled), ridge_path(target, scatter=own)


def ridge_path(
    domains: Domains, ridges: Array | None = None, scatter: Array | None = None
) -> RidgePath:
    """The path of the covariance pooled over `domains`; by default the ridges span its spectrum."""
    residuals, counts, dof = domains.residuals, domains.counts, domains.dof.sum()
    mu_hat = domains.mu_hat
    scatter = smaller_scatter(residuals, dof) if scatter is None else scatter
    domains.add_unmeasured(scatter)
    driver = "evd" if len(scatter) > 1 else "ev"  # SciPy 1.13.0's "evd" fails on one feature
    values, vectors = eigh(scatter, overwrite_a=True, check_finite=False, driver=driver)
    first = np.searchsorted(values, rank_tolerance(values[-1], residuals))
    values, vectors = values[first:], vectors[:, first:]
    ridges = _spanning(values) if ridges is None else ridges
    inverse = 1 / (values + ridges[:, None])

    # The part of mu_hat `outside` the span of the rows meets only the ridge.
    if len(vectors) == residuals.shape[1]:
        along = mu_hat @ vectors
        directions = _times(inverse[:, None] * along, vectors.T)
        outside = mu_hat - along @ vectors.T
        leverage = _weighted_squares(residuals, vectors, inverse / dof)
    else:  # the vectors are those of the rows' products, since there are more features
        to_rows = vectors / np.sqrt(dof * values)
        along = mu_hat @ residuals.T @ to_rows
        directions = _times(_times(inverse[:, None] * along, to_rows.T), residuals)
        outside = mu_hat - along @ to_rows.T @ residuals
        leverage = vectors**2 @ (values * inverse).T
    for direction, ridge in zip(directions, ridges):
        direction += outside / ridge

    # Leaving a row out also moves the mean of its class.
    sizes = counts.ravel().astype(int)
    leverage *= np.repeat(sizes / np.maximum(sizes - 1, 1), sizes)[:, None]
    leverage = np.minimum(leverage, values[-1] * inverse[:, -1])
    # The square of the slope of tr(SQ) in log rho: ridges count where the spectrum has its mass.
    prior = (ridges * (inverse**2 @ values)) ** 2
    return RidgePath(
        ridges, prior / prior.sum(), directions, *hold_out(domains, directions, leverage)
    )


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


def _weighted_squares(residuals: Array, vectors: Array, weights: Array) -> Array:
    """(residuals @ vectors)^2 @ weights'. It is the fit's largest product, and needs few digits."""
    basis, single = vectors.astype(np.float32), weights.T.astype(np.float32)
    result = np.empty((len(residuals), len(weights)))
    for start in range(0, len(residuals), _CHUNK_ROWS):
        rows = slice(start, start + _CHUNK_ROWS)
        coordinates = residuals[rows].astype(np.float32) @ basis
        result[rows] = np.square(coordinates, out=coordinates) @ single
    return result
