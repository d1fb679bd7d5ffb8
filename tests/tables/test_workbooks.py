"""A workbook gives what a spreadsheet program shows, or a message that names the cell."""

import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from support import ROOT

from tlda import read_table
from tlda_numeric.studies.tables import lines

ROWS = [
    ["site", "label", "x", "z"],
    ["A", "yes", 1.5, 2],
    ["A", "no", -0.25, 3],
    ["B", "no", 1e-30, 40],
    ["B", "yes", 7, 5.125],
]
VALUES = [row[2:] for row in ROWS[1:]]
SHEET = "xl/worksheets/sheet1.xml"


def workbook(rows=ROWS, **other_sheets):
    book = openpyxl.Workbook()
    for title, own in {"Sheet": rows, **other_sheets}.items():
        sheet = book[title] if title in book else book.create_sheet(title)
        for row in own:
            sheet.append(row)
    return book


@pytest.fixture
def read(tmp_path):
    def read(book, edits=(), **options):
        """`edits` replace text in the XML, to give what other programs write."""
        book.save(saved := io.BytesIO())
        with zipfile.ZipFile(saved) as archive:
            parts = {name: archive.read(name).decode() for name in archive.namelist()}
        for old, new in edits:
            assert any(old in xml for xml in parts.values()), old
            parts = {name: xml.replace(old, new) for name, xml in parts.items()}
        with zipfile.ZipFile(tmp_path / "t.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
            for name, xml in parts.items():
                archive.writestr(name, xml)
        return read_table(tmp_path / "t.xlsx", **{"label": "label", "domain": "site"} | options)

    return read


def test_merged_cells_give_their_value_to_each_row(read):
    visits = pd.read_csv(ROOT / "examples" / "visits.csv")
    visits["patient_id"] = visits["patient_id"].str[1:].astype(int)
    rows = visits.astype(object).where(visits.notna(), None).to_numpy().tolist()
    book = workbook([["A title"], list(visits), *rows])
    book.active.merge_cells("A1:Q1")
    for letter, same in [("A", "patient_id"), ("B", "site"), ("C", "patient_id")]:
        for own in visits.groupby(same).indices.values():
            book.active.merge_cells(f"{letter}{own[0] + 3}:{letter}{own[-1] + 3}")
    table = read(book, label="diagnosis")
    assert list(table.groups) == list(map(str, visits["patient_id"]))
    assert list(table.y) == list(visits["diagnosis"])
    assert list(table.sample_domain) == list(visits["site"])
    assert read(book, label=None, domain=None).features == list(visits)[1:]


ODD = {
    "an escaped line break": [
        ('r="A3" t="inlineStr"><is><t>A', 'r="A3" t="inlineStr"><is><t>A_x000D_')
    ],
    "an empty fill": [("<fill><patternFill /></fill>", "<fill/>")],
    "synchVertical": [("<sheetPr>", '<sheetPr synchVertical="1">')],
    "the Strict format": [
        (
            "schemas.openxmlformats.org/spreadsheetml/2006/main",
            "purl.oclc.org/ooxml/spreadsheetml/main",
        ),
        (
            "schemas.openxmlformats.org/officeDocument/2006/rel",
            "purl.oclc.org/ooxml/officeDocument/rel",
        ),
    ],
    "a formatted cell in the last row": [
        ("</sheetData>", '<row r="1048576"><c r="KN1048576" s="0"/></row></sheetData>'),
        ('ref="A1:D5"', 'ref="A1:KN1048576"'),
    ],
}


@pytest.mark.parametrize("form", ODD)
def test_what_other_programs_write(read, form):
    table = read(workbook(), ODD[form])
    assert table.X.to_numpy().tolist() == VALUES
    assert list(table.sample_domain) == [*"AABB"]


def test_nan_in_a_numeric_cell_is_a_gap(read):
    table = read(workbook(), [("<v>40</v>", "<v>NaN</v>")])
    np.testing.assert_array_equal(table.X["z"], [2, 3, np.nan, 5.125])


CALCULATED = (' fullCalcOnLoad="1"', "")


@pytest.mark.parametrize(
    ("cell", "settings", "value"),
    [
        ('t="n"><f>C4+1</f><v />', [], None),
        ('t="n"><f>C4+1</f>', [CALCULATED], None),
        ('t="n"><f t="shared" si="0"/><v></v>', [CALCULATED], None),
        ('t="n"><f>C4+1</f><v>0</v>', [], None),
        ('t="n"><f>C4+1</f><v>0</v>', [CALCULATED], 0),
        ('t="n"><f t="shared" si="0"/><v>8</v>', [], 8),
        ('t="str"><f>""</f><v></v>', [CALCULATED], np.nan),
    ],
)
def test_a_formula_needs_its_stored_value(read, cell, settings, value):
    edits = [('t="n"><v>40</v>', cell), *settings]
    if value is None:
        with pytest.raises(ValueError, match="cell D4: the formula was never calculated"):
            read(workbook(), edits)
    else:
        np.testing.assert_equal(read(workbook(), edits).X["z"][2], value)


def test_the_sheet_is_found_by_its_columns_or_its_name(read):
    book = workbook([["Mean", "=AVERAGE(data!C:C)"]], data=[["Title"], [], *ROWS])
    assert read(book).X.to_numpy().tolist() == VALUES
    two = workbook(two=[*ROWS, ["B", "no", 1, "#DIV/0!"]])
    assert read(two, sheet="SHEET").X.to_numpy().tolist() == VALUES
    for sheet, message in [
        (None, "the sheets 'Sheet', 'two' could each be meant; choose with sheet="),
        ("two", "column 'z', row 6: '#DIV/0!' is not a number"),
        ("three", "no sheet is named 'three'"),
    ]:
        with pytest.raises(ValueError, match=message):
            read(two, sheet=sheet)


def test_a_damaged_or_huge_workbook_is_refused(read, tmp_path, monkeypatch):
    (tmp_path / "text.xlsx").write_text("site,label\n")
    with pytest.raises(ValueError, match="not a workbook"):
        read_table(tmp_path / "text.xlsx")
    with pytest.raises(ValueError, match="damaged"):
        read(workbook(), [("</sheetData>", "<row><c")])
    far_cell = '<row r="1048576"><c r="XFD1048576"><v>1</v></c></row></sheetData>'
    with pytest.raises(ValueError, match="too large"):
        read(workbook(), [("</sheetData>", far_cell)])
    monkeypatch.setattr(lines, "MAX_BYTES", 50_000)
    with pytest.raises(ValueError, match="unpacks to more than the limit of 50,000 bytes"):
        read(workbook(ROWS + ROWS[1:] * 100))
