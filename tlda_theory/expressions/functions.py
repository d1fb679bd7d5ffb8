"""Two functions that SymPy lacks."""

from typing import Any

import mpmath
import sympy as sp
from sympy.printing.printer import Printer

from .sympy_hooks import PrintsAsCode


class Phi(PrintsAsCode, sp.Function):
    """The standard normal distribution function. Unlike `1 + erf`, it is exact in the far tail.

    >>> Phi(0), Phi(-sp.oo), round(float(Phi(-1)), 4)
    (1/2, 0, 0.1587)
    """

    @classmethod
    def eval(cls, x: sp.Expr) -> sp.Expr | None:
        known = {sp.S.Zero: sp.S.Half, sp.oo: sp.S.One, -sp.oo: sp.S.Zero}
        return sp.nan if x in (sp.nan, sp.zoo) else known.get(x)

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return sp.exp(-(self.args[0] ** 2) / 2) / sp.sqrt(2 * sp.pi)

    def inverse(self, argindex: int = 1) -> Any:
        return lambda probability: sp.sqrt(2) * sp.erfinv(2 * probability - 1)

    def as_code(self) -> sp.Expr:
        return sp.erfc(-self.args[0] / sp.sqrt(2), evaluate=False) / 2

    def _eval_rewrite(self, rule: Any, args: tuple[sp.Expr, ...], **hints: Any) -> sp.Expr | None:
        if rule in (sp.erf, sp.erfc, "tractable"):
            return (sp.erfc(-args[0] / sp.sqrt(2)) / 2).rewrite(rule, **hints)
        return None

    def _eval_as_leading_term(self, x: sp.Symbol, logx: Any, cdir: Any) -> sp.Expr:
        value = self.func(self.args[0].limit(x, 0, "-" if cdir == -1 else "+"))
        if value.is_zero:
            raise sp.PoleError("Phi falls faster than any power")
        return value

    def _eval_is_positive(self) -> bool | None:
        return self.args[0].is_real or None

    def _eval_mpmath(self) -> tuple[Any, tuple[sp.Expr, ...]]:
        return mpmath.ncdf, self.args

    def _latex(self, printer: Printer, exp: str | None = None) -> str:
        text = rf"\Phi\left({printer._print(self.args[0])}\right)"
        return text if exp is None else f"{text}^{{{exp}}}"


class Indicator(PrintsAsCode, sp.Expr):
    """1 if its condition holds, and otherwise 0. Unlike a Piecewise, it stays inside a sum."""

    is_commutative = True
    is_nonnegative = True

    def __new__(cls, condition: sp.Basic) -> sp.Expr:
        known = {sp.true: sp.S.One, sp.false: sp.S.Zero}
        return known[condition] if condition in known else super().__new__(cls, condition)

    def as_code(self) -> sp.Expr:
        return sp.Piecewise((1, self.args[0]), (0, True))

    def _eval_derivative(self, symbol: sp.Basic) -> sp.Expr:
        return sp.S.Zero

    def _latex(self, printer: Printer) -> str:
        return rf"\mathbf{{1}}_{{\{{{printer._print(self.args[0])}\}}}}"
