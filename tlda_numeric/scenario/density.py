"""Integrate a user's density of eigenvalues, to about eight digits or not at all.

The support is cut into thousands of pieces. Each is integrated by two rules, and halved until they
agree. The second rule reads the density at a piece's ends too, so that it cannot miss a jump.
"""

from collections.abc import Callable

import numpy as np
from numpy.polynomial import legendre
from numpy.typing import ArrayLike

from ..arrays import Array

Profile = Callable[[Array], ArrayLike]
"""A function of the eigenvalue, which is given an array of them."""

_FIRST_PIECES = 8192
_MOST_PIECES = 100_000  # beyond the first ones
_SEARCHING_HALVINGS, _MOST_HALVINGS = 6, 32
_TOLERANCE = 2e-8  # on the sum of all pieces' errors
_POWERS = np.array([-2, 0, 2])[:, None, None]  # a far tail counts through the moments that it moves
_NEGLIGIBLE = 1e-17

_GAUSS_NODES, _GAUSS_WEIGHTS = legendre.leggauss(8)
_LOBATTO_NODES = np.r_[-1, legendre.Legendre.basis(6).deriv().roots(), 1]
_LOBATTO_WEIGHTS = 2 / (42 * legendre.Legendre.basis(6)(_LOBATTO_NODES) ** 2)


def integration_rule(
    name: str, density: Profile, support: tuple[float, float], least_points: int
) -> tuple[Array, Array]:
    """Eigenvalues, and weights with which a sum over them is the integral against `density`."""
    low, high = np.log(np.array(support, float))

    def weighted(starts: Array, widths: Array, nodes: Array, weights: Array) -> tuple[Array, Array]:
        # In this angle, the square roots and inverse square roots at a spectrum's edges are smooth.
        angles = starts[:, None] + widths[:, None] * (nodes + 1) / 2
        # At the very ends of the support a density may be infinite, so the next node stands in.
        angles[:, 0] = np.where(angles[:, 0] > 0, angles[:, 0], angles[:, 1])
        angles[:, -1] = np.where(angles[:, -1] < 1, angles[:, -1], angles[:, -2])
        points = np.exp(low + (high - low) * np.sin(np.pi / 2 * angles) ** 2)
        with np.errstate(all="ignore"):
            values = checked_profile(name, density(points.ravel()), points.size)
        stretch = points * np.sin(np.pi * angles) * widths[:, None]
        return points, values.reshape(points.shape) * stretch * weights

    count = _FIRST_PIECES
    while count * len(_GAUSS_NODES) < least_points:
        count *= 2
    starts, widths = np.arange(count) / count, np.full(count, 1 / count)
    points, masses = np.empty((2, 0, len(_GAUSS_NODES)))
    errors = np.empty((len(_POWERS), 0))
    for halvings in range(_MOST_HALVINGS):
        new = slice(len(points), None)
        gauss = weighted(starts[new], widths[new], _GAUSS_NODES, _GAUSS_WEIGHTS)
        lobatto = weighted(starts[new], widths[new], _LOBATTO_NODES, _LOBATTO_WEIGHTS)
        first, second = ((at**_POWERS * mass).sum(axis=2) for at, mass in (gauss, lobatto))
        points, masses = np.vstack([points, gauss[0]]), np.vstack([masses, gauss[1]])
        errors = np.hstack([errors, np.abs(first - second)])
        if not (masses.any() or errors.any()):
            raise ValueError(
                f"{name} is 0 wherever it was read; give a support that is closer around its mass"
            )
        moments = points**_POWERS * masses
        totals = moments.sum(axis=(1, 2)) + errors.sum(axis=1)
        shortfalls = (errors / totals[:, None]).max(axis=0)
        # However little it holds, a piece on which the rules differ wholly may hide a narrow peak.
        suspect = (errors[1] > masses.sum(axis=1) / 4) & (halvings < _SEARCHING_HALVINGS)
        if shortfalls.sum() < _TOLERANCE and not suspect.any():
            matters = (moments > _NEGLIGIBLE * totals[:, None, None]).any(axis=0)
            return points[matters], masses[matters]
        rough = shortfalls > max(shortfalls.max() / 16, _TOLERANCE / len(shortfalls) / 2)
        rough = suspect if shortfalls.sum() < _TOLERANCE else rough | suspect
        halves = widths[rough] / 2
        starts = np.r_[starts[~rough], starts[rough], starts[rough] + halves]
        widths = np.r_[widths[~rough], halves, halves]
        points, masses, errors = points[~rough], masses[~rough], errors[:, ~rough]
        if len(starts) > count + _MOST_PIECES:
            break
    raise ValueError(
        f"{name} is too rough, or too steep at a pole, to be integrated to six digits; "
        "give a list of eigenvalues instead"
    )


def checked_profile(name: str, values: ArrayLike, count: int) -> Array:
    """A number that is not negative for each of `count` eigenvalues."""
    numbers = np.asarray(values, float)
    if numbers.shape not in ((), (count,)):
        raise ValueError(f"{name} must give one number for each eigenvalue; got {numbers.shape}")
    if not (np.isfinite(numbers) & (numbers >= 0)).all():
        raise ValueError(f"{name} must be finite and not negative on the spectrum")
    return np.broadcast_to(numbers, count)
