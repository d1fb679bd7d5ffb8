"""Operators on a batch's `Space`, with their sums, products, inverses and traces.

Without a sample covariance, every operator of the model is `Explicit`: a number on each band, or
a matrix on each copy, plus a part of finite rank. Such operators are added, multiplied and inverted
in closed form, at any p. With one, an inverse is a matrix solve if the space is dense, and
otherwise a Krylov iteration.

A trace is that of the operator's *bulk*, which is what remains without the parts of finite rank,
plus what those parts add. For example, Sigma = 2 (I + 3 v v') has the bulk 2 I, so its trace is
2 p + 6. The two stay apart because 6 would be lost in the rounding of 2 p.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property, partial, reduce
from typing import NamedTuple

import numpy as np

from ...arrays import Array
from . import bulks, krylov
from .krylov import Multiply
from .space import Space, added, combination, inner, inner_with_each, lengthened, norm

_CANCELLED_PROBE = 1e-11  # far below the 1e-7 of a probe's own noise, even at p = 10^14


class Operator(ABC):
    """A p x p operator in each replication.

    `scale` is a positive bulk of roughly its size. It preconditions an inverse and tells how large
    a form's terms are, but enters no value.
    """

    space: Space
    scale: Array
    has_range_of_scale = False  # if so, a block as its scale can precondition a pseudo-inverse
    singular_roots: Sequence[Array] = ()  # if any, it kills the vectors orthogonal to all of them

    @property
    def mean_size(self) -> Array:
        return bulks.mean_size(self.space, self.scale)

    @abstractmethod
    def __call__(self, vector: Array) -> Array:
        """The product with a vector."""

    @abstractmethod
    def matrix(self) -> Array:
        """(reps or 1, p, p), in a dense space."""

    def explicit(self) -> "Explicit | None":
        """The operator in closed form, unless it holds a sample covariance."""
        return None

    def bulk(self) -> "Operator | None":
        """The operator without its parts of finite rank; None if nothing else is left."""
        return self

    def trace_beyond_bulk(self, after: Multiply) -> Array:
        """trace(after (operator - bulk))."""
        return np.zeros(1)


class Explicit(Operator):
    """diagonal + sum_i left_i right_i', where `diagonal` is a bulk: by bands, or in blocks."""

    def __init__(
        self, space: Space, diagonal: Array, left: Array | None = None, right: Array | None = None
    ) -> None:
        self.space, self.diagonal = space, diagonal
        self.left = np.zeros((1, 0, 0)) if left is None else left  # (reps or 1, rank, length)
        self.right = self.left if right is None else right
        self.rank = self.left.shape[1]

    @classmethod
    def multiple(cls, space: Space, factor: Array | float) -> "Explicit":
        """The identity times a number, which may differ between replications."""
        return cls(space, np.reshape(factor, (-1, 1)) * np.ones(len(space.band_sizes)))

    @classmethod
    def on_each_copy(cls, space: Space, covariance: Array) -> "Explicit":
        """A positive semi-definite matrix, repeated along the diagonal."""
        operator = cls(space, covariance[None])
        operator.scale = bulks.scale_of(space, operator.diagonal, is_positive=True)
        return operator

    @classmethod
    def outer(cls, space: Space, left: Array, right: Array) -> "Explicit":
        """left right'."""
        return cls(space, np.zeros((1, len(space.band_sizes))), left[:, None], right[:, None])

    @cached_property
    def scale(self) -> Array:  # type: ignore[override]
        if self.diagonal.any():
            return bulks.scale_of(self.space, self.diagonal)
        largest = (norm(self.left) * norm(self.right)).max(axis=1, initial=0)
        return largest[:, None] * np.ones(len(self.space.band_sizes))

    def __call__(self, vector: Array) -> Array:
        product = bulks.applied(self.space, self.diagonal, vector)
        if not self.rank:
            return product
        return added(product, combination(inner_with_each(self.right, vector), self.left))

    def matrix(self) -> Array:
        p, matrix = self.space.length, bulks.matrix(self.space, self.diagonal)
        if not self.rank:
            return matrix
        return matrix + lengthened(self.left, p).mT @ lengthened(self.right, p)

    def explicit(self) -> "Explicit":
        return self

    def bulk(self) -> "Explicit | None":
        if not self.diagonal.any():
            return None
        return Explicit(self.space, self.diagonal) if self.rank else self

    def trace_beyond_bulk(self, after: Multiply) -> Array:
        terms = (inner(self.right[:, i], after(self.left[:, i])) for i in range(self.rank))
        return sum(terms, np.zeros(1))

    def plus(self, other: "Explicit") -> "Explicit":
        left, right = _stacked(self.left, other.left), _stacked(self.right, other.right)
        return Explicit(self.space, bulks.summed(self.diagonal, other.diagonal), left, right)

    def times(self, other: "Explicit") -> "Explicit":
        """(D + L R')(E + M N') = D E + L (E'R)' + ((D + L R') M) N'."""
        applied = partial(bulks.applied, self.space)
        moved = added(applied(self.diagonal, other.left), _gram(other.left, self.right) @ self.left)
        left = _stacked(self.left, moved)
        right = _stacked(applied(bulks.transposed(other.diagonal), self.right), other.right)
        return Explicit(self.space, bulks.multiplied(self.diagonal, other.diagonal), left, right)

    def inverse(self) -> "Explicit":
        """By Woodbury's identity."""
        reciprocal = bulks.inverted(self.diagonal)
        left = bulks.applied(self.space, reciprocal, self.left)
        right = bulks.applied(self.space, bulks.transposed(reciprocal), self.right)
        core = np.eye(self.rank) + _gram(self.right, left)
        return Explicit(self.space, reciprocal, left, -krylov.solve_matrices(core, right))


class Matrix(Operator):
    """A sample covariance that was computed from raw rows."""

    def __init__(self, space: Space, entries: Array, scale: Array) -> None:
        self.space, self._entries, self.scale = space, entries, scale

    def __call__(self, vector: Array) -> Array:
        return inner_with_each(self._entries, vector)

    def matrix(self) -> Array:
        return self._entries


class Sum(Operator):
    def __init__(self, terms: Sequence[Operator]) -> None:
        self.space, self._terms = terms[0].space, terms
        self.scale = reduce(bulks.scale_of_sum, [term.scale for term in terms])
        if any(term.singular_roots for term in terms):
            roots = [term.singular_roots or _fixed_block(term) for term in terms]
            self.singular_roots = [root for own in roots for root in own] if all(roots) else ()

    def __call__(self, vector: Array) -> Array:
        return reduce(added, [term(vector) for term in self._terms])

    def matrix(self) -> Array:
        return reduce(np.add, [term.matrix() for term in self._terms])

    def explicit(self) -> Explicit | None:
        parts = _all_explicit(self._terms)
        return reduce(Explicit.plus, parts) if parts else None

    def bulk(self) -> Operator | None:
        parts = [part for term in self._terms if (part := term.bulk())]
        if not parts:
            return None
        merged = Sum(parts).explicit()
        return merged.bulk() if merged else Sum(parts)

    def trace_beyond_bulk(self, after: Multiply) -> Array:
        return reduce(np.add, [term.trace_beyond_bulk(after) for term in self._terms])


def _fixed_block(term: Operator) -> list[Array]:
    """The transpose of the one block that an operator repeats, if it is nothing but that."""
    fixed = term.explicit()
    if fixed and not fixed.rank and bulks.is_block(fixed.diagonal) and len(fixed.diagonal) == 1:
        return [fixed.diagonal[0].T]
    return []


class Chain(Operator):
    """A product of operators."""

    def __init__(self, factors: Sequence[Operator]) -> None:
        self.space, self._factors = factors[0].space, factors
        self.scale = reduce(bulks.multiplied, [factor.scale for factor in factors])
        self.singular_roots = factors[-1].singular_roots

    def __call__(self, vector: Array) -> Array:
        return _through(self._factors, vector)

    def matrix(self) -> Array:
        *earlier, last = self._factors
        product = last.matrix()
        for factor in reversed(earlier):
            # Most often, such a factor is a coefficient.
            if isinstance(factor, Explicit) and not (
                factor.rank or bulks.is_block(factor.diagonal)
            ):
                diagonal = self.space.spread_over(factor.diagonal, self.space.length)
                product = diagonal[..., None] * product
            else:
                product = factor.matrix() @ product
        return product

    def explicit(self) -> Explicit | None:
        parts = _all_explicit(self._factors)
        return reduce(Explicit.times, parts) if parts else None

    def bulk(self) -> Operator | None:
        parts = [part for factor in self._factors if (part := factor.bulk())]
        return Chain(parts) if len(parts) == len(self._factors) else None

    def trace_beyond_bulk(self, after: Multiply) -> Array:
        """With bulks A0 and B0, A B - A0 B0 = (A - A0) B + A0 (B - B0); a trace is cyclic."""
        total = np.zeros(1)
        earlier_bulks: list[Operator] = []
        for position, factor in enumerate(self._factors):
            around: list[Multiply] = [*self._factors[position + 1 :], after, *earlier_bulks]
            total = total + factor.trace_beyond_bulk(partial(_through, around))
            if not (bulk := factor.bulk()):
                break
            earlier_bulks.append(bulk)
        return total


class _Inverse(Operator):
    def __init__(self, operator: Operator, tolerance: float) -> None:
        self.space, self._operator, self._tolerance = operator.space, operator, tolerance
        # The iteration would not notice, if the right side lay in the operator's range.
        roots = operator.singular_roots
        if roots and np.linalg.matrix_rank(np.hstack(roots)) < len(roots[0]):
            raise krylov.singular()
        self.scale = _inverse_scale(operator.scale, bulks.inverted)

    def __call__(self, vector: Array) -> Array:
        if self.space.is_dense:
            columns = lengthened(vector, self.space.length)[..., None]
            solution = krylov.solve_matrices(self._inverted_matrix, columns)[..., 0]
        else:
            evened = Explicit(self.space, self.scale)  # the bands' levels then cost no iterations
            multiply = partial(_through, [self._operator, evened])
            solution = evened(krylov.solve(multiply, vector, self.space, self._tolerance))
        self._check_growth(norm(solution), norm(vector))
        return solution

    def matrix(self) -> Array:
        inverse = krylov.solve_matrices(self._inverted_matrix, np.eye(self.space.length)[None])
        self._check_growth(np.abs(inverse).max(axis=(1, 2)), 1.0)
        return inverse

    def bulk(self) -> Operator:
        if not (bulk := self._operator.bulk()):
            raise krylov.singular()
        return inverse(bulk, self._tolerance)

    def trace_beyond_bulk(self, after: Multiply) -> Array:
        """A^-1 - A0^-1 = -A0^-1 (A - A0) A^-1."""
        return -self._operator.trace_beyond_bulk(partial(_through, [self, after, self.bulk()]))

    @cached_property
    def _inverted_matrix(self) -> Array:
        return self._operator.matrix()

    def _check_growth(self, solution: Array, right_side: Array | float) -> None:
        # Most replications: near gamma = 1, a rare one may be huge and yet right.
        if np.mean(solution > bulks.SINGULAR_GROWTH * right_side * bulks.largest(self.scale)) > 0.5:
            raise krylov.singular()


class _MoorePenrose(Operator):
    def __init__(self, operator: Operator, adjoint: Multiply, tolerance: float) -> None:
        self.space, self._tolerance = operator.space, tolerance
        self._operator, self._adjoint = operator, adjoint
        self.scale = _inverse_scale(operator.scale, bulks.pseudo_inverted)

    def __call__(self, vector: Array) -> Array:
        if self.space.is_dense:
            return inner_with_each(self.matrix(), vector)
        # Krylov's solutions lie in the range of the operator, where it can be inverted.
        solve = partial(krylov.solve, space=self.space, tolerance=self._tolerance)
        operator, adjoint = self._operator, self._adjoint
        if operator.has_range_of_scale:
            evened = Explicit(self.space, self.scale)
            in_range = bulks.applied(self.space, operator.scale, evened(vector))
            return evened(solve(partial(_through, [operator, evened]), in_range))
        if operator is adjoint:
            product = operator(vector)  # of a null vector it is rounding error, outside the range
            is_null = norm(product) < bulks.CANCELLED * operator.mean_size * norm(vector)
            return solve(operator, solve(operator, product * ~is_null[:, None]))
        return solve(partial(_through, [adjoint, operator]), adjoint(vector))

    def matrix(self) -> Array:
        return self._matrix

    def bulk(self) -> Operator | None:
        return self if self._operator.bulk() else None

    def trace_beyond_bulk(self, after: Multiply) -> Array:
        if self.bulk():
            return np.zeros(1)
        # The whole operator A has finite rank, and A^+ = A^+ A A^+.
        return self._operator.trace_beyond_bulk(partial(_through, [self, after, self]))

    @cached_property
    def _matrix(self) -> Array:
        hermitian = self._operator is self._adjoint
        rounding = bulks.CANCELLED * self.space.length
        found = np.linalg.pinv(self._operator.matrix(), rtol=rounding, hermitian=hermitian)
        return np.asarray(found)


def inverse(operator: Operator, tolerance: float) -> Operator:
    """The inverse; `tolerance` is on the residual, if it takes an iteration."""
    explicit = operator.explicit()
    # With few copies, a part of finite rank can make up for a singular block.
    if not explicit or (
        operator.space.is_dense and explicit.rank and bulks.is_block(explicit.diagonal)
    ):
        return _Inverse(operator, tolerance)
    return explicit.inverse()


def pseudo_inverse(operator: Operator, adjoint: Multiply, tolerance: float) -> Operator:
    """The Moore-Penrose inverse. `adjoint` is the conjugate transpose, or the operator itself."""
    explicit = operator.explicit()
    if explicit and not explicit.rank and bulks.is_block(explicit.diagonal):
        return Explicit(operator.space, bulks.pseudo_inverted(explicit.diagonal))
    return _MoorePenrose(operator, adjoint, tolerance)


def _inverse_scale(scale: Array, invert_block: Multiply) -> Array:
    return invert_block(scale) if bulks.is_block(scale) else 1 / np.where(scale > 0, scale, 1)


class TraceParts(NamedTuple):
    """The trace is their sum. A dense space may count all of it as the bulk's."""

    of_bulk: Array
    beyond_bulk: Array


def trace(operator: Operator) -> TraceParts:
    """The trace in each replication.

    It is exact, unless the bulk holds a sample covariance and the space is not dense. Then it is
    g' M g for a Gaussian probe g, which has the right mean and limit but too large a spread.
    `space.probe` tells that this has happened.
    """
    space, bulk = operator.space, operator.bulk()
    if bulk and (explicit := bulk.explicit()):
        of_bulk = bulks.trace(space, explicit.diagonal)
    elif bulk and space.is_dense:
        return TraceParts(np.trace(operator.matrix(), axis1=1, axis2=2), np.zeros(1))
    elif bulk:
        if space.probe is None:
            space.probe = space.gaussian()
        of_bulk = inner(space.probe, bulk(space.probe))
        of_bulk[np.abs(of_bulk) < _CANCELLED_PROBE * bulk.mean_size * space.p] = 0
    else:
        of_bulk = np.zeros(1)
    return TraceParts(of_bulk, operator.trace_beyond_bulk(lambda vector: vector))


def _through(factors: Sequence[Multiply], vector: Array) -> Array:
    """The product of the factors, applied to a vector."""
    for factor in reversed(factors):
        vector = factor(vector)
    return vector


def _all_explicit(operators: Sequence[Operator]) -> list[Explicit]:
    """Each operator in closed form; nothing unless all have one."""
    parts = [part for operator in operators if (part := operator.explicit())]
    return parts if len(parts) == len(operators) else []


def _stacked(first: Array, second: Array) -> Array:
    reps, length = max(len(first), len(second)), max(first.shape[-1], second.shape[-1])
    parts = [lengthened(stack, length) for stack in (first, second)]
    return np.hstack([np.broadcast_to(part, (reps, *part.shape[1:])) for part in parts])


def _gram(first: Array, second: Array) -> Array:
    shared = min(first.shape[-1], second.shape[-1])
    return first[..., :shared] @ second[..., :shared].mT
