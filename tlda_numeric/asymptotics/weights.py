"""Checks on the weights of the paper's rules."""

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array

_HARMLESS_VARIANCE = 1e6  # up to here the noise in A is far above rounding, and no test is needed
_LEAST_EIGENVALUE = 1e-12


def check_weights_are_determined(A: Array) -> None:
    """Raise if rounding has made A (..., K, K) singular, so that A^-1 u would be arbitrary."""
    if not A.max(initial=0) > _HARMLESS_VARIANCE:
        return
    deviations = np.sqrt(np.diagonal(A, axis1=-2, axis2=-1))
    correlations = A / deviations[..., None] / deviations[..., None, :]
    if np.linalg.eigvalsh(correlations)[..., 0].min() < _LEAST_EIGENVALUE:
        raise ValueError(
            "the optimal weights are lost in rounding: mu_bar, or a spike along it, is so large "
            "beside the noise that all domains give one direction, to 12 digits"
        )


def checked_weights(weights: ArrayLike, K: int) -> Array:
    """Weights as a float array (..., K)."""
    try:
        array = np.asarray(weights, float)
    except (TypeError, ValueError):
        raise ValueError(f"weights must be {K} numbers, one a domain; got {weights!r}") from None
    if array.shape[-1:] != (K,):
        raise ValueError(f"weights must be {K} numbers, one a domain; got shape {array.shape}")
    if not np.isfinite(array).all():
        raise ValueError("weights must be finite")
    if not array.any(axis=-1).all():
        raise ValueError("weights are all zero, which gives no classifier (Theorems 2 and 4)")
    return array
