"""`check_limit` confirms what is true, refutes what is not, and knows when it cannot tell."""

import numpy as np
import pytest
import sympy as sp
from support import banded_reference_forms, expected

from proofs_check import built_in, check_limit, limit_value
from proofs_check.convergence.interval import interval_of
from proofs_check.convergence.judging import judge
from proofs_check.convergence.ladder import Ladder
from proofs_check.convergence.readings import Readings
from tlda_numeric import Domain, Scenario
from tlda_numeric.sampling.design import design
from tlda_numeric.sampling.replicate import Run
from tlda_theory import (
    LinearRule,
    Model,
    classical_lda,
    heterogeneous,
    k,
    k2,
    limit,
    rho,
    ridge_lda,
    trace,
)

scenario, m = built_in("heterogeneous"), Model((2, 2, 3))
d = m.sum(lambda k: m.w[k] * m.Sigma_hat[3].inv() @ m.mu_hat[k])
W = {m.w: [1, 1, 1]}
x = m.mu_hat[1]

FORMS = {
    "variance": d.T @ m.Sigma[3] @ d,
    "function": sp.log(d.T @ d) / sp.sqrt(x.T @ x),
    "mixed inverse": x.T @ (m.Sigma_hat[1] + m.Sigma[2] + x @ m.mu_hat[2].T).inv() @ m.mu[3],
    "no spread": m.mu_bar.T @ m.Sigma[1] @ m.mu_bar,
    "constant": m.a[1, 1] + 3,
}
ZEROS = {
    "noise": m.delta[1].T @ m.delta[2],
    "order 1/p": m.delta[1].T @ m.P[1, 1] @ m.delta[1],
    "order 1/p^4": (m.delta[1].T @ m.P_hat[1, 1] @ m.delta[1]) ** 4,
    "a corner": sp.Abs(m.delta[1].T @ m.delta[2]),
    "identically": x.T @ (m.Sigma_hat[1] @ m.Sigma_hat[1].inv() - m.I) @ x,
    "orthogonal": m.v[1, 1].T @ m.v[2, 1],
    "zero": 0,
}


@pytest.mark.parametrize("name", FORMS)
def test_a_true_claim_is_confirmed_and_one_off_by_a_ten_thousandth_is_refuted(name):
    verdict = check_limit(FORMS[name], scenario, values=W)
    assert (verdict.status, verdict.sampler) == ("confirmed", "reduced")
    for factor in (0.9999, 1.0001):
        wrong = factor * limit(FORMS[name])
        assert check_limit(FORMS[name], scenario, wrong, values=W).status == "refuted"


@pytest.mark.parametrize("name", ZEROS)
def test_a_zero_limit_is_confirmed(name):
    assert check_limit(ZEROS[name], scenario).status == "confirmed"
    assert check_limit(ZEROS[name], scenario, claim=1e-6).status == "refuted"


def test_no_false_alarm_in_a_run_of_seeds():
    form = m.delta[1].T @ m.P[1, 1] @ m.delta[1] + (x.T @ m.delta[2])
    assert {check_limit(form, scenario, seed=seed).status for seed in range(100)} == {"confirmed"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("form", "name", "noise"),
    [(classical_lda, "narrow", "uniform"), (ridge_lda, "wide", "exponential")],
    ids=["classical", "ridge with gamma > 1"],
)
def test_a_dense_verdict_refutes_at_its_stated_resolution(form, name, noise):
    options = {"values": {rho: 1}, "effort": 0.1, "noise": noise}
    verdict = check_limit(form, built_in(name), **options)
    assert (verdict.status, verdict.sampler) == ("confirmed", "dense")
    assert verdict.resolution < 0.1 * verdict.claim
    wrong = verdict.claim + verdict.resolution
    assert check_limit(form, built_in(name), wrong, seed=1, **options).status == "refuted"


def test_a_word_of_several_samples_agrees_with_simulation():
    n = Model((1, 2))
    word = n.Sigma_hat[1] @ n.S[1] @ n.Sigma[1] @ (n.S[2] + n.I).inv() @ n.S[2] ** 2
    form = n.mu_hat[2].T @ word @ n.mu_hat[2]
    assert check_limit(form, built_in("narrow")).status == "confirmed"


@pytest.mark.parametrize(
    "spikes", [[1 + 1e-7], [1], [1 - 1e-7], [3 + 1e-9, 3]], ids=["above", "at", "below", "twins"]
)
def test_a_true_claim_is_not_refuted_because_p_was_too_small(spikes):
    slow = Scenario([1, 1], [Domain(2, 2, 1, 1, spikes, np.eye(2)[: len(spikes)])] * 2)
    n = Model(slow.spike_counts)
    form = n.v[1, 1].T @ n.P_hat[1, 1] @ n.v[1, 1] + n.mu_hat[1].T @ n.mu_hat[1]
    for sampler in ("reduced", "dense"):
        verdict = check_limit(form, slow, sampler=sampler, effort=0.05)
        assert verdict.status == "inconclusive"
        assert "sets in only" in verdict.reason


@pytest.mark.parametrize(("ratio", "ridge"), [("199/100", 0), (2, sp.Rational(1, 10**8))])
def test_nor_is_one_about_a_nearly_singular_sample(ratio, ridge):
    n = Model((0, 0))
    form = n.mu_bar.T @ (n.S[1] + ridge * n.I).inv() @ n.mu_bar
    nearly = Scenario([1], [Domain(ratio, ratio, 1)] * 2)
    verdict = check_limit(form, nearly)
    assert verdict.status == "inconclusive"
    assert "singular or nearly so" in repr(verdict)


def test_a_subcritical_spike_refutes_the_printed_overlap():
    n, weak = Model((2, 2), "pooled"), built_in("subcritical")
    form = n.v[2].T @ n.P_hat[2] @ n.v[2]
    assert limit_value(form, weak) == 0
    assert check_limit(form, weak, effort=0.1).status == "confirmed"
    assert check_limit(form, weak, claim=6.83, effort=0.1).status == "refuted"


def test_a_form_with_a_random_limit_is_inconclusive():
    along, across = (m.delta[1].T @ m.P[j, 1] @ m.delta[1] for j in (1, 2))
    assert check_limit(along / (along + across), scenario, claim=0.5).status == "inconclusive"


def test_an_entry_of_a_symbolic_result_can_be_chosen_and_plotted():
    verdict = check_limit(
        heterogeneous.A_form(k, k2), scenario, heterogeneous.A, values={k: 1, k2: 3}
    )
    assert verdict.status == "confirmed"
    assert verdict.claim == pytest.approx(2918377 / 625005)
    axes = verdict.plot()
    assert (axes.get_xscale(), axes.get_yscale()) == ("log", "log")
    assert tuple(axes.lines[0].get_ydata()) == verdict.distance


def test_a_rung_before_the_onset_does_not_narrow_the_interval():
    """Two spikes that swap places at small p add a bias that vanishes faster than any power."""
    sizes, scaled_bias = (21, 57, 171), (-2.56, -2.16, -1.19)
    rng = np.random.default_rng(0)
    samples = [
        b / p + 0.3 * rng.standard_normal((4000, 1)) / p**0.5 for p, b in zip(sizes, scaled_bias)
    ]
    ladder = Ladder(tuple(Run(design(scenario, p, ()), "dense", 4000, 1) for p in sizes), 56, 1)
    interval = interval_of(Readings(ladder, samples, np.ones(1), np.zeros(1)), checks=1)
    assert judge(interval, np.zeros(1), ["overlap"])[0].status == "confirmed"


def two(spikes=(), mu_bar=(2,), ratio=1, alpha2=0):
    """Two equal domains, with any spike along the first coordinate."""
    return Scenario(mu_bar, [Domain(ratio, ratio, alpha2, 1, spikes, [[1]] * len(spikes))] * 2)


one = Model((1, 1))
LATE = {
    "a ridge of 30": ((one.S[2] + 30 * one.I).inv(), 20, 0.20717),
    "S itself": (one.S[2], 4, 0.25249),
}


@pytest.mark.parametrize("name", LATE)
def test_a_limit_that_a_large_spike_delays_is_confirmed_and_never_refuted(name):
    operator, spike, error = LATE[name]
    rule, late = LinearRule(operator @ one.mu_hat[2]), two([spike], (0, 2))
    verdict = check_limit(rule, late)
    assert (verdict.status, round(verdict.claim, 5)) == ("confirmed", error)
    assert verdict.resolution < 1e-5 * error
    assert check_limit(rule, late, noise="rademacher", effort=0.03).status != "refuted"


def test_a_plateau_that_lasts_beyond_the_ladder_refutes_nothing():
    """The spike's noise swamps the variance until p = 1e22, and the ratio rests near 0."""
    d = one.S[2] ** 5 @ one.mu_hat[2]
    form = one.mu_bar.T @ one.mu_hat[2] + 1 / (d.T @ one.Sigma[2] @ d)
    verdict = check_limit(form, two([100], (0, 2)))
    assert verdict.status == "inconclusive"
    assert "denominator" in verdict.reason


@pytest.mark.parametrize("claim", [1, 0, -1])
def test_a_wide_interval_confirms_nothing(claim):
    row = one.mu_hat[2].T @ one.P_hat[1, 2]
    ratio, faint = (row @ one.mu[2]) / (row @ one.mu_hat[2]), two([3], ("1/20", 1))
    verdict = check_limit(ratio, faint, claim, noise="uniform", effort=0.1)
    assert verdict.status == "inconclusive"


@pytest.mark.parametrize(("claim", "status"), [(0, "confirmed"), (1, "refuted")])
def test_a_power_of_a_negative_number_is_finite(claim, status):
    assert check_limit((m.delta[1].T @ m.mu_bar) ** 2, scenario, claim).status == status


def test_every_limit_of_the_banded_scenario_is_confirmed_to_a_millionth():
    n, known = Model((1, 0, 2)), expected("banded")
    forms = banded_reference_forms(n)
    claims = list(known["limits"].values())
    for at, values in zip([(1, 1), (1, 3), (2, 3)], known["spikes"].values()):
        forms += [trace(n.P_hat[at] @ n.S[at[1]]), trace(n.P_hat[at] @ n.P[at])]
        claims += values.values()
    for form, claim in zip(forms, claims, strict=True):
        verdict = check_limit(form, built_in("banded"), claim)
        assert (verdict.status, verdict.p[-1]) == ("confirmed", 10**14), form
        assert verdict.resolution < 2e-6 * claim


def test_a_trace_whose_bulk_cancels_keeps_its_finite_part():
    assert check_limit(trace(m.Sigma[3] - 1.5 * m.I), scenario, 1.5 * 6.2).status == "confirmed"
    Q = (m.S[1] + m.I).inv()
    form = trace(Q @ m.Sigma[3] - 1.5 * Q)
    same = sum(1.5 * lam * (m.v[j, 3].T @ Q @ m.v[j, 3]) for j, lam in enumerate([5, 2, -0.8], 1))
    assert check_limit(form, scenario, limit_value(same, scenario)).status == "confirmed"


def test_a_value_that_is_small_beside_its_terms_gets_more_replications():
    form = x.T @ x - 0.99 * limit(x.T @ x)
    verdict = check_limit(form, scenario)
    assert verdict.status == "confirmed"
    assert verdict.resolution < 1e-5 * verdict.claim


def test_terms_that_grow_with_p_confirm_nothing_that_their_rounding_hides():
    difference = trace(m.Sigma[3]) / 1.5 - m.p  # it is 6.2
    assert check_limit(difference, scenario, 0).status == "inconclusive"
    assert check_limit(x.T @ x / m.p, scenario, 0).status == "confirmed"
