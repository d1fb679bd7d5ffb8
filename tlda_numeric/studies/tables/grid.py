"""Find the table in a file's lines: its separator, its header, and its rows.

pandas parses the cells. It is given only rows that were checked here, because it silently pads
a short row, and lets a quote that was left open swallow the rows after it. For the lines

    Marker study            a title: skipped
    site;label;x            the header, known by the wanted names "site" and "label"
    north;yes;1,5
                            empty: skipped
    south;no;2

the separator is ";", and the records are the third and fifth lines, with the row numbers 3 and 5.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from typing import NamedTuple

import pandas as pd

from .lines import check_size
from .spelling import MISSING, key, some_of

_SEPARATORS = "\t;|, "  # a later one is more likely to occur inside cells
_HEADER_WITHIN = 50
_CELLS_PER_BLOCK = 500_000
_FEWEST_ROWS_PER_BLOCK = 500
# Before version 3.1, pandas by default drops a number's digits after the 17th decimal place.
_PANDAS_VERSION = tuple(map(int, pd.__version__.split(".")[:2]))
_ALL_DIGITS = {"float_precision": "round_trip"} if _PANDAS_VERSION < (3, 1) else {}
_TOTALS = re.compile(r"(grand )?(totals?|sum|mean|average):?")


class Header(NamedTuple):
    """A row that may be the header, and how many of the wanted names are in it."""

    separator: str
    row: int
    cells: list[str]
    matches: int


class Record(NamedTuple):
    """One row of the file. A line break inside quotes makes it longer than a line."""

    row: int
    text: str
    width: int


@dataclass(frozen=True)
class Grid:
    """The names of a table's columns, "" where one has none, and the rows under them."""

    separator: str
    names: list[str]
    records: list[Record]

    def place(self, record: int, column: int) -> str:
        """A cell's address, with its row counted as a spreadsheet does."""
        name = repr(self.names[column]) if self.names[column] else column + 1
        return f"column {name}, row {self.records[record].row}"

    def cells(self, record: int) -> list[str]:
        return _split(self.records[record].text, self.separator)

    def parsed(self, columns: Sequence[int], decimal_mark: str) -> Iterator[pd.DataFrame]:
        """Some columns as pandas reads them, in blocks of rows that bound its memory."""
        step = max(_CELLS_PER_BLOCK // len(self.names), _FEWEST_ROWS_PER_BLOCK)
        header = self.separator.join(map(str, range(len(self.names)))) + "\n"
        for start in range(0, len(self.records), step):
            rows = "".join(record.text for record in self.records[start : start + step])
            yield pd.read_csv(
                io.BytesIO((header + rows).encode()),
                sep=self.separator,
                usecols=columns,
                index_col=False,
                skipinitialspace=True,
                skip_blank_lines=False,
                low_memory=False,
                decimal=decimal_mark,
                na_values=[*MISSING, *map(str.lower, MISSING)],
                keep_default_na=False,
                **_ALL_DIGITS,
            )

    def columns(self, indices: Iterable[int]) -> dict[int, "Column"]:
        """Some columns, with their cells as they are written."""
        ordered = sorted(set(indices))
        if not ordered:
            return {}
        needed, cells = ordered[-1] + 1, []
        for record in self.records:
            first = _split(record.text, self.separator, needed)
            first += [""] * (needed - len(first))
            cells += [first[index] for index in ordered]
        return {
            index: Column(self, index, cells[place :: len(ordered)])
            for place, index in enumerate(ordered)
        }

    def named(self, name: str) -> list[int]:
        """The columns that have this name, in any letter case."""
        return self._by_key.get(key(name), [])

    def only(self, name: str, exact_first: bool = False) -> int:
        """The one column of this name. With `exact_first`, "T" and "t" may be two columns."""
        found = self.named(name)
        if exact_first:
            found = [column for column in found if self.names[column] == name] or found
        if len(found) > 1:
            raise ValueError(
                f"more than one column is named {name!r}: columns {found[0] + 1} and "
                f"{found[1] + 1}; rename or delete one"
            )
        return found[0]

    @cached_property
    def _by_key(self) -> dict[str, list[int]]:
        by_key: dict[str, list[int]] = {}
        for column, name in enumerate(self.names):
            by_key.setdefault(key(name), []).append(column)
        return by_key


@dataclass(frozen=True)
class Column:
    """One column of a grid, with its cells as they are written."""

    grid: Grid
    index: int
    cells: list[str]

    @property
    def name(self) -> str:
        return self.grid.names[self.index]

    def without(self, codes: Collection[str]) -> "Column":
        """With an empty cell for each of the user's codes for a missing value."""
        keys = set(map(key, codes))
        coded = {cell for cell in set(self.cells) if key(cell) in keys} if keys else set()
        return Column(self.grid, self.index, ["" if x in coded else x for x in self.cells])

    def quote(self, cell: str) -> str:
        """The address and the text of the first cell like this one, for a message."""
        return f"{self.grid.place(self.cells.index(cell), self.index)}: {cell[:40]!r}"


def find_header(lines: list[str], wanted: Collection[str]) -> Header | None:
    """The first row with most of the `wanted` names or, if none has any, the first full row."""
    keys, best = set(map(key, wanted)), None
    heads: dict[str, list[list[str]]] = {separator: [] for separator in _SEPARATORS}
    for separator in _SEPARATORS:
        for row, cells in enumerate(_first_rows(lines, separator), 1):
            heads[separator].append(cells)
            matches = len(keys.intersection(map(key, cells))) if len(cells) > 1 else 0
            if matches > (best.matches if best else 0):
                best = Header(separator, row, cells, matches)
                if matches == len(keys):
                    return best
    return best or _first_full_row(heads, keys)


def _first_rows(lines: list[str], separator: str) -> Iterator[list[str]]:
    try:
        yield from islice(_reader(iter(lines), separator), _HEADER_WITHIN)
    except csv.Error:  # with the wrong separator, a wide row is one overlong cell
        return


def _first_full_row(heads: dict[str, list[list[str]]], keys: set[str]) -> Header | None:
    """By the first separator that splits most rows; a file of one column needs none."""
    widths = {}
    for separator, rows in heads.items():
        counts = Counter(len(cells) for cells in rows if _filled(cells))
        widths[separator] = max(counts, key=lambda width: (counts[width], width), default=0)
    separator = next((mark for mark, width in widths.items() if width > 1), ";")
    fullest = max(map(_filled, heads[separator]), default=0)
    for row, cells in enumerate(heads[separator], 1):
        if _filled(cells) > fullest / 2:
            return Header(separator, row, cells, len(keys.intersection(map(key, cells))))
    return None


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def grid_under(header: Header, lines: list[str], spare: Collection[str]) -> Grid:
    """The rows below `header`. A row may end early only by unnamed columns and `spare` ones."""
    names = [cell.strip() for cell in header.cells]
    check_size(len(lines) - header.row, len(names))
    separator, blank = header.separator, f'{header.separator}" \t\n\xa0'
    title_and_header, records = [], []
    for record in _records(lines, header):
        if record.row <= header.row:
            title_and_header.append(record.text)
        # Files that were joined end to end repeat their header.
        elif record.text.strip(blank) and record.text != title_and_header[-1]:
            records.append(record)
    if not records:
        raise ValueError("there are no rows under the header")
    if _has_row_names(records, len(names), separator):
        names.insert(0, "")
    names += [""] * (max(record.width for record in records) - len(names))
    check_size(len(records), len(names))
    grid = Grid(separator, names, records)
    _check_widths(grid, spare)
    _check_no_totals(grid)
    return grid


def _reader(lines: Iterator[str], separator: str, strict: bool = False) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _split(text: str, separator: str, needed: int = -1) -> list[str]:
    """A record's cells. Those after the `needed` ones may be left in one piece."""
    if '"' not in text and separator != " ":
        return text.removesuffix("\n").split(separator, needed)
    return next(_reader(iter([text]), separator))


def _records(lines: list[str], header: Header) -> Iterator[Record]:
    separator = header.separator
    # The last line gets its end, and an empty one after it for an open quote to run into.
    remaining = chain(lines[:-1], [lines[-1].removesuffix("\n") + "\n", "\n"])

    def keeping(first: str, taken: list[str]) -> Iterator[str]:
        for line in chain([first], remaining):
            taken.append(line)
            yield line

    for row, line in enumerate(remaining, 1):
        if '"' not in line and separator != " ":
            yield Record(row, line, line.count(separator) + 1)
            continue
        taken: list[str] = []
        try:
            cells = next(_reader(keeping(line, taken), separator))
            if len(taken) > 1 and row > header.row:
                _check_line_breaks(taken, header)
        except csv.Error:
            raise ValueError(
                f'row {row}: a quote (") is left open, and takes in the rows after it; '
                "close it or remove it"
            ) from None
        yield Record(row, "".join(taken), len(cells))


def _check_line_breaks(lines: list[str], header: Header) -> None:
    """Raise `csv.Error` unless the lines of one record are a text with line breaks in it."""
    next(_reader(iter(lines), header.separator, strict=True))
    separators = [line.count(header.separator) for line in lines if line.strip()]
    if len(separators) > 1 and min(separators) >= len(header.cells) - 1:
        raise csv.Error  # each is a whole row, so two stray quotes happened to pair up


def _has_row_names(records: list[Record], n_names: int, separator: str) -> bool:
    """R's write.table starts each row with a name of its own, for which the header has no cell."""
    if any(record.width != n_names + 1 for record in records):
        return False
    rows = (_split(record.text, separator) for record in records)
    firsts, lasts = zip(*((cells[0], cells[-1].strip()) for cells in rows))
    return len(set(firsts)) == len(records) and any(lasts)


def _check_widths(grid: Grid, spare: Collection[str]) -> None:
    needed, optional = len(grid.names), {"", *map(key, spare)}
    while needed > 1 and key(grid.names[needed - 1]) in optional:
        needed -= 1
    for index, record in enumerate(grid.records):
        if record.width < needed:
            raise ValueError(
                f"row {record.row} ends after {record.width} of {needed} cells: "
                f"{some_of(grid.cells(index))}"
            )
    # Only the first column may lack a name: it then holds row names, as pandas and R write them.
    for column in grid.columns(set(grid.named("")) - {0}).values():
        if cell := next(filter(str.strip, column.cells), None):
            raise ValueError(f"{column.quote(cell)} is under no column name")


def _check_no_totals(grid: Grid) -> None:
    """A last row of totals has no label, so it could pass for one more patient."""
    if len(grid.records) < 2:
        return
    for above, cell in zip(grid.cells(-2), grid.cells(-1)):
        if cell.strip():
            if _TOTALS.fullmatch(key(cell)) and key(cell) != key(above):
                raise ValueError(
                    f"row {grid.records[-1].row} starts with {cell!r}, so it sums up the others; "
                    "delete it"
                )
            return
