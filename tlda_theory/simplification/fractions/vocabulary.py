"""The quantities that the literature writes results in, each as a name with its definition.

With the effective ridge r of one sample, whose covariance is Sigma, and for a mean difference mu:

    df_j = tr (Sigma (Sigma + r)^-1)^j / p,    q_j = mu' Sigma^(j-1) (Sigma + r)^-j mu,

and D = mu' Sigma^-1 mu. The other choice is m, the Stieltjes transform of the sample's spectrum.
"""

from collections.abc import Callable
from typing import Any

import sympy as sp

from ...expressions.families import Member, Slot
from ...expressions.indices import BASE_BAND, N_BANDS, BandIndex
from ...expressions.linear import Solve
from ...expressions.matrices import is_matrix
from ...expressions.matrix_root import MatrixKappa
from ...expressions.named import Definition, all_nodes, name, subscripted_name
from ...expressions.roots import EffectiveRidge, Kappa
from ...expressions.tree import rename, summed, symbols_in
from ...model import parameters
from ...model.options import Covariance, Layout

ORDERS = range(1, 7)
_OWN = {"kappa", "rho_star", "g", "D", *(f"{x}{n}" for x in ("df", "q", "m_F") for n in ORDERS)}

_BAND = BandIndex.called("s", summed=True)


def is_familiar(definition: Definition) -> bool:
    return definition.name in _OWN


def is_opened(definition: Definition) -> bool:
    """Whether `shorten` writes a name out: it is only there for brevity, or is one of these."""
    if is_matrix(definition.body) or isinstance(definition.body, MatrixKappa):
        return False
    return definition.minor or is_familiar(definition) or isinstance(definition.body, Solve)


def covariance_in(expr: sp.Basic) -> Covariance | None:
    """That of the first parameter which belongs to one."""
    for node in (x for x in all_nodes(expr) if isinstance(x, Member) and x.model):
        if Slot.COVARIANCE in node.family.slots:
            return Covariance(Layout(*node.model), node.indices[-1])
    return None


def _named(label: str, body: sp.Expr, letter: str, ridge: EffectiveRidge, *order: Any) -> sp.Expr:
    return subscripted_name(label, body, letter, *order, *ridge.owner(1))


def degrees_of_freedom(ridge: EffectiveRidge, order: int) -> sp.Expr:
    """On a white bulk there is just the first, since the others are its powers."""
    scale = ridge.columns[-1]
    body = ridge.mean((scale / (scale + ridge.all_named()[0])) ** order)
    return _named(f"df{order}", body, r"\mathrm{df}", ridge, order)


def resolved_signal(ridge: EffectiveRidge, order: int, model: Any, alpha2: sp.Expr) -> sp.Expr:
    """q_j. With `alpha2` = 0 it is that of the shared signal."""
    named, (band,) = ridge.all_named()[0], ridge.variables
    scale, covariance = rename(ridge.columns[-1], {band: _BAND}), covariance_in(ridge)

    def function(eigenvalue: sp.Expr) -> sp.Expr:
        return eigenvalue ** (order - 1) / (eigenvalue + named) ** order

    base = rename(scale, {_BAND: BASE_BAND})
    along = _over_spikes(covariance, lambda spike: function(base * (1 + spike("lam"))))
    squares, mu_norm2 = _over_spikes(covariance, lambda spike: sp.S.One), parameters.mu_norm2(model)
    if scale == base:
        body = (mu_norm2 + alpha2 - squares) * function(base) + along
    else:
        body = _in_bulk(function(scale), mu_norm2, alpha2)
        body += along - squares * function(base) if squares != 0 else 0
    return _named(f"q{order}", body, "q", ridge, order)


def distance(covariance: Covariance, alpha2: sp.Expr) -> sp.Expr:
    """D, the squared Mahalanobis distance between the classes."""
    level = rename(covariance.level, {BandIndex.called("s"): _BAND})
    along = _over_spikes(covariance, lambda spike: spike("b"))
    body = _in_bulk(1 / level, covariance.layout.mu_norm2, alpha2) - along
    return name("D", body / covariance.sigma2)


def stieltjes(ridge: EffectiveRidge, order: int) -> sp.Expr:
    """The limit of (order - 1)! tr (S + rho)^-order / p: m at -rho, or one of its derivatives."""
    share, shift, *others = ridge.columns
    variable = sp.Dummy(positive=True)
    (kappa,) = Kappa(1, *ridge.args[1:3], share, variable, *others).all_named()
    value = ridge.mean(1 / (variable + kappa * others[-1]))
    for _ in range(order - 1):
        value = -value.diff(variable)
    letter = r"\mathfrak{m}" + "'" * (order - 1)
    return _named(f"m_F{order}", value.xreplace({variable: shift}), letter, ridge)


def _in_bulk(function: sp.Expr, mu_norm2: sp.Expr, alpha2: sp.Expr) -> sp.Expr:
    if _BAND not in symbols_in(function):
        return (mu_norm2 + alpha2) * function
    signal, share = (
        summed(measure(_BAND) * function, ((_BAND, N_BANDS),))
        for measure in (parameters.signal, parameters.share)
    )
    return signal + alpha2 * share if alpha2 != 0 else signal


def _over_spikes(covariance: Covariance | None, weight: Callable[[Any], sp.Expr]) -> sp.Expr:
    """The sum of the squared signal along each spike, times a weight from its parameters."""
    if covariance is None:
        return sp.S.Zero

    def term(j: sp.Expr) -> sp.Expr:
        return covariance.spike("m", j) ** 2 * weight(lambda name: covariance.spike(name, j))

    return covariance.over_spikes(term)
