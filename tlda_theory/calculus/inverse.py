"""Inverses of sums: sample covariances and a diagonal operator, plus terms of low rank.

For (S_1 + 2 Sigma_2)^-1, the part of full rank is B = S_1 + 2 sigma_2^2 I. Its inverse is one
factor of a chain. The spikes of Sigma_2 are terms of rank one, which Woodbury's identity adds:

    (B + U V')^-1 (y + U c) = B^-1 y - B^-1 U z,    where    (I + V' B^-1 U) z = V' B^-1 y - c.

Any c is right. Taking into it what a vector has along the spikes saves their inner products.
"""

from collections.abc import Callable
from functools import partial

import sympy as sp

from ..expressions.conditions import Invertible
from ..expressions.functions import Indicator
from ..expressions.indices import BASE_BAND, SpikeIndex, band
from ..expressions.linear import by_cramer, solution
from ..expressions.matrices import Pinv, Rank, is_matrix, mean_trace
from ..expressions.matrix_root import is_semidefinite
from ..expressions.named import brief, may_be_complex
from ..expressions.roots import Root
from ..expressions.tree import is_random, nodes, rename, summed, symbols_in, with_readable_indices
from ..model.atoms import (
    Projector,
    SampleColumn,
    SampleProjector,
    SampleRow,
    SpikeDirection,
    banded,
    spiked,
)
from ..model.forms import Form, Inverse, Leaf, Plus, Product, PseudoInverse, Scaled, total
from ..model.options import Covariance, Layout
from ..refusal import Refusal
from ..simplification.monomials import same
from ..simplification.sums import opaque
from ..simplification.terms import ZERO, Terms
from . import pencil, rules
from .chains import Factor, Linear, Role, diagonal
from .geometry import Probe
from .low_rank import RankOne, no_pseudo_inverse, rank_ones, regular_part
from .vectors import Combination
from .words import equivalent
from .workspace import Workspace

Action = Callable[[Combination], Combination]


def inverse_action(space: Workspace, inverse: Inverse) -> Action:
    """The map y -> inverse y."""
    (operator,) = inverse.args
    match operator:
        case Inverse():
            return partial(space.apply, operator.args[0])
        case Scaled():
            return partial(space.apply, operator.args[1].inv() / operator.args[0])
        case Product():
            return partial(space.apply, Product(*(part.inv() for part in reversed(operator.args))))

    full = regular_part(inverse)
    linear, updates = _as_linear(space, inverse, full), list(rank_ones(operator))
    base: Action
    if linear is None:
        base = partial(space.apply, _made_linear(space, inverse, full))
    elif linear.weights:
        base = _resolvent(space, inverse, linear)
    elif linear.shift == 0:
        raise Refusal(f"{inverse}: the operator has finite rank, so it is singular")
    elif is_matrix(linear.shift):
        _require_full_rank(space, inverse, linear.shift)
        base = partial(_under, space, 1 / linear.shift, None)
    elif projector := _common_projector(updates, linear.shift):
        return partial(space.apply, _diagonal_inverse(space, linear.shift, projector, updates))
    else:
        base = partial(_under, space, space.reciprocal(linear.shift), None)
    return _woodbury(space, inverse, base, updates) if updates else base


def pseudo_inverse_action(space: Workspace, pseudo: PseudoInverse) -> Action:
    """The map y -> pseudo y."""
    (operator,) = pseudo.args
    linear = None if any(rank_ones(operator)) else _as_linear(space, pseudo, operator)
    if linear is None or not all(weight.is_positive for _, weight in linear.weights):
        raise Refusal(no_pseudo_inverse(pseudo))
    for term in (x for x in nodes(operator) if isinstance(x, Scaled) and is_random(x.args[0])):
        space.require_nonzero(  # a term that vanishes only in the limit changes the rank
            opaque(space.scalar(term.args[0])), pseudo, Invertible, is_divided_by=False
        )
    is_definite = is_matrix(linear.shift) and is_semidefinite(linear.shift)
    if is_definite and not linear.weights:
        return partial(_under, space, Pinv(linear.shift), None)
    if linear.shift.is_positive or is_definite:
        return partial(space.apply, operator.inv())
    if linear.shift != 0 or not linear.weights:
        raise Refusal(no_pseudo_inverse(pseudo))
    scale, linear = _normalised(linear)
    ratio = _pooled_ratio(space, linear) * Rank(_covariances_in(space, linear))
    space.require(sp.Ne(ratio, 1), Invertible, pseudo, denominator=1 - ratio)
    wide = Indicator(ratio > 1)
    if isinstance(wide, Indicator):
        space.trail.regimes[wide] = set(linear.labels)
    if space.regimes.get(wide) == 0:
        factor = Factor(linear, Role.INVERSE, sp.Integer(space.layout.has_matrices))
    else:
        factor = Factor(linear, Role.PSEUDO_INVERSE, sp.sympify(space.regimes.get(wide, wide)))
    return partial(_under, space, scale, factor)


def _under(
    space: Workspace, scale: sp.Expr, factor: Factor | None, vector: Combination
) -> Combination:
    """`scale`, which may depend on the band or be a matrix, times `factor` times `vector`."""
    vector = vector.under(factor) if factor else vector
    if band in symbols_in(scale) or is_matrix(scale):
        return vector.under(diagonal(scale))
    return space.scaled(Terms.of(scale), vector)


def _as_linear(space: Workspace, subject: Form, full: Form) -> Linear | None:
    """An operator of full rank as sum_k weight_k S_k + shift, if it is one."""
    probe = Probe(space.layout)
    weights: dict[sp.Expr, sp.Expr] = {}
    image = space.apply(full, Combination.of(probe))
    shift = opaque(image.coefficient(probe))
    for bound, (_, chain), coefficient in image.without(probe):
        if len(chain) == 1 and chain[0].is_diagonal:
            shift += summed(
                *with_readable_indices(opaque(coefficient) * chain[0].linear.shift, bound)
            )
            continue
        if len(chain) > 1 or chain[0].role is not Role.PLAIN or coefficient.has(band):
            return None
        if bound or (weights and space.layout.spikes is None):
            raise Refusal(
                f"{subject} needs a root for each sample, and a linear system whose size is "
                f"symbolic. {_give_counts(space.layout)}"
            )
        weights[chain[0].linear.labels[0]] = opaque(coefficient)
    return Linear.of(weights, shift)


def _give_counts(layout: Layout) -> str:
    if layout.has_matrices:
        return 'Give the model its number of domains, as in Model(spikes=(0, 0, 0), bulk="matrix")'
    counts = (2, 2, 2) if layout.pool else (2, 2, 3)
    return f"Give the model its spike counts, as in Model(spikes={counts})"


def _made_linear(space: Workspace, subject: Form, full: Form) -> Form:
    """The inverse of `full`, by that of an operator which is linear in the samples.

    (X^-1 + Y)^-1 = (I + X Y)^-1 X, (X^-1 + Z^-1)^-1 = Z (X + Z)^-1 X, and for matrices A and B,
    (A S B + Y)^-1 = B^-1 (S + A^-1 Y B^-1)^-1 A^-1.
    """
    if space.layout.has_matrices and (found := _out_of_its_frame(space, full)) is not None:
        return found

    def undone(term: Form) -> Form | None:
        if isinstance(term, Scaled) and (inner := undone(term.args[1])) is not None:
            return inner / term.args[0]
        return term.args[0] if isinstance(term, Inverse) else None

    terms = full.args if isinstance(full, Plus) else ()
    inverted = [inner for term in terms if (inner := undone(term)) is not None]
    others = [term for term in terms if undone(term) is None]
    if len(inverted) == 2 and not others:
        X, Z = inverted
        return Z @ (X + Z).inv() @ X
    if len(inverted) == 1:
        (X,) = inverted
        inner = Plus(X**0, *(X @ Y for Y in others))
        if _as_linear(space, subject, inner) is not None:
            return inner.inv() @ X
        if space.layout.has_matrices and (found := _out_of_its_frame(space, inner)) is not None:
            return found @ X
    raise Refusal(
        f"{subject}: a product of sample covariances inside the inverse of a sum has no rule, "
        "since its pencil is not triangular. check_limit can simulate it against your own claim"
    )


def _out_of_its_frame(space: Workspace, full: Form) -> Form | None:
    """The inverse, if all samples in `full` stand between the same two matrices."""
    image = space.apply(full, Combination.of(Probe(space.layout)))
    frames = set()
    for _, (_, chain), _ in image:
        places = [n for n, factor in enumerate(chain) if not factor.is_diagonal]
        if places[1:] or any(chain[n].role is not Role.PLAIN for n in places):
            return None
        frames |= {(chain[:n], chain[n + 1 :]) for n in places}
    if len(frames) != 1:
        return None
    sides = (side[0].linear.shift if side else sp.S.One for side in frames.pop())
    A, B = (banded(space.layout, side).inv() for side in sides)
    return B @ Plus(A @ full @ B).inv() @ A


def _covariances_in(space: Workspace, linear: Linear) -> sp.Expr:
    """A matrix with the range of a sum of samples that have many rows."""
    labels = linear.labels if space.layout.has_matrices else ()
    return sp.Add(*(Covariance(space.layout, label).level for label in labels)) if labels else 1


def _require_full_rank(space: Workspace, subject: Form, matrix: sp.Expr) -> None:
    space.require(sp.Eq(Rank(matrix), 1), Invertible, subject)


def _pooled_ratio(space: Workspace, linear: Linear) -> sp.Expr:
    """p over the number of rows in all the samples of a sum."""
    return 1 / sp.Add(*(1 / Covariance(space.layout, label).gamma for label in linear.labels))


def _normalised(linear: Linear) -> tuple[sp.Expr, Linear]:
    """Without the factor that all weights share, so that c S + c rho has the root of S + rho."""
    factors = (set(sp.Mul.make_args(weight)) for _, weight in linear.weights)
    common = sp.Mul(*set.intersection(*factors))
    if not common.is_nonzero:
        return sp.S.One, linear
    weights = {label: weight / common for label, weight in linear.weights}
    return 1 / common, Linear.of(weights, linear.shift / common)


def _resolvent(space: Workspace, inverse: Inverse, linear: Linear) -> Action:
    (_, weight), *others = linear.weights
    scale, linear = _normalised(linear)
    factor = Factor(linear, Role.INVERSE)
    weights = [weight for _, weight in linear.weights]
    root = pencil.root_of(space.layout, factor)
    if linear.shift == 0 and all(weight.is_positive for weight in weights):
        space.require(_pooled_ratio(space, linear) < 1, Invertible, inverse)
        _require_full_rank(space, inverse, _covariances_in(space, linear))
        if (
            others and space.layout.has_matrices
        ):  # their ranges may hide too few rows in one of them
            _require_existence(space, inverse, root.all_named()[0])
    elif not isinstance(root, Root):
        space.require(_pooled_ratio(space, linear) < 1, Invertible, inverse)
        _require_full_rank(space, inverse, _covariances_in(space, linear))
        space.require_nonzero(weight, inverse)
    elif not (linear.shift.is_positive and all(weight.is_nonnegative for weight in weights)):
        if root.closed_form is not None:
            space.require(root.is_regular, Invertible, inverse)
        else:
            _require_existence(space, inverse, root.all_named()[0])
            if not (others or linear.shift.is_nonzero or is_matrix(linear.shift)):
                has_ridge = sp.Ne(rename(linear.shift, {band: BASE_BAND}), 0)
                space.require(has_ridge | (_pooled_ratio(space, linear) < 1), Invertible, inverse)
        _require_no_outlier(space, inverse, pencil.Pencil.of(space.layout, (factor,)))
    return partial(_under, space, scale, factor)


def _require_no_outlier(space: Workspace, inverse: Inverse, block: pencil.Pencil) -> None:
    """An outlier at the pole makes the operator singular, even if no vector sees its spike."""
    if space.layout.has_matrices:
        _require_existence(space, inverse, mean_trace(pencil.resolvent(block, None)))
        return
    if len(block.labels) > 1:
        space.apply(equivalent(block), Combination())
        return
    for _, spike in block.covariance(*block.labels).spikes():
        space.require_nonzero(pencil.inverted(block, spike), inverse, Invertible)


def _require_existence(space: Workspace, subject: Form, number: sp.Expr) -> None:
    """A root or a solution is undefined where the operator is singular."""
    size = sp.Abs(number, evaluate=False) if may_be_complex(number) else number**2
    space.require(sp.Ge(size, 0, evaluate=False), Invertible, subject, denominator=sp.S.One)


def _common_projector(updates: list[RankOne], shift: sp.Expr) -> Leaf | None:
    """One of the terms' projectors, if they commute with each other and with `shift`."""
    found = []
    for bound, _, column, row in updates:
        if isinstance(column, SpikeDirection) and row == column:
            found.append(Projector(*column.args))
        elif isinstance(column, SampleColumn) and row == SampleRow(*column.args):
            found.append(SampleProjector(*column.args))
        else:
            return None
        if not symbols_in(column.indices[1]).isdisjoint(dict(bound)):
            return None
    if len({(type(projector), projector.indices[1]) for projector in found}) != 1:
        return None
    return found[0] if isinstance(found[0], Projector) or band not in symbols_in(shift) else None


def _diagonal_inverse(
    space: Workspace, shift: sp.Expr, projector: Leaf, updates: list[RankOne]
) -> Form:
    space.trail.used(rules.INVERT)
    spike, base = SpikeIndex.fresh(), rename(shift, {band: BASE_BAND})
    strength = Terms.add(
        (space.scalar(weight) * Terms.of(same(column.spike, spike))).summed(bound)
        for bound, weight, column, _ in updates
    )

    def excess(index: sp.Expr) -> sp.Expr:
        own = strength.renamed({spike: index})
        return -opaque(own) * space.reciprocal(opaque(Terms.of(base) + own)) / base

    return spiked(projector.covariance, type(projector), space.reciprocal(shift), excess)


def _columns_and_rows(inverse: Inverse, updates: list[RankOne]) -> dict[Form, Form]:
    """U and V. A sum of symbolic length must lie all in its column, or all in its row."""
    rows: dict[Form, Form] = {}
    for bound, weight, column, row in updates:
        in_row = symbols_in(column).isdisjoint(dict(bound))
        if not (in_row or symbols_in(row).isdisjoint(dict(bound))):
            raise Refusal(
                f"{inverse} solves a linear system whose size is symbolic. "
                f"{_give_counts(inverse.layout)}"
            )
        side = weight * (row if in_row else column)
        for index, last in reversed(bound):
            side = total(side, index, last)
        column, row = (column, side) if in_row else (side, row)
        rows[column] = rows[column] + row if column in rows else row
    return rows


def _as_one_factor(coefficient: Terms) -> Terms:
    return Terms.of(opaque(coefficient, longest=4))


def _woodbury(space: Workspace, inverse: Inverse, base: Action, updates: list[RankOne]) -> Action:
    space.trail.used(rules.INVERT)
    sides = _columns_and_rows(inverse, updates)
    space.expect(2 * len(sides) ** 2)  # for the system, and for the use of a solution
    columns = [base(space.vector(column)) for column in sides]
    rows = [space.vector(row) for row in sides.values()]
    is_small = len(rows) <= 2
    if not is_small:  # so that no entry of the system needs a name of its own
        columns, rows = ([x.mapped(_as_one_factor) for x in side] for side in (columns, rows))
    spikes = set() if is_small else {x for x in sides if isinstance(x, SpikeDirection)}
    system = sp.Matrix([[opaque(space.inner(row, x)) for x in columns] for row in rows])
    system += sp.eye(len(rows))
    if is_small:
        determinant = brief(by_cramer(system.tolist(), [])[1], longest=12)
        space.require_nonzero(determinant, inverse, Invertible)
    else:  # solving anything at all finds a singular system, even if the answer does not need it
        _require_existence(space, inverse, solution(system, sp.ones(len(rows), 1))[0])

    def action(vector: Combination) -> Combination:
        c = [vector.coefficient(x) if x in spikes else ZERO for x in sides]
        start = base(vector.without(*spikes))
        right = [opaque(space.inner(row, start) - own) for row, own in zip(rows, c)]
        if not any(entry != 0 for entry in right):
            return start
        if is_small:
            z = [top / determinant for top in by_cramer(system.tolist(), right)[0]]
        else:
            z = solution(system, sp.Matrix(right))
        corrections = map(space.scaled, (Terms.of(-entry) for entry in z), columns)
        return Combination.add([start, *corrections])

    return action
