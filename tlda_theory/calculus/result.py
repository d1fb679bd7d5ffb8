"""From a form to its finished limit: with short names in place, and with its conditions."""

from collections import defaultdict
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import sympy as sp

from ..expressions.conditions import Condition, for_all, provided, unguarded
from ..expressions.families import Member
from ..expressions.named import Named, all_nodes, definitions, may_be_complex
from ..expressions.roots import Root
from ..expressions.tree import free_indices, nodes
from ..model.forms import Leaf, Limit, layout_of
from ..model.options import Layout
from ..model.scope import check_one_model
from ..refusal import Refusal
from ..simplification.shortening import shorten, shortened_where
from ..simplification.tidy import given, with_short_names_in_place
from .engine import Calculus
from .ties import tie_conditions
from .workspace import TooLong, Trail, collector_paused

_MOST_REGIMES = 3
_UNDEFINED = frozenset((sp.zoo, sp.nan, sp.oo, -sp.oo))


class Reduction(NamedTuple):
    """A form's limit without its conditions, and what it took to find it."""

    value: sp.Expr
    trail: Trail


@collector_paused()
def reduction(
    form: sp.Expr,
    layout: Layout,
    kind: type[Calculus] = Calculus,
    regimes: dict[sp.Expr, int] | None = None,
) -> Reduction:
    """Written out in full if that is short enough, and otherwise with named intermediates."""
    try:
        calculus = kind(layout, False, regimes)
        value = calculus.expression(form)
    except TooLong:
        calculus = kind(layout, True, regimes)
        value = calculus.expression(form)
    has_left_the_reals = sp.I in nodes(value) and not may_be_complex(form)
    if has_left_the_reals or not _UNDEFINED.isdisjoint(nodes(value)):
        raise Refusal(f"{form} has no finite real limit: it leaves the domain of a function")
    return Reduction(value, calculus.trail)


@lru_cache(maxsize=256)
def bare_limit(form: sp.Expr) -> Reduction:
    """The limit, for whoever checks the conditions in its trail and does not print it."""
    layout = layout_of(form)
    if layout is None:
        return Reduction(form, Trail())
    check_indices(form, layout)
    found = reduction(with_limits_taken(form), layout)
    found.trail.conditions |= dict.fromkeys(tie_conditions(form))
    return found


@lru_cache(maxsize=256)
@collector_paused()
def finished_limit(form: sp.Expr, short: bool = True) -> sp.Expr:
    """The limit as users get it."""
    value, trail = bare_limit(form)
    layout = layout_of(form)
    if layout is None:
        return value
    are_fixed = set(free_indices(sp.Tuple(*trail.regimes))) <= set(free_indices(form))
    if 0 < len(trail.regimes) <= _MOST_REGIMES and are_fixed:
        value = _by_regime(with_limits_taken(form), layout, trail, short)
    return finished(value, form, tuple(trail.conditions), short)


def joint_limit(forms: sp.ImmutableMatrix) -> sp.ImmutableMatrix:
    """The limits of forms that are needed together, from one derivation and not for reading.

    Where any of them does not exist, the first has no value.
    """
    value, trail = bare_limit(forms)
    if trail.regimes:
        return forms.applyfunc(lambda form: finished_limit(form, short=False))
    first, *others = value.flat()
    guards = (_guard(x, ()) for x in trail.conditions)
    return sp.ImmutableMatrix([provided(first, guards), *others])


def finished(
    value: sp.Expr, form: sp.Expr, conditions: tuple[Condition, ...], short: bool
) -> sp.Expr:
    """`value`, with a factor for each condition that it does not enforce by itself."""
    value = with_short_names_in_place(value)
    long = _with_conditions(value, form, conditions)
    if not short or all(map(_is_polynomial, nodes(value))):
        return long
    # A denominator may cancel, so `shorten` gets those conditions too, and drops what it can.
    free = free_indices(form)
    guards = (_guard(x, tuple(free)) for x in conditions if x.denominator != 1)
    guarded = provided(value, guards) if not value.is_Piecewise else long
    found = shorten(guarded)
    return long if found == guarded else found


@lru_cache(maxsize=1 << 10)
def _guard(condition: Condition, free: tuple[sp.Symbol, ...]) -> sp.Expr:
    """SymPy tries to decide the test each time, which is slow for a long one."""
    return condition.kind((1, for_all(condition.test, free)))


def _is_polynomial(node: sp.Basic) -> bool:
    """In the parameters and their reciprocals, so that the calculus has cancelled all it can."""
    if node.is_Pow:
        return bool(node.exp.is_Integer and (node.exp > 0 or not node.base.is_Add))
    return not isinstance(node, Named | sp.Sum | sp.Function | Root)


def _by_regime(form: sp.Expr, layout: Layout, trail: Trail, short: bool) -> sp.Expr:
    """A case for each way in which the sums under pseudo-inverses can be singular."""
    known = [condition.test for condition in trail.conditions]
    cases: defaultdict[sp.Expr, list[list[sp.Basic]]] = defaultdict(list)
    for chosen in product((1, 0), repeat=len(trail.regimes)):
        regimes = dict(zip(trail.regimes, chosen))
        wide, narrow = ([trail.regimes[x] for x in regimes if regimes[x] == n] for n in (1, 0))
        ratios = {indicator.args[0].gts: is_wide for indicator, is_wide in regimes.items()}
        tests = [ratio > 1 if is_wide else ratio < 1 for ratio, is_wide in ratios.items()]
        # A sum is regular if a part of it is, or if the form inverts it elsewhere.
        if any(part <= whole for part in narrow for whole in wide):
            continue
        if any(is_wide and (ratio < 1) in known for ratio, is_wide in ratios.items()):
            continue
        value = given(
            tests, with_short_names_in_place(reduction(form, layout, regimes=regimes).value)
        )
        cases[shortened_where(tests, value) if short else value].append(tests)
    ordered = sorted(cases.items(), key=lambda case: len(case[1]))
    branches = [(value, sp.Or(*(sp.And(*x) for x in tests))) for value, tests in ordered]
    if len(ordered) == 1 or len(ordered[-1][1]) > 1:
        branches[-1] = (branches[-1][0], sp.true)
    return sp.Piecewise(*branches)


def with_limits_taken(form: sp.Expr) -> sp.Expr:
    """`form` with a result for each `Limit` in it. The rest of it has the same conditions."""
    limits = (node for node in nodes(form) if isinstance(node, Limit))
    return form.xreplace(
        {node: unguarded(finished_limit(*node.args, short=False))[0] for node in limits}
    )


def _with_conditions(value: sp.Expr, form: sp.Expr, conditions: tuple[Condition, ...]) -> sp.Expr:
    if not conditions:
        return value
    powers = (node for node in all_nodes(value) if node.is_Pow and node.exp.is_negative)
    divisors = {part for power in powers for part in _factors(power.base)}
    if value.is_Piecewise and value.args[-1].cond is not sp.true:  # no case has a ratio of 1
        divisors |= {1 - test.gts for test in value.args[0].cond.atoms(sp.Gt)}
    free = free_indices(form)
    guards = (
        _guard(condition, tuple(free))
        for condition in conditions
        if condition.denominator is None or not _factors(condition.denominator) <= divisors
    )
    return provided(value, guards)


def _factors(expr: sp.Expr) -> set[sp.Expr]:
    """The factors of `expr` that could vanish, in the same form whether they are named or not."""
    if isinstance(expr, Named) and expr.definition.minor and len(expr.definition.uses) < 8:
        return _factors(expr.body)
    if expr.is_Mul:
        return set().union(*map(_factors, expr.args))
    if expr.is_Pow and expr.exp.is_Number:
        return _factors(expr.base) if expr.exp > 0 else set()
    is_sure = expr.is_Number or (isinstance(expr, Member) and expr.is_positive)
    return set() if is_sure else {with_short_names_in_place(expr)}


def check_indices(form: sp.Basic, layout: Layout) -> None:
    """Refuse a factor or a parameter that `layout` does not have."""
    check_one_model(form, layout)
    bodies = [found.body for found in definitions(form) if not found.indices]
    for node in nodes(form, *bodies):
        if isinstance(node, Leaf):
            layout.placed(node.name, node.slots, node.indices)
        elif isinstance(node, Member):
            layout.placed(node.head, node.family.slots, node.indices)
