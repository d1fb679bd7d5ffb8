"""Rewrites a scalar form, one true quantity at a time, until all of it can be observed."""

from collections import defaultdict
from enum import Enum, auto
from functools import lru_cache

import sympy as sp

from ..expressions.conditions import Provided
from ..expressions.families import Member
from ..expressions.named import Named, name, transformed
from ..expressions.tree import nodes, parts, rebuilt
from ..model.atoms import TrueCovariance
from ..model.forms import Form, Inner, Limit, Outer, Trace
from .held_out import FACTOR, LEVERAGE, HeldOut
from .means import with_sample_means
from .observables import check_estimable, check_inverses, has_true_means, unobserved
from .words import Factors, Word, as_form, over, product, transposed, words


class Stage(Enum):
    """The kinds of step, in the order in which they are shown."""

    MEANS = auto()
    PRODUCTS = auto()
    TRACES = auto()


class Estimation:
    """One derivation. `steps` has each inner product or trace, with what it was rewritten as."""

    def __init__(self) -> None:
        self.steps: dict[Stage, dict[sp.Expr, sp.Expr]] = defaultdict(dict)
        self._known: dict[sp.Basic, sp.Basic] = {}
        self._held_out: dict[Form, HeldOut] = {}

    def __call__(self, form: sp.Expr) -> sp.Expr:
        check_estimable(form)
        return finished(self._estimated(form))

    def held_out(self, Sigma: Form) -> HeldOut:
        if Sigma not in self._held_out:
            self._held_out[Sigma] = HeldOut(Sigma.covariance)
        return self._held_out[Sigma]

    def _estimated(self, node: sp.Basic) -> sp.Basic:
        """A scalar's estimator; and a vector or an operator with estimated coefficients."""
        if node not in self._known:
            self._known[node] = self._rewritten(node) if unobserved(node) else node
        return self._known[node]

    def _rewritten(self, node: sp.Basic) -> sp.Basic:
        if isinstance(node, Limit):
            return self._estimated(node.args[0])
        if isinstance(node, Provided):  # where its test fails, there is nothing to estimate
            return self._estimated(node.args[0].expr)
        if isinstance(node, Named):
            definition = node.definition
            return definition.with_body(self._estimated(definition.body))(*node.indices)
        node = rebuilt(node, [self._estimated(part) for part in parts(node)])
        if not isinstance(node, Inner | Trace) or not unobserved(node):
            return node
        check_inverses(node)
        if isinstance(node, Trace):
            stage, found = Stage.TRACES, self._trace(node.args[0])
        elif has_true_means(node):
            stage, found = Stage.MEANS, _with_fewer_means(node)
        else:
            stage, found = Stage.PRODUCTS, self._with_fewer_covariances(node)
        self.steps[stage][node] = found
        return self._estimated(found)

    def _with_fewer_covariances(self, inner: Inner) -> sp.Expr:
        """x' L Sigma R y has the limit of (W~ x)' S (R~ y), where W is the transpose of L."""
        left, right = inner.args if inner.args[1].has(TrueCovariance) else inner.args[::-1]
        rest, split = [], defaultdict(list)
        for word in words(right):
            before, after = _up_to_Sigma(word.factors)
            if not before:
                rest.append(word)
                continue
            # A sum over domains stays inside the product, unless Sigma or L changes with it.
            outer = word.bound if product(before).has(*dict(word.bound)) else ()
            split[outer, before].append(Word(word.bound[len(outer) :], word.coefficient, after))
        terms = [Inner(left, as_form(rest))] if rest else []
        for (bound, (*L, Sigma)), endings in split.items():
            held_out = self.held_out(Sigma)
            moved = words(product((*transposed(tuple(L)), left)))
            x, y = (held_out.vector(side) for side in (moved, endings))
            if x and y:
                (a, x_form), (b, y_form) = _scale_and_form(x), _scale_and_form(y)
                terms.append(over(bound, a * b * Inner(x_form, held_out.S @ y_form)))
        return sp.Add(*terms)

    def _trace(self, operator: Form) -> sp.Expr:
        """tr(L Sigma R) has the limit of tr(W~ S), where W is R L."""
        terms = []
        for bound, coefficient, factors in words(operator):
            before, after = _up_to_Sigma(factors)
            if outer := [n for n, factor in enumerate(factors) if isinstance(factor, Outer)]:
                column, row = factors[outer[0]].args
                turned = (*factors[outer[0] + 1 :], *factors[: outer[0]], column)
                value = Inner(row, product(turned))
            elif before:
                value = self.held_out(before[-1]).trace(after + before[:-1])
            else:
                value = Trace(product(factors or (operator**0,)))
            terms.append(over(bound, coefficient * value))
        return sp.Add(*terms)


def _with_fewer_means(inner: Inner) -> sp.Expr:
    """The same with sample means on one of its sides."""
    left, right = inner.args
    is_right = has_true_means(right)
    observed, missing = with_sample_means(*((left, right) if is_right else (right, left)))
    if observed is None:
        return missing
    return (Inner(left, observed) if is_right else Inner(observed, right)) + missing


def _scale_and_form(found: list[Word]) -> tuple[sp.Expr, Form]:
    """A single word's coefficient reads better outside of the inner product."""
    if found[1:] or found[0].bound:
        return sp.S.One, as_form(found)
    return found[0].coefficient, product(found[0].factors)


def _up_to_Sigma(factors: Factors) -> tuple[Factors, Factors]:
    """The factors through the first true covariance, and the others."""
    places = (n for n, factor in enumerate(factors, 1) if isinstance(factor, TrueCovariance))
    place = next(places, 0)
    return factors[:place], factors[place:]


@lru_cache(maxsize=1 << 10)
def finished(expr: sp.Expr) -> sp.Expr:
    """With one name for each leverage, and with the terms of the two classes together."""
    return transformed(expr, _finished_node)


def _finished_node(node: sp.Basic) -> sp.Basic:
    if isinstance(node, Named) and node.definition.name in (LEVERAGE, FACTOR):
        return name(node.definition.name, finished(node.body), minor=node.definition.minor)
    if not (node.is_Add and any(map(_is_class_ratio, nodes(node)))):
        return node
    ratios = defaultdict(list)
    for term in node.args:
        number, rest = term.as_coeff_Mul()
        own = sp.Mul(*filter(_is_class_ratio, sp.Mul.make_args(rest)))
        ratios[abs(number) * rest / own].append(sp.sign(number) * own)
    return sp.Add(*(_times(sp.Add(*found), rest) for rest, found in ratios.items()))


def _is_class_ratio(node: sp.Basic) -> bool:
    return isinstance(node, Member) and node.head in ("gamma_pos", "gamma_neg")


def _times(total: sp.Expr, rest: sp.Expr) -> sp.Expr:
    is_negative = all(term.could_extract_minus_sign() for term in sp.Add.make_args(total))
    return sp.Mul(-1, -total, rest) if is_negative else total * rest
