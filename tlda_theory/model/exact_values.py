"""Evaluate an expression to a number: exactly where it can be, and matrices in floats."""

from collections.abc import Sequence
from functools import lru_cache, reduce
from importlib import import_module
from typing import Any

import sympy as sp

from ..expressions.conditions import Invertible
from ..expressions.families import Member
from ..expressions.indices import ScalarParameter
from ..expressions.letters import Letter
from ..expressions.linear import Solve
from ..expressions.matrices import MatrixFunction, Rank, as_call, is_matrix
from ..expressions.matrix_root import MatrixKappa
from ..expressions.named import Definition, Named
from ..expressions.numbers import DIGITS, in_decimals
from ..expressions.roots import RUNTIME, Root, from_float, solved
from ..expressions.tree import is_random, nodes, size, symbols_in
from ..refusal import Refusal
from .instantiation import Scope, Unroller

_LONGEST_EXACT = 200  # symbols
_LONGEST_WITH_TWO_ROOTS = 20  # SymPy slows down greatly on longer ones
_MOST_CANCELLATION = 10**30


class ExactValues(Unroller):
    """Puts numbers for all parameters. A subclass gives those that are set, and takes limits.

    It gives a matrix or a vector as the runtime's routines take it: in an array of one object.
    """

    def _value(self, node: sp.Basic, scope: Scope) -> Any:
        is_computed = is_matrix(node) and not isinstance(node, Member | Named)
        if not (is_computed or isinstance(node, MatrixFunction)):
            return super()._value(node, scope)
        if isinstance(node, sp.Sum):
            return self.value(Unroller(self.layout).value(node, scope), frozenset())
        found = self._called(*as_call(node), scope)
        if isinstance(node, Rank):
            return sp.Rational(found[0]).limit_denominator(10**6)
        return found if is_matrix(node) else _finite(found[0])

    def _called(self, routine: str, arguments: Sequence[sp.Expr], scope: Scope) -> Any:
        values = (self.value(argument, scope) for argument in arguments)
        floats = (_as_float(x) if isinstance(x, sp.Expr) else x for x in values)
        return getattr(import_module(f"{RUNTIME}.matrices"), routine)(*floats)

    def parameter(self, entry: sp.Expr) -> sp.Expr:
        if isinstance(entry, Letter):
            return self.named(entry.family.definition, entry.indices)
        return self.symbol(entry) if isinstance(entry, Member | ScalarParameter) else entry

    def kept(self, definition: Definition, at: tuple[sp.Expr, ...], value: sp.Expr) -> sp.Expr:
        return _tidied(value) if isinstance(value, sp.Expr) else value

    def root(self, node: Root, scope: Scope) -> sp.Expr:
        if isinstance(node, MatrixKappa):
            system = sp.Tuple(*node.columns)
            key = (system, frozenset(pair for pair in scope if pair[0] in symbols_in(system)))
            if key not in self._known:
                self._known[key] = self._called(node.routine, node.columns, scope)[0]
            return _finite(self._known[key][node.position - 1])
        (band,), count = node.variables, self.value(node.n_bands, scope)
        bands = self._scopes(band, 1, count, scope)
        table = tuple(tuple(self.value(column, x) for x in bands) for column in node.columns)
        value = node.func(node.position, band, 1, *(column[0] for column in table))
        if count > 1 or isinstance(value, Root):
            value = solved(node.routine, table, DIGITS)[node.position - 1]
        value = _tidied(value) if value.has(sp.I) else value
        if not value.is_finite:
            raise Refusal(Invertible.reason)
        return value

    def solve(self, matrix: sp.MatrixBase, vector: sp.MatrixBase) -> Sequence[Any]:
        if is_random(matrix) or is_random(vector):
            return super().solve(matrix, vector)
        if not all(entry.is_Rational for entry in matrix.flat() + vector.flat()):
            matrix, vector = _of_decimals(matrix), _of_decimals(vector)
        found = [Solve(matrix, vector, position) for position in range(1, len(vector) + 1)]
        if not all(entry.is_number and entry.is_finite for entry in found):
            raise Refusal("an operator or a matrix that is inverted is singular in this scenario")
        return found


def _of_decimals(side: sp.MatrixBase) -> sp.MatrixBase:
    entries = [x if x.is_Float else x.evalf(DIGITS) for x in side.flat()]
    return sp.ImmutableMatrix(*side.shape, entries)


def _as_float(number: sp.Expr) -> complex:
    value = complex(number)
    return value if value.imag else value.real


def _finite(number: complex) -> sp.Expr:
    if (value := from_float(number)) is sp.nan:
        raise Refusal(Invertible.reason)
    return value


@lru_cache(maxsize=1 << 12)
def _tidied(value: sp.Expr) -> sp.Expr:
    """Keep irrational values short: as a + b sqrt(c) for one root, and as decimals if long."""
    if value.is_Number or not value.is_number:
        return value
    found = list(nodes(value))
    if any(node.is_Float or node is sp.I for node in found) or size(value) > _LONGEST_EXACT:
        return in_decimals(value)
    irrational = [x for x in found if x.is_Function or (x.is_Pow and not x.exp.is_Integer)]
    is_quadratic = [x.is_Pow and x.exp is sp.S.Half and x.base.is_Rational for x in irrational]
    if is_quadratic != [True] or any(node.is_NumberSymbol for node in found):
        is_short = len(irrational) <= 2 and size(value) <= _LONGEST_WITH_TWO_ROOTS
        return value if is_short else in_decimals(value)
    rational, multiple = _in_root(value, irrational[0])
    # Unless a and b sqrt(c) all but cancel, which would cost later conversions their digits.
    if rational * multiple < 0:
        norm = rational**2 - multiple**2 * irrational[0].base
        if rational**2 > _MOST_CANCELLATION * abs(norm):
            return (norm / (rational - multiple * irrational[0])).evalf(DIGITS)
    return rational + multiple * irrational[0]


def _in_root(value: sp.Expr, root: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """The rationals (a, b) with value = a + b root."""

    def times(x: tuple[Any, Any], y: tuple[Any, Any]) -> tuple[sp.Expr, sp.Expr]:
        return x[0] * y[0] + x[1] * y[1] * root.base, x[0] * y[1] + x[1] * y[0]

    if value.is_Rational or value == root:
        return (value, sp.S.Zero) if value.is_Rational else (sp.S.Zero, sp.S.One)
    if not value.is_Pow:
        pairs = [_in_root(part, root) for part in value.args]
        return reduce(times if value.is_Mul else lambda x, y: (x[0] + y[0], x[1] + y[1]), pairs)
    a, b = _in_root(value.base, root)
    norm = a**2 - b**2 * root.base
    return reduce(times, [(a, b) if value.exp > 0 else (a / norm, -b / norm)] * abs(value.exp))
