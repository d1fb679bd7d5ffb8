"""From a direction to a rule: where to put the threshold, how sure to be, and what to expect."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Array
from ..candidates import ChosenDirection
from ..preparation.study import Study
from .accuracy import Accuracy, counted_accuracy, normal_accuracy
from .log_odds import fit_line, linear_range
from .midpoint import find_midpoint
from .selection import screening_optimism
from .separation import TargetScores, estimate_separation, target_scores

_FAINTEST = 1e-6
_SELECTED = (
    "The features look selected on these same rows, which can make the probabilities and the "
    "expected accuracy too optimistic. Measure them on rows that the selection has not seen."
)


@dataclass(frozen=True)
class Calibration:
    """The log-odds of a scaled row z, for equal priors, is slope * (d'z - threshold)."""

    slope: float
    threshold: float
    linear_range: float  # of the log-odds
    accuracy: Accuracy
    notes: list[str]


def calibrate(study: Study, direction: ChosenDirection) -> Calibration:
    """Place and scale the score d'z, and estimate its accuracy."""
    domains, target, d = study.domains, study.target, direction.d
    if not direction.variance > 0:
        at_chance = Accuracy(0.5, 0.5, 0.5)
        return Calibration(0, 0, 1, at_chance, ["No feature differs between classes."])
    scores = target_scores(domains, direction, target)
    visit_variance = np.square(target.visits @ d).sum()
    found = estimate_separation(domains, direction, scores, visit_variance)
    midpoint = find_midpoint(study, d, scores, found)
    optimism = screening_optimism(domains, direction)
    separation = found.best.less(optimism) if optimism else found.best

    # Too sure costs more than too unsure, so a separation counts as far as it exceeds its error.
    D, n_rows = max(separation.value, 0), domains.counts.sum()
    trusted = max(D**3 / (D**2 + separation.variance), _FAINTEST)
    standardized = [own / found.subject_deviation for own in scores.residuals]
    slope, root = fit_line(standardized, trusted, np.sqrt(1 + midpoint.variance), n_rows)
    threshold = midpoint.score + root * midpoint.deviation
    threshold = threshold if direction.shift is None else -direction.shift

    accuracy = normal_accuracy(separation, midpoint.variance)
    margins = _margins(scores, threshold, midpoint.variance)
    if all(map(len, margins)):
        given = (np.sqrt(visit_variance), found.own_share, accuracy.expected)
        accuracy = counted_accuracy(margins, *given)
        if optimism:  # which is a guess, and so only widens the interval
            margins = [own - optimism.value * found.deviation / 2 for own in margins]
            expected, low, high = counted_accuracy(margins, *given)
            accuracy = Accuracy(expected, low, max(high, accuracy.high))

    notes = [_SELECTED] if optimism else []
    if share := midpoint.positive_share:
        notes.append(
            f"An estimated {share.value:.0%} of the unlabelled rows are of the class "
            f"{study.classes.tolist()[1]!r} (standard error {np.sqrt(share.variance):.0%})."
        )
    reach = linear_range(max(D, _FAINTEST), target.tails)
    return Calibration(slope / midpoint.deviation, threshold, reach, accuracy, notes)


def _margins(scores: TargetScores, threshold: float, midpoint_variance: float) -> list[Array]:
    """For each class, how far on its side each labelled row lies, the outlying ones included."""
    # A row's weight in the midpoint is 1/n, or less if the sources or unlabelled rows fix it too.
    weight, margins = min(1 / max(scores.counts.sum(), 1), midpoint_variance), []
    for sign, own, residuals, outlying in zip(
        (1, -1), scores.by_class, scores.residuals, scores.outlying
    ):
        # Without a row, the threshold would lie this much farther from its score.
        pull = weight * residuals * len(own) / max(len(own) - 1, 1)
        margins.append(sign * (np.append(own + pull, outlying) - threshold))
    return margins
