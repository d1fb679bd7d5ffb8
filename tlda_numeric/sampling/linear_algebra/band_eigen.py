"""Chosen eigenpairs of many symmetric band matrices at once.

LAPACK takes one matrix a call, and for such small ones the call is most of the cost. Here each
NumPy operation advances the whole batch by one row.

The method is Rayleigh quotient iteration: solve (T - shift) y = x, and take y's quotient as the
next shift. That converges in a few steps, but to whichever eigenvalue is near. The solve also
counts the eigenvalues above the shift, as its positive pivots, and so brackets the wanted one.

For example, let T have the eigenvalues 5, 3 and 1, and look for the second from a guess of 4.8.
The solve finds one eigenvalue above the shift, so the wanted one is below 4.8. But y points at 5,
which is off course. So the shift steps down until the count is two, and is then bisected, until y
points at 3 and the quotients take over.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from ...arrays import Array, Codes, Mask

_RESIDUAL = 1e-12
_MAX_STEPS = 300
_FREE_STEPS = 8  # after these, every third step bisects, which rules out a cycle


class _Iterate(NamedTuple):
    """What one solve gives, for each search."""

    vector: Array  # (n, searches), of unit length
    quotient: Array
    residual: Array
    above: Codes  # how many eigenvalues exceed the shift
    approached: Codes  # the rank of the eigenvalue that the quotient moves towards


@dataclass
class _Searches:
    """The unfinished searches, each for the eigenvalue of one `rank` in one `matrix`."""

    rank: Codes  # 0 is the largest
    matrix: Codes
    shift: Array
    low: Array
    high: Array
    stride: Array  # of the next step, while one side of the bracket is still open

    def where(self, kept: Mask) -> "_Searches":
        return _Searches(*(values[kept] for values in vars(self).values()))

    def move(self, iterate: _Iterate, may_follow: Mask) -> None:
        """Narrow the brackets. Then follow the quotient if it is inside them, or else bisect."""
        is_counted, is_too_low = np.isfinite(iterate.residual), iterate.above > self.rank
        self.low = np.where(is_counted & is_too_low, self.shift, self.low)
        self.high = np.where(is_counted & ~is_too_low, self.shift, self.high)
        bisected = np.where(is_too_low, self.shift + self.stride, self.shift - self.stride)
        is_closed = np.isfinite(self.high - self.low)
        bisected[is_closed] = (self.low[is_closed] + self.high[is_closed]) / 2
        follows = may_follow & (self.low <= iterate.quotient) & (iterate.quotient <= self.high)
        self.stride[~follows] *= 2
        self.shift = np.where(follows, iterate.quotient, bisected)


def top_eigenpairs(
    diagonals: Array, guesses: Array, starts: Array, step: float, scale: float
) -> tuple[Array, Array]:
    """The largest eigenvalues (e, reps), in decreasing order, and their vectors (n, e, reps).

    `diagonals[i, d, rep]` is entry (i, i + d). `guesses` (e,), `starts` (n, e) and `step`, a
    typical error of the guesses, affect the speed alone. `scale` is the size of the matrices' bulk.
    """
    size, _, reps = diagonals.shape
    wanted = len(guesses)
    values, vectors = np.empty((wanted, reps)), np.empty((size, wanted, reps))
    rank, matrix = np.divmod(np.arange(wanted * reps), reps)
    ones = np.ones(wanted * reps)
    searches = _Searches(rank, matrix, guesses[rank], -np.inf * ones, np.inf * ones, step * ones)
    starts = starts / np.linalg.norm(starts, axis=0)
    x = starts[:, rank]

    for iteration in range(_MAX_STEPS):
        iterate = _inverse_iteration(diagonals, searches, x)
        on_course = (iterate.approached == searches.rank) & np.isfinite(iterate.residual)
        tolerance = _RESIDUAL * np.maximum(scale, np.abs(searches.shift))
        done = on_course & (iterate.residual <= tolerance)
        rank, matrix = searches.rank[done], searches.matrix[done]
        values[rank, matrix] = iterate.quotient[done]
        vectors[:, rank, matrix] = iterate.vector[:, done]
        if done.all():
            return values, vectors

        must_bisect = iteration >= _FREE_STEPS and iteration % 3 == 0
        searches.move(iterate, on_course & (not must_bisect))
        searches.shift += tolerance / 16  # on the eigenvalue itself, the last pivot would be 0
        x = iterate.vector
        x[:, ~on_course] = starts[:, searches.rank[~on_course]]
        if done.any():
            x, searches = x[:, ~done], searches.where(~done)
    raise ArithmeticError("the band eigenvalue iteration did not converge")


def _inverse_iteration(diagonals: Array, searches: _Searches, x: Array) -> _Iterate:
    """One step from the unit vectors `x`, which it overwrites."""
    with np.errstate(all="ignore"):  # a pivot of exactly 0 gives NaN, and then a bisection
        above, y = _shifted_solve(diagonals, searches.matrix, searches.shift, x)
        growth = np.sqrt(np.einsum("ib,ib->b", y, y))
        y /= growth
        cosine = np.einsum("ib,ib->b", x, y)
        x -= cosine * y
        residual = np.sqrt(np.einsum("ib,ib->b", x, x)) / growth
        quotient = searches.shift + cosine / growth
    return _Iterate(y, quotient, residual, above, approached=above - (cosine > 0))


def _shifted_solve(diagonals: Array, matrix: Codes, shift: Array, x: Array) -> tuple[Codes, Array]:
    """How many eigenvalues exceed the shift, and (T - shift)^-1 x, by T - shift = U D U'.

    Elimination runs from the last row to the first, so that it meets the spikes last: beyond the
    bulk all earlier pivots have one sign, and no pivoting is needed. The loops write in place.
    """
    size, width, batch = len(diagonals), diagonals.shape[1] - 1, len(matrix)
    # work[width + i, width + d] is entry (i, i + d); the first rows are padding.
    work = np.zeros((width + size, 2 * width + 1, batch))
    work[width:, width:] = diagonals[:, :, matrix]
    pivots = work[width:, width]
    pivots -= shift
    padded = np.concatenate([np.zeros((width, batch)), x])
    solution = padded[width:]

    # For each row i, views of what its pivot acts on, in the `width` rows before it: their entries
    # in column i, their square block, and their part of the solution. A block's lower triangle
    # spills into the left half of `work`, which is never read.
    row, offset, item = work.strides
    down_a_column = row - offset
    columns = as_strided(work[0, 2 * width], (size, width, batch), (row, down_a_column, item))
    blocks = as_strided(
        work[0, width], (size, width, width, batch), (row, down_a_column, offset, item)
    )
    earlier = as_strided(padded, (size, width, batch), (padded.strides[0], *padded.strides))

    U = np.empty((size, width, batch))
    outer, scaled = np.empty((width, width, batch)), np.empty((width, batch))
    for i in reversed(range(size)):
        column, block, before = columns[i], blocks[i], earlier[i]
        multipliers = np.divide(column, pivots[i], out=U[i])
        block -= np.multiply(multipliers[:, None], column, out=outer)
        before -= np.multiply(multipliers, solution[i], out=scaled)
    solution /= pivots
    for multipliers, before, own in zip(U, earlier, solution):
        own -= np.add.reduce(np.multiply(multipliers, before, out=scaled))
    return np.count_nonzero(pivots > 0, axis=0), solution
