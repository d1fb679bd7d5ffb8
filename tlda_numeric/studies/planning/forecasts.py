"""`forecast`: the accuracy that `TransferLDA` would have in a study of other sizes."""

from collections.abc import Hashable
from functools import cached_property
from numbers import Real

import pandas as pd
from numpy.typing import ArrayLike

from ...arrays import Codes
from ...classifiers.features import training_rows
from ...classifiers.labels import read_labels
from ...classifiers.preparation.study import prepare
from ...classifiers.transfer import TransferLDA
from ...parallel import one_blas_thread
from ...scenario import Scenario
from .curves import Curve, Reach, learning_curves
from .posterior import Posterior, fit_posterior
from .scenario import typical_scenario
from .sizes import Rows, pilot_sites


class Forecast:
    """What `forecast` and `plan` return. Its methods reuse the fit to the pilot, and are quick.

    Attributes
    ----------
    accuracy : float
        The balanced accuracy of `TransferLDA` on the target, averaged over studies of these sizes.
    interval : (float, float)
        A 90% interval for that average. One study's own accuracy scatters about it.
    rows : dict
        The labelled rows of each site. The target is last.
    scenario : Scenario
        The model that was fitted, at these sizes and on standardised features. Its domains are the
        sites of `rows` that the classifier would use, in that order.
    dimension : int
        The p of `scenario`: the number of features, less constant and collinear ones.
    notes : list of str
        What was done about the data, in plain sentences.

    Examples
    --------
    >>> from tlda import plan, read_table
    >>> found = plan(read_table("examples/sites.csv", "diagnosis", "site"), "clinic")
    >>> found.at({"clinic": 400}).accuracy > found.accuracy
    True
    """

    def __init__(self, posterior: Posterior, sizes: Codes, notes: list[str]) -> None:
        self._posterior, self._sizes, self.notes = posterior, sizes, notes
        self.rows = dict(zip(posterior.sites.names, sizes.tolist()))
        self.accuracy, low, high = posterior.outlook(sizes)
        self.interval = (low, high)
        self.dimension = round(posterior.spectrum.counts.sum())

    def __repr__(self) -> str:
        low, high = self.interval
        return f"<Forecast: {self.accuracy:.1%} ({low:.1%} to {high:.1%}) with rows {self.rows}>"

    @cached_property
    def scenario(self) -> Scenario:
        return typical_scenario(self._posterior, self._sizes)

    def at(self, rows: Rows) -> "Forecast":
        """The forecast with other `rows` for some sites. The others stay as they are here."""
        sizes = self._posterior.sites.changed(self._sizes, rows)
        return Forecast(self._posterior, sizes, list(self.notes))

    def curves(self) -> pd.DataFrame:
        """The learning curves, from the pilot's sizes to 50 times those.

        A row has its `curve`, the `target_rows`, the `source_rows` of all sources together, and the
        `accuracy` with the ends `low` and `high` of its interval.
        """
        points = [
            (curve.name, rows[-1], rows[:-1].sum(), *curve.outlook(total))
            for curve in self._curves()
            for total, rows in zip(curve.totals, map(curve.rows, curve.totals))
        ]
        columns = ["curve", "target_rows", "source_rows", "accuracy", "low", "high"]
        return pd.DataFrame(points, columns=columns)

    def reach(self, goal: float) -> dict[str, Reach]:
        """For each of the `curves`, how many rows a balanced accuracy of `goal` takes."""
        goal = checked_goal(goal)
        return {curve.name: curve.reach(goal) for curve in self._curves()}

    def _curves(self) -> list[Curve]:
        return learning_curves(self._posterior)


def forecast(
    X: ArrayLike,
    y: ArrayLike,
    sample_domain: ArrayLike | None = None,
    target: Hashable = None,
    rows: Rows = None,
    groups: ArrayLike | None = None,
) -> Forecast:
    """From a pilot study, the accuracy that `TransferLDA` would have with more rows, or fewer.

    The result is the same on every run. X is not changed.

    Parameters
    ----------
    X, y, sample_domain, target, groups
        The pilot, as `TransferLDA(target).fit(X, y, sample_domain, groups)` takes it.
    rows : dict or int, optional
        The labelled rows that sites would have in all, such as `{"clinic": 400}`; a number alone
        is for the target. Other sites stay as they are, and so do the shares of the classes and
        the rows per subject. A source may have 0 rows, and a site up to 50 times its pilot's.

    Examples
    --------
    >>> import numpy as np
    >>> from tlda import forecast
    >>> rng = np.random.default_rng(0)
    >>> site, y = np.repeat(["old", "new"], [200, 40]), np.arange(240) % 2
    >>> X = rng.standard_normal((240, 50)) + np.outer(y, rng.normal(0, 0.25, 50))
    >>> found = forecast(X, y, site, target="new", rows={"new": 400})
    >>> low, high = found.interval
    >>> 0.6 < low < found.accuracy < high < 0.95
    True
    """
    features = training_rows(TransferLDA(), X)
    index = X.index if isinstance(X, pd.DataFrame) else None
    labels = read_labels(y, sample_domain, groups, target, len(features), index)
    with one_blas_thread:
        study = prepare(features, labels, standardize=True, clean=True)
        sites = pilot_sites(labels, study)
        sizes = sites.changed(sites.rows, rows)
        posterior = fit_posterior(study, sites)
    notes = list(study.notes)
    if posterior.is_noise:
        notes.append("The pilot shows no signal, though it cannot rule out a faint one.")
    elif posterior.may_be_noise:
        notes.append("The pilot may hold no signal, so the forecast leans on what is usual.")
    return Forecast(posterior, sizes, notes)


def checked_goal(goal: float) -> float:
    if not (isinstance(goal, Real) and 0.5 < goal < 1):
        raise ValueError(
            f"the accuracy to reach must lie between 0.5 and 1, as 0.8 does; got {goal!r}"
        )
    return float(goal)
