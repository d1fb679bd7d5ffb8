"""The last touches to a formula: rational functions factored, and short names written in place."""

from collections import Counter
from collections.abc import Iterable

import sympy as sp

from ..expressions.named import Definition, Named, brief, definitions, with_definitions
from ..expressions.tree import bound_in, nodes, parts, size
from .fractions.polynomials import TooLarge, in_a_ring

_LONGEST_TO_FACTOR = 120  # symbols; beyond this, factoring is slow and seldom helps
_LARGEST_RING = 72, 500  # variables and terms
_LONGEST_UNNAMED = 16
_MOST_NAMES_TO_REVIEW = 40


def factored(expr: sp.Expr) -> sp.Expr:
    """A rational function in factors, with 1 - gamma where SymPy would write gamma - 1."""

    def upright(factor: sp.Expr) -> tuple[sp.Expr, ...]:
        base, power = factor.as_base_exp()
        if base.is_Add and base.as_coeff_Add()[0] < 0 and power.is_Integer:
            return (-1) ** power, (-base) ** power
        return (factor,)

    try:
        found = in_a_ring(lambda ring: ring.plain(ring.read(expr, ring.opaque)), *_LARGEST_RING)
    except (TooLarge, ZeroDivisionError):
        return expr
    return sp.Mul(*(x for factor in sp.Mul.make_args(found) for x in upright(factor)))


def compact(expr: sp.Expr, label: str = "h", latex: str = "") -> sp.Expr:
    """`expr` in factors if it is a rational function of the parameters, and otherwise named."""
    if bound_in(expr):
        return brief(expr, label, latex, longest=0)
    found = list(nodes(expr))
    if any(isinstance(node, Named) for node in found) or size(expr) > _LONGEST_TO_FACTOR:
        return brief(expr, label, latex, longest=0 if expr.is_Add else 3)
    has_sum = any(node.is_Add for node in found)
    return brief(factored(expr) if has_sum else expr, label, latex, _LONGEST_UNNAMED)


def given(tests: Iterable[sp.Basic], expr: sp.Expr) -> sp.Expr:
    """`expr` as it simplifies where the strict inequalities among `tests` hold."""
    gaps = {sp.Dummy(positive=True): x.gts - x.lts for x in tests if isinstance(x, sp.Lt | sp.Gt)}
    signed = {sign * gap: sign * symbol for symbol, gap in gaps.items() for sign in (1, -1)}
    return expr.xreplace({old: new for old, new in signed.items() if old.is_Add}).xreplace(gaps)


def with_short_names_in_place(result: sp.Expr) -> sp.Expr:
    """Write out each minor name whose definition would take more room than it saves."""
    found = definitions(result)
    if not 0 < len(found) <= _MOST_NAMES_TO_REVIEW:
        return result
    uses: Counter[Definition] = Counter()
    unvisited = [result, *(definition.body for definition in found)]
    while unvisited:
        node = unvisited.pop()
        unvisited += parts(node)
        if isinstance(node, Named):
            uses[node.definition] += 1

    def reviewed(definition: Definition, body: sp.Expr) -> Definition | sp.Expr:
        longest = _LONGEST_UNNAMED if uses[definition] == 1 else 1 if body.is_Add else 2
        is_short = size(body) <= longest
        if definition.minor and is_short and not bound_in(body):
            return body
        return definition.with_body(body)

    return with_definitions(result, reviewed)
