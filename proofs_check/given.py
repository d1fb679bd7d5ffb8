"""What a user gives for the symbols that a scenario does not set: values, and bounds."""

from collections.abc import Iterable, Mapping
from fractions import Fraction
from functools import lru_cache
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar

import sympy as sp

from tlda_theory import Refusal
from tlda_theory.interface import (
    DIGITS,
    Index,
    Label,
    Member,
    ModelSymbol,
    Scalars,
    parameters,
    scalar,
)

Values: TypeAlias = Mapping[Any, Any] | None
"""Numbers for the symbols that a scenario does not set, as in `{m.w: [1, 1, 1], rho: 2}`."""

T = TypeVar("T")
_LONGEST_DECIMAL = 13  # a float with more characters is a rounded irrational, not a typed decimal
_ASSUMPTIONS = ("positive", "nonnegative", "negative", "nonpositive", "integer", "nonzero", "real")


class Key(NamedTuple):
    """A symbol, a family or a name, and the indices of one entry."""

    base: sp.Expr | str
    indices: tuple[int, ...] = ()

    @staticmethod
    def of(given: Any) -> "Key":
        symbol = sp.sympify(given) if isinstance(given, Scalars) else given
        if not isinstance(symbol, sp.Symbol | sp.IndexedBase | sp.Indexed | Member | str):
            raise Refusal(f"a key must be a symbol, or m.w; got {given}")
        indices = tuple(1 if isinstance(i, Label) else i for i in getattr(symbol, "indices", ()))
        return Key(getattr(symbol, "base", symbol), indices)

    @property
    def name(self) -> str:
        return str(getattr(self.base, "name", self.base))

    @property
    def is_weight(self) -> bool:
        return self.base is parameters.w

    @property
    def is_of_the_scenario(self) -> bool:
        label = getattr(self.base, "label", self.base)
        return isinstance(label, ModelSymbol) and not (self.is_weight or isinstance(label, Index))


class BySymbol(Generic[T]):
    """A symbol finds its own entry, or else the only one of its name.

    So a user's `Symbol("rho")`, or the text "rho", also sets the library's positive `rho`.
    """

    def __init__(self, entries: Iterable[tuple[Key, T]], argument: str) -> None:
        self._argument = argument
        self._by_name: dict[tuple[str, tuple[int, ...]], dict[Key, T]] = {}
        for key, value in entries:
            if key.is_of_the_scenario:
                raise Refusal(f"{argument} cannot set {key.name}: the scenario does")
            alike = self._by_name.setdefault((key.name, key.indices), {})
            if any(x == key or str in (type(x.base), type(key.base)) for x in alike):
                raise Refusal(f"{argument} sets {key.name}{list(key.indices) or ''} twice")
            alike[key] = value

    def __iter__(self) -> Any:
        return (key for alike in self._by_name.values() for key in alike)

    def key_for(self, symbol: sp.Expr, whole_family: bool = False) -> Key | None:
        own = Key.of(symbol)._replace(indices=()) if whole_family else Key.of(symbol)
        alike = self._by_name.get((own.name, own.indices), {})
        if own in alike:
            return own
        # The weights are not a user's own family w.
        others = [x for x in alike if isinstance(x.base, str) or x.is_weight == own.is_weight]
        if others[1:]:
            raise Refusal(
                f"{self._argument} has several symbols named {own.name}, but not this one"
            )
        return others[0] if others else None

    def __getitem__(self, key: Key) -> T:
        return self._by_name[key.name, key.indices][key]


def read_values(values: Values, K: int) -> BySymbol[sp.Expr]:
    """With an entry for each number of a list."""
    entries = []
    for given, value in (values or {}).items():
        key = Key.of(given)
        numbers = dict(_flattened(value, key.indices))
        if isinstance(key.base, sp.IndexedBase) and () in numbers and not key.is_of_the_scenario:
            raise Refusal(f"values must give {given} a list; got {value!r}")
        is_list = not (key.indices or () in numbers)
        if is_list and key.base in (parameters.w, "w") and len(numbers) != K:
            raise Refusal(f"w needs {K} weights, one a domain; got {len(numbers)}")
        entries += [(key._replace(indices=at), _number(given, x)) for at, x in numbers.items()]
    return BySymbol(entries, "values")


def check_range(symbol: sp.Expr, value: sp.Expr) -> None:
    for fact in _ASSUMPTIONS:
        if getattr(symbol, f"is_{fact}") and not getattr(value, f"is_{fact}"):
            raise Refusal(f"{symbol} was declared {fact}, so its value cannot be {value}")


@lru_cache(maxsize=1 << 16, typed=True)
def exact(number: Fraction | float) -> sp.Expr:
    if isinstance(number, float) and len(repr(number)) > _LONGEST_DECIMAL:
        return sp.Float(number, DIGITS)
    return scalar(number)


def _flattened(value: Any, at: tuple[int, ...]) -> Iterable[tuple[tuple[int, ...], Any]]:
    if isinstance(value, Iterable | sp.MatrixBase) and not isinstance(value, str):
        for position, item in enumerate(value, 1):
            yield from _flattened(item, (*at, position))
    else:
        yield at, value


def _number(key: Any, value: Any) -> sp.Expr:
    number = scalar(value)
    if not (number.is_number and number.is_finite):
        raise Refusal(f"the value of {key} must be a number; got {value}")
    return exact(float(value)) if isinstance(value, float) else number
