"""How well a direction separates the target's classes.

The *separation* D is the distance between the two classes' mean scores, in deviations of a score.
With the threshold in the middle, normal scores are classed rightly with probability Phi(D / 2).
D is estimated twice. The target's held-out scores are unbiased, but noisy if they are few. The
sources give a precise estimate, but only of D at sites like them.

For example, let the sources suggest D = 1.5 +- 0.5, and let ten target rows show 0.5 +- 0.7.
Then D is taken to be about 1.1. With a thousand target rows it would be 0.5.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ...arrays import Array
from ..candidates import ChosenDirection
from ..domains import Domains, cautious_sampling
from ..preparation.target import Target
from .estimates import Estimate, combine

BORROWED_ROWS = 10
"""What the variance of the scores over all domains is worth, in rows of the target."""
_SITE_RELATIVE, _SITE_ABSOLUTE = 0.3, 0.15
"""Sites are taken to differ in D by at least this share of it, and this much besides."""
_LONE_SOURCE = 0.7
"""The share of a lone source's D that is taken to carry over. Nothing says how much is its own."""
_UNINFORMED = Estimate(0.0, 1.0)


@dataclass(frozen=True)
class TargetScores:
    """The target's scores along a direction, each as if the fit had not seen its row."""

    by_class: list[Array]  # of the positive and of the negative class
    outlying: Sequence[Array] = ()  # the same, of rows that test the rule but do not place it
    unlabelled: Array = field(default_factory=lambda: np.empty(0))

    @cached_property
    def counts(self) -> Array:
        return np.array([len(own) for own in self.by_class], float)

    @cached_property
    def residuals(self) -> list[Array]:
        return [own - own.sum() / max(len(own), 1) for own in self.by_class]


@dataclass(frozen=True)
class Separation:
    """What is known of D, and the unit that it is in."""

    best: Estimate  # from the target and the sources
    on_target: Estimate | None  # from the target alone, if it has both classes
    deviation: float  # of one row's score within its class
    subject_deviation: float  # the same, of the average of a subject's rows
    dof: float  # of that deviation
    own_share: float  # of the scores' variance, from directions fitted to the target's rows


def target_scores(domains: Domains, direction: ChosenDirection, target: Target) -> TargetScores:
    """The scores of all the target's rows. Those that shaped the direction are held out."""
    scores, signs, far = target.other_rows @ direction.d, target.other_signs, target.other_is_far
    *by_class, unlabelled = (scores[~far & (signs == sign)] for sign in (1, -1, 0))
    if domains.has_target:
        by_class = held_out_scores(domains, direction)
    return TargetScores(by_class, [scores[far & (signs == sign)] for sign in (1, -1)], unlabelled)


def held_out_scores(domains: Domains, direction: ChosenDirection) -> list[Array]:
    """The scores of the target's positive and negative training rows, as if each were new."""
    signal = direction.weights @ direction.candidates.signals[:, -1]
    residuals = direction.candidates.residuals @ direction.weights
    positive, negative = np.split(residuals, [int(domains.counts[-1, 0])])
    means = positive.mean(), negative.mean()
    midpoint = sum(means) / 2 - direction.correction(domains)
    return [
        positive - means[0] + midpoint + signal / 2,
        negative - means[1] + midpoint - signal / 2,
    ]


def estimate_separation(
    domains: Domains, direction: ChosenDirection, scores: TargetScores, visit_variance: float = 0.0
) -> Separation:
    """`visit_variance` is what a single row's score varies by beyond its subject's average."""
    own_share = _own_share(domains, direction)
    expected = _from_sources(domains, direction, own_share)
    borrowed = BORROWED_ROWS if expected else 1
    dof = np.maximum(scores.counts - 1, 0).sum() + borrowed
    variance = (sum(own @ own for own in scores.residuals) + borrowed * direction.variance) / dof
    deviation = float(np.sqrt(variance + visit_variance))
    prior, counts = expected or _UNINFORMED, scores.counts
    if not counts.all():
        return Separation(prior, None, deviation, np.sqrt(variance), dof, own_share)

    value = float(scores.by_class[0].mean() - scores.by_class[1].mean()) / deviation
    # In the target's own direction each row is both tested and a part of the others' test.
    per_row = (1 + own_share) * variance / deviation**2
    of_deviation = value**2 / (2 * dof)
    seen = Estimate(value, per_row * (1 / counts).sum() + of_deviation)
    doubted = Estimate(value, per_row * cautious_sampling(counts).item() + of_deviation)
    if expected is None:
        # Without sources nothing is known of the size of D, so a faint one alone is shrunk.
        prior = Estimate(0.0, _UNINFORMED.variance + value**2)
    return Separation(
        combine(prior, doubted, counts.min()), seen, deviation, np.sqrt(variance), dof, own_share
    )


def _own_share(domains: Domains, direction: ChosenDirection) -> float:
    """The share of the scores' variance that the target's own directions bring."""
    if not domains.has_target:
        return 0.0
    own = direction.candidates.owners == len(domains.names) - 1
    parts = direction.candidates.residuals @ (direction.weights * np.array([own, ~own])).T
    squares = np.square(parts).sum(axis=0)
    return float(squares[0] / squares.sum()) if squares.any() else 0.0


def _from_sources(
    domains: Domains, direction: ChosenDirection, own_share: float
) -> Estimate | None:
    """What the sources say of D at a new site, or None if none of them has any weight.

    Each source is scored by the other sources' part of the direction, scaled up to the whole. A
    lone source is scored by its own held-out rows.
    """
    K, n_sources = len(domains.names), len(domains.names) - domains.has_target
    by_owner = (direction.candidates.owners == np.arange(K)[:, None]) * direction.weights
    signals = (by_owner @ direction.candidates.signals)[:n_sources, :n_sources]
    weights = by_owner.sum(axis=1)
    sizes = np.abs(weights[:n_sources])
    judges = 1 - np.eye(n_sources) if np.count_nonzero(sizes) > 1 else np.eye(n_sources)
    judging_weight = sizes @ judges
    if not (shares := sizes * judging_weight).any():
        return None
    shares /= shares.sum()
    enlargement = np.abs(weights).sum() / np.where(shares > 0, judging_weight, np.inf)
    at_sources = np.sign(weights[:n_sources]) * (signals * judges).sum(axis=0) * enlargement
    at_sources /= np.sqrt(direction.variance)

    if np.count_nonzero(sizes) == 1:
        at_sources *= _LONE_SOURCE
    mean, sampling = float(shares @ at_sources), domains.sampling[:n_sources]
    scatter = shares @ ((at_sources - mean) ** 2 - (1 - shares) * sampling)
    between_sites = max(scatter, (_SITE_RELATIVE * mean) ** 2 + _SITE_ABSOLUTE**2)
    # The sources cannot speak for the part of the direction that is the target's own.
    unspoken = own_share**2 * direction.own_variance
    return Estimate(mean, float(between_sites + 2 * shares**2 @ sampling + unspoken))
