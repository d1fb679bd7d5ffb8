"""The condition that a form does not tell tied pooled eigenvectors apart.

Two outliers of the pooled sample can coincide, as for equal domains whose spikes are at a right
angle. Their eigenvectors are then a random basis of a plane. The sum of the two projectors still
has a limit, so each operator must give them the same weight.
"""

from collections.abc import Iterator
from itertools import pairwise

import sympy as sp

from ..expressions.conditions import Condition, Untied
from ..expressions.indices import PooledIndex, delta
from ..expressions.named import Named
from ..expressions.tree import is_random, parts, rename
from ..model.atoms import PooledCorrectedCovariance, PooledProjector
from ..model.forms import Form, Plus, Scaled, Summed

_FIRST, _SECOND = (PooledIndex.called(name) for name in ("J2", "J3"))


def tie_conditions(form: sp.Basic) -> Iterator[Condition]:
    unvisited, seen = [form], set()
    while unvisited:
        if (node := unvisited.pop()) in seen:
            continue
        seen.add(node)
        if isinstance(node, Named):
            unvisited += [node.body] * node.is_random
        elif not isinstance(node, Form):
            unvisited += parts(node)
        elif (weight := _weight(node, unvisited)) != 0:
            yield from _same_where_tied(node, weight)


def _weight(operator: Form, others: list[sp.Basic]) -> sp.Expr:
    """That of the projector `_FIRST` in a sum. The parts that are no such terms join `others`."""
    match operator:
        case PooledProjector():
            return delta(operator.spike, _FIRST)
        case PooledCorrectedCovariance():
            return operator.layout.family("lam_pooled")(_FIRST)
        case Plus():
            return sp.Add(*(_weight(term, others) for term in operator.args))
        case Scaled():
            others.append(operator.args[0])
            weight = _weight(operator.args[1], others)
            return weight and operator.args[0] * weight
        case Summed() if isinstance(operator.args[1], PooledIndex):
            return rename(_weight(operator.args[0], others), {operator.args[1]: _FIRST})
    others += parts(operator)
    return sp.S.Zero


def _same_where_tied(operator: Form, weight: sp.Expr) -> Iterator[Condition]:
    family, count = operator.layout.family, operator.layout.n_pooled
    listed = [sp.Integer(n) for n in range(1, count + 1)] if count.is_Integer else None
    pairs = [(_FIRST, _SECOND)] if listed is None else pairwise(listed)
    for first, second in pairs:
        own, other = (rename(weight, {_FIRST: spike}) for spike in (first, second))
        is_alike = own == other if is_random(own - other) else sp.Eq(own, other)
        is_apart = sp.Ne(*map(family("theta_pooled"), (first, second)))
        test = sp.Or(is_apart, sp.Eq(family("a_pooled")(first), 0), is_alike)
        if test is not sp.true:
            yield Condition(test, Untied, operator)
