"""The ends of a spiked Wishart spectrum, from a corner of its triangular factor.

A rotation that fixes the r spike directions turns the scatter matrix into B B', where B is lower
triangular with r subdiagonals and independent entries. Eigenvectors at the ends of the spectrum
decay along the factor, so a leading corner gives them to `TOLERANCE`. Limit formulas choose the
corner's first size and start the iteration; no drawn value depends on them.

For example, with one spike B is bidiagonal. Its first column is (sqrt(1 + lambda) chi(dof),
chi(p - 1)), its second (chi(dof - 1), chi(p - 2)), and so on. At lambda = 3 and gamma = 1/2 the
outlier's eigenvector shrinks by sqrt(gamma) / lambda = 0.24 a row, so about ten rows are enough.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ..arrays import Array
from ..generated import formulas
from .design import Need
from .linear_algebra.band_eigen import top_eigenpairs

TOLERANCE = 1e-10
"""On an eigenvector's squared norm at the far end of the corner, which bounds its error.

An eigenvalue below 1 scales it down, so that a spike near -1 keeps its relative accuracy.
"""
MAX_CORNER = 300_000


class Ends(NamedTuple):
    """For S over sigma^2: decreasing eigenvalues, and their vectors' parts along the spikes."""

    eigenvalues: Array  # (reps, e)
    coordinates: Array  # (reps, e, r)
    trace: Array  # (reps,)


class _Side(NamedTuple):
    """How to look for the eigenpairs at one end; `sign` is -1 at the lower one."""

    sign: int
    guesses: Array
    spike_rows: list[int]
    step: float
    columns: int


def corner_sizes(p: int, dof: float, spikes: Array, need: Need) -> list[int]:
    """How many columns of the factor each wanted end of the spectrum is expected to need."""
    return [side.columns for side in _sides(p, dof, spikes, need)]


def draw_ends(p: int, dof: float, spikes: Array, need: Need, reps: int, rng: Generator) -> Ends:
    r, rank = len(spikes), int(min(p, dof))
    width = max(r, 1)  # with no spike, any direction serves as one of strength zero
    stretch = np.sqrt(1 + np.pad(spikes, (0, width - r)))
    factor = _columns(p, dof, stretch, range(min(width, rank)), reps, rng)
    values, coordinates = [np.empty((0, reps))], [np.empty((width, 0, reps))]
    for side in _sides(p, dof, spikes, need):
        size = side.columns
        while True:
            more = _columns(p, dof, stretch, range(len(factor), size), reps, rng)
            factor = np.concatenate([factor, more])
            found, vectors = _eigenpairs(factor[:size], side, formulas.bulk_edges(gamma=p / dof)[1])
            tail = vectors[-max(width, size // 64) :]
            has_decayed = (tail**2).sum(axis=0) <= TOLERANCE * np.minimum(found, 1)
            if size == rank or has_decayed.all():
                break
            size = min(rank, size + max(width, size // 4))
        values.append(found[:: side.sign])
        coordinates.append(_leading(factor, vectors / np.sqrt(found))[:, :: side.sign])

    # The columns beyond the corner add one chi-square to the trace.
    drawn = _entry_dof(p, dof, width, range(len(factor))).sum()
    rest = 2 * rng.standard_gamma(max(p * dof - drawn, 0) / 2, reps) / dof
    trace = np.einsum("idb,idb->b", factor, factor) + rest
    return Ends(np.concatenate(values).T, np.concatenate(coordinates, axis=1)[:r].T, trace)


def _entry_dof(p: int, dof: float, width: int, columns: range) -> Array:
    """The degrees of freedom of B[i + d, i]^2: a normal has 1, and an entry outside B has 0."""
    i = np.arange(columns.start, columns.stop, dtype=float)[:, None]
    entries = (i + np.arange(width + 1) < p).astype(float)
    entries[:, :1], entries[:, -1:] = dof - i, np.maximum(p - width - i, 0)
    return entries


def _columns(
    p: int, dof: float, stretch: Array, columns: range, reps: int, rng: Generator
) -> Array:
    """factor[i, d, rep] = B[i + d, i] / sqrt(dof), with the spikes' rows stretched."""
    width = len(stretch)
    entries = _entry_dof(p, dof, width, columns)[..., None]
    factor = np.empty((len(entries), width + 1, reps))
    factor[:, 1:-1] = rng.standard_normal(factor[:, 1:-1].shape) * entries[:, 1:-1]
    factor[:, ::width] = np.sqrt(
        2 * rng.standard_gamma(entries[:, ::width] / 2, factor[:, ::width].shape)
    )
    for i in range(columns.start, min(columns.stop, width)):
        factor[i - columns.start, : width - i] *= stretch[i:, None]
    return factor / np.sqrt(dof)


def _eigenpairs(factor: Array, side: _Side, scale: Array) -> tuple[Array, Array]:
    """Of B'B, which has the spectrum of B B' without its zeros when p exceeds dof."""
    size, width = len(factor), factor.shape[1] - 1
    gram = np.zeros_like(factor)
    for d in range(min(width + 1, size)):
        column, later_column = factor[: size - d, d:], factor[d:, : width + 1 - d]
        np.einsum("ieb,ieb->ib", column, later_column, out=gram[: size - d, d])
    # An outlier lives near its spike's row. Any vector that is not special finds the others.
    starts = np.repeat(np.cos(np.arange(size) ** 2.0)[:, None], len(side.guesses), axis=1)
    starts[:, : len(side.spike_rows)] *= 1e-3
    starts[np.minimum(side.spike_rows, size - 1).astype(int), range(len(side.spike_rows))] = 1
    gram *= side.sign
    values, vectors = top_eigenpairs(
        gram, side.sign * side.guesses, starts, side.step, float(scale)
    )
    return side.sign * values, vectors


def _leading(factor: Array, vectors: Array) -> Array:
    """The first rows of B times `vectors`, which takes eigenvectors of B'B to those of B B'."""
    width = factor.shape[1] - 1
    product = np.zeros((width, *vectors.shape[1:]))
    for i in range(min(width, len(vectors))):
        product[i:] += factor[i, : width - i, None] * vectors[i]
    return product


def _sides(p: int, dof: float, spikes: Array, need: Need) -> list[_Side]:
    gamma = p / dof
    sides = []
    for sign, wanted in ((1, need.n_top), (-1, need.n_bottom)):
        if not wanted:
            continue
        outlying = np.flatnonzero(sign * spikes > formulas.threshold(gamma=gamma))[::sign][:wanted]
        lam = spikes[outlying]
        edge = formulas.bulk_edges(gamma=gamma)[sign > 0]
        # Tracy-Widom's unit at this edge, and the zeros of Airy's function in that unit.
        unit = max(edge ** (2 / 3) / gamma ** (1 / 6) / dof ** (2 / 3), 1 / dof**2)
        inside = (3 * np.pi / 8 * (4 * np.arange(wanted - len(lam)) + 3)) ** (2 / 3) - 1
        guesses = np.r_[formulas.outlier(lambda_j=lam, gamma=gamma), edge - sign * unit * inside]
        outlier_spread = (1 + lam) * np.sqrt(2 * (1 - gamma / lam**2) / dof)
        spread = np.r_[outlier_spread, np.full_like(inside, unit)]
        innermost = sign * np.min(sign * guesses - 3 * spread)
        columns = _decayed(p, dof, max(len(spikes), 1), sign, innermost)
        columns = min(max(columns, 2 * wanted + len(spikes)), int(min(p, dof)))
        sides.append(_Side(sign, guesses, list(outlying), 2 * max(spread[-1], unit), columns))
    return sides


def _decayed(p: int, dof: float, width: int, sign: int, eigenvalue: float) -> int:
    """The column by which an eigenvector falls to `TOLERANCE`, if the factor were its mean."""
    rank, goal = int(min(p, dof)), -np.log(TOLERANCE * np.clip(eigenvalue, 1e-16, 1)) / 2 + 0.5
    for size in (256, 8192, MAX_CORNER):
        i = np.arange(0, min(size, rank), width, dtype=float)
        diagonal, beside = (dof + p - 2 * i) / dof, np.sqrt((dof - i) * (p - i)) / dof
        decay = np.cumsum(np.arccosh(np.maximum(sign * (eigenvalue - diagonal) / (2 * beside), 1)))
        if decay[-1] >= goal or size >= rank:
            return width * (int(np.searchsorted(decay, goal)) + 2)
    raise ValueError(
        f"p = {p:,} is too large for eigenvalues at the edge of the bulk, which a spike near or "
        f"below the threshold, or estimating the spectrum, needs: the corner would have over "
        f"{MAX_CORNER:,} rows. Its length grows like p^(1/3), so use a smaller p"
    )
