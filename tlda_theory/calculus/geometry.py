"""Inner products of the basic vectors, in the limit.

In the limit P_hat_j acts as g h', with h = v_j + f, f a fresh direction of squared norm
(1 - a_j)/a_j, and g = a_j h as in Lemma 9. Only g ever enters a vector, so no square root and no
1/a_j arises, and a sub-critical spike is the plain case a_j = 0.

An inner product has two parts. One is spread over the bands, as a deviation's squared norm is.
The other lies along the spikes, which are all in the base band.
"""

from functools import lru_cache
from math import prod
from typing import NamedTuple

import sympy as sp

from ..expressions.indices import N_BANDS, band
from ..expressions.matrices import bilinear, mean_trace
from ..expressions.tree import symbols_in
from ..model import parameters
from ..model.atoms import (
    Deviation,
    MeanNoise,
    PooledColumn,
    PooledDirection,
    SampleColumn,
    SampleDirection,
    SharedSignal,
    SpikeDirection,
)
from ..model.forms import Leaf, LeafVector
from ..model.options import Layout
from ..simplification.monomials import normal, same
from ..simplification.terms import ONE, ZERO, Terms
from . import rules


class Probe(LeafVector):
    """A uniformly random unit vector. On it, an operator shows its trace over p."""

    text, latex = "e", r"\boldsymbol{e}"


class Pairing(NamedTuple):
    """An inner product."""

    spread: Terms = ZERO
    """Its part in the band `band`. On a white bulk there is none: all is `based`."""
    based: Terms = ZERO

    @staticmethod
    def of(layout: Layout, spread: Terms, based: Terms) -> "Pairing":
        return Pairing(spread, based) if layout.bulk == "general" else Pairing(ZERO, spread + based)

    def scaled(self, factor: Terms) -> "Pairing":
        return Pairing(factor * self.spread, factor * self.based)

    def plus(self, other: "Pairing") -> "Pairing":
        return Pairing(self.spread + other.spread, self.based + other.based)


def is_noise(leaf: Leaf) -> bool:
    return isinstance(leaf, (Deviation, MeanNoise, Probe))


def rule_for(x: Leaf, y: Leaf) -> rules.Rule:
    if is_noise(x) or is_noise(y):
        return rules.NOISE
    if isinstance(x, PooledDirection) or isinstance(y, PooledDirection):
        return rules.POOLED
    is_sampled = isinstance(x, SampleDirection) or isinstance(y, SampleDirection)
    return rules.PROJECTOR if is_sampled else rules.DETERMINISTIC


@lru_cache(maxsize=1 << 16)
def limit_product(x: Leaf, y: Leaf) -> Pairing:
    """The limit of x'y."""
    if x.layout.has_matrices:
        return around_matrix(x, sp.S.One, y)
    if isinstance(x, PooledDirection) or isinstance(y, PooledDirection):
        return Pairing(ZERO, _with_pooled(x, y))
    if is_noise(x) or is_noise(y) or x == y == SharedSignal(x.layout):
        return Pairing.of(x.layout, spread(x, y), ZERO)
    along_spikes = Terms.of(kept_share(x, y)) * _aligned(x, y)
    return Pairing(ZERO, along_spikes + fresh_part(x, y))


def around_matrix(x: Leaf, matrix: sp.Expr, y: Leaf) -> Pairing:
    """The limit of x' matrix y, for a deterministic matrix. A noise reads its trace."""
    if not (is_noise(x) or is_noise(y)):
        left, right = (side.layout.family(side.name)(*side.indices) for side in (x, y))
        return Pairing(ZERO, Terms.of(bilinear(left, matrix, right)))
    if not (size := mean_square(x, y)):
        return Pairing()
    colour = x.covariance.level if isinstance(x, MeanNoise) else 1
    return Pairing(ZERO, size * Terms.of(mean_trace(colour * matrix)))


def _with_pooled(x: Leaf, y: Leaf) -> Terms:
    """A pooled h is its outlier's direction plus a fresh part, and two of them are orthogonal."""
    own, other = (x, y) if isinstance(x, PooledDirection) else (y, x)
    family, columns = own.layout.family, sum(isinstance(side, PooledColumn) for side in (x, y))
    a = family("a_pooled")(own.spike)
    if isinstance(other, PooledDirection):
        return Terms.of(same(own.spike, other.spike)) * Terms.of(a ** (columns - 1))
    if is_noise(other):
        return ZERO
    aligned = family("m_pooled" if isinstance(other, SharedSignal) else "R_pooled")
    return Terms.of(a**columns * aligned(own.spike, *other.indices))


@lru_cache(maxsize=1 << 16)
def spread(x: Leaf, y: Leaf) -> Terms:
    """The part of x'y in one band, for two vectors that are spread over the bands."""
    layout = x.layout
    is_general = layout.bulk == "general"
    if type(x) is not type(y) or not (is_noise(x) or isinstance(x, SharedSignal)):
        return ZERO
    if isinstance(x, SharedSignal):
        return Terms.of(parameters.signal(band) if is_general else layout.mu_norm2)
    share = Terms.of(parameters.share(band)) if is_general else ONE
    return (
        share * mean_square(x, y) * Terms.of(x.covariance.level if isinstance(x, MeanNoise) else 1)
    )


@lru_cache(maxsize=1 << 16)
def mean_square(x: Leaf, y: Leaf) -> Terms:
    """The limit of x'y on a white bulk, for two noises."""
    if type(x) is not type(y):
        return ZERO
    if isinstance(x, Probe):
        return ONE
    layout, (first,), (second,) = x.layout, x.indices, y.indices
    alpha2 = layout.family("alpha2")
    if isinstance(x, Deviation) and layout.deviations == "correlated":
        sizes = sp.sqrt(alpha2(first)) * sp.sqrt(alpha2(second))
        return Terms.of(layout.family("correlation")(first, second) * sizes)
    if isinstance(x, Deviation):
        return Terms.of(same(first, second)) * Terms.of(alpha2(first))
    ratio = parameters.class_ratio(x.sign, layout.options, first)
    return Terms.of(same(first, second)) * Terms.of(x.covariance.sigma2 * ratio)


def _aligned(x: Leaf, y: Leaf) -> Terms:
    """x'y with each sample direction replaced by its spike's."""
    spikes = [side.indices for side in (x, y) if not isinstance(side, SharedSignal)]
    if len(spikes) == 1:
        return Terms.of(x.layout.family("m")(*spikes[0]))
    (spike, owner), (other, other_owner) = spikes
    if owner == other_owner:
        return Terms.of(same(spike, other))
    return Terms.of(x.layout.family("R")(*spikes[0], *spikes[1]))


def kept_share(x: Leaf, y: Leaf) -> sp.Expr:
    """A factor a for each g."""
    columns = (side for side in (x, y) if isinstance(side, SampleColumn))
    return prod((side.covariance.spike("a", side.spike) for side in columns), start=sp.S.One)


def fresh_part(x: Leaf, y: Leaf) -> Terms:
    """What f'f adds to x'y, if they are g or h of one spike."""
    if not (isinstance(x, SampleDirection) and isinstance(y, SampleDirection)):
        return ZERO
    a = x.covariance.spike("a", x.spike)
    columns = isinstance(x, SampleColumn) + isinstance(y, SampleColumn)
    return Terms.of(sp.Mul(*map(same, x.indices, y.indices), 1 - a, a ** (columns - 1)))


def true_direction(leaf: Leaf) -> Leaf:
    return SpikeDirection(*leaf.args) if isinstance(leaf, SampleDirection) else leaf


def over_bands(layout: Layout, spread_part: Terms) -> Terms:
    """The sum over the bands. The shares add up to 1, and the signals to mu_norm2."""
    totals = {
        (parameters.share(band), 1): sp.S.One,
        (parameters.signal(band), 1): layout.mu_norm2,
    }
    found = []
    for monomial, number in spread_part.items.items():
        varying = [pair for pair in monomial.factors if band in symbols_in(pair[0])]
        if len(varying) == 1 and varying[0] in totals:
            powers = [*(monomial.factors - set(varying)), (totals[varying[0]], 1)]
            found.append((normal(monomial.bound, powers), number))
        else:
            found.append((normal(((band, N_BANDS), *monomial.bound), monomial.factors), number))
    return Terms(found)
