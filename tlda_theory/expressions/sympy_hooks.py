"""Nodes that stand for an expression which is not among their arguments."""

from typing import Any

import sympy as sp
from sympy.printing.printer import Printer


class PrintsAsCode:
    """`lambdify` and SymPy's other code printers print `as_code()` in this node's place."""

    def as_code(self) -> sp.Basic:
        raise NotImplementedError

    def _code(self, printer: Printer, *unused: Any, **settings: Any) -> str:
        return f"({printer._print(self.as_code())})"

    _pythoncode = _numpycode = _mpmathcode = _lambdacode = _cupycode = _jaxcode = _code
    _ccode = _cxxcode = _fcode = _rcode = _julia = _octave = _javascript = _mcode = _code


class StandIn(PrintsAsCode, sp.Expr):
    """A function of its arguments, whose value is `body`.

    The arguments are all that the body depends on, so `has`, `subs` and `xreplace` need no help.
    SymPy's other algorithms ask each node through a hook, and here each hook asks the body.
    """

    is_commutative = True

    @property
    def body(self) -> sp.Expr:
        """What this node stands for."""
        raise NotImplementedError

    def as_code(self) -> sp.Basic:
        return self.body

    def doit(self, **hints: Any) -> sp.Expr:
        return self.body.doit(**hints)

    def _eval_derivative(self, symbol: sp.Basic) -> sp.Expr:
        return self.body.diff(symbol)

    def _rewrite(self, pattern: Any, rule: Any, method: str, **hints: Any) -> sp.Basic:
        """`solve` and `limit` rewrite a function that they do not know."""
        return self.body._rewrite(pattern, rule, method, **hints)

    def _eval_as_leading_term(self, x: sp.Symbol, logx: Any, cdir: Any) -> sp.Expr:
        return self.body.as_leading_term(x, logx=logx, cdir=cdir)

    def _eval_nseries(self, x: sp.Symbol, n: int, logx: Any, cdir: Any = 0) -> sp.Expr:
        return self.body._eval_nseries(x, n, logx, cdir) if self.has(x) else self

    def _eval_is_meromorphic(self, x: sp.Symbol, a: sp.Expr) -> bool | None:
        return self.body._eval_is_meromorphic(x, a) if self.has(x) else True

    def _eval_evalf(self, prec: int) -> sp.Expr | None:
        return self.body._eval_evalf(prec) if self.is_number else None


class Implicit(StandIn):
    """A number that is defined by equations. It has a `body` only where they can be solved."""

    is_Function = True

    @property
    def closed_form(self) -> sp.Expr | None:
        raise NotImplementedError

    @property
    def body(self) -> sp.Expr:
        if self.closed_form is None:
            raise NotImplementedError(
                f"{self} has no closed form, so SymPy cannot work on it. `diff`, `limit_value` "
                "and `to_numpy` can"
            )
        return self.closed_form

    @property
    def variables(self) -> tuple[sp.Symbol, ...]:
        """The indices that this node binds."""
        return ()

    @property
    def free_symbols(self) -> set[sp.Basic]:
        found = set().union(*(argument.free_symbols for argument in self.args))
        return {symbol for symbol in found if symbol.free_symbols.isdisjoint(self.variables)}

    @property
    def is_number(self) -> bool:
        return not self.free_symbols

    def as_numer_denom(self) -> tuple[sp.Expr, sp.Expr]:
        return (self, sp.S.One) if self.closed_form is None else self.body.as_numer_denom()

    def doit(self, **hints: Any) -> sp.Expr:
        if self.closed_form is None:
            return self.func(*(argument.doit(**hints) for argument in self.args))
        return self.closed_form.doit(**hints)

    def _rewrite(self, pattern: Any, rule: Any, method: str, **hints: Any) -> sp.Basic:
        if self.closed_form is None and not self.has(hints.get("limitvar")):
            return self
        return super()._rewrite(pattern, rule, method, **hints)

    def _eval_is_meromorphic(self, x: sp.Symbol, a: sp.Expr) -> bool | None:
        return None if self.has(x) else True


def superscript(exp: str | None) -> str:
    """SymPy's LaTeX printer leaves a function to print its own power."""
    return "" if exp is None else f"^{{{exp}}}"
