"""The classifiers against direct computation, the exact posterior, and the limits."""

from importlib.resources import files

import numpy as np
import pytest
from scipy.special import expit

from proofs_check.experiments.data import SPIKES, TARGET, draw_sample
from tlda_numeric import TLDAE, TLDAO, Scenario, TransferLDA, limits, simulate
from tlda_numeric.classifiers.domains import numbered_domains
from tlda_numeric.classifiers.preparation.scaling import find_scale, within_variances
from tlda_numeric.classifiers.ridge.path import pooled_and_own_paths, ridge_path
from tlda_numeric.rules.eigen import sample_covariance
from tlda_numeric.rules.safeguards import safeguarded_estimates
from tlda_numeric.rules.summaries import Spectra, Summary

COUNTS = [(150, 100), (120, 160), (60, 180)]


def covariance(truth):
    directions = truth.directions[-1]
    return np.eye(len(truth.mu_bar)) + directions.T * truth.spikes @ directions


@pytest.mark.parametrize("corrected", [False, True])
@pytest.mark.parametrize("kind", [TLDAO, TLDAE])
def test_equations_5_and_6_with_full_matrices(kind, corrected):
    p, weights, sigma2 = 40, {0: 0.5, 1: -0.2, 2: 1.0}, 1.3
    sample = draw_sample(np.random.default_rng(0), p, COUNTS, kind is TLDAO)
    cells = [[sample.X[(sample.domain == k) & (sample.y == c)] for c in (1, 0)] for k in weights]
    scatters = [sum((len(rows) - 1) * np.cov(rows.T) for rows in pair) for pair in cells]
    d = np.zeros(p)
    for w, scatter, (positive, negative) in zip(weights.values(), scatters, cells):
        vectors = np.linalg.eigh(sum(scatters) if kind is TLDAO else scatter)[1][:, [-1, 1, 0]]
        corrected_covariance = sigma2 * (np.eye(p) + vectors * SPIKES @ vectors.T)
        d += w * np.linalg.solve(corrected_covariance, positive.mean(0) - negative.mean(0))
    b = -d @ (positive.mean(0) + negative.mean(0)) / 2 + corrected * (p / 60 - p / 180) / 2

    model = kind(2, weights=weights, spikes=SPIKES, sigma2=sigma2, correct_intercept=corrected)
    model.fit(sample.X, sample.y, sample.domain)
    gain = np.linalg.norm(model.coef_) / np.linalg.norm(d)
    np.testing.assert_allclose([*model.coef_[0], *model.intercept_], gain * np.append(d, b))
    assert model.weights_ == weights


def test_printed_weights_refuse_an_indefinite_estimate():
    y, domain = np.arange(600) % 2, np.arange(600) % 3
    X = np.random.default_rng(0).standard_normal((600, 4))
    X[:, 0] += y * np.where(domain == 0, 9, 3)
    options = {"target": 2, "spikes": [], "sigma2": 1}
    with pytest.raises(ValueError, match="not positive definite"):
        TLDAO(weights="printed", **options).fit(X, y, domain)
    assert TLDAO(**options).fit(X, y, domain).score(X, y, sample_domain=domain) > 0.9


def test_probabilities_approach_the_exact_posterior(kind):
    sample = draw_sample(np.random.default_rng(0), 12, [(20_000, 10_000)] * 3, True)
    bayes = np.linalg.solve(covariance(sample.truth), sample.truth.mu[-1])
    # Standardising would turn this spiked covariance into one that is not.
    options = {} if kind is TransferLDA else {"standardize": False}
    model = kind(TARGET, priors=[0.8, 0.2], **options).fit(sample.X, sample.y, sample.domain)
    X = sample.X[sample.domain == TARGET]
    exact = expit(X @ bayes + np.log(0.2 / 0.8))
    assert np.abs(model.predict_proba(X)[:, 1] - exact).mean() < 0.01


def test_probabilities_are_calibrated_in_high_dimension(kind):
    rng, slopes = np.random.default_rng(0), []
    for _ in range(20):
        sample = draw_sample(rng, 150, [(100, 100), (100, 100), (40, 60)], True, signal=2)
        coef = kind(TARGET).fit(sample.X, sample.y, sample.domain).coef_[0]
        slopes.append(coef @ sample.truth.mu[-1] / sample.truth.variance(coef))
    assert np.mean(slopes) == pytest.approx(1, abs=0.1)


@pytest.mark.slow
def test_imbalance_leaves_the_threshold_between_the_classes(kind):
    # The correction is a limit: at p = 150 about 4% of the bias is left, and at 600 none is seen.
    rng, offsets = np.random.default_rng(0), []
    for _ in range(30):
        sample = draw_sample(rng, 450, [(300, 300), (75, 525)], True, alphas=[2] * 2)
        offsets.append(kind(1).fit(sample.X, sample.y, sample.domain).intercept_[0])
    assert abs(np.mean(offsets)) < 3 * np.std(offsets) / np.sqrt(30) < 0.2


@pytest.mark.parametrize("name", ["homogeneous", "heterogeneous"])
@pytest.mark.parametrize(
    ("spectra", "largest"),
    [("known", 10**12), pytest.param("estimated", 10**6, marks=pytest.mark.slow)],
)
def test_safeguards_leave_theorems_3_and_5_intact(name, spectra, largest):
    scenario = Scenario.from_toml(files("proofs_check.scenarios") / f"{name}.toml")
    best = limits(scenario).weights

    def scaled_distance(p):
        weights = simulate(scenario, p, 30, "safeguarded", spectra=spectra).weights
        return np.sqrt(p * np.mean((weights - best) ** 2))

    assert scaled_distance(largest) < 2 * scaled_distance(10**3)


@pytest.mark.parametrize("p", [300, 900], ids=["tall", "wide"])
def test_ridge_bias_terms_hold_for_a_covariance_without_spikes(p):
    rng, n = np.random.default_rng(0), 720
    Sigma = 0.7 ** np.abs(np.subtract.outer(np.arange(p), np.arange(p)))
    X = rng.standard_normal((n, p)) @ np.linalg.cholesky(Sigma).T
    domains = numbered_domains(X, np.arange(n) % 3 == 0, np.arange(n) % 2)
    ridges = np.array([0.1, 1.0])
    path = ridge_path(domains, ridges)
    S = domains.residuals.T @ domains.residuals / (n - 4)
    for ridge, d, noise, variance in zip(ridges, path.directions, path.noise, path.variance):
        Q = np.linalg.inv(S + ridge * np.eye(p))
        np.testing.assert_allclose(d, domains.mu_hat @ Q, atol=1e-10)
        np.testing.assert_allclose(noise, np.vdot(Q, Sigma) / domains.counts, rtol=0.05)
        np.testing.assert_allclose(variance.trace(), (d @ Sigma @ d.T).trace(), rtol=0.15)
    shared, direct = pooled_and_own_paths(domains)[0], ridge_path(domains)
    products = [path.directions @ domains.mu_hat.T for path in (shared, direct)]
    np.testing.assert_allclose(*products, rtol=1e-7)
    # The signals also hold the leverages, which are computed in single precision for speed.
    np.testing.assert_allclose(shared.signals, direct.signals, atol=1e-6 * direct.noise.max())


def test_transfer_lda_pools_alike_sites_and_turns_against_a_flipped_one():
    counts = [(200, 200), (100, 100), (50, 50)]
    sample = draw_sample(np.random.default_rng(0), 60, counts, True, alphas=[0] * 3, signal=2)
    pooled = TransferLDA(TARGET).fit(sample.X, sample.y, sample.domain).weights_
    np.testing.assert_allclose(list(pooled.values()), np.array([4, 2, 1]) / 7, atol=0.02)
    flipped = TransferLDA(TARGET).fit(sample.X, sample.y ^ (sample.domain == 0), sample.domain)
    assert flipped.weights_[0] < 0 < flipped.weights_[1]


def test_the_noise_taken_from_the_signal_is_the_trace_of_the_true_product():
    p, n, spikes = 200, 100, np.array([40.0, 20.0, 10.0])
    sample = draw_sample(np.random.default_rng(0), p, [(n // 2,) * 2], True, [9], spikes)
    domains = numbered_domains(sample.X, sample.y, sample.domain)
    S = sample_covariance(domains.residuals, n - 2, 3, 0)
    spectra = Spectra(np.ones(1), spikes[None], S.eigenvectors[None], np.array([p / (n - 2)]))
    (u,), _ = safeguarded_estimates(Summary(p, domains.counts, domains.means, (S,)), spectra)
    precision = np.linalg.inv(np.eye(p) + S.eigenvectors.T * spikes @ S.eigenvectors)
    taken = (domains.mu_hat[0] @ precision @ domains.mu_hat[0] - u) * n / 4
    assert taken - p == pytest.approx(np.vdot(precision, covariance(sample.truth)) - p, rel=0.3)


def test_noise_outside_the_pooled_spikes_does_not_pass_for_the_target_s_own_signal():
    rng, shares = np.random.default_rng(0), []
    for _ in range(10):
        sample = draw_sample(rng, 200, [(200, 200), (200, 200), (20, 20)], True, [0] * 3, signal=2)
        sample.X[sample.domain != TARGET] += rng.standard_normal((800, 1))
        weights = TLDAO(TARGET).fit(sample.X, sample.y, sample.domain).weights_
        shares.append(weights[TARGET] / sum(weights.values()))
    assert np.mean(shares) < 0.25  # its share of the rows is 0.05


@pytest.mark.parametrize("spread", [0, 1])
def test_scales_are_a_site_s_own_only_where_sites_differ(spread):
    rng, rows = np.random.default_rng(0), np.arange(600)
    deviations = np.exp(rng.normal(0, 2, 300) + spread * rng.uniform(-0.7, 0.7, (3, 300)))
    X = rng.standard_normal((600, 300)) * deviations[rows % 3]
    domains = numbered_domains(X, rows % 2 == 0, rows % 3)
    factors = find_scale(domains, within_variances(domains), standardize=True).factors
    standard_error = 1 / np.sqrt(2 * (200 if spread else 600))
    assert np.log(factors * deviations).std() < 1.3 * standard_error
