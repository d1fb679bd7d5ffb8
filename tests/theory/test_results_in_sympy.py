"""A result is an ordinary SymPy expression: each operation agrees with the written-out result."""

import pickle
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import sympy as sp
from hypothesis import assume, given
from hypothesis import strategies as st
from support import examples, two

from proofs_check import built_in, limit_value
from tlda_numeric import limits
from tlda_theory import (
    K,
    LinearRule,
    Model,
    Phi,
    Refusal,
    classical_lda,
    equal,
    heterogeneous,
    in_basic_parameters,
    instantiate,
    j,
    k,
    k2,
    limit,
    normal_form,
    rho,
    ridge_lda,
    ridge_transfer,
    to_numpy,
    trace,
)
from tlda_theory.expressions.named import definitions

het, general, m = built_in("heterogeneous"), Model(), Model((0, 0))
EQUAL_WEIGHTS = {general.w: [1, 1, 1]}


def resolvent_limit(ridge):
    found = limit(m.mu_bar.T @ (m.S[2] + ridge * m.I).inv() @ m.mu_bar)
    return found.subs({m.gamma[2]: sp.S.Half, m.sigma2[2]: 1, m.mu_norm2: 1})


def near(value, known, digits=5):
    return float(value) == pytest.approx(known, abs=0.6 * 10**-digits)


@pytest.mark.parametrize("ridge", [rho, sp.Symbol("rho"), sp.Symbol("rho", real=True)])
def test_sympys_algorithms_see_through_a_name(ridge):
    L = resolvent_limit(ridge)
    assert definitions(L)
    assert L.has(ridge)
    assert L.free_symbols == {ridge}
    assert near(L.xreplace({ridge: 1}), 0.56155)
    assert near(L.subs({ridge: 1}, simultaneous=True), 0.56155)
    assert near(L.evalf(subs={ridge: 1}), 0.56155)
    assert near(sp.lambdify(ridge, L)(1), 0.56155)
    assert sp.limit(ridge * L, ridge, sp.oo) == 1
    assert sp.limit(L, ridge, 0) == 2
    assert sp.solve(L - sp.S.Half, ridge) == [sp.Rational(6, 5)]
    assert near(sp.Integral(L, (ridge, 1, 2)).evalf(), 0.43882)
    assert near(L.subs(ridge, -20), -0.053, digits=3)
    assert L.subs(ridge, -1) is sp.nan  # inside the spectrum


def test_integrate_series_and_plot():
    L = resolvent_limit(rho)
    assert near(sp.Integral(L, (rho, 1, 2)).evalf(), 0.43882)
    along_spike = sp.integrate(general.b[1, 1], (general.lam[1, 1], 1, 2))
    assert near(along_spike, 1 - np.log(3 / 2), digits=12)
    assert sp.series(L, rho, 0, 2).removeO() == 2 - 8 * rho
    ridges, values = sp.plot(L, (rho, 1, 2), show=False)[0].get_points()
    np.testing.assert_allclose(values, to_numpy(L)(rho=ridges))


def moved(scenario, domain, **changes):
    domains = list(scenario.domains)
    domains[domain - 1] = replace(domains[domain - 1], **changes)
    return replace(scenario, domains=domains)


def test_derivatives_pass_through_the_papers_letters():
    step, own = sp.Rational(1, 10**12), het.domains[1]
    changes = {
        general.gamma_pos[2]: {"gamma_pos": own.gamma_pos + step},
        general.lam[1, 2]: {"spikes": [own.spikes[0] + step, own.spikes[1]]},
    }
    for result in (heterogeneous.error_uncorrected, heterogeneous.u, heterogeneous.weights):
        for parameter, change in changes.items():
            after, before, slope = (
                sp.Matrix([limit_value(x, scenario, EQUAL_WEIGHTS)])
                for x, scenario in (
                    (result, moved(het, 2, **change)),
                    (result, het),
                    (result.diff(parameter), het),
                )
            )
            assert slope.norm() > 1e-6
            assert ((after - before) / step - slope).evalf(30).norm() < 1e-10


def test_a_letter_is_a_variable_and_survives_doit():
    assert heterogeneous.A.doit().has(general.tau[k], general.a)
    assert equal(
        heterogeneous.A.diff(general.tau[K]).subs({k: K}),
        sp.KroneckerDelta(K, heterogeneous.A.indices[1]),
    )
    assert not in_basic_parameters(heterogeneous.A).has(general.a, general.b, general.tau)
    assert limit_value(in_basic_parameters(heterogeneous.A), het) == limit_value(
        heterogeneous.A, het
    )
    assert equal(general.tau[2], general.gamma_pos[2] + general.gamma_neg[2])
    assert general.tau[2].subs(general.gamma_pos[2], 1) == 1 + general.gamma_neg[2]


def test_one_entry_is_substituted_wherever_it_hides():
    changed = heterogeneous.error.subs(general.alpha2[K], 5)
    assert near(limit_value(changed, het, EQUAL_WEIGHTS), 0.21113)
    changed = heterogeneous.error.subs(general.gamma_pos[2], 3)
    exact = limit_value(heterogeneous.error, moved(het, 2, gamma_pos=3), EQUAL_WEIGHTS)
    assert near(limit_value(changed, het, EQUAL_WEIGHTS), float(exact), digits=12)


def test_a_whole_family_is_substituted():
    same = replace(het, domains=[replace(domain, alpha2=2) for domain in het.domains])
    exact, t = limit_value(heterogeneous.A, same), sp.IndexedBase("t")
    assert limit_value(heterogeneous.A.subs(general.alpha2, 2), het) == exact
    assert limit_value(heterogeneous.A.xreplace({general.alpha2: 2}), het) == exact
    assert limit_value(heterogeneous.A.subs(general.alpha2, t), het, {t: [2, 2, 2]}) == exact
    signal = heterogeneous.signal.subs(general.w, (1, 2, 3))
    assert limit_value(signal, het) == limit_value(
        heterogeneous.signal, het, {general.w: [1, 2, 3]}
    )
    assert heterogeneous.A.has(general.R)
    assert not heterogeneous.A.subs(general.a, 0).doit().has(general.R)


def test_phi():
    assert near(sp.lambdify(rho, Phi(-rho))(1), 0.15866)
    assert (Phi(-sp.oo), sp.limit(Phi(-rho), rho, sp.oo)) == (0, 0)
    assert near(sp.solve(Phi(-rho) - sp.Rational(1, 10), rho)[0], 1.28155)


def test_cse_and_diff_work_on_forms_and_on_solved_systems():
    form = LinearRule(m.mu_hat[1] + m.mu_hat[2]).error_form()
    replacements, (reduced,) = sp.cse(form)
    assert reduced.subs(replacements[::-1]) == form
    assert limit_value(heterogeneous.weights.diff(general.mu_norm2), het).shape == (3, 1)


def test_an_index_gets_its_range_from_its_place():
    pooled, x = Model(covariance="pooled"), sp.Symbol("i", integer=True, positive=True)
    scenario = replace(two(1, [3]), covariance="pooled")
    scenario = replace(scenario, domains=scenario.domains * 2)
    assert limit_value(pooled.mu[x].T @ pooled.mu[x], scenario) == sp.Matrix([4] * 4)
    assert to_numpy(pooled.alpha2[j])(**limits(scenario).parameters).shape == (4,)


def test_a_delta_contracts_only_inside_its_range():
    for vector in (lambda k: general.mu_bar, lambda k: general.mu[k]):
        form = general.sum(lambda k: sp.KroneckerDelta(k, 4) * (vector(k).T @ vector(k)))  # noqa: B023
        assert limit_value(limit(form), het) == 0
    assert not equal(general.sum_spikes(1, lambda j: sp.KroneckerDelta(j, 3)), 1)
    pairs = general.sum_spikes(
        3, lambda j: general.sum_spikes(1, lambda i: sp.KroneckerDelta(i, j))
    )
    assert limit_value(normal_form(pairs), het) == 2
    total = general.sum(lambda k: general.delta[k])
    assert limit(general.delta[4].T @ total) == general.alpha2[4]


@pytest.mark.parametrize(
    "operation",
    [
        lambda x: x,
        lambda x: x.doit(),
        lambda x: pickle.loads(pickle.dumps(x)),
        lambda x: in_basic_parameters(x),
        lambda x: sp.simplify(x),
        lambda x: sp.expand(x**2),
        lambda x: (x * general.mu_norm2).diff(general.mu_norm2),
        lambda x: x.subs(general.alpha2, 1),
    ],
)
def test_a_result_keeps_its_conditions(operation):
    one = Model((1, 1))
    along = one.mu_hat[2].T @ one.P_hat[1, 2]
    ratio = limit((along @ one.mu[2]) / (along @ one.mu_hat[2]))
    signal = LinearRule(m.S[2].inv() @ m.mu_hat[2]).signal
    vanishing = limit(m.delta[1].T @ m.S[2].inv() @ m.mu_bar)
    for result, good, bad in (
        (ratio, two(1, [3], (1, 1)), two(1, [3], (0, 1))),
        (signal, two(1), two(4)),
        (vanishing, two(1), two(4)),
    ):
        limit_value(operation(result), good)
        with pytest.raises(Refusal):
            limit_value(operation(result), bad)
        assert np.isnan(to_numpy(operation(result))(**limits(bad).parameters))


def test_a_condition_on_every_domain_is_kept_too():
    signal = limit(general.sum(lambda k: general.mu_bar.T @ general.S[k].inv() @ general.mu_bar))
    assert limit_value(signal.doit(), two(1)) == 16
    with pytest.raises(Refusal, match="singular"):
        limit_value(signal.doit(), moved(two(1), 1, gamma_pos=4, gamma_neg=4))


def test_an_implicit_root_has_a_number_a_derivative_and_a_function():
    found = limit(m.mu_bar.T @ (m.S[1] + 2 * m.S[2] + rho * m.I).inv() @ m.mu_bar)
    L = found.subs({m.gamma: sp.S.Half, m.sigma2: 1, m.mu_norm2: 4})
    exact = [limit_value(found, two(), {rho: 1 + sp.Rational(n, 10**12)}) for n in (0, 1)]
    assert near(L.subs(rho, 1).evalf(), float(exact[0]), 12)
    assert near(sp.lambdify(rho, L)(1.0), float(exact[0]), 12)
    assert near(L.diff(rho).subs(rho, 1).evalf(), float((exact[1] - exact[0]) * 10**12), 9)
    with pytest.raises(NotImplementedError, match="no closed form"):
        sp.limit(rho * L, rho, sp.oo)


# Random results and operations.

c = Model((2, 2, 3))
Q = [(c.S[n] + rho * c.I).inv() for n in c.domains]
RESULTS = [
    lambda: heterogeneous.error_uncorrected,
    lambda: heterogeneous.weights.subs(k, 2),
    lambda: classical_lda.variance,
    lambda: ridge_lda.error,
    lambda: ridge_transfer.A.subs({k: 1, k2: 3}),
    lambda: instantiate(ridge_transfer.signal, (2, 2, 3)),
    lambda: limit(c.mu_hat[1].T @ Q[0] @ Q[2] @ Q[0] @ c.mu_hat[3]),
    lambda: limit(c.mu_bar.T @ Q[1] @ c.P_hat[1, 2] @ c.Sigma_hat[3].inv() @ c.mu_hat[1]),
    lambda: limit(c.v[1, 3].T @ (c.I + c.P[1, 1] + c.P_hat[2, 3] + c.P[1, 2]).inv() @ c.mu[2]),
    lambda: limit(c.delta[2].T @ c.S[2].pinv() @ Q[1] @ c.delta[2]),
]
VARIABLES = [rho, c.mu_norm2, c.sigma2[3], c.gamma_pos[1], c.gamma_neg[3], c.alpha2[2], c.lam[1, 2]]
VALUES = {general.w: [1, 2, 3], rho: sp.Rational(3, 4), "x": sp.Rational(5, 4)}
x = sp.Symbol("x", positive=True)


def by_cse(expr, variable):
    replacements, (reduced,) = sp.cse(expr)
    for symbol, value in replacements[::-1]:
        reduced = reduced.xreplace({symbol: value})
    return reduced


def own(variable, expr):
    """Each model has its own mu_norm2."""
    return general.mu_norm2 if variable == c.mu_norm2 and expr.has(general.mu_norm2) else variable


OPERATIONS = {
    "subs": lambda expr, variable: expr.subs(variable, variable + sp.Rational(1, 8)),
    "subs a number": lambda expr, variable: expr.subs(variable, sp.Rational(7, 4)),
    "subs at once": lambda expr, variable: expr.subs({variable: x, x: 2}, simultaneous=True),
    "subs a family": lambda expr, variable: expr.subs(c.alpha2, x),
    "subs a letter": lambda expr, variable: expr.subs(c.tau[3], x),
    "diff": lambda expr, variable: expr.diff(variable),
    "xreplace": lambda expr, variable: expr.xreplace({rho: rho * x, own(c.mu_norm2, expr): 6}),
    "cse": by_cse,
    "pickle": lambda expr, variable: pickle.loads(pickle.dumps(expr)),
    "doit": lambda expr, variable: expr.doit(),
}


@cache
def with_its_written_out_form(result):
    written = instantiate(result(), (2, 2, 3)).doit()
    assert not definitions(written)
    return result(), written


@cache
def operated(name, expr, variable):
    return OPERATIONS[name](expr, variable)


@cache
def value(expr):
    return float(limit_value(expr, het, VALUES))


@examples(15)
@given(st.data())
def test_operations_commute_with_writing_a_result_out(data):
    result, written = with_its_written_out_form(data.draw(st.sampled_from(RESULTS)))
    for _ in range(data.draw(st.integers(1, 2))):
        name = data.draw(st.sampled_from(sorted(OPERATIONS)))
        variable = data.draw(st.sampled_from(VARIABLES))
        assert result.has(rho) == written.has(rho)
        result, written = (operated(name, x, own(variable, x)) for x in (result, written))
    assert value(result) == pytest.approx(value(written), rel=1e-12, abs=1e-14)


one = Model((1,))
R = (one.S[1] + rho * one.I).inv()
SMALL = [
    one.mu_bar.T @ R @ one.mu_bar,
    one.delta[1].T @ R @ R @ one.delta[1],
    one.mu_hat[1].T @ one.S[1].inv() @ one.mu_hat[1],
    one.mu_hat[1].T @ one.Sigma_hat[1].inv() @ one.mu_hat[1],
    one.v[1].T @ R @ one.P_hat[1] @ one.v[1],
]
NUMBERS = {
    rho: sp.S(3) / 4,
    one.lam[1]: sp.S(3),
    one.sigma2[1]: sp.S(2),
    one.gamma_pos[1]: sp.S(1),
    one.gamma_neg[1]: sp.S(1) / 2,
    one.alpha2[1]: sp.S(1) / 2,
    one.m[1]: sp.S(1),
    one.mu_norm2: sp.S(2),
}
ANALYSIS = {
    "limit": lambda expr, variable, at: sp.limit(expr, variable, at),
    "limit at infinity": lambda expr, variable, at: sp.limit(
        expr / (1 + variable), variable, sp.oo
    ),
    "series": lambda expr, v, at: sp.series(expr, v, at, 2).removeO().subs(v, at + 1),
    "solve": lambda expr, variable, at: sp.Add(*sp.solve(expr - expr.subs(variable, at), variable)),
    "integral": lambda expr, variable, at: sp.Integral(expr, (variable, at, at * 9 / 8)).evalf(8),
    "lambdify": lambda expr, variable, at: sp.lambdify(variable, expr)(float(at)),
}


@pytest.mark.slow
@examples(25)
@given(
    form=st.sampled_from(SMALL),
    variable=st.sampled_from(list(NUMBERS)),
    name=st.sampled_from(sorted(ANALYSIS)),
)
def test_analysis_succeeds_wherever_it_does_on_the_written_out_result(form, variable, name):
    # SymPy takes minutes over the written-out squared resolvent.
    assume(form != SMALL[1] or name not in ("series", "solve", "integral"))
    fixed = {symbol: number for symbol, number in NUMBERS.items() if symbol != variable}
    result, written = (y.subs(fixed) for y in (limit(form), in_basic_parameters(limit(form))))
    try:
        known = complex(ANALYSIS[name](written, variable, NUMBERS[variable]))
    except (NotImplementedError, TypeError, ValueError, AttributeError, sp.PoleError):
        return
    found = complex(ANALYSIS[name](result, variable, NUMBERS[variable]))
    assert found == pytest.approx(known, rel=1e-7, nan_ok=True)


def test_a_form_is_differentiated_as_its_limit_is():
    Q, values = (general.S[K] + rho * general.I).inv(), {rho: 1, general.w: [1, 2, 3]}
    d = general.sum(lambda k: general.w[k] * Q @ general.mu_hat[k])
    for form in (d.T @ general.Sigma[K] @ d, trace(rho * Q @ d @ d.T), Phi(d.T @ general.mu[K])):
        for variable in (rho, general.w[2]):
            slope, known = (
                float(limit_value(x.diff(variable), het, values)) for x in (form, limit(form))
            )
            assert slope == pytest.approx(known, rel=1e-12) and slope


def test_doit_keeps_the_indices_of_a_sum_bound():
    for result, values in ((heterogeneous.weights.subs(k, 2), {}), (ridge_lda.error, {rho: 1})):
        written = limit_value(result.doit(), het, values)
        assert near(written, float(limit_value(result, het, values)), digits=12)
    total = general.sum(lambda k: general.alpha2[k] ** 2)
    assert total.diff(general.alpha2[1]).doit() == 2 * general.alpha2[1]
    assert total.subs(K, 2).doit() == general.alpha2[1] ** 2 + general.alpha2[2] ** 2
