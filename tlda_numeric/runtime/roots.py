"""Newton's method for the roots of the theory's `expressions/roots.py`, on whole grids at once.

Every argument has the bands as its last axis. Roots are found in floats; for arguments that hold
`Decimal`s they are then refined to the precision of the current context.
"""

from collections.abc import Callable
from decimal import Decimal, getcontext
from typing import Any

import numpy as np

from .arrays import solve

_MOST_STEPS = 200
_TOLERANCE = 1e-9  # of the last step: Newton's method then has all the digits of a float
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


def _kappa_terms(kappa: Any, share: Any, shift: Any, wide: Any, *samples: Any) -> tuple[Any, ...]:
    """For the map F whose fixed point is kappa: F, its Jacobian J, and F - J kappa."""
    gamma, scale = np.stack(samples[::2], axis=1)[..., 0], np.stack(samples[1::2], axis=1)
    resolvent = 1 / (shift + (kappa[:, :, None] * scale).sum(axis=1))
    weighted = scale * (share * resolvent)[:, None]
    mapped = 1 / (1 - wide[:, :1] + gamma * weighted.sum(axis=2))
    squared = weighted * resolvent[:, None]
    jacobian = (gamma * mapped**2)[:, :, None] * np.einsum("nki,nli->nkl", squared, scale)
    # Written as a sum of positive terms, since kappa may be 1e-10 of the terms of F - J kappa.
    rest = mapped**2 * (1 - wide[:, :1] + gamma * (squared * shift[:, None]).sum(axis=2))
    return mapped, jacobian, rest


def _kappa_step(kappa: Any, *columns: Any) -> Any:
    _, jacobian, rest = _kappa_terms(kappa, *columns)
    if kappa.shape[1] == 1:
        return rest / (1 - jacobian[:, 0])
    return solve(np.eye(kappa.shape[1], dtype=int) - jacobian, rest)


def _find_kappa(share: Any, shift: Any, wide: Any, *samples: Any) -> Any:
    """For a definite operator F is concave, so Newton's steps fall to the root from above."""
    columns = (share, shift, wide, *samples)
    gammas, scales = np.stack(samples[::2], axis=1), np.stack(samples[1::2], axis=1)
    far_above = 1e12 / (gammas[..., 0] * (share[:, None] * np.abs(scales)).sum(axis=2))
    start = np.where(wide[:, :1] == 0, 1.0, far_above)
    kappa = _stable(_newton(_kappa_step, start, columns), columns)

    # Otherwise come down to the real axis from far above it, where kappa is near 1.
    is_indefinite = (scales > 0).any(axis=(1, 2)) & (scales < 0).any(axis=(1, 2))
    has_gap = (shift != 0).any(axis=1) | is_indefinite
    lost = np.isnan(kappa).any(axis=1) & has_gap & (wide[:, 0] == 0)
    if lost.any():
        share, shift, *others = (column[lost] for column in columns)
        size = ((1 + gammas) * np.abs(scales)).sum(axis=1).max(axis=1)[lost, None]
        guess = start[lost].astype(complex)
        for height in np.repeat(_HOMOTOPY, 3):
            guess = _kappa_step(guess, share, shift + 1j * height * size, *others)
        columns = (share, shift, *others)
        kappa[lost] = _stable(_newton(_kappa_step, guess.real, columns), columns)
    return kappa


def _stable(kappa: Any, columns: tuple[Any, ...]) -> Any:
    """NaN unless the Jacobian contracts, which singles out the root outside the spectrum."""
    jacobian = np.nan_to_num(_kappa_terms(kappa, *columns)[1], nan=2, posinf=2, neginf=2)
    largest = jacobian[:, 0] if kappa.shape[1] == 1 else np.linalg.eigvals(jacobian).real
    return np.where((largest < 1).all(axis=1, keepdims=True), kappa, np.nan)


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
    root = np.full(start.shape, np.nan)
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
        # The grid's axis goes innermost in memory: the bands are too few for NumPy's loops.
        root = find(*(np.asfortranarray(column, float) for column in columns))
        if any(column.dtype == object for column in columns):
            exactly = np.frompyfunc(Decimal, 1, 1)
            root, columns = exactly(root), [exactly(column) for column in columns]
            for _ in range(getcontext().prec.bit_length() - 1):  # each step doubles the digits
                root = step(root, *columns)
    return root.reshape(*shape[:-1], root.shape[-1])
