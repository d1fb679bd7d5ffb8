"""The reduced sampler against the dense one, and the dense one against plain linear algebra."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import ndtr
from scipy.stats import ks_2samp
from support import CASES, scenarios, weights_for

from proofs_check import built_in
from tlda_numeric import Domain, Scenario, limits, simulate
from tlda_numeric.sampling import wishart
from tlda_numeric.sampling.design import Need, design, spike_needs
from tlda_numeric.sampling.linear_algebra.band_eigen import top_eigenpairs
from tlda_numeric.sampling.noise import LAWS
from tlda_numeric.sampling.replicate import replicate
from tlda_numeric.simulation.training import train_and_score

LONG_FRAME = np.linalg.qr(np.random.default_rng(0).standard_normal((20, 3)))[0].T
SETTINGS = {
    "pooled": (built_in("homogeneous"), 30),
    "per domain": (built_in("heterogeneous"), 24),
    "p barely above the frame": (built_in("heterogeneous"), 6),
    "p > n": (Scenario([1, 1], [Domain(4, 6, 1, 2, [9, 3, -0.5], np.eye(3))] * 2), 36),
    "no spikes": (Scenario([1], [Domain(1, 2, 1), Domain(2, 3, "1/2", 3)]), 18),
    "sub-critical": (built_in("subcritical"), 36),
    "a corner, not the whole band": (
        Scenario([1], [Domain(1, 1, 1, 1, [9, -0.97], np.eye(2))] * 2, "pooled"),
        72,
    ),
    "a long frame": (
        Scenario(
            LONG_FRAME[2] + LONG_FRAME[0], [Domain(1, 2, 1, 1, [5, -0.9], LONG_FRAME[:2])] * 2
        ),
        24,
    ),
}


def everything(draw):
    found = train_and_score(draw, np.ones(draw.delta.shape[1]), corrected=True, estimated=False)
    values, vectors = draw.at_spikes()
    vectors = vectors.reshape(len(vectors), -1, vectors.shape[-1])
    traces = [sample.trace for sample in draw.summary.covariances if sample.eigenvalues.size]
    bulk = [trace - values[:, c].sum(axis=1) for c, trace in enumerate(traces)]
    columns = [found["errors"], found["overlaps"], values, np.transpose(bulk)]
    columns += [
        np.vecdot(vectors[:, :1], vectors[:, -1:]) ** 2,
        np.vecdot(vectors, draw.summary.mu_hat[:, -1:]) ** 2,
    ]
    return {
        "all": np.hstack([np.reshape(column, (len(vectors), -1)) for column in columns]).round(9)
    }


def smallest_p_value(scenario, p, reps=1500):
    plan = design(scenario, p, spike_needs(scenario))
    dense = replicate(everything, "dense", plan, reps, 1).values["all"]
    reduced = replicate(everything, "reduced", plan, 4 * reps, 2).values["all"]
    return ks_2samp(dense, reduced, method="asymp").pvalue.min() * dense.shape[1]


@pytest.mark.parametrize("setting", SETTINGS)
def test_the_two_samplers_agree_in_distribution(setting):
    assert smallest_p_value(*SETTINGS[setting]) > 1e-3


def test_that_comparison_notices_a_slightly_wrong_band(monkeypatch):
    right = wishart._entry_dof
    monkeypatch.setattr(wishart, "_entry_dof", lambda p, dof, *rest: right(p, dof + 2, *rest))
    assert smallest_p_value(*SETTINGS["per domain"]) < 1e-3


def test_eigenvalues_at_the_edge_agree_in_distribution():
    def ends(draw):
        return {"values": draw.summary.covariances[0].eigenvalues}

    for scenario in (SETTINGS["no spikes"][0], SETTINGS["p > n"][0]):
        plan = design(scenario, 60, (Need(4, 3), Need()))
        dense, reduced = (
            replicate(ends, name, plan, 1000, 3).values["values"] for name in ("dense", "reduced")
        )
        assert ks_2samp(dense, reduced).pvalue.min() > 1e-3 / 7


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("p", [30, 420])
def test_the_dense_sampler_is_plain_linear_algebra_on_its_rows(case, p):
    scenario, drawn, w = built_in(case), [], [1, -2, 3]

    def recorded(rng, shape):
        drawn.append(rng.standard_normal(shape))
        return drawn[-1]

    found = simulate(scenario, p, 1, w, noise=recorded, deviations=recorded)
    deviations, *noise = drawn[2:]  # after each law's trial
    noise, mu_bar = np.vstack(noise), np.pad(np.array(scenario.mu_bar, float), (0, p - 5))
    scatters, gaps = [], []
    for domain, deviation in zip(scenario.domains, deviations[0]):
        V = np.pad(np.array(domain.directions, float), [(0, 0), (0, p - 5)]).T
        Sigma = float(domain.sigma2) * (np.eye(p) + V * np.array(domain.spikes, float) @ V.T)
        values, vectors = np.linalg.eigh(Sigma)
        sizes = round(p / domain.gamma_pos), round(p / domain.gamma_neg)
        positive, negative, noise = np.split(noise, np.cumsum(sizes))
        mu, root = (
            mu_bar + deviation * np.sqrt(float(domain.alpha2) / p),
            vectors * values**0.5 @ vectors.T,
        )
        classes = mu / 2 + positive @ root, -mu / 2 + negative @ root
        scatters.append(sum((len(rows) - 1) * np.cov(rows.T) for rows in classes))
        gaps.append(classes[0].mean(axis=0) - classes[1].mean(axis=0))
    d = 0
    for domain, weight, scatter, gap in zip(scenario.domains, w, scatters, gaps):
        lam = np.array(domain.spikes, float)
        vectors = np.linalg.eigh(sum(scatters) if scenario.pooled else scatter)[1][:, ::-1]
        U = vectors[:, [j if x > 0 else j - len(lam) for j, x in enumerate(lam)]]
        d = d + weight * np.linalg.solve(float(domain.sigma2) * (np.eye(p) + U * lam @ U.T), gap)
    b = (
        -d @ sum(rows.mean(axis=0) for rows in classes) / 2
        + w[-1] * (p / sizes[0] - p / sizes[1]) / 2
    )
    spread = np.sqrt(d @ Sigma @ d)
    error = (ndtr((b - d @ mu / 2) / spread) + ndtr(-(b + d @ mu / 2) / spread)) / 2
    assert found.errors[0] == pytest.approx(error, rel=1e-9)


@given(
    size=st.integers(1, 40),
    width=st.integers(1, 5),
    seed=st.integers(0, 99),
    guess=st.floats(-9, 9),
)
def test_band_eigenpairs_are_right_whatever_the_guess(size, width, seed, guess):
    rng, wanted = np.random.default_rng(seed), min(size, 3)
    bands = rng.standard_normal((size, width + 1, 5))
    bands[np.add.outer(np.arange(size), np.arange(width + 1)) >= size] = 0
    starts = rng.standard_normal((size, wanted))
    values, vectors = top_eigenpairs(bands, np.full(wanted, guess), starts, 0.1, 1.0)
    for rep in range(5):
        upper = sum(np.diag(bands[: size - d, d, rep], d) for d in range(min(width + 1, size)))
        exact_values, exact_vectors = np.linalg.eigh(upper, "U")
        np.testing.assert_allclose(values[:, rep], exact_values[::-1][:wanted], atol=1e-9)
        cosines = np.vecdot(vectors[:, :, rep].T, exact_vectors.T[::-1][:wanted])
        np.testing.assert_allclose(abs(cosines), 1, atol=1e-9)


def test_no_limit_formula_enters_a_drawn_value(monkeypatch):
    """Wrong guesses, and a corner that starts far too short, must still find the true outliers."""
    spikes, gamma = np.array([3, -0.8]), 0.5
    sides = wishart._sides

    def misled(*arguments):
        return [side._replace(guesses=1.3 * side.guesses, columns=6) for side in sides(*arguments)]

    monkeypatch.setattr(wishart, "_sides", misled)
    ends = wishart.draw_ends(10**14, 2e14, spikes, Need(1, 1), 8, np.random.default_rng(0))
    np.testing.assert_allclose(
        ends.eigenvalues.mean(axis=0), 1 + spikes + gamma + gamma / spikes, rtol=1e-6
    )
    np.testing.assert_allclose(ends.coordinates[:, 1, 1] ** 2, 7 / 12, rtol=1e-5)


@settings(max_examples=20)
@given(st.data())
def test_errors_converge_to_both_formulas_at_the_square_root_rate(data):
    scenario = data.draw(scenarios())
    w, corrected = data.draw(weights_for(scenario)), data.draw(st.booleans())
    limit = limits(scenario).error(w, corrected)

    def distance(p):
        return np.sqrt(
            np.mean((simulate(scenario, p, 60, w, corrected=corrected).errors - limit) ** 2)
        )

    # Sixty replications give each distance to about 10%, so a factor of 2 is five deviations.
    distances = [distance(10**power) for power in (6, 9, 12)]
    assert distances[1] < 2 * distances[0] / np.sqrt(1000)
    assert distances[2] < 2 * distances[1] / np.sqrt(1000)


@pytest.mark.parametrize("law", LAWS.values())
def test_each_law_has_mean_0_and_variance_1(law):
    values = law(np.random.default_rng(0), (400, 1000))
    assert (values.mean(), values.var()) == pytest.approx((0, 1), abs=0.02)


@pytest.mark.parametrize("sampler", ["reduced", "dense"])
def test_estimated_spectra_and_weights_come_close_to_the_optimum(sampler):
    scenario = built_in("homogeneous")
    found = simulate(scenario, 300, 20, "safeguarded", sampler=sampler, spectra="estimated")
    assert found.errors.mean() == pytest.approx(limits(scenario).error(), abs=0.01)


def test_the_scale_of_the_weights_changes_nothing_and_they_are_left_alone():
    scenario, tiny = built_in("homogeneous"), np.array([1e-200, 2e-200, 3e-200])
    np.testing.assert_allclose(
        simulate(scenario, 60, 5, tiny).errors, simulate(scenario, 60, 5, [1, 2, 3]).errors
    )
    assert limits(scenario).error(tiny) == pytest.approx(limits(scenario).error([1, 2, 3]))
    assert tiny[0] == 1e-200


def test_raw_rows_have_the_levels_and_the_signal_of_their_bands():
    def moments(draw):
        return {"S": draw.samples[2].matrix(), "mu_hat": draw.summary.mu_hat[:, 2]}

    plan = design(built_in("banded"), 12, (Need(), Need(), Need(whole=True)))
    found = replicate(moments, "dense", plan, 2000, 0).values
    variances = [12, 1 - 0.9 * 0.36, 1 - 0.9 * 0.64, 2, 3, 1, 1, 1, 2, 2, 3, 3]
    np.testing.assert_allclose(np.diag(found["S"].mean(axis=0)), variances, rtol=0.025)
    mu_bar = np.pad([1, 0.5, -0.5, 0.5**0.5, 0.5], (0, 7))
    np.testing.assert_allclose(found["mu_hat"].mean(axis=0), mu_bar, atol=0.1)


@pytest.mark.parametrize("sampler", ["dense", "reduced", "lazy"])
def test_deviations_have_the_scenarios_correlation(sampler):
    domains = [Domain(1, 1, 4), Domain(1, 1, 1), Domain(1, 1, 9)]
    scenario = Scenario([1], domains, correlation=[[1, -0.5, 1], [-0.5, 1, -0.5], [1, -0.5, 1]])
    plan = design(scenario, 500, (Need(),) * 3)
    grams = replicate(lambda draw: {"": draw.delta @ draw.delta.mT}, sampler, plan, 200, 0).values[
        ""
    ]
    np.testing.assert_allclose(grams.mean(axis=0), [[4, -1, 6], [-1, 1, -1.5], [6, -1.5, 9]], 0.04)
