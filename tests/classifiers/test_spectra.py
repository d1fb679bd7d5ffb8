"""Eigenpairs against a full decomposition, and estimated spectra against the truth."""

import numpy as np
import pytest

from proofs_check.experiments.data import SPIKES, TARGET, draw_sample
from tlda_numeric import TLDAE, TLDAO
from tlda_numeric.rules.eigen import sample_covariance
from tlda_numeric.rules.spectrum_estimation import bulk_limits


@pytest.mark.parametrize(
    ("n", "p", "n_top", "n_bottom", "repeated"),
    [
        (40, 10, 2, 3, 0),
        (500, 200, 2, 1, 0),
        (500, 200, 2, 1, 1),
        (150, 400, 2, 0, 0),
        (150, 400, 1, 2, 0),
        (21, 20, 1, 1, 0),
        (9, 1, 1, 0, 0),
    ],
)
def test_the_ends_agree_with_a_full_decomposition(n, p, n_top, n_bottom, repeated):
    rows = np.random.default_rng(0).standard_normal((n, p))
    rows = np.hstack([rows, rows[:, :repeated]])
    for half in np.array_split(rows, 2):
        half -= half.mean(axis=0)
    rows.flags.writeable = False
    S, rank = rows.T @ rows / (n - 2), min(n - 2, p)
    values, vectors = np.linalg.eigh(S)
    wanted = -1 - np.array([*range(n_top), *range(rank - n_bottom, rank)])

    found = sample_covariance(rows, n - 2, n_top, n_bottom)
    np.testing.assert_allclose(found.eigenvalues, values[wanted], rtol=1e-10)
    overlaps = np.abs(found.eigenvectors @ vectors[:, wanted])
    np.testing.assert_allclose(overlaps, np.eye(len(wanted)), atol=1e-10)
    assert found.trace == pytest.approx(S.trace())


def test_each_end_of_a_white_spectrum_passes_its_limit_once_in_a_hundred():
    p, dof, reps = 20, 60, 8000
    Z = np.random.default_rng(0).standard_normal((reps, p, dof))
    values = np.linalg.eigvalsh(Z @ Z.mT / dof)
    floor, ceiling = bulk_limits(p, dof)
    for passed in (values[:, 0] < floor, values[:, -1] > ceiling):
        assert passed.mean() == pytest.approx(0.01, abs=4 * np.sqrt(0.01 / reps))


@pytest.fixture(scope="module")
def sample():
    return draw_sample(np.random.default_rng(0), 200, [(700, 700)] * 3, pooled=True)


@pytest.mark.parametrize(
    "given", [{}, {"n_spikes": (1, 2)}, {"sigma2": 4}, {"spikes": [*SPIKES, 0.01]}], ids=str
)
def test_the_spectrum_is_recovered(sample, given):
    X = np.column_stack([2 * sample.X, np.ones(len(sample.X))])
    pooled = TLDAO(TARGET, standardize=False, **given).fit(X, sample.y, sample.domain).spectrum_
    own = TLDAE(TARGET, standardize=False, **given).fit(X, sample.y, sample.domain).spectrum_
    for spectrum in (pooled, own[TARGET]):
        assert (spectrum.p, spectrum.n_spikes) == (200, (1, 2))
        assert spectrum.sigma2 == pytest.approx(4, rel=0.01)
        np.testing.assert_allclose(1 + spectrum.spikes, 1 + np.array(SPIKES), rtol=0.12)


def test_spectra_may_be_given_by_domain(sample):
    spikes = {0: [3], 1: [], 2: [3, -0.9]}
    model = TLDAE(TARGET, spikes=spikes).fit(sample.X, sample.y, sample.domain)
    assert {name: list(found.spikes) for name, found in model.spectrum_.items()} == spikes
