"""One term under sums of symbolic length, in a normal form.

SymPy's `Sum` neither contracts Kronecker deltas, nor sees that two sums differ only in the names of
their indices. Here deltas are contracted, and bound indices are named by what they multiply. So

    sum over k, k2 of delta(k, k2) w[k] tau[k2]    and    sum over x of tau[x] w[x]

both become `Monomial(bound=((b0, K),), factors={w[b0], tau[b0]})`.

A delta contracts only if its other side is sure to lie in the summed range: the sum over k of
delta(k, 4) is 1 for K = 5, but 0 for K = 3.
"""

from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import chain, groupby, permutations, product
from math import factorial, prod
from typing import NamedTuple

import sympy as sp

from ..expressions.families import Entry
from ..expressions.indices import DomainIndex, K, SpikeIndex, delta, index_type
from ..expressions.tree import Limits, outline, parts, rename, symbols_in

Powers = list[tuple[sp.Expr, int]]
Renaming = dict[sp.Basic, sp.Basic]

_MAX_LABELLINGS = 48  # past this many ties, equal terms may stay unmerged: longer, never wrong


class Monomial(NamedTuple):
    """The sum, over the bound indices, of a product of powers of opaque factors."""

    bound: Limits
    factors: frozenset[tuple[sp.Expr, int]]


class TrustedDelta(sp.Expr):
    """A Kronecker delta between the indices of two objects that exist, so both are in range."""

    is_commutative = True

    @property
    def indices(self) -> tuple[sp.Expr, ...]:
        return self.args

    def at(self, first: sp.Expr, second: sp.Expr) -> sp.Expr:
        return same(first, second)


@lru_cache(maxsize=1 << 16)
def same(first: sp.Expr, second: sp.Expr) -> sp.Expr:
    """The indicator that two indices, both in range, are equal."""
    indicator = delta(first, second)
    is_plain = indicator.is_Number or _is_between_domains(indicator)
    return indicator if is_plain else TrustedDelta(*indicator.args)


def _is_between_domains(indicator: sp.Expr) -> bool:
    return all(map(_is_domain, indicator.args))


def _is_domain(index: sp.Expr) -> bool:
    return isinstance(index, DomainIndex) or index in (sp.S.One, K)


def is_delta(factor: sp.Basic) -> bool:
    return isinstance(factor, (TrustedDelta, sp.KroneckerDelta))


def normal(bound: Limits, powers: Iterable[tuple[sp.Expr, int]]) -> Monomial | None:
    """Merge factors, contract deltas and label the bound indices; None if the term vanishes."""
    factors: dict[sp.Expr, int] = {}
    for factor, power in powers:
        if factor is sp.S.Zero and power > 0:
            return None
        if factor is not sp.S.One:
            factors[factor] = factors.get(factor, 0) + power
    deltas = [factor for factor in factors if is_delta(factor) and factors[factor] > 0]
    for indicator in sorted(deltas, key=outline):
        factors[indicator] = 1
        if (contracted := _contracted(bound, factors, indicator)) is not None:
            return normal(*contracted)
    kept = frozenset(pair for pair in factors.items() if pair[1])
    return _closed(bound, kept) if bound else Monomial((), kept)


def times(left: Monomial, right: Monomial) -> Monomial | None:
    if not (left.factors or left.bound):
        return right
    if not (right.factors or right.bound):
        return left
    if left.bound or right.bound:
        return _times_under_sums(left, right)
    if _is_free_of_deltas(left) and _is_free_of_deltas(right):
        factors = left.factors | right.factors
        if len(dict(factors)) == len(left.factors) + len(right.factors):
            return Monomial((), factors)
    return normal((), chain(left.factors, right.factors))


@lru_cache(maxsize=1 << 16)
def _is_free_of_deltas(monomial: Monomial) -> bool:
    return not any(is_delta(factor) for factor, _ in monomial.factors)


@lru_cache(maxsize=1 << 16)
def _times_under_sums(left: Monomial, right: Monomial) -> Monomial | None:
    after = len(left.bound)
    apart = {i: _bound_index(after + n, last) for n, (i, last) in enumerate(right.bound)}
    bound, powers = renamed(right.bound, right.factors, apart)
    return normal(left.bound + bound, chain(left.factors, powers))


def renamed(
    bound: Limits, powers: Iterable[tuple[sp.Expr, int]], mapping: Renaming
) -> tuple[Limits, Powers]:
    def new(factor: sp.Expr) -> sp.Expr:
        found = rename(factor, mapping)
        # Within one covariance, the alignment of two spikes that exist is a delta.
        is_alignment = isinstance(factor, Entry) and is_delta(found)
        return same(*found.args) if is_alignment else found

    new_bound = tuple((mapping.get(index, index), rename(last, mapping)) for index, last in bound)
    return new_bound, [(new(factor), power) for factor, power in powers]


def _contracted(
    bound: Limits, factors: dict[sp.Expr, int], indicator: sp.Expr
) -> tuple[Limits, Powers] | None:
    """Use one delta to remove an index from the rest of the term; None if it cannot."""
    last_of = dict(bound)
    others = [(factor, power) for factor, power in factors.items() if factor != indicator]
    is_trusted = isinstance(indicator, TrustedDelta)

    def removability(side: sp.Expr) -> tuple[bool, bool, str]:
        return side in last_of, side.is_Symbol and side != K, outline(side)

    kept, removed = sorted(indicator.args, key=removability)
    if not removed.is_Symbol or removed == K or removed in symbols_in(kept):
        return None
    if removed in last_of:
        if not (is_trusted or _lies_within(kept, last_of[removed], last_of, others)):
            return None
        del last_of[removed]
        return renamed(tuple(last_of.items()), others, {removed: kept})
    elsewhere = chain((factor for factor, _ in others), last_of.values())
    if not any(removed in symbols_in(part) for part in elsewhere):
        return None
    if not (is_trusted or _is_between_domains(indicator)):
        return None
    bound, others = renamed(bound, others, {removed: kept})
    return bound, [*others, (indicator, 1)]


def _lies_within(index: sp.Expr, last: sp.Expr, last_of: Renaming, others: Powers) -> bool:
    """Whether `index` is sure to be in 1..last: by its type, its sum, or a factor with it."""
    if (last == K and _is_domain(index)) or last_of.get(index) == last:
        return True
    indexed = (factor for factor, _ in others if hasattr(factor, "lasts"))
    return any((index, last) in zip(factor.indices, factor.lasts) for factor in indexed)


@cache
def _bound_index(position: int, last: sp.Expr) -> sp.Symbol:
    return index_type(last).called(f"b{position:02}", summed=True)


@lru_cache(maxsize=1 << 16)
def _closed(bound: Limits, factors: frozenset[tuple[sp.Expr, int]]) -> Monomial | None:
    """Sum out an index that nothing depends on, or else give the indices their fixed names."""
    used = frozenset().union(*(symbols_in(part) for part, _ in factors))
    used = used.union(*(symbols_in(last) for _, last in bound))
    for index, last in bound:
        if index not in used:
            rest = tuple(pair for pair in bound if pair[0] != index)
            return normal(rest, [*factors, (last, 1)])
    last_of = dict(bound)
    order = _labelling(last_of, factors)
    names = {index: _bound_index(n, last_of[index]) for n, index in enumerate(order)}
    bound, powers = renamed(tuple((index, last_of[index]) for index in order), factors, names)
    merged: dict[sp.Expr, int] = {}
    for factor, power in powers:
        merged[factor] = merged.get(factor, 0) + power
    return Monomial(bound, frozenset(merged.items()))


def _labelling(last_of: Renaming, factors: frozenset[tuple[sp.Expr, int]]) -> tuple[sp.Symbol, ...]:
    """An order of the bound indices that does not depend on their names. Spikes come last."""
    if len(last_of) == 1:
        return tuple(last_of)

    def described(powers: Iterable[tuple[sp.Expr, int]], marks: dict[sp.Basic, str]) -> list[str]:
        def own(part: sp.Expr) -> tuple[tuple[sp.Basic, str], ...]:
            return tuple(pair for pair in marks.items() if pair[0] in symbols_in(part))

        return sorted(f"{_marked(part, own(part))}^{power}" for part, power in powers)

    def role(index: sp.Symbol) -> tuple[bool, list[str]]:
        marks = {other: "*" if other == index else "?" for other in last_of}
        touching = [pair for pair in factors if index in symbols_in(pair[0])]
        is_spike = index_type(last_of[index]) is SpikeIndex
        return is_spike, described([*touching, (last_of[index], 0)], marks)

    def whole_term(order: tuple[sp.Symbol, ...]) -> list[str]:
        return described(factors, {index: f"#{n}" for n, index in enumerate(order)})

    roles = {index: role(index) for index in last_of}
    ranked = sorted(last_of, key=roles.__getitem__)
    ties = [tuple(group) for _, group in groupby(ranked, key=roles.__getitem__)]
    if not 1 < prod(factorial(len(group)) for group in ties) <= _MAX_LABELLINGS:
        return tuple(ranked)
    return min((sum(choice, ()) for choice in product(*map(permutations, ties))), key=whole_term)


@lru_cache(maxsize=1 << 17)
def _marked(factor: sp.Expr, marks: tuple[tuple[sp.Basic, str], ...]) -> str:
    """`factor` as text with some indices replaced by marks, whatever its symmetries did to it."""
    if not marks or factor.is_Symbol:
        return dict(marks).get(factor) or outline(factor)
    inside = [_marked(part, marks) for part in parts(factor)]
    head = getattr(factor, "head", type(factor).__name__)
    if head in ("R", "R_hat"):
        inside = [" ".join(inside[:2]), " ".join(inside[2:])]
    is_symmetric = head in ("R", "R_hat", "gram", "correlation", "Add", "Mul") or is_delta(factor)
    return f"{head}{sorted(inside) if is_symmetric else inside}" if inside else outline(factor)
