"""Any operator as a part of full rank plus terms of rank one, exactly.

For Sigma_1 Sigma_2 with one spike each, the full part is the product of the two bulks, and there
are two terms of rank one:

    (B1 + u1 v1')(B2 + u2 v2') = B1 B2 + u1 (B2 v1)' + (Sigma_1 u2) v2'.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import sympy as sp

from ..expressions.tree import Limits, rename
from ..model.forms import Form, Inverse, Outer, Plus, Product, PseudoInverse, Scaled, Summed
from ..refusal import Refusal


class RankOne(NamedTuple):
    """The sum, over the bound indices, of weight times column row'."""

    bound: Limits
    weight: sp.Expr
    column: Form
    row: Form


@lru_cache(maxsize=1 << 12)
def full_part(operator: Form) -> Form | None:
    """`operator` with its terms of rank one struck out; None if nothing is left."""
    if (written := operator.expansion()) is not None:
        return full_part(written)
    match operator:
        case Outer():
            return None
        case Plus():
            left = [part for part in map(full_part, operator.args) if part is not None]
            return Plus(*left) if left[1:] else next(iter(left), None)
        case Inverse():
            return Inverse(regular_part(operator))
        case Scaled() | Summed() | Product() | PseudoInverse():
            parts = [full_part(x) if isinstance(x, Form) else x for x in operator.args]
            return None if None in parts else operator.func(*parts)
    return operator


def regular_part(inverse: Inverse) -> Form:
    """The full part of the operator that is inverted."""
    full = full_part(inverse.args[0])
    if full is None:
        raise Refusal(f"{inverse}: the operator has finite rank, so it is singular")
    return full


def rank_ones(operator: Form) -> Iterator[RankOne]:
    """The terms that `full_part` strikes out."""
    if (written := operator.expansion()) is not None:
        yield from rank_ones(written)
        return
    match operator:
        case Outer():
            yield RankOne((), sp.S.One, *operator.args)
        case Plus():
            for part in operator.args:
                yield from rank_ones(part)
        case Scaled():
            weight, scaled = operator.args
            yield from (term._replace(weight=weight * term.weight) for term in rank_ones(scaled))
        case Summed():
            body, index, last = operator.args
            fresh = type(index).fresh()
            for term in rank_ones(rename(body, {index: fresh})):
                yield term._replace(bound=((fresh, last), *term.bound))
        case Product():
            yield from _of_product(operator.args)
        case Inverse():  # X^-1 = B^-1 - X^-1 (X - B) B^-1
            after = Inverse(regular_part(operator)).transposed()
            for bound, weight, column, row in rank_ones(operator.args[0]):
                yield RankOne(bound, -weight, operator @ column, after @ row)
        case PseudoInverse() if any(rank_ones(operator.args[0])):
            raise Refusal(no_pseudo_inverse(operator))


def _of_product(factors: tuple[Form, ...]) -> Iterator[RankOne]:
    """Each term is counted at the last factor that gives it a part of rank one."""
    after: list[Form] = []
    for position in range(len(factors) - 1, -1, -1):
        for bound, weight, column, row in rank_ones(factors[position]):
            column = Product(*factors[:position], column) if position else column
            yield RankOne(bound, weight, column, Product(*after, row) if after else row)
        if (full := full_part(factors[position])) is None:
            return
        after.append(full.transposed())


def no_pseudo_inverse(operator: Form) -> str:
    return (
        f"{operator}: a pseudo-inverse has a rule only for a sum of sample covariances with "
        "positive weights. If the operator is regular, use .inv()"
    )
