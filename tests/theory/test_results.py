"""The derived results against exact reference values."""

import pytest
import sympy as sp
from support import CASES, expected, rational

import tlda_theory
from proofs_check import built_in, limit_value
from proofs_check.ledger import printed
from tlda_theory import (
    K,
    LinearRule,
    Model,
    Refusal,
    a_j,
    b_j,
    c_j,
    classical_lda,
    closed_form_weights,
    equal,
    gamma,
    heterogeneous,
    homogeneous,
    lambda_j,
    optimal_shrinkage,
    rho,
    ridge_lda,
    spike,
    target_covariance,
)

RULES = [
    (homogeneous, "homogeneous", None),
    (heterogeneous, "heterogeneous", None),
    (target_covariance, "heterogeneous", "target_covariance"),
]


def reference(case, part):
    return expected(case)[part] if part else expected(case)


def close(value, text):
    return abs(value.evalf(30) - sp.Float(text, 30)) < 1e-24


@pytest.mark.parametrize(("rule", "case", "part"), RULES)
def test_u_A_and_weights_are_exact(rule, case, part):
    scenario, known = built_in(case), reference(case, part)
    assert limit_value(rule.u, scenario) == rational(known["u"])
    assert limit_value(rule.A, scenario) == rational(known["A"])
    assert all(map(close, limit_value(rule.weights, scenario), known["w_star_normalised"]))


@pytest.mark.parametrize(("rule", "case", "part"), RULES)
@pytest.mark.parametrize("choice", ["equal_weights", "target_only", "optimal_weights"])
def test_margins_and_errors_are_exact(rule, case, part, choice):
    known = reference(case, part)[choice]

    def value(expr):
        return limit_value(expr, built_in(case), {rule.model.w: rational(known["w"])})

    assert value(rule.signal) == sp.Rational(known["signal"])
    assert value(rule.variance) == value(rule.variance_form) == sp.Rational(known["variance"])
    assert value(rule.correction) == sp.Rational(known["t_star"])
    assert close(value(rule.error), known["error_corrected"])
    assert close(value(rule.error_uncorrected), known["error_uncorrected"])
    assert close(value(rule.error_form()), known["error_corrected"])


@pytest.mark.parametrize("case", CASES)
def test_omega_is_exact(case):
    omega = getattr(tlda_theory, case).Omega
    assert limit_value(omega, built_in(case)) == rational(expected(case)["Omega"])


def test_spike_formulas_are_plain_sympy_in_two_symbols():
    known = expected("homogeneous")
    for formula, name in ((a_j, "a"), (b_j, "b"), (c_j, "c")):
        assert formula.free_symbols <= {lambda_j, gamma}
        at = [{lambda_j: lam, gamma: sp.Rational(6, 23)} for lam in rational([4, "3/2", "-3/4"])]
        assert [formula.subs(point) for point in at] == list(rational(known[name]))


def test_the_residue_is_right_for_a_lower_spike():
    assert a_j.subs({lambda_j: sp.Rational(-4, 5), gamma: sp.S.Half}) == sp.Rational(7, 12)


@pytest.mark.parametrize("lam", ["-3/10", "-1/2", "1/2"])
def test_a_subcritical_spike_never_meets_the_printed_a(lam):
    assert spike.overlap.subs({lambda_j: sp.Rational(lam), gamma: sp.S.Half}) == 0


def test_optimal_shrinkage_is_exact():
    known = expected("homogeneous")["optimal_shrinkage"]

    def value(expr):
        return limit_value(expr, built_in("homogeneous"), {homogeneous.model.w: [1, 1, 1]})

    assert value(optimal_shrinkage.kappa) == sp.Rational(known["kappa"])
    for name in ("t", "u", "A"):
        assert value(getattr(optimal_shrinkage, name)) == rational(known[name])
    assert close(value(optimal_shrinkage.error), known["error_corrected"])
    with pytest.raises(Refusal, match="depend on the weights"):
        _ = optimal_shrinkage.weights


def test_closed_form_weights_are_exact():
    found = limit_value(closed_form_weights.unscaled, built_in("homogeneous"))
    assert found == rational(expected("homogeneous")["Ainv_u"])


def test_classical_and_ridge_lda_have_their_known_forms():
    m, D = classical_lda.model, classical_lda.D
    room = 1 - m.gamma[K]
    assert equal(classical_lda.u, D / room)
    assert equal(classical_lda.A, (D + m.tau[K]) / room**3)
    assert equal(classical_lda.bias, m.Delta[K] / room)
    # In the target of "wide", sigma^2 = gamma = 3/2 and Delta = 4; rho = 3 gives kappa below.
    kappa = (sp.sqrt(57) - 5) / 4
    assert sp.simplify(kappa + sp.Rational(9, 4) * kappa / (kappa * 3 / 2 + 3)) == 1
    bias = limit_value(ridge_lda.bias, built_in("wide"), {rho: 3})
    assert sp.simplify(bias - 6 / (kappa * 3 / 2 + 3)) == 0


def test_equality_with_print_notices_one_wrong_term():
    assert equal(heterogeneous.Omega, printed.Omega_E)
    assert not equal(heterogeneous.Omega, printed.Omega_E + printed.qLambdaq / 10_000)
    assert not equal(heterogeneous.Omega, printed.Omega_E.replace(printed.mDm(tlda_theory.k), 0))


def test_a_concrete_rule_has_matrices_and_skips_unused_weights():
    m, scenario = Model((2, 2, 3)), built_in("heterogeneous")
    d = {k: m.w[k] * m.Sigma_hat[k].inv() @ m.mu_hat[k] for k in m.domains}
    whole, known = LinearRule(sum(d.values())), expected("heterogeneous")
    assert limit_value(whole.A, scenario) == rational(known["A"])
    assert all(map(close, limit_value(whole.weights, scenario), known["w_star_normalised"]))
    assert limit_value(LinearRule(d[1] + d[3]).A, scenario) == rational(known["A"])[::2, ::2]


def test_a_rule_that_is_not_linear_in_the_weights_has_no_u():
    m = Model((0, 0))
    rule = LinearRule(m.w[1] ** 2 * m.mu_hat[1] + m.mu_hat[2])
    assert rule.signal == sp.expand((1 + m.w[1] ** 2) * m.mu_norm2 + m.alpha2[2])
    with pytest.raises(Refusal, match="not linear"):
        _ = rule.u
