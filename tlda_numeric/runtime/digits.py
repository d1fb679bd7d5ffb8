"""Evaluate a formula in floats, and again with more digits wherever it cancels.

A formula takes its arithmetic as an argument, in NumPy's place. It runs once plainly, and once
with every intermediate shaken in its twelfth digit. Where that moves the result much, as it moves
sqrt(1 + t) - 1 at t = 1e-20, the formula runs on ever longer decimals until two runs agree.
"""

from collections.abc import Callable
from decimal import Context, Decimal, getcontext, localcontext
from functools import partial
from itertools import count
from math import prod
from typing import Any

import numpy as np
import scipy.special

_NOISE = 1 + 1e-12 * np.random.default_rng(0).standard_normal(1009)
_TRUSTED = 2e-8  # if that noise moves a result by this share, rounding moves it by about 1e-12
_DIGITS = (40, 80, 160, 320, 640)
_AGREEMENT = 1e-14

_CONSTANTS = {"pi", "e", "euler_gamma", "nan", "inf"}
_FOR_ANY_NUMBER = {"where", "einsum", "prod", "abs", "maximum", "minimum", "real", "imag", "conj"}
_OF_DECIMALS = {"sqrt": Decimal.sqrt, "exp": Decimal.exp, "log": Decimal.ln, "float64": Decimal}
_IN_MPMATH = {"ndtr": "ncdf", "gammaln": "loggamma", "euler_gamma": "euler", "psi": "digamma"}


class Floats:
    """Stands for both `np` and `scipy.special`."""

    def call(self, name: str, *arguments: Any, **options: Any) -> Any:
        found = getattr(np if hasattr(np, name) else scipy.special, name)
        return found if name in _CONSTANTS else found(*arguments, **options)

    def number(self, value: Any) -> Any:
        return value

    def __getattr__(self, name: str) -> Any:
        return self.call(name) if name in _CONSTANTS else partial(self.call, name)


class ShakenFloats(Floats):
    """Every operation is a little wrong, in the same way at all points of the grid."""

    def __init__(self) -> None:
        shake, self._turns = self.number, count()

        class Shaken(np.ndarray):
            def __array_wrap__(self, result: Any, *unused: Any) -> Any:
                return shake(result)

        self._array = Shaken

    def call(self, name: str, *arguments: Any, **options: Any) -> Any:
        plain = (np.asarray(x) if isinstance(x, self._array) else x for x in arguments)
        return self.number(super().call(name, *plain, **options))

    def number(self, value: Any) -> Any:
        value = np.asarray(value)
        if value.dtype == bool:
            return value
        places = 37 * next(self._turns) + np.arange(prod(value.shape[1:]))
        noise = _NOISE.take(places, mode="wrap").reshape(value.shape[1:])
        return np.asarray(value * noise).view(self._array)


class Decimals(Floats):
    """Arrays of `Decimal`, at the precision of the current context."""

    def call(self, name: str, *arguments: Any, **options: Any) -> Any:
        if name in _FOR_ANY_NUMBER or name in ("eye", "arange", "zeros", "nan", "inf"):
            options.pop("optimize", None)
            return self.number(super().call(name, *arguments, **options))
        if name in _CONSTANTS:
            return _in_mpmath(name)
        function: Any = _OF_DECIMALS.get(name) or partial(_in_mpmath, name)
        return np.frompyfunc(function, len(arguments), 1)(*map(self.number, arguments))

    def number(self, value: Any) -> Any:
        return np.frompyfunc(Decimal, 1, 1)(value)


def _in_mpmath(name: str, *arguments: Decimal) -> Decimal:
    import mpmath  # seldom needed

    function = getattr(mpmath, _IN_MPMATH.get(name, name.replace("arc", "a")), None)
    if function is None or not all(x.is_finite() for x in arguments):
        return Decimal(float(Floats().call(name, *map(float, arguments))))
    with mpmath.workdps(getcontext().prec):
        try:
            value = function(*(mpmath.mpf(str(x)) for x in arguments))
        except (ValueError, ZeroDivisionError):
            return Decimal("nan")
        return Decimal(str(value) if isinstance(value, mpmath.mpf) else "nan")


def plainly(formula: Callable[..., Any], inputs: dict[str, Any]) -> Any:
    """In floats alone, since neither matrices nor complex numbers have decimals."""
    with np.errstate(all="ignore"):
        return np.asarray(formula(Floats(), **inputs))


def carefully(formula: Callable[..., Any], inputs: dict[str, Any]) -> Any:
    """`formula(arithmetic, **inputs)`. Every input's first axis is the grid's, or has length 1."""

    def run(arithmetic: Floats, rows: Any = slice(None)) -> Any:
        chosen = {
            name: arithmetic.number(x[rows] if len(x) > 1 else x) if np.ndim(x) else x
            for name, x in inputs.items()
        }
        return np.array(formula(arithmetic, **chosen), float)

    overflows: list[str] = []
    with np.errstate(all="ignore", over="call", call=lambda kind, _: overflows.append(kind)):
        result, shaken = run(Floats()), run(ShakenFloats())
    with np.errstate(all="ignore"):
        doubtful = ~_agree(result, shaken, _TRUSTED, trust_gaps=not overflows)
        rows = np.flatnonzero(doubtful)
        for digits in _DIGITS:
            if not rows.size:
                break
            with localcontext(Context(digits, traps=[])):
                finer = run(Decimals(), rows)
            # Two zeros may both be the complete loss of a small value.
            settled = _agree(finer, result[rows], _AGREEMENT, trust_gaps=digits > _DIGITS[1])
            settled &= finer.any(axis=tuple(range(1, finer.ndim))) | (digits > _DIGITS[1])
            result[rows] = finer
            rows = rows[~settled]
    return result


def _agree(first: Any, second: Any, tolerance: float, trust_gaps: bool) -> Any:
    """For each point of the grid, whether all its entries agree."""
    close = np.isfinite(first) & (np.abs(first - second) <= tolerance * np.abs(first))
    if trust_gaps:
        close |= (np.isnan(first) & np.isnan(second)) | (first == second)
    return close.all(axis=tuple(range(1, close.ndim)))
