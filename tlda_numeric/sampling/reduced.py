"""The reduced sampler: the summaries of Gaussian rows, exactly in law, at a cost flat in p.

The scatter matrix is independent of the class means, and `wishart` gives its eigenvalues and its
eigenvectors' parts along the spikes. The rest of the eigenvectors is a uniformly random frame.
That frame, each delta_k and each class-mean noise are made of q Gaussian vectors in R^p, of which
only inner products matter, so Bartlett's triangle stands in for all but a few coordinates.
"""

import numpy as np
from numpy.random import Generator

from ..arrays import Array
from ..rules.summaries import SampleSpectrum, Summary
from .design import Design, Draw, Need, class_means, colour
from .linear_algebra.space import Space
from .wishart import corner_sizes, draw_ends

_CHUNK_ENTRIES = 30_000_000
_MAX_CHUNK = 1024


def corners(design: Design) -> list[int]:
    """The lengths of the corners that a replication needs: the one cost that can depend on p."""
    return [
        size
        for dof, lam, need in zip(design.dof, design.population.spikes, design.needs)
        for size in corner_sizes(design.p, dof, lam[lam != 0], need)
    ]


def chunk_size(design: Design) -> int:
    """Replications a task: many, since they share each NumPy call, but within a memory bound."""
    return int(np.clip(_CHUNK_ENTRIES // _entries(design), 1, _MAX_CHUNK))


def seconds(design: Design) -> float:
    """A rough cost of one replication in a batch, on the scale of `dense.seconds`."""
    return 7e-9 * _entries(design)


def draw(design: Design, reps: int, rng: Generator) -> Draw:
    population, p, K = design.population.in_own_span(), design.p, len(design.counts)
    gaussians = _gaussian_vectors(p, len(population.mu_bar), _vector_count(design), reps, rng)
    dim = gaussians.shape[-1]
    sizes = [K, 2 * K, *(need.eigenpairs for need in design.needs)]
    delta, noise, *frames = np.split(gaussians, np.cumsum(sizes)[:-1], axis=1)
    delta = population.deviations(delta, p)
    noise = noise.reshape(reps, K, 2, dim) / np.sqrt(design.counts[..., None])

    covariances = []
    for c, (need, frame) in enumerate(zip(design.needs, frames)):
        dof, sigma2, present = design.dof[c], population.sigma2[c], population.spikes[c] != 0
        spikes, directions = population.spikes[c, present], population.directions[c, present]
        domains = design.domains_of(c)
        own_noise = noise[:, domains.start : domains.stop]
        colour(own_noise, spikes, directions)
        own_noise *= np.sqrt(sigma2)
        ends = draw_ends(p, dof, spikes, need, reps, rng)
        vectors = frame if need == Need() else _eigenvectors(ends.coordinates, directions, frame, p)
        covariances.append(
            SampleSpectrum(dof, sigma2 * ends.trace, sigma2 * ends.eigenvalues, vectors, need.n_top)
        )
    summary = Summary(p, design.counts, class_means(population, delta, noise), tuple(covariances))
    space = Space(design.band_sizes, np.zeros(dim, int), reps, rng)
    return Draw(summary, population, delta, space)


def _entries(design: Design) -> int:
    """The memory of one replication: the work arrays of its longest corner, and its vectors."""
    r = max(design.population.spikes.shape[1], 1)
    pairs = max(max(need.n_top, need.n_bottom) for need in design.needs)
    entries_a_row = (4 * r + 7) * pairs + 2 * r + 2
    return max(corners(design), default=0) * entries_a_row + 32 * _vector_count(design) ** 2


def _vector_count(design: Design) -> int:
    return 3 * len(design.counts) + sum(need.eigenpairs for need in design.needs)


def _gaussian_vectors(p: int, frame: int, count: int, reps: int, rng: Generator) -> Array:
    """(reps, count, dim), with the joint law of inner products of standard Gaussians in R^p."""
    beyond = min(p - frame, count)
    vectors = np.zeros((reps, count, frame + beyond))
    filled = np.tri(count, frame + beyond, frame - 1, dtype=bool)
    vectors[:, filled] = rng.standard_normal((reps, filled.sum()))
    i = np.arange(beyond)
    vectors[:, i, frame + i] = np.sqrt(rng.chisquare(p - frame - i, (reps, beyond)))
    return vectors


def _eigenvectors(coordinates: Array, directions: Array, gaussians: Array, p: int) -> Array:
    """Complete the parts X along the spikes with a random frame whose Gram matrix is I - X X'."""
    frame, room = directions.shape[1], p - len(directions)
    free = gaussians[:, :room].copy()
    free[..., :frame] -= free[..., :frame] @ directions.T @ directions
    whitener = np.linalg.inv(np.linalg.cholesky(free @ free.mT))
    values, axes = np.linalg.eigh(np.eye(coordinates.shape[1]) - coordinates @ coordinates.mT)
    root = axes * np.sqrt(np.maximum(values, 0))[:, None]
    vectors = root[..., -room:] @ whitener @ free
    vectors[..., :frame] += coordinates @ directions
    return vectors
