"""The formulas of the paper, typed as printed. Derived results are compared with them.

Nothing computes with these. Matrix products such as m_k' D_k m_k are written out as sums.
"""

import sympy as sp

from tlda_theory import K, Model, Phi, gamma, j, k, k2, lambda_j
from tlda_theory.interface import delta, ell

_own, _pooled = Model(), Model(covariance="pooled")

a_j = (lambda_j**2 - gamma) / (lambda_j * (lambda_j + gamma))
b_j = lambda_j / (1 + lambda_j)
theta_j = 1 + lambda_j + gamma + gamma / lambda_j


def c(lam: sp.Expr, a: sp.Expr, b: sp.Expr) -> sp.Expr:
    return (b**2 - 2 * b) * a + lam - 2 * lam * b * a + lam * b**2 * a**2


def _over_spikes(summand: sp.Expr, spike: sp.Symbol, domain: sp.Expr, m: Model = _own) -> sp.Expr:
    return sp.Sum(summand, (spike, 1, m.r[domain]))


# Section 2.1, before Theorem 2.
c_j = c(_pooled.lam[j], _pooled.a[j], _pooled.b[j])
u = (
    _pooled.mu_norm2 / _pooled.sigma2[K]
    - _over_spikes(
        _pooled.b[j] * _pooled.a[j] * _pooled.m[j] ** 2 / _pooled.sigma2[K], j, K, _pooled
    )
    + _pooled.alpha2[K] / _pooled.sigma2[K] * delta(k, K)
)
s_p = _pooled.mu_norm2 / _pooled.sigma2[K] + _over_spikes(
    c_j * _pooled.m[j] ** 2 / _pooled.sigma2[K], j, K, _pooled
)
A = s_p + (_pooled.alpha2[k] / _pooled.sigma2[K] + _pooled.tau[k]) * delta(k, k2)


# Section 2.2, before Theorem 4.
def mDm(domain: sp.Expr) -> sp.Expr:
    return _over_spikes(_own.b[j, domain] * _own.a[j, domain] * _own.m[j, domain] ** 2, j, domain)


def q(domain: sp.Expr) -> sp.Expr:
    """Entry l of q_k. For the target, R is the identity."""
    if domain == K:
        return (1 - _own.b[ell, K] * _own.a[ell, K]) * _own.m[ell, K]
    RDm = _own.R[ell, K, j, domain] * _own.b[j, domain] * _own.a[j, domain] * _own.m[j, domain]
    return _own.m[ell, K] - _over_spikes(RDm, j, domain)


C = delta(k, k2) * delta(j, ell) * _own.a[j, k] + (1 - delta(k, k2)) * (
    _own.a[j, k] * _own.R[j, k, ell, k2] * _own.a[ell, k2]
)
mBCBm = _over_spikes(
    _over_spikes(_own.m[j, k] * _own.b[j, k] * C * _own.b[ell, k2] * _own.m[ell, k2], ell, k2), j, k
)
qLambdaq = _over_spikes(q(k) * _own.lam[ell, K] * q(k2), ell, K)
Omega_E = _own.mu_norm2 - mDm(k) - mDm(k2) + mBCBm + qLambdaq
u_E = (_own.mu_norm2 - mDm(k)) / _own.sigma2[k] + _own.alpha2[K] / _own.sigma2[K] * delta(k, K)
A_E = _own.sigma2[K] / (_own.sigma2[k] * _own.sigma2[k2]) * Omega_E + (
    _own.sigma2[K] * _own.alpha2[k] / _own.sigma2[k] ** 2
    + _own.tau[k] * _own.sigma2[K] / _own.sigma2[k]
) * delta(k, k2)

# Theorems 2 and 4, Propositions 1 and 2.
bias = _own.w[K] * _own.Delta[K]
t_star = _own.w[K] * _own.Delta[K] / 2


def signal(u: sp.Expr) -> sp.Expr:
    """u'w."""
    return sp.Sum(_own.w[k] * u, (k, 1, K))


def variance(A: sp.Expr) -> sp.Expr:
    """w'Aw."""
    return sp.Sum(_own.w[k] * _own.w[k2] * A, (k, 1, K), (k2, 1, K))


def error(signal: sp.Expr, variance: sp.Expr) -> sp.Expr:
    """Equations (7) and (20)."""
    root = 2 * sp.sqrt(variance)
    return Phi(-(signal + bias) / root) / 2 + Phi(-(signal - bias) / root) / 2


def corrected_error(signal: sp.Expr, variance: sp.Expr) -> sp.Expr:
    """Equations (8) and (21)."""
    return Phi(-signal / (2 * sp.sqrt(variance)))
