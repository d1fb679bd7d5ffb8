"""A resolvent's kappa, for covariances that are any matrices."""

from typing import Any

import sympy as sp
from sympy.printing.printer import Printer

from .matrices import Pinv, is_matrix, mean_trace
from .named import Named, subscripted_name
from .roots import Root


class MatrixKappa(Root):
    """(position, shift, wide, gamma_1, scale_1, gamma_2, scale_2, ...), as the columns of `Kappa`.

    Each scale is a covariance times the weight of its sample, and the shift may be a matrix too.
    """

    routine, label, letter = "matrix_roots", "kappa", r"\kappa"
    variables = ()
    n_bands = sp.S.One

    @property
    def columns(self) -> tuple[sp.Expr, ...]:
        return self.args[1:]

    @property
    def count(self) -> int:
        return len(self.columns) // 2 - 1

    def owner(self, position: int) -> tuple[sp.Expr, ...]:
        return tuple(getattr(self.columns[2 * position], "indices", ()))

    def _parts(self, unknowns: list[sp.Expr]) -> tuple[sp.Expr, list[tuple[sp.Expr, ...]]]:
        """The resolvent, and each sample's kappa, gamma and scale."""
        shift, wide, *samples = self.columns
        each = list(zip(unknowns, samples[::2], samples[1::2]))
        operator = shift + sum(x * scale for x, _, scale in each)
        if shift == wide != 1:
            return Pinv(operator), each
        if not all(isinstance(x, Named) for x in unknowns):
            return 1 / operator, each
        return named_resolvent(1 / operator, () if each[1:] else self.owner(1)), each

    def equations(self, unknowns: list[sp.Expr]) -> list[tuple[sp.Expr, sp.Expr]]:
        (resolvent, each), wide = self._parts(unknowns), self.columns[1]
        return [
            ((1 - wide) * x + gamma * x * mean_trace(scale * resolvent), sp.S.One)
            for x, gamma, scale in each
        ]

    def branch(self, unknowns: list[sp.Expr]) -> sp.Basic:
        if all(map(is_semidefinite, (self.columns[0], *self.columns[3::2]))):
            return sp.And(*(sp.Gt(x, 0, evaluate=False) for x in unknowns))
        G, each = self._parts(unknowns)
        slopes = [
            [gamma * x**2 * mean_trace(scale * G * other * G) for *_, other in each]
            for x, gamma, scale in each
        ]
        radius = sp.Function("radius")(sp.ImmutableMatrix(slopes)) if each[1:] else slopes[0][0]
        return sp.Lt(radius, 1, evaluate=False)

    def _code(self, printer: Printer, *unused: Any, **settings: Any) -> str:
        raise NotImplementedError(f"SymPy has no code for {self}; use to_numpy or to_source")

    _pythoncode = _numpycode = _lambdacode = _code


def named_resolvent(resolvent: sp.Expr, owner: tuple[sp.Expr, ...]) -> sp.Expr:
    """G, with its domain as a subscript if it has just one."""
    return subscripted_name("G", resolvent, r"\mathbf{G}", *owner)


def is_semidefinite(matrix: sp.Expr) -> bool:
    """Whether it plainly is: a sum of covariances and their powers, with no negative weight."""
    if not is_matrix(matrix):
        return bool(matrix.is_nonnegative)
    if matrix.is_Add or matrix.is_Mul:
        is_product = matrix.is_Mul and sum(map(is_matrix, matrix.args)) > 1
        return not is_product and all(map(is_semidefinite, matrix.args))
    is_function = matrix.is_Pow or isinstance(matrix, Pinv | sp.Sum)
    return is_semidefinite(matrix.args[0]) if is_function else isinstance(matrix, sp.Indexed)
