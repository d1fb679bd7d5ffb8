"""Vectors as combinations of a few basic directions, with coefficients in normal form.

For symbolic K, the vector sum_k w[k] S[k] mu[k] has two parts. Both are summed over one index k,
and have the coefficient w[k] and the chain (S[k],); their basic vectors are mu_bar and delta[k].

On a general bulk a coefficient may depend on the band. It then acts on the basic vector first,
before the chain.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import NamedTuple

import sympy as sp

from ..expressions.indices import BASE_BAND, band, index_type
from ..expressions.matrices import brief_matrix, is_matrix
from ..expressions.tree import Limits, rename, symbols_in
from ..model.atoms import SampleDirection, SpikeDirection
from ..model.forms import Leaf
from ..simplification.monomials import Renaming
from ..simplification.sums import opaque
from ..simplification.terms import ONE, ZERO, Terms
from .chains import Chain, Factor, diagonal, prepended, ridge_beside_its_sample

_MOST_APART = 8


class Direction(NamedTuple):
    """A basic vector, under a chain of operators."""

    leaf: Leaf
    chain: Chain = ()

    def renamed(self, mapping: Renaming) -> "Direction":
        return Direction(rename(self.leaf, mapping), tuple(x.renamed(mapping) for x in self.chain))

    def symbols(self) -> frozenset[sp.Basic]:
        return symbols_in(self.leaf).union(*(factor.symbols() for factor in self.chain))


class Part(NamedTuple):
    """The sum, over the bound indices, of a coefficient times a direction."""

    bound: Limits
    direction: Direction
    coefficient: Terms

    def relabelled(self, names: list[sp.Symbol]) -> "Part":
        mapping = {old: new for (old, _), new in zip(self.bound, names) if old != new}
        return self.renamed(mapping) if mapping else self

    def renamed(self, mapping: Renaming) -> "Part":
        bound = tuple((mapping.get(i, i), rename(last, mapping)) for i, last in self.bound)
        return Part(bound, self.direction.renamed(mapping), self.coefficient.renamed(mapping))


class Combination:
    """A sum of parts. Indices that a direction is summed over get fixed names, so parts merge."""

    __slots__ = ("_listed", "parts")

    def __init__(self, parts: Iterable[Part] = ()) -> None:
        merged: defaultdict[tuple[Limits, Direction], list[Terms]] = defaultdict(list)
        for part in parts:
            bound, direction, coefficient = _closed(part) if part.bound else part
            merged[bound, direction].append(coefficient)
        totals = ((key, Terms.add(all_)) for key, all_ in merged.items())
        self.parts = {key: coefficient for key, coefficient in totals if coefficient}
        self._listed = [Part(*key, coefficient) for key, coefficient in self.parts.items()]

    @staticmethod
    def of(leaf: Leaf, coefficient: Terms = ONE) -> "Combination":
        return Combination([Part((), Direction(leaf), coefficient)])

    @staticmethod
    def add(combinations: "Iterable[Combination]") -> "Combination":
        return Combination(part for combination in combinations for part in combination)

    def __iter__(self) -> Iterator[Part]:
        return iter(self._listed)

    def __bool__(self) -> bool:
        return bool(self.parts)

    def opened(self) -> list[Part]:
        """The parts with fresh bound indices, safe to multiply with those of another vector."""
        return [
            part.relabelled([type(i).fresh() for i, _ in part.bound]) if part.bound else part
            for part in self
        ]

    def coefficient(self, leaf: Leaf) -> Terms:
        return self.parts.get(((), Direction(leaf)), ZERO)

    def without(self, *leaves: Leaf) -> "Combination":
        dropped = {((), Direction(leaf)) for leaf in leaves}
        return Combination(part for part in self if (part.bound, part.direction) not in dropped)

    def mapped(self, change: Callable[[Terms], Terms]) -> "Combination":
        return Combination(part._replace(coefficient=change(part.coefficient)) for part in self)

    def under(self, factor: Factor) -> "Combination":
        return Combination(_under(factor, part) for part in self)

    def gathered(self) -> "Combination":
        """With many parts that differ only in their leading matrix made one, under a name."""
        groups: defaultdict[tuple[Limits, Direction], list[Part]] = defaultdict(list)
        for part in self:
            leaf, chain = part.direction
            groups[part.bound, Direction(leaf, chain[_has_matrix(part) :])].append(part)
        return Combination(x for key, group in groups.items() for x in _gathered(*key, group))

    def with_complements(self) -> "Combination":
        """With x - Q S x as the one part ridge Q x. Each such factor would double the parts."""
        for bound, (leaf, chain), coefficient in self:
            inverse = ridge_beside_its_sample(chain)
            rest = Direction(leaf, chain[2:])
            if inverse and not coefficient + self.parts.get((bound, rest), ZERO):
                pair = ((bound, rest), (bound, Direction(leaf, chain)))
                others = (x for x in self if (x.bound, x.direction) not in pair)
                ridge = Terms.of(-inverse.linear.shift) * coefficient
                merged = Part(bound, Direction(leaf, (inverse, *rest.chain)), ridge)
                return Combination([*others, merged]).with_complements()
        return self

    def summed(self, outer: Limits) -> "Combination":
        return Combination(part._replace(bound=outer + part.bound) for part in self)


def _under(factor: Factor, part: Part) -> Part:
    """A diagonal operator joins the coefficient where it can, so that parts still merge."""
    leaf, chain = part.direction
    is_kept = chain or isinstance(leaf, SampleDirection) or is_matrix(factor.linear.shift)
    if is_kept or not factor.is_diagonal:
        return part._replace(direction=Direction(leaf, prepended(factor, chain)))
    eigenvalue = factor.linear.shift
    if isinstance(leaf, SpikeDirection):
        eigenvalue = rename(eigenvalue, {band: BASE_BAND})
    return part._replace(coefficient=Terms.of(eigenvalue) * part.coefficient)


def _has_matrix(part: Part) -> bool:
    return any(x.is_diagonal and is_matrix(x.linear.shift) for x in part.direction.chain[:1])


def _gathered(bound: Limits, rest: Direction, parts: list[Part]) -> list[Part]:
    if len(parts) <= _MOST_APART:
        return parts
    heads = (x.direction.chain[0].linear.shift if _has_matrix(x) else 1 for x in parts)
    matrix = brief_matrix(sp.Add(*(opaque(x.coefficient) * head for x, head in zip(parts, heads))))
    return [_under(diagonal(matrix), Part(bound, rest, ONE))]


@cache
def _slot(position: int, last: sp.Expr) -> sp.Symbol:
    return index_type(last).called(f"slot{position}", summed=True)


def _closed(part: Part) -> Part:
    """Sum out the indices that the direction does not need, and give the others fixed names."""
    needed = part.direction.symbols()
    needed = needed.union(*(symbols_in(last) for index, last in part.bound if index in needed))
    kept = tuple(limit for limit in part.bound if limit[0] in needed)
    summed_out = tuple(limit for limit in part.bound if limit[0] not in needed)
    names = [_slot(position, last) for position, (_, last) in enumerate(kept)]
    return Part(kept, part.direction, part.coefficient.summed(summed_out)).relabelled(names)
