"""Read the labels that come with each row: its class, its domain and its subject."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass
from numbers import Real

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from ..arrays import Codes, Mask
from ..messages import first_few
from ..scenario.assumptions import MAX_DOMAINS

_SEMI_SUPERVISED_MASK = -1


@dataclass(frozen=True)
class Labels:
    """What is known of each row. The domains are numbered so that the target is the last."""

    classes: NDArray[np.generic]  # (2,), sorted; the second is the positive class
    signs: Codes  # (n,): +1, -1, or 0 for a row without a label
    names: list[Hashable]  # of the domains
    domains: Codes  # (n,)
    subjects: Codes | None  # (n,)
    index: pd.Index | None = None  # the rows' own names, if X is a DataFrame

    @property
    def on_target(self) -> Mask:
        return self.domains == len(self.names) - 1

    def rows(self, marked: Mask) -> str:
        """The marked rows, for a message: by their names, or else by their places from 0."""
        places = np.flatnonzero(marked)
        return first_few((places if self.index is None else self.index[places]).tolist())


def read_labels(
    y: ArrayLike,
    sample_domain: ArrayLike | None,
    groups: ArrayLike | None,
    target: Hashable,
    n_rows: int,
    index: pd.Index | None = None,
) -> Labels:
    """Check and number the labels. Only rows of the target may be without a class."""
    codes, names = encode_domains(sample_domain, n_rows)
    last = find_target(names, target)
    names.append(names.pop(last))
    codes = np.where(codes == last, len(names) - 1, codes - (codes > last))
    may_lack = (codes == len(names) - 1) & (sample_domain is not None)
    classes, signs = _encode_classes(y, codes, names, may_lack)
    subjects = None if groups is None else encode_column(groups, "groups", n_rows)[0]
    return Labels(classes, signs, names, codes, subjects, index)


def two_classes(y: ArrayLike, sample_domain: ArrayLike | None) -> NDArray[np.generic]:
    """The two classes of a fully labelled `y` in order, or an error that says where it fails."""
    n_rows = len(_as_array(y))
    codes, names = encode_domains(sample_domain, n_rows)
    return _encode_classes(y, codes, names, np.zeros(n_rows, bool))[0]


def unlabelled(y: ArrayLike) -> Mask:
    """Which rows have no class: a missing value, or -1 beside two other classes."""
    values = _as_array(y).ravel()
    missing = pd.isna(values)
    if values.dtype.kind in "ifO":
        found = pd.unique(values[~missing]).tolist()
        if len(found) == 3 and _SEMI_SUPERVISED_MASK in found:
            missing[~missing] = values[~missing] == _SEMI_SUPERVISED_MASK
    return missing


def encode_domains(sample_domain: ArrayLike | None, n_rows: int) -> tuple[Codes, list[Hashable]]:
    """A number for each row's domain, and the domains' names in order. None is one domain."""
    if sample_domain is None:
        return np.zeros(n_rows, np.intp), [None]
    codes, names = encode_column(sample_domain, "sample_domain", n_rows)
    if len(names) > MAX_DOMAINS:
        raise ValueError(
            f"there are {len(names)} domains, and the limit is {MAX_DOMAINS}; "
            "a domain is a site or a study, not a single subject"
        )
    return codes, [name.item() if isinstance(name, np.generic) else name for name in names]


def encode_column(
    column: ArrayLike, argument: str, n_rows: int
) -> tuple[Codes, Collection[Hashable]]:
    """A number for each row's label, and the labels in order. Errors name the `argument`."""
    labels = _as_array(column)
    if labels.shape not in [(n_rows,), (n_rows, 1)]:
        raise ValueError(
            f"{argument} must give one label for each of the {n_rows} rows of X; "
            f"got shape {labels.shape}"
        )
    if labels.dtype.kind in "iuU":  # which have no missing values, and which NumPy sorts faster
        names, codes = np.unique(labels.ravel(), return_inverse=True)
        return codes, names
    codes, names = pd.factorize(labels.ravel(), sort=True)
    if codes.min() < 0:
        raise ValueError(f"{argument} is missing in row {codes.argmin()}")
    return codes, pd.DatetimeIndex(names) if names.dtype.kind == "M" else names


def find_target(names: list[Hashable], target: Hashable) -> int:
    """The target's place in `names`; by default the only domain, or the one negative integer."""
    if names == [None]:
        if target is not None:
            raise ValueError(f"target={target!r} needs sample_domain, which was not passed")
        return 0
    if target is None:
        negative = [k for k, name in enumerate(names) if isinstance(name, Real) and name < 0]
        if len(names) > 1 and len(negative) != 1:
            raise ValueError(
                f"say which domain is the target, with target=; they are {first_few(names)}"
            )
        return negative[0] if negative else 0
    if isinstance(target, Hashable) and target in names:
        return names.index(target)
    alike = [k for k, name in enumerate(names) if _same_value(name, target)]
    if len(alike) != 1:
        raise ValueError(
            f"target={target!r} is not among the domains of these rows: {first_few(names)}. "
            "Pass the target's rows too, with None in y where they have no label. In "
            "cross-validation use TargetSplit: a plain K-fold can leave the whole target out"
        )
    return alike[0]


def describe(name: Hashable) -> str:
    """A domain, for a message."""
    return "the training set" if name is None else f"domain {name!r}"


def _as_array(labels: ArrayLike) -> NDArray[np.generic]:
    # A list goes through object, or NumPy would turn 1 beside "a" into "1".
    return np.asarray(labels, None if hasattr(labels, "shape") else object)


def _same_value(name: Hashable, target: object) -> bool:
    """Whether both spell one number or one date, as 4 and "4.0" do."""
    try:
        if hasattr(name, "isoformat"):
            return bool(pd.Timestamp(name) == pd.Timestamp(target))
        return float(str(name)) == float(str(target))
    except (TypeError, ValueError):
        return False


def _encode_classes(
    y: ArrayLike, domains: Codes, names: list[Hashable], may_lack: Mask
) -> tuple[NDArray[np.generic], Codes]:
    if y is None:
        raise ValueError("fit requires y to be passed, but the target y is None")
    values = _as_array(y)
    if values.ndim != 1:
        values = column_or_1d(values, warn=True)
    if len(values) != len(domains):
        raise ValueError(
            f"X and y have inconsistent numbers of samples: {len(domains)} and {len(values)}"
        )
    lacking = pd.isna(values)
    if (lacking & ~may_lack).any():
        raise ValueError(
            f"y is missing (NaN) in row {np.argmax(lacking & ~may_lack)}; only rows of the target "
            "in sample_domain may be without a label"
        )
    if lacking.all():
        raise ValueError("no row has a label")
    codes, found = pd.factorize(values[~lacking])
    if len(found) == 3 and not ((masked := unlabelled(values)) & ~may_lack).any():
        lacking = masked
        codes, found = pd.factorize(values[~lacking])
    if found.dtype == object:
        if len({isinstance(label, str) for label in found}) > 1:
            raise ValueError(f"y mixes text and numbers: {first_few(found)}")
        found = found if isinstance(found[0], str) else np.array(found.tolist())
    if len(found) != 2 or (found.dtype.kind == "f" and not np.isfinite(found).all()):
        raise _not_two_classes(found, codes, domains[~lacking], names)
    signs = np.zeros(len(values), np.intp)
    signs[~lacking] = np.where(codes == found.argmax(), 1, -1)
    return np.sort(found), signs


def _not_two_classes(
    found: NDArray[np.generic], codes: Codes, domains: Codes, names: list[Hashable]
) -> ValueError:
    if found.dtype.kind == "f" and not np.isfinite(found).all():
        return ValueError("Input y contains infinity")
    check_classification_targets(found)
    rarest = np.bincount(codes).argmin()
    label, where = found.tolist()[rarest], describe(names[domains[np.argmax(codes == rarest)]])
    if len(found) == 1:
        return ValueError(f"two classes are needed, and {where} has only one class, {label!r}")
    return ValueError(
        "Only binary classification is supported. y has the classes "
        f"{first_few(sorted(found.tolist()))}; the rarest, {label!r}, is in {where}"
    )
