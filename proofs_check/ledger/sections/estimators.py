"""A derived estimator has the limit of its form, on a bulk that is not white."""

from collections.abc import Iterator

import sympy as sp

from tlda_theory import LinearRule, Model, estimator, limit, rho
from tlda_theory.interface import Equation

from ...scenarios import built_in
from ..claim import Claim, Evidence, Setting, claims_into
from ..facts import Converges, Fact, Quantity

CLAIMS: list[Claim] = []
claim = claims_into(CLAIMS)

m = Model(spikes=(1, 0, 2), bulk="general", deviations="correlated")  # that of "banded"


def _ridge_variance() -> list[Equation]:
    form = LinearRule((m.S[3] + rho * m.I).inv() @ m.mu_hat[3]).variance_form
    return [(form, estimator(form))]


@claim(
    "",
    "Generalised cross-validation estimates a ridge's variance on a general bulk",
    Evidence.SIMULATED,
    _ridge_variance,
    relation=r"\simeq",
)
def generalised_cross_validation(setting: Setting) -> Iterator[Fact]:
    ((form, estimate),) = _ridge_variance()
    variance = Quantity("A", estimate, limit(form, short=False))
    yield Converges(built_in("banded"), [variance], {rho: 1})


def _forms_in_two_samples() -> dict[str, sp.Expr]:
    d = (m.S[3] + m.I).inv() @ m.S[1] @ (m.S[3] + 2 * m.I).inv() @ m.mu_hat[3]
    rule = LinearRule(d)
    return {"u": rule.u_form(), "A": rule.variance_form, "t*": rule.correction_form}


@claim(
    "",
    "The derived estimators of a word in two samples are consistent",
    Evidence.SIMULATED,
    lambda: [(form, estimator(form)) for form in list(_forms_in_two_samples().values())[:2]],
    relation=r"\simeq",
    slow=True,
)
def derived_estimators(setting: Setting) -> Iterator[Fact]:
    forms = _forms_in_two_samples().items()
    quantities = [Quantity(name, estimator(form), limit(form, short=False)) for name, form in forms]
    yield Converges(built_in("banded"), quantities)
