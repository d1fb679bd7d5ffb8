"""`check_limit` and `sample`: a verdict on any form, and its draws, with no code from the user."""

from functools import partial

import numpy as np
import sympy as sp

from tlda_numeric import Scenario
from tlda_numeric.interface import (
    MAX_P,
    Array,
    Draw,
    Law,
    Progress,
    Unsolved,
    design,
    law_for,
    lazy,
    replicate,
)
from tlda_theory import LinearRule, Refusal
from tlda_theory.interface import is_random, scalar

from .convergence.judging import judge, of_both_parts, unsampled
from .convergence.ladder import TOP_POWER, Sampling
from .convergence.measure import measure
from .convergence.quantities import Forms
from .convergence.verdict import Verdict
from .long_spectra import for_coefficients, for_sampling
from .sampled.forms import SampledForms
from .sampled.needs import needs_of
from .sampled.scalars import is_complex
from .values import Binding, Values, limit_value


def check_limit(
    form: sp.Expr | LinearRule,
    scenario: Scenario,
    claim: sp.Expr | complex | None = None,
    seed: int = 0,
    values: Values = None,
    *,
    sampler: str = "auto",
    noise: str | Law = "gaussian",
    deviations: str | Law = "gaussian",
    effort: float = 1.0,
    n_jobs: int | None = None,
) -> Verdict:
    """Simulate a scalar form as p grows, and say whether it converges to `claim`.

    Under Gaussian laws p climbs to 10^14, which resolves about one part in a million. With
    covariance matrices of over 40 rows it stops far lower, and resolves a few percent at best.

    Parameters
    ----------
    form : scalar form, or LinearRule
        A rule stands for its error on the target, with the corrected intercept. A complex form is
        judged by its real and its imaginary part.
    scenario : Scenario
    claim : number or expression, optional
        By default, the derived limit. With a claim of your own, even a form that the calculus
        refuses can be checked.
    seed : int
    values : dict
        For the symbols that a scenario does not set, as in `{m.w: [1, 1, 1], rho: 2}`.
    sampler, noise, deviations, n_jobs
        As for `tlda_numeric.simulate`. Other laws than the Gaussian need raw rows, take some
        seconds, and resolve a few percent.
    effort : float
        Multiplies the work. The resolution improves roughly with its square root.

    Returns
    -------
    Verdict
        Inconclusive, with the reason, if the form inverts a nearly singular operator, or the
        scenario's matrices are too large.

    Raises
    ------
    Refusal
        If the form has a free index or a symbol without a value, or does not fit the scenario;
        or if there is no claim, and the calculus has no limit for the form.
    ValueError
        If an option is out of range, or a P_hat is that of a spike within the bands' levels.

    Examples
    --------
    >>> from proofs_check import built_in
    >>> from tlda_theory import Model
    >>> m = Model(spikes=(2, 2, 3))
    >>> form = m.mu_bar.T @ (m.S[3] + m.I).inv() @ m.mu_hat[3]
    >>> check_limit(form, built_in("heterogeneous")).status
    'confirmed'
    >>> check_limit(form, built_in("heterogeneous"), claim=1).status
    'refuted'
    """
    bound = Binding(scenario, values)
    form = _as_form(form)
    claimed = form if claim is None else scalar(claim)
    _check_is_one_number(bound, form, claimed)
    if claim is not None and is_random(claimed):
        raise Refusal(f"the claim {claimed} is itself random; claim its limit(...) instead")
    value = complex(limit_value(claimed, scenario, values))
    sampling = Sampling(sampler, noise, deviations, effort)
    scenario, concrete = _prepared([form], scenario, values, 10**TOP_POWER)
    if value.imag or is_complex(concrete[0]):
        concrete = [part(concrete[0], evaluate=False) for part in (sp.re, sp.im)]
    measures = {"form": Forms.of(concrete)}
    try:
        interval = measure(scenario, measures, sampling, seed, n_jobs=n_jobs)["form"]
    except Unsolved as reason:
        return unsampled(value if value.imag else value.real, str(reason), 10**TOP_POWER)
    claims = np.array([value.real, value.imag][: len(concrete)])
    parts = judge(interval, claims, ["form"] * len(claims))
    # Complex coefficients may yet give a real form, as in sympy.Abs(form).
    is_real = not (value.imag or interval.readings.values[-1][:, 1:].any())
    return parts[0] if is_real else of_both_parts(*parts)


def sample(
    form: sp.Expr | LinearRule | list[sp.Expr],
    scenario: Scenario,
    p: int | None = None,
    reps: int = 1000,
    seed: int | None = 0,
    values: Values = None,
    *,
    sampler: str = "auto",
    noise: str | Law = "gaussian",
    deviations: str | Law = "gaussian",
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> Array:
    """Draw a form in `reps` independent samples of dimension `p`, with its exact distribution.

    Parameters
    ----------
    form : scalar form, LinearRule, or a list of them
        A rule stands for its error on the target, with the corrected intercept. The forms of a
        list are read from the same samples.
    scenario : Scenario
    p : int
        Up to 10**15 under Gaussian laws. Class sizes are round(p / gamma). By default it is 100.
        With covariance matrices it is a multiple of their size, and by default that size.
    reps, seed : int
    values : dict
        For the symbols that a scenario does not set, as in `{m.w: [1, 1, 1], rho: 2}`.
    sampler, noise, deviations, n_jobs, progress
        As for `tlda_numeric.simulate`. By default the fastest exact sampler is taken.

    Returns
    -------
    array (reps,), or (reps, forms) for a list
        It is complex if a form is.

    Raises
    ------
    Refusal
        If the form has a free index or a symbol without a value, or does not fit the scenario.
    ValueError
        If p is too small for the scenario, or the form inverts a singular operator. Also if p is
        too large for raw rows, which other noise laws and traces of sample covariances need.

    Examples
    --------
    >>> from proofs_check import built_in, limit_value
    >>> from tlda_theory import rho, ridge_lda
    >>> errors = sample(ridge_lda, built_in("wide"), p=60, reps=400, values={rho: 1})
    >>> limit = limit_value(ridge_lda.error, built_in("wide"), {rho: 1})
    >>> errors.shape, bool(abs(errors.mean() - limit) < 0.01)
    ((400,), True)
    """
    bound = Binding(scenario, values)
    is_list = isinstance(form, list | tuple)
    forms = [_as_form(each) for each in (form if isinstance(form, list | tuple) else [form])]
    _check_is_one_number(bound, *forms)
    if p is None:
        p = scenario.matrices.size if scenario.matrices else 100
    scenario, concrete = _prepared(forms, scenario, values, p)
    laws = law_for("noise", noise), law_for("deviations", deviations)
    plan = design(scenario, p, needs_of(concrete, scenario), *laws)
    found = replicate(partial(_draws, concrete), sampler, plan, reps, seed, n_jobs, progress)
    return found.values["forms"] if is_list else found.values["forms"][:, 0]


def _prepared(
    forms: list[sp.Expr], scenario: Scenario, values: Values, p: float
) -> tuple[Scenario, list[sp.Expr]]:
    """The scenario to draw from at dimension p, and the forms with numbers for all coefficients."""
    concrete = for_coefficients(scenario, lambda x: list(map(Binding(x, values).concrete, forms)))

    def limits(each: Scenario) -> list[sp.Expr]:
        return list(map(Binding(each, values).limit, forms))

    def few_draws(each: Scenario) -> Array:
        plan = design(each, MAX_P, needs_of(concrete, each))
        return _draws(concrete, lazy.draw(plan, 4, np.random.default_rng(0)))["forms"]

    return for_sampling(scenario, p, limits, few_draws), concrete


def _draws(forms: list[sp.Expr], draw: Draw) -> dict[str, Array]:
    sampled = SampledForms(draw)
    return {"forms": np.reshape([sampled(form) for form in forms], (-1, draw.space.reps)).T}


def _as_form(given: sp.Expr | LinearRule) -> sp.Expr:
    return given.error_form() if isinstance(given, LinearRule) else scalar(given)


def _check_is_one_number(bound: Binding, *forms: sp.Expr) -> None:
    if free := [index for form in forms for index in bound.free_indices(form)]:
        raise Refusal(f"a form must be one number; choose an entry, as in values={{{free[0]}: 1}}")
