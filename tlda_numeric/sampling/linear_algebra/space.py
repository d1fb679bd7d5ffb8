"""R^p for a batch of replications, with coordinates only for the directions that are in use.

A vector is an array (reps, length) of its first coordinates, and is zero beyond them. So vectors
of different lengths can meet, and a vector stays valid when the space gains coordinates. One that
is the same in every replication has a single row.

For example, with p = 10^14 and two coordinates so far, a fresh Gaussian vector is (g1, g2, c):
two standard normals, and a new coordinate for all the rest of it, with c^2 ~ chi^2(10^14 - 2).

Coordinates may be complex. `inner` is bilinear even then, while lengths and bases are Hermitian.
"""

import numpy as np
from numpy.random import Generator

from ...arrays import Array, Codes

_FIRST_CAPACITY = 32
_SAFE_REMAINDER = 0.9
"""Of a squared length. If one Gram-Schmidt pass leaves this much, the new vector inherits at most a
third of the basis's own error. With less, that error can grow from one vector to the next."""


class Space:
    """The coordinates of one batch. Each lies in one band, so a bulk covariance is diagonal.

    `stored` and `work` count the entries that one replication has written to bases and read from
    them: the lazy sampler's memory and time. `is_dense` says that all p coordinates exist and
    operators are matrices.
    """

    def __init__(
        self, band_sizes: Array, bands: Codes, reps: int, rng: Generator, is_dense: bool = False
    ) -> None:
        self.band_sizes, self.bands, self.reps, self.is_dense = band_sizes, bands, reps, is_dense
        self.p = float(band_sizes.sum())
        self.stored = self.work = 0.0
        self.rng = rng
        self.probe: Array | None = None
        self._unused = band_sizes - np.bincount(bands, minlength=len(band_sizes))

    @property
    def length(self) -> int:
        return len(self.bands)

    def spread_over(self, by_band: Array, length: int) -> Array:
        """Values (..., B) for the bands, laid out so that they multiply a vector's coordinates."""
        return by_band if by_band.shape[-1] == 1 else by_band[..., self.bands[:length]]

    def gaussian(self) -> Array:
        """A fresh standard Gaussian vector. It gives each band with room one more coordinate."""
        (open_bands,) = np.nonzero(self._unused)
        known = self.rng.standard_normal((self.reps, self.length))
        rest = self.rng.chisquare(self._unused[open_bands], (self.reps, len(open_bands)))
        self._unused[open_bands] -= 1
        self.bands = np.concatenate([self.bands, open_bands])
        return np.concatenate([known, np.sqrt(rest)], axis=1)


def lengthened(vectors: Array, length: int) -> Array:
    """The same vectors, written with at least `length` coordinates."""
    if vectors.shape[-1] >= length:
        return vectors
    longer = np.zeros((*vectors.shape[:-1], length), vectors.dtype)
    longer[..., : vectors.shape[-1]] = vectors
    return longer


def added(first: Array, second: Array) -> Array:
    return lengthened(first, second.shape[-1]) + lengthened(second, first.shape[-1])


def inner(first: Array, second: Array) -> Array:
    shared = min(first.shape[-1], second.shape[-1])
    return np.vecdot(first[..., :shared].conj(), second[..., :shared])


def squared_norm(vectors: Array) -> Array:
    return np.vecdot(vectors, vectors).real


def norm(vectors: Array) -> Array:
    return np.sqrt(squared_norm(vectors))


def normalised(vectors: Array) -> Array:
    """Unit vectors; a zero vector stays zero."""
    lengths = norm(vectors)[..., None]
    return vectors / np.where(lengths > 0, lengths, 1)


def inner_with_each(stack: Array, vector: Array) -> Array:
    """A vector's inner products (reps, m) with a stack (reps, m, length)."""
    shared = min(stack.shape[-1], vector.shape[-1])
    if len(stack) == 1:  # one large product is far quicker than many small ones
        return vector[:, :shared] @ stack[0, :, :shared].T
    return (stack[..., :shared] @ vector[:, :shared, None])[..., 0]


def combination(coefficients: Array, stack: Array) -> Array:
    """The vector that has these coefficients (reps, m) on a stack (reps, m, length)."""
    if len(stack) == 1:
        return coefficients @ stack[0]
    return (coefficients[:, None] @ stack)[:, 0]


class Basis:
    """A stack of vectors that grows one at a time, in a buffer with room to spare."""

    def __init__(self, space: Space) -> None:
        self._space = space
        self._buffer = np.zeros((space.reps, _FIRST_CAPACITY, 0))
        self.count = self._length = 0

    def append(self, vector: Array) -> None:
        self._length = max(self._length, vector.shape[-1])
        if vector.dtype.kind == "c":
            self._buffer = self._buffer.astype(vector.dtype, copy=False)
        reps, rows, columns = self._buffer.shape
        if self.count == rows or self._length > columns:
            rows = max(rows, self.count * 3 // 2)
            columns = max(columns, self._length * 5 // 4 + _FIRST_CAPACITY)
            filled = self._buffer[:, : self.count]
            self._buffer = np.zeros((reps, rows, columns), filled.dtype)
            self._buffer[:, : self.count, : filled.shape[-1]] = filled
        self._buffer[:, self.count, : vector.shape[-1]] = vector
        self.count += 1
        self._space.stored += self._length

    @property
    def last(self) -> Array:
        return self._buffer[:, self.count - 1, : self._length]

    def stack(self, start: int = 0, stop: int | None = None) -> Array:
        """The vectors from `start` to `stop`. Every use reads them, and so counts as work."""
        vectors = self._buffer[:, : self.count, : self._length][:, start:stop]
        self._space.work += vectors[0].size
        return vectors

    def remove_from(self, vector: Array, start: int = 0) -> tuple[Array, Array]:
        """One Gram-Schmidt pass against the vectors from `start` on: coefficients and remainder."""
        coefficients = inner_with_each(self.stack(start), vector.conj()).conj()
        return coefficients, added(vector, combination(-coefficients, self.stack(start)))

    def split(self, vector: Array) -> tuple[Array, Array]:
        """A vector's coefficients on this orthonormal basis, and its part outside of it."""
        coefficients, outside = self.remove_from(vector)
        if (squared_norm(outside) < _SAFE_REMAINDER * squared_norm(vector)).any():
            correction, outside = self.remove_from(outside)
            coefficients += correction
        return coefficients, outside
