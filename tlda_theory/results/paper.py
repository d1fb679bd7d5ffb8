"""TLDA-O and TLDA-E: equations (5) and (19), and from them Theorems 2 and 4."""

from abc import ABC, abstractmethod
from functools import cached_property

import sympy as sp

from .. import spike
from ..derivations.linear_rule import LinearRule
from ..expressions.indices import K, ell, j, k, k2
from ..expressions.named import Definition
from ..model.atoms import SampleColumn
from ..model.definition import Model
from ..model.forms import Form
from ..simplification.equality import normal_form
from .plug_in import Estimators, heterogeneous_plug_in, homogeneous_plug_in


def through(derived: sp.Expr, piece: sp.Expr) -> sp.Expr:
    """`derived`, rewritten as `piece` plus what is left; the two are equal by construction."""
    return piece + normal_form(derived - piece)


class CorrectedTransfer(LinearRule):
    """Each domain's mean difference times its own, or the pooled, corrected precision."""

    def __init__(self, m: Model) -> None:
        super().__init__(m.sum(lambda k: m.w[k] * m.Sigma_hat[k].inv() @ m.mu_hat[k]), short=False)

    def shrink(self, domain: sp.Expr) -> Form:
        """M_k of (67)."""
        return self.model.sigma2[domain] * self.model.Sigma_hat[domain].inv()

    def shared(self, vector: Form) -> sp.Expr:
        """vector' M_k N_K M_k' vector. At mu_bar its limit is Omega, by (71)."""
        m = self.model
        return vector.T @ self.shrink(k) @ m.Sigma[K] @ self.shrink(k2) @ vector / m.sigma2[K]


class PaperRule(CorrectedTransfer, ABC):
    """The same in the paper's model, with its results written as the paper writes them."""

    covariance: str
    mark: str

    def __init__(self) -> None:
        super().__init__(Model(covariance=self.covariance))

    @cached_property
    def Omega(self) -> sp.Expr:
        """The shared signal's part of A, before scaling."""
        body = through(self._limit(self.shared(self.model.mu_bar)), self.spike_terms())
        return Definition("Omega", (k, k2), body, rf"\Omega{self.mark}_{{#1 #2}}").entry

    @abstractmethod
    def spike_terms(self) -> sp.Expr:
        """The terms of Omega that the paper writes through names."""

    @abstractmethod
    def shared_variance(self) -> sp.Expr:
        """Omega as it stands in A."""

    @cached_property
    @abstractmethod
    def plug_in(self) -> Estimators:
        """The estimators of Theorem 3 or 5."""

    def present(self, name: str, indices: tuple[sp.Symbol, ...], body: sp.Expr) -> sp.Expr:
        m, piece = self.model, sp.S.Zero
        if name == "A":
            scale = m.sigma2[K] / (m.sigma2[k] * m.sigma2[k2])
            piece = sp.Add(*(scale * term for term in sp.Add.make_args(self.shared_variance())))
        subscript = "_{#1 #2}" if name == "A" else "_{#1}"
        return Definition(name, indices, through(body, piece), name + self.mark + subscript).entry


class Homogeneous(PaperRule):
    """TLDA-O."""

    covariance, mark = "pooled", ""

    @cached_property
    def c(self) -> sp.Expr:
        """What a unit of signal along v_j adds to Omega, beyond the 1 that it adds in the bulk."""
        return Definition(
            "c", (j,), normal_form(self._limit(self.shared(self.model.v[j])) - 1)
        ).entry

    def spike_terms(self) -> sp.Expr:
        m = self.model
        return m.sum_spikes(K, lambda j: self.c.at(j) * m.m[j] ** 2)

    def shared_variance(self) -> sp.Expr:
        return self.Omega.body

    @cached_property
    def plug_in(self) -> Estimators:
        return homogeneous_plug_in(self.model, self.c.definition)


class Heterogeneous(PaperRule):
    """TLDA-E."""

    covariance, mark = "per_domain", "^{E}"

    @cached_property
    def q(self) -> sp.Expr:
        """The part of domain k's shrunk signal along the target's spike l."""
        m = self.model
        return Definition(
            "q", (ell, k), self._limit(m.v[ell, K].T @ self.shrink(k) @ m.mu_bar)
        ).entry

    @cached_property
    def C(self) -> sp.Expr:
        """The Gram matrix of Lemma 9's vectors g."""
        left, right = (SampleColumn(self.model.layout, *at) for at in ((j, k), (ell, k2)))
        return Definition(
            "C", (j, k, ell, k2), self._limit(left.T @ right), "C^{(#2,#4)}_{#1 #3}"
        ).entry

    def spike_terms(self) -> sp.Expr:
        m, q, C = self.model, self.q.definition, self.C.definition

        def aligned(j: sp.Expr, ell: sp.Expr) -> sp.Expr:
            return m.b[j, k] * m.m[j, k] * C(j, k, ell, k2) * m.b[ell, k2] * m.m[ell, k2]

        between = m.sum_spikes(k, lambda j: m.sum_spikes(k2, lambda ell: aligned(j, ell)))
        return between + m.sum_spikes(K, lambda ell: m.lam[ell, K] * q(ell, k) * q(ell, k2))

    def shared_variance(self) -> sp.Expr:
        return self.Omega

    @cached_property
    def plug_in(self) -> Estimators:
        return heterogeneous_plug_in(self.model, self.shrink)


homogeneous = Homogeneous()
heterogeneous = Heterogeneous()


def in_lambda_and_gamma(expr: sp.Expr) -> sp.Expr:
    """A formula for one pooled, supercritical spike, in the plain symbols lambda_j and gamma."""
    m = homogeneous.model
    plain = {m.a[j]: spike.a_j, m.b[j]: spike.b_j, m.theta[j]: spike.theta_j}
    return expr.xreplace(plain | {m.lam[j]: spike.lambda_j, m.gamma[K]: spike.gamma})


c_j = sp.factor(in_lambda_and_gamma(homogeneous.c.body))
"""Theorem 2's c_j."""
