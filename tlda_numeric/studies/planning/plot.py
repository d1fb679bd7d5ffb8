"""Draw the learning curves of a forecast."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, PercentFormatter
from pandas import DataFrame

from ..tables.spelling import some_of
from .curves import ALONE, MORE_SOURCE, MORE_TARGET
from .forecasts import Forecast, checked_goal

_COLOURS = {MORE_TARGET: "#0072B2", MORE_SOURCE: "#009E73", ALONE: "#D55E00"}


def plot_learning_curves(found: Forecast, goal: float | None = None) -> Figure:
    """A panel for each of `found.curves()`, with its 90% interval and a line at any `goal`.

    >>> from tlda import plan, read_table
    >>> found = plan(read_table("examples/sites.csv", "diagnosis", "site"), "clinic")
    >>> [ax.get_title() for ax in plot_learning_curves(found).axes]
    ['More target rows', 'More source rows', 'Target alone']
    """
    curves = found.curves().groupby("curve", sort=False)
    figure = Figure(figsize=(2.5 + 3 * len(curves), 4), layout="constrained")
    axes = figure.subplots(1, len(curves), sharey=True, squeeze=False)[0]
    for ax, (name, points) in zip(axes, curves):
        _draw(ax, name, points)
        if goal is not None:
            ax.axhline(checked_goal(goal), color="black", linestyle="--", lw=1, label="goal")
    axes[0].set(ylabel="balanced accuracy", ylim=(0.49, 1))
    axes[0].yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes[0].legend(loc="best", frameon=False)
    *_, target = found.rows
    where = "" if len(found.rows) == 1 else f" at {some_of([target])}"
    figure.suptitle(f"Forecast for TransferLDA{where}", parse_math=False)
    return figure


def _draw(ax: Axes, name: str, points: DataFrame) -> None:
    grown, other = ("source", "target") if name == MORE_SOURCE else ("target", "source")
    rows, fixed, colour = points[f"{grown}_rows"], points[f"{other}_rows"].iloc[0], _COLOURS[name]
    ax.plot(rows, points["accuracy"], color=colour, label="forecast")
    band = points["low"], points["high"]
    ax.fill_between(rows, *band, color=colour, alpha=0.2, lw=0, label="90% interval")
    ax.plot(rows.iloc[0], points["accuracy"].iloc[0], "o", color=colour, label="the pilot's size")
    beside = f", beside {fixed:,} {other} rows" if fixed else ""
    ax.set(title=name.capitalize(), xlabel=f"{grown} rows{beside}", xscale="log")
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.xaxis.set_minor_formatter(NullFormatter())
    ax.grid(alpha=0.3)
