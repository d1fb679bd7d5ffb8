"""The paper's results that `tlda_numeric` computes with."""

import sympy as sp

from .. import spike
from ..calculus.estimators import in_statistics
from ..codegen.function import Kernel
from ..derivations import gaussian_error
from ..derivations.limits import limit
from ..derivations.weights import optimal_weights, weighted
from ..expressions.indices import K, j, k, k2
from ..expressions.named import Definition, redefined
from ..model.definition import Model
from ..simplification.equality import normal_form
from . import pooling
from .paper import CorrectedTransfer, PaperRule, heterogeneous, homogeneous

_u, _A = sp.IndexedBase("u"), sp.IndexedBase("A")
_given_u, _given_A = Definition("signal", (k,), _u[k]), Definition("variance", (k, k2), _A[k, k2])
_signal, _variance = weighted(_u[k]), weighted(_A[k, k2])
_own, _pooled = heterogeneous.model, homogeneous.model


def _estimators(classifier: PaperRule) -> list[sp.Expr]:
    plug_in = classifier.plug_in
    return in_statistics(plug_in.u, plug_in.A, plug_in.beta)


def _without_C(*results: sp.Expr) -> list[sp.Expr]:
    """C has (K r)^2 entries at each point of a grid. Written out, its sum never stores them."""
    Omega, C = heterogeneous.Omega.definition, heterogeneous.C.definition
    body = sp.Add(*(normal_form(term) if term.has(C) else term for term in Omega.body.args))
    return [redefined(result, Omega, body) for result in results]


def _on_any_bulk(covariance: str) -> list[sp.Expr]:
    """u, A, Omega, and the Delta_K that would give the same intercept on a white bulk."""
    m = Model(covariance=covariance, bulk="general", deviations="correlated")
    rule = CorrectedTransfer(m)
    Omega = Definition("Omega", (k, k2), limit(rule.shared(m.mu_bar), short=False)).entry
    return [rule.u, rule.A, Omega, rule.bias / m.w[K]]


def _general_spike() -> list[sp.Expr]:
    m = Model(covariance="pooled", bulk="general")
    return [m.a[j].body, m.theta[j].body]


assert homogeneous.correction == heterogeneous.correction  # so one function serves both

KERNELS = [
    Kernel("overlap", "a_j of Theorem 1; zero at or below the threshold.", [spike.overlap]),
    Kernel("shrinkage", "b_j of the inverse spiked covariance, (38).", [spike.b_j]),
    Kernel("outlier", "theta_j of Lemma 3; the bulk's edge below the threshold.", [spike.location]),
    Kernel("threshold", "The |lambda| beyond which a spike has an outlier.", [spike.threshold]),
    Kernel(
        "bulk_edges", "The ends of the Marchenko-Pastur bulk.", [spike.lower_edge, spike.upper_edge]
    ),
    Kernel(
        "spike_strength",
        "The lambda_j of an outlier eigenvalue over sigma^2; zero inside the bulk.",
        [spike.strength(sp.Symbol("eigenvalue", real=True))],
    ),
    Kernel(
        "overlap_and_outlier_on_bands",
        "a_j and theta_j of one covariance on any bulk; NaN for a spike within the levels.",
        _general_spike(),
    ),
    Kernel("tau_and_Delta", "Assumption 4.", [_own.tau[k].body, _own.Delta[k].body]),
    Kernel("domain_gamma", "gamma_k of Assumption 4.", [_own.gamma[k].body]),
    Kernel("pooled_gamma", "gamma of Assumption 4.", [_pooled.gamma[K].body]),
    Kernel(
        "homogeneous_limits",
        "u, A and Omega (sigma^2 s_p of Lemma 4) of Theorem 2.",
        [homogeneous.u, homogeneous.A, homogeneous.Omega],
    ),
    Kernel(
        "heterogeneous_limits",
        "u, A and Omega of Theorem 4.",
        _without_C(heterogeneous.u, heterogeneous.A, heterogeneous.Omega),
    ),
    Kernel(
        "general_homogeneous_limits",
        "u, A, Omega and the bias over w_K of TLDA-O, on any bulk, with correlated deviations.",
        _on_any_bulk("pooled"),
    ),
    Kernel(
        "general_heterogeneous_limits",
        "u, A, Omega and the bias over w_K of TLDA-E, on any bulk, with correlated deviations.",
        _on_any_bulk("per_domain"),
    ),
    *pooling.kernels(),
    Kernel(
        "homogeneous_plug_in", "u-hat, A-hat and beta-hat of Theorem 3.", _estimators(homogeneous)
    ),
    Kernel(
        "heterogeneous_plug_in",
        "u-hat, A-hat and beta-hat of Theorem 5.",
        _estimators(heterogeneous),
    ),
    Kernel(
        "optimal_weights",
        "w* of (10) and (23), scaled so that w'Aw = 1.",
        [optimal_weights(_given_u, _given_A)],
    ),
    Kernel("correction", "t* of Propositions 1 and 2.", [homogeneous.correction]),
    Kernel(
        "limit_margins",
        "The limits of D+, D- and V: (30) to (32), and (51) to (53).",
        [_signal - homogeneous.bias, _signal + homogeneous.bias, _variance],
    ),
    Kernel(
        "error",
        "Equation (1) in the margins of (29), with `shift` added to the intercept.",
        [gaussian_error.error],
    ),
]
