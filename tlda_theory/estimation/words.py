"""A vector or an operator as a sum of words: a coefficient times a product of factors.

A factor is one of the model's own vectors or operators, an inverse, or a sum that is linear in the
sample covariances. So (S + I) (w Q + x y') mu_hat has the two words

    w . (S + I) Q mu_hat        and        (y' mu_hat) . (S + I) x.
"""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

import sympy as sp

from ..expressions.tree import Limits, rename, summed, symbols_in, with_readable_indices
from ..model import parameters
from ..model.atoms import SampleCovariance
from ..model.forms import Form, Identity, Inner, Inverse, Outer, Plus, Product, Scaled, Summed
from ..refusal import Refusal

MAX_WORDS = 5000

Factors = tuple[Form, ...]


class Word(NamedTuple):
    """The sum, over the bound indices, of the coefficient times the product of the factors."""

    bound: Limits
    coefficient: sp.Expr
    factors: Factors

    def times(self, other: "Word") -> "Word":
        coefficient = self.coefficient * other.coefficient
        return Word(self.bound + other.bound, coefficient, joined(self.factors, other.factors))


def words(form: Form) -> list[Word]:
    """In those of an operator, an outer product is a factor too."""
    return _applied(form, [Word((), sp.S.One, ())])


def _applied(form: Form, after: list[Word]) -> list[Word]:
    """The words of `form` times those `after` it."""
    if len(after) > MAX_WORDS:
        raise Refusal(f"written out, the form has more than {MAX_WORDS:,} words")
    match form:
        case Scaled():
            scale = Word((), form.args[0], ())
            return [scale.times(x) for x in _applied(form.args[1], after) if form.args[0] != 0]
        case Product():
            for factor in reversed(form.args):
                after = _applied(factor, after)
            return after
        case Outer() if after and after[0].factors and after[0].factors[-1].is_vector:
            column, row = form.args
            return words(column * Inner(row, as_form(after)))
        case Plus() if not _stays_whole(form):
            return collected(word for term in form.args for word in _applied(term, after))
        case Summed() if not _stays_whole(form):
            body, index, last = form.args
            fresh = type(index).fresh()
            total = Word(((fresh, last),), sp.S.One, ())
            return [total.times(word) for word in _applied(rename(body, {index: fresh}), after)]
    factor = Word((), sp.S.One, () if isinstance(form, Identity) else (form,))
    return [factor.times(word) for word in after]


def _stays_whole(form: Form) -> bool:
    """A sum with the weights in it is opened, so that they show in the coefficients."""
    return is_linear(form) and not form.has(parameters.w) and form.has(SampleCovariance)


@lru_cache(maxsize=1 << 12)
def is_linear(form: Form) -> bool:
    """Whether it is a combination of sample covariances and the identity."""
    if isinstance(form, Plus | Scaled | Summed):
        return all(is_linear(part) for part in form.args if isinstance(part, Form))
    return isinstance(form, SampleCovariance | Identity)


def joined(left: Factors, right: Factors) -> Factors:
    """Their product, in which an operator cancels its own inverse."""
    while left and right and _cancel(left[-1], right[0]):
        left, right = left[:-1], right[1:]
    return left + right


def _cancel(x: Form, y: Form) -> bool:
    return any(isinstance(a, Inverse) and a.args[0] == b for a, b in ((x, y), (y, x)))


def transposed(factors: Factors) -> Factors:
    return tuple(factor.transposed() for factor in reversed(factors))


def collected(found: Iterable[Word]) -> list[Word]:
    """With like words added up."""
    totals: dict[tuple[Limits, Factors], sp.Expr] = {}
    for bound, coefficient, factors in found:
        totals[bound, factors] = totals.get((bound, factors), sp.S.Zero) + coefficient
    return [Word(bound, total, factors) for (bound, factors), total in totals.items() if total != 0]


def product(factors: Factors) -> Form:
    return Product(*factors) if factors[1:] else factors[0]


def as_form(found: list[Word]) -> Form:
    """The sum of one or more words, none of which is empty."""
    by_bound: dict[Limits, list[Form]] = {}
    for bound, coefficient, factors in found:
        by_bound.setdefault(bound, []).append(product(factors) * coefficient)
    totals = []
    for bound, terms in by_bound.items():
        total, limits = with_readable_indices(Plus(*terms) if terms[1:] else terms[0], bound)
        for index, last in reversed(limits):
            total = Summed(total, index, last)
        totals.append(total)
    return sum(totals[1:], totals[0])


def over(bound: Limits, summand: sp.Expr) -> sp.Expr:
    """The sum of a scalar over the bound indices."""
    terms = []
    for term in sp.Add.make_args(summand) if bound else (summand,):
        left, term, _ = contracted(Word(bound, term, ()))
        number, term = term.as_coeff_Mul()
        terms.append(number * summed(*with_readable_indices(term, left)))
    return sp.Add(*terms)


def contracted(word: Word) -> Word:
    """With K for k beside a Kronecker delta of the two. A sum over k then has one term."""
    bound, coefficient, factors = word
    for index, other in _equalities(coefficient):
        if index in dict(bound):
            rest = tuple(limit for limit in bound if limit[0] != index)
            moved = tuple(rename(factor, {index: other}) for factor in factors)
            return contracted(Word(rest, rename(coefficient, {index: other}), moved))
    deltas = deltas_in(coefficient)
    moved = tuple(where(deltas, factor) for factor in factors)
    return Word(bound, deltas * where(deltas, coefficient / deltas), moved)


def deltas_in(term: sp.Expr) -> sp.Expr:
    """The product of the Kronecker deltas among its factors."""
    return sp.Mul(*(x for x in sp.Mul.make_args(term) if isinstance(x, sp.KroneckerDelta)))


def where(deltas: sp.Expr, expr: sp.Basic) -> sp.Basic:
    """`expr`, with what these deltas say of its indices. For k = K it has K in place of k."""
    for index, other in _equalities(deltas):
        return where(rename(deltas, {index: other}), rename(expr, {index: other}))
    return expr


def _equalities(term: sp.Expr) -> Iterator[tuple[sp.Expr, sp.Expr]]:
    """Each index that a delta among the factors sets, with its value."""
    for factor in sp.Mul.make_args(deltas_in(term)):
        for index, other in (factor.args, factor.args[::-1]) if factor.args else ():
            if hasattr(index, "last") and index not in symbols_in(other):
                yield index, other


def has_outer_product(form: Form) -> bool:
    """Whether one stands in the form itself, and not only in a coefficient."""
    parts = (part for part in form.args if isinstance(part, Form))
    return isinstance(form, Outer) or any(map(has_outer_product, parts))
