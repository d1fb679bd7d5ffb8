"""`predict` flags far rows, names a shifted file, and then claims no accuracy."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import mannwhitneyu

from benchmarks.table_checks import LAWS, is_shifted, study
from tlda import predict, read_table
from tlda_numeric.studies.prediction import shift

SITES = np.repeat(["a", "b", "t"], [150, 150, 40])


def patients(ill, seed):
    values = np.random.default_rng(seed).standard_normal((len(ill), 10)) + 0.6 * ill[:, None]
    return pd.DataFrame(values).add_prefix("x")


TRAIN = patients(np.arange(340) % 2, 0).assign(site=SITES, label=np.arange(340) % 2)
NEW = patients(np.arange(30) % 2, 1)


@pytest.fixture
def run(tmp_path):
    def run(new, train=TRAIN, **options):
        train.to_csv(tmp_path / "train.csv", index=False)
        new.to_csv(tmp_path / "new.csv", index=False)
        study = read_table(tmp_path / "train.csv", "label", "site")
        return predict(study, read_table(tmp_path / "new.csv", like=study), "t", **options)

    return run


@pytest.mark.parametrize("share", [0, 0.5, 1])
def test_any_share_of_cases_is_no_shift(run, share):
    found = run(patients(np.arange(200) < 200 * share, 1))
    assert found.shifts == [] and set(found.rows["outside_range"]) == {""}
    assert found.expected_accuracy == found.model.expected_accuracy_
    assert found.expected_accuracy_interval == found.model.expected_accuracy_interval_


@pytest.mark.parametrize(
    ("new", "named"),
    [
        (NEW + 2, "they are higher in 'x"),
        (NEW.assign(x3=NEW["x3"] - 3), "'x3'"),
        (NEW.assign(x3=1000 * NEW["x3"]), r"'x3' is about \d{3,4} times as large"),
        (NEW.assign(x3=NEW["x3"] / 1000), r"'x3' is about 0.00\d+ times as large"),
        (NEW.assign(x3=1000 * NEW["x3"]).head(1), "far outside the training range in 'x3'"),
    ],
)
def test_a_shift_is_named_and_no_accuracy_is_claimed(run, new, named):
    found = run(new)
    assert pd.Series(found.notes).str.contains(f"no accuracy is claimed: .*{named}").any()
    assert found.expected_accuracy is found.expected_accuracy_interval is None


def test_the_visits_of_a_few_subjects_are_not_many_rows(run):
    visits = NEW.head(3).loc[np.arange(90) % 3].assign(subject=np.arange(90) % 3)
    assert (
        run(visits, TRAIN.assign(subject=100 + np.arange(340) // 4 * 2 + TRAIN["label"])).shifts
        == []
    )


def test_a_far_row_is_flagged(run):
    marker = np.exp(TRAIN["x0"])
    train = TRAIN.assign(x0=20 * marker / marker.max())
    new = NEW.assign(x0=[20, 100, 500, *train["x0"][:27]])
    found = run(new, train, prior={"1": 0.1})
    assert list(found.rows["outside_range"]) == ["", "x0", "x0"] + [""] * 27
    assert any("2 new rows, in 'x0'" in note for note in found.notes)
    assert found.expected_accuracy is not None


def test_a_table_of_categories_alone(run):
    train, new = (
        rows.assign(**{f"x{j}": np.where(rows[f"x{j}"] > 0, "up", "down") for j in range(10)})
        for rows in (TRAIN, NEW)
    )
    assert run(new, train).shifts == []


def test_the_rank_test_is_scipy_s():
    rng = np.random.default_rng(0)
    new, old = (
        pd.DataFrame(rng.normal(n / 30, 1, (n, 5))).mask(rng.random((n, 5)) < 0.2) for n in (9, 30)
    )
    peer = mannwhitneyu(new, old, use_continuity=False, method="asymptotic", nan_policy="omit")
    np.testing.assert_allclose(shift._rank_test(new, old)[1], peer.pvalue)


@pytest.mark.slow
def test_false_alarms_are_as_rare_as_stated():
    rng = np.random.default_rng(0)
    alarms = [is_shifted(*study(rng, law)) for law in LAWS for _ in range(20)]
    assert np.mean(alarms) <= shift.FALSE_ALARM_RATE
