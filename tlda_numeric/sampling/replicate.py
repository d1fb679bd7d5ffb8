"""Run a statistic over many replications, with the same result on any number of workers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator, SeedSequence

from ..arrays import Array
from ..parallel import Progress, one_blas_thread, run_tasks
from ..scenario.assumptions import whole_number
from . import dense, lazy, reduced
from .design import Design, Draw
from .linear_algebra.krylov import Unsolved

Statistic = Callable[[Draw], dict[str, Array]]
"""Named values, each with a row for each replication."""
Seed = int | SeedSequence | None

MAX_REPS = 10**8
_DRAW = {"reduced": reduced.draw, "lazy": lazy.draw, "dense": dense.draw}

_LAZY_CHUNK_ENTRIES = 4_000_000
_MAX_LAZY_CHUNK = 512


class Run(NamedTuple):
    """How often a design is drawn, by which sampler, and how many replications make one task."""

    design: Design
    sampler: str
    reps: int
    chunk_size: int


@dataclass(frozen=True)
class Trial:
    """The memory and the work that a statistic took in one replication of the lazy sampler."""

    stored: float
    work: float
    probed: bool

    @property
    def chunk_size(self) -> int:
        return int(np.clip(_LAZY_CHUNK_ENTRIES // self.stored, 1, _MAX_LAZY_CHUNK))

    @property
    def seconds(self) -> float:
        """A rough cost of one replication in a batch, on the scale of `dense.seconds`."""
        return 3e-10 * self.work + 1.5e-8 * self.stored + 5e-7 * self.stored**0.5


def lazy_trial(statistic: Statistic, design: Design) -> Trial:
    """The lazy sampler's cost depends on its iterations, which only a trial can tell."""
    with one_blas_thread:
        draw = lazy.draw(design, 1, _generator(SeedSequence(0)))
        statistic(draw)
    stored = draw.space.stored + draw.summary.means.size + draw.delta.size
    return Trial(stored, draw.space.work, draw.space.probe is not None)


def exact_samplers(design: Design) -> list[str]:
    """Those that can draw the design. Where p is large, the first is the fastest."""
    if not design.is_gaussian:
        return ["dense"]
    population = design.population
    outliers = (population.sides != 0).sum(axis=1)
    beyond_spikes = any(need.eigenpairs > most for need, most in zip(design.needs, outliers))
    is_reducible = population.is_white and not any(need.whole for need in design.needs)
    if design.pooled is not None:
        beyond_spikes |= design.pooled.eigenpairs > len(np.flatnonzero(population.averaged.spikes))
        is_reducible = False
    return ["reduced"] * is_reducible + ["lazy"] * (not beyond_spikes) + ["dense"]


def checked_sampler(design: Design, asked: str) -> str:
    """The sampler that was asked for by name; for "auto", the fastest at a large p."""
    if asked not in ("auto", *_DRAW):
        raise ValueError(f'sampler must be "auto", "reduced", "lazy" or "dense"; got {asked!r}')
    exact = exact_samplers(design)
    if asked not in ("auto", *exact):
        lacks = {
            "reduced": "bands, matrices, pooled unequal domains or whole sample covariances",
            "lazy": "estimated spectra",
        }
        raise ValueError(
            f"the {asked} sampler is exact only for Gaussian noise and deviations, and has no "
            f'{lacks[asked]}; use sampler="auto"'
        )
    return exact[0] if asked == "auto" else asked


def fastest_sampler(statistic: Statistic, design: Design, asked: str = "auto") -> tuple[str, int]:
    """A sampler that gives the statistic its exact distribution, and its replications a task."""
    sampler = checked_sampler(design, asked)
    if sampler == "reduced":
        return sampler, reduced.chunk_size(design)
    if sampler == "lazy":
        may_use_rows = asked == "auto" and dense.fits_in_memory(design)
        try:
            trial = lazy_trial(statistic, design)
        except Unsolved:
            if not may_use_rows:
                raise
        else:
            if trial.probed and not may_use_rows:
                raise ValueError(
                    "the exact spread of a trace of sample covariances needs raw rows, and so "
                    'sampler="auto" and a p of a few thousand at most. Its limit can be checked'
                )
            if not (may_use_rows and (trial.probed or dense.seconds(design) < trial.seconds)):
                return sampler, trial.chunk_size
    return "dense", dense.chunk_size(design)


def seed_sequence(seed: Seed, *branch: int) -> SeedSequence:
    """The stream of one branch of a seed. Unlike `spawn`, it never changes its argument."""
    try:
        root = seed if isinstance(seed, SeedSequence) else SeedSequence(seed)
    except (TypeError, ValueError):
        raise ValueError(f"seed must be a non-negative whole number; got {seed!r}") from None
    return SeedSequence(root.entropy, spawn_key=(*root.spawn_key, *branch))


class Replications(NamedTuple):
    values: dict[str, Array]
    sampler: str


def replicate(
    statistic: Statistic,
    sampler: str,
    design: Design,
    reps: int,
    seed: Seed,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> Replications:
    """The statistic in each of `reps` replications, by the named sampler or by "auto"."""
    reps, root = whole_number("reps", reps, MAX_REPS), seed_sequence(seed)
    sampler, chunk_size = fastest_sampler(statistic, design, sampler)
    job = statistic, Run(design, sampler, reps, chunk_size), root
    return Replications(replicate_all([job], n_jobs, progress)[0], sampler)


def replicate_all(
    jobs: Sequence[tuple[Statistic, Run, SeedSequence]],
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> list[dict[str, Array]]:
    """Each job's values. Its replications go in chunks of nearly equal size, each with a seed."""
    counts = [-(-run.reps // run.chunk_size) for _, run, _ in jobs]
    tasks = [
        (statistic, run._replace(reps=(run.reps + n) // count), seed_sequence(seed, n))
        for (statistic, run, seed), count in zip(jobs, counts)
        for n in range(count)
    ]
    chunks = iter(run_tasks(_run_chunk, tasks, n_jobs, progress))
    return [_joined([next(chunks) for _ in range(count)]) for count in counts]


def _run_chunk(statistic: Statistic, run: Run, seed: SeedSequence) -> dict[str, Array]:
    return statistic(_DRAW[run.sampler](run.design, run.reps, _generator(seed)))


def _joined(chunks: list[dict[str, Array]]) -> dict[str, Array]:
    return {name: np.concatenate([chunk[name] for chunk in chunks]) for name in chunks[0]}


def _generator(seed: SeedSequence) -> Generator:
    return Generator(np.random.SFC64(seed))
