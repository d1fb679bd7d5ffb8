"""The 1/p bias and the covariance of forms, read from an exact sampler without sampling error.

An exact sampler makes a form f from independent Gaussians and chi-squares, each of which moves it
by about p^(-1/2). So replace those random numbers: set all of them to their means, and then each in
turn to one standard deviation above and below. With f0, f+ and f- the three values, to order 1/p

    mean = f0 + sum (f+ + f- - 2 f0) / 2,        variance = sum ((f+ - f-) / 2)^2.

For f = (1 + z / sqrt(p))^2 that gives 1 + 1/p and 4/p, as it should. A few thousand such points
give five digits, where random draws would need 10^10. No formula of the expansion is used.
"""

from dataclasses import dataclass
from math import lcm
from typing import Any, cast

import numpy as np
import sympy as sp
from numpy.random import Generator

from tlda_numeric import Scenario
from tlda_numeric.interface import Array, Design, design, exact_samplers, lazy, reduced

from .sampled.forms import SampledForms
from .sampled.needs import needs_of
from .values import Binding, Values

_ABOUT_P = 30_000  # the samplers' tolerance of 1e-10 is multiplied by p
_BATCH = 500
_REPS = 2 * _BATCH + 1  # no other axis of a draw is this long


@dataclass(frozen=True)
class MeasuredMoments:
    """p times the bias of each form, and p times their covariance matrix."""

    bias: Array
    covariance: Array

    @property
    def variance(self) -> Array:
        return np.diag(self.covariance)


def measured_moments(
    forms: list[sp.Expr], scenario: Scenario, values: Values = None
) -> MeasuredMoments:
    """The scenario's ratios must be simple fractions, so that some p gives whole class sizes."""
    bound, p = Binding(scenario, values), _with_whole_classes(scenario)
    concrete = [bound.concrete(form) for form in forms]
    limits = np.array([float(bound.limit(form)) for form in forms])
    needs = needs_of(concrete, scenario)
    low, high = (_moments_at(design(scenario, x, needs), concrete, limits) for x in (p, 2 * p))
    # The next order is halved at 2p, so this takes it out.
    return MeasuredMoments(2 * high.bias - low.bias, 2 * high.covariance - low.covariance)


def _moments_at(plan: Design, concrete: list[sp.Expr], limits: Array) -> MeasuredMoments:
    sampler = reduced if "reduced" in exact_samplers(plan) else lazy

    def batch(first: int) -> tuple[Array, int]:
        dice = _LoadedDice(first)
        sampled = SampledForms(sampler.draw(plan, _REPS, cast(Generator, dice)))
        return np.array([sampled(form) for form in concrete]), dice.thrown

    found, count = batch(0)
    batches = [(found, count), *map(batch, range(_BATCH, count, _BATCH))]
    if any(thrown != count for _, thrown in batches):
        raise ValueError("the sampler's iterations are not smooth here, so it gives no moments")
    moved = np.hstack([values[:, 1:] - values[:, :1] for values, _ in batches])
    above, below = moved[:, 0::2], moved[:, 1::2]
    bias = found[:, 0] - limits + (above + below).sum(axis=1) / 2
    slopes = (above - below) / 2
    return MeasuredMoments(plan.p * bias, plan.p * slopes @ slopes.T)


def _with_whole_classes(scenario: Scenario) -> int:
    ratios = [x for domain in scenario.domains for x in (domain.gamma_pos, domain.gamma_neg)]
    step = lcm(*(sp.Rational(str(ratio)).p for ratio in ratios))
    return step * max(1, _ABOUT_P // step)


class _LoadedDice:
    """Stands in for a generator, for one batch of its numbers, beginning with number `first`.

    The nth of those is above its mean in replication 2n + 1, and below it in 2n + 2.
    """

    def __init__(self, first: int) -> None:
        self._first, self.thrown = first, 0

    def standard_normal(self, size: int | tuple[int, ...]) -> Array:
        scores = np.zeros(size)
        by_replication = np.moveaxis(scores, scores.shape.index(_REPS), -1)
        for place in np.ndindex(by_replication.shape[:-1]):
            if 0 <= (n := self.thrown - self._first) < _BATCH:
                by_replication[place][2 * n + 1 : 2 * n + 3] = 1, -1
            self.thrown += 1
        return scores

    def standard_gamma(self, shape: Any, size: int | tuple[int, ...]) -> Array:
        return shape + np.sqrt(shape) * self.standard_normal(size)

    def chisquare(self, dof: Any, size: int | tuple[int, ...]) -> Array:
        return 2 * self.standard_gamma(dof / 2, size)
