"""What held-out estimates miss because the training rows also gave the features their scale.

A feature whose variance is low by chance is enlarged, and no training row shows that it was.

- The noise in its class means is enlarged too. The excess is only 4% at 60 rows, but thousands of
  features add it up to what looks like a strong signal.
- New rows are larger in it than the training rows, so their scores spread more. That matters where
  single rows carry much of a variance, as in sparse or skewed features.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..arrays import Array
from ..generated import formulas

_MOST_INFLUENCE = 0.45
"""From 0.5 on, at two degrees of freedom, a t statistic has no variance."""
_ALONE = 0.95
"""Without a row that carries this share of a variance, the feature is as good as constant."""


@dataclass(frozen=True)
class ScalingBias:
    """The relative excesses, for a direction that does not whiten the features."""

    noise: Array  # (K, 2): in the squared error of each class mean
    spread: float  # in the mean square of a new row
    influence: Array  # (K,): the weight of one degree of freedom in its own domain's scale
    traces: Array  # (K,): of the scaled sample covariances
    dof: Array  # (K,)

    @classmethod
    def measure(
        cls, counts: Array, shrinkage: Array, variances: Array, fourths: Array, squares: Array
    ) -> Self:
        """From the scaled `variances`, (K, p), and each cell's sums of fourth powers, (K, 2, p).

        `shrinkage` is how far each domain's scale is the shared one. `squares`, (K, 2), is in
        proportion to the two classes' sums of squares over all features.
        """
        dof, traces = counts.sum(axis=1) - 2, variances.sum(axis=1)
        influence = shrinkage / dof.sum() + (1 - shrinkage) / dof

        # A squared sum of squares has products of a row with itself, and products of two rows.
        # Centring blurs the two, and with under three degrees of freedom nothing parts them.
        unblurring = (counts - 1) * counts**2 / ((counts - 1) ** 3 + 1) * (dof > 2)[:, None]
        of_one_row = (unblurring[:, None] @ fourths)[:, 0]
        of_two_rows = dof**2 * np.vecdot(variances, variances) - of_one_row.sum(axis=1)
        n_pairs = dof * (dof + 2) - 3 * np.vecdot(unblurring, (counts - 1) ** 2 / counts)
        coincidence = np.maximum(of_two_rows, 0) / (n_pairs * traces)
        # A class weighs in the scale by its own variance.
        by_class = squares / np.maximum(counts - 1, 1) * (dof / squares.sum(axis=1))[:, None]
        weights = influence[:, None] * np.where(counts > 1, by_class, 1)
        noise = formulas.scaling_optimism(
            influence=np.minimum(weights, _MOST_INFLUENCE), coincidence=coincidence[:, None]
        )

        spread = _spread(dof @ variances, of_one_row.sum(axis=0), dof.sum())
        return cls(noise, spread, influence, traces, dof)

    def alone(self, k: int) -> "ScalingBias":
        """That of domain k as a study of its own."""
        parts = self.influence[[k]], self.traces[[k]], self.dof[[k]]
        return ScalingBias(self.noise[[k]], self.spread, *parts)

    def factors(
        self, ridge_traces: Array, directions: Array, variances: Array
    ) -> tuple[Array, Array]:
        """What to multiply the noise by, (..., K, 2), and the scores of each direction, (..., K).

        The `directions` Q mu_hat_k, (..., K, p), have scores of the given `variances`.
        `ridge_traces` is tr(Q Sigma_k) times Q's ridge, or times the level of its bulk. That is the
        variance which Q does not whiten. In the rest, a scale that all rows share cancels.
        """
        unwhitened = np.minimum(ridge_traces / self.traces, 1)
        shared = np.minimum(1 / (self.dof.sum() * self.influence), 1)
        noise = 1 + (1 - shared * (1 - unwhitened))[..., None] * self.noise
        # What correlations add to the variance of a score does not grow with single features.
        uncorrelated = np.vecdot(directions, directions)
        uncorrelated /= np.maximum(variances, uncorrelated + np.finfo(float).tiny)
        return noise, np.sqrt(1 + uncorrelated * unwhitened * self.spread)


def _spread(squares: Array, of_one_row: Array, dof: float) -> float:
    """By how much a row's squares would exceed the others' had it not helped to scale them."""
    carried = of_one_row / squares**2
    unseen = np.divide(squares, 1 - carried, out=np.zeros_like(squares), where=carried < _ALONE)
    return max(float((1 - 1 / dof) * unseen.sum() / squares.sum()) - 1, 0)
