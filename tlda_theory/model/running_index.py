"""The index that a user's `lambda k: ...` receives when the sum has a symbolic length.

With a plain symbol, `k == m.K` would be False, and the special case that it guards would silently
be lost. So the lambda gets a wrapper that refuses to be compared. SymPy unwraps it on the way in,
and may compare the symbol inside as it likes.
"""

import operator
from collections.abc import Callable
from typing import Any, NoReturn

import sympy as sp

from ..refusal import Refusal


def _forwarded(operation: Callable[..., Any], reflected: bool = False) -> Callable[..., Any]:
    def method(self: "RunningIndex", *others: Any) -> Any:
        operands = [x._sympy_() if isinstance(x, RunningIndex) else x for x in (self, *others)]
        return operation(*(reversed(operands) if reflected else operands))

    return method


class RunningIndex:
    __array_ufunc__ = None

    def __init__(self, symbol: sp.Symbol, letter: str) -> None:
        self._symbol, self._letter = symbol, letter

    def _sympy_(self) -> sp.Symbol:
        return self._symbol

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # SymPy would take the wrapper for one of its own objects
            raise AttributeError(name)
        return getattr(self._symbol, name)

    def __repr__(self) -> str:
        return self._letter

    def __hash__(self) -> int:
        return id(self)

    def __eq__(self, other: object) -> bool:
        return self is other or self._refuse(other)

    def __index__(self) -> NoReturn:
        raise Refusal(
            f"{self} is a symbol, since the sum has a symbolic length, so it cannot choose from a "
            "list. Index a sympy.IndexedBase, or give the model its spikes="
        )

    def _refuse(self, other: object) -> NoReturn:
        raise Refusal(
            f"{self} == {other} cannot be decided inside a sum of symbolic length. "
            f"Multiply by sympy.KroneckerDelta({self}, {other}), or by 1 minus it"
        )

    __neg__ = _forwarded(operator.neg)
    __add__, __radd__ = _forwarded(operator.add), _forwarded(operator.add, True)
    __sub__, __rsub__ = _forwarded(operator.sub), _forwarded(operator.sub, True)
    __mul__, __rmul__ = _forwarded(operator.mul), _forwarded(operator.mul, True)
    __pow__, __rpow__ = _forwarded(operator.pow), _forwarded(operator.pow, True)
    __mod__, __floordiv__ = _forwarded(operator.mod), _forwarded(operator.floordiv)
    __truediv__, __rtruediv__ = _forwarded(operator.truediv), _forwarded(operator.truediv, True)
    __lt__, __le__ = _forwarded(operator.lt), _forwarded(operator.le)
    __gt__, __ge__ = _forwarded(operator.gt), _forwarded(operator.ge)
