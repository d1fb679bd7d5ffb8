"""Array steps that NumPy has only for floats, or not at all."""

from typing import Any

import numpy as np


def stacked(shape: tuple[int, ...], *entries: Any) -> Any:
    """The entries, broadcast together, as trailing axes of this shape."""
    flat = np.stack(np.broadcast_arrays(*entries), axis=-1)
    return flat.reshape(*flat.shape[:-1], *shape)


def solve(matrix: Any, vector: Any) -> Any:
    """The x with matrix x = vector, in any arithmetic. It is not finite for a singular matrix."""
    if object not in (matrix.dtype, vector.dtype):
        try:
            return np.linalg.solve(matrix, vector[..., None])[..., 0]
        except np.linalg.LinAlgError:
            pass  # one singular matrix must not cost the others their answers
    size = vector.shape[-1]
    batch = np.broadcast_shapes(matrix.shape[:-2], vector.shape[:-1])
    sides = (np.broadcast_to(x, batch + x.shape[-2:]) for x in (matrix, vector[..., None]))
    rows = np.concatenate(list(sides), axis=-1).reshape(-1, size, size + 1)
    every = np.arange(len(rows))
    for column in range(size):
        best = column + np.abs(rows[:, column:, column]).argmax(axis=1)
        pivot = rows[every, best] / rows[every, best, column, None]
        rows[every, best] = rows[:, column]
        rows = rows - rows[:, :, column, None] * pivot[:, None]
        rows[:, column] = pivot
    return rows[:, :, -1].reshape(*batch, size)
