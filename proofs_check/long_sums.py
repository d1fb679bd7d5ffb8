"""Evaluate all terms of a long sum at once, in arrays of python-flint's numbers.

The sum of w[k] w[k2] A[k, k2] over 200 domains has 40,000 terms. Here each index is an array with
an entry for each term, and each node of the summand is visited once, for all distinct values of the
indices that it has. Fractions stay exact, and decimals keep their digits.
"""

from collections.abc import Callable, Iterator
from functools import reduce
from operator import add, attrgetter, mul
from typing import Any, NamedTuple

import flint
import numpy as np
import sympy as sp

from tlda_theory.interface import (
    BITS,
    DIGITS,
    Member,
    Named,
    Scope,
    Unroller,
    definitions,
    from_flint,
    is_matrix,
    is_random,
    nodes,
    room_for,
    symbols_in,
    to_flint,
)

_FEWEST_TERMS = 64  # for fewer, arrays save no time
_MOST_TERMS = 1 << 18  # in memory at once
_MOST_EXACT_ROOTS = 2
_ZERO, _ONE = to_flint(sp.S.Zero), to_flint(sp.S.One)


class _NotPlain(Exception):
    """A term is no fraction or decimal, so the sum must be taken term by term."""


class Places(NamedTuple):
    """Some values of the indices: an array of this length for each index."""

    length: int
    indices: dict[sp.Basic, Any]

    @staticmethod
    def of(scopes: list[Scope]) -> "Places":
        rows = list(map(dict, scopes))
        if not all(n.is_Integer for row in rows for n in row.values()):
            raise _NotPlain
        return Places(len(rows), {i: np.array([int(row[i]) for row in rows]) for i in rows[0]})

    def __call__(self, chosen: Any) -> "Places":
        return Places(len(chosen), {index: x[chosen] for index, x in self.indices.items()})

    def distinct_for(self, node: sp.Basic) -> tuple["Places", Any]:
        """The places that differ in an index of `node`, and which of them each place equals."""
        present = sorted(symbols_in(node) & self.indices.keys(), key=attrgetter("name"))
        own = {index: self.indices[index] for index in present}
        codes, first = np.zeros(self.length, int), np.zeros(1, int)
        for x in own.values():
            codes = codes * (np.ptp(x) + 1) + x
            _, first, codes = np.unique(codes, return_index=True, return_inverse=True)
        return Places(self.length, own)(first), codes

    def scopes(self) -> list[Scope]:
        columns = [[(i, sp.Integer(n)) for n in x.tolist()] for i, x in self.indices.items()]
        return list(map(frozenset, zip(*columns))) if columns else [frozenset()]


class LongSums:
    """`single` gives one value at a time. `entries` may give many of a parameter, or else None.

    With `rounding`, terms that hold many square roots between them are taken as decimals.
    """

    def __init__(
        self, single: Unroller, entries: Callable[[Member, Iterator[Any]], Any], rounding: bool
    ) -> None:
        self._single, self._entries, self._rounding = single, entries, rounding
        self._known: dict[tuple[Any, ...], Any] = {}

    def total(self, node: sp.Sum, scope: Scope) -> sp.Expr | None:
        """None if the sum is short, or has a term that is no fraction or decimal."""
        if is_matrix(node) or is_random(node):
            return None
        last = self._single.value(node.limits[-1][2], scope)
        if not last.is_Integer or last.p ** len(node.limits) < _FEWEST_TERMS:
            return None
        found = _in_sympy(lambda: self._summed(node.function, node.limits, Places.of([scope])))
        return found[0] if found else None

    def table(self, node: sp.Expr, scopes: list[Scope]) -> list[sp.Expr] | None:
        """`node` in each of the scopes, with None as for `total`."""
        if is_matrix(node) or is_random(node) or len(scopes) < _FEWEST_TERMS:
            return None
        with room_for(*definitions(node)):
            return _in_sympy(lambda: self._values(node, Places.of(scopes)))

    def _values(self, node: sp.Basic, places: Places) -> Any:
        if not places.length:
            return np.zeros(0, object)
        distinct, which = places.distinct_for(node)
        key = (node, *((index, x.tobytes()) for index, x in distinct.indices.items()))
        found = self._known.get(key)
        if found is None:
            found = self._at_once(node, distinct) if distinct.length >= _FEWEST_TERMS else None
            found = self._one_by_one(node, distinct) if found is None else found
            if isinstance(node, Named) or distinct.length < _FEWEST_TERMS**2:
                self._known[key] = found
        return found[which]

    def _at_once(self, node: sp.Basic, places: Places) -> Any:
        if node.is_Add:
            return reduce(add, (self._values(term, places) for term in node.args))
        if node.is_Mul:
            return self._product(node, places)
        if node.is_Pow and node.exp.is_Integer:
            return self._values(node.base, places) ** int(node.exp)
        if isinstance(node, sp.Sum):
            return self._summed(node.function, node.limits, places)
        if isinstance(node, sp.KroneckerDelta):
            return np.where(self._holds(node, places), _ONE, _ZERO)
        if isinstance(node, Member):
            return self._entries(node, (self._integers(x, places) for x in node.indices))
        if isinstance(node, Named):
            at = zip(node.definition.indices, (self._integers(x, places) for x in node.indices))
            return self._values(node.definition.body, Places(places.length, dict(at)))
        return None

    def _one_by_one(self, node: sp.Basic, places: Places) -> Any:
        found = [self._single.value(node, scope) for scope in places.scopes()]
        if not all(isinstance(x, sp.Expr) and x.is_number for x in found):
            raise _NotPlain
        roots = {x for x in nodes(*found) if x.is_Pow and not x.exp.is_Integer}
        if self._rounding and len(roots) > _MOST_EXACT_ROOTS:
            found = [x if x.is_Number else x.evalf(DIGITS) for x in found]
        if not all(x.is_Rational or x.is_Float for x in found):
            raise _NotPlain
        return np.array(list(map(to_flint, found)), object)

    def _integers(self, node: sp.Basic, places: Places) -> Any:
        if node in places.indices:
            return places.indices[node]
        distinct, which = places.distinct_for(node)
        found = [self._single.value(node, scope) for scope in distinct.scopes()]
        if not all(x.is_Integer for x in found):
            raise _NotPlain
        return np.array(list(map(int, found)), int)[which]

    def _holds(self, delta: sp.KroneckerDelta, places: Places) -> Any:
        return self._integers(delta.args[0], places) == self._integers(delta.args[1], places)

    def _product(self, node: sp.Mul, places: Places) -> Any:
        """Behind a delta that is 0, an entry may be out of range."""
        deltas = [factor for factor in node.args if isinstance(factor, sp.KroneckerDelta)]
        holds = [np.ones(places.length, bool), *(self._holds(x, places) for x in deltas)]
        live = np.flatnonzero(np.all(holds, axis=0))
        within, product = places(live), np.full(places.length, _ZERO)
        factors = (self._values(x, within) for x in node.args if x not in deltas)
        product[live] = reduce(mul, factors, next(factors, _ONE))
        product[product == _ZERO] = _ZERO  # as in SymPy, 0 times a decimal is exact
        return product

    def _summed(self, summand: sp.Expr, limits: tuple[Any, ...], places: Places) -> Any:
        if not (limits and places.length):
            return self._values(summand, places)
        index, *ends = limits[-1]
        first, last = (self._integers(end, places) for end in ends)
        counts = np.maximum(last - first + 1, 0)
        if counts.sum() > _MOST_TERMS and places.length > 1:
            halves = np.array_split(np.arange(places.length), 2)
            return np.concatenate([self._summed(summand, limits, places(x)) for x in halves])
        owners, starts = np.repeat(np.arange(places.length), counts), np.cumsum(counts) - counts
        inner = places(owners)
        inner.indices[index] = np.arange(len(owners)) + (first - starts)[owners]
        totals = np.full(places.length, _ZERO)
        terms = self._summed(summand, limits[:-1], inner)
        totals[counts > 0] = np.add.reduceat(terms, starts[counts > 0])
        return totals


def _in_sympy(compute: Callable[[], Any]) -> list[sp.Expr] | None:
    try:
        with flint.ctx.workprec(BITS):
            found = list(map(from_flint, compute()))
    except (_NotPlain, ZeroDivisionError):
        return None
    return None if any(x is sp.nan for x in found) else found
