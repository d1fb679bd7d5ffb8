"""The eigenvalues of the population covariance, from those of the sample.

At a ridge rho, tr(SQ) tends to the sum of t / (t + rho*) over the population's eigenvalues t. The
pilot shows both tr(SQ) and the effective ridge rho*, so that is a linear equation for the number of
eigenvalues at each level t. The ridges of a path give enough equations for least squares.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import eigvalsh
from scipy.optimize import nnls

from ...arrays import Array
from ...classifiers.domains import Domains
from ...generated import planning_formulas as formulas
from ...rules.eigen import rank_tolerance, smaller_scatter

_SMALLEST_VARIANCE = 1e-6
_MOST_LEVERAGE = 0.9
"""Nearer to interpolation, held-out estimates are too noisy to use."""
_LEVEL_STEP, _MOST_LEVELS = 1.3, 60
_SMOOTHING = 1.0
_EXACT = 1e3
"""The weight of the two equations that hold exactly: the number of eigenvalues, and their sum."""
_NEGLIGIBLE_COUNT = 1e-3
_FEWEST_DOF, _ERROR_OF_SQUARE = 10, 0.1


class SampleSpectrum(NamedTuple):
    """The positive eigenvalues of the pooled S, in increasing order."""

    values: Array
    dof: float
    dimension: int  # p, less the directions in which the population has no variance
    square: float  # an estimate of tr(Sigma^2), or 0 if the rows are too few

    def shares(self, ridges: Array) -> Array:
        """The eigenvalues of SQ at each ridge."""
        return self.values / (self.values + ridges[:, None])

    def ridges(self) -> Array:
        """Ridges that span the spectrum, each twice the last."""
        ridges = np.exp2(np.arange(np.log2(self.values[0] / 4), np.log2(4 * self.values[-1])))
        return ridges[self.shares(ridges).sum(axis=1) <= _MOST_LEVERAGE * self.dof]


class Spectrum(NamedTuple):
    """The population's eigenvalues: `counts` of them, not always whole, at each of the `levels`."""

    levels: Array
    counts: Array

    def arguments(self, dof: float) -> dict[str, Array | float]:
        """For the generated formulas, with a covariance estimated on `dof` degrees of freedom."""
        p = self.counts.sum()
        return {"gamma": p / dof, "level": self.levels, "share": self.counts / p, "sigma2": 1.0}


def sample_spectrum(domains: Domains) -> SampleSpectrum:
    residuals, dof = domains.residuals, domains.dof.sum()
    scatter = smaller_scatter(residuals, dof)
    domains.add_unmeasured(scatter)
    values = eigvalsh(scatter, overwrite_a=True)
    values = values[values > max(rank_tolerance(values[-1], residuals), _SMALLEST_VARIANCE)]
    # A rank far below what the rows allow comes from collinear features, and more rows keep it.
    is_wide = len(values) > _MOST_LEVERAGE * dof
    dimension = domains.n_varying if is_wide else len(values)
    return SampleSpectrum(values, dof, dimension, _trace_of_square(domains, values))


def _trace_of_square(domains: Domains, values: Array) -> float:
    """The mean squared product of two different rows, less what their centring puts into it."""
    lengths, dof = np.vecdot(domains.residuals, domains.residuals), domains.dof.sum()
    cells = [own for own in domains.by_cell(lengths) if len(own) > 1]
    centring = sum(own.sum() ** 2 / (len(own) * (len(own) - 1)) for own in cells)
    products = dof**2 * (values @ values) - lengths @ lengths - centring
    return float(max(products, 0) / dof**2) if dof >= _FEWEST_DOF else 0.0


def population_spectrum(sample: SampleSpectrum, ridges: Array, traces: Array) -> Spectrum:
    """`traces` are held-out estimates of tr(Q Sigma) at the `ridges`."""
    (values, dof, p, square), shares = sample, sample.shares(ridges)
    fitted, total = shares.sum(axis=1), values.sum()
    rho_star = ridges * traces / fitted
    lowest = values[0] if len(values) == p else min(rho_star[0], total / p) / 10
    count = min(2 + np.log(values[-1] / lowest) / np.log(_LEVEL_STEP), _MOST_LEVELS)
    levels = np.geomspace(lowest, values[-1], int(count))

    # Roughly how far an equation is off in a sample, through tr(SQ) and through rho*.
    errors = np.linalg.norm(shares * (1 - shares), axis=1) / np.sqrt(dof) + 1 / _EXACT
    errors += fitted / (dof - fitted) / np.sqrt(dof)
    equations = formulas.fitted_share(eigenvalue=levels, rho_star=rho_star[:, None])
    exact = np.array([np.full_like(levels, 1 / p), levels / total])
    # Of the spectra that fit, prefer one that is spread out to one of a few sharp peaks.
    penalty = np.diag(_SMOOTHING * np.sqrt(len(levels)) * exact.max(axis=0))
    system = np.vstack([equations / errors[:, None], _EXACT * exact, penalty])
    sides = np.concatenate([fitted / errors, [_EXACT, _EXACT], np.zeros_like(levels)])
    if square:  # with far more features than rows, the ridges say little of the spread
        error = (_ERROR_OF_SQUARE + 2 / dof) * square
        system, sides = np.vstack([system, levels**2 / error]), np.append(sides, square / error)
    counts = nnls(system, sides, maxiter=100 * len(levels))[0]
    kept = counts > _NEGLIGIBLE_COUNT
    return Spectrum(levels[kept], counts[kept])
