"""Test each mutant by simulation alone, without comparing it with the paper's formulas."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

import tlda_theory as theory
from tlda_numeric import Scenario
from tlda_numeric.interface import Seed, seed_sequence
from tlda_theory.interface import formula

from ..ledger.sections.theorems import CASES
from ..ledger.sections.unequal_covariances import MATRICES
from ..scenarios import built_in
from .benches import Bench, LimitBench, PlugInBench, RidgeBench, WeightBench
from .figure_one import VISIBLE_SHIFT, FigureOne
from .mutants import INTACT, Mutant


def _pooled(name: str) -> Scenario:
    return replace(built_in(name), covariance="pooled")


RIDGE_CASES = {
    "classical LDA": (theory.classical_lda, built_in("narrow")),
    "ridge LDA": (theory.ridge_lda, built_in("narrow")),
    "ridge transfer": (theory.ridge_transfer, built_in("heterogeneous")),
    "pooled ridge transfer": (theory.pooled_ridge_transfer, _pooled("wide")),
    "ridge transfer on matrices": (theory.matrix_ridge_transfer, MATRICES),
    "TLDA-O on unequal covariances": (theory.pooled_transfer, _pooled("heterogeneous")),
}
"""Each rule, with the scenario that it is sampled in."""
MUTATED_CASES = [*CASES, *RIDGE_CASES]

_latex = cache(formula)  # a term has three mutants


@dataclass(frozen=True)
class Kill:
    """One mutant's fate: "refuted", "equivalent" (proved so), "survived" or "unjudged"."""

    case: str
    formula: str
    term: str  # in LaTeX
    change: str
    status: str
    refuted_by: tuple[str, ...]
    figure_1_shift: float  # in standard errors; 0 for a formula that is not in the figure

    @property
    def caught_by_figure_1(self) -> bool:
        return self.figure_1_shift > VISIBLE_SHIFT


def kill_table(case: str, seed: Seed) -> list[Kill]:
    """The fate of each mutant of one of `MUTATED_CASES`."""
    branch = partial(seed_sequence, seed, MUTATED_CASES.index(case))
    if case in RIDGE_CASES:
        return fates(case, RidgeBench(*RIDGE_CASES[case], branch(0)))

    classifier, scenario = CASES[case], built_in(case)
    limit_bench = LimitBench(classifier, scenario, branch(0))
    intervals = limit_bench.claims.intervals
    plug_in_bench = PlugInBench(classifier, scenario, intervals["A"].readings.ladder, branch(1))
    figure_one = FigureOne(limit_bench.tables, scenario.pooled, np.random.default_rng(branch(2)))
    return [
        *fates(case, limit_bench, figure_one.shift),
        *fates(case, plug_in_bench),
        *fates(case, WeightBench(scenario, intervals)),
    ]


def fates(
    case: str, bench: Bench, figure_1_shift: Callable[[Mutant], float] = lambda _: 0.0
) -> list[Kill]:
    """Mutants are judged only if the same checks confirm the intact formulas."""
    if set(bench.statuses(INTACT).values()) != {"confirmed"}:
        return [Kill(case, "all", "", "the intact formulas are not confirmed", "unjudged", (), 0.0)]
    kills = []
    for mutant in bench.mutants:
        by = tuple(name for name, found in bench.statuses(mutant).items() if found == "refuted")
        status = "refuted" if by else "equivalent" if mutant.is_equivalent() else "survived"
        term, shift = _latex(mutant.term), figure_1_shift(mutant)
        kills.append(Kill(case, mutant.formula, term, mutant.change, status, by, shift))
    return kills
