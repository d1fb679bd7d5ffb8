"""Results are as short as a person would write them, and shortening never changes a value."""

from functools import cache

import numpy as np
import pytest
import sympy as sp
from hypothesis import event, given
from hypothesis import strategies as st
from support import compile_latex, examples, needs_pdflatex, quarters

from tlda import (
    Band,
    Domain,
    LinearRule,
    Model,
    Phi,
    Refusal,
    Scenario,
    classical_lda,
    equal,
    heterogeneous,
    k,
    latex,
    limit,
    limit_value,
    limits,
    rho,
    second_order,
    shorten,
    to_numpy,
    trace,
)
from tlda_theory.expressions.named import definitions
from tlda_theory.printing.latex import formula
from tlda_theory.simplification.fractions.vocabulary import is_familiar

m, two, general = Model((0,)), Model((0, 0)), Model()
g, pair = Model((0,), bulk="general"), Model((0, 0), bulk="general")
rho2, z = sp.Symbol("rho_2", positive=True), sp.Symbol("z", real=True)
S, Sigma, mu, gamma, P = g.S[1], g.Sigma[1], g.mu[1], g.gamma[1], g.S[1].pinv()
gamma1, gamma2 = two.gamma[1], two.gamma[2]


def tr(operator):
    return trace(operator) / g.p


def ridged(n, domain=1, ridge=rho):
    return (n.S[domain] + ridge * n.I).inv()


def squared(vector):
    return vector.T @ vector


def forgotten(domain):
    return two.I - two.S[domain].pinv() @ two.S[domain]


Q = ridged(g)
RISK = (rho * Q @ mu).T @ Sigma @ (rho * Q @ mu) + gamma * tr(Sigma @ Q @ S @ Q)
TRAINING = rho**2 * mu.T @ Q @ S @ Q @ mu + 1 - 2 * gamma * tr(S @ Q) + gamma * tr(S @ Q @ S @ Q)


def named(result, name, domain=None):
    """The quantity of this name in a result."""
    found = [x.entry for x in definitions(result) if x.name == name]
    return next(x for x in found if domain is None or x.has(two.gamma_pos[domain]))


def ridgeless():
    missed = mu - P @ S @ mu
    found = limit(missed.T @ Sigma @ missed + gamma * tr(Sigma @ P))
    ridge, df2, q2 = (named(found, x) for x in ("rho_star", "df2", "q2"))
    wide = (ridge**2 * q2 + gamma * df2) / (1 - gamma * df2)
    return found, sp.Piecewise((wide, gamma > 1), (gamma / (1 - gamma), gamma < 1))


def fishers_variance():
    found = second_order(LinearRule(m.S[1].inv() @ m.mu_hat[1]).error_form()).variance
    assert len(latex(found)) <= 1200
    D, c, tau = m.mu_norm2 / m.sigma2[1], m.gamma[1], m.tau[1]
    cubic = (
        c**2 * D**3 + 2 * c * (1 + c) * tau * D**2 + (1 + 3 * c + c**2) * tau**2 * D + 2 * tau**3
    )
    density = sp.exp(-(1 - c) * D**2 / (4 * (D + tau))) / (16 * sp.pi)
    return shorten(found.subs(m.alpha2, 0)), D * cubic * density / (D + tau) ** 3


def drift():
    moved = two.S_pooled.pinv() @ two.S[1] @ two.delta[1] * gamma2 / (gamma1 + gamma2)
    found = limit(squared(moved)).subs(two.sigma2, 1)
    assert len(latex(found)) <= 1200 and not definitions(shorten(found))
    wide = two.alpha2[1] * (1 - 1 / gamma1) / (gamma1 * (1 - 1 / gamma1 - 1 / gamma2))
    return shorten(found), sp.Piecewise((wide, 1 / (1 / gamma1 + 1 / gamma2) > 1))


def left_after_two_tasks():
    kept = two.mu_norm2 * (1 - 1 / gamma1) * (1 - 1 / gamma2)
    by_hand = sp.Piecewise((kept, (gamma1 > 1) & (gamma2 > 1)), (0, True))
    return limit(squared(forgotten(2) @ forgotten(1) @ two.mu_bar)), by_hand


@pytest.mark.parametrize("case", [ridgeless, fishers_variance, drift, left_after_two_tasks])
def test_results_that_took_pages_take_a_few_lines(case):
    found, by_hand = case()
    assert len(latex(found)) <= 1200
    assert equal(found, by_hand) is True
    assert equal(found, by_hand * sp.Rational(10001, 10000)) is False


def in_names(by_hand):
    """Of the derived result's own effective ridge, degrees of freedom and signals."""

    def written(found):
        names = by_hand.__code__.co_varnames[: by_hand.__code__.co_argcount]
        return by_hand(*(named(found, name) for name in names))

    return written


def by_domain(by_hand):
    return lambda found: by_hand(*(named(found, "df1", domain) for domain in (1, 2)))


def bias_left(df, domain):
    return (1 - df) ** 2 / (1 - two.gamma[domain] * df**2)


T1, T2, T3 = (limit(tr(Sigma**power)) for power in (1, 2, 3))
FIELD = {
    "generalised cross-validation": (
        TRAINING / (1 - gamma * tr(S @ Q)) ** 2,
        in_names(lambda rho_star, q2, df2: (1 + rho_star**2 * q2) / (1 - gamma * df2)),
    ),
    "training error": (
        TRAINING,
        in_names(
            lambda kappa, rho_star, q2, df2: kappa**2 * (1 + rho_star**2 * q2) / (1 - gamma * df2)
        ),
    ),
    "variance of the fitted values": (
        gamma * tr(S @ Q @ S @ Q),
        in_names(lambda df1, df2: 2 * gamma * df1 - 1 + (1 - gamma * df1) ** 2 / (1 - gamma * df2)),
    ),
    "minimum-variance portfolio": (
        (g.mu_bar.T @ Q @ Sigma @ Q @ g.mu_bar) / (g.mu_bar.T @ Q @ g.mu_bar) ** 2,
        in_names(lambda q1, q2, df2: q2 / (q1**2 * (1 - gamma * df2))),
    ),
    "third moment of the spectrum": (
        tr(S**3),
        lambda found: T3 + 3 * gamma * T1 * T2 + gamma**2 * T1**3,
    ),
    "variance under covariate shift": (
        pair.gamma[1] * tr(pair.Sigma[2] @ ridged(pair) @ pair.S[1] @ ridged(pair)),
        in_names(
            lambda T, df2: (
                pair.gamma[1] * pair.sigma2[1] * pair.sigma2[2] * T / (1 - pair.gamma[1] * df2)
            )
        ),
    ),
    "covariance of two ridge fits": (
        gamma * tr(Sigma @ Q @ S @ ridged(g, 1, rho2)),
        in_names(lambda T: 1 / (1 - gamma * g.sigma2[1] ** 2 * T) - 1),
    ),
    "fine-tuning with a ridge": (
        squared(rho * ridged(two, 2) @ (two.mu[2] - two.mu[1])),
        in_names(lambda df1: (two.alpha2[1] + two.alpha2[2]) * bias_left(df1, 2)),
    ),
    "sequential ridge": (
        squared(rho**2 * ridged(two, 2) @ ridged(two, 1) @ two.mu_bar),
        by_domain(lambda first, second: two.mu_norm2 * bias_left(first, 1) * bias_left(second, 2)),
    ),
    "distributed ridge": (
        squared(rho * (ridged(two, 1) + ridged(two, 2)) @ two.mu_bar / 2),
        by_domain(
            lambda x, y: (
                two.mu_norm2 * (bias_left(x, 1) + bias_left(y, 2) + 2 * (1 - x) * (1 - y)) / 4
            )
        ),
    ),
    "a ridge on the rows of two domains": (
        tr((two.S[1] + two.S[2] + rho * two.I).inv() ** 2),
        in_names(
            lambda g: (
                g
                / (
                    rho
                    + two.sum(lambda k: two.sigma2[k] / (1 + two.gamma[k] * two.sigma2[k] * g) ** 2)
                )
            )
        ),
    ),
}


def own_length(result):
    """Of its LaTeX, without the definitions that the literature has too."""
    own = [x.body for x in definitions(result) if not is_familiar(x)]
    return sum(len(formula(x)) for x in (result, *own))


@pytest.mark.parametrize("name", FIELD)
def test_a_result_of_the_field_is_within_twice_its_hand_written_length(name):
    form, by_hand = FIELD[name]
    found = limit(form)
    assert equal(limit(form, short=False), by_hand(found)) is True
    assert own_length(found) <= 2 * own_length(by_hand(found))


@needs_pdflatex
def test_they_compile_and_fit(tmp_path):
    results = [*(limit(form) for form, _ in FIELD.values()), shorten(limit(RISK), "stieltjes")]
    body = "\n".join(rf"\[{latex(result)}\]" for result in results)
    preamble = r"\documentclass{article}\usepackage{amsmath,amssymb}\begin{document}"
    assert "Overfull" not in compile_latex(rf"{preamble}{body}\end{{document}}", tmp_path)


def test_a_users_rule_prints_as_well_as_the_shipped_one():
    n = general
    typed = LinearRule(n.sum(lambda k: n.w[k] * n.Sigma_hat[k].inv() @ n.mu_hat[k])).A
    assert equal(typed, heterogeneous.A) and len(latex(typed)) <= len(latex(heterogeneous.A))
    fisher = LinearRule(n.S[n.K].inv() @ n.mu_hat[n.K])
    assert fisher.A.has(classical_lda.D) and len(latex(fisher)) < 450


def test_ridge_lda_is_in_the_literatures_terms():
    error = LinearRule(Q @ g.mu_hat[1]).error
    q1, q2, df2 = (named(error, x) for x in ("q1", "q2", "df2"))
    assert error == Phi(-q1 * sp.sqrt(1 - gamma * df2) / (2 * sp.sqrt(q2 + g.tau[1] * df2)))
    assert "H &:" in latex(error) and "M &:" in latex(error)


@pytest.mark.parametrize("n", [m, g])
def test_the_stieltjes_transform_on_request(n):
    found = limit(tr(n.Sigma[1] @ ridged(n) @ ridged(n)))
    changed = shorten(found, "stieltjes")
    transform, slope = named(changed, "m_F1"), named(changed, "m_F2")
    assert equal(transform, limit(tr(ridged(n)))) and equal(slope, -transform.diff(rho))
    assert equal(changed, found) and "df" not in formula(changed)
    with pytest.raises(Refusal, match="stieltjes"):
        shorten(found, "laplace")


@pytest.mark.parametrize("form", [RISK, gamma * tr(Sigma @ Q @ S @ Q)])
def test_the_stieltjes_form_keeps_no_degrees_of_freedom(form):
    changed = shorten(limit(form), "stieltjes")
    assert "df" not in formula(changed) and equal(changed, limit(form))


def test_a_number_is_printed_before_the_other_factors():
    assert r"\cdot" not in latex(limit(tr(ridged(two, 2) ** 2)))


def test_latex_takes_the_users_letters():
    text = latex(
        limit(RISK), {rho: r"\lambda", "rho_star": r"\kappa", g.sigma2: "s"}, p_over_n=True
    )
    assert r"= \lambda" in text and r"\tfrac{p}{n}" in text and r"\kappa + s\, t" in text
    assert r"\rho" not in text and r"\gamma" not in text
    assert latex(gamma1**2, p_over_n=True) == r"\left(\tfrac{p}{n_{1}}\right)^{2}"
    for names, reason in (({"ridge": "x"}, "has only"), ({gamma1: "c"}, "whole family")):
        with pytest.raises(Refusal, match=reason):
            latex(gamma1, names)


def identities(L):
    Q2, M = ridged(g, 1, rho2), (pair.S[1] + pair.S[2] + rho * pair.I).inv()
    W, n = (two.S[1] + 2 * two.S[2] + rho * two.I).inv(), general
    seen, inside = L(tr(S @ Q)), n.mu[1].T @ ridged(n, k)
    return [
        (L(tr((S + rho * g.I) @ Q)), 1),
        (L(tr(Q)) - L(tr(Q2)), (rho2 - rho) * L(tr(Q @ Q2))),
        (L(tr(Q @ Q)), -L(tr(Q)).diff(rho)),
        (
            1 + gamma * L(tr(Sigma @ Q @ S @ Q)),
            (1 - 2 * gamma * seen + gamma * L(tr(S @ Q @ S @ Q))) / (1 - gamma * seen) ** 2,
        ),
        (Phi(z) + Phi(-z), 1),
        (L(mu.T @ P @ mu), L(mu.T @ S.inv() @ mu)),
        (L(tr(P @ S @ P)), L(tr(P))),
        (L(tr(pair.S[1] @ M)) + L(tr(pair.S[2] @ M)) + rho * L(tr(M)), 1),
        (L(tr(M @ M)), -L(tr(M)).diff(rho)),
        (L(tr(W @ W)), -L(tr(W)).diff(rho)),
        (L(inside @ n.S[k] @ n.mu[k]) + rho * L(inside @ n.mu[k]), L(n.mu[1].T @ n.mu[k])),
        (L(tr(ridged(m, 1, 1) @ m.S[1])), 1 - L(tr(ridged(m))).doit().subs(rho, 1)),
    ]


@pytest.mark.parametrize("short", [True, False])
def test_true_identities_are_proved_and_slips_in_them_are_found(short):
    for left, right in identities(lambda form: limit(form, short)):
        assert equal(left, right) is True, (left, right)
        assert equal(left, right * sp.Rational(10**9 + 1, 10**9)) is False, (left, right)


def test_what_is_neither_proved_nor_disproved_is_none():
    assert equal(sp.sin(z) ** 2 + sp.cos(z) ** 2, 1) is None
    assert equal(sp.sqrt(z**2), z) is False and equal(sp.sqrt(rho**2), rho) is True
    one = Model((1,))
    lam, c = one.lam[1], one.gamma[1]
    supercritical = (lam**2 - c) / (lam * (lam + c))
    assert equal(one.a[1], supercritical) is False
    assert equal(one.a[1], sp.Piecewise((supercritical, lam**2 > c), (0, True))) is True


def test_a_short_formula_divides_by_nothing_new():
    both = limit(mu.T @ Q @ ridged(g, 1, rho2) @ mu)
    scenario = Scenario([2], [Domain(1, 1, 1)], bands=[Band("1/2", 3, 1)])
    same_ridge = float(limit_value(mu.T @ Q @ Q @ mu, scenario, {rho: 1}))
    assert to_numpy(both)(**limits(scenario).parameters, rho=1, rho_2=1) == pytest.approx(
        same_ridge
    )


@pytest.mark.parametrize("ratio", [0.5, 1 - 1e-9, 1, 1 + 1e-9, 3])
def test_generated_code_keeps_its_digits_near_a_zero_ridge_and_gamma_one(ratio):
    scenario = Scenario([2], [Domain(2 * ratio, 2 * ratio, 1)], bands=[Band("1/2", 3, 1)])
    for form in (RISK, LinearRule(Q @ g.mu_hat[1]).error_form(), mu.T @ Q @ mu):
        ridges = [1e-14, 1e-7]
        found = to_numpy(limit(form))(**limits(scenario).parameters, rho=ridges)
        exact = [float(limit_value(form, scenario, {rho: ridge})) for ridge in ridges]
        np.testing.assert_allclose(found, exact, rtol=1e-7 if 0 < abs(ratio - 1) < 1e-3 else 1e-10)


# Random forms, in every regime.

VECTORS = [
    lambda n, d: n.mu_bar,
    lambda n, d: n.mu[d],
    lambda n, d: n.mu_hat[d],
    lambda n, d: n.mean_hat[1, d],
]
OPERATORS = [
    lambda n, d: n.S[d],
    lambda n, d: n.Sigma[d],
    lambda n, d: n.Sigma[d].inv(),
    lambda n, d: n.Sigma_hat[d].inv(),
    lambda n, d: n.S[d].inv(),
    lambda n, d: n.S[d].pinv(),
    lambda n, d: ridged(n, d),
    lambda n, d: rho * ridged(n, d),
    lambda n, d: ridged(n, d, rho2),
    lambda n, d: ridged(n, d, 2),
    lambda n, d: ridged(n, d, z),
    lambda n, d: (n.S[d] + rho * n.Sigma[1]).inv() if n.layout.spikes else n.I,
    lambda n, d: (n.S_pooled + rho * n.I).inv() if n.layout.spikes else n.I,
    lambda n, d: n.S_pooled.pinv() if n.layout.spikes else n.I,
]


@cache
def scenario_of(spikes, bulk, ratios):
    domains = [
        Domain(
            ratio,
            2 * ratio,
            "1/2",
            1 + number,
            [30] * count,
            [["3/5", "4/5"], [1, 0]][number:][:count],
        )
        for number, (count, ratio) in enumerate(zip(spikes or (1, 0), ratios))
    ]
    return Scenario([2, -1], domains, bands=[Band("1/4", 3, 1)] * (bulk == "general"))


@examples(20)
@given(st.data())
def test_shortening_changes_no_value(data):
    def pick(options):
        return data.draw(st.sampled_from(options))

    spikes, bulk = pick([(0,), (1,), (0, 0), (1, 0), None]), pick(["white", "general"])
    n = Model(spikes, bulk=bulk)
    word = n.I
    for _ in range(data.draw(st.integers(1, 3))):
        word = word @ pick(OPERATORS)(n, pick([1, n.K]))
    x, y = (pick(VECTORS)(n, pick([1, n.K])) for _ in range(2))
    kinds = [x.T @ word @ y, tr(word), x.T @ word @ y / sp.sqrt(squared(pick(OPERATORS)(n, 1) @ y))]
    form, terms = pick(kinds), pick(["ridge", "ridge", "stieltjes"])
    try:
        long = limit(form, short=False)
    except Refusal:
        return
    short = shorten(limit(form), terms)
    event("shortened" if short != long else "unchanged")
    ridges = {rho: data.draw(quarters(1, 8)), z: pick([-200, sp.Rational(-1, 100), 0, 1])}
    ridges[rho2] = pick([ridges[rho], 2, 3])
    if terms == "stieltjes":  # such a form may divide by a ridge, or by the difference of two
        ridges = {x: value + sp.Rational(1, n) for n, (x, value) in enumerate(ridges.items(), 200)}
    for ratios in ((0.3, 0.6), (0.9, 12), (12, 0.3), (2.4, 2.1), (9, 15)):
        scenario, values = scenario_of(spikes, bulk, ratios), []
        for result in (long, short):
            try:
                values.append(float(limit_value(result, scenario, ridges)))
            except Refusal:
                values.append(np.nan)
        assert values[1] == pytest.approx(values[0], rel=1e-12, abs=1e-14, nan_ok=True)
