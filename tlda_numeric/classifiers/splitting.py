"""Cross-validation for transfer: test on the target, and always train on every source."""

from collections.abc import Hashable, Iterator
from numbers import Integral
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import BaseCrossValidator, StratifiedGroupKFold, check_cv
from sklearn.utils.metadata_routing import get_routing_for_object

from ..arrays import Codes
from .labels import Labels, read_labels


class TargetSplit(BaseCrossValidator):
    """Split the target's labelled rows with `cv`, and add all other rows to each training set.

    `cv` is any splitter, or a number of stratified folds. Given both `sample_domain` and `groups`,
    the groups are subjects: `cv` gets them, and no subject that is tested has a row in the training
    set. Given only `groups`, they are the domains, which is how those arrive without metadata
    routing.

    >>> from tlda import TargetSplit
    >>> site, subject, y = [*"aabbbb"], [1, 2, 3, 3, 4, 4], [0, 1, 0, 1, 0, 1]
    >>> for train, test in TargetSplit("b", 2).split(None, y, subject, sample_domain=site):
    ...     print(train, test)
    [0 1 4 5] [2 3]
    [0 1 2 3] [4 5]
    """

    __metadata_request__split: ClassVar = {"sample_domain": True, "groups": True}

    def __init__(self, target: Hashable = None, cv: int | BaseCrossValidator = 5) -> None:
        self.target = target
        self.cv = cv

    def split(
        self,
        X: ArrayLike | None,
        y: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        sample_domain: ArrayLike | None = None,
    ) -> Iterator[tuple[Codes, Codes]]:
        """Yield the training rows and the test rows of each split. X is not used."""
        labels, rows = self._read(y, groups, sample_domain)
        subjects = labels.subjects
        inner_groups = self._inner_groups(labels, rows)
        for train, test in self._inner(labels).split(rows, labels.signs[rows], inner_groups):
            training = np.ones(len(labels.signs), bool)
            training[rows] = False
            training[rows[train]] = True
            if subjects is not None:
                training &= ~np.isin(subjects, subjects[rows[test]])
            yield np.flatnonzero(training), rows[test]

    def get_n_splits(
        self,
        X: ArrayLike | None = None,
        y: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        sample_domain: ArrayLike | None = None,
    ) -> int:
        """The number of splits. The arguments are needed only if it depends on the rows."""
        if y is None or (groups is None and sample_domain is None):
            return check_cv(self.cv).get_n_splits(None)
        labels, rows = self._read(y, groups, sample_domain)
        inner_groups = self._inner_groups(labels, rows)
        return self._inner(labels).get_n_splits(rows, labels.signs[rows], inner_groups)

    def _read(
        self, y: ArrayLike | None, groups: ArrayLike | None, sample_domain: ArrayLike | None
    ) -> tuple[Labels, Codes]:
        """The labels, and the target's labelled rows."""
        if sample_domain is None:
            sample_domain, groups = groups, None
        if sample_domain is None or y is None:
            raise ValueError(
                "TargetSplit needs y and the domains: pass groups=, or sample_domain= if "
                "metadata routing is on"
            )
        labels = read_labels(y, sample_domain, groups, self.target, np.shape(y)[0])
        return labels, np.flatnonzero(labels.on_target & (labels.signs != 0))

    def _inner(self, labels: Labels) -> BaseCrossValidator:
        if labels.subjects is not None and isinstance(self.cv, Integral):
            return StratifiedGroupKFold(self.cv)
        return check_cv(self.cv, labels.signs, classifier=True)

    def _inner_groups(self, labels: Labels, rows: Codes) -> Codes | None:
        inner = self._inner(labels)
        if not get_routing_for_object(inner).consumes("split", ["groups"]):
            return None
        if labels.subjects is None:
            raise ValueError(
                f"{type(inner).__name__} needs subjects: pass them as groups=, and the domains as "
                "sample_domain= with metadata routing on"
            )
        return labels.subjects[rows]
