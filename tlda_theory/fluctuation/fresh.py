"""Fresh vectors: those that point in a uniformly random direction, up to finitely many spikes.

They are the deviations, the class means' noises, sums of these, and the bulk parts of the sample
eigenvectors.
"""

from collections.abc import Iterator
from functools import lru_cache

import sympy as sp

from ..calculus import geometry
from ..model.atoms import Deviation, MeanNoise, Projector, spiked
from ..model.forms import Form, Identity, Leaf, LeafVector, Plus
from ..model.parameters import DOMAIN, SPIKE
from ..simplification.monomials import same
from ..simplification.terms import Terms


class BulkPart(LeafVector):
    """The part of h that is orthogonal to the spikes of its covariance."""

    slots, text, latex = SPIKE, "f[@]", r"\boldsymbol{f}_{@}"


class Scatter(LeafVector):
    """mu_hat - mu_bar. Kept whole, it makes a quadratic form one source in place of six."""

    slots, text, latex = DOMAIN, "e[@]", r"\boldsymbol{e}_{@}"

    def expansion(self) -> Form:
        return Plus(*(part * sign for part, sign in _components(self).items()))


def is_gaussian(vector: Leaf) -> bool:
    return isinstance(vector, Deviation | MeanNoise | Scatter)


def same_spike(x: Leaf, y: Leaf) -> Terms:
    return Terms.of(sp.Mul(*map(same, x.indices, y.indices)))


def _components(vector: Leaf) -> dict[Leaf, int]:
    if not isinstance(vector, Scatter):
        return {vector: 1}
    noises = {MeanNoise.of(sign)(*vector.args): sign for sign in (+1, -1)}
    return {Deviation(*vector.args): 1, **noises}


def shared_parts(x: Leaf, y: Leaf) -> Iterator[tuple[Terms, Form]]:
    """p E[x y'] is the sum of these sizes times these operators, each I plus finite rank."""
    if isinstance(x, BulkPart) and isinstance(y, BulkPart):
        size = same_spike(x, y) * Terms.of(1 / x.covariance.spike("a", x.spike) - 1)
        yield size, _off_spikes(x)
    for kind, shape in ((Deviation, Identity(x.layout)), (MeanNoise, None)):
        size = Terms.add(
            Terms.of(sign * other_sign) * geometry.mean_square(part, other)
            for part, sign in _components(x).items()
            for other, other_sign in _components(y).items()
            if isinstance(part, kind)
        )
        if size:
            yield size, shape or _with_spikes(x)


@lru_cache(maxsize=1 << 10)
def _off_spikes(vector: Leaf) -> Form:
    return spiked(vector.covariance, Projector, sp.S.One, lambda j: -sp.S.One)


@lru_cache(maxsize=1 << 10)
def _with_spikes(vector: Leaf) -> Form:
    own = vector.covariance
    return spiked(own, Projector, sp.S.One, lambda j: own.spike("lam", j))


@lru_cache(maxsize=1 << 14)
def mean_square(x: Leaf, y: Leaf) -> Terms:
    """The limit of x'y."""
    return Terms.add(size for size, _ in shared_parts(x, y))
