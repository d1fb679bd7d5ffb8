"""What the parameters must satisfy for a limit to hold, as a factor that travels with it.

The factor is a Piecewise with one branch: 1 where the condition holds, and undefined elsewhere.

    mu_norm2 / (sigma2 * (1 - gamma)) * Piecewise((1, gamma < 1))
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar

import sympy as sp
from sympy.printing.printer import Printer

from .functions import Indicator
from .indices import SpikeIndex, index_type
from .named import may_be_complex, name, transformed
from .sympy_hooks import PrintsAsCode, StandIn
from .tree import free_indices, summed, with_readable_indices


class Provided(PrintsAsCode, sp.Piecewise):
    """A value, provided that a test holds. A subclass says why it must."""

    reason: ClassVar[str] = "a condition of the result fails"

    @property
    def test(self) -> sp.Basic:
        return self.args[0].cond

    def _near_zero(self, x: sp.Symbol, direction: Any) -> sp.Expr:
        """The same just beside x = 0, where each comparison is decided by its leading term."""

        def decided(node: sp.Basic) -> sp.Basic:
            if not (node.is_Relational and node.has(x)):
                return node
            gap = (node.lhs - node.rhs).subs(x, -x if direction == -1 else x)
            return node.func(gap.leadterm(x, cdir=1)[0], 0)

        return self.func((self.args[0].expr, transformed(self.test, decided)))

    def _eval_as_leading_term(self, x: sp.Symbol, logx: Any, cdir: Any) -> sp.Expr:
        return self._near_zero(x, cdir)

    def _eval_nseries(self, x: sp.Symbol, n: int, logx: Any, cdir: Any = 0) -> sp.Expr:
        return self._near_zero(x, cdir)

    def _eval_rewrite_as_tractable(self, *args: Any, limitvar: Any = None, **hints: Any) -> sp.Expr:
        if limitvar is None or not self.has(limitvar):
            return self
        inverted = self.subs(limitvar, 1 / limitvar)
        return inverted._near_zero(limitvar, 1) if isinstance(inverted, Provided) else inverted

    def _eval_derivative(self, symbol: sp.Basic) -> sp.Expr:
        value = self.args[0].expr
        return sp.S.Zero if value.is_number else self.func((value.diff(symbol), self.test))

    def as_code(self) -> sp.Expr:
        return sp.Piecewise(self.args[0], (sp.nan, True))

    def _eval_is_meromorphic(self, x: sp.Symbol, a: sp.Expr) -> bool | None:
        return None if self.has(x) else True

    def _eval_is_zero(self) -> None:
        """Undecided, so that SymPy does not replace a zero that has a condition by a plain one."""

    _eval_is_extended_positive = _eval_is_extended_negative = _eval_is_zero
    _eval_is_extended_nonnegative = _eval_is_extended_nonpositive = _eval_is_zero
    _eval_is_positive = _eval_is_negative = _eval_is_nonzero = _eval_is_even = _eval_is_zero
    _eval_is_nonnegative = _eval_is_nonpositive = _eval_is_extended_nonzero = _eval_is_zero

    def _eval_simplify(self, **options: Any) -> sp.Expr:
        return self

    def _latex(self, printer: Printer) -> str:
        value, test = map(printer._print, self.args[0])
        return rf"\left[{value} \text{{ if }} {test}\right]"

    def _pretty(self, printer: Printer) -> Any:
        return printer._print_Piecewise(self)

    def _sympystr(self, printer: Printer) -> str:
        return f"Piecewise({printer._print(self.args[0])})"


class Invertible(Provided):
    reason = (
        "an operator that is inverted is singular. (S + rho I)^-1 needs rho > 0, or -rho outside "
        "the spectrum of S, and S is singular for gamma >= 1, or if its Sigma is"
    )


class NonZero(Provided):
    reason = "a denominator tends to 0, so the limit is infinite or random"


class OutsideBulk(Provided):
    reason = (
        "a spike lies within the range of the bands' levels, so its outlier is not at an end of "
        "the spectrum, and it has no P_hat, a or theta"
    )


class Supercritical(Provided):
    reason = (
        "a spike is at or below its threshold, where its eigenvector does not fluctuate like "
        "p^(-1/2), so there is no second-order expansion"
    )


class Untied(Provided):
    reason = "two pooled outliers coincide, so only the sum of their projectors has a limit"


class PositiveSignal(Provided):
    reason = (
        "the rule's signal is not positive, so with unequal priors no intercept is best: every "
        "one does worse than always naming the likelier class"
    )


class Smooth(Provided):
    reason = "a function has a kink at the limit, so there is no second-order expansion"


class WhereReal(StandIn):
    """(gap, shift, scale): a gap that must be positive if shift / scale is real, and otherwise 1.

    A spectrum is real, so a resolvent at any other point needs no condition.
    """

    def __new__(cls, *args: sp.Expr) -> sp.Expr:
        gap, shift, scale = map(sp.sympify, args)
        if not may_be_complex(shift, scale):
            return gap
        if shift.is_number and scale.is_number:
            ratio = (shift * sp.conjugate(scale)).expand()
            return sp.re(gap / scale**2) if ratio.is_real and scale != 0 else sp.S.One
        return super().__new__(cls, gap, shift, scale)

    @property
    def body(self) -> sp.Expr:
        return self.args[0]

    def in_parts(self) -> sp.Expr:
        """The same, for code that runs on complex numbers."""
        gap, shift, scale = self.args
        turned = sp.conjugate(scale, evaluate=False)
        is_real = sp.Eq(sp.im(shift * turned, evaluate=False), 0, evaluate=False)
        real_gap = sp.re(gap * turned**2, evaluate=False)
        return sp.Piecewise((1, sp.Eq(scale, 0)), (real_gap, is_real), (1, True), evaluate=False)

    def doit(self, **hints: Any) -> sp.Expr:
        return self.func(*(argument.doit(**hints) for argument in self.args))

    def _sympystr(self, printer: Printer) -> str:
        return str(printer._print(self.body))

    _latex = _sympystr

    def _pretty(self, printer: Printer) -> Any:
        return printer._print(self.body)


@dataclass(frozen=True)
class Condition:
    """Something that the parameters must satisfy for a limit to hold."""

    test: sp.Basic
    kind: type[Provided]
    subject: object
    """The factor of the form that needs it."""
    denominator: sp.Expr | None = None
    """A result that divides by this, or holds this root, is undefined anyway where `test` fails."""

    @property
    def reason(self) -> str:
        return f"{self.subject}: {self.kind.reason}"


def for_all(test: sp.Basic, free: Iterable[sp.Symbol]) -> sp.Basic:
    """`test` at every value of those of its indices that are not `free`: no value fails it."""
    # SymPy would try to merge cases within a test into the Piecewise that it guards.
    test = transformed(test, lambda x: name("h", x) if isinstance(x, sp.Piecewise) else x)
    ranges = free_indices(test)
    limits = [(index, last) for index, last in ranges.items() if index not in free]
    if not limits:
        return test
    limits.sort(key=lambda limit: index_type(limit[1]) is SpikeIndex)
    failures = summed(*with_readable_indices(Indicator(sp.Not(test)), tuple(limits)))
    return sp.Eq(failures, 0, evaluate=False)


def provided(value: sp.Expr, guards: Iterable[sp.Expr]) -> sp.Expr:
    """`value` times each of the guards. A zero keeps them too."""
    guards = [guard for guard in dict.fromkeys(guards) if guard != 1]
    if value == 0 and guards and isinstance(guards[0], Provided):
        value, guards = guards[0].func((0, guards[0].test)), guards[1:]
    return sp.Mul(value, *guards)


def unguarded(result: sp.Expr) -> tuple[sp.Expr, list[sp.Expr]]:
    """A result's value, and the factors that carry its conditions."""
    factors = sp.Mul.make_args(result)
    guards = [x.func((1, x.test)) for x in factors if isinstance(x, Provided)]
    values = (x.args[0].expr if isinstance(x, Provided) else x for x in factors)
    return (sp.Mul(*values) if guards else result), guards
