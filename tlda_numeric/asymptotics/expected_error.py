"""The error of the paper's rules at a given p, from its terms of order 1/p.

The expansion is not always to be trusted, and then no number is given. The two limits below were
set on random scenarios, as the widest under which the 90% range kept its coverage.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from ..arrays import Array, call
from ..generated import finite_p_formulas, formulas

_LEAST_SEPARATION = 1.0  # of an outlier from the bulk and its neighbours, in standard deviations
_LARGEST_BIAS = 0.4  # in standard deviations; beyond it the terms of the next order matter
_MOST_ENTRIES = 20_000_000  # K^2 r^3, the size of the formula's largest intermediate


@dataclass(frozen=True)
class ExpectedError:
    """How the error varies from one training set to the next. `Limits.expected_error` gives it.

    Attributes
    ----------
    mean, spread : array
        The mean and the standard deviation.
    low, high : array
        The range that holds 90% of training sets.
    doubt : str
        Why some points of a grid are NaN; empty if none is.

    Examples
    --------
    >>> from tlda import Domain, Scenario, limits
    >>> error = limits(Scenario([2], [Domain(1, 1, 0)] * 2), p=100).expected_error()
    >>> bool(error.low < error.mean < error.quantile(0.9) < error.high)
    True
    """

    mean: Array
    spread: Array
    _limit: Array
    doubt: str

    def quantile(self, share: float) -> Array:
        """The error that this share of training sets stays below.

        The error's probit is nearer to Gaussian than the error itself, so that is what is expanded.
        """
        if not 0 < share < 1:
            raise ValueError(f"a quantile needs a share between 0 and 1; got {share}")
        centre = ndtri(self._limit)
        density = np.exp(-(centre**2) / 2) / np.sqrt(2 * np.pi)
        spread = self.spread / density
        bias = (self.mean - self._limit) / density + centre * spread**2 / 2
        return ndtr(centre + bias + spread * ndtri(share))

    @property
    def low(self) -> Array:
        return self.quantile(0.05)

    @property
    def high(self) -> Array:
        return self.quantile(0.95)

    def __repr__(self) -> str:
        return f"ExpectedError(mean={self.mean}, low={self.low}, high={self.high})"


def expected_error(parameters: Mapping[str, Any], p: int, limit: Array) -> ExpectedError:
    """`parameters` are those of `Limits`, with the weights `w` and the intercept's `shift`."""
    pooled, spikes = parameters["pooled"], np.shape(parameters["lam"])[-1]
    entries = (1 if pooled else parameters["K"]) ** 2 * max(spikes, 1) ** 3
    if entries * limit.size > _MOST_ENTRIES:
        raise ValueError(
            f"the error at a given p needs K^2 r^3 numbers at each point of a grid, and at most "
            f"{_MOST_ENTRIES:,} in all; split the grid, or use simulate"
        )
    moments = (
        finite_p_formulas.homogeneous_error_moments
        if pooled
        else finite_p_formulas.heterogeneous_error_moments
    )
    with np.errstate(all="ignore"):  # where the formulas fail, there is a doubt
        bias, variance = call(moments, parameters)
        mean, spread = limit + bias / p, np.sqrt(variance / p)
        doubts = _doubts_about_spikes(parameters, p)
        doubts["the terms of order 1/p are too large for the next ones to be ignored"] = ~(
            np.abs(mean - limit) <= _LARGEST_BIAS * spread
        )
    found = [reason for reason, where in doubts.items() if where.any()]
    doubt = f"at p = {p:,}, {found[0]}; simulate the error instead" if found else ""
    if doubt and not limit.ndim:
        raise ValueError(doubt)
    is_doubtful = np.any(np.broadcast_arrays(limit < 0, *doubts.values()), axis=0)
    mean, spread = (np.where(is_doubtful, np.nan, value)[()] for value in (mean, spread))
    return ExpectedError(mean, spread, limit, doubt)


def _doubts_about_spikes(parameters: Mapping[str, Any], p: int) -> dict[str, Array]:
    """Each reason for doubt, with the points of the grid where it applies."""
    lam, theta, gamma = (np.asarray(parameters[name]) for name in ("lam", "theta", "gamma"))
    sharing = parameters["K"] if parameters["pooled"] else 1
    _, variance = finite_p_formulas.outlier_moments(gamma=gamma, lam=lam, sigma2=1, K=sharing)
    lower, upper = formulas.bulk_edges(gamma=gamma[..., None])
    from_bulk = np.abs(theta - np.where(lam > 0, upper, lower)) / np.sqrt(variance / p)

    pair_variance = variance[..., :, None] + variance[..., None, :]
    apart = np.abs(theta[..., :, None] - theta[..., None, :]) / np.sqrt(pair_variance / p)
    is_spike = lam != 0
    is_pair = is_spike[..., :, None] & is_spike[..., None, :] & ~np.eye(lam.shape[-1], dtype=bool)

    own_axes = (-1,) if parameters["pooled"] else (-2, -1)
    by_spike = {
        "a spike is sub-critical, so its eigenvector has no expansion in 1/p": (
            is_spike & (parameters["a"] == 0)
        ),
        "a spike is too near its threshold for its outlier to stand clear of the bulk": (
            is_spike & ~(from_bulk >= _LEAST_SEPARATION)
        ),
        "two spikes are so close that their eigenvectors mix": (
            (is_pair & ~(apart >= _LEAST_SEPARATION)).any(axis=-1)
        ),
    }
    return {reason: where.any(axis=own_axes) for reason, where in by_spike.items()}
