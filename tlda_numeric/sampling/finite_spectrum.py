"""Give each of p dimensions an eigenvalue of a scenario's spectrum.

The dimensions take the spectrum's quantiles, so at a list's own p they are the list. For example,
the eigenvalues 1, 2, 3 and 4 get two dimensions each at p = 8, and only 1 and 3 get one at p = 2.
"""

from dataclasses import replace

import numpy as np

from ..arrays import Array, Mask
from ..scenario import Population, Spectrum


def at_dimension(population: Population, spectrum: Spectrum, p: int) -> tuple[Population, Array]:
    """The population in coordinates of its eigenvectors at this p, and the size of each band.

    The span of the spikes comes first. At a multiple of a list's own p it takes the places of the
    eigenvalues nearest to the base level; at any other p the spectrum fills what it leaves.
    """
    span, (levels, shares, signal) = population.spike_span, spectrum.table
    # A node that holds much of the signal must get a dimension, however small its share.
    needed = signal * (p - len(span)) >= 2
    displaced = len(span) if not spectrum.shares and p % len(spectrum.eigenvalues) == 0 else 0
    sizes = _rounded_sizes(shares, p - len(span) + displaced, needed)
    nearest_first = np.argsort(np.abs(np.log(levels)), kind="stable")
    spare = np.cumsum((sizes - needed)[nearest_first])
    sizes[nearest_first] -= np.diff(np.minimum(spare, displaced), prepend=0)
    if spectrum.signal:
        signal = _moved_to_nearest(signal, np.log(levels), sizes > 0)
    else:
        signal = sizes / sizes.sum()

    # The ends stay, even if empty, so that each spike stays on its side of the spectrum.
    kept = (sizes > 0) & (levels != 1)
    kept[[0, -1]] = levels[[0, -1]] != 1
    rows = np.r_[np.flatnonzero(levels == 1), np.flatnonzero(kept)]
    sizes, signal = sizes[rows].astype(float), signal[rows]
    sizes[0] += len(span)
    (with_signal,) = np.nonzero(signal)
    along_spikes, rest = population.signal_parts(population.mu_bar)
    no_spike = [(0, 0), (0, 0), (0, len(with_signal))]
    return replace(
        population,
        mu_bar=np.r_[along_spikes, np.sqrt(rest * signal[with_signal])],
        directions=np.pad(population.directions @ span.T, no_spike),
        shares=sizes / p,
        levels=np.broadcast_to(levels[rows], (len(population.sigma2), len(rows))),
        frame_bands=np.r_[np.zeros(len(span), int), with_signal],
    ), sizes


def _rounded_sizes(shares: Array, p: int, needed: Mask) -> np.ndarray:
    """Whole sizes that sum to p. A `needed` band that rounds to nothing takes from a neighbour."""
    reserved = np.cumsum(needed)
    running = np.cumsum(shares, dtype=np.longdouble)
    ends = np.floor(running / running[-1] * p + 0.5).astype(np.int64)
    free_ends = np.maximum.accumulate(np.clip(ends - reserved, 0, p - reserved[-1]))
    return np.diff(free_ends + reserved, prepend=0)


def _moved_to_nearest(signal: Array, logs: Array, is_present: Mask) -> Array:
    """The signal of each band with no dimension goes to the nearest band that has one."""
    (present,) = np.nonzero(is_present)
    borders = (logs[present][1:] + logs[present][:-1]) / 2
    return np.bincount(present[borders.searchsorted(logs)], signal, len(signal)).astype(float)
