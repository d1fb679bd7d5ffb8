"""The model's parameters: those that a scenario sets, and the letters that follow from them.

Each model has its own, which print alike. So a result shows which model it was derived in.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import sympy as sp

from tlda_numeric.runtime.models import ModelOptions

from .. import general_spike, spike
from ..expressions.conditions import OutsideBulk, for_all
from ..expressions.families import Family, Indices, Signature, Slot, spike_count
from ..expressions.indices import BASE_BAND, N_BANDS, K, ScalarParameter, delta, j, k
from ..expressions.letters import LetterFamily
from ..expressions.named import Definition, name
from ..expressions.roots import Edge
from ..expressions.tree import summed, with_readable_indices

DOMAIN, COVARIANCE, BAND = (Slot.DOMAIN,), (Slot.COVARIANCE,), (Slot.BAND,)
SPIKE, POOLED_SPIKE = (Slot.SPIKE, Slot.COVARIANCE), (Slot.POOLED_SPIKE,)
_POSITIVE, _NONNEGATIVE = {"positive": True}, {"nonnegative": True}


def _order(index: sp.Expr) -> tuple[Any, ...]:
    return index.has(K), index.sort_key()


def _orthonormal(indices: Indices) -> Indices | sp.Expr:
    """The inner product of two unit vectors, which are orthogonal within one covariance."""
    first, second = sorted((indices[:2], indices[2:]), key=lambda pair: _order(pair[1]))
    return delta(first[0], second[0]) if first[1] == second[1] else first + second


def _symmetric(indices: Indices) -> Indices:
    return tuple(sorted(indices, key=_order))


def _unit_diagonal(indices: Indices) -> Indices | sp.Expr:
    return sp.S.One if indices[0] == indices[1] else _symmetric(indices)


def _base_level(indices: Indices) -> Indices | sp.Expr:
    return sp.S.One if indices[0] == BASE_BAND else indices


SIGNATURES = {
    signature.name: signature
    for signature in (
        Signature("w", DOMAIN, "w"),
        Signature("alpha2", DOMAIN, r"\alpha^2", _NONNEGATIVE),
        Signature("correlation", DOMAIN * 2, r"\varrho", canonical=_unit_diagonal),
        Signature("gamma_pos", DOMAIN, r"\gamma_{#1,+}", _POSITIVE),
        Signature("gamma_neg", DOMAIN, r"\gamma_{#1,-}", _POSITIVE),
        Signature("tau", DOMAIN, r"\tau", _POSITIVE),
        Signature("Delta", DOMAIN, r"\Delta"),
        Signature("sigma2", COVARIANCE, r"\sigma^2", _POSITIVE),
        Signature("gamma", COVARIANCE, r"\gamma", _POSITIVE),
        Signature("lam", SPIKE, r"\lambda"),
        Signature("a", SPIKE, "a", _NONNEGATIVE),
        Signature("b", SPIKE, "b"),
        Signature("theta", SPIKE, r"\theta", _NONNEGATIVE),
        Signature("m", SPIKE, "m"),
        Signature("R", SPIKE * 2, "R^{(#2,#4)}_{#1 #3}", canonical=_orthonormal),
        Signature("share", BAND, r"\pi", _POSITIVE),
        Signature("signal", BAND, "s", _NONNEGATIVE),
        Signature("level", BAND + COVARIANCE, "t", _POSITIVE, _base_level),
        # Any covariance matrices, and the vectors that go with them.
        Signature("Sigma", COVARIANCE, r"\mathbf{\Sigma}", {}, features=2),
        Signature("mu", DOMAIN, r"\boldsymbol{\mu}", {}, features=1),
        Signature("mu_bar", (), r"\bar{\boldsymbol{\mu}}", {}, features=1),
        # The pooled sample of unequal domains. Its m and R are those of an outlier's direction x.
        Signature("lam_pooled", POOLED_SPIKE, r"\bar{\lambda}"),
        Signature("theta_pooled", POOLED_SPIKE, r"\bar{\theta}", _NONNEGATIVE),
        Signature("a_pooled", POOLED_SPIKE, r"\bar{a}", _NONNEGATIVE),
        Signature("m_pooled", POOLED_SPIKE, r"\bar{m}"),
        Signature("R_pooled", POOLED_SPIKE + SPIKE, r"\bar{R}^{(#3)}_{#1 #2}"),
        # Statistics of one sample: mu_hat' mu_hat, v_hat' mu_hat and v_hat' v_hat.
        Signature("gram", DOMAIN * 2, "G", canonical=_symmetric),
        Signature("projection", SPIKE + DOMAIN, "x"),
        Signature("R_hat", SPIKE * 2, r"\widehat{R}^{(#2,#4)}_{#1 #3}", canonical=_orthonormal),
    )
}

_IN_EVERY_MODEL = {"w", "share", "signal", "gram", "projection", "R_hat"}
"""The user's weights, a sample's statistics, and what never stands in a result by itself."""


def family(name: str, model: ModelOptions | None = None) -> Family:
    """A parameter of this model."""
    if name == spike_count.name:
        return spike_count
    if model is None or name in _IN_EVERY_MODEL:
        return _family(name, None)
    is_of_a_covariance = {Slot.COVARIANCE, Slot.POOLED_SPIKE} & set(SIGNATURES[name].slots)
    return _family(name, model if is_of_a_covariance else model._replace(covariance=None))


@cache
def _family(name: str, model: ModelOptions | None) -> Family:
    kind = LetterFamily if name in _FORMULAS else Family
    made = kind(SIGNATURES[name], model, (_family, (name, model)))
    if isinstance(made, LetterFamily):
        made.formula = partial(_definition, made)
    return made


def mu_norm2(model: ModelOptions) -> sp.Symbol:
    return ScalarParameter("mu_norm2", model._replace(covariance=None))


def _definition(letter: Family) -> Definition:
    indices = (j, k) if letter.slots == SPIKE else (k,)
    body = _FORMULAS[letter.name](letter.model)
    return Definition(letter.name, indices, body, letter.signature.latex)


def _class_ratios(model: ModelOptions, domain: sp.Expr = k) -> list[sp.Expr]:
    return [family(name, model)(domain) for name in ("gamma_pos", "gamma_neg")]


def _tau(model: ModelOptions) -> sp.Expr:
    positive, negative = _class_ratios(model)
    return positive + negative


def _Delta(model: ModelOptions) -> sp.Expr:
    positive, negative = _class_ratios(model)
    return positive - negative


def _gamma(model: ModelOptions) -> sp.Expr:
    """Assumption 4: p over the number of rows that the covariance is estimated from."""

    def rows_per_feature(domain: sp.Expr) -> sp.Expr:
        return sum(1 / ratio for ratio in _class_ratios(model, domain))

    if model.covariance != "pooled":
        return 1 / rows_per_feature(k)
    if model.spikes is None:
        return 1 / summed(*with_readable_indices(rows_per_feature(k), ((k, K),)))
    return 1 / sp.Add(*(rows_per_feature(sp.Integer(n + 1)) for n in range(len(model.spikes))))


def _at_spike(formula: sp.Expr, model: ModelOptions) -> sp.Expr:
    """A formula of `spike` or `general_spike`, for spike j of covariance k."""
    band, lam = general_spike.band, family("lam", model)(j, k)
    return formula.xreplace(
        {
            spike.lambda_j: lam,
            spike.gamma: family("gamma", model)(k),
            general_spike.t_j: 1 + lam,
            general_spike.share: share(band),
            general_spike.level: family("level", model)(band, k),
        }
    )


def _general_slope(model: ModelOptions) -> sp.Expr:
    """theta'(t) at spike j."""
    slope = general_spike.slope.subs(spike.zeta, general_spike.pole)
    return name("theta_prime", _at_spike(slope, model), r"\theta'")


def _beyond_all_levels(model: ModelOptions) -> sp.Expr:
    """The condition that spike j lies above or below the bulk."""
    if model.bulk == "white":
        return sp.S.One
    gap = general_spike.t_j - general_spike.level
    return OutsideBulk((1, for_all(_at_spike(gap * spike.lambda_j > 0, model), free=(j, k))))


@cache
def outlier_source(model: ModelOptions) -> Definition:
    """The t, over sigma^2, whose theta(t) is the sample eigenvalue of spike j in covariance k.

    It is the spike's own 1 + lambda if that has an outlier, and otherwise where theta turns.
    """
    lam = family("lam", model)(j, k)
    if model.bulk == "white":
        has_outlier = _at_spike(spike.is_supercritical, model)
        edge = 1 + sp.sign(lam) * _at_spike(spike.threshold, model)
    else:
        has_outlier, band = _general_slope(model) > 0, general_spike.band
        columns = (share(band), family("level", model)(band, k), family("gamma", model)(k), lam)
        (edge,) = Edge(1, band, N_BANDS, *columns).all_named()
    source = sp.Piecewise((1 + lam, has_outlier), (edge, True)) * _beyond_all_levels(model)
    return Definition("zeta", (j, k), source, r"\zeta")


def _overlap(model: ModelOptions) -> sp.Expr:
    if model.bulk == "white":
        return _at_spike(spike.overlap, model)
    slope = _general_slope(model)
    at_pole = general_spike.slope.subs(spike.zeta, general_spike.pole)
    formula = _at_spike(general_spike.a_j.xreplace({at_pole: slope}), model)
    return sp.Piecewise((formula, slope > 0), (0, True)) * _beyond_all_levels(model)


def _location(model: ModelOptions) -> sp.Expr:
    if model.bulk == "white":
        return _at_spike(spike.location, model)
    return _at_spike(general_spike.theta.xreplace({spike.zeta: outlier_source(model).entry}), model)


_FORMULAS: dict[str, Callable[[ModelOptions], sp.Expr]] = {
    "tau": _tau,
    "Delta": _Delta,
    "gamma": _gamma,
    "b": partial(_at_spike, spike.b_j),
    "a": _overlap,
    "theta": _location,
}

w, share, signal = map(family, ("w", "share", "signal"))
gram, projection, R_hat = map(family, ("gram", "projection", "R_hat"))


def class_ratio(sign: int, model: ModelOptions, domain: sp.Expr) -> sp.Expr:
    """gamma_{k,+} or gamma_{k,-}, written in tau_k and Delta_k as the paper's limits are."""
    return (family("tau", model)(domain) + sign * family("Delta", model)(domain)) / 2
