"""Arithmetic on a *bulk*: the part of an operator that is not of finite rank, in closed form.

A bulk is an array. With two axes, (reps or 1, B), it has a number for each band. With three,
(reps or 1, p0, p0), it is a *block* that acts on each copy of a `CopiedSpace`. Such a space has one
band, so a multiple of the identity is one number there, and can meet a block.
"""

import numpy as np

from ...arrays import Array
from . import krylov
from .space import Space, lengthened

CANCELLED = 1e-14  # a sum this small, relative to its terms, is rounding error
SINGULAR_GROWTH = 1e13  # a solution this large, relative to its right side, is rounding error

_LARGEST_SCALE_BLOCK = 500  # inverting a larger preconditioner costs more than it saves
_COPIES_A_READ = 6  # a product with this many copies takes as long as reading the block


def is_block(bulk: Array) -> bool:
    return bulk.ndim == 3


def applied(space: Space, bulk: Array, vectors: Array) -> Array:
    """The product with vectors (reps or 1, length), or with a stack (reps or 1, rank, length)."""
    if not is_block(bulk):
        levels = space.spread_over(bulk, vectors.shape[-1])
        return vectors * (levels if vectors.ndim == 2 else levels[:, None])
    size = bulk.shape[-1]
    copies = -(-vectors.shape[-1] // size)
    vectors = lengthened(vectors, copies * size)
    space.work += size**2 * max(1, copies / _COPIES_A_READ)
    if len(bulk) == 1:  # one large product is far quicker than many small ones
        return (vectors.reshape(-1, size) @ bulk[0].T).reshape(vectors.shape)
    product = vectors.reshape(len(vectors), vectors[0].size // size, size) @ bulk.mT
    return product.reshape(len(bulk), *vectors.shape[1:])


def matrix(space: Space, bulk: Array) -> Array:
    """(reps or 1, p, p), in a dense space."""
    if is_block(bulk):
        return np.kron(np.eye(space.length // bulk.shape[-1]), bulk).astype(bulk.dtype, copy=False)
    return space.spread_over(bulk, space.length)[:, None] * np.eye(space.length)


def transposed(bulk: Array) -> Array:
    return bulk.mT if is_block(bulk) else bulk


def summed(first: Array, second: Array) -> Array:
    """The sum, with exact zeros where the terms cancel."""
    if first.ndim != second.ndim:
        number, second = sorted((first, second), key=np.ndim)
        first = number[..., None] * np.eye(second.shape[-1])
    total = first + second
    total[np.abs(total) < CANCELLED * np.abs(second)] = 0
    return total


def multiplied(first: Array, second: Array) -> Array:
    if first.ndim != second.ndim:
        number, block = sorted((first, second), key=np.ndim)
        return number[..., None] * block
    return first @ second if is_block(first) else first * second


def inverted(bulk: Array) -> Array:
    if not is_block(bulk):
        if not bulk.all():
            raise krylov.singular()
        return 1 / bulk
    inverse = krylov.solve_matrices(bulk, np.eye(bulk.shape[-1])[None])
    if (largest(inverse) * largest(bulk) > SINGULAR_GROWTH).any():
        raise krylov.singular()
    return inverse


def pseudo_inverted(block: Array) -> Array:
    return np.asarray(np.linalg.pinv(block, rtol=CANCELLED * block.shape[-1]))


def trace(space: Space, bulk: Array) -> Array:
    if is_block(bulk):
        return np.trace(bulk, axis1=1, axis2=2) * (space.p / bulk.shape[-1])
    return bulk @ space.band_sizes


def largest(bulk: Array) -> Array:
    """The largest modulus of an entry, in each replication."""
    return np.abs(bulk).reshape(len(bulk), -1).max(axis=1)


def scale_of(space: Space, bulk: Array, is_positive: bool = False) -> Array:
    """A positive bulk of the same size. It is a block only where that can save iterations."""
    if not is_block(bulk):
        return np.abs(bulk)
    if space.is_dense or bulk.shape[-1] > _LARGEST_SCALE_BLOCK:
        return mean_size(space, bulk)[:, None]
    if is_positive:
        return bulk
    _, values, axes = np.linalg.svd(bulk)
    return (axes.conj().mT * values[:, None] @ axes).real


def scale_of_sum(first: Array, second: Array) -> Array:
    has_block = is_block(first) or is_block(second)
    return summed(first, second) if has_block else np.maximum(first, second)


def mean_size(space: Space, scale: Array) -> Array:
    """By how much an operator of this scale lengthens a typical vector, in each replication."""
    if is_block(scale):
        return np.linalg.norm(scale, axis=(1, 2)) / np.sqrt(scale.shape[-1])
    return scale @ (space.band_sizes / space.p)
