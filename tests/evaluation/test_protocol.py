"""The protocol, its baselines and its scores."""

import runpy
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from sklearn import metrics
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from proofs_check.experiments.data import TARGET, draw_sample
from tlda_numeric import TransferLDA, evaluate
from tlda_numeric.studies.evaluation import protocol
from tlda_numeric.studies.evaluation.baselines import PlainLDA, WeightedRidgeTransfer
from tlda_numeric.studies.evaluation.methods import METHODS
from tlda_numeric.studies.evaluation.scores import MEAN, SCORES, score, summarise
from tlda_numeric.studies.evaluation.splits import SubjectSplitter

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(scope="module")
def noise():
    rows = np.arange(180)
    return np.random.default_rng(0).standard_normal((180, 1500)), rows % 4 == 0, rows % 3


def test_screening_does_not_see_the_test_rows(noise):
    # Screened on all rows, the same noise scores about 0.8.
    results = evaluate(*noise, dimensions=[20], splits=12)
    means = results[results["target"] == MEAN]
    assert list(means["method"]) == list(METHODS)
    assert np.all(np.abs(means["balanced_accuracy"] - 0.5) < 3 * means["balanced_accuracy_se"])
    assert means["balanced_accuracy"].max() < 0.62


@pytest.mark.parametrize("workers", ["threading", pytest.param("loky", marks=pytest.mark.slow)])
def test_the_seed_alone_sets_the_numbers(noise, workers):
    X, y, site = noise
    with parallel_config(workers):
        first, same, other = (
            evaluate(X[:, :4], y, site % 2, [3], splits=6, seed=seed, n_jobs=n_jobs)
            for seed, n_jobs in [(0, 1), (0, 2), (1, 1)]
        )
    pd.testing.assert_frame_equal(first, same)
    assert not first.equals(other)


def test_balanced_accuracy_weighs_the_classes_equally():
    # Positives are far away, except half of them, which sit in the middle of the negatives.
    rows = np.arange(400)
    y, X = rows % 10 == 0, np.random.default_rng(0).standard_normal((400, 1))
    X[rows % 20 == 0] += 100
    result = evaluate(X, y, rows // 200, splits=4).query("method == 'LDA'")
    np.testing.assert_allclose(1 - result["balanced_accuracy"], 5 * (1 - result["accuracy"]))
    assert result["accuracy"].max() < 1
    assert result["n_train"].tolist()[:2] == [160, 160]


@pytest.mark.parametrize(
    ("names", "wanted"),
    [(("ill", "fine"), None), (("case", "control"), None), (("AD", "CN"), "ad")],
)
def test_sensitivity_is_that_of_the_positive_class(names, wanted):
    rows = np.arange(400)
    ill, X = rows % 2 == 0, np.random.default_rng(0).standard_normal((400, 1))
    X[ill & (rows % 8 > 0)] += 100  # a quarter of the ill look healthy
    results = evaluate(X, np.where(ill, *names), rows // 200, splits=4, target=0, positive=wanted)
    found = results.set_index("method").loc["LDA"].iloc[0]
    assert (found["positive"], found["specificity"]) == (names[0], 1)
    assert found["sensitivity"] == pytest.approx(0.75, abs=0.1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dimensions": [2000]}, "from 1 to 1500"),
        ({"dimensions": 14}, "must be a list"),
        ({"test_share": "20%"}, "between 0 and 1"),
        ({"positive": "ill"}, "class 'ill' is not among the classes: 'False', 'True'"),
        ({"splits": 0}, "splits must be"),
        ({"test_share": 20}, "between 0 and 1"),
        ({"target": 7}, "the target 7 is not among the sites: '0', '1', '2'"),
        ({"groups": [1, 2]}, "groups must give one label for each of the 180 rows"),
        ({"groups": np.arange(180) % 4}, "needs 3 subjects of each class"),
    ],
)
def test_bad_options(noise, options, message):
    with pytest.raises(ValueError, match=message):
        evaluate(*noise, **options)


def test_the_scores_are_scikit_learn_s():
    rng = np.random.default_rng(0)
    y, odds = rng.random(40) < 0.3, rng.integers(-4, 4, (len(METHODS), 40)) + 0.5
    weights = np.where(y, 1 / y.sum(), 1 / (~y).sum())
    balanced = [metrics.balanced_accuracy_score(y, own > 0) for own in odds]
    for own, own_balanced, found in zip(odds, balanced, score(odds, y)):
        assert dict(zip(SCORES, found)) == pytest.approx(
            {
                "accuracy": metrics.accuracy_score(y, own > 0),
                "balanced_accuracy": own_balanced,
                "auc": metrics.roc_auc_score(y, own),
                "log_loss": metrics.log_loss(y, 1 / (1 + np.exp(-own)), sample_weight=weights),
                "gain": own_balanced - balanced[-1],
                "sensitivity": metrics.recall_score(y, own > 0),
                "specificity": metrics.recall_score(y, own > 0, pos_label=False),
            }
        )


@pytest.mark.slow
def test_the_interval_of_the_mean_covers_chance_on_noise():
    rng, rows, z_scores = np.random.default_rng(0), np.arange(160), []
    y = rows % 2 == 1
    splitters = {site: SubjectSplitter(rows, y, rows // 40 == site, 0.2) for site in range(4)}

    def pooled_centroids(X, train, test):
        """A stand-in for the methods, quick enough for many tables."""
        direction = X[train[y[train]]].mean(axis=0) - X[train[~y[train]]].mean(axis=0)
        accuracy = np.mean((X[test] @ direction > 0) == y[test])
        return np.full((1, 1, len(SCORES)), accuracy)

    for _ in range(200):
        X = rng.standard_normal((160, 30))
        scores = [
            [pooled_centroids(X, *x.draw(rng)) for _ in range(10)] for x in splitters.values()
        ]
        results = summarise(np.array(scores), np.zeros((4, 1, 1)), splitters, [30], 4, ["centroid"])
        mean = results.iloc[-1]
        z_scores.append((mean["balanced_accuracy"] - 0.5) / mean["balanced_accuracy_se"])
    assert 0.75 < np.std(z_scores) < 1.1  # with independent targets it is about 1.2


def test_a_subject_stays_on_one_side_at_every_site():
    rng = np.random.default_rng(0)
    subjects, on_target = rng.integers(0, 40, 200), rng.random(200) < 0.5
    positive = (subjects < 15) ^ (rng.random(200) < 0.1)
    splitter = SubjectSplitter(subjects, positive, on_target, 0.2)
    for _ in range(20):
        train, test = splitter.draw(rng)
        assert not set(subjects[train]) & set(subjects[test])
        assert on_target[test].all() and set(positive[test]) == {False, True}
        assert len(set(subjects[test])) == splitter.n_test
        assert set(np.flatnonzero(on_target)) <= {*train, *test}


@pytest.mark.parametrize("jitter", [0, 0.1])
def test_undeclared_twins_do_not_pass_for_a_signal(noise, jitter):
    X, y, site = (np.repeat(part, 2, axis=0) for part in (noise[0][:, :100], *noise[1:]))
    X += jitter * np.random.default_rng(1).standard_normal(X.shape)
    results = evaluate(X, y, site, [100], splits=4)
    assert results.attrs["notes"][0].endswith("there are 180 subjects.")
    assert results.loc[results["target"] == MEAN, "balanced_accuracy"].max() < 0.65


def test_the_target_alone_owes_nothing_to_the_sources(noise):
    X, y, site = noise[0][:, :30].copy(), *noise[1:]
    X[y, :5] += 1
    first = evaluate(X, y, site, [8], splits=3, target="0.0")
    X[site > 0] = X[site > 0, ::-1]
    second = evaluate(X, y, site, [8], splits=3, target=0)
    assert set(first["target"]) == {0, MEAN}
    assert set(first.loc[first["log_loss"] == second["log_loss"], "method"]) == {"target only"}


def test_test_rows_play_no_part_in_filling_gaps(monkeypatch):
    X, y, site = np.arange(40.0)[:, None] ** 2, np.arange(40) % 2, np.arange(40) // 20
    X[[3, 8, 13]] = np.nan
    seen, real = [], protocol.log_odds
    monkeypatch.setattr(protocol, "log_odds", lambda *given: seen.append(given) or real(*given))
    evaluate(X, y, site, splits=5, target=0)
    for train, test, *_ in seen:
        own = train.X[train.sites == 0, 0]
        assert np.median(own) in {*own, *test[:, 0]}
        assert {*own, *test[:, 0]} - {*X[:, 0]} <= {np.median(own)}
    assert len({np.median(train.X[train.sites == 0]) for train, *_ in seen}) > 1


def test_a_feature_that_is_constant_at_one_site_stops_nothing(noise):
    X, y, site = noise[0][:, :5].copy(), *noise[1:]
    X[:, 0] = np.where(site == 0, 0, X[:, 0] + 4 * y)
    results = evaluate(X, y, site, [1], splits=3).set_index(["target", "method"])
    assert results["balanced_accuracy"].notna().all()
    assert results.loc[(1, "TransferLDA"), "balanced_accuracy"] > 0.85
    assert results.loc[(0, "LDA"), "balanced_accuracy"] == 0.5


def test_a_failed_fit_is_a_guess_and_is_reported(noise, monkeypatch):
    def fail(*arguments):
        raise ValueError

    monkeypatch.setattr(TransferLDA, "fit", fail)
    results = evaluate(*noise, dimensions=[2], splits=2, target=0)
    failed = results[results["failed_fits"] > 0]
    assert set(failed["method"]) == {"TransferLDA", "target only"}
    np.testing.assert_allclose(failed[["accuracy", "auc", "log_loss"]], [[0.5, 0.5, np.log(2)]] * 4)
    assert results.attrs["notes"][0].startswith("4 fits of 16 failed")


def test_a_site_without_any_label(noise):
    X, y, site = noise[0][:, :5], noise[1].astype(object), noise[2]
    y[site == 2] = None
    assert set(evaluate(X, y, site, [5], splits=1)["target"]) == {0, 1, MEAN}


def test_sources_with_one_class_and_rows_without_a_label(noise):
    X, y, site = noise[0][:, :5], noise[1].astype(object), noise[2]
    y[site == 2], y[0] = False, None
    results = evaluate(X, y, site, [5], splits=2)
    assert set(results["target"]) == {0, 1, MEAN}
    assert not results["failed_fits"].any()
    assert results.attrs["notes"] == [
        "Left out 1 row without a label.",
        "Only sources, as a class is too small to split: '2'.",
    ]


@pytest.mark.parametrize("run", [evaluate, TransferLDA(0).fit])
def test_a_huge_table_is_refused_before_it_is_copied(run):
    X, rows = np.broadcast_to(np.int8(0), (20_002, 20_001)), np.arange(20_002)
    tracemalloc.start()
    with pytest.raises(ValueError, match=r"20,?002"):
        run(X, rows % 2, rows % 3)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 50e6


@pytest.mark.parametrize("p", [10, 90])
def test_plain_lda_is_fisher_s_rule(noise, p):
    X, y = noise[0][:60, :p], noise[1][:60]
    model = PlainLDA().fit(X, y)
    if p == 10:
        peer = LinearDiscriminantAnalysis(priors=[0.5, 0.5]).fit(X, y)
        ratios = [*model.coef_[0] / peer.coef_[0], *model.intercept_ / peer.intercept_]
        np.testing.assert_allclose(ratios, ratios[0], rtol=0.02)
    else:  # with a vanishing ridge, each class piles up on one point
        scores = model.decision_function(X)
        assert scores[y].std() < 1e-3 * (scores[y].mean() - scores[~y].mean())


@pytest.mark.parametrize("pooled", [False, True])
def test_ridge_transfer_gains_from_sources(pooled):
    rng, gains = np.random.default_rng(0), []
    for _ in range(10):
        sample = draw_sample(rng, 100, [(200, 200), (200, 200), (30, 70)], True)
        own = sample.domain == TARGET
        models = [
            WeightedRidgeTransfer().fit(sample.X[own], sample.y[own]),
            WeightedRidgeTransfer(TARGET, pooled=pooled).fit(sample.X, sample.y, sample.domain),
        ]
        alone, transfer = (sample.truth.error(m.coef_[0], m.intercept_[0]) for m in models)
        gains.append(alone - transfer)
    assert np.mean(gains) > 3 * np.std(gains) / np.sqrt(10)


@pytest.mark.parametrize("pooled", [False, True])
def test_ridge_transfer_is_a_credible_baseline(pooled):
    """Its directions are nearly parallel here, and weights of both signs lose to plain LDA."""
    rng, leads, p, n_target = np.random.default_rng(0), [], 3, 30
    site = np.repeat([0, 1, 2, 3], [120, 120, 120, n_target + 400])
    y, train = np.arange(len(site)) % 2, np.arange(len(site)) < 360 + n_target
    for _ in range(12):
        rates = np.exp(np.outer(y, 2 * rng.standard_normal(p)) / np.sqrt(p))
        X = rng.poisson(rates * rng.gamma(2, 0.5, (len(site), 1)))
        ridge = WeightedRidgeTransfer(3, pooled=pooled).fit(X[train], y[train], site[train])
        plain = PlainLDA().fit(X[train & (site == 3)], y[train & (site == 3)])
        leads.append(ridge.score(X[~train], y[~train]) - plain.score(X[~train], y[~train]))
    assert np.mean(leads) > -0.01 and min(leads) > -0.1


def test_the_example_tables_are_what_their_generators_write():
    table = runpy.run_path(EXAMPLES / "make_sites.py")["sites_table"]()
    pd.testing.assert_frame_equal(table, pd.read_csv(EXAMPLES / "sites.csv"))
    tables = runpy.run_path(EXAMPLES / "make_visits.py")["visit_tables"]()
    for table, name in zip(tables, ["visits.csv", "new_patients.csv"]):
        assert table.to_csv(index=False) == (EXAMPLES / name).read_text()
