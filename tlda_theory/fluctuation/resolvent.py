"""How x' f(S) y fluctuates, for a rational function f of one sample and vectors independent of it.

Let Q = (s S + rho)^-1, with the deterministic equivalent G. Stein's identity for a real Wishart
matrix with nu degrees of freedom, E[S Q] = Sigma E[Q] - (s / nu) Sigma E[Q S Q + Q tr(S Q)], gives

    E[Q] = G + (gamma s G Sigma E[s Q S Q] - (kappa's bias) s G Sigma G) / p,

and the covariance of x'Q1 y and u'Q2 v is c [(x'D u)(y'D v) + (x'D v)(y'D u)] / p, where
D = G1 Sigma G2. By partial fractions, any f is a sum of derivatives of Q in s and rho.
"""

from collections.abc import Callable
from functools import lru_cache
from math import factorial

import sympy as sp

from ..calculus import pencil
from ..calculus.chains import Chain, Factor, Linear, Role
from ..calculus.pencil import Pencil, Place
from ..expressions.indices import ModelSymbol, SpikeIndex
from ..expressions.tree import rename
from ..model.atoms import Projector, spiked
from ..model.forms import Form
from ..model.options import Covariance
from ..simplification.tidy import compact

_SPIKE = SpikeIndex.called("spike")
_FIRST, _SECOND = (
    (ModelSymbol(f"s{n}", positive=True), ModelSymbol(f"rho{n}", nonnegative=True)) for n in (1, 2)
)


class Mode(sp.Tuple):
    """(order, ridge): (S + ridge)^-order; or, for a negative order, S^-order."""

    def taken(self, of_resolvent: sp.Expr, variables: tuple[sp.Symbol, ...]) -> sp.Expr:
        """From something that is linear in (s S + rho)^-1, the same for this function of S."""
        order, ridge = self.args
        s, rho = variables
        moved, times, point = (rho, order - 1, (1, ridge)) if order > 0 else (s, -order, (0, 1))
        for _ in range(times):
            of_resolvent = of_resolvent.diff(moved)
        return of_resolvent.xreplace(dict(zip(variables, map(sp.S, point)))) * sp.Rational(
            (-1) ** times, factorial(times)
        )


@lru_cache(maxsize=1 << 10)
def partial_fractions(chain: Chain) -> tuple[sp.Expr, dict[Mode, sp.Expr]]:
    """A chain in one sample as a constant plus a combination of modes."""
    x, function = sp.Dummy(), sp.S.One
    scalars: dict[sp.Expr, sp.Expr] = {}
    for factor in chain:
        ((_, weight),), shift = factor.linear
        ridge = shift / weight
        ridge = ridge if ridge.is_Rational else scalars.setdefault(ridge, sp.Dummy())
        power = 1 if factor.role is Role.PLAIN else -1
        function *= (x + ridge) ** power
    scale = sp.Mul(*(f.linear.weights[0][1] ** (1 if f.role is Role.PLAIN else -1) for f in chain))
    ridges = {symbol: ridge for ridge, symbol in scalars.items()}
    constant, modes = sp.S.Zero, {}
    for term in sp.Add.make_args(sp.apart(function, x)):
        number, rest = term.as_independent(x, as_Add=False)
        if rest == 1:
            constant += number
            continue
        base, power = rest.as_base_exp()
        slope, intercept = sp.Poly(base, x).all_coeffs()
        mode = Mode(-power, (intercept / slope).xreplace(ridges))
        modes[mode] = scale * (number * slope**power).xreplace(ridges)
    return scale * constant.xreplace(ridges), modes


class Resolvent:
    """(s S + rho)^-1 of one covariance, for symbolic s and rho."""

    def __init__(self, covariance: Covariance, variables: tuple[sp.Symbol, ...]) -> None:
        self.covariance, self.variables = covariance, variables
        self.s, self.rho = variables
        block = Factor(Linear.of({covariance.label: self.s}, self.rho), Role.INVERSE)
        self._pencil = Pencil.of(covariance.layout, (block,))
        self.kappa = pencil.kappas(self._pencil)[covariance.label]  # it includes the weight s

    def eigenvalue(self, place: Place) -> sp.Expr:
        return pencil.eigenvalue(self.covariance, place)

    def equivalent(self, place: Place) -> sp.Expr:
        return pencil.resolvent(self._pencil, place)

    def bias(self, place: Place) -> sp.Expr:
        t, g = self.s * self.eigenvalue(place), self.equivalent(place)
        return self._from_real_entries(place) - self._bias_of_kappa() * t * g**2

    def _from_real_entries(self, place: Place) -> sp.Expr:
        QSQ = -self.s * self.equivalent(place).diff(self.s)
        return (
            self.covariance.gamma * self.s * self.eigenvalue(place) * self.equivalent(place) * QSQ
        )

    def _bias_of_kappa(self) -> sp.Expr:
        """From kappa = 1 - (p - rho tr E[Q]) / nu, where nu lacks two rows a domain."""
        own, g, rho = self.covariance, self.equivalent(None), self.rho
        in_spikes = own.over_spikes(lambda j: rename(self.equivalent(_SPIKE), {_SPIKE: j}) - g)
        lost_rows = 2 * own.n_domains * own.gamma**2 * (1 - rho * g)
        top = own.gamma * rho * (in_spikes + self._from_real_entries(None)) - lost_rows
        return compact(top / (1 + own.gamma * rho * self.s * own.sigma2 * g**2))


def _operator(covariance: Covariance, eigenvalue: Callable[[Place], sp.Expr]) -> Form:
    bulk = compact(eigenvalue(None))
    excess = compact(eigenvalue(_SPIKE) - bulk)
    return spiked(covariance, Projector, bulk, lambda j: rename(excess, {_SPIKE: j}))


@lru_cache(maxsize=1 << 8)
def equivalent(covariance: Covariance, mode: Mode) -> Form:
    Q = Resolvent(covariance, _FIRST)
    return _operator(covariance, lambda place: mode.taken(Q.equivalent(place), _FIRST))


@lru_cache(maxsize=1 << 8)
def bias(covariance: Covariance, mode: Mode) -> Form:
    Q = Resolvent(covariance, _FIRST)
    return _operator(covariance, lambda place: mode.taken(Q.bias(place), _FIRST))


@lru_cache(maxsize=1 << 8)
def coupling(covariance: Covariance) -> tuple[sp.Expr, Form]:
    """c and D, in the variables of two resolvents."""
    first, second = (Resolvent(covariance, variables) for variables in (_FIRST, _SECOND))

    def between(place: Place) -> sp.Expr:
        return first.equivalent(place) * first.eigenvalue(place) * second.equivalent(place)

    feedback = covariance.gamma * first.kappa * second.kappa
    c = compact(feedback / (1 - feedback * covariance.sigma2 * between(None)))
    return c, _operator(covariance, between)


def for_modes(of_resolvents: sp.Expr, first: Mode, second: Mode) -> sp.Expr:
    return second.taken(first.taken(of_resolvents, _FIRST), _SECOND)
