"""Evaluate an expression for given domains and spike counts: sums unroll and names resolve."""

from collections.abc import Mapping, Sequence
from functools import reduce
from operator import add, mul
from typing import Any

import sympy as sp

from ..expressions.conditions import Provided
from ..expressions.families import Member, is_spike_count
from ..expressions.indices import N_BANDS, N_POOLED, K, ScalarParameter
from ..expressions.linear import Solve, SolveOverDomains, solution
from ..expressions.named import Definition, Named, brief, definitions, room_for
from ..expressions.numbers import DIGITS, in_decimals
from ..expressions.roots import Root
from ..expressions.tree import is_random, product_of, rebuilt, rebuilt_sum, sum_of, symbols_in
from ..refusal import Refusal
from .definition import Model
from .forms import Form, Leaf, Limit, Plus, Scalar, Summed
from .options import Layout
from .scope import check_holds, narrowest_layout

_LONGEST_WRITTEN_OUT = 400

Scope = frozenset[tuple[sp.Basic, sp.Expr]]
"""The values of the indices of the enclosing sums and names."""


class Unroller:
    """Rebuilds an expression for a concrete layout. A subclass may give its leaves values."""

    def __init__(self, layout: Layout, n_bands: sp.Expr = N_BANDS) -> None:
        self.layout = layout
        self._counts = {K: layout.K, N_BANDS: n_bands, N_POOLED: layout.n_pooled}
        self._known: dict[tuple[sp.Basic, Scope], Any] = {}

    def __call__(self, expr: sp.Basic, indices: Mapping[sp.Basic, int] | None = None) -> Any:
        scope = frozenset((index, sp.sympify(n)) for index, n in (indices or {}).items())
        with room_for(*definitions(expr)):
            return self.value(expr, scope)

    def value(self, node: sp.Basic, scope: Scope) -> Any:
        if node.is_Number:
            return node
        if scope:  # indices that the node lacks do not matter, so more entries share its value
            present = symbols_in(node)
            scope = frozenset(pair for pair in scope if pair[0] in present)
        key = (node, scope)
        if key not in self._known:
            self._known[key] = self._value(node, scope)
        return self._known[key]

    def values(self, node: sp.Basic, scopes: list[Scope]) -> list[Any]:
        return [self.value(node, scope) for scope in scopes]

    def _value(self, node: sp.Basic, scope: Scope) -> Any:
        if node.is_Mul:
            return self._product(node, scope)
        if node.is_Add or node.is_Pow:
            return _combined(node.func, [self.value(part, scope) for part in node.args])
        match node:
            case Member():
                return self._member(node, self._indices(node, scope))
            case Named():
                return self.named(node.definition, self._indices(node, scope))
            case Leaf():
                at = self.layout.placed(node.name, node.slots, self._indices(node, scope))
                return node.func(self.layout, *at)
            case sp.Indexed():
                return self.symbol(node.base[self._indices(node, scope)])
            case ScalarParameter():
                self.layout.check_has(node.name)
                return self.parameter(self.layout.mu_norm2)
            case sp.Symbol():
                number = (self._counts | dict(scope)).get(node)
                return self.symbol(node) if number is None else number
            case sp.Sum() | sp.Product():
                return self._over_range(node, node.limits, scope)
            case Limit():
                return self.taken(self.value(node.args[0], scope))
            case Summed():
                return self._summed_form(node, scope)
            case sp.Piecewise():
                return self._piecewise(node, scope)
            case Solve() | SolveOverDomains():
                return self._solved(node, scope)
            case Root():
                return self.root(node, scope)
            case sp.MatrixBase():
                return node.applyfunc(lambda entry: self.value(entry, scope))
        parts = [self.value(part, scope) for part in node.args]
        if node.is_Relational and any(x.is_number and not x.is_extended_real for x in parts):
            return sp.true if isinstance(node, sp.Ne) and _differ(*parts) else sp.false
        return rebuilt(node, parts) if parts else node

    def _indices(self, node: Any, scope: Scope) -> tuple[sp.Expr, ...]:
        return tuple(self.value(index, scope) for index in node.indices)

    def _member(self, entry: Member, at: tuple[sp.Expr, ...]) -> Any:
        at = self.layout.placed(entry.head, entry.family.slots, at)
        if is_spike_count(entry):
            return self.layout.covariance_of(at[0]).spike_count
        return self.parameter(self.layout.family(entry.head)(*at))

    def named(self, definition: Definition, at: tuple[sp.Expr, ...]) -> Any:
        value = self.value(definition.body, frozenset(zip(definition.indices, at)))
        return self.kept(definition, at, value)

    def kept(self, definition: Definition, at: tuple[sp.Expr, ...], value: sp.Expr) -> sp.Expr:
        """What stands for a name, given the value of its body."""
        longest = 0 if isinstance(value, Root) else _LONGEST_WRITTEN_OUT
        return brief(value, definition.name, definition.latex_at(at, value), longest)

    def symbol(self, node: sp.Expr) -> Any:
        return node

    def parameter(self, entry: sp.Expr) -> Any:
        return entry

    def taken(self, form: sp.Expr) -> Any:
        return Limit(form)

    def root(self, node: Root, scope: Scope) -> Any:
        return node.func(*(self.value(part, scope) for part in node.args))

    def solve(self, matrix: sp.MatrixBase, vector: sp.MatrixBase) -> Sequence[Any]:
        if is_random(matrix) or is_random(vector):
            return [Solve(matrix, vector, position) for position in range(1, len(vector) + 1)]
        return solution(matrix, vector)

    def _product(self, node: sp.Mul, scope: Scope) -> Any:
        """Behind a delta that is 0, an entry may be out of range."""
        deltas = (factor for factor in node.args if isinstance(factor, sp.KroneckerDelta))
        if any(self.value(factor, scope) == 0 for factor in deltas):
            return sp.S.Zero
        return _combined(sp.Mul, [self.value(part, scope) for part in node.args])

    def _piecewise(self, node: sp.Piecewise, scope: Scope) -> Any:
        """A branch that is not taken may have no value."""
        undecided = []
        for value, test in node.args:
            verdict = self.value(test, scope)
            if verdict is not sp.false:
                undecided.append((self.value(value, scope), verdict))
            if verdict is sp.true:
                break
        if not undecided:
            tests = " or ".join(str(test) for _, test in node.args)
            raise Refusal(node.reason if isinstance(node, Provided) else f"it needs {tests}")
        return node.func(*undecided)

    def _scopes(self, index: sp.Symbol, first: int, last: int, scope: Scope) -> list[Scope]:
        outer = frozenset(pair for pair in scope if pair[0] != index)
        return [outer | {(index, sp.Integer(n))} for n in range(first, last + 1)]

    def _over_range(self, total: sp.Sum | sp.Product, limits: tuple[Any, ...], scope: Scope) -> Any:
        if not limits:
            return self.value(total.function, scope)
        index, first, last = limits[-1]
        first, last = self.value(first, scope), self.value(last, scope)
        if last == N_BANDS:
            summand = self._over_range(total, limits[:-1], scope)
            return rebuilt_sum(summand, sp.Tuple(index, first, last))
        if not (first.is_Integer and last.is_Integer):
            raise Refusal(f"cannot unroll a sum from {first} to {last}")
        inner = self._scopes(index, first, last, scope)
        operation = sp.Add if isinstance(total, sp.Sum) else sp.Mul
        return _combined(operation, [self._over_range(total, limits[:-1], x) for x in inner])

    def _summed_form(self, node: Summed, scope: Scope) -> Form:
        body, index, last = node.args
        inner = self._scopes(index, 1, self.value(last, scope), scope)
        model = Model.of(self.layout)
        zero = (model.mu[model.K] if node.is_vector else model.I) * 0
        return Plus(*(self.value(body, each) for each in inner)) if inner else zero

    def _solved(self, node: Solve | SolveOverDomains, scope: Scope) -> Any:
        matrix, vector, position, *over_domains = node.args
        system = sp.Tuple(matrix, vector)
        key = (system, frozenset(pair for pair in scope if pair[0] in symbols_in(system)))
        if key not in self._known:
            if over_domains:
                count, row, column = self.value(over_domains[0], scope), *node.variables
                rows = self._scopes(row, 1, count, scope)
                cells = [cell for x in rows for cell in self._scopes(column, 1, count, x)]
                matrix = sp.ImmutableMatrix(count, count, self.values(matrix, cells))
                vector = sp.ImmutableMatrix(self.values(vector, rows))
            else:
                matrix, vector = self.value(matrix, scope), self.value(vector, scope)
            self._known[key] = self.solve(matrix, vector)
        return self._known[key][self.value(position, scope) - 1]


def _differ(first: sp.Expr, second: sp.Expr) -> bool:
    gap = (first - second).evalf(DIGITS)
    return bool(gap.is_finite and gap != 0)


def _combined(operation: Any, parts: list[Any]) -> Any:
    """On plain numbers, arithmetic is many times faster than building an Add or a Mul."""
    if operation is sp.Pow:
        return sp.Pow(*parts)
    if any(part.is_Float for part in parts) and all(part.is_number for part in parts):
        parts = [part if part.is_Number else in_decimals(part) for part in parts]
    if parts and all(part.is_Number for part in parts):
        return reduce(add if operation is sp.Add else mul, parts)
    return sum_of(parts) if operation is sp.Add else product_of(parts)


def instantiate(
    expr: Scalar | Form, spikes: Sequence[int], at: Mapping[sp.Basic, int] | None = None
) -> sp.Expr | Form:
    """A form or a limit with symbolic K, for these numbers of spikes in each domain.

    `at` gives values to its free indices, as in `{k: 1, k2: 3}`.

    >>> m = Model()
    >>> instantiate(m.sum(lambda k: m.w[k] * m.r[k]), (2, 0, 1))
    2*w[1] + w[3]
    """
    expr = sp.sympify(expr)
    layout = narrowest_layout(expr, Model(spikes).layout.spikes or ())
    check_holds(expr, Model.of(layout).layout)
    return Unroller(layout)(expr, at)
