"""The best weights of a rule, from its signal u and its variance A: Corollaries 1 and 2.

They maximise u'w at w'Aw = 1. The Lagrangian u'w - w'Aw / 2 is stationary at A w = u, so they
are A^-1 u, up to scale.
"""

import sympy as sp

from ..expressions.conditions import provided, unguarded
from ..expressions.indices import DomainIndex, K, k
from ..expressions.linear import COLUMN, ROW, SolveOverDomains, by_cramer, solution
from ..expressions.named import Definition, brief, name
from ..expressions.tree import rename, size, summed
from ..model import parameters
from ..simplification.sums import to_expr
from ..simplification.terms import Terms

_FIRST, _SECOND = (DomainIndex.called(letter, summed=True) for letter in ("k", "k2"))
_LONGEST_TO_WRITE_OUT = 60


def weighted(entry: sp.Expr) -> sp.Expr:
    """u'w for an entry in k, or w'Aw for an entry in k and k2."""
    bound = dict(zip(entry.indices, (_FIRST, _SECOND)))
    summand = rename(entry, bound) * sp.Mul(*map(parameters.w, bound.values()))
    return summed(summand, tuple((index, K) for index in bound.values()))


def optimal_weights(u: Definition, A: Definition, letter: str = "w") -> sp.Expr:
    """For symbolic K, as an entry in k."""
    solved = SolveOverDomains(A(ROW, COLUMN), u(ROW), k, K, ROW, COLUMN)
    unscaled = Definition("x", (k,), solved)
    scale = sp.sqrt(summed(u(_SECOND) * unscaled(_SECOND), ((_SECOND, K),)))
    return Definition("w_star", (k,), unscaled(k) / scale, letter + "^{*}").entry


def optimal_weight_vector(u: sp.MatrixBase, A: sp.MatrixBase) -> sp.MatrixBase:
    """For a concrete model. One or two weights are written out."""
    guards = [guard for entry in (*u, *A) for guard in unguarded(entry)[1]]
    u, A = (side.applyfunc(lambda entry: unguarded(entry)[0]) for side in (u, A))
    if u.rows == 2 and size(A) <= _LONGEST_TO_WRITE_OUT:
        common = sp.Mul(*set.intersection(*(set(sp.Mul.make_args(entry)) for entry in A)))
        x, determinant = _for_two(u, A / common)
        determinant *= common
    else:
        u, A = (side.applyfunc(lambda entry: brief(entry, longest=12)) for side in (u, A))
        x, determinant = solution(A, u, "x"), sp.S.One
    scale = sp.sqrt(determinant * sum(a * b for a, b in zip(u, x)))
    scale = name("c", scale) if u.rows > 1 else scale
    return sp.ImmutableMatrix([provided(entry / scale, guards) for entry in x])


def _for_two(u: sp.MatrixBase, A: sp.MatrixBase) -> tuple[list[sp.Expr], sp.Expr]:
    """A^-1 u times the determinant, and the determinant. A is a constant plus a diagonal d."""
    shared = A[0, 1]
    d = [_shortest(A[n, n] - shared) for n in range(2)]
    tops, _ = by_cramer([[d[0] + shared, shared], [shared, d[1] + shared]], list(u))
    d = [brief(entry, "d", longest=2) for entry in d]
    grouped = (d[1 - n] * u[n] + shared * _shortest(u[n] - u[1 - n]) for n in range(2))
    x = [brief(min(_shortest(top), own, key=size), "x") for top, own in zip(tops, grouped)]
    return x, d[0] * d[1] + shared * (d[0] + d[1])


def _shortest(expr: sp.Expr) -> sp.Expr:
    return min(expr, to_expr(Terms.of(expr)), key=size)
