"""Scenarios in Python and TOML, and what bad ones are told."""

import json
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from support import ROOT, SCENARIOS, scenarios

from proofs_check import built_in
from tlda_numeric import Band, Domain, Scenario, limits, simulate

TEXT = (SCENARIOS / "heterogeneous.toml").read_text()
CLEAN = built_in("heterogeneous")


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "s.toml").write_bytes(text.encode(encoding))
    return Scenario.from_toml(tmp_path / "s.toml")


def test_fractions_stay_exact_and_spikes_are_sorted_with_their_directions():
    domain = Domain("2 / 3", 1, "0.1", 0.5, [-0.5, "3"], [[1], [0, 1]])
    assert (domain.gamma_pos, domain.alpha2) == (Fraction(2, 3), Fraction(1, 10))
    assert (domain.spikes, domain.directions) == ((3, -0.5), ((0, 1), (1,)))


@given(scenarios(subcritical=True))
def test_a_scenario_reads_back_from_its_file(tmp_path_factory, scenario):
    assert read(tmp_path_factory.mktemp("toml"), scenario.to_toml()) == scenario


def test_format_version_1_still_opens(tmp_path):
    stored = """version = 1
covariance = "pooled"
mu_bar = [2, "1/2"]
[[domain]]
gamma_pos = 1
gamma_neg = 0.5
alpha2 = 0
[[domain]]
gamma_pos = "3/2"
gamma_neg = 2
alpha2 = 1
sigma2 = 1
"""
    domains = [Domain(1, 0.5, 0), Domain("3/2", 2, 1)]
    assert read(tmp_path, stored) == Scenario([2, "1/2"], domains, "pooled")


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + TEXT,
        TEXT.replace("\n", "\r\n\r\n"),
        TEXT.replace("sigma2", "Sigma2").replace("per_domain", "Per-Domain"),
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_result(tmp_path, text):
    assert read(tmp_path, text) == CLEAN


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"-3/4"]', "-1]", r"domain 2: spikes .*lambda > -1, Assumptions 5 and 7"),
        ("[4, 2]", "[4, 4]", "domain 1: spikes must be distinct"),
        ("[4, 2]", "[4, 0]", "domain 1: spikes cannot be 0"),
        ("[4, 2]", "[4]", "one vector for each of spikes"),
        ("[4, 2]", "4", "spikes must be a list"),
        ("[0, 1, 0, 0, 0]", "[1, 0, 0, 0, 0]", "domain 3: .*orthonormal.*directions 1 and 2"),
        ("[0, 1, 0, 0, 0]", "[0, 0.7071, 0, 0.7071]", "direction 2 has squared length"),
        ('"per_domain"', '"shared"', "covariance must be"),
        ("gamma_pos = 1\n", "gamma_pos = 0\n", "gamma_pos must be positive.*Assumption 4"),
        ("alpha2 = 1\n", "alpha2 = -1\n", "alpha2 cannot be negative"),
        ("sigma2 = 2", "sigma2 = nan", "sigma2 must be finite"),
        ("sigma2 = 2", 'sigma2 = "1e999"', "sigma2 is too large"),
        ("sigma2 = 2", 'sigma2 = "1e99999999"', "sigma2 must be a number"),
        ("sigma2 = 2", 'sigma2 = "1/0"', "divides by zero"),
        ("sigma2 = 2", "sigma2 = true", "sigma2 must be a number"),
        ("sigma2 = 2", "sigma2 = \"__import__('os')\"", "sigma2 must be a number"),
        ("sigma2 = 2", "sigma2 = 1/2", "line 23.*fraction goes in quotes"),
        ("sigma2 = 2", "sigma = 2", r"domain 2: unknown key 'sigma' \(did you mean sigma2"),
        ("sigma2 = 2", "sigma2 = 2\nSIGMA2 = 3", "given twice"),
        ("alpha2 = 1\n", "", "domain 2: missing key: alpha2"),
        ("sigma2 = 2", "sigma2 = " + "[" * 5000 + "]" * 5000, "nested too deeply"),
        ("mu_bar", "mubar", "unknown key 'mubar'"),
        ("covariance =", "version = 4\ncovariance =", "reads scenario formats 1 to 3"),
    ],
)
def test_a_bad_file_names_the_field_and_the_cause(tmp_path, old, new, message):
    assert old in TEXT
    with pytest.raises(ValueError, match=message.replace("line 23", r"line \d+")):
        read(tmp_path, TEXT.replace(old, new, 1))


def test_another_encoding_is_named(tmp_path):
    with pytest.raises(ValueError, match="not UTF-8"):
        read(tmp_path, TEXT, "utf-16")


def test_pooling_accepts_a_flipped_direction_but_not_another():
    def pooled(direction):
        domains = [Domain(1, 1, 1, 1, [3], [[1]]), Domain(1, 1, 1, 1, [3], [direction])]
        return Scenario([1], domains, "pooled")

    assert limits(pooled([-1, 0])).u == pytest.approx(limits(pooled([1])).u)
    assert pooled([-1, 0]).has_one_covariance and not pooled([0, 1]).has_one_covariance
    with pytest.raises(ValueError, match="directions of domain 2"):
        replace(pooled([0, 1]), bands=[Band("1/2", 2)])


@given(scenarios(subcritical=True))
def test_the_averaged_covariance_is_the_mean_of_the_matrices_over_all_rows(scenario):
    def matrix(sigma2, spikes, directions):
        V = np.array(directions, float).reshape(-1, scenario.frame)
        return float(sigma2) * (np.eye(scenario.frame) + V.T * np.array(spikes, float) @ V)

    rows = [float(1 / d.gamma_pos + 1 / d.gamma_neg) for d in scenario.domains]
    each = [matrix(d.sigma2, d.spikes, d.directions) for d in scenario.domains]
    sigma2, spikes, directions = replace(scenario, covariance="pooled").population.averaged
    mean = np.average(each, axis=0, weights=rows)
    np.testing.assert_allclose(matrix(sigma2, spikes, directions), mean, atol=1e-11)
    np.testing.assert_allclose(directions @ directions.T, np.diag(spikes != 0), atol=1e-12)
    assert len(spikes) == sum(scenario.spike_counts) and (np.diff(spikes) <= 0).all()


def test_averaged_spikes_that_cancel_are_exactly_zero():
    x, y = ["3/5", "4/5"], ["-4/5", "3/5"]
    domains = [Domain(1, 1, 0, 1, [0.3, -0.5], [x, y]), Domain(1, 1, 0, 1, [-0.3, -0.1], [x, y])]
    spikes = Scenario([1], domains, "pooled").population.averaged.spikes
    assert list(spikes[:3]) == [0, 0, 0] and spikes[3] == pytest.approx(-0.3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Scenario([1], []), "at least one domain"),
        (lambda: Scenario([1], CLEAN.domains[:1] * 201), "the limit is 200"),
        (lambda: limits(CLEAN).error([0, 0, 0]), "all zero"),
        (lambda: limits(CLEAN).error([1, 1]), "3 numbers"),
        (lambda: limits(CLEAN, alpha2=[[1, 1, -1]]), "alpha2 cannot be negative"),
        (lambda: limits(CLEAN, alpha2=[1, 1]), "must end in axes"),
        (lambda: limits(CLEAN, alpha=[1, 1, 1]), "cannot vary"),
        (lambda: limits(Scenario([0], [Domain(1, 1, 0)] * 2)).weights, "u = 0"),
        (lambda: limits(Scenario([1e9], [Domain(1, 1, 0)] * 2)).weights, "mu_bar.* is so large"),
        (lambda: simulate(CLEAN, 60, weights=[0, 0, 0]), "all zero"),
        (lambda: simulate(CLEAN, 60, weights=[1, np.nan, 0]), "finite"),
        (lambda: simulate(CLEAN, 60, weights="best"), "weights must be"),
        (lambda: simulate(CLEAN, 4), "too small.*p >= 5"),
        (lambda: simulate(Scenario([1], [Domain(1, 50, 0)] * 2), 20), "gamma_neg = 50 in domain 1"),
        (lambda: simulate(CLEAN, 60.5), "whole number"),
        (lambda: simulate(CLEAN, 10**16), "at most"),
        (lambda: simulate(CLEAN, 10**6, sampler="dense"), "too large for the dense.*memory"),
        (lambda: simulate(CLEAN, 10**9, noise="uniform"), "too large for the dense"),
        (lambda: simulate(CLEAN, 60, sampler="reduced", noise="uniform"), "only for Gaussian"),
        (lambda: simulate(CLEAN, 60, noise="cauchy"), "noise must be"),
        (lambda: simulate(CLEAN, 60, noise=lambda rng, shape: rng.random(shape)), "mean 0"),
        (lambda: simulate(CLEAN, 60, reps=0), "reps must be"),
        (lambda: simulate(CLEAN, 60, seed=-1), "seed must be"),
        (lambda: simulate(CLEAN, 60, n_jobs=0), "n_jobs must be"),
        (lambda: simulate(built_in("subcritical"), 60, weights="printed"), "threshold"),
        (lambda: simulate(built_in("subcritical"), 10**15), "edge of the bulk"),
        (lambda: replace(built_in("banded"), covariance="pooled"), "Assumption 3"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


BANDED = (SCENARIOS / "banded.toml").read_text()


def test_bands_and_correlations_stay_exact_and_read_back(tmp_path):
    correlation = [[1, "1/2", 0], ["1/2", 1, -0.25], [0, -0.25, 1]]
    scenario = replace(built_in("banded"), correlation=correlation)
    assert scenario.bands[0] == Band("1/4", [3, "1/2", 2], "1/2")
    assert scenario.shares == (Fraction(1, 2), Fraction(1, 4), Fraction(1, 4))
    assert scenario.levels[1] == (1, Fraction(1, 2), 2)
    assert scenario.to_toml().startswith("version = 2") and "version = 1" in CLEAN.to_toml()
    assert read(tmp_path, scenario.to_toml()) == scenario
    assert replace(CLEAN, correlation=np.eye(3)) == CLEAN


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version = 2", "version = 1", "band needs version = 2"),
        ('share = "1/4"', 'share = "3/4"', "shares sum to 1, but must leave"),
        ('share = "1/4"', "share = 0", "band 1: share must be between 0 and 1"),
        ('share = "1/4"\n', "", "band 1: missing key: share"),
        ('[3, "1/2", 2]', "[3, 2]", "band 1: level .* each of the 3 domains"),
        ('["1/2", 2, 3]', "0", "band 2: level must be positive"),
        ('signal = "1/4"', "signal = -1", "band 2: signal cannot be negative"),
        ("mu_bar", "correlation = [[1, 0], [0, 1]]\nmu_bar", "3 rows of 3"),
        ("mu_bar", "correlation = [[2, 0, 0], [0, 1, 0], [0, 0, 1]]\nmu_bar", "diagonal"),
        ("mu_bar", "correlation = [[1, 1, 0], [0, 1, 0], [0, 0, 1]]\nmu_bar", "symmetric"),
        ("mu_bar", "correlation = [[1, 1, 1], [1, 1, 0], [1, 0, 1]]\nmu_bar", "semi-definite"),
    ],
)
def test_a_bad_band_or_correlation_is_named(tmp_path, old, new, message):
    assert old in BANDED
    with pytest.raises(ValueError, match=message):
        read(tmp_path, BANDED.replace(old, new, 1))


def test_what_bands_rule_out_is_refused_with_its_reason():
    inside = Domain(1, 1, 0, spikes=[1], directions=[[1]])
    with pytest.raises(ValueError, match="spike 1 of domain 1 has no P_hat"):
        simulate(Scenario([1], [inside], bands=[Band("1/2", 3)]), 60, weights=[1])
    with pytest.raises(ValueError, match="level of domain 2 differs"):
        Scenario([1], [inside] * 2, "pooled", [Band("1/2", [3, 2])])
    with pytest.raises(ValueError, match="within the range of the bands"):
        limits(Scenario([1], [inside], bands=[Band("1/2", 3)]))


@pytest.mark.parametrize("weights", ["optimal", "printed", [2]])
def test_a_single_domain_is_the_target_alone(weights):
    alone = replace(CLEAN, domains=CLEAN.domains[-1:])
    assert limits(alone).error() == pytest.approx(limits(CLEAN).target_only_error)
    assert simulate(alone, 10**12, 4, weights).errors == pytest.approx(limits(alone).error(), 1e-4)


VERSION_1 = json.loads((ROOT / "tests" / "data" / "version_1_scenarios.json").read_text())


@pytest.mark.parametrize("name", VERSION_1)
def test_a_version_1_file_gives_the_numbers_of_the_first_release(tmp_path, name):
    stored = VERSION_1[name]
    scenario = read(tmp_path, stored["file"])
    assert scenario == built_in(name) and scenario.to_toml() == stored["file"]
    found = limits(scenario)
    np.testing.assert_allclose(found.u, stored["u"], rtol=1e-12)
    np.testing.assert_allclose(found.A, stored["A"], rtol=1e-12)
    assert found.error() == pytest.approx(stored["error"], rel=1e-12)
    errors = simulate(scenario, 10**6, 3, seed=5).errors
    np.testing.assert_allclose(errors, stored["errors at p = 1e6"], rtol=1e-8)
