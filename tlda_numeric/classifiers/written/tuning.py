"""Choose what a rule leaves open by its estimated error, with no refitting.

The error falls as the *separation* D = signal / sqrt(variance) rises. The parameters that the
direction is linear in have their best values in closed form. The others, such as ridges, are
searched one at a time, on a grid that spans the features' variances.

Noise in the target's means adds s = 1/n_+ + 1/n_- to the estimate of D^2 for each weight. A
direction that follows the target's rows closely has noisier estimates still, and would often win by
luck. So the search maximises D^2 - s f, where f is the factor by which holding out a row widens the
scores. For a ridge with the leverage h that is 1 / (1 - h).
"""

from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np

from ...arrays import Array
from ...runtime.programs import Parameter, Program
from .operators import NotInvertible
from .sample import Sample
from .values import Choices, searched
from .weights import best_weights

_FAINTEST = 1e-3  # the separation that a rule with no estimated signal is taken to have
_SWEEPS = 3
_MOST_POINTS = 60
_BELOW_VARIANCES, _ABOVE_TRACE = 1e-3, 4
_NO_ESTIMATE = (
    "the rule has no finite estimates for these rows: it divides by zero, or it fits the target's "
    "rows exactly, or its scores do not vary among them"
)


class Fit(NamedTuple):
    """A rule at one value of each parameter, with its estimates."""

    values: dict[Parameter, float]
    direction: Array  # in the coordinates of the sample
    signal: float
    bias: float
    variance: float
    merit: float

    @property
    def trusted_signal(self) -> float:
        """Always positive: a prior's shift divides by it, and log-odds must rise with a score."""
        return max(self.signal, _FAINTEST * np.sqrt(self.variance))


class Tuner:
    """A rule's code on one sample."""

    def __init__(self, program: Program, data: Sample, choices: Choices) -> None:
        self._program, self._data, self._code = program, data, _compiled(program.source)
        self._choices, self._fixed = choices, {x: v[0] for x, v in choices.items() if not v[1:]}
        self._solved = [x for x in program.linear if x not in choices]
        self._searched = searched(program, choices)
        self.n_chosen = len(self._solved) + len(self._searched)

    def best(self) -> Fit:
        """The fit at the best values. Only this one is computed to all digits."""
        point = self._search() if self._searched else ()
        self._data.scatter.refines = True
        return self._at(point)

    def shift_and_error(self, fit: Fit) -> tuple[float, float]:
        """What to add to the midpoint's intercept, and the estimated error with that."""
        given = self._data, self._arguments(fit.values)
        shift = self._code["best_shift"](*given, fit.trusted_signal, fit.bias, fit.variance)
        error = self._code["error"](*given, fit.signal, fit.bias, fit.variance, shift)
        return float(shift), float(error)

    def _search(self) -> tuple[float, ...]:
        failures = []

        @cache
        def merit(point: tuple[float, ...]) -> float:
            try:
                return self._at(point).merit
            except NotInvertible as failure:
                failures.append(str(failure))
                return -np.inf

        grids = [self._choices.get(x) or self._grid(x) for x in self._searched]
        shares = np.linspace(0, 1, max(map(len, grids)))
        together = (tuple(grid[round(x * (len(grid) - 1))] for grid in grids) for x in shares)
        point = max(together, key=merit)
        for _ in range(_SWEEPS):
            start = point
            for place, grid in enumerate(grids):
                point = _best_along(merit, point, place, grid)
            if point == start:
                break
        if merit(point) == -np.inf:
            names = ", ".join(x.label for x in self._searched)
            raise NotInvertible(f"at each value of {names} that was tried, {failures[0]}")
        for place, grid in enumerate(grids):
            if self._searched[place] not in self._choices:
                point = _refined(merit, point, place, grid)
        return point

    def _grid(self, parameter: Parameter) -> list[float]:
        """Steps of a factor 2, from well below each feature's variance to above their sum."""
        variances = self._data.feature_variances
        variances = variances[variances > np.finfo(float).eps * variances.max()]
        ends = np.log([_BELOW_VARIANCES * variances.min(), _ABOVE_TRACE * variances.sum()])
        if parameter.units:
            ends = np.sort(ends * parameter.units)
        else:  # it weighs like against like; or its units are unknown, and may be a variance's
            centre = 0 if parameter.units is None else np.log(variances.mean())
            ends = np.abs(ends - centre).max() * np.array([-1, 1])
        count = min(round(np.ptp(ends) / np.log(2)) + 1, _MOST_POINTS)
        grid = np.exp(np.linspace(ends[0], ends[1], count))
        if parameter.sign < 0:
            return list(-grid)
        return list(parameter.ceiling * grid / (1 + grid) if parameter.ceiling else grid)

    def _arguments(self, values: dict[Parameter, float]) -> Array:
        return np.array([values[x] for x in (*self._program.others, *self._program.given)])

    def _at(self, point: tuple[float, ...]) -> Fit:
        values = self._fixed | dict(zip(self._searched, point))
        self._data.scatter.forget_unused()
        try:
            directions, u, bias, A, seen = self._code["parts"](self._data, self._arguments(values))
        except np.linalg.LinAlgError:
            raise NotInvertible(_NO_ESTIMATE) from None
        if not np.isfinite(u.sum() + bias.sum() + A.sum()):
            raise NotInvertible(_NO_ESTIMATE)
        weights = self._weights(values, u, A)
        values |= dict(zip(self._program.linear, weights[self._program.has_fixed_part :]))
        signal, variance = u @ weights, weights @ A @ weights
        if not variance > 0:
            raise NotInvertible(_NO_ESTIMATE)
        used = (weights != 0) & (seen.diagonal() > 0)
        widening = np.sqrt(np.max(A.diagonal()[used] / seen.diagonal()[used], initial=1))
        merit = signal * abs(signal) / variance - self._data.target_sampling * widening
        return Fit(values, weights @ directions, signal, bias @ weights, variance, merit)

    def _weights(self, values: dict[Parameter, float], u: Array, A: Array) -> Array:
        """One for each part. Those that are known make up one more part, which keeps its size."""
        program, offset = self._program, self._program.has_fixed_part
        known = np.array([1.0] * offset + [values.get(x, 0.0) for x in program.linear])
        if not self._solved:
            return known
        is_solved = [False] * offset + [x not in values for x in program.linear]
        columns, signs = np.eye(len(u))[:, is_solved], [x.sign for x in self._solved]
        if known.any():
            columns, signs = np.column_stack([columns, known]), [*signs, 1]
        found = best_weights(u @ columns, columns.T @ A @ columns, np.array(signs))
        return np.where(is_solved, columns @ found / (found[-1] if known.any() else 1), known)


Merit = Callable[[tuple[float, ...]], float]


def _best_along(
    merit: Merit, point: tuple[float, ...], place: int, values: Iterable[float]
) -> tuple[float, ...]:
    return max([point, *((*point[:place], x, *point[place + 1 :]) for x in values)], key=merit)


def _refined(
    merit: Merit, point: tuple[float, ...], place: int, grid: list[float]
) -> tuple[float, ...]:
    """Try thirds of the way to the neighbours on the grid."""
    at = grid.index(point[place])
    neighbours = grid[max(at - 1, 0) : at] + grid[at + 1 : at + 2]
    between = (grid[at] * (x / grid[at]) ** share for x in neighbours for share in (1 / 3, 2 / 3))
    return _best_along(merit, point, place, between)


@lru_cache(maxsize=64)
def _compiled(source: str) -> dict[str, Any]:
    namespace: dict[str, Any] = {}
    exec(compile(source, "<tlda rule>", "exec"), namespace)
    return namespace
