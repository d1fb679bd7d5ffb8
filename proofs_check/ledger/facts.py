"""The kinds of fact that a claim can state, each with the way it is decided."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import Protocol, TypeAlias

import numpy as np
import sympy as sp
from numpy.typing import ArrayLike
from sympy.core.logic import fuzzy_and, fuzzy_not

from tlda_numeric import Scenario
from tlda_numeric.interface import Need, Seed
from tlda_theory import K, equal, j, k
from tlda_theory.interface import SpikeIndex, ell, output_indices

from ..convergence.interval import Interval
from ..convergence.judging import judge
from ..convergence.ladder import Sampling
from ..convergence.measure import measure
from ..convergence.quantities import Computed, Forms, Measure
from ..convergence.verdict import Status, Verdict
from ..values import Binding, Indices, Values

Exact: TypeAlias = sp.Expr | sp.MatrixBase | int


@dataclass(frozen=True)
class Ruling:
    """The outcome for one fact. A simulated fact has a verdict for each entry."""

    status: Status
    label: str
    verdicts: tuple[Verdict, ...] = ()
    scenario: Scenario | None = None


class Fact(Protocol):
    """Something that a claim states, and that can be decided on its own."""

    def decide(self, seed: Seed) -> Ruling: ...


def _is_spike(index: sp.Basic) -> bool:
    return isinstance(index, SpikeIndex)


def _ruling(holds: bool | None, label: str) -> Ruling:
    return Ruling("inconclusive" if holds is None else "confirmed" if holds else "refuted", label)


def _same(left: Exact, right: Exact) -> bool | None:
    if isinstance(left, sp.MatrixBase):
        right = sp.Matrix(right)
        return left.shape == right.shape and fuzzy_and(map(_same, left, right))
    return left == right or equal(sp.sympify(left), sp.sympify(right))


@dataclass(frozen=True)
class Same:
    """Two expressions or matrices are exactly equal, for every K and all spike counts."""

    label: str
    left: Exact
    right: Exact

    def decide(self, seed: Seed) -> Ruling:
        return _ruling(_same(self.left, self.right), self.label)


@dataclass(frozen=True)
class Different:
    """A printed statement fails: its two sides are not equal."""

    label: str
    left: Exact
    right: Exact

    def decide(self, seed: Seed) -> Ruling:
        return _ruling(fuzzy_not(_same(self.left, self.right)), self.label)


@dataclass(frozen=True)
class Positive:
    """An expression is positive, as its factors show from the signs of its symbols."""

    label: str
    value: Exact | float

    def decide(self, seed: Seed) -> Ruling:
        return _ruling(sp.factor(self.value).is_positive is True, self.label)


@dataclass(frozen=True)
class Close:
    """Two numbers agree to `digits` digits; two arrays to that many of their largest entry."""

    label: str
    left: ArrayLike
    right: ArrayLike
    digits: int

    def decide(self, seed: Seed) -> Ruling:
        left, right = np.ravel(self.left), np.ravel(self.right)
        gap, size = np.abs(left - right).max(), np.abs(right).max()
        return _ruling(gap * 10**self.digits <= size, self.label)


@dataclass(frozen=True)
class Quantity:
    """Something measured in samples, and its claimed limit: one entry for each free index.

    `measured` is a form, or is computed from a draw with the entries in the order of `entries`.
    Spike j belongs to domain k, and spike l to the target, unless `owners` says otherwise. For a
    computed quantity, `claimed` may also be a list of numbers.
    """

    name: str
    measured: sp.Expr | Computed
    claimed: sp.Expr | float | list[float]
    owners: Mapping[sp.Symbol, sp.Expr] = field(default_factory=dict)

    def entries(self, scenario: Scenario) -> Iterator[Indices]:
        sides = [x for x in (self.measured, self.claimed) if isinstance(x, sp.Basic)]
        free = output_indices(sp.Tuple(*sides))
        domains = [index for index in free if not _is_spike(index)]
        spikes = [index for index in free if _is_spike(index)]
        for chosen in product(range(1, scenario.K + 1), repeat=len(domains)):
            at = dict(zip(domains, chosen))
            owner = {j: k, ell: K, **self.owners}
            counts = [scenario.spike_counts[at.get(owner[spike], 0) - 1] for spike in spikes]
            for numbers in product(*(range(1, count + 1) for count in counts)):
                yield at | dict(zip(spikes, numbers))

    def measure(self, bound: Binding) -> Measure:
        if isinstance(self.measured, Computed):
            return self.measured
        return Forms.of([bound.concrete(self.measured, at) for at in self.entries(bound.scenario)])

    def claims(self, bound: Binding) -> dict[str, float]:
        """Each entry's claimed limit, by its label."""
        if isinstance(self.claimed, list):
            return {f"{self.name}[{n}]": value for n, value in enumerate(self.claimed, 1)}

        def label(at: Indices) -> str:
            ordered = sorted(at, key=_is_spike, reverse=True)
            return self.name + (f"[{','.join(str(at[index]) for index in ordered)}]" if at else "")

        claimed = sp.sympify(self.claimed)
        return {label(at): float(bound.limit(claimed, at)) for at in self.entries(bound.scenario)}


@dataclass(frozen=True)
class Converges:
    """In one simulation of a scenario, each quantity converges to its claimed limit."""

    scenario: Scenario
    quantities: list[Quantity]
    values: Values = None
    sampling: Sampling = field(default_factory=Sampling)
    needs: tuple[Need, ...] | None = None

    def decide(self, seed: Seed) -> Ruling:
        return self.judge(self.run(seed))

    def run(self, seed: Seed) -> dict[str, Interval]:
        bound = Binding(self.scenario, self.values)
        measures = {quantity.name: quantity.measure(bound) for quantity in self.quantities}
        return measure(self.scenario, measures, self.sampling, seed, self.needs, 1)

    def judge(self, intervals: Mapping[str, Interval]) -> Ruling:
        bound = Binding(self.scenario, self.values)
        verdicts: list[Verdict] = []
        for quantity in self.quantities:
            claims = quantity.claims(bound)
            verdicts += judge(intervals[quantity.name], np.array([*claims.values()]), [*claims])
        worst = max(verdicts, key=lambda verdict: SEVERITY.index(verdict.status))
        label = f"{worst.label}: {worst.reason}"
        return Ruling(worst.status, label, tuple(verdicts), self.scenario)


SEVERITY = ("confirmed", "inconclusive", "refuted")
