"""The eigenvalues of a bulk, as `Scenario.with_spectrum` is given them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array
from .assumptions import check_range
from .density import Profile, checked_profile, integration_rule
from .fields import floats
from .quadrature import BandTable, compressed

MAX_EIGENVALUES = 500_000
LARGEST_EXACT_P = MAX_EIGENVALUES
"""Up to this dimension a sampler gives each eigenvalue its own band."""

# Nodes a panel. A density is stored finely enough to stand as the truth for the others.
_COARSE_NODES, _FINE_NODES, _FINEST_NODES, _DENSITY_NODES = 9, 13, 17, 24
_SKETCHED_P = 10**10  # from here on, rounding the sizes of a few wide bands does not show


@dataclass(frozen=True, init=False, repr=False)
class Spectrum:
    """The bulk's eigenvalues over sigma2, and where the shared signal lies among them.

    Parameters
    ----------
    eigenvalues : list of numbers
    signal : list of numbers, optional
        The signal's squared norm at each eigenvalue, up to a factor. By default it is even.
    shares : list of numbers, optional
        Only for a density, whose `eigenvalues` are the nodes of a quadrature rule: its weights.
    """

    eigenvalues: tuple[float, ...]
    signal: tuple[float, ...] | None
    shares: tuple[float, ...] | None

    def __init__(
        self,
        eigenvalues: ArrayLike,
        signal: ArrayLike | None = None,
        shares: ArrayLike | None = None,
    ) -> None:
        listed = _checked_eigenvalues(eigenvalues)
        vars(self).update(eigenvalues=tuple(listed.tolist()), signal=None, shares=None)
        for name, given in (("signal", signal), ("shares", shares)):
            if given is not None:
                column = checked_profile(name, floats(name, given), len(listed))
                if not column.any():
                    raise ValueError(f"{name} cannot be 0 at every eigenvalue")
                vars(self)[name] = tuple(column.tolist())

    def __repr__(self) -> str:
        what = "a density" if self.shares else f"{len(self.eigenvalues):,} eigenvalues"
        return f"<Spectrum: {what} from {min(self.eigenvalues):g} to {max(self.eigenvalues):g}>"

    @cached_property
    def table(self) -> BandTable:
        shares = np.array(self.shares or np.ones(len(self.eigenvalues)))
        return BandTable.of(np.array(self.eigenvalues), shares, np.array(self.signal or shares))

    @cached_property
    def bands(self) -> BandTable:
        """The table with the base band, at level 1, first."""
        return self.table.rows(np.argsort(self.table.eigenvalues != 1, kind="stable"))

    def rebased(self) -> tuple["Spectrum", float]:
        """This spectrum in units of its eigenvalue nearest to 1, and that unit."""
        eigenvalues = np.array(self.eigenvalues)
        unit = float(eigenvalues[np.abs(np.log(eigenvalues)).argmin()])
        return (self if unit == 1 else replace(self, eigenvalues=eigenvalues / unit)), unit

    @cached_property
    def coarse(self) -> "Spectrum":
        """A few hundred eigenvalues at most, which give a resolvent's integrals to 8 digits."""
        return self._compressed(_COARSE_NODES)

    @cached_property
    def fine(self) -> "Spectrum":
        """The same to 12 digits."""
        return self._compressed(_FINE_NODES)

    @cached_property
    def finest(self) -> "Spectrum":
        """The same to all the digits of a float."""
        return self._compressed(_FINEST_NODES)

    def sketches(self, p: float) -> Iterator["Spectrum"]:
        """Ever closer stand-ins for a sampler at dimension p, from a handful of eigenvalues."""
        if p >= _SKETCHED_P:
            yield from (self._compressed(nodes, graded=False) for nodes in (8, 16, 32))
        yield self.coarse

    def _compressed(self, nodes: int, graded: bool = True) -> "Spectrum":
        """A list is its own stand-in if it has hardly more eigenvalues."""
        table = compressed(self.table, nodes, graded)
        if not self.shares and 2 * len(table.eigenvalues) > len(self.table.eigenvalues):
            return self
        return _of_table(table)


def spectrum_from(
    given: ArrayLike | Profile,
    support: tuple[float, float] | None,
    signal: float | ArrayLike | Profile | None,
    bands: int,
) -> Spectrum:
    """From the arguments of `Scenario.with_spectrum`."""
    if not (isinstance(bands, Integral) and 1 <= bands <= 2_000_000):
        raise ValueError(f"bands must be a whole number from 1 to 2,000,000; got {bands!r}")
    if callable(given):
        return _of_density(given, support, signal, bands)
    if support is not None:
        raise ValueError("support goes with a density; a list of eigenvalues needs none")
    eigenvalues = _checked_eigenvalues(given)
    if isinstance(signal, Real):
        nearest = np.abs(eigenvalues - _within(float(signal), eigenvalues)).argmin()
        return Spectrum(eigenvalues, np.eye(1, len(eigenvalues), nearest)[0])
    return Spectrum(eigenvalues, signal(eigenvalues.copy()) if callable(signal) else signal)


def _of_density(
    density: Profile,
    support: tuple[float, float] | None,
    signal: float | ArrayLike | Profile | None,
    least_points: int,
) -> Spectrum:
    if support is None or np.shape(support) != (2,) or not 0 < support[0] < support[1]:
        raise ValueError(
            f"a density needs support=(lowest, highest), with 0 < lowest < highest; got {support}"
        )
    check_range("support", support)
    points, shares = integration_rule("the density", density, support, least_points)
    if signal is None:
        signal_points, parts = points, shares
    elif isinstance(signal, Real):
        signal_points, parts = np.array([_within(float(signal), points)]), np.ones(1)
    elif callable(signal):

        def signal_density(t: Array) -> Array:
            return checked_profile("signal", signal(t), len(t)) * np.asarray(density(t), float)

        signal_points, parts = integration_rule("signal", signal_density, support, least_points)
    else:
        raise ValueError("with a density, signal must be a number or a function")
    # The base band gets a node of its own, so that its level does not depend on the quadrature.
    base = np.clip(1, points.min(), points.max())
    table = BandTable.of(
        np.r_[points, signal_points, base] / base,
        np.r_[shares, 0 * parts, 0],
        np.r_[0 * shares, parts, 0],
    )
    table = compressed(table, _DENSITY_NODES)
    return _of_table(table._replace(eigenvalues=table.eigenvalues * base))


def _of_table(table: BandTable) -> Spectrum:
    is_even = np.array_equal(table.shares, table.signal)
    return Spectrum(table.eigenvalues, None if is_even else table.signal, table.shares)


def _checked_eigenvalues(given: ArrayLike) -> Array:
    eigenvalues = floats("spectrum", given)
    if eigenvalues.ndim != 1 or not eigenvalues.size:
        raise ValueError(
            f"spectrum must be a list of eigenvalues, or a density; got shape {eigenvalues.shape}. "
            "For a covariance matrix, give numpy.linalg.eigvalsh(matrix)"
        )
    if len(eigenvalues) > MAX_EIGENVALUES:
        raise ValueError(
            f"spectrum has {len(eigenvalues):,} eigenvalues, and the limit is {MAX_EIGENVALUES:,}"
        )
    check_range("eigenvalues", eigenvalues)
    return eigenvalues


def _within(signal: float, eigenvalues: Array) -> float:
    low, high = eigenvalues.min(), eigenvalues.max()
    if not low * (1 - 1e-6) <= signal <= high * (1 + 1e-6):
        raise ValueError(f"signal = {signal} is outside the spectrum, {low:g} to {high:g}")
    return float(np.clip(signal, low, high))
