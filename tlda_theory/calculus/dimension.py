"""Remove traces and the dimension p from a scalar, and leave a function of inner products.

A trace is exactly p times the mean eigenvalue of the operator's full part, plus one inner product
for each term of rank one. Then only the leading power of p matters:

    trace(S + P) / p  =  (p e'S e + v'v) / p   has the limit of   e'S e,

where e is a uniformly random unit vector.
"""

from functools import lru_cache
from typing import NamedTuple

import sympy as sp

from ..expressions.indices import band
from ..expressions.named import Named
from ..expressions.tree import is_random, nodes, rebuilt, summed
from ..model.atoms import CorrectedCovariance, TrueCovariance
from ..model.forms import (
    Dimension,
    Form,
    Identity,
    Inner,
    Inverse,
    Leaf,
    Plus,
    PseudoInverse,
    ScalarForm,
    Scaled,
    Summed,
    Trace,
)
from ..refusal import Refusal
from ..simplification.sums import to_expr
from . import rules
from .geometry import Probe
from .low_rank import full_part, rank_ones
from .vectors import Combination
from .workspace import Workspace


class Leading(NamedTuple):
    """A scalar is p^power times (coefficient + something that tends to 0)."""

    power: sp.Expr
    coefficient: sp.Expr


@lru_cache(maxsize=1 << 14)
def has_dimension(expr: sp.Basic) -> bool:
    """Whether a trace or p stands in `expr`, outside all its inner products."""
    if isinstance(expr, ScalarForm) or not is_random(expr):
        return isinstance(expr, Trace | Dimension)
    return any(map(has_dimension, (expr.body,) if isinstance(expr, Named) else expr.args))


def without_dimension(space: Workspace, expr: sp.Expr) -> sp.Expr:
    """A scalar with the same limit as `expr`, and with no trace or p in sight."""
    power, coefficient = _leading(space, with_exact_traces(space, expr), expr)
    if power > 0:
        raise Refusal(
            f"{expr} may grow with p, or stay random, so it has no limit. Divide the trace of an "
            "operator of full rank by m.p"
        )
    return coefficient if power == 0 else _vanishing(space, coefficient)


def with_exact_traces(space: Workspace, expr: sp.Basic) -> sp.Basic:
    if not has_dimension(expr) or isinstance(expr, Dimension):
        return expr
    if isinstance(expr, Named):
        return with_exact_traces(space, expr.body)
    if isinstance(expr, Trace):
        return _exact_trace(space, expr)
    return rebuilt(expr, [with_exact_traces(space, part) for part in expr.args])


def _exact_trace(space: Workspace, trace: Trace) -> sp.Expr:
    """The trace in p and inner products."""
    space.trail.used(rules.TRACE)
    (operator,) = trace.args
    finite = (summed(x.weight * Inner(x.row, x.column), x.bound) for x in rank_ones(operator))
    full, probe = full_part(operator), Probe(space.layout)
    if full is None:
        return sp.Add(*finite)
    image = space.apply(full, Combination.of(probe))
    multiple = image.coefficient(probe)
    has_random_weight = any(isinstance(node, ScalarForm | Named) for node in nodes(full))
    is_exact = not (image.without(probe) or multiple.has(band) or has_random_weight)
    mean = to_expr(multiple) if is_exact else Inner(probe, full @ probe)
    return sp.Add(Dimension() * mean, *finite)


def _leading(space: Workspace, expr: sp.Expr, subject: sp.Expr) -> Leading:
    if not has_dimension(expr):
        return Leading(sp.S.Zero, expr)
    if isinstance(expr, Dimension):
        return Leading(sp.S.One, sp.S.One)
    if isinstance(expr, sp.Sum):
        power, summand = _leading(space, expr.function, subject)
        return Leading(power, rebuilt(expr, [summand, *expr.limits]))
    if expr.is_Add:
        return _leading_of_sum(space, expr, subject)
    found = [_leading(space, part, subject) for part in expr.args]
    if expr.is_Mul:
        return Leading(sum(x.power for x in found), sp.Mul(*(x.coefficient for x in found)))
    if expr.is_Pow and expr.exp.is_Rational:
        if expr.exp < 0:  # it could cancel against a numerator before it is looked at
            space.require_nonzero(to_expr(space.scalar(found[0].coefficient)), expr)
        return Leading(found[0].power * expr.exp, found[0].coefficient ** expr.exp)
    if any(x.power > 0 for x in found):
        raise Refusal(f"{subject}: the argument of {type(expr).__name__} grows with p")
    limits = (x.coefficient if x.power == 0 else _vanishing(space, x.coefficient) for x in found)
    return Leading(sp.S.Zero, expr.func(*limits))


def _leading_of_sum(space: Workspace, expr: sp.Expr, subject: sp.Expr) -> Leading:
    """Multiples of p that are written alike cancel exactly, once they are out of their brackets."""
    terms: list[sp.Expr] = []
    for term in expr.args:
        factors = sp.Mul.make_args(term)
        growing = [factor for factor in factors if has_dimension(factor)]
        if len(growing) == 1 and growing[0].is_Add:
            scale = sp.Mul(*(factor for factor in factors if factor not in growing))
            terms += [scale * inner for inner in growing[0].args]
        else:
            terms.append(term)
    found = [_leading(space, term, subject) for term in sp.Add.make_args(sp.Add(*terms))]
    power = max(x.power for x in found)
    for lower in (x for x in found if x.power < power):
        _vanishing(space, lower.coefficient)
    return Leading(power, sp.Add(*(x.coefficient for x in found if x.power == power)))


def _vanishing(space: Workspace, coefficient: sp.Expr) -> sp.Expr:
    """A negative power of p takes `coefficient` to 0, under the conditions that keep it bounded."""
    for node in nodes(coefficient):
        has_pole = isinstance(node, sp.Function) or (node.is_Pow and node.exp.is_negative)
        if has_pole and is_random(node):
            space.scalar(node)
        elif isinstance(node, Inverse | PseudoInverse) and not _is_definite(node.args[0]):
            space.apply(node, Combination())
    return sp.S.Zero


def _is_definite(operator: Form, strictly: bool = True) -> bool:
    """Whether its eigenvalues are plainly above a positive number; or, if not `strictly`, 0."""
    match operator:
        case Plus():
            is_semidefinite = all(_is_definite(term, strictly=False) for term in operator.args)
            return is_semidefinite and (not strictly or any(map(_is_definite, operator.args)))
        case Scaled():
            weight, scaled = operator.args
            return (
                bool(weight.is_positive)
                and not is_random(weight)
                and _is_definite(scaled, strictly)
            )
        case Summed() | Inverse():
            return _is_definite(operator.args[0], strictly)
    is_spiked = isinstance(operator, TrueCovariance | CorrectedCovariance)
    is_regular = isinstance(operator, Identity) or (is_spiked and not operator.layout.has_matrices)
    return is_regular or (isinstance(operator, Leaf) and not strictly)
