"""Walks over expressions that visit a shared subtree once, and respect bound indices.

Two attributes extend SymPy's nodes. An indexed node has `indices`, their ends `lasts`, and
`at(*indices)`; a walk sees only its indices. A node that binds indices lists them in `variables`.
Where a walk builds nodes, it skips those of SymPy's steps that could change nothing.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

import sympy as sp
from sympy.core.basic import ordering_of_classes

from .indices import N_SPIKES, Index, K, delta, index_type

Limits = tuple[tuple[sp.Symbol, sp.Expr], ...]
"""Summed indices, outermost first, each with its last value."""

_RANKS = {kind: ordering_of_classes.index(kind) for kind in ordering_of_classes}


def parts(node: sp.Basic) -> tuple[sp.Basic, ...]:
    if node.is_Mul or node.is_Add:
        return node.args
    return tuple(getattr(node, "indices", node.args))


def nodes(*roots: sp.Basic) -> Iterator[sp.Basic]:
    """Each distinct node once. SymPy's own walks revisit shared subtrees exponentially often."""
    seen: set[sp.Basic] = set()
    met: dict[int, sp.Basic] = {}  # most repeats are the same object, and `id` beats `hash`
    stack = list(reversed(roots))
    while stack:
        node = stack.pop()
        if id(node) in met:
            continue
        met[id(node)] = node
        if node not in seen:
            seen.add(node)
            yield node
            stack += parts(node)[::-1]


@lru_cache(maxsize=1 << 17)
def symbols_in(node: sp.Basic) -> frozenset[sp.Basic]:
    """The symbols in sight, free or bound; not those that a name hides."""
    if node.is_Symbol:
        return frozenset((node,))
    return frozenset().union(*map(symbols_in, parts(node)))


@lru_cache(maxsize=1 << 17)
def is_random(node: sp.Basic) -> bool:
    """Whether `node` depends on the sample, and so is a form and not yet a limit."""
    declared = getattr(node, "is_random", None)
    return any(map(is_random, parts(node))) if declared is None else bool(declared)


@lru_cache(maxsize=1 << 17)
def size(node: sp.Basic) -> int:
    """How many symbols and numbers it takes to print `node`; an indexed one counts once."""
    return 1 if hasattr(node, "indices") or not node.args else sum(map(size, node.args))


@lru_cache(maxsize=1 << 17)
def outline(node: sp.Basic) -> str:
    """`node` as text that is the same in every process, to break ties by."""
    inside = [outline(part) for part in parts(node)]
    if not inside and not hasattr(node, "indices"):
        return str(node) if node.is_Number else str(getattr(node, "name", type(node).__name__))
    head = getattr(node, "head", None) or type(node).__name__
    return f"{head}({','.join(sorted(inside) if node.is_Add or node.is_Mul else inside)})"


def bound_by(node: sp.Basic) -> tuple[sp.Symbol, ...]:
    return tuple(getattr(node, "variables", ()))


@lru_cache(maxsize=1 << 17)
def bound_in(node: sp.Basic) -> frozenset[sp.Basic]:
    """The indices that any node in sight binds."""
    return frozenset(bound_by(node)).union(*map(bound_in, parts(node)))


class Sum(sp.Sum):
    """A sum over domains, spikes or bands.

    SymPy's `doit` would search for a closed form for minutes, and can move a condition on a summed
    index out of its sum. It is only asked where the length is known, or a delta picks out a domain.
    """

    def doit(self, **hints: Any) -> sp.Expr:
        summand, ends = self.function.doit(**hints), [last for _, _, last in self.limits]
        picks_a_domain = ends == [K] and summand.has(sp.KroneckerDelta) and not summand.has(sp.Sum)
        if picks_a_domain or any(last.is_Integer for last in ends):
            return sp.Sum(summand, *self.limits).doit(deep=False)
        return rebuilt_sum(summand, *self.limits) if summand != 0 else summand


def summed(summand: sp.Expr, limits: Limits) -> sp.Expr:
    """The sum with each index from 1. It skips SymPy's checks, which walk the whole summand."""
    if not limits or summand is sp.S.Zero:
        return summand
    ranges = (sp.Tuple(index, sp.S.One, last) for index, last in reversed(limits))
    return rebuilt_sum(summand, *ranges)


def rebuilt_sum(summand: sp.Expr, *ranges: sp.Tuple) -> sp.Expr:
    if isinstance(summand, sp.Sum):
        summand, ranges = summand.function, (*summand.limits, *ranges)
    return unevaluated(Sum, summand, *ranges)


def unevaluated(kind: type[sp.Sum | sp.Product], *args: sp.Basic) -> sp.Expr:
    total = sp.Expr.__new__(kind, *args)
    total.is_commutative = args[0].is_commutative is not False
    return total


def product_of(factors: Sequence[sp.Expr]) -> sp.Expr:
    """What `sp.Mul` gives, but sooner if no two factors can merge."""
    numbers, others = _flattened(sp.Mul, factors)
    bases = set(map(_base, others))
    is_distributed = len(others) == 1 and others[0].is_Add
    may_merge = numbers[1:] or None in bases or len(bases) < len(others)
    if may_merge or is_distributed or sp.S.Zero in numbers:
        return sp.Mul(*factors)
    return sp.Mul._from_args(numbers + sorted(others, key=_place), True)


def sum_of(terms: Sequence[sp.Expr]) -> sp.Expr:
    """What `sp.Add` gives, but sooner if no two terms can merge."""
    numbers, others = _flattened(sp.Add, terms)
    kinds = {x.args[x.args[0].is_Rational :] if x.is_Mul else (x,) for x in others}
    is_special = any(_base(factor) is None for kind in kinds for factor in kind)
    if numbers[1:] or len(kinds) < len(others) or is_special:
        return sp.Add(*terms)
    return sp.Add._from_args(numbers + sorted(others, key=_place), True)


@lru_cache(maxsize=1 << 14)
def power_of(base: sp.Expr, exponent: int) -> sp.Expr:
    return base**exponent


def _flattened(operation: Any, given: Sequence[sp.Expr]) -> tuple[list[sp.Expr], list[sp.Expr]]:
    """The fractions among the parts of a sum or a product, and the other parts."""
    numbers, others = [], []
    for part in given:
        for x in part.args if type(part) is operation else (part,):
            if not x.is_Rational:
                others.append(x)
            elif x is not operation.identity:
                numbers.append(x)
    return numbers, others


@lru_cache(maxsize=1 << 16)
def _base(factor: sp.Expr) -> sp.Expr | None:
    """What it is a whole power of; None if SymPy has rules of its own for such a factor."""
    base = factor.base if factor.is_Pow and factor.exp.is_Integer else factor
    is_special = base.is_Mul or base.is_Order or isinstance(base, (sp.Pow, sp.exp, sp.AccumBounds))
    is_number = not isinstance(base, sp.Sum) and base.is_number  # a sum would take long to tell
    return None if is_special or is_number or not base.is_commutative else base


@lru_cache(maxsize=1 << 17)
def _place(node: sp.Basic) -> tuple[Any, ...]:
    """A key that sorts as `Basic.compare` does, which orders sums and products."""
    kind, content = type(node).__name__, node._hashable_content()
    rank = _RANKS.get(kind, len(ordering_of_classes))
    return rank, kind, len(content), *(_place(x) if isinstance(x, sp.Basic) else x for x in content)


def rebuilt(node: sp.Basic, new_parts: list[sp.Basic]) -> sp.Basic:
    """`node` with other parts."""
    if hasattr(node, "at"):
        return node.at(*new_parts)
    if isinstance(node, sp.Indexed):
        return node.base[tuple(new_parts)]
    if isinstance(node, sp.Sum):
        return rebuilt_sum(*new_parts)
    if isinstance(node, sp.KroneckerDelta):
        return delta(*new_parts[:2])
    return node.func(*new_parts)


def rename(node: sp.Basic, mapping: Mapping[sp.Basic, sp.Basic]) -> sp.Basic:
    """Replace free indices. Unlike `subs`, no sum captures the new ones."""
    present = symbols_in(node)
    pairs = tuple((old, new) for old, new in mapping.items() if old in present and old != new)
    return _renamed(node, pairs) if pairs else node


@lru_cache(maxsize=1 << 17)
def _renamed(node: sp.Basic, pairs: tuple[tuple[sp.Basic, sp.Basic], ...]) -> sp.Basic:
    mapping = dict(pairs)
    if node.is_Symbol:
        return sp.sympify(mapping[node])
    if bound := bound_by(node):
        mapping = {old: sp.sympify(new) for old, new in pairs if old not in bound}
        incoming = frozenset().union(*map(symbols_in, mapping.values()))
        mapping |= _apart(node, incoming)
    return rebuilt(node, [rename(part, mapping) for part in parts(node)])


def _apart(binder: sp.Basic, incoming: frozenset[sp.Basic]) -> dict[sp.Basic, sp.Basic]:
    """New letters for those of the binder's indices that have the name of an incoming symbol."""
    clashing = {symbol.name for symbol in incoming}
    taken = clashing | {symbol.name for symbol in symbols_in(binder)}
    letters = {}
    for index in bound_by(binder):
        if index.name in clashing:
            kind = type(index) if isinstance(index, Index) else index_type(K)
            letters[index] = next(kind.readable(taken, summed=True))
            taken.add(letters[index].name)
    return letters


def bound_apart(node: sp.Basic, incoming: frozenset[sp.Basic]) -> sp.Basic:
    """The same expression, in which no sum binds one of the `incoming` symbols."""
    if symbols_in(node).isdisjoint(incoming) or not parts(node):
        return node
    letters = _apart(node, incoming)
    return rebuilt(node, [bound_apart(rename(part, letters), incoming) for part in parts(node)])


def free_indices(node: sp.Basic) -> dict[sp.Symbol, sp.Expr]:
    """Each free index, in order of appearance, with its last value.

    The place of an index tells its range: in `lam[x, y]`, x runs to `r[y]` and y to `K`. An index
    that stands nowhere else has the range of its type.
    """
    return dict(_free_indices(node))


@lru_cache(maxsize=1 << 17)
def _free_indices(node: sp.Basic) -> tuple[tuple[sp.Symbol, sp.Expr], ...]:
    if isinstance(node, Index):
        return ((node, node.last),)
    if not symbols_in(node) - {K}:
        return ()
    found: list[tuple[sp.Symbol, sp.Expr]] = []
    if hasattr(node, "indices"):
        lasts = getattr(node, "lasts", None) or [getattr(i, "last", K) for i in node.indices]
        for place, last in zip(node.indices, lasts):
            symbols = sorted(symbols_in(place) - {K}, key=str)
            found += [(i, last if i == place else getattr(i, "last", last)) for i in symbols]
    else:
        found = [pair for part in node.args for pair in _free_indices(part)]
    bound = bound_by(node)
    ranges: dict[sp.Symbol, sp.Expr] = {}
    for index, last in found:
        if index not in bound and ranges.get(index, N_SPIKES) == N_SPIKES:
            ranges[index] = last if symbols_in(last).isdisjoint(bound) else N_SPIKES
    return tuple(ranges.items())


def with_readable_indices(node: sp.Basic, limits: Limits) -> tuple[sp.Basic, Limits]:
    """A summand and its limits, with the first letters that are not in use for the indices."""
    own = {index for index, _ in limits}
    in_use = symbols_in(node).union(*(symbols_in(last) for _, last in limits))
    taken = {symbol.name for symbol in in_use - own}
    letters: dict[sp.Basic, sp.Basic] = {}
    for index, last in limits:
        letters[index] = next(index_type(last).readable(taken, summed=True))
        taken.add(letters[index].name)
    return rename(node, letters), tuple((letters[i], rename(last, letters)) for i, last in limits)
