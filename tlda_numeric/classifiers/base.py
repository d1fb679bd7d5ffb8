"""The one path from rows to a rule, and the scikit-learn interface of the classifiers."""

from collections.abc import Hashable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, log_expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ..arrays import Array
from ..parallel import one_blas_thread
from .calibration.calibrate import Calibration, calibrate
from .calibration.log_odds import tempered
from .candidates import ChosenDirection
from .domains import Domains
from .features import new_rows, training_rows
from .labels import encode_domains, find_target, read_labels
from .preparation.study import prepare

# Below this many operations, the thread pools of NumPy and SciPy only get in each other's way.
_THREADED_WORK = 2e10


class TargetClassifier(ClassifierMixin, BaseEstimator):
    """A classifier for the rows of one target. A subclass has `fit` and `decision_function`."""

    __metadata_request__score: ClassVar = {"sample_domain": True}

    def _log_odds(self, X: ArrayLike) -> Array:
        return self.decision_function(X)

    def predict(self, X: ArrayLike) -> NDArray[np.generic]:
        """The more probable class, for rows of the target."""
        positive = self.decision_function(X) > 0
        return self.classes_[positive.astype(np.intp)]

    def predict_proba(self, X: ArrayLike) -> Array:
        """The probability of each of `classes_`, for rows of the target."""
        return expit(np.outer(self._log_odds(X), [-1, 1]))

    def predict_log_proba(self, X: ArrayLike) -> Array:
        """The logarithm of `predict_proba`."""
        return log_expit(np.outer(self._log_odds(X), [-1, 1]))

    def score(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        sample_domain: ArrayLike | None = None,
    ) -> float:
        """Accuracy on the labelled rows; given `sample_domain`, on those of the target only."""
        predicted, truth = self.predict(X), np.ravel(y)
        counted = ~pd.isna(truth)
        if -1 not in self.classes_.tolist():
            counted[counted] = truth[counted] != -1
        if sample_domain is not None and self.target_ is not None:
            codes, names = encode_domains(sample_domain, len(predicted))
            counted &= codes == find_target(names, self.target_)
        weights = None if sample_weight is None else np.ravel(sample_weight)[counted]
        return accuracy_score(truth[counted].tolist(), predicted[counted], sample_weight=weights)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


class TransferClassifier(TargetClassifier):
    """Prepare the rows, let a subclass choose a direction, calibrate it, and undo the scaling."""

    __metadata_request__fit: ClassVar = {"sample_domain": True, "groups": True}

    def __init__(self, target: Hashable = None, *, priors: Sequence[float] | None = None) -> None:
        self.target = target
        self.priors = priors

    def _standardizes(self) -> bool:
        return True

    def _cleans(self) -> bool:
        return True

    def _direction(self, domains: Domains) -> ChosenDirection:
        raise NotImplementedError

    def _report(self, calibration: Calibration) -> None:
        """Set the fitted attributes that only this classifier has."""

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_domain: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Learn the target's rule from the rows of all domains. X is not changed.

        `y` holds any two labels. A row of the target may have none: None, NaN, `pd.NA`, or -1
        beside two other labels. `sample_domain` is each row's domain; without it, all rows are the
        target's. `groups` is each row's subject, whose rows of one domain and class count as one.

        >>> from tlda import TransferLDA
        >>> X, y = [[0], [1], [5], [6], [20], [26]], ["no", "no", "yes", "yes", None, None]
        >>> model = TransferLDA("new").fit(X, y, sample_domain=["old"] * 4 + ["new"] * 2)
        >>> model.predict([[19], [27]]).tolist()
        ['no', 'yes']
        """
        rows = training_rows(self, X)
        index = X.index if isinstance(X, pd.DataFrame) else None
        labels = read_labels(y, sample_domain, groups, self.target, len(rows), index)
        self._prior_log_odds, self._all_domains = _prior_log_odds(self.priors), labels.names
        with blas_threads_for(rows):
            study = prepare(rows, labels, self._standardizes(), self._cleans())
            direction = self._direction(study.domains)
            calibration = calibrate(study, direction)

        target = study.target
        coef = calibration.slope * direction.d * target.factors
        at_centre = self._prior_log_odds - calibration.slope * calibration.threshold
        self._linear_range, self._n_rows = calibration.linear_range, study.domains.counts.sum()
        self.classes_ = labels.classes
        self.coef_ = coef[None]
        self.intercept_ = np.array([at_centre - coef @ target.centre])
        self.target_ = labels.names[-1]
        used = dict(zip(study.domains.names, direction.domain_weights.tolist()))
        self.weights_ = {name: used.get(name, 0.0) for name in labels.names}
        self.notes_ = study.notes + calibration.notes
        self._report(calibration)
        return self

    def decision_function(self, X: ArrayLike) -> Array:
        """The log-odds of `classes_[1]`, for rows of the target.

        It rises with `X @ coef_[0] + intercept_[0]`, and equals that unless the odds are more
        extreme than the training rows can support. A DataFrame's columns are matched by name.

        >>> from tlda import TransferLDA
        >>> model = TransferLDA().fit([[0], [1], [2], [5], [6], [7]], [0, 0, 0, 1, 1, 1])
        >>> model.decision_function([[0], [7], [1e6]]).round(1).tolist()
        [-1.5, 1.5, 1.9]
        """
        check_is_fitted(self, "coef_")
        rows = new_rows(self, X)
        evidence = rows @ self.coef_[0] + (self.intercept_[0] - self._prior_log_odds)
        return tempered(evidence, self._linear_range, self._n_rows) + self._prior_log_odds


def blas_threads_for(rows: Array) -> AbstractContextManager[None]:
    """One thread for a small table, and the user's setting for a large one."""
    return one_blas_thread if rows.size * min(rows.shape) < _THREADED_WORK else nullcontext()


def _prior_log_odds(priors: Sequence[float] | None) -> float:
    if priors is None:
        return 0.0
    try:
        negative, positive = map(float, priors)
    except (TypeError, ValueError):
        negative = positive = np.nan
    if not (negative > 0 and positive > 0 and abs(negative + positive - 1) < 1e-6):
        raise ValueError(f"priors must be two positive numbers that sum to 1; got {priors!r}")
    return float(np.log(positive / negative))
