"""`best_values`: the free parameters that give a rule its least limit error in a scenario."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import sympy as sp

from tlda_numeric import Scenario
from tlda_numeric.interface import Array
from tlda_theory import LinearRule, Refusal, limit, to_numpy
from tlda_theory.interface import Index, Scalar, joint_limit, scalar

from .given import BySymbol, Key
from .long_spectra import searched
from .search import Bounds, Range, least_of
from .values import Binding, Values

MAX_FREE = 20
_FEWEST_DOMAINS_IN_GENERAL = 4  # for fewer, each entry of u and A is derived as quickly
_SIGNAL, _PRIOR = sp.symbols("u pi", positive=True)


@dataclass(frozen=True)
class Optimum:
    """What `best_values` found: the `values` of all parameters, and the `least` limit at them.

    A rule's weights are a list under `m.w`; those of a form are each under their own `m.w[k]`.
    `at_an_end` has the symbols that are as good at an end of their range, as a ridge is if infinity
    is best.

    >>> from tlda_numeric import Domain
    >>> from tlda_theory import rho, ridge_lda
    >>> best_values(ridge_lda, Scenario([2], [Domain(1, 1, 0)])).at_an_end
    (rho,)
    """

    values: dict[Any, float | list[float]]
    least: float
    at_an_end: tuple[sp.Expr, ...]


def best_values(
    rule: LinearRule | Scalar,
    scenario: Scenario,
    values: Values = None,
    bounds: Mapping[Any, Bounds] | None = None,
) -> Optimum:
    """Minimise a rule's limit error, or any form's limit, over its free parameters.

    `values` holds parameters fixed. `bounds` gives (lowest, highest) for a parameter, or for a
    whole family such as `m.w`. Otherwise a parameter takes any value that its symbol allows.
    A rule's weights are solved for in closed form, unless they have bounds. The other parameters,
    at most 20, are found by a seeded global search on generated code. It raises a `Refusal` if
    `values` or `bounds` names something that is no parameter here, or if the limit never exists.

    >>> from tlda_numeric import Domain
    >>> from tlda_theory import Model, rho, trace
    >>> m = Model(spikes=(0,))
    >>> Q = (m.S[1] + rho * m.I).inv()
    >>> risk = rho**2 * m.mu_bar.T @ Q @ Q @ m.mu_bar + m.gamma[1] * trace(Q @ m.S[1] @ Q) / m.p
    >>> round(best_values(risk, Scenario([2], [Domain(1, 1, 0)])).values[rho], 5)
    0.125
    """
    return searched(scenario, partial(_optimum, rule), values=values, bounds=bounds)


def _optimum(
    rule: LinearRule | Scalar,
    scenario: Scenario,
    values: Values,
    bounds: Mapping[Any, Bounds] | None = None,
) -> Optimum:
    binding, own = Binding(scenario, values), None
    if isinstance(rule, LinearRule):
        written = binding.unrolled(sp.Tuple(rule.direction, rule.prior))
        own = LinearRule(written[0], written[1], short=False)
    else:
        written = binding.unrolled(scalar(rule))
    symbols = sorted(binding.settable(written), key=str)
    _check_all_are_used(binding.given, "values", symbols)
    bounded = _bounds_of(symbols, bounds or {}, binding)
    free = list(filter(binding.is_free, symbols))

    weights = [own.model.w[k] for k in own.weighted_domains] if own else []
    are_all_free = bool(weights) and set(weights) <= set(free)
    best_weights = None
    if own and own.has_best_weights and are_all_free and bounded.keys().isdisjoint(weights):
        free = [symbol for symbol in free if symbol not in weights]
        tables = None
        if isinstance(rule, LinearRule) and len(weights) == scenario.K:
            tables = _tables_in_general(rule, binding, free)
        best_weights = _BestWeights(own, tables or _tables_by_entry(own, binding, free))
    if len(free) > MAX_FREE:
        raise Refusal(f"best_values takes at most {MAX_FREE} free parameters; here are {len(free)}")

    ranges = [Range.of(symbol, bounded.get(symbol), _scales(scenario)) for symbol in free]
    objective: Callable[[Array], Array]
    if best_weights:
        objective = best_weights.error
    else:
        objective = _compiled(binding, free, own.error if own else limit(written, short=False))
    point, least, at_an_end = least_of(objective, ranges)

    found: dict[Any, Any] = {
        x: int(value) if x.is_integer else float(value) for x, value in zip(free, point)
    }
    if best_weights:
        found |= dict(zip(weights, best_weights.weights(point).tolist()))
    if own and are_all_free:
        found[own.model.w] = [found.pop(own.model.w[k], 0.0) for k in own.model.domains]
    ends = tuple(symbol for symbol, is_at_an_end in zip(free, at_an_end) if is_at_an_end)
    return Optimum(dict(values or {}) | found, least, ends)


def _bounds_of(
    symbols: list[sp.Expr], bounds: Mapping[Any, Bounds], binding: Binding
) -> dict[sp.Expr, Bounds]:
    """For each symbol that has any: its own, or else its family's."""
    given = BySymbol(((Key.of(key), pair) for key, pair in bounds.items()), "bounds")
    _check_all_are_used(given, "bounds", symbols)
    keys = {x: given.key_for(x) or given.key_for(x, whole_family=True) for x in symbols}
    found = {symbol: given[key] for symbol, key in keys.items() if key}
    for symbol, pair in found.items():
        if np.shape(pair) != (2,) or not -np.inf < pair[0] < pair[1] < np.inf:
            raise Refusal(f"the bounds of {symbol} must be two finite, rising numbers; got {pair}")
        if not (binding.is_free(symbol) or pair[0] <= binding.symbol(symbol) <= pair[1]):
            raise Refusal(f"values puts {symbol} outside its bounds, {pair}")
    return found


def _check_all_are_used(given: BySymbol[Any], argument: str, symbols: list[sp.Expr]) -> None:
    used = {given.key_for(x, whole) for x in symbols for whole in (False, True)} - {None}
    for key in given:
        is_listed = argument == "values" and any(key.base == other.base for other in used if other)
        if not (key in used or is_listed or isinstance(key.base, Index)):
            raise Refusal(
                f"{argument} names {key.name}{list(key.indices) or ''}, which is no parameter "
                f"here; they are {symbols}"
            )


def _scales(scenario: Scenario) -> Array:
    """A parameter may have no unit, that of a covariance, or that of a precision."""
    population = scenario.population
    variances = population.sigma2 * (population.levels @ population.shares)
    if scenario.matrices:
        variances = np.einsum("kii->k", scenario.matrices.covariances) / scenario.frame
        variances = variances[variances > 0]
    return np.concatenate([[1], variances, 1 / variances])


def _compiled(binding: Binding, free: list[sp.Expr], expr: Any) -> Callable[[Array], Array]:
    """`expr` as a function of a row for each free parameter."""
    fixed = {x: binding.symbol(x) for x in binding.settable(expr) if not binding.is_free(x)}
    unknowns = {x: sp.Symbol(f"x{n}", **_sign_of(x)) for n, x in enumerate(free)}
    expr = expr.xreplace(fixed | unknowns)
    function, present = to_numpy(expr), expr.free_symbols
    # The letters come from the scenario, so what they follow from need not be checked each time.
    parameters = binding.arrays(inspect.signature(function).parameters)

    def at(points: Array) -> Array:
        rows = {x.name: row for x, row in zip(unknowns.values(), points) if x in present}
        value = function(**parameters, **rows)
        if np.iscomplexobj(value):
            raise Refusal("a complex limit has no least value; minimise its Abs, re or im")
        return value if rows else np.broadcast_to(value, points.shape[1:] + value.shape)

    return at


def _sign_of(symbol: sp.Expr) -> dict[str, bool]:
    return {"positive": True} if symbol.is_positive else {"real": True}


def _tables_in_general(
    rule: LinearRule, binding: Binding, free: list[sp.Expr]
) -> Callable[[Array], Array] | None:
    """From one entry of u and one of A for symbolic K, if the rule has those in this scenario."""
    layout = binding.layout
    own = (x for x in binding.settable(rule.direction) if not Key.of(x).is_weight)
    is_general = rule.model.layout == layout.with_spikes(None) and all(x.is_Symbol for x in own)
    if not is_general or layout.K < _FEWEST_DOMAINS_IN_GENERAL:
        return None
    rule = LinearRule(rule.direction, rule.prior, short=False)
    try:
        parts = [_compiled(binding, free, x) for x in (rule.u, rule.A, rule.prior)]
    except Refusal:  # it needs the spike counts
        return None

    def at(points: Array) -> Array:
        return np.concatenate([x(points).reshape(*points.shape[1:], -1) for x in parts], axis=-1)

    return at


def _tables_by_entry(
    rule: LinearRule, binding: Binding, free: list[sp.Expr]
) -> Callable[[Array], Array]:
    domains = rule.weighted_domains
    rows, columns = np.triu_indices(len(domains))
    u = list(map(rule.u_form, domains))
    A = [rule.A_form(domains[a], domains[b]) for a, b in zip(rows, columns)]
    entries = _compiled(binding, free, joint_limit(sp.ImmutableMatrix([*u, *A, rule.prior])))
    places = np.zeros((len(u), len(u)), int)
    places[rows, columns] = places[columns, rows] = len(u) + np.arange(len(A))
    return lambda points: entries(points)[..., [*range(len(u)), *places.flat, -1]]


class _BestWeights:
    """A^-1 u and its error, as functions of the other parameters."""

    def __init__(self, rule: LinearRule, tables: Callable[[Array], Array]) -> None:
        """`tables` gives u, A and the prior, one after the other along its last axis."""
        self._count, self._tables = len(rule.weighted_domains), tables
        self._error = to_numpy(LinearRule(rule.direction, _PRIOR).error_with(_SIGNAL, sp.S.One))

    def weights(self, points: Array) -> Array:
        return self._solved(points)[0]

    def error(self, points: Array) -> Array:
        _, signal, prior = self._solved(points)
        return self._error(u=signal, pi=prior)

    def _solved(self, points: Array) -> tuple[Array, Array, Array]:
        """If A is singular, some weights make no difference, and the least ones are taken."""
        tables, count = self._tables(points), self._count
        is_defined = np.isfinite(tables).all(axis=-1, keepdims=True)
        tables = np.where(is_defined, tables, 0)
        u, A = tables[..., :count], tables[..., count:-1].reshape(*tables.shape[:-1], count, count)
        size = np.sqrt(np.abs(np.diagonal(A, axis1=-2, axis2=-1)))
        size = np.where(size > 0, size, 1)
        inverse = np.linalg.pinv(A / size[..., None] / size[..., None, :], 1e-13, hermitian=True)
        x = (inverse @ (u / size)[..., None])[..., 0] / size
        signal = np.sqrt(np.abs(np.vecdot(u, x)))
        with np.errstate(invalid="ignore"):
            return x / signal[..., None], np.where(signal > 0, signal, np.nan), tables[..., -1]
