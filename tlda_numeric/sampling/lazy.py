"""The lazy sampler: Gaussian samples that are drawn only where a form looks, at any p.

The scatter matrix of nu Gaussian rows is W = B B', with B Bartlett's triangle in any orthonormal
basis x_1, x_2, ... The basis may be chosen on the way, since what has not been seen of W is again
Wishart. So each product W z takes the new part of z as the next x, and draws one more column of B:

    b_t = chi(nu - t + 1) x_t + (a fresh Gaussian vector, less its parts along x_1 ... x_t).

Later columns are orthogonal to x_1 ... x_t, and so to z: the columns so far give W z exactly. For
example, the first product is W x_1 = b_1 (b_1' x_1), and x_1' W x_1 is chi^2(nu), as it must be.

No limit formula enters, and the cost depends on the number of products, not on p. The idea is that
of Y. M. Lu, "Householder Dice", arXiv:2101.07464.
"""

import numpy as np
from numpy.random import Generator

from ..arrays import Array
from ..rules.summaries import SampleSpectrum, Summary
from ..scenario import Population
from . import pooled_ends
from .design import Design, Draw, class_means
from .linear_algebra import bulks, krylov
from .linear_algebra.copies import CopiedSpace
from .linear_algebra.operators import Explicit, Operator
from .linear_algebra.space import (
    Basis,
    Space,
    added,
    combination,
    inner_with_each,
    lengthened,
    norm,
    normalised,
)

_ALREADY_SEEN = 1e-13  # a new part this small, relative to its vector, is rounding error


class LazyWishart:
    """W = Z'Z, for a matrix Z with `dof` rows of p standard Gaussians."""

    def __init__(self, space: Space, dof: float) -> None:
        self._space, self._dof = space, dof
        self._axes, self._columns = Basis(space), Basis(space)

    def __call__(self, vector: Array) -> Array:
        if vector.dtype.kind == "c":  # W is real, and so are its axes
            parts = [np.ascontiguousarray(part) for part in (vector.real, vector.imag)]
            real, imaginary = (self._times(part, norm(vector)) for part in parts)
            return added(real, np.asarray(1j * imaginary))
        return self._times(vector, norm(vector))

    def _times(self, vector: Array, size: Array) -> Array:
        if self._axes.count < min(self._dof, self._space.p):
            self._reveal_along(vector, size)
        return combination(inner_with_each(self._columns.stack(), vector), self._columns.stack())

    def _reveal_along(self, vector: Array, size: Array) -> None:
        space, axes = self._space, self._axes
        _, unseen = axes.split(vector)
        is_new = norm(unseen) > _ALREADY_SEEN * size
        if not is_new.any():
            return
        if not is_new.all():  # the batch moves in step, and any new axis is a valid choice
            _, spare = axes.split(space.gaussian())
            unseen = np.where(is_new[:, None], lengthened(unseen, space.length), spare)
        length = np.sqrt(space.rng.chisquare(self._dof - axes.count, (space.reps, 1)))
        axes.append(normalised(unseen))
        _, column = axes.remove_from(space.gaussian())
        self._columns.append(column + length * lengthened(axes.last, space.length))


class LazyCovariance(Operator):
    """S = L W L' / dof, for a root L with L L' = Sigma."""

    def __init__(self, root: Explicit, scale: Array, dof: float) -> None:
        self.space, self._root, self._dof = root.space, root, dof
        self._scatter = LazyWishart(self.space, dof)
        self._transpose = Explicit(
            self.space, bulks.transposed(root.diagonal), root.right, root.left
        )
        self.scale = scale
        rank = self.space.p * root.diagonal.any(axis=1).mean()
        if bulks.is_block(root.diagonal) and rank < self.space.p:
            self.singular_roots = [root.diagonal[0]]
        if dof < rank:  # evening out the levels would smear the eigenvalue 0
            mean = bulks.mean_size(self.space, scale) if bulks.is_block(scale) else scale.mean()
            self.scale = Explicit.multiple(self.space, mean).diagonal
        self.has_range_of_scale = bulks.is_block(self.scale)

    def __call__(self, vector: Array) -> Array:
        return self._root(self._scatter(self._transpose(vector))) / self._dof

    def matrix(self) -> Array:
        raise NotImplementedError("a lazy sample covariance is never drawn whole")


def draw(design: Design, reps: int, rng: Generator) -> Draw:
    population, K = design.population.in_own_span(), len(design.counts)
    if population.matrices is None:
        space = Space(design.band_sizes, population.frame_bands, reps, rng)
        roots = [_root(population, c, space) for c in range(len(design.dof))]
        scales = [root.diagonal**2 for root in roots]
    else:
        space = CopiedSpace(design.p, len(population.mu_bar), reps, rng)
        roots = [Explicit(space, root[None]) for root in design.matrix_roots]
        scales = [Explicit.on_each_copy(space, matrix).scale for matrix in population.matrices]
    samples = tuple(map(LazyCovariance, roots, scales, design.dof))

    is_random = population.fixed_deviations is None
    white_deviations = [space.gaussian() if is_random else np.zeros((reps, 0)) for _ in range(K)]
    mean_noises = [
        root(space.gaussian()) / np.sqrt(count)
        for c, root in enumerate(roots)
        for count in design.counts[design.domains_of(c)].ravel()
    ]
    needs = list(design.needs)
    ends = [
        krylov.end_eigenpairs(sample, start[None], *need[:2], space, design.tolerance)
        for sample, start, need in zip(samples, population.directions.sum(axis=1), needs)
    ]
    if design.pooled is not None:
        needs.append(design.pooled)
        ends.append(pooled_ends.draw_ends(samples, population, design, design.pooled))

    def stacked(vectors: list[Array]) -> Array:
        return np.stack([lengthened(vector, space.length) for vector in vectors], axis=1)

    delta = population.deviations(stacked(white_deviations), design.p)
    means = class_means(population, delta, stacked(mean_noises).reshape(reps, K, 2, -1))
    no_trace = np.full(reps, np.nan)
    spectra = tuple(
        SampleSpectrum(dof, no_trace, values, lengthened(vectors, space.length), need.n_top)
        for dof, (values, vectors), need in zip([*design.dof, design.dof.sum()], ends, needs)
    )
    summary = Summary(design.p, design.counts, means, spectra[: len(samples)])
    pooled = design.pooled and spectra[-1]
    return Draw(summary, population, delta, space, samples, design.tolerance, pooled)


def _root(population: Population, covariance: int, space: Space) -> Explicit:
    """Sigma^(1/2). The spikes lie in the base band, where the level is 1."""
    sigma, directions = np.sqrt(population.sigma2[covariance]), population.directions[covariance]
    stretch = sigma * (np.sqrt(1 + population.spikes[covariance]) - 1)
    diagonal = sigma * np.sqrt(population.levels[covariance])
    return Explicit(space, diagonal[None], (stretch[:, None] * directions)[None], directions[None])
