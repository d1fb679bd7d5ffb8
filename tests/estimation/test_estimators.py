"""An estimator can be observed, and has the limit of its form."""

import pickle

import numpy as np
import pytest
import sympy as sp
from random_rules import in_forms, random_direction
from support import compile_latex, needs_pdflatex

from proofs_check import built_in, check_limit, limit_value
from tlda_theory import (
    LinearRule,
    Model,
    Refusal,
    derive_estimator,
    equal,
    estimator,
    heterogeneous,
    k,
    k2,
    latex,
    limit,
    pooled_ridge_transfer,
    rho,
    ridge_transfer,
    trace,
)
from tlda_theory.estimation.observables import IsFull
from tlda_theory.interface import Member, all_nodes, forms

BANDED = built_in("banded")  # domain 2 has more features than rows
m = Model(spikes=BANDED.spike_counts, bulk="general", deviations="correlated")
S, Sigma, mu, mu_hat = m.S, m.Sigma, m.mu, m.mu_hat
Q = (S[3] + m.I).inv()
TOTAL = (S[3] + mu_hat[3] @ mu_hat[3].T + mu_hat[1] @ mu_hat[3].T / 5 + m.I).inv()
BOTH, WIDE = (S[1] + 2 * S[2]).pinv(), S[2].pinv() @ mu_hat[2]


def assert_estimates(form, scenario, values=None):
    found = estimator(form)
    ranks = {x: x.in_a_sample for x in all_nodes(found) if isinstance(x, IsFull)}
    for node in all_nodes(found.xreplace(ranks)):
        assert not isinstance(node, forms.Limit)
        assert not isinstance(node, forms.Leaf) or node.name in ("S", "I", "mu_hat", "mean_hat")
        assert not isinstance(node, Member) or node.head in ("w", "gamma", "gamma_pos", "gamma_neg")
    limits = (np.array(limit_value(x, scenario, values), float) for x in (found, form))
    np.testing.assert_allclose(*limits, rtol=1e-11, atol=1e-13)


@pytest.mark.parametrize("seed", [1, *(pytest.param(n, marks=pytest.mark.slow) for n in (0, 2, 3))])
def test_random_rules_on_bands(seed):
    rule = LinearRule(random_direction(in_forms(m, 3), seed))
    for form in (rule.u_form(), rule.variance_form, rule.correction_form):
        assert_estimates(form, BANDED)


FORMS = {
    "two true means": mu[3].T @ Q @ mu[3],
    "class means": m.mean[+1, 3].T @ Q @ m.mean_hat[-1, 3] + m.noise[-1, 3].T @ m.noise[-1, 3],
    "means inside an inverse": mu[3].T @ TOTAL @ mu[3],
    "the same beside Sigma": mu_hat[1].T @ TOTAL @ Sigma[3] @ Q @ mu[3],
    "an outer product": mu_hat[3].T @ (mu[3] @ mu[3].T + Sigma[3]) @ Q @ mu_hat[3],
    "a trace": trace(Q @ S[2] @ Sigma[3] @ S[3] + Q) / m.p,
    "a trace of finite rank": trace(Sigma[3] @ Q @ mu[3] @ mu[3].T),
    "the square of Sigma": trace(Sigma[3] @ Sigma[3]) / m.p,
    "three covariances": mu[1].T @ Sigma[1] @ Q @ Sigma[3] @ Q @ Sigma[3] @ mu[3],
    "an unknown ridge": mu_hat[3].T @ (S[3] + trace(Sigma[3]) / m.p * m.I).inv() @ mu[3],
    "a regular pseudo-inverse": mu_hat[3].T @ S[3].pinv() @ Sigma[3] @ S[3].pinv() @ mu_hat[3],
    "a singular pseudo-inverse": WIDE.T @ Sigma[2] @ WIDE + WIDE.T @ mu[2],
    "a pseudo-inverse of a sum": mu_hat[1].T @ BOTH @ Sigma[2] @ BOTH @ mu[2],
    "an error with a prior": LinearRule(Q @ mu_hat[3], prior=0.3).error_form(),
    "an uncorrected error": LinearRule(Q @ mu_hat[3]).error_form(corrected=False),
}


@pytest.mark.parametrize("name", FORMS)
def test_each_kind_of_form(name):
    assert_estimates(FORMS[name], BANDED)


@pytest.mark.parametrize("case", ["heterogeneous", "homogeneous"])
def test_symbolic_domains(case):
    rule = ridge_transfer if case == "heterogeneous" else pooled_ridge_transfer
    n = rule.model
    each = n.sum(lambda k: n.mu[k].T @ n.Sigma[k] @ (n.S_pooled + n.I).inv() @ n.mu_hat[n.K])
    for form in (rule.u_form(k), rule.A_form(k, k2), rule.error_form(), each):
        assert_estimates(form, built_in(case), {rho: 2, n.w: [1, -2, 3]})


@pytest.mark.slow
def test_an_estimator_is_an_identity_in_all_parameters():
    form = ridge_transfer.u_form(k)
    assert equal(limit(estimator(form)), limit(form))


def test_generalised_cross_validation():
    one = Model(spikes=(0,))
    ridge = (one.S[1] + rho * one.I).inv()
    d, leverage = ridge @ one.mu_hat[1], one.gamma[1] * trace(ridge @ one.S[1]) / one.p
    assert estimator(d.T @ one.Sigma[1] @ d).doit() == d.T @ one.S[1] @ d / (1 - leverage) ** 2


def test_what_is_observable_is_its_own_estimator():
    form = sp.log(mu_hat[1].T @ Q @ mu_hat[2]) + m.tau[1] * trace(S[1]) / m.p
    assert estimator(form) == form
    assert estimator(sp.Matrix([form, 2])) == sp.Matrix([form, 2])


@pytest.mark.slow
def test_substitution_and_pickling():
    found = estimator(ridge_transfer)
    assert pickle.loads(pickle.dumps(found)) == found
    scenario, weights = built_in("heterogeneous"), {ridge_transfer.model.w: [1, 2, 3]}
    expected = float(limit_value(ridge_transfer.error_form(), scenario, weights | {rho: 3}))
    assert float(limit_value(found.subs(rho, 3), scenario, weights)) == pytest.approx(expected)


@pytest.mark.slow
def test_simulation_checks_an_inverse_that_the_calculus_refuses():
    d = (S[3] @ S[3] + m.I).inv() @ mu_hat[3]
    form = d.T @ Sigma[3] @ d
    assert check_limit(estimator(form) / form, BANDED, claim=1).status == "confirmed"
    assert check_limit(d.T @ S[3] @ d / form, BANDED, claim=1).status == "refuted"


n = Model()
REFUSED = {
    "how it splits": m.mu_bar.T @ mu_hat[1],
    "Sigma\\[3\\] inside an inverse": mu[3].T @ Sigma[3].inv() @ mu[3],
    "mu\\[3\\] inside an inverse": mu_hat[3].T @ (m.I + mu[3] @ mu[3].T).inv() @ mu_hat[3],
    "plug_in": heterogeneous.variance_form,
    "spike's direction": m.v[1, 1].T @ mu_hat[1],
    "sigma2\\[1\\]: it is a parameter": m.sigma2[1] * (mu_hat[1].T @ mu_hat[1]),
    "positive weights": mu[3].T @ (S[3] - S[1]).pinv() @ mu_hat[3],
    "size is symbolic": trace(n.sum(lambda k: n.S[k] @ n.S[k]).inv() @ n.Sigma[1]) / n.p,
    "at most 40 factors": trace(Q**41 @ Sigma[3]) / m.p,
    "a vector, not a scalar": mu[1],
}


@pytest.mark.parametrize("reason", REFUSED)
def test_a_refusal_gives_its_reason(reason):
    with pytest.raises(Refusal, match=reason):
        estimator(REFUSED[reason])


@needs_pdflatex
def test_the_steps_compile_and_fit_the_page(tmp_path):
    chosen = (ridge_transfer.u_form(k), ridge_transfer, FORMS["a regular pseudo-inverse"])
    derivations = [derive_estimator(form) for form in chosen]
    assert [len(x.steps) for x in derivations] == [3, 4, 2]
    assert derivations[1].result == estimator(ridge_transfer)
    body = "\n\n".join(f"{x.latex()}\n\\[{latex(x.result)}\\]" for x in derivations)
    assert r"\cdots" not in body
    head = r"\documentclass{article}\usepackage[margin=2cm]{geometry}\usepackage{amsmath,amssymb}"
    log = compile_latex(rf"{head}\begin{{document}}{body}\end{{document}}", tmp_path)
    assert "Overfull" not in log
