"""What a rule leaves open, and what its formula says of where to look for the best values."""

from collections import defaultdict
from functools import cache
from itertools import pairwise

import sympy as sp

from tlda_numeric.runtime.programs import Parameter

from ..expressions.families import Member
from ..expressions.indices import SOLE, Index
from ..expressions.named import Named, all_nodes
from ..expressions.tree import nodes
from ..model import forms, parameters
from ..model.atoms import SampleCovariance
from ..refusal import Refusal
from .words import Word

_FACTS = ("positive", "nonnegative", "negative", "nonpositive", "integer")


def open_symbols(*roots: sp.Basic) -> list[sp.Expr]:
    """The weights, and then the user's own symbols, in a form of a concrete model."""
    found = [node for node in all_nodes(*roots) if _is_open(node)]
    found.sort(key=lambda x: (not isinstance(x, Member), described(x).name, described(x).at))
    for first, second in pairwise(found):
        if described(first).label == described(second).label:
            raise Refusal(f"the rule has two different symbols named {first}; rename one")
    return found


def _is_open(node: sp.Basic) -> bool:
    if isinstance(node, Member):
        return node.family is parameters.w
    return isinstance(node, sp.Indexed | sp.Symbol) and not isinstance(node, Index)


def described(symbol: sp.Expr) -> Parameter:
    base = getattr(symbol, "base", symbol)
    index = tuple(1 if x == SOLE else int(x) for x in getattr(symbol, "indices", ()))
    facts = tuple(fact for fact in _FACTS if getattr(symbol, f"is_{fact}"))
    return Parameter(base, str(base.name), index, facts, isinstance(symbol, Member))


def linear_parts(direction: list[Word], symbols: list[sp.Expr]) -> dict[sp.Expr, list[Word]]:
    """The direction as a sum of symbols times their parts. The fixed part has the key 1.

    The earlier symbol wins where two multiply each other.
    """
    coefficients = [word.coefficient for word in direction]
    forms_inside = (x for x in nodes(*coefficients) if isinstance(x, forms.ScalarForm | Named))
    hidden = set(all_nodes(*forms_inside, *(x for word in direction for x in word.factors)))
    present = [set(nodes(coefficient)) for coefficient in coefficients]
    parts: dict[sp.Expr, list[Word]] = {}
    for symbol in (symbol for symbol in symbols if symbol not in hidden):
        own = (word for word, found in zip(direction, present) if symbol in found)
        part = [word._replace(coefficient=word.coefficient.diff(symbol)) for word in own]
        slopes = set(nodes(*(word.coefficient for word in part)))
        has_corner = any(x.has(symbol) for x in nodes(*coefficients) if x.is_Function)
        if part and not has_corner and slopes.isdisjoint([symbol, *parts]):
            parts[symbol] = part
    at_zero = dict.fromkeys(parts, sp.S.Zero)
    fixed = [word._replace(coefficient=word.coefficient.xreplace(at_zero)) for word in direction]
    fixed = [word for word in fixed if word.coefficient != 0]
    return ({sp.S.One: fixed} if fixed else {}) | parts


def with_ranges(symbols: list[sp.Expr], direction: list[Word]) -> tuple[Parameter, ...]:
    """Each symbol with its units, and with the value at which a term such as 1 - t changes sign."""
    roots = [part for word in direction for part in (word.coefficient, *word.factors)]
    units, ceilings = _units(symbols, roots), defaultdict(list)
    for node in all_nodes(*roots):
        if node.is_Add:
            constant, rest = node.as_coeff_Add()
            slope, symbol = rest.as_coeff_Mul()
            if constant * slope < 0:
                ceilings[symbol].append(float(-constant / slope))
    return tuple(
        described(x)._replace(units=units.get(x), ceiling=min(ceilings[x], default=None))
        for x in symbols
    )


def _units(symbols: list[sp.Expr], roots: list[sp.Basic]) -> dict[sp.Expr, float]:
    """The terms of a sum have the same units, so the ridge in S + rho I is a variance."""
    unknowns = {symbol: sp.Dummy() for symbol in symbols}
    equations: set[sp.Expr] = set()

    @cache
    def power(node: sp.Basic) -> sp.Expr:
        if isinstance(node, forms.Leaf):
            return sp.S.Half if node.is_vector else sp.Integer(isinstance(node, SampleCovariance))
        if node in unknowns or isinstance(node, Member | sp.Indexed):
            return unknowns.get(node, sp.S.Zero)
        if isinstance(node, Named):
            return power(node.body)
        found = [power(part) for part in node.args]
        if isinstance(node, sp.Add | forms.Plus):
            equations.update(other - found[0] for other in found)
            return found[0]
        if isinstance(node, forms.Inverse | forms.PseudoInverse):
            return -found[0]
        if node.is_Pow and node.exp.is_Number:
            return found[0] * node.exp
        is_product = isinstance(node, sp.Mul | forms.Form | forms.ScalarForm)
        return sp.Add(*found) if is_product else sp.S.Zero

    for root in roots:
        power(root)
    system = [equation for equation in equations if equation.free_symbols]
    for solution in sp.linsolve(system, *unknowns.values()) if system else ():
        return {symbol: float(x) for symbol, x in zip(unknowns, solution) if x.is_Number}
    return {}
