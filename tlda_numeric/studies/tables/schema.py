"""Decide what each column of a table holds. `features` then reads any file by that decision."""

import re
from collections import Counter
from enum import Enum
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...arrays import Codes
from .cells import MAX_CATEGORIES, YES_WORDS, ParsedColumns, holds_dates, holds_numbers
from .grid import Column
from .identifiers import (
    are_row_codes,
    behaves_like_subjects,
    is_number_identifier,
    names_identifier,
)
from .spelling import RowText, is_missing, key, key_with_case, one_spelling, some_of

_GENOTYPE = re.compile(r"(([a-z])\W?\2\W?)+")


class Kind(Enum):
    """What a column holds. The value is what a note or an error says about it."""

    NUMBERS = "Read as numbers"
    CATEGORIES = "Read as categories"
    CASED_CATEGORIES = "Read as categories whose letter case counts"
    YES_OR_BLANK = "Read as yes where filled and no where empty"
    IDENTIFIERS = "Left out as identifiers"
    DATES = "Left out as dates"
    NOTHING = "Left out as empty or of one word"
    FREE_TEXT = (
        "is not a number, and the column has free text: words that seldom recur, or more than "
        f"{MAX_CATEGORIES}. Name it with ignore=, subject= or category="
    )
    ONE_WORD = (
        "is the column's only word, but for gaps or letter case. If these mean something, name "
        "the column with category=, and otherwise with ignore="
    )
    SUBJECTS_OR_CATEGORIES = (
        "could be a subject, as such rows share their site and label, or a category. Name the "
        "column with subject=, category= or ignore="
    )


_WORDS = (Kind.CATEGORIES, Kind.CASED_CATEGORIES, Kind.YES_OR_BLANK)
_LEFT_OUT = (Kind.IDENTIFIERS, Kind.DATES, Kind.NOTHING)
_AMBIGUOUS = (Kind.FREE_TEXT, Kind.ONE_WORD, Kind.SUBJECTS_OR_CATEGORIES)


class Options(NamedTuple):
    """The arguments of `read_table` that concern the columns."""

    ignore: list[str]
    keep: list[str]
    category: list[str]
    missing: list[str]
    subject_scope: str | None


class Schema(NamedTuple):
    """The kind of each column by its name, and the spellings of the features that are words."""

    kinds: dict[str, Kind]
    words: dict[str, list[str]]
    options: Options

    def names(self, *kinds: Kind) -> list[str]:
        return [name for name, kind in self.kinds.items() if kind in kinds]

    def features(self) -> list[str]:
        return self.names(Kind.NUMBERS, *_WORDS)

    def notes(self) -> list[str]:
        noted = [kind for kind in (*_LEFT_OUT, Kind.YES_OR_BLANK) if self.names(kind)]
        return [f"{kind.value}: {some_of(self.names(kind))}." for kind in noted]


def infer_schema(
    columns: ParsedColumns, sites: RowText | None, y: RowText | None, options: Options
) -> Schema:
    """Decide from the cells and the options, or refuse a column that could mean two things."""
    kept, declared = set(map(key, options.keep)), set(map(key, options.category))
    site_codes = np.zeros(len(columns.values), np.intp) if sites is None else pd.factorize(sites)[0]
    schema = Schema({}, {}, options)
    for name in columns.places:
        kind = Kind.NUMBERS
        if key(name) in declared:
            kind = _kind_of_declared(columns.text[name])
        elif name in columns.text:
            kind = _kind_of_text(columns.text[name], sites, y, key(name) in kept)
        if kind is Kind.NUMBERS:
            kind = _kind_of_numbers(name, columns, site_codes, key(name) in kept)
        if kind in _WORDS:
            schema.words[name] = list(categories(columns.text[name], kind).categories)
        schema.kinds[name] = kind

    for kind in _AMBIGUOUS:  # all such columns are named at once, so that one more try is enough
        if names := schema.names(kind):
            column = columns.text[names[0]]
            cell = next(cell for cell in column.cells if not is_missing(cell))
            also = f". The same goes for {some_of(names[1:])}" if names[1:] else ""
            raise ValueError(f"{column.quote(cell)} {kind.value}{also}")
    if not schema.features():
        left_out = some_of(schema.kinds)
        raise ValueError(f"no features are left; these are identifiers, dates or empty: {left_out}")
    return schema


def categories(column: Column, kind: Kind, known: list[str] | None = None) -> pd.Categorical:
    """The column's words, each in one spelling, which is the `known` one if there is any."""
    same = key_with_case if kind is Kind.CASED_CATEGORIES else key
    return pd.Categorical(one_spelling(column.cells, known or (), same))


def _kind_of_declared(column: Column) -> Kind:
    values = categories(column, Kind.CASED_CATEGORIES)
    is_one_word_with_gaps = len(values.categories) == 1 and values.isna().any()
    return Kind.YES_OR_BLANK if is_one_word_with_gaps else Kind.CASED_CATEGORIES


def _kind_of_text(column: Column, sites: RowText | None, y: RowText | None, kept: bool) -> Kind:
    if not kept and names_identifier(column.name):
        return Kind.IDENTIFIERS
    if holds_dates(column):
        return Kind.DATES
    if _is_ticked(column):
        return Kind.YES_OR_BLANK
    if holds_numbers(column.cells):
        return Kind.NUMBERS
    values = categories(column, Kind.CATEGORIES)
    n_words, n_filled = len(values.categories), values.notna().sum()
    cased_words = {key_with_case(cell) for cell in set(column.cells) if not is_missing(cell)}
    spellings = Counter(word.casefold() for word in cased_words)
    if any(count > 1 and _GENOTYPE.fullmatch(word) for word, count in spellings.items()):
        return Kind.CASED_CATEGORIES
    if n_words == 1:
        recurs_beside_gaps = 1 < n_filled < len(values)
        return Kind.ONE_WORD if recurs_beside_gaps or spellings.total() > 1 else Kind.NOTHING
    if not kept and behaves_like_subjects(pd.Series(values), sites, y):
        return Kind.IDENTIFIERS if n_words > MAX_CATEGORIES else Kind.SUBJECTS_OR_CATEGORIES
    if not kept and are_row_codes(values):
        return Kind.IDENTIFIERS
    words_recur = n_words <= max(2, n_filled / 2)
    return Kind.CATEGORIES if words_recur and n_words <= MAX_CATEGORIES else Kind.FREE_TEXT


def _is_ticked(column: Column) -> bool:
    """Whether one word for yes recurs, and the other cells are gaps."""
    counts = Counter(column.cells)
    if not all(is_missing(cell) or key(cell) in YES_WORDS for cell in counts):
        return False
    ticks = [cell for cell in counts if not is_missing(cell)]
    n_ticked = sum(counts[cell] for cell in ticks)
    return len(set(map(key, ticks))) == 1 and 1 < n_ticked < len(column.cells)


def _kind_of_numbers(name: str, columns: ParsedColumns, sites: Codes, kept: bool) -> Kind:
    numbers = columns.numbers(name)
    if numbers[0] % 1 > 0:  # which settles nearly every column of a wide table at once
        return Kind.NUMBERS
    if np.isnan(numbers).all():
        return Kind.NOTHING
    is_identifier = not kept and is_number_identifier(name, numbers, sites)
    return Kind.IDENTIFIERS if is_identifier else Kind.NUMBERS
