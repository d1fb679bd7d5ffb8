"""Training rows, sorted by domain and class, and centred."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import TypeVar

import numpy as np

from ..arrays import Array, Codes, Mask
from .scaling_bias import ScalingBias

PerRow = TypeVar("PerRow", Array, Codes, Mask)


@dataclass(frozen=True)
class Domains:
    """Domains that each have both classes, with the positive class first in each.

    A *cell* is one class of one domain. The target is the last domain, if `has_target`; a target
    with too few labels to estimate anything is not among them.
    """

    names: list[Hashable]
    counts: Array  # (K, 2)
    means: Array  # (K, 2, p)
    residuals: Array  # (n, p): each row less the mean of its cell
    n_varying: int  # p, less the features that are known to be constant
    has_target: bool = True
    pairing: Array | float = 0.0  # (K,): the share of the means' noise that cancels in mu_hat
    unmeasured: Array | float = 0.0  # (p,): the share of rows from sites without each feature
    scaling_bias: ScalingBias | None = None  # if these rows gave the features their scale

    @cached_property
    def dof(self) -> Array:
        """Each domain's degrees of freedom, (K,)."""
        return self.counts.sum(axis=1) - 2

    @property
    def mu_hat(self) -> Array:
        """The mean differences, (K, p)."""
        return self.means[:, 0] - self.means[:, 1]

    @cached_property
    def sampling(self) -> Array:
        """1/n_+ + 1/n_-, the variance of a mean difference over that of one row, (K,)."""
        return (1 / self.counts).sum(axis=1)

    @cached_property
    def slices(self) -> list[slice]:
        """Where each domain's rows are."""
        return _slices(self.counts.sum(axis=1))

    @cached_property
    def _cell_slices(self) -> list[slice]:
        return _slices(self.counts.ravel())

    @property
    def blocks(self) -> list[Array]:
        """Each domain's part of `residuals`, as a view."""
        return self.by_domain(self.residuals)

    def by_domain(self, per_row: PerRow) -> list[PerRow]:
        """Split an array with an entry for each row into a view for each domain."""
        return [per_row[rows] for rows in self.slices]

    def by_cell(self, per_row: PerRow) -> list[PerRow]:
        """Split an array with an entry for each row into a view for each cell."""
        return [per_row[rows] for rows in self._cell_slices]

    def cell_sums(self, per_row: Array) -> Array:
        """From (..., n) to the sum over each cell, (..., K, 2)."""
        sums = np.add.reduceat(per_row, [cell.start for cell in self._cell_slices], axis=-1)
        return sums.reshape(*per_row.shape[:-1], -1, 2)

    def for_rows(self, per_cell: Array) -> Array:
        """From (K, 2) to each row's entry, (n,)."""
        return per_cell.repeat(self.counts.ravel().astype(int))

    @cached_property
    def uncentring(self) -> Array:
        """For each row, how many times as far it lies from the mean of its cell's other rows."""
        return self.for_rows(self.counts / np.maximum(self.counts - 1, 1))

    def add_unmeasured(self, scatter: Array) -> None:
        """Give the pooled covariance the unit variance of each feature at the sites that lack it.

        Else the feature would seem to vary little, and be weighted far too much. A table with more
        features than rows has no such matrix, and its ridge or bulk does the same.
        """
        if len(scatter) == self.residuals.shape[1]:
            scatter.flat[:: len(scatter) + 1] += self.unmeasured

    def alone(self, k: int) -> "Domains":
        """Domain k as a study of its own."""
        return Domains(
            names=[self.names[k]],
            counts=self.counts[[k]],
            means=self.means[[k]],
            residuals=self.blocks[k],
            n_varying=self.n_varying,
            pairing=np.full(len(self.names), self.pairing)[[k]],
            scaling_bias=self.scaling_bias and self.scaling_bias.alone(k),
        )


def cautious_sampling(counts: Array) -> Array:
    """`Domains.sampling`, raised for a class of very few rows, whose spread is unknown too.

    Rows of real tables differ much in size. Without this, two large cases outvote every source.
    """
    return ((1 + 3 / np.maximum(counts - 1, 1)) / counts).sum(axis=-1)


def group_rows(X: Array, rows: Codes, counts: Codes, names: list[Hashable]) -> Domains:
    """Centre a float64 copy of `X[rows]`, which are in the order of the cells of `counts`."""
    residuals = X[rows].astype(float, order="C", copy=False)
    means = np.empty((counts.size, X.shape[1]))
    with np.errstate(invalid="ignore", over="ignore"):
        for mean, place in zip(means, _slices(counts.ravel())):
            cell = residuals[place]
            mean[:] = np.ones(len(cell)) @ cell / len(cell)
            cell -= mean
    by_domain = means.reshape(len(names), 2, -1)
    return Domains(names, counts.astype(float), by_domain, residuals, X.shape[1])


def numbered_domains(X: Array, positive: Mask, domain: Codes) -> Domains:
    """Centre rows whose domains are numbered from zero, the target last, and have both classes."""
    cells = 2 * domain + ~positive
    counts = np.bincount(cells).reshape(-1, 2)
    return group_rows(X, np.argsort(cells, kind="stable"), counts, list(range(len(counts))))


def _slices(sizes: Array | Codes) -> list[slice]:
    return [slice(*ends) for ends in pairwise(accumulate(map(int, sizes.tolist()), initial=0))]
