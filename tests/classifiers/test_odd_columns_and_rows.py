"""Columns that differ between sites, and rows that only look like repeats or outliers."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

from benchmarks.copies import KINDS, false_alarms
from tlda_numeric import TableEncoder, TransferLDA, TTestScreener

SHIFT = 0.6


def mean_accuracy(kind, spoil, target_rows, labelled=True, shift=SHIFT):
    """On ten Gaussian features. `spoil` changes X in place, and returns the target's units."""
    site = np.repeat(list("abt"), (300, 300, target_rows))
    y, mu, found = np.arange(len(site)) % 2, np.append(shift, np.full(9, SHIFT)), []
    for seed in range(5):
        X = np.random.default_rng(seed).standard_normal((len(y), 10)) + np.outer(y - 0.5, mu)
        units = spoil(X, site)
        X = TableEncoder("t").fit_transform(X, sample_domain=site)
        model = kind("t").fit(X, y if labelled else np.where(site == "t", np.nan, y), site)
        coef = model.coef_[0] * units
        margins = coef @ mu / 2 + np.array([1, -1]) * model.intercept_[0]
        found.append(ndtr(margins / np.linalg.norm(coef)).mean())
    return np.mean(found)


def best_with(n_features):
    return ndtr(SHIFT * np.sqrt(n_features) / 2)


@pytest.mark.parametrize(("sites", "columns"), [("ab", 1), ("ab", 5), ("a", 1)])
def test_columns_that_sources_lack_cost_no_more_than_leaving_them_out(kind, sites, columns):
    def spoil(X, site):
        X[np.isin(site, list(sites)), :columns] = np.nan
        return 1

    assert mean_accuracy(kind, spoil, 20) > best_with(10 - columns) - 0.015


def test_a_strong_column_that_only_the_target_has_is_used(kind):
    def spoil(X, site):
        X[site != "t", 0] = np.nan
        return 1

    assert mean_accuracy(kind, spoil, 100, shift=3) > 0.94


def test_a_column_that_is_constant_at_the_target(kind):
    def spoil(X, site, sites=("t",)):
        X[np.isin(site, sites), 0] = 0
        return np.arange(10) > 0

    without = mean_accuracy(kind, partial(spoil, sites=list("abt")), 20)
    assert mean_accuracy(kind, spoil, 20) > without - 0.005


@pytest.mark.parametrize(
    ("where", "factor", "shift", "rows", "labelled"),
    [
        ("t", 88, 0, 12, True),
        ("t", 88, SHIFT, 12, True),
        ("t", 1 / 88, SHIFT, 20, True),
        ("t", 88, SHIFT, 60, False),
        ("a", 88, SHIFT, 12, True),
    ],
)
def test_a_column_in_other_units(kind, where, factor, shift, rows, labelled):
    def spoil(X, site):
        X[site == where, 0] *= factor
        return np.append(factor if where == "t" else 1, np.ones(9))

    clean = mean_accuracy(kind, lambda X, site: 1, rows, labelled, shift)
    assert mean_accuracy(kind, spoil, rows, labelled, shift) > clean - 0.01


@pytest.mark.parametrize("estimator", [TransferLDA(), TTestScreener(2)], ids=repr)
def test_columns_with_integer_names_are_matched_by_name(estimator):
    y = np.arange(100) % 2
    frame = pd.DataFrame(np.random.default_rng(0).normal(np.outer(y, [2, 1, 0, -1])))
    estimator.fit(frame, y)
    apply = getattr(estimator, "decision_function", None) or estimator.transform
    np.testing.assert_allclose(apply(frame[[3, 1, 0, 2]]), apply(frame.to_numpy()))
    with pytest.raises(ValueError, match="columns 1, 2, 3, 4, but the fit had 0, 1, 2, 3"):
        apply(frame.set_axis([1, 2, 3, 4], axis=1))


@pytest.mark.slow
@pytest.mark.parametrize("rows", KINDS)
def test_independent_rows_are_no_copies(rows):
    assert sum(false_alarms(rows, 40, p, runs=17) for p in (2, 5, 8, 15, 30, 100)) <= 1


@pytest.mark.parametrize(("p", "spread"), [(10, 1), (50, 1), (50, 0.3)])
def test_a_subtype_is_neither_merged_nor_left_out(p, spread):
    rng, y = np.random.default_rng(0), np.arange(600) % 2
    X, subtype = rng.standard_normal((600, p)) + 0.2 * y[:, None], np.arange(600) % 10 == 1
    X[subtype] = spread * X[subtype] + 3 * rng.standard_normal(p)
    assert TransferLDA(2).fit(X, y, np.arange(600) // 200).notes_ == []


def test_undeclared_visits_give_the_fit_of_declared_ones():
    rng, subject = np.random.default_rng(0), np.tile(np.arange(120), 4)
    y, site = subject % 2, subject // 40
    X = rng.standard_normal((120, 60))[subject] + rng.normal(0.3 * y, 0.3, (60, 480)).T
    fits = [TransferLDA(2).fit(X, y, site, groups) for groups in (None, subject)]
    np.testing.assert_allclose(fits[0].coef_, fits[1].coef_, atol=1e-6)
