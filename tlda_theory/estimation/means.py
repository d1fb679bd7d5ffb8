"""Sample means in place of the true ones.

A class's sample mean is its true mean plus a noise with the covariance Sigma / n. That noise is
independent of every S, so it meets only itself. For any word W in the covariances,

    mu_hat' W mu   has the limit of   mu_hat' W mu_hat - (1/n_+ + 1/n_-) tr(W Sigma).
"""

from collections.abc import Iterator

import sympy as sp

from ..calculus.low_rank import rank_ones, regular_part
from ..expressions.indices import delta
from ..model import atoms
from ..model.forms import Dimension, Form, Inner, Inverse, Leaf, Trace
from .observables import TRUE_MEANS
from .words import (
    Factors,
    Word,
    as_form,
    collected,
    has_outer_product,
    over,
    product,
    transposed,
    words,
)

_CLASS_RATIOS = {+1: "gamma_pos", -1: "gamma_neg"}


def with_sample_means(other: Form, vector: Form) -> tuple[Form | None, sp.Expr]:
    """`vector` in sample means, or None if that is 0; and what other' vector has beyond that."""
    observed, missing = [], []
    for word in words(vector):
        *operators, mean = word.factors
        if estimate := _estimate(mean):
            observed.append(word._replace(factors=(*operators, estimate)))
        if isinstance(mean, TRUE_MEANS):
            before = Word(word.bound, word.coefficient, transposed(tuple(operators)))
            for met in (x for y in words(other) for x in _without_low_rank(before.times(y))):
                missing += [over(met.bound, term) for term in _noise_terms(mean, met)]
    observed = _as_differences(collected(observed))
    return as_form(observed) if observed else None, sp.Add(*missing)


def _estimate(mean: Leaf) -> Leaf | None:
    if isinstance(mean, atoms.MeanDifference):
        return atoms.EstimatedDifference(*mean.args)
    if isinstance(mean, atoms.ClassMean):
        return atoms.EstimatedMean.of(mean.sign)(*mean.args)
    return None if isinstance(mean, atoms.MeanNoise) else mean


def _noise_in(mean: Leaf | None, sign: int) -> int:
    """How many times it holds the noise of one class of its domain."""
    if isinstance(mean, atoms.EstimatedDifference):
        return sign
    return int(isinstance(mean, atoms.EstimatedMean | atoms.MeanNoise) and mean.sign == sign)


def _noise_terms(mean: Leaf, met: Word) -> Iterator[sp.Expr]:
    """The limit of (mean - its estimate)' met, with a term for each class."""
    *operators, other = met.factors
    layout, domain = mean.layout, mean.indices[-1]
    Sigma = atoms.TrueCovariance(layout, layout.covariance_of(domain).label)
    for sign, ratio in _CLASS_RATIOS.items():
        count = (_noise_in(mean, sign) - _noise_in(_estimate(mean), sign)) * _noise_in(other, sign)
        if weight := count * delta(domain, other.indices[-1]) * met.coefficient:
            trace = Trace(product((*operators, Sigma))) / Dimension()
            yield weight * layout.family(ratio)(domain) * trace


def _without_low_rank(word: Word) -> Iterator[Word]:
    """Show the means that an inverse hides: (B + u v')^-1 y = B^-1 y - B^-1 u v'(B + u v')^-1 y."""
    places = [n for n, factor in enumerate(word.factors) if has_outer_product(factor)]
    if not places:
        yield word
        return
    before, inverse = word.factors[: places[0]], word.factors[places[0]]
    after: Factors = word.factors[places[0] + 1 :]
    start = word._replace(factors=(*before, Inverse(regular_part(inverse))))
    yield from _without_low_rank(start.times(Word((), sp.S.One, after)))
    for bound, weight, column, row in rank_ones(inverse.args[0]):
        scale = Word(bound, -weight * Inner(row, product((inverse, *after))), ())
        for ending in words(column):
            yield from _without_low_rank(start.times(scale).times(ending))


def _as_differences(found: list[Word]) -> list[Word]:
    """With mu_hat for mean_hat[+1] - mean_hat[-1]."""
    for word in found:
        *operators, mean = word.factors
        if isinstance(mean, atoms.PositiveEstimate):
            opposite = (*operators, atoms.NegativeEstimate(*mean.args))
            partner = Word(word.bound, -word.coefficient, opposite)
            if partner in found:
                merged = word._replace(factors=(*operators, atoms.EstimatedDifference(*mean.args)))
                rest = (merged if x == word else x for x in found if x != partner)
                return _as_differences(collected(rest))
    return found
