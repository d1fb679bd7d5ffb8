"""The three sweeps of section 3, and their replications.

A sweep varies one size along a figure's axis. For Figure 1, say, that is p = 20, 40, ..., 400,
with p rows in each class of three domains. Every sweep runs in both cases of the covariance.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator, SeedSequence

from tlda_numeric.interface import Array, Progress, run_tasks, seed_sequence, whole_number

from . import methods
from .data import Sample, draw_sample

PAPER_REPS = 1000
CASES = {1: "homogeneous covariance, TLDA-O", 2: "heterogeneous covariance, TLDA-E"}
_POOLED_CASE = 1
_MOST_REPS = 100_000
_REPS_PER_TASK = 25


@dataclass(frozen=True)
class Sweep:
    """The points of a figure's axis, the sizes at each, and what is measured there.

    The sizes are the dimension, and each domain's numbers of positive and negative rows.
    """

    axis: range
    sizes: Callable[[int], tuple[int, list[tuple[int, int]]]]
    measure: Callable[[Sample, Generator], methods.Errors]


_SOURCES = [(250, 250)] * 2
SWEEPS = {
    "approximation": Sweep(range(20, 401, 20), lambda p: (p, [(p, p)] * 3), methods.approximation),
    "comparison": Sweep(
        range(200, 501, 50), lambda n: (100, [*_SOURCES, (n // 2, n // 2)]), methods.comparison
    ),
    "intercepts": Sweep(
        range(30, 171, 10), lambda n: (100, [(n, 200 - n)] * 3), methods.intercepts
    ),
}
SWEEP_OF_FIGURE = {1: "approximation", 2: "comparison", 3: "comparison", 4: "intercepts"}


@dataclass(frozen=True)
class Curves:
    """One sweep in one case: for each method, its errors in per cent, (points of x, reps)."""

    x: Array
    errors: dict[str, Array]


AllCurves = dict[tuple[str, int], Curves]
"""By the name of the sweep and the case."""


def run(
    reps: int = PAPER_REPS,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> AllCurves:
    """Run every sweep in both cases, with `reps` replications at each point.

    A replication keeps its seed along the axis, so that at one p a curve has the same populations.
    """
    reps = whole_number("reps", reps, _MOST_REPS)
    if reps < 2:
        raise ValueError("reps must be at least 2, or there are no standard errors")
    shares = [range(at, min(at + _REPS_PER_TASK, reps)) for at in range(0, reps, _REPS_PER_TASK)]
    batches = [
        (name, case, x, seed_sequence(seed, number, case), share)
        for number, (name, sweep) in enumerate(SWEEPS.items())
        for case in CASES
        for x in sweep.axis
        for share in shares
    ]
    measured = defaultdict(list)
    for (name, case, *_), errors in zip(batches, run_tasks(replicate, batches, n_jobs, progress)):
        measured[name, case].extend(errors)
    return {(name, case): _curves(SWEEPS[name], own) for (name, case), own in measured.items()}


def replicate(
    name: str, case: int, x: int, seed: SeedSequence, reps: range
) -> list[methods.Errors]:
    """Some replications at one point of a sweep."""
    sweep, measured = SWEEPS[name], []
    p, counts = sweep.sizes(x)
    for rep in reps:
        rng = Generator(np.random.SFC64(seed_sequence(seed, rep)))
        sample = draw_sample(rng, p, counts, pooled=case == _POOLED_CASE)
        measured.append(sweep.measure(sample, rng))
    return measured


def _curves(sweep: Sweep, measured: list[methods.Errors]) -> Curves:
    """`measured` has all replications of the first point, then those of the second, and so on."""
    errors = {
        method: 100 * np.reshape([one[method] for one in measured], (len(sweep.axis), -1))
        for method in measured[0]
    }
    return Curves(np.array(sweep.axis), errors)


def mean_and_error(values: Array) -> tuple[Array, Array]:
    """The mean over replications, which are the last axis, and its standard error."""
    return values.mean(axis=-1), values.std(axis=-1, ddof=1) / np.sqrt(values.shape[-1])
