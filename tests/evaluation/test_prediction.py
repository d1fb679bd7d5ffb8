"""`predict`, from two files to a class and a probability for each new row."""

import numpy as np
import pandas as pd
import pytest
from support import ROOT

from tlda_numeric import TransferLDA, predict, read_table

SITES = pd.read_csv(ROOT / "examples" / "sites.csv")
MARKERS = list(SITES.filter(like="marker"))
TRAIN, NEW = SITES.iloc[:-20], SITES.iloc[-20:]


@pytest.fixture
def run(tmp_path):
    def run(train=TRAIN, new=NEW, target="clinic", **options):
        train.to_csv(tmp_path / "train.csv", index=False)
        new.to_csv(tmp_path / "new.csv", index=False)
        study = read_table(tmp_path / "train.csv", "diagnosis", "site")
        return predict(study, read_table(tmp_path / "new.csv", like=study), target, **options)

    return run


def test_it_is_transfer_lda_whatever_the_order_of_the_columns(run):
    model = TransferLDA("clinic").fit(TRAIN[MARKERS], TRAIN["diagnosis"], TRAIN["site"])
    new = NEW[MARKERS[::-1]].assign(MRN=[f"{n:04}" for n in range(20)], remark="any text")
    rows = run(new=new, target="CLINIC").rows
    probabilities = rows[["probability_control", "probability_patient"]]
    np.testing.assert_allclose(probabilities, model.predict_proba(NEW[MARKERS]))
    assert list(rows["predicted"]) == list(model.predict(NEW[MARKERS]))
    assert list(rows["MRN"]) == list(new["MRN"])
    assert list(rows["row"]) == list(range(2, 22))


def test_standardised_coefficients_do_not_depend_on_units(run):
    found = run()
    spread = TRAIN.loc[TRAIN["site"] == "clinic", MARKERS].std()
    expected = (found.model.coef_[0] * spread).sort_values(key=abs, ascending=False)
    in_grams = run(*(rows.assign(marker1=1000 * rows["marker1"]) for rows in (TRAIN, NEW)))
    for table in (found.coefficients, in_grams.coefficients):
        assert list(table["feature"]) == list(expected.index)
        np.testing.assert_allclose(table["standardised"], expected, rtol=1e-6)


def test_a_row_does_not_depend_on_the_other_new_rows(run):
    new = NEW.assign(marker1=NEW["marker1"].mask(NEW.index % 2 == 0))
    alone, together = run(new=new.head(1)).rows, run(new=new).rows
    pd.testing.assert_frame_equal(alone, together.head(1))
    assert list(together["missing_cells"]) == [1, 0] * 10


def test_the_prior_shifts_the_odds(run):
    equal, rare = (run(prior=prior).rows for prior in (None, {"PATIENT": 0.1}))
    odds = [rows["probability_patient"] / rows["probability_control"] for rows in (equal, rare)]
    np.testing.assert_allclose(odds[0] / odds[1], 9)


@pytest.mark.parametrize("with_subjects", [False, True])
def test_a_new_site_is_placed_by_its_own_rows(run, with_subjects):
    table = SITES.assign(subject=SITES.index // 2 * 2 + (SITES["diagnosis"] == "patient"))
    table = table if with_subjects else SITES
    new = table[table["site"] == "north"].copy()
    new[MARKERS] = 100 + 5 * new[MARKERS]
    found = run(table[table["site"] != "north"], new, "north")
    assert np.mean(found.rows["predicted"].to_numpy() == new["diagnosis"].to_numpy()) > 0.7
    assert "the new rows stand in" in found.notes[0]


def test_notes_name_rows_as_the_file_does(run):
    train = TRAIN.copy()
    train.loc[5, "diagnosis"] = None
    train.loc[50, MARKERS] *= 100
    (note,) = (note for note in run(train).notes if "far from their class" in note)
    assert note.endswith(": 52.")


def test_what_is_odd_about_the_new_rows_is_said(run):
    train = TRAIN.assign(sex=np.resize(["F", "M"], len(TRAIN)), subject=TRAIN.index // 2)
    new = NEW.head(2).assign(sex=["f", "female"], subject=[144, 999], marker2=None)
    notes = "\n".join(run(train, new).notes)
    assert "no training row has it in 'sex': 'female'" in notes
    assert "No new row has a value for 'marker2'" in notes
    assert "Filled 3 cells in 2 new rows" in notes
    assert "tends to repeat them: '144'." in notes


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "clinc", "new": NEW[MARKERS]}, "the target 'clinc' is not among the sites"),
        ({"target": "north"}, "row 2 of the new rows is from 'clinic'"),
        ({"new": NEW.drop(columns="marker7")}, "no column is named 'marker7'"),
        ({"prior": {"ill": 0.1}}, "not among the classes: 'control', 'patient'"),
        ({"prior": {"patient": 10}}, "a share between 0 and 1"),
        ({"train": TRAIN.assign(diagnosis=None)}, "needs labels"),
    ],
)
def test_bad_input(run, options, message):
    with pytest.raises(ValueError, match=message):
        run(**options)
