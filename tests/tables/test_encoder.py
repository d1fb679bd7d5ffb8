"""Gaps are filled by site, categories become indicators, and new rows are matched by name."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator
from support import ROOT

from tlda_numeric import TableEncoder, TargetSplit, TransferLDA, read_table


@pytest.mark.parametrize("seed", range(5))
def test_against_pandas(seed):
    rng = np.random.default_rng(seed)
    site = rng.integers(0, 3, 90)
    X = pd.DataFrame(rng.standard_normal((90, 3)) * 10.0 ** site[:, None], columns=[*"xyz"])
    X = X.assign(hand=rng.choice(["left", "right", "both"], 90)).mask(rng.random((90, 4)) < 0.2)
    X.loc[site == 0, "z"] = np.nan
    before = X.copy()

    dummies = pd.get_dummies(X["hand"], dtype=float).mask(X["hand"].isna()).add_prefix("hand=")
    dummies = dummies[dummies.sum().sort_values(ascending=False, kind="stable").index[1:]]
    numbers = pd.concat([X[[*"xyz"]], dummies], axis=1)
    expected = numbers.fillna(numbers.groupby(site).transform("median"))
    expected = expected.fillna(expected.median())

    encoder = TableEncoder(target=2)
    np.testing.assert_allclose(encoder.fit_transform(X, sample_domain=site), expected)
    np.testing.assert_allclose(encoder.transform(X.iloc[site == 2, ::-1]), expected[site == 2])
    assert list(encoder.get_feature_names_out()) == list(expected.columns)
    pd.testing.assert_frame_equal(X, before)


def test_what_the_target_never_measured_is_dropped():
    X = pd.DataFrame({"x": [1, 2, 3, 5], "z": [1, 2, None, None], "sex": [*"FMMM"]})
    encoder = TableEncoder("b").fit(X, sample_domain=[*"aabb"])
    new = pd.DataFrame({"x": [None], "z": [9], "sex": ["unheard of"]})
    assert encoder.transform(new).tolist() == [[4, 0]]
    assert encoder.notes_[-1] == "Left out as the target has no values: 'z'."


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ([1, 2, "high", 4], "column 'x', row 2: 'high' is not a number"),
        ([f"text {n}" for n in range(40)], "column 'x', row 0: 'text 0' is not a number"),
        ([1, 1j], "column 'x' has complex numbers"),
        ([1, np.inf], "column 'x', row 1 is infinite"),
    ],
)
def test_bad_cells_are_named(column, message):
    with pytest.raises(ValueError, match=message):
        TableEncoder().fit(pd.DataFrame({"x": column}))


@pytest.mark.parametrize("cell", ["3", 3, 3.0])
def test_a_row_alone_is_encoded_as_in_the_whole_table(cell):
    X = pd.DataFrame({"stage": ["I", "I", "I", "II", "II", "3"], "age": range(6)})
    encoder = TableEncoder()
    whole = encoder.fit_transform(X)
    assert encoder.transform(X.tail(1).assign(stage=cell)).tolist() == [whole[-1].tolist()]
    with pytest.raises(ValueError, match="column 'age', row 5: 'old' is not a number"):
        encoder.transform(X.tail(1).assign(age="old"))


def test_scikit_learn_s_checks():
    check_estimator(TableEncoder(), on_skip=None)


def test_in_a_pipeline():
    table = read_table(ROOT / "examples" / "visits.csv", "diagnosis", "site")
    pipeline = make_pipeline(TableEncoder("north"), TransferLDA("north"))
    data = {"sample_domain": table.sample_domain, "groups": table.groups}
    with sklearn.config_context(enable_metadata_routing=True):
        scores = cross_val_score(pipeline, table.X, table.y, cv=TargetSplit("north"), params=data)
    assert scores.mean() > 0.65


def test_a_second_file_with_its_columns_in_another_order(tmp_path):
    sites = pd.read_csv(ROOT / "examples" / "sites.csv")
    sites.iloc[:, ::-1].to_csv(tmp_path / "second.csv", index=False)
    first, second = (
        read_table(path, "diagnosis", "site")
        for path in (ROOT / "examples" / "sites.csv", tmp_path / "second.csv")
    )
    model = TransferLDA("clinic").fit(first.X, first.y, first.sample_domain)
    np.testing.assert_allclose(model.predict_proba(second.X), model.predict_proba(first.X))


def test_a_site_is_found_by_its_number(tmp_path):
    sites = pd.read_csv(ROOT / "examples" / "sites.csv")
    sites.assign(site=pd.factorize(sites["site"])[0] + 1).to_csv(tmp_path / "t.csv", index=False)
    table = read_table(tmp_path / "t.csv", "diagnosis", "site")
    assert TransferLDA(target=4).fit(table.X, table.y, table.sample_domain).target_ == "4"
