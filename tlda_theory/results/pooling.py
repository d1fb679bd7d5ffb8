"""TLDA-O where the domains' covariances differ.

Off its spikes the pooled S - z acts as sum_k weight_k - z = 1/g, and on them as
sum_k weight_k Sigma_k / sigma_k^2 - z. An outlier is a z at which that matrix is singular.
"""

import sympy as sp

from ..codegen.function import Kernel
from ..derivations.limits import limit
from ..derivations.linear_rule import LinearRule
from ..expressions.indices import K, band, k, k2
from ..expressions.named import Definition
from ..expressions.roots import BulkResolvent
from ..expressions.tree import rename
from ..model.atoms import averaged_sigma2
from ..model.definition import Model


class PooledTransfer(LinearRule):
    """Equation (5), with the averaged covariance's spectrum on the pooled sample's eigenvectors."""

    def __init__(self, m: Model) -> None:
        precision = m.Sigma_hat_pooled.inv()
        super().__init__(m.sum(lambda k: m.w[k] * precision @ m.mu_hat[k]), short=False)


pooled_transfer = PooledTransfer(Model())


def _along_the_real_axis() -> list[sp.Expr]:
    """Each weight_k and z as functions of g, and their derivatives."""
    m, g = Model(), sp.Symbol("g", real=True)
    share = 1 / m.gamma[k] / m.sum(lambda k: 1 / m.gamma[k])
    alone = BulkResolvent(1, band, 1, 1, 0, 0, m.gamma[k], share * m.sigma2[k])
    weight = alone.equations([g])[0][0] / g
    z = m.sum(lambda own: rename(weight, {k: sp.sympify(own)})) - 1 / g
    slope = m.sum(lambda own: rename(weight.diff(g), {k: sp.sympify(own)})) + 1 / g**2
    return [weight, z, weight.diff(g), slope]


def _limits() -> list[sp.Expr]:
    m = Model(deviations="correlated")
    rule = PooledTransfer(m)
    shrunk = averaged_sigma2(m.layout) * m.Sigma_hat_pooled.inv() @ m.mu_bar
    shared = limit(shrunk.T @ m.Sigma[K] @ shrunk / m.sigma2[K], short=False)
    return [rule.u, rule.A, Definition("Omega", (k, k2), shared).entry, rule.bias / m.w[K]]


def kernels() -> list[Kernel]:
    return [
        Kernel(
            "pooled_resolvent",
            "Each domain's weight, z, and their derivatives, at the pooled bulk's resolvent g.",
            _along_the_real_axis(),
        ),
        Kernel(
            "unequal_pooled_limits",
            "u, A, Omega and the bias over w_K of TLDA-O, where the covariances differ.",
            _limits(),
        ),
    ]
