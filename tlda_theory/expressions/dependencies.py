"""What an expression depends on, as a list that SymPy can substitute in.

A name lists its dependencies as its arguments. The body

    Sum(lam[j, k] * t, (j, 1, r[k]))

depends on t, on r[k], and on lam[j, k] for every j, which is written `Each(lam[_, k])`. When SymPy
changes some of these, `with_dependencies` makes the same change in the body.
"""

from collections.abc import Iterator, Mapping
from functools import cache, lru_cache
from typing import Any

import sympy as sp

from .families import Member
from .indices import Index, K, index_type
from .tree import bound_apart, bound_in, outline, rename, symbols_in

Dependencies = tuple[sp.Basic, ...]
Group = frozenset[sp.Basic]


@cache
def _placeholder(last: sp.Expr, position: int) -> Index:
    return index_type(last).called(f"any{position}", summed=True)


def _is_placeholder(symbol: sp.Basic) -> bool:
    return isinstance(symbol, Index) and symbol.name.startswith("any")


class Each(sp.Basic):
    """Its one argument, at every value of the placeholders in it."""

    is_Atom = True  # so that `cse` does not replace it by a symbol

    @property
    def variables(self) -> tuple[sp.Symbol, ...]:
        return tuple(filter(_is_placeholder, symbols_in(self.args[0])))

    @property
    def free_symbols(self) -> set[sp.Basic]:
        found = self.args[0].free_symbols
        return {symbol for symbol in found if not any(map(_is_placeholder, symbols_in(symbol)))}

    def _xreplace(self, rule: Mapping[Any, Any]) -> tuple[sp.Basic, bool]:
        if any(placeholder in rule for placeholder in self.variables):
            rule = {old: new for old, new in rule.items() if not _is_placeholder(old)}
        return super()._xreplace(rule)


def _is_leaf(node: sp.Basic) -> bool:
    return node.is_Symbol or isinstance(node, (Member, sp.Indexed))


def _leaves(body: sp.Basic) -> Iterator[sp.Basic]:
    """The symbols and entries of `body`, and those that its names list."""
    stack, seen = [body], set()
    while stack:
        node = stack.pop()
        if node in seen:
            continue
        seen.add(node)
        if _is_leaf(node):
            yield node
        else:
            stack += node.args


@lru_cache(maxsize=1 << 16)
def _generalised(
    leaf: sp.Basic, bound: frozenset[sp.Basic]
) -> tuple[sp.Basic, dict[sp.Basic, sp.Basic]]:
    """The dependency that covers `leaf`, and the index that each placeholder has in `leaf`."""
    indices = list(getattr(leaf, "indices", ()))
    meaning = {}
    for position, index in enumerate(indices):
        if any(symbol in bound or _is_placeholder(symbol) for symbol in symbols_in(index)):
            last = leaf.lasts[position] if isinstance(leaf, Member) else getattr(index, "last", K)
            indices[position] = _placeholder(last, position)
            meaning[indices[position]] = index
    return (Each(leaf.base[tuple(indices)]) if meaning else leaf), meaning


def dependencies(body: sp.Basic, indices: tuple[sp.Symbol, ...]) -> Group:
    """All that `body` depends on, besides its `indices`."""
    bound = bound_in(body)
    return frozenset().union(*_covering(body, bound)).difference(bound, indices)


@lru_cache(maxsize=1 << 14)
def _covering(node: sp.Basic, bound: frozenset[sp.Basic]) -> frozenset[Group]:
    """The dependencies that cover the leaves of `node`.

    They stay in groups, since a name may list hundreds, which every product with it would copy.
    """
    if _is_leaf(node):
        return frozenset([frozenset([_generalised(node, bound & symbols_in(node))[0]])])
    is_name = hasattr(node, "split_arguments") and not bound
    fixed, others = node.split_arguments() if is_name else (frozenset(), node.args)
    return frozenset([fixed]).union(*[_covering(part, bound) for part in others])


@lru_cache(maxsize=1 << 10)
def in_order(found: Group) -> Dependencies:
    return tuple(sorted(found, key=outline))


def with_dependencies(body: sp.Basic, before: Dependencies, after: Dependencies) -> sp.Basic:
    """`body`, with each of the dependencies `before` replaced by its partner in `after`."""
    partner = dict(zip(before, after))
    changed = [new for old, new in partner.items() if old != new]
    incoming = frozenset().union(*map(symbols_in, changed))
    body = bound_apart(body, frozenset(filter(lambda x: not _is_placeholder(x), incoming)))
    bound = bound_in(body)
    replacements = {}
    for leaf in _leaves(body):
        covering, meaning = _generalised(leaf, bound & symbols_in(leaf))
        if meaning and covering in partner:
            replacements[leaf] = rename(partner[covering].args[0], meaning)
        elif leaf in partner:
            replacements[leaf] = partner[leaf]
    return body.xreplace(replacements)
