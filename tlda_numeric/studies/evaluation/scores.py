"""Score the methods on a split's test rows, and sum up all splits with honest standard errors."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import rankdata

from ...arrays import Array
from .methods import METHODS, TARGET_ONLY
from .splits import SubjectSplitter

SCORES = ("accuracy", "balanced_accuracy", "auc", "log_loss", "gain", "sensitivity", "specificity")
MEAN = "(mean)"
"""In the `target` column, the mean over all targets."""

_SUREST = -np.log(np.finfo(float).eps)  # the log-odds at which a probability rounds to 1


def score(log_odds: Array, positive: NDArray[np.bool_]) -> Array:
    """SCORES on a last axis, for `log_odds` of shape (..., methods, rows).

    A fit that failed has NaN, and counts as having no opinion. The log loss weighs both classes
    equally, as the methods do, so that having no opinion costs log 2.
    """

    def balanced(by_row: Array) -> Array:
        return (by_row[..., positive].mean(axis=-1) + by_row[..., ~positive].mean(axis=-1)) / 2

    log_odds = np.nan_to_num(log_odds)
    margins = np.where(positive, log_odds, -log_odds)
    right = (1 + np.sign(margins)) / 2
    balanced_accuracy = balanced(right)

    ranks = rankdata(log_odds, axis=-1)
    rank_gap = ranks[..., positive].mean(axis=-1) - ranks[..., ~positive].mean(axis=-1)
    auc = 0.5 + rank_gap / len(positive)
    log_loss = balanced(np.logaddexp(0, -margins.clip(-_SUREST, _SUREST)))
    gain = balanced_accuracy - balanced_accuracy[..., [list(METHODS).index(TARGET_ONLY)]]
    by_class = [right[..., rows].mean(axis=-1) for rows in (positive, ~positive)]
    return np.stack([right.mean(axis=-1), balanced_accuracy, auc, log_loss, gain, *by_class], -1)


def summarise(
    scores: Array,
    failures: NDArray[np.intp],
    splitters: dict[Hashable, SubjectSplitter],
    dimensions: Sequence[int],
    n_sites: int,
    methods: Sequence[str],
) -> pd.DataFrame:
    """The result of `evaluate`.

    `scores` has the shape (targets, splits, dimensions, methods, SCORES), and `failures` counts
    the failed fits by (targets, dimensions, methods).
    """
    means = scores.mean(axis=1)
    variances = np.array([_variance(*pair) for pair in zip(scores, splitters.values())])
    means = np.concatenate([means, [means.mean(axis=0)]])
    variances = np.concatenate([variances, [_variance_of_mean(variances, n_sites)]])
    failures = np.concatenate([failures, [failures.sum(axis=0)]])

    sizes = [splitter.n_train for splitter in splitters.values()]
    rows = [
        (target, n_train, p, method)
        for target, n_train in zip([*splitters, MEAN], [*sizes, None])
        for p in dimensions
        for method in methods
    ]
    results = pd.DataFrame(rows, columns=["target", "n_train", "p", "method"])
    for place, name in enumerate(SCORES):
        results[name] = means[..., place].ravel()
        results[f"{name}_se"] = np.sqrt(variances[..., place]).ravel()
    return results.assign(failed_fits=failures.ravel()).astype({"n_train": "Int64"})


def _variance(by_split: Array, splitter: SubjectSplitter) -> Array:
    """Splits share their rows, so more of them cannot make up for a small site.

    The factor is from Nadeau and Bengio, "Inference for the Generalization Error" (2003).
    """
    splits = len(by_split)
    if splits == 1:
        return np.full(by_split.shape[1:], np.nan)
    return by_split.var(axis=0, ddof=1) * (1 / splits + splitter.n_test / splitter.n_train)


def _variance_of_mean(variances: Array, n_sites: int) -> Array:
    """The targets are not independent, since each is a source of the others.

    With little signal, the luck of target k is a sum over the K sites l of mu_hat_k' mu_hat_l.
    Pairs of rows within k occur twice in it, so its variance is K + 1 equal parts. Two targets
    have one part in common, and hence the correlation 1 / (K + 1).
    """
    targets = len(variances)
    return variances.mean(axis=0) / targets * (1 + (targets - 1) / (n_sites + 1))
