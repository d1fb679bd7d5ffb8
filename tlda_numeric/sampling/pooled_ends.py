"""The ends of the spectrum of the pooled sample covariance, for the lazy sampler.

Where the domains' covariances differ, the pooled S is a weighted sum of their own samples, and
Lanczos's iteration on that sum gives its outliers exactly at any p.

An eigenvector at the edge of the bulk takes about 8 p^(1/3) steps. It meets any given vector only
to the order p^(-1/2), and in the same way as its neighbours do. So at a large p a mixture of those
neighbours stands in for it: the Ritz vector after fewer steps from a Gaussian start, with the
outliers set aside. That changes a term of the order 1/p by a small share. This is the one draw that
is not exact in law. Its eigenvalue is not reported, and a form that needs it asks for it `whole`.
"""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..scenario import Population
from .design import Design, Need
from .linear_algebra import krylov
from .linear_algebra.operators import Explicit, Operator
from .linear_algebra.space import added, lengthened
from .pooled_outliers import clearances

_EDGE_STEPS = 8  # times p^(1/3), for an exact eigenvector
_FEWEST_STEPS, _STEPS_A_VECTOR = 24, 8
_SHARE_OF_SPREAD = 0.01  # by which a stand-in may change an overlap, relative to p^(-1/2)
_CLEAR = 0.05  # an outlier with this clearance takes a few hundred steps at most


class _End(NamedTuple):
    """`outliers` counts those to be found, which may be more than are `wanted`."""

    wanted: int
    outliers: int
    steps: float  # for stand-ins


def draw_ends(
    samples: Sequence[Operator], population: Population, design: Design, need: Need
) -> tuple[Array, Array]:
    """The eigenvalues (reps, e), in decreasing order, and their vectors (reps, e, length)."""
    space, shares = samples[0].space, design.dof / design.dof.sum()

    def pooled(vector: Array) -> Array:
        return reduce(added, [share * sample(vector) for share, sample in zip(shares, samples)])

    top, bottom = (_end(population, design.p, side, n) for side, n in zip((1, -1), need[:2]))
    steps = max(top.steps, bottom.steps)
    is_exact = need.whole or not 0 < steps < _EDGE_STEPS * np.cbrt(min(design.p, design.dof.sum()))
    n_top, n_bottom = (max(end.outliers, is_exact * end.wanted) for end in (top, bottom))
    start = space.rng.standard_normal((space.reps, len(population.spike_span)))
    values, vectors = krylov.end_eigenpairs(
        pooled, start @ population.spike_span, n_top, n_bottom, space, design.tolerance
    )
    if not is_exact:
        # The mean of the eigenvalues above zero lies within the bulk.
        inside = population.averaged.sigma2 * max(1, population.pooled_gamma)
        moved = Explicit(space, np.zeros((1, 1)), (inside - values)[..., None] * vectors, vectors)
        more = max(top.wanted - n_top, 0), max(bottom.wanted - n_bottom, 0)
        _, stand_ins = krylov.end_eigenpairs(
            lambda x: added(pooled(x), moved(x)), space.gaussian(), *more, space, np.inf, int(steps)
        )
        vectors = lengthened(vectors, stand_ins.shape[-1])
        vectors = np.hstack([vectors[:, :n_top], stand_ins, vectors[:, n_top:]])
        values = np.insert(values, [n_top] * sum(more), np.nan, axis=1)
    ranks = np.r_[: need.n_top, -need.n_bottom : 0]
    return values[:, ranks], vectors[:, ranks]


def _end(population: Population, p: int, side: int, wanted: int) -> _End:
    if not wanted:
        return _End(0, 0, 0)
    clearance = clearances(population, side)
    # From one start, the twin of a tied outlier emerges late. A weaker outlier would be taken for
    # it, unless that is waited for as well.
    outliers = int((clearance > np.clip(clearance[wanted - 1] / 4, 0, _CLEAR)).sum())
    if outliers >= wanted:
        return _End(wanted, outliers, 0)
    # A spike at the clearance c has the overlap 1 / (p c^2) with an eigenvector at the edge, and
    # m steps miss a share (pi / (m c))^2 of that.
    with np.errstate(divide="ignore"):
        resolving = np.pi / np.abs(clearance).min() ** 2 / np.sqrt(_SHARE_OF_SPREAD * np.sqrt(p))
    steps = max(resolving, _FEWEST_STEPS) + _STEPS_A_VECTOR * (wanted - outliers)
    return _End(wanted, outliers, steps)
