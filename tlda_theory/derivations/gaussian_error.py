"""The error of a linear rule between two Gaussian classes: equation (1), and its best intercept."""

from functools import cache

import sympy as sp

from ..expressions.functions import Phi
from ..expressions.indices import ModelSymbol

margin_pos, margin_neg, shift = sp.symbols(
    "margin_pos margin_neg shift", real=True, cls=ModelSymbol
)
variance, prior = sp.symbols("variance prior", positive=True, cls=ModelSymbol)
MOMENTS = (margin_pos, margin_neg, variance)

error_with_prior = prior * Phi(-(margin_pos + 2 * shift) / (2 * sp.sqrt(variance))) + (
    1 - prior
) * Phi(-(margin_neg - 2 * shift) / (2 * sp.sqrt(variance)))
"""In the margins D+, D- and the variance V of (29), with `shift` t added to the intercept."""

error = error_with_prior.xreplace({prior: sp.S.Half})
"""Equation (1), in which the classes are equally likely."""


@cache
def best_shift(positive_prior: sp.Expr = sp.S.Half) -> sp.Expr:
    """t*: the error's derivative is a difference of two normal densities, so equate their logs."""
    exponents = {}
    for tail in error_with_prior.atoms(Phi):
        exponents[tail.has(margin_pos)] = -(tail.args[0] ** 2) / 2
    log_odds = sp.Dummy()
    gap = sp.expand((exponents[True] - exponents[False]) * variance)
    slope, constant = sp.Poly(gap, shift).all_coeffs()
    best = sp.expand(sp.cancel(-constant / slope)) - sp.factor(variance / slope) * log_odds
    return best.xreplace({log_odds: sp.log(positive_prior / (1 - positive_prior))})
