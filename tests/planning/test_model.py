"""Each step of a forecast, against dense linear algebra or a sample."""

import numpy as np
import pytest
from scipy.stats import multivariate_normal, norm

from tlda_numeric.classifiers.labels import read_labels
from tlda_numeric.classifiers.preparation.study import prepare
from tlda_numeric.classifiers.ridge.path import ridge_path
from tlda_numeric.generated import planning_formulas as formulas
from tlda_numeric.interface import numbered_domains
from tlda_numeric.studies.planning import pilot, scores, separation, signals, spectrum
from tlda_numeric.studies.planning.sampler import posterior_draws


def fitted(domains):
    sample = spectrum.sample_spectrum(domains)
    path = ridge_path(domains, sample.ridges())
    traces = pilot.pooled_traces(path, domains)
    return path, spectrum.population_spectrum(sample, path.ridges, traces)


def one_site(X, y):
    return prepare(X, read_labels(y, None, None, None, len(y)), True, True)


@pytest.mark.parametrize("dof", [200, 800])
def test_the_generated_limits_are_those_of_a_sample(dof):
    rng, levels = np.random.default_rng(dof), np.array([0.3, 1, 4])
    t, mu = np.repeat(levels, [200, 120, 80]), rng.standard_normal((400, 200))
    rows = rng.standard_normal((dof, 400)) * np.sqrt(t)
    S, rho, other = rows.T @ rows / dof, 0.5, 2.0
    Q, Q2 = (np.linalg.inv(S + ridge * np.eye(400)) for ridge in (rho, other))
    mu *= np.repeat([1, 0, 2], [200, 120, 80])[:, None]
    model = spectrum.Spectrum(levels, np.array([200, 120, 80])).arguments(dof)

    of_signal = [np.vdot(mu, Q @ mu) / 200, np.sum(t @ (Q @ mu) ** 2) / 200]
    traces = [np.vdot(Q * t, (Q * t).T) / 400, rho * np.vdot(S @ Q, Q) / 400]
    found = formulas.ridge_limits(rho=rho, signal=[200, 0, 320], **model)
    assert found == pytest.approx([*of_signal, *traces], rel=0.03)
    shared = formulas.shared_noise(rho=rho, other=other, **model)
    assert shared == pytest.approx(np.vdot(Q * t, (Q2 * t).T) / 400, rel=0.03)
    rho_star = rho / (1 - np.vdot(S, Q) / dof)
    share = formulas.fitted_share(eigenvalue=4, rho_star=rho_star)
    assert share == pytest.approx(np.diag(S @ Q)[-80:].mean(), rel=0.03)


@pytest.mark.parametrize("n", [150, 900])
def test_the_spectrum_foretells_a_trace_at_a_smaller_effective_ridge(n):
    t = np.repeat([0.4, 1, 6], [150, 130, 20])
    X = np.random.default_rng(n).standard_normal((n, 300)) * np.sqrt(t)
    _, (levels, counts) = fitted(numbered_domains(X, np.arange(n) % 2 == 0, np.zeros(n, int)))
    for ridge in (0.3, 3):
        found = counts @ (levels / (levels + ridge))
        assert found == pytest.approx(np.sum(t / (t + ridge)), rel=0.06)


def test_on_wide_noise_the_bands_hold_as_much_as_their_noise():
    """Scaling by 22 degrees of freedom alone would add 10%, which is seven standard errors."""
    X = np.random.default_rng(0).standard_normal((24, 10_000))
    domains = one_site(X, np.arange(24) % 2).domains
    path, found = fitted(domains)
    bands = pilot.measure_bands(path, domains, found)
    assert bands.gram.sum() / bands.noise.sum() == pytest.approx(1, abs=0.04)
    assert 5_000 < bands.dimensions.sum() <= 10_001


def test_the_sampler_finds_a_narrow_posterior_far_out_in_the_prior():
    seen, variances = np.array([3.5, -1, 0.5, 0]), np.array([1e-4, 0.01, 1, 1e6])
    draws = posterior_draws(
        lambda z: -((z - seen) ** 2) @ (0.5 / variances), (2000, 4), np.random.default_rng(0)
    )
    standard = (draws - seen / (1 + variances)) / np.sqrt(variances / (1 + variances))
    assert standard.mean(axis=0) == pytest.approx(0, abs=0.12)
    assert standard.std(axis=0) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("K", [1, 2, 5])
def test_the_likelihood_and_the_targets_signal_are_those_of_normal_coordinates(K):
    rng, dimension = np.random.default_rng(K), 6
    mu_hat, noise = rng.standard_normal((dimension, K)), rng.uniform(0.2, 2, K)
    loadings, own, strength = rng.standard_normal(K), rng.uniform(0.1, 1, K), 1.7
    gram = (mu_hat.T @ mu_hat)[None]
    bands = pilot.Bands(np.ones((1, 1)), np.array([dimension]), gram, dimension * noise[None])
    parameters = ([strength * dimension], loadings, own)
    wishart = signals._Wishart(bands, *(np.tile(one, (40_000, 1)) for one in parameters))

    prior = strength * (np.outer(loadings, loadings) + np.diag(own))
    total = prior + np.diag(noise)
    density = multivariate_normal(cov=total).logpdf(mu_hat).sum()
    assert wishart.log_likelihood()[0] == pytest.approx(
        density + mu_hat.size * np.log(2 * np.pi) / 2
    )
    gains = np.linalg.solve(total, prior[-1])
    expected = np.sum((mu_hat @ gains) ** 2) + dimension * (prior[-1, -1] - gains @ prior[-1])
    assert wishart.draw_target(rng).mean() == pytest.approx(expected, rel=0.015)


@pytest.mark.parametrize("seed", range(8))
def test_the_separations_are_those_of_u_and_A(seed):
    rng = np.random.default_rng(seed)
    K, (signal, departure, noise) = rng.integers(1, 6), rng.uniform(0.5, 3, 3)
    loadings, own, precisions = rng.uniform(0.1, 2, (3, K))
    covariance = np.outer(loadings, loadings) + np.diag(own)
    u = covariance[-1] / covariance[-1, -1]
    rest = covariance - np.outer(u, covariance[-1])
    A = signal * np.outer(u, u) + departure * rest + np.diag(noise / precisions)

    drawn = signals.Signals(np.ones((1, 1)), loadings[None], own[None], np.ones((1, 1)))
    found = separation._information(
        drawn, np.full((1, 1), departure), np.full(1, noise), precisions
    )
    for information, w in zip(found, (precisions, np.linalg.solve(A, u))):
        assert 1 / (signal + 1 / information.item()) == pytest.approx((u @ w) ** 2 / (w @ A @ w))


@pytest.mark.parametrize("mislabelled", [0, 0.08])
def test_the_shape_of_the_scores_gives_the_accuracy(mislabelled):
    rng, y = np.random.default_rng(1), np.arange(4000) % 2
    X = rng.standard_normal((4000, 10))
    X[:, 0] += 4 * (y ^ (rng.random(4000) < mislabelled))
    study = one_site(X, y)
    shapes = scores.draw_shapes(study, fitted(study.domains)[0], 200, rng)
    D = 4 * (1 - 2 * mislabelled) / np.sqrt(1 + 16 * mislabelled * (1 - mislabelled))
    truth = mislabelled + (1 - 2 * mislabelled) * norm.cdf(2)
    assert shapes.accuracies(np.full(200, D)).mean() == pytest.approx(truth, abs=0.008)
    assert shapes.accuracies(np.zeros(200)) == pytest.approx(0.5)
