"""Covariances that the paper does not treat: any matrices, and unequal ones that are pooled."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import sympy as sp

import tlda_theory as theory
from tlda_numeric import Scenario, limits
from tlda_theory import Model, homogeneous, limit, trace
from tlda_theory.interface import Equation

from ...scenarios import built_in
from ...values import limit_value
from ..claim import Claim, Evidence, Setting, claims_into, results_into
from ..facts import Close, Converges, Fact, Quantity
from .beyond_the_paper import rule_quantities
from .theorems import trial_weights

CLAIMS: list[Claim] = []
result = results_into(CLAIMS, Evidence.SIMULATED)

MATRICES = Scenario.from_matrices(
    [[[2, 1], [1, 1]], [[1, 0], [0, 3]]], mu=[[1.0, 1.0], [2.0, -0.5]], n_pos=[4, 1], n_neg=[4, 2]
)
"""Two covariances that do not commute."""


def _words() -> dict[str, sp.Expr]:
    m = Model(spikes=(0, 0), bulk="matrix", deviations="fixed")
    first, second, both = ((x + m.I).inv() for x in (m.S[1], m.S[2], m.S[1] + m.S[2]))
    return {
        "two samples in turn": trace(first @ second @ first @ second) / m.p,
        "a sum of samples": m.mu[1].T @ both @ m.mu_hat[2],
    }


def _limits_of_words() -> list[Equation]:
    return [(form, limit(form)) for form in _words().values()]


@result
def matrix_ridge_transfer(setting: Setting) -> Iterator[Fact]:
    rule = theory.matrix_ridge_transfer
    values = {rule.model.w: trial_weights(MATRICES), theory.rho: 1}
    yield Converges(MATRICES, rule_quantities(rule), values)


@claims_into(CLAIMS)(
    "",
    "Words in samples whose covariances do not commute",
    Evidence.SIMULATED,
    _limits_of_words,
    relation=r"\simeq",
)
def matrix_words(setting: Setting) -> Iterator[Fact]:
    yield Converges(MATRICES, [Quantity(name, x, limit(x)) for name, x in _words().items()])


@result
def pooled_transfer(setting: Setting) -> Iterator[Fact]:
    rule, equal = theory.pooled_transfer, built_in("homogeneous")
    ones = {rule.model.w: [1] * equal.K}
    as_unequal = limit_value(rule.error, replace(equal, covariance="per_domain"), ones)
    by_theorem_2 = limit_value(homogeneous.error, equal, ones)
    yield Close("Theorem 2, if they are equal", float(as_unequal), float(by_theorem_2), digits=10)

    scenario = replace(built_in("heterogeneous"), covariance="pooled")
    derived = np.array(limit_value(rule.A, scenario), float)
    yield Close("the generated code", limits(scenario).A, derived, digits=10)
    yield Converges(scenario, rule_quantities(rule), {rule.model.w: trial_weights(scenario)})
