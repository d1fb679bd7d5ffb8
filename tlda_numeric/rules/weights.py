"""The one place that solves for weights."""

import numpy as np

from ..arrays import Array
from ..generated import formulas


def best_weights(u: Array, A: Array) -> Array:
    """The weights of Corollary 1, (..., K), scaled so that w'Aw = 1.

    They maximise w'u / sqrt(w'Aw), the separation of a sum of directions whose signals are `u` and
    whose scores have the positive definite covariance `A`. Without any signal they are zero.
    """
    has_signal = u.any(axis=-1, keepdims=True)
    return has_signal * formulas.optimal_weights(u=np.where(has_signal, u, 1.0), A=A)
