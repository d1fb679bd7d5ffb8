"""`sample`: the lazy sampler against raw rows, and the reading of forms against plain matrices."""

import gc
from dataclasses import replace

import numpy as np
import pytest
import sympy as sp
from scipy.stats import chi2, ks_2samp, kstest

from proofs_check import built_in, limit_value, sample
from proofs_check.sampled.forms import SampledForms
from tlda_numeric import Band, Domain, Scenario, simulate
from tlda_numeric.sampling import dense, lazy
from tlda_numeric.sampling.design import Need, design, spike_needs
from tlda_numeric.sampling.linear_algebra.space import Space
from tlda_theory import LinearRule, Model, heterogeneous, rho, ridge_lda, trace
from tlda_theory.calculus.workspace import collector_paused

CORRELATION = [[1, 0.8, -0.5], [0.8, 1, 0], [-0.5, 0, 1]]
WIDE = built_in("wide")
SETTINGS = {
    "per domain": (built_in("narrow"), 18),
    "p > n": (WIDE, 24),
    "pooled": (built_in("homogeneous"), 18),
    "bands": (replace(built_in("banded"), correlation=CORRELATION), 24),
    "bands, pooled": (replace(WIDE, covariance="pooled", bands=[Band("1/3", 3, 1)]), 36),
    "sub-critical": (built_in("subcritical"), 30),
    "a lower spike with p > n": (
        Scenario([1, 1], [Domain(4, 6, 1, 2, [9, -0.5], np.eye(2))] * 2),
        36,
    ),
    "more dimensions than products": (WIDE, 120),
}


def words(scenario):
    m = Model(scenario.spike_counts, scenario.covariance)
    K = m.K
    S, T, x, y = m.S[K], m.S[1], m.mu_hat[K], m.mu_hat[1]
    Q, R = (S + m.I).inv(), (T + m.I / 2).inv()
    operators = [
        S,
        S**3,
        Q @ m.Sigma[K] @ Q,
        S.pinv(),
        (S / 4 + 2 * T + m.I).inv(),
        Q @ R @ Q,
        S @ T @ S,
        m.P_hat[1, K] @ R @ Q,
        R @ m.P_hat[m.r[K], K] @ T,
        (S + m.Sigma_hat[1] + x @ y.T / 4).inv(),
        (S - 200 * m.I).inv(),
    ]
    forms = [x.T @ M @ x for M in operators] + [m.v[1, K].T @ M @ y for M in operators]
    return [*forms, trace(m.P_hat[1, K] @ S @ R), m.delta[1].T @ Q @ m.delta[K]]


def smallest_p_value(scenario, p):
    forms, reps = words(scenario), 800 if p < 100 else 300
    rows = sample(forms, scenario, p, reps, seed=1, sampler="dense")
    revealed = sample(forms, scenario, p, reps, seed=2, sampler="lazy")
    return ks_2samp(rows, revealed, method="asymp").pvalue.min() * len(forms)


@pytest.mark.parametrize(
    "setting",
    [pytest.param(x, marks=[pytest.mark.slow] * (p > 100)) for x, (_, p) in SETTINGS.items()],
)
def test_the_lazy_sampler_and_raw_rows_agree_in_distribution(setting):
    assert smallest_p_value(*SETTINGS[setting]) > 1e-3


def test_that_comparison_notices_two_rows_too_many(monkeypatch):
    right = lazy.LazyWishart
    monkeypatch.setattr(lazy, "LazyWishart", lambda space, dof: right(space, dof + 2))
    assert smallest_p_value(*SETTINGS["per domain"]) < 1e-3


@pytest.mark.parametrize("p", [30, 3000, 3 * 10**12])
def test_the_inverse_has_its_known_exact_law_at_any_p(p):
    m, dof = Model((0,)), 4 * p - 2
    form = m.mu_bar.T @ m.S[1].inv() @ m.mu_bar
    draws = sample(form, Scenario([1], [Domain(0.5, 0.5, 0)]), p, 2000, sampler="lazy")
    assert kstest(dof / draws, chi2(dof - p + 1).cdf).pvalue > 1e-3


@pytest.mark.parametrize("sampler", [dense, lazy], ids=["dense", "lazy"])
def test_a_form_is_plain_matrix_algebra_on_its_sample(sampler):
    scenario, p, m = built_in("banded"), 24, Model((1, 0, 2))
    needs = tuple(need._replace(whole=True) for need in spike_needs(scenario))
    draw = sampler.draw(design(scenario, p, needs), 1, np.random.default_rng(0))
    eye = np.eye(p)
    for _ in range(p):  # until the lazy sampler has given every dimension a coordinate
        draw.space.gaussian()
    S = {k: np.vstack([draw.samples[k - 1](axis[None]) for axis in eye]) for k in (1, 2, 3)}
    V = np.pad(draw.population.directions[2], [(0, 0), (0, p - 5)])
    Sigma = np.diag(draw.population.levels[2, draw.space.bands]) + V.T * [11, -0.9] @ V
    U = np.linalg.eigh(S[3])[1][:, [-1, 0]].T
    Sigma_hat, P_hat = eye + U.T * [11, -0.9] @ U, np.outer(U[1], U[1])
    x, y = (np.pad(v, (0, p - len(v))) for v in draw.summary.mu_hat[0, :2])
    inv, pinv, X = np.linalg.inv, np.linalg.pinv, m.mu_hat[1] @ m.mu_hat[2].T
    pairs = [
        ((m.S[1] @ m.S[3] + m.I).inv(), inv(S[1] @ S[3] + eye)),
        ((m.S[2] + (m.S[1] + m.I).inv()).inv(), inv(S[2] + inv(S[1] + eye))),
        (m.S[2].pinv(), pinv(S[2], rtol=1e-10)),
        ((m.S[2] @ m.Sigma[3]).pinv(), pinv(S[2] @ Sigma, rtol=1e-10)),
        ((m.I - m.P_hat[2, 3]).pinv(), eye - P_hat),
        (X.pinv(), pinv(np.outer(x, y), rtol=1e-10)),
        ((m.Sigma[3] @ m.Sigma_hat[3] + X).inv(), inv(Sigma @ Sigma_hat + np.outer(x, y))),
        (m.P_hat[2, 3] @ m.S[1] - 2 * X @ m.S[2], P_hat @ S[1] - 2 * np.outer(x, y) @ S[2]),
        (m.Sigma_hat[3].inv() @ m.Sigma[3], inv(Sigma_hat) @ Sigma),
    ]
    value = SampledForms(draw)
    for number, (form, matrix) in enumerate(pairs):
        found = value(m.mu_hat[1].T @ form @ m.mu_hat[2])
        assert found == pytest.approx(x @ matrix @ y, rel=1e-5), form
        if sampler is dense or number >= 5:  # the others need a probe
            assert value(trace(form)) == pytest.approx(np.trace(matrix), rel=1e-5), form
    clipped = sp.Piecewise((m.p, m.mu_hat[1].T @ m.mu_hat[2] > 0), (-m.p, True))
    assert value(clipped) == np.sign(x @ y) * p


def test_many_solves_with_one_sample_stay_exact():
    """Each lies almost within the axes of the last, which tests their orthogonality."""
    m, spiked = Model((2,)), Scenario([1, 1], [Domain(4, "7/2", 1, 1, [93, 1.7], np.eye(2))])
    S, x = m.S[1], m.mu_hat[1]
    form = x.T @ m.Sigma_hat[1].inv() @ S.pinv() @ (S + 23 * m.I).inv() @ S.pinv() @ m.v[2, 1]
    plan = replace(design(spiked, 10**14, (Need(2, 0, True),)), tolerance=1e-10)
    draws = SampledForms(lazy.draw(plan, 10, np.random.default_rng(0)))(form)
    np.testing.assert_allclose(draws, float(limit_value(form, spiked)), rtol=2e-5)


def test_a_trace_of_a_sample_has_its_exact_spread_or_is_refused():
    m, white = Model((0,)), Scenario([1], [Domain(1, 1, 0)])
    draws = sample(trace(m.S[1]), white, p=60, reps=1000)
    assert kstest(118 * draws, chi2(118 * 60).cdf).pvalue > 1e-3
    with pytest.raises(ValueError, match="exact spread of a trace"):
        sample(trace(m.S[1]), white, p=10**6)


def test_a_rule_stands_for_its_error():
    scenario, weights = built_in("heterogeneous"), [1, 2, 3]
    errors = sample(heterogeneous, scenario, 60, 50, values={heterogeneous.model.w: weights})
    np.testing.assert_allclose(errors, simulate(scenario, 60, 50, weights).errors, rtol=1e-9)


def test_a_rules_intercept_is_corrected_for_the_scenarios_own_bulk():
    general = Model(bulk="general")
    rule = LinearRule((general.S[general.K] + rho * general.I).inv() @ general.mu_hat[general.K])
    scenario = replace(WIDE, bands=[Band("1/2", 3)])
    errors = sample(ridge_lda, scenario, 10**14, 2, values={rho: 1})
    np.testing.assert_allclose(errors, float(limit_value(rule.error, scenario, {rho: 1})), 1e-5)


n = Model((1, 1))
FISHER = n.mu_bar.T @ n.S[2].inv() @ n.mu_bar
INSIDE = replace(WIDE, bands=[Band("1/2", 9)])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sample(FISHER, WIDE, 24), "singular.*Add a ridge"),
        (lambda: sample(FISHER, WIDE, 24, sampler="lazy"), "singular.*Add a ridge"),
        (lambda: sample(FISHER, WIDE, 10**9), "singular.*Add a ridge"),
        (lambda: sample(n.mu_bar.T @ n.P[1, 1].inv() @ n.mu_bar, WIDE), "singular"),
        (lambda: sample(trace(n.P_hat[1, 1]), INSIDE), "spike 1 of domain 1 has no P_hat"),
        (lambda: sample(FISHER, WIDE, 10**9, noise="uniform"), "too large for the dense"),
        (lambda: sample(FISHER, WIDE, sampler="reduced"), "whole sample covariances"),
        (lambda: sample(FISHER, WIDE, 2), "too small"),
        (lambda: sample(rho * FISHER, WIDE), "rho has no value"),
        (lambda: sample(n.mu_bar, WIDE), "not a scalar"),
    ],
)
def test_what_cannot_be_drawn_is_refused_with_its_reason(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("sampler", ["lazy", "dense"])
def test_a_draw_is_freed_without_the_garbage_collector(sampler):
    """Arrays hardly count towards a collection, so draws in a cycle would pile up."""
    m = Model(WIDE.spike_counts)
    form = m.mu_hat[1].T @ (m.S[1] + m.I).inv() @ m.mu_hat[1]

    def spaces():
        return sum(type(x) is Space for x in gc.get_objects())

    with collector_paused():
        before = spaces()
        sample(form, WIDE, 24, 4, sampler=sampler)
        assert spaces() == before
