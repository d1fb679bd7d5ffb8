"""The data of section 3: three domains, with a signal and spike directions drawn afresh."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from tlda_numeric import Domain, Scenario
from tlda_numeric.interface import Array, Codes, Mask, colour, linear

ALPHAS = (0.2, 0.5, 1.0)
SPIKES = (3.0, -0.8, -0.9)
TARGET = len(ALPHAS) - 1


@dataclass(frozen=True)
class Truth:
    """The population of one replication. The class means are +-mu/2, and sigma^2 is 1."""

    pooled: bool
    counts: Array  # (K, 2)
    alphas: Array  # (K,)
    spikes: Array  # (r,)
    mu_bar: Array  # (p,)
    mu: Array  # (K, p)
    directions: Array  # (K, r, p)

    def variance(self, coef: Array) -> Array:
        """coef' Sigma_K coef."""
        return np.vecdot(coef, coef) + (coef @ self.directions[-1].T) ** 2 @ self.spikes

    def error(self, coef: Array, intercept: Array) -> Array:
        """Equation (1), which is the expected error on a balanced test set."""
        means = np.stack([self.mu[-1], -self.mu[-1]]) / 2
        return linear.gaussian_error(coef, np.asarray(intercept), means, self.variance(coef))

    def scenario(self) -> Scenario:
        """The same population for the limit theory, in a basis of its few vectors."""
        p = len(self.mu_bar)
        basis, _ = np.linalg.qr(np.vstack([self.mu_bar, *self.directions]).T)
        domains = [
            Domain(p / positive, p / negative, alpha**2, 1, self.spikes, own @ basis)
            for (positive, negative), alpha, own in zip(self.counts, self.alphas, self.directions)
        ]
        return Scenario(self.mu_bar @ basis, domains, "pooled" if self.pooled else "per_domain")


@dataclass(frozen=True)
class Sample:
    """Training rows; the domains are numbered from 0, and the last is the target."""

    X: Array
    y: Mask
    domain: Codes
    truth: Truth


def draw_sample(
    rng: Generator,
    p: int,
    counts: Sequence[tuple[int, int]],
    pooled: bool,
    alphas: Sequence[float] = ALPHAS,
    spikes: Sequence[float] = SPIKES,
    signal: float = 1.0,
) -> Sample:
    """Draw a population, and from it each domain's `counts` of positive and negative rows.

    If `pooled`, the domains share their spike directions (Case 1). `signal` and `alphas` are the
    expected lengths of the shared signal and of each domain's deviation from it.
    """
    K, sizes = len(counts), np.array(counts)
    mu_bar = signal * rng.standard_normal(p) / np.sqrt(p)
    mu = mu_bar + np.array(alphas)[:, None] * rng.standard_normal((K, p)) / np.sqrt(p)
    frames, _ = np.linalg.qr(rng.standard_normal((1 if pooled else K, p, len(spikes))))
    directions = np.broadcast_to(frames.mT, (K, len(spikes), p))
    truth = Truth(pooled, sizes, np.array(alphas), np.array(spikes), mu_bar, mu, directions)

    X = rng.standard_normal((sizes.sum(), p))
    for k, rows in enumerate(np.split(X, np.cumsum(sizes.sum(axis=1))[:-1])):
        colour(rows, truth.spikes, directions[k])
        rows[: sizes[k, 0]] += mu[k] / 2
        rows[sizes[k, 0] :] -= mu[k] / 2
    y = np.repeat([True, False] * K, sizes.ravel())
    return Sample(X, y, np.repeat(np.arange(K), sizes.sum(axis=1)), truth)
