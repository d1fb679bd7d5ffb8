"""The p x p operators of a rule's generated code, none of which is stored as such a matrix.

An operator acts on the r coordinates that span the rows. Outside of that span it is a number, its
`rest`. One eigendecomposition serves every ridge, and its traces cost r operations each.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from ...arrays import Array
from .scatter import Eigenpairs, Scatter

_REFINEMENTS = 2
_SINGULAR = (
    "the rule inverts a matrix that is singular for these rows, as a sample covariance is with "
    "fewer rows than features, or with constant, collinear or very unequally scaled features. Add "
    "a ridge, or a larger one, or use .pinv()"
)
_INDEFINITE = (
    "the rule inverts a matrix with eigenvalues of both signs, where its estimators do not hold. "
    "A negative ridge must lie outside the spectrum"
)


class NotInvertible(ValueError):
    """The rule has no direction, or no estimates, at these values."""


class Operator(ABC):
    """Operators add, multiply, and take a number on their right. `@` also takes columns."""

    scatter: Scatter
    rest: float

    @abstractmethod
    def times(self, columns: Array) -> Array:
        """The product with a vector (r,) or a matrix (r, m)."""

    def __matmul__(self, other: Any) -> Any:
        if isinstance(other, Operator):
            return Product([*self.factors, *other.factors])
        return self.times(other)

    def __add__(self, other: "Operator") -> "Operator":
        rest = self.rest + other.rest
        return Lazy(self.scatter, lambda x: self.times(x) + other.times(x), rest)

    def __mul__(self, number: float) -> "Operator":
        return Lazy(self.scatter, lambda x: number * self.times(x), number * self.rest)

    @property
    def factors(self) -> list["Operator"]:
        return [self]

    def matrix(self) -> Array:
        return self.times(np.eye(self.scatter.r))

    def gram(self, rows: Array) -> Array:
        return rows @ self.times(rows.T)

    def trace(self) -> float:
        return np.trace(self.matrix()) + self.rest * (self.scatter.p - self.scatter.r)

    def inv(self) -> "Operator":
        matrix, has_rest = self.matrix(), self.scatter.p > self.scatter.r
        size = np.abs(matrix).max()
        if not np.isfinite(size) or (has_rest and self.rest == 0):
            raise NotInvertible(_SINGULAR)
        if np.abs(matrix - matrix.T).max() <= 1e-10 * size:
            pairs = Eigenpairs(*np.linalg.eigh(matrix))
            return Spectral(self.scatter, pairs, pairs.values, self.rest).inverse_of(self)
        try:
            inverse = np.linalg.inv(matrix)
        except np.linalg.LinAlgError:
            raise NotInvertible(_SINGULAR) from None
        if size * np.abs(inverse).max() * self.scatter.rounding > 1:
            raise NotInvertible(_SINGULAR)
        return Lazy(self.scatter, inverse.__matmul__, 1 / self.rest if has_rest else 0.0)

    def pinv(self) -> "Operator":
        inverse = np.linalg.pinv(self.matrix(), rtol=self.scatter.rounding)
        return Lazy(self.scatter, inverse.__matmul__, 1 / self.rest if self.rest else 0.0)


class Lazy(Operator):
    """An operator that is known by what it does."""

    def __init__(self, scatter: Scatter, action: Callable[[Array], Array], rest: float) -> None:
        self.scatter, self._action, self.rest = scatter, action, rest

    def times(self, columns: Array) -> Array:
        return self._action(columns)


class Linear(Operator):
    """sum_k weights_k S_k + rest I."""

    def __init__(self, scatter: Scatter, weights: Array, rest: float = 0.0) -> None:
        self.scatter, self.weights, self.rest = scatter, weights, rest

    def times(self, columns: Array) -> Array:
        terms = (self.weights[k] * self.scatter.times(k, columns) for k in self.domains)
        return sum(terms, self.rest * columns)

    def __add__(self, other: Operator) -> Operator:
        if isinstance(other, Linear):
            return Linear(self.scatter, self.weights + other.weights, self.rest + other.rest)
        return super().__add__(other)

    def __mul__(self, number: float) -> Operator:
        return Linear(self.scatter, number * self.weights, number * self.rest)

    @property
    def domains(self) -> list[int]:
        return self.weights.nonzero()[0].tolist()

    def trace(self) -> float:
        return np.dot(self.weights, self.scatter.traces) + self.rest * self.scatter.p

    def spectral(self) -> "Spectral":
        if not (np.isfinite(self.weights).all() and np.isfinite(self.rest)):
            raise NotInvertible("the rule inverts a matrix with a coefficient that is not finite")
        if self.weights.any():
            scale, pairs = self.scatter.decomposed(self.weights)
        else:
            scale, pairs = 0.0, Eigenpairs(np.empty(0), np.empty((self.scatter.r, 0)))
        return Spectral(self.scatter, pairs, scale * pairs.values + self.rest, self.rest)

    def inv(self) -> Operator:
        return self.spectral().inverse_of(self)

    def pinv(self) -> Operator:
        if self.rest:
            return self.inv()
        own = self.spectral()
        values = np.divide(1, own.values, out=np.zeros(len(own.values)), where=own.values != 0)
        return Spectral(self.scatter, own.pairs, values, 0.0)


class Spectral(Operator):
    """An operator with these `values` on some eigenvectors, and with `rest` beside them."""

    def __init__(
        self,
        scatter: Scatter,
        pairs: Eigenpairs,
        values: Array,
        rest: float,
        inverted: Operator | None = None,
    ) -> None:
        self.scatter, self.pairs, self.values, self.rest = scatter, pairs, values, rest
        self._inverted = inverted
        # With all r eigenvectors, taking `rest` out and adding it back would only cost digits.
        self._base = rest if len(values) < scatter.r else 0.0

    def times(self, columns: Array) -> Array:
        found = self._times(columns)
        if self._inverted is not None and self.scatter.refines:
            for _ in range(_REFINEMENTS):
                found += self._times(columns - self._inverted.times(found))
        return found

    def _times(self, columns: Array) -> Array:
        vectors = self.pairs.vectors
        return vectors @ (columns.T @ vectors * (self.values - self._base)).T + self._base * columns

    def trace(self) -> float:
        return self.values.sum() + self.rest * (self.scatter.p - len(self.values))

    def trace_with(self, linear: Linear) -> float:
        """The trace of their product."""
        total = linear.rest * self.trace()
        for k in linear.domains:
            along = self.scatter.variances(k, self.pairs)
            own = (self.values - self._base) @ along + self._base * self.scatter.traces[k]
            total += linear.weights[k] * own
        return total

    def inverse_of(self, operator: Operator) -> "Spectral":
        """The inverse of the `operator` that this is the decomposition of."""
        has_rest = len(self.values) < self.scatter.p
        spectrum = np.append(self.values, [self.rest] * has_rest)
        if np.abs(spectrum).min() <= self.scatter.rounding * np.abs(spectrum).max():
            raise NotInvertible(_SINGULAR)
        if spectrum.min() < 0 < spectrum.max():
            raise NotInvertible(_INDEFINITE)
        rest = 1 / self.rest if has_rest else 0.0
        return Spectral(self.scatter, self.pairs, 1 / self.values, rest, operator)


class Product(Operator):
    """Operators multiplied together."""

    def __init__(self, factors: list[Operator]) -> None:
        self.scatter, self._factors = factors[0].scatter, factors
        self.rest = reduce(lambda total, factor: total * factor.rest, factors, 1.0)

    @property
    def factors(self) -> list[Operator]:
        return self._factors

    def times(self, columns: Array) -> Array:
        return reduce(lambda found, factor: factor.times(found), self._factors[::-1], columns)

    def trace(self) -> float:
        """Most are of a function of one matrix, times a sample covariance."""
        *others, last = self._factors
        if merged := self._merged(self._factors):
            return merged.trace()
        if not isinstance(last, Linear):
            return super().trace()
        if merged := self._merged(others):
            return merged.trace_with(last)
        blocks, dof, word = self.scatter.blocks, self.scatter.dof, Product(others)
        if last.rest or sum(len(blocks[k]) for k in last.domains) > self.scatter.r:
            return super().trace()
        return sum(
            last.weights[k] / dof[k] * np.vdot(blocks[k].T, word.times(blocks[k].T))
            for k in last.domains
        )

    def _merged(self, factors: list[Operator]) -> Spectral | None:
        """Their product, if they are known to have the same eigenvectors."""
        first = next((factor for factor in factors if isinstance(factor, Spectral)), None)
        if first is None:
            return None
        values, rest = np.ones(len(first.values)), 1.0
        for factor in factors:
            if isinstance(factor, Linear) and self.scatter.is_decomposed(factor.weights):
                factor = factor.spectral()
            if not (isinstance(factor, Spectral) and factor.pairs is first.pairs):
                return None
            values, rest = values * factor.values, rest * factor.rest
        return Spectral(self.scatter, first.pairs, values, rest)
