"""The expected accuracy, its interval and the probabilities, where scores are not normal."""

import re

import numpy as np
import pytest
from scipy.special import ndtr
from scipy.stats import binomtest
from sklearn.feature_selection import SelectKBest

from benchmarks.coverage import DESIGNS, one_run
from tlda_numeric import TransferLDA


def start(*sizes, seed=0):
    """A generator, the sites of two sources and the target "t", and balanced labels."""
    site = np.repeat(list("abt"), sizes)
    return np.random.default_rng(seed), site, np.arange(len(site)) % 2


def accuracy(model, mu, centre=0.0):
    """On white Gaussian classes at `centre` +- mu / 2."""
    coef = model.coef_[0]
    offset = model.intercept_[0] + np.sum(coef * centre)
    return ndtr((coef @ mu / 2 + np.array([offset, -offset])) / np.linalg.norm(coef)).mean()


@pytest.mark.parametrize(
    ("name", "bias"),
    [
        ("20 + 20 target rows", 0.02),
        pytest.param("faint signal", 0.035, marks=pytest.mark.slow),
        pytest.param("shuffled sources", 0.035, marks=pytest.mark.slow),
        pytest.param("the same, 100 + 900", 0.02, marks=pytest.mark.slow),
        pytest.param("yes/no features, 100 + 900", 0.02, marks=pytest.mark.slow),
        pytest.param("Cauchy tails, classes far apart", 0.035, marks=pytest.mark.slow),
    ],
)
def test_the_interval_covers_the_true_accuracy(name, bias):
    rng = np.random.default_rng(2)
    true, expected, low, high = np.array([one_run(DESIGNS[name], rng) for _ in range(80)]).T
    assert np.mean((low <= true) & (true <= high)) > 0.88
    assert np.mean(high - low) < 5.5 * np.std(expected - true) + 0.02
    assert np.all((low <= expected) & (expected <= high))
    assert expected.mean() == pytest.approx(true.mean(), abs=bias)


@pytest.mark.parametrize("wild", [0, 4])
def test_the_interval_is_near_wilson_s_and_counts_rows_that_were_left_out(wild):
    rng, site, y = start(200, 200, 40)
    X = rng.standard_normal((440, 30)) + 1.3 * y[:, None]
    rows = np.arange(400, 400 + wild)
    X[rows] += 30 * rng.standard_normal((wild, 30)) - 60 * (y[rows, None] - 0.5)
    model = TransferLDA("t").fit(X, y, site)
    assert len(model.notes_) == bool(wild) and model.score(X[400:], y[400:]) == 1 - wild / 40
    assert model.own_covariance_share_ < 0.05  # else the interval is wider, by design
    wilson = binomtest(40 - wild, 40).proportion_ci(method="wilson")
    low, high = model.expected_accuracy_interval_
    assert low <= wilson.low and wilson.high <= high < low + 1.2 * (wilson.high - wilson.low)
    assert model.expected_accuracy_ <= 1 - wild / 90


def test_yes_no_features_with_a_rare_class(kind):
    rng, site, y = start(150, 150, 1000)
    y[300:] = np.arange(1000) < 100
    X = rng.random((1300, 10)) < np.where(y, 0.25, 0.02)[:, None]
    one_yes = kind("t").fit(X, y, site).predict_proba(np.eye(10))[:, 1]
    odds = 0.25 * 0.75**9 / (0.02 * 0.98**9)
    assert one_yes.mean() == pytest.approx(odds / (1 + odds), abs=0.08)


def test_the_risk_never_falls_as_the_score_rises(kind):
    rng, site, y = start(200, 200, 200)
    marker = rng.lognormal(y, 0.7)[:, None]
    model = kind("t", priors=[0.9, 0.1]).fit(marker, y, site)
    new = np.geomspace(1e-3, 1e200, 5000)[:, None]
    risk = model.predict_proba(new)[:, 1]
    assert np.all(np.diff(risk) >= 0) and risk[-1] < 1 - 1 / len(y)
    assert model.predict([[20], [100], [500]]).tolist() == [1, 1, 1]


@pytest.mark.parametrize("priors", [None, [0.2, 0.8]])
@pytest.mark.parametrize(("share", "offset"), [(0.05, 0), (0.2, 5), (0.5, 5), (0.9, 5)])
def test_the_share_of_cases_among_unlabelled_rows_is_estimated(share, offset, priors):
    mu, found = np.full(20, 0.6), []
    for seed in range(5):
        rng, site, y = start(200, 200, 200, seed=seed)
        y[400:] = np.arange(200) < 200 * share
        X = rng.standard_normal((600, 20)) + np.outer(y - 0.5, mu) + offset * (site == "t")[:, None]
        model = TransferLDA("t", priors=priors).fit(X, np.where(site == "t", np.nan, y), site)
        model.intercept_ -= np.log(priors[1] / priors[0]) if priors else 0
        percentages = [float(number) / 100 for number in re.findall(r"(\d+)%", model.notes_[-1])]
        found.append([accuracy(model, mu, offset), model.expected_accuracy_, *percentages])
    true, expected, stated, error = np.mean(found, axis=0)
    assert true > 0.89 and expected == pytest.approx(true, abs=0.025)
    assert abs(stated - share) < 2 * error < 0.2


def test_a_faint_signal_survives_shuffled_sources():
    mu, gaps = np.full(20, 0.18), []
    for seed in range(20):
        rng, site, y = start(300, 300, 40, seed=seed)
        X = rng.standard_normal((640, 20)) + np.outer(y - 0.5, mu)
        y[:600] = rng.permutation(y[:600])
        fits = TransferLDA("t").fit(X, y, site), TransferLDA().fit(X[600:], y[600:])
        gaps.append(accuracy(fits[0], mu) - accuracy(fits[1], mu))
    assert np.mean(gaps) > -0.015 and np.mean(np.less(gaps, -0.04)) <= 0.1


def test_the_gain_over_the_target_alone_is_more_than_the_sources_single_gains():
    mu, y, site = np.full(100, 0.2), np.arange(840) % 2, np.arange(840) // 200
    found = []
    for seed in range(40):
        X = np.random.default_rng(seed).standard_normal((840, 100)) + np.outer(y - 0.5, mu)
        model, alone = TransferLDA(4).fit(X, y, site), TransferLDA().fit(X[800:], y[800:])
        gain = accuracy(model, mu) - accuracy(alone, mu)
        found.append([gain, model.gain_, sum(model.source_gains_.values())])
        assert alone.gain_ == pytest.approx(0)
    true, stated, summed = np.mean(found, axis=0)
    assert stated == pytest.approx(true, abs=0.025) and stated > 3 * summed


def test_no_note_promises_to_allow_for_feature_selection():
    rng, site, y = start(60, 60, 60)
    X = rng.standard_normal((180, 3000))
    on_target = SelectKBest(k=30).fit(X[120:], y[120:]).transform(X)
    (note,) = TransferLDA("t").fit(SelectKBest(k=30).fit_transform(X, y), y, site).notes_
    assert "too optimistic" in note and "allow" not in note
    assert set(TransferLDA("t").fit(on_target, y, site).notes_) <= {note}


@pytest.mark.parametrize("p", [5, 10])
def test_a_few_equally_good_features_do_not_look_selected(p):
    rng, y = np.random.default_rng(0), np.arange(120) % 2
    fits = [TransferLDA().fit(rng.normal(0.6 * y, 1, (p, 120)).T, y) for _ in range(60)]
    assert sum(any("selected" in note for note in fit.notes_) for fit in fits) <= 2
