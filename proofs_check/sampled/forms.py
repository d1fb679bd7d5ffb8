"""The value of a form in simulated samples: plain linear algebra, with no limit rule in it.

A vector is read as a *word*: coefficients, operators and a last vector. Every ending of a word is
remembered, so that the signal and the variance of d = 2 (S + I)^-1 mu_hat share one solve.
"""

from collections.abc import Callable
from functools import cached_property, lru_cache, reduce
from typing import NamedTuple, cast

import numpy as np
import sympy as sp

from tlda_numeric.interface import (
    Array,
    Draw,
    Explicit,
    Operator,
    TraceParts,
    added,
    inner,
    operators,
)
from tlda_theory.interface import Form, atoms, forms

from .scalars import is_complex, value_of

Factors = tuple[Form, ...]
"""Operators, and last the vector that they act on."""

_PROJECTORS = (atoms.Projector, atoms.SampleProjector, atoms.PooledProjector)


class Word(NamedTuple):
    coefficients: tuple[sp.Expr, ...]
    factors: Factors


@lru_cache(maxsize=1 << 14)
def word_of(form: Form) -> Word:
    """A form as a flat product, with its coefficients taken out."""
    if isinstance(form, forms.Scaled):
        word = word_of(form.args[1])
        return Word((form.args[0], *word.coefficients), word.factors)
    if isinstance(form, forms.Product):
        words = [word_of(factor) for factor in form.args]
        return Word(
            tuple(number for word in words for number in word.coefficients),
            tuple(factor for word in words for factor in word.factors),
        )
    return Word((), (form,))


@lru_cache(maxsize=1 << 14)
def halves(product: forms.Inner) -> tuple[Word, Word]:
    """x' A B y as (A'x)' (B y). A word that reads the same both ways then costs half.

    A projector in the middle goes to both sides, which shows how small the product's factors are.
    """
    left, right = map(word_of, product.args)
    moved = max(len(right.factors) - len(left.factors), 0) // 2
    transposed = tuple(cast(Form, factor.T) for factor in reversed(right.factors[:moved]))
    if isinstance(middle := right.factors[moved], _PROJECTORS):
        transposed = (middle, *transposed)
    return (
        left._replace(factors=transposed + left.factors),
        right._replace(factors=right.factors[moved:]),
    )


def _conjugated(operator: Operator) -> Callable[[Array], Array]:
    return lambda vector: operator(vector.conj()).conj()


class SampledForms:
    """Evaluates concrete forms on one batch of replications."""

    def __init__(self, draw: Draw) -> None:
        self.draw, self._population, self._space = draw, draw.population, draw.space
        self._scalars: dict[sp.Expr, Array] = {}
        self._vectors: dict[Factors, Array] = {}
        self._operators: dict[Form, Operator] = {}
        self._traces: dict[Form, TraceParts] = {}
        self._sample_directions = draw.at_spikes()[1]

    def __call__(self, form: sp.Expr) -> Array:
        """A scalar form's value in each replication."""
        with np.errstate(all="ignore"):  # a verdict accounts for values that are not finite
            return np.broadcast_to(self.scalar(form), self._space.reps)

    def scalar(self, expr: sp.Expr) -> Array:
        return value_of(expr, self._measured, self._scalars)

    def coefficient(self, word: Word) -> Array:
        return reduce(np.multiply, map(self.scalar, word.coefficients), np.ones(1))

    def vector(self, word: Word) -> Array:
        if not word.coefficients:
            return self.product(word.factors)
        coefficient = self.coefficient(word)[:, None]
        return coefficient * self.product(word.factors) if coefficient.any() else coefficient

    def product(self, factors: Factors) -> Array:
        if factors not in self._vectors:
            for start in reversed(range(len(factors))):
                ending = factors[start:]
                if ending in self._vectors:
                    continue
                if len(ending) == 1:
                    self._vectors[ending] = self._last_factor(ending[0])
                else:
                    self._vectors[ending] = self.operator(ending[0])(self._vectors[ending[1:]])
        return self._vectors[factors]

    def operator(self, form: Form) -> Operator:
        if form not in self._operators:
            self._operators[form] = self._built(form)
        return self._operators[form]

    def trace(self, form: Form) -> TraceParts:
        if form not in self._traces:
            self._traces[form] = operators.trace(self.operator(form))
        return self._traces[form]

    def _measured(self, expr: sp.Expr) -> Array:
        if isinstance(expr, forms.Inner):
            return inner(*map(self.vector, halves(expr)))
        if isinstance(expr, forms.Trace):
            return np.add(*self.trace(expr.args[0]))
        return np.array([self._space.p])

    def _last_factor(self, form: Form) -> Array:
        draw = self.draw
        match form:
            case forms.Plus():
                return reduce(added, [self.vector(word_of(term)) for term in form.args])
            case atoms.SharedSignal():
                return self._population.mu_bar[None]
            case atoms.SpikeDirection():
                return self._population.directions[None, form.covariance_number - 1, form.spike - 1]
            case atoms.Deviation():
                return draw.delta[:, form.domain - 1]
            case atoms.MeanDifference():
                return self._true_difference(form)
            case atoms.EstimatedDifference():
                return self._estimated_mean(form, +1) - self._estimated_mean(form, -1)
            case atoms.ClassMean():
                return form.sign / 2 * self._true_difference(form)
            case atoms.EstimatedMean():
                return self._estimated_mean(form, form.sign)
            case atoms.MeanNoise():
                true_mean = form.sign / 2 * self._true_difference(form)
                return self._estimated_mean(form, form.sign) - true_mean
        raise TypeError(f"the vector {form} has no value in a sample")

    def _true_difference(self, leaf: Form) -> Array:
        return added(self._population.mu_bar, self.draw.delta[:, leaf.domain - 1])

    def _estimated_mean(self, leaf: Form, sign: int) -> Array:
        return self.draw.summary.means[:, leaf.domain - 1, 0 if sign > 0 else 1]

    def _built(self, form: Form) -> Operator:
        space, population, tolerance = self._space, self._population, self.draw.tolerance
        match form:
            case forms.Plus():
                return operators.Sum([self.operator(term) for term in form.args])
            case forms.Scaled():
                multiple = Explicit.multiple(space, self.scalar(form.args[0]))
                if isinstance(form.args[1], atoms.Identity):
                    return multiple
                return operators.Chain([multiple, self.operator(form.args[1])])
            case forms.Product():
                return operators.Chain([self.operator(factor) for factor in form.args])
            case forms.Outer():
                return Explicit.outer(space, *(self.vector(word_of(side)) for side in form.args))
            case forms.PseudoInverse():
                operator, transpose = self.operator(form.args[0]), self.operator(form.args[0].T)
                adjoint = _conjugated(transpose) if is_complex(form) else transpose
                return operators.pseudo_inverse(operator, adjoint, tolerance)
            case forms.Inverse():
                return operators.inverse(self.operator(form.args[0]), tolerance)
            case atoms.Identity():
                return Explicit.multiple(space, 1)
            case atoms.Projector():
                v = population.directions[None, form.covariance_number - 1, form.spike - 1]
                return Explicit.outer(space, v, v)
            case atoms.SampleProjector():
                v_hat = self._sample_directions[:, form.covariance_number - 1, form.spike - 1]
                return Explicit.outer(space, v_hat, v_hat)
            case atoms.TrueCovariance():
                c = form.covariance_number - 1
                if population.matrices is not None:
                    return Explicit.on_each_copy(space, population.matrices[c])
                sigma2, spikes = population.sigma2[c], population.spikes[c]
                return self._spiked(
                    sigma2, population.levels[c], spikes, population.directions[None, c]
                )
            case atoms.CorrectedCovariance():
                c = form.covariance_number - 1
                white = np.ones_like(population.shares)
                sigma2, spikes = population.sigma2[c], population.spikes[c]
                return self._spiked(sigma2, white, spikes, self._sample_directions[:, c])
            case atoms.PooledProjector():
                v_hat = self._pooled_directions[:, form.spike - 1]
                return Explicit.outer(space, v_hat, v_hat)
            case atoms.PooledCorrectedCovariance():
                sigma2, spikes, _ = population.averaged
                return self._spiked(sigma2, np.ones(1), spikes, self._pooled_directions)
            case atoms.SampleCovariance():
                if sample := self.draw.samples[form.covariance_number - 1]:
                    return sample
        raise TypeError(f"the operator {form} has no value in this sample")

    @cached_property
    def _pooled_directions(self) -> Array:
        """(reps, R, dim), with zeros where the averaged covariance has no spike."""
        return self.draw.as_pooled().at_spikes()[1][:, 0]

    def _spiked(self, sigma2: float, levels: Array, spikes: Array, directions: Array) -> Explicit:
        """sigma^2 (levels + sum lambda v v')."""
        weighted = sigma2 * spikes[:, None] * directions
        return Explicit(self._space, sigma2 * levels[None], weighted, directions)
