"""Hold out a share of a target's subjects, with all their rows at every site."""

import numpy as np
from numpy.random import Generator

from ...arrays import Codes, Mask

SMALLEST_TARGET_CLASS = 3


class SubjectSplitter:
    """Draws splits of one target that keep each class's share of the subjects.

    A subject whose label changes goes with the class of most of its rows. Of each class, a split
    holds out at least one subject, and never the last two.
    """

    def __init__(self, subjects: Codes, positive: Mask, on_target: Mask, test_share: float) -> None:
        self.subjects, self.on_target = subjects, on_target
        own, place = np.unique(subjects[on_target], return_inverse=True)
        is_positive = 2 * np.bincount(place, positive[on_target]) >= np.bincount(place)
        self.by_class = (own[~is_positive], own[is_positive])
        sizes = list(map(len, self.by_class))
        self.can_split = min(sizes) >= SMALLEST_TARGET_CLASS
        self.held_out = [min(max(round(test_share * size), 1), size - 2) for size in sizes]
        self.n_test, self.n_train = sum(self.held_out), len(own) - sum(self.held_out)

    def draw(self, rng: Generator) -> tuple[Codes, Codes]:
        """The training rows of all sites, and the test rows of the target."""
        chosen = [rng.permutation(own)[:n] for own, n in zip(self.by_class, self.held_out)]
        held = np.isin(self.subjects, np.concatenate(chosen))
        return np.flatnonzero(~held), np.flatnonzero(held & self.on_target)
