"""The bias and the variance of an outlier, of its overlap, and of the paper's two errors."""

from functools import cached_property

import sympy as sp

from ..derivations.moments import SecondOrder, second_order
from ..expressions.indices import K, j
from ..model.definition import Model
from ..model.forms import trace
from .paper import heterogeneous, homogeneous


class FiniteP:
    """The named results of `second_order`, each derived when it is first used.

    `outlier` and `overlap` are those of spike `j` in the target's covariance. `homogeneous` and
    `heterogeneous` are the errors of TLDA-O and TLDA-E, with the corrected intercept. Each
    quantity X has the mean limit + bias / p, and sqrt(p) (X - limit) tends to N(0, variance).

    >>> from tlda_theory import Model, equal, j
    >>> m = Model()
    >>> lam, gamma = m.lam[j, m.K], m.gamma[m.K]
    >>> pauls = 2 * (1 + lam) ** 2 * (1 - gamma / lam**2) * m.sigma2[m.K] ** 2 * gamma
    >>> equal(finite_p.outlier.variance, pauls)
    True
    """

    @cached_property
    def outlier(self) -> SecondOrder:
        return second_order(outlier_form(heterogeneous.model))

    @cached_property
    def overlap(self) -> SecondOrder:
        return second_order(overlap_form(heterogeneous.model))

    @cached_property
    def homogeneous(self) -> SecondOrder:
        return second_order(homogeneous.error_form())

    @cached_property
    def heterogeneous(self) -> SecondOrder:
        return second_order(heterogeneous.error_form())


def outlier_form(m: Model, domain: sp.Expr = K) -> sp.Expr:
    return trace(m.S[domain] @ m.P_hat[j, domain])


def overlap_form(m: Model, domain: sp.Expr = K) -> sp.Expr:
    return m.v[j, domain].T @ m.P_hat[j, domain] @ m.v[j, domain]


finite_p = FiniteP()
