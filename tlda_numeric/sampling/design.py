"""A scenario at one dimension p, and what a sampler draws for it."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..rules.linear import gaussian_error
from ..rules.summaries import SampleSpectrum, Spectra, Summary
from ..scenario import Population, Scenario
from ..scenario.assumptions import MAX_P, whole_number
from .finite_spectrum import at_dimension
from .linear_algebra.krylov import TOLERANCE
from .linear_algebra.operators import Operator
from .linear_algebra.space import Space, lengthened
from .noise import Law, gaussian


class Need(NamedTuple):
    """What a statistic needs of a sample covariance: eigenpairs at each end, or all of it."""

    n_top: int = 0
    n_bottom: int = 0
    whole: bool = False

    @property
    def eigenpairs(self) -> int:
        return self.n_top + self.n_bottom


@dataclass(frozen=True)
class Design:
    """Class sizes (K, 2), band sizes (B,), and each covariance's degrees of freedom and needs.

    `pooled` is what is needed of the pooled sample covariance, where the domains have their own.
    It is never drawn whole, and `whole` asks there for exact eigenvectors at the edge of the bulk.
    """

    population: Population
    p: int
    counts: Array
    band_sizes: Array
    dof: Array
    needs: tuple[Need, ...]
    noise: Law = gaussian
    deviations: Law = gaussian
    tolerance: float = TOLERANCE  # of the lazy sampler's iterations
    pooled: Need | None = None

    @property
    def is_gaussian(self) -> bool:
        return self.noise is gaussian and self.deviations is gaussian

    @property
    def matrix_roots(self) -> list[Array]:
        """L with L L' = each covariance matrix. Gaussian noise cannot tell which L is taken."""
        population = self.population
        return population.cholesky_factors if self.noise is gaussian else population.symmetric_roots

    def domains_of(self, covariance: int) -> range:
        return range(len(self.counts)) if len(self.dof) == 1 else range(covariance, covariance + 1)


def spike_needs(scenario: Scenario, extra: int = 0) -> tuple[Need, ...]:
    """An eigenpair for each spike of the scenario's classifier, and `extra` more at each end."""
    population, unused = scenario.population, 0
    if scenario.pooled and not scenario.has_one_covariance:
        population, unused = population.as_pooled(), scenario.K
    return (Need(),) * unused + tuple(
        Need(int((sides > 0).sum()) + extra, int((sides < 0).sum()) + extra)
        for sides in population.sides
    )


def check_has_eigenvector(population: Population, covariance: int, spike: int) -> None:
    """Raise for a spike within the range of the levels. Both indices count from 0."""
    strength, levels = population.spikes[covariance, spike], population.levels[covariance]
    if strength and not population.sides[covariance, spike]:
        raise ValueError(
            f"spike {spike + 1} of domain {covariance + 1} has no P_hat, and so no Sigma_hat: "
            f"1 + lambda = {1 + strength:g} is within the bands' levels, {levels.min():g} to "
            f"{levels.max():g}, so its eigenvalue is not at an end of the sample spectrum"
        )


def design(
    scenario: Scenario,
    p: float,
    needs: tuple[Need, ...],
    noise: Law = gaussian,
    deviations: Law = gaussian,
) -> Design:
    """Class sizes are round(p / gamma). Raises if p is too small for the scenario.

    There is a need for each covariance, and there may be a last one for their pooled sample.
    """
    p, population = whole_number("p", p, MAX_P), scenario.population
    least = max(scenario.frame, max(scenario.spike_counts) + 1)
    if scenario.spectrum:
        least = len(population.spike_span) + 1
    if scenario.matrices and p % least:
        raise ValueError(
            f"p must be a multiple of {least:,}, the size of the scenario's matrices; got {p:,}"
        )
    if p < least:
        raise ValueError(f"p = {p} is too small: the scenario's vectors need p >= {least}")
    counts = np.round(p / population.ratios)
    # A user's own problem may have a class of one row.
    for k, side in np.argwhere(counts < (1 if scenario.matrices else 2)):
        field, ratio = ("gamma_pos", "gamma_neg")[side], population.ratios[k, side]
        raise ValueError(
            f"p = {p} is too small: {field} = {ratio:g} in domain {k + 1} leaves that class "
            f"fewer than 2 rows (Assumption 4); use p >= {np.ceil(2 * ratio):.0f}"
        )
    dof = counts.sum(axis=1) - 2
    dof = dof.sum(keepdims=True) if scenario.has_one_covariance else dof
    for rank, need in zip(np.minimum([*dof, dof.sum()], p), needs):
        if need.whole and not rank:
            raise ValueError(f"p = {p} is too small: one row a class gives no sample covariance")
        if need.eigenpairs > rank:
            raise ValueError(
                f"p = {p} is too small: a sample covariance of rank {rank:.0f} cannot give "
                f"{need.eigenpairs} eigenvectors for its spikes"
            )
    if scenario.spectrum:
        population, band_sizes = at_dimension(population, scenario.spectrum, p)
    else:
        band_sizes = _band_sizes(scenario, p)
    own, pooled = needs[: len(dof)], needs[-1] if len(needs) > len(dof) else None
    return Design(population, p, counts, band_sizes, dof, own, noise, deviations, pooled=pooled)


def _band_sizes(scenario: Scenario, p: int) -> Array:
    """The base band comes first, and takes what the others leave. Signal needs one dimension."""
    sizes = [max(round(band.share * p), int(band.signal > 0)) for band in scenario.bands]
    if p - sum(sizes) < scenario.frame:
        raise ValueError(
            f"p = {p} is too small: the bands leave {max(p - sum(sizes), 0)} dimensions for the "
            f"{scenario.frame} listed coordinates; use p >= "
            f"{np.ceil((scenario.frame + len(sizes)) / float(scenario.shares[0])):.0f}"
        )
    return np.array([p - sum(sizes), *sizes], float)


def colour(white: Array, spikes: Array, directions: Array) -> None:
    """Multiply rows, in place, by the square root of I + sum spike v v'. Only the frame moves."""
    inside = white[..., : directions.shape[-1]]
    inside += (inside @ directions.T * (np.sqrt(1 + spikes) - 1)) @ directions


@dataclass(frozen=True)
class Draw:
    """A batch of samples, with the truth that only checks and scoring may read.

    The true class means are +-(mu_bar + delta)/2. `samples` holds each sample covariance that was
    needed whole, and `tolerance` is for any iteration with them. `pooled` holds the ends of the
    pooled sample covariance, if the design asked for them.
    """

    summary: Summary
    population: Population
    delta: Array  # (reps, K, dim)
    space: Space
    samples: tuple[Operator | None, ...] = ()
    tolerance: float = TOLERANCE
    pooled: SampleSpectrum | None = None

    def as_pooled(self) -> "Draw":
        """As TLDA-O sees it: with the pooled sample, and the averaged covariance for the truth."""
        if self.pooled is None:
            raise TypeError("this draw has no pooled sample covariance")
        summary = replace(self.summary, covariances=(self.pooled,))
        return Draw(summary, self.population.as_pooled(), self.delta, self.space)

    def lifted(self, vectors: Array) -> Array:
        """Vectors of the scenario's frame, in the coordinates of this draw."""
        return lengthened(vectors, self.delta.shape[-1])

    def at_spikes(self) -> tuple[Array, Array]:
        """Each spike's sample eigenvalue (reps, C, r) and eigenvector; zero if none was needed."""
        reps, _, dim = self.delta.shape
        shape = self.population.spikes.shape
        values, vectors = np.zeros((reps, *shape)), np.zeros((reps, *shape, dim))
        for c, (sample, sides) in enumerate(zip(self.summary.covariances, self.population.sides)):
            n_bottom = sample.eigenvalues.shape[-1] - sample.n_top
            upper = np.flatnonzero(sides > 0)[: sample.n_top]
            lower = np.flatnonzero(sides < 0)[::-1][:n_bottom]
            spikes = np.r_[upper, lower]
            ranks = np.r_[np.arange(len(upper)), -1 - np.arange(len(lower))]
            values[:, c, spikes] = sample.eigenvalues[:, ranks]
            vectors[:, c, spikes] = sample.eigenvectors[:, ranks]
        return values, vectors

    def known_spectra(self) -> Spectra:
        """Equations (4) and (18): the true sigma^2 and spikes on the sample eigenvectors."""
        gamma = self.summary.p / np.array([sample.dof for sample in self.summary.covariances])
        return Spectra(self.population.sigma2, self.population.spikes, self.at_spikes()[1], gamma)

    def error(self, coef: Array, intercept: Array) -> Array:
        """Equation (1) on the target, for one rule a replication."""
        population = self.population
        mu = self.lifted(population.mu_bar) + self.delta[:, -1]
        along = coef[:, : len(population.mu_bar)] @ population.directions[-1].T
        levels = self.space.spread_over(population.levels[-1], coef.shape[-1])
        variance = population.sigma2[-1] * (
            np.vecdot(coef, coef * levels) + along**2 @ population.spikes[-1]
        )
        return gaussian_error(coef, intercept, np.stack([mu, -mu], axis=1) / 2, variance)


def class_means(population: Population, delta: Array, noise: Array) -> Array:
    """The sample means (reps, K, 2, dim), from delta and the noise of each class mean."""
    half = delta / 2
    half[..., : len(population.mu_bar)] += population.mu_bar / 2
    return np.stack([half, -half], axis=2) + noise
