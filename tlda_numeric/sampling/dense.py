"""The dense sampler: raw rows, with any noise law. It is the ground truth."""

import numpy as np
from numpy.random import Generator

from ..arrays import Array, Codes
from ..rules.eigen import sample_covariance
from ..rules.summaries import SampleSpectrum, Summary
from .design import Design, Draw, Need, class_means, colour
from .linear_algebra import bulks
from .linear_algebra.operators import Explicit, Matrix
from .linear_algebra.space import Space
from .noise import gaussian

MAX_REPLICATION_BYTES = 4 * 2**30
_CHUNK_ENTRIES = 2_000_000
_BLOCK_ENTRIES = 100_000  # of rows that are drawn together, so that they stay in the cache
_SMALL_P = 56  # up to which a whole batched `eigh` beats finding a few eigenpairs a call


def fits_in_memory(design: Design) -> bool:
    return _bytes(design) <= MAX_REPLICATION_BYTES


def chunk_size(design: Design) -> int:
    """Replications a task. Raises if even one would not fit in memory."""
    if not fits_in_memory(design):
        raise ValueError(
            f"p = {design.p:,} is too large for the dense sampler: one replication needs "
            f"{_bytes(design) / 2**30:,.0f} GiB of memory, and the limit is "
            f"{MAX_REPLICATION_BYTES // 2**30}. "
            "Other noise laws, the exact spread of a trace, and estimated spectra on bands or on "
            "pooled covariances that differ need it"
        )
    entries = (_most_rows(design) + sum(need.whole for need in design.needs) * design.p) * design.p
    return int(np.clip(_CHUNK_ENTRIES // entries, 1, 512))


def seconds(design: Design) -> float:
    """A rough cost of one replication on one core, by a model, so that plans repeat exactly."""
    p = float(design.p)
    total = 1e-5 + 1e-7 * p
    matrices = design.population.matrices
    an_entry = 1e-8 + (0 if matrices is None else 5e-11 * matrices.shape[-1])
    jobs = list(zip(design.dof, design.needs))
    if design.pooled is not None:
        jobs.append((design.dof.sum(), design.pooled._replace(whole=False)))
    for rows, need in jobs:
        if need != Need() or design.noise is not gaussian:
            total += an_entry * rows * p + 2e-11 * (need != Need()) * rows * p * min(rows, p)
        if need.eigenpairs:
            total += min(1.5e-7 * p**2, 3e-4 + 2e-8 * min(rows, p) ** 2)
        if need.whole:
            total += 1e-8 * p**2 + 3e-11 * p**3
    return total


def draw(design: Design, reps: int, rng: Generator) -> Draw:
    population, p, K = design.population, design.p, len(design.counts)
    space = Space(design.band_sizes, _bands(design), reps, rng, is_dense=True)
    delta = population.deviations(design.deviations(rng, (reps, K, p)), p)
    noise = np.empty((reps, K, 2, p))
    block = max(1, int(_BLOCK_ENTRIES // (_most_rows(design) * p)))
    covariances, samples, to_pool = [], [], []
    for c, need in enumerate(design.needs):
        dof, sigma2 = design.dof[c], population.sigma2[c]
        ends = []
        whole = np.empty((reps if need.whole else 0, p, p))
        for start in range(0, reps, block):
            these = slice(start, min(start + block, reps))
            means, residuals = _rows(design, c, these.stop - start, space)
            noise[these, design.domains_of(c)] = np.sqrt(sigma2) * means
            ends.append(_ends(residuals, dof, need))
            if design.pooled is not None:
                to_pool.append(np.sqrt(sigma2) * residuals)
            if need.whole:
                np.multiply(residuals.mT @ residuals, sigma2 / dof, out=whole[these])
        traces, values, vectors = (np.concatenate(parts) for parts in zip(*ends))
        spectrum = SampleSpectrum(dof, sigma2 * traces, sigma2 * values, vectors, need.n_top)
        covariances.append(spectrum)
        scale = sigma2 * population.levels[None, c]
        if population.matrices is not None:
            scale = Explicit.on_each_copy(space, population.matrices[c]).scale
        samples.append(Matrix(space, whole, scale) if need.whole else None)
    summary = Summary(p, design.counts, class_means(population, delta, noise), tuple(covariances))
    pooled = design.pooled and _pooled(to_pool, design.dof, design.pooled)
    return Draw(summary, population, delta, space, tuple(samples), design.tolerance, pooled)


def _pooled(residuals: list[Array], dof: Array, need: Need) -> SampleSpectrum:
    """From each covariance's centred rows in turn, which come in equally many blocks."""
    blocks = len(residuals) // len(dof)
    ends = [_ends(np.hstack(residuals[n::blocks]), dof.sum(), need) for n in range(blocks)]
    traces, values, vectors = (np.concatenate(parts) for parts in zip(*ends))
    return SampleSpectrum(dof.sum(), traces, values, vectors, need.n_top)


def _most_rows(design: Design) -> float:
    """Of those that are held at once. Pooling keeps all domains' rows, and joins them in a copy."""
    rows = design.dof.max() if design.pooled is None else 2 * design.dof.sum()
    return rows + 2 * len(design.counts)


def _bytes(design: Design) -> float:
    rows, p = _most_rows(design), float(design.p)
    matrices = sum(need.whole for need in design.needs) * p**2
    return 8 * (rows * p + 3 * min(rows, p) ** 2 + 2 * matrices)


def _bands(design: Design) -> Codes:
    """The band of each of the p coordinates: the frame, and then the rest of each band in turn."""
    frame, bands = design.population.frame_bands, np.arange(len(design.band_sizes))
    rest = design.band_sizes.astype(int) - np.bincount(frame, minlength=len(bands))
    return np.concatenate([frame, np.repeat(bands, rest)])


def _rows(design: Design, covariance: int, reps: int, space: Space) -> tuple[Array, Array]:
    """One covariance's class-mean noises (reps, domains, 2, p) and centred rows, over sigma."""
    population, p = design.population, design.p
    counts = design.counts[design.domains_of(covariance)].astype(int).ravel()
    # A mean of Gaussian rows is one Gaussian row, which is enough if only the means are read.
    reads_rows = design.needs[covariance] != Need() or design.pooled is not None
    only_means = not reads_rows and design.noise is gaussian
    row_count = len(counts) if only_means else int(counts.sum())
    rows = design.noise(space.rng, (reps * row_count, p))
    colour(rows, population.spikes[covariance], population.directions[covariance])
    if roots := design.matrix_roots:
        rows = bulks.applied(space, roots[covariance][None], rows)
    elif not population.is_white:
        rows *= np.sqrt(population.levels[covariance, space.bands])
    rows = rows.reshape(reps, row_count, p)
    if only_means:
        means, rows = rows / np.sqrt(counts[:, None]), rows[:, :0]
    else:
        classes = np.split(rows, np.cumsum(counts)[:-1], axis=1)
        means = np.stack([np.ones(count) @ x / count for count, x in zip(counts, classes)], axis=1)
        if reads_rows:
            for side, own in enumerate(classes):
                own -= means[:, side, None]
    return means.reshape(reps, -1, 2, p), rows


def _ends(residuals: Array, dof: float, need: Need) -> tuple[Array, Array, Array]:
    """The traces, and the eigenvalues and vectors at both ends, of centred rows (reps, rows, p)."""
    reps, _, p = residuals.shape
    if not need.eigenpairs:
        nothing = np.empty((reps, 0, p))
        return np.full(reps, np.nan), nothing[..., 0], nothing
    if p <= _SMALL_P:
        values, vectors = np.linalg.eigh(residuals.mT @ residuals / dof)
        zeros = p - int(min(p, dof))
        ranks = np.r_[p - 1 - np.arange(need.n_top), zeros + np.arange(need.n_bottom)[::-1]]
        return values.sum(axis=1), values[:, ranks], vectors.mT[:, ranks]
    each = [sample_covariance(rows, dof, need.n_top, need.n_bottom) for rows in residuals]
    traces = np.array([one.trace for one in each])
    eigenvalues = np.array([one.eigenvalues for one in each])
    return traces, eigenvalues, np.array([one.eigenvectors for one in each])
