"""The one rule for any word in the sample covariances, on any bulk.

A word is the top right block of the inverse of a bidiagonal pencil A_0 + sum_k A_k (x) S_k:

    L1^-1 M L2^-1   is that of   [L1  -M]
                                 [0   L2]

Between vectors independent of the samples, and in traces, each A_k (x) S_k acts as
kappa_k (x) Sigma_k, where the small upper triangular matrices kappa_k solve

    kappa_k (I + gamma_k T_k A_k) = A_k,   T_k = mean of t_k G,   G = (A_0 + sum t_k kappa_k)^-1.

Here t_k is the eigenvalue of Sigma_k in a band. Only the diagonal entries are roots. An entry
above them solves a linear system in those nearer to the diagonal, and depends only on the part of
the word that lies between its row and its column. So each function below gives the corner entry of
a pencil from those of its parts.

The Sigma_k need not commute. For matrices t_k is Sigma_k itself and a mean is a trace over p, so
every product below keeps the order of its factors.

For S^2 the diagonal blocks are I, I, I and the links are S, S. Each link's kappa is -1, the
corner's is -gamma sigma^2, and the corner of G is t^2 + gamma sigma^2 t.

The pseudo-inverse is the limit of Q S Q as the ridge in Q vanishes. For a singular S, scale that
pair of blocks by powers of the ridge. In the limit the I in kappa's equation becomes
[[0, 1], [0, 0]] on the pair, and the ridge becomes 1; for a regular S these are [[1, 1], [0, 1]]
and 0. The indicator `wide` chooses between them.
"""

from functools import lru_cache
from typing import NamedTuple, TypeAlias

import sympy as sp

from ..expressions.indices import BASE_BAND, N_BANDS, BandIndex, band
from ..expressions.linear import solution
from ..expressions.matrices import Pinv, Rank, brief_matrix, is_matrix, mean_trace, multiplied_out
from ..expressions.matrix_root import MatrixKappa, named_resolvent
from ..expressions.roots import Kappa, RidgeKappa, Root
from ..expressions.tree import rename, summed, symbols_in
from ..model import parameters
from ..model.options import Covariance, Layout
from ..simplification.tidy import compact
from .chains import Chain, Factor, Linear, Role

BySample = dict[sp.Expr, sp.Expr]
Place: TypeAlias = sp.Expr | None
"""Where an eigenvalue of Sigma is taken: along a spike, or, for None, in the band `band`."""

_IDENTITY = Factor(Linear((), sp.S.One), Role.INVERSE)
_SUMMED_BAND = BandIndex.called("s", summed=True)
_remembered = lru_cache(maxsize=1 << 14)


class Link(NamedTuple):
    """What stands between two diagonal blocks."""

    linear: Linear = _IDENTITY.linear
    joins_pair: bool = False
    """Whether the two blocks are those of one pseudo-inverse."""


class Pencil(NamedTuple):
    layout: Layout
    blocks: Chain
    links: tuple[Link, ...]

    @staticmethod
    def of(layout: Layout, chain: Chain) -> "Pencil":
        """An inverted factor is a block, and a plain one a link. Identities fill the gaps."""
        blocks: list[Factor] = []
        links: list[Link] = []

        def add_block(block: Factor) -> None:
            if len(links) < len(blocks):
                links.append(Link())
            blocks.append(block)

        for factor in chain:
            if factor.role is Role.PLAIN:
                if len(links) == len(blocks) or blocks[-1].role is Role.PSEUDO_INVERSE:
                    add_block(_IDENTITY)
                links.append(Link(factor.linear))
            elif factor.role is Role.PSEUDO_INVERSE:
                if blocks and len(links) == len(blocks):  # the scaling allows no sample beside it
                    add_block(_IDENTITY)
                add_block(factor)
                links.append(Link(Linear(), joins_pair=True))
                add_block(factor)
            else:
                add_block(factor)
        if len(links) == len(blocks):
            add_block(_IDENTITY)
        return Pencil(layout, tuple(blocks), tuple(links))

    @property
    def last(self) -> int:
        return len(self.blocks) - 1

    def part(self, first: int, last: int) -> "Pencil":
        return Pencil(self.layout, self.blocks[first : last + 1], self.links[first:last])

    @property
    def labels(self) -> set[sp.Expr]:
        linears = [*(block.linear for block in self.blocks), *(link.linear for link in self.links)]
        return {label for linear in linears for label in linear.labels}

    def covariance(self, label: sp.Expr) -> Covariance:
        return Covariance(self.layout, label)


def root_of(layout: Layout, block: Factor) -> sp.Expr:
    """The first of the roots kappa of a block that is inverted."""
    is_pseudo = block.role is Role.PSEUDO_INVERSE
    columns = [_shift(block), block.detail if is_pseudo else 0]
    for label, weight in block.linear.weights:
        covariance = Covariance(layout, label)
        columns += [covariance.gamma, weight * eigenvalue(covariance, None)]
    if layout.has_matrices:
        shift, _, gamma, scale, *others = columns
        if shift != 0 or others:
            return MatrixKappa(1, *columns)
        return 1 - gamma * (Rank(scale) if block.detail == 1 else 1)
    count, share = (N_BANDS, parameters.share(band)) if layout.bulk == "general" else (1, 1)
    bound = (rename(sp.sympify(column), {band: _SUMMED_BAND}) for column in (share, *columns))
    is_ridge = all(x.is_positive for x in (_shift(block), *dict(block.linear.weights).values()))
    return (RidgeKappa if is_ridge else Kappa)(1, _SUMMED_BAND, count, *bound)


def _shift(block: Factor) -> sp.Expr:
    return block.detail if block.role is Role.PSEUDO_INVERSE else block.linear.shift


@_remembered
def _ratios(layout: Layout, block: Factor) -> BySample:
    """kappa_k over the weight of S_k, on the diagonal."""
    if not block.linear.weights:
        return {}
    if block.role is Role.RESIDUE:  # from the change of variable z = kappa zeta
        covariance = Covariance(layout, *block.linear.labels)
        outlier = covariance.spike("theta", block.detail)
        return {covariance.label: outlier / covariance.outlier_source(block.detail)}
    root = root_of(layout, block)
    return dict(zip(block.linear.labels, root.all_named() if isinstance(root, Root) else [root]))


def eigenvalue(covariance: Covariance, place: Place) -> sp.Expr:
    over_noise = covariance.level if place is None else 1 + covariance.spike("lam", place)
    return covariance.sigma2 * over_noise


def mean(function: sp.Expr) -> sp.Expr:
    """The integral of a function of the band against the spectral distribution."""
    if is_matrix(function):
        return mean_trace(function)
    if band not in symbols_in(function):
        return function
    varying = [x for x in sp.Mul.make_args(function) if band in symbols_in(x)]
    constant = [x for x in sp.Mul.make_args(function) if band not in symbols_in(x)]
    summand = rename(sp.Mul(parameters.share(band), *varying), {band: _SUMMED_BAND})
    return sp.Mul(*constant, compact(summed(summand, ((_SUMMED_BAND, N_BANDS),)), "T"))


@_remembered
def kappas(pencil: Pencil) -> BySample:
    """The corner entry of each kappa_k that has one."""
    if not pencil.last:
        (block,) = pencil.blocks
        ratios = _ratios(pencil.layout, block)
        return {label: weight * ratios[label] for label, weight in block.linear.weights}
    system = corner_system(pencil)
    found = system.explicit
    if system.labels:
        unknowns = solution(sp.Matrix(system.matrix), sp.Matrix(system.vector), "nu")
        found = found | dict(zip(system.labels, unknowns))
    return {label: _signed(value, "nu", r"\nu") for label, value in found.items() if value != 0}


def _signed(value: sp.Expr, label: str, latex: str) -> sp.Expr:
    """A name for the positive one of value and -value."""
    if value.could_extract_minus_sign():
        return -compact(-value, label, latex)
    return compact(value, label, latex)


class CornerSystem(NamedTuple):
    """The corner entries of the kappa_k. Those of the samples in both end blocks are coupled."""

    explicit: BySample
    labels: list[sp.Expr]
    matrix: list[list[sp.Expr]]
    vector: list[sp.Expr]


@_remembered
def corner_system(pencil: Pencil) -> CornerSystem:
    first, last = (kappas(pencil.part(end, end)) for end in (0, pencil.last))
    in_row = {*first, *pencil.links[0].linear.labels}
    in_column = dict.fromkeys((*last, *pencil.links[-1].linear.labels))
    known = {label: _known_part(pencil, label) for label in in_column if label in in_row}
    coupled = [label for label in known if label in first and label in last]
    explicit = {label: value for label, value in known.items() if label not in coupled}
    if not coupled:
        return CornerSystem(explicit, [], [], [])

    # The rest of kappa_k's corner is -gamma_k kappa_k[first] T_k[corner] kappa_k[last].
    rest = _resolvent_from(pencil, explicit, None)
    left, right = (resolvent(pencil.part(end, end), None) for end in (0, pencil.last))
    t = {label: eigenvalue(pencil.covariance(label), None) for label in coupled}
    matrix, vector = [], []
    for row in coupled:
        feedback = pencil.covariance(row).gamma * first[row] * last[row]
        responses = (feedback * mean(t[row] * left * t[x] * right) for x in coupled)
        matrix.append([compact(int(x == row) - value) for x, value in zip(coupled, responses)])
        vector.append(known[row] - feedback * mean(t[row] * rest))
    return CornerSystem(explicit, coupled, matrix, vector)


def _known_part(pencil: Pencil, label: sp.Expr) -> sp.Expr:
    """The corner of kappa's equation, less the terms that hold a corner of kappa or of T."""
    last, link, block = pencil.last, pencil.links[-1], pencil.blocks[-1]
    row = [kappas(pencil.part(0, column)).get(label, sp.S.Zero) for column in range(last)]

    def kappa_times_T(column: int, inner: range) -> sp.Expr:
        present = (n for n in inner if row[n] != 0)
        return sp.Add(*(row[n] * _trace(pencil.part(n, column), label) for n in present))

    gamma, value = pencil.covariance(label).gamma, sp.S.Zero
    if link_weight := link.linear.weight(label):
        if last == 1:  # gamma kappa T - 1 by the root's own equation, in which nothing cancels
            value -= link_weight * _ratios(pencil.layout, pencil.blocks[0]).get(label, 1)
        else:
            value += link_weight * gamma * kappa_times_T(last - 1, range(last))
    if block_weight := block.linear.weight(label):
        value -= block_weight * gamma * kappa_times_T(last, range(1, last))
        value -= row[-1] if link.joins_pair else 0
    return value * _ratios(pencil.layout, block).get(label, 1)


@_remembered
def _trace(pencil: Pencil, label: sp.Expr) -> sp.Expr:
    """The corner of T_k."""
    return mean(eigenvalue(pencil.covariance(label), None) * resolvent(pencil, None))


@_remembered
def resolvent(pencil: Pencil, place: Place) -> sp.Expr:
    """The corner of G: what the word acts as in a band, or along a spike of its only sample."""
    if pencil.last:
        value = _resolvent_from(pencil, kappas(pencil), place)
    elif is_matrix(operator := inverted(pencil, place)):
        return _inverse_matrix(operator, *pencil.blocks)
    else:
        value = 1 / operator
    if is_matrix(value):
        return brief_matrix(value)
    label = "chi" if place is not None else "omega" if pencil.last else "phi"
    return compact(value, label, "\\varphi" if label == "phi" else f"\\{label}")


def _inverse_matrix(operator: sp.Expr, block: Factor) -> sp.Expr:
    may_be_singular = block.detail != (1 if block.role is Role.PSEUDO_INVERSE else 0)
    value = Pinv(operator) if may_be_singular else 1 / operator
    owner = block.linear.labels if len(block.linear.labels) == 1 else ()
    return named_resolvent(value, owner) if operator.is_Add else value


def in_turn(*factors: sp.Expr) -> sp.Expr:
    """The product of what independent pieces of a word act as. Matrices never make it long."""
    product = sp.S.One
    for factor in factors:
        product = (brief_matrix(product) if is_matrix(product) else product) * factor
        product = multiplied_out(product)
    return product


def inverted(block: Pencil, place: Place) -> sp.Expr:
    """What the operator that a single block inverts acts as."""
    return _acting_as(block, _shift(block.blocks[0]), kappas(block), place)


def _acting_as(pencil: Pencil, shift: sp.Expr, weights: BySample, place: Place) -> sp.Expr:
    """shift + sum_k weight_k Sigma_k, at one place."""
    own = shift if place is None else rename(shift, {band: BASE_BAND})
    terms = (x * eigenvalue(pencil.covariance(label), place) for label, x in weights.items())
    return sp.Add(own, *terms)


def base_shift(pencil: Pencil) -> sp.Expr:
    """The corner of A_0, in the base band."""
    shift = _corner_shift(pencil) if pencil.last else _shift(pencil.blocks[0])
    return rename(shift, {band: BASE_BAND})


def _corner_shift(pencil: Pencil) -> sp.Expr:
    return -pencil.links[0].linear.shift if pencil.last == 1 else sp.S.Zero


def _resolvent_from(pencil: Pencil, corner: BySample, place: Place) -> sp.Expr:
    """The corner of G by back substitution, for these corner entries of the kappa_k."""
    terms = []
    for column in range(1, pencil.last + 1):
        head = pencil.part(0, column)
        weights = corner if column == pencil.last else kappas(head)
        if (entry := _acting_as(head, _corner_shift(head), weights, place)) != 0:
            terms.append(-entry * resolvent(pencil.part(column, pencil.last), place))
    return resolvent(pencil.part(0, 0), place) * sp.Add(*terms)
