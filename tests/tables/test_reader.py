"""A file as people save it gives the clean file's table, or a message with the place."""

import csv
import gzip
import io
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT

from tlda_numeric import read_table
from tlda_numeric.studies.tables import grid, lines

CLEAN = "site,label,x,z\na,yes,1.5,2\na,no,-0.25,3\nb,no,1e-3,40\nb,yes,7,5.125\n"
VALUES = [[1.5, 2], [-0.25, 3], [1e-3, 40], [7, 5.125]]
STAGES = [f"T{t}N{n}" for t in range(1, 5) for n in range(4)] * 4
FROM_R = """\
"site" "label" "x" "z"
"1" "a" "yes" 1.5 2
"2" "a" "no" -0.25 3
"3" "b" "no" 0.001 40
"4" "b" "yes" 7 5.125
"""


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        if "like" not in options:
            options = {"label": "label", "domain": "site"} | options
        return read_table(tmp_path / name, **options)

    return read


def with_column(name, cells, separator=","):
    """A table of two sites and two labels around one column."""
    rows = [["site", "label", name]]
    rows += [["ab"[2 * row // len(cells)], row % 2, cell] for row, cell in enumerate(cells)]
    content = io.StringIO()
    csv.writer(content, delimiter=separator).writerows(rows)
    return content.getvalue()


def assert_clean(table):
    np.testing.assert_array_equal(table.X, VALUES)
    assert [label.lower() for label in table.y] == ["yes", "no", "no", "yes"]
    assert len(set(table.y)) == 2
    assert list(table.sample_domain) == [*"aabb"]
    assert table.features == list(table.X.columns) == ["x", "z"]


SAME = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "   "),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": re.sub(r"(-?\d)\.(\d+)", r'"\1,\2"', CLEAN),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "title and empty rows": "My study, 2024\n\n" + CLEAN.replace("\nb", "\n,,,\n\nb"),
    "letter case and spaces": CLEAN.replace("label", " Label").replace("b,yes", "b , YES "),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "row names": re.sub(r"(?m)^(?=[ab],)", "r1,", "," + CLEAN),
    "typographic minus": CLEAN.replace("-0", "\N{MINUS SIGN}0"),
    "an empty column": CLEAN.replace("\n", ",\n").replace("z,", "z,remarks"),
    "a repeated header": CLEAN.replace("b,no", "site,label,x,z\nb,no"),
    "one remark for all": CLEAN.replace("\n", ",seen\n"),
    "write.table": FROM_R,
    "write.table with tabs": FROM_R.replace(" ", "\t"),
}


@pytest.mark.parametrize("form", SAME)
def test_forms_of_the_same_table(read, form):
    assert_clean(read(SAME[form]))


@pytest.mark.parametrize(
    ("encoding", "site"),
    [("cp1252", "Besançon €"), ("cp1252", "É"), ("utf-16", "Łódź"), ("utf-8", "Даги")],
)
def test_encodings(read, encoding, site):
    table = read(CLEAN.replace("\na,", f"\n{site},").encode(encoding))
    assert list(table.sample_domain) == [site, site, "b", "b"]


def test_gzip(read):
    packed = gzip.compress(CLEAN.encode())
    assert_clean(read(packed, "table.csv.gz"))
    with pytest.raises(ValueError, match=r"table\.csv\.gz: .*ended before"):
        read(packed[:-12], "table.csv.gz")


def test_an_encoding_can_be_named_and_a_guess_is_noted(read):
    content = CLEAN.replace("\na,", "\nŁódź,").encode("cp1250")
    named = read(content, encoding="cp1250")
    assert (named.sample_domain[0], named.notes) == ("Łódź", [])
    assert "Read as Windows-1252" in read(content).notes[0]
    for encoding, message in [("utf-8", "not text in the encoding"), ("polish", "no encoding is")]:
        with pytest.raises(ValueError, match=message):
            read(content, encoding=encoding)


@pytest.mark.parametrize(
    ("cells", "separator", "values"),
    [
        (["8,161", "2,500"], ";", [8.161, 2.5]),
        (["1.234,5", "2.000"], ";", [1234.5, 2000]),
        (["1,234.5", "2,000"], ",", [1234.5, 2000]),
        (["1 234", "12'000.5"], ",", [1234, 12000.5]),
        (["50%", "2.5 %"], ",", [0.5, 0.025]),
        (["0.000000000000000123", "0.5"], ",", [1.23e-16, 0.5]),
        (["0,000000000000000123", "0,5"], ";", [1.23e-16, 0.5]),
        (["1", "", "NA", "n/a", " . ", "#N/A"], ",", [1, *[np.nan] * 5]),
    ],
)
def test_spellings_of_numbers(read, cells, separator, values):
    np.testing.assert_array_equal(read(with_column("x", cells, separator)).X["x"], values)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["M", "F", "f ", "F", ""], ["M", "F", "F", "F", None]),
        (["TRUE", "FALSE", "NA"], ["TRUE", "FALSE", None]),
        (["None", "mild", "mild", "None"], ["None", "mild", "mild", "None"]),
        (["low", "mid", "high"] * 2 + [""] * 9, ["low", "mid", "high"] * 2 + [None] * 9),
        (STAGES, STAGES),
        (["I", "I", "II", "3", "4"] * 2, ["I", "I", "II", "3", "4"] * 2),
        (["A/A", "A/a", "a/a"] * 2, ["A/A", "A/a", "a/a"] * 2),
        (["AA", "Aa", "aa", "?"] * 3, ["AA", "Aa", "aa", None] * 3),
    ],
)
def test_text_covariates(read, cells, values):
    pd.testing.assert_extension_array_equal(
        read(with_column("x", cells)).X["x"].array, pd.Categorical(values)
    )


@pytest.mark.parametrize(
    "date", ["2024-02-01", "01.02.2024", "2/1/24", "1 Feb 2024", "2024-02-01 09:30:00"]
)
def test_dates_are_no_features(read, date):
    table = read(CLEAN.replace("\n", f",{date}\n").replace(date, "seen", 1))
    assert_clean(table)
    assert table.notes == ["Left out as dates: 'seen'."]


@pytest.mark.parametrize(
    ("cells", "noted"),
    [([3, 5] * 12, True), (["none", "a", "none", "b"] * 6, True), ([0, 1, 1] * 8, False)],
)
def test_a_column_that_gives_the_label_away_is_named(read, cells, noted):
    assert (
        any("give the label away" in note for note in read(with_column("x", cells)).notes) == noted
    )


def test_numbers_can_be_declared_categories(read):
    table = read(with_column("stage", ["1", "2", "2.0", "3a"]), category=["Stage"])
    assert list(table.X["stage"]) == ["1", "2", "2", "3a"]


def test_letter_case_counts_in_declared_categories(read):
    first = read(with_column("allele", [*"AaBb"]), category="allele")
    assert list(first.X["allele"]) == [*"AaBb"]
    assert list(read("allele,n\nb,1\nA,2\n", like=first).X["allele"]) == [*"bA"]


@pytest.mark.parametrize(
    ("word", "options"), [("1", {}), ("Yes", {}), ("x", {}), ("current", {"category": "smoker"})]
)
def test_a_tick_or_a_blank_is_yes_or_no(read, word, options):
    first = read(with_column("smoker", [word, "", "", word, word, ""]), **options)
    assert list(first.X["smoker"]) == [1, 0, 0, 1, 1, 0]
    assert first.notes == ["Read as yes where filled and no where empty: 'smoker'."]
    second = read(f"id,smoker\n1,\n2,{word.upper()}\n3,no\n", like=first)
    assert list(second.X["smoker"]) == [0, 1, 0]
    with pytest.raises(ValueError, match="row 2: 'former' is neither"):
        read("id,smoker\n1,former\n", like=first)


@pytest.mark.parametrize("code", [-999, 999, -9, -99.9])
def test_a_code_for_missing_values_is_refused_until_it_is_declared(read, code):
    rng, clean = np.random.default_rng(0), pd.read_csv(ROOT / "examples" / "sites.csv")
    markers = clean.filter(like="marker")
    gaps = rng.random(markers.shape) < 0.02
    content = clean.assign(**markers.mask(gaps, code)).to_csv(index=False, sep=";", decimal=",")
    with pytest.raises(ValueError, match=f"{code} looks like a code .* with missing={code}"):
        read(content, label="diagnosis")
    declared = read(content, label="diagnosis", missing=code)
    pd.testing.assert_frame_equal(declared.X, markers.mask(gaps))
    pd.testing.assert_frame_equal(read(content, like=declared).X, declared.X)
    kept = read(content, label="diagnosis", keep=list(markers))
    pd.testing.assert_frame_equal(read(content, like=kept).X, markers.mask(gaps, code))
    with pytest.raises(ValueError, match="looks like a code"):
        read(content, like=read(clean.to_csv(index=False), label="diagnosis"))


@pytest.mark.parametrize(
    "values", [[0, 0, 0, 140, 141, 139], [0, 0, 1, 99, 2, 0], [-9, -9, -2, -1.5], [-1, 1, -1, 1]]
)
def test_zeros_and_plausible_values_are_no_codes(read, values):
    assert list(read(with_column("x", values)).X["x"]) == values


def test_declared_codes_hold_for_words_and_labels_too(read):
    content = "site,label,x,sex\na,0,n.d.,F\na,1,2.5,-9\nb,-9,0,M\nb,1,3,M\n"
    table = read(content, missing=["N.D.", -9])
    assert table.X.isna().to_numpy().tolist() == [[1, 0], [0, 1], [0, 0], [0, 0]]
    assert list(table.y) == ["0", "1", None, "1"]
    assert list(read(with_column("x", [0, 5, 6, 7]), missing=0).y) == [*"0101"]


def test_one_and_one_point_zero_are_one_value(read):
    table = read("site,label,x\n1,0,.1\n1.0,1,.2\n1,1.0,.3\n2,1,.4\n")
    assert (list(table.sample_domain), list(table.y)) == ([*"1112"], [*"0111"])


def test_rows_and_files_without_labels(read):
    assert list(read(CLEAN.replace("a,no", "a,NA")).y) == ["yes", None, "no", "yes"]
    bare = read("Title, of a kind\n\nx;z;w\n1,5;2;3\n4;5;6\n", label=None, domain=None)
    assert (bare.y, bare.sample_domain) == (None, None)
    assert bare.X.to_numpy().tolist() == [[1.5, 2, 3], [4, 5, 6]]


def test_a_second_file_is_matched_by_name(read):
    first = read(with_column("sex", [*"MFFM"]).replace("\r\n", ",1.5\n").replace("1.5", "x", 1))
    second = read("remark;X;Sample ID;SEX\nhello;2,5;007;m\nagain;;008;other\n", like=first)
    assert second.features == ["sex", "x"]
    assert list(second.X["sex"]) == ["M", "other"]
    np.testing.assert_array_equal(second.X["x"], [2.5, np.nan])
    assert second.identifiers["Sample ID"].to_dict() == {2: "007", 3: "008"}
    unusual = read("label,who,x,sex\n0,Ann,1,F\n1,Bo,2,M\n", like=first)
    assert unusual.identifiers.to_dict("list") == {"who": ["Ann", "Bo"]}
    with pytest.raises(ValueError, match="no column is named 'sex'; there are 'gender'"):
        read("x,gender\n1,M\n", like=first)
    with pytest.raises(ValueError, match="column 'x', row 2: 'high' is not a number"):
        read("x,sex\nhigh,M\n", like=first)


def test_ignoring_a_column(read):
    content = CLEAN.replace("\n", ',"two\nlines, of text"\n').replace(
        '"two\nlines, of text"', "note", 1
    )
    assert_clean(read(content, ignore=["NOTE"]))
    assert_clean(read(CLEAN.replace("z", "z,note"), ignore="note"))
    with pytest.raises(ValueError, match="named 'nose', for ignore=; the nearest is 'note'"):
        read(content, ignore=["nose"])


@pytest.mark.parametrize("later", ["fine", '"quoted"', 'five inches"'])
@pytest.mark.parametrize("row", [151, 200])
def test_a_quote_left_open_in_an_ignored_column(read, row, later):
    lines = ["site,label,x,note"] + [f"{n // 50},{n % 2},{n / 7},fine" for n in range(199)]
    lines[180] = lines[180].replace("fine", later)
    lines[row - 1] = lines[row - 1].replace("fine", '"see chart')
    with pytest.raises(ValueError, match=f"row {row}: a quote .* is left open"):
        read("\n".join(lines), ignore=["note"])


FAULTS = {
    "column 'z', row 6: 'high' is not a number": "title\n\n" + CLEAN.replace("40", "high"),
    "column 'z', row 4: 'inf' is not": CLEAN.replace("40", "inf"),
    "column 'z', row 4: '4_0' is not": CLEAN.replace("40", "4_0"),
    "column 'z', row 4: '10²' is not": CLEAN.replace("40", "10²"),
    "column 'x', row 2: '<5' is not": with_column("x", ["<5"] * 9 + ["<2", "7.5"]),
    "column 'x', row 10: 'no' is not": with_column("x", [0, 1] * 4 + ["no", "n.d.", "unk"]),
    "row 2: 'seen' is not a number, and the column has free": with_column("x", ["seen", *"abc"]),
    "row 9: 'moved' is the column's only word": with_column("x", [""] * 7 + ["moved"] * 2),
    "row 2: 'A' is the column's only word, but for gaps or letter case": with_column("x", "AaAa"),
    "category=. The same goes for 'w'": "site,label,v,w\na,0,b,c\na,1,d,e\na,1,f,g\n",
    "row 3: 999 looks like a code": with_column("x", [61, 999, 998, 45, 999, 70]),
    "'40%' has a per cent sign": CLEAN.replace("40", "40%"),
    "'maybe' is first in row 3": CLEAN.replace("a,no", "a,maybe"),
    "column 'site', row 3: the site is missing": CLEAN.replace("a,no", ",no"),
    "row 4: 'NA' means that the site is missing; if it is the name": CLEAN.replace("b,", "NA,"),
    "row 4 ends after 3 of 4 cells": CLEAN.replace(",40", ""),
    "column 5, row 4: '1' is under no column name": CLEAN.replace("40", "40,1"),
    "column 3, row 2: '1.5' is under no column name": CLEAN.replace("x", ""),
    "row 6 starts with 'Total'": CLEAN + "Total,,8.251,50.125\n",
    "'4,0' has a comma, but column 'x', row 2: '1.5' has a point": CLEAN.replace("40", '"4,0"'),
    "'4,000' has a comma, but": CLEAN.replace("40", '"4,000"'),
    "'1,234' could be a decimal": with_column("x", ["1,234", "5"]),
    "'1.234' could be a decimal": with_column("x", ["1.234", "5"], ";"),
    "no column is named 'site'; there are 'centre'": CLEAN.replace("site", "centre"),
    "more than one column is named 'label'": CLEAN.replace("z", "Label"),
    "more than one column is named 'x': columns 3 and 4": CLEAN.replace("z", "x"),
    "no rows under the header": "site,label,x\n",
    "no header row": "",
    "not text": bytes(range(255)),
}


@pytest.mark.parametrize("message", FAULTS)
def test_faults(read, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        read(FAULTS[message])


def test_a_huge_table_is_refused_by_its_shape(read):
    header = ",".join(["site", "label", *(f"x{j}" for j in range(19_999))])
    with pytest.raises(ValueError, match="20,002 rows of 20,001 cells are more than the limit"):
        read(header + "\nnever parsed" * 20_002)


def test_a_file_that_unpacks_without_end_is_refused(read, monkeypatch):
    monkeypatch.setattr(lines, "MAX_BYTES", 1000)
    with pytest.raises(ValueError, match="unpacks to more than"):
        read(gzip.compress(b"0," * 1000), "table.csv.gz")


def test_a_word_in_a_later_block_of_rows(read, monkeypatch):
    monkeypatch.setattr(grid, "_CELLS_PER_BLOCK", 1)
    cells = [f"{row / 8}" for row in range(1200)]
    cells[700] = "\N{MINUS SIGN}1"
    expected = np.where(np.arange(1200) == 700, -1, np.arange(1200) / 8)
    np.testing.assert_array_equal(read(with_column("x", cells)).X["x"], expected)


@given(
    rows=st.lists(
        st.tuples(
            st.none() | st.floats(-1e6, 1e6).map(lambda x: round(x, 4) + 0.00005),
            st.text(' ab,;|\t"\n', max_size=4),
        ),
        min_size=1,
        max_size=8,
    ),
    separator=st.sampled_from(",;\t|"),
    mark=st.sampled_from(".,"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_whatever_a_csv_writer_wrote_is_read_back(
    tmp_path_factory, rows, separator, mark, quoting, encoding
):
    rows = [(0.5, ""), *rows]
    path = tmp_path_factory.mktemp("random") / "table.csv"
    with path.open("w", encoding=encoding, newline="") as file:
        writer = csv.writer(file, delimiter=separator, quoting=quoting)
        writer.writerow(["x", "note", "site", "label"])
        for row, (x, note) in enumerate(rows):
            writer.writerow(["" if x is None else repr(x).replace(".", mark), note, "é", row % 2])
    table = read_table(path, "label", "site", ignore=["note"])
    np.testing.assert_allclose(table.X["x"], np.array([x for x, _ in rows], float), rtol=1e-12)
    assert list(table.identifiers.index) == list(range(2, len(rows) + 2))
    assert set(table.sample_domain) == {"é"}
