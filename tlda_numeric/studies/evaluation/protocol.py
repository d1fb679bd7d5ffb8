"""`evaluate`: each site is the target in turn, and all preparation is inside each split."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import SeedSequence
from numpy.typing import ArrayLike, NDArray
from pandas.api.types import is_list_like

from ...arrays import Array, Codes, Mask
from ...classifiers.labels import (
    describe,
    encode_column,
    encode_domains,
    read_labels,
    two_classes,
    unlabelled,
)
from ...classifiers.preparation import repeats
from ...classifiers.preparation.study import prepare
from ...parallel import Progress, run_tasks
from ...sampling.design import whole_number
from ...sampling.replicate import seed_sequence
from ..tables.encoder import TableEncoder, as_frame, describe_preparation, finite_numbers
from ..tables.lines import check_size
from ..tables.spelling import counted, key, one_of, some_of
from .methods import Method, TrainingRows, log_odds, with_rules
from .scores import MEAN, SCORES, score, summarise
from .splits import SMALLEST_TARGET_CLASS, SubjectSplitter

MAX_SPLITS = 100_000
_LARGEST_DEFAULT_P = 200
_MOST_SPLITS_PER_TASK = 5
_CELLS_PER_TASK = 2_000_000  # so that a large table too reports its progress soon
_NEGATIVE_WORDS = {"control", "controls", "ctrl", "hc", "healthy", "normal", "negative", "no"}


@dataclass(frozen=True)
class _LabelledRows:
    """The labelled rows. `X` is an array if it needs no `TableEncoder`."""

    X: pd.DataFrame | Array
    positive: Mask
    sites: NDArray[np.object_]
    subjects: Codes
    site_names: list[Hashable]
    n_features: int
    classes: list[Hashable]


def evaluate(
    X: ArrayLike,
    y: ArrayLike,
    sample_domain: ArrayLike,
    dimensions: Sequence[int] | None = None,
    splits: int = 50,
    test_share: float = 0.2,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: Progress | None = None,
    *,
    target: Hashable = None,
    groups: ArrayLike | None = None,
    positive: Hashable = None,
    rules: Mapping[str, Any] | None = None,
) -> pd.DataFrame:
    """Compare the classifiers and the baselines, as section 4 of the paper does.

    Each site in turn is the target. Each split holds out a share of its subjects, and then fills
    gaps, encodes categories, screens the features and fits every method on the other rows.

    Parameters
    ----------
    X, y, sample_domain : array-like
        The features, the two classes and the sites. X may have gaps, and columns of text that are
        categories. A row without a label is left out. A site with fewer than three subjects of a
        class serves only as a source.
    dimensions : sequence of int, optional
        The numbers p of features to keep. By default the smaller of 200 and all features, a half
        of that, and a quarter.
    splits : int
        How many times each target is split.
    test_share : float
        The share of each of the target's classes that is held out.
    seed : int
        The same seed gives the same numbers.
    n_jobs : int, optional
        Workers; one, unless `joblib.parallel_config` says otherwise. It changes no number.
    progress : callable, optional
        Called with the number of tasks done and their total.
    target : hashable, optional
        The only site to take as the target.
    groups : array-like of shape (n_samples,), optional
        Each row's subject. All rows of a subject stay on one side of a split, and so do rows that
        are copies or near copies.
    positive : hashable, optional
        The class whose share of right answers is the sensitivity. By default the second in sorted
        order, unless that is a word such as "control" or "healthy".
    rules : dict, optional
        Your own methods, by name. A `LinearRule` is fitted to the rows as the ridge baselines are,
        with each subject's rows averaged and the features standardised. A `RuleClassifier` is
        fitted to the rows as they are. Each is tuned anew in every split.

    Returns
    -------
    DataFrame
        A row for each `target`, `p` and `method`; the target "(mean)" is the mean over targets.
        The scores are `accuracy`, `balanced_accuracy`, `auc`, `log_loss`, `gain`, which is the
        balanced accuracy less that of the method "target only", and `sensitivity` and
        `specificity`, for the class in `positive`. Each has its standard error, as in `auc_se`.
        `n_train` counts the target's training subjects, and `failed_fits` the splits that did not
        allow a fit. `attrs["notes"]` says what was done about the data.

    Examples
    --------
    >>> from tlda import read_table
    >>> table = read_table("examples/sites.csv", label="diagnosis", domain="site")
    >>> results = evaluate(table.X, table.y, table.sample_domain, [14], splits=3, target="clinic")
    >>> results.loc[6:7, ["target", "n_train", "method"]].to_numpy().tolist()
    [['clinic', 32, 'TransferLDA'], ['clinic', 32, 'target only']]
    """
    splits = whole_number("splits", splits, MAX_SPLITS)
    if not (isinstance(test_share, Real) and 0 < float(test_share) < 1):
        raise ValueError(f"the test share must be between 0 and 1; got {test_share!r}")
    data, notes = _labelled_rows(X, y, sample_domain, groups)
    dimensions = _checked_dimensions(dimensions, data.n_features)
    positive = _positive_class(positive, data.classes)
    splitters = _splitters(data, target, test_share)
    methods = with_rules(rules, data.site_names)
    if target is None and (sources := [x for x in data.site_names if x not in splitters]):
        notes.append(f"Only sources, as a class is too small to split: {some_of(sources)}.")

    tasks = []
    per_task = min(max(_CELLS_PER_TASK // data.X.size, 1), _MOST_SPLITS_PER_TASK)
    for name, splitter in splitters.items():
        seeds = [seed_sequence(seed, data.site_names.index(name), n) for n in range(splits)]
        for start in range(0, splits, per_task):
            own_seeds = seeds[start : start + per_task]
            tasks.append((data, name, splitter, dimensions, methods, own_seeds))
    done = [split for task in run_tasks(_run_splits, tasks, n_jobs, progress) for split in task]
    scores, failed = (
        np.reshape(part, (len(splitters), splits, *part[0].shape)) for part in zip(*done)
    )

    if positive != data.classes[1]:  # which changes no other score
        by_class = [SCORES.index("sensitivity"), SCORES.index("specificity")]
        scores[..., by_class] = scores[..., by_class[::-1]]
    n_sites = len(data.site_names)
    results = summarise(scores, failed.sum(axis=1), splitters, dimensions, n_sites, list(methods))
    results["positive"] = positive
    if failed.any():
        names = results.loc[results["failed_fits"] > 0, "method"].unique()
        singular = " or a rule's matrix was singular" if set(names) & set(rules or ()) else ""
        notes.append(
            f"{counted(failed.sum(), 'fit')} of {failed.size:,} failed, most likely as no screened "
            f"feature varied at a site{singular}, and each counts as a guess: {some_of(names)}."
        )
    results.attrs["notes"] = notes
    return results


def _labelled_rows(
    X: ArrayLike, y: ArrayLike, sample_domain: ArrayLike, groups: ArrayLike | None
) -> tuple[_LabelledRows, list[str]]:
    """Find the faults of the data at once, and not in a worker. Also say what will be done."""
    frame = as_frame(X)
    check_size(*frame.shape)
    codes, site_names = encode_domains(sample_domain, len(frame))
    groups = np.arange(len(frame)) if groups is None else groups
    declared = encode_column(groups, "groups", len(frame))[0]
    if MEAN in site_names:
        raise ValueError(f"no site can be called {MEAN!r}, which names the mean over the sites")
    labelled = ~unlabelled(y)
    if len(labelled) != len(frame):
        raise ValueError(f"y must give one label for each of the {len(frame):,} rows of X")
    if not labelled.any():
        raise ValueError("no row has a label")
    notes = []
    if not labelled.all():
        notes.append(f"Left out {counted(int(np.sum(~labelled)), 'row')} without a label.")
        frame, declared = frame[labelled], declared[labelled]

    sites = np.array(site_names, object)[codes[labelled]]
    if len(set(sites)) < 2:
        raise ValueError(
            f"transfer needs at least two sites, and all rows are from {describe(sites[0])}"
        )
    labels = np.asarray(y, object).ravel()[labelled]
    classes = two_classes(labels, sites).tolist()

    preparation = describe_preparation(frame)
    numbers = TableEncoder().fit_transform(frame) if preparation else finite_numbers(frame)
    subjects = _with_twins_joined(declared, numbers, labels, sites)
    if (n_subjects := len(np.unique(subjects))) < len(np.unique(declared)):
        notes.append(
            "Some rows are copies or near copies of others, and stay on one side of each split: "
            f"there are {n_subjects:,} subjects."
        )
    features = frame if preparation else numbers
    positive, n_features = labels == classes[1], numbers.shape[1]
    data = _LabelledRows(features, positive, sites, subjects, site_names, n_features, classes)
    return data, notes + preparation


def _with_twins_joined(
    subjects: Codes, X: Array, labels: NDArray[np.object_], sites: NDArray[np.object_]
) -> Codes:
    """A row is no test of a rule that saw its twin, even if no column says that they are twins."""
    described = read_labels(labels, sites, subjects, sites[0], len(X))
    units = prepare(X, described, standardize=True, clean=True).averaged_into
    _, first_of_unit = np.unique(units, return_index=True)
    return repeats.join(subjects, np.array([np.arange(len(X)), first_of_unit[units]]))


def _positive_class(wanted: Hashable, classes: list[Hashable]) -> Hashable:
    if wanted is not None:
        return one_of(wanted, classes, "the positive class", "classes")
    return classes[0] if key(classes[1]) in _NEGATIVE_WORDS else classes[1]


def _checked_dimensions(dimensions: Sequence[int] | None, n_features: int) -> list[int]:
    if dimensions is None:
        largest = min(n_features, _LARGEST_DEFAULT_P)
        return sorted({math.ceil(largest / part) for part in (1, 2, 4)})
    if not is_list_like(dimensions):
        raise ValueError(f"dimensions must be a list, such as [10, 20]; got {dimensions!r}")
    if not len(dimensions) or not all(
        isinstance(p, Integral) and 1 <= p <= n_features for p in dimensions
    ):
        raise ValueError(
            f"each p must be a whole number from 1 to {n_features}, the number of features; "
            f"got {list(dimensions)}"
        )
    return sorted(set(dimensions))


def _splitters(
    data: _LabelledRows, target: Hashable, test_share: float
) -> dict[Hashable, SubjectSplitter]:
    """For the one target, or for every site that can be split."""
    names = data.site_names
    if target is not None:
        names = [one_of(target, names, "the target", "sites")]
    splitters = {
        name: SubjectSplitter(data.subjects, data.positive, data.sites == name, test_share)
        for name in names
    }
    if not any(splitter.can_split for splitter in splitters.values()):
        raise ValueError(
            f"a target needs {SMALLEST_TARGET_CLASS} subjects of each class to be split, and there "
            f"are fewer at {some_of(names)}"
        )
    return {name: splitter for name, splitter in splitters.items() if splitter.can_split}


def _run_splits(
    data: _LabelledRows,
    target: Hashable,
    splitter: SubjectSplitter,
    dimensions: list[int],
    methods: dict[str, Method],
    seeds: list[SeedSequence],
) -> list[tuple[Array, Mask]]:
    """For each split the scores, and which fits failed, by dimension and method."""
    done = []
    for seed in seeds:
        train, test = splitter.draw(np.random.default_rng(seed))
        if isinstance(data.X, pd.DataFrame):
            encoder = TableEncoder(target)
            X_train = encoder.fit_transform(data.X.iloc[train], sample_domain=data.sites[train])
            X_test = encoder.transform(data.X.iloc[test])
        else:
            X_train, X_test = data.X[train], data.X[test]
        rows = TrainingRows(
            X_train, data.positive[train], data.sites[train], data.subjects[train], target
        )
        odds = log_odds(rows, X_test, dimensions, methods)
        done.append((score(odds, data.positive[test]), np.isnan(odds[..., 0])))
    return done
