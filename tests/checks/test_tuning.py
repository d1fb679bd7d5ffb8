"""`best_values` obeys every bound and range, at any scale."""

import numpy as np
import pytest
import sympy as sp

from proofs_check import best_values, limit_value
from tlda_numeric import Band, Domain, Scenario
from tlda_theory import LinearRule, Model, Refusal, rho, trace

m, two, g = Model((0,)), Model((0, 0)), Model((0,), bulk="general")
PLAIN = Scenario([2], [Domain(1, 1, 0)])
OPPOSED = Scenario([0], [Domain(1, 1, 4)] * 2, correlation=[[1, -0.8], [-0.8, 1]])
WEIGHTED = LinearRule(two.sum(lambda k: two.w[k] * two.mu_hat[k]))
Q = (m.S[1] + rho * m.I).inv()


def risk(noise=1):
    """Of ridge regression, which is least at rho = gamma noise / mu_norm2."""
    return rho**2 * m.mu_bar.T @ Q @ Q @ m.mu_bar + noise * m.gamma[1] * trace(Q @ m.S[1] @ Q) / m.p


@pytest.mark.parametrize("key", [two.w, two.w[1], "w"])
def test_bounds_on_the_weights_are_obeyed(key):
    assert best_values(WEIGHTED, OPPOSED).values[two.w][0] < 0
    best = best_values(WEIGHTED, OPPOSED, bounds={key: (0, 1)})
    first, second = best.values[two.w]
    assert 0 <= first < 1e-5 * second
    target_alone = limit_value(WEIGHTED.error_form(), OPPOSED, {two.w: [0, 1]})
    assert best.least == pytest.approx(float(target_alone))


@pytest.mark.parametrize("key", [rho, "rho", sp.Symbol("rho")])
def test_bounds_on_a_symbol_are_obeyed(key):
    assert best_values(risk(), PLAIN, bounds={key: (1, 2)}).values[rho] == pytest.approx(1)
    assert best_values(risk(), PLAIN, bounds={key: (-1, 2)}).values[rho] == pytest.approx(
        0.125, 1e-5
    )


@pytest.mark.parametrize(
    "arguments, reason",
    [
        ({"bounds": {"ridge": (0, 1)}}, "no parameter here"),
        ({"values": {"ridge": 1}}, "no parameter here"),
        ({"bounds": {m.sigma2: (0, 1)}}, "the scenario does"),
        ({"bounds": {rho: (-20, -1)}}, "no value of it"),
        ({"bounds": {rho: (2, 1)}}, "rising"),
        ({"bounds": {rho: (1, 2)}, "values": {rho: 3}}, "outside its bounds"),
    ],
)
def test_an_argument_that_cannot_be_obeyed_is_refused(arguments, reason):
    with pytest.raises(Refusal, match=reason):
        best_values(risk(), PLAIN, **arguments)


def test_a_range_in_which_the_limit_never_exists_is_refused():
    z, banded = sp.Symbol("z", real=True), Scenario([2], [Domain(1, 1, 0)], bands=[Band(0.5, 2)])
    with pytest.raises(Refusal, match="does not exist"):
        best_values(
            LinearRule((g.S[1] + z * g.I).inv() @ g.mu_hat[1]), banded, bounds={z: (-2, -1)}
        )


@pytest.mark.parametrize(
    "declared, centre, best",
    [
        ("negative", 3, 0),
        ("negative", -3, -3),
        ("nonpositive", 3, 0),
        ("nonnegative", -3, 0),
        ("integer", 3.4, 3),
        ("integer", -70.6, -71),
        ("real", 1e9, 1e9),
    ],
)
def test_a_symbol_stays_in_its_own_range(declared, centre, best):
    t = sp.Symbol("t", **{declared: True})
    found = best_values((t - centre) ** 2 * m.mu_bar.T @ m.mu_bar, PLAIN)
    assert found.values[t] == pytest.approx(best, rel=1e-6, abs=2e-6)
    assert float(limit_value((t - centre) ** 2 * 4, PLAIN, found.values)) == pytest.approx(
        found.least, abs=1e-3
    )


@pytest.mark.parametrize("scale", [1e-12, 1e-8, 1e8, 1e12])
def test_a_ridge_is_found_at_any_scale(scale):
    best = best_values(risk(noise=scale), Scenario([2], [Domain(1, 1, 0, scale)]))
    assert best.values[rho] == pytest.approx(scale / 8, rel=1e-4) and not best.at_an_end


def test_weights_that_make_no_difference_are_no_obstacle():
    rule = LinearRule((two.w[1] + two.w[2]) * two.mu_hat[2])
    scenario = Scenario([2], [Domain(1, 1, 0)] * 2)
    best = best_values(rule, scenario)
    assert best.least == pytest.approx(
        float(limit_value(LinearRule(two.mu_hat[2]).error, scenario))
    )
    assert best.least == pytest.approx(float(limit_value(rule.error, scenario, best.values)))
    assert np.isfinite(best.values[two.w]).all()
