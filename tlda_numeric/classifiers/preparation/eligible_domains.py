"""Choose the domains that can give a mean difference and a variance, and scale them."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np

from ...arrays import Array, Codes
from ..domains import Domains, group_rows
from ..features import check_finite
from ..labels import Labels, describe
from .scaling import Scale, apply_scale, find_scale, within_variances
from .subjects import Averages, pairing

FEWEST_ROWS = 3
FEWEST_TARGET_ROWS = 8
"""Fewer rows cannot even fix their site's gain. They place and test the sources' rule instead."""


@dataclass(frozen=True)
class ScaledRows:
    """The eligible domains after scaling, and how they came from the averaged rows."""

    domains: Domains
    places: Codes  # which averaged row each of its rows is
    scale: Scale
    midpoints: Array  # (K, p), in the user's units
    notes: list[str]


def scale_domains(X: Array, averages: Averages, standardize: bool, clean: bool) -> ScaledRows:
    """Group, centre and scale the domains that are eligible. X serves to name a bad cell."""
    labels = averages.labels
    cells = (2 * labels.domains + (labels.signs < 0)).astype(np.int16)
    labelled = averages.kept & (labels.signs != 0)
    counts = np.bincount(cells[labelled], minlength=2 * len(labels.names)).reshape(-1, 2)
    order = np.argsort(cells, kind="stable")
    lacks = [_lack(pair, labels) for pair in counts.tolist()]
    if clean and not lacks[-1] and None in lacks[:-1] and counts[-1].sum() < FEWEST_TARGET_ROWS:
        lacks[-1] = f"only {counts[-1].sum()} labelled rows"
    while True:
        eligible = np.array([lack is None for lack in lacks])
        if not eligible.any():
            raise ValueError(
                "; ".join(f"{describe(name)} has {lack}" for name, lack in zip(labels.names, lacks))
            )
        places = order[(labelled & eligible[labels.domains])[order]]
        names = [name for name, kept in zip(labels.names, eligible) if kept]
        domains = group_rows(averages.rows, places, counts[eligible], names)
        # Any NaN or infinity reaches a mean, which saves a pass over the data.
        if not (np.isfinite(domains.means).all() and len(places) == len(averages.rows)):
            check_finite(X)
        variances = within_variances(domains)
        constant = np.flatnonzero(eligible)[~variances.any(axis=1)]
        if not len(constant):
            break
        for k in constant:
            lacks[k] = "no within-class variance in any feature"

    domains = replace(domains, has_target=bool(eligible[-1]))
    scale, midpoints = find_scale(domains, variances, standardize), domains.means.mean(axis=1)
    apply_scale(domains, scale)
    n_varying = int(np.count_nonzero(scale.factors[-1]))
    unmeasured = domains.dof @ (scale.mismatched & (variances == 0)) / domains.dof.sum()
    domains = replace(domains, n_varying=n_varying, unmeasured=unmeasured, scaling_bias=scale.bias)
    if labels.subjects is not None:
        domains = replace(domains, pairing=pairing(domains, labels.subjects[places]))
    return ScaledRows(domains, places, scale, midpoints, _notes_on_ineligible(labels.names, lacks))


def _lack(counts: list[int], labels: Labels) -> str | None:
    """What a domain with these numbers of positive and negative rows lacks, if anything."""
    if max(counts) == 0:
        return "no labelled row"
    if min(counts) == 0:
        return f"only one class, {labels.classes.tolist()[counts[0] > 0]!r}"
    if sum(counts) < FEWEST_ROWS:
        return "only one row of each class, and so no within-class variance"
    return None


def _notes_on_ineligible(names: list[Hashable], lacks: list[str | None]) -> list[str]:
    notes = [
        f"The source {name!r} was left out: it has {lack}."
        for name, lack in zip(names[:-1], lacks)
        if lack
    ]
    if lacks[-1]:
        notes.append(f"The target has {lacks[-1]}, so the sources' rule was placed on its rows.")
    return notes
