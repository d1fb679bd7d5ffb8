"""Test each mutant by simulation alone, without comparing it with the paper's formulas."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from tlda_numeric.interface import Seed, seed_sequence
from tlda_theory import classical_lda, pooled_ridge_transfer, ridge_lda, ridge_transfer
from tlda_theory.interface import formula

from ..ledger.sections.theorems import CASES
from ..scenarios import built_in
from .benches import Bench, LimitBench, PlugInBench, RidgeBench, WeightBench
from .figure_one import VISIBLE_SHIFT, FigureOne
from .mutants import INTACT, Mutant

RIDGE_CASES = {
    "classical LDA": (classical_lda, "narrow", "per_domain"),
    "ridge LDA": (ridge_lda, "narrow", "per_domain"),
    "ridge transfer": (ridge_transfer, "heterogeneous", "per_domain"),
    "pooled ridge transfer": (pooled_ridge_transfer, "wide", "pooled"),
}
"""Each rule, with the built-in scenario that it is sampled in and that one's covariance."""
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
        rule, name, covariance = RIDGE_CASES[case]
        scenario = replace(built_in(name), covariance=covariance)
        return fates(case, RidgeBench(rule, scenario, branch(0)))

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
