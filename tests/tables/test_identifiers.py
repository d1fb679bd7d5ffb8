"""Identifiers are no features, and those that recur are subjects."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.table_checks import reader_rates
from tlda_numeric import read_table

N = 120
ROWS = np.arange(N)
SITE, LABEL = ROWS // 40, ROWS // 20 % 2
RNG = np.random.default_rng(0)
BY_CLASS = 100_000 * (1 + LABEL) + RNG.choice(90_000, N, replace=False)


@pytest.fixture
def read(tmp_path):
    def read(name, values, label=LABEL, **options):
        frame = pd.DataFrame({"site": SITE, "label": label, name: values, "x": np.sin(ROWS)})
        frame.to_csv(tmp_path / "t.csv", index=False)
        return read_table(tmp_path / "t.csv", "label", "site", **options)

    return read


@pytest.mark.parametrize(
    ("name", "values"),
    [
        *[(name, BY_CLASS) for name in ("PATNO", "RID", "eid", "MRN", "ptid", "USUBJID")],
        *[(name, BY_CLASS) for name in ("Subject ID", "patientNumber", "Patient #", "sample_no")],
        ("code", [f"S-{number}" for number in BY_CLASS]),
        ("n", 1000 * LABEL + ROWS),
        ("n", ROWS % 40),
        ("n", ROWS**2),
    ],
)
def test_an_identifier_is_no_feature(read, name, values):
    table = read(name, values)
    assert table.features == ["x"]
    assert table.notes == [f"Left out as identifiers: {name!r}."]
    assert list(table.identifiers[name]) == list(map(str, values))
    assert table.groups is None


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("lipid", BY_CLASS),
        ("body mass index", RNG.integers(18, 40, N)),
        ("age", np.sort(RNG.integers(20, 80, (3, 40))).ravel()),
        ("ID", np.cos(ROWS)),
    ],
)
def test_a_measurement_is_a_feature(read, name, values):
    assert read(name, values).features == [name, "x"]


def test_keep_overrules_the_guess(read):
    assert read("SID", BY_CLASS, keep=["sid"]).features == ["SID", "x"]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("subject", {}),
        ("subject", {"ignore": ["subject"]}),
        ("nr", {}),
        ("who", {"ignore": ["who"]}),
        ("who", {"subject": "WHO"}),
    ],
)
def test_subjects_are_found_even_if_ignored(read, name, options):
    table = read(name, ROWS // 4, **options)
    assert table.features == ["x"]
    assert list(table.groups) == list(map(str, ROWS // 4))
    assert table.notes[-1] == f"Column {name!r} tells the subjects: 30 subjects in 120 rows."


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("scanner_id", ROWS // 10 % 4),
        ("age", RNG.integers(20, 80, N)),
        ("score", 10 * LABEL + RNG.integers(0, 10, N)),
    ],
)
def test_other_ignored_columns_are_no_subjects(read, name, values):
    assert read(name, values, ignore=[name]).groups is None


def test_codes_that_recur_are_subjects_only_on_clear_evidence(read):
    assert len(set(read("code", [f"K{n}" for n in ROWS // 2]).groups)) == 60
    with pytest.raises(ValueError, match=r"'code', row 2: 'K0' could be a subject.* subject="):
        read("code", [f"K{n}" for n in ROWS // 5])
    with pytest.raises(ValueError, match=r"'code', row 2: 'K0' .* free text.* category="):
        read("code", [f"K{n}" for n in ROWS % 37])


def test_leading_zeros_tell_subjects_apart(read):
    written = [f"{'0' * (n % 2)}{1700 + n // 2}" for n in ROWS // 2]
    assert list(read("subject", written).groups) == written


@pytest.mark.parametrize("options", [{}, {"subject": "id"}])
def test_the_same_numbers_at_each_site(read, options):
    numbers = ROWS % 40 + 1
    with pytest.raises(ValueError, match=r"'id' has 40 values.* subject_scope='site'"):
        read("id", numbers, **options)
    assert len(set(read("id", numbers, subject_scope="site", **options).groups)) == 120
    assert len(set(read("id", numbers, subject_scope="study", **options).groups)) == 40
    shuffled = np.random.default_rng(0).integers(0, 2, N)
    assert len(set(read("id", numbers, shuffled, **options).groups)) == 120


def test_a_few_subjects_at_two_sites_are_the_same_subjects(read):
    assert len(set(read("id", np.where(ROWS < 5, ROWS + 40, ROWS)).groups)) == 115


def test_subjects_that_are_named_in_their_first_row_only(read):
    written = [f"P{n}" if n % 2 == 0 else "" for n in ROWS]
    with pytest.raises(ValueError, match="'patient', row 3: the subject is missing"):
        read("patient", written)
    assert len(set(read("patient", written, subject="patient").groups)) == 120


def test_honest_columns_are_seldom_taken_for_something_else():
    assert max(reader_rates(200).values()) <= 0.005
