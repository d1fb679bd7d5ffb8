"""The nodes of an array expression. Every array has leading batch axes, and an axis an index."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import sympy as sp
from sympy.core.symbol import Str

from ..expressions.indices import Index, SpikeIndex
from ..expressions.tree import outline

Axes = tuple[Index, ...]

_USUAL_ORDER = ("k", "j", "k2", "l", "k3", "i")  # as the parameters are stored


@dataclass(frozen=True)
class Variable:
    name: str
    is_batched: bool = True
    is_finite_on_padding: bool = True


class Slice(sp.AtomicExpr):
    """A variable with a subscript for each trailing axis: an index, or a position from 0."""

    is_commutative = True
    is_number = False
    variable: Variable
    subscripts: tuple[Index | int, ...]

    def __new__(cls, variable: Variable, subscripts: Iterable[Index | int] = ()) -> "Slice":
        self = super().__new__(cls)
        self.variable, self.subscripts = variable, tuple(subscripts)
        return self

    @property
    def axes(self) -> Axes:
        return tuple(dict.fromkeys(i for i in self.subscripts if isinstance(i, Index)))

    @property
    def name(self) -> str:
        return f"{self.variable.name}{list(self.subscripts)}"

    def _hashable_content(self) -> tuple[Any, ...]:
        return (self.name, str(self.variable), *(index.is_summed for index in self.axes))

    def sort_key(self, order: Any = None) -> Any:
        return (2, 0, "Slice"), (1, (self.name,)), sp.S.One.sort_key(), sp.S.One


class Call(sp.Expr):
    """(function, *arguments). An argument that is a string is source, such as "axis=-1"."""

    is_commutative = True
    is_number = False

    def __new__(cls, *args: str | sp.Basic | int) -> "Call":
        return super().__new__(cls, *(Str(x) if isinstance(x, str) else sp.S(x) for x in args))

    def sort_key(self, order: Any = None) -> Any:
        return (4, 0, "Call"), (1, (outline(self),)), sp.S.One.sort_key(), sp.S.One


class Infix(Call):
    """(operator, left, right): a comparison, or `&` or `|` of two."""


class OnAxes(sp.Expr):
    """(expression, *axes): an argument of a `Call` that has axes of its own."""

    is_commutative = True


def where(condition: sp.Expr, value: sp.Expr | int, otherwise: sp.Expr | int) -> sp.Expr:
    return Call("np.where", condition, value, otherwise)


@lru_cache(maxsize=1 << 16)
def slices_in(expr: sp.Basic) -> frozenset[Slice]:
    if isinstance(expr, Slice):
        return frozenset((expr,))
    return frozenset().union(*map(slices_in, expr.args))


def axes_of(*exprs: sp.Basic) -> Axes:
    """In the order of a slice that has them all, if there is one, so that it is not transposed."""
    stored = {part.axes for expr in exprs for part in slices_in(expr)}
    every = ordered({index for axes in stored for index in axes})
    complete = [axes for axes in stored if len(axes) == len(every)]
    return every if every in complete or not complete else min(complete, key=str)


def ordered(indices: Iterable[Index]) -> Axes:
    def place(index: Index) -> tuple[Any, ...]:
        usual = _USUAL_ORDER.index(index.name) if index.name in _USUAL_ORDER else len(_USUAL_ORDER)
        return usual, index.name, index.is_summed

    return tuple(sorted(indices, key=place))


def is_batched(expr: sp.Basic) -> bool:
    return any(part.variable.is_batched for part in slices_in(expr))


@lru_cache(maxsize=1 << 16)
def is_finite_on_padding(expr: sp.Basic) -> bool:
    """Whether `expr` is a polynomial in whatever has a spike axis, so padding cannot give NaN."""
    if not any(isinstance(axis, SpikeIndex) for axis in axes_of(expr)):
        return True
    if isinstance(expr, Slice):
        return expr.variable.is_finite_on_padding
    is_power = expr.is_Pow and expr.exp.is_Integer and expr.exp > 0
    is_polynomial = is_power or isinstance(expr, sp.Add | sp.Mul | OnAxes)
    return is_polynomial and all(map(is_finite_on_padding, expr.args))


def width(*exprs: sp.Basic) -> int:
    """About how many characters the expressions take, side by side."""
    axes = axes_of(*exprs)
    return sum(_width_on(expr, axes) for expr in exprs)


@lru_cache(maxsize=1 << 16)
def _width_on(expr: sp.Basic, axes: Axes) -> int:
    if isinstance(expr, Slice):
        return len(expr.variable.name) + (0 if expr.subscripts == axes else 7 + 5 * len(axes))
    if not expr.args:
        return len(str(expr))
    return 10 * expr.is_Function + sum(2 + _width_on(part, axes) for part in expr.args)


def einsum_letters(axes: Iterable[Index]) -> dict[Index, str]:
    spare, usual = iter("abcdefghmnrstuvwxyzABCDEFGHIJ"), dict(zip(_USUAL_ORDER, "kjqlpo"))
    return {axis: usual.pop(axis.name, "") or next(spare) for axis in ordered(set(axes))}
