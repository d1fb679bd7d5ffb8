"""The line from a score to its log-odds, by Platt's scaling of the held-out scores.

A logistic regression alone is too noisy on a few rows. So the two classes keep the means that the
estimates of the midpoint and the separation give them, and the rows show only each class's spread
and shape. Some rows of a normal distribution are added to steady those too.
"""

import numpy as np
from scipy.special import expit, roots_hermitenorm

from ...arrays import Array

_NORMAL_ROWS = 20
_NODES, _NODE_WEIGHTS = roots_hermitenorm(12)
_NODE_WEIGHTS *= _NORMAL_ROWS / _NODE_WEIGHTS.sum()
_MOST_STEPS = 30


def fit_line(
    residuals: list[Array], separation: float, spread: float, n_rows: float
) -> tuple[float, float]:
    """The slope and the root of the log-odds, for classes of equal weight at +- `separation` / 2.

    `residuals` are the standardised scores of the positive and of the negative class, which are
    widened by `spread`. Platt's targets for `n_rows` rows keep the slope finite.
    """
    scores, weights, targets = [], [], []
    for sign, own in zip((1, -1), residuals):
        scores.append(sign * separation / 2 + spread * np.append(own, _NODES))
        weights.append(np.append(np.ones(len(own)), _NODE_WEIGHTS) / (len(own) + _NORMAL_ROWS))
        targets.append(np.full(len(own) + len(_NODES), 0.5 + sign * 0.5 * n_rows / (n_rows + 2)))
    score, weight, target = map(np.concatenate, (scores, weights, targets))

    # Newton's method converges from a slope that is too small, as this one is.
    design = np.array([score, np.ones(len(score))])
    line = np.array([2 * (weight * (2 * target - 1)) @ score / (weight @ score**2), 0])
    for _ in range(_MOST_STEPS):
        fitted = expit(line @ design)
        information = design * (weight * fitted * (1 - fitted)) @ design.T
        step = np.linalg.solve(information, design @ (weight * (target - fitted)))
        line += step
        if abs(step[0]) < 1e-2 * line[0] and abs(step[1]) < 1e-2:
            break
    return float(line[0]), float(-line[1] / line[0])


def linear_range(separation: float, tails: float) -> float:
    """The log-odds up to which the line holds, given the scores' excess kurtosis `tails`.

    With heavy tails, an extreme score is as likely a large row as a clear case. Between two
    Student distributions the log-odds have a maximum, and the line is left halfway to it.
    """
    dof = 4 + 6 / max(tails, 1e-6)
    return (dof + 1) * np.arcsinh(separation / (2 * np.sqrt(dof - 2))) / 2


def tempered(log_odds: Array, linear_up_to: float, n_rows: float) -> Array:
    """An increasing function of the log-odds, which leaves ordinary values as they are.

    Beyond `linear_up_to` it grows as a logarithm. And by the rule of succession, it keeps the odds
    under n + 1 to one for n rows.
    """
    size, most = np.abs(log_odds), np.log(n_rows + 1)
    beyond = np.log(np.maximum(size, linear_up_to)) - np.log(linear_up_to)
    size = np.minimum(size, linear_up_to) + linear_up_to * beyond
    excess = np.maximum(size - (most - 1), 0)
    return np.sign(log_odds) * np.where(excess > 0, most - 1 / (1 + excess), size)
