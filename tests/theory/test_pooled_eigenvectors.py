"""TLDA-O where the covariances differ."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, given
from support import examples, scenarios

from tlda import (
    Domain,
    Model,
    Refusal,
    Scenario,
    best_values,
    built_in,
    check_limit,
    derive,
    homogeneous,
    limit,
    limit_value,
    limits,
    pooled_transfer,
    simulate,
    to_numpy,
    trace,
)
from tlda_numeric.interface import clearances

m = Model()
POOLED = replace(built_in("heterogeneous"), covariance="pooled")


def at_a_right_angle(sigma2=1):
    own = (Domain(1, 1, 0.5, sigma2, spikes=[8], directions=[v]) for v in ([1, 0], [0, 1]))
    return Scenario([2, 1], own, "pooled")


def test_the_reference_error_by_every_route():
    found, ones = limits(POOLED), {m.w: [1, 1, 1]}
    errors = [
        found.error([1, 1, 1]),
        to_numpy(pooled_transfer.error)(**found.parameters, w=[1, 1, 1]),
        limit_value(pooled_transfer.error, POOLED, ones),
        limit_value(pooled_transfer.error_form(), built_in("heterogeneous"), ones),
    ]
    assert list(map(float, errors)) == pytest.approx([0.294829586] * 4, abs=1e-9)
    assert found.parameters["lam_pooled"][[0, 1, 2, -1]] == pytest.approx(
        [2.738, 1.117, 0.327, -0.427], abs=5e-4
    )
    assert (found.parameters["a_pooled"] > 0).tolist() == [True, True] + [False] * 5
    assert best_values(pooled_transfer, POOLED).least == pytest.approx(found.error(), rel=1e-9)
    assert "pooled projector" in derive(pooled_transfer.variance_form).latex()


@examples(6)
@given(scenarios(subcritical=True, most_domains=3, pooled=False))
def test_simulated_errors_converge_to_the_limit(scenario):
    scenario = replace(scenario, covariance="pooled")
    # The exact sampler cannot afford an eigenvector that is close to its threshold.
    assume(all((abs(clearances(scenario.population, side)) > 0.1).all() for side in (1, -1)))
    found = simulate(scenario, p=10**9, reps=4, weights=np.ones(scenario.K), seed=0)
    assert found.errors == pytest.approx(limits(scenario).error(np.ones(scenario.K)), abs=2e-3)


@examples(5)
@given(scenarios(subcritical=True, most_domains=3, pooled=True))
def test_equal_covariances_give_theorem_2(scenario):
    ones = {m.w: [1] * scenario.K}
    found = limit_value(pooled_transfer.error, replace(scenario, covariance="per_domain"), ones)
    assert float(found) == pytest.approx(
        float(limit_value(homogeneous.error, scenario, ones)), 1e-9
    )


def test_a_grid_gives_what_its_points_give():
    sigma2 = [[1, 2, 0.5], [4, 0.1, 1]]
    each = [
        replace(POOLED, domains=[replace(x, sigma2=own) for x, own in zip(POOLED.domains, row)])
        for row in sigma2
    ]
    assert pytest.approx(np.array([limits(x).A for x in each])) == limits(POOLED, sigma2=sigma2).A


@pytest.mark.parametrize("n", [m, Model((1, 1))])
def test_only_the_sum_of_tied_projectors_has_a_limit(n):
    scenario, P = at_a_right_angle(), n.P_hat_pooled
    assert check_limit(n.mu_bar.T @ (P[1] + P[2]) @ n.mu_bar, scenario).status == "confirmed"
    single = n.mu_bar.T @ P[1] @ n.mu_bar
    with pytest.raises(Refusal, match="coincide"):
        limit_value(single, scenario)
    assert np.isnan(to_numpy(limit(single))(**limits(scenario).parameters))
    assert check_limit(pooled_transfer, scenario, values={m.w: [1, 2]}).status == "confirmed"


def test_a_lower_outlier_under_very_unequal_noise():
    sources = Domain("1/20", "1/20", 0, 1, spikes=[-0.9], directions=[[1, 0]])
    target = Domain("1/5", "1/5", 0, 6, spikes=[-0.8], directions=[[0.8, 0.6]])
    scenario, n = Scenario([1, 2], [sources, target], "pooled"), Model((1, 1))
    assert limits(scenario).parameters["a_pooled"][1] > 0.5
    assert check_limit(n.mu_bar.T @ n.P_hat_pooled[2] @ n.mu_hat[2], scenario).status == "confirmed"


@pytest.mark.parametrize(
    ("attempt", "reason"),
    [
        (lambda: limit(trace(m.P_hat_pooled[1] @ m.S[1])), "both depend"),
        (lambda: limit(trace(m.P_hat_pooled[1] @ m.P_hat[1, 1])), "both depend"),
        (lambda: Model((1, 1)).P_hat_pooled[3], "out of range"),
        (lambda: Model(bulk="general").Sigma_hat_pooled, "white bulk"),
        (lambda: limit_value(homogeneous.error, POOLED, {m.w: [1, 1, 1]}), "pooled covariances"),
        (lambda: limit_value(homogeneous.u_form(1), POOLED), "Sigma_hat_pooled"),
        (lambda: limit_value(pooled_transfer.u_form(1), built_in("banded")), "white bulk"),
        (lambda: limits(POOLED, p=600).expected_error(), "only equal covariances"),
    ],
)
def test_what_has_no_rule_is_refused(attempt, reason):
    with pytest.raises((Refusal, ValueError), match=reason):
        attempt()
