"""TransferLDA: the paper's frame with a ridge covariance, for tables that are not spiked."""

import numpy as np

from ..arrays import Array
from .base import TransferClassifier
from .calibration.calibrate import Calibration
from .candidates import Candidates, ChosenDirection
from .domains import Domains
from .ridge.path import pooled_and_own_paths, ridge_path
from .ridge.target_rule import mix
from .ridge.weights import blend


class TransferLDA(TransferClassifier):
    """Transfer LDA for real multi-site data, with nothing to tune.

    The direction is sum_k w_k (S + rho I)^-1 mu_hat_k, averaged over ridges rho by how well each
    is estimated to separate the target's classes. The weights are those of pooling, unless the
    domains differ by more than sampling noise. A rule fitted to the target alone is added as far
    as held-out scores show that it helps, and takes over if the sources are useless.

    Parameters
    ----------
    target : hashable, optional
        The target's label in `sample_domain`. By default the only domain, or the one negative
        integer.
    priors : pair of float, optional
        The class probabilities of new rows, in the order of `classes_`. Equal by default.

    Attributes
    ----------
    classes_, coef_, intercept_ : ndarray
        `X @ coef_[0] + intercept_[0]` is the log-odds of `classes_[1]`; see `decision_function`.
    target_, weights_ : hashable, dict
        The target, and each domain's weight. The weights' absolute values sum to 1.
    expected_accuracy_, expected_accuracy_interval_ : float, (float, float)
        The balanced accuracy to expect on the target with equal priors, and its 95% interval.
    gain_, source_gains_ : float, dict
        How far `expected_accuracy_` would fall without all the sources, and without each one.
        Sources that can replace each other each have a small gain.
    notes_ : list of str
        What was done about the data, such as a source or a row that was left out.
    ridge_ : float
        The typical rho, on features of unit variance.
    own_covariance_share_ : float
        The share of a score's variance that the target's own rule adds, from 0 to 1.

    Examples
    --------
    >>> from tlda import TransferLDA
    >>> rng = np.random.default_rng(0)
    >>> site, y = np.repeat(["a", "b", "new"], [300, 300, 40]), np.arange(640) % 2
    >>> X = rng.standard_normal((640, 50)) + np.outer(y, rng.normal(0, 0.3, 50))
    >>> model = TransferLDA(target="new").fit(X, y, sample_domain=site)
    >>> low, high = model.expected_accuracy_interval_
    >>> 0.6 < low < model.expected_accuracy_ < high
    True
    """

    def _direction(self, domains: Domains) -> ChosenDirection:
        K = len(domains.names)
        if domains.has_target and K > 1:
            path, own_path = pooled_and_own_paths(domains)
        else:
            path, own_path = ridge_path(domains), None
        pooled = blend(path, domains)
        found, own_share = _unit_direction(path.candidates(), pooled.weights), 0.0
        if own_path is not None:
            alone = blend(own_path, domains.alone(-1))
            own = _unit_direction(own_path.candidates().of_last_domain(K), alone.weights)
            mixture = mix(domains, found, own, pooled.disagreement)
            weights = np.append(mixture.of_shared * found.weights, mixture.of_own * own.weights)
            found = _unit_direction(found.candidates.joined(own.candidates), weights)
            own_share = mixture.own_share

        self.ridge_, self.own_covariance_share_ = pooled.ridge, own_share
        # The two rules' parts are uncorrelated, so their squared separations add up.
        kept = np.sqrt(own_share + (1 - own_share) * np.maximum(pooled.kept, 0) ** 2)
        self._kept_without, self._kept_alone = dict(zip(domains.names, kept[:-1])), kept[-1]
        return found

    def _report(self, calibration: Calibration) -> None:
        accuracy = calibration.accuracy
        self.expected_accuracy_ = accuracy.expected
        self.expected_accuracy_interval_ = (accuracy.low, accuracy.high)
        self.gain_ = accuracy.loss(self._kept_alone)
        *sources, _ = self.weights_
        self.source_gains_ = {
            name: accuracy.loss(self._kept_without.get(name, 1)) for name in sources
        }


def _unit_direction(candidates: Candidates, weights: Array) -> ChosenDirection:
    """A direction whose weights already give its scores a variance of one.

    The target's own directions have weight only after passing a test, so their scores are trusted.
    """
    by_domain = np.bincount(candidates.owners, weights.ravel())
    shown = by_domain / (np.abs(by_domain).sum() or 1)
    return ChosenDirection(
        candidates, weights.ravel(), float(weights.any()), shown, own_variance=1.0
    )
