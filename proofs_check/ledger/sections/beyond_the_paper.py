"""The named results that the paper does not have."""

from collections.abc import Iterator
from dataclasses import replace

import sympy as sp

import tlda_theory as theory
from tlda_theory import LinearRule, heterogeneous, homogeneous, j, k, k2
from tlda_theory.interface import SolveOverDomains, definitions

from ...convergence.ladder import Sampling
from ...scenarios import built_in
from ...values import limit_value
from .. import printed
from ..claim import Claim, Evidence, Setting, results_into
from ..facts import Converges, Fact, Positive, Quantity, Same
from .eigenvectors import overlap_quantities
from .theorems import trial_weights

CLAIMS: list[Claim] = []
result = results_into(CLAIMS, Evidence.SIMULATED)


def rule_quantities(rule: LinearRule) -> list[Quantity]:
    """A rule's u, A, t* and error, each measured from its definition."""
    weighted = k in rule.u.free_symbols
    return [
        Quantity("u", rule.u_form(k) if weighted else rule.u_form(), rule.u),
        Quantity("A", rule.A_form(k, k2) if weighted else rule.variance_form, rule.A),
        Quantity("t*", rule.correction_form, rule.correction),
        Quantity("error", rule.error_form(), rule.error),
    ]


def _rule_converges(rule: LinearRule, name: str, pooled: bool = False) -> Converges:
    scenario = replace(built_in(name), covariance="pooled") if pooled else built_in(name)
    values = {rule.model.w: trial_weights(scenario), theory.rho: 1}
    return Converges(scenario, rule_quantities(rule), values)


@result
def shorter_c(setting: Setting) -> Iterator[Fact]:
    m, c = homogeneous.model, theory.shorter_c
    yield Same("the printed c", c, printed.c_j)
    yield Same("a = 1", c.body.subs(m.a[j], 1), -m.b[j])
    yield Converges(built_in("homogeneous"), [Quantity("c", homogeneous.shared(m.v[j]) - 1, c)])


@result
def closed_form_weights(setting: Setting) -> Iterator[Fact]:
    x = theory.closed_form_weights.unscaled
    scenario = built_in("homogeneous")
    A, u, solution = (limit_value(entry, scenario) for entry in (printed.A, printed.u, x))
    yield Same("A x = u", A * solution, u)
    estimated = next(
        d for d in definitions(homogeneous.plug_in.weights) if isinstance(d.body, SolveOverDomains)
    )
    yield Converges(scenario, [Quantity("x", estimated.entry, x)])


@result
def optimal_shrinkage(setting: Setting) -> Iterator[Fact]:
    scenario, best = built_in("homogeneous"), theory.optimal_shrinkage
    values = {best.model.w: trial_weights(scenario)}
    t, free = limit_value(best.t, scenario, values), sp.IndexedBase("t")
    rule = LinearRule(best.direction_with(lambda j: free[j]))

    def separation(strengths: sp.Matrix) -> sp.Expr:
        return limit_value(rule.signal**2 / rule.variance, scenario, values | {free: strengths})

    for spike in range(len(t)):
        for step in (sp.Rational(1, 10**6), sp.Rational(-1, 10**6)):
            moved = t + step * sp.eye(len(t))[:, spike]
            yield Positive(f"t[{spike + 1}] is a maximum", separation(t) - separation(moved))
    yield _rule_converges(best, "homogeneous")


@result
def target_covariance(setting: Setting) -> Iterator[Fact]:
    rule = theory.target_covariance
    yield Same("R drops out", int(rule.A.has(rule.model.R)), 0)
    yield Same("TLDA-E has R", int(heterogeneous.A.has(rule.model.R)), 1)
    yield _rule_converges(rule, "heterogeneous")


@result
def subcritical(setting: Setting) -> Iterator[Fact]:
    overlap = replace(overlap_quantities(homogeneous.model)[0], claimed=theory.subcritical.a)
    u = Quantity("u", homogeneous.u_form(k), theory.subcritical.u)
    A = Quantity("A", homogeneous.A_form(k, k2), theory.subcritical.A)
    yield Converges(built_in("subcritical"), [overlap, u, A], {}, Sampling(effort=0.9))


@result
def classical_lda(setting: Setting) -> Iterator[Fact]:
    yield _rule_converges(theory.classical_lda, "narrow")


@result
def ridge_lda(setting: Setting) -> Iterator[Fact]:
    yield _rule_converges(theory.ridge_lda, "narrow")
    yield _rule_converges(theory.ridge_lda, "wide")


@result
def ridge_transfer(setting: Setting) -> Iterator[Fact]:
    yield _rule_converges(theory.ridge_transfer, "narrow")
    yield _rule_converges(theory.ridge_transfer, "heterogeneous")


@result
def pooled_ridge_transfer(setting: Setting) -> Iterator[Fact]:
    yield _rule_converges(theory.pooled_ridge_transfer, "wide", pooled=True)
