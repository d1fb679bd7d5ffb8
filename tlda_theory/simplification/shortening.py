"""`shorten`: a result in its normal form, if that is shorter than the result as it stands."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache, partial
from math import inf

import sympy as sp

from ..expressions.conditions import provided, unguarded
from ..expressions.families import Member
from ..expressions.matrices import is_matrix
from ..expressions.matrix_root import MatrixKappa
from ..expressions.named import (
    Definition,
    Named,
    all_nodes,
    definitions,
    name,
    room_for,
    transformed,
)
from ..expressions.roots import Kappa, Root
from ..expressions.tree import free_indices, is_random, nodes, parts, size
from ..model.forms import Scalar, scalar
from ..refusal import Refusal
from .fractions.polynomials import Ring, TooLarge, in_a_ring
from .fractions.reading import Reader
from .fractions.synonyms import TERMS
from .fractions.vocabulary import is_familiar, is_opened
from .fractions.writing import NotShort, Writer, with_common_factors
from .sums import to_expr
from .terms import Terms

_MOST_NAMES, _MOST_PARAMETERS, _MOST_VARIABLES, _MOST_TERMS = 200, 24, 200, 2000
_SHORTEST_TO_NAME = 7


def shorten(result: Scalar | sp.MatrixBase, terms: str = "ridge") -> sp.Expr | sp.MatrixBase:
    """A result, or a matrix of them, in the shortest form that its roots' equations allow.

    `limit`, `LinearRule` and `second_order` call it themselves; call it after substitutions or
    arithmetic of your own. A result for one sample covariance is written in its effective ridge and
    degrees of freedom, or with `terms="stieltjes"` in its Stieltjes transform and the derivatives
    of that. A result that is too large, or does not get shorter, stays as it is.

    >>> from tlda_theory import Model, limit, rho, trace
    >>> m = Model(spikes=(0,), bulk="general")
    >>> Q = (m.S[1] + rho * m.I).inv()
    >>> shorten(limit(trace(m.S[1] @ Q) / m.p) + rho * limit(trace(Q) / m.p))
    1
    """
    if terms not in TERMS:
        raise Refusal(f'terms must be "ridge" or "stieltjes"; got {terms!r}')
    if isinstance(result, sp.MatrixBase):
        return result.applyfunc(lambda entry: shorten(entry, terms))
    if is_random(result := scalar(result)):
        raise Refusal(f"{result} is a form; shorten its limit instead")
    return _shortened(result, terms, ())


def shortened_where(tests: Iterable[sp.Basic], result: sp.Expr) -> sp.Expr:
    return _shortened(result, "ridge", tuple(tests))


@lru_cache(maxsize=1 << 10)
def _shortened(result: sp.Expr, terms: str, facts: tuple[sp.Basic, ...]) -> sp.Expr:
    if is_matrix(result) or isinstance(result, MatrixKappa):
        return result
    value, guards = unguarded(result)
    facts += tuple(guard.test for guard in guards)
    if isinstance(value, sp.Piecewise):
        cases = ((_shortened(x, terms, facts + _conjuncts(test)), test) for x, test in value.args)
        return provided(sp.Piecewise(*cases), guards)
    if len(definitions(value)) <= _MOST_NAMES:
        value = _with_short_definitions(value, terms)
    result, found = provided(value, guards), definitions(value)
    if len(found) > _MOST_NAMES or (size(value) <= 3 and not found):
        return result
    members = {node for node in all_nodes(value) if isinstance(node, Member)}
    parameters = [member for member in members if not free_indices(member)]
    if len(parameters) > _MOST_PARAMETERS:
        return result
    capacity = 32 if len(members) < 10 else 96
    try:
        with room_for(*found):
            short, guards = in_a_ring(
                partial(_in_normal_form, value, guards, terms, facts),
                _MOST_VARIABLES,
                _MOST_TERMS,
                capacity,
            )
    except (TooLarge, NotShort, ZeroDivisionError):
        return result
    short = provided(_with_repeats_named(short), guards)
    has_ridge = any(isinstance(x.body, Kappa) and x.body.has_effective_ridge for x in found)
    if terms == "stieltjes" and has_ridge:
        return short
    is_new = has_ridge and not any(x.name == "rho_star" for x in found)
    return short if length(short) < length(result) * (1.5 if is_new else 1) else result


def _with_short_definitions(value: sp.Expr, terms: str) -> sp.Expr:
    """A name such as u or A stays, and its definition is shortened."""

    def renewed(node: sp.Basic) -> sp.Basic:
        if not isinstance(node, Named) or is_opened(node.definition):
            return node
        body = _shortened(node.definition.body, terms, ())
        return node.definition.with_body(body)(*node.indices)

    return transformed(value, renewed)


def _in_normal_form(
    value: sp.Expr, guards: list[sp.Expr], terms: str, facts: Iterable[sp.Basic], ring: Ring
) -> tuple[sp.Expr, list[sp.Expr]]:
    # The paper's rules are shortest in b. Without a sample projector, b may cancel against lambda.
    has_overlap = any(getattr(node, "head", "") == "a" for node in all_nodes(value))
    letters = frozenset(() if has_overlap else ("b",))
    reader = Reader(value, ring, letters)
    for fact in facts:
        reader.assume(fact)
    longest = 60 + 5 * length(value) if terms == "ridge" else inf
    write, options, needed = Writer(reader, terms, longest), [], []
    for pieces in dict.fromkeys([_by_roots(value), (value,)]):
        with suppress(NotShort):
            options.append(with_common_factors([write(reader.normal(x)) for x in pieces]))
    if not options:
        raise NotShort
    for guard in guards:
        if not isinstance(guard.test, sp.Ne):
            needed.append(guard)
            continue
        gap = reader.normal(guard.test.lhs - guard.test.rhs)
        primes = reader.ring.factors(gap.top)[1]
        if not all(
            x in write.divisors | reader.signs.certain or reader.signs.is_strict(x) for x in primes
        ):
            is_plain = not definitions(guard.test)
            needed.append(
                guard if is_plain else guard.func((1, sp.Ne(write(gap), 0, evaluate=False)))
            )
    return min(options, key=length), needed


def _by_roots(value: sp.Expr) -> tuple[sp.Expr, ...]:
    """The terms, in groups with the same roots. Those of different samples seldom combine."""

    def roots_in(*factors: sp.Expr) -> frozenset[tuple[sp.Basic, ...]]:
        return frozenset(x.args[1:] for x in all_nodes(*factors) if isinstance(x, Root))

    if len(roots_in(value)) < 2 or free_indices(value):
        return (value,)
    groups = defaultdict(list)
    for monomial, number in Terms.of(value).items.items():
        groups[roots_in(*(factor for factor, _ in monomial.factors))].append((monomial, number))
    return tuple(to_expr(Terms(x)) for x in groups.values()) if len(groups) > 1 else (value,)


def _conjuncts(test: sp.Basic) -> tuple[sp.Basic, ...]:
    return test.args if isinstance(test, sp.And) else (test,)


def length(expr: sp.Expr) -> float:
    """The symbols in it and in its definitions. Those that readers know already count for less."""
    weighed = ((size(x.body) + 2) / (4 if is_familiar(x) else 1) for x in definitions(expr))
    return size(expr) + sum(weighed)


def _with_repeats_named(expr: sp.Expr) -> sp.Expr:
    """Name each long sum that stands twice, with whatever indices."""
    sums = (x for x in nodes(expr) if isinstance(x, sp.Add | sp.Sum) and x != expr)
    sums = (x for x in sums if not is_matrix(x))
    long = [x for x in sums if size(x) >= _SHORTEST_TO_NAME]
    named = {x: name("h" if x.is_Add else "T", x, minor=True) for x in long}
    uses: Counter[Definition] = Counter()
    unvisited = [expr]
    while unvisited and long:
        node = unvisited.pop()
        if isinstance(named.get(node), Named):
            uses[named[node].definition] += 1
            if uses[named[node].definition] > 1:
                continue
        unvisited += parts(node)
    repeated = {
        x: own for x, own in named.items() if isinstance(own, Named) and uses[own.definition] > 1
    }
    return expr.xreplace(repeated)
