"""From the normal form back to SymPy: short sums, with their common factors pulled out."""

from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import sympy as sp

from ..expressions.families import Member
from ..expressions.indices import SpikeIndex, delta, index_type
from ..expressions.named import Named, brief
from ..expressions.tree import (
    Limits,
    outline,
    power_of,
    product_of,
    rename,
    size,
    sum_of,
    summed,
    symbols_in,
)
from ..model import parameters
from .monomials import Monomial, TrustedDelta, is_delta
from .terms import Number, Terms, without_binders

Factors = dict[sp.Expr, int]


_SumKind = tuple[frozenset[tuple[sp.Expr, int]], Limits, frozenset[sp.Expr]]
"""Sums merge if they have the same factors outside, the same range, and the same measure."""


class Term(NamedTuple):
    number: Number
    factors: Factors


def to_expr(terms: Terms) -> sp.Expr:
    """`terms` as a person would write them."""
    return _built(tuple(terms.items.items()), _factored)


def expanded(terms: Terms) -> sp.Expr:
    """`terms` with nothing pulled out of a bracket."""
    return _built(tuple(terms.items.items()), _plain)


def opaque(terms: Terms, longest: int = 12) -> sp.Expr:
    """`terms` as one short scalar with no bound index in sight."""
    return without_binders(brief(to_expr(terms), longest=longest))


@lru_cache(maxsize=1 << 14)
def _built(
    terms: tuple[tuple[Monomial, Number], ...], add: Callable[[list[Term]], sp.Expr]
) -> sp.Expr:
    """Each sum is as short as it can be, and is merged with those over the same range."""
    outer: list[Term] = []
    merged: defaultdict[_SumKind, list[Term]] = defaultdict(list)
    for monomial, number in terms:
        outside, sums = _independent_sums(monomial)
        if not sums:
            outer.append(Term(number, outside))
            continue
        *others, (limits, summand) = sums
        for other_limits, factors in others:
            other = summed(_plain([Term(1, factors)]), other_limits)
            outside[other] = outside.get(other, 0) + 1
        measure = frozenset(filter(_is_measure, summand))
        merged[frozenset(outside.items()), limits, measure].append(Term(number, summand))
    for (outside_items, limits, _), summands in merged.items():
        number, summand = add(summands).as_coeff_Mul()
        outside, total = dict(outside_items), summed(summand, limits)
        outer.append(Term(number, outside | {total: outside.get(total, 0) + 1}))
    return add(outer)


def _is_measure(factor: sp.Expr) -> bool:
    return isinstance(factor, Member) and factor.family in (parameters.share, parameters.signal)


def _independent_sums(monomial: Monomial) -> tuple[Factors, list[tuple[Limits, Factors]]]:
    """The factors outside all sums, and the sums that share no index, with readable letters."""
    factors = {delta(*x.args) if isinstance(x, TrustedDelta) else x: n for x, n in monomial.factors}
    if not monomial.bound:
        return factors, []
    last_of = dict(monomial.bound)
    reaches = [symbols_in(factor) for factor in factors]
    reaches += [symbols_in(last) | {index} for index, last in monomial.bound]
    groups: list[set[sp.Basic]] = []
    for touched in filter(None, (reach & last_of.keys() for reach in reaches)):
        joined = set(touched).union(*(group for group in groups if group & touched))
        groups = [*(group for group in groups if not group & touched), joined]

    free_names = {symbol.name for reach in reaches for symbol in reach if symbol not in last_of}
    sums = []
    for group in sorted(groups, key=lambda group: max(index.name for index in group)):
        letters, taken = {}, set(free_names)
        for index, last in (limit for limit in monomial.bound if limit[0] in group):
            letters[index] = next(index_type(last).readable(taken, summed=True))
            taken.add(letters[index].name)
        limits = tuple((new, rename(last_of[old], letters)) for old, new in letters.items())
        inside = {rename(x, letters): n for x, n in factors.items() if symbols_in(x) & group}
        sums.append((limits, inside))
    return {x: n for x, n in factors.items() if symbols_in(x).isdisjoint(last_of)}, sums


def _product(term: Term) -> sp.Expr:
    powers = (x if n == 1 else power_of(x, n) for x, n in term.factors.items())
    return product_of([sp.sympify(term.number), *powers])


def _plain(terms: list[Term]) -> sp.Expr:
    return _product(*terms) if len(terms) == 1 else sum_of(list(map(_product, terms)))


def _factored(terms: list[Term]) -> sp.Expr:
    """Pull out what all terms share. Then group those that share an indicator, weight or scale."""
    if len(terms) < 2:
        return _plain(terms)
    if common := _shared(terms):
        number = terms[0].number if len({term.number for term in terms}) == 1 else 1
        sign = -1 if number == 1 and all(term.number < 0 for term in terms) else 1
        rest = [_divided(term, common, keeps_number=number == 1, sign=sign) for term in terms]
        return product_of([_product(Term(sign * number, common)), _factored(rest)])
    holders: defaultdict[tuple[sp.Expr, bool], list[int]] = defaultdict(list)
    for position, term in enumerate(terms):
        for factor, power in term.factors.items():
            if power < 0 or _is_worth_grouping(factor):
                holders[factor, power > 0].append(position)

    # What pulling out each factor would save. Less than two symbols would not pay for the brackets.
    savings = {key: _saving(*key, len(places)) for key, places in holders.items() if places[1:]}
    most = max(savings.values(), default=(False, 0))
    if most < (False, 2):
        return _plain(terms)
    tied = (key for key, saving in savings.items() if saving == most)
    best = max(tied, key=lambda key: (key[1], outline(key[0])))
    chosen = set(holders[best])
    group = [term for position, term in enumerate(terms) if position in chosen]
    others = [term for position, term in enumerate(terms) if position not in chosen]
    return sum_of([_factored(group), _factored(others)])


def _saving(factor: sp.Expr, is_on_top: bool, holders: int) -> tuple[bool, int]:
    length = size(factor) + (isinstance(factor, Named) or not is_on_top)
    return is_delta(factor), (holders - 1) * length


@lru_cache(maxsize=1 << 16)
def _is_worth_grouping(factor: sp.Expr) -> bool:
    if isinstance(factor, Member):
        return factor.head in ("w", "sigma2")
    return not factor.is_Symbol


def _shared(terms: list[Term]) -> Factors:
    """The powers that every term has."""
    common = dict(terms[0].factors)
    for term in terms[1:]:
        both = ((x, n, term.factors.get(x, 0)) for x, n in common.items())
        common = {x: min(own, other, key=abs) for x, own, other in both if own * other > 0}
        if not common:
            break
    return common


def _divided(term: Term, common: Factors, keeps_number: bool, sign: int) -> Term:
    factors = dict(term.factors)
    for factor, power in common.items():
        if left := factors.pop(factor) - power:
            factors[factor] = left
    return Term(sign * term.number if keeps_number else 1, factors)


def split_spike_sum(expr: sp.Expr, spike: sp.Symbol) -> tuple[sp.Expr, sp.Expr]:
    """(c, f) with expr = c + the sum of f over `spike`, for terms with one spike sum at most."""
    constant, summand = [], []
    for monomial, number in Terms.of(expr).items.items():
        spikes = [i for i, last in monomial.bound if index_type(last) is SpikeIndex]
        rest = tuple(limit for limit in monomial.bound if limit[0] not in spikes)
        term = Terms([(Monomial(rest, monomial.factors), number)])
        if spikes:
            (only,) = spikes
            summand.append(term.renamed({only: spike}))
        else:
            constant.append(term)
    return expanded(Terms.add(constant)), expanded(Terms.add(summand))
