"""The domains' sample covariances, and the eigenpairs of their combinations."""

from dataclasses import dataclass, field
from functools import reduce

import numpy as np
from scipy.linalg import eigh

from ...arrays import Array
from ...rules.eigen import smaller_scatter

_EPS = float(np.finfo(float).eps)


@dataclass(eq=False)
class Eigenpairs:
    """All other eigenvalues are 0."""

    values: Array  # (m,)
    vectors: Array  # (r, m)
    variances: dict[int, Array] = field(default_factory=dict)  # v' S_k v, for the k asked so far


class Scatter:
    """Holds each domain's centred rows, in r coordinates that span all of them. There are p."""

    def __init__(self, blocks: list[Array], dof: Array, p: int) -> None:
        self.blocks, self.dof, self.p, self.r = blocks, dof, p, blocks[0].shape[1]
        self.traces = np.array([np.vdot(rows, rows) for rows in blocks]) / dof
        self.rounding = 4 * _EPS * (self.r + np.sqrt(dof.sum()))
        """Beside the largest eigenvalue, the size up to which one is rounding error."""
        self.refines = False
        """Whether a solve is repeated on its residual, for all the digits of a direct one."""
        self._matrices: dict[int, Array] = {}
        self._used: dict[bytes, Eigenpairs] = {}
        self._older: dict[bytes, Eigenpairs] = {}

    def times(self, k: int, columns: Array) -> Array:
        """S_k times a vector or a matrix."""
        rows = self.blocks[k]
        if len(rows) > 2 * self.r:
            return self._matrix(k) @ columns
        return rows.T @ (rows @ columns / self.dof[k])

    def variances(self, k: int, pairs: Eigenpairs) -> Array:
        """Domain k's variance along each eigenvector."""
        if k not in pairs.variances:
            pairs.variances[k] = np.einsum("ij,ij->j", pairs.vectors, self.times(k, pairs.vectors))
        return pairs.variances[k]

    def decomposed(self, weights: Array) -> tuple[float, Eigenpairs]:
        """sum_k weights_k S_k, as a number times a combination whose largest weight is 1."""
        scale, key = _scale_and_key(weights)
        if key not in self._used:
            self._used[key] = self._older.get(key) or self._eigenpairs(weights / scale)
        return scale, self._used[key]

    def is_decomposed(self, weights: Array) -> bool:
        return bool(weights.any()) and _scale_and_key(weights)[1] in self._used

    def forget_unused(self) -> None:
        """Drop the eigenpairs that have not been asked for since the last call."""
        self._older, self._used = self._used, {}

    def _matrix(self, k: int) -> Array:
        if k in self._matrices:
            return self._matrices[k]
        rows = self.blocks[k]
        matrix = rows.T @ rows / self.dof[k]
        if len(rows) >= self.r:  # so that all that are kept take no more room than the rows
            self._matrices[k] = matrix
        return matrix

    def _eigenpairs(self, weights: Array) -> Eigenpairs:
        present = np.flatnonzero(weights).tolist()
        if weights.min() < 0 or sum(len(self.blocks[k]) for k in present) >= self.r:
            terms = (weights[k] * self._matrix(k) for k in present)
            found = Eigenpairs(*self._eigh(reduce(np.add, terms)))
        else:  # the rows' products are the smaller matrix
            rows = np.vstack([self.blocks[k] * np.sqrt(weights[k] / self.dof[k]) for k in present])
            values, vectors = self._eigh(smaller_scatter(rows, 1))
            kept = values > 0
            found = Eigenpairs(values[kept], rows.T @ (vectors[:, kept] / np.sqrt(values[kept])))
        if len(present) == 1:
            found.variances[present[0]] = found.values
        return found

    def _eigh(self, matrix: Array) -> tuple[Array, Array]:
        driver = "evd" if len(matrix) > 1 else "ev"  # SciPy 1.13.0's "evd" fails on one feature
        values, vectors = eigh(matrix, overwrite_a=True, check_finite=False, driver=driver)
        values[np.abs(values) <= self.rounding * np.abs(values).max()] = 0
        return values, vectors


def _scale_and_key(weights: Array) -> tuple[float, bytes]:
    scale = weights[np.abs(weights).argmax()]
    return scale, (np.rint(weights * (1e14 / scale)) + 0.0).tobytes()
