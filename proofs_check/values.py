"""The value of a limit in a scenario, exact for rational input."""

from collections.abc import Collection, Iterable
from fractions import Fraction
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import sympy as sp

from tlda_numeric import Scenario
from tlda_numeric.interface import parameters_of
from tlda_theory import Refusal
from tlda_theory.interface import (
    N_SPIKES,
    ExactValues,
    Index,
    Layout,
    Member,
    Scalar,
    ScalarParameter,
    Scope,
    Unroller,
    all_nodes,
    bare_limit,
    check_holds,
    for_all,
    is_random,
    output_indices,
    scalar,
    symbols_in,
    to_flint,
)

from .given import Key, Values, check_range, exact, read_values
from .long_spectra import settled
from .long_sums import LongSums

Indices = dict[sp.Basic, int]
_FLOAT_DIGITS = 15
_OF_POOLED_SPIKES = [f"{name}_pooled" for name in ("lam", "theta", "a", "m", "R")]
_PARAMETERS = {"mu_norm2", "alpha2", "sigma2", "gamma", "gamma_pos", "gamma_neg", "tau", "lam"}
"""A user who gives a value to one of these names surely means the model's parameter."""


def limit_value(
    form: Scalar | sp.MatrixBase, scenario: Scenario, values: Values = None
) -> sp.Expr | sp.MatrixBase:
    """The limit of a form, or the value of a derived formula, in one scenario.

    `values` sets the symbols that a scenario does not, as in `{m.w: [1, 1, 1], rho: 2}`. The answer
    is exact for rational input; an implicit root, or many square roots, give a 50-digit decimal.
    With one or two free indices, as `heterogeneous.A` has, it is a matrix. It raises a `Refusal` if
    a symbol has no value, the scenario does not fit the model, or a condition fails in it.

    >>> from proofs_check import built_in
    >>> from tlda_theory import Model
    >>> m = Model()
    >>> limit_value(m.mu_hat[1].T @ m.mu_hat[2], built_in("heterogeneous"))
    19/4
    """
    return settled(scenario, lambda each: _limit_of(form, Binding(each, values)))


def _limit_of(form: Scalar | sp.MatrixBase, bound: "Binding") -> sp.Expr | sp.MatrixBase:
    if isinstance(form, sp.MatrixBase):
        return form.applyfunc(bound.limit)
    form = scalar(form)
    lengths = bound.lengths(form)
    if not lengths:
        return bound.limit(form)
    places = product(*(range(1, length + 1) for length in lengths.values()))
    entries = bound.limits(form, [dict(zip(lengths, at)) for at in places])
    rows, columns = (*lengths.values(), 1)[:2]
    return sp.ImmutableMatrix(rows, columns, entries)


class Binding(ExactValues):
    """A scenario and the user's values, ready to be put into forms and formulas."""

    def __init__(self, scenario: Scenario, values: Values = None) -> None:
        if not isinstance(scenario, Scenario):
            raise Refusal(
                f"expected a Scenario, as from Scenario.from_toml(path); got {scenario!r}"
            )
        covariance = "pooled" if scenario.has_one_covariance else "per_domain"
        layout = Layout(scenario.spike_counts, covariance, scenario.bulk, scenario.deviations)
        super().__init__(layout, sp.Integer(len(scenario.shares)))
        self.scenario, self.given = scenario, read_values(values, scenario.K)
        self._arrays: dict[str, Any] = {}
        self._long_sums = LongSums(self, self._entries, rounding=True)

    def free_indices(self, expr: sp.Expr) -> list[sp.Symbol]:
        return [index for index in output_indices(expr) if self.is_free(index)]

    def lengths(self, expr: sp.Expr) -> dict[sp.Symbol, int]:
        """How many values each free index has, if they make a vector or a matrix."""
        free, lasts = self.free_indices(expr), output_indices(expr)
        if self.layout.pool or self.scenario.K == 1:
            only = sp.Integer(self.scenario.spike_counts[0])
            lasts = {index: only if last == N_SPIKES else last for index, last in lasts.items()}
        is_ragged = any(symbols_in(lasts[index]) & {N_SPIKES, *free} for index in free)
        if len(free) > 2 or is_ragged:
            raise Refusal(
                f"{expr} has the free indices {free}; choose some, as in values={{{free[0]}: 1}}"
            )
        return {index: int(self(lasts[index], self._chosen(expr))) for index in free}

    def concrete(self, form: sp.Expr, at: Indices | None = None) -> sp.Expr:
        """`form` for this scenario's domains and spikes, with numbers for all coefficients."""
        self.check_fit(form)
        return self(form, self._chosen(form) | (at or {}))

    def unrolled(self, form: sp.Basic, at: Indices | None = None) -> Any:
        """`form` for this scenario's domains, spikes and bulk, with its parameters as symbols."""
        self.check_fit(form)
        return Unroller(self.layout)(form, self._chosen(form) | (at or {}))

    def settable(self, expr: sp.Basic) -> list[sp.Expr]:
        """The weights and the user's own symbols in an expression."""
        leaves = (x for x in all_nodes(expr) if x.is_Symbol or isinstance(x, sp.Indexed))
        return [x for x in leaves if not (Key.of(x).is_of_the_scenario or isinstance(x, Index))]

    def is_free(self, symbol: sp.Expr) -> bool:
        return self.given.key_for(symbol) is None

    def limit(self, form: sp.Expr, at: Indices | None = None) -> sp.Expr:
        value = self.concrete(form, at)
        if is_random(value):
            try:
                bare_limit(value)
            except Refusal:  # Sigma - sigma2 I has finite rank only while sigma2 is a symbol
                value = self.unrolled(form, at)
            value = self.taken(value)
        return self._checked(form, value)

    def _checked(self, form: sp.Expr, value: sp.Expr) -> sp.Expr:
        approximate = value if value.is_Rational else value.evalf(20)
        is_complex = not approximate.is_Number and approximate.is_number and self._has_i(form)
        if not ((approximate.is_Number or is_complex) and approximate.is_finite):
            raise Refusal(
                f"{form} has no finite real limit in this scenario: it divides by zero, or "
                "leaves the domain of a function"
            )
        in_floats = is_complex or (self._arrays and not value.is_Rational)
        return approximate.evalf(_FLOAT_DIGITS) if in_floats else value

    def limits(self, form: sp.Expr, places: list[Indices]) -> list[sp.Expr]:
        """`limit` at each of the places."""
        self.check_fit(form)
        chosen = self._chosen(form)
        scopes = [frozenset((i, sp.S(n)) for i, n in (chosen | at).items()) for at in places]
        # Each entry may have few roots, and so an exact value, even if the table has many.
        found = LongSums(self, self._entries, rounding=False).table(form, scopes)
        if found is None:
            return [self.limit(form, at) for at in places]
        return [self._checked(form, value) for value in found]

    def _has_i(self, form: sp.Expr) -> bool:
        return sp.I in all_nodes(form, *(self.given[key] for key in self.given))

    def taken(self, form: sp.Expr) -> sp.Expr:
        found, trail = bare_limit(form)
        for condition in trail.conditions:
            if self(for_all(condition.test, free=())) is not sp.true:
                raise Refusal(f"in this scenario, {condition.reason}")
        return self(found)

    def check_fit(self, expr: sp.Basic) -> None:
        check_holds(expr, self.layout)
        for key in (key for key in self.given if key.name in _PARAMETERS):
            if key.name not in {Key.of(symbol).name for symbol in self.settable(expr)}:
                raise Refusal(f"values cannot set {key.name}: the scenario does")

    def symbol(self, node: sp.Expr) -> sp.Expr:
        own = Key.of(node)
        if isinstance(node, ScalarParameter):
            return sum(self._signals)
        if isinstance(node, Member) and node.family.signature.features:
            places = (i - 1 for i in node.indices if i.is_Integer)
            return self.arrays([node.head])[node.head][*places, ...].reshape(1)
        if isinstance(node, Member) and node.head in _OF_POOLED_SPIKES:
            at = [index - 1 for index in own.indices]
            return exact(float(self.arrays(_OF_POOLED_SPIKES)[node.head][at[0], *at[:0:-1]]))
        if isinstance(node, Member) and not own.is_weight:
            return self._parameter(node.head, *(i - 1 for i in own.indices))
        key = self.given.key_for(node)
        if key is None:
            example = "m.w: [1, 1, 1]" if own.is_weight else f"{own.name}: ..."
            raise Refusal(f"{node} has no value; give one, as in values={{{example}}}")
        check_range(node, self.given[key])
        return self.given[key]

    def _value(self, node: sp.Basic, scope: Scope) -> Any:
        total = self._long_sums.total(node, scope) if isinstance(node, sp.Sum) else None
        return super()._value(node, scope) if total is None else total

    def values(self, node: sp.Basic, scopes: list[Scope]) -> list[Any]:
        return self._long_sums.table(node, scopes) or super().values(node, scopes)

    def _entries(self, entry: Member, at: Iterable[Any]) -> Any:
        """Only R has so many entries that it pays to find them together."""
        if entry.head != "R" or self.layout.pool:
            return None
        spike, owner, other, other_owner = (index - 1 for index in at)
        counts = np.array(self.scenario.spike_counts)
        spikes, owners = np.array([spike, other]), np.array([owner, other_owner])
        exists = (owners >= 0) & (owners < len(counts)) & (spikes >= 0)
        if not (exists.all() and (spikes < counts[owners]).all()):
            return None  # one by one, they are refused with the reason
        starts = np.cumsum(counts) - counts
        first, second = starts[owners] + spikes
        found = sum(along[first] * along[second] for along in self._directions.T)
        is_same = np.where(spike == other, to_flint(sp.S.One), to_flint(sp.S.Zero))
        return np.where(owner == other_owner, is_same, found)  # exactly, even from decimals

    @cached_property
    def _directions(self) -> Any:
        """A row for each spike of each domain."""
        rows = [direction for domain in self.scenario.domains for direction in domain.directions]
        vectors = np.full((len(rows), self.scenario.frame), to_flint(sp.S.Zero))
        for vector, row in zip(vectors, rows):
            vector[: len(row)] = [to_flint(exact(x)) for x in row]
        return vectors

    def _chosen(self, expr: sp.Expr) -> Indices:
        keys = {index: self.given.key_for(index) for index in output_indices(expr)}
        return {index: self.given[key] for index, key in keys.items() if key}

    def _parameter(self, name: str, *at: int) -> sp.Expr:
        """What the scenario sets. Indices count from 0."""
        scenario, domains = self.scenario, self.scenario.domains
        match name:
            case "share":
                return exact(scenario.shares[at[0]])
            case "signal":
                return self._signals[at[0]]
            case "level":
                return exact(scenario.levels[at[1]][at[0]])
            case "correlation":
                return exact(scenario.correlation[at[0]][at[1]] if scenario.correlation else 0)
            case "lam":
                return exact(domains[at[1]].spikes[at[0]])
            case "m":
                return _dot(domains[at[1]].directions[at[0]], scenario.mu_bar)
            case "R":
                return _dot(domains[at[1]].directions[at[0]], domains[at[3]].directions[at[2]])
        return exact(getattr(domains[at[0]], name))

    def arrays(self, names: Collection[str]) -> dict[str, Any]:
        """Those that are parameters, as generated code takes them. A matrix is decomposed once."""
        missing = [name for name in names if name not in self._arrays]
        self._arrays |= parameters_of(self.scenario, missing) if missing else {}
        return {name: self._arrays[name] for name in names if name in self._arrays}

    @cached_property
    def _signals(self) -> list[sp.Expr]:
        if self.scenario.spectrum:
            return [exact(signal) for signal in self.scenario.signals]
        listed = _dot(self.scenario.mu_bar, self.scenario.mu_bar)
        return [listed, *(exact(band.signal) for band in self.scenario.bands)]


def _dot(first: Iterable[Fraction | float], second: Iterable[Fraction | float]) -> sp.Expr:
    return sum((exact(x) * exact(y) for x, y in zip(first, second) if x and y), sp.S.Zero)
