"""The steps of a derivation: each rule that it used, stated in general, and then the result."""

from typing import Any

import sympy as sp

from ..calculus import geometry, pencil, rules
from ..calculus.chains import Chain, Factor, Role
from ..calculus.vectors import Combination, Direction
from ..calculus.words import equivalent
from ..calculus.workspace import Trail
from ..expressions.families import Slot
from ..expressions.indices import DomainIndex, PooledIndex, band, ell, j, k, k2
from ..expressions.tree import free_indices, outline
from ..model.atoms import Projector, SampleCovariance, SampleProjector, banded
from ..model.forms import Form, Inner, Inverse, Leaf, Plus, Product, Summed, layout_of
from ..model.options import Layout
from ..simplification.sums import to_expr
from .latex import Equation, block, defined_under
from .scalars import PaperPrinter
from .steps import Step

_MAX_SHOWN = 6
_COLLECT = rules.Rule(
    "Apply the operators from right to left, and collect", "the Gram representation of Lemma 9"
)
_RESULT = rules.Rule("The limit in probability", "the steps above")


def steps_of(form: sp.Expr, result: sp.Expr, trail: Trail) -> list[Step]:
    layout = layout_of(form)
    blocks: dict[rules.Rule, list[Equation]] = {}
    if layout is not None:
        for rule in (rule for rule in rules.RULES if rule in trail.rules):
            blocks[rule] = _statements(rule, list(trail.rules[rule]), layout)
        blocks[_COLLECT] = _collected(form, trail)
    blocks[_RESULT] = [(form, result)]
    sides = [side for group in blocks.values() for equation in group for side in equation]
    printer, steps = PaperPrinter(*sides), []
    for rule, equations in blocks.items():
        relation = "=" if rule is rules.EXPAND else r"\simeq"
        names = defined_under(*sides) if rule is _RESULT else []
        lines = block(printer, equations, relation, names)
        steps.append(Step(rule.statement, rule.source, tuple(lines)))
    return steps


def _statements(rule: rules.Rule, subjects: list[Any], layout: Layout) -> list[Equation]:
    general = layout if layout.K == 1 else layout.with_spikes(None)
    if rule is rules.EXPAND:
        forms = dict.fromkeys(_in_general(form, general) for form in subjects)
        return [(x, x.expansion()) for x in forms if not isinstance(x, Projector)]
    if rule is rules.PENCIL:
        pieces = dict.fromkeys(_with_plain_indices(piece) for piece in subjects)
        return [_equivalent(layout, piece) for piece in list(pieces)[:_MAX_SHOWN]]
    if rule is rules.OUTLIER:
        projector = _generic(SampleProjector, general, j, k)
        outlier = projector.covariance.sigma2 * projector.covariance.spike("theta", j)
        return [(_generic(SampleCovariance, general, j, k) @ projector, outlier * projector)]
    found: list[Equation] = []
    for kinds in sorted((sorted(pair, key=lambda x: x.text) for pair in subjects), key=str):
        x, y = _generic(kinds[0], general, j, k), _generic(kinds[-1], general, ell, k2)
        spread, based = geometry.limit_product(x, y)
        if value := geometry.over_bands(general, spread) + based:
            found.append((Inner(x, y), to_expr(value)))
    return found


def _generic(kind: type[Leaf], layout: Layout, spike: sp.Expr, domain: sp.Expr) -> Leaf:
    index = {
        Slot.SPIKE: spike,
        Slot.POOLED_SPIKE: PooledIndex.called("J" if spike == j else "J2"),
        Slot.DOMAIN: layout.domain(domain),
        Slot.COVARIANCE: layout.covariance_of(domain).label,
    }
    return kind(layout, *(index[slot] for slot in kind.slots))


def _in_general(form: Form, layout: Layout) -> Form:
    if isinstance(form, Inverse):
        return _in_general(form.args[0], layout).inv()
    return _generic(type(form), layout, j, k)


def _with_plain_indices(chain: Chain) -> Chain:
    symbols = sorted(frozenset().union(*(factor.symbols() for factor in chain)), key=outline)
    indices = [x for x in symbols if isinstance(x, DomainIndex)]
    letters = dict(zip(indices, DomainIndex.readable()))
    return tuple(factor.renamed(letters) for factor in chain)


def _equivalent(layout: Layout, chain: Chain) -> Equation:
    """What a word acts as; for several samples, what it acts as off the spikes."""
    word, shown = pencil.Pencil.of(layout, chain), Product(*(_operator(layout, x) for x in chain))
    if layout.has_matrices:
        return shown, banded(layout, pencil.resolvent(word, None))
    if len({label for factor in chain for label in factor.linear.labels}) <= 1:
        return shown, equivalent(word, band)
    probe = geometry.Probe(layout)
    return Inner(probe, shown @ probe), pencil.mean(pencil.resolvent(word, None))


def _operator(layout: Layout, factor: Factor) -> Form:
    weights, shift = factor.linear
    terms = [weight * SampleCovariance(layout, label) for label, weight in weights]
    terms += [banded(layout, shift)] if shift != 0 else []
    operator = Plus(*terms) if terms[1:] else terms[0]
    if factor.role is Role.PLAIN:
        return operator
    return operator.pinv() if factor.role is Role.PSEUDO_INVERSE else operator.inv()


def _vector(direction: Direction) -> Form:
    chain = [_operator(direction.leaf.layout, factor) for factor in direction.chain]
    return Product(*chain, direction.leaf) if chain else direction.leaf


def _combination(vector: Combination) -> Form | sp.Expr:
    parts = []
    for bound, direction, coefficient in vector:
        part, weight = _vector(direction), to_expr(coefficient)
        if band in free_indices(weight):  # it acts on the basic vector
            scaled = banded(part.layout, weight) @ direction.leaf
            part = part.xreplace({direction.leaf: scaled})
        else:
            part = weight * part
        for index, last in reversed(bound):
            part = Summed(part, index, last)
        parts.append(part)
    return Plus(*parts) if parts else sp.S.Zero


def _collected(form: sp.Expr, trail: Trail) -> list[Equation]:
    """The two sides of each inner product, and, if the form holds several, their limits."""
    found: dict[sp.Basic, sp.Basic] = {}
    for inner, (*vectors, value) in list(trail.products.items())[:_MAX_SHOWN]:
        for side, vector in zip(inner.args, vectors):
            if not isinstance(side, Leaf):
                found[side] = _combination(vector)
        if inner != form:
            found[inner] = to_expr(value)
    return list(found.items())
