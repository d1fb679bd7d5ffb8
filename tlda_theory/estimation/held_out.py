"""How an operator would act on a row of one sample, had that row been held out.

Let S be the mean of x x' over nu rows. Without one row x, any operator W that is rational in the
sample covariances becomes

    W - sum of c P x x' U / nu,    over a few pairs of words (P, U).

For S itself there is one pair, (I, I). Sums, products and, by Woodbury's identity, inverses have
their pairs from those of their parts. The numbers c hold only products x' M x / nu, which tend to
the *leverages* tr(M S) / nu. For Q = (S + rho I)^-1 with the leverage h, the pair is (Q, Q), and
c = -1 / (1 - h).

Multiply by x' from the left, and the operator without the row is one that can be observed:

    W~ = W - sum of c h(P) U,    as in    Q~ = Q / (1 - h).

It does not depend on x, and a held-out row has the covariance Sigma. So Sigma W acts as S W~.
"""

from functools import lru_cache

import sympy as sp

from ..expressions.indices import delta
from ..expressions.linear import solution
from ..expressions.named import brief, name
from ..expressions.tree import Limits, is_random, size
from ..model.atoms import SampleCovariance
from ..model.forms import (
    Dimension,
    Form,
    Identity,
    Inverse,
    Plus,
    Product,
    PseudoInverse,
    Scaled,
    Summed,
    Trace,
)
from ..model.options import Covariance
from ..refusal import Refusal
from .observables import IsFull
from .words import (
    Factors,
    Word,
    collected,
    contracted,
    deltas_in,
    is_linear,
    joined,
    over,
    product,
    where,
)

Pairs = dict[tuple[Factors, Factors], sp.Expr]
"""The number c of each pair of words (P, U)."""

LEVERAGE, FACTOR = "h", "f"
"""The names of the leverages, and of long coefficients."""
MAX_FACTORS = 40
_LONGEST_UNNAMED = 12  # symbols
_LONGEST_FACTORED, _MOST_LETTERS = 30, 5
_LONGEST_CONSTANT = 8  # a longer one, such as a domain's share of the pooled rows, is one letter


class HeldOut:
    """Holds out a row of the sample of one covariance."""

    def __init__(self, covariance: Covariance) -> None:
        self.S = SampleCovariance(covariance.layout, covariance.label)
        self._covariance = covariance
        self._known: dict[Form, Pairs] = {}

    def operator(self, factors: Factors) -> list[Word]:
        """The words of W~, for the product W of these operators."""
        found = [Word((), sp.S.One, factors)]
        for (P, U), c in self._of_product(factors).items():
            found.append(contracted(Word((), -c * self.leverage(P), U)))
        return [word._replace(coefficient=_tidied(word.coefficient)) for word in collected(found)]

    def vector(self, found: list[Word]) -> list[Word]:
        """These words, each with W~ for its operators W."""
        return collected(
            contracted(Word(bound, coefficient * word.coefficient, word.factors + factors[-1:]))
            for bound, coefficient, factors in found
            for word in self.operator(factors[:-1])
        )

    def trace(self, factors: Factors) -> sp.Expr:
        """tr(W~ S), which estimates tr(W Sigma)."""
        found = self.operator(factors)
        if found == [Word((), sp.S.One, factors)]:
            return Trace(product(joined(factors, (self.S,)) or (Identity(self.S.layout),)))
        total = sp.Add(*(word.coefficient * self.leverage(word.factors) for word in found))
        return _tidied(total) * Dimension() / self._covariance.gamma

    def leverage(self, factors: Factors) -> sp.Expr:
        """tr(W S) / nu, where p / nu is gamma."""
        # A trace is cyclic, so either end of W may cancel S.
        word = min(joined(factors, (self.S,)), joined((self.S,), factors), key=len)
        if not word:
            return self._covariance.gamma
        return name(LEVERAGE, self._covariance.gamma * Trace(product(word)) / Dimension())

    def _pairs(self, operator: Form) -> Pairs:
        if operator not in self._known:
            self._known[operator] = {x: c for x, c in self._derived(operator).items() if c != 0}
        return self._known[operator]

    def _derived(self, operator: Form) -> Pairs:
        if is_linear(operator):
            return {((), ()): self._weight(operator)}
        match operator:
            case Scaled():
                return {x: operator.args[0] * c for x, c in self._pairs(operator.args[1]).items()}
            case Plus():
                return _added(*map(self._pairs, operator.args))
            case Product():
                return self._of_product(operator.args)
            case Inverse():
                return self._of_inverse(operator)
            case PseudoInverse():
                return self._of_pseudo_inverse(operator)
            case Summed() if self._pairs(operator.args[0]):
                raise Refusal(
                    f"the inverse of {operator} needs a linear system whose size is symbolic. "
                    "Give the model its domains, as in Model(spikes=(0, 0, 0))"
                )
        return {}

    def _weight(self, linear: Form) -> sp.Expr:
        """That of this sample, in a combination of samples."""
        label = self._covariance.label
        terms = ((x, c * delta(S.covariance.label, label)) for x, c, S in _samples(linear))
        return sp.Add(*(over(*term) for term in terms))

    def _of_product(self, factors: Factors) -> Pairs:
        """(A - dA)(B - dB) = A B - dA B - A dB + dA dB."""
        if sum(bool(self._pairs(factor)) for factor in factors) > MAX_FACTORS:
            raise Refusal(f"a word may hold at most {MAX_FACTORS} factors with {self.S} in them")
        pairs: Pairs = {}
        for place, B in enumerate(factors):
            A, own = factors[:place], self._pairs(B)
            crossed = (
                {(P, V): -c * d * where(deltas_in(c * d), self.leverage(joined(U, R)))}
                for (P, U), c in pairs.items()
                for (R, V), d in own.items()
            )
            pairs = _added(
                {(P, joined(U, (B,))): c for (P, U), c in pairs.items()},
                {(joined(A, P), U): c for (P, U), c in own.items()},
                *crossed,
            )
        return pairs

    def _of_inverse(self, inverse: Form) -> Pairs:
        """With the operator's numbers as a matrix C, those of its inverse are -(I - C H)^-1 C."""
        pairs = self._pairs(inverse.args[0])
        lefts, rights = (list(dict.fromkeys(pair[side] for pair in pairs)) for side in (0, 1))
        if not pairs:
            return {}
        shared = deltas_in(*pairs.values()) if len(pairs) == 1 else sp.S.One
        C = sp.Matrix([[pairs.get((P, U), 0) / shared for U in rights] for P in lefts])
        H = sp.Matrix([[self.leverage((*U, inverse, *P)) for P in lefts] for U in rights])
        system = (sp.eye(len(lefts)) - C * H).applyfunc(lambda x: _tidied(where(shared, x)))
        return {
            ((inverse, *P), (*U, inverse)): -shared * _tidied(c)
            for column, U in enumerate(rights)
            for P, c in zip(lefts, solution(system, C[:, column]))
        }

    def _of_pseudo_inverse(self, pseudo: Form) -> Pairs:
        """If the row adds to the rank, A^+ loses z = A^+ x: it is projected off z on both sides."""
        (operator,) = pseudo.args
        if not (is_linear(operator) and all(x.coefficient.is_positive for x in _terms(operator))):
            raise _no_pseudo_inverse(pseudo)
        regular, weight = self._of_inverse(pseudo), self._weight(operator)
        if weight == 0 or any(not term.factors for term in _terms(operator)):  # it has a ridge
            return regular
        if weight.is_Add and weight.has(sp.KroneckerDelta):
            raise _no_pseudo_inverse(pseudo)
        shared, once, twice = deltas_in(weight), (pseudo,), (pseudo, pseudo)
        h, square, cube = (where(shared, self.leverage(once * power)) for power in (1, 2, 3))
        weight = weight / shared
        wide = IsFull.of(weight * h, where(shared, _ratio(operator)))
        narrow = -(1 - wide) * weight / (1 - (1 - wide) * weight * h)
        return {
            (once, once): shared * (narrow - wide * cube / square**2),
            (once, twice): shared * wide / square,
            (twice, once): shared * wide / square,
        }


@lru_cache(maxsize=1 << 10)
def _terms(linear: Form) -> list[Word]:
    """A combination of sample covariances, term by term. The identity's has no factor."""
    match linear:
        case Plus():
            return [term for part in linear.args for term in _terms(part)]
        case Scaled():
            return [Word((), linear.args[0], ()).times(term) for term in _terms(linear.args[1])]
        case Summed():
            return [Word((linear.args[1:],), sp.S.One, ()).times(x) for x in _terms(linear.args[0])]
    return [Word((), sp.S.One, () if isinstance(linear, Identity) else (linear,))]


def _samples(linear: Form) -> list[tuple[Limits, sp.Expr, Form]]:
    """The bound indices, the weight and the sample covariance of each term that has one."""
    return [(bound, c, factors[0]) for bound, c, factors in collected(_terms(linear)) if factors]


def _ratio(linear: Form) -> sp.Expr:
    """p over the number of rows in all its samples."""
    return 1 / sp.Add(*(over(bound, 1 / S.covariance.gamma) for bound, _, S in _samples(linear)))


def _added(*parts: Pairs) -> Pairs:
    total: Pairs = {}
    for part in parts:
        for pair, c in part.items():
            total[pair] = total.get(pair, sp.S.Zero) + c
    return {pair: _tidied(c) if c.is_Add else c for pair, c in total.items()}


@lru_cache(maxsize=1 << 12)
def _tidied(number: sp.Expr) -> sp.Expr:
    """Factored if that is shorter, and named if it is still long."""
    letters: dict[sp.Expr, sp.Symbol] = {}

    def masked(node: sp.Expr) -> sp.Expr:
        """SymPy would write out the names."""
        is_rational = node.is_Add or node.is_Mul or (node.is_Pow and node.exp.is_Integer)
        if is_rational and (is_random(node) or size(node) <= _LONGEST_CONSTANT):
            return node.func(*map(masked, node.args))
        return node if node.is_Rational else letters.setdefault(node, sp.Symbol(f"x{len(letters)}"))

    if number.has(sp.Add) and size(number) <= _LONGEST_FACTORED:
        in_letters = masked(number)
        if len(letters) <= _MOST_LETTERS:  # the time to factor grows fast with their number
            factored = sp.factor(in_letters).xreplace({y: x for x, y in letters.items()})
            number = min(number, _from_one(factored), key=size)
    if number.has(IsFull):  # `limit` does not look for a limit inside a name
        return number
    shared = deltas_in(number)
    return shared * brief(number / shared, FACTOR, longest=_LONGEST_UNNAMED)


def _from_one(factored: sp.Expr) -> sp.Expr:
    """With 1 - h for the factor h - 1."""
    powers = (factor.as_base_exp() for factor in sp.Mul.make_args(factored))
    flipped = (
        (-base) ** power * (-1) ** power if base.is_Add and -1 in base.args else base**power
        for base, power in powers
    )
    return sp.Mul(*flipped)


def _no_pseudo_inverse(pseudo: Form) -> Refusal:
    return Refusal(
        f"there is no estimator for {pseudo}: a pseudo-inverse has one only for a sum of distinct "
        "sample covariances with positive weights. If the operator is regular, use .inv()"
    )
