"""The plug-in estimators of Theorems 3 and 5, as forms.

These are definitions. That their limits are u and A is derived, by `limit`.
"""

from collections.abc import Callable
from dataclasses import dataclass

import sympy as sp

from ..derivations.weights import optimal_weights
from ..expressions.indices import K, delta, ell, j, k, k2
from ..expressions.named import Definition
from ..model.definition import Model
from ..model.forms import Form


@dataclass(frozen=True)
class Estimators:
    """Entries in k and k2. `beta` estimates alpha_k^2, over sigma^2 if pooled."""

    u: sp.Expr
    A: sp.Expr
    beta: sp.Expr
    parts: dict[str, sp.Expr]
    """The other named estimators on the way, such as kappa or Theta."""

    @property
    def weights(self) -> sp.Expr:
        """Equations (14) and (24)."""
        return optimal_weights(self.u.definition, self.A.definition, r"\widehat{w}")


def pair_average(m: Model, operator: Form) -> sp.Expr:
    """The mean of mu_hat_a' M mu_hat_b over a != b, in which only the shared signal survives."""

    def row(a: sp.Expr) -> sp.Expr:
        return m.sum(lambda b: (1 - delta(a, b)) * (m.mu_hat[a].T @ operator @ m.mu_hat[b]))

    return m.sum(row) / (K * (K - 1))


def _excess(m: Model) -> sp.Expr:
    """What ||mu_hat_k||^2 has beyond the shared signal and the sampling noise."""
    others = m.sum(lambda b: (1 - delta(k, b)) * (m.mu_hat[k].T @ m.mu_hat[b])) / (K - 1)
    return m.mu_hat[k].T @ m.mu_hat[k] - others - m.tau[k] * m.sigma2[k]


def _hat(letter: str, mark: str = "") -> Callable[..., Definition]:
    def define(indices: tuple[sp.Symbol, ...], body: sp.Expr) -> Definition:
        shown = letter if len(letter) == 1 else "\\" + letter
        return Definition(f"{letter}_hat", indices, body, rf"\widehat{{{shown}}}{mark}")

    return define


def homogeneous_plug_in(m: Model, c: Definition) -> Estimators:
    """Equations (11) and (12), and the displays after them."""
    sigma2 = m.sigma2[K]
    kappa = _hat("kappa")((), pair_average(m, m.I) / sigma2)
    beta = _hat("beta")((k,), _excess(m) / sigma2)
    along = _hat("pi")((j,), pair_average(m, m.P_hat[j]) / sigma2)
    u = kappa() - m.sum_spikes(K, lambda j: m.b[j] * along(j)) + beta(K) * delta(k, K)
    shared = kappa() + m.sum_spikes(K, lambda j: c(j) * along(j) / m.a[j])
    A = shared + (beta(k) + m.tau[k]) * delta(k, k2)
    parts = {"kappa": kappa.entry, "pi": along.entry}
    return Estimators(_hat("u")((k,), u).entry, _hat("A")((k, k2), A).entry, beta.entry, parts)


def heterogeneous_plug_in(m: Model, shrink: Callable[[sp.Expr], Form]) -> Estimators:
    """The displays before Theorem 5. `shrink(k)` is M-hat_k."""

    def beside_target_spike(domain: sp.Expr) -> Form:
        # The four cases of Theta: the target's own M_K is replaced by the number 1 - b a.
        own = (1 - m.b[ell, K] * m.a[ell, K]) * m.I
        return (1 - delta(domain, K)) * shrink(domain) + delta(domain, K) * own

    word = beside_target_spike(k) @ m.P_hat[ell, K] @ beside_target_spike(k2)
    Theta = _hat("Theta")((k, k2, ell), pair_average(m, word) / m.a[ell, K])
    spikes = m.sum_spikes(K, lambda j: m.lam[j, K] * Theta(k, k2, j))
    Omega = _hat("Omega", "^{E}")((k, k2), pair_average(m, shrink(k) @ shrink(k2)) + spikes)
    beta = _hat("beta", "^{E}")((k,), _excess(m))
    own, target = m.sigma2[k], m.sigma2[K]
    u = pair_average(m, shrink(k)) / own + beta(K) / target * delta(k, K)
    diagonal = target * beta(k) / own**2 + m.tau[k] * target / own
    A = target / (own * m.sigma2[k2]) * Omega(k, k2) + diagonal * delta(k, k2)
    parts = {"Theta": Theta.entry, "Omega": Omega.entry}
    u_hat, A_hat = _hat("u", "^{E}")((k,), u), _hat("A", "^{E}")((k, k2), A)
    return Estimators(u_hat.entry, A_hat.entry, beta.entry, parts)
