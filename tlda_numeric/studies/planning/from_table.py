"""`plan`: a forecast from a table, with its gaps, categories and subjects."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np
import pandas as pd

from ..prediction.training import rows_for_target
from ..tables.encoder import TableEncoder
from ..tables.reader import Table
from ..tables.spelling import one_of, some_of
from .forecasts import Forecast, forecast

_ONLY_SITE = "all rows"


def plan(table: Table, target: Hashable = None) -> Forecast:
    """`forecast` for a table that `read_table` gave, prepared as `predict` prepares it.

    The result is at the pilot's own sizes; its methods give the others. A table of one site, or
    without a column of sites, needs no `target`.

    >>> from tlda import read_table
    >>> found = plan(read_table("examples/visits.csv", label="diagnosis", domain="site"), "clinic")
    >>> found.curves()["curve"].unique().tolist()
    ['more target rows', 'more source rows', 'target alone']
    """
    if table.y is None or pd.isna(table.y).all():
        raise ValueError("the table needs labels")
    sites = table.sample_domain
    if sites is None:
        if target is not None:
            raise ValueError(f"the target {target!r} needs a column of sites")
        sites = np.full(len(table.X), _ONLY_SITE)
    names = sorted(set(sites.tolist()))
    if target is None and len(names) > 1:
        raise ValueError(f"say which site is the target; they are {some_of(names)}")
    site = names[0] if target is None else one_of(target, names, "the target", "sites")

    rows, notes = rows_for_target(replace(table, sample_domain=sites), site)
    encoder = TableEncoder(site)
    numbers = pd.DataFrame(encoder.fit_transform(rows.X, sample_domain=rows.sites), rows.X.index)
    found = forecast(numbers, rows.y, rows.sites, site, groups=rows.groups)
    found.notes[:0] = [*notes, *encoder.notes_]
    return found
