"""A random number to second order: value + noise / sqrt(p) + bias / p.

The noise is a combination of Gaussian sources with mean 0. Of a term of order 1/p only the mean
matters, so a product of two noises goes straight into the bias, as their covariance:

    (x + X / sqrt(p)) (y + Y / sqrt(p))  =  x y + (x Y + y X) / sqrt(p) + Cov(X, Y) / p.
"""

from collections.abc import Iterable
from typing import NamedTuple

from ..calculus.vectors import Combination
from ..expressions.tree import Limits
from ..simplification.monomials import Renaming
from ..simplification.terms import ZERO, Terms


class Jet(NamedTuple):
    value: Terms = ZERO
    noise: Combination = Combination()
    bias: Terms = ZERO

    @staticmethod
    def add(jets: "Iterable[Jet]") -> "Jet":
        listed = list(jets)
        return Jet(
            Terms.add(jet.value for jet in listed),
            Combination.add(jet.noise for jet in listed),
            Terms.add(jet.bias for jet in listed),
        )

    def scaled(self, factor: Terms) -> "Jet":
        return Jet(factor * self.value, self.noise.mapped(factor.__mul__), factor * self.bias)

    def summed(self, bound: Limits) -> "Jet":
        return Jet(self.value.summed(bound), self.noise.summed(bound), self.bias.summed(bound))

    def renamed(self, mapping: Renaming) -> "Jet":
        if all(old == new for old, new in mapping.items()):
            return self
        parts = (part.renamed(mapping) for part in self.noise)
        return Jet(self.value.renamed(mapping), Combination(parts), self.bias.renamed(mapping))
