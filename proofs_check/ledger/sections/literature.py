"""Known results of the field, each derived here from its definition and then simulated.

No published formula is typed in: the names say whose result it is, and the evidence is simulation.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import sympy as sp

from tlda_numeric import Band, Domain, Scenario
from tlda_theory import LinearRule, Model, j, k, limit, rho, trace
from tlda_theory.interface import Equation, Form

from ...scenarios import built_in
from ...tuning import best_values
from ...values import Values, limit_value
from ..claim import Claim, Evidence, Facts, Setting, claims_into
from ..facts import Close, Converges, Fact, Quantity, Same

CLAIMS: list[Claim] = []
Forms = Callable[[], dict[str, sp.Expr]]
"""Builds scalar forms, by their LaTeX names."""

white, general = Model(spikes=(0,)), Model(spikes=(0,), bulk="general")
sites = Model(spikes=(0, 0, 0), bulk="general", deviations="correlated")
eta = sp.Symbol("eta", real=True)


def known(author: str, title: str, forms: Forms) -> Callable[[Facts], Facts]:
    """Add a claim whose statement is the limit of each of the forms."""

    def statement() -> list[Equation]:
        return [(name, limit(form)) for name, form in forms().items()]

    return claims_into(CLAIMS)(author, title, Evidence.SIMULATED, statement, slow=True)


def _converge(forms: Forms, scenario: Scenario, values: Values = None) -> Converges:
    quantities = [
        Quantity(re.sub(r"\\mathrm|[{}]", "", name).replace("^*", "*"), form, limit(form))
        for name, form in forms().items()
    ]
    return Converges(scenario, quantities, values)


def _banded(*numbers: int, **changes: Any) -> Scenario:
    """These domains of the banded scenario, without their spikes."""
    whole = built_in("banded")
    domains = [replace(whole.domains[n - 1], spikes=(), directions=()) for n in numbers]
    bands = tuple(
        replace(band, level=tuple(whole.levels[n - 1][place] for n in numbers))
        for place, band in enumerate(whole.bands, 1)
    )
    return replace(Scenario(whole.mu_bar, domains, bands=bands), **changes)


def _of_rule(direction: Form) -> Forms:
    rule = LinearRule(direction)
    return lambda: {"u": rule.u_form(), "A": rule.variance_form, "t^{*}": rule.correction_form}


def _resolvent(covariance: Form) -> Form:
    return (covariance + rho * Model.of(covariance.layout).I).inv()


_fisher = _of_rule(general.S[1].inv() @ general.mu_hat[1])
_pseudo_inverse = _of_rule(white.S[1].pinv() @ white.mu_hat[1])
_ridge_lda = _of_rule(_resolvent(general.S[1]) @ general.mu_hat[1])


@known("Raudys, Deev", "Fisher's rule, for any covariance", _fisher)
def literature_fisher(setting: Setting) -> Iterator[Fact]:
    yield _converge(_fisher, _banded(3))


@known("Raudys and Duin", "The pseudo-inverse rule, beyond gamma = 1", _pseudo_inverse)
def literature_pseudo_inverse(setting: Setting) -> Iterator[Fact]:
    yield _converge(_pseudo_inverse, _banded(2, bands=()))
    yield _converge(_of_rule(general.S[1].pinv() @ general.mu_hat[1]), _banded(2))


@known("Dobriban and Wager", "Ridge LDA, for any covariance", _ridge_lda)
def literature_ridge_lda(setting: Setting) -> Iterator[Fact]:
    for number in (2, 3):
        yield _converge(_ridge_lda, _banded(number), {rho: sp.S.Half})


def _ridge_regression() -> dict[str, sp.Expr]:
    """The coefficients are mu, and the response's noise has variance 1."""
    m, Q = general, _resolvent(general.S[1])
    missed = rho * Q @ m.mu[1]
    variance = m.gamma[1] * trace(m.Sigma[1] @ Q @ m.S[1] @ Q) / m.p
    return {r"\mathrm{Bias}^2": missed.T @ m.Sigma[1] @ missed, r"\mathrm{Var}": variance}


@known("Dobriban and Wager", "The risk of ridge regression", _ridge_regression)
def literature_ridge_regression(setting: Setting) -> Iterator[Fact]:
    yield _converge(_ridge_regression, _banded(2), {rho: sp.S.Half})

    # With random coefficients, the ridge estimate is the posterior mean at one ridge.
    bands = [Band("1/4", 5), Band("1/4", "1/3")]
    scenario = Scenario([0], [Domain(3, 6, "1/2")], bands=bands)
    best = best_values(sp.Add(*_ridge_regression().values()), scenario).values[rho]
    bayes = limit_value(general.gamma[1] / general.alpha2[1], scenario)
    yield Close("the best ridge is gamma / alpha^2", best, float(bayes), digits=5)


def _outliers() -> dict[str, sp.Expr]:
    m = Model(bulk="general")
    return {
        r"\mathrm{outlier}": trace(m.S[k] @ m.P_hat[j, k]),
        r"\mathrm{overlap}": m.v[j, k].T @ m.P_hat[j, k] @ m.v[j, k],
    }


@known("Bai and Yao", "Outliers and overlaps on any bulk", _outliers)
def literature_outliers(setting: Setting) -> Iterator[Fact]:
    yield _converge(_outliers, built_in("banded"))


def _frobenius_loss() -> dict[str, sp.Expr]:
    """Of the estimate I + eta P_hat, with the noise level as the unit."""
    m = Model(spikes=(1,))
    missed = eta * m.P_hat[1] - m.lam[1] * m.P[1]
    return {"L": trace(missed @ missed)}


@known("Donoho, Gavish and Johnstone", "The best shrinkage under Frobenius loss", _frobenius_loss)
def literature_shrinkage(setting: Setting) -> Iterator[Fact]:
    m, scenario = Model(spikes=(1,)), Scenario([1], [Domain(1, 2, 0, 2, [6], [[1]])])
    yield _converge(_frobenius_loss, scenario, {eta: 5})
    (best,) = sp.solve(limit(_frobenius_loss()["L"]).diff(eta), eta)
    yield Same("the best eta is lambda a", best, m.lam[1] * m.a[1])


def _covariate_shift() -> dict[str, sp.Expr]:
    """Least squares on the rows of both domains, judged on the second."""
    m = Model(spikes=(0, 0), bulk="general")
    rows = m.sum(lambda k: 1 / m.gamma[k])
    return {r"\mathrm{Var}": trace(m.Sigma[2] @ m.S_pooled.inv()) / (rows * m.p)}


@known("", "Pooling two covariances under covariate shift", _covariate_shift)
def literature_covariate_shift(setting: Setting) -> Iterator[Fact]:
    yield _converge(_covariate_shift, _banded(2, 3))


_tl_rda = LinearRule(sites.sum(lambda k: sites.w[k] * _resolvent(sites.S[k]) @ sites.mu_hat[k]))


def _estimation_risk() -> sp.Expr:
    missed = _tl_rda.direction - sites.Sigma[3].inv() @ sites.mu[3]
    return missed.T @ missed


def _transfer() -> dict[str, sp.Expr]:
    u, A = _tl_rda.u_form, _tl_rda.A_form
    return {"u_3": u(3), "A_{1,3}": A(1, 3), "A_{3,3}": A(3, 3)}


@known("Zhang, Auddy and Li", "TL-RDA: weighted ridge directions, correlated effects", _transfer)
def literature_tl_rda(setting: Setting) -> Iterator[Fact]:
    correlation = [[1, "1/4", "3/4"], ["1/4", 1, "-1/4"], ["3/4", "-1/4", 1]]
    scenario, ridge = _banded(1, 2, 3, correlation=correlation), {rho: 1}
    risk, w = _estimation_risk(), [sites.w[domain] for domain in sites.domains]
    of_least_error = [float(x) for x in limit_value(_tl_rda.weights, scenario, ridge)]
    slopes = sp.Matrix([limit(risk).diff(weight) for weight in w])
    curvature = limit_value(slopes.jacobian(w), scenario, ridge)
    at_zero = limit_value(slopes, scenario, ridge | {sites.w: [0, 0, 0]})
    of_least_risk = np.linalg.solve(np.array(curvature, float), -np.array(at_zero, float)).ravel()

    # At its best weights, the slope of each loss in the sample tends to 0.
    separation = _tl_rda.u_form() ** 2 / _tl_rda.variance_form
    for loss, weights in ((separation, of_least_error), (risk, list(of_least_risk))):
        flat = [Quantity(f"slope in {x}", loss.diff(x), 0.0) for x in w]
        measured = [Quantity("loss", loss, limit(loss)), *flat]
        yield Converges(scenario, measured, ridge | {sites.w: weights})
