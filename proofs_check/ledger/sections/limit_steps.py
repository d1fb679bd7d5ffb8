"""The numbered limits in the proofs, each derived from the limit rules and compared with print."""

from collections.abc import Callable, Iterator
from functools import partial
from random import Random
from typing import Any

import sympy as sp

from tlda_theory import K, Model, heterogeneous, homogeneous, j, k, k2, limit
from tlda_theory.interface import Form, PaperRule, delta, ell, pair_average

from ...scenarios import built_in
from .. import printed
from ..claim import Claim, Evidence, Setting, claims_into
from ..facts import Converges, Fact, Quantity, Same

CLAIMS: list[Claim] = []
Steps = list[tuple[sp.Expr, Any]]
"""Forms, each beside its printed limit."""


def _add(numbers: str, place: str, title: str, steps: Callable[..., Steps], *of: Any) -> None:
    """Add the claim that the limits of `steps(*of)` are the printed ones."""
    name, statement = f"equations-{numbers}", partial(steps, *of)

    def facts(setting: Setting) -> Iterator[Fact]:
        for number, (form, stated) in enumerate(statement(), 1):
            yield Same(f"step {number}", limit(form), stated)

    CLAIMS.append(Claim(name, place, title, statement, Evidence.DERIVED, facts, relation=r"\simeq"))


def _e(m: Model, domain: sp.Expr) -> Form:
    return m.mu_hat[domain] - m.mu[domain]


def _s(m: Model) -> Form:
    return m.noise[+1, K] + m.noise[-1, K]


def _margins(classifier: PaperRule, u: sp.Expr, A: sp.Expr) -> Steps:
    """`u` and `A` are the printed ones."""
    signal, (plus, minus) = printed.signal(u), classifier.margin_forms
    return [
        (plus, signal - printed.bias),
        (minus, signal + printed.bias),
        (classifier.variance_form, printed.variance(A)),
        (classifier.A_form(k, k2), A),
    ]


def _inner_products(m: Model) -> Steps:
    e, s = _e(m, k), _s(m)
    vanishing = [(m.mu_bar, m.delta[k]), (m.mu_bar, e), (m.delta[k2], e)]
    vanishing += [(m.mu[K], e), (m.mu[K], s), (s, m.mu[k])]
    return [
        *((x.T @ y, 0) for x, y in vanishing),
        (s.T @ e / m.sigma2[k], m.Delta[K] * delta(k, K)),
        (e.T @ _e(m, k2), m.tau[k] * m.sigma2[k] * delta(k, k2)),
        (m.mu[K].T @ m.mu[k], m.mu_norm2 + m.alpha2[K] * delta(k, K)),
    ]


def _projected(m: Model) -> Steps:
    P_hat, kept = m.P_hat[j, k], m.a[j, k] * m.m[j, k] ** 2
    noises = (m.delta[k2], _e(m, k2), _s(m))
    return [
        (m.mu_bar.T @ P_hat @ m.mu_bar, kept),
        *((x.T @ P @ (m.mu_bar + x), 0) for x in noises for P in (P_hat, m.P[j, k])),
        *(((m.mu[K] + _s(m) * side).T @ P_hat @ m.mu_hat[k], kept) for side in (-1, 1)),
    ]


def _shared_variance() -> Steps:
    m, M = heterogeneous.model, heterogeneous.shrink
    spikes = m.sum_spikes(K, lambda j: m.lam[j, K] * m.P[j, K])
    plain = m.mu_norm2 - printed.mDm(k) - printed.mDm(k2) + printed.mBCBm
    scale = m.sigma2[K] / (m.sigma2[k] * m.sigma2[k2])
    noise = m.delta[k].T @ m.delta[k2] + _e(m, k).T @ _e(m, k2)
    whole = heterogeneous.A_form(k, k2)
    return [
        (whole - scale * m.mu_hat[k].T @ M(k) @ (m.I + spikes) @ M(k2) @ m.mu_hat[k2], 0),
        (whole - scale * (heterogeneous.shared(m.mu_bar) + noise), 0),
        (m.mu_bar.T @ M(k) @ M(k2) @ m.mu_bar, plain),
        (m.mu_bar.T @ M(k) @ spikes @ M(k2) @ m.mu_bar, printed.qLambdaq),
        (heterogeneous.shared(m.mu_bar), printed.Omega_E),
        (pair_average(m, M(k) @ M(k2)), plain),
    ]


def _estimators() -> Steps:
    m, plug_in = homogeneous.model, homogeneous.plug_in
    return [
        (plug_in.parts["kappa"], m.mu_norm2 / m.sigma2[K]),
        (plug_in.beta, m.alpha2[k] / m.sigma2[K]),
        (plug_in.parts["pi"] / m.a[j], m.m[j] ** 2 / m.sigma2[K]),
    ]


def _theta() -> Steps:
    """Free k and k' cover all four cases, since either may be the target."""
    Theta, q = heterogeneous.plug_in.parts["Theta"].definition, printed.q
    cases = ((k, k2), (K, k2), (k, K), (K, K))
    return [
        (heterogeneous.plug_in.beta, heterogeneous.model.alpha2[k]),
        *((Theta(first, second, ell), q(first) * q(second)) for first, second in cases),
    ]


_MARGINS, _INNER = "The margins and the variance", "Inner products of means and noises"
_PROJECTED = "The same through a projector"
_add("30-32", "(30) to (32), (46)", _MARGINS, _margins, homogeneous, printed.u, printed.A)
_add("33-37", "(33) to (37)", _INNER, _inner_products, homogeneous.model)
_add("39-49", "(39) to (45), (48), (49)", _PROJECTED, _projected, homogeneous.model)
_add("11-12", "(11), (12), A.5", "The plug-ins' parts, and the 1/a correction", _estimators)
_add("51-53", "(51) to (53), (66)", _MARGINS, _margins, heterogeneous, printed.u_E, printed.A_E)
_add("54-57", "(54) to (57)", _INNER, _inner_products, heterogeneous.model)
_add("59-65", "(59) to (65)", _PROJECTED, _projected, heterogeneous.model)
_add("67-72", "(67) to (72)", "The shared signal's variance, term by term", _shared_variance)
_add("73", "(73), A.9", "Beta-hat, and all four cases of Theta-hat", _theta)


@claims_into(CLAIMS)(
    "Appendix",
    "The limit rules themselves, on random words of up to eight operators",
    Evidence.SIMULATED,
    r"x^{\top} M_1 \cdots M_n y - \mathrm{limit}(x^{\top} M_1 \cdots M_n y) \to 0",
)
def limit_rules(setting: Setting) -> Iterator[Fact]:
    scenario, draw = built_in("heterogeneous"), Random(0)
    m = Model(scenario.spike_counts)
    vectors = [x[k] for x in (m.mu, m.mu_hat) for k in m.domains] + [m.mean_hat[+1, 3], m.v[2, 2]]
    operators = [x[k] for x in (m.Sigma, m.Sigma_hat) for k in m.domains]
    operators += [x.inv() for x in operators] + [m.I + m.P_hat[2, k] for k in m.domains]
    quantities = []
    for number in range(24):
        vector = draw.choice(vectors)
        for operator in draw.choices(operators, k=1 + number % 8):
            vector = operator @ vector
        form = draw.choice(vectors).T @ vector
        quantities.append(Quantity(f"word[{number + 1}]", form, form))
    yield Converges(scenario, quantities)
