"""The steps of the preparation, in order.

1. Average each subject's rows (`subjects`).
2. Set aside the domains that cannot give a mean difference and a variance (`eligible_domains`).
3. Put the others on one scale (`scaling`, `columns`).
4. On that scale, look for rows that lie far out (`outliers`) and for repeats that nobody declared
   (`repeats`). If there are any, start again without the former, and with the latter as subjects.
5. Locate the target on that scale (`target`).
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...arrays import Array, Codes, Mask
from ..domains import Domains
from ..labels import Labels
from . import outliers, repeats
from .eligible_domains import scale_domains
from .subjects import average_subjects
from .target import Target, locate_target

_ROUNDS = 3
"""A wild row can hide milder ones, so the search is repeated. After this many passes they stay."""


@dataclass(frozen=True)
class Study:
    """The scaled rows, and a sentence for each thing that was done to them."""

    domains: Domains
    target: Target
    classes: NDArray[np.generic]
    notes: list[str]
    averaged_into: Codes  # for each row that was given, a number shared by those averaged into one


def prepare(X: Array, labels: Labels, standardize: bool, clean: bool) -> Study:
    """Scale a copy of X. Without `clean`, every row and every eligible domain is taken as it is."""
    subjects, found_repeats = labels.subjects, False
    left_out = np.zeros(len(X), bool)
    search = clean
    for rounds_left in reversed(range(_ROUNDS)):
        scaled = domains = None  # let the last round's copy of X go before the next is made
        averages = average_subjects(X, labels, subjects, left_out)
        scaled = scale_domains(X, averages, standardize, clean)
        if not (search and rounds_left):
            break
        domains, distances = scaled.domains, scaled.scale.distances
        outlying = outliers.find_outlying(domains, distances)
        twins = repeats.find_twins(domains, distances)
        if not (outlying.any() or twins.size):
            break
        search = outliers.may_hide_others(domains, distances, outlying)
        left_out |= np.isin(averages.of_row, scaled.places[outlying])
        if twins.size:
            subjects = repeats.join(averages.of_row, averages.members[scaled.places[twins]])
            found_repeats = True

    assert scaled is not None
    notes = _notes(labels, len(averages.rows), found_repeats, left_out) + scaled.notes
    target = locate_target(scaled, averages, standardize)
    return Study(scaled.domains, target, labels.classes, notes, averages.of_row)


def _notes(labels: Labels, n_averages: int, found_repeats: bool, left_out: Mask) -> list[str]:
    notes = []
    if found_repeats:
        notes.append("Some rows are copies or near copies of others, and count as one subject.")
    if n_averages < len(left_out):
        notes.append(
            f"The {len(left_out):,} rows were averaged into {n_averages:,}: one for each subject "
            "and class."
        )
    if left_out.any():
        notes.append(f"Rows far from their class were left out: {labels.rows(left_out)}.")
    if (unlabelled := labels.signs == 0).any():
        notes.append(f"Target rows without a label only place the rule: {labels.rows(unlabelled)}.")
    return notes
