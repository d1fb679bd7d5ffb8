"""TLDA-O where the covariances differ: raw rows against NumPy, and the lazy sampler."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import ndtr
from scipy.stats import ks_2samp

from proofs_check import built_in
from tlda_numeric import Domain, Scenario, limits, simulate
from tlda_numeric.sampling import pooled_ends

POOLED = replace(built_in("heterogeneous"), covariance="pooled")


def at_right_angles(K, spike=6):
    domains = [Domain(1, 1, "1/4", 1, [spike], [axis]) for axis in np.eye(K)]
    return Scenario([1] * K, domains, "pooled")


def test_raw_rows_train_the_papers_pooled_rule():
    p, w, drawn = 60, [1, -2, 3], []

    def recorded(rng, shape):
        drawn.append(rng.standard_normal(shape))
        return drawn[-1]

    found = simulate(POOLED, p, 1, w, noise=recorded, deviations=recorded)
    deviations, *noise = drawn[2:]  # after each law's trial
    mu_bar = np.pad(np.array(POOLED.mu_bar, float), (0, p - 5))
    scatter, averaged, sigma2, direction, n = 0, 0, 0, 0, sum(map(len, noise))
    for domain, weight, deviation, z in zip(POOLED.domains, w, deviations[0], noise):
        V = np.pad(np.array(domain.directions, float), [(0, 0), (0, p - 5)]).T
        Sigma = float(domain.sigma2) * (np.eye(p) + V * np.array(domain.spikes, float) @ V.T)
        values, vectors = np.linalg.eigh(Sigma)
        mu = mu_bar + deviation * np.sqrt(float(domain.alpha2) / p)
        plus, minus = np.split(z @ (vectors * values**0.5 @ vectors.T), [p // domain.gamma_pos])
        scatter += (len(plus) - 1) * np.cov(plus.T) + (len(minus) - 1) * np.cov(minus.T)
        averaged, sigma2 = averaged + len(z) / n * Sigma, sigma2 + len(z) / n * Sigma[-1, -1]
        direction += weight * (mu + plus.mean(axis=0) - minus.mean(axis=0))
    U = np.linalg.eigh(scatter)[1]
    d = np.linalg.solve(U * np.linalg.eigvalsh(averaged) @ U.T, direction)
    imbalance = (p / len(plus) - p / len(minus)) * Sigma[-1, -1] / sigma2
    b = (w[-1] * imbalance - d @ (plus.mean(axis=0) + minus.mean(axis=0))) / 2
    spread = np.sqrt(d @ Sigma @ d)
    error = (ndtr((b - d @ mu / 2) / spread) + ndtr(-(b + d @ mu / 2) / spread)) / 2
    assert found.errors[0] == pytest.approx(error, rel=1e-9)


@pytest.mark.parametrize(
    "scenario",
    [
        POOLED,
        at_right_angles(2),
        Scenario([1, 1], [Domain(6, 4, 1, 3, [9, -0.9], np.eye(2)), Domain(4, 6, 1)], "pooled"),
    ],
    ids=["unequal noise", "tied", "p > n"],
)
def test_the_lazy_sampler_and_raw_rows_agree_in_distribution(scenario):
    def columns(sampler, seed):
        run = simulate(scenario, 24, 1000, np.ones(scenario.K), seed, sampler)
        return np.c_[run.errors, run.outliers[:, 0], run.overlaps[:, 0]]

    rows, revealed = columns("dense", 1), columns("lazy", 2)
    assert ks_2samp(rows, revealed, method="asymp").pvalue.min() * rows.shape[1] > 1e-3


def test_single_replications_reach_the_limit_despite_spikes_without_an_outlier():
    run = simulate(POOLED, 10**14, 5, [1, 1, 1])
    np.testing.assert_allclose(run.errors, 0.294829586, atol=1e-7)
    assert np.isnan(run.outliers[0, 0]).tolist() == [0, 0, 1, 0, 0, 0, 1]


@pytest.mark.parametrize("K", [2, 3])
def test_tied_outliers_are_all_found(K):
    """Each has the limit of Theorem 1. A weaker outlier must not be taken for a twin."""
    scenario, lam, gamma = at_right_angles(K), 6 / K, 1 / (2 * K)
    weaker = replace(scenario.domains[0], spikes=[6, 4], directions=np.eye(K + 1)[[0, K]])
    scenario = replace(scenario, domains=[weaker, *scenario.domains[1:]])
    outliers = simulate(scenario, 10**15, 40, np.ones(K)).outliers[:, 0, :K]
    np.testing.assert_allclose(outliers, (1 + lam) * (1 + gamma / lam), rtol=1e-6)


def test_covariances_that_barely_differ_give_the_papers_limit():
    equal = built_in("homogeneous")
    nudged = replace(equal.domains[0], sigma2=float(equal.domains[0].sigma2) * (1 + 1e-9))
    unequal = replace(equal, domains=[nudged, *equal.domains[1:]])
    run = simulate(unequal, 10**14, 3, [1, 2, 3])
    assert run.sampler == "lazy"
    np.testing.assert_allclose(run.errors, limits(equal).error([1, 2, 3]), rtol=2e-6)


@pytest.mark.slow
def test_a_stand_in_meets_its_spike_as_the_eigenvector_at_the_edge_does(monkeypatch):
    scenario = Scenario([1], [Domain(1, 1, 0, 1, [0.4], [[1]]), Domain(1, 1, 0, 1.5)], "pooled")
    stand_ins = simulate(scenario, 3000, 500, [1, 1], 1, "lazy")
    monkeypatch.setattr(pooled_ends, "_EDGE_STEPS", 0)
    exact = simulate(scenario, 3000, 500, [1, 1], 2, "lazy")
    assert np.isnan(stand_ins.outliers).all() and np.isfinite(exact.outliers).all()
    assert ks_2samp(stand_ins.overlaps.ravel(), exact.overlaps.ravel()).pvalue > 1e-3
