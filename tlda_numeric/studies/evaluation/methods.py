"""The methods that `evaluate` compares, and what each of them makes of one split."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...arrays import Array
from ...classifiers.base import TransferClassifier
from ...classifiers.paper import TLDAE, TLDAO
from ...classifiers.screening import TTestScreener, strongest
from ...classifiers.transfer import TransferLDA
from .baselines import PlainLDA, WeightedRidgeTransfer
from .rules import UsersRule, check_rule


class Sees(Enum):
    """The training rows that a method is fitted to."""

    TARGET = auto()
    ALL_AS_ONE_SITE = auto()
    ALL_BY_SITE = auto()


@dataclass(frozen=True)
class Method:
    """A classifier, made from the target's name, and the rows that fit it and screen for it."""

    classifier: Callable[[Hashable], TransferClassifier | UsersRule]
    fitted_to: Sees = Sees.ALL_BY_SITE
    screened_on: Sees = Sees.ALL_BY_SITE


TARGET_ONLY, TRANSFER = "target only", "TransferLDA"
METHODS = {
    "LDA": Method(PlainLDA, Sees.TARGET),
    "pooled LDA": Method(PlainLDA, Sees.ALL_AS_ONE_SITE),
    "ridge": Method(WeightedRidgeTransfer),
    "pooled ridge": Method(partial(WeightedRidgeTransfer, pooled=True)),
    "TLDA-E": Method(TLDAE),
    "TLDA-O": Method(TLDAO),
    TRANSFER: Method(TransferLDA),
    TARGET_ONLY: Method(TransferLDA, Sees.TARGET, screened_on=Sees.TARGET),
}


def with_rules(rules: Mapping[str, Any] | None, sites: list[Hashable]) -> dict[str, Method]:
    """The methods, and after them the user's rules."""
    if not isinstance(rules, Mapping | None):
        raise ValueError(f'rules must be a dict by name, as in {{"mine": rule}}; got {rules!r}')
    methods = dict(METHODS)
    for name, rule in (rules or {}).items():
        if not isinstance(name, str) or not name.strip() or name in METHODS:
            raise ValueError(f"a rule needs a name that no other method has; got {name!r}")
        check_rule(name, rule, sites)
        methods[name] = Method(partial(UsersRule, rule))
    return methods


@dataclass(frozen=True)
class TrainingRows:
    """The arguments of `fit`, and the target."""

    X: Array
    y: NDArray[np.bool_]
    sites: NDArray[np.object_] | None
    groups: NDArray[np.intp]
    target: Hashable

    def as_seen_by(self, sees: Sees) -> "TrainingRows":
        if sees is Sees.ALL_BY_SITE:
            return self
        rows = self.sites == self.target if sees is Sees.TARGET else slice(None)
        return TrainingRows(self.X[rows], self.y[rows], None, self.groups[rows], None)


def log_odds(
    train: TrainingRows, test: Array, dimensions: Sequence[int], methods: Mapping[str, Method]
) -> Array:
    """Each method's log-odds for the test rows, (dimensions, methods, rows).

    They are NaN where the rows do not allow a fit, such as one on a feature that is constant.
    """
    views = {sees: train.as_seen_by(sees) for sees in Sees}
    screenings = {method.screened_on for method in methods.values()}
    rankings = {sees: _ranking(views[sees]) for sees in screenings}
    result = np.full((len(dimensions), len(methods), len(test)), np.nan)
    for p, by_method in zip(dimensions, result):
        for method, odds in zip(methods.values(), by_method):
            seen, kept = views[method.fitted_to], rankings[method.screened_on][:p]
            model = method.classifier(seen.target)
            try:
                model.fit(seen.X.take(kept, axis=1), seen.y, seen.sites, seen.groups)
            except ValueError:
                continue
            odds[:] = model.decision_function(test[:, kept])
    return result


def _ranking(rows: TrainingRows) -> NDArray[np.intp]:
    """The features from the strongest down. If none varies, their order does not matter."""
    try:
        t_statistics = TTestScreener().fit(rows.X, rows.y, rows.sites, rows.groups).scores_
    except ValueError:
        t_statistics = np.zeros(rows.X.shape[1])
    return strongest(t_statistics, len(t_statistics))
