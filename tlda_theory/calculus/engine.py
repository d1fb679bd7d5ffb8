"""Reads a form from right to left, and reduces it to inner products of basic directions.

For mu_bar' Sigma_hat mu_hat, the vector mu_hat becomes mu_bar + delta + two noises. Each projector
in Sigma_hat adds a multiple of its g. The inner product with mu_bar is then a sum of the known
limits in `geometry`.
"""

from functools import lru_cache

import sympy as sp

from ..expressions.functions import Phi
from ..expressions.indices import BASE_BAND, band
from ..expressions.linear import Solve, SolveOverDomains
from ..expressions.named import Named, name
from ..expressions.tree import is_random, rebuilt
from ..model.atoms import Banded, SampleCovariance, TrueCovariance
from ..model.forms import (
    Form,
    Identity,
    Inner,
    Inverse,
    Leaf,
    Outer,
    Plus,
    Product,
    PseudoInverse,
    Scaled,
    Summed,
)
from ..model.options import Layout
from ..refusal import Refusal
from ..simplification.sums import to_expr
from ..simplification.terms import ONE, Terms, is_model_sum
from . import geometry, rules
from .chains import Factor, Linear, diagonal
from .dimension import has_dimension, without_dimension
from .geometry import Pairing
from .inverse import Action, inverse_action, pseudo_inverse_action
from .vectors import Combination, Direction
from .words import word_limit
from .workspace import Workspace

CONTINUOUS = (
    *(sp.exp, sp.log, sp.Abs, sp.re, sp.im, sp.conjugate, sp.Max, sp.Min, Phi, sp.erf, sp.erfc),
    *(sp.sin, sp.cos, sp.tan, sp.atan, sp.asin, sp.acos, sp.sinh, sp.cosh, sp.tanh, sp.asinh),
)
"""Functions that are continuous wherever they are real and finite."""


class Calculus(Workspace):
    """One derivation."""

    def __init__(
        self, layout: Layout, naming: bool, regimes: dict[sp.Expr, int] | None = None
    ) -> None:
        super().__init__(layout, naming, regimes)
        self._vectors: dict[Form, Combination] = {}
        self._inverses: dict[Form, Action] = {}
        self._scalars: dict[sp.Expr, Terms] = {}
        self._products: dict[tuple[Direction, Direction], Pairing] = {}

    def expression(self, expr: sp.Basic) -> sp.Basic:
        """`expr` with each inner product reduced, keeping the functions around them."""
        if not is_random(expr):
            return expr
        if isinstance(expr, sp.MatrixBase):
            return expr.applyfunc(self.expression)
        if has_dimension(expr):
            return self.expression(self.bounded(expr))
        if isinstance(expr, Named):
            return self.named(expr)
        if _is_linear(expr):
            return to_expr(self.scalar(expr))
        if isinstance(expr, Solve | SolveOverDomains):
            return expr.func(*map(self._system, expr.args))
        if not (expr.is_Mul or expr.is_Pow or isinstance(expr, CONTINUOUS)):
            raise Refusal(
                f"{type(expr).__name__} in {expr} is not known to be continuous, so the limit "
                "of its argument does not decide its own"
            )
        parts = [self.expression(part) for part in expr.args]
        if not expr.is_Mul:
            self.trail.used(rules.CONTINUITY)
            # Dividing by a form that tends to 0 has no rule, even if the zero then cancels.
            if isinstance(expr, sp.log) or (expr.is_Pow and not expr.exp.is_positive):
                self.require_nonzero(parts[0], expr)
        return expr.func(*parts)

    def bounded(self, expr: sp.Expr) -> sp.Expr:
        """`expr` with no trace or p in sight."""
        return without_dimension(self, expr)

    def named(self, entry: Named) -> sp.Expr:
        return self.expression(entry.body)

    def scalar(self, expr: sp.Expr) -> Terms:
        if expr not in self._scalars:
            if {sp.zoo, sp.nan} & set(sp.Mul.make_args(expr)):
                raise Refusal(f"the coefficient {expr} divides by zero")
            bounded = self.bounded(expr) if has_dimension(expr) else expr
            self._scalars[expr] = Terms.of(bounded, self.reduced)
        return self._scalars[expr]

    def reduced(self, node: sp.Expr) -> Terms | None:
        """The terms of a random node; None for a node that only needs expanding."""
        if isinstance(node, Inner):
            if node not in self.trail.products:
                left, right = (self.vector(side).mapped(self.shortened) for side in node.args)
                self.trail.products[node] = left, right, self.inner(left, right)
            return self.trail.products[node][2]
        if node.is_Add or not is_random(node):
            return None
        if node.is_Mul:
            product = ONE
            for factor in node.args:
                product = self.times(product, self.shortened(self.scalar(factor)))
            return product
        if isinstance(node, sp.Sum) and not is_model_sum(node):
            return Terms.of(rebuilt(node, [self.expression(node.function), *node.limits]))
        return None if isinstance(node, sp.Sum) else Terms.of(self.expression(node))

    def vector(self, form: Form) -> Combination:
        if form not in self._vectors:
            self._vectors[form] = self.apply(form, Combination())
        return self._vectors[form]

    def apply(self, form: Form, vector: Combination) -> Combination:
        """An operator times `vector`. A `form` that is itself a vector ignores `vector`."""

        def of(part: Form, to: Combination = vector) -> Combination:
            return self.vector(part) if part.is_vector else self.apply(part, to)

        if (written := self.expansion(form)) is not None:
            return of(written)
        match form:
            case Plus():
                return Combination.add(map(of, form.args)).with_complements()
            case Scaled():
                return self.scaled(self.scalar(form.args[0]), of(form.args[1]))
            case Summed():
                body, index, last = form.args
                return of(body).summed(((index, last),))
            case Product():
                for factor in reversed(form.args):
                    vector = of(factor, vector).mapped(self.shortened)
                    vector = vector.gathered() if self.layout.has_matrices else vector
                return vector
            case Outer():
                column, row = map(self.vector, form.args)
                return self.scaled(self.inner(row, vector), column)
            case Inverse() | PseudoInverse():
                return self._inverse(form)(vector)
            case Identity():
                return vector
            case Banded():
                return vector.under(diagonal(form.args[1]))
            case TrueCovariance():
                return vector.under(diagonal(form.covariance.level))
            case SampleCovariance():
                return vector.under(Factor(Linear.of({form.covariance.label: sp.S.One})))
        assert isinstance(form, Leaf)
        return Combination.of(form)

    def expansion(self, form: Form) -> Form | None:
        written = _expansion(form) if isinstance(form, Leaf | Inverse) else None
        if written is not None:
            self.trail.used(rules.EXPAND, form)
        return written

    def inner(self, left: Combination, right: Combination) -> Terms:
        rights = right.opened()
        total = []
        for left_bound, x, weight in left.opened():
            spread, based = [], []
            for bound, y, coefficient in rights:
                product = self.product(x, y)
                if product.spread:
                    spread.append(self.times(product.spread, coefficient).summed(bound))
                if product.based:
                    based.append(
                        self.times(product.based, self._in_base(coefficient)).summed(bound)
                    )
            if not (spread or based):
                continue
            row = self.times(self._in_base(weight), Terms.add(based))
            if spread:
                row += geometry.over_bands(self.layout, self.times(weight, Terms.add(spread)))
            total.append(row.summed(left_bound))
        return Terms.add(total)

    def product(self, x: Direction, y: Direction) -> Pairing:
        if (found := self._products.get((x, y))) is None:
            found = self._products[x, y] = word_limit(self, x, y)
        return found

    def _in_base(self, coefficient: Terms) -> Terms:
        has_bands = self.layout.bulk == "general"
        return coefficient.renamed({band: BASE_BAND}) if has_bands else coefficient

    def _inverse(self, form: Form) -> Action:
        if form not in self._inverses:
            action = inverse_action if isinstance(form, Inverse) else pseudo_inverse_action
            self._inverses[form] = action(self, form)
        return self._inverses[form]

    def _system(self, part: sp.Basic) -> sp.Basic:
        if isinstance(part, sp.MatrixBase):
            return self.expression(part)
        return name("h", self.expression(part)) if is_random(part) else part


@lru_cache(maxsize=1 << 12)
def _expansion(form: Form) -> Form | None:
    return form.expansion()


def _is_linear(expr: sp.Basic) -> bool:
    """Whether `expr` is best read expanded. A product of several forms stays a product."""
    if expr.is_Mul:
        random = [factor for factor in expr.args if is_random(factor)]
        return len(random) == 1 and _is_linear(random[0])
    return isinstance(expr, Inner | sp.Add | sp.Sum)
