"""When two pieces of text name the same thing, and how messages list names."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...messages import first_few

RowText = NDArray[np.str_ | np.object_]
"""Text for each row. Its dtype is object if some rows have None."""

MISSING = ("", "NA", "N/A", "#N/A", "<NA>", "NaN", "NULL", ".", "?")
"""What stands for a missing value, in any letter case."""

_MISSING_KEYS = {marker.casefold() for marker in MISSING}
_INNER_UNDERSCORE = re.compile(r"(?<=\w)_(?=\w)")
_WHOLE_NUMBER = re.compile(r"([-+]?\d{1,18})(?:[.,]0+)?")
_POINT_ZERO = re.compile(r"(\d+)[.,]0+")
_DIGIT = re.compile(r"\d")


def key(value: Hashable) -> str:
    """What spellings of one name share: " St_Mary" is "st mary", and "04.0" is "4"."""
    return key_with_case(value).casefold()


def key_with_case(value: Hashable) -> str:
    """As `key`, but the genotypes "Aa" and "aa" differ."""
    text = _evenly_spaced(value)
    whole = _WHOLE_NUMBER.fullmatch(text)
    return str(int(whole[1])) if whole else text


def key_with_zeros(value: Hashable) -> str:
    """As `key`, but the subjects "01700" and "1700" differ."""
    text = _evenly_spaced(value)
    whole = _POINT_ZERO.fullmatch(text)
    return whole[1] if whole else text.casefold()


def _evenly_spaced(value: Hashable) -> str:
    text = unicodedata.normalize("NFKC", str(value))
    return " ".join((_INNER_UNDERSCORE.sub(" ", text) if "_" in text else text).split())


def is_missing(cell: str) -> bool:
    # Most cells have a digit, which no marker has, and that is much quicker to see than a key.
    return not _DIGIT.search(cell) and key(cell) in _MISSING_KEYS


def one_spelling(
    cells: Sequence[str], known: Iterable[str] = (), key: Callable[[str], str] = key
) -> list[str | None]:
    """Give cells with one `key` their `known` or else commonest spelling, and None if missing."""
    by_key = {key(value): value for value in known}
    by_cell = {}
    for cell, _ in Counter(cells).most_common():
        tidy = " ".join(unicodedata.normalize("NFC", cell).split())
        by_cell[cell] = None if is_missing(cell) else by_key.setdefault(key(cell), tidy)
    return [by_cell[cell] for cell in cells]


def one_of(value: Hashable, among: Sequence[Hashable], what: str, of: str, advice: str = "") -> Any:
    """The entry that equals `value`, or else the first with its `key`, or else an error."""
    if found := [x for x in among if x == value] or [x for x in among if key(x) == key(value)]:
        return found[0]
    raise ValueError(f"{what} {value!r} is not among the {of}: {some_of(among)}{advice}")


def counted(number: int, noun: str) -> str:
    """A number with its noun, such as "1 row" or "1,200 rows"."""
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def some_of(names: Iterable[Hashable], most: int = 8) -> str:
    """The first few names as text, which is cut short if a cell holds much of it."""
    return first_few((str(name)[:60] for name in names), most)
