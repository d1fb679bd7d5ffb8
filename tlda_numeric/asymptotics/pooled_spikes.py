"""The outliers of the pooled sample covariance, where the domains' covariances differ.

All is a function of the bulk's resolvent g, which runs from 0, far from the spectrum, to the value
at an edge. With B_k = sum_j lambda v v', the j-th outlier is where -1/g is the j-th eigenvalue of
sum_k weight_k(g) B_k. Its eigenvector keeps the share a of that matrix's eigenvector x.
"""

from collections.abc import Callable

import numpy as np

from ..arrays import Array, Codes, Mask
from ..generated import formulas
from ..scenario import Population

_TIED = 1e-9  # directions are written to about ten digits
_CANCELLED = 1e-14  # an averaged spike this small, relative to its terms, is rounding error
_HALVINGS = 60


def pooled_spikes(
    population: Population, gamma: Array, sigma2: Array, lam: Array, mu_bar: Array
) -> dict[str, Array]:
    """The parameters whose names end in _pooled. The arguments may have a grid's leading axes."""
    grid = np.broadcast_shapes(gamma.shape[:-1], sigma2.shape[:-1], lam.shape[:-2])
    gamma, sigma2, lam = (
        np.broadcast_to(x, grid + x.shape[-axes:]).reshape(
            np.prod(grid, dtype=int), *x.shape[-axes:]
        )
        for x, axes in ((gamma, 1), (sigma2, 1), (lam, 2))
    )
    span = population.spike_span
    problem = _Problem(gamma, sigma2, lam, population.directions @ span.T)
    spikes = problem.averaged_spikes(int(np.count_nonzero(population.spikes)))
    theta, scaled = problem.outliers(spikes)
    a = np.vecdot(scaled, scaled)
    x = scaled / np.sqrt(np.where(a > 0, a, 1))[..., None] @ span
    for j in range(1, spikes.shape[1]):  # tied outliers must see whether their spikes are tied too
        is_close = np.isclose(spikes[:, j], spikes[:, j - 1], 100 * _TIED, 0)
        is_tied = is_close & (theta[:, j] == theta[:, j - 1])
        spikes[:, j] = np.where(is_tied, spikes[:, j - 1], spikes[:, j])
    spikes, theta, a, x = (own.reshape(grid + own.shape[1:]) for own in (spikes, theta, a, x))
    return {
        "lam_pooled": spikes,
        "theta_pooled": theta,
        "a_pooled": a,
        "m_pooled": np.vecdot(x[..., : mu_bar.shape[-1]], mu_bar[..., None, :]),
        "R_pooled": np.tensordot(x, population.directions, (-1, -1)),
    }


class _Problem:
    """At each of n points: gamma and sigma2 (n, K), and lam (n, K, r) on `directions` (K, r, d)."""

    def __init__(self, gamma: Array, sigma2: Array, lam: Array, directions: Array) -> None:
        self.gamma, self.sigma2, self.lam, self.directions = gamma, sigma2, lam, directions

    def averaged_spikes(self, count: int) -> Array:
        """In decreasing order, with zeros where there are fewer than `count`."""
        weights = self.sigma2 / self.gamma
        weights = weights / weights.sum(axis=1, keepdims=True)
        values = np.linalg.eigvalsh(self.mixed(weights))
        size = (weights[..., None] * np.abs(self.lam)).sum(axis=(1, 2))[:, None]
        values = np.where(np.abs(values) > _CANCELLED * size, values, 0)
        return -np.sort(-np.pad(values, ((0, 0), (0, count - values.shape[1]))), axis=1)

    def outliers(self, spikes: Array) -> tuple[Array, Array]:
        """For each spike, the sample eigenvalue, and sqrt(a) x, which is 0 if it is no outlier."""
        count, dimension = spikes.shape[1], self.directions.shape[-1]
        upper, lower = self._edges()
        g = np.where(spikes > 0, upper[:, None], lower[:, None])
        has_edge = (spikes != 0) & np.isfinite(g)
        # Positive spikes count from the top of the spectrum, and negative ones from its bottom.
        places = np.arange(1, count + 1)
        ranks = np.where(spikes > 0, dimension - places, count - places) * has_edge
        at_upper, at_lower = (
            np.take_along_axis(self._at(np.nan_to_num(edge, posinf=1)).eigenvalues(), ranks, 1)
            for edge in (upper, lower)
        )
        at_edge = np.where(spikes > 0, at_upper, at_lower)
        is_outlier = has_edge & (np.where(has_edge, g, 0) * at_edge < -1)

        theta, scaled = np.zeros(spikes.shape), np.zeros((*spikes.shape, dimension))
        for j in np.flatnonzero(is_outlier.any(axis=0)).tolist():
            rows, rank = is_outlier[:, j], ranks[is_outlier[:, j], j, None]
            part, before = self._part(rows), g[rows, j - 1] if j else 0
            found = part._outlier(g[rows, j], rank)
            # Tied outliers share one g, so that their vectors come from one orthonormal basis.
            g[rows, j] = np.where(np.isclose(found, before, _TIED, 0), before, found)
            scaled[rows, j] = part._at(g[rows, j]).residue(rank)
        for j, rows in enumerate(has_edge.T):
            theta[rows, j] = self._part(rows)._at(g[rows, j]).z
        return theta, scaled

    def _part(self, rows: Mask) -> "_Problem":
        return _Problem(self.gamma[rows], self.sigma2[rows], self.lam[rows], self.directions)

    def mixed(self, weights: Array) -> Array:
        """sum_k weight_k B_k."""
        flat = np.concatenate(self.directions)
        return (weights[..., None] * self.lam).reshape(len(weights), 1, len(flat)) * flat.T @ flat

    def _at(self, g: Array) -> "_Resolvent":
        return _Resolvent(self, g)

    def _edges(self) -> tuple[Array, Array]:
        """The g at which z turns. Without enough rows, the lower edge is 0 and its g infinite."""
        rows = (1 / self.gamma).sum(axis=1)
        pole = -rows / self.sigma2.max(axis=1)
        upper = pole * _halved(lambda t: self._at(pole * t).slope > 0, len(rows))
        # Beyond this g, every domain's term alone would have turned z.
        far = rows / self.sigma2.min(axis=1) / np.where(rows > 1, np.sqrt(rows) - 1, 1)
        lower = far * _halved(lambda t: self._at(far * t).slope > 0, len(rows))
        return upper, np.where(rows > 1, lower, np.inf)

    def _outlier(self, edge: Array, rank: Codes) -> Array:
        def is_beyond(share: Array) -> Mask:
            values = self._at(edge * share).eigenvalues()
            return edge * share * np.take_along_axis(values, rank, 1)[:, 0] > -1

        return edge * _halved(is_beyond, len(edge))


class _Resolvent:
    """The pooled sample's deterministic equivalent at one g for each point."""

    def __init__(self, problem: _Problem, g: Array) -> None:
        self._mixed, self._g = problem.mixed, g
        found = formulas.pooled_resolvent(g=g, gamma=problem.gamma, sigma2=problem.sigma2)
        self._weights, self.z, self._weight_slopes, self.slope = found

    def eigenvalues(self) -> Array:
        return np.asarray(np.linalg.eigvalsh(self._mixed(self._weights)), float)

    def residue(self, rank: Codes) -> Array:
        """The null vector y of M(z) - z with y'(I - M'(z))y = 1, so that y y' is the residue."""
        slopes = self._weight_slopes / self.slope[:, None]
        mixed = self._mixed(self._weights)
        identity = np.eye(mixed.shape[-1])
        metric = (1 - slopes.sum(axis=1))[:, None, None] * identity - self._mixed(slopes)
        whiten = np.linalg.inv(np.linalg.cholesky(metric))
        singular = mixed + identity / self._g[:, None, None]
        vectors = whiten.mT @ np.linalg.eigh(whiten @ singular @ whiten.mT)[1]
        return np.take_along_axis(vectors, rank[:, None], 2)[..., 0]


def _halved(is_below: Callable[[Array], Mask], count: int) -> Array:
    """The share in (0, 1) up to which a test holds. Bisecting its log keeps its digits."""
    low, high = np.full(count, -100.0), np.zeros(count)
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        holds = is_below(np.exp(middle))
        low, high = np.where(holds, middle, low), np.where(holds, high, middle)
    return np.exp(low)
