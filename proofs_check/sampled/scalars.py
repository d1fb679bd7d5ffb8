"""Evaluate a scalar form, given the values of its inner products and traces."""

from collections.abc import Callable
from functools import cache, reduce

import numpy as np
import sympy as sp
from scipy.special import ndtr

from tlda_numeric.interface import Array, solve_matrices
from tlda_theory.interface import Solve, forms

MEASURED = (forms.Inner, forms.Trace, forms.Dimension)
"""The scalars that are read from a sample. All others are functions of them."""
PARTS = (sp.re, sp.im, sp.conjugate)
"""The functions of a complex scalar that are linear, and so as smooth and as large as it is."""


def value_of(
    expr: sp.Expr, measured: Callable[[sp.Expr], Array], known: dict[sp.Expr, Array]
) -> Array:
    """An array (reps,), or (1,) if all replications share it. It and its parts join `known`."""
    if expr not in known:
        if isinstance(expr, MEASURED):
            known[expr] = measured(expr)
        elif expr.is_number:
            known[expr] = np.array([complex(expr) if is_complex(expr) else float(expr)])
        else:
            known[expr] = function_of(expr, [value_of(x, measured, known) for x in arguments(expr)])
    return known[expr]


def is_complex(expr: sp.Basic) -> bool:
    """Whether a concrete form holds a number that is not real."""
    return expr.has(sp.I) or any(x.is_number and x.is_real is False for x in expr.atoms(sp.Pow))


def arguments(expr: sp.Expr) -> tuple[sp.Expr, ...]:
    """The scalars that `expr` is a function of."""
    if isinstance(expr, Solve):
        return (*expr.args[0], *expr.args[1])
    if isinstance(expr, sp.Piecewise):
        return tuple(sp.ordered(expr.atoms(*MEASURED)))
    return expr.args


def function_of(expr: sp.Expr, values: list[Array]) -> Array:
    """`expr`, with these values in place of its `arguments`."""
    if expr.is_Add or expr.is_Mul:
        return reduce(np.add if expr.is_Add else np.multiply, values)
    if expr.is_Pow:
        return values[0] ** values[1]
    if isinstance(expr, Solve):
        size = expr.args[0].rows
        entries = np.stack(np.broadcast_arrays(*values), axis=-1)
        matrix, vector = entries[:, :-size].reshape(-1, size, size), entries[:, -size:, None]
        return solve_matrices(matrix, vector)[:, int(expr.args[2]) - 1, 0]
    is_real = not any(map(np.iscomplexobj, values))
    symbols = sp.symbols(f"x:{len(values)}", real=is_real or None)
    if isinstance(expr, sp.Piecewise):
        template = expr.xreplace(dict(zip(arguments(expr), symbols)))
    else:
        template = expr.func(*symbols)
    found = _compiled(symbols, template)(*np.broadcast_arrays(*values))
    return np.broadcast_to(found, np.broadcast(*values).shape) * 1.0


@cache
def _compiled(symbols: tuple[sp.Symbol, ...], template: sp.Expr) -> Callable[..., Array]:
    return sp.lambdify(symbols, template, [{"Phi": ndtr}, "scipy", "numpy"])
