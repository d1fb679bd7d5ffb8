"""Read a table's features by a schema, whether it was inferred from this file or an earlier one.

A number such as -999 may stand for a missing value, and would ruin a fit if taken as measured. It
is never treated as missing on a guess: the table is refused until the user says which it is.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ...arrays import Array
from .cells import ParsedColumns, yes_or_blank
from .schema import Kind, Schema, categories
from .spelling import key, some_of

_NEARLY_NINES = [10**digits - less for digits in range(2, 9) for less in (1, 2, 3)]  # 99, 98, 997
_SIZES = [*_NEARLY_NINES, 777, 888, 7777, 8888, 77777, 88888, 99.9, 999.9]
_USUAL_CODES = np.array([-9, *_SIZES, *(-size for size in _SIZES)], float)


def read_features(columns: ParsedColumns, schema: Schema) -> pd.DataFrame:
    """Floats with NaN in the gaps, and the dtype "category" for words."""
    kept = set(map(key, schema.options.keep))
    numeric = schema.names(Kind.NUMBERS)
    for name in numeric:
        columns.numbers(name)
    _check_no_codes(columns, {name for name in numeric if key(name) not in kept})
    X = pd.DataFrame(columns.values, columns=list(columns.places), copy=False)
    for name, words in schema.words.items():
        if schema.kinds[name] is Kind.YES_OR_BLANK:
            X[name] = yes_or_blank(columns.text[name], words[0])
        else:
            X[name] = categories(columns.text[name], schema.kinds[name], words)
    return X if list(X) == schema.features() else X[schema.features()]


def _check_no_codes(columns: ParsedColumns, checked: set[str]) -> None:
    names = list(columns.places)
    found = {names[j]: code for j, code in suspected_codes(columns.values) if names[j] in checked}
    if found:
        name, *others = found
        row, code = int(np.argmax(columns.numbers(name) == found[name])), f"{found[name]:.9g}"
        also = f". The same goes for {some_of(others)}" if others else ""
        raise ValueError(
            f"{columns.grid.place(row, columns.places[name])}: {code} looks like a code for a "
            f"missing value. If it is, declare it with missing={code}. If it was measured, name "
            f"the column with keep={also}"
        )


def suspected_codes(values: Array) -> Iterator[tuple[int, float]]:
    """Each column of `values` that seems to have a code for a missing value, with that code."""
    for extremes in (np.fmin.reduce(values), np.fmax.reduce(values)):
        for column in np.flatnonzero(np.isin(extremes, _USUAL_CODES)):
            if _stands_apart(extremes[column], values[:, column]):
                yield int(column), float(extremes[column])


def _stands_apart(code: float, values: Array) -> bool:
    """Whether the gap from `code` to the other values is wider than their whole range."""
    others = values[~np.isnan(values) & ~np.isin(values, _USUAL_CODES)]
    if not len(others):
        return False
    is_only_negative = code < 0 <= others.min()
    is_far = np.abs(others - code).min() > np.ptp(others)
    if code > 0:  # a skewed count may well end on 99 once
        return bool(is_far and np.sum(values == code) > 1)
    return bool(is_only_negative or (is_far and code != -9))  # -9 is also the log of a tiny floor
