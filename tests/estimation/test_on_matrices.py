"""Estimators of random rules, on covariances that share no eigenvectors."""

import numpy as np
import pytest
from random_rules import ALL, in_forms, random_direction

from proofs_check import check_limit, limit_value, sample
from tlda_numeric import Scenario
from tlda_theory import LinearRule, Model, estimator, latex, limit, rho

m = Model(spikes=(0, 0, 0), bulk="matrix", deviations="fixed")


def random_scenario(rng, p, rank=None):
    roots = rng.standard_normal((3, p, rank or p + 2)) / np.sqrt(p)
    n_pos, n_neg = rng.integers(p // 3 + 1, 2 * p, (2, 3)).tolist()
    mu = rng.normal(0, 2 / np.sqrt(p), p) + rng.normal(0, 1 / np.sqrt(p), (3, p))
    return Scenario.from_matrices(roots @ roots.mT, mu=mu, n_pos=n_pos, n_neg=n_neg)


def forms_of(rule):
    return [rule.u_form(), rule.variance_form, rule.correction_form]


def assert_same_limits(forms, scenario, values=None):
    found = [[float(limit_value(x, scenario, values)) for x in (estimator(y), y)] for y in forms]
    np.testing.assert_allclose(*np.transpose(found), rtol=1e-8, atol=1e-10)


@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in (1, 2, 3))])
def test_an_estimator_has_its_forms_limit(seed):
    rule = LinearRule(random_direction(in_forms(m, 3), 100 + seed))
    assert_same_limits(forms_of(rule), random_scenario(np.random.default_rng(seed), 6))


@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in (1, 2, 3))])
def test_raw_rows_agree(seed):
    """In units of the scores' deviation."""
    p, reps = 240, 24
    rule = LinearRule(random_direction(in_forms(m, 3), 200 + seed, ALL))
    forms, scenario = forms_of(rule), random_scenario(np.random.default_rng(seed), p)
    draws = sample([*forms, *map(estimator, forms)], scenario, p=p, reps=reps, seed=seed)
    gaps = (draws[:, 3:] - draws[:, :3]) / draws[:, [1]] ** [0.5, 1, 0.5]
    allowed = 4 * gaps.std(axis=0) / reps**0.5 + 4 / p
    assert (np.abs(gaps.mean(axis=0)) <= allowed).all() and allowed.max() < 0.2


@pytest.mark.parametrize("n_neg", [pytest.param(1, marks=pytest.mark.slow), 4])
def test_a_pseudo_inverse_of_a_singular_covariance(n_neg):
    """There are more features than rows in both, but more rows than the rank in the second."""
    one, rng = Model(spikes=(0,), bulk="matrix", deviations="fixed"), np.random.default_rng(0)
    root, mu = rng.standard_normal((8, 4)), rng.standard_normal((1, 8))
    scenario = Scenario.from_matrices([root @ root.T], mu=mu, n_pos=2, n_neg=n_neg)
    rule = LinearRule(one.S[1].pinv() @ one.mu_hat[1])
    assert_same_limits(forms_of(rule), scenario)
    assert "= 1" in latex(estimator(rule.u_form()))
    in_general = limit_value(limit(estimator(rule.u_form())), scenario)
    assert float(in_general) == pytest.approx(float(limit_value(rule.u_form(), scenario)))


@pytest.mark.slow
def test_a_verdict_on_ridge_transfer_for_any_number_of_domains():
    n = Model(bulk="matrix", deviations="fixed")
    rule = LinearRule(n.sum(lambda k: n.w[k] * (n.S[k] + rho * n.I).inv() @ n.mu_hat[k]))
    scenario, values = random_scenario(np.random.default_rng(0), 3), {n.w: [1, 2, 3], rho: 0.5}
    error = limit_value(rule.error, scenario, values)
    assert check_limit(estimator(rule), scenario, error, values=values).status == "confirmed"


def test_a_pseudo_inverses_estimator_from_a_white_model_holds_for_a_singular_sigma():
    """Two rows a copy fill the one dimension of Sigma, though gamma is 2."""
    scenario = Scenario.from_matrices([np.diag([2.0, 0, 0, 0])], mu=[[1] * 4], n_pos=1, n_neg=1)
    variance = LinearRule((m := Model((0,))).S[1].pinv() @ m.mu_hat[1]).variance_form
    expected = float(limit_value(variance, scenario))
    assert float(limit_value(estimator(variance), scenario)) == pytest.approx(expected, rel=1e-10)
