"""What a pilot shows of the sites' signals, in a few bands of the spectrum.

The ridge path has held-out estimates of mu_k' Q mu_l. The difference W of two neighbouring Q is a
filter that passes the eigenvalues near their ridges, so each mu_k' W mu_l measures one band. Being
held out, these estimates stay unbiased on skewed, sparse and heavy-tailed rows.
"""

from dataclasses import dataclass

import numpy as np

from ...arrays import Array
from ...classifiers.domains import Domains
from ...classifiers.ridge.path import RidgePath
from ...generated import planning_formulas as formulas
from .spectrum import Spectrum

_SHARING_ROUNDS = 5
_LEAST_NOISE = 1e-9
_UNSEEN = 1e12
"""The relative noise of a target that has too few labels for a mean difference."""


@dataclass(frozen=True)
class Bands:
    """For B bands, T levels of the spectrum, and K sites of which the last is the target."""

    filters: Array  # (B, T): what a unit of signal at each level adds to a band
    dimensions: Array  # (B,): how many independent coordinates a band is worth
    gram: Array  # (B, K, K): the products of the sites' mean differences
    noise: Array  # (B, K): what sampling adds to the diagonal of `gram`

    def merged(self, weights: Array) -> "Bands":
        """The bands of weighted means of the sites, with one row of `weights` for each mean."""
        gram, noise = weights @ self.gram @ weights.T, self.noise @ (weights**2).T
        return Bands(self.filters, self.dimensions, gram, noise)


def pooled_traces(path: RidgePath, domains: Domains) -> Array:
    """The held-out estimate of tr(Q Sigma) at each ridge."""
    return np.average(path.noise.sum(axis=-1) / domains.sampling, axis=1, weights=domains.dof)


def measure_bands(path: RidgePath, domains: Domains, spectrum: Spectrum) -> Bands:
    """Every second ridge of the path is the edge of a band."""
    ridges, (levels, counts) = path.ridges[::2], spectrum
    model = spectrum.arguments(domains.dof.sum())
    per_level = formulas.ridge_limits(rho=ridges[:, None], signal=np.eye(len(levels)), **model)[0]
    filters = _differences(per_level)
    traces = filters @ (counts * levels)
    shared = counts.sum() * formulas.shared_noise(rho=ridges[:, None], other=ridges, **model)
    dimensions = _dimensions(_differences(_differences(shared).T) / np.outer(traces, traces))

    # Rows that are not normal change a filter's gain, which its held-out noise shows.
    least = _LEAST_NOISE * traces
    gains = np.maximum(_differences(pooled_traces(path, domains)[::2]), least) / traces
    noise = _differences(path.noise[::2].sum(axis=-1))
    noise = np.maximum(noise, np.outer(least, domains.sampling)) * (1 - domains.pairing)
    signals = _differences(path.signals[::2])
    gram = (signals + signals.mT) / 2 + noise[..., None] * np.eye(len(domains.names))
    if not domains.has_target:
        gram, noise = np.pad(gram, [(0, 0), (0, 1), (0, 1)]), np.c_[noise, _UNSEEN * traces]
    return Bands(filters * gains[:, None], dimensions, gram, noise)


def _differences(by_ridge: Array) -> Array:
    """From each ridge to the next. The last band has all that lies above the last ridge."""
    return -np.diff(by_ridge, axis=0, append=0)


def _dimensions(overlap: Array) -> Array:
    """Bands overlap, so they share their coordinates out, and none is counted twice.

    `overlap` is half the covariance of the bands' relative noise. Weighted by the result, their
    sum has the variance of a chi-square with that many degrees of freedom.
    """
    dimensions = 1 / overlap.diagonal()
    for _ in range(_SHARING_ROUNDS):
        dimensions = dimensions / (np.abs(overlap) @ dimensions)
    return dimensions * dimensions.sum() / (dimensions @ overlap @ dimensions)
