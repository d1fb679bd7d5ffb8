"""Classify a site's new rows, by a `TransferLDA` that is fitted to a table of several sites."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...arrays import Array
from ...classifiers.transfer import TransferLDA
from ..tables.encoder import TableEncoder, category_codes
from ..tables.reader import Table
from ..tables.spelling import RowText, counted, key, key_with_zeros, one_of, some_of
from .shift import describe_differences, far_outside, find_shifts
from .training import RowsToFit, rows_for_target, subjects_of

_ENOUGH_TARGET_ROWS = 3


@dataclass(frozen=True)
class Prediction:
    """What `predict` returns.

    Attributes
    ----------
    rows : DataFrame
        For each new row its identifiers, its `row` in the file, the `predicted` class, a column
        such as `probability_control` for each class, how many `missing_cells` were filled, and the
        features in which it is far `outside_range` of the training rows.
    model : TransferLDA
        The fitted rule, with its `gain_` over the target alone and its `source_gains_`.
    notes : list of str
        What was done about the data, in plain sentences.
    coefficients : DataFrame
        Each `feature`, its `coefficient` in the score for `model.classes_[1]`, and that times its
        standard deviation at the target, which is `standardised`. The largest comes first.
    shifts : list of str
        How the new rows differ from the target's training rows. It is empty if they do not.
    expected_accuracy, expected_accuracy_interval : float and (float, float), or None
        The balanced accuracy to expect, with a 95% interval. Both are None if there are `shifts`.

    Examples
    --------
    >>> from tlda import read_table
    >>> study = read_table("examples/visits.csv", label="diagnosis", domain="site")
    >>> predict(study, read_table("examples/new_patients.csv", like=study), "clinic").shifts
    []
    """

    rows: pd.DataFrame
    model: TransferLDA
    notes: list[str]
    coefficients: pd.DataFrame
    shifts: list[str]

    @property
    def expected_accuracy(self) -> float | None:
        return None if self.shifts else self.model.expected_accuracy_

    @property
    def expected_accuracy_interval(self) -> tuple[float, float] | None:
        return None if self.shifts else self.model.expected_accuracy_interval_


def predict(
    train: Table, new: Table, target: Hashable, prior: Mapping[str, float] | None = None
) -> Prediction:
    """Give each new row of the target a class and a probability.

    Parameters
    ----------
    train, new : Table
        The rows to learn from, with labels and sites, and the rows of the target to classify, as
        `read_table(path, like=train)` gives them.
    target : hashable
        The site of the new rows. If `train` has no row of it, `new` must name it in its own column
        of sites, and the sources' rule is adapted to the new rows.
    prior : mapping, optional
        One class and its share among the new rows, such as `{"patient": 0.1}`. By default the
        classes are equally likely.

    Examples
    --------
    >>> from tlda import read_table
    >>> study = read_table("examples/visits.csv", label="diagnosis", domain="site")
    >>> new = read_table("examples/new_patients.csv", like=study)
    >>> list(predict(study, new, target="clinic").rows.columns[:4])
    ['patient_id', 'row', 'predicted', 'probability_control']
    """
    if train.y is None or train.sample_domain is None or pd.isna(train.y).all():
        raise ValueError("the training table needs labels and sites")
    if absent := [name for name in train.features if name not in new.X]:
        raise ValueError(f"the new rows have no column {some_of(absent)}")
    site = _target_site(target, train.sample_domain, new)
    model = TransferLDA(site, priors=_priors(prior, sorted(set(train.y.tolist()) - {None})))

    rows, notes = _rows_to_fit(train, new, site)
    encoder = TableEncoder(site)
    numbers = encoder.fit_transform(rows.X, sample_domain=rows.sites)
    new_numbers, names = encoder.transform(new.X), encoder.get_feature_names_out()
    model.fit(pd.DataFrame(numbers, rows.X.index, names), rows.y, rows.sites, rows.groups)
    probabilities = model.predict_proba(pd.DataFrame(new_numbers, columns=names))

    coef = model.coef_[0]
    used = [name for name in names[coef != 0] if name in new.X]  # which leaves out categories
    outside, shifts = _compare(new, rows, site, used, new_numbers @ coef, numbers @ coef)
    missing, missing_notes = _missing_in(new, encoder)
    notes += [*encoder.notes_, *model.notes_, *missing_notes, *_seen_before(train, new, site)]
    notes += describe_differences(shifts, outside)

    results = {
        "row": new.identifiers.index,
        "predicted": model.classes_[probabilities.argmax(axis=1)],
        **{f"probability_{name}": own for name, own in zip(model.classes_, probabilities.T)},
        "missing_cells": missing,
        "outside_range": ["; ".join(outside.columns[cells]) for cells in outside.to_numpy(bool)],
    }
    identifiers = new.identifiers.reset_index(drop=True)
    identifiers = identifiers.rename(columns={name: f"{name}_in_file" for name in results})
    per_sd = coef * numbers[rows.sites == site].std(axis=0, ddof=1)
    coefficients = pd.DataFrame({"feature": names, "coefficient": coef, "standardised": per_sd})
    coefficients = coefficients.iloc[np.argsort(-abs(per_sd), kind="stable")].reset_index(drop=True)
    return Prediction(identifiers.assign(**results), model, notes, coefficients, shifts)


def _rows_to_fit(train: Table, new: Table, site: str) -> tuple[RowsToFit, list[str]]:
    rows, notes = rows_for_target(train, site)
    if np.sum(rows.sites == site) >= _ENOUGH_TARGET_ROWS:
        return rows, notes
    notes.append(f"The training table says too little of {site!r}, so the new rows stand in.")
    new_X = new.X[train.features].set_axis([f"new {row}" for row in new.identifiers.index])
    joined = RowsToFit(
        pd.concat([rows.X, new_X]),
        np.concatenate([rows.y, np.full(len(new_X), None)]),
        np.concatenate([rows.sites, np.full(len(new_X), site, object)]),
        np.concatenate([rows.groups, subjects_of(new, "new")]),
    )
    return joined, notes


def _compare(
    new: Table, rows: RowsToFit, site: str, used: list[str], new_scores: Array, scores: Array
) -> tuple[pd.DataFrame, list[str]]:
    """The new cells that are far outside, and the shifts, judged by one row of each subject."""
    new_X, X = new.X[used].astype(float), rows.X[used].astype(float)
    outside = far_outside(new_X, X, rows.sites, site)
    of_new = ~pd.Index(subjects_of(new, "new")).duplicated()
    of_old = np.flatnonzero(rows.sites == site)
    of_old = of_old[~pd.Index(rows.groups[of_old]).duplicated()]
    both_scores = (new_scores[of_new], scores[of_old])
    return outside, find_shifts(new_X[of_new], X.iloc[of_old], rows.y[of_old], both_scores, outside)


def _target_site(target: Hashable, sites: RowText, new: Table) -> str:
    """The target as the tables spell it. A name that neither has is a slip, and not a new site."""
    new_sites = [] if new.sample_domain is None else new.sample_domain.tolist()
    advice = ". For a new site, give the new rows a column of sites that names it"
    found = one_of(target, sorted({*sites.tolist(), *new_sites}), "the target", "sites", advice)
    for row, site in zip(new.identifiers.index, new_sites):
        if key(site) != key(target):
            raise ValueError(
                f"row {row} of the new rows is from {site!r}, and the rule is for {target!r} only; "
                "put each site's new rows in a file of their own"
            )
    return found


def _priors(prior: Mapping[str, float] | None, classes: list[str]) -> list[float] | None:
    if not prior:
        return None
    (name, share), *others = prior.items()
    name = one_of(name, classes, "the prior's class", "classes")
    if others or not 0 < share < 1:
        raise ValueError(
            f"the prior must give one class a share between 0 and 1; got {dict(prior)}"
        )
    return [share if own == name else 1 - share for own in classes]


def _missing_in(new: Table, encoder: TableEncoder) -> tuple[pd.Series, list[str]]:
    """How many cells of each new row are filled, and notes on them."""
    missing, notes = new.X[encoder.feature_names_in_].isna(), []
    if len(empty := missing.columns[missing.all()]) and len(missing) > 1:
        notes.append(f"No new row has a value for {some_of(empty)}.")
    for name, categories in encoder.categories_.items():
        unknown = (category_codes(new.X[name], categories) < 0) & ~missing[name]
        if unknown.any():
            values = some_of(new.X.loc[unknown, name].unique())
            notes.append(f"Taken as missing, as no training row has it in {name!r}: {values}.")
            missing[name] |= unknown
    by_row = missing.sum(axis=1).reset_index(drop=True)
    if by_row.any():
        notes.append(
            f"Filled {counted(by_row.sum(), 'cell')} in "
            f"{counted(by_row.gt(0).sum(), 'new row')} with the target's medians."
        )
    return by_row, notes


def _seen_before(train: Table, new: Table, site: str) -> list[str]:
    name = train.roles.get("subject")
    if name is None or train.y is None or "subject" not in new.roles:
        return []
    known = train.identifiers.loc[(train.sample_domain == site) & ~pd.isna(train.y), name]
    subjects = new.identifiers[new.roles["subject"]]
    again = subjects[
        subjects.map(key_with_zeros).isin(set(known.map(key_with_zeros)) - {""})
    ].unique()
    note = f"The rule saw these subjects' labels, so it tends to repeat them: {some_of(again)}."
    return [note] if len(again) else []
