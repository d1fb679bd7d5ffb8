"""Named intermediates, such as q[l, k] or kappa.

A name keeps a formula short, and a long word polynomial in size. It is a function of all that it
depends on. For h := alpha2[1] * t + t**2,

    h.args == (definition, alpha2[1], t)

so SymPy finds t in it. Substituting t gives a name with a new definition, or a number.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, lru_cache
from hashlib import blake2s
from itertools import count
from typing import Any, ClassVar
from weakref import WeakValueDictionary

import sympy as sp
from sympy.printing.latex import LatexPrinter
from sympy.printing.printer import Printer

from .dependencies import Dependencies, dependencies, in_order, with_dependencies
from .families import Indices, filled
from .indices import (
    BandIndex,
    DomainIndex,
    K,
    ModelSymbol,
    PooledIndex,
    RowIndex,
    SpikeIndex,
    index_type,
    k,
    shown,
)
from .sympy_hooks import StandIn, superscript
from .tree import free_indices, is_random, nodes, outline, parts, rebuilt, rename, size, symbols_in

_FRAMES_A_NAME = 40  # of SymPy's recursion, from one name to the next one inside it
_LONGEST_FRACTION = 2000  # symbols
_INDEX_ORDER = (RowIndex, BandIndex, PooledIndex, SpikeIndex, DomainIndex)


class Definition(sp.Atom):
    """name[indices] := body. Calling it with indices gives the `Named` scalar.

    `latex` is a letter, or a template in which #1, #2, ... stand for the indices. A `minor` name
    is only there for brevity, and may be written in place.
    """

    name: str
    indices: tuple[sp.Symbol, ...]
    body: sp.Expr
    latex: str
    minor: bool

    # Equal definitions are one object, so comparing two never walks their nested bodies.
    _interned: ClassVar[WeakValueDictionary[tuple[Any, ...], "Definition"]] = WeakValueDictionary()
    _serials = count()

    def __new__(
        cls,
        name: str,
        indices: tuple[sp.Symbol, ...],
        body: sp.Expr,
        latex: str = "",
        minor: bool = False,
    ) -> "Definition":
        key = (name, indices, sp.sympify(body), latex or name, minor)
        self = cls._interned.get(key)
        if self is None:
            self = cls._interned[key] = super().__new__(cls)
            self.name, self.indices, self.body, self.latex, self.minor = key
            self.uses = tuple(dict.fromkeys(node.definition for node in names_in(self.body)))
            self.depth = 1 + max((used.depth for used in self.uses), default=0)
            self.written_size = size(self.body) + sum(2 * x.written_size for x in self.uses)
            self.is_random = is_random(self.body)
            self._dependencies = dependencies(self.body, indices)
            self.depends_on = in_order(self._dependencies)
            self.digest = blake2s(outline(self.body).encode(), digest_size=4).hexdigest()
            self._serial = next(cls._serials)
        return self

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return Definition, (self.name, self.indices, self.body, self.latex, self.minor)

    def _hashable_content(self) -> tuple[Any, ...]:
        return (self.name, self.digest, self._serial)

    def __call__(self, *indices: sp.Expr | int) -> sp.Expr:
        return _named(self, tuple(map(sp.sympify, indices)))

    @property
    def entry(self) -> sp.Expr:
        """The name at its own indices."""
        return self(*self.indices)

    @cached_property
    def lasts(self) -> Indices:
        ranges = free_indices(self.body)
        return tuple(ranges.get(i) or free_indices(i)[i] for i in self.indices)

    def with_body(self, body: sp.Expr) -> "Definition":
        return Definition(self.name, self.indices, body, self.latex, self.minor)

    def dependencies_at(self, indices: Indices) -> Dependencies:
        at, found = dict(zip(self.indices, indices)), list(self.depends_on)
        for position in self.indexed_dependencies:
            found[position] = rename(found[position], at)
        return tuple(found)

    @cached_property
    def indexed_dependencies(self) -> list[int]:
        own, listed = set(self.indices), enumerate(self.depends_on if self.indices else ())
        return [position for position, part in listed if own & symbols_in(part)]

    @cached_property
    def fixed_dependencies(self) -> frozenset[sp.Basic]:
        """Those that all its entries have."""
        return self._dependencies - {self.depends_on[n] for n in self.indexed_dependencies}

    def body_at(self, indices: Indices) -> sp.Expr:
        return rename(self.body, dict(zip(self.indices, indices)))

    def latex_at(self, indices: Indices, body: sp.Expr) -> str:
        """The template for `body`, which is this definition at some `indices`."""
        if "#" not in self.latex:
            return self.latex
        if free_indices(body):
            return self.latex.partition("_")[0].partition("^{(")[0]
        return filled(self.latex, indices, LatexPrinter())

    def number_in(self, printer: Printer) -> int:
        """Its place among the definitions of the same name that this printer has met."""
        met = vars(printer).setdefault("_definitions", {}).setdefault(self.name, {})
        return met.setdefault(self, len(met) + 1)

    def _sympystr(self, printer: Printer) -> str:
        number = self.number_in(printer)
        return self.name + (f"_{number}" if number > 1 else "")


@lru_cache(maxsize=1 << 16)
def _named(definition: Definition, indices: Indices) -> sp.Expr:
    if not (definition.depends_on or definition.indices or definition.is_random):
        return definition.body
    if definition.body.is_Number:
        return definition.body
    kind = NamedMatrix if definition.body.is_commutative is False else Named
    return sp.Expr.__new__(kind, definition, *indices, *definition.dependencies_at(indices))


class Named(StandIn):
    """One entry of a `Definition`: (definition, *indices, *dependencies)."""

    is_Function = True
    is_number = False

    def __new__(cls, definition: Definition, *arguments: sp.Basic) -> sp.Expr:
        given = tuple(map(sp.sympify, arguments))
        indices, found = given[: len(definition.indices)], given[len(definition.indices) :]
        if found == definition.dependencies_at(indices):
            return definition(*indices)
        with room_for(definition):
            return _changed(definition, indices, found)

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        # The names inside go first, so that pickling never recurses along a chain of them.
        inner = definitions(self) if self.definition.depth % 8 == 0 else []
        return _unpickled, (inner[:-1], self.definition, self.indices)

    @property
    def definition(self) -> Definition:
        return self.args[0]

    @property
    def indices(self) -> Indices:
        return self.args[1 : 1 + len(self.definition.indices)]

    @property
    def lasts(self) -> Indices:
        at = dict(zip(self.definition.indices, self.indices))
        return tuple(rename(last, at) for last in self.definition.lasts)

    @property
    def head(self) -> str:
        return f"{self.definition.name}.{self.definition.digest}"

    @property
    def is_random(self) -> bool:
        return bool(self.definition.is_random)

    @property
    def body(self) -> sp.Expr:
        """The definition at this entry's indices."""
        return self.definition.body_at(self.indices)

    def at(self, *indices: sp.Expr) -> sp.Expr:
        return self.definition(*indices)

    def split_arguments(self) -> tuple[frozenset[sp.Basic], Indices]:
        """The dependencies that all entries have; and this entry's indices and other ones."""
        first = 1 + len(self.definition.indices)
        own = (self.args[first + n] for n in self.definition.indexed_dependencies)
        return self.definition.fixed_dependencies, (*self.indices, *own)

    def _hashable_content(self) -> tuple[Any, ...]:
        return self.args[: 1 + len(self.definition.indices)]

    @cached_property
    def _free(self) -> frozenset[sp.Basic]:
        fixed, own = self.split_arguments()
        return _free_in(fixed) | _free_in(frozenset(own))

    @property
    def free_symbols(self) -> set[sp.Basic]:
        return set(self._free)

    def sort_key(self, order: Any = None) -> Any:
        return (4, 0, "Named"), (1, (outline(self),)), sp.S.One.sort_key(), sp.S.One

    def doit(self, **hints: Any) -> sp.Expr:
        with room_for(self.definition):
            return _done(self, tuple(hints.items()))

    def as_numer_denom(self) -> tuple[sp.Expr, sp.Expr]:
        """`solve`, `cancel` and `simplify` begin here. A very long body would only stall them."""
        is_short = self.definition.written_size <= _LONGEST_FRACTION
        return _as_fraction(self) if is_short else (self, sp.S.One)

    def _eval_derivative(self, symbol: sp.Basic) -> sp.Expr:
        with room_for(self.definition):
            return _derivative(self, symbol)

    def _sympystr(self, printer: Printer) -> str:
        """As in kappa[2](rho): the indices, and then the user's own symbols."""
        indices = ", ".join(map(printer._print, shown(self.indices)))
        own = [x for x in self.definition.depends_on if x.is_Symbol]
        symbols = ", ".join(printer._print(x) for x in own if not isinstance(x, ModelSymbol))
        text = printer._print(self.definition) + (f"[{indices}]" if indices else "")
        return str(text + (f"({symbols})" if symbols else ""))

    def _latex(self, printer: Printer, exp: str | None = None) -> str:
        text = filled(self.definition.latex, self.indices, printer)
        if (number := self.definition.number_in(printer)) > 1:
            text = f"{{{text}}}^{{({number})}}"
        return f"{{{text}}}{superscript(exp)}"

    def _repr_latex_(self) -> str:
        shown_names = [self, *(name.entry for name in definitions(self.body)[::-1])]
        written = LatexPrinter().doprint
        rows = (f"{written(name)} &= {written(name.body)}" for name in shown_names)
        return "$$\\begin{aligned}" + " \\\\ ".join(rows) + "\\end{aligned}$$"


class NamedMatrix(Named):
    is_commutative = False

    def as_numer_denom(self) -> tuple[sp.Expr, sp.Expr]:
        return self, sp.S.One


def _unpickled(inner: list[Definition], definition: Definition, indices: Indices) -> sp.Expr:
    return definition(*indices)


@contextmanager
def room_for(*chains: Definition) -> Iterator[None]:
    """Let Python recurse through the longest chain of names under these."""
    limit = sys.getrecursionlimit()
    needed = 1000 + _FRAMES_A_NAME * max((chain.depth for chain in chains), default=0)
    sys.setrecursionlimit(max(limit, needed))
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)


@lru_cache(maxsize=1 << 14)
def _changed(definition: Definition, indices: Indices, found: Dependencies) -> sp.Expr:
    before = definition.dependencies_at(indices)
    body = with_dependencies(definition.body_at(indices), before, found)
    if size(body) == 1 or body.has(sp.nan, sp.zoo):
        return body
    if set(free_indices(body)) == set(indices) and len(set(indices)) == len(indices):
        return _defined(definition.name, indices, body, definition.latex, definition.minor)
    return name(definition.name, body, definition.latex_at(indices, body), definition.minor)


@lru_cache(maxsize=1 << 14)
def _done(entry: Named, hints: tuple[tuple[str, Any], ...]) -> sp.Expr:
    return entry.body.doit(**dict(hints))


@lru_cache(maxsize=1 << 10)
def _free_in(arguments: frozenset[sp.Basic]) -> frozenset[sp.Basic]:
    return frozenset().union(*(argument.free_symbols for argument in arguments))


@lru_cache(maxsize=1 << 14)
def _as_fraction(entry: Named) -> tuple[sp.Expr, sp.Expr]:
    return entry.body.as_numer_denom()


@lru_cache(maxsize=1 << 14)
def _derivative(entry: Named, symbol: sp.Basic) -> sp.Expr:
    return brief(entry.body.diff(symbol))


def name(label: str, body: sp.Expr, latex: str = "", minor: bool = False) -> sp.Expr:
    """Give `body` a name, indexed by its free indices."""
    ranges = free_indices(body)
    free = sorted(ranges, key=lambda index: _INDEX_ORDER.index(index_type(ranges[index])))
    return _defined(label, tuple(free), body, latex, minor)


def subscripted_name(label: str, body: sp.Expr, letter: str, *subscripts: Any) -> sp.Expr:
    """A name whose letter has these subscripts, such as a domain, and then its indices."""
    free = free_indices(body)
    sums = (node for node in nodes(body) if isinstance(node, sp.Sum))
    if K in subscripts and not free and not any(K in limit for x in sums for limit in x.limits):
        # The target's is an entry of the definition that serves every domain.
        others = (x for x in subscripts if x != K)
        return rename(subscripted_name(label, rename(body, {K: k}), letter, *others), {k: K})
    fixed = [sp.latex(x) for x in shown(tuple(map(sp.S, subscripts))) if x not in free]
    places = ",".join([*fixed, *(f"#{n + 1}" for n in range(len(free)))])
    return name(label, body, f"{letter}_{{{places}}}" if fixed else letter)


def brief(body: sp.Expr, label: str = "h", latex: str = "", longest: int = 4) -> sp.Expr:
    """`body` itself if it has at most `longest` symbols, and otherwise a minor name for it."""
    return body if size(body) <= longest else name(label, body, latex, minor=True)


def _defined(label: str, free: Indices, body: sp.Expr, latex: str, minor: bool) -> sp.Expr:
    """With the usual letters for its indices, so that equal definitions are found equal."""
    ranges = free_indices(body) if free else {}
    letters = {kind: kind.readable() for kind in _INDEX_ORDER}
    formal = {index: next(letters[index_type(ranges[index])]) for index in free}
    return Definition(label, tuple(formal.values()), rename(body, formal), latex, minor)(*free)


def names_in(*roots: sp.Basic) -> list[Named]:
    """The names in sight."""
    return [node for node in nodes(*roots) if isinstance(node, Named)]


def definitions(*roots: sp.Basic) -> list[Definition]:
    """Every name that the roots rest on, each after those that it uses."""
    ordered: dict[Definition, None] = {}
    stack = [(entry.definition, False) for entry in names_in(*roots)[::-1]]
    while stack:
        definition, is_opened = stack.pop()
        if is_opened:
            ordered[definition] = None
        elif definition not in ordered:
            stack.append((definition, True))
            stack += [(used, False) for used in definition.uses[::-1]]
    return list(ordered)


def all_nodes(*roots: sp.Basic) -> Iterator[sp.Basic]:
    """The nodes of the roots, and of every definition that they rest on."""
    return nodes(*roots, *(definition.body for definition in definitions(*roots)))


def transformed(root: sp.Basic, change: Callable[[sp.Basic], sp.Basic]) -> sp.Basic:
    """`root` with `change` applied to each node in sight, from the leaves up."""
    known: dict[sp.Basic, sp.Basic] = {}

    def visit(node: sp.Basic) -> sp.Basic:
        if node not in known:
            inside = [visit(part) for part in parts(node)]
            known[node] = change(node if inside == list(parts(node)) else rebuilt(node, inside))
        return known[node]

    return visit(root)


def with_definitions(
    root: sp.Basic, change: Callable[[Definition, sp.Expr], Definition | sp.Expr]
) -> sp.Basic:
    """`root` with each name replaced, at whatever depth it is used.

    `change` gets a definition and its body, in which the inner names are replaced already. It
    gives a new definition, or an expression to write in the name's place.
    """
    new: dict[Definition, Definition | sp.Expr] = {}

    def replaced(node: sp.Basic) -> sp.Basic:
        if not isinstance(node, Named) or node.definition not in new:
            return node
        found = new[node.definition]
        if isinstance(found, Definition):
            return found(*node.indices)
        return rename(found, dict(zip(node.definition.indices, node.indices)))

    for definition in definitions(root):
        new[definition] = change(definition, transformed(definition.body, replaced))
    return transformed(root, replaced)


def redefined(root: sp.Basic, definition: Definition | None, body: sp.Expr) -> sp.Basic:
    """`root` with another body for one name."""
    return with_definitions(
        root, lambda old, own: old.with_body(body if old is definition else own)
    )


def may_be_complex(*roots: sp.Basic) -> bool:
    """Whether they hold i, or a user's symbol that was not declared real."""
    return any(
        node is sp.I or (type(node) in (sp.Symbol, sp.Indexed) and not node.is_real)
        for node in all_nodes(*roots)
    )
