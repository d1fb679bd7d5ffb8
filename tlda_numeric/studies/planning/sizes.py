"""The sizes of a study's sites: in the pilot, as a user asks for them, and as the fit sees them."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from numbers import Real

import numpy as np

from ...arrays import Array, Codes
from ...classifiers.labels import Labels, describe, find_target
from ...classifiers.preparation.eligible_domains import FEWEST_ROWS, FEWEST_TARGET_ROWS
from ...classifiers.preparation.study import Study
from ...messages import first_few

MOST_GROWTH = 50
"""A site may have this many times its rows in the pilot."""
_BORROWED_MIDPOINT = 0.1
"""The variance of a threshold that lacks rows of a class, besides that of the rows' mean."""

Rows = Mapping[Hashable, int] | int | None


@dataclass(frozen=True)
class Sites:
    """All sites of the pilot, with the target last."""

    names: list[Hashable]
    rows: Codes  # (K,): the labelled rows, as the user counts them
    counts: Array  # (K, 2): the independent rows that the fit can use, by class
    pairing: Array  # (K,), as in `Domains`
    unlabelled: int  # rows of the target

    @property
    def in_model(self) -> Codes:
        """The places of the sources that the fit uses, and of the target."""
        return np.append(np.flatnonzero(self.counts[:-1].all(axis=1)), len(self.names) - 1)

    def changed(self, rows: Codes, wanted: Rows) -> Codes:
        """A copy of `rows` with the `wanted` sizes, which are checked."""
        rows = rows.copy()
        if not isinstance(wanted, Mapping):
            wanted = {} if wanted is None else {self.names[-1]: wanted}
        for name, size in wanted.items():
            k = self._place(name)
            site, most = describe(self.names[k]), MOST_GROWTH * self.rows[k]
            is_number = isinstance(size, Real) and not isinstance(size, bool)
            if not (is_number and size >= 0 and size % 1 == 0):
                raise ValueError(f"the rows of {site} must be a whole number from 0; got {size!r}")
            if size > most:
                raise ValueError(
                    f"{site} has {self.rows[k]:,} labelled rows, and a forecast reaches at most "
                    f"{MOST_GROWTH} times as many; got {size:,}"
                )
            rows[k] = size
        if not self.counts_at(rows)[-1].any() and rows[-1] < self.rows[-1]:
            raise ValueError("the target needs labelled rows to set the rule's threshold")
        if not self.taking_part(rows).any():
            raise ValueError(f"at these sizes no site has {FEWEST_ROWS} rows with both classes")
        return rows

    def counts_at(self, rows: Codes) -> Array:
        """The shares of the classes, of repeated visits and of far rows stay as they are."""
        return self.counts * (rows / np.maximum(self.rows, 1))[:, None]

    def taking_part(self, rows: Codes) -> Array:
        """`counts_at`, with zeros for the sites that are too small to give a direction."""
        counts = self.counts_at(rows)
        enough = counts.all(axis=1) & (counts.sum(axis=1).round(6) >= FEWEST_ROWS)
        if enough[:-1].any():
            enough[-1] &= counts[-1].sum().round(6) >= FEWEST_TARGET_ROWS
        return counts * enough[:, None]

    def precisions(self, counts: Array) -> Array:
        """Of each site's mean difference, over that of one row."""
        return counts.prod(axis=1) / np.maximum(counts.sum(axis=1), 1) / (1 - self.pairing)

    def midpoint_variance(self, rows: Codes) -> float:
        """Of the threshold, over the variance of a score."""
        counts = self.counts_at(rows)[-1]
        borrowed = 1 / max(counts.sum() + self.unlabelled, 1) + _BORROWED_MIDPOINT
        if not counts.all():
            return borrowed
        return min((1 + self.pairing[-1]) * (1 / counts).sum() / 4, borrowed)

    def _place(self, name: Hashable) -> int:
        try:
            if name is not None or self.names == [None]:
                return find_target(self.names, name)
        except ValueError:
            pass
        if self.names == [None]:
            raise ValueError(f"rows names {name!r}, but there is no sample_domain; pass a number")
        raise ValueError(
            f"rows names {name!r}, which is not among the sites {first_few(self.names)}"
        )


def pilot_sites(labels: Labels, study: Study) -> Sites:
    domains, K, signs = study.domains, len(labels.names), study.target.other_signs
    used = [labels.names.index(name) for name in domains.names]
    counts, pairing = np.zeros((K, 2)), np.zeros(K)
    counts[-1] = np.sum(signs == 1), np.sum(signs == -1)
    counts[used], pairing[used] = domains.counts, domains.pairing
    rows = np.bincount(labels.domains[labels.signs != 0], minlength=K)
    return Sites(labels.names, rows, counts, pairing, int(np.sum(signs == 0)))
