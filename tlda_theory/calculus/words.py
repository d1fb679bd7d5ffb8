"""The limit of x' W y, for two basic vectors and a chain W of sample covariances and inverses.

For x' Q_1 Q_2 Q_1 Q_3 y, the chain first splits into Q_1 Q_2 Q_1 and Q_3, which share no sample.
Each piece then acts as the corner of its pencil's G. That is a number in each band, plus terms
along the spikes.

If x is a sample eigenvector and its sample occurs in W, they are not independent. Then P_hat is
the residue of (z - S)^-1 at the outlier, and z - S joins the pencil as one more block.
"""

from collections.abc import Iterator
from functools import lru_cache
from itertools import combinations
from math import prod

import sympy as sp

from ..expressions.indices import BASE_BAND, K, SpikeIndex, band
from ..expressions.tree import outline, rename
from ..model.atoms import (
    PooledDirection,
    Projector,
    SampleDirection,
    SharedSignal,
    SpikeDirection,
    spiked,
)
from ..model.forms import Form, Identity, Leaf, Plus
from ..model.options import Covariance
from ..refusal import Refusal
from ..simplification.monomials import same
from ..simplification.terms import ONE, ZERO, Terms
from ..simplification.tidy import compact
from . import geometry, pencil, rules
from .chains import Chain, Factor, Linear, Role, prepended
from .geometry import Pairing
from .pencil import Pencil
from .vectors import Combination, Direction
from .workspace import Workspace

MAX_ENTANGLED_FACTORS = 40

Pairs = frozenset[frozenset[sp.Expr]]
_ANY_SPIKE = SpikeIndex.called("spike")


def word_limit(space: Workspace, left: Direction, right: Direction) -> Pairing:
    chain = right.chain
    for factor in left.chain:
        chain = prepended(factor.transposed(), chain)
    _check_apart_from_pooled(left.leaf, chain, right.leaf)
    if not chain:
        _note_rule(space, left.leaf, right.leaf)
        return geometry.limit_product(left.leaf, right.leaf)
    to_a_spike = isinstance(left.leaf, SharedSignal) and isinstance(right.leaf, SpikeDirection)
    if to_a_spike and len(_samples_in(chain)) > 1:
        return word_limit(space, right, left)  # one linear system then serves all the spikes
    return _by_cases(space, left.leaf, chain, right.leaf, frozenset())


def _check_apart_from_pooled(x: Leaf, chain: Chain, y: Leaf) -> None:
    if not (isinstance(x, PooledDirection) or isinstance(y, PooledDirection)):
        return
    has_own = _samples_in(chain) or sample_of(x) is not None or sample_of(y) is not None
    if has_own and not (geometry.is_noise(x) or geometry.is_noise(y)):
        raise Refusal(
            "a pooled eigenvector beside one domain's S or P_hat has no rule, since both depend on "
            "that domain's rows. check_limit can simulate it against your own claim"
        )


def sample_of(leaf: Leaf) -> sp.Expr | None:
    return leaf.indices[-1] if isinstance(leaf, SampleDirection) else None


def _samples_in(chain: Chain) -> set[sp.Expr]:
    return {label for factor in chain for label in factor.linear.labels}


def _by_cases(space: Workspace, x: Leaf, chain: Chain, y: Leaf, distinct: Pairs) -> Pairing:
    """Symbolic indices can leave open whether two samples are one. Split on each such pair."""
    ends = (end.indices[-1] for end in (x, y) if isinstance(end, SampleDirection))
    samples = _samples_in(chain).union(ends)
    ordered = sorted(samples, key=lambda label: (label.is_Symbol and label != K, outline(label)))
    for kept, other in combinations(ordered, 2):
        if same(kept, other) != 0 and frozenset((kept, other)) not in distinct:
            break
    else:
        return _with_known_samples(space, x, chain, y)

    def merged(leaf: Leaf) -> Leaf:
        return leaf.at(leaf.spike, kept) if sample_of(leaf) == other else leaf

    apart = _by_cases(space, x, chain, y, distinct | {frozenset((kept, other))})
    as_one = tuple(part._replace(linear=part.linear.relabelled({other: kept})) for part in chain)
    still = frozenset(frozenset(kept if i == other else i for i in pair) for pair in distinct)
    together = _by_cases(space, merged(x), as_one, merged(y), still)
    return apart.plus(together.plus(apart.scaled(-ONE)).scaled(Terms.of(same(kept, other))))


def beside_own_eigenvector(
    x: Leaf, chain: Chain, y: Leaf
) -> tuple[list[tuple[Leaf, Factor]], Chain]:
    """The end factors of x' chain y that act on an eigenvector of their sample, and the rest."""
    absorbed: list[tuple[Leaf, Factor]] = []
    while chain and chain[0].is_function_of(sample_of(x)):
        absorbed, chain = [*absorbed, (x, chain[0])], chain[1:]
    while chain and chain[-1].is_function_of(sample_of(y)):
        absorbed, chain = [*absorbed, (y, chain[-1])], chain[:-1]
    return absorbed, chain


def _with_known_samples(space: Workspace, x: Leaf, chain: Chain, y: Leaf) -> Pairing:
    absorbed, chain = beside_own_eigenvector(x, chain, y)
    scale = prod((_at_outlier(space, *pair) for pair in absorbed), start=ONE)
    _note_rule(space, x, y)
    if not chain:
        return geometry.limit_product(x, y).scaled(scale)
    if space.layout.has_matrices:
        return geometry.around_matrix(x, _in_a_band(space, chain), y)

    spread = geometry.spread(x, y)
    if spread:
        spread = space.times(spread, Terms.of(_in_a_band(space, chain)))
    if geometry.is_noise(x) or geometry.is_noise(y):
        return Pairing.of(space.layout, spread, ZERO).scaled(scale)
    based = _along_spikes(space, x, chain, y)
    if fresh := geometry.fresh_part(x, y) if sample_of(x) == sample_of(y) else ZERO:
        based += fresh * Terms.of(_on_fresh_direction(space, x, chain))
    return Pairing.of(space.layout, spread, based).scaled(scale)


def _note_rule(space: Workspace, x: Leaf, y: Leaf) -> None:
    space.trail.used(geometry.rule_for(x, y), frozenset((type(x), type(y))))


def _at_outlier(space: Workspace, eigenvector: Leaf, factor: Factor) -> Terms:
    """Beside its own eigenvector, a function of S is that function of the eigenvalue, exactly."""
    space.trail.used(rules.OUTLIER)
    covariance = eigenvector.covariance
    outlier = covariance.sigma2 * covariance.spike("theta", eigenvector.spike)
    value = factor.linear.weight(covariance.label) * outlier + factor.linear.shift
    return Terms.of(value if factor.role is Role.PLAIN else space.reciprocal(value))


def _residue(eigenvector: Leaf) -> Factor:
    """The factor z - S, at the outlier."""
    covariance = eigenvector.covariance
    outlier = covariance.sigma2 * covariance.spike("theta", eigenvector.spike)
    return Factor(
        Linear.of({covariance.label: -sp.S.One}, outlier), Role.RESIDUE, eigenvector.spike
    )


def _independent_pieces(chain: Chain) -> Iterator[Chain]:
    """Cut the chain wherever no sample stands on both sides."""
    start = 0
    for end in range(1, len(chain) + 1):
        if _samples_in(chain[start:end]).isdisjoint(_samples_in(chain[end:])):
            if end - start > MAX_ENTANGLED_FACTORS:
                raise Refusal(
                    f"a word may hold at most {MAX_ENTANGLED_FACTORS} factors from the first "
                    "sample covariance S[k] to the last one of the same domain"
                )
            yield chain[start:end]
            start = end


def _in_a_band(space: Workspace, chain: Chain) -> sp.Expr:
    """What the chain acts as: a number in the band `band`, or a matrix."""
    pieces = list(_independent_pieces(chain))
    space.trail.used(rules.PENCIL, *pieces)
    return pencil.in_turn(*(pencil.resolvent(Pencil.of(space.layout, x), None) for x in pieces))


def _along_spikes(space: Workspace, x: Leaf, chain: Chain, y: Leaf) -> Terms:
    """x' W y, less the parts of x and y that are spread over the bands."""
    inside = _samples_in(chain)
    left, right = ((_residue(end),) if sample_of(end) in inside else () for end in (x, y))
    key = (left + chain + right, geometry.true_direction(y))
    if key not in space.images:
        image = Combination.of(key[1])
        for piece in list(_independent_pieces(key[0]))[::-1]:
            image = _through(space, piece, image).mapped(space.shortened)
        space.images[key] = image
    image = space.images[key]
    if isinstance(x, SharedSignal):
        image = image.without(x)
    found = space.inner(Combination.of(geometry.true_direction(x)), image)
    return Terms.of(geometry.kept_share(x, y)) * space.shortened(found)


def _on_fresh_direction(space: Workspace, eigenvector: Leaf, chain: Chain) -> sp.Expr:
    """f' W f / f'f, for the part f of a sample eigenvector that is orthogonal to the spikes."""
    layout, end = space.layout, _residue(eigenvector)
    if sample_of(eigenvector) in _samples_in(chain):
        # The corner of kappa is f' W f, up to a factor that is the same for every W.
        words = (Pencil.of(layout, (end, *word, end)) for word in (chain, ()))
        (with_chain,), (alone,) = (pencil.corner_system(word).vector for word in words)
        return compact(with_chain / alone)
    level = eigenvector.covariance.level
    profile = level / (eigenvector.covariance.outlier_source(eigenvector.spike) - level) ** 2
    return pencil.mean(profile * _in_a_band(space, chain)) / pencil.mean(profile)


def _through(space: Workspace, piece: Chain, vector: Combination) -> Combination:
    """A piece's equivalent on the base band, times `vector`."""
    has_residue = any(factor.role is Role.RESIDUE for factor in piece)
    space.trail.used(*((rules.RESIDUE,) if has_residue else (rules.PENCIL, piece)))
    word = Pencil.of(space.layout, piece)
    if len(_samples_in(piece)) <= 1 and not has_residue:
        return space.apply(equivalent(word), vector)

    # The true covariances do not commute along their spikes, so substitute back with operators.
    solved: dict[int, Combination] = {}
    for row in range(word.last, -1, -1):
        known = _off_diagonal(space, word, row, solved) if solved else vector
        is_residue = word.blocks[row].role is Role.RESIDUE  # the pole has picked v already
        image = known if is_residue else space.apply(equivalent(word.part(row, row)), known)
        solved[row] = image.mapped(space.shortened)
    return solved[0]


def _off_diagonal(
    space: Workspace, word: Pencil, row: int, solved: dict[int, Combination]
) -> Combination:
    """Minus the pencil's entries to the right of the diagonal, times the blocks solved so far."""
    parts = [space.scaled(Terms.of(-pencil.base_shift(word.part(row, row + 1))), solved[row + 1])]
    by_sample: dict[sp.Expr, list[Combination]] = {}
    for column, image in solved.items():
        entry = word.part(row, column)
        if entry.blocks[0].role is entry.blocks[-1].role is Role.RESIDUE:
            continue  # that entry is the fresh direction's part
        for label, kappa in pencil.kappas(entry).items():
            by_sample.setdefault(label, []).append(space.scaled(Terms.of(-kappa), image))
    for label, images in by_sample.items():
        total = Combination.add(images).mapped(space.shortened)
        parts.append(space.apply(_on_base_band(word.covariance(label)), total))
    return Combination.add(parts).mapped(space.shortened)


@lru_cache(maxsize=1 << 10)
def _on_base_band(covariance: Covariance) -> Form:
    shape = spiked(covariance, Projector, sp.S.One, lambda j: covariance.spike("lam", j))
    return covariance.sigma2 * shape


@lru_cache(maxsize=1 << 10)
def equivalent(word: Pencil, bulk_at: sp.Expr = BASE_BAND) -> Form:
    """The operator that a word in one sample, or a single block, acts as on the base band."""
    layout, labels = word.layout, word.labels
    if len(labels) > 1:
        kappas = pencil.kappas(word).items()
        terms = (kappa * _on_base_band(word.covariance(label)) for label, kappa in kappas)
        return Plus(Identity(layout) * pencil.base_shift(word), *terms).inv()
    bulk = pencil.resolvent(word, None)
    if not labels:
        return Identity(layout) * rename(bulk, {band: BASE_BAND})

    def excess(spike: sp.Expr) -> sp.Expr:
        along = pencil.resolvent(word, _ANY_SPIKE) - rename(bulk, {band: BASE_BAND})
        return rename(compact(along, "psi", r"\psi"), {_ANY_SPIKE: spike})

    return spiked(word.covariance(*labels), Projector, rename(bulk, {band: bulk_at}), excess)
