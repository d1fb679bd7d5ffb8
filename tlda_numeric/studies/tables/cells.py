"""Parse the numbers in a table's columns, or say which cell is not a number.

pandas reads a column of plain numbers at once. Any other column is looked at cell by cell:

    1,234.5  -7  n/a        numbers, with a gap
    M  F  f  M              categories
    1.5  2.5  high          an error that names "high", since a word among numbers is a slip
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from ...arrays import Array, Mask
from .grid import Column, Grid
from .spelling import is_missing, key

MAX_CATEGORIES = 30
YES_WORDS = {"1", "x", "y", "yes", "true", "\N{CHECK MARK}"}

_NO_WORDS = {"0", "n", "no", "false"}
_MARK_NAMES = {".": "point", ",": "comma"}
_OTHER_MARK = {".": ",", ",": "."}
_PLAIN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_SPACED_THOUSANDS = re.compile(r"[-+]?\d{1,3}([ '\N{RIGHT SINGLE QUOTATION MARK}]\d{3})+([.,]\d*)?")
_MARKED_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*((?!\1)[.,]\d*)?")
_CLOCK = r"\d\d?:\d\d(:[\d.]+)?( ?[AaPp][Mm]|Z|[-+][\d:]+)?"
_DAY = r"\d{1,4}[-/. ](\d\d?|[^\W\d_]{3,9})[-/. ]\d{2,4}|\d{4}[-/.]\d\d?[-/.]\d"
_DATE = re.compile(rf"({_DAY})([ T]{_CLOCK})?")
_EITHER_MARK = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


class DecimalMark(NamedTuple):
    """A file's decimal mark, and the cell that showed it."""

    mark: str
    evidence: str


class ParsedColumns:
    """Some columns of a grid, by name: all as `values`, and as `text` where they need it.

    That is where they are not plain numbers, where the caller asks for it, and where a 1 beside
    gaps may be a tick. The codes of `missing` count as gaps.
    """

    def __init__(
        self, grid: Grid, names: Iterable[str], as_text: Collection[str], missing: list[str]
    ) -> None:
        name_at: dict[int, str] = {}
        for name in names:
            if name_at.setdefault(grid.only(name, exact_first=True), name) != name:
                raise ValueError(f"no column is named {name!r}")
        self.grid, self.places = grid, {name_at[j]: j for j in sorted(name_at)}
        worded = {j for name in as_text for j in grid.named(name) if j in name_at}
        self._decimal = _find_decimal_mark(grid, sorted(name_at.keys() - worded))
        codes = [parse_number(code.replace(",", "."), ".") for code in missing]
        self._codes = [code for code in codes if code is not None]
        self.values, plain = _plain_numbers(grid, sorted(name_at), self._decimal.mark)
        self.values[np.isin(self.values, self._codes)] = np.nan
        self._by_name = dict(zip(self.places, self.values.T))

        gaps = np.isnan(self.values)
        ticked = gaps.any(axis=0) & ~gaps.all(axis=0) & (gaps | (self.values == 1)).all(axis=0)
        text = grid.columns([*worded, *compress(sorted(name_at), ticked | ~plain)])
        self.text = {name_at[j]: column.without(missing) for j, column in text.items()}
        self._unparsed = set(self.text)

    def numbers(self, name: str) -> Array:
        """One column of `values`, which is first parsed from its text if it needs that."""
        if name in self._unparsed:
            parsed = _numbers(self.text[name], self._decimal)
            self._by_name[name][:] = np.where(np.isin(parsed, self._codes), np.nan, parsed)
            self._unparsed.remove(name)
        return self._by_name[name]


def parse_number(cell: str, mark: str) -> float | None:
    """A cell's value if `mark` is the decimal mark, or None if it is then not a number."""
    text = _plain_text(cell)
    divisor = 100 if text.endswith("%") else 1
    text = text.removesuffix("%").rstrip()
    if grouped := _SPACED_THOUSANDS.fullmatch(text) or _MARKED_THOUSANDS.fullmatch(text):
        grouping = grouped[1][0]
        text = text if grouping == mark else text.replace(grouping, "")
    if _OTHER_MARK[mark] in text or not _PLAIN.fullmatch(text := text.replace(",", ".")):
        return None
    value = float(text) / divisor
    return value if np.isfinite(value) else None


def _plain_text(cell: str) -> str:
    """Without typographic forms, or the quote by which a spreadsheet keeps a number as text."""
    if not cell.isascii() and not any(unicodedata.category(letter) == "No" for letter in cell):
        # Powers and fractions ("No") are spared, or a square would join the digits.
        cell = unicodedata.normalize("NFKC", cell).replace("\N{MINUS SIGN}", "-")
    return cell.strip().removeprefix("'")


def _find_decimal_mark(grid: Grid, columns: Sequence[int]) -> DecimalMark:
    """By the first cell that is a number with one mark only, unlike 1,234."""
    undecided: dict[str, str] = {}
    for record, column, cell in _cells_with_marks(grid, columns):
        readings = [mark for mark in ".," if parse_number(cell, mark) is not None]
        evidence = f"{grid.place(record, column)}: {cell[:40]!r}"
        if len(readings) == 1:
            return DecimalMark(readings[0], evidence)
        if readings:
            undecided.setdefault("." if "." in cell else ",", evidence)

    # Semicolons separate the cells just where the comma is the decimal mark.
    usual = "," if grid.separator == ";" else "."
    if doubtful := undecided.get(_OTHER_MARK[usual]):
        raise ValueError(
            f"{doubtful} could be a decimal or a whole number of thousands; save the numbers "
            f"with a decimal {_MARK_NAMES[usual]} and without a thousands separator"
        )
    return DecimalMark(usual, undecided.get(usual, ""))


def _cells_with_marks(grid: Grid, columns: Sequence[int]) -> Iterator[tuple[int, int, str]]:
    for index, record in enumerate(grid.records):
        commas_in_cells = record.text.count(",") - (record.width - 1) * (grid.separator == ",")
        if "." in record.text or commas_in_cells:
            cells = grid.cells(index)
            for column in columns:
                if "." in cells[column] or "," in cells[column]:
                    yield index, column, cells[column]


def _plain_numbers(grid: Grid, columns: list[int], mark: str) -> tuple[Array, Mask]:
    """The values of `columns`, and which of them pandas could read as finite numbers."""
    values = np.full((len(grid.records), len(columns)), np.nan)
    plain, start = np.ones(len(columns), bool), 0
    for block in grid.parsed(columns, mark):
        numeric = np.array([dtype.kind in "iuf" for dtype in block.dtypes])
        rows = values[start : start + len(block)]
        if numeric.all():  # the usual case, and far quicker for a wide table
            rows[:] = block.to_numpy(float)
        else:
            rows[:, numeric] = block.loc[:, numeric].to_numpy(float)
        plain &= numeric
        start += len(block)
    return values, plain & ~np.isinf(values).any(axis=0)


def holds_numbers(cells: Iterable[str]) -> bool:
    """Whether the words in a column are slips. A few whole numbers among words are categories."""
    whole, words = Counter[str](), Counter[str]()
    for cell, count in Counter(cells).items():
        if any(parse_number(cell, mark) is not None for mark in ".,"):
            if not cell.strip().isdigit():
                return True
            whole[cell] = count
        elif not is_missing(cell):
            words[cell] = count
    return len(whole) > len(words) or whole.total() >= words.total()


def _numbers(column: Column, decimal: DecimalMark) -> Array:
    """The column's values, with NaN where one is missing."""
    filled = [cell for cell in dict.fromkeys(column.cells) if not is_missing(cell)]
    values = {cell: parse_number(cell, decimal.mark) for cell in filled}
    for cell, value in values.items():
        if value is None:
            if parse_number(cell, _OTHER_MARK[decimal.mark]) is not None:
                raise _two_marks(column, cell, decimal)
            raise ValueError(
                f"{column.quote(cell)} is not a number; correct it, declare it with missing=, or "
                "name the column with ignore= or category="
            )
    _check_thousands(column, filled, decimal)
    _check_per_cent(column, filled)
    return np.array([values.get(cell, np.nan) for cell in column.cells])


def _check_thousands(column: Column, filled: list[str], decimal: DecimalMark) -> None:
    """Among decimals, 1,234 may be a slip for 1.234, unless the column surely groups digits."""
    grouped = [cell for cell in filled if _OTHER_MARK[decimal.mark] in cell]
    in_doubt = grouped and all(_EITHER_MARK.fullmatch(_plain_text(cell)) for cell in grouped)
    if in_doubt and any(decimal.mark in cell for cell in filled):
        raise _two_marks(column, grouped[0], decimal)


def _two_marks(column: Column, cell: str, decimal: DecimalMark) -> ValueError:
    return ValueError(
        f"{column.quote(cell)} has a {_MARK_NAMES[_OTHER_MARK[decimal.mark]]}, but "
        f"{decimal.evidence} has a {_MARK_NAMES[decimal.mark]}; use one decimal mark, and no "
        "thousands separator"
    )


def _check_per_cent(column: Column, filled: list[str]) -> None:
    signed = [cell for cell in filled if "%" in cell]
    if 0 < len(signed) < len(filled):
        raise ValueError(
            f"{column.quote(signed[0])} has a per cent sign, and other cells of the column have "
            "none; give it to all or to none"
        )


def holds_dates(column: Column) -> bool:
    """Whether the column has dates and nothing else."""
    if all(map(is_missing, column.cells)):
        return False
    return all(_DATE.fullmatch(cell.strip()) or is_missing(cell) for cell in column.cells)


def yes_or_blank(column: Column, word: str) -> Array:
    """1 for each cell that has the `word` or another for yes, and 0 for a gap or a word for no."""
    yes_words, is_yes = {key(word), *YES_WORDS}, {}
    for cell in dict.fromkeys(column.cells):
        is_yes[cell] = key(cell) in yes_words
        if not (is_yes[cell] or is_missing(cell) or key(cell) in _NO_WORDS):
            raise ValueError(f"{column.quote(cell)} is neither {word!r} nor empty")
    return np.array([is_yes[cell] for cell in column.cells], float)
