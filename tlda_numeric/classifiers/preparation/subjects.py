"""Average each subject's rows of one domain and class, so that the fitted rows are independent."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from ...arrays import Array, Codes, Mask
from ..domains import Domains
from ..features import check_finite
from ..labels import Labels

_MOST_PAIRING = 0.99


@dataclass(frozen=True)
class Averages:
    """The m averaged rows, and where they came from."""

    rows: Array  # (m, p)
    labels: Labels
    members: Codes  # (m,): one row of X for each
    of_row: Codes  # (n,): the average that each row of X went into
    kept: Mask  # (m,): not left out as outlying
    visits: Array  # (v, p): as in `Target`, but not yet scaled


def average_subjects(X: Array, labels: Labels, subjects: Codes | None, left_out: Mask) -> Averages:
    """Average the rows of each subject in each cell. Rows that are `left_out` stay apart."""
    if subjects is not None:
        columns = (subjects, labels.domains, labels.signs + 1, left_out)
        keys = np.ravel_multi_index(columns, [column.max() + 1 for column in columns])
        _, members, of_row = np.unique(keys, return_index=True, return_inverse=True)
    if subjects is None or len(members) == len(X):
        return Averages(X, labels, np.arange(len(X)), np.arange(len(X)), ~left_out, X[:0])
    check_finite(X)
    sizes = np.bincount(of_row)[of_row]
    rows = csr_array((1 / sizes, (of_row, np.arange(len(X))))) @ X
    on_target = labels.on_target & ~left_out
    repeated = on_target & (sizes > 1)
    visits = (X[repeated] - rows[of_row[repeated]]) / np.sqrt(on_target.sum())
    signs, domains = labels.signs[members], labels.domains[members]
    declared = None if labels.subjects is None else labels.subjects[members]
    labels = Labels(labels.classes, signs, labels.names, domains, declared)
    return Averages(rows, labels, members, of_row, ~left_out[members], visits)


def pairing(domains: Domains, subjects: Codes) -> Array:
    """For each domain, the share of the noise of its two class means that cancels between them.

    It is zero unless some subjects are in both classes, as before and after a treatment.
    """
    shares = np.zeros(len(domains.names))
    for k, (rows, own) in enumerate(zip(domains.blocks, domains.by_domain(subjects))):
        n_positive = int(domains.counts[k, 0])
        _, first, second = np.intersect1d(own[:n_positive], own[n_positive:], return_indices=True)
        shares[k] = 2 * np.vdot(rows[first], rows[n_positive + second]) / np.vdot(rows, rows)
    return np.clip(shares, 0, _MOST_PAIRING)
