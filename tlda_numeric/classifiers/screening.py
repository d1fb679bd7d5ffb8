"""Choose features by a two-sample t-test that all domains take part in."""

from numbers import Integral
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import ClassifierTags, Tags
from sklearn.utils.validation import check_is_fitted

from ..arrays import Array, Codes, Mask
from .calibration.selection import t_statistics
from .features import in_fitted_order, training_rows
from .labels import encode_domains, read_labels, unlabelled
from .preparation.study import prepare


class TTestScreener(SelectorMixin, BaseEstimator):
    """Keep up to `k` features: those whose class means differ most within domains.

    Classes are compared inside each domain and the differences are then pooled, so that a site
    with more patients and another scanner cannot pass for a signal. `scores_` holds the t
    statistics, which are positive where the second class in sorted order has the larger mean.

    >>> from tlda import TTestScreener
    >>> TTestScreener(k=1).fit_transform([[3, 0], [1, 1], [2, 5], [3, 6]], [0, 0, 1, 1]).tolist()
    [[0], [1], [5], [6]]
    """

    __metadata_request__fit: ClassVar = {"sample_domain": True, "groups": True}

    def __init__(self, k: int = 100) -> None:
        self.k = k

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_domain: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Score the features, on rows that are given and prepared as for the classifiers."""
        if not isinstance(self.k, Integral) or self.k < 1:
            raise ValueError(f"k must be a positive whole number; got {self.k!r}")
        rows = training_rows(self, X, most=np.inf)
        # No domain is special here, except that only the target's rows may be without a label.
        codes, names = encode_domains(sample_domain, len(rows))
        lacking = np.flatnonzero(unlabelled(y)[: len(rows)])
        target = names[codes[lacking[0]] if len(lacking) else -1]
        labels = read_labels(y, sample_domain, groups, target, len(rows))
        self.scores_: Array = t_statistics(prepare(rows, labels, True, clean=True).domains)
        return self

    def transform(self, X: ArrayLike) -> ArrayLike:
        """Keep the chosen features. A DataFrame's columns are matched by name."""
        return super().transform(in_fitted_order(self, X))

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self, "scores_")
        mask = np.zeros(len(self.scores_), np.bool_)
        mask[strongest(self.scores_, self.k)] = True
        return mask

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.classifier_tags = ClassifierTags(multi_class=False)
        return tags


def strongest(scores: Array, k: int) -> Codes:
    """The places of the k largest absolute scores."""
    return np.argsort(-np.abs(scores), kind="stable")[:k]
