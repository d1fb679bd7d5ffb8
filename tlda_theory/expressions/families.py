"""A family is a parameter with indices, such as alpha2. An entry is one member, alpha2[k].

Substitution works at both levels, and reaches an entry that hides behind a running index:

    Sum(alpha2[k], (k, 1, K)).subs(alpha2, 0)        every entry is replaced
    alpha2[k].subs(alpha2[K], 5)                     5 if k = K, and alpha2[k] otherwise
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property, lru_cache
from typing import Any

import sympy as sp
from sympy.core.assumptions import StdFactKB
from sympy.printing.printer import Printer

from .indices import N_BANDS, N_POOLED, POOL, K, ModelSymbol, delta, shown
from .tree import symbols_in

Indices = tuple[sp.Expr, ...]


class Slot(Enum):
    """What an index chooses. A spike's slot is followed by that of its covariance."""

    DOMAIN = "domain"
    COVARIANCE = "covariance"
    SPIKE = "spike"
    BAND = "band"
    POOLED_SPIKE = "pooled spike"


@dataclass(frozen=True)
class Signature:
    """How a family is indexed and printed, and what is known of its entries."""

    name: str
    slots: tuple[Slot, ...]
    latex: str
    """A letter; or a template, in which #1, #2, ... stand for the indices."""
    assumptions: dict[str, bool] = field(default_factory=lambda: {"real": True})
    canonical: Callable[[Indices], Indices | sp.Expr] | None = None
    """The usual order of symmetric indices, or the entry's value where that is known."""
    features: int = 0
    """The number of axes of length p that an entry has: 1 for a vector, and 2 for a matrix."""


class Family(sp.IndexedBase):
    """All entries of one parameter.

    `model` has the options of the model that it belongs to, or is None if all models share it.
    `recipe` is the call that gives the family, for pickling.
    """

    signature: Signature
    model: Any

    def __new__(cls, signature: Signature, model: Any, recipe: tuple[Any, ...]) -> "Family":
        self = sp.Expr.__new__(cls)
        self.signature, self.model, self._recipe = signature, model, recipe
        self._identity = (signature.name, str(model))
        self._name, self._shape, self._offset, self._strides = signature.name, None, 0, None
        self._label = ModelSymbol(signature.name, **signature.assumptions)
        sp.IndexedBase._set_assumptions(self, signature.assumptions)
        return self

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return self._recipe

    def _hashable_content(self) -> tuple[Any, ...]:
        return self._identity

    def __call__(self, *indices: sp.Expr | int) -> sp.Expr:
        return _member(self, tuple(map(sp.sympify, indices)))

    def __getitem__(self, key: Any, **unused: Any) -> sp.Expr:
        return self(*key) if isinstance(key, tuple) else self(key)

    def entry(self, indices: Indices) -> sp.Expr:
        return (ArrayEntry if self.signature.features else Entry).of(self, indices)

    @cached_property
    def facts(self) -> StdFactKB:
        """What SymPy knows of any entry. They share it, as symbols with equal assumptions do."""
        return self._assumptions.copy()

    @property
    def slots(self) -> tuple[Slot, ...]:
        return self.signature.slots

    @property
    def label(self) -> sp.Symbol:
        return self._label

    @property
    def free_symbols(self) -> set[sp.Basic]:
        return {self.label}

    def func(self) -> "Family":
        return self

    def _eval_subs(self, old: sp.Basic, new: sp.Basic) -> sp.Basic:
        return new if isinstance(old, Family) and old.name == self.name else self

    def sort_key(self, order: Any = None) -> Any:
        return self.label.sort_key()

    def _sympystr(self, printer: Printer) -> str:
        return str(self.name)

    def _latex(self, printer: Printer) -> str:
        return re.sub(r"[_^]\{[^{}]*#[^{}]*\}", "", self.signature.latex)


@lru_cache(maxsize=1 << 16)
def _member(family: Family, indices: Indices) -> sp.Expr:
    found = family.signature.canonical(indices) if family.signature.canonical else indices
    return _entry(family, found) if isinstance(found, tuple) else found


@lru_cache(maxsize=1 << 16)
def _entry(family: Family, indices: Indices) -> sp.Expr:
    """Equal entries are one object, so comparing them is quick."""
    return family.entry(indices)


def lasts_of(slots: Sequence[Slot], indices: Indices) -> Indices:
    """The last value of each index."""

    def last(position: int) -> sp.Expr:
        if slots[position] is Slot.SPIKE:
            return spike_count(indices[position + 1])
        return {Slot.BAND: N_BANDS, Slot.POOLED_SPIKE: N_POOLED}.get(slots[position], K)

    return tuple(map(last, range(len(slots))))


def filled(template: str, indices: Indices, printer: Printer) -> str:
    """A LaTeX letter or template with its indices in place. Labels leave no trace."""
    if "#" not in template:
        subscript = ",".join(map(printer._print, shown(indices)))
        letter = f"{{{template}}}" if "_" in template else template
        return f"{letter}_{{{subscript}}}" if subscript else template

    def text(match: re.Match[str]) -> str:
        return "".join(map(printer._print, shown((indices[int(match[1]) - 1],))))

    return re.sub(r"#(\d)", text, template).replace("{,", "{").replace("_{}", "")


class _EntryName(str):
    """`lambdify` substitutes an argument only if its text is no identifier, and it always must."""

    def isidentifier(self) -> bool:
        return False


class Member:
    """What all entries of a family share, whether a scenario sets them or they follow from it."""

    args: tuple[sp.Basic, ...]
    is_positive: bool | None
    is_number = False  # SymPy would say that it is one if all its indices are

    @property
    def family(self) -> Family:
        return self.args[0]

    base = family

    @property
    def indices(self) -> Indices:
        return self.args[1 : 1 + len(self.family.slots)]

    @property
    def lasts(self) -> Indices:
        return lasts_of(self.family.slots, self.indices)

    @property
    def head(self) -> str:
        return str(self.family.name)

    @property
    def model(self) -> Any:
        return self.family.model

    @property
    def stored_indices(self) -> list[tuple[Slot, sp.Expr]]:
        """As arrays have them: a covariance before its spike or band, and none if it is pooled."""
        stored = list(zip(self.family.slots, self.indices))
        for position in range(1, len(stored)):
            if stored[position][0] is Slot.COVARIANCE:
                stored[position - 1 : position + 1] = stored[position], stored[position - 1]
        return [(slot, index) for slot, index in stored if index != POOL]

    @property
    def name(self) -> str:
        places = ", ".join(map(str, shown(self.indices)))
        return f"{self.head}[{places}]" if places else self.head

    def at(self, *indices: sp.Expr) -> sp.Expr:
        return self.family(*indices)

    def _hashable_content(self) -> tuple[Any, ...]:
        return self.args[: 1 + len(self.family.slots)]

    def sort_key(self, order: Any = None) -> Any:
        return _sort_key(self)

    def _coincidence(self, other: sp.Basic) -> sp.Expr:
        """The indicator that `other` is this very entry."""
        if not (isinstance(other, Member) and other.head == self.head):
            return sp.S.Zero
        return sp.Mul(*map(delta, self.indices, other.indices))

    def _eval_subs(self, old: sp.Basic, new: sp.Basic) -> sp.Basic | None:
        same = self._coincidence(old)
        if same == 1:
            return new
        if same == 0:
            return None
        # An entry with a running index of its own is a pattern, and matches only itself.
        differing = (other for own, other in zip(self.indices, old.indices) if own != other)
        return None if any(map(_runs, differing)) else same * new + (1 - same) * self

    def __str__(self) -> str:
        return _EntryName(self.name)

    def _sympystr(self, printer: Printer) -> str:
        return self.name

    def _latex(self, printer: Printer) -> str:
        return f"{{{filled(self.family.signature.latex, self.indices, printer)}}}"


def _runs(index: sp.Expr) -> bool:
    return bool(symbols_in(index) - {K})


@lru_cache(maxsize=1 << 16)
def _sort_key(member: Member) -> Any:
    return (2, 0, "Symbol"), (1, (member.name,)), sp.S.One.sort_key(), sp.S.One


class Entry(Member, sp.Indexed):
    """A parameter that a scenario, a sample or the user sets."""

    def __new__(cls, family: sp.Basic, *indices: sp.Expr) -> sp.Expr:
        return selected(family, indices)

    @classmethod
    def of(cls, family: Family, indices: Indices) -> "Entry":
        self = sp.Expr.__new__(cls, family, *indices)
        self._assumptions = family.facts
        return self

    def _eval_derivative(self, symbol: sp.Basic) -> sp.Expr:
        return self._coincidence(symbol)

    def doit(self, **hints: Any) -> sp.Expr:
        return self

    def _in_python(self, printer: Printer) -> str:
        """For `lambdify` of a whole family, which is then an array as `to_numpy` takes it."""
        places = shown(tuple(index for _, index in self.stored_indices))
        return self.head + "".join(f"[{printer._print(index - 1)}]" for index in places)

    _pythoncode = _numpycode = _mpmathcode = _lambdacode = _cupycode = _jaxcode = _in_python


class ArrayEntry(Entry):
    """A vector or a matrix that a scenario sets."""

    is_commutative = False


def selected(source: Any, indices: Indices) -> sp.Expr:
    """An entry of a family, or of what the user put in a family's place.

    That is another `IndexedBase`, a `Lambda`, nested lists counted from 1, or one value for all.
    """
    if isinstance(source, Family):
        return source(*indices)
    source = sp.sympify(source)
    places = shown(tuple(map(sp.sympify, indices)))
    if isinstance(source, sp.IndexedBase):
        return source[places] if places else source.label
    if isinstance(source, sp.Lambda):
        return source(*places)
    if isinstance(source, sp.MatrixBase | sp.NDimArray):
        source = list(source) if len(places) == 1 else source.tolist()
    if not isinstance(source, list | tuple | sp.Tuple):
        return source
    first, rest = places[0] if places else sp.S.One, places[1:]
    return sp.Add(*(delta(first, sp.S(n)) * selected(x, rest) for n, x in enumerate(source, 1)))


def _spike_counts() -> Family:
    return spike_count


spike_count = Family(
    Signature("r", (Slot.COVARIANCE,), "r", {"integer": True, "nonnegative": True}),
    None,
    (_spike_counts, ()),
)
"""r[k]: where a spike index ends."""


def is_spike_count(node: sp.Basic) -> bool:
    return isinstance(node, Entry) and node.family is spike_count
