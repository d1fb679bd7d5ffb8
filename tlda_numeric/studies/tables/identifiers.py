"""Recognise the columns that say who a row is, and not what was measured.

Identifiers are often allotted by class, so as features they would pass for a perfect signal. And
where one recurs, its rows are visits of one subject, which must stay on one side of a split.
"""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ...arrays import Array, Codes
from .grid import Column
from .spelling import RowText, key_with_zeros, one_spelling

_PERSON = r"(u?subj?|subject|participant|patient|pat|pt|person|individual|donor|proband|animal)"
_NUMBER = r"(id|no|nr|num|number|code|name|identifier)"
_SUBJECT_NAME = re.compile(
    rf"{_PERSON} ?{_NUMBER}|subj|subject|participant|patient|individual|donor|[reips]?id|mrn|seqn"
    r"|((first|last|full) ?)?name|surname"
)
_IDENTIFIER_NAME = re.compile(
    rf"(.* )?(id|identifier|uid|uuid|guid|subject|participant|patient)|id .*|index|unnamed \d+"
    rf"|(sample|specimen|record|case|study|scan|image|row|serial) ?{_NUMBER}|barcode|accession|fid"
)
_CODE = re.compile(r"[^\W\d_][\w./-]*\d[^\W\d_]?")
_ENOUGH_VALUES = 12
_FEWEST_RECURRING = 4
_MOSTLY = 0.75
_NEARLY_ALL = 0.9


def _words(name: str) -> str:
    """The words of a name, so that PatientID and patient_id are alike."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).replace("#", " no")
    return " ".join(re.findall(r"[^\W_]+", spaced.casefold()))


def names_subject(name: str) -> bool:
    """Whether a column of this name tells people apart."""
    return bool(_SUBJECT_NAME.fullmatch(_words(name)))


def names_identifier(name: str) -> bool:
    """Whether a column of this name tells people, samples or rows apart."""
    return names_subject(name) or bool(_IDENTIFIER_NAME.fullmatch(_words(name)))


def are_row_codes(values: pd.Categorical) -> bool:
    """Whether nearly every row has a code of its own, such as S001. Stages such as T2N1 recur."""
    codes = values.categories
    enough = max(_ENOUGH_VALUES, _NEARLY_ALL * values.notna().sum())
    return len(codes) >= enough and all(map(_CODE.fullmatch, codes))


def is_number_identifier(name: str, values: Array, sites: Codes) -> bool:
    """Whole numbers under an identifier's name, or that count the rows or the subjects."""
    filled = ~np.isnan(values)
    values, sites = values[filled], sites[filled]
    if np.any(values != np.round(values)):
        return False
    return names_identifier(name) or _are_serial_numbers(values, sites)


def _are_serial_numbers(values: Array, sites: Codes) -> bool:
    distinct = pd.unique(values)
    if len(distinct) < _ENOUGH_VALUES:
        return False
    if len(distinct) == len(values) and np.all(np.diff(values) > 0):
        return True
    n_sites = sites.max() + 1
    n_pairs = len(pd.unique(values * n_sites + sites))
    each_at_one_site, once_at_a_site = n_pairs == len(distinct), n_pairs == len(values)
    # At a single site, whole numbers that recur are as likely to be ages as subjects.
    if each_at_one_site and (once_at_a_site or np.ptp(sites) > 0):
        steps = np.diff(np.sort(distinct))
    elif once_at_a_site:  # each site may count from 1
        steps = np.concatenate([np.diff(np.sort(values[sites == k])) for k in range(n_sites)])
    else:
        return False
    return bool(np.sum(steps == 1) >= _MOSTLY * max(len(steps), _ENOUGH_VALUES - 1))


def subject_column(
    columns: Sequence[Column], sites: RowText | None, y: RowText | None
) -> Column | None:
    """Which of some columns that are not features names the subjects, if any does.

    Its values recur. One with a subject's name comes first, and then the one with fewest values.
    """
    candidates = []
    for column in columns:
        values = pd.Series(one_spelling(column.cells, key=key_with_zeros))
        n_values, by_name = values.nunique(), names_subject(column.name)
        if 2 < n_values < values.count() and (by_name or behaves_like_subjects(values, sites, y)):
            candidates.append((not by_name, n_values, column))
    return min(candidates, key=lambda ranked: ranked[:2])[2] if candidates else None


def behaves_like_subjects(values: pd.Series, sites: RowText | None, y: RowText | None) -> bool:
    """Whether rows with one value share their site and label far more often than others do."""
    if values.nunique() < _ENOUGH_VALUES:
        return False
    rows = pd.DataFrame({"value": values, "site": sites, "label": y})
    kinds = rows.groupby(["site", "label"], dropna=False).ngroup()
    by_value = kinds.groupby(values, observed=True).agg(["size", "nunique"])
    recurring = by_value[by_value["size"] > 1]
    if len(recurring) < _FEWEST_RECURRING:
        return False
    by_chance = (kinds.value_counts(normalize=True) ** 2).sum()
    alike = (recurring["nunique"] == 1).mean()
    return bool(alike - by_chance > _MOSTLY * (1 - by_chance))


def check_no_subjects_in_gaps(columns: Sequence[Column]) -> None:
    """Merged cells that were saved as text name each subject in its first row only."""
    named = [column for column in columns if names_subject(column.name)]
    gaps = [[row for row, cell in enumerate(x.cells) if not cell.strip()] for x in named]
    if named and min(map(len, gaps)) >= max(_FEWEST_RECURRING, len(named[0].cells) / 4):
        raise ValueError(
            f"{named[0].grid.place(gaps[0][0], named[0].index)}: the subject is missing, as in "
            "many rows. If it is the one above, fill it in. If each such row is another subject, "
            "name the column with subject="
        )


def restarts_at_each_site(
    column: Column, subjects: Sequence[str | None], sites: RowText, y: RowText | None
) -> bool:
    """Whether sites give the same numbers to different people, as their labels then show.

    Labels that agree prove nothing, since every site may have numbered its patients first.
    """
    rows = pd.DataFrame({"subject": subjects, "site": sites, "label": y})
    rows = rows.dropna(subset="subject").drop_duplicates(["subject", "site"])
    is_shared = rows["subject"].duplicated(keep=False)
    labels = rows[is_shared].groupby("subject")["label"].nunique()
    if len(labels) < _FEWEST_RECURRING:
        return False
    if (labels > 1).mean() > 1 - _MOSTLY:
        return True
    if is_shared.groupby(rows["site"]).mean().max() > 1 - _MOSTLY:
        raise ValueError(
            f"column {column.name!r} has {len(labels):,} values, such as {labels.index[0]!r}, at "
            "more than one site. If each site numbers its own subjects, use subject_scope='site'. "
            "If the same subjects came to several sites, use subject_scope='study'"
        )
    return False
