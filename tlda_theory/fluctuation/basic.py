"""Each basic statistic to second order.

A sample eigenvector, as h = v_hat / sqrt(a), is

    h = sqrt(A / a) (v_j + the sum over other spikes l of tilt / (lambda_j - lambda_l) v_l) + f,

where A is its overlap in this sample, and the bulk part f is a fresh vector.
"""

from functools import lru_cache

import sympy as sp

from .. import spike
from ..calculus import geometry
from ..calculus.low_rank import rank_ones
from ..calculus.vectors import Combination
from ..calculus.workspace import Workspace
from ..expressions.named import name
from ..expressions.tree import outline, summed
from ..model.atoms import SampleRow, SpikeDirection
from ..model.forms import Inner, Leaf
from ..model.options import Covariance
from ..simplification.monomials import same
from ..simplification.terms import ONE, Terms
from . import resolvent
from . import spike as secular
from .fresh import BulkPart, is_gaussian, mean_square, shared_parts
from .jets import Jet
from .sources import (
    FreshAlong,
    FreshPair,
    Sampled,
    Secular,
    Source,
    Tilt,
    at_spike,
    whole,
)
from .statistics import BasicProduct, Outlier, Remainder, Statistic

_OUTLIER, _RATIO = sp.S.Zero, sp.S.One


def jet_of(statistic: Statistic, space: Workspace) -> Jet:
    """`space` gives the limits of inner products."""
    match statistic:
        case BasicProduct():
            return _product(*statistic.args)
        case Outlier():
            (h,) = statistic.args
            outlier = Jet(Terms.of(h.covariance.spike("theta", h.spike)), *_secular(h, _OUTLIER))
            return outlier.scaled(Terms.of(h.covariance.sigma2))
        case Remainder():
            x, y, label, mode = statistic.args
            bias = Inner(x, resolvent.bias(Covariance(space.layout, label), mode) @ y)
            return Jet(noise=_noise(Sampled(*statistic.args)), bias=space.scalar(bias))
    return Jet(bias=ONE)  # 1 / p


def _noise(*sources: Source) -> Combination:
    return Combination.add(map(Combination.of, sources))


@lru_cache(maxsize=1 << 12)
def _product(x: Leaf, y: Leaf) -> Jet:
    if isinstance(y, SampleRow) and not isinstance(x, SampleRow):
        x, y = y, x
    if isinstance(x, SampleRow):
        return _of_eigenvectors(x, y) if isinstance(y, SampleRow) else _of_eigenvector(x, y)
    if not (is_gaussian(x) and is_gaussian(y)):
        return Jet(noise=_noise(FreshAlong(*((x, y) if is_gaussian(x) else (y, x)))))
    finite_parts = (
        size * Terms.of(summed(term.weight, term.bound))
        for size, shape in shared_parts(x, y)
        for term in rank_ones(shape)
    )
    return Jet(mean_square(x, y), _noise(FreshPair(*_in_order(x, y))), Terms.add(finite_parts))


def _in_order(x: Leaf, y: Leaf) -> list[Leaf]:
    return sorted((x, y), key=outline)


def _of_eigenvector(h: Leaf, y: Leaf) -> Jet:
    f, v = BulkPart(*h.args), SpikeDirection(*h.args)
    if is_gaussian(y):
        return Jet(noise=_noise(FreshAlong(y, v), FreshPair(*_in_order(f, y))))
    is_own_spike = isinstance(y, SpikeDirection) and y.indices[1] == h.indices[1]
    in_bulk = Jet(noise=Combination() if is_own_spike else _noise(FreshAlong(f, y)))
    return Jet.add([_along_spikes(h, y), in_bulk])


def _of_eigenvectors(h: Leaf, h2: Leaf) -> Jet:
    """Two eigenvectors of one sample are orthogonal, exactly. Those of two are independent."""
    is_one_sample = Terms.of(same(h.indices[1], h2.indices[1]))
    exact = Jet(Terms.of(same(h.spike, h2.spike) / h.covariance.spike("a", h.spike)))
    if h.indices[1] == h2.indices[1]:
        return exact
    v, v2, f, f2 = (kind(*x.args) for kind in (SpikeDirection, BulkPart) for x in (h, h2))
    # Their spike parts are independent, so the product of their noises has no mean.
    spike_parts = [_along_spikes(h, v2), _along_spikes(h2, v)._replace(value=Terms())]
    in_bulk = _noise(FreshAlong(f, v2), FreshAlong(f2, v), FreshPair(*_in_order(f, f2)))
    apart = Jet.add([*spike_parts, Jet(noise=in_bulk)])
    return Jet.add([apart.scaled(ONE - is_one_sample), exact.scaled(is_one_sample)])


def _along_spikes(h: Leaf, fixed: Leaf) -> Jet:
    """The inner product of h's part along its covariance's spikes with a deterministic vector."""
    own = h.covariance

    def component(spike: sp.Expr) -> Terms:
        return geometry.limit_product(SpikeDirection(h.layout, spike, own.label), fixed).based

    # sqrt(A / a) is the ratio a / A to the power -1/2.
    noise, bias = _secular(h, _RATIO)
    variance = Secular(h, _RATIO).variance(_RATIO)
    half = Terms.of(-sp.S.Half)
    length = Jet(ONE, noise.mapped(half.__mul__), half * bias + Terms.of(sp.S(3) / 8) * variance)
    tilts = []
    for bound, other in own.spikes():
        weight = Terms.of(_over_gap(h, other)) * component(other)
        source = Tilt(h, SpikeDirection(h.layout, other, own.label))
        tilts.append(Jet(noise=Combination.of(source, weight).summed(bound)))
    return Jet.add([length.scaled(component(h.spike)), *tilts])


def _secular(h: Leaf, which: sp.Expr) -> tuple[Combination, Terms]:
    """The noise and the bias of an outlier, or of the ratio a / A."""
    own_bias, from_other = secular.expansion()[which]
    bias = whole(at_spike(own_bias, h), "B")
    for bound, other in h.covariance.spikes():
        bias += Terms.of(_unless_own(from_other, h, other, "B")).summed(bound)
    return _noise(Secular(h, which)), bias


def _over_gap(h: Leaf, other: sp.Expr) -> sp.Expr:
    return _unless_own(1 / (spike.lambda_j - secular.other_spike), h, other, "gap")


def _unless_own(formula: sp.Expr, h: Leaf, other: sp.Expr, label: str) -> sp.Expr:
    """A formula in another spike. It has a pole at h's own spike, where it is 0 instead."""
    is_own = same(h.spike, other)
    if is_own == 1:
        return sp.S.Zero
    value = at_spike(formula, h, other)
    if is_own != 0:
        value = sp.Piecewise(
            (0, sp.Eq(h.spike, other, evaluate=False)), (value, True), evaluate=False
        )
    return name(label, value, "G" if label == "gap" else label, minor=is_own == 0)
