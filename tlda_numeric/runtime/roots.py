"""Newton's method for the roots of the theory's `expressions/roots.py`, on whole grids at once.

Every argument has the bands as its last axis. Roots are found in floats, which may be complex; for
arguments that hold `Decimal`s they are then refined to the precision of the current context. In
an equation the first axis is the grid's, and has length 1 for what is the same at all its points.
"""

from collections.abc import Callable
from decimal import Decimal, getcontext
from functools import partial
from math import prod
from typing import Any, NamedTuple

import numpy as np

from .arrays import solve

_MOST_STEPS = 200
_TOLERANCE = 1e-9  # of the last step: Newton's method then has all the digits of a float
_MANY_BANDS = 32
_STRIDE = 16  # with many bands, every so many points of a grid give the others their start
_HOMOTOPY = 2.0 ** -np.arange(-2, 50)  # imaginary parts, as shares of the operator's size


def kappa_roots(share: Any, shift: Any, wide: Any, *samples: Any) -> Any:
    """Solve kappa_k (1 - wide + gamma_k T_k) = 1 for samples = (gamma_1, scale_1, gamma_2, ...).

    T_k is the mean over the bands of scale_k / (shift + sum_l kappa_l scale_l). The root that is
    wanted is the stable one. There is none, and the answer is NaN, inside the spectrum.
    """
    return _on_grid(partial(_KappaEquation.of, _band_traces), share, shift, wide, *samples)


def effective_ridge(share: Any, shift: Any, *others: Any) -> Any:
    """shift / kappa, for one sample and a shift that is the same in all bands."""
    return np.atleast_1d(shift)[..., :1] / kappa_roots(share, shift, *others)


def resolvent_root(share: Any, shift: Any, wide: Any, *samples: Any) -> Any:
    """1 / (shift + sum_k kappa_k scale_k), on a white bulk."""
    kappa = kappa_roots(share, shift, wide, *samples)
    scales = (kappa[..., n, None] * scale for n, scale in enumerate(samples[1::2]))
    return 1 / sum(scales, shift)


def dense_kappa_roots(inverted: Callable[[Any], Any], *columns: Any) -> Any:
    """As `kappa_roots`, with no shares, and with matrices for the shift and the scales."""
    share = np.full((1, 1), 1 / columns[0].shape[-1])
    return _KappaEquation.of(partial(_dense_traces, inverted), share, *columns).root()


def _band_traces(kappa: Any, share: Any, shift: Any, scales: Any) -> tuple[Any, ...]:
    """The means of M_k G, of M_k G M_l G and of M_k G shift G, for the scales M and resolvent G."""
    resolvent = 1 / (shift + np.einsum("nk,nki->ni", kappa, scales))
    weighted = share[:, None] * scales
    squared = weighted * (resolvent * resolvent)[:, None]
    return (
        np.einsum("nki,ni->nk", weighted, resolvent),
        np.einsum("nki,nli->nkl", squared, scales),
        np.einsum("nki,ni->nk", squared, shift),
    )


def _dense_traces(
    inverted: Any, kappa: Any, share: Any, shift: Any, scales: Any
) -> tuple[Any, ...]:
    resolvent = inverted(shift + np.einsum("nk,nkij->nij", kappa, scales))
    products = [resolvent @ factor for factor in (*scales.swapaxes(0, 1), shift)]
    pairs = np.array([[np.einsum("nij,nji->n", x, y) for y in products] for x in products[:-1]])
    pairs = np.moveaxis(pairs, -1, 0) * share[:, :, None]
    first = np.stack([np.trace(x, 0, 1, 2) for x in products[:-1]], axis=1) * share
    return first, pairs[:, :, :-1], pairs[:, :, -1]


class _KappaEquation(NamedTuple):
    """kappa = F(kappa), at each point of a grid."""

    traces: Callable[..., tuple[Any, ...]]
    share: Any
    shift: Any  # (points, bands), or (points, p, p)
    wide: Any  # (points, 1)
    gammas: Any  # (points, samples)
    scales: Any  # (points, samples, bands), or (points, samples, p, p)

    @staticmethod
    def of(traces: Any, share: Any, shift: Any, wide: Any, *samples: Any) -> "_KappaEquation":
        gammas = np.stack(np.broadcast_arrays(*(x[:, 0] for x in samples[::2])), axis=1)
        scales = np.stack(np.broadcast_arrays(*samples[1::2]), axis=1)
        return _KappaEquation(traces, share, shift, wide[:, :1], gammas, scales)

    def at(self, rows: Any) -> "_KappaEquation":
        return _KappaEquation(self.traces, *(_at(column, rows) for column in self[1:]))

    def step(self, kappa: Any) -> Any:
        jacobian, rest = self._linearised(kappa)
        if kappa.shape[1] == 1:
            return rest / (1 - jacobian[:, 0])
        return solve(np.eye(kappa.shape[1], dtype=int) - jacobian, rest)

    def root(self) -> Any:
        """The stable root, by ever surer and slower ways for the points that still lack it."""
        equation, is_real = self._upright()
        start = equation._start()
        is_real, kappa = np.broadcast_to(is_real, len(start)), np.full_like(start, np.nan)

        def attempt(rows: Any, guess: Any) -> None:
            kappa[rows] = equation.at(rows)._root_from(guess, is_real[rows])

        points = np.arange(len(start))
        if self.shift.shape[-1] >= _MANY_BANDS and len(points) > 4 * _STRIDE:
            few = (points % _STRIDE == 0) | (points == points[-1])
            attempt(few, start[few])
            between = [np.interp(points, points[few], column) for column in kappa[few].T]
            attempt(points >= 0, np.stack(between, axis=1))
        if (rest := np.isnan(kappa).any(axis=1)).any():
            attempt(rest, start[rest])
        rest = np.isnan(kappa).any(axis=1)
        if rest.any() and (rest := rest & equation._may_have_a_gap()).any():
            guess = equation.at(rest)._from_far_off_the_axis(start[rest])
            guess = np.where(is_real[rest, None], guess.real, guess)
            attempt(rest, guess if np.iscomplexobj(kappa) else guess.real)
        return kappa

    def _linearised(self, kappa: Any) -> tuple[Any, Any]:
        """F's Jacobian J, and F - J kappa."""
        first, across, with_shift = self.traces(kappa, self.share, self.shift, self.scales)
        mapped = 1 / (1 - self.wide + self.gammas * first)
        # Written as a sum of positive terms, since kappa may be 1e-10 of the terms of F - J kappa.
        rest = mapped**2 * (1 - self.wide + self.gammas * with_shift)
        return (self.gammas * mapped**2)[:, :, None] * across, rest

    def _diagonals(self) -> tuple[Any, Any]:
        """Of the shift, and of the scales."""
        if self.shift.ndim == 2:
            return self.shift, self.scales
        return np.diagonal(self.shift, 0, 1, 2), np.diagonal(self.scales, 0, 2, 3)

    def _upright(self) -> tuple["_KappaEquation", Any]:
        """The same with real scales and Im shift >= 0, and where all is then real."""
        if not (np.iscomplexobj(self.shift) or np.iscomplexobj(self.scales)):
            return self, True
        turn, is_real = _phase(*self._diagonals())
        shift, scales = _rowwise(turn, self.shift), _rowwise(turn, self.scales)
        return self._replace(shift=shift, scales=scales), is_real

    def _start(self) -> Any:
        """For a definite operator F is concave, so Newton's steps fall to the root from above."""
        sizes = (self.share[:, None].real * np.abs(self._diagonals()[1])).sum(axis=2)
        start = np.where(self.wide == 0, 1.0, 1e12 / (self.gammas.real * sizes))
        shape = np.broadcast_shapes(start.shape, (len(self.shift), 1))
        return np.broadcast_to(start, shape).astype(np.result_type(float, self.shift))

    def _root_from(self, guess: Any, is_real: Any) -> Any:
        """NaN unless Newton's method finds the root outside the spectrum."""
        kappa = _newton(self, guess)
        # Off the real axis, only the right root keeps the operator in the upper half-plane.
        is_right = (kappa.imag * self._diagonals()[1].real.sum(axis=2) >= 0).all(axis=1)
        if is_real.any():
            is_right = np.where(is_real, _contracts(self._linearised(kappa)[0].real), is_right)
        return np.where(is_right[:, None], kappa, np.nan)

    def _may_have_a_gap(self) -> Any:
        """Where 0 may lie between two parts of the spectrum, or off the real axis."""
        shift, scales = self._diagonals()
        is_indefinite = (scales.real > 0).any(axis=(1, 2)) & (scales.real < 0).any(axis=(1, 2))
        is_defined = np.isfinite(shift).all(axis=1) & (self.wide[:, 0] == 0)
        return is_defined & ((shift != 0).any(axis=1) | is_indefinite)

    def _from_far_off_the_axis(self, start: Any) -> Any:
        """A guess, by following the root down from high above the shift, where it is near 1."""
        shift, scales = self._diagonals()
        size = ((1 + self.gammas.real[..., None]) * np.abs(scales)).sum(axis=1).max(axis=1)
        # A matrix may be p times as large as its diagonal.
        p = self.shift.shape[-1]
        unit = p * np.eye(p)[None] if self.shift.ndim > 2 else np.ones((1, 1))
        lowest = shift.imag.min() / size.max() / unit.max() / 8
        guess = start.astype(complex)
        for height in np.repeat(_HOMOTOPY[lowest <= _HOMOTOPY], 3):
            raised = self.shift + _rowwise(1j * height * size, unit)
            guess = self._replace(shift=raised).step(guess)
        return guess


def _at(column: Any, rows: Any) -> Any:
    return column if len(column) == 1 or rows.all() else column[rows]


def _rowwise(numbers: Any, column: Any) -> Any:
    return numbers.reshape(-1, *[1] * (column.ndim - 1)) * column


def _phase(shift: Any, scales: Any) -> tuple[Any, Any]:
    """The phase that makes the scales real and Im shift >= 0, and whether all is then real.

    No phase changes kappa. It is NaN if there is none, as for weights with different phases.
    """
    flat = scales.reshape(len(scales), -1)
    largest = np.take_along_axis(flat, np.abs(flat).argmax(axis=1)[:, None], axis=1)
    turn = np.where(largest == 0, 1, np.abs(largest) / largest)
    height = np.where(np.abs((turn * shift).imag) > 4e-16 * np.abs(shift), (turn * shift).imag, 0)
    is_up, is_down = (height > 0).any(axis=1), (height < 0).any(axis=1)
    is_turned = (np.abs((turn * flat).imag) <= 1e-14 * np.abs(flat)).all(axis=1)
    sign = np.where(is_turned & ~(is_up & is_down), np.where(is_down, -1, 1), np.nan)
    return turn * sign[:, None], ~(is_up | is_down)


def _contracts(jacobian: Any) -> Any:
    """On the real axis, this singles out the root outside the spectrum."""
    jacobian = np.nan_to_num(jacobian, nan=2, posinf=2, neginf=2)
    largest = jacobian[:, 0] if jacobian.shape[1] == 1 else np.linalg.eigvals(jacobian).real
    return (largest < 1).all(axis=1)


def edge_root(share: Any, level: Any, gamma: Any, side: Any) -> Any:
    """Solve gamma * mean(level^2 / (t - level)^2) = 1 above all levels if side > 0, else below."""
    return _on_grid(_EdgeEquation, share, level, gamma, side)


class _EdgeEquation(NamedTuple):
    share: Any
    level: Any
    gamma: Any
    side: Any

    def at(self, rows: Any) -> "_EdgeEquation":
        return _EdgeEquation(*(_at(column, rows) for column in self))

    def step(self, t: Any) -> Any:
        """The left side to the power -1/2 is concave, and for one band it is linear."""
        terms = self.gamma * self.share * (self.level / (t - self.level)) ** 2
        total = terms.sum(axis=1, keepdims=True)
        slope = (terms / (t - self.level)).sum(axis=1, keepdims=True)
        return t + total * (np.sqrt(total) - 1) / slope

    def root(self) -> Any:
        sign = np.where(self.side > 0, 1, -1)
        of_each_band = (sign + np.sqrt(self.gamma * self.share)) * self.level
        start = sign[:, :1] * of_each_band.max(axis=1, keepdims=True)
        return _newton(self, start, self.level.max(axis=1, keepdims=True))


_Equation = _KappaEquation | _EdgeEquation


def _newton(equation: _Equation, start: Any, unit: Any = 0) -> Any:
    """Iterate each row until its step is small beside its value plus `unit`; else give NaN."""
    root = np.full_like(start, np.nan)
    rows, current, unit = np.arange(len(start)), start, np.broadcast_to(unit, start.shape)
    for _ in range(_MOST_STEPS):
        previous, current = current, equation.step(current)
        moved = np.abs(current - previous)
        settled = (moved < _TOLERANCE * (np.abs(current) + unit[rows])).all(axis=1)
        root[rows[settled]] = current[settled]
        going = ~settled & np.isfinite(moved).all(axis=1)
        if not going.any():
            break
        if not going.all():
            rows, current, equation = rows[going], current[going], equation.at(going)
    return root


def _on_grid(equation_of: Callable[..., _Equation], *given: Any) -> Any:
    """Flatten the grid, find the roots, and refine them if the arguments are not floats."""
    arrays = [np.atleast_1d(np.asarray(x)) for x in given]
    *grid, bands = np.broadcast_shapes(*(x.shape for x in arrays))

    def flat(array: Any) -> Any:
        own = grid if prod(array.shape[:-1]) != 1 else array.shape[:-1]
        return np.broadcast_to(array, (*own, bands)).reshape(-1, bands)

    columns = list(map(flat, arrays))
    with np.errstate(all="ignore"):
        # Few bands are too short for NumPy's loops, so then the grid goes innermost in memory.
        laid_out = np.asfortranarray if bands < _MANY_BANDS else np.asarray
        kind = complex if any(map(np.iscomplexobj, columns)) else float
        root = equation_of(*(laid_out(column, kind) for column in columns)).root()
        if any(column.dtype == object for column in columns):
            exactly = np.frompyfunc(Decimal, 1, 1)
            root, equation = exactly(root), equation_of(*map(exactly, columns))
            for _ in range(getcontext().prec.bit_length() - 1):  # each step doubles the digits
                root = equation.step(root)
    return root.reshape(*grid, root.shape[-1])
