"""The rows of a table that a classifier for one of its sites learns from."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ..tables.reader import Table
from ..tables.spelling import RowText, counted


class RowsToFit(NamedTuple):
    X: pd.DataFrame  # indexed by the rows of the files, so that notes can name them
    y: RowText
    sites: RowText
    groups: RowText


def rows_for_target(table: Table, target: str) -> tuple[RowsToFit, list[str]]:
    """A target's row without a label still shows its offsets and scales. A source's is no use."""
    assert table.y is not None and table.sample_domain is not None
    X, y = table.X.set_axis(table.identifiers.index), table.y.astype(object)
    rows = RowsToFit(X, y, table.sample_domain, subjects_of(table, "training"))
    used = ~pd.isna(y) | (rows.sites == target)
    if used.all():
        return rows, []
    note = f"Left out {counted(int(np.sum(~used)), 'source row')} without a label."
    return RowsToFit(*(column[used] for column in rows)), [note]


def subjects_of(table: Table, kind: str) -> RowText:
    """Without a column of subjects, each row is one, named by its `kind` and its number."""
    if table.groups is not None:
        return table.groups
    return np.array([f"({kind} row {row})" for row in table.identifiers.index])
