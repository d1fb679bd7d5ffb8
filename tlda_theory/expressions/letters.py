"""The paper's letters: parameters such as tau or a, which follow from those that a scenario sets.

A letter is an entry of a family, and also a function of what it depends on. It survives `doit`,
and can be substituted. It is written out as soon as one of its own arguments changes:

    tau[1].subs(gamma_pos[1], 2) == 2 + gamma_neg[1]
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar

import sympy as sp

from .dependencies import with_dependencies
from .families import Family, Indices, Member, selected
from .named import Definition
from .sympy_hooks import StandIn


class LetterFamily(Family):
    """A family with a formula, which is built when it is first needed."""

    formula: Callable[[], Definition]

    @cached_property
    def definition(self) -> Definition:
        return self.formula()

    def entry(self, indices: Indices) -> sp.Expr:
        kind = SpikeLetter if len(indices) == SpikeLetter.rank else DomainLetter
        letter = sp.Expr.__new__(kind, self, *indices, *self.definition.dependencies_at(indices))
        sp.IndexedBase._set_assumptions(letter, self.signature.assumptions)
        return letter


class Letter(Member, StandIn):
    """(family, *indices, *dependencies)."""

    # Like an Indexed, it is a leaf to `expand` and `cse`, and a variable to `diff`.
    is_Atom = is_symbol = _diff_wrt = True
    rank: ClassVar[int]

    def __new__(cls, family: sp.Basic, *arguments: sp.Basic) -> sp.Expr:
        given = tuple(map(sp.sympify, arguments))
        indices, found = given[: cls.rank], given[cls.rank :]
        if not isinstance(family, LetterFamily):
            return selected(family, indices)
        expected = family.definition.dependencies_at(indices)
        if found == expected:
            return family(*indices)
        return with_dependencies(family.definition.body_at(indices), expected, found)

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return self.family, self.indices

    @property
    def body(self) -> sp.Expr:
        return self.family.definition.body_at(self.indices)

    @cached_property
    def _free(self) -> frozenset[sp.Basic]:
        return frozenset((self,)).union(*(argument.free_symbols for argument in self.args))

    @property
    def free_symbols(self) -> set[sp.Basic]:
        return set(self._free)

    def doit(self, **hints: Any) -> sp.Expr:
        return self

    def _eval_derivative(self, symbol: sp.Basic) -> sp.Expr:
        if isinstance(symbol, Member) and symbol.head == self.head:
            return self._coincidence(symbol)
        return self.body.diff(symbol) if symbol.free_symbols & self._free else sp.S.Zero

    def _rewrite(self, pattern: Any, rule: Any, method: str, **hints: Any) -> sp.Basic:
        variable = hints.get("limitvar")
        is_needed = variable is not None and variable != self and self.has(variable)
        return super()._rewrite(pattern, rule, method, **hints) if is_needed else self

    def _eval_as_leading_term(self, x: sp.Symbol, logx: Any, cdir: Any) -> sp.Expr:
        return self if x == self else super()._eval_as_leading_term(x, logx, cdir)

    def _eval_nseries(self, x: sp.Symbol, n: int, logx: Any, cdir: Any = 0) -> sp.Expr:
        return self if x == self else super()._eval_nseries(x, n, logx, cdir)


class DomainLetter(Letter):
    rank = 1


class SpikeLetter(Letter):
    rank = 2
