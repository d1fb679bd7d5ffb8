"""What can be measured on a ladder: concrete forms, or a function of a draw."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import sympy as sp

from tlda_numeric.interface import Array, Draw
from tlda_theory import Phi
from tlda_theory.interface import Solve

from ..sampled.scalars import MEASURED, PARTS, arguments


@dataclass(frozen=True)
class Forms:
    """A quantity with a concrete form for each entry.

    `watched` are its denominators and the arguments of its functions. An argument of a function
    that has no pole counts as steady once its spread is small beside 1: its `least_scale`.
    """

    entries: tuple[sp.Expr, ...]
    watched: tuple[sp.Expr, ...]
    least_scales: tuple[float, ...]
    smooth: bool

    @classmethod
    def of(cls, entries: Sequence[sp.Expr]) -> "Forms":
        watched: dict[sp.Expr, float] = {}
        smooth = True
        for node in _functions_in(entries):
            if node.is_Pow and node.exp.is_positive and node.exp.is_number:
                smooth &= bool(node.exp.is_Integer)  # a root has a corner at 0
            elif isinstance(node, sp.Abs | sp.Max | sp.Min):
                smooth = False
            elif isinstance(node, sp.log) or (node.is_Pow and node.exp.is_number):
                watched[node.args[0]] = 0
            elif not (node.is_Add or node.is_Mul or isinstance(node, (Solve, *PARTS))):
                smooth &= isinstance(node, Phi | sp.exp)
                watched = dict.fromkeys(arguments(node), 1.0) | watched
        return cls(tuple(entries), tuple(watched), tuple(watched.values()), smooth)


@dataclass(frozen=True)
class Computed:
    """A quantity that `function` computes from a draw, with a row of entries a replication.

    `size` stands for the size of its terms. It is `smooth` if it has no corner, such as a clip.
    """

    function: Callable[[Draw], Array]
    size: float = 0.0
    smooth: bool = False


Measure = Forms | Computed


def _functions_in(forms: Sequence[sp.Expr]) -> list[sp.Expr]:
    """Every random scalar that is computed from others, also within a vector's coefficients."""
    is_random: dict[sp.Basic, bool] = {}

    def visit(node: sp.Basic) -> bool:
        if node not in is_random:
            parts = [visit(part) for part in node.args]
            is_random[node] = isinstance(node, MEASURED) or any(parts)
        return is_random[node]

    for form in forms:
        visit(form)
    return [
        node
        for node, random in is_random.items()
        if random and isinstance(node, sp.Expr) and not isinstance(node, (*MEASURED, sp.MatrixBase))
    ]
