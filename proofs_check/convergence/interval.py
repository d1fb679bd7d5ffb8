"""From samples on a ladder of p to the range of limits that they allow. No claim enters.

If the means at p = 100 and 300 are 1.09 and 1.03, a bias of c / p puts the limit at 1.00. The
interval is that, give or take Student's t times its standard error, an allowance for the bias not
being exactly c / p, and the rounding error.

Raw rows stop at a p where the limit may be far off, so they are compared with Gaussian samples at
the same p. Only the difference is extrapolated, and is added to the Gaussian limit.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from tlda_numeric.interface import Array, Mask

from . import criteria
from .ladder import Ladder
from .readings import Means, Readings


class Extrapolation(NamedTuple):
    limit: Array
    standard_error: Array
    allowance: Array


@dataclass(frozen=True)
class Interval:
    """For each entry, the limits that the readings allow, and any reason not to trust them.

    `floor` is the numerical error. A claim of zero is resolved relative to `zero_scale`. It would
    take `shortfall` times the replications for sampling error to meet the aimed resolution. If
    `floor_is_short`, numerical error alone misses it.
    """

    readings: Readings
    low: Array
    high: Array
    floor: Array
    zero_scale: Array
    t: float
    doubts: list[str]
    shortfall: float
    floor_is_short: bool

    def contains(self, claims: Array) -> Mask:
        return (self.low <= claims) & (claims <= self.high)


def interval_of(readings: Readings, checks: int) -> Interval:
    """The interval from one ladder alone. `checks` entries share the chance of a false alarm."""
    with np.errstate(all="ignore"):
        return _around(readings, _extrapolated(readings.ladder, readings.means()), checks)


def beside_gaussian(
    readings: Readings, control: Readings, exact: Interval, checks: int
) -> Interval:
    """The interval for raw rows, given Gaussian readings at the same p and the Gaussian limit."""
    with np.errstate(all="ignore"):
        own, gaussian = readings.means(), control.means()
        differences = Means(own.values - gaussian.values, np.hypot(own.errors, gaussian.errors))
        shift = _extrapolated(readings.ladder, differences)
        gaussian_limit, half_width = (exact.high + exact.low) / 2, (exact.high - exact.low) / 2
        # Here the truth is known, so this shows how far such an extrapolation can miss.
        miss = np.abs(_extrapolated(control.ladder, gaussian).limit - gaussian_limit)
        allowance = shift.allowance + miss + half_width
        combined = Extrapolation(gaussian_limit + shift.limit, shift.standard_error, allowance)
        interval = _around(readings, combined, checks)
    doubts = [first or second for first, second in zip(exact.doubts, interval.doubts)]
    return replace(interval, zero_scale=exact.zero_scale, doubts=doubts)


def _extrapolated(ladder: Ladder, means: Means) -> Extrapolation:
    """The limit if the bias is c / p^order, and how wrong that guess can be.

    The bias may fall faster, so the whole correction is in doubt. If it is a series in 1/p, a third
    rung of raw rows measures the next term. Before the onset it is no such series.
    """
    p = ladder.p

    def from_rung(n: int) -> tuple[Array, Array]:
        left = (p[n - 1] / p[n]) ** ladder.bias_order  # the share of the bias that remains
        limit = (means.values[n] - left * means.values[n - 1]) / (1 - left)
        return limit, np.hypot(means.errors[n], left * means.errors[n - 1]) / (1 - left)

    limit, standard_error = from_rung(-1)
    allowance = np.abs(limit - means.values[-1])
    if ladder.sampler == "dense" and ladder.bias_order == 1 and p[2:] and p[-3] >= ladder.onset:
        next_term = np.abs(limit - from_rung(-2)[0]) * p[-3] / (p[-1] - p[-3])
        allowance = np.fmin(allowance, criteria.NEXT_TERM_MARGIN * next_term)
    return Extrapolation(limit, standard_error, allowance)


def _around(readings: Readings, found: Extrapolation, checks: int) -> Interval:
    # Where the rung below the top weighs in the standard error, it has as many replications.
    t = float(-stdtrit(len(readings.values[-1]) - 1, criteria.FALSE_ALARM / checks / 2))
    floor = readings.rounding + criteria.MEAN_PRECISION * readings.unit + criteria.SMALLEST
    half_width = t * found.standard_error + found.allowance + floor
    may_be_zero = np.abs(found.limit) <= half_width
    zero_scale = np.where(may_be_zero, readings.sizes, np.abs(found.limit))
    low, high = found.limit - half_width, found.limit + half_width
    doubts = _doubts(readings, floor, half_width)
    aim = criteria.AIMED_RESOLUTION * np.abs(found.limit) / 2
    can_improve = ~may_be_zero & ~np.array(doubts, bool)
    shortfall = float((t * found.standard_error / aim)[can_improve].max(initial=0) ** 2)
    floor_is_short = bool((floor > aim / 2)[can_improve].any())
    return Interval(readings, low, high, floor, zero_scale, t, doubts, shortfall, floor_is_short)


def _doubts(readings: Readings, floor: Array, half_width: Array) -> list[str]:
    """For each entry, why the ladder may not have reached the limit; empty if it has."""
    ladder = readings.ladder
    before, top = ((rung / readings.unit).std(axis=0) for rung in readings.values[-2:])
    is_constant = top <= floor / readings.unit
    if ladder.sampler == "dense":  # with heavy tails, a few replications rule a standard deviation
        scaled = (rung / readings.unit for rung in readings.values[-2:])
        before, top = (np.abs(x - np.median(x, axis=0)).mean(axis=0) for x in scaled)
    is_falling = top <= (ladder.p[-2] / ladder.p[-1]) ** criteria.SETTLED_RATE * before

    def doubt(n: int) -> str:
        if not np.isfinite(half_width[n]):
            return "some simulated values were not finite"
        if not readings.steady:
            return "a denominator, or the argument of a function, has not yet settled"
        if is_constant[n]:
            return ""
        if ladder.p[-2] < ladder.onset:
            return (
                f"the limit sets in only near p = {ladder.onset:.0e}, beyond this ladder: a spike "
                "is close to its threshold or to another spike, or a class is very small"
            )
        return "" if is_falling[n] else "the form's own spread does not yet fall like p^(-1/2)"

    return [doubt(n) for n in range(len(half_width))]
