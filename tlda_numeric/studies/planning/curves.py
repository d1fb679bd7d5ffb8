"""The three ways to grow a study, and how far each must go to reach an accuracy."""

from bisect import bisect_left
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np

from ...arrays import Codes
from .posterior import Outlook, Posterior
from .sizes import MOST_GROWTH

MORE_TARGET, MORE_SOURCE, ALONE = "more target rows", "more source rows", "target alone"
_GROWTHS = (1, 1.25, 1.5, 2, 2.5, 3, 4, 5, 7, 10, 14, 20, 28, 38, MOST_GROWTH)


@dataclass(frozen=True)
class Reach:
    """How many rows one learning curve needs for an accuracy. `str` gives it as a sentence.

    Rows are totals of the sites that grow, with the pilot's own. A number is None if it lies
    beyond `limit`.

    Attributes
    ----------
    curve : str
        "more target rows", "more source rows" or "target alone".
    goal : float
        The balanced accuracy that is wanted.
    verdict : str
        "reached" if the forecast meets the goal at the pilot's size, "reachable" if it does with
        more rows, "cannot tell" if only its interval does, and otherwise "out of reach".
    rows : int or None
        Where the forecast meets the goal.
    fewest, enough : int or None
        Where the upper end of the interval meets it, and where the lower end does.
    start, limit : int
        The pilot's rows, and the most that a forecast reaches.

    Examples
    --------
    >>> from tlda import plan, read_table
    >>> found = plan(read_table("examples/sites.csv", "diagnosis", "site"), "clinic")
    >>> found.reach(0.999)["more source rows"].verdict
    'out of reach'
    """

    curve: str
    goal: float
    rows: int | None
    fewest: int | None
    enough: int | None
    start: int
    limit: int

    @property
    def verdict(self) -> str:
        if self.rows is None:
            return "out of reach" if self.fewest is None else "cannot tell"
        return "reached" if self.rows == self.start else "reachable"

    def __str__(self) -> str:
        kind = "source rows" if self.curve == MORE_SOURCE else "target rows"
        opening = f"{self.curve.capitalize()}: {100 * self.goal:g}%"
        if self.fewest is None:
            return f"{opening} is out of reach with up to {self.limit:,} {kind}."
        if self.rows is None:
            return (
                f"{opening} may take as few as {self.fewest:,} {kind}, but the pilot cannot tell; "
                f"the forecast stays below it up to {self.limit:,}."
            )
        if self.enough == self.start:
            return f"{opening} is reached with the pilot's {self.start:,} {kind}."
        if self.rows == self.start:
            middle = f"is probably reached with the pilot's {self.start:,} {kind}"
        else:
            middle = f"takes about {self.rows:,} {kind} in all, and perhaps only {self.fewest:,}"
        if self.enough is None:
            return f"{opening} {middle}; the pilot cannot rule out that {self.limit:,} fall short."
        return f"{opening} {middle}; to be safe, plan for {self.enough:,}."


class Curve:
    """The study as some of its sites grow in proportion, from their sizes in the pilot."""

    def __init__(self, name: str, posterior: Posterior, first: Codes, growing: Codes) -> None:
        self.name, self._posterior = name, posterior
        self._growing = np.isin(np.arange(len(first)), growing) * first
        self._fixed, self.start = first - self._growing, int(self._growing.sum())
        self.outlook = cache(self._outlook)

    @property
    def totals(self) -> list[int]:
        """The rows of the growing sites at the points of the curve."""
        return sorted({round(self.start * growth) for growth in _GROWTHS})

    def rows(self, total: int) -> Codes:
        """Each site's rows when the growing ones have `total` together."""
        return self._fixed + np.diff(self._growing.cumsum() * total // self.start, prepend=0)

    def reach(self, goal: float) -> Reach:
        rows, enough, fewest = (self._first(end, goal) for end in Outlook._fields)
        return Reach(self.name, goal, rows, fewest, enough, self.start, self.totals[-1])

    def _outlook(self, total: int) -> Outlook:
        return self._posterior.outlook(self.rows(total))

    def _first(self, end: str, goal: float) -> int | None:
        """The curve may fall, as with useless sources, so its points are tried in order."""

        def meets(total: int) -> bool:
            return getattr(self.outlook(total), end) >= goal

        if meets(self.start):
            return self.start
        for short, total in pairwise(self.totals):
            if meets(total):
                return short + bisect_left(range(short, total), True, key=meets)
        return None


def learning_curves(posterior: Posterior) -> list[Curve]:
    """Those that the pilot has the sites for. A site needs both classes to grow."""
    sites = posterior.sites
    sources, target = np.split(sites.in_model, [-1])
    alone = np.isin(np.arange(len(sites.rows)), target) * sites.rows
    curves = []
    if sites.counts[-1].all():
        curves.append(Curve(MORE_TARGET, posterior, sites.rows, target))
    if len(sources):
        curves.append(Curve(MORE_SOURCE, posterior, sites.rows, sources))
    if len(sources) and sites.taking_part(alone).any():
        curves.append(Curve(ALONE, posterior, alone, target))
    return curves
