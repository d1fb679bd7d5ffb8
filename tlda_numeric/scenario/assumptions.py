"""The range of each parameter, with the assumption of the paper that sets it."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array, Mask

MAX_DOMAINS = 200
MAX_P = 10**15

_Test = Callable[[Array], Mask]

_LARGEST = 1e30  # so that no product of a few parameters leaves the range of a float

_POSITIVE: _Test = lambda value: value >= 1 / _LARGEST  # noqa: E731
_RATIO = (_POSITIVE, "must be positive: it is p over a class size (Assumption 4)")
_RULES: dict[str, tuple[_Test, str]] = {
    "gamma_pos": _RATIO,
    "gamma_neg": _RATIO,
    "alpha2": (lambda value: value >= 0, "cannot be negative: it is a variance (Assumption 2)"),
    "sigma2": (_POSITIVE, "must be positive: it is a variance (Assumptions 3 and 6)"),
    "share": (lambda value: (value > 0) & (value < 1), "must be between 0 and 1"),
    "level": (_POSITIVE, "must be positive: it is a variance, over sigma2"),
    "eigenvalues": (_POSITIVE, "must all be positive"),
    "support": (_POSITIVE, "must be positive"),
    "signal": (lambda value: value >= 0, "cannot be negative: it is a squared norm"),
    "spikes": (
        lambda value: value > -1,
        "must each be above -1, or the covariance is not positive definite "
        "(lambda > -1, Assumptions 5 and 7)",
    ),
}


def check_range(field: str, values: ArrayLike | Sequence[Fraction | float]) -> None:
    """Raise if any of `values` is outside the theory's range for `field`."""
    array = np.asarray(values, float)
    finite = (lambda value: np.abs(value) <= _LARGEST, f"must be finite and below {_LARGEST:g}")
    for test, reason in [finite, *([_RULES[field]] if field in _RULES else [])]:
        if not (valid := test(array)).all():
            raise ValueError(f"{field} {reason}; got {array[~valid].flat[0]:g}")
    if field == "spikes":
        ordered = np.sort(array, axis=-1)
        repeated = (ordered[..., 1:] == ordered[..., :-1]) & (ordered[..., 1:] != 0)
        if repeated.any():
            raise ValueError(
                f"spikes must be distinct, or their sample eigenvectors cannot be told apart "
                f"(Assumptions 5 and 7); got two equal to {ordered[..., 1:][repeated].flat[0]:g}"
            )


def whole_number(field: str, value: object, most: int) -> int:
    number: Any = value if isinstance(value, Real) and not isinstance(value, bool) else 0
    if not number >= 1 or (number <= most and number % 1):
        raise ValueError(f"{field} must be a positive whole number; got {value!r}")
    if number > most:
        raise ValueError(f"{field} may be at most {most:.0e}; got {number}")
    return int(number)
