"""Whether new rows are like the training rows, so that a rule's accuracy still holds for them.

`far_outside` marks single cells. `find_shifts` tests the new rows together. They may hold the two
classes in any proportion, so they count as shifted only if they lie beyond each class of the
target's training rows, on the same side. All tables here are of numbers, with NaN in the gaps.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtr, stdtr

from ..tables.spelling import counted, some_of

FALSE_ALARM_RATE = 0.01
_LEVEL = FALSE_ALARM_RATE / 4  # for the units, the features, the distances and the scores

_FEWEST_IN_A_CLASS = 4
_FEWEST_MAGNITUDES = 3
# Smaller differences are not reported, however many rows make them significant.
_LEAST_RATIO = 2
_LEAST_RANK_GAP = 0.2  # a shift of 0.75 standard deviations, if the values are Gaussian
_LEAST_LOG_VARIANCE = 0.25**2  # small counts can be all alike
_MOST_NAMED = 4

Test = Callable[[pd.DataFrame, pd.DataFrame], tuple[pd.Series, pd.Series]]
"""From new and old rows, each column's effect, of which 1 is the least to report, and p-value."""


def far_outside(
    new: pd.DataFrame, train: pd.DataFrame, sites: NDArray[np.generic], target: str
) -> pd.DataFrame:
    """Which cells of `new` are outside the training range, by more than half its width.

    A few target rows span little, so the range is that of all sites, each moved to the target's
    centre and spread. The margin is wider if few rows tell that spread. No value is outside if
    a site that is centred within this range has a more extreme one.
    """
    centres = train.groupby(sites).transform("mean")
    deviations = train - centres
    aligned = deviations / deviations.abs().groupby(sites).transform("mean")
    own = train[sites == target]
    spread = deviations[sites == target].abs().mean()
    varies = own.max() > own.min()
    low = (own.mean() + spread * aligned.min()).where(varies, train.min())
    high = (own.mean() + spread * aligned.max()).where(varies, train.max())
    margin = (high - low) * (0.5 + 20 / own.count() ** 2)
    alike = train.where(centres.ge(low) & centres.le(high))
    return new.lt(np.fmin(low - margin, alike.min())) | new.gt(np.fmax(high + margin, alike.max()))


def find_shifts(
    new: pd.DataFrame,
    old: pd.DataFrame,
    labels: NDArray[np.generic],
    scores: tuple[NDArray[np.floating], NDArray[np.floating]],
    outside: pd.DataFrame,
) -> list[str]:
    """How the `new` rows differ from the target's `old` ones, in clauses.

    The rows must be independent. `labels` are those of the old rows, `scores` are the rule's for
    the new and the old rows, and `outside` is from `far_outside`.
    """
    classes = [labels == name for name in pd.unique(labels[~pd.isna(labels)])]
    if len(classes) < 2 or min(map(np.sum, classes)) < _FEWEST_IN_A_CLASS:
        classes = [np.ones(len(old), bool)]

    def beyond(test: Test, new: pd.DataFrame, old: pd.DataFrame) -> pd.Series:
        """The effects in the columns that differ from each class, the largest first."""
        effects, p_values = (np.array(x) for x in zip(*(test(new, old[c]) for c in classes)))
        one_side = (effects >= 1).all(axis=0) | (effects <= -1).all(axis=0)
        found = one_side & (p_values * new.shape[1] < _LEVEL).all(axis=0)
        return pd.Series(effects.mean(axis=0), new.columns)[found].sort_values(
            key=lambda x: -abs(x)
        )

    rescaled = beyond(_magnitude_test, new, old)
    clauses = [
        f"{name!r} is about {_rounded(_LEAST_RATIO**effect)} times as large"
        for name, effect in rescaled.head(_MOST_NAMED).items()
    ]
    if len(rescaled) > _MOST_NAMED:
        clauses.append(f"{len(rescaled) - _MOST_NAMED:,} more columns differ in size")
    moved = beyond(_rank_test, new, old).drop(rescaled.index, errors="ignore")
    for side, names in [("higher", moved.index[moved > 0]), ("lower", moved.index[moved < 0])]:
        if len(names):
            clauses.append(f"they are {side} in {some_of(names, _MOST_NAMED)}")
    mostly_outside = outside.columns[outside.mean() > 0.5]  # which needs no test, and few rows
    if not clauses and len(mostly_outside):
        clauses.append(f"most are far outside the training range in {some_of(mostly_outside)}")
    if not clauses and (beyond(_rank_test, *_distances(new, old)) > 0).any():
        clauses.append("they lie further from the target's centre, over all features")
    if not clauses and len(beyond(_rank_test, *map(pd.DataFrame, scores))):
        clauses.append("their scores lie beyond those of both classes")
    return clauses


def describe_differences(shifts: list[str], outside: pd.DataFrame) -> list[str]:
    """Notes on the results of `find_shifts` and `far_outside`."""
    notes = []
    if n_far := outside.any(axis=1).sum():
        notes.append(
            f"Far outside the training range, where the rule is untested: "
            f"{counted(n_far, 'new row')}, in {some_of(outside.columns[outside.any()], most=4)}."
        )
    if shifts:
        notes.append(
            "The new rows are shifted from the target's training rows, or in other units, so no "
            f"accuracy is claimed: {'; '.join(shifts)}."
        )
    return notes


def _rounded(ratio: float) -> str:
    return np.format_float_positional(ratio, precision=2, fractional=False, trim="-")


def _rank_test(new: pd.DataFrame, old: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """The test of Mann and Whitney. No correction for ties keeps it safe on sparse columns."""
    m, n = new.count(), old.count()
    mean_rank = pd.concat([new, old]).rank().iloc[: len(new)].mean()
    gap = (mean_rank - (m + n + 1) / 2) / n  # the chance that a new value is the larger, less 1/2
    z = gap * np.sqrt(12 * m * n / (m + n + 1))
    return gap / _LEAST_RANK_GAP, 2 * ndtr(-z.abs())


def _magnitude_test(new: pd.DataFrame, old: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """A t-test on the logarithms of the values other than 0. Other units shift them all alike."""
    new, old = (np.log(rows.abs().where(rows != 0)) for rows in (new, old))
    m, n = (rows.count().where(rows.count() >= _FEWEST_MAGNITUDES) for rows in (new, old))
    variance = np.maximum(new.var(), old.var()).clip(lower=_LEAST_LOG_VARIANCE)
    gap = new.mean() - old.mean()
    t = gap / np.sqrt(variance * (1 / m + 1 / n))
    return gap / np.log(_LEAST_RATIO), 2 * stdtr(m + n - 2, -t.abs())


def _distances(new: pd.DataFrame, old: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each row's mean standardised distance from the mean of the old rows other than itself."""
    spread, n = pd.concat([new, old]).std(), old.count()
    deviations = (new - old.mean(), (old - old.mean()) * n / (n - 1))
    of_new, of_old = ((x / spread).abs().mean(axis=1).to_frame() for x in deviations)
    return of_new, of_old
