"""Theorems 2 to 5, both Propositions and both Corollaries. The two cases run in parallel."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import sympy as sp

from tlda_numeric import Scenario, limits
from tlda_numeric.interface import Array, Draw, best_weights, spike_needs, spiked, train_and_score
from tlda_theory import K, heterogeneous, homogeneous, k, k2, limit
from tlda_theory.interface import PaperRule, gaussian_error

from ...convergence.quantities import Computed
from ...values import limit_value
from .. import printed
from ..claim import Claim, Evidence, NotApplicable, Setting
from ..facts import Close, Converges, Fact, Positive, Quantity, Same

CASES = {"homogeneous": homogeneous, "heterogeneous": heterogeneous}
"""Each of the paper's classifiers, by the name of its built-in scenario."""


def trial_weights(scenario: Scenario) -> list[int]:
    """Unequal, so that a mix-up between two domains shows."""
    return list(range(1, scenario.K + 1))


def trained(
    draw: Draw, field: str, weights: Array | str, corrected: bool = True, estimated: bool = False
) -> Array:
    """The "errors" or the "weights" that the classifiers' own code gives on a draw."""
    try:
        return train_and_score(draw, weights, corrected, estimated)[field]
    except ValueError:  # on a low rung the printed weights may be undefined, which leaves a gap
        reps, domains, _ = draw.delta.shape
        return np.full((reps, domains if field == "weights" else 1), np.nan)


def _plug_in(draw: Draw, field: str) -> Array:
    return getattr(spiked.plug_in(draw.summary, draw.known_spectra()), field)


def converges(
    classifier: PaperRule, scenario: Scenario, *quantities: Quantity, **options: Any
) -> Converges:
    values = {classifier.model.w: trial_weights(scenario)}
    options.setdefault("needs", spike_needs(scenario))
    return Converges(scenario, list(quantities), values, **options)


def defining_quantities(classifier: PaperRule) -> list[Quantity]:
    """u, A and Omega, each measured from its definition, with no generated code."""
    return [
        Quantity("u", classifier.u_form(k), classifier.u),
        Quantity("A", classifier.A_form(k, k2), classifier.A),
        Quantity("Omega", classifier.shared(classifier.model.mu_bar), classifier.Omega),
    ]


def error_quantity(classifier: PaperRule, scenario: Scenario, corrected: bool) -> Quantity:
    weights = np.array(trial_weights(scenario))
    errors = partial(trained, field="errors", weights=weights, corrected=corrected)
    measured = Computed(errors, smooth=True)
    return Quantity(
        "error", measured, classifier.error if corrected else classifier.error_uncorrected
    )


def weight_quantities(
    classifier: PaperRule, weights: str, estimated: bool = False
) -> list[Quantity]:
    """Estimated weights tend to w*, and the error with them to the optimum."""
    u, w = classifier.u, classifier.weights
    best = printed.corrected_error(sp.Sum(u * w, (k, 1, K)), sp.S.One)
    measure = partial(trained, weights=weights, estimated=estimated)
    return [
        Quantity("weights", Computed(partial(measure, field="weights"), size=1), w),
        Quantity("error", Computed(partial(measure, field="errors")), best),
    ]


def _fitting_code_is_stationary(u: Array, A: Array) -> Close:
    """The classifiers' one solver for weights gives A w = u / u'w, and so w'Aw = 1."""
    w = best_weights(u, A)
    terms = np.abs(A) @ np.abs(w)  # added to both sides, since the rounding of A w is a share of it
    return Close("the fitted w*", A @ w + terms, u / abs(u @ w) + terms, 7)


@dataclass(frozen=True)
class Case:
    """One covariance case: its classifier, its printed formulas, and its numbers in the paper."""

    classifier: PaperRule
    u: sp.Expr
    A: sp.Expr
    Omega: sp.Expr
    theorem: int
    plug_in_theorem: int
    proposition: int  # and corollary
    definiteness_lemma: int

    def scenario(self, setting: Setting, signal: bool = False, outliers: bool = False) -> Scenario:
        scenario = setting.scenario(self.classifier.model.layout.covariance == "pooled")
        found = limits(scenario)
        if signal and not found.u.any():
            raise NotApplicable("it needs a signal, and here u = 0")
        if outliers and ((found.parameters["a"] == 0) & (found.parameters["lam"] != 0)).any():
            raise NotApplicable("a spike is sub-critical, against Assumptions 5 and 7")
        return scenario

    def formulas(self, setting: Setting) -> Iterator[Fact]:
        derived = self.classifier
        signal, variance = printed.signal(self.u), printed.variance(self.A)
        yield Same("u", derived.u, self.u)
        yield Same("A", derived.A, self.A)
        yield Same("Omega", derived.Omega, self.Omega)
        yield Same("bias", derived.bias, printed.bias)
        yield Same("error", derived.error_uncorrected, printed.error(signal, variance))
        yield Same("t*", derived.correction, printed.t_star)
        yield Same("corrected", derived.error, printed.corrected_error(signal, variance))

    def generated(self, setting: Setting) -> Iterator[Fact]:
        scenario = self.scenario(setting)
        found = limits(scenario)
        # Rounding a spike near -1 to a float already costs 1 + lambda some of its digits.
        digits = min(9, 13 + int(np.log10(1 + scenario.population.spikes.min(initial=0))))
        for name in ("u", "A", "Omega"):
            exact = np.array(limit_value(getattr(self, name), scenario), float)
            table = getattr(found, name).reshape(scenario.K, -1)
            # Pooled, the printed Omega is one number for all pairs of domains.
            yield Close(name, table, np.broadcast_to(exact, table.shape), digits)

    def error_limit(self, setting: Setting) -> Iterator[Fact]:
        scenario = self.scenario(setting)
        error = error_quantity(self.classifier, scenario, corrected=False)
        yield converges(self.classifier, scenario, *defining_quantities(self.classifier), error)

    def best_intercept(self, setting: Setting) -> Iterator[Fact]:
        classifier, scenario = self.classifier, self.scenario(setting, signal=True)
        sides = dict(
            zip((gaussian_error.margin_pos, gaussian_error.margin_neg), classifier.margin_forms)
        )
        least = gaussian_error.error.xreplace({gaussian_error.shift: gaussian_error.best_shift()})
        least = least.xreplace(sides | {gaussian_error.variance: classifier.variance_form})
        yield converges(
            classifier,
            scenario,
            Quantity("t*", classifier.correction_form, classifier.correction),
            Quantity("least error", least, classifier.error),
            error_quantity(classifier, scenario, corrected=True),
        )

    def best_weights(self, setting: Setting) -> Iterator[Fact]:
        scenario = self.scenario(setting, signal=True)
        u, A = (limit_value(x, scenario) for x in (self.u, self.A))
        x = A.LUsolve(u)
        derived, expected = limit_value(self.classifier.weights, scenario), x / sp.sqrt(u.dot(x))
        yield Close("w*", np.array(derived, float), np.array(expected, float), 12)
        yield _fitting_code_is_stationary(np.array(u, float).ravel(), np.array(A, float))
        for number, shift in product(range(scenario.K), (1, sp.Rational(-1, 1000))):
            w = x + shift * x.norm(1) * (sp.eye(scenario.K)[:, number] + sp.ones(scenario.K, 1) / 7)
            yield Positive(f"w* beats {list(w)}", u.dot(x) * w.dot(A * w) - u.dot(w) ** 2)

    def definite(self, setting: Setting) -> Iterator[Fact]:
        scenario, m = self.scenario(setting), self.classifier.model
        A = limit_value(self.A, scenario)
        A = (A + A.T) / 2  # floats round the two triangles differently
        floor = limit_value(m.tau[k] * m.sigma2[K] / m.sigma2[k], scenario)
        # Just inside the bound, since A less the bound itself may be singular.
        _, pivots = (A - sp.diag(*floor) * (1 - sp.Rational(1, 10**9))).LDLdecomposition()
        yield Positive("the least pivot", min(pivots.diagonal()))

    def plug_in_limits(self, setting: Setting) -> Iterator[Fact]:
        yield Same("u-hat", limit(self.classifier.plug_in.u), self.u)
        yield Same("A-hat", limit(self.classifier.plug_in.A), self.A)

    def plug_in(self, setting: Setting) -> Iterator[Fact]:
        classifier = self.classifier
        yield converges(
            classifier,
            self.scenario(setting, signal=True, outliers=True),
            Quantity("u-hat", Computed(partial(_plug_in, field="u"), 1, True), classifier.u),
            Quantity("A-hat", Computed(partial(_plug_in, field="A"), 1, True), classifier.A),
            *weight_quantities(classifier, "printed"),
        )

    def safeguarded(self, setting: Setting) -> Iterator[Fact]:
        scenario = self.scenario(setting, signal=True, outliers=True)
        yield converges(
            self.classifier, scenario, *weight_quantities(self.classifier, "safeguarded")
        )

    def claims(self) -> list[Claim]:
        derived = self.classifier
        theorem, plug_in = f"Theorem {self.theorem}", f"Theorem {self.plug_in_theorem}"
        proposition, corollary = (
            f"{kind} {self.proposition}" for kind in ("Proposition", "Corollary")
        )
        lemma = f"Lemma {self.definiteness_lemma}"

        def claim(place: str, suffix: str, *rest: Any) -> Claim:
            return Claim(place.lower().replace(" ", "-") + suffix, place, *rest)

        return [
            claim(
                theorem, "", "The error converges; so does each entry of u, A and Omega",
                [_ERROR_LIMIT], Evidence.SIMULATED, self.error_limit,
            ),
            claim(
                theorem, "-formulas", "The derived limits are the printed ones",
                lambda: [("", derived.u), ("", derived.A)], Evidence.IDENTITY, self.formulas,
            ),
            claim(
                theorem, "-code", "The generated NumPy code agrees with the printed limits",
                [r"\text{floating-point } u, A, \Omega \approx \text{exact } u, A, \Omega"],
                Evidence.NUMERICAL, self.generated,
            ),
            claim(
                proposition, "", "The best intercept removes the imbalance term",
                _BEST_INTERCEPT, Evidence.SIMULATED, self.best_intercept,
            ),
            claim(
                corollary, "", "The optimal weights",
                [r"w^{*} = \frac{A^{-1} u}{\sqrt{u^{\top} A^{-1} u}}"],
                Evidence.INSTANCES, self.best_weights,
            ),
            claim(
                lemma, "", "A is positive definite",
                [r"w^{\top} A w \geq \sum_{k} \tau_k \frac{\sigma_K^2}{\sigma_k^2} w_k^2"],
                Evidence.INSTANCES, self.definite,
            ),
            claim(
                plug_in, "", "The plug-in estimates and weights are consistent",
                [r"\widehat{u} - u \to 0, \quad \widehat{A} - A \to 0, \quad " + _WEIGHTS],
                Evidence.SIMULATED, self.plug_in,
            ),
            claim(
                plug_in, "-limits", "The limits of the plug-in estimators are u and A",
                lambda: [("", derived.plug_in.u), ("", derived.plug_in.A)],
                Evidence.DERIVED, self.plug_in_limits,
            ),
            claim(
                plug_in, "-safeguards", "The classifiers' safeguards leave the limit intact",
                [_WEIGHTS], Evidence.SIMULATED, self.safeguarded,
            ),
        ]  # fmt: skip


_MARGIN = r"\frac{1}{2} \Phi\left(-\frac{u^{\top} w %s w_K \Delta_K}{2 \sqrt{w^{\top} A w}}\right)"
_ERROR_LIMIT = rf"\mathrm{{Err}}(w) - {_MARGIN % '+'} - {_MARGIN % '-'} \to 0"
_BEST_INTERCEPT = [
    r"\widehat{t}^{*} - \frac{1}{2} w_K \Delta_K \to 0",
    r"\mathrm{Err}_{t^{*}}(w) - \Phi\left(-\frac{u^{\top} w}{2 \sqrt{w^{\top} A w}}\right) \to 0",
]
_WEIGHTS = r"\widehat{w}^{*} - w^{*} \to 0"

_sigma2 = homogeneous.model.sigma2[K]
HOMOGENEOUS = Case(homogeneous, printed.u, printed.A, _sigma2 * printed.s_p, 2, 3, 1, 4).claims()
HETEROGENEOUS = Case(heterogeneous, printed.u_E, printed.A_E, printed.Omega_E, 4, 5, 2, 9).claims()
