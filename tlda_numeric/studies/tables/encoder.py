"""Turn a table with gaps and categories into the matrix of numbers that the classifiers need."""

from collections.abc import Hashable
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted

from ...arrays import Array, Codes
from ...classifiers.labels import describe, encode_domains, find_target
from .cells import MAX_CATEGORIES, holds_numbers
from .spelling import counted, key_with_case, some_of


class TableEncoder(TransformerMixin, BaseEstimator):
    """Encode categories as columns of 0 and 1, and fill each gap with the median of its site.

    Sites differ in offset and scale, so a median over all of them would make a filled cell an
    outlier. It is used only where a source has no value at all. A column without any value at the
    target is dropped. The labels are not used, and X is not changed.

    Parameters
    ----------
    target : hashable, optional
        The target's label in `sample_domain`, as for the classifiers.

    Attributes
    ----------
    feature_names_in_ : ndarray
        The columns of the training table. `transform` finds them by name, in any order.
    categories_ : dict
        The categories of each column of text. The first is the commonest, and gets no column of
        its own. Any other value counts as missing.
    notes_ : list of str
        What was done to the training table, in plain sentences.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"age": [50, None, 70, 30], "sex": ["F", "M", "M", "F"]})
    >>> encoder = TableEncoder(target="b")
    >>> encoder.fit_transform(X, sample_domain=["a", "a", "a", "b"]).tolist()
    [[50.0, 0.0], [60.0, 1.0], [70.0, 1.0], [30.0, 0.0]]
    >>> encoder.get_feature_names_out().tolist()
    ['age', 'sex=M']
    """

    __metadata_request__fit: ClassVar = {"sample_domain": True}

    def __init__(self, target: Hashable = None) -> None:
        self.target = target

    def fit(
        self, X: ArrayLike, y: ArrayLike | None = None, sample_domain: ArrayLike | None = None
    ) -> Self:
        """Learn the categories and the target's medians, as `fit_transform` does."""
        self.fit_transform(X, y, sample_domain)
        return self

    def fit_transform(
        self, X: ArrayLike, y: ArrayLike | None = None, sample_domain: ArrayLike | None = None
    ) -> Array:
        """Learn from the training rows, and return them as numbers.

        Columns that are not numeric are categories. `sample_domain` gives each row's site, and
        without it all rows are the target's.
        """
        frame = as_frame(X)
        self.feature_names_in_ = frame.columns.to_numpy(object)
        self.n_features_in_ = frame.shape[1]
        self.categories_ = {name: _commonest_first(frame[name]) for name in _text_columns(frame)}
        values = self._encoded(frame)
        sites, site_names = encode_domains(sample_domain, len(values))
        target = find_target(site_names, self.target)

        self._measured = ~np.isnan(values[sites == target]).all(axis=0)
        if not self._measured.any():
            raise ValueError(f"every cell of {describe(site_names[target])} is missing")
        values = values if self._measured.all() else values[:, self._measured]
        self._target_medians = _medians(values[sites == target])
        for rows in [*(sites == site for site in np.unique(sites)), slice(None)]:
            values[rows] = _filled_with_medians(values[rows])
        self.notes_ = describe_preparation(frame)
        if not self._measured.all():
            unmeasured = some_of(self._encoded_names()[~self._measured])
            self.notes_.append(f"Left out as the target has no values: {unmeasured}.")
        return values

    def transform(self, X: ArrayLike) -> Array:
        """Return new rows of the target as numbers, by what was learnt from the training rows."""
        check_is_fitted(self, "categories_")
        frame = _as_table(X)
        if not isinstance(X, pd.DataFrame):
            if frame.shape[1] != self.n_features_in_:
                raise ValueError(
                    f"X has {frame.shape[1]} features, but TableEncoder is expecting "
                    f"{self.n_features_in_} features as input"
                )
            frame.columns = self.feature_names_in_
        if len(absent := pd.Index(self.feature_names_in_).difference(frame.columns, sort=False)):
            raise ValueError(f"X lacks columns that the training table had: {some_of(absent)}")
        values = self._encoded(frame[self.feature_names_in_])[:, self._measured]
        return np.where(np.isnan(values), self._target_medians, values)

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        """The names of the result's columns: first the numbers, and then such as "sex=M"."""
        check_is_fitted(self, "categories_")
        return self._encoded_names()[self._measured]

    def _encoded_names(self) -> NDArray[np.object_]:
        numbers = [str(name) for name in self.feature_names_in_ if name not in self.categories_]
        indicators = [f"{name}={x}" for name, own in self.categories_.items() for x in own[1:]]
        return np.array(numbers + indicators, object)

    def _encoded(self, frame: pd.DataFrame) -> Array:
        """A new array of numbers, with NaN for whatever is missing or unknown."""
        parts = [finite_numbers(frame.drop(columns=list(self.categories_)))]
        for name, categories in self.categories_.items():
            codes = category_codes(frame[name], categories)[:, None]
            parts.append(np.where(codes < 0, np.nan, codes == np.arange(1, len(categories))))
        return np.hstack(parts)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = tags.input_tags.string = True
        return tags


def _commonest_first(column: pd.Series) -> list[Hashable]:
    words = pd.Categorical(column)
    counts = dict(zip(words.categories, np.bincount(words.codes[words.codes >= 0]).tolist()))
    present = [word for word, count in counts.items() if count]
    return sorted(present, key=lambda word: (-counts[word], str(word)))


def category_codes(column: pd.Series, categories: list[Hashable]) -> Codes:
    """Each cell's place in `categories`, or -1. The number 3 counts as the category "3"."""
    places = {key_with_case(category): place for place, category in enumerate(categories)}
    exact = {category: place for place, category in enumerate(categories)}
    words = pd.Categorical(column)
    found = [exact.get(word, places.get(key_with_case(word), -1)) for word in words.categories]
    return np.array([*found, -1])[words.codes]


def _medians(values: Array) -> Array:
    """Of each column without its gaps, and NaN for one without values."""
    ordered, counts = np.sort(values, axis=0), np.sum(~np.isnan(values), axis=0)
    return np.take_along_axis(ordered, np.array([(counts - 1) // 2, counts // 2]), 0).mean(axis=0)


def _filled_with_medians(values: Array) -> Array:
    with_gaps = np.isnan(values).any(axis=0)
    part = values[:, with_gaps]
    values[:, with_gaps] = np.where(np.isnan(part), _medians(part), part)
    return values


def as_frame(X: ArrayLike) -> pd.DataFrame:
    """X with named columns, each of numbers or of the dtype "category". The data are not copied."""
    frame = _as_table(X)
    for name in _text_columns(frame):
        if frame[name].dtype != "category":
            has_few_words = 0 < _words_in(frame[name]).nunique() <= MAX_CATEGORIES
            is_text = has_few_words and not holds_numbers(map(str, frame[name].dropna()))
            frame[name] = frame[name].astype("category") if is_text else _numbers(frame[name])
    return frame


def _as_table(X: ArrayLike) -> pd.DataFrame:
    if not isinstance(X, pd.DataFrame):
        if issparse(X):
            raise ValueError("X is sparse; pass X.toarray()")
        # A list goes through object, or NumPy would turn 1 beside "a" into "1".
        X = check_array(X, dtype=object if isinstance(X, list) else None, ensure_all_finite=False)
    frame = pd.DataFrame(X, copy=False)
    if frame.empty:
        raise ValueError(f"X must have rows and columns; got shape {frame.shape}")
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()]
        raise ValueError(f"X has more than one column named {some_of(twice.unique())}")
    return frame


def _words_in(column: pd.Series) -> pd.Series:
    return column[pd.to_numeric(column.astype(object), errors="coerce").isna() & column.notna()]


def _numbers(column: pd.Series) -> pd.Series:
    if len(words := _words_in(column)):
        raise ValueError(
            f"column {column.name!r}, row {words.index[0]}: {words.iloc[0]!r} is not a number; "
            'correct it, drop the column, or give the column the dtype "category"'
        )
    numbers = pd.to_numeric(column.astype(object), errors="coerce")
    if numbers.dtype.kind == "c":
        raise ValueError(f"column {column.name!r} has complex numbers")
    return numbers


def _text_columns(frame: pd.DataFrame) -> list[Hashable]:
    return list(frame.columns[[dtype.kind not in "biuf" for dtype in frame.dtypes.tolist()]])


def finite_numbers(frame: pd.DataFrame) -> Array:
    """The frame as floats, with NaN in the gaps. An error names any cell that is something else."""
    for name in _text_columns(frame):
        frame[name] = _numbers(frame[name])
    values = frame.to_numpy(float, na_value=np.nan)
    if np.isinf(values).any():
        row, column = np.argwhere(np.isinf(values))[0]
        raise ValueError(f"column {frame.columns[column]!r}, row {frame.index[row]} is infinite")
    return values


def describe_preparation(frame: pd.DataFrame) -> list[str]:
    """What `TableEncoder` does to this table. Nothing is said if it needs nothing."""
    notes = []
    if text := _text_columns(frame):
        notes.append(f"Encoded as categories: {some_of(text)}.")
    gaps = frame.isna().to_numpy().sum(axis=0)
    if gaps.any():
        most_first = frame.columns[np.argsort(-gaps, kind="stable")[: np.count_nonzero(gaps)]]
        notes.append(
            f"Filled {counted(gaps.sum(), 'missing cell')} ({gaps.sum() / frame.size:.1%}) with "
            f"the median of the site's training rows, in {some_of(most_first, most=4)}."
        )
    return notes
