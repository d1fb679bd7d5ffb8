"""Scenarios from a user's own matrices: what they store, their files, and their errors."""

import pickle
from copy import deepcopy
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from proofs_check.audit import audit
from tlda_numeric import Band, Domain, Scenario, simulate
from tlda_numeric.scenario import file

COVARIANCES, MU = [[[2, 1], [1, 1]], [[1, 0], [0, 3]]], [[1, 1], [2, -0.5]]
SHARED = {"mu": None, "mu_bar": [1, 2], "alpha2": ["1/4", 1]}


def built(covariances=COVARIANCES, **changes):
    given = {"mu": MU, "n_pos": [4, 1], "n_neg": [4, 2]} | changes
    return Scenario.from_matrices(covariances=covariances, **given)


def read(tmp_path, text):
    (tmp_path / "s.toml").write_text(text)
    return Scenario.from_toml(tmp_path / "s.toml")


def test_a_scenario_holds_copies_that_cannot_change():
    covariances, mu = np.array(COVARIANCES, float), np.array(MU)
    scenario = built(covariances, mu=mu)
    covariances[:], mu[:] = 0, 0
    for each in (scenario, pickle.loads(pickle.dumps(scenario, 4)), deepcopy(scenario)):
        assert each == built() and hash(each) == hash(built())
        assert not (each.matrices.covariances.flags.writeable or each.matrices.mu.flags.writeable)
    assert (scenario.bulk, scenario.deviations) == ("matrix", "fixed")
    assert scenario.spike_counts == (0, 0)
    assert [domain.gamma_pos for domain in scenario.domains] == [Fraction(1, 2), 2]
    assert scenario not in (built(COVARIANCES[::-1]), built(mu=MU[::-1]), built(**SHARED))


def test_frames_sparse_matrices_and_fractions_give_the_same_scenario():
    assert built([pd.DataFrame(COVARIANCES[0]), sparse.diags_array([1.0, 3.0])]) == built()
    assert built([[["4/2", 1], [1, 1]], [[1, -0.0], [-0.0, 3]]]) in {built()}


def test_replacing_the_shared_signal_reaches_the_matrices():
    scenario = replace(built(**SHARED), mu_bar=[3, 4], correlation=[[1, 0.5], [0.5, 1]])
    assert list(scenario.matrices.mu_bar) == [3, 4] and scenario.matrices.mu is None
    assert (built(**SHARED).deviations, scenario.deviations) == ("independent", "correlated")
    assert built([COVARIANCES[0]] * 2, covariance="pooled").has_one_covariance


@pytest.mark.parametrize("size", [1, 3, 101, 102, 103])
def test_singular_matrices_of_any_scale_read_back_from_a_file(tmp_path, size):
    rng = np.random.default_rng(size)
    factors = rng.standard_normal((2, size, size // 2)) * 10 ** rng.uniform(-6, 6, (size, 1))
    mu = rng.standard_normal((2, size))
    for signal in ({"mu": mu}, SHARED | {"mu_bar": mu[0]}):
        scenario = built(factors @ factors.mT, **signal)
        assert scenario.to_toml().startswith("version = 3") and len(repr(scenario)) < 100
        assert read(tmp_path, scenario.to_toml()) == scenario


def test_an_asymmetry_is_averaged_away_only_if_it_is_rounding_error():
    matrix = 1 + np.eye(150) + 1e-13 * np.random.default_rng(0).standard_normal((150, 150))
    stored = built([matrix] * 2, mu=np.ones((2, 150))).matrices.covariances[0]
    assert np.array_equal(stored, (matrix + matrix.T) / 2)
    matrix[3, 140] = 1.001
    with pytest.raises(ValueError, match=r"row 4, column 141 has 1\.001"):
        built([matrix] * 2, mu=np.ones((2, 150)))


def test_only_matrices_may_make_a_file_very_long(tmp_path, monkeypatch):
    monkeypatch.setattr(file, "MAX_SCENARIO_BYTES", 1000)
    scenario = built([np.eye(20)] * 2, mu=np.ones((2, 20)))
    assert read(tmp_path, scenario.to_toml()) == scenario
    with pytest.raises(ValueError, match="at most 1,000 bytes"):
        read(tmp_path, Scenario([1] * 500, [Domain(1, 1, 0)]).to_toml())


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version = 3", "version = 2", "matrices needs version = 3"),
        ("[2.0, 1.0]", "[2.0, 1.5]", "matrices: covariance 1 is not symmetric"),
        ("covariances = [", "covariances = ['AAAAAAAAAAAAAA', ", "list of rows, or a packed"),
        ("covariances = [", "covariances = [[[1, 0], [0, 1]], ", "mu must have the shape"),
        ("alpha2 = 0", "alpha2 = 1", "cannot also have mu_bar, alpha2"),
    ],
)
def test_a_bad_file_names_the_cause(tmp_path, old, new, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, built().to_toml().replace(old, new, 1))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: built([np.eye(2), [[1, 0], [1e-6, 1]]]), "2 is not symmetric: row 1, column 2"),
        (lambda: built([np.eye(2), [[1, 1], [1, 0.999999]]]), "2 is not positive semi-definite"),
        (lambda: built([np.eye(2), np.diag([1e9, -1e-3])]), "not positive semi-definite"),
        (lambda: built([np.eye(2), [[0, 1], [1, 0]]]), "not positive semi-definite"),
        (lambda: built([np.eye(2), np.full((2, 2), np.nan)]), "covariance 2 must be finite"),
        (lambda: built([np.eye(2), 1j * np.eye(2)]), "covariance 2 must be a number"),
        (lambda: built([np.eye(2), np.eye(3)]), "has 3 rows, but covariance 1 has 2"),
        (lambda: built([np.eye(2), [[1, 0], [0]]]), "rows of different lengths"),
        (lambda: built(np.ones((2, 2, 3))), "must be a square matrix"),
        (lambda: built(np.eye(2)), "a list with one for each domain"),
        (lambda: built([1, 2]), "must be a square matrix"),
        (lambda: built([]), "got none"),
        (lambda: built(np.broadcast_to(0.0, (2, 5001, 5001))), "the limit is 5,000"),
        (lambda: built(np.broadcast_to(0.0, (11, 5000, 5000))), "the limit is 250,000,000"),
        (lambda: built(mu=[1, 1]), r"mu must have the shape \(2, 2\)"),
        (lambda: built(mu=[[1, np.inf], [1, 1]]), "mu must be finite"),
        (lambda: built(mu=None), "give either mu"),
        (lambda: built(alpha2=1), "give either mu"),
        (lambda: built(mu=None, mu_bar=[1, 1]), "give either mu"),
        (lambda: built(**SHARED | {"mu_bar": [1]}), "mu_bar must have 2 entries"),
        (lambda: built(**SHARED | {"alpha2": -1}), "alpha2 cannot be negative"),
        (lambda: built(correlation=[[1, 1], [1, 1]]), "cannot also have .* a correlation"),
        (lambda: built(n_pos=[4]), "n_pos must have 2 entries"),
        (lambda: built(n_neg=[4, 2.5]), "n_neg must be a positive whole number"),
        (lambda: built(covariance="pooled"), "the matrix of domain 2 differs"),
        (lambda: replace(built(), domains=built().domains[:1]), "2 covariance matrices for 1"),
        (lambda: replace(built(), bands=[Band("1/2", 2)]), "cannot also have bands"),
        (lambda: built().with_spectrum([1, 2]), "has covariance matrices already"),
        (lambda: simulate(built(), 20), "need spiked covariances"),
        (lambda: audit(built()), "has covariance matrices"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
