"""The operators of full rank that stand between two vectors: sums of S_k, and their inverses."""

from enum import Enum
from itertools import permutations
from typing import NamedTuple

import sympy as sp

from ..expressions.indices import band
from ..expressions.matrices import is_matrix, transposed
from ..expressions.tree import outline, rename, symbols_in
from ..simplification.monomials import Renaming


class Linear(NamedTuple):
    """sum_k weight_k S_k + shift, where the shift may depend on the band, or be a matrix."""

    weights: tuple[tuple[sp.Expr, sp.Expr], ...] = ()
    """Each covariance's label, with the weight of its sample."""
    shift: sp.Expr = sp.S.Zero

    @staticmethod
    def of(weights: Renaming, shift: sp.Expr = sp.S.Zero) -> "Linear":
        present = (pair for pair in weights.items() if pair[1] != 0)
        return Linear(tuple(sorted(present, key=lambda pair: outline(pair[0]))), shift)

    @property
    def labels(self) -> tuple[sp.Expr, ...]:
        return tuple(label for label, _ in self.weights)

    def weight(self, label: sp.Expr) -> sp.Expr:
        return dict(self.weights).get(label, sp.S.Zero)

    def relabelled(self, mapping: Renaming) -> "Linear":
        """With some samples replaced by others."""
        weights: Renaming = {}
        for label, weight in self.weights:
            new = rename(label, mapping) if label not in mapping else mapping[label]
            weights[new] = weights.get(new, 0) + weight
        return Linear.of(weights, self.shift)


class Role(Enum):
    """What a chain does with a `Linear`."""

    PLAIN = "multiplies by it"
    INVERSE = "inverts it"
    PSEUDO_INVERSE = "takes its pseudo-inverse"
    RESIDUE = "takes its inverse's residue at an outlier"


class Factor(NamedTuple):
    """One factor of a chain."""

    linear: Linear
    role: Role = Role.PLAIN
    detail: sp.Expr = sp.S.Zero
    """For a pseudo-inverse, the indicator that the sum is singular; for a residue, the spike.

    For an inverse, 1 if it is taken on the range of the covariances, which may be singular.
    """

    @property
    def is_diagonal(self) -> bool:
        return not self.linear.weights

    def is_function_of(self, label: sp.Expr) -> bool:
        """Whether it is a function of this one sample covariance, and so commutes with it."""
        return self.linear.labels == (label,) and band not in symbols_in(self.linear.shift)

    def transposed(self) -> "Factor":
        return self._replace(linear=self.linear._replace(shift=transposed(self.linear.shift)))

    def renamed(self, mapping: Renaming) -> "Factor":
        weights = tuple((label, rename(weight, mapping)) for label, weight in self.linear.weights)
        linear = Linear(weights, rename(self.linear.shift, mapping)).relabelled(mapping)
        return Factor(linear, self.role, rename(self.detail, mapping))

    def symbols(self) -> frozenset[sp.Basic]:
        scalars = (self.linear.shift, self.detail, *sum(self.linear.weights, ()))
        return frozenset().union(*map(symbols_in, scalars))


Chain = tuple[Factor, ...]
"""A product of factors, the leftmost first."""


def diagonal(eigenvalue: sp.Expr) -> Factor:
    return Factor(Linear((), eigenvalue))


def ridge_beside_its_sample(chain: Chain) -> Factor | None:
    """The Q of a chain that begins with Q S or S Q, for Q = (S + ridge)^-1 and a scalar ridge."""
    for inverse, sample in permutations(chain[:2], 2):
        shift, weights = inverse.linear.shift, inverse.linear.weights
        is_ridge = inverse.role is Role.INVERSE and inverse.detail == 0 and not is_matrix(shift)
        if is_ridge and sample == Factor(Linear(weights)) and band not in symbols_in(shift):
            return inverse
    return None


def prepended(factor: Factor, chain: Chain) -> Chain:
    if not (chain and factor.is_diagonal and chain[0].is_diagonal):
        return (factor, *chain)
    eigenvalue = factor.linear.shift * chain[0].linear.shift
    return chain[1:] if eigenvalue == 1 else (diagonal(eigenvalue), *chain[1:])
