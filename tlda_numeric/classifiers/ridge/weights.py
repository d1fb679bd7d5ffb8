"""Weigh the domains and the ridges of a `RidgePath`.

At each ridge the weights are w = A^-1 u of Corollary 1. Both sides follow from the K x K matrix of
the signals mu_k' Q mu_l: u is its column for the target, and A is the matrix plus each domain's
noise. Its estimates are noisy, so they are shrunk to the form that Assumption 2 gives them.

For example, alike sites have one value kappa in every entry, and are then pooled by their sizes.
A source with flipped labels has -kappa in its row. If that is significant, it is subtracted.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, softmax

from ...arrays import Array
from ...rules.shrinkage import beyond_noise, positive_mean, positive_part
from ...rules.weights import best_weights
from ..domains import Domains, cautious_sampling
from .path import RidgePath

# Pooling is tested at every ridge, and the average favours a ridge where it happens to fail.
_LEVEL = 0.01
SOURCES_WORTH = 10
"""The most precision, 1 / sampling, that the sources add to the choice of a ridge: 20 + 20 rows."""


@dataclass(frozen=True)
class Blend:
    """One direction from a path, whose scores have a variance of about one."""

    weights: Array  # (L, K)
    ridge: float  # the geometric mean of the ridges, as they were weighted
    disagreement: float  # the p-value of "the domains share no signal"
    kept: Array  # (K + 1,): the share of the separation without each domain, then without sources


@dataclass(frozen=True)
class _Signals:
    """For each ridge, the shrunk estimate of mu_k' Q mu_l."""

    matrix: Array  # (L, K, K)
    assumed: Array  # (L, K, K): its part of the form kappa + alpha^2 I
    shared: Array  # (L,): kappa
    shared_z: Array  # (L,): the unshrunk kappa over its standard error


def blend(path: RidgePath, domains: Domains) -> Blend:
    """Take the best weights at each ridge, and average the ridges by their posterior."""
    K = len(domains.names)
    signals = _shrunk((path.signals + path.signals.mT) / 2, _entry_variances(path, domains))
    # Beside a huge signal the noise would be lost in rounding, and A would be singular.
    noise = np.maximum(path.noise.sum(axis=-1), 1e-12 * np.linalg.diagonal(signals.matrix))
    noise = noise[..., None] * np.eye(K)
    if domains.has_target:
        u, A = signals.matrix[:, -1], signals.matrix + noise
    else:  # nothing says which source the target is like, so it has the shared signal alone
        u, A = np.outer(signals.shared, np.ones(K)), signals.assumed + noise
    weights = _unit(best_weights(u, A)[:, None], path.variance)[:, 0]
    separations = np.vecdot(u, weights)

    # A separation D would raise the log-likelihood of rows by D^2 times half their precision.
    precisions = 1 / domains.sampling
    own_precision = precisions[-1] * domains.has_target
    precision = own_precision + min(precisions.sum() - own_precision, SOURCES_WORTH)
    posterior = softmax(np.log(path.prior) + precision * separations**2 / 2)

    separation = posterior @ separations
    target_only = np.tile(np.eye(K)[-1] * domains.has_target, (len(A), 1, 1))
    reduced = np.concatenate([_without_each(weights, A), target_only], axis=1)
    left = posterior @ np.vecdot(u[:, None], _unit(reduced, path.variance))
    return Blend(
        weights=weights * posterior[:, None],
        ridge=float(np.exp(posterior @ np.log(path.ridges))),
        disagreement=float(ndtr(-path.prior @ signals.shared_z)),
        kept=left / separation if separation > 0 else np.ones(K + 1),
    )


def _without_each(weights: Array, A: Array) -> Array:
    """In row k, the best weights if domain k must have none, (L, K, K)."""
    inverse = np.linalg.inv(A)
    changes = inverse * (weights / np.linalg.diagonal(inverse))[..., None]
    return (weights[:, None] - changes) * (1 - np.eye(A.shape[-1]))


def _unit(weights: Array, variance: Array) -> Array:
    """Scale each set of weights, (L, sets, K), so that its score has unit variance."""
    deviation = np.sqrt(np.maximum(np.vecdot(weights @ variance, weights), 0))[..., None]
    return np.divide(weights, deviation, out=np.zeros_like(weights), where=deviation > 0)


def _entry_variances(path: RidgePath, domains: Domains) -> Array:
    """The sampling variance of each mu_hat_k' Q mu_hat_l, (L, K, K)."""
    noise, sampling = path.noise.sum(axis=-1), domains.sampling
    precision = 1 / sampling
    pooled_trace = (noise / sampling) @ precision / precision.sum()
    relative = noise / pooled_trace[:, None]
    # Noise meets noise in every direction, even where a mean difference happens to vanish.
    own = np.maximum(np.linalg.diagonal(path.variance), 1e-12 * noise)
    one_way = relative[:, :, None] * own[:, None]
    caution = cautious_sampling(domains.counts) / sampling
    return (one_way + one_way.mT) / 2 * (1 + np.eye(len(sampling))) * np.outer(caution, caution)


def _shrunk(seen: Array, variances: Array) -> _Signals:
    """Start from kappa + alpha^2 I with kappa > 0; alpha^2 and the rest count only beyond noise."""
    K = seen.shape[-1]
    if K == 1:
        matrix = positive_mean(seen, np.sqrt(variances))
        return _Signals(matrix, matrix, matrix.ravel(), (seen / np.sqrt(variances)).ravel())
    same = np.eye(K)

    def average(entries: Array) -> tuple[Array, Array]:
        precision = entries / variances
        total = precision.sum(axis=(1, 2), keepdims=True)
        return (precision * seen).sum(axis=(1, 2), keepdims=True) / total, 1 / total

    kappa, kappa_variance = average(np.triu(1 - same))
    diagonal, diagonal_variance = average(same)
    alpha2 = diagonal - kappa
    misfit = np.triu((seen - kappa - alpha2 * same) ** 2 / variances).sum(axis=(1, 2))
    alpha2 = np.maximum(alpha2, 0)
    alpha2 *= beyond_noise(alpha2**2 / (kappa_variance + diagonal_variance), 1, _LEVEL)
    shared = positive_mean(kappa, np.sqrt(kappa_variance))
    assumed = shared + alpha2 * same

    departure = beyond_noise(misfit, K * (K + 1) / 2 - 2, _LEVEL)[:, None, None]
    matrix = positive_part(assumed + departure * (seen - assumed))
    return _Signals(matrix, assumed, shared.ravel(), (kappa / np.sqrt(kappa_variance)).ravel())
