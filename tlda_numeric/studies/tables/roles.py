"""Read the columns that sort the rows: each row's site, label and subject."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from .grid import Column
from .identifiers import restarts_at_each_site
from .spelling import RowText, key_with_zeros, one_spelling, some_of

_ENOUGH_ROWS = 20


def read_sites(column: Column, earlier: RowText | None) -> RowText:
    """Each row's site, spelt as in an `earlier` table if it is there."""
    sites = one_spelling(column.cells, _distinct(earlier))
    if None in sites:
        record = sites.index(None)
        cell = column.cells[record]
        if not cell.strip():
            raise ValueError(
                f"{column.grid.place(record, column.index)}: the site is missing; "
                "fill it in, or delete the row"
            )
        raise ValueError(
            f"{column.quote(cell)} means that the site is missing; if it is the name of a site, "
            f"write it another way, such as '{cell.strip()} site'"
        )
    return np.array(sites)


def read_classes(column: Column, missing: Sequence[str], earlier: RowText | None) -> RowText:
    """Each row's label or None. Together with an `earlier` table's, there must be two."""
    known = _distinct(earlier)
    labels = one_spelling(column.cells, known)
    if len({*labels, *known} - {None}) > 2:  # a 0 that is missing in the features may be a class
        labels = one_spelling(column.without(missing).cells, known)
    counts = Counter(label for label in labels if label is not None)
    classes = {*counts, *known}
    if counts and len(classes) != 2:
        rarest = min(counts, key=lambda label: (label in known, counts[label]))
        row = column.grid.records[labels.index(rarest)].row
        raise ValueError(
            f"column {column.name!r} must hold two labels, and has {some_of(sorted(classes))}; "
            f"{rarest[:40]!r} is first in row {row}"
        )
    return np.array(labels)


def _distinct(texts: RowText | None) -> list[str]:
    return [] if texts is None else sorted(set(texts.tolist()) - {None})


def read_subjects(
    column: Column, sites: RowText | None, y: RowText | None, scope: str | None
) -> RowText:
    """Each row's subject. A row without one is a subject of its own."""
    subjects = one_spelling(column.cells, key=key_with_zeros)
    if sites is not None and (
        scope == "site" if scope else restarts_at_each_site(column, subjects, sites, y)
    ):
        subjects = [subject and f"{site}/{subject}" for site, subject in zip(sites, subjects)]
    return np.array(
        [x or f"(row {record.row})" for x, record in zip(subjects, column.grid.records)]
    )


def copies_of_label(X: pd.DataFrame, y: RowText) -> list[str]:
    """The features that spell the label another way: each of their values has just one label."""
    codes = pd.factorize(y)[0]
    if np.sum(codes >= 0) < _ENOUGH_ROWS or codes.max() < 1:
        return []
    numbers = X.select_dtypes("number")
    first, second = (numbers.to_numpy()[codes == label] for label in (0, 1))
    constant = (first == first[0]).all(axis=0) & (second == second[0]).all(axis=0)
    copies = list(numbers.columns[constant & (first[0] != second[0])])
    for name, column in X.select_dtypes("category").items():
        words = column.array.codes
        in_first, in_second = (set(words[codes == label].tolist()) - {-1} for label in (0, 1))
        if (in_first or in_second) and in_first.isdisjoint(in_second):
            copies.append(name)
    return copies
