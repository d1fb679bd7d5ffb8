"""Exact arithmetic and huge dimensions cannot afford a band for each of thousands of eigenvalues.

So they run on a compressed spectrum, and a value counts only once two compressions agree on it.
They disagree where a form has a pole among the eigenvalues, as (Sigma - c I)^-1 may.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Literal, TypeVar

import numpy as np
import sympy as sp

from tlda_numeric import Scenario
from tlda_numeric.interface import LARGEST_EXACT_P, MAX_P, Array, Unsolved, whole_number
from tlda_theory import Refusal

Value = TypeVar("Value")

_AGREEMENT = 1e-7  # the finer of the two compressions is then some thousand times closer
_ROUNDING = 1e-14  # what the shares' own rounding leaves of a limit that is 0
_SHOWN_DIGITS = 12
_MOST_UNCOMPRESSED = 3000


class Unsettled(Refusal):
    """A value depends on how the spectrum is compressed."""


def settled(scenario: Scenario, evaluate: Callable[[Scenario], Any]) -> Any:
    """`evaluate(scenario)`, a SymPy number or matrix, with only the digits that are known."""
    used, value = _settle(scenario, evaluate, _entries)
    return value if used is scenario else value.xreplace(_rounded(value))


def for_coefficients(scenario: Scenario, concrete: Callable[[Scenario], Sequence[sp.Expr]]) -> Any:
    """The forms that `concrete` gives, once the limits that they hold as numbers have settled."""

    def numbers(forms: Sequence[sp.Expr]) -> Array:
        return np.sort([float(x) for x in sp.preorder_traversal(sp.Tuple(*forms)) if x.is_Number])

    return _settle(scenario, concrete, numbers)[1]


def for_sampling(
    scenario: Scenario,
    p: float,
    limit: Callable[[Scenario], Any],
    draws: Callable[[Scenario], Array],
) -> Scenario:
    """The scenario to draw forms from. If p is huge, its spectrum is as short as can be.

    `limit` gives the forms' limits, and `draws` a few of their values (reps, forms) at the largest
    p. Both only choose that length.
    """
    if not scenario.spectrum or whole_number("p", p, MAX_P) <= LARGEST_EXACT_P:
        return scenario
    try:
        used, value = _settle(scenario, limit, _entries)
    except Unsettled:
        raise
    except Refusal:  # the calculus has no limit, so the samples themselves must agree
        is_settled = not _is_long(scenario) or _draws_agree(scenario, draws)
        return scenario.compressed if is_settled else _whole(scenario)
    for sketch in scenario.spectrum.sketches(p):
        shorter = replace(scenario, spectrum=sketch)
        if _agree(_attempt(limit, shorter), value, _entries, _AGREEMENT / 10):
            return shorter
    return used


def searched(scenario: Scenario, search: Callable[..., Any], **given: Any) -> Any:
    """What `search(scenario, **given)` finds, if its least value holds on two compressions."""
    if not _is_long(scenario):
        return search(scenario, **given)
    found = search(_on(scenario, "coarse"), **given)
    least = _attempt(lambda each: search(each, values=found.values).least, scenario.compressed)
    if not _agree(found.least, least, _entries, _AGREEMENT, _ROUNDING):
        raise Unsettled(
            "the least value lies where the form has a pole among the spectrum's eigenvalues; "
            "give bounds that keep clear of them"
        )
    return replace(found, least=least)


def _is_long(scenario: Scenario) -> bool:
    spectrum = getattr(scenario, "spectrum", None)  # what is no scenario is refused later
    return spectrum is not None and spectrum.fine is not spectrum


def _on(scenario: Scenario, rule: Literal["coarse", "fine", "finest"]) -> Scenario:
    return replace(scenario, spectrum=getattr(scenario.spectrum, rule))


def _settle(
    scenario: Scenario, evaluate: Callable[[Scenario], Value], numbers: Callable[[Value], Array]
) -> tuple[Scenario, Value]:
    """A scenario on which the value can be trusted, and that value."""
    if not _is_long(scenario):
        return scenario, evaluate(scenario)
    previous = _attempt(evaluate, _on(scenario, "coarse"))
    # The finest is for a value in which digits cancel, as an overlap does near its threshold.
    for rule in ("fine", "finest"):
        finer = _on(scenario, rule)
        value = _attempt(evaluate, finer)
        if isinstance(previous, Refusal) and isinstance(value, Refusal):
            raise value
        is_last_chance = rule == "finest" and not _can_be_whole(scenario)
        if _agree(previous, value, numbers, _AGREEMENT, _ROUNDING if is_last_chance else 0):
            return finer, value
        previous = value
    return _whole(scenario), evaluate(scenario)


def _draws_agree(scenario: Scenario, draws: Callable[[Scenario], Array]) -> bool:
    try:
        coarse, fine = draws(_on(scenario, "coarse")), draws(scenario.compressed)
    except Unsolved:  # the sampler will say so itself, if it also fails at the wanted p
        return True
    noise = 3 * np.maximum(np.ptp(coarse, axis=0), np.ptp(fine, axis=0)) + _ROUNDING
    return np.allclose(coarse.mean(axis=0), fine.mean(axis=0), _AGREEMENT, noise)


def _can_be_whole(scenario: Scenario) -> bool:
    is_list = scenario.spectrum is not None and not scenario.spectrum.shares
    return is_list and len(scenario.shares) <= _MOST_UNCOMPRESSED


def _whole(scenario: Scenario) -> Scenario:
    """The last resort, when two compressions disagree."""
    if not _can_be_whole(scenario):
        raise Unsettled(
            "this limit cannot be found to six digits: it has a pole among the spectrum's "
            "eigenvalues, or is a small difference of large integrals"
        )
    return scenario


def _attempt(evaluate: Callable[[Scenario], Any], scenario: Scenario) -> Any:
    try:
        return evaluate(scenario)
    except Refusal as refusal:
        return refusal


def _agree(
    first: Any, second: Any, numbers: Callable[[Any], Array], relative: float, absolute: float = 0
) -> bool:
    if isinstance(first, Refusal) or isinstance(second, Refusal):
        return False
    first, second = numbers(first), numbers(second)
    return first.shape == second.shape and np.allclose(first, second, relative, absolute)


def _entries(value: sp.Expr | sp.MatrixBase) -> Array:
    return np.array(value, complex)


def _rounded(value: sp.Expr | sp.MatrixBase) -> dict[sp.Expr, sp.Expr]:
    entries = value if isinstance(value, sp.MatrixBase) else [value]
    return {x: x.evalf(_SHOWN_DIGITS) for x in entries if x.has(sp.Float)}
