"""Results beyond the paper: shorter forms of its own, and other rules in the same model."""

from collections.abc import Callable
from functools import cached_property

import sympy as sp

from .. import spike
from ..derivations.linear_rule import LinearRule
from ..expressions.indices import K, delta, j, k, k2
from ..expressions.named import Definition
from ..expressions.tree import rename
from ..model.definition import Model
from ..model.forms import Form, Inner
from ..printing.latex import Equation
from ..simplification.equality import normal_form
from ..simplification.fractions.vocabulary import distance
from ..simplification.sums import split_spike_sum
from .paper import homogeneous

rho = sp.Symbol("rho", positive=True)
"""The ridge parameter."""

_pooled, _per_domain = Model(covariance="pooled"), Model(covariance="per_domain")
_b, _lam, _sigma2 = _pooled.b[j], _pooled.lam[j], _pooled.sigma2[K]


def _transfer(m: Model, precision: Callable[[sp.Expr], Form]) -> Form:
    return m.sum(lambda k: m.w[k] * precision(k) @ m.mu_hat[k])


def _ridge(m: Model, domain: sp.Expr) -> Form:
    return (m.S[domain] + rho * m.I).inv()


target_covariance = LinearRule(_transfer(_per_domain, lambda k: _per_domain.Sigma_hat[K].inv()))
"""The target's corrected precision applied to every mean difference. R drops out."""

ridge_lda = LinearRule(_ridge(_per_domain, K) @ _per_domain.mu_hat[K])
"""Ridge LDA on the target alone. Its intercept bias is not the paper's."""

ridge_transfer = LinearRule(_transfer(_per_domain, lambda k: _ridge(_per_domain, k)))
pooled_ridge_transfer = LinearRule(_transfer(_pooled, lambda k: _ridge(_pooled, k)))

_matrices = Model(bulk="matrix", deviations="fixed")
matrix_ridge_transfer = LinearRule(_transfer(_matrices, lambda k: _ridge(_matrices, k)))


def _shorter_c() -> sp.Expr:
    """b (1 + lambda) = lambda removes b from the terms that are linear in it."""
    quadratic, linear, constant = sp.Poly(homogeneous.c.body, _b).all_coeffs()
    without_b = sp.cancel(linear * spike.b_j.subs(spike.lambda_j, _lam))
    return constant + without_b + _b**2 * sp.factor(quadratic)


shorter_c = Definition("c", (j,), _shorter_c()).entry


class ClosedFormWeights:
    """TLDA-O's A is a diagonal plus a constant, so A^-1 u needs no matrix inverse."""

    @cached_property
    def unscaled(self) -> sp.Expr:
        """A^-1 u. Row k of A x = u gives x_k from the sum of x, and summing the rows gives that."""
        same, u = delta(k, k2), homogeneous.u.definition
        constant = homogeneous.A.body.xreplace({same: 0})
        shared = Definition("s", (), constant)()
        own = Definition("d", (k,), homogeneous.A.body.xreplace({same: 1}) - constant)
        signal, mass = _pooled.sum(lambda k: u(k) / own(k)), _pooled.sum(lambda k: 1 / own(k))
        x, scale, top, bottom = sp.symbols("x s top bottom", cls=sp.Dummy)
        total = _zero_of(x - (top - scale * x * bottom), x)
        solved = total.xreplace({scale: shared, top: signal, bottom: mass})
        return Definition("x", (k,), (u(k) - shared * solved) / own(k)).entry


class OptimalShrinkage(LinearRule):
    """TLDA-O with the best t_j in place of b_j, for fixed weights and the corrected intercept."""

    def __init__(self) -> None:
        self.model, self.prior, self.short = _pooled, sp.S.Half, False

    @staticmethod
    def direction_with(strength: Callable[[sp.Expr], sp.Expr]) -> Form:
        m = _pooled
        precision = (m.I - m.sum_spikes(K, lambda j: strength(j) * m.P_hat[j])) / m.sigma2[K]
        return _transfer(m, lambda k: precision)

    @cached_property
    def direction(self) -> Form:  # type: ignore[override]
        return self.direction_with(self.t.definition)

    @property
    def t(self) -> sp.Expr:
        return self._solution[0]

    @property
    def kappa(self) -> sp.Expr:
        """V / (W u'w) at the optimum, where W is the sum of the weights."""
        return self._solution[1]

    @cached_property
    def _solution(self) -> tuple[sp.Expr, sp.Expr]:
        """u'w / sqrt(V) is stationary where V - 2 kappa W u'w is, and there V = kappa W u'w."""
        free, kappa, total = sp.IndexedBase("t"), sp.Dummy("kappa"), sp.Dummy("W")
        weight_sum = Definition("W", (), _pooled.sum(lambda k: _pooled.w[k]))()
        d = self.direction_with(lambda j: free[j])
        signal, variance = (
            [
                part.xreplace({weight_sum.body: total})
                for part in split_spike_sum(self._limit(form), j)
            ]
            for form in (Inner(_pooled.mu[K], d), self._covariance(d, d))
        )
        slope = (variance[1] - 2 * kappa * total * signal[1]).diff(free[j])
        t = sp.factor(_zero_of(slope, free[j]))
        bulk, each = (v - kappa * total * u for u, v in zip(signal, variance))
        sides = []
        for constant, summand in zip(*(_linear(x, kappa) for x in (bulk, each.subs(free[j], t)))):
            in_spikes = _over_spikes(sp.factor(summand * _sigma2))
            sides.append(sp.expand(constant * _sigma2, deep=False) + in_spikes)
        value = Definition("kappa", (), (sides[1] / -sides[0]).subs(total, weight_sum), r"\kappa")()
        return Definition(
            "t", (j,), (sp.expand(sp.numer(t)) / sp.denom(t)).subs(kappa, value)
        ).entry, value

    def equations(self) -> list[Equation]:
        return [(r"\boldsymbol{d}", self.direction), ("", self.t), ("", self.u), ("", self.A)]


def _over_spikes(summand: sp.Expr) -> sp.Expr:
    return _pooled.sum_spikes(K, lambda spike: rename(summand, {j: sp.sympify(spike)}))


def _zero_of(linear: sp.Expr, variable: sp.Expr) -> sp.Expr:
    slope, constant = _linear(linear, variable)
    return -constant / slope


def _linear(expr: sp.Expr, unknown: sp.Symbol) -> tuple[sp.Expr, sp.Expr]:
    """(slope, constant) of an expression that is linear in `unknown` once it is simplified."""
    slope = sp.cancel(expr.diff(unknown)) if not expr.has(sp.Sum) else expr.diff(unknown)
    assert not slope.has(unknown)
    return slope, expr.subs(unknown, 0)


class Subcritical:
    """TLDA-O when every spike is at or below the threshold, so that a_j = 0."""

    a = spike.overlap.args[-1].expr

    def _at_zero(self, entry: sp.Expr) -> sp.Expr:
        return entry.definition.with_body(normal_form(entry.subs(_pooled.a, self.a))).entry

    @cached_property
    def c(self) -> sp.Expr:
        return self._at_zero(homogeneous.c)

    @cached_property
    def u(self) -> sp.Expr:
        return self._at_zero(homogeneous.u)

    @cached_property
    def A(self) -> sp.Expr:
        return self._at_zero(homogeneous.A)


class ClassicalLDA(LinearRule):
    """Fisher's rule on the target alone, for gamma < 1."""

    def __init__(self) -> None:
        super().__init__(_per_domain.S[K].inv() @ _per_domain.mu_hat[K])

    @property
    def D(self) -> sp.Expr:
        """The limit of mu' Sigma^-1 mu."""
        return distance(self.model.layout.covariance_of(K), self.model.alpha2[K])


closed_form_weights = ClosedFormWeights()
optimal_shrinkage = OptimalShrinkage()
subcritical = Subcritical()
classical_lda = ClassicalLDA()
