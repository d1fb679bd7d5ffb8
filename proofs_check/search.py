"""A seeded global search for the least value of a vectorised function, at any scale."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import sympy as sp

from tlda_numeric.interface import Array
from tlda_theory import Refusal

Bounds = tuple[float, float]

_REACH = 1e6  # without bounds, the search goes this factor beyond the scenario's own scales
_BEYOND = np.geomspace(1, 1e24, 49)  # and these factors are looked at, past an end that is best
_FIRST_LOOK = 512  # points
_RESOLUTION = 1e-9  # of a coordinate
_MOST_DIPS = 4
_ZOOM = 8


class Range(NamedTuple):
    """Where one parameter is sought. An end that nobody set is open, and can be moved out."""

    low: float
    high: float
    unit: float
    """Below this size, a range that includes 0 is searched evenly; elsewhere by ratios."""
    is_integer: bool = False
    is_open: tuple[bool, bool] = (False, False)

    @staticmethod
    def of(symbol: sp.Expr, bounds: Bounds | None, scales: Array) -> "Range":
        """`scales` are the magnitudes that the scenario suggests."""
        unit, is_integer = 1.0 if symbol.is_integer else scales.min(), bool(symbol.is_integer)
        tiny, huge = 1 if is_integer else unit / _REACH, scales.max() * _REACH
        low = tiny if symbol.is_positive else 0 if symbol.is_nonnegative else -huge
        high = -tiny if symbol.is_negative else 0 if symbol.is_nonpositive else huge
        if bounds is None:
            is_open = [end != 0 and not (is_integer and abs(end) == 1) for end in (low, high)]
            return Range(low, high, unit, is_integer, (is_open[0], is_open[1]))
        first, last = map(float, bounds)
        if low >= 0 >= first:
            first = min(low, last / _REACH)
        if high <= 0 <= last:
            last = max(high, first / _REACH)
        if is_integer:
            first, last = np.ceil(first), np.floor(last)
        if first > last or (low >= 0 >= bounds[1]) or (high <= 0 <= bounds[0]):
            raise Refusal(f"{symbol} was declared so that no value of it lies within {bounds}")
        return Range(first, last, min(unit, max(abs(first), abs(last))), is_integer)

    def coordinate(self, value: Array | float) -> Array:
        return np.arcsinh(value / self._linear_below)

    def value(self, coordinate: Array) -> Array:
        value = np.clip(self._linear_below * np.sinh(coordinate), self.low, self.high)
        return np.round(value) if self.is_integer else value

    @property
    def _linear_below(self) -> float:
        return min(abs(self.low), abs(self.high)) if self.low * self.high > 0 else self.unit


class Found(NamedTuple):
    point: Array
    least: float
    at_an_end: list[bool]


def least_of(function: Callable[[Array], Array], ranges: list[Range]) -> Found:
    """`function` takes a row for each parameter, and gives NaN where it has no value."""

    def cost(values: Array) -> Array:
        return np.nan_to_num(function(values), nan=np.inf, posinf=np.inf, neginf=-np.inf)

    found = _within(cost, ranges)
    wider = [_widened(cost, found, position, own) for position, own in enumerate(ranges)]
    return found if wider == ranges else _within(cost, wider)


def _within(cost: Callable[[Array], Array], ranges: list[Range]) -> Found:
    box = np.reshape([own.coordinate(np.array(own[:2])) for own in ranges], (-1, 2))

    def values_at(points: Array) -> Array:
        return np.array([own.value(row) for own, row in zip(ranges, points)])

    def cost_at(points: Array) -> Array:
        return cost(values_at(points))

    search = _on_a_line if len(ranges) == 1 else _by_evolution
    best = search(cost_at, box) if ranges else np.zeros(0)
    least = float(cost_at(best))
    if not np.isfinite(least):
        raise Refusal("the limit does not exist in this scenario, for any value of the parameters")

    def is_as_good_at_an_end(position: int) -> bool:
        moved = np.repeat(best[:, None], 2, axis=1)
        moved[position] = box[position]
        return bool(cost_at(moved).min() <= least + 1e-9 * abs(least))

    return Found(values_at(best), least, list(map(is_as_good_at_an_end, range(len(ranges)))))


def _by_evolution(cost: Callable[[Array], Array], box: Array) -> Array:
    from scipy.optimize import differential_evolution, minimize  # slow to load, and seldom needed
    from scipy.stats import qmc

    start = box[:, 0] + qmc.Sobol(len(box), seed=0).random(_FIRST_LOOK) * (box[:, 1] - box[:, 0])
    costs = cost(start.T)
    if not np.isfinite(costs).any():
        return start[0]
    start = start[np.argsort(costs)[: max(64, 15 * len(box))]]
    options = {"vectorized": True, "updating": "deferred", "polish": False, "init": start}
    with np.errstate(invalid="ignore"):  # where the limit does not exist, the cost is infinite
        best = differential_evolution(cost, box, tol=1e-7, seed=0, **options).x
        return minimize(cost, best, method="Nelder-Mead", bounds=box, tol=_RESOLUTION).x


def _on_a_line(cost: Callable[[Array], Array], box: Array) -> Array:
    """Scan a grid, and then ever finer ones around each of its lowest dips."""
    ((low, high),) = box
    for count in (_FIRST_LOOK // 2, _FIRST_LOOK * 2):  # the limit may exist in a narrow range only
        grid, step = np.linspace(low, high, count, retstep=True)
        costs = cost(grid[None])
        if np.isfinite(costs).any():
            break
    beside = np.pad(costs, 1, constant_values=np.inf)
    dips = np.flatnonzero((costs < beside[:-2]) & (costs <= beside[2:]))
    dips = dips[np.argsort(costs[dips], kind="stable")[:_MOST_DIPS]]
    if not dips.size:
        return grid[:1]
    least, centres, offsets = costs[dips], grid[dips], np.arange(-_ZOOM, _ZOOM + 1)
    while step > _RESOLUTION:
        step /= _ZOOM
        points = np.clip(centres[:, None] + step * offsets, low, high)
        costs = cost(points.reshape(1, -1)).reshape(points.shape)
        least, centres = costs.min(axis=1), points[range(len(points)), costs.argmin(axis=1)]
        # A dip is given up once the best one lies lower by more than its own depth.
        with np.errstate(invalid="ignore"):
            is_left = ~(least - least.min() > costs.max(axis=1) - least)
        least, centres = least[is_left], centres[is_left]
    return centres[[least.argmin()]]


def _widened(cost: Callable[[Array], Array], found: Found, position: int, own: Range) -> Range:
    """The range with an open end moved out, if the cost has a dip beyond it."""
    ends = [own.low, own.high]
    for side in np.flatnonzero(own.is_open) if found.at_an_end[position] else ():
        is_outwards = (ends[side] > 0) == side
        moved = np.repeat(found.point[:, None], len(_BEYOND), axis=1)
        moved[position] = ends[side] * (_BEYOND if is_outwards else 1 / _BEYOND)
        costs = cost(moved)
        if costs.min() < min(found.least, costs[-1]) - 1e-9 * abs(found.least):
            ends[side] = moved[position, costs.argmin() + 1]
    return own._replace(low=ends[0], high=ends[1])
