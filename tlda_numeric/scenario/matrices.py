"""A user's own covariance matrices and mean differences, checked and copied."""

import base64
import binascii
import zlib
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from math import isqrt
from typing import Any

import numpy as np

from ..arrays import Array
from .assumptions import MAX_DOMAINS, check_range
from .fields import floats, is_list, listed
from .matrix_roots import rounding_of

MAX_MATRIX_SIZE = 5_000
MAX_MATRIX_ENTRIES = 250_000_000
"""Of all matrices together, which then take 2 GB."""

_LARGEST_LISTED = 100  # a file holds a larger matrix packed, since TOML parses numbers slowly
_TYPED_PRECISION = 1e-9  # relative to a variance: that of entries written to ten digits
_STRIP = 64  # rows that are compared with their columns at once, within the cache


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Matrices:
    """The read-only arrays of a scenario from `Scenario.from_matrices`.

    Attributes
    ----------
    covariances : array (K, p0, p0)
    mu : array (K, p0), or None if the domains deviate at random from a shared signal
    mu_bar : array (p0,), or None if `mu` is given
        It follows the scenario's own `mu_bar`.
    """

    covariances: Array
    mu: Array | None
    mu_bar: Array | None = field(init=False)

    def __init__(self, covariances: Any, mu: Any = None) -> None:
        stack = _stacked(listed("covariances", covariances, MAX_DOMAINS))
        means = None if mu is None else _array("mu", mu)
        if means is not None and means.shape != stack.shape[:2]:
            raise ValueError(
                f"mu must have the shape {stack.shape[:2]}, with a vector for each covariance; "
                f"got {means.shape}"
            )
        self.__setstate__({"covariances": stack, "mu": means, "mu_bar": None})

    @property
    def size(self) -> int:
        """The number of features, p0."""
        return self.covariances.shape[-1]

    def with_shared_signal(self, mu_bar: Any) -> "Matrices":
        """These matrices, which are neither copied nor checked again, with this signal."""
        signal = np.array(mu_bar, float)
        if signal.shape != (self.size,):
            raise ValueError(
                f"mu_bar must have {self.size} entries, as the covariances have rows; "
                f"got {len(signal)}"
            )
        changed = copy(self)
        changed.__setstate__({"mu_bar": signal})
        return changed

    def to_table(self) -> dict[str, object]:
        """The fields as a file holds them."""
        if self.size <= _LARGEST_LISTED:
            written = self.covariances.tolist()
        else:
            written = [_packed(matrix) for matrix in self.covariances]
        return {"covariances": written} | ({} if self.mu is None else {"mu": self.mu.tolist()})

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Unpickling and deep copying would otherwise give arrays that can be written to."""
        vars(self).update(state)
        for array in self._arrays:
            if array is not None:
                array.flags.writeable = False

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Matrices):
            return NotImplemented
        return all(x is y or np.array_equal(x, y) for x, y in zip(self._arrays, other._arrays))

    def __hash__(self) -> int:
        return self._checksum

    def __repr__(self) -> str:
        return f"<Matrices: {len(self.covariances)} of size {self.size:,} x {self.size:,}>"

    @property
    def _arrays(self) -> tuple[Any, ...]:
        return self.covariances, self.mu, self.mu_bar

    @cached_property
    def _checksum(self) -> int:
        return zlib.crc32(self.covariances.data)


def _stacked(given: list[Any]) -> Array:
    """The matrices as one new array. Their size is checked before any is converted."""
    if not given:
        raise ValueError("covariances must have a matrix for each domain; got none")
    size = _row_count(given[0])
    if size > MAX_MATRIX_SIZE:
        raise ValueError(f"a covariance has {size:,} rows, and the limit is {MAX_MATRIX_SIZE:,}")
    if len(given) * size**2 > MAX_MATRIX_ENTRIES:
        raise ValueError(
            f"{len(given)} covariances of size {size:,} have {len(given) * size**2:,} entries, "
            f"and the limit is {MAX_MATRIX_ENTRIES:,}"
        )
    stack = np.empty((len(given), size, size))
    for k, written in enumerate(given):
        name = f"covariance {k + 1}"
        if (rows := _row_count(written)) != size:
            raise ValueError(f"{name} has {rows:,} rows, but covariance 1 has {size:,}")
        matrix = _array(name, _unpacked(name, written) if isinstance(written, str) else written)
        if matrix.shape != (size, size) or not size:
            raise ValueError(
                f"{name} must be a square matrix, and covariances a list with one for each "
                f"domain; got the shape {matrix.shape}"
            )
        slack = _TYPED_PRECISION * np.abs(matrix.diagonal()) + rounding_of(matrix)
        _make_symmetric(name, matrix, slack)
        _check_semi_definite(name, matrix, slack)
        stack[k] = matrix
    return stack


def _row_count(matrix: Any) -> int:
    if isinstance(matrix, str):
        entries = len(matrix) * 3 // 4 // 8
        return (isqrt(8 * entries + 1) - 1) // 2
    if hasattr(matrix, "shape"):
        return matrix.shape[0] if matrix.shape else 0
    return len(matrix) if hasattr(matrix, "__len__") else 0


def _array(name: str, given: Any) -> Array:
    """A new array of finite floats, from lists, arrays, data frames or sparse matrices."""
    if hasattr(given, "toarray"):
        given = given.toarray()
    if hasattr(given, "__array__"):
        given = np.asarray(given)
    elif is_list(given):
        rows = [_array(name, row) if is_list(row) else row for row in given]
        if len({getattr(row, "shape", ()) for row in rows}) > 1:
            raise ValueError(f"{name} has rows of different lengths")
        given = rows
    array = floats(name, given)
    check_range(name, [array.min(initial=0), array.max(initial=0)])
    return array


def _make_symmetric(name: str, matrix: Array, slack: Array) -> None:
    """Average away, in place, an asymmetry that is rounding error; raise on any other."""
    for start in range(0, len(matrix), _STRIP):
        stop = start + _STRIP
        lower, upper = matrix[start:stop, :stop], matrix[:stop, start:stop].T.copy()
        is_wrong = (lower - upper) ** 2 > slack[start:stop, None] * slack[:stop]
        for row, j in np.argwhere(is_wrong)[:1]:
            i = start + row
            raise ValueError(
                f"{name} is not symmetric: row {i + 1}, column {j + 1} has {matrix[i, j]:.10g}, "
                f"but row {j + 1}, column {i + 1} has {matrix[j, i]:.10g}"
            )
        lower[:] = (lower + upper) / 2 + 0.0  # without -0.0, equal matrices have equal checksums
        matrix[:start, start:stop] = lower[:, :start].T


def _check_semi_definite(name: str, matrix: Array, slack: Array) -> None:
    from scipy.linalg import lapack  # a scenario without matrices should not pay for this import

    shifted = matrix.copy().T  # in LAPACK's order, so that it is not copied again
    shifted[np.diag_indices_from(shifted)] += slack + np.finfo(float).tiny
    if lapack.dpotrf(shifted, lower=True, clean=False, overwrite_a=True)[1]:
        raise ValueError(
            f"{name} is not positive semi-definite: it has a negative eigenvalue. If rounding is "
            "the cause, compute it in double precision, or add a small ridge"
        )


def _packed(matrix: Array) -> str:
    """The lower triangle, row by row, as little-endian doubles in Base64."""
    triangle = matrix[np.tri(len(matrix), dtype=bool)]
    return base64.b64encode(triangle.astype("<f8").tobytes()).decode()


def _unpacked(name: str, text: str) -> Array:
    lower = np.tri(_row_count(text), dtype=bool)
    matrix = np.zeros(lower.shape)
    try:
        triangle = np.frombuffer(base64.b64decode(text, validate=True), "<f8")
        matrix[lower] = matrix.T[lower] = triangle.reshape(lower.sum())
    except (binascii.Error, ValueError):
        raise ValueError(
            f"{name} must be a list of rows, or a packed matrix as `to_toml` writes it"
        ) from None
    return matrix
