"""The generated formulas against mpmath, and the properties that the limits must have."""

from dataclasses import replace
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from support import CASES, LimitSpace, expected, frames, scenarios, weights_for

from proofs_check import built_in
from tlda_numeric import Domain, Scenario, limits
from tlda_numeric.generated import formulas


def floats(table):
    return np.vectorize(lambda text: float(Fraction(text)))(table)


@pytest.mark.parametrize("case", CASES)
def test_the_reference_scenarios(case):
    found, known = limits(built_in(case)), expected(case)
    for name in ("u", "A", "Omega"):
        np.testing.assert_allclose(getattr(found, name), floats(known[name]), rtol=1e-13)
    np.testing.assert_allclose(found.weights, floats(known["w_star_normalised"]), rtol=1e-12)
    optimal, alone = (
        float(known[x]["error_corrected"]) for x in ("optimal_weights", "target_only")
    )
    assert found.gain == pytest.approx(alone - optimal, rel=1e-12)
    plain = float(known["equal_weights"]["error_uncorrected"])
    assert found.error([1, 1, 1], corrected=False) == pytest.approx(plain, rel=1e-13)


@st.composite
def delicate_scenarios(draw):
    """With a spike within 1e-3 to 1e-14 of its threshold, and a signal up to 25 times as strong."""
    scenario = draw(scenarios(subcritical=True, most_domains=4))
    gammas = np.broadcast_to(limits(scenario).parameters["gamma"], scenario.K)
    offset = draw(st.sampled_from([1, -1])) * 10.0 ** -draw(st.integers(3, 14))
    side = draw(st.sampled_from([1, -1]))

    def moved(domain, gamma):
        edge = np.sqrt(gamma) * (1 + offset) * (side if gamma < 0.9 else 1)
        spikes = [edge, *domain.spikes[1:]][: len(domain.spikes)]
        return replace(domain, spikes=spikes)

    strength = draw(st.sampled_from([1, 5, 25]))
    domains = list(map(moved, scenario.domains, gammas))
    return replace(scenario, mu_bar=[strength * x for x in scenario.mu_bar], domains=domains)


@given(st.data())
def test_generated_code_agrees_with_mpmath(data):
    scenario = data.draw(delicate_scenarios())
    w, found, K = np.array(data.draw(weights_for(scenario))), limits(scenario), scenario.K
    with mpmath.workdps(50):
        space = LimitSpace(scenario, mpmath.mpf)
        d = np.array([space.precision[k] @ space.mu_hat[k] for k in range(1, K + 1)])
        u, A = d @ space.mu[K], d @ space.Sigma[K] @ d.T
        np.testing.assert_allclose(
            found.u, u.astype(float), rtol=0, atol=1e-12 * float(max(abs(u)))
        )
        np.testing.assert_allclose(
            found.A, A.astype(float), rtol=0, atol=1e-12 * float(abs(A).max())
        )

        x = np.array(mpmath.lu_solve(A.tolist(), u.tolist()).T.tolist()[0])
        best = (x / mpmath.sqrt(u @ x)).astype(float)
        assert (
            np.abs(found.weights - best).max() <= 1e-12 * np.linalg.cond(found.A) * abs(best).max()
        )

        middle = w @ d @ (space.mean_hat[1, K] + space.mean_hat[-1, K])
        z = [(side * middle - w @ u) / (2 * mpmath.sqrt(w @ A @ w)) for side in (1, -1)]
        exact = float(sum(map(mpmath.ncdf, z)) / 2)
    # Phi(z) has the relative condition number z^2, and cancellation in w'Aw multiplies it.
    conditioning = (
        (1 + float(max(map(abs, z))) ** 2) * (abs(w) @ abs(found.A) @ abs(w)) / (w @ found.A @ w)
    )
    assume(exact > 1e-300)
    assert found.error(w, corrected=False) == pytest.approx(exact, rel=1e-12 * conditioning, abs=0)


def test_the_far_tail_is_not_rounded_to_zero():
    scenario = Scenario([60], [Domain(1, 1, 0)] * 2)
    exact = float(mpmath.ncdf(-3600 / (2 * mpmath.sqrt(3602))))
    assert exact < 1e-190
    assert limits(scenario).error([0, 1]) == pytest.approx(exact, rel=1e-12, abs=0)


@given(lam=st.floats(-0.99, 50), gamma=st.floats(0.01, 4))
def test_the_strength_of_an_outlier_inverts_its_location(lam, gamma):
    assume(abs(lam) > 1.01 * np.sqrt(gamma))
    outlier = formulas.outlier(lambda_j=lam, gamma=gamma)
    assert formulas.spike_strength(eigenvalue=outlier, gamma=gamma) == pytest.approx(lam)
    assert formulas.spike_strength(eigenvalue=1 + gamma, gamma=gamma) == 0


@given(scenarios(subcritical=True))
def test_A_is_positive_definite(scenario):
    found = limits(scenario)
    sigma2 = np.broadcast_to(found.parameters["sigma2"], scenario.K)
    floor = min(found.parameters["tau"] * sigma2[-1] / sigma2)
    assert np.linalg.eigvalsh(found.A)[0] >= floor * (1 - 1e-9)


@given(st.data())
def test_no_weight_beats_the_optimum_and_the_correction_never_hurts(data):
    scenario = data.draw(scenarios(subcritical=True))
    found, w = limits(scenario), np.array(data.draw(weights_for(scenario)))
    nearby = found.weights + 1e-3 * np.abs(found.weights).max() * w
    assert found.error() <= min(found.error(w), found.error(nearby)) + 1e-15
    w = w if found.u @ w > 0 else -w
    assert found.error(w) <= found.error(w, corrected=False) + 1e-15


@given(st.data())
def test_limits_ignore_rotation_units_and_the_order_of_sources(data):
    scenario = data.draw(scenarios(subcritical=True))
    rotation, unit = (
        np.array(data.draw(frames())),
        data.draw(st.sampled_from([Fraction(1, 1000), 7])),
    )
    order = [*data.draw(st.permutations(range(scenario.K - 1))), scenario.K - 1]

    def changed(domain):
        directions = [rotation @ v for v in domain.directions]
        scaled = {"sigma2": unit**2 * domain.sigma2, "alpha2": unit**2 * domain.alpha2}
        return replace(domain, directions=directions, **scaled)

    domains = [changed(scenario.domains[k]) for k in order]
    before = limits(scenario)
    after = limits(replace(scenario, mu_bar=unit * (rotation @ scenario.mu_bar), domains=domains))
    np.testing.assert_allclose(after.u, before.u[order], rtol=1e-9)
    np.testing.assert_allclose(after.A, before.A[order][:, order], rtol=1e-9, atol=1e-12)
    assert after.error() == pytest.approx(before.error())


@pytest.mark.parametrize("case", CASES)
def test_a_grid_agrees_with_its_points(case, monkeypatch):
    monkeypatch.setattr("tlda_numeric.asymptotics.limits._BLOCK_ENTRIES", 400)
    scenario = built_in(case)
    ratios = np.linspace(0.3, 9, 21).reshape(7, 1, 3)
    signals = np.arange(10.0).reshape(2, 5)
    grid = limits(scenario, gamma_pos=ratios, mu_bar=signals)
    assert grid.A.shape == (7, 2, 3, 3)
    for row, column in np.ndindex(7, 2):
        domains = [replace(d, gamma_pos=x) for d, x in zip(scenario.domains, ratios[row, 0])]
        point = limits(replace(scenario, mu_bar=signals[column], domains=domains))
        np.testing.assert_allclose(grid.A[row, column], point.A)
        assert grid.error([1, 2, 3], False)[row, column] == pytest.approx(
            point.error([1, 2, 3], False)
        )
        assert grid.gain[row, column] == pytest.approx(point.gain)


def test_a_grid_for_the_target_alone():
    scenario = built_in("heterogeneous")
    grid = limits(scenario, target={"gamma_pos": [[1.5], [3]], "alpha2": [0, 0.5, 1]})
    assert grid.u.shape == (2, 3, 3)
    np.testing.assert_allclose(grid.A[0, 1], limits(scenario).A)
    with pytest.raises(ValueError, match="target cannot set 'spikes'"):
        limits(scenario, target={"spikes": [1]})
