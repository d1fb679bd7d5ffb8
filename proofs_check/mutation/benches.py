"""A *bench* is a group of formulas with samples, drawn once, to test all their mutants on."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Protocol

import numpy as np
import sympy as sp

from tlda_numeric import Scenario, limits
from tlda_numeric.interface import Array, Draw, Seed, formulas, spiked
from tlda_theory import LinearRule, Model, j, k, k2, rho
from tlda_theory.interface import (
    Definition,
    PaperRule,
    in_statistics,
    name,
    optimal_weights,
    output_indices,
)

from ..convergence.interval import Interval, interval_of
from ..convergence.judging import overall_status
from ..convergence.ladder import Ladder, Sampling
from ..convergence.readings import Readings
from ..convergence.verdict import Status
from ..ledger.facts import Converges, Quantity
from ..ledger.sections.beyond_the_paper import rule_quantities
from ..ledger.sections.eigenvectors import overlap_quantities
from ..ledger.sections.theorems import converges, defining_quantities, trial_weights
from .mutants import Inputs, Mutant, Slippable

Statuses = dict[str, Status]
"""For each quantity, the worst verdict on its entries."""

_RIDGE = 1
_RIDGE_EFFORT = 4  # some terms are under a hundredth of their formula


class Bench(Protocol):
    mutants: list[Mutant]

    def statuses(self, mutant: Mutant) -> Statuses: ...


class _Claims:
    """The samples of some quantities in a scenario, against which to judge tables of limits."""

    def __init__(self, fact: Converges, seed: Seed) -> None:
        self.intervals = fact.run(seed)
        self.inputs = limits(fact.scenario).parameters | {
            "w": trial_weights(fact.scenario),
            "rho": _RIDGE,
        }
        self._places = {x.name: _places(x, fact.scenario) for x in fact.quantities}

    def statuses(self, tables: Mapping[str, Array]) -> Statuses:
        return {
            name: overall_status(self.intervals[name], np.atleast_1d(tables[name][place]))
            for name, place in self._places.items()
        }


def _places(quantity: Quantity, scenario: Scenario) -> tuple[list[int], ...]:
    """Where in its table each entry of a quantity is."""
    entries = list(quantity.entries(scenario))
    return tuple([at[axis] - 1 for at in entries] for axis in output_indices(quantity.claimed))


def _named(quantities: list[Quantity]) -> dict[str, sp.Expr]:
    """Each claim as a definition, so that its own terms are mutated too."""
    claims = {x.name: sp.sympify(x.claimed) for x in quantities}
    return {
        label: claim if hasattr(claim, "indices") else name(label.replace("*", "_star"), claim)
        for label, claim in claims.items()
    }


def _label(definition: Definition) -> str:
    return definition.name.replace("_star", "*").replace("_hat", "-hat")


class LimitBench:
    """The paper's limits: a, b, tau, Delta, and all that u, A, Omega and t* are made of."""

    def __init__(self, classifier: PaperRule, scenario: Scenario, seed: Seed) -> None:
        quantities = [
            overlap_quantities(classifier.model)[0],
            *defining_quantities(classifier),
            Quantity("t*", classifier.correction_form, classifier.correction),
        ]
        self.claims = _Claims(converges(classifier, scenario, *quantities), seed)

        m = Model(covariance=scenario.covariance)
        letters = {
            x.head: name(x.head, x.body) for x in (m.a[j, k], m.b[j, k], m.tau[k], m.Delta[k])
        }
        self._letters = Slippable(letters, _label, prefix="letter_slip")
        outputs = _named(quantities)
        error = classifier.error_uncorrected
        self._formulas = Slippable(outputs | {"error": error}, _label)
        self.mutants = self._letters.mutants + self._formulas.mutants + _mix_ups(scenario.pooled)

    def tables(self, mutant: Mutant, inputs: Inputs) -> dict[str, Array]:
        inputs = mutant.mix_up(inputs)
        return self._formulas(mutant, inputs | self._letters(mutant, inputs))

    def statuses(self, mutant: Mutant) -> Statuses:
        return self.claims.statuses(self.tables(mutant, self.claims.inputs))


def _mix_ups(pooled: bool) -> list[Mutant]:
    """Faults that no change to a single term gives."""

    def other_gamma(inputs: Inputs) -> Inputs:
        ratios = {side: inputs[side] for side in ("gamma_pos", "gamma_neg")}
        if pooled:
            return inputs | {"gamma": formulas.domain_gamma(**ratios)[-1]}
        return inputs | {"gamma": np.full(inputs["K"], formulas.pooled_gamma(**ratios))}

    def transposed(inputs: Inputs) -> Inputs:
        return inputs | {"R": inputs["R"].swapaxes(-3, -1)}

    def zeroed(inputs: Inputs) -> Inputs:
        """Between domains only: within one, R is the identity by definition."""
        return inputs | {"R": inputs["R"] * np.eye(inputs["K"])[:, None, :, None]}

    gamma, R = sp.symbols("gamma R")
    if pooled:
        return [Mutant("gamma", gamma, "swapped with gamma_K", mix_up=other_gamma)]
    return [
        Mutant("gamma", gamma, "swapped with pooled", mix_up=other_gamma),
        Mutant("R", R, "transposed", mix_up=transposed),
        Mutant("R", R, "zeroed", mix_up=zeroed),
    ]


class PlugInBench:
    """The estimators of u and A. Their mutants change the samples, and the claims stay."""

    def __init__(
        self, classifier: PaperRule, scenario: Scenario, ladder: Ladder, seed: Seed
    ) -> None:
        self._ladder = replace(ladder, rungs=ladder.rungs[-2:])
        self._statistics = self._ladder.sample([_statistics] * 2, seed, 1)
        found = limits(scenario)
        self._claims = {"u-hat": found.u, "A-hat": found.A.ravel()}
        estimators = in_statistics(classifier.plug_in.u, classifier.plug_in.A)
        self._formulas = Slippable(dict(zip(self._claims, estimators)), self._label)
        self.mutants = self._formulas.mutants

    @staticmethod
    def _label(definition: Definition) -> str | None:
        """`distinct` only says which pairs are summed, and c is among the limits."""
        if definition.name in ("Theta_hat", "along_spike"):
            return "Theta"
        return _label(definition) if definition.name.endswith("_hat") else None

    def statuses(self, mutant: Mutant) -> Statuses:
        rungs = [self._formulas(mutant, statistics) for statistics in self._statistics]
        return {
            label: _status_of([rung[label] for rung in rungs], claims, self._ladder)
            for label, claims in self._claims.items()
        }


def _statistics(draw: Draw) -> dict[str, Array]:
    """With a row for each replication, also where they all agree."""
    found = spiked.statistics(draw.summary, draw.known_spectra())
    random = ("gram", "projection", "R_hat")
    return {
        name: value if name in random else np.broadcast_to(value, (draw.space.reps, *value.shape))
        for name, value in found.items()
    }


def _status_of(rungs: list[Array], claims: Array, ladder: Ladder) -> Status:
    """Of values that were computed from samples. One that is undefined does not converge."""
    samples = [rung.reshape(len(rung), -1) for rung in rungs]
    if not np.isfinite(samples[-1]).any():
        return "refuted"
    readings = Readings(ladder, samples, np.ones_like(claims), np.zeros_like(claims))
    return overall_status(interval_of(readings, len(claims)), claims)


class WeightBench:
    """The formula of w*. In the sampled u and A, the separation must be stationary at it."""

    def __init__(self, scenario: Scenario, intervals: Mapping[str, Interval]) -> None:
        found, self._K = limits(scenario), scenario.K
        self._inputs = {"u": found.u, "A": found.A}
        self._u, self._A = intervals["u"].readings, intervals["A"].readings
        u = Definition("given_u", (k,), sp.IndexedBase("u")[k])
        A = Definition("given_A", (k, k2), sp.IndexedBase("A")[k, k2])
        self._formulas = Slippable(
            {"w": optimal_weights(u, A)}, lambda x: None if x in (u, A) else "w*"
        )
        mix_ups: dict[str, Callable[[Inputs], Inputs]] = {
            "taken as diagonal": lambda x: x | {"A": np.diag(np.diag(x["A"]))},
            "taken as the identity": lambda x: x | {"A": np.eye(self._K)},
            "with the domains reversed": lambda x: x | {"A": x["A"][::-1, ::-1]},
            **{
                f"off by 0.01% in entry {n + 1} of its diagonal": partial(_nudged, n)
                for n in range(self._K)
            },
        }
        self.mutants = self._formulas.mutants + [
            Mutant("w*", sp.Symbol("A"), change, mix_up=mix_up)
            for change, mix_up in mix_ups.items()
        ]

    def statuses(self, mutant: Mutant) -> Statuses:
        w = self._formulas(mutant, mutant.mix_up(self._inputs))["w"]
        gradients = [
            A.reshape(-1, self._K, self._K) @ w * np.abs(u @ w)[:, None] - u
            for u, A in zip(self._u.values, self._A.values)
        ]
        return {"A w - u / u'w": _status_of(gradients, np.zeros(self._K), self._u.ladder)}


def _nudged(domain: int, inputs: Inputs) -> Inputs:
    A = inputs["A"].copy()
    A[domain, domain] *= 1.0001
    return inputs | {"A": A}


class RidgeBench:
    """All that u, A and t* of a rule with whole sample covariances are made of."""

    def __init__(self, rule: LinearRule, scenario: Scenario, seed: Seed) -> None:
        quantities = [x for x in rule_quantities(rule) if x.name != "error"]
        values = {rule.model.w: trial_weights(scenario), rho: _RIDGE}
        fact = Converges(scenario, quantities, values, Sampling(effort=_RIDGE_EFFORT))
        self._claims = _Claims(fact, seed)
        self._formulas = Slippable(_named(quantities), _label)
        self.mutants = self._formulas.mutants

    def statuses(self, mutant: Mutant) -> Statuses:
        return self._claims.statuses(self._formulas(mutant, self._claims.inputs))
