"""What the classifiers for real data need beyond the paper's own formulas."""

from functools import partial

import sympy as sp

from ..codegen.function import Kernel
from ..derivations import limits
from ..estimation.steps import estimator
from ..expressions.indices import K, k, k2
from ..model.definition import Model
from ..model.forms import trace

limit = partial(limits.limit, short=False)
leverage = sp.Symbol("leverage", positive=True)
"""tr(S Q) over the degrees of freedom, for Q = (S + rho I)^-1: the mean leverage of a row."""


def _ridge_optimism() -> list[sp.Expr]:
    """The ratios of the estimators of forms in Sigma to the same forms in S, in the leverage."""
    m = Model(spikes=(0,))
    S, Sigma = m.S[1], m.Sigma[1]
    Q = (S + sp.Symbol("rho", positive=True) * m.I).inv()
    d = Q @ m.mu_hat[1]
    ratios = [
        estimator(trace(Q @ Sigma)) / trace(Q @ S),
        estimator(d.T @ Sigma @ d) / (d.T @ S @ d),
    ]
    in_leverage = {trace(Q @ S): leverage * m.p / m.gamma[1]}
    return [sp.factor(ratio.doit().xreplace(in_leverage)) for ratio in ratios]


def _paired_optimism(optimism: sp.Expr) -> sp.Expr:
    """By how much more the rows understate tr(Q Sigma) if each has a twin in the other class.

    The sum and the difference of two twins with the correlation `pairing` are independent rows of
    the covariances (1 +- pairing) Sigma. A row's leverage is the mean of theirs.
    """
    pairing, trace, odds = sp.symbols("pairing trace odds", real=True)
    as_if_independent = leverage * optimism  # tr(Q Sigma) over the degrees of freedom
    (leverage_of,) = sp.solve(as_if_independent - odds, leverage)
    mean = sum(leverage_of.subs(odds, (1 + sign * pairing) * trace) for sign in (1, -1)) / 2
    sample = {leverage: sp.S.Half, pairing: sp.S.Half}
    (root,) = (root for root in sp.solve(mean - leverage, trace) if root.subs(sample) > 0)
    return sp.factor(root / as_if_independent)


def _scaling_optimism() -> sp.Expr:
    """E[1 / s^2] - 1 for the sample variance s^2 of a normal feature of unit variance.

    That is the excess variance of a t statistic. `influence` is one over the degrees of freedom.
    The excess comes from the products of different rows' squares, so it is given in proportion to
    their mean over s^4, `coincidence`. That is 1 / E[s^4] here, and 0 if one row carries a feature.
    """
    influence, coincidence = sp.symbols("influence coincidence", positive=True)
    half_dof = 1 / (2 * influence)
    moment = {n: sp.rf(half_dof, n) / half_dof**n for n in (-1, 2)}
    return sp.factor((moment[-1] - 1) * moment[2] * coincidence)


def _spike_estimates() -> tuple[sp.Expr, sp.Expr]:
    """v_hat' Sigma v_hat / sigma^2, and the spike's part of tr(Sigma_hat^-1 Sigma) - p."""
    m = Model(spikes=(1, 1), covariance="pooled")
    v, P_hat, Sigma = m.v[1], m.P_hat[1], m.Sigma[m.K] / m.sigma2[m.K]
    along_estimate = limit(v.T @ P_hat @ Sigma @ P_hat @ v) / limit(v.T @ P_hat @ v)
    excess = limit(v.T @ Sigma @ v) - 1 - m.b[1] * along_estimate
    plain = {m.lam[1]: sp.Symbol("lambda_j"), m.a[1]: sp.Symbol("a_j"), m.b[1]: sp.Symbol("b_j")}
    return sp.cancel(along_estimate).xreplace(plain), sp.cancel(excess).xreplace(plain)


def _own_parts() -> list[sp.Expr]:
    """u and A of Theorem 4 without the shared signal. Equal sigma_k^2 give those of Theorem 2."""
    m = Model()
    d, other = (m.Sigma_hat[x].inv() @ (m.mu_hat[x] - m.mu_bar) for x in (k, k2))
    return [limit(d.T @ m.mu[K]), limit(d.T @ m.Sigma[K] @ other)]


ridge_optimism, _variance_optimism = _ridge_optimism()
assert sp.cancel(_variance_optimism - ridge_optimism**2) == 0  # so one function serves both
eigenvector_variance, excess_dimension = _spike_estimates()

KERNELS = [
    Kernel(
        "ridge_optimism",
        "For a ridge Q, tr(Q Sigma) / tr(Q S); its square is d' Sigma d / d' S d for d = Q mu_hat.",
        [ridge_optimism],
    ),
    Kernel(
        "paired_optimism",
        "What `ridge_optimism` is multiplied by if the two classes share their subjects.",
        [_paired_optimism(ridge_optimism)],
    ),
    Kernel(
        "scaling_optimism",
        "The share by which rows understate a feature's noise once their own variance scales it.",
        [_scaling_optimism()],
    ),
    Kernel(
        "eigenvector_variance",
        "The variance of a new row along a spike's sample eigenvector, over sigma^2.",
        [eigenvector_variance],
    ),
    Kernel("excess_dimension", "A spike's part of tr(Sigma_hat^-1 Sigma) - p.", [excess_dimension]),
    Kernel("own_parts", "What is left of u and A when there is no shared signal.", _own_parts()),
]
