"""SymPy's fractions and decimals as python-flint's, whose arithmetic is many times faster."""

from functools import lru_cache
from typing import Any

import flint
import sympy as sp

DIGITS = 50
BITS = 4 * DIGITS
"""The precision to give python-flint, with some bits to spare."""


def to_flint(number: sp.Number) -> Any:
    return flint.fmpq(number.p, number.q) if number.is_Rational else flint.arb(number)


def from_flint(number: Any) -> sp.Expr:
    if isinstance(number, flint.fmpq):
        return sp.Rational(int(number.p), int(number.q))
    if not number.is_finite():
        return sp.nan
    mantissa, exponent = map(int, number.mid().man_exp())
    return sp.Float(mantissa, DIGITS) * sp.Integer(2) ** exponent


def solved_in_numbers(matrix: sp.MatrixBase, vector: sp.MatrixBase) -> list[sp.Expr]:
    """The x with matrix x = vector: exact if they are, and NaN if the matrix is singular."""
    is_exact = all(x.is_Rational for x in matrix.flat() + vector.flat())
    kind: Any = flint.fmpq_mat if is_exact else flint.arb_mat
    with flint.ctx.workprec(BITS):
        left, right = (kind(*x.shape, list(map(to_flint, x.flat()))) for x in (matrix, vector))
        try:
            return list(map(from_flint, left.solve(right).entries()))
        except ZeroDivisionError:
            return [sp.nan] * matrix.rows


def in_decimals(number: sp.Expr) -> sp.Expr:
    """As `evalf`, which would evaluate a part again wherever it stands, and at each depth."""
    return _with_spare_digits(number).evalf(DIGITS)


@lru_cache(maxsize=1 << 12)
def _with_spare_digits(number: sp.Expr) -> sp.Expr:
    if number.is_Add or number.is_Mul:
        number = number.func(*map(_with_spare_digits, number.args))
    elif number.is_Pow:
        number = _with_spare_digits(number.base) ** number.exp
    return number.evalf(3 * DIGITS)  # sums may cancel as much as `evalf` allows for
