"""All routes agree on a root's branch, and an operator that is singular is refused."""

import numpy as np
import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad

from proofs_check import limit_value
from tlda_numeric import Band, Domain, Scenario, limits
from tlda_theory import (
    Model,
    Refusal,
    in_basic_parameters,
    latex,
    limit,
    rho,
    ridge_transfer,
    second_order,
    to_numpy,
    trace,
)

m, one, two, g = Model((0,)), Model((1,)), Model((0, 0)), Model((0,), bulk="general")
u, S = m.mu_bar, m.S[1]
z = sp.Symbol("z", real=True)
WIDE, NARROW = (Scenario([1], [Domain(ratio, ratio, 0)]) for ratio in (4, 1))
RESOLVENT = limit(u.T @ (S + rho * m.I).inv() @ u)


def by_quadrature(ridge, gamma):
    """The mean of 1 / (x + ridge) under the Marchenko-Pastur law."""
    low, high = (1 - gamma**0.5) ** 2, (1 + gamma**0.5) ** 2
    weight = {"weight": "alg", "wvar": (0.5, 0.5)}
    bulk = quad(lambda x: 1 / (2 * np.pi * gamma * x * (x + ridge)), low, high, **weight)[0]
    return bulk + max(1 - 1 / gamma, 0) / ridge


@given(st.sampled_from([0.25, 0.5, 4]), st.sampled_from([-20, -10, -0.03125, 0.5, 3]))
def test_every_route_takes_the_same_branch(gamma, ridge):
    right = pytest.approx(by_quadrature(ridge, gamma))
    at = {m.gamma[1]: gamma, m.sigma2[1]: 1, m.mu_norm2: 1, rho: ridge}
    for result in (RESOLVENT, RESOLVENT.doit()):
        assert float(result.subs(at)) == float(result.subs(list(at.items())[::-1])) == right
        assert sp.lambdify(list(at), result)(*at.values()) == right
    ratios = {m.gamma_pos[1]: 2 * gamma, m.gamma_neg[1]: 2 * gamma}
    assert float(in_basic_parameters(RESOLVENT).subs(at | ratios)) == right
    scenario = Scenario([1], [Domain(2 * gamma, 2 * gamma, 0)])
    for n in (m, g):
        form = n.mu_bar.T @ (n.S[1] + z * n.I).inv() @ n.mu_bar
        assert float(limit_value(form, scenario, {z: ridge})) == right
        assert to_numpy(limit(form))(**limits(scenario).parameters, z=ridge) == right


def test_the_value_at_a_ridge_of_minus_ten():
    function = sp.lambdify([m.gamma[1], m.sigma2[1], m.mu_norm2, rho], RESOLVENT)
    assert function(0.5, 1, 1, -10) == pytest.approx(-0.11185, abs=5e-6)


@pytest.mark.parametrize("ridge", [rho, z])
@pytest.mark.parametrize("n", [m, g, two])
def test_a_zero_ridge_needs_more_rows_than_features(n, ridge):
    result = limit(n.mu_bar.T @ (n.S_pooled + ridge * n.I).inv() @ n.mu_bar)
    wide, narrow = (Scenario([1], [Domain(x * n.K, x * n.K, 0)] * n.K) for x in (4, 1))
    assert float(limit_value(result.subs(ridge, 0), narrow)) == pytest.approx(2)
    with pytest.raises(Refusal):
        limit_value(result.subs(ridge, 0), wide)
    for scenario, right in ((narrow, 2), (wide, np.nan)):
        parameters = limits(scenario).parameters
        for value in (
            to_numpy(result.subs(ridge, 0))(**parameters),
            to_numpy(result)(**parameters, **{ridge.name: 0}),
        ):
            assert value == pytest.approx(right, nan_ok=True) or (np.isinf(value) and right != 2)


def test_what_a_power_of_p_takes_to_zero_keeps_its_conditions():
    vanishing = u.T @ (S + m.I / m.p).inv() @ u / m.p
    for form in (vanishing, 1 + vanishing - 1 / m.p, sp.exp(vanishing)):
        assert limit_value(form, NARROW) == (form != vanishing)
        for route in (form, limit(form)):
            with pytest.raises(Refusal, match="singular"):
                limit_value(route, WIDE)
    with pytest.raises(Refusal, match="tends to 0"):
        limit(1 / (m.p * (u.T @ m.delta[1]) ** 2))
    with pytest.raises(Refusal, match="singular"):
        limit(u.T @ (S + m.I / m.p).pinv() @ u)


@pytest.mark.parametrize("bulk", ["white", "general"])
@pytest.mark.parametrize("spikes", [None, (1, 1)])
def test_an_outlier_at_the_pole_is_refused(spikes, bulk):
    n, scenario = Model(spikes, bulk=bulk), Scenario([1], [Domain(1, 1, 1, 1, [1], [[1]])] * 2)
    Q = (n.S[2] - z * n.I).inv()
    for form in (trace(Q @ Q) / n.p, n.delta[1].T @ Q @ Q @ n.delta[1]):
        for route in (form, limit(form)):
            assert limit_value(route, scenario, {z: 4}) > 0
            with pytest.raises(Refusal, match="singular"):
                limit_value(route, scenario, {z: 3})


def test_forms_that_have_a_limit_are_not_refused():
    spiked = Scenario([2], [Domain(1, 1, 0, 3, [9], [[1]])])
    assert limit_value(limit(u.T @ S.inv() @ S.pinv() @ u), NARROW) == 8
    assert limit_value(trace(one.Sigma[1] - one.sigma2[1] * one.I), spiked) == 27
    difference = two.mu_bar.T @ (two.S[1] - 5 * two.S[2]).inv() @ two.mu_bar
    unequal = Scenario([1], [Domain(3, 3, 0), Domain(4, 4, 0)])
    assert float(limit_value(difference, unequal)) == pytest.approx(1.5403, abs=5e-5)
    banded = Scenario([1], [Domain(1, 1, 0)], bands=[Band("1/2", 2)])
    assert limit_value(trace((g.Sigma[1] - 3 * g.I).inv()) / g.p, banded) * 4 == -3
    norm = m.mu_hat[1].T @ m.mu_hat[1]
    larger, own = second_order(sp.Max(norm, 1)), second_order(norm)
    assert limit_value(larger.variance, NARROW) == limit_value(own.variance, NARROW) > 0
    assert limit_value(second_order(sp.Max(norm, 9)).variance, NARROW) == 0


def test_a_function_of_an_operator_is_refused():
    for function in (sp.log, sp.exp, sp.sin, sp.Abs):
        with pytest.raises((Refusal, TypeError), match=r"scalar|argument"):
            trace(function(S))
    with pytest.raises(Refusal, match="rational"):
        trace(sp.log(S))


def test_latex_says_which_root_it_means():
    def text(shift):
        return latex(limit(g.mu_bar.T @ (g.S[1] + shift * g.I).inv() @ g.mu_bar))

    assert r"> 0" in text(rho)
    assert "< 1" in text(-z) and "outside the spectrum" in text(-z)
    banded = Scenario([1], [Domain(1, 1, 0)], bands=[Band(0.5, 2)])
    with pytest.raises(Refusal, match="singular"):
        limit_value(g.mu_bar.T @ (g.S[1] - z * g.I).inv() @ g.mu_bar, banded, {z: 1})


def test_a_condition_may_hold_the_cases_of_a_pseudo_inverse():
    one = Model(spikes=(0,))
    signal = limit(one.mu[1].T @ one.S[1].pinv() @ one.mu[1])
    result = limit(1 / (one.mu[1].T @ one.mu[1] - signal))
    assert limit_value(result, Scenario([2], [Domain(1, 1, 0)])) == sp.Rational(-1, 4)


def test_a_value_with_many_square_roots_is_one_decimal():
    """Decimals for its long parts must not stay beside the exact roots of its short ones."""
    spiked = [Domain(1, n, 1, n, [9, 5], [[1, 0], [0, 1]]) for n in (1, 2, 3)]
    scenario, values = Scenario([1, 2], spiked), {"w": [1, 1, 1], rho: 1}
    value = limit_value(ridge_transfer.error, scenario, values)
    in_floats = to_numpy(ridge_transfer.error)(**limits(scenario).parameters, w=[1, 1, 1], rho=1)
    assert value.is_Float and float(value) == pytest.approx(in_floats, rel=1e-12)
