"""Look for values of the parameters at which two results differ."""

from importlib import import_module
from random import Random
from typing import Any

import sympy as sp

from ..expressions.families import Member
from ..expressions.indices import N_SPIKES, ScalarParameter
from ..expressions.matrices import bilinear
from ..expressions.numbers import in_decimals
from ..expressions.roots import RUNTIME, Root
from ..expressions.tree import free_indices
from ..model.exact_values import ExactValues
from ..model.instantiation import Scope
from ..model.options import Layout
from ..model.scope import models_of, narrowest_layout
from ..refusal import Refusal

_TRIES = 40
_SPIKE_COUNTS = [(2, 1, 2), (1, 3), (3, 3, 3, 3), (0, 0), (1, 2, 0, 1, 2)]
_AGREEMENT = sp.Rational(1, 10**20)  # values have 50 digits
_AGREEMENT_IN_FLOATS = sp.Rational(1, 10**6)


class _RandomValues(ExactValues):
    """Rationals that some scenario has, and values of the right kind for a user's symbols."""

    def __init__(self, layout: Layout, random: Random) -> None:
        self._bands = 3 if layout.bulk == "general" else 1
        super().__init__(layout, sp.Integer(self._bands))
        self._random, self._drawn = random, dict[sp.Expr, sp.Expr]()
        self._ratios = random.choice([(0.1, 1), (5, 20), (0.2, 12)])  # both regimes, and a mixture

    def symbol(self, node: sp.Expr) -> sp.Expr:
        if isinstance(node, Member) and node.family.signature.features:
            return self._array(node)
        if isinstance(node, ScalarParameter) and self.layout.has_matrices:
            shared = self.layout.family("mu_bar")()
            return self(bilinear(shared, sp.S.One, shared))
        if isinstance(node, ScalarParameter):
            signal = self.layout.family("signal")
            return sum(self.symbol(signal(band + 1)) for band in range(self._bands))
        if node not in self._drawn:
            self._drawn[node] = (
                self._parameter(node) if isinstance(node, Member) else self._own(node)
            )
        return self._drawn[node]

    def _array(self, entry: Member) -> Any:
        """A vector, or a covariance that commutes with no other."""
        if entry not in self._drawn:
            features = entry.family.signature.features
            root = sp.Matrix(3, 3, lambda row, column: self._between(-1, 1) + int(row == column))
            entries = (root * root.T).tolist() if features == 2 else list(root[0, :])
            as_objects = import_module(f"{RUNTIME}.matrices").as_objects
            self._drawn[entry] = as_objects([entries], features)
        return self._drawn[entry]

    def _between(self, low: float, high: float) -> sp.Rational:
        return sp.Rational(self._random.randint(int(1009 * low), int(1009 * high)), 1009)

    def _parameter(self, entry: Member) -> sp.Expr:
        match entry.head:
            case head if head.endswith("_pooled"):
                raise Refusal("it follows from the other parameters")
            case "share":
                return sp.Rational(entry.indices[0], self._bands * (self._bands + 1) // 2)
            case "lam":  # in decreasing order, and often weak
                weak = self.layout.bulk == "white" and self._random.random() < 0.5
                return self._between(1, 1.2) * (1 if weak else 40) / 2 ** entry.indices[0]
            case "gamma_pos" | "gamma_neg":
                return self._between(*self._ratios)
            case "m" | "R" | "correlation":  # small enough for any such vectors to exist
                return self._between(-0.05, 0.05)
        return self._between(0.5, 2)

    def _own(self, symbol: sp.Expr) -> sp.Expr:
        size = (
            sp.Integer(self._random.randint(1, 6)) if symbol.is_integer else self._between(0.1, 4)
        )
        sign = 1 if symbol.is_nonnegative else -1 if symbol.is_nonpositive else None
        return size * (sign or self._random.choice([1, 1, -1, -20]))

    def root(self, node: Root, scope: Scope) -> sp.Expr:
        """Sums of products of several square roots would take SymPy seconds to evaluate."""
        value = super().root(node, scope)
        return value if value.is_Number else in_decimals(value)

    def taken(self, form: sp.Expr) -> sp.Expr:
        raise Refusal("a form has no value")

    def indices_for(self, expr: sp.Expr) -> dict[sp.Basic, int]:
        """Domains first, since a spike's range depends on its domain."""
        chosen: dict[sp.Basic, int] = {}
        for index, last in sorted(free_indices(expr).items(), key=lambda x: not x[1].is_Symbol):
            count = min(self.layout.spikes or ()) if last == N_SPIKES else self(last, chosen)
            chosen[index] = self._random.randint(1, max(int(count), 1))
        return chosen


def differ_somewhere(first: sp.Expr, second: sp.Expr) -> bool:
    """At a point where both hold. The points are the same on every call."""
    both, random = sp.Tuple(first, second), Random(0)
    listed = [model.spikes for model in models_of(both) if model.spikes]
    for attempt in range(_TRIES):
        layout = narrowest_layout(both, next(iter(listed), _SPIKE_COUNTS[attempt % 5]))
        if layout.has_matrices:
            layout = layout.with_spikes((0,) * int(layout.K))
        if layout.pool:
            layout = layout.with_spikes((max(layout.spikes or ()),) * int(layout.K))
        values = _RandomValues(layout, random)
        try:
            at = values.indices_for(both)
            x, y = (values(side, at).evalf(40) for side in both)
        except Refusal:
            continue
        are_real = all(side.is_Number and side.is_finite for side in (x, y))
        agreement = _AGREEMENT_IN_FLOATS if layout.has_matrices else _AGREEMENT
        if are_real and abs(x - y) > agreement * max(abs(x), abs(y), agreement**0.5):
            return True
    return False
