"""Read one field of a scenario as a user wrote it: a number, a list, or a table of fields."""

import re
import reprlib
from collections.abc import Collection, Iterable, Mapping
from difflib import get_close_matches
from fractions import Fraction
from numbers import Rational, Real
from typing import Any

import numpy as np

from ..arrays import Array
from .assumptions import MAX_DOMAINS, check_range

Number = Fraction | float
"""A stored number: exact if it was given as an integer, a fraction or a string."""
Written = Fraction | float | str
"""A number as a user may give it, such as 2, 0.5 or "2/3"."""

_NUMBER = re.compile(
    r"[-+]?(\d{1,200}/\d{1,200}|(\d{1,200}\.?\d{0,200}|\.\d{1,200})(e[-+]?\d{1,3})?)"
)


def number(field: str, value: object) -> Number:
    """One number, within the range of `field`."""
    return numbers(field, [value], 1)[0]


def numbers(field: str, values: object, most: int) -> tuple[Number, ...]:
    """A list of at most `most` numbers, each within the range of `field`."""
    found = tuple(_parsed(field, value) for value in listed(field, values, most))
    check_range(field, found)
    return found


def floats(field: str, values: Any) -> Array:
    """An array of floats. A long list of plain numbers is converted at once."""
    if isinstance(values, np.ndarray | np.generic) and values.dtype.kind in "biuf":
        return np.array(values, float)
    if not is_list(values):
        return np.array(values if isinstance(values, bool) else _parsed(field, values), float)
    return np.array([x if type(x) is float else floats(field, x) for x in values], float)


def is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | Mapping)


def listed(field: str, values: Any, most: int) -> list[Any]:
    if not is_list(values):
        raise ValueError(f"{field} must be a list; got {reprlib.repr(values)}")
    items = list(values)
    if len(items) > most:
        raise ValueError(f"{field} has {len(items):,} entries, and the limit is {most:,}")
    return items


def for_each_domain(name: str, given: object, K: int) -> list[Any]:
    """A value for each domain, from a list of them or from one for all."""
    values = listed(name, given, MAX_DOMAINS) if is_list(given) else [given] * K
    if len(values) != K:
        raise ValueError(f"{name} must have {K} entries, one for each domain; got {len(values)}")
    return values


def keyed(table: object, known: Collection[str], required: Collection[str]) -> dict[str, Any]:
    """A table with its keys in lower case, once none is unknown, repeated or missing."""
    if not isinstance(table, Mapping):
        raise ValueError(f"expected a table of fields; got {reprlib.repr(table)}")
    found = {}
    for written, value in table.items():
        key = str(written).lower()
        if key not in known:
            close = "".join(f" (did you mean {x}?)" for x in get_close_matches(key, known, 1))
            raise ValueError(f"unknown key {written!r}{close}; the keys are {', '.join(known)}")
        if key in found:
            raise ValueError(f"the key {key} is given twice")
        found[key] = value
    if missing := [key for key in required if key not in found]:
        raise ValueError(f"missing key: {', '.join(missing)}")
    return found


def padded(rows: Iterable[Iterable[Number]], shape: tuple[int, int]) -> Array:
    """Rows of any lengths as one matrix of floats, filled up with zeros."""
    matrix = np.zeros(shape)
    for target, row in zip(matrix, map(list, rows)):
        target[: len(row)] = row
    return matrix


def _parsed(field: str, value: object) -> Number:
    if isinstance(value, str):
        text = re.sub(r"\s*/\s*", "/", value.strip().lower())
        if _NUMBER.fullmatch(text):
            if re.search(r"/0+$", text):
                raise ValueError(f"{field} divides by zero: {value!r}")
            value = Fraction(text)
    if isinstance(value, bool) or not isinstance(value, Real):
        raise ValueError(
            f'{field} must be a number, or a fraction in quotes like "2/3"; '
            f"got {reprlib.repr(value)}"
        )
    if isinstance(value, Rational):
        exact = Fraction(int(value.numerator), int(value.denominator))
        if abs(exact) > 1e300:
            raise ValueError(f"{field} is too large")
        return exact
    return float(value)
