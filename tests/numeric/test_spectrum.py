"""A scenario's spectrum, by every route, against plain sums over all of its eigenvalues."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.linalg import toeplitz
from scipy.optimize import brentq
from scipy.special import ndtr

from tlda import (
    Band,
    Domain,
    LinearRule,
    Model,
    Refusal,
    Scenario,
    best_values,
    built_in,
    check_limit,
    limit,
    limit_value,
    limits,
    rho,
    sample,
    simulate,
    to_numpy,
    trace,
)

PLAIN = Scenario([3, 4], [Domain(1, 1, 0, sigma2=2)])
m, spiked = Model((0,), bulk="general"), Model((1,), bulk="general")
RIDGE = LinearRule((m.S[1] + rho * m.I).inv() @ m.mu_hat[1])
OVERLAP = spiked.v[1, 1].T @ spiked.P_hat[1, 1] @ spiked.v[1, 1]
POWER_LAW = 1000 / np.arange(1, 101.0) ** 2


def ar1(correlation, size=300):
    return np.linalg.eigvalsh(toeplitz(correlation ** np.arange(size)))


def ridge_error(t, signal, gamma, ridge):
    """For balanced classes, through the effective ridge. `signal` has the squared coordinates."""

    def surplus(effective):
        return effective * (1 - gamma * np.mean(t / (t + effective))) - ridge

    effective = brentq(surplus, ridge, ridge + 2 * gamma * t.max(), xtol=1e-300, rtol=1e-15)
    df2 = np.mean((t / (t + effective)) ** 2)
    q1, q2 = signal @ (1 / (t + effective)), signal @ (t / (t + effective) ** 2)
    return ndtr(-q1 * np.sqrt(1 - gamma * df2) / (2 * np.sqrt(q2 + 4 * gamma * df2)))


def overlap(t, spike, gamma):
    slope = 1 - gamma * np.mean((t / (spike - t)) ** 2)
    return max(slope, 0) / (1 + gamma * np.mean(t / (spike - t)))


def random_spectrum(rng, size):
    clusters = rng.choice(rng.lognormal(0, 2, 4), size) * rng.uniform(1, 1.3, size)
    angles = np.pi * rng.uniform(size=size)
    shapes = [
        rng.lognormal(0, rng.uniform(0.1, 3), size),
        np.arange(1.0, size + 1) ** -rng.uniform(0.3, 2.5),
        clusters,
        1 / (1.001 - rng.uniform(0.5, 1) * np.cos(angles)),
        np.r_[1 + 1e-15 * rng.standard_normal(size - 20), rng.uniform(2, 50, 20)],
        rng.beta(3, 3, size),
    ]
    return shapes[rng.integers(len(shapes))] * 10 ** rng.uniform(-3, 3)


def random_signal(rng, t):
    """The argument, and the squared coordinates that it means."""
    rough, one = rng.standard_normal(len(t)) ** 2, rng.integers(len(t))
    choices = [(None, 1 + 0 * t), (rough, rough), (np.sqrt, t**0.5), (t[one], 1.0 * (t == t[one]))]
    given, squares = choices[rng.integers(len(choices))]
    return given, squares / squares.sum()


@pytest.mark.parametrize("seed", range(4))
def test_a_ridge_rules_error_by_every_route(seed):
    rng = np.random.default_rng(seed)
    t = random_spectrum(rng, int(10 ** rng.uniform(2, 5)))
    given, squares = random_signal(rng, t)
    gamma, length = 10 ** rng.uniform(-1.5, 1), np.sqrt(np.median(t)) * rng.uniform(1, 3)
    white = Scenario([length], [Domain(2 * gamma, 2 * gamma, 0, sigma2=2)])
    scenario, ridge = white.with_spectrum(t, signal=given), t.mean() * 10 ** rng.uniform(-8, 2)

    def error(ridge):
        return pytest.approx(ridge_error(2 * t, length**2 * squares, gamma, ridge), rel=1e-8, abs=0)

    assert float(limit_value(RIDGE.error, scenario, {rho: ridge})) == error(ridge)
    assert to_numpy(RIDGE.error)(**limits(scenario).parameters, rho=ridge) == error(ridge)
    best = best_values(RIDGE, scenario, bounds={rho: (1e-3 * t.mean(), 1e3 * t.mean())})
    assert best.least == error(best.values[rho])


@pytest.mark.parametrize("seed", range(10))
def test_a_spike_near_the_edge_by_every_route(seed):
    rng = np.random.default_rng([1, seed])
    t, gamma = random_spectrum(rng, int(10 ** rng.uniform(2, 5))), 10 ** rng.uniform(-3, -0.1)
    edge, far = (t.max(), 1e3 * t.max()) if rng.uniform() < 0.7 else (t.min(), 0)
    near = edge + 1e-12 * (far - edge)
    threshold = brentq(lambda x: gamma * np.mean((t / (x - t)) ** 2) - 1, near, far, xtol=1e-300)
    spike = edge + (threshold - edge) * rng.choice([0.5, 0.999, 1.001, 1.01])
    white = Scenario([1, 1], [Domain(2 * gamma, 2 * gamma, 0, 1, [spike - 1], [[1]])])
    scenario, expected = white.with_spectrum(t), overlap(t, spike, gamma)
    expected = pytest.approx(expected, rel=1e-6, abs=0)
    assert float(limit_value(OVERLAP, scenario)) == expected
    assert limits(scenario).parameters["a"].item() == expected
    assert to_numpy(limit(OVERLAP))(**limits(scenario).parameters) == expected


@pytest.mark.parametrize(("spike", "right"), [(18.5, 0), (20, 0.794)])
def test_the_overlap_of_a_spike_beside_ar1(spike, right):
    white = Scenario([1], [Domain("1/2", "1/2", 0, 1, [spike], [[1]])])
    t = ar1(0.9, 1000)
    assert overlap(t, 1 + spike, 1 / 4) == pytest.approx(right, abs=5e-4)
    found = float(limit_value(OVERLAP, white.with_spectrum(t)))
    assert found == pytest.approx(overlap(t, 1 + spike, 1 / 4), rel=1e-9)


def test_a_verdict_tells_a_spike_near_the_edge_from_a_slip():
    t = ar1(0.9, 400)
    scenario = Scenario([1], [Domain("1/2", "1/2", 0, 1, [20], [[1]])]).with_spectrum(t)
    verdict = check_limit(OVERLAP, scenario, claim=overlap(t, 21, 1 / 4))
    assert verdict.status == "confirmed"
    assert verdict.resolution < 1e-5


def test_a_verdict_on_raw_rows_takes_a_density():
    scenario = Scenario([2], [Domain(1, 1, 0)]).with_spectrum(lambda t: 1 / t, (0.5, 4))
    verdict = check_limit(m.mu_hat[1].T @ m.mu_hat[1], scenario, noise="uniform", effort=0.05)
    assert (verdict.status, verdict.sampler) == ("confirmed", "dense")


def test_a_pole_among_the_eigenvalues_is_right_or_refused():
    shifted = m.Sigma[1] - 3 * m.I
    form = trace((shifted @ shifted + m.I / 10**6).inv()) / m.p
    few, many = (np.random.default_rng(0).uniform(1, 2, size) for size in (300, 20_000))
    on_few, right = (np.mean(1 / ((2 * t - 3) ** 2 + 1e-6)) for t in (few, many))
    found = limit_value(limit(form), PLAIN.with_spectrum(few))
    assert float(found) == pytest.approx(on_few, rel=1e-9)
    assert check_limit(form, PLAIN.with_spectrum(few), claim=on_few).status == "confirmed"
    scenario = PLAIN.with_spectrum(many)
    assert to_numpy(limit(form))(**limits(scenario).parameters) == pytest.approx(right, rel=1e-7)
    assert sample(form, scenario, p=20_000, reps=1) == pytest.approx(right, rel=1e-7)
    with pytest.raises(Refusal, match="pole among"):
        limit_value(limit(form), scenario)
    with pytest.raises(Refusal, match="pole among"):
        check_limit(form, scenario, claim=right)


def test_a_sample_at_the_lists_own_p_has_its_eigenvalues():
    signal = np.arange(100.0)
    scenario = PLAIN.with_spectrum(POWER_LAW, signal=signal)
    Q = (m.Sigma[1] + m.I).inv()
    forms = [trace(m.Sigma[1]), trace(Q), m.mu_bar.T @ Q @ m.mu_bar]
    t = 2 * POWER_LAW
    expected = [t.sum(), (1 / (t + 1)).sum(), 25 * np.average(1 / (t + 1), weights=signal)]
    for sampler in ("lazy", "dense"):
        np.testing.assert_allclose(sample(forms, scenario, 100, 1, sampler=sampler)[0], expected)
    assert sample(forms[0], scenario, 300, 1) == pytest.approx(3 * t.sum())


def test_a_spike_replaces_an_eigenvalue_at_the_lists_own_p_and_joins_them_at_one_more():
    t = np.linspace(0.5, 2, 40)
    scenario = Scenario([1, 1], [Domain(1, 1, 0, 1, [9], [["3/5", "4/5"]])]).with_spectrum(t)
    forms = [trace(spiked.Sigma[1]), spiked.mu_bar.T @ spiked.Sigma[1] @ spiked.mu_bar]
    for p, bulk in ((40, np.delete(t, 13)), (41, t)):
        expected = [10 + bulk.sum(), 10 * 1.96 + 0.04 * bulk.mean()]
        np.testing.assert_allclose(sample(forms, scenario, p, 1)[0], expected)


def test_a_ridge_rules_error_at_the_lists_own_p():
    scenario = Scenario([4], [Domain(2, 2, 0)]).with_spectrum(POWER_LAW)
    errors = sample(RIDGE, scenario, p=100, reps=4000, values={rho: 100})
    assert errors.mean() == pytest.approx(0.382, abs=5e-4 + 3 * errors.std() / 4000**0.5)


def test_the_papers_rule_on_a_spectrum_converges_to_its_limit():
    domains = [Domain(1, 1, 0.2, 1, [9], [[1]]), Domain(2, 1, 0.5, 2, [14], [[0.6, 0.8]])]
    scenario = Scenario([1, 1, 1], domains).with_spectrum(2 * ar1(0.2), signal=np.square)
    errors = simulate(scenario, p=10**12, reps=4).errors
    np.testing.assert_allclose(errors, limits(scenario).error(), atol=1e-5)


def test_a_grid_of_signals_is_spread_over_the_spectrum():
    white, t = built_in("narrow"), ar1(0.2)
    signals = np.random.default_rng(0).standard_normal((2, white.frame))
    each = [limits(replace(white, mu_bar=x).with_spectrum(t)).error() for x in signals]
    np.testing.assert_allclose(limits(white.with_spectrum(t), mu_bar=signals).error(), each)


def peaks(width):
    return lambda t: np.exp(-(((t - 1) / width) ** 2)) + np.exp(-(((t - 50) / width) ** 2))


@pytest.mark.parametrize(
    ("density", "support", "mean"),
    [
        (peaks(0.01), (0.5, 60), 25.5),
        (peaks(0.0002), (0.5, 60), 25.5),
        (lambda t: 1 / (t * np.sqrt((3 - t) * (t - 1 / 3))), (1 / 3, 3), 1),  # AR(1)
        (lambda t: np.sqrt(np.maximum((2.25 - t) * (t - 0.25), 0)) / t, (0.1, 9), 1),
        (lambda t: (t < 3.3) + 2.0 * (t > 7), (2, 8), (1.3 * 2.65 + 15) / 3.3),
        (lambda t: t**-2, (1, 1e9), np.log(1e9) / (1 - 1e-9)),
        (lambda t: 1, (0.1, 0.3), 0.2),
    ],
)
def test_a_density_has_its_mean(density, support, mean):
    population = PLAIN.with_spectrum(density, support).population
    found = population.sigma2 * (population.levels @ population.shares)
    assert found == pytest.approx(2 * mean, rel=1e-7)


def test_a_density_carries_its_signal():
    form = m.mu_bar.T @ (m.Sigma[1] + m.I).inv() @ m.mu_bar
    spread = PLAIN.with_spectrum(lambda t: 1 / t, (2, 10), signal=lambda t: t * (t > 4))
    expected = 25 * quad(lambda t: 1 / (2 * t + 1), 4, 10)[0] / 6
    assert float(limit_value(form, spread)) == pytest.approx(expected, rel=1e-7)
    on_one = PLAIN.with_spectrum(lambda t: 1 / t, (2, 10), signal=7)
    assert float(limit_value(form, on_one)) == pytest.approx(25 / 15, rel=1e-9)
    for p in (30, 10**12):
        assert sample(form, on_one, p, 1) == pytest.approx(25 / 15, rel=1e-8)


def test_one_distinct_eigenvalue_is_a_white_bulk():
    assert PLAIN.with_spectrum([3.0] * 7) == Scenario([3, 4], [Domain(1, 1, 0, sigma2=6)])


def test_spikes_keep_their_eigenvalues_and_their_signal():
    white = built_in("narrow")
    before, after = (limits(x).parameters for x in (white, white.with_spectrum(1.2 * ar1(0.05))))

    def eigenvalues(found):
        return (found["sigma2"][:, None] * (1 + found["lam"]))[before["lam"] != 0]

    np.testing.assert_allclose(eigenvalues(after), eigenvalues(before))
    np.testing.assert_allclose(after["m"], before["m"])
    assert after["mu_norm2"] == pytest.approx(6)


@pytest.mark.parametrize(
    "arguments",
    [
        {"spectrum": POWER_LAW},
        {"spectrum": POWER_LAW, "signal": 1000},
        {"spectrum": np.sqrt, "support": (2, 3), "signal": np.exp},
    ],
)
def test_a_spectrum_survives_its_file(tmp_path, arguments):
    scenario, file = PLAIN.with_spectrum(**arguments), tmp_path / "study.toml"
    file.write_text(scenario.to_toml())
    assert file.read_text().startswith("version = 3")
    assert Scenario.from_toml(file) == scenario


def test_a_typed_spectrum_means_what_with_spectrum_does(tmp_path):
    file, spectrum = tmp_path / "study.toml", '\n[spectrum]\nEigenvalues = [2, "7/2", 9.5]\n'
    file.write_text(PLAIN.to_toml() + spectrum)
    with pytest.raises(ValueError, match="spectrum needs version = 3"):
        Scenario.from_toml(file)
    file.write_text(PLAIN.to_toml().replace("version = 1", "version = 3") + spectrum)
    assert Scenario.from_toml(file) == PLAIN.with_spectrum([2, 3.5, 9.5])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"spectrum": [1, 0]}, "must all be positive"),
        ({"spectrum": [1, np.nan]}, "finite"),
        ({"spectrum": [1, 2j]}, "must be a number"),
        ({"spectrum": np.eye(3)}, "eigvalsh"),
        ({"spectrum": np.ones(500_001)}, "the limit is 500,000"),
        ({"spectrum": np.sqrt}, "needs support"),
        ({"spectrum": np.negative, "support": (1, 2)}, "not negative"),
        ({"spectrum": peaks(1e-3), "support": (5, 6)}, "is 0 wherever"),
        ({"spectrum": lambda t: (t - 1) ** -0.9, "support": (1, 2)}, "finite|too steep"),
        ({"spectrum": lambda t: np.sin(1e9 * t) ** 2, "support": (1, 2)}, "too rough"),
        ({"spectrum": [1, 2], "signal": 3}, "outside the spectrum"),
        ({"spectrum": [1, 2], "signal": [0, 0]}, "cannot be 0 at every"),
        ({"spectrum": [1, 2], "signal": [1, 2, 3]}, "one number for each eigenvalue"),
        ({"spectrum": [1, 2], "bands": 0}, "bands must be"),
    ],
)
def test_a_bad_spectrum_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        PLAIN.with_spectrum(**arguments)


def test_only_a_white_bulk_takes_a_spectrum():
    for scenario in (replace(PLAIN, bands=[Band(0.5, 2)]), PLAIN.with_spectrum([1, 2])):
        with pytest.raises(ValueError, match="already"):
            scenario.with_spectrum([1, 3])
