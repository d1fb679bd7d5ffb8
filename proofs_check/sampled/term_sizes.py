"""How large a sampled form would be if nothing in it cancelled, and so how far it may be rounded.

For x'y - x'z the size is |x| |y| + |x| |z|. It is the yardstick of a limit that is zero, and each
inner product is trusted only to a small share of its own size.
"""

from functools import reduce

import numpy as np
import sympy as sp

from tlda_numeric.interface import Array, norm
from tlda_theory.interface import forms

from .forms import Factors, SampledForms, Word, halves, word_of
from .scalars import MEASURED, PARTS, arguments, function_of, value_of

_STEP = 1e-6  # of a finite difference


class TermSizes:
    """Sizes (reps,) of forms that `sampled` has evaluated, which is exact to `precision`."""

    def __init__(self, sampled: SampledForms, precision: float) -> None:
        self._sampled, self._precision, self._space = sampled, precision, sampled.draw.space
        self._rounded: dict[sp.Expr, Array] = {}
        self._known: dict[sp.Expr | Factors, Array] = {}

    def size(self, form: sp.Expr) -> Array:
        with np.errstate(all="ignore"):
            return np.broadcast_to(self._of_scalar(form), self._space.reps)

    def rounding(self, form: sp.Expr) -> Array:
        """How far the form moves when each inner product is off by as much as it may be."""
        with np.errstate(all="ignore"):
            return np.abs(value_of(form, self._perturbed, self._rounded) - self._sampled(form))

    def _perturbed(self, expr: sp.Expr) -> Array:
        value = self._sampled.scalar(expr)
        units = [1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j] if np.iscomplexobj(value) else [-1.0, 1.0]
        signs = self._space.rng.choice(np.array(units), self._space.reps)
        return value + signs * self._precision * self._exposure(expr)

    def _exposure(self, expr: sp.Expr) -> Array:
        """In x'y the error of x meets only the actual y, and that of y only the actual x."""
        if not isinstance(expr, forms.Inner):
            return self._of_scalar(expr)
        left, right = halves(expr)
        left_norm, right_norm = (norm(self._sampled.vector(word)) for word in (left, right))
        return np.maximum(self._of_word(left) * right_norm, left_norm * self._of_word(right))

    def _of_scalar(self, expr: sp.Expr) -> Array:
        if expr not in self._known:
            self._known[expr] = np.fmax(np.abs(self._sampled.scalar(expr)), self._of_terms(expr))
        return self._known[expr]

    def _of_terms(self, expr: sp.Expr) -> Array:
        if isinstance(expr, forms.Inner):
            left, right = halves(expr)
            return self._of_word(left) * self._of_word(right)
        if isinstance(expr, forms.Trace):
            size = self._sampled.operator(expr.args[0]).mean_size
            has_bulk = self._sampled.trace(expr.args[0]).of_bulk.any()
            return size * self._space.p if has_bulk else size
        if isinstance(expr, MEASURED) or expr.is_number:
            return np.zeros(1)
        if expr.is_Pow and expr.exp.is_negative:  # a denominator counts with its value
            return np.zeros(1)
        sizes = [self._of_scalar(part) for part in arguments(expr)]
        if isinstance(expr, PARTS):
            return sizes[0]
        if expr.is_Add or expr.is_Mul or (expr.is_Pow and expr.exp.is_number):
            return np.abs(function_of(expr, sizes))
        values = [self._sampled.scalar(part) for part in arguments(expr)]
        moved = function_of(expr, [value + _STEP * size for value, size in zip(values, sizes)])
        return np.abs(moved - self._sampled.scalar(expr)) / _STEP

    def _of_word(self, word: Word) -> Array:
        coefficient = np.abs(self._sampled.coefficient(word))
        return coefficient * self._of_product(word.factors) if coefficient.any() else coefficient

    def _of_product(self, factors: Factors) -> Array:
        if factors not in self._known:
            *operators, last = factors
            terms = last.args if isinstance(last, forms.Plus) else ()
            size = reduce(np.maximum, [self._of_word(word_of(x)) for x in terms], np.zeros(1))
            size = np.maximum(size, norm(self._sampled.product((last,))))
            for start in reversed(range(len(operators))):
                gain = self._sampled.operator(operators[start]).mean_size
                size = np.maximum(gain * size, norm(self._sampled.product(factors[start:])))
            self._known[factors] = size
        return self._known[factors]
