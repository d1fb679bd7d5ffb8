"""Estimate sigma^2 and the spikes, which the paper leaves to two citations.

An eigenvalue counts as a spike if a Tracy-Widom test at 1% puts it outside the bulk. The tests,
the strengths and sigma^2 depend on one another, through ell_j = sigma^2 theta(lambda_j) and
tr S = sigma^2 (p + sum lambda_j), so they are iterated together.
"""

from collections.abc import Sequence

import numpy as np

from ..arrays import Array
from ..generated import formulas
from .summaries import SampleSpectrum, Spectra, Summary

_TRACY_WIDOM_99 = 2.0234
_MAX_STEPS = 50


def estimate_spectra(summary: Summary, n_spikes: tuple[int, int] | None = None) -> Spectra:
    """Estimate every covariance of `summary`, among the eigenpairs that it holds.

    `n_spikes` prescribes the numbers of upper and lower spikes. One that ends inside the bulk is
    dropped even so: it has no strength, and its overlap a_j would be zero.
    """
    fits = [
        estimate_spikes(S.eigenvalues, S.n_top, S.trace, summary.p, S.dof, n_spikes)
        for S in summary.covariances
    ]
    gamma = [summary.p / S.dof for S in summary.covariances]
    return padded_spectra(fits, summary.covariances, gamma)


def estimate_spikes(
    eigenvalues: Array,
    n_top: int,
    trace: Array,
    p: float,
    dof: float,
    n_spikes: tuple[int, int] | None = None,
    sigma2: float | None = None,
) -> tuple[Array, Array]:
    """sigma^2, unless it is given, and a strength for each eigenvalue: zero if it is no spike."""
    gamma, count = p / dof, eigenvalues.shape[-1]
    place = np.arange(count)
    upper, lower = place < n_top, (place >= n_top) & (gamma < 1)
    if n_spikes is None:
        floor, ceiling = bulk_limits(p, dof)
    else:
        upper, lower = upper & (place < n_spikes[0]), lower & (place >= count - n_spikes[1])
        floor, ceiling = formulas.bulk_edges(gamma=gamma)

    def strengths(level: Array) -> Array:
        ratio = eigenvalues / level[..., None]
        outside = upper & (ratio > ceiling) | lower & (ratio < floor)
        return np.where(outside, formulas.spike_strength(eigenvalue=ratio, gamma=gamma), 0.0)

    level = np.asarray(trace / p if sigma2 is None else np.full(np.shape(trace), sigma2))
    spikes = strengths(level)
    for _ in range(_MAX_STEPS if sigma2 is None else 0):
        # The trace equation with the outliers taken out of both sides, so that large ones cancel.
        outliers = np.where(spikes != 0, eigenvalues, 0.0).sum(-1)
        bulk_size = np.maximum(p + spikes.sum(-1) - outliers / level, 1)
        previous, level = level, np.asarray((trace - outliers) / bulk_size)
        spikes = strengths(level)
        if np.all(np.abs(level - previous) <= 1e-10 * level):
            break
    return level, spikes


def bulk_limits(p: float, dof: float) -> tuple[Array, Array]:
    """The values, over sigma^2, that the ends of a spectrum without spikes pass once in 100.

    Centring and scaling are from Zongming Ma, "Accuracy of the Tracy-Widom limits for the extreme
    eigenvalues in white Wishart matrices", which tests the lower end on the log scale.
    """
    rows, columns = np.sqrt(dof - 0.5), np.sqrt(p - 0.5)
    wide, narrow = rows + columns, rows - columns
    ceiling = wide**2 + _TRACY_WIDOM_99 * wide * np.cbrt(1 / rows + 1 / columns)
    if narrow <= 0:
        return np.zeros(()), ceiling / dof
    spread = np.cbrt(1 / columns - 1 / rows) / narrow
    # The expansion in `spread` fails when p is within a few of dof; no test is then possible.
    floor = narrow**2 * np.exp(spread**2 / 8 - _TRACY_WIDOM_99 * spread) if spread < 1 else 0.0
    return np.asarray(floor / dof), ceiling / dof


def padded_spectra(
    fits: Sequence[tuple[Array, Array]],
    covariances: Sequence[SampleSpectrum],
    gamma: Sequence[float],
) -> Spectra:
    """Stack each covariance's sigma^2 and strengths, with one strength for each eigenvector."""
    *batch, _, dim = covariances[0].eigenvectors.shape
    used = [np.any(spikes != 0, axis=tuple(range(len(batch)))) for _, spikes in fits]
    shape = (*batch, len(fits), max(int(mask.sum()) for mask in used))
    strengths, vectors = np.zeros(shape), np.zeros((*shape, dim))
    for c, ((_, spikes), S, mask) in enumerate(zip(fits, covariances, used)):
        strengths[..., c, : mask.sum()] = spikes[..., mask]
        vectors[..., c, : mask.sum(), :] = S.eigenvectors[..., mask, :]
    sigma2 = np.stack([level for level, _ in fits], axis=-1)
    return Spectra(sigma2, strengths, vectors, np.array(gamma, float))
