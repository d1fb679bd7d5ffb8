"""What the transfer classifiers are compared with. They run through the same pipeline."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import nnls

from ...arrays import Array
from ...classifiers.base import TransferClassifier
from ...classifiers.candidates import Candidates, ChosenDirection
from ...classifiers.domains import Domains
from ...classifiers.ridge.path import RidgePath, ridge_path

_SMALL_RIDGE = 1e-4
_TINY = 1e-100
_RIDGES = np.array([1 / 16, 1 / 4, 1, 4, 16, 64], np.float64)


class PlainLDA(TransferClassifier):
    """Fisher's rule on the target's rows. A small ridge serves where S is singular."""

    def _cleans(self) -> bool:
        return False

    def _direction(self, domains: Domains) -> ChosenDirection:
        path = ridge_path(domains.alone(-1), np.array([_SMALL_RIDGE]))
        candidates = path.candidates().of_last_domain(len(domains.names))
        shown = np.eye(len(domains.names))[-1]
        return ChosenDirection(candidates, np.ones(1), path.variance.item(), shown, shift=0.0)


class WeightedRidgeTransfer(TransferClassifier):
    """sum_k w_k (S_k + rho I)^-1 mu_hat_k, with the w >= 0 and rho of least estimated limit error.

    It stands where the paper has TL-RDA or, if `pooled` puts the pooled S for every S_k, TLP-RDA.
    Those are sums of the same directions, but their weights are not implemented here.

    The directions are nearly parallel if the features are few or the sites alike. Weights of both
    signs would then magnify the noise in the differences of their estimated signals.
    """

    def __init__(
        self,
        target: Hashable = None,
        *,
        pooled: bool = False,
        priors: Sequence[float] | None = None,
    ) -> None:
        super().__init__(target, priors=priors)
        self.pooled = pooled

    def _cleans(self) -> bool:
        return False

    def _direction(self, domains: Domains) -> ChosenDirection:
        if self.pooled:
            path = ridge_path(domains, _RIDGES)
            directions, scores, A = path.directions, path.target_scores, path.variance
        else:
            path = ridge_path(domains.alone(-1), _RIDGES)
            directions, scores, A = _by_domain(domains, path)
        K, noise = len(domains.names), path.noise[:, -1]
        products = directions @ domains.mu_hat.T
        u = _signals_on_other_domains(products, 1 / domains.sampling)
        u[:, -1] = products[:, -1, -1] - noise.sum(axis=-1)
        weights = np.array([_nonnegative_weights(*pair) for pair in zip(u, A)])
        best = np.vecdot(u, weights).argmax()

        noises = np.zeros((K, 2))
        noises[-1] = noise[best]
        signals = products[best] - np.diag(noises.sum(axis=1))
        candidates = Candidates(directions[best], np.arange(K), signals, noises, scores[:, best])
        found = ChosenDirection(candidates, weights[best], 1.0, weights[best])
        return replace(found, shift=found.correction(domains))


def _signals_on_other_domains(products: Array, precision: Array) -> Array:
    """Each d_k' mu, (L, K), from d_k' mu_hat_l for the other domains l, which d_k has not seen."""
    shares = precision * (1 - np.eye(len(precision)))
    return np.vecdot(products, shares) / np.maximum(shares.sum(axis=1), _TINY)


def _nonnegative_weights(u: Array, A: Array) -> Array:
    """The w >= 0 that maximise w'u / sqrt(w'Aw), scaled so that w'Aw = 1.

    With A = LL', that is the direction of the w >= 0 for which L'w is nearest to L^-1 u. Without
    any positive signal, all directions count alike.
    """
    A = A + (1e-10 * np.trace(A) + _TINY) * np.eye(len(u))
    L = cholesky(A, lower=True)
    weights = nnls(L.T, solve_triangular(L, u, lower=True))[0]
    weights = weights / weights.max() if weights.any() else np.ones(len(u))
    return weights / np.sqrt(weights @ A @ weights)


def _by_domain(domains: Domains, target: RidgePath) -> tuple[Array, Array, Array]:
    """Each domain's own directions (L, K, p), their scores on the target, and their covariance."""
    sources = [ridge_path(domains.alone(k), _RIDGES) for k in range(len(domains.names) - 1)]
    directions = np.concatenate([path.directions for path in [*sources, target]], axis=1)
    scores = directions @ domains.blocks[-1].T
    scores[:, -1] = target.target_scores[..., 0].T
    return directions, scores.transpose(2, 0, 1), scores @ scores.mT / domains.dof[-1]
