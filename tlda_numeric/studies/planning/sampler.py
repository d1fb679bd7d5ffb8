"""Draws from a posterior whose prior is standard normal, by sequential Monte Carlo.

The likelihood is switched on in steps. After each, the draws are resampled, and then moved by
Crank-Nicolson steps about the normal distribution that fits them.
"""

from collections.abc import Callable

import numpy as np
from scipy.optimize import brentq
from scipy.special import softmax

from ...arrays import Array

_KEPT_SHARE = 0.5
_MOVES = 6
_ACCEPTANCE = 0.35
_MOST_STEPS = 40


def posterior_draws(
    log_likelihood: Callable[[Array], Array], shape: tuple[int, int], rng: np.random.Generator
) -> Array:
    """Equally weighted draws, one in each row."""
    draws = rng.standard_normal(shape)
    logs, power, stride = log_likelihood(draws), 0.0, 0.7
    for steps_left in reversed(range(_MOST_STEPS)):
        step = _largest_step(logs, 1 - power) if steps_left else 1 - power
        power += step
        places = (np.arange(len(draws)) + rng.random()) / len(draws)
        chosen = np.searchsorted(np.cumsum(softmax(step * logs))[:-1], places)
        draws, logs = draws[chosen], logs[chosen]

        mean = draws.mean(axis=0)
        root = np.linalg.cholesky(np.cov(draws.T) + 1e-9 * np.eye(shape[1]))
        white = np.linalg.solve(root, (draws - mean).T).T
        for _ in range(_MOVES):
            new_white = np.sqrt(1 - stride**2) * white + stride * rng.standard_normal(shape)
            new = mean + new_white @ root.T
            new_logs = log_likelihood(new)
            priors = np.sum(draws**2 - white**2 - new**2 + new_white**2, axis=1) / 2
            taken = -rng.standard_exponential(len(draws)) < power * (new_logs - logs) + priors
            draws[taken], white[taken], logs[taken] = new[taken], new_white[taken], new_logs[taken]
            stride = min(stride * np.exp(taken.mean() - _ACCEPTANCE), 1.0)
        if power > 1 - 1e-12:
            break
    return draws


def _largest_step(logs: Array, most: float) -> float:
    """The rise of the likelihood's power that keeps a set share of the effective sample size."""

    def spare(log_step: float) -> float:
        return 1 / np.sum(softmax(np.exp(log_step) * logs) ** 2) - _KEPT_SHARE * len(logs)

    if spare(np.log(most)) >= 0:
        return most
    return float(np.exp(brentq(spare, -200, np.log(most), xtol=0.01)))
