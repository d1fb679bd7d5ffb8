"""The rows of a fit as the vectors and operators of a `Model`."""

import numpy as np
from scipy.linalg import lapack

from ...arrays import Array
from ..domains import Domains
from .operators import Lazy, Linear, Operator
from .scatter import Scatter

_QR_BLOCK = 64


class Sample:
    """The `data` of a rule's generated code. Domains count from 0.

    `S` and `gamma` have one more entry, which is the pooled one. A wide table is first rotated
    into the span of its rows, so that nothing later depends on the number of features.
    """

    def __init__(self, domains: Domains) -> None:
        rows, K, dof = domains.residuals, len(domains.names), domains.dof
        vectors = np.vstack([domains.mu_hat, domains.means.mean(axis=1)])
        self.p = np.float64(rows.shape[1])
        self.feature_variances = np.einsum("ij,ij->j", rows, rows) / dof.sum()
        if not 0 < self.feature_variances.sum() < np.inf:
            raise ValueError("no feature varies within a class, or the variances overflow")
        self.target_sampling = domains.sampling[-1]
        self._rotation: tuple[Array, Array] | None = None
        if self.p > len(rows) + len(vectors):
            rows, vectors = np.split(self._rotated(np.vstack([rows, vectors])), [len(rows)])

        self.scatter = Scatter(domains.by_domain(rows), dof, int(self.p))
        self.S = [Linear(self.scatter, weights) for weights in [*np.eye(K), dof / dof.sum()]]
        self.I = Linear(self.scatter, np.zeros(K), 1.0)
        self.mu_hat = vectors[:K]
        self.mean_hat = {sign: vectors[K:] + sign * self.mu_hat / 2 for sign in (+1, -1)}
        self.gamma = self.p / np.append(dof, dof.sum())
        self.gamma_pos, self.gamma_neg = self.p / domains.counts.T

    def outer(self, column: Array, row: Array) -> Operator:
        return Lazy(self.scatter, lambda x: np.multiply.outer(column, row @ x), 0.0)

    def in_features(self, vector: Array) -> Array:
        """A vector of the generated code, with an entry for each feature."""
        if self._rotation is None:
            return vector
        padded = np.pad(vector, (0, int(self.p) - len(vector)))[:, None]
        return lapack.dgemqrt(*self._rotation, padded)[0][:, 0]

    def _rotated(self, rows: Array) -> Array:
        """The rows' coordinates in an orthonormal basis of their span. It overwrites them."""
        reflectors, blocks, _ = lapack.dgeqrt(min(_QR_BLOCK, len(rows)), rows.T, overwrite_a=True)
        self._rotation = reflectors, blocks
        return np.ascontiguousarray(np.triu(reflectors[: len(rows)]).T)
