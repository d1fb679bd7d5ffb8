"""Which eigenvalues of the pooled sample covariance stand clear of its bulk, in the limit.

This is a limit formula. It only plans iterations and ladders, and enters no drawn value.

Write s for the reciprocal of the bulk's Stieltjes transform, and c_k = -sigma_k^2 / (s + gamma
sigma_k^2). At an outer edge of the bulk, gamma sum_k pi_k c_k^2 = 1. Beyond that edge there is an
outlier for each eigenvalue above 1 of sum_k pi_k c_k sum_j lambda v v'. With equal noise levels,
c_k is +-1 / sqrt(gamma), and this is the usual threshold for the averaged spikes.
"""

import numpy as np

from ..arrays import Array
from ..scenario import Population

_BISECTIONS = 100


def clearances(population: Population, side: int) -> Array:
    """Each such eigenvalue less 1, from the upper end (`side` = 1) or the lower (-1) inwards."""
    shares, gamma = population.row_shares, population.pooled_gamma
    variances = np.broadcast_to(population.sigma2 / population.sigma2.max(), shares.shape)
    if side < 0 and gamma >= 1:  # nothing lies between the zeros and the bulk
        return np.full(len(population.averaged.spikes), -1.0)

    def factors(distance: float) -> Array:
        """c_k, for s at this distance below -gamma, or above 0. Their moduli fall with it."""
        return side * variances / (distance + gamma * (1 - variances if side > 0 else variances))

    near, far = 0.0, float(np.sqrt(gamma))
    for _ in range(_BISECTIONS):
        middle = (near + far) / 2
        near, far = (middle, far) if gamma * shares @ factors(middle) ** 2 > 1 else (near, middle)
    return population.mixed_spikes(shares * factors(far))[0] - 1
