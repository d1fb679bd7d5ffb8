"""Few rows of thousands of features, where a bias of one per cent in the noise is a signal."""

import numpy as np
import pytest
from scipy.stats import t

from benchmarks.coverage import DESIGNS, one_run
from tlda_numeric import TLDAE, TLDAO, TransferLDA
from tlda_numeric.classifiers.labels import read_labels
from tlda_numeric.classifiers.preparation.study import prepare
from tlda_numeric.classifiers.ridge.path import ridge_path
from tlda_numeric.generated import formulas
from tlda_numeric.rules.safeguards import safeguarded_estimates

P = 4000
NOISE = {
    "normal": lambda rng, y: rng.standard_normal((len(y), P)),
    "log-normal": lambda rng, y: rng.lognormal(size=(len(y), P)),
    "mostly zeros": lambda rng, y: 1.0 * (rng.random((len(y), P)) < 0.03),
    "unequal rows": lambda rng, y: rng.normal(0, rng.lognormal(0 * y, 0.25), (P, len(y))).T,
    "unequal spread": lambda rng, y: rng.normal(0, 1 + 0.5 * y, (P, len(y))).T,
    "units by site": lambda rng, y: rng.normal(0, units_by_site(rng, len(y))),
}


def units_by_site(rng, n_rows):
    return rng.lognormal(0, 0.5, (n_rows // 20, P)).repeat(20, axis=0)


def labels_and_sites(*counts):
    cells = np.repeat(np.arange(len(counts)), counts)
    return 1 - cells % 2, cells // 2


@pytest.mark.parametrize("dof", [3, 7, 54])
def test_the_optimism_of_scaling_is_the_excess_variance_of_a_t_statistic(dof):
    found = formulas.scaling_optimism(influence=1 / dof, coincidence=dof / (dof + 2))
    assert found == pytest.approx(t.var(dof) - 1)


@pytest.mark.parametrize("counts", [(10, 10, 10, 10, 10, 10), (7, 13)], ids=str)
@pytest.mark.parametrize("kind", NOISE)
def test_held_out_estimates_find_no_signal_in_noise(kind, counts):
    rng, (y, site), found = np.random.default_rng(0), labels_and_sites(*counts), []
    labels = read_labels(y, site, None, site[-1], len(y), None)
    for _ in range(20):
        domains = prepare(NOISE[kind](rng, y), labels, True, True).domains
        paths = [ridge_path(one, np.array([1.0, 1e4])) for one in (domains, domains.alone(-1))]
        spiked = [rule(weights="equal")._direction(domains) for rule in (TLDAO, TLDAE)]
        every = [path.candidates() for path in paths] + [one.candidates for one in spiked]
        found.append([one.signals[-1, -1] / one.noise[-1].sum() for one in every])
    # One study's figure has the standard deviation sqrt(2 / P) = 0.022, and their mean 0.005.
    assert np.abs(np.mean(found, axis=0)).max() < 0.016


@pytest.mark.parametrize(
    ("name", "bias"),
    [
        ("the same, 20,000 features and no signal", 0.07),  # no estimate is under one half
        ("the same, 1,000 log-normal features", 0.045),
        ("no source, 6 + 14, 5,000 features", 0.05),
    ],
)
def test_the_expected_accuracy_is_near_the_truth(name, bias):
    rng = np.random.default_rng(0)
    true, expected, low, high = np.array([one_run(DESIGNS[name], rng) for _ in range(40)]).T
    assert np.mean((low <= true) & (true <= high)) > 0.88
    assert expected.mean() == pytest.approx(true.mean(), abs=bias)


def test_the_scores_of_new_skewed_rows_spread_as_the_held_out_ones_say():
    rng, (y, site), ratios = np.random.default_rng(0), labels_and_sites(20, 20), []
    labels = read_labels(y, site, None, 0, len(y), None)
    for _ in range(10):
        study = prepare(rng.lognormal(size=(40, 1000)), labels, True, True)
        path = ridge_path(study.domains, np.array([10.0]))
        new = rng.lognormal(size=(300, 1000)) * study.target.factors @ path.directions[0, 0]
        ratios.append(np.sqrt(new.var() / path.variance.item()))
    assert 0.9 < np.mean(ratios) < 1.3


@pytest.mark.parametrize(
    "model",
    [TransferLDA(2), TLDAO(2), TLDAE(2), TLDAO(2, weights={0: 5, 1: 5, 2: 2})],
    ids=repr,
)
def test_large_rows_that_make_spikes_by_themselves_do_not_move_the_threshold(model):
    rng, (y, site), found = np.random.default_rng(0), labels_and_sites(30, 30, 30, 30, 6, 18), []
    new = np.arange(200) % 2
    for _ in range(6):
        mu = rng.normal(0, 7 / np.sqrt(P), P)
        X, X_new = (NOISE["unequal spread"](rng, z) + np.outer(z, mu) for z in (y, new))
        found.append(model.fit(X, y, site).score(X_new, new))
    assert np.mean(found) > 0.8


@pytest.mark.parametrize("rule", [TLDAO, TLDAE])
def test_the_target_s_own_signal_is_not_negative_if_its_gap_is_below_the_noise(rule):
    rng, (y, site) = np.random.default_rng(0), labels_and_sites(10, 10, 10, 10)
    labels = read_labels(y, site, None, 1, len(y), None)
    domains = prepare(NOISE["normal"](rng, y), labels, True, True).domains
    domains.means[-1] /= 2
    u, _ = safeguarded_estimates(*rule()._fit_spectra(domains))
    assert u[-1] >= 0
