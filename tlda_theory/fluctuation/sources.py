"""The Gaussian sources of all randomness of order p^(-1/2), and their covariances.

Wick's rule gives the covariances of the inner products of fresh vectors.
"""

from collections.abc import Hashable

import sympy as sp

from .. import spike
from ..calculus.workspace import Workspace
from ..expressions.named import brief
from ..model.forms import Inner, Leaf
from ..model.options import Covariance
from ..simplification.monomials import same
from ..simplification.sums import opaque
from ..simplification.terms import ZERO, Terms
from ..simplification.tidy import compact
from . import resolvent
from . import spike as secular
from .fresh import is_gaussian, mean_square, same_spike, shared_parts


class Source(sp.Basic):
    """A Gaussian number with mean 0. Sources of different classes are independent."""

    def group(self) -> Hashable:
        """Sources in different groups are independent too. It only saves work."""
        return type(self).__name__, _group_of(self.args[0])

    def covariance(self, other: "Source", space: Workspace) -> Terms:
        """With a source of the same class. `space` gives the limits of inner products."""
        raise NotImplementedError


def _group_of(vector: Leaf) -> Hashable:
    layout = vector.layout
    is_linked = not layout.spikes or (is_gaussian(vector) and layout.deviations == "correlated")
    return is_gaussian(vector), () if is_linked else vector.indices


class FreshPair(Source):
    """(x, y): the inner product of two fresh vectors, less its limit."""

    def group(self) -> Hashable:
        return frozenset(map(_group_of, self.args))

    def covariance(self, other: Source, space: Workspace) -> Terms:
        (x, y), (u, v) = self.args, other.args
        return mean_square(x, u) * mean_square(y, v) + mean_square(x, v) * mean_square(y, u)


class FreshAlong(Source):
    """(x, u): a fresh vector's inner product with a deterministic one."""

    def covariance(self, other: Source, space: Workspace) -> Terms:
        (x, u), (y, v) = self.args, other.args
        return Terms.add(
            size * Terms.of(opaque(space.scalar(Inner(u, shape @ v)), longest=3))
            for size, shape in shared_parts(x, y)
            if size
        )


def at_spike(formula: sp.Expr, eigenvector: Leaf, other: sp.Expr | None = None) -> sp.Expr:
    """A formula of `fluctuation.spike` for one spike of the model, and perhaps another."""
    own = eigenvector.covariance
    parameters = {
        spike.lambda_j: own.spike("lam", eigenvector.spike),
        spike.gamma: own.gamma,
        secular.n_spikes: own.spike_count,
        secular.lost_rows: 2 * own.n_domains,
    }
    others = {} if other is None else {secular.other_spike: own.spike("lam", other)}
    return formula.xreplace(parameters | others)


class Secular(Source):
    """(h, which): the noise in an outlier (0), or in the ratio a / A of its overlap (1)."""

    def covariance(self, other: Source, space: Workspace) -> Terms:
        return same_spike(self.args[0], other.args[0]) * self.variance(other.args[1])

    def variance(self, which: sp.Expr) -> Terms:
        """The covariance with either noise of the same spike."""
        h, own = self.args
        return whole(at_spike(secular.expansion().covariance[own][which], h), "V")


class Tilt(Source):
    """(h, v): how far an eigenvector leans towards another spike v, times their gap."""

    def group(self) -> Hashable:
        return Tilt, frozenset(map(_group_of, self.args))

    def covariance(self, other: Source, space: Workspace) -> Terms:
        (h, v), (h2, v2) = self.args, other.args
        total = ZERO
        for is_swapped, (first, second) in enumerate(((h2, v2), (v2, h2))):
            if matched := same_spike(h, first) * same_spike(v, second):
                value = at_spike(secular.tilt_covariance(bool(is_swapped)), h, v.spike)
                total += matched * whole(value, "V")
        return total


class Sampled(Source):
    """(x, y, label, mode): what the sample covariance itself adds to x' f(S) y."""

    def group(self) -> Hashable:
        return Sampled

    def covariance(self, other: Source, space: Workspace) -> Terms:
        (x, y, label, mode), (u, v, other_label, other_mode) = self.args, other.args
        if (is_one_sample := same(label, other_label)) == 0:
            return ZERO
        c, D = resolvent.coupling(Covariance(space.layout, label))

        def through(left: Leaf, right: Leaf) -> sp.Expr:
            return opaque(space.scalar(Inner(left, D @ right)), longest=1)

        both = c * (through(x, u) * through(y, v) + through(x, v) * through(y, u))
        if both == 0:
            return ZERO
        value = compact(resolvent.for_modes(both, mode, other_mode))
        return Terms.of(is_one_sample) * Terms.of(value)


def whole(value: sp.Expr, label: str) -> Terms:
    """A rational function in factors, under a name so that it is not multiplied out."""
    return Terms.of(brief(value, label, longest=1))
