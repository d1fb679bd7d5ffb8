"""Read the sheets of an .xlsx workbook as lines of CSV, so that one reader serves both."""

import csv
import io
import re
import zlib
from pathlib import Path, PurePosixPath
from typing import Any
from xml.etree.ElementTree import ParseError, fromstring
from zipfile import BadZipFile, ZipFile

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from .spelling import some_of

# In a sheet's XML: a cell's attributes, a formula, and the value that was stored for it, if any.
_FORMULA_CELL = re.compile(
    rb"<(?:\w+:)?c\b([^>]*)>\s*<(?:\w+:)?f\b(?:[^>]*/>|[^>]*>[^<]*<[^>]*>)"
    rb"\s*(?:<(?:\w+:)?v\b[^>/]*>([^<]*))?"
)


def read_sheets(path: Path, wanted: str | None, max_bytes: int) -> dict[str, list[str]]:
    """The lines of each visible sheet, or of the one that is `wanted`."""
    try:
        with ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > max_bytes:
                raise ValueError(f"it unpacks to more than the limit of {max_bytes:,} bytes")
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            return {
                title: _as_csv(book.get_sheet_by_name(title, load_merged_cells=True))
                for title in _titles(book, wanted)
            }
    except BadZipFile:
        raise ValueError("this is not a workbook, or it is locked by a password") from None
    except CalamineError as error:
        raise ValueError(f"the workbook is damaged or too large: {error}") from None


def _titles(book: CalamineWorkbook, wanted: str | None) -> list[str]:
    if wanted is None:
        return [x.name for x in book.sheets_metadata if x.visible == SheetVisibleEnum.Visible]
    if titles := [title for title in book.sheet_names if title.lower() == wanted.lower()]:
        return titles
    raise ValueError(f"no sheet is named {wanted!r}; the sheets are {some_of(book.sheet_names)}")


def _as_csv(sheet: CalamineSheet) -> list[str]:
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    _fill_merged_cells(rows, sheet)
    text = io.StringIO(newline=None)
    csv.writer(text).writerows(map(_without_point_zero, row) for row in rows)
    text.seek(0)
    return text.readlines()


def _fill_merged_cells(rows: list[list[Any]], sheet: CalamineSheet) -> None:
    """Give each cell of a merged range its value. A title, alone in its row, stays one cell."""
    for (top, left), (bottom, right) in sheet.merged_cell_ranges:
        if top < len(rows) and rows[top].count("") < len(rows[top]) - 1:
            value = rows[top][left : left + 1] or [""]
            for row in rows[top : bottom + 1]:
                row[left : right + 1] = value * len(row[left : right + 1])


def _without_point_zero(cell: object) -> object:
    """Workbooks store every number as a float, but patient 17 is not called 17.0."""
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else cell


def check_calculated(path: Path, title: str) -> None:
    """Refuse a sheet with a formula whose value is not stored, since it would read as a gap or 0.

    Programs that write formulas without calculating them store no value, or they store 0 and ask
    for a calculation on opening. calamine shows neither, so this looks at the XML.
    """
    try:
        cells, awaits_calculation = _sheet_xml(path, title)
    except (KeyError, ParseError, BadZipFile, zlib.error) as error:
        raise ValueError(f"the workbook is damaged: {error}") from None
    if not re.search(rb"[<:]f[ >]", cells):
        return
    for formula in _FORMULA_CELL.finditer(cells):
        attributes, value = formula[1].decode(), formula[2]
        may_be_empty = 't="str"' in attributes and not awaits_calculation
        if (not value and not may_be_empty) or (value == b"0" and awaits_calculation):
            address = "".join(re.findall(r'\br="(\w+)"', attributes))
            raise ValueError(
                f"sheet {title!r}, cell {address}: the formula was never calculated; open the "
                "workbook in a spreadsheet program, recalculate it and save it"
            )


def _sheet_xml(path: Path, title: str) -> tuple[bytes, bool]:
    """The XML of a sheet's cells, and whether the workbook asks to be calculated on opening."""
    with ZipFile(path) as archive:
        parts = {PurePosixPath(name).name.lower(): name for name in archive.namelist()}
        book = fromstring(archive.read(parts["workbook.xml"]))
        links = fromstring(archive.read(parts["workbook.xml.rels"]))
        sheet = {sheet.get("name"): sheet for sheet in book.iterfind(".//{*}sheet")}[title]
        link = {name.rpartition("}")[2]: value for name, value in sheet.items()}["id"]
        target = {x.get("Id"): x.get("Target", "") for x in links}[link]
        cells = archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
    settings = book.iterfind("{*}calcPr")
    return cells, any(x.get("fullCalcOnLoad") in ("1", "true") for x in settings)
