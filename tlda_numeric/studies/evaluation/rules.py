"""A user's rule as one more method of `evaluate`."""

from collections.abc import Hashable
from typing import Any

from numpy.typing import ArrayLike

from ...arrays import Array
from ...classifiers.labels import read_labels
from ...classifiers.preparation.study import prepare
from ...classifiers.rule import RuleClassifier


class UsersRule:
    """A `LinearRule` on the rows that the ridge baselines see, or a `RuleClassifier` as it is."""

    def __init__(self, rule: Any, target: Hashable) -> None:
        self._prepares = not isinstance(rule, RuleClassifier)
        own, values = (rule, None) if self._prepares else (rule.rule, rule.values)
        self.classifier = RuleClassifier(own, target, values)

    def fit(self, X: Array, y: ArrayLike, sites: ArrayLike | None, groups: ArrayLike) -> None:
        if not self._prepares:
            self.classifier.fit(X, y, sites)
            return
        labels = read_labels(y, sites, groups, self.classifier.target, len(X))
        study = prepare(X, labels, standardize=True, clean=False)
        if not study.domains.has_target:
            raise ValueError("the target has no direction of its own")
        self.classifier._fit_domains(study.domains)
        self._factors = study.target.factors

    def decision_function(self, X: Array) -> Array:
        """The log-odds."""
        return self.classifier._log_odds(X * self._factors if self._prepares else X)


def check_rule(name: str, rule: Any, sites: list[Hashable]) -> None:
    """A fit that fails counts as a guess, so a fault of the rule itself must be found before."""
    try:
        UsersRule(rule, None).classifier._program_and_choices(sites)
    except ValueError as fault:
        raise type(fault)(f"rules[{name!r}]: {fault}") from None
