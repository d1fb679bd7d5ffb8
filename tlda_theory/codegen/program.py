"""One generated function as it is being built: its arguments, and its assignments in order."""

import keyword
import re
import unicodedata
from collections.abc import Container
from dataclasses import dataclass
from itertools import combinations, count
from typing import NamedTuple

import sympy as sp

from ..expressions.indices import BandIndex, DomainIndex, Index, PooledIndex, SpikeIndex
from ..refusal import Refusal
from .arrays import (
    Axes,
    Call,
    OnAxes,
    Slice,
    Variable,
    axes_of,
    einsum_letters,
    is_batched,
    is_finite_on_padding,
    ordered,
)

AXIS_NAMES = {
    DomainIndex: "domains",
    SpikeIndex: "spikes",
    BandIndex: "bands",
    PooledIndex: "pooled spikes",
}
SIZE_NAMES = {"domains": "K", "spikes": "n_spikes", "bands": "n_bands", "pooled spikes": "n_pooled"}
_RESERVED = {"np", "special", "solve", "stacked", "_zero", "float"}
_RESERVED |= {"kappa_roots", "effective_ridge", "resolvent_root", "edge_root", "matrix_roots"}
_RESERVED |= {"combined", "matrix_sum", "product", "inverse", "pseudo_inverse"}
_RESERVED |= {"mean_rank", "mean_trace", "bilinear"}


@dataclass
class Argument:
    variable: Variable
    symbol: sp.Expr
    """The parameter's family, or the user's symbol."""
    axes: tuple[str, ...]
    is_users: bool

    @property
    def name(self) -> str:
        return str(self.symbol.name)


class Assignment(NamedTuple):
    variable: Variable
    axes: Axes
    value: sp.Expr


class Program:
    def __init__(self, reserved: Container[str] = ()) -> None:
        """`reserved` has the names that only the model's own parameters may have."""
        self.arguments: dict[tuple[str, bool], Argument] = {}
        self.assignments: list[Assignment] = []
        self.sizes: dict[str, None] = {}
        """The kinds of axis whose length the assignments need."""
        self._reserved = reserved
        self._taken = _RESERVED | set(SIZE_NAMES.values())
        self._assigned: dict[tuple[sp.Expr, Axes], Slice] = {}

    def argument(self, symbol: sp.Expr, axes: tuple[str, ...], is_users: bool) -> Variable:
        key = (name := symbol.name, is_users)
        if key not in self.arguments:
            is_own = not is_users or (not self._reserved and name == identifier(name))
            variable = Variable(name if is_own else self._identifier(name))
            self._taken.add(variable.name)
            self.arguments[key] = Argument(variable, symbol, axes, is_users)
        if is_users and self.arguments[key].symbol != symbol:
            raise Refusal(
                f"two different symbols are named {name}, and a keyword cannot tell them apart. "
                "Put one in the other's place, or rename it"
            )
        found = self.arguments[key]
        # An axis that has been met with a number only has no kind so far.
        found.axes = tuple(old if old != "entries" else new for old, new in zip(found.axes, axes))
        return found.variable

    def assign(self, value: sp.Expr, label: str = "part", axes: Axes | None = None) -> Slice:
        """A variable that holds `value`. `axes` are those of a call that makes its own."""
        key = (value, axes_of(value) if axes is None else axes)
        if key not in self._assigned:
            inputs = value.args[1:] if axes is not None and isinstance(value, Call) else (value,)
            is_finite = all(map(is_finite_on_padding, inputs))
            variable = Variable(self._identifier(label), is_batched(value), is_finite)
            self.assignments.append(Assignment(variable, key[1], value))
            self._assigned[key] = Slice(variable, key[1])
        return self._assigned[key]

    def size(self, kind: type[Index]) -> str:
        self.sizes[AXIS_NAMES[kind]] = None
        return SIZE_NAMES[AXIS_NAMES[kind]]

    def constant(self, label: str, function: str, argument: str, *indices: Index) -> Slice:
        """An array that depends only on the length of the indices' axes, the {} in `argument`."""
        kind = type(indices[0])
        value = Call(function, argument.format(self.size(kind)))
        made = self.assign(value, f"{label}_{AXIS_NAMES[kind]}", (kind.called("x"),) * len(indices))
        return Slice(made.variable, indices)

    def contraction(self, operands: list[sp.Expr], summed: Container[Index]) -> Slice:
        """The sum of a product."""
        own = [axes_of(operand) for operand in operands]
        kept = ordered({axis for axes in own for axis in axes if axis not in summed})
        letter = einsum_letters(axis for axes in own for axis in axes)
        inputs = ",".join("..." + "".join(map(letter.__getitem__, axes)) for axes in own)
        output = "".join(map(letter.__getitem__, kept))
        plan = [f"optimize={_path(own, kept)}".replace("'", '"')] if len(operands) > 2 else []
        arguments = (OnAxes(operand, *axes) for operand, axes in zip(operands, own))
        call = Call("np.einsum", f'"{inputs}->...{output}"', *arguments, *plan)
        return self.assign(call, "total", kept)

    def _identifier(self, wanted: str) -> str:
        def is_free(option: str) -> bool:
            return option not in self._taken and option not in self._reserved

        name = identifier(wanted)
        options = (name + "_" * n if n < 2 else f"{name}_{n}" for n in count())
        if name in ("part", "total", "result", "h"):
            options = (f"{name}{n}" for n in count(len(self.assignments) + 1))
        chosen = next(filter(is_free, options))
        self._taken.add(chosen)
        return chosen


def identifier(name: str) -> str:
    """`name` itself if Python allows it as a keyword argument, and otherwise one like it."""
    name = unicodedata.normalize("NFKC", name)
    if not name.isidentifier():
        name = re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_") or "x"
        name = f"x{name}" if name[0].isdigit() else name
    return f"{name}_" if keyword.iskeyword(name) or name == "__debug__" else name


def _path(operands: list[Axes], kept: Axes) -> list[object]:
    """Always contract the pair with the fewest axes. NumPy would search for this on every call."""
    remaining = [set(axes) for axes in operands]

    def result(pair: tuple[int, int]) -> set[Index]:
        needed = set(kept).union(*(axes for n, axes in enumerate(remaining) if n not in pair))
        return (remaining[pair[0]] | remaining[pair[1]]) & needed

    def cost(pair: tuple[int, int]) -> tuple[int, ...]:
        domains = sum(isinstance(axis, DomainIndex) for axis in result(pair))
        return len(remaining[pair[0]] | remaining[pair[1]]), len(result(pair)), domains

    path: list[object] = ["einsum_path"]
    while remaining[1:]:
        pair = min(combinations(range(len(remaining)), 2), key=cost)
        remaining = [*(axes for n, axes in enumerate(remaining) if n not in pair), result(pair)]
        path.append(pair)
    return path
