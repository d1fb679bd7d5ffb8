"""Plug-in weights that are always defined, and that the target's own rows can overrule.

Two estimates of (u, A) are blended. The first is the paper's, held to what Assumption 2 allows.
The second assumes nothing of the sources. Both are consistent, so Theorems 3 and 5 still hold.
"""

from dataclasses import replace

import numpy as np

from ..arrays import Array
from ..generated import formulas
from . import spiked
from .shrinkage import beyond_noise, positive_part
from .summaries import Spectra, Summary
from .weights import best_weights

_TINY = 1e-12


def safeguarded_weights(summary: Summary, spectra: Spectra, doubt: Array | float = 1.0) -> Array:
    """Equations (14) and (24) with the safeguards, (..., K), scaled so that w'Aw = 1."""
    u, A = safeguarded_estimates(summary, spectra, doubt)
    return best_weights(u, A)


def safeguarded_estimates(
    summary: Summary, spectra: Spectra, doubt: Array | float = 1.0
) -> tuple[Array, Array]:
    """A u that is not zero, (..., K), and a positive definite A, (..., K, K).

    Each domain's mean difference is weighed as if its noise were `doubt` times tau_k.
    """
    lam, a = _visible_spikes(spectra)
    spectra = replace(spectra, spikes=lam)
    tau, _ = summary.tau_and_Delta
    K = len(tau)

    # d_k' mu_hat_l, less the noise that a domain's direction shares with its own mean difference.
    d = spiked.directions(summary, spectra)
    products = d @ summary.mu_hat.mT - modelled_noise(summary, spectra)[..., None] * np.eye(K)
    products = np.where(np.eye(K), np.maximum(products, 0), products)  # those are squared norms
    tau = tau * doubt

    seen_u, seen_A = products[..., -1], _seen_variance(summary, spectra, d, a[..., -1, :], tau)
    if K == 1:
        return np.maximum(seen_u, _TINY * seen_A[..., 0]), seen_A
    u, A = _modelled(summary, spectra, products, tau)

    # Given the directions, seen_u is u plus noise of covariance A tau_K / p.
    gap = seen_u - u
    chi2 = np.vecdot(gap, np.linalg.solve(seen_A, gap[..., None])[..., 0]) * summary.p / tau[-1]
    share = beyond_noise(chi2, K)

    # A can be wrong while u is right, as beside a spike near -1. Its diagonal holds squared
    # norms in p dimensions, whose logarithms have a variance of up to about 4 / p in each estimate.
    misfit = np.log(np.linalg.diagonal(seen_A) / np.linalg.diagonal(A))
    share_A = np.maximum(share, beyond_noise(np.vecdot(misfit, misfit) * summary.p / 8, K))
    return u + share[..., None] * gap, A + share_A[..., None, None] * (seen_A - A)


def modelled_noise(summary: Summary, spectra: Spectra) -> Array:
    """What its sampling error adds to each mu_hat_k' Sigma_hat^-1 mu_hat_k, (..., K)."""
    lam, a = _visible_spikes(spectra)
    excess = formulas.excess_dimension(lambda_j=lam, a_j=a, b_j=formulas.shrinkage(lambda_j=lam))
    return summary.tau_and_Delta[0] * (1 + excess.sum(axis=-1) / summary.p)


def _visible_spikes(spectra: Spectra) -> tuple[Array, Array]:
    """The strengths and overlaps. A spike without overlap leaves no trace, and so counts as 0."""
    a = formulas.overlap(lambda_j=spectra.spikes, gamma=spectra.gamma[:, None])
    return np.where(a > 0, spectra.spikes, 0.0), a


def _modelled(
    summary: Summary, spectra: Spectra, products: Array, tau: Array
) -> tuple[Array, Array]:
    """The printed estimates, with alpha_k^2 and the shared parts of u and A kept positive."""
    u, A, beta = spiked.plug_in(summary, spectra)
    sigma2 = np.broadcast_to(spectra.sigma2, beta.shape)
    printed = beta * sigma2 if summary.pooled else beta
    own_u, own_A = formulas.own_parts(alpha2=printed, sigma2=sigma2, tau=tau)
    shared_u, shared_A = np.maximum(u - own_u, _TINY * sigma2[..., -1:] / sigma2), A - own_A

    # Equation (12) after whitening. As printed, noise along large spikes passes for alpha_k^2.
    own = np.linalg.diagonal(products)
    alpha2 = sigma2 * np.maximum(own - (products.sum(axis=-1) - own) / (len(tau) - 1), 0)
    own_u, own_A = formulas.own_parts(alpha2=alpha2, sigma2=sigma2, tau=tau)
    return shared_u + own_u, _at_least(own_A, shared_A + own_A)


def _seen_variance(summary: Summary, spectra: Spectra, d: Array, a: Array, tau: Array) -> Array:
    """d_k' Sigma_K d_l, from the directions and the target's spectrum alone."""
    lam, vectors = spectra.spikes[..., -1:, :], spectra.vectors[..., -1, :, :]
    a, sigma2 = a[..., None, :], spectra.sigma2[..., -1, None, None]

    # v is sqrt(a) v_hat plus an unseen rest. By Theorem 1, a vector independent of S meets the
    # rest (1 - a) / sqrt(a) times as much as it meets v_hat; that counts only beyond chance.
    built_on_S = np.arange(len(tau))[:, None] >= (0 if summary.pooled else len(tau) - 1)
    independent = np.where(built_on_S, summary.mu_hat / sigma2, d)
    met, length2 = independent @ vectors.mT, np.vecdot(independent, independent)[..., None]
    met *= beyond_noise(met**2 * summary.p / np.maximum(length2, np.finfo(float).tiny), 1)
    most = np.sqrt((1 - a) * length2)
    rest = np.clip(met * (1 - a) / np.sqrt(np.where(a > 0, a, 1)), -most, most)
    along = np.sqrt(a) * (d @ vectors.mT) + rest

    by_domain = np.broadcast_to(spectra.sigma2, d.shape[:-1])
    _, noise = formulas.own_parts(alpha2=np.zeros(len(tau)), sigma2=by_domain, tau=tau)
    return _at_least(noise, sigma2 * (d @ d.mT + along * lam @ along.mT))


def _at_least(diagonal: Array, matrix: Array) -> Array:
    """The nearest matrix that is no smaller than `diagonal`, in the units that it sets."""
    # Beside a huge signal the diagonal would be lost in rounding, and the result be singular.
    diagonal = np.maximum(diagonal, _TINY * matrix * np.eye(matrix.shape[-1]))
    scale = np.sqrt(np.linalg.diagonal(diagonal))
    scale = scale[..., :, None] * scale[..., None, :]
    return diagonal + scale * positive_part((matrix - diagonal) / scale)
