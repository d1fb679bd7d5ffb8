"""Whether each claim that section 3 makes of its figures held.

A claim says that some differences of errors, paired by replication, are all below a bound. "Plug-in
weights beat LDA" says so of the plug-in error less LDA's, at every point, with the bound 0. A claim
held if all are below beyond sampling error, and did not hold if one is above beyond it. Otherwise
it is inconclusive.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from tlda_numeric.interface import Array

from . import methods as m
from .runs import CASES, SWEEP_OF_FIGURE, AllCurves, Curves, mean_and_error

CLOSE = 1.0
"""What counts as the paper's "close", in points of error."""
_LEVEL = 0.025

Differences = dict[str, Array]
"""By what is compared and where; a value for each replication."""


@dataclass(frozen=True)
class FigureClaim:
    """A sentence about a figure, as differences that should all be below a bound."""

    figure: int
    text: str
    differences: Callable[[Curves], Differences]
    bound: float = 0.0


class FigureVerdict(NamedTuple):
    """A row of findings.csv."""

    figure: int
    case: int
    claim: str
    verdict: str  # "held", "did not hold" or "inconclusive"
    evidence: str  # the least favourable difference


def _minus(curves: Curves, left: list[str], right: list[str], at: Sequence[int]) -> Differences:
    """Each method on the left less each on the right, at the points `at` or else at all."""
    return {
        f"{one} minus {other} at {x}": difference
        for one in left
        for other in right
        for x, difference in zip(curves.x, curves.errors[one] - curves.errors[other])
        if not at or x in at
    }


def _beat(
    figure: int, text: str, better: list[str], worse: list[str], at: Sequence[int] = ()
) -> FigureClaim:
    return FigureClaim(figure, text, lambda curves: _minus(curves, better, worse, at))


def _close(
    figure: int, text: str, one: str, others: list[str], at: Sequence[int] = ()
) -> FigureClaim:
    def both_ways(curves: Curves) -> Differences:
        return _minus(curves, [one], others, at) | _minus(curves, others, [one], at)

    return FigureClaim(figure, text, both_ways, CLOSE)


def _concentration(curves: Curves) -> Differences:
    distance = np.abs(curves.errors[m.SIMULATED] - curves.errors[m.LIMIT])
    return {f"distance at {curves.x[-1]} minus at {curves.x[0]}": distance[-1] - distance[0]}


def _imbalance(curves: Curves) -> Differences:
    errors, middle = curves.errors[m.UNCORRECTED], len(curves.x) // 2
    return {
        f"error at {curves.x[middle]} minus at {curves.x[end]}": errors[middle] - errors[end]
        for end in (0, -1)
    }


_RIGHT_COUNTS, *_WRONG_COUNTS = _ALL_COUNTS = list(m.PRESCRIBED.values())

FIGURE_CLAIMS = [
    _close(1, "The approximation is close to the error", m.LIMIT, [m.SIMULATED]),
    FigureClaim(1, "The error concentrates about it as p grows", _concentration),
    _beat(2, "Plug-in weights beat LDA and pooled LDA", [m.PLUG_IN], [m.LDA, m.POOLED_LDA]),
    _beat(2, "They beat the ridge baseline", [m.PLUG_IN], [m.RIDGE]),
    _beat(2, "They beat equal weights", [m.PLUG_IN], [m.EQUAL]),
    _close(3, "Wrong spike counts stay close to the right ones", _RIGHT_COUNTS, _WRONG_COUNTS),
    _beat(3, "All counts beat the ridge baseline", _ALL_COUNTS, [m.RIDGE]),
    FigureClaim(4, "Imbalance raises the uncorrected error", _imbalance),
    _beat(4, "The correction lowers it at both ends", [m.CORRECTED], [m.UNCORRECTED], at=[30, 170]),
    _close(4, "It is close to the test-set oracle", m.CORRECTED, [m.BEST_ON_TEST]),
    _close(
        4, "Balanced, all three are close", m.UNCORRECTED, [m.CORRECTED, m.BEST_ON_TEST], at=[100]
    ),
]


def figure_verdicts(all_curves: AllCurves) -> list[FigureVerdict]:
    """The verdict on each claim in each case."""
    verdicts = []
    for claim in FIGURE_CLAIMS:
        for case in CASES:
            curves = all_curves[SWEEP_OF_FIGURE[claim.figure], case]
            verdict, evidence = judge(claim.differences(curves), claim.bound)
            verdicts.append(FigureVerdict(claim.figure, case, claim.text, verdict, evidence))
    return verdicts


def judge(differences: Differences, bound: float) -> tuple[str, str]:
    """The verdict, and the difference that decided it, with its standard error."""
    values = np.array(list(differences.values()))
    means, errors = mean_and_error(values)
    dof = values.shape[1] - 1
    # To fail, one difference of many is enough, so that test is corrected for their number.
    at_least = means - stdtrit(dof, 1 - _LEVEL / len(means)) * errors
    at_most = means + stdtrit(dof, 1 - _LEVEL) * errors
    if at_least.max() > bound:
        verdict, worst = "did not hold", at_least.argmax()
    elif at_most.max() < bound:
        verdict, worst = "held", at_most.argmax()
    else:
        verdict, worst = "inconclusive", at_most.argmax()
    return verdict, f"{list(differences)[worst]}: {means[worst]:+.2f} ({errors[worst]:.2f})"
