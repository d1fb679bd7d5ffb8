"""Newton's method for the roots of the theory's `expressions/roots.py`, on whole grids at once.

Every argument has the bands as its last axis. Roots are found in floats, which may be complex; for
arguments that hold `Decimal`s they are then refined to the precision of the current context.
"""

from collections.abc import Callable
from decimal import Decimal, getcontext
from functools import partial
from typing import Any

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
    return _on_grid(_find_kappa, _kappa_step, share, shift, wide, *samples)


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
    points = max(map(len, columns))
    shift, *others = (np.broadcast_to(x, (points, *x.shape[1:])) for x in columns)
    share = np.full((points, 1), 1 / shift.shape[-1])
    return _find_kappa(share, shift, *others, traces=partial(_dense_traces, inverted))


def _band_traces(kappa: Any, share: Any, shift: Any, scales: Any) -> tuple[Any, ...]:
    """The means of M_k G, of M_k G M_l G and of M_k G shift G, for the scales M and resolvent G."""
    scale = np.stack(scales, axis=1)
    resolvent = 1 / sum((x[:, None] * own for x, own in zip(kappa.T, scales)), shift)
    weighted = scale * (share * resolvent)[:, None]
    squared = weighted * resolvent[:, None]
    across = np.einsum("nki,nli->nkl", squared, scale)
    return weighted.sum(axis=2), across, np.einsum("nki,ni->nk", squared, shift)


def _dense_traces(
    inverted: Any, kappa: Any, share: Any, shift: Any, scales: Any
) -> tuple[Any, ...]:
    operator = shift + sum(x[:, None, None] * scale for x, scale in zip(kappa.T, scales))
    resolvent = inverted(operator)
    products = [resolvent @ factor for factor in (*scales, shift)]
    pairs = np.array([[np.einsum("nij,nji->n", x, y) for y in products] for x in products[:-1]])
    pairs = np.moveaxis(pairs, -1, 0) * share[:, :, None]
    first = np.stack([np.trace(x, 0, 1, 2) for x in products[:-1]], axis=1) * share
    return first, pairs[:, :, :-1], pairs[:, :, -1]


def _kappa_terms(
    kappa: Any, share: Any, shift: Any, wide: Any, *samples: Any, traces: Any
) -> tuple[Any, Any]:
    """For the map F whose fixed point is kappa: its Jacobian J, and F - J kappa."""
    gamma = np.stack([column[:, 0] for column in samples[::2]], axis=1)
    first, across, with_shift = traces(kappa, share, shift, samples[1::2])
    mapped = 1 / (1 - wide[:, :1] + gamma * first)
    # Written as a sum of positive terms, since kappa may be 1e-10 of the terms of F - J kappa.
    rest = mapped**2 * (1 - wide[:, :1] + gamma * with_shift)
    return (gamma * mapped**2)[:, :, None] * across, rest


def _kappa_step(kappa: Any, *columns: Any, traces: Any = _band_traces) -> Any:
    jacobian, rest = _kappa_terms(kappa, *columns, traces=traces)
    if kappa.shape[1] == 1:
        return rest / (1 - jacobian[:, 0])
    return solve(np.eye(kappa.shape[1], dtype=int) - jacobian, rest)


def _find_kappa(
    share: Any, shift: Any, wide: Any, *samples: Any, traces: Any = _band_traces
) -> Any:
    """For a definite operator F is concave, so Newton's steps fall to the root from above."""
    gammas = np.stack([column[:, :1] for column in samples[::2]], axis=1).real
    scales = np.stack(list(map(_diagonal, samples[1::2])), axis=1)
    turn, is_real = np.ones((len(shift), 1)), np.ones(len(shift), bool)
    if np.iscomplexobj(shift) or np.iscomplexobj(scales):
        turn, is_real = _upright(_diagonal(shift), scales)
        turned = [_rowwise(turn, column) for column in (shift, *samples[1::2])]
        shift, scales = turned[0], (turn[:, None] * scales).real
        samples = sum(zip(samples[::2], turned[1:]), ())
    columns, step = (share, shift, wide, *samples), partial(_kappa_step, traces=traces)

    def root_from(guess: Any, rows: Any) -> Any:
        """NaN unless it is the root outside the spectrum."""
        own = columns if rows.all() else tuple(column[rows] for column in columns)
        kappa = _newton(step, guess, own)
        # Off the real axis, only the right root keeps the operator in the upper half-plane.
        is_right = (kappa.imag * scales[rows].sum(axis=2) >= 0).all(axis=1)
        if (on_axis := is_real[rows]).any():
            jacobian = _kappa_terms(kappa, *own, traces=traces)[0]
            is_right = np.where(on_axis, _contracts(jacobian.real), is_right)
        return np.where(is_right[:, None], kappa, np.nan)

    far_above = 1e12 / (gammas[..., 0] * (share[:, None].real * np.abs(scales)).sum(axis=2))
    start = np.where(wide[:, :1] == 0, 1.0, far_above).astype(np.result_type(float, shift))
    kappa, points = np.full_like(start, np.nan), np.arange(len(start))
    if shift.shape[-1] >= _MANY_BANDS and len(start) > 4 * _STRIDE:
        few = (points % _STRIDE == 0) | (points == points[-1])
        between = (np.interp(points, points[few], x) for x in root_from(start[few], few).T)
        kappa = root_from(np.stack(list(between), axis=1), points >= 0)
    if (rest := np.isnan(kappa).any(axis=1)).any():
        kappa[rest] = root_from(start[rest], rest)

    # Otherwise come down from far above the real axis, where kappa is near 1.
    is_indefinite = (scales > 0).any(axis=(1, 2)) & (scales < 0).any(axis=(1, 2))
    has_gap = (_diagonal(shift) != 0).any(axis=1) | is_indefinite
    lost = np.isnan(kappa).any(axis=1) & has_gap & (wide[:, 0] == 0) & np.isfinite(turn[:, 0])
    if lost.any():
        share, shift, *others = (column[lost] for column in columns)
        largest = ((1 + gammas) * np.abs(scales)).sum(axis=1).max(axis=1)[lost, None]
        unit = (
            np.eye(shift.shape[-1])[None] * shift.shape[-1] if shift.ndim > 2 else np.ones((1, 1))
        )
        guess, lowest = start[lost].astype(complex), _diagonal(shift).imag.min() / largest.max() / 8
        for height in np.repeat(_HOMOTOPY[lowest / unit.max() <= _HOMOTOPY], 3):
            guess = step(guess, share, shift + _rowwise(1j * height * largest, unit), *others)
        guess = np.where(is_real[lost, None], guess.real, guess)
        kappa[lost] = root_from(guess if np.iscomplexobj(kappa) else guess.real, lost)
    return kappa


def _diagonal(column: Any) -> Any:
    return np.diagonal(column, 0, 1, 2) if column.ndim > 2 else column


def _rowwise(numbers: Any, column: Any) -> Any:
    return numbers.reshape(-1, *[1] * (column.ndim - 1)) * column


def _upright(shift: Any, scales: Any) -> tuple[Any, Any]:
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
    return _on_grid(_find_edge, _edge_step, share, level, gamma, side)


def _edge_step(t: Any, share: Any, level: Any, gamma: Any, side: Any) -> Any:
    """The left side to the power -1/2 is concave, and for one band it is linear."""
    terms = gamma * share * (level / (t - level)) ** 2
    total = terms.sum(axis=1, keepdims=True)
    return t + total * (np.sqrt(total) - 1) / (terms / (t - level)).sum(axis=1, keepdims=True)


def _find_edge(share: Any, level: Any, gamma: Any, side: Any) -> Any:
    sign = np.where(side > 0, 1, -1)
    of_each_band = sign * level + np.sqrt(gamma * share) * level
    start = sign[:, :1] * of_each_band.max(axis=1, keepdims=True)
    return _newton(_edge_step, start, (share, level, gamma, side), level.max(axis=1, keepdims=True))


def _newton(step: Callable[..., Any], start: Any, columns: tuple[Any, ...], unit: Any = 0) -> Any:
    """Iterate each row until its step is small beside its value plus `unit`; else give NaN."""
    root = np.full_like(start, np.nan)
    rows, current, unit = np.arange(len(start)), start, np.broadcast_to(unit, start.shape)
    for _ in range(_MOST_STEPS):
        previous, current = current, step(current, *columns)
        moved = np.abs(current - previous)
        settled = (moved < _TOLERANCE * (np.abs(current) + unit[rows])).all(axis=1)
        root[rows[settled]] = current[settled]
        going = ~settled & np.isfinite(moved).all(axis=1)
        if not going.any():
            break
        if not going.all():
            rows, current = rows[going], current[going]
            columns = tuple(column[going] for column in columns)
    return root


def _on_grid(find: Callable[..., Any], step: Callable[..., Any], *given: Any) -> Any:
    """Flatten the grid, find the roots, and refine them if the arguments are not floats."""
    broadcast = np.broadcast_arrays(*map(np.atleast_1d, map(np.asarray, given)))
    shape = broadcast[0].shape
    columns = [column.reshape(-1, shape[-1]) for column in broadcast]
    with np.errstate(all="ignore"):
        # Few bands are too short for NumPy's loops, so then the grid goes innermost in memory.
        laid_out = np.asfortranarray if shape[-1] < _MANY_BANDS else np.asarray
        kind = complex if any(map(np.iscomplexobj, columns)) else float
        root = find(*(laid_out(column, kind) for column in columns))
        if any(column.dtype == object for column in columns):
            exactly = np.frompyfunc(Decimal, 1, 1)
            root, columns = exactly(root), [exactly(column) for column in columns]
            for _ in range(getcontext().prec.bit_length() - 1):  # each step doubles the digits
                root = step(root, *columns)
    return root.reshape(*shape[:-1], root.shape[-1])
