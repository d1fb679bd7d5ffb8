"""Where the paper slips, and what it only cites. No final formula is affected."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import product

import numpy as np
import sympy as sp

from tlda_theory import K, gamma, heterogeneous, homogeneous, j, k, k2, limit
from tlda_theory.interface import SpikeIndex, ell, spike

from ...form_check import sample
from ...scenarios import built_in
from ...values import limit_value
from ..claim import Claim, Evidence, Setting, claims_into
from ..facts import Converges, Different, Fact, Positive, Quantity, Same
from .algebra import instances

CITED = [
    Claim(name, place, title, [statement], Evidence.CITED)
    for name, place, title, statement in [
        (
            "almost-sure",
            "Lemma 1",
            "Almost sure convergence (Baik and Silverstein; Bai, Miao and Pan): "
            "simulation sees only convergence in probability",
            r"\widetilde{\ell}_j \to \vartheta(\lambda_j) \text{ almost surely}",
        ),
        (
            "edge-confinement",
            "Lemmas 1 and 3",
            "Without spikes, no eigenvalue leaves the bulk (Bai and Yin; Chafai and Tikhomirov)",
            r"P\left(\mathrm{dist}(\mathcal{D}_j, \mathrm{spec}(B_n)) \geq c_j\right) \to 1",
        ),
        (
            "net-arguments",
            "(27) and (28)",
            "From pointwise to uniform convergence on the contour, by a finite net",
            r"\sup_{z \in \mathcal{C}_j} |D_n(z)| \to 0",
        ),
        (
            "rouche",
            "Lemma 3",
            "The contour holds exactly one eigenvalue, by Rouche's theorem",
            r"|f_n(z) - f(z)| < |f(z)| \text{ on } \mathcal{C}_j",
        ),
        (
            "moment-bounds",
            "Lemmas 5 and 7",
            "The moment bounds of the martingale argument",
            r"E \left|L - L^{(i)}\right|^2 = O(n^{-2}), \quad E(L \mid \mathcal{G}) = O(n^{-1/2})",
        ),
    ]
]

SLIPS: list[Claim] = []
slip = claims_into(SLIPS)


@slip(
    "Before (27); proof of (28)",
    "The resolvent identity has the wrong sign. Only its norm is used, so nothing follows from it",
    Evidence.INSTANCES,
    r"Q(z) - Q(w) = (z - w) Q(z) Q(w)",
    as_printed=r"Q(z) - Q(w) = (w - z) Q(z) Q(w)",
)
def slip_resolvent_sign(setting: Setting) -> Iterator[Fact]:
    for x in instances():
        z, w = x.z, x.z - 3
        difference, both = x.resolvent(z) - x.resolvent(w), x.resolvent(z) * x.resolvent(w)
        yield Different("as printed", difference, (w - z) * both)
        yield Same("corrected", difference, (z - w) * both)


@slip(
    "Theorem 1, Lemmas 1 and 6, A.5, A.9",
    "The stated limit depends on p. If the vector alternates between two spikes, there is none",
    Evidence.SIMULATED,
    r"\xi^{\top} \widehat{P}_j \xi - a_j \xi^{\top} P_j \xi \to 0",
    as_printed=r"\xi^{\top} \widehat{P}_j \xi \to a_j \xi^{\top} P_j \xi",
)
def slip_moving_limit(setting: Setting) -> Iterator[Fact]:
    m, scenario = homogeneous.model, built_in("homogeneous")
    even, odd = (m.v[n].T @ m.P_hat[1] @ m.v[n] for n in (1, 2))
    yield Converges(scenario, [Quantity("even p", even, m.a[1]), Quantity("odd p", odd, 0)])
    yield Different("as printed", limit_value(even, scenario), limit_value(odd, scenario))


@slip(
    "Propositions 1 and 2",
    "A positive signal is not enough. If it shrinks like 1/p, the margins sum to less than 0 about "
    "half the time, and then no intercept is best",
    Evidence.SIMULATED,
    r"\text{for every } w \text{ with } \liminf_p u_p^{\top} w > 0",
    as_printed=r"\text{for every } w \text{ with } u_p^{\top} w > 0",
)
def slip_vanishing_signal(setting: Setting) -> Iterator[Fact]:
    base = built_in("homogeneous")
    domains = tuple(replace(domain, alpha2=0) for domain in base.domains)
    for p in (10**4, 10**10):
        scenario = replace(base, mu_bar=(Fraction(1, p),), domains=domains)
        weights = {homogeneous.model.w: [1, 1, 1]}
        yield Positive("u'w", limit_value(homogeneous.signal, scenario, weights))
        margins = sample(sum(homogeneous.margin_forms), scenario, p, 400, 0, weights, n_jobs=1)
        yield Positive(f"no minimiser at p = {p:.0e}", np.mean(margins < 0) - 0.25)


@slip(
    "Proof of (73)",
    "Lemma 8 has no word of three sample projectors. The limit that is needed holds all the same",
    Evidence.DERIVED,
    r"\bar{\mu}^{\top} \widehat{P}_{j,k} \widehat{P}_{\ell,K} \widehat{P}_{i,k'} \bar{\mu} - "
    r"a_{\ell,K} \, \bar{\mu}^{\top} "
    r"\widehat{P}_{j,k} P_{\ell,K} \widehat{P}_{i,k'} \bar{\mu} \to 0",
    r"\text{for } k, k' \neq K",
    as_printed=r"\text{by the second, third and fourth displays of Lemma 8}",
)
def slip_three_projectors(setting: Setting) -> Iterator[Fact]:
    m, i = heterogeneous.model, SpikeIndex.called("i")
    sources = (1 - sp.KroneckerDelta(k, K)) * (1 - sp.KroneckerDelta(k2, K))
    needed = m.mu_bar.T @ m.P_hat[j, k] @ m.P_hat[ell, K] @ m.P_hat[i, k2] @ m.mu_bar
    left, right = m.a[j, k] * m.m[j, k], m.a[i, k2] * m.m[i, k2]
    fourth_display = sources * left * m.R[j, k, ell, K] * m.R[ell, K, i, k2] * right
    yield Different("as printed", limit(sources * needed), fourth_display)
    yield Same("corrected", limit(sources * needed), m.a[ell, K] * fourth_display)


@slip(
    "Before (41) and (61)",
    "A deviation is part of its domain's means. It is independent of the noise, which is enough",
    Evidence.DERIVED,
    r"\delta_k \text{ is independent of } Z",
    as_printed=r"\delta_k \text{ is independent of the training data}",
)
def slip_independence(setting: Setting) -> Iterator[Fact]:
    m = heterogeneous.model
    yield Different("as printed", limit(m.delta[k].T @ m.mu_hat[k]), 0)
    yield Same("corrected", limit(m.delta[k].T @ (m.mu_hat[k] - m.mu[k])), 0)


@slip(
    "Start of A.1",
    "The stacked noise matrix misses a transpose, and has the wrong shape",
    Evidence.INSTANCES,
    r"Z = [Z_1^{\top}, \dots, Z_K^{\top}]^{\top} \in \mathbb{R}^{n \times p}",
    as_printed=r"Z = [Z_1, \dots, Z_K]^{\top} \in \mathbb{R}^{n \times p}",
)
def slip_stacking(setting: Setting) -> Iterator[Fact]:
    blocks, n_by_p = [sp.zeros(3, 5)] * 2, sp.Matrix([6, 5])
    yield Different("as printed", sp.Matrix(sp.Matrix.hstack(*blocks).T.shape), n_by_p)
    yield Same("corrected", sp.Matrix(sp.Matrix.hstack(*(Z.T for Z in blocks)).T.shape), n_by_p)


@slip(
    "Lemma 5",
    "The martingale step conditions on the wrong field: true, but it does not give the next line",
    Evidence.INSTANCES,
    r"E(L^{(i)} \mid \mathcal{F}_i) = E(L \mid \mathcal{F}_{i-1})",
    as_printed=r"E(L^{(i)} \mid \mathcal{F}_{i-1}) = E(L \mid \mathcal{F}_{i-1})",
)
def slip_martingale(setting: Setting) -> Iterator[Fact]:
    # Three random signs, with i = 2 and an independent copy of the second.
    first, second, third, copy = signs = sp.symbols("y1 y2 y3 copy")
    L = (first + 2 * second + first * second * third + second * third + 3) ** 2
    swapped = L.subs(second, copy)

    def given(value: sp.Expr, known: int) -> sp.Expr:
        outcomes = list(product((-1, 1), repeat=4 - known))
        return sp.expand(
            sum(value.subs(dict(zip(signs[known:], x))) for x in outcomes) / len(outcomes)
        )

    increment = given(L, 2) - given(L, 1)
    yield Different("as printed", given(L - swapped, 1), increment)
    yield Same("corrected", given(swapped, 2), given(L, 1))
    yield Same("the next line", given(L - swapped, 2), increment)


@slip(
    "Section 3.3",
    "A surplus spike has its eigenvalue inside the bulk, where theta has no real inverse. "
    "The classifiers here drop such a spike",
    Evidence.IDENTITY,
    r"\vartheta(\lambda) = \ell \text{ has no real root if } (\ell - 1 - \gamma)^2 < 4 \gamma",
    as_printed=r"\text{surplus spikes are estimated from the selected sample eigenpairs}",
)
def slip_surplus_spikes(setting: Setting) -> Iterator[Fact]:
    t = sp.Symbol("t", positive=True)
    inside = 1 + gamma + 2 * sp.sqrt(gamma) * (1 - t) / (1 + t)
    quadratic = sp.expand(spike.zeta * (spike.theta - spike.z))
    yield Positive("no real root", -sp.discriminant(quadratic, spike.zeta).subs(spike.z, inside))
