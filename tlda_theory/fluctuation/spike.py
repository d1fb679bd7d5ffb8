"""How an outlier l and its overlap A fluctuate, from the secular equation.

Eigenvalues are over sigma^2, t = 1 + lambda, and nu is the degrees of freedom. Split the rows'
noise into z along the spike and Z in the bulk, and let B(l) = l (l - Z'Z/nu)^-1. Then

    l = H(l) and A = 1 / (1 - H'(l)),    where    H(l) = t z'B(l)z / nu + (other spikes).

Since z is independent of B, H(l) = t beta(l) + e(l) / sqrt(p) + w(l) / p with a Gaussian process
e. Expanding the two equations about l = theta gives all below. As for the residue, the variable
zeta makes everything rational: l = theta(zeta), and beta(l) = l / (1 + zeta).
"""

from functools import cache
from typing import NamedTuple

import sympy as sp

from .. import spike
from ..simplification.tidy import factored
from ..spike import gamma, lambda_j, zeta

other_spike = sp.Symbol("lambda_l", real=True)
n_spikes, lost_rows = sp.symbols("r d", nonnegative=True)
"""The bulk has p - r dimensions, and estimating the class means takes d rows from nu."""

zeta2 = sp.Symbol("zeta_2")
_t = 1 + lambda_j
_stieltjes = 1 / (1 + zeta)
beta = spike.theta * _stieltjes
"""The limit of tr B(l) / nu."""


@cache
def _in_l(expr: sp.Expr, variable: sp.Symbol, times: int) -> sp.Expr:
    """A derivative in l = theta(variable)."""
    if not times:
        return expr
    slope = spike.theta.diff(zeta).xreplace({zeta: variable})
    return factored(_in_l(expr, variable, times - 1).diff(variable) / slope)


def _factored(expr: sp.Expr) -> sp.Expr:
    """In factors that rise with lambda, as lambda^2 - gamma does."""
    factors = (factor.as_base_exp() for factor in sp.Mul.make_args(sp.factor(factored(expr))))
    signed = (
        ((-1) ** power, (-base) ** power)
        if base.has(lambda_j) and sp.LC(base, lambda_j).could_extract_minus_sign()
        else (base**power,)
        for base, power in factors
    )
    return sp.Mul(*(factor for pair in signed for factor in pair))


@cache
def beta2() -> sp.Expr:
    """The limit of tr B(l) B(l2) / nu, by the resolvent identity."""
    l2, stieltjes2 = (x.subs(zeta, zeta2) for x in (spike.theta, _stieltjes))
    return sp.factor(spike.theta * l2 * (_stieltjes - stieltjes2) / (l2 - spike.theta))


@cache
def bulk_mean() -> sp.Expr:
    """The bulk's part of w(l). It has two causes.

    The bulk's ratio is (p - r) / nu, not gamma. And for real data the sum of f(eigenvalue) exceeds
    its Marchenko-Pastur value by a quarter of f at both edges, less half the arcsine mean of f.
    """
    ratio_excess = lost_rows * gamma**2 - n_spikes * gamma
    by_ratio = -_stieltjes.diff(zeta) * spike.theta.diff(gamma) / spike.theta.diff(zeta)
    gaps = [spike.theta - edge for edge in (spike.lower_edge, spike.upper_edge)]
    arcsine_mean = 1 / (zeta * spike.theta.diff(zeta))  # of 1 / (l - x), which is 1 / sqrt(gaps)
    at_edges = sp.expand(sum(gaps)) / sp.expand(gaps[0] * gaps[1])
    real_excess = gamma * sp.factor(at_edges / 4 - arcsine_mean / 2)
    return _t * spike.theta * (sp.factor(by_ratio) * ratio_excess + real_excess)


@cache
def repulsion() -> sp.Expr:
    """Another spike's part of w(l): its squared coupling over its distance."""
    coupling = gamma * _t * (1 + other_spike) * beta2().subs(zeta2, zeta)
    return sp.factor(coupling / (spike.theta - (1 + other_spike) * beta))


class Moments(NamedTuple):
    """p times the bias of one quantity: its own, and what each other spike adds."""

    own_bias: sp.Expr
    bias_from_other: sp.Expr


class SpikeExpansion(NamedTuple):
    """The outlier l, and the ratio a / A of the limit overlap to the sample's."""

    outlier: Moments
    ratio: Moments
    covariance: tuple[tuple[sp.Expr, sp.Expr], tuple[sp.Expr, sp.Expr]]


@cache
def expansion() -> SpikeExpansion:
    def at_pole(expr: sp.Expr) -> sp.Expr:
        return expr.xreplace({zeta: spike.pole, zeta2: spike.pole})

    def moment(first: int, second: int) -> sp.Expr:
        """The covariance of two derivatives of e(l)."""
        return at_pole(_in_l(_in_l(2 * gamma * _t**2 * beta2(), zeta, first), zeta2, second))

    # With F(l) = l - t beta(l), the outlier solves F = e + w, and 1 / A = F' - e' - w'. F' is 1/a.
    a = spike.a_j
    F2, F3 = (at_pole(_in_l(-_t * beta, zeta, times)) for times in (2, 3))
    outlier_variance = a**2 * moment(0, 0)
    with_slope = a * moment(0, 1)  # of the outlier with e'
    ratio_covariance = a * (F2 * outlier_variance - with_slope)
    ratio_variance = a**2 * (F2**2 * outlier_variance - 2 * F2 * with_slope + moment(1, 1))

    def biases(w: sp.Expr, noise: int) -> tuple[sp.Expr, sp.Expr]:
        outlier = a * (at_pole(w) + noise * (with_slope - F2 * outlier_variance / 2))
        curvature = noise * (F3 * outlier_variance / 2 - a * moment(0, 2))
        return _factored(outlier), _factored(
            a * (F2 * outlier + curvature - at_pole(_in_l(w, zeta, 1)))
        )

    own, other = biases(bulk_mean(), noise=1), biases(repulsion(), noise=0)
    first, mixed, second = map(_factored, (outlier_variance, ratio_covariance, ratio_variance))
    outlier, ratio = map(Moments, own, other)
    return SpikeExpansion(outlier, ratio, ((first, mixed), (mixed, second)))


@cache
def tilt_covariance(is_swapped: bool) -> sp.Expr:
    """Eigenvector j leans towards spike l by a tilt over lambda_j - lambda_l.

    This is that tilt's variance; or its covariance with the tilt of eigenvector l towards spike j.
    """
    second = other_spike if is_swapped else lambda_j
    normalised = beta2() / (beta * beta.subs(zeta, zeta2))
    return _factored(
        gamma * _t * (1 + other_spike) * normalised.subs({zeta: lambda_j, zeta2: second})
    )
