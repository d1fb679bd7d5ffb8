"""The balanced accuracy to expect on the target, and a 95% interval for it.

Both rest on how many held-out rows of each class fall on the right side of the threshold. The
accuracy of two normal classes steadies the estimate from few rows, and is all there is without any.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from ...arrays import Array
from ...generated import formulas
from .estimates import Estimate

_Z = float(ndtri(0.975))
_DEPENDENCE = 1.5
"""The variance that a rule of the target's own adds at chance level, over the binomial variance:
1 for its direction, and 0.5 for the choice of its ridge, as seen in simulation."""
_MODEL_ROWS = 40
"""The accuracy of two normal classes counts as this many held-out rows, at most."""


class Accuracy(NamedTuple):
    expected: float
    low: float
    high: float

    def loss(self, kept: float) -> float:
        """How far the expected accuracy falls if only the share `kept` of the separation stays."""
        z = min(ndtri(self.expected), 8)  # finite, even for an accuracy of 1
        return float(ndtr(z) - ndtr(kept * z))


def normal_accuracy(separation: Estimate, midpoint_variance: float) -> Accuracy:
    """The accuracy of two normal classes, by equation (1)."""

    def at(D: float, shift: float = 0.0, variance: float = 1.0) -> float:
        return float(1 - formulas.error(margin_pos=D, margin_neg=D, shift=shift, variance=variance))

    reach = _Z * np.sqrt(separation.variance)
    expected = at(max(separation.value, 0), variance=1 + midpoint_variance)
    low = at(separation.value - reach, shift=np.sqrt(midpoint_variance))
    return Accuracy(expected, min(low, expected), max(at(separation.value + reach), expected))


def counted_accuracy(
    margins: list[Array], noise: float, own_share: float, modelled: float
) -> Accuracy:
    """From how far each class's held-out rows lie on their own side of the threshold.

    A new row's margin has the further standard deviation `noise`. `own_share` is as in
    `Separation`, and `modelled` is the accuracy of two normal classes.
    """
    right = np.array([np.sum(ndtr(own / noise) if noise else own > 0) for own in margins])
    counts = np.array([len(own) for own in margins])
    counted = float(np.mean(right / counts))
    # Half a row on either side keeps a class without errors from having no variance.
    rates = (right + 0.5) / (counts + 1)
    of_one_row = rates.mean() * (1 - rates.mean())
    # In the target's own directions each row helps to classify the others. That matters less the
    # clearer the classes are.
    dependence = 1 + _DEPENDENCE * own_share * 4 * of_one_row
    variance = dependence * np.sum(rates * (1 - rates) / counts) / 4
    low, high = _wilson(counted, of_one_row / variance)

    gap, balanced_rows = modelled - counted, 4 / np.sum(1 / counts)
    weight = _MODEL_ROWS / (_MODEL_ROWS + balanced_rows)
    weight = min(weight, variance / max(gap**2, variance))  # less, if the counts contradict it
    expected = float(max(counted + weight * gap, 0.5))
    return Accuracy(expected, min(low, expected), max(high, expected))


def _wilson(share: float, n: float) -> list[float]:
    """Wilson's interval for a share of n rows."""
    reach = _Z * np.sqrt(n * share * (1 - share) + _Z**2 / 4)
    ends = (share * n + _Z**2 / 2 + np.array([-reach, reach])) / (n + _Z**2)
    return ends.clip(0, 1).tolist()
