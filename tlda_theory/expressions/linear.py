"""The solution of a linear system, as a scalar that is solved only when it is needed."""

from functools import cached_property, lru_cache

import mpmath
import sympy as sp
from sympy.core.evalf import pure_complex

from .indices import DomainIndex, RowIndex
from .named import Named, name
from .numbers import DIGITS, solved_in_numbers
from .sympy_hooks import Implicit
from .tree import rename, summed

_LARGEST_BY_DETERMINANTS = 4
_ROW = RowIndex.called("n")


class Solve(Implicit):
    """(matrix, vector, position): that entry, from 1, of the x with matrix x = vector."""

    def __new__(cls, matrix: sp.MatrixBase, vector: sp.MatrixBase, position: sp.Expr) -> sp.Expr:
        self = super().__new__(cls, matrix, vector, sp.sympify(position))
        return self.body if _are_plain(vector) and _are_plain(matrix) else self

    @cached_property
    def closed_form(self) -> sp.Expr:
        matrix, vector, position = self.args
        if position.is_Integer and 1 <= position <= matrix.rows:
            return _solved(matrix, vector)[position - 1]
        solution = enumerate(_solved(matrix, vector), 1)
        return sp.Add(*(sp.KroneckerDelta(position, n) * entry for n, entry in solution))

    def _eval_derivative(self, symbol: sp.Basic) -> sp.Expr:
        """From A x = u: A x' = u' - A' x."""
        matrix, vector, position = self.args
        x = sp.ImmutableMatrix(solution(matrix, vector))
        change = vector.applyfunc(lambda entry: entry.diff(symbol))
        change -= matrix.applyfunc(lambda entry: entry.diff(symbol)) * x
        return Solve(matrix, change, position) if any(entry != 0 for entry in change) else sp.S.Zero


@lru_cache(maxsize=1 << 8)
def _are_plain(side: sp.MatrixBase) -> bool:
    """Whether its entries are real or complex numbers with nothing left to compute."""
    return all(entry.is_Number or pure_complex(entry) for entry in side)


@lru_cache(maxsize=1 << 8)
def _solved(matrix: sp.MatrixBase, vector: sp.MatrixBase) -> list[sp.Expr]:
    entries = matrix.flat() + vector.flat()
    if all(entry.is_Number for entry in entries):
        is_finite = all(entry.is_finite for entry in entries)
        return solved_in_numbers(matrix, vector) if is_finite else [sp.nan] * matrix.rows
    if _are_plain(matrix) and _are_plain(vector):
        return _by_mpmath(matrix, vector)
    if matrix.rows > _LARGEST_BY_DETERMINANTS:
        return list(matrix.LUsolve(vector, iszerofunc=lambda entry: entry == 0))
    tops, bottom = by_cramer(matrix.tolist(), list(vector))
    return [top / bottom for top in tops]


def _by_mpmath(matrix: sp.MatrixBase, vector: sp.MatrixBase) -> list[sp.Expr]:
    """SymPy would not multiply complex numbers out as it goes."""
    with mpmath.workdps(DIGITS):
        sides = (mpmath.matrix(x.evalf(DIGITS).tolist()) for x in (matrix, vector))
        try:
            return list(map(sp.sympify, mpmath.lu_solve(*sides)))
        except ZeroDivisionError:
            return [sp.nan] * matrix.rows


def by_cramer(matrix: list[list[sp.Expr]], vector: list[sp.Expr]) -> tuple[list[sp.Expr], sp.Expr]:
    """The numerators of the solution, and the determinant that they are divided by."""

    def with_vector(column: int) -> list[list[sp.Expr]]:
        return [[*row[:column], x, *row[column + 1 :]] for row, x in zip(matrix, vector)]

    return [_determinant(with_vector(n)) for n in range(len(vector))], _determinant(matrix)


def _determinant(matrix: list[list[sp.Expr]]) -> sp.Expr:
    """By Laplace's expansion. SymPy's own would also try to simplify."""
    if not matrix:
        return sp.S.One
    minors = ([[*row[:n], *row[n + 1 :]] for row in matrix[1:]] for n in range(len(matrix)))
    return sp.Add(*((-1) ** n * matrix[0][n] * _determinant(x) for n, x in enumerate(minors)))


def solution(matrix: sp.MatrixBase, vector: sp.MatrixBase, label: str = "z") -> list[sp.Expr]:
    """The x with matrix x = vector: written out for one or two unknowns, and otherwise named."""
    if matrix.rows <= 2:
        tops, bottom = by_cramer(matrix.tolist(), list(vector))
        return [top / bottom for top in tops]
    entry = Solve(sp.ImmutableMatrix(matrix), sp.ImmutableMatrix(vector), _ROW)
    entry = name(label, entry) if isinstance(entry, Solve) else entry
    return [rename(entry, {_ROW: sp.Integer(n)}) for n in range(1, matrix.rows + 1)]


ROW, COLUMN = (DomainIndex.called(letter, summed=True) for letter in ("n", "n2"))


class SolveOverDomains(Implicit):
    """(matrix, vector, position, K, row, column): the same for a system with a row a domain.

    The matrix is an entry in the indices `row` and `column`, and the vector one in `row`.
    """

    @property
    def variables(self) -> tuple[sp.Symbol, ...]:
        return self.args[4:]

    @cached_property
    def closed_form(self) -> sp.Expr | None:
        position, count = self.args[2:4]
        return Solve(*self.system(count), position) if count.is_Integer else None

    def system(self, count: int) -> tuple[sp.MatrixBase, sp.MatrixBase]:
        """The matrix and the vector, for `count` domains."""
        matrix, vector, _, _, row, column = self.args
        domains = [sp.Integer(n) for n in range(1, count + 1)]
        table = [[rename(matrix, {row: a, column: b}) for b in domains] for a in domains]
        right = [rename(vector, {row: a}) for a in domains]
        return sp.ImmutableMatrix(table), sp.ImmutableMatrix(right)

    def _eval_derivative(self, symbol: sp.Basic) -> sp.Expr:
        matrix, vector, position, count, row, column = self.args
        x = name("x", self.func(matrix, vector, other := DomainIndex.fresh(), *self.args[3:]))
        x = rename(x, {other: column}) if isinstance(x, Named) else x
        change = vector.diff(symbol) - summed(matrix.diff(symbol) * x, ((column, count),))
        if change == 0:
            return sp.S.Zero
        return self.func(matrix, name("h", change, minor=True), position, count, row, column)
