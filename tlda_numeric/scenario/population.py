"""A scenario in floats, as the samplers and the generated formulas read it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..arrays import Array, Codes
from .matrix_roots import cholesky_factor, symmetric_root

_SAME_SPAN = 1e-8  # directions are written to about ten digits
_CANCELLED = 1e-14  # an averaged spike this small, relative to its terms, is rounding error


class Averaged(NamedTuple):
    """sum_k pi_k Sigma_k = sigma2 (I + sum_j spike_j x_j x_j'), for the domains' shares of rows.

    There are as many spikes as all domains have together, in decreasing order. Where the rank is
    lower, zeros stand between the positive and the negative ones, with zero rows as directions.
    """

    sigma2: float
    spikes: Array  # (R,)
    directions: Array  # (R, frame)


@dataclass(frozen=True)
class Population:
    """K domains with C covariances (1 if they share one, else K), over B bands, the base first.

    The *frame* is the coordinates in which the scenario's vectors live: the listed ones, which
    are in the base band, and then one for each band that has signal. Spikes are padded with zeros.
    With a spectrum, the signal is spread over the bands only once p is known.

    With `matrices`, the frame is the first copy of their coordinates, and there is one band and no
    spike. Given mean differences are `fixed_deviations` from a shared signal of zero.
    """

    mu_bar: Array  # (frame,)
    alpha2: Array  # (K,)
    ratios: Array  # (K, 2): gamma_pos and gamma_neg
    sigma2: Array  # (C,)
    spikes: Array  # (C, r)
    directions: Array  # (C, r, frame)
    shares: Array  # (B,)
    levels: Array  # (C, B)
    frame_bands: Codes  # (frame,): the band of each coordinate
    correlation: Array | None  # (K, K), of the deviations
    matrices: Array | None = None  # (C, frame, frame)
    fixed_deviations: Array | None = None  # (K, frame)

    def __post_init__(self) -> None:
        for array in vars(self).values():
            if array is not None:
                array.flags.writeable = False

    @property
    def is_white(self) -> bool:
        return len(self.shares) == 1 and self.matrices is None

    @property
    def row_shares(self) -> Array:
        """Each domain's share of all rows, pi_k."""
        rows = (1 / self.ratios).sum(axis=1)
        return rows / rows.sum()

    @property
    def pooled_gamma(self) -> float:
        """p over the number of all rows."""
        return float(1 / (1 / self.ratios).sum())

    @cached_property
    def averaged(self) -> Averaged:
        """The covariance that pooling all domains' rows estimates."""
        if not self.is_white:
            raise ValueError(
                "the averaged covariance has spikes, and the pooled S eigenvectors for them, only "
                "if the bulk is white"
            )
        variances = self.row_shares * self.sigma2
        return Averaged(float(variances.sum()), *self.mixed_spikes(variances / variances.sum()))

    def as_pooled(self) -> "Population":
        """What TLDA-O takes the population to be: each domain has the averaged covariance."""
        sigma2, spikes, directions = (np.array([part]) for part in self.averaged)
        levels = self.levels[:1]
        return replace(self, sigma2=sigma2, spikes=spikes, directions=directions, levels=levels)

    def mixed_spikes(self, weights: Array) -> tuple[Array, Array]:
        """The spikes and directions of sum_k weight_k sum_j lambda v v', laid out as `Averaged`."""
        count = np.count_nonzero(self.spikes) * (len(weights) // len(self.spikes))
        by_covariance = weights.reshape(len(self.spikes), -1).sum(axis=1, keepdims=True)
        terms = (by_covariance * self.spikes)[self.spikes != 0]
        span, coordinates = np.linalg.qr(self.directions[self.spikes != 0].T)
        values, vectors = np.linalg.eigh(coordinates * terms @ coordinates.T)
        values, vectors = values[::-1], vectors.T[::-1] @ span.T
        (kept,) = np.nonzero(np.abs(values) > _CANCELLED * np.abs(terms).sum())
        places = np.where(values[kept] > 0, kept, kept + count - len(values))
        spikes, directions = np.zeros(count), np.zeros((count, len(self.mu_bar)))
        spikes[places], directions[places] = values[kept], vectors[kept]
        return spikes, directions

    @property
    def gamma(self) -> Array:
        """For each covariance, p over the number of its rows."""
        rows = (1 / self.ratios).sum(axis=1)
        return 1 / (rows if len(self.sigma2) > 1 else rows.sum(keepdims=True))

    @property
    def sides(self) -> Codes:
        """(C, r): +1 for a spike above all its covariance's levels, -1 below them all, else 0."""
        above = self.spikes > self.levels.max(axis=1, keepdims=True) - 1
        below = self.spikes < self.levels.min(axis=1, keepdims=True) - 1
        return above.astype(int) - below

    @cached_property
    def cholesky_factors(self) -> list[Array]:
        """One for each of the `matrices`, if there are any."""
        return [] if self.matrices is None else list(map(cholesky_factor, self.matrices))

    @cached_property
    def symmetric_roots(self) -> list[Array]:
        return [] if self.matrices is None else list(map(symmetric_root, self.matrices))

    @cached_property
    def spike_span(self) -> Array:
        """Orthonormal rows that span all spike directions: coordinate axes, if those do."""
        directions = self.directions[self.spikes != 0]
        _, lengths, axes = np.linalg.svd(directions, full_matrices=False)
        axes, (used,) = axes[lengths > _SAME_SPAN], np.nonzero(directions.any(axis=0))
        return (
            (used[:, None] == np.arange(len(self.mu_bar))) * 1.0 if len(used) == len(axes) else axes
        )

    def signal_parts(self, mu_bar: Array) -> tuple[Array, Array]:
        """A signal's coordinates in the `spike_span`, and the squared norm of the rest of it."""
        along = mu_bar @ self.spike_span.T
        rest = mu_bar - along @ self.spike_span
        return along, np.vecdot(rest, rest)

    def in_own_span(self) -> "Population":
        """With a long list of coordinates rotated into the span of the scenario's few vectors.

        Gaussian noise cannot tell the difference.
        """
        listed = np.count_nonzero(self.frame_bands == 0)
        vectors = np.vstack([self.mu_bar, self.directions.reshape(-1, len(self.mu_bar))])
        if len(vectors) >= listed or self.matrices is not None:
            return self
        short = np.hstack([np.linalg.qr(vectors[:, :listed].T).R.T, vectors[:, listed:]])
        return replace(
            self,
            mu_bar=short[0],
            directions=short[1:].reshape(*self.spikes.shape, short.shape[1]),
            frame_bands=self.frame_bands[listed - len(vectors) :],
        )

    def deviations(self, white: Array, p: float) -> Array:
        """The delta_k (..., K, dim), from independent vectors with entries of variance 1."""
        if self.fixed_deviations is not None:
            fixed = np.zeros_like(white)
            fixed[..., : len(self.mu_bar)] = self.fixed_deviations
            return fixed
        if self.correlation is not None:
            values, axes = np.linalg.eigh(self.correlation)
            values[values < 1e-14] = 0  # the root of a rounding error would not be small
            white = axes * np.sqrt(values) @ axes.T @ white
        return white * np.sqrt(self.alpha2[:, None] / p)
