"""RuleClassifier: any rule that the theory can estimate, fitted as it is written."""

from collections.abc import Hashable, Mapping
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from ..arrays import Array
from ..runtime.programs import Program
from .base import TargetClassifier, blas_threads_for
from .calibration.log_odds import tempered
from .domains import Domains, group_rows
from .features import check_finite, new_rows, training_rows
from .labels import Labels, describe, read_labels
from .written.sample import Sample
from .written.tuning import Tuner
from .written.values import Choices, read_values, reported

_ROWS_FOR_A_VALUE = 10
_ALWAYS_ALLOWED = 2  # one weight, which only scales the direction, and a ridge


class RuleClassifier(TargetClassifier):
    """A scikit-learn classifier for any `LinearRule` that is rational in the sample covariances.

    The rule's domains 1 to K are the sites in sorted order, with the target last. The direction is
    computed as it is written: no feature is scaled and no row is left out. The weights and symbols
    that `values` leaves open are chosen by the rule's estimated error, and the intercept is
    corrected. The estimates take the rows to be independent.

    Parameters
    ----------
    rule : LinearRule
        Its direction may hold `S`, `S_pooled`, `mu_hat`, `mean_hat`, their traces and the sizes.
        Its `prior` is the probability of `classes_[1]` among new rows.
    target : hashable, optional
        The target's label in `sample_domain`. By default the only domain, or the one negative
        integer.
    values : dict, optional
        As in `{rho: 2, m.w: [1, 1, 1]}`. A symbol's name will do for the symbol, and a dict by
        site for the list of weights. A list for one symbol gives the values to choose from.

    Attributes
    ----------
    classes_, coef_, intercept_ : ndarray
        `coef_[0]` is the direction, and `intercept_[0]` the corrected intercept.
    values_ : dict
        The values of all weights and symbols, whether given or chosen.
    target_, domains_ : hashable, list
        The target, and all sites in the rule's order.
    estimated_error_ : float
        The estimate of the error on the target. It is too low by as much as tuning follows noise.
    notes_ : list of str
        A warning, if the target has under ten rows for each value that was chosen.

    Examples
    --------
    >>> from tlda import rho, ridge_transfer
    >>> rng = np.random.default_rng(0)
    >>> site, y = np.repeat(["a", "b", "new"], [300, 300, 100]), np.arange(700) % 2
    >>> X = rng.standard_normal((700, 50)) + np.outer(y, rng.normal(0, 0.3, 50))
    >>> model = RuleClassifier(ridge_transfer, "new", {rho: 2}).fit(X, y, sample_domain=site)
    >>> len(model.values_["w"]), bool(model.estimated_error_ < 0.25)
    (3, True)
    """

    __metadata_request__fit: ClassVar = {"sample_domain": True}

    def __init__(
        self, rule: Any, target: Hashable = None, values: Mapping[Any, Any] | None = None
    ) -> None:
        self.rule = rule
        self.target = target
        self.values = values

    def fit(self, X: ArrayLike, y: ArrayLike, sample_domain: ArrayLike | None = None) -> Self:
        """Compute the rule from the rows of all domains. X is not changed.

        `y` holds any two labels; a row of the target that has none is not used. `sample_domain` is
        each row's domain; without it, all rows are the target's.
        """
        rows = training_rows(self, X)
        index = X.index if isinstance(X, pd.DataFrame) else None
        labels = read_labels(y, sample_domain, None, self.target, len(rows), index)
        with blas_threads_for(rows):
            self._fit_domains(_as_they_are(rows, labels))
        self.classes_ = labels.classes
        return self

    def _fit_domains(self, domains: Domains) -> None:
        program, choices = self._program_and_choices(domains.names)
        with np.errstate(all="ignore"):  # the tuner looks at what comes out
            data = Sample(domains)
            tuner = Tuner(program, data, choices)
            self.notes_ = _notes_on_tuning(tuner.n_chosen, int(domains.counts[-1].sum()))
            fit = tuner.best()
            shift, self.estimated_error_ = tuner.shift_and_error(fit)
        if not np.isfinite(shift):
            raise ValueError(f"the prior {self.rule.prior} must be between 0 and 1")

        coef = data.in_features(fit.direction)
        self.coef_ = coef[None]
        self.intercept_ = np.array([shift - coef @ domains.means[-1].mean(axis=0)])
        self.values_ = reported({x: fit.values[x] for x in program.parameters}, len(domains.names))
        self.target_, self.domains_ = domains.names[-1], domains.names
        self._slope, self._n_rows = fit.trusted_signal / fit.variance, domains.counts.sum()

    def _program_and_choices(self, sites: list[Hashable]) -> tuple[Program, Choices]:
        """All that can be checked without rows."""
        if not hasattr(type(self.rule), "program"):
            raise ValueError(f"rule must be a LinearRule, as LinearRule(d) is; got {self.rule!r}")
        program = self.rule.program(len(sites))
        return program, read_values(self.values, program, sites)

    def decision_function(self, X: ArrayLike) -> Array:
        """`X @ coef_[0] + intercept_[0]`, which is positive for `classes_[1]`."""
        check_is_fitted(self, "coef_")
        return new_rows(self, X) @ self.coef_[0] + self.intercept_[0]

    def _log_odds(self, X: ArrayLike) -> Array:
        """Those of two normal classes with the estimated signal and variance."""
        return tempered(self.decision_function(X) * self._slope, np.log(self._n_rows), self._n_rows)


def _notes_on_tuning(n_chosen: int, n_rows: int) -> list[str]:
    """The estimators hold for a few parameters beside many rows."""
    advice = "Give some in values, or use TransferLDA, which needs few rows of the target"
    if n_chosen > max(n_rows - 2, _ALWAYS_ALLOWED):
        raise ValueError(f"the target's {n_rows} rows cannot choose {n_chosen} values. {advice}")
    if n_chosen * _ROWS_FOR_A_VALUE <= n_rows:
        return []
    values = f"{n_chosen} value" + "s" * (n_chosen > 1)
    return [
        f"The target's {n_rows} rows are few for choosing {values}, so the choice follows noise "
        f"and the estimated error is too low. {advice}."
    ]


def _as_they_are(X: Array, labels: Labels) -> Domains:
    """The labelled rows of every domain."""
    labelled = np.flatnonzero(labels.signs)
    cells = (2 * labels.domains + (labels.signs < 0))[labelled]
    counts = np.bincount(cells, minlength=2 * len(labels.names)).reshape(-1, 2)
    for name, (positive, negative) in zip(labels.names, counts):
        if min(positive, negative) < 1 or positive + negative < 3:
            first, second = labels.classes.tolist()
            raise ValueError(
                f"{describe(name)} has {negative} rows of the class {first!r} and {positive} of "
                f"{second!r}. A rule needs both classes and three rows in each domain; TransferLDA "
                "does not"
            )
    domains = group_rows(X, labelled[np.argsort(cells, kind="stable")], counts, labels.names)
    # Any NaN or infinity reaches a mean, which saves a pass over the data.
    if not (np.isfinite(domains.means).all() and len(labelled) == len(X)):
        check_finite(X)
    return domains
