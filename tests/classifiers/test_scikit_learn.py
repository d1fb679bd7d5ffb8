"""The estimator contract, and life inside scikit-learn's meta-estimators."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import Pipeline
from sklearn.utils.estimator_checks import check_estimator

from tlda_numeric import TLDAE, TLDAO, TargetSplit, TransferLDA, TTestScreener


@pytest.mark.parametrize("estimator", [TLDAO(), TLDAE(), TransferLDA(), TTestScreener(2)], ids=repr)
def test_check_estimator(estimator):
    results = check_estimator(estimator, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.filterwarnings("error")
def test_grid_search_of_a_pipeline(kind, rows, routing, capsys):
    X, y, site = rows
    pipeline = Pipeline([("screen", TTestScreener()), ("rule", kind(target="c"))])
    search = GridSearchCV(pipeline, {"screen__k": [5, 20]}, cv=TargetSplit("c", 3))
    by_hand = {"groups": site, "screen__sample_domain": site, "rule__sample_domain": site}
    with sklearn.config_context(enable_metadata_routing=routing):
        search.fit(X, y, **({"sample_domain": site} if routing else by_hand))
        assert sklearn.get_config()["enable_metadata_routing"] is routing

    train, test = next(TargetSplit("c", 3).split(X, y, site))
    screen = TTestScreener(5).fit(X[train], y[train], site[train])
    rule = kind("c").fit(screen.transform(X[train]), y[train], site[train])
    expected = rule.score(screen.transform(X[test]), y[test])
    assert search.cv_results_["split0_test_score"][0] == expected
    assert list(search.best_estimator_["rule"].weights_) == ["a", "b", "c"]
    assert capsys.readouterr() == ("", "")


def test_plain_folds_that_lose_the_target_point_to_the_splitter(kind, rows):
    X, y, site = (values[np.argsort(rows[2], kind="stable")][::-1] for values in rows)
    with pytest.raises(ValueError, match=r"not among the domains.*TargetSplit"):
        cross_val_score(
            kind("c"), X, y, cv=KFold(3), params={"sample_domain": site}, error_score="raise"
        )


def test_data_frames_and_pickling(kind, rows):
    X, y, site = rows
    frame = pd.DataFrame(X).add_prefix("x")
    model = kind("c").fit(frame, pd.Series(y), sample_domain=pd.Series(site, dtype="category"))
    restored = pickle.loads(pickle.dumps(model))
    assert list(restored.feature_names_in_) == list(frame)
    expected = kind("c").fit(X, y, site).decision_function(X)
    np.testing.assert_allclose(restored.decision_function(frame), expected, atol=1e-6)


def test_score_counts_the_target_only(kind, rows):
    X, y, site = rows
    model, own = kind("c").fit(X, y, site), site == "c"
    assert model.score(X, np.where(own, y, 1 - y), sample_domain=site) == model.score(
        X[own], y[own]
    )


def test_the_negative_integer_is_the_default_target(kind, rows):
    X, y, site = rows
    numbered = np.select([site == "a", site == "b"], [1, 2], -1)
    model = kind().fit(X, y, sample_domain=numbered)
    assert model.target_ == -1
    np.testing.assert_allclose(model.coef_, kind("c").fit(X, y, site).coef_)


def test_the_splitter_tests_each_target_row_once_and_trains_on_all_sources(rows):
    X, y, site = rows
    splits = list(TargetSplit("b", 4).split(X, y, sample_domain=site))
    assert sorted(np.concatenate([test for _, test in splits])) == [*np.flatnonzero(site == "b")]
    for train, test in splits:
        assert sorted([*train, *test]) == list(range(len(X)))
    with pytest.raises(ValueError, match="groups="):
        next(TargetSplit("b").split(X, y))
