"""Sample measures on each rung of a ladder, with the size and the rounding of their terms."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import sympy as sp

from tlda_numeric.interface import Array, Draw, Seed, Unsolved

from ..sampled.forms import SampledForms
from ..sampled.term_sizes import TermSizes
from . import criteria
from .ladder import Ladder
from .quantities import Computed, Forms, Measure

_SIZES, _ROUNDING, _ARGUMENTS = "sizes of ", "rounding of ", "arguments of "


@dataclass(frozen=True)
class Readings:
    """The samples of one quantity: an array (reps, entries) for each rung of the ladder.

    `sizes` and `rounding` are those of each entry's terms. The quantity is `steady` if none of its
    denominators and arguments still varies widely.
    """

    ladder: Ladder
    values: list[Array]
    sizes: Array
    rounding: Array
    steady: bool = True

    @property
    def unit(self) -> Array:
        """Each entry's own magnitude. In this unit, the squares of an error of 1e-200 survive."""
        return np.fmax(np.abs(self.values[-1]).max(axis=0), criteria.SMALLEST)

    def means(self) -> "Means":
        scaled = [rung / self.unit for rung in self.values]
        errors = [rung.std(axis=0, ddof=1) / np.sqrt(len(rung)) for rung in scaled]
        return Means(np.array([x.mean(axis=0) for x in self.values]), errors * self.unit)


class Means(NamedTuple):
    """For each rung and entry, a mean and its standard error."""

    values: Array
    errors: Array


def readings_on(
    ladder: Ladder, measures: Mapping[str, Measure], seed: Seed, n_jobs: int | None
) -> dict[str, Readings]:
    """Each measure's readings, all from the same samples."""
    below_top = partial(_values_or_gaps, measures)
    on_top = partial(values_of, measures, precision=_precision(ladder))
    rungs = ladder.sample([below_top] * (len(ladder.rungs) - 1) + [on_top], seed, n_jobs)

    def sizes(name: str) -> Array:
        """From the lowest rung that has them: terms that grow with p are no yardstick."""
        medians = [np.median(rung[_SIZES + name], axis=0) for rung in rungs]
        return next((x for x in medians if not np.isnan(x).any()), medians[-1])

    def is_steady(name: str, quantity: Measure) -> bool:
        if isinstance(quantity, Computed):
            return True
        for rung in rungs[-2:]:
            watched = rung[_ARGUMENTS + name]
            with np.errstate(all="ignore"):
                scale = np.maximum(np.abs(watched.mean(axis=0)), quantity.least_scales)
                if (watched.std(axis=0) > criteria.STEADY_ARGUMENT * scale).any():
                    return False
        return True

    return {
        name: Readings(
            ladder,
            values=[rung[name] for rung in rungs],
            sizes=sizes(name),
            rounding=np.fmax.reduce(rungs[-1][_ROUNDING + name], axis=0, initial=0),
            steady=is_steady(name, quantity),
        )
        for name, quantity in measures.items()
    }


def values_of(
    measures: Mapping[str, Measure], draw: Draw, precision: float = 0.0
) -> dict[str, Array]:
    """Arrays (reps, entries) by name, with their sizes and, given a `precision`, rounding."""
    sampled, reps = SampledForms(draw), draw.space.reps
    terms = TermSizes(sampled, precision)

    def table(read: Callable[[sp.Expr], Array], forms: Sequence[sp.Expr]) -> Array:
        return np.array([read(form) for form in forms]).reshape(len(forms), reps).T

    found = {}
    for name, quantity in measures.items():
        if isinstance(quantity, Forms):
            found[name] = table(sampled, quantity.entries)
            found[_ARGUMENTS + name] = table(sampled, quantity.watched)
            found[_SIZES + name] = table(terms.size, quantity.entries)
            if precision:
                found[_ROUNDING + name] = table(terms.rounding, quantity.entries)
        else:
            found[name] = quantity.function(draw).reshape(reps, -1)
            found[_SIZES + name] = np.fmax(np.abs(found[name]), quantity.size)
            # A rule on the draw inverts its covariances, and so magnifies their rounding.
            least_eigenvalue = 1 + draw.population.spikes.min(initial=0)
            found[_ROUNDING + name] = precision * found[_SIZES + name] / least_eigenvalue
    return found


def _values_or_gaps(measures: Mapping[str, Measure], draw: Draw) -> dict[str, Array]:
    """On a low rung, rounding the class sizes can make S singular. That must not end the check."""
    try:
        return values_of(measures, draw)
    except Unsolved:
        gaps = {}
        for name, quantity in measures.items():
            if isinstance(quantity, Computed):
                raise
            gaps[name] = np.full((draw.space.reps, len(quantity.entries)), np.nan)
            gaps[_SIZES + name] = gaps[name]
            gaps[_ARGUMENTS + name] = np.full((draw.space.reps, len(quantity.watched)), np.nan)
        return gaps


def _precision(ladder: Ladder) -> float:
    """The relative error of an inner product on the top rung."""
    top = ladder.rungs[-1].design
    population = top.population
    eigenvalues = np.hstack([1 + population.spikes, population.levels])
    condition = (eigenvalues.max(axis=1) / eigenvalues.min(axis=1)).max()
    for factor in population.cholesky_factors:  # its columns' lengths follow the eigenvalues
        if len(pivots := np.vecdot(factor.T, factor.T)[factor.any(axis=0)]):
            condition = max(condition, pivots.max() / pivots.min())
    # The calculus takes the directions as exactly orthonormal.
    exact_gram = (population.spikes != 0)[:, None] * np.eye(population.spikes.shape[1])
    defect = np.abs(population.directions @ population.directions.mT - exact_gram).max(initial=0)
    sampler = top.tolerance if ladder.sampler == "lazy" else criteria.EIGENVECTOR_PRECISION
    return float(max(criteria.FLOAT_PRECISION * condition, 4 * defect, sampler))
