"""An estimate with its variance, and how two estimates of one quantity are combined."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Array

_PRIOR_DOF = 4
_GRID = np.linspace(-6, 6, 49)


@dataclass(frozen=True)
class Estimate:
    """A value with the variance of its error."""

    value: float
    variance: float

    def less(self, bias: "Estimate") -> "Estimate":
        """This estimate without an independently estimated bias."""
        return Estimate(self.value - bias.value, self.variance + bias.variance)


def log_prior(error: Array, variance: Array | float) -> Array:
    """The log density, up to a constant, of the error of a prior estimate: Student's t."""
    return -((_PRIOR_DOF + 1) * np.log1p(error**2 / (_PRIOR_DOF * variance)) + np.log(variance)) / 2


def combine(prior: Estimate, seen: Estimate, seen_dof: float = 1e6) -> Estimate:
    """The posterior mean and variance. The prior is Student's t, so in a conflict the data win.

    An observation from very few rows has such tails too, with `seen_dof` degrees of freedom.

    >>> round(combine(Estimate(0, 1), Estimate(1, 1)).value, 1)
    0.5
    >>> round(combine(Estimate(0, 1), Estimate(20, 1)).value, 1)
    19.7
    """
    grid = np.concatenate([one.value + np.sqrt(one.variance) * _GRID for one in (prior, seen)])
    grid.sort()
    middles, widths = (grid[1:] + grid[:-1]) / 2, grid[1:] - grid[:-1]
    misfit = (seen_dof + 1) * np.log1p((middles - seen.value) ** 2 / (seen_dof * seen.variance))
    log_density = log_prior(middles - prior.value, prior.variance) - misfit / 2
    mass = np.exp(log_density - log_density.max()) * widths
    return summarize(middles, mass / mass.sum())


def summarize(values: Array, probabilities: Array) -> Estimate:
    """The mean and the variance of a distribution on a grid."""
    mean = (probabilities * values).sum()
    return Estimate(float(mean), float((probabilities * (values - mean) ** 2).sum()))
