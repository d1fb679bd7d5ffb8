"""What each classifier hands to the calibration: directions, held-out estimates and weights."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array, Codes
from ..generated import formulas
from .domains import Domains


@dataclass(frozen=True)
class Candidates:
    """J directions d_j = Q_j mu_hat_k on the scaled features, each from one of the K domains.

    Every estimate is held out: it is corrected for the rows that the direction was fitted to.
    """

    directions: Array  # (J, p)
    owners: Codes  # (J,): the domain k of each
    signals: Array  # (J, K): estimates of d_j' mu_l
    noise: Array  # (J, 2): tr(Q_j Sigma) / n for each class of the owner
    residuals: Array  # (n_K, J): d_j' r for the target's residuals r, as if each were unseen

    def of_last_domain(self, K: int) -> "Candidates":
        """The candidates of one domain alone, as those of the last of K domains."""
        signals = self.signals * np.eye(K)[-1]
        return replace(self, owners=self.owners + K - 1, signals=signals)

    def joined(self, other: "Candidates") -> "Candidates":
        """These candidates, and then the others."""
        return Candidates(
            directions=np.concatenate([self.directions, other.directions]),
            owners=np.concatenate([self.owners, other.owners]),
            signals=np.concatenate([self.signals, other.signals]),
            noise=np.concatenate([self.noise, other.noise]),
            residuals=np.concatenate([self.residuals, other.residuals], axis=1),
        )


@dataclass(frozen=True)
class ChosenDirection:
    """The direction d = sum_j w_j d_j that a classifier chose."""

    candidates: Candidates
    weights: Array  # (J,)
    variance: float  # an estimate of d' Sigma d from all domains
    domain_weights: Array  # (K,), as they are shown to the user
    shift: float | None = None  # a prescribed score of the target's midpoint; else it is estimated
    own_variance: float = 0.02
    """The prior variance of the separation that the target's own directions bring. It is small
    where their weights follow the target's noise, which makes even held-out scores optimistic."""

    @property
    def d(self) -> Array:
        """The direction itself, (p,)."""
        return self.weights @ self.candidates.directions

    def correction(self, domains: Domains) -> float:
        """t* of Propositions 1 and 2: what the noise in the target's means takes from a score."""
        own = self.candidates.owners == len(domains.names) - 1
        positive, negative = self.candidates.noise[own].T
        parts = formulas.correction(Delta=(positive - negative)[:, None], w=self.weights[own, None])
        return float(parts.sum())
