"""Polynomials under sums of symbolic length: the coefficients that the calculus computes with.

`Terms.of` expands a SymPy expression, and `sums.to_expr` gives one back. In between, equal terms
merge and cancel, since each is in the normal form of `monomials`:

    Terms.of(w[k]) * Terms.of(delta(k, K))                  has the one term w[K] delta(k, K)
    (Terms.of(w[k]) * Terms.of(delta(k, K))).summed(k..K)   has the one term w[K]

Whatever is not a polynomial, such as 1 / (1 + x), is an opaque factor.
"""

from collections.abc import Callable, Iterable
from itertools import chain
from math import prod
from typing import TypeAlias

import sympy as sp

from ..expressions.families import is_spike_count
from ..expressions.indices import WHOLE_AXES, index_type
from ..expressions.named import name
from ..expressions.tree import Limits, bound_in, rename, symbols_in
from .monomials import Monomial, Renaming, normal, renamed, times

Number: TypeAlias = int | sp.Number
Reader: TypeAlias = "Callable[[sp.Expr], Terms | None]"
"""May take over any node of an expression, by giving its terms."""

_MAX_EXPANDED_POWER = 4
_UNIT = Monomial((), frozenset())


class Terms:
    """A sum of monomials with numeric coefficients. Instances are never changed."""

    __slots__ = ("items",)

    def __init__(self, items: Iterable[tuple[Monomial | None, Number]] = ()) -> None:
        merged: dict[Monomial, Number] = {}
        for monomial, number in items:
            if monomial is not None:
                merged[monomial] = merged[monomial] + number if monomial in merged else number
        self.items = {monomial: number for monomial, number in merged.items() if number}

    @staticmethod
    def of(expr: sp.Expr | int, reader: "Reader | None" = None) -> "Terms":
        """Expand `expr`."""
        expr = sp.sympify(expr)
        taken = reader(expr) if reader else None
        if taken is not None:
            return taken
        if expr is sp.S.One:
            return ONE  # a product with which takes no time
        if expr.is_Number:
            return Terms([(_UNIT, int(expr) if expr.is_Integer else expr)])
        if expr.is_Add:
            return Terms.add(Terms.of(term, reader) for term in expr.args)
        if expr.is_Mul:
            return prod((Terms.of(factor, reader) for factor in expr.args), start=ONE)
        if is_model_sum(expr):
            return _of_sum(expr, reader)
        base, power = expr.args if expr.is_Pow and expr.exp.is_Integer else (expr, 1)
        if 1 < power <= _MAX_EXPANDED_POWER:
            return prod([Terms.of(base, reader)] * int(power), start=ONE)
        return Terms([(normal((), [(without_binders(base), int(power))]), 1)])

    @staticmethod
    def add(parts: "Iterable[Terms]") -> "Terms":
        listed = [part for part in parts if part.items]
        if len(listed) <= 1:
            return listed[0] if listed else ZERO
        return Terms(chain.from_iterable(part.items.items() for part in listed))

    def __len__(self) -> int:
        return len(self.items)

    def __add__(self, other: "Terms") -> "Terms":
        return Terms.add((self, other))

    def __neg__(self) -> "Terms":
        return Terms((monomial, -number) for monomial, number in self.items.items())

    def __sub__(self, other: "Terms") -> "Terms":
        return self + -other

    def __mul__(self, other: "Terms") -> "Terms":
        if self is ONE or other is ONE:
            return other if self is ONE else self
        return Terms(
            (times(left, right), x * y)
            for left, x in self.items.items()
            for right, y in other.items.items()
        )

    def summed(self, bound: Limits) -> "Terms":
        """The sum over indices that are free so far."""
        if not bound:
            return self
        return Terms(
            (normal(bound + monomial.bound, monomial.factors), number)
            for monomial, number in self.items.items()
        )

    def renamed(self, mapping: Renaming) -> "Terms":
        """Replace free indices."""
        if not any(map(self.has, mapping)):
            return self
        return Terms(
            (normal(*renamed(monomial.bound, monomial.factors, mapping)), number)
            for monomial, number in self.items.items()
        )

    def has(self, index: sp.Basic) -> bool:
        return any(
            index in symbols_in(part)
            for monomial in self.items
            for part in (*(x for x, _ in monomial.factors), *(last for _, last in monomial.bound))
        )


ONE = Terms([(_UNIT, 1)])
ZERO = Terms()


def is_model_sum(expr: sp.Basic) -> bool:
    """Whether `expr` is a sum over all domains, all bands, or all spikes of a covariance."""
    return isinstance(expr, sp.Sum) and all(
        first == 1 and (last in WHOLE_AXES or is_spike_count(last))
        for _, first, last in expr.limits
    )


def _of_sum(total: sp.Sum, reader: "Reader | None") -> Terms:
    summand, limits = total.function, [(index, last) for index, _, last in total.limits]
    for position, (index, last) in enumerate(limits):  # innermost first
        if type(index) is not index_type(last):  # a user's own symbol learns its range
            typed = {index: index_type(last).fresh()}
            summand = rename(summand, typed)
            limits[: position + 1] = [
                (typed.get(i, i), rename(end, typed)) for i, end in limits[: position + 1]
            ]
    terms = Terms.of(summand, reader)
    for limit in limits:
        terms = terms.summed((limit,))
    return terms


def without_binders(factor: sp.Expr) -> sp.Expr:
    """Hide a sum behind a name, so that a factor shows no index but its free ones."""
    if bound_in(factor):
        return name("h", factor, minor=True)
    return factor
