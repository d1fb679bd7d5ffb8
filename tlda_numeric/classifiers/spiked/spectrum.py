"""The spiked model of one covariance of real rows, from whatever the user has given of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

from ...arrays import Array
from ...generated import formulas
from ...rules.eigen import Decomposition, smaller_scatter
from ...rules.spectrum_estimation import estimate_spikes
from ...rules.summaries import SampleSpectrum
from ..domains import Domains

MOST_SPIKES = 20
"""The most that are looked for at each end; the theory holds their number fixed as p grows."""


@dataclass(frozen=True)
class Spectrum:
    """A fitted covariance sigma2 (I + sum spike v v'), equation (4) or (18)."""

    sigma2: float
    spikes: Array  # decreasing
    eigenvalues: Array  # all of the sample's above zero, decreasing
    p: int  # the number of features, less constant and collinear ones
    gamma: float  # p over the degrees of freedom

    @property
    def n_spikes(self) -> tuple[int, int]:
        """The numbers of upper and lower spikes."""
        return int((self.spikes > 0).sum()), int((self.spikes < 0).sum())


def fit_spectrum(
    domains: Domains,
    n_spikes: Sequence[int] | None,
    spikes: ArrayLike | None,
    sigma2: float | None,
) -> tuple[Spectrum, SampleSpectrum]:
    """The model, and the sample's eigenpair for each of its spikes. None means "estimate it"."""
    if sigma2 is not None and not (isinstance(sigma2, Real) and 0 < float(sigma2) < np.inf):
        raise ValueError(f"sigma2 must be a positive number; got {sigma2!r}")
    if n_spikes is not None and spikes is not None:
        raise ValueError("give n_spikes or spikes, not both: the strengths say how many there are")
    dof, p = domains.dof.sum(), domains.n_varying
    scatter = smaller_scatter(domains.residuals, dof)
    domains.add_unmeasured(scatter)
    decomposition = Decomposition(domains.residuals, dof, scatter)
    values, trace = decomposition.eigenvalues, decomposition.trace
    # With rows to spare, a null eigenvalue is a redundant column, not a lower spike.
    p = len(values) if dof >= p else p
    if spikes is None:
        level, strengths = _estimated(values, trace, p, dof, n_spikes, sigma2)
    else:
        strengths = _checked_spikes(spikes, len(values))
        level = trace / (p + strengths.sum()) if sigma2 is None else np.asarray(sigma2)
        strengths = strengths[formulas.overlap(lambda_j=strengths, gamma=p / dof) > 0]
    spectrum = Spectrum(float(level), strengths, values, p, float(p / dof))
    return spectrum, decomposition.ends(*spectrum.n_spikes)


def _estimated(
    values: Array,
    trace: Array,
    p: int,
    dof: float,
    n_spikes: Sequence[int] | None,
    sigma2: float | None,
) -> tuple[Array, Array]:
    counts = None if n_spikes is None else _checked_counts(n_spikes, len(values))
    if counts is None:
        n_top = n_bottom = min(MOST_SPIKES, (len(values) + 1) // 4)
    else:
        n_top, n_bottom = counts
    ends = np.concatenate([values[:n_top], values[len(values) - n_bottom :]])
    level, spikes = estimate_spikes(ends, n_top, trace, p, dof, counts, sigma2)
    return level, spikes[spikes != 0]


def _checked_counts(n_spikes: Sequence[int], rank: int) -> tuple[int, int]:
    counts = tuple(n_spikes) if np.iterable(n_spikes) else ()
    if len(counts) != 2 or not all(isinstance(n, Integral) and int(n) >= 0 for n in counts):
        raise ValueError(f"n_spikes must be two counts, upper and lower; got {n_spikes!r}")
    _check_room(sum(counts), rank)
    return counts[0], counts[1]


def _checked_spikes(spikes: ArrayLike, rank: int) -> Array:
    strengths = np.asarray(spikes, float)
    if strengths.ndim != 1 or not np.all(np.isfinite(strengths) & (strengths > -1)):
        raise ValueError(f"spikes must be a list of finite strengths above -1; got {spikes!r}")
    _check_room(len(strengths), rank)
    return np.sort(strengths)[::-1]


def _check_room(count: int, rank: int) -> None:
    if count >= rank:
        raise ValueError(f"{count} spikes leave no bulk in a covariance of rank {rank}")
