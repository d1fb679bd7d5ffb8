"""The terms of order 1/p: exact cases, the exact samplers, plain simulation, and refusals."""

from dataclasses import replace

import numpy as np
import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st
from support import compile_latex, examples, needs_pdflatex, scenarios, two

from proofs_check import built_in, limit_value, sample
from proofs_check.moments import measured_moments
from proofs_check.mutation.mutants import INTACT, Slippable
from tlda_numeric import limits
from tlda_theory import (
    LinearRule,
    Model,
    Phi,
    Refusal,
    equal,
    finite_p,
    j,
    k,
    rho,
    ridge_lda,
    second_order,
    to_numpy,
    trace,
)
from tlda_theory.expressions.named import name

m = Model()
EQUAL_WEIGHTS = {m.w: [1, 1, 1]}


def moments(form, scenario, values=None):
    found = second_order(form)
    return [float(limit_value(x, scenario, values)) for x in (found.bias, found.variance)]


def test_the_squared_norm_of_a_mean_difference():
    """It is a Gaussian quadratic form, with the mean mu_bar and the covariance C below over p."""
    found = second_order(m.mu_hat[k].T @ m.mu_hat[k])
    noise = m.sigma2[k] * m.tau[k]
    level = m.alpha2[k] + noise
    along_spikes = m.sum_spikes(k, lambda j: m.lam[j, k] * m.m[j, k] ** 2)
    assert equal(found.limit, m.mu_norm2 + level)
    assert equal(found.bias, noise * m.sum_spikes(k, lambda j: m.lam[j, k]))
    assert equal(found.variance, 2 * level**2 + 4 * (level * m.mu_norm2 + noise * along_spikes))


def test_the_inverse_wishart_moments():
    """x'S^-1 x is |x|^2 nu over a chi-square of nu - p + 1 degrees, with nu = n - 2."""
    one = Model((0,))
    found, gamma = second_order(one.mu_bar.T @ one.S[1].inv() @ one.mu_bar), one.gamma[1]
    p = sp.Symbol("p", positive=True)
    nu, size = p / gamma - 2, one.mu_norm2 / one.sigma2[1]
    mean = size * nu / (nu - p - 1)
    for derived, exact in (
        (found.bias, p * (mean - size / (1 - gamma))),
        (found.variance, p * 2 * mean**2 / (nu - p - 3)),
    ):
        top, bottom = (sp.Poly(x, p) for x in sp.fraction(sp.together(exact)))
        assert equal(derived, top.LC() / bottom.LC())


@pytest.mark.parametrize(
    ("case", "variance", "error"), [("homogeneous", 0.02095, 5e-5), ("heterogeneous", 0.0217, 5e-5)]
)
def test_the_reference_variances(case, variance, error):
    derived = limit_value(getattr(finite_p, case).variance, built_in(case), EQUAL_WEIGHTS)
    assert float(derived) == pytest.approx(variance, abs=2 * error)


def test_the_reference_bias():
    derived = limit_value(finite_p.homogeneous.bias, built_in("homogeneous"), EQUAL_WEIGHTS)
    assert float(derived) == pytest.approx(0.203, abs=0.002)


@st.composite
def smooth_forms(draw, model):
    domains = st.sampled_from(model.domains)

    def vector():
        k = draw(domains)
        plain = [model.mu_bar, model.mu[k], model.mu_hat[k], model.mean_hat[-1, k], model.delta[k]]
        return draw(st.sampled_from(plain + [model.v[j + 1, k] for j in range(model.r[k])]))

    def inner():
        word = vector()
        for n in draw(st.lists(domains, max_size=3)):
            operators = [model.Sigma[n], model.Sigma_hat[n], model.Sigma_hat[n].inv()]
            operators += [P[j + 1, n] for P in (model.P, model.P_hat) for j in range(model.r[n])]
            word = draw(st.sampled_from(operators)) @ word
        return vector().T @ word

    x, y = inner(), inner()
    return draw(st.sampled_from([x + y, x * y, Phi(x / sp.sqrt(1 + y**2)), sp.log(2 + x**2) - y]))


@examples(15)
@given(st.data())
def test_random_forms_have_the_samplers_moments(data):
    scenario = data.draw(scenarios(most_domains=3))
    model = Model(scenario.spike_counts, scenario.covariance)
    first, second = (data.draw(smooth_forms(model)) for _ in range(2))
    measured = measured_moments([first, second], scenario)
    bias, variance = moments(first, scenario)
    covariance = float(limit_value(second_order(first).covariance(second), scenario))
    spread = 1 + np.sqrt(np.abs(measured.variance))
    assert bias == pytest.approx(measured.bias[0], rel=1e-3, abs=1e-3 * spread[0])
    assert variance == pytest.approx(measured.variance[0], rel=1e-3, abs=1e-3)
    assert covariance == pytest.approx(measured.covariance[0, 1], abs=1e-3 * spread.prod())


@pytest.mark.slow
def test_ridge_and_fisher_rules_have_the_samplers_moments():
    two_domains, scenario = Model((1, 2)), built_in("narrow")
    fisher = LinearRule(two_domains.S[2].inv() @ two_domains.mu_hat[2])
    for form in (ridge_lda.error_form(), fisher.error_form(corrected=False)):
        measured = measured_moments([form], scenario, {rho: 2})
        known = [measured.bias[0], measured.variance[0]]
        assert moments(form, scenario, {rho: 2}) == pytest.approx(known, rel=1e-4)


def test_the_loaded_dice_agree_with_random_ones():
    scenario, model, p = built_in("heterogeneous"), Model((2, 2, 3)), 600
    form = model.mu_hat[3].T @ model.Sigma_hat[1].inv() @ model.mu_hat[3]
    draws = sample(form, scenario, p, reps=60_000) - float(limit_value(form, scenario))
    measured = measured_moments([form], scenario)
    bias_error = p * draws.std() / np.sqrt(len(draws))
    assert p * draws.var() == pytest.approx(measured.variance[0], rel=0.02)
    assert p * draws.mean() == pytest.approx(measured.bias[0], abs=3 * bias_error)
    assert abs(measured.bias[0]) > 6 * bias_error


def generic(case, seed):
    """A built-in scenario, turned so that no inner product is 0, with random weights."""
    rng, scenario = np.random.default_rng(seed), built_in(case)
    turns = [np.linalg.qr(rng.standard_normal((4, 4)))[0] for _ in scenario.domains]
    domains = [
        replace(domain, directions=turns[0 if scenario.pooled else n][: len(domain.spikes)])
        for n, domain in enumerate(scenario.domains)
    ]
    return replace(scenario, mu_bar=rng.standard_normal(4), domains=domains), rng.normal(0.5, 1, 3)


def dropped_terms(case):
    """For each term, how far dropping it is from the samplers, and from the intact formulas."""
    derived, labels = getattr(finite_p, case), ("bias", "variance")
    formulas = Slippable({x: name(x, getattr(derived, x)) for x in labels}, lambda x: x.name)
    slips = [slip for x in formulas.mutants if x.change == "dropped" for slip in x.slips]
    factors = np.vstack([np.ones(len(slips)), 1 - np.eye(len(slips))])  # intact, then one at a time
    mutants = replace(INTACT, slips=dict(zip(slips, factors.T)))
    tables, known = [], []
    for scenario, w in (generic(case, seed) for seed in range(3)):
        measured = measured_moments([derived.form], scenario, {"w": w})
        known += [measured.bias[0], measured.variance[0]]
        inputs = limits(scenario).parameters | {"w": w}
        tables.append(np.transpose(list(formulas(mutants, inputs).values())))
    found = np.nan_to_num(np.hstack(tables), nan=np.inf)
    return (np.abs(found / base - 1).max(axis=1) for base in (known, found[0]))


def test_no_term_of_an_errors_bias_or_variance_can_be_dropped():
    from_samplers, from_intact = dropped_terms("homogeneous")
    assert from_samplers[0] < 2e-5
    changes_nothing = from_intact < 1e-12
    assert changes_nothing.mean() < 0.05 and (from_samplers[~changes_nothing] > 2e-5).all()


def test_generated_code_is_the_exact_value():
    scenario = built_in("heterogeneous")
    for result in (finite_p.overlap.bias, finite_p.outlier.variance):
        table = to_numpy(result)(**limits(scenario).parameters)
        assert table[2] == pytest.approx(float(limit_value(result, scenario, {j: 3})), rel=1e-12)


one, general = Model((1, 1)), Model((1, 1), bulk="general")
Q = [(one.S[k] + one.I).inv() for k in one.domains]
REFUSED = {
    "white bulk": general.mu_hat[1].T @ general.mu_hat[1],
    "kink": sp.Abs(one.delta[1].T @ one.mu_bar),
    "no rule": one.mu_bar.T @ Q[0] @ one.Sigma[2] @ one.P_hat[1, 1] @ one.mu_bar,
    "sample": one.mu_bar.T @ Q[0] @ Q[1] @ one.mu_bar,
    "trace": trace(one.S[1] @ one.S[1]) / one.p,
}


@pytest.mark.parametrize("reason", REFUSED)
def test_what_has_no_expansion_is_refused(reason):
    with pytest.raises(Refusal, match=reason):
        limit_value(second_order(REFUSED[reason]).variance, two(1, [3]))


def test_a_subcritical_projector_is_refused():
    found = second_order(one.mu_bar.T @ one.P_hat[1, 1] @ one.mu_bar)
    assert limit_value(found.variance, two(1, [3])) > 0
    with pytest.raises(Refusal, match="threshold"):
        limit_value(found.variance, two(1, ["1/2"]))


@needs_pdflatex
def test_the_steps_compile(tmp_path):
    forms = [one.mu_hat[1].T @ Q[0] @ one.mu[2], one.mu_hat[1].T @ one.P_hat[1, 2] @ one.mu[2]]
    body = "\n".join(second_order(form).latex() for form in forms)
    preamble = r"\documentclass{article}\usepackage{amsmath,amssymb}\begin{document}"
    assert "Overfull" not in compile_latex(preamble + body + r"\end{document}", tmp_path)
