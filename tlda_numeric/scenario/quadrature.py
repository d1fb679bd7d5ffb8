"""Many eigenvalues as a few, by Gauss quadrature.

A limit is made of integrals against the spectrum, of functions with poles at negative numbers, just
beyond an end of the spectrum, or in one of its gaps. So the spectrum is cut into panels, each at
most three times as wide as it is far from such a place, and each panel gets a Gauss rule of its
own. With n nodes a panel the error then falls like 9^-n, however near a spike is to the edge.
Widths are measured in the logarithm of the eigenvalue.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..arrays import Array

_WIDEST_PANEL = 3.0  # a ridge's pole is at a distance of pi
_ONE_POINT = 1e-12  # the width of a panel whose eigenvalues differ only by rounding


class BandTable(NamedTuple):
    """Distinct eigenvalues in rising order, with their shares of the dimensions and the signal."""

    eigenvalues: Array
    shares: Array
    signal: Array

    @staticmethod
    def of(eigenvalues: Array, shares: Array, signal: Array) -> "BandTable":
        """From columns in any order and of any scale. Equal eigenvalues are merged."""
        distinct, places = np.unique(eigenvalues, return_inverse=True)
        totals = (np.bincount(places, column / column.max()) for column in (shares, signal))
        return BandTable(distinct, *(total / total.sum() for total in totals))

    def rows(self, chosen: slice | np.ndarray) -> "BandTable":
        return BandTable(*(column[chosen] for column in self))


def compressed(table: BandTable, nodes: int, graded: bool = True) -> BandTable:
    """The table with `nodes` eigenvalues a panel; unless `graded`, there is only one panel.

    Its two ends and the eigenvalue 1 stay as they are, since spikes are placed relative to them.
    """
    stays = table.eigenvalues == 1
    stays[[0, -1]] = True
    rest, ends = table.rows(~stays), np.log(table.eigenvalues[[0, -1]])
    panels = _panels(np.log(rest.eigenvalues), 0, ends, nodes) if graded else [slice(None)]
    parts = [table.rows(stays), *(x for panel in panels for x in _rules(rest.rows(panel), nodes))]
    return BandTable.of(*map(np.concatenate, zip(*parts)))


def _panels(logs: Array, start: int, ends: Array, nodes: int) -> Iterator[slice]:
    """Cut rising `logs`, which begin at row `start`. A pole may lie just beyond both `ends`."""
    whole = slice(start, start + len(logs))
    if len(logs) <= nodes or (width := logs[-1] - logs[0]) < _ONE_POINT:
        yield whole
        return
    gaps, (low, high) = np.diff(logs), ends
    left_ends = right_ends = ends
    if gaps.max() > width / 4:
        cut = int(gaps.argmax()) + 1
        left_ends, right_ends = np.array([low, logs[cut - 1]]), np.array([logs[cut], high])
    elif width > 2 * _WIDEST_PANEL or width > 3 * max(logs[0] - low, high - logs[-1]):
        cut = int(logs.searchsorted(logs[0] + width / 2))
    elif width > 3 * (logs[0] - low):
        cut = int(logs.searchsorted(low + (logs[-1] - low) / 4, side="right"))
    elif width > 3 * (high - logs[-1]):
        cut = int(logs.searchsorted(high - (high - logs[0]) / 4))
    elif width > _WIDEST_PANEL:
        cut = int(logs.searchsorted(logs[0] + width / 2))
    else:
        yield whole
        return
    cut = min(max(cut, 1), len(logs) - 1)
    yield from _panels(logs[:cut], start, left_ends, nodes)
    yield from _panels(logs[cut:], start + cut, right_ends, nodes)


def _rules(panel: BandTable, nodes: int) -> list[BandTable]:
    """One panel's rule. A signal that is uneven needs nodes of its own, with no share."""
    if np.array_equal(panel.shares, panel.signal):
        at, weights = _gauss_rule(panel.eigenvalues, panel.shares, nodes)
        return [BandTable(at, weights, weights)]
    at, shares = _gauss_rule(panel.eigenvalues, panel.shares, nodes)
    signal_at, signal = _gauss_rule(panel.eigenvalues, panel.signal, nodes)
    return [BandTable(at, shares, 0 * shares), BandTable(signal_at, 0 * signal, signal)]


def _gauss_rule(eigenvalues: Array, weights: Array, nodes: int) -> tuple[Array, Array]:
    """Nodes and weights, by Lanczos's recurrence for orthonormal polynomials in log(t)."""
    eigenvalues, weights = eigenvalues[weights > 0], weights[weights > 0]
    if len(weights) <= nodes:
        return eigenvalues, weights
    logs = np.log(eigenvalues / eigenvalues[0])
    basis = np.sqrt(weights / weights.sum())[None]
    while len(basis) < nodes:
        following = logs * basis[-1]
        for _ in range(2):  # a second pass removes the rounding error of the first
            following -= basis @ following @ basis
        if (length := np.linalg.norm(following)) < _ONE_POINT:
            break
        basis = np.vstack([basis, following / length])
    at, vectors = np.linalg.eigh(basis * logs @ basis.T)
    inside = np.clip(eigenvalues[0] * np.exp(at), eigenvalues[0], eigenvalues[-1])
    return inside, weights.sum() * vectors[0] ** 2
