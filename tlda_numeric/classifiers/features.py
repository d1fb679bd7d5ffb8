"""Check the table of features that an estimator is given."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from ..arrays import Array
from ..messages import first_few

MAX_RANK = 20_000
"""The most that the smaller of rows and features may be: a matrix of that order is decomposed."""

_FLOATS = [np.float64, np.float32]


def training_rows(estimator: BaseEstimator, X: ArrayLike, most: float = MAX_RANK) -> Array:
    """X as an array of floats, not yet checked for NaN. Its size is checked before any copy."""
    shape: tuple[int, ...] = getattr(X, "shape", ())
    if len(shape) == 2 and min(shape) > most:
        raise ValueError(
            f"X is {shape[0]} x {shape[1]}, and rows and features cannot both exceed "
            f"{most}; screen the features first"
        )
    # scikit-learn keeps the names of columns only if they are all strings.
    estimator._columns = X.columns if isinstance(X, pd.DataFrame) else None
    # On a small table, scikit-learn takes a twentieth of a fit to see that floats are floats.
    if type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype in _FLOATS:
        vars(estimator).pop("feature_names_in_", None)
        estimator.n_features_in_ = X.shape[1]
        return X
    return validate_data(estimator, X, dtype=_FLOATS, ensure_all_finite=False)


def new_rows(estimator: BaseEstimator, X: ArrayLike) -> Array:
    """X as an array of finite floats, with the features of the fit."""
    return validate_data(estimator, in_fitted_order(estimator, X), dtype=_FLOATS, reset=False)


def in_fitted_order(estimator: BaseEstimator, X: ArrayLike) -> ArrayLike:
    """Match a DataFrame's columns to those of the fit by name, whatever the names' type."""
    fitted = getattr(estimator, "_columns", None)
    if fitted is None or not isinstance(X, pd.DataFrame) or X.columns.equals(fitted):
        return X
    if X.columns.is_unique and fitted.is_unique and set(X.columns) == set(fitted):
        return X[fitted]
    if hasattr(estimator, "feature_names_in_"):
        return X  # scikit-learn names the difference
    raise ValueError(
        f"X has the columns {first_few(X.columns)}, but the fit had {first_few(fitted)}; "
        "pass X.to_numpy() to match them by position"
    )


def check_finite(X: Array) -> None:
    """Raise an error that names the first cell with a NaN or an infinity, if there is one."""
    if not (finite := np.isfinite(X)).all():
        row, column = np.unravel_index(finite.argmin(), X.shape)
        value = "NaN" if np.isnan(X[row, column]) else X[row, column]
        raise ValueError(f"X contains {value} in row {row}, column {column}")
