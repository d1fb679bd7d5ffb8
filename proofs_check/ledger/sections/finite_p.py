"""The named terms of order 1/p, against the moments of the exact samplers."""

from collections.abc import Iterator, Sequence

import numpy as np
import sympy as sp

from tlda_numeric import Domain, Scenario
from tlda_theory import Model, SecondOrder, finite_p, instantiate, j

from ...moments import measured_moments
from ...scenarios import built_in
from ...values import Values, limit_value
from ..claim import Claim, Evidence, Setting, results_into
from ..facts import Close, Fact, Same
from .theorems import trial_weights

CLAIMS: list[Claim] = []

_DIGITS = 4
_IN_WORDS = (
    r"\mathrm{E}\,\mathrm{Err} = \lim \mathrm{Err} + \mathrm{Bias} / p + o(1 / p)",
    r"\sqrt{p}\,(\mathrm{Err} - \lim \mathrm{Err}) \to N(0, \mathrm{Var})",
)
_SPIKED = Domain("3/4", "1/2", 0, 2, [9, 4, "-9/10"], np.eye(3))
_TWO_SPIKED = Scenario([1], [_SPIKED, _SPIKED])

result = results_into(CLAIMS, Evidence.NUMERICAL, _IN_WORDS, slow=True)


def has_moments(
    derived: SecondOrder, scenario: Scenario, values: Values = None, spikes: Sequence[int] = ()
) -> Iterator[Fact]:
    """With `spikes`, for each of those values of the free index j."""
    places = [{j: spike} for spike in spikes] or [{}]
    forms = [instantiate(derived.form, scenario.spike_counts, at) for at in places]
    measured = measured_moments(forms, scenario, values)
    for name in ("bias", "variance"):
        for at, found in zip(places, getattr(measured, name)):
            claimed = limit_value(getattr(derived, name), scenario, {**(values or {}), **at})
            yield Close(f"the {name} {at or ''}".strip(), float(claimed), found, _DIGITS)


@result
def finite_p_outlier(setting: Setting) -> Iterator[Fact]:
    m = Model()
    lam, gamma, sigma2 = m.lam[j, m.K], m.gamma[m.K], m.sigma2[m.K]
    over_n = 2 * (1 + lam) ** 2 * (1 - gamma / lam**2) * sigma2**2
    yield Same("Paul's variance", finite_p.outlier.variance, sp.Mul(gamma, over_n))
    yield from has_moments(finite_p.outlier, _TWO_SPIKED, spikes=(1, 2, 3))


@result
def finite_p_overlap(setting: Setting) -> Iterator[Fact]:
    yield from has_moments(finite_p.overlap, _TWO_SPIKED, spikes=(1, 2, 3))


@result
def finite_p_homogeneous(setting: Setting) -> Iterator[Fact]:
    scenario = built_in("homogeneous")
    yield from has_moments(finite_p.homogeneous, scenario, {"w": trial_weights(scenario)})


@result
def finite_p_heterogeneous(setting: Setting) -> Iterator[Fact]:
    scenario = built_in("heterogeneous")
    yield from has_moments(finite_p.heterogeneous, scenario, {"w": trial_weights(scenario)})
