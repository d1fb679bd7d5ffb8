"""A form, exactly, as a function of a few kinds of statistic of the sample.

This is the calculus with no limit taken: where it would use the limit of an inner product of basic
vectors, it keeps a symbol for that inner product.
"""

from typing import ClassVar

import sympy as sp

from ..calculus import geometry
from ..calculus.chains import Chain, Role
from ..calculus.dimension import with_exact_traces
from ..calculus.engine import Calculus
from ..calculus.geometry import Pairing, Probe
from ..calculus.vectors import Combination, Direction
from ..calculus.words import beside_own_eigenvector
from ..expressions.named import all_nodes
from ..expressions.tree import nodes, outline
from ..model.atoms import (
    EstimatedDifference,
    SampleColumn,
    SampleDirection,
    SampleRow,
    SharedSignal,
)
from ..model.forms import Dimension, Form, Leaf
from ..model.options import Covariance
from ..refusal import Refusal
from ..simplification.sums import to_expr
from ..simplification.terms import ZERO, Terms
from . import resolvent
from .fresh import Scatter, is_gaussian


class Statistic(sp.Expr):
    """A number in the sample, which the calculus treats as a symbol."""

    is_commutative = True
    is_number = False
    is_random: ClassVar[bool] = False

    def sort_key(self, order: object = None) -> tuple[object, ...]:
        return (4, 2, "Statistic"), (1, (outline(self),)), sp.S.One.sort_key(), sp.S.One


class BasicProduct(Statistic):
    """(x, y): the inner product of two basic vectors."""


class Outlier(Statistic):
    """(h,): the eigenvalue of a sample eigenvector."""


class Remainder(Statistic):
    """(x, y, label, mode): x' f(S) y, less the same with f(S)'s deterministic equivalent."""


class OverDimension(Statistic):
    """1 / p."""


class ExactCalculus(Calculus):
    def expansion(self, form: Form) -> Form | None:
        if isinstance(form, EstimatedDifference):
            return SharedSignal(self.layout) + Scatter(*form.args)
        return None if isinstance(form, Scatter) else super().expansion(form)

    def product(self, x: Direction, y: Direction) -> Pairing:
        if Probe(self.layout) in (x.leaf, y.leaf):
            raise Refusal(
                "the trace of a whole sample covariance, or of a function of it, has a variance of "
                "order 1/p^2, and second_order has no rule for it"
            )
        left, right = (_as_row(side.leaf) for side in (x, y))
        absorbed, chain = beside_own_eigenvector(left, (*reversed(x.chain), *y.chain), right)
        scale = Terms.of(geometry.kept_share(x.leaf, y.leaf))
        for eigenvector, (linear, role, _) in absorbed:
            value = linear.weights[0][1] * Outlier(eigenvector) + linear.shift
            scale *= Terms.of(value if role is Role.PLAIN else 1 / value)
        found = self._through(left, chain, right) if chain else _basic(left, right)
        return Pairing(ZERO, scale * found)

    def _through(self, x: Leaf, chain: Chain, y: Leaf) -> Terms:
        label = chain[0].linear.labels[0]
        if not all(factor.is_function_of(label) for factor in chain):
            raise Refusal(
                "second_order has no rule for a product of functions of different sample "
                "covariances, or for the inverse of their sum"
            )
        if any(factor.role is Role.PSEUDO_INVERSE for factor in chain):
            raise Refusal("second_order has no rule for a pseudo-inverse; for gamma < 1 use .inv()")
        scalars = [x for factor in chain for x in (factor.linear.shift, *factor.linear.weights[0])]
        if any(isinstance(node, Statistic) for node in all_nodes(*scalars)):
            raise Refusal("second_order has no rule for a ridge that depends on the sample")
        constant, modes = resolvent.partial_fractions(chain)
        found = Terms.of(constant) * _basic(x, y)
        for mode, weight in modes.items():
            equivalent = resolvent.equivalent(Covariance(self.layout, label), mode)
            image = self.apply(equivalent, Combination.of(y))
            remainder = Terms.of(Remainder(x, y, label, mode))
            found += Terms.of(weight) * (self.inner(Combination.of(x), image) + remainder)
        return found

    def bounded(self, expr: sp.Expr) -> sp.Expr:
        """A term of order 1/p is part of the bias, so nothing is dropped here."""
        exact = with_exact_traces(self, expr).xreplace({Dimension(): 1 / OverDimension()})
        terms = Terms.of(exact) if not exact.is_Function else None
        found = exact if terms is None else to_expr(terms)
        if any(
            node.is_Pow and node.base == OverDimension() and node.exp < 0 for node in nodes(found)
        ):
            raise Refusal(
                f"{expr}: second_order needs each trace divided by m.p, or of finite rank"
            )
        return found


def _as_row(leaf: Leaf) -> Leaf:
    return SampleRow(*leaf.args) if isinstance(leaf, SampleColumn) else leaf


def _basic(x: Leaf, y: Leaf) -> Terms:
    is_fixed = [not (is_gaussian(z) or isinstance(z, SampleDirection)) for z in (x, y)]
    if all(is_fixed):
        return geometry.limit_product(x, y).based
    return Terms.of(BasicProduct(*sorted((x, y), key=outline)))
