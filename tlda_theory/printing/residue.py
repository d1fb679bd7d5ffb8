"""The residue calculations, shown from the very objects that `spike` and `general_spike` use."""

from collections.abc import Sequence

import sympy as sp

from .. import general_spike as general
from .. import spike
from ..expressions.indices import SOLE
from ..model import parameters
from .latex import Equation, formula, lines
from .steps import Step

_m, _z, _zeta = spike.stieltjes, spike.z, spike.zeta
_RESOLVENT = r"\boldsymbol{v}_j^{\top} (z - \boldsymbol{S})^{-1} \boldsymbol{v}_j"
_POLE = r"\zeta_j"


def step(text: str, source: str, *equations: Equation, relation: str = "=") -> Step:
    return Step(text, source, tuple(lines(equations, relation)))


def outlier_steps() -> list[Step]:
    """From the Marchenko-Pastur equation to theta_j."""
    return [
        step(
            "The Stieltjes transform m of the bulk solves the Marchenko-Pastur equation",
            "(25), with the noise level as the unit",
            ("0", spike.marchenko_pastur),
        ),
        step(
            "A change of variable makes both m and z rational",
            "the proof of Lemma 1",
            (_m, spike.stieltjes_of_zeta),
            (_z, spike.theta),
        ),
        step(
            "By Woodbury's identity, an outlier is a zero of the secular equation",
            "Lemma 1",
            ("0", spike.secular_in_z),
            (formula(spike.secular_in_z), sp.factor(spike.secular)),
        ),
        step(
            "Its one zero is the pole, and gives the outlier",
            "Lemma 3",
            (_POLE, spike.pole),
            (r"\theta_j", spike.theta_j),
        ),
        step(
            "The pole is on the true branch only beyond the threshold, where z turns",
            "Assumption 5",
            (r"dz / d\zeta", spike.theta.diff(_zeta)),
            (r"|\lambda_j|_{\min}", spike.threshold),
        ),
    ]


def overlap_steps() -> list[Step]:
    """On from the pole to a_j."""
    return [
        *outlier_steps(),
        step(
            "The overlap is a residue of the resolvent, whose part with a pole is F",
            "Lemma 1",
            ("F(z)", spike.integrand_in_z),
            (r"F\, dz / d\zeta", sp.factor(spike.integrand)),
        ),
        step(
            "The pole is simple, so cancel it and evaluate",
            "Theorem 1",
            (rf"(\zeta - {_POLE})\, F\, dz / d\zeta", spike.without_pole),
            ("a_j", spike.a_j),
        ),
    ]


def inverse_steps() -> list[Step]:
    """To b_j."""
    return [
        step(
            "Along one spike, with its projector P, the covariance times its inverse is 1",
            "(38)",
            ("1", spike.inverse_product),
        ),
        step(
            "The projector equals its square, so what multiplies it must vanish",
            "(38)",
            ("0", spike.inverse_equation),
            ("b_j", spike.b_j),
        ),
    ]


def in_model_notation(expr: sp.Expr) -> sp.Expr:
    """A formula of `general_spike`, with its sums over bands ready to print as integrals."""
    band = general.band
    share, level = parameters.share(band), parameters.family("level")(band, SOLE)
    return expr.xreplace({general.share: share, general.level: level, general.t_j: _OWN_SPIKE})


_OWN_SPIKE = sp.Symbol("s_j")


def general_steps() -> Sequence[Step]:
    """From kappa's equation to theta_j and a_j, on any bulk."""

    def shown(text: str, source: str, *equations: Equation) -> Step:
        return step(text, source, *((left, in_model_notation(x)) for left, x in equations))

    return [
        shown(
            "The resolvent acts as that of a multiple of the covariance, whose levels t have the "
            "distribution H",
            "(25), for any bulk, with the noise level as the unit",
            ("1", general.kappa_equation.lhs),
        ),
        shown(
            "A change of variable makes both that multiple and z explicit",
            "as in the proof of Lemma 1",
            ("z", general.kappa * _zeta),
            (r"\kappa", general.kappa_of_zeta),
            (r"dz / d\zeta", general.slope),
        ),
        shown(
            "Along a spike of eigenvalue s the resolvent has one simple pole, which is the outlier",
            "as in Lemma 3",
            (_RESOLVENT, general.along_spike),
            (_POLE, general.pole),
            (r"\theta_j", general.theta_j),
        ),
        shown(
            "The overlap is the residue there, if z rises at the pole, and otherwise 0",
            "as in Theorem 1",
            ("a_j", general.a_j),
        ),
    ]
