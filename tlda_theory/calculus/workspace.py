"""What one derivation has found so far, and the arithmetic that keeps its formulas short."""

import gc
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import sympy as sp

from ..expressions.conditions import Condition, NonZero, Provided
from ..expressions.linear import Solve
from ..expressions.named import Named, name
from ..model.forms import Form, Inner
from ..model.options import Layout
from ..refusal import Refusal
from ..simplification.sums import to_expr
from ..simplification.terms import Terms
from .rules import Rule
from .vectors import Combination

_PLAIN_BUDGET = 2500  # products of terms, beyond which a formula is too long to write in full


class TooLong(Exception):
    """Written out in full, the limit would be unreadable; start again and name intermediates."""


@contextmanager
def collector_paused() -> Iterator[None]:
    """A derivation makes many objects and few cycles, so looking for those only takes its time."""
    was_running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_running:
            gc.enable()


@dataclass
class Trail:
    """What a derivation used and found, in order."""

    rules: dict[Rule, dict[Any, None]] = field(default_factory=dict)
    products: dict[Inner, tuple[Combination, Combination, Terms]] = field(default_factory=dict)
    conditions: dict[Condition, None] = field(default_factory=dict)
    regimes: dict[sp.Expr, set[sp.Expr]] = field(default_factory=dict)
    """The indicator that a sum under a pseudo-inverse is singular, with the samples in that sum."""

    def used(self, rule: Rule, *subjects: Any) -> None:
        self.rules.setdefault(rule, {}).update(dict.fromkeys(subjects))


class Workspace(ABC):
    """With `naming`, every coefficient that is a sum gets a name. `regimes` decides indicators."""

    def __init__(
        self, layout: Layout, naming: bool, regimes: dict[sp.Expr, int] | None = None
    ) -> None:
        self.layout, self.naming, self.regimes = layout, naming, regimes or {}
        self.trail = Trail()
        self.images: dict[object, Combination] = {}
        """Basic vectors under the equivalents of chains."""
        self._work = 0

    @abstractmethod
    def scalar(self, expr: sp.Expr) -> Terms:
        """The limit of a scalar."""

    @abstractmethod
    def vector(self, form: Form) -> Combination:
        """A vector in the basic directions."""

    @abstractmethod
    def apply(self, form: Form, vector: Combination) -> Combination:
        """An operator times a vector."""

    @abstractmethod
    def inner(self, left: Combination, right: Combination) -> Terms:
        """The limit of an inner product."""

    def times(self, left: Terms, right: Terms) -> Terms:
        if not self.naming:
            depth = max((len(monomial.bound) for monomial in right.items), default=0)
            self._work += len(left) * len(right) * (1 + depth)
            self.expect(0)
        return left * right

    def expect(self, products: int) -> None:
        """Give up writing in full now, if this many more products would be too many."""
        if not self.naming and self._work + products > _PLAIN_BUDGET:
            raise TooLong

    def scaled(self, factor: Terms, vector: Combination) -> Combination:
        return vector.mapped(lambda coefficient: self.times(factor, coefficient))

    def shortened(self, terms: Terms) -> Terms:
        if not self.naming or len(terms) < 2:
            return terms
        return Terms.of(name("h", to_expr(terms), minor=True))

    def reciprocal(self, value: sp.Expr) -> sp.Expr:
        self.require_nonzero(value, value)
        return 1 / value

    def require_nonzero(
        self,
        value: sp.Expr,
        subject: object,
        kind: type[Provided] = NonZero,
        is_divided_by: bool = True,
    ) -> None:
        if _hides_its_sign(value) or value.is_zero is not False:
            test = sp.false if value == 0 else sp.Ne(value, 0, evaluate=False)
            self.require(test, kind, subject, denominator=value if is_divided_by else None)

    def require(
        self,
        test: sp.Basic,
        kind: type[Provided],
        subject: sp.Basic,
        denominator: sp.Expr | None = None,
    ) -> None:
        condition = Condition(test, kind, subject, denominator)
        if test is sp.false:
            raise Refusal(condition.reason)
        if test is not sp.true:
            self.trail.conditions[condition] = None


def _hides_its_sign(value: sp.Expr) -> bool:
    """SymPy knows nothing of a name or a solution, and would take long to find that out."""
    if value.is_Add or value.is_Mul:
        return any(map(_hides_its_sign, value.args))
    return isinstance(value, Named | Solve)
