"""Forms that name the eigenvectors of the pooled sample, where the covariances differ."""

from dataclasses import replace

import numpy as np
import pytest

from proofs_check import built_in, check_limit, sample
from proofs_check.sampled.forms import SampledForms
from proofs_check.sampled.needs import needs_of
from tlda_numeric import Domain, Scenario
from tlda_numeric.sampling import dense, lazy
from tlda_numeric.sampling.design import design
from tlda_theory import Model, trace

m, n = Model((2, 2, 3)), Model((1, 1))
PER_DOMAIN = built_in("heterogeneous")
TIED = Scenario([1, 2], [Domain(1, 1, 0, 1, [6], [axis]) for axis in np.eye(2)], "pooled")


@pytest.mark.parametrize("sampler", [dense, lazy], ids=["dense", "lazy"])
def test_they_are_those_of_the_weighted_sum_of_the_samples(sampler):
    x, p = m.mu_hat[1], 24
    operators = [*(m.P_hat_pooled[j] for j in range(1, 8)), m.Sigma_hat_pooled.inv()]
    forms = [x.T @ M @ x for M in operators]
    plan = design(PER_DOMAIN, p, needs_of([*forms, trace(m.S_pooled)], PER_DOMAIN))
    draw, eye = sampler.draw(plan, 1, np.random.default_rng(0)), np.eye(p)
    for _ in range(p):  # until the lazy sampler has given every dimension a coordinate
        draw.space.gaussian()
    samples = [np.vstack([S(axis[None]) for axis in eye]) for S in draw.samples]
    U = np.linalg.eigh(np.average(samples, axis=0, weights=plan.dof))[1][:, [-1, -2, -3, 0]]
    sigma2, spikes, _ = PER_DOMAIN.population.averaged
    projectors = [np.outer(u, u) for u in U.T]
    corrected = sigma2 * (eye + U * spikes[spikes != 0] @ U.T)
    matrices = [*projectors[:3], *[0 * eye] * 3, projectors[3], np.linalg.inv(corrected)]
    gap = draw.summary.mu_hat[0, 0]
    gap = np.pad(gap, (0, p - len(gap)))
    found = [SampledForms(draw)(form)[0] for form in forms]
    np.testing.assert_allclose(found, [gap @ M @ gap for M in matrices], rtol=1e-5)


def test_only_the_sum_of_tied_projectors_has_a_limit():
    """The averaged spikes are both 3, and gamma is 1/4, so Theorem 1 gives the overlap 35/39."""
    first, second = (n.mu_bar.T @ n.P_hat_pooled[j] @ n.mu_bar for j in (1, 2))
    verdict = check_limit(first + second, TIED, 5 * 35 / 39)
    assert verdict.status == "confirmed" and verdict.resolution < 1e-5
    assert check_limit(first, TIED, 2.5 * 35 / 39, effort=0.1).status == "inconclusive"


def test_a_weaker_outlier_is_not_taken_for_a_tied_one():
    source = replace(TIED.domains[0], spikes=[6, 5], directions=np.eye(3)[[0, 2]])
    model, scenario = Model((2, 1)), replace(TIED, domains=[source, TIED.domains[1]])
    form = model.mu_bar.T @ (model.P_hat_pooled[1] + model.P_hat_pooled[2]) @ model.mu_bar
    alone = [sample(form, scenario, 10**15, 1, seed) for seed in range(10)]  # a batch waits for all
    np.testing.assert_allclose(alone, 5 * 35 / 39, rtol=1e-6)


def test_an_eigenvalue_at_the_edge_is_drawn_exactly_or_not_at_all():
    weak = Scenario([1], [Domain(1, 1, 0, 1, [0.2], [[1]]), TIED.domains[1]], "pooled")
    eigenvalue = trace(n.P_hat_pooled[2] @ n.S_pooled)
    assert sample(eigenvalue, weak, 20_000, 2) == pytest.approx(2.25, abs=0.01)
    (need,) = needs_of([eigenvalue], weak)[2:]
    assert need.whole and not needs_of([trace(n.P_hat_pooled[2] @ n.Sigma[1])], weak)[2].whole


def test_a_pooled_scenario_has_the_samples_of_the_per_domain_one():
    form = m.mu_hat[1].T @ m.S[2] @ m.Sigma_hat[3] @ m.P_hat_pooled[1] @ m.mu_bar
    pooled = replace(PER_DOMAIN, covariance="pooled")
    assert np.array_equal(sample(form, pooled, 30, 3), sample(form, PER_DOMAIN, 30, 3))
