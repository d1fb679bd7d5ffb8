"""Arithmetic on covariance matrices, for the theory's `expressions/matrices.py`.

A function of one covariance stays diagonal in its eigenvectors. So after one eigendecomposition a
domain, most traces and bilinear forms cost O(p^2), for a whole grid of ridges at once. Only the
inverse of a sum over several covariances, or a trace that goes back and forth between them, is
dense.

The routines take arrays whose first axis is the grid's. Matrices and vectors are arrays of objects,
in which that axis has length 1, since each `Matrix` holds the whole grid.
"""

from collections.abc import Callable
from functools import cached_property, reduce, wraps
from itertools import groupby
from typing import Any

import numpy as np

from .roots import dense_kappa_roots, kappa_roots

_MOST_DENSE_ENTRIES = 2_000_000  # of one matrix over the grid
_MOST_TERMS = 12  # of a sum that is kept apart
_ROUNDING = np.finfo(float).eps


class Eigenbasis:
    """A covariance's eigenvalues and eigenvectors, which are computed when they are first used."""

    def __init__(self, entries: Any) -> None:
        self.entries = entries
        self._overlaps: dict[Eigenbasis, Any] = {}

    @cached_property
    def decomposed(self) -> tuple[Any, Any]:
        values, vectors = np.linalg.eigh(self.entries)
        return np.where(_is_null(values), 0, values), vectors

    def overlaps(self, other: "Eigenbasis") -> Any:
        """The squared inner products of the two sets of eigenvectors."""
        if self in other._overlaps:
            return other._overlaps[self].T
        if other not in self._overlaps:
            self._overlaps[other] = (self.decomposed[1].T @ other.decomposed[1]) ** 2
        return self._overlaps[other]


class Matrix:
    """A matrix at each point of a grid: `values` in a `basis`, or else `dense` entries."""

    def __init__(self, basis: Eigenbasis | None, **known: Any) -> None:
        self.basis = basis
        vars(self).update(known)

    @cached_property
    def values(self) -> Any:
        assert self.basis
        return self.basis.decomposed[0][None]

    @cached_property
    def dense(self) -> Any:
        assert self.basis
        vectors = self.basis.decomposed[1]
        return _within_memory(self.values[:, None], vectors) @ vectors.T

    @property
    def size(self) -> int:
        return len(self.basis.entries) if self.basis else self.dense.shape[-1]

    def times(self, rows: Any) -> Any:
        """This matrix times a vector at each point."""
        if not self.basis:
            return (self.dense @ rows[..., None])[..., 0]
        if "values" not in vars(self):
            return rows @ self.basis.entries
        vectors = self.basis.decomposed[1]
        return (rows @ vectors * self.values) @ vectors.T


Terms = list[tuple[Any, list[Matrix]]]
"""A sum of weights, one a point, times products."""


class Composite(Matrix):
    """A short sum of products of functions of covariances. Its entries are seldom needed."""

    def __init__(self, terms: Terms, entries: Callable[[], Any]) -> None:
        super().__init__(None)
        self.terms, self._entries = terms, entries

    @cached_property
    def dense(self) -> Any:
        return self._entries()

    @property
    def size(self) -> int:
        return next(x.size for _, word in self.terms for x in word)

    def times(self, rows: Any) -> Any:
        return sum(weight[:, None] * _applied(word, rows) for weight, word in self.terms)


def as_objects(array: Any, features: int) -> Any:
    """Symmetric matrices or vectors along the last `features` axes, as an array of objects."""
    array = np.asarray(array, float)
    objects = np.empty(array.shape[: array.ndim - features], object)
    for at in np.ndindex(objects.shape):
        own = array[at]
        objects[at] = Matrix(Eigenbasis(own), dense=own[None]) if features == 2 else own[None]
    return objects


def _entrywise(routine: Callable[..., Any]) -> Callable[..., Any]:
    """`routine` at each place on the axes after the grid's, which are those of free indices."""

    @wraps(routine)
    def over_indices(*arguments: Any) -> Any:
        arrays = list(map(np.asarray, arguments))
        rank = max(1, *(array.ndim for array in arrays))
        arrays = [array.reshape((1,) * (rank - array.ndim) + array.shape) for array in arrays]
        shape = np.broadcast_shapes(*(array.shape[1:] for array in arrays))
        arrays = [np.broadcast_to(array, array.shape[:1] + shape) for array in arrays]
        with np.errstate(all="ignore"):
            found = [
                routine(*(x[0, *at] if x.dtype == object else x[:, *at] for x in arrays))
                for at in np.ndindex(shape)
            ]
        if isinstance(found[0], Matrix):
            return np.array(found).reshape(1, *shape)
        numbers = np.stack(np.broadcast_arrays(*found), axis=1)
        return numbers.reshape(len(numbers), *shape, *numbers.shape[2:])

    return over_indices


@_entrywise
def combined(*terms: Any) -> Matrix:
    """The sum of weight * matrix over pairs of arguments. A number stands for its multiple of I."""
    return _combined(terms[::2], terms[1::2])


def matrix_sum(terms: Any) -> Any:
    """The sum along the last axis."""
    return combined(*(x for term in np.moveaxis(terms, -1, 0) for x in (1, term)))


@_entrywise
def product(*factors: Matrix) -> Matrix:
    return reduce(_times, factors)


@_entrywise
def inverse(matrix: Matrix) -> Matrix:
    """NaN where the matrix is singular."""
    if matrix.basis:
        return Matrix(matrix.basis, values=np.where(matrix.values == 0, np.nan, 1 / matrix.values))
    return Matrix(None, dense=_inverted(matrix.dense))


@_entrywise
def pseudo_inverse(matrix: Matrix) -> Matrix:
    if matrix.basis:
        return Matrix(matrix.basis, values=np.where(matrix.values == 0, 0, 1 / matrix.values))
    is_defined = np.isfinite(matrix.dense)
    found = np.linalg.pinv(np.where(is_defined, matrix.dense, 0), _tolerance(matrix.size), True)
    return Matrix(None, dense=np.where(is_defined, found, np.nan))


@_entrywise
def mean_rank(matrix: Matrix) -> Any:
    if matrix.basis:
        return (matrix.values != 0).mean(axis=-1)
    return (~_is_null(np.linalg.svdvals(np.nan_to_num(matrix.dense)))).mean(axis=-1)


@_entrywise
def bilinear(x: Any, *others: Any) -> Any:
    """(x, *factors, y): x' W y."""
    *factors, y = others
    return (x * _applied(_merged(factors), y)).sum(axis=-1)


@_entrywise
def mean_trace(*factors: Matrix) -> Any:
    terms = _multiplied_out(factors)
    cycles = [(weight, _in_a_cycle(word)) for weight, word in terms]
    if cycles and all(len(groups) <= 2 for _, groups in cycles):
        return sum(weight * (_mean_trace(groups) if groups else 1) for weight, groups in cycles)
    return _mean_trace(_in_a_cycle(factors))


def _in_a_cycle(factors: Any) -> list[Matrix]:
    """As `_merged`, where the last factor is also a neighbour of the first."""
    groups = _merged(factors)
    if len(groups) > 1 and groups[0].basis and groups[0].basis is groups[-1].basis:
        return [_times(groups[-1], groups[0]), *groups[1:-1]]
    return groups


def _mean_trace(groups: list[Matrix]) -> Any:
    first, *others = groups
    if not others:
        return (first.values if first.basis else np.diagonal(first.dense, 0, 1, 2)).mean(axis=-1)
    if len(others) == 1 and first.basis and others[0].basis:
        return (first.values @ first.basis.overlaps(others[0].basis) * others[0].values).mean(-1)
    middle = len(groups) // 2
    left, right = (reduce(_times, half).dense for half in (groups[:middle], groups[middle:]))
    return np.einsum("...ij,...ji->...", left, right) / first.size


@_entrywise
def matrix_roots(shift: Any, wide: Any, *samples: Any) -> Any:
    """As `kappa_roots`, with a matrix for each scale, and perhaps for the shift.

    Without a shift the traces are taken on the range of the scales, as a pseudo-inverse needs.
    """
    gammas, scales = samples[::2], list(samples[1::2])
    if not any(isinstance(x, Matrix) for x in (shift, *scales)):
        return kappa_roots(1, *(x[:, None] for x in (shift, wide, *samples)))
    basis = _shared_basis((shift, *scales))
    size = next(x.size for x in (shift, *scales) if isinstance(x, Matrix))
    shift, *scales = (_values(x) if basis else _dense(x, size) for x in (shift, *scales))
    has_shift = shift.any(axis=tuple(range(1, shift.ndim)), keepdims=True)
    if not has_shift.all():  # on the scales' common null space, any shift leaves the traces alone
        shift = shift + ~has_shift * _null_space(scales)
    columns = (x for pair in zip(gammas, scales) for x in (pair[0][:, None], pair[1]))
    if basis:
        return kappa_roots(1 / size, shift, wide[:, None], *columns)
    return dense_kappa_roots(_inverted, shift, wide[:, None], *columns)


def _null_space(scales: list[Any]) -> Any:
    """The projector on it, as eigenvalues or as entries."""
    if scales[0].ndim == 2:
        return reduce(np.logical_and, (scale == 0 for scale in scales))
    traces = (np.trace(scale, 0, 1, 2)[:, None, None] for scale in scales)
    values, vectors = np.linalg.eigh(np.nan_to_num(sum(map(np.divide, scales, traces))))
    size = np.abs(scales[0]).max(axis=(1, 2))[:, None]
    return vectors * (size * _is_null(values))[:, None] @ vectors.mT


def _combined(weights: Any, matrices: Any) -> Matrix:
    if basis := _shared_basis(matrices):
        terms = [weight[:, None] * _values(x) for weight, x in zip(weights, matrices)]
        values, size = sum(terms), sum(map(np.abs, terms))
        return Matrix(basis, values=np.where(np.abs(values) < 8 * _ROUNDING * size, 0, values))
    size = next(x.size for x in matrices if isinstance(x, Matrix))

    def entries() -> Any:
        pairs = ((weight[:, None, None], _dense(x, size)) for weight, x in zip(weights, matrices))
        return sum(_within_memory(*pair) for pair in pairs)

    parts = list(map(_terms, matrices))
    terms = [(x * own, word) for x, part in zip(weights, parts) for own, word in part]
    is_short = all(parts) and len(terms) <= _MOST_TERMS
    return Composite(terms, entries) if is_short else Matrix(None, dense=entries())


def _terms(matrix: Any) -> Terms:
    """There are none for a matrix of which only the entries are known."""
    if isinstance(matrix, Composite):
        return matrix.terms
    if isinstance(matrix, Matrix):
        return [(np.ones(1), [matrix])] if matrix.basis else []
    return [(matrix, [])]


def _multiplied_out(factors: Any) -> Terms:
    """The terms of a product; none if they would be many."""
    terms: Terms = [(np.ones(1), [])]
    for factor in factors:
        terms = [(x * y, left + right) for x, left in terms for y, right in _terms(factor)]
        if len(terms) > _MOST_TERMS:
            return []
    return [(weight, _merged(word)) for weight, word in terms]


def _applied(word: list[Matrix], rows: Any) -> Any:
    for factor in reversed(word):
        rows = factor.times(rows)
    return rows


def _shared_basis(matrices: Any) -> Eigenbasis | None:
    bases = {x.basis for x in matrices if isinstance(x, Matrix)}
    return bases.pop() if len(bases) == 1 else None


def _values(matrix: Any) -> Any:
    return matrix.values if isinstance(matrix, Matrix) else matrix[:, None]


def _dense(matrix: Any, size: int) -> Any:
    is_number = not isinstance(matrix, Matrix)
    return _within_memory(matrix[:, None, None], np.eye(size)) if is_number else matrix.dense


def _within_memory(weights: Any, entries: Any) -> Any:
    if len(weights) > 1 and len(weights) * entries.shape[-1] ** 2 > _MOST_DENSE_ENTRIES:
        raise MemoryError("too many points at a time for dense matrices")
    return weights * entries


def _times(left: Matrix, right: Matrix) -> Matrix:
    if left.basis and left.basis is right.basis:
        return Matrix(left.basis, values=left.values * right.values)
    if terms := _multiplied_out((left, right)):
        return Composite(terms, lambda: left.dense @ right.dense)
    return Matrix(None, dense=left.dense @ right.dense)


def _merged(factors: Any) -> list[Matrix]:
    """With neighbours that are functions of one covariance multiplied."""
    runs = groupby(enumerate(factors), lambda pair: pair[1].basis or pair[0])
    return [reduce(_times, (factor for _, factor in run)) for _, run in runs]


def _tolerance(size: int) -> float:
    return 4 * size * _ROUNDING


def _is_null(values: Any) -> Any:
    return np.abs(values) <= _tolerance(values.shape[-1]) * np.abs(values).max(-1, keepdims=True)


def _inverted(entries: Any) -> Any:
    """The inverses of a stack; NaN where one is singular to working precision, at any scaling."""
    scale = np.sqrt(np.abs(entries).max(axis=-1, keepdims=True))
    balanced = entries / scale / scale.mT
    try:
        found = np.linalg.inv(balanced)
    except np.linalg.LinAlgError:  # one singular matrix must not cost the others their answers
        return np.array(list(map(_inverted, entries))) if entries.ndim > 2 else entries * np.nan
    condition = np.prod([np.abs(x).sum(axis=-1).max(axis=-1) for x in (balanced, found)], axis=0)
    is_regular = 16 * _ROUNDING * condition[..., None, None] < 1
    return np.where(is_regular, found / scale / scale.mT, np.nan)
